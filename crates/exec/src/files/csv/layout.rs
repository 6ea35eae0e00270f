//! Finds where a file's table starts, what separates its fields, and whether it has a header.

use std::collections::BTreeMap;

use super::header::{Verdict, judge_header};
use super::records::{Cell, Cursor, Dialect};
use super::titles::{Titles, find_titles, is_lone_header, is_one_column, may_be_one_column};
use crate::files::export::{is_guarded, name_needs_quotes, unguarded};
use crate::files::{Destination, ReadOptions};

/// If two fit equally well, the later is chosen: commas turn up in text and numbers most.
const SEPARATORS: [&str; 4] = [",", "|", ";", "\t"];
const SAMPLE_RECORDS: usize = 200;
/// A longer preamble needs the option skipRows.
pub(super) const MOST_TITLES: usize = 30;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// Where the rows start, in the [`Head`].
    pub(super) start: Cursor,
    pub(super) width: usize,
    pub(super) header: Option<Header>,
    pub(super) sheet: Option<Sheet>,
    /// Whether a file of one column shows by its quotes that commas would separate.
    quotes_commas: bool,
    /// A line, what it could be, and how to say which.
    pub(super) doubt: Option<(usize, String)>,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub(super) names: Vec<String>,
    /// Whether each name is spelled as an export marks a column of text.
    pub(super) are_marked: Vec<bool>,
    /// Whether nothing but its being text speaks for its being a header.
    pub(super) is_assumed: bool,
}

/// What a workbook says of the text that was made from it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sheet {
    pub(super) has_header: bool,
}

/// The first lines of a file, past those that are skipped.
pub(super) struct Head<'a> {
    pub(super) text: &'a str,
    pub(super) start: Cursor,
    pub(super) has_more: bool,
    /// One that an option or the file names.
    pub(super) separator: Option<&'a str>,
    pub(super) sheet: Option<Sheet>,
}

pub(super) struct Record<'a> {
    pub(super) start: Cursor,
    pub(super) end: Cursor,
    /// None if the line is not valid in this dialect.
    pub(super) cells: Vec<Cell<'a>>,
}

impl Layout {
    pub(super) fn separator(&self) -> Option<&str> {
        self.dialect.separator.as_deref().or(self.quotes_commas.then_some(","))
    }
}

/// Whether more of the file could make no difference to its layout.
pub(super) fn is_enough(head: &Head, options: &ReadOptions) -> bool {
    let is_full =
        |mark| sample(head.text, head.start, &head.dialect(mark, options)).len() == SAMPLE_RECORDS;
    match head.named_separator() {
        None => SEPARATORS.map(Some).into_iter().chain([None]).all(is_full),
        named => is_full(named),
    }
}

/// `None` for a file with no records.
pub(super) fn detect(
    head: &Head,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Option<Layout> {
    let (&Head { text, start, sheet, .. }, mut dialect) = (head, find_dialect(head, options));
    let records = sample(text, start, &dialect);
    let is_sheet = sheet.is_some();
    let name_of = |cell: &Cell| {
        let has_guard = cell.is_quoted && !is_sheet && is_guarded(&cell.text);
        let name = if has_guard { unguarded(&cell.text) } else { cell.text.to_string() };
        name.trim().replace("\r\n", "\n").replace('\r', "\n")
    };
    let is_known = |cell: &Cell| {
        let name = name_of(cell);
        options.declared(&name).is_some() || into.is_some_and(|into| into.has(&name))
    };
    // Where rows may be ragged, their widths say nothing against a header that was promised.
    let is_first =
        options.header.is_some_and(|has| !has || options.bad_rows.sets_aside() && !is_sheet);
    let may_skip = options.skip_rows.is_none() && !is_first;
    let titles = if may_skip { find_titles(&records, &is_known) } else { Titles::Lines(0) };
    let skipped = if let Titles::Lines(count) = titles { count } else { 0 };
    let (first, rest) = records.get(skipped..)?.split_first()?;
    if let Some(title) = records[..skipped].last()
        && title.cells.len() == first.cells.len()
        && !first.is_apart_from(title)
        && !first.is_sure_header(rest, &is_known)
    {
        options.warnings.add(format!(
            "line {} of a CSV file was taken for a title, and skipped. If it is the header or a \
             row, give skipRows => {}",
            title.start.line,
            title.start.line - 1
        ));
    }
    let doubt = match titles {
        Titles::Unclear { line } if options.header.is_none() => Some((
            line,
            format!("a title or the header. Say which, with skipRows => {line} or {}", line - 1),
        )),
        Titles::Lines(1)
            if options.separator.is_none() && may_be_one_column(&records, &is_known) =>
        {
            let choice = "Say which, with skipRows => 1 or sep => ''";
            Some((1, format!("a title or the name of its only column. {choice}")))
        }
        _ => None,
    };
    let is_spaced = |cell: &Cell| cell.text.starts_with(' ') && !cell.is_quoted;
    dialect.is_spaced = first.cells.len() > 1
        && !is_spaced(&first.cells[0])
        && first.cells[1..].iter().all(is_spaced);
    let is_needless = |cell: &Cell| dialect.has_needless_quotes(cell);
    let verdict = match options.header.or(sheet.and_then(|sheet| sheet.has_header.then_some(true)))
    {
        Some(false) => Verdict::Row,
        _ if first.cells.is_empty() => Verdict::Row,
        None if !first.cells.iter().any(is_known) => judge_header(first, rest, &is_needless),
        _ => Verdict::Header,
    };
    let is_needless_in_name = |cell: &Cell| is_needless(cell) && !name_needs_quotes(&cell.text);
    let is_marked =
        |cell: &Cell| is_needless_in_name(cell) || cell.is_quoted && cell.text.ends_with(' ');
    let header = (verdict != Verdict::Row).then(|| Header {
        names: first.cells.iter().map(name_of).collect(),
        are_marked: first.cells.iter().map(is_marked).collect(),
        is_assumed: verdict == Verdict::Text,
    });
    let below = || rest.iter().flat_map(|record| &record.cells);
    let quotes_commas = below().any(|cell| cell.is_quoted && cell.text.contains(','));
    let quotes_all = first.cells.iter().all(|cell| cell.is_quoted)
        && first.cells.iter().any(is_needless_in_name)
        && (rest.is_empty() || below().any(is_needless));
    dialect.quotes_blank_lines = quotes_all && !is_sheet;
    let start = match header {
        Some(_) => first.end,
        None if skipped == 0 => start,
        None => first.start,
    };
    let width = match first.cells.len() {
        width if header.is_some() || !options.bad_rows.sets_aside() => width,
        _ if !options.schema.is_empty() => options.schema.len(),
        0 => usual_width(&records).unwrap_or(1),
        width => width,
    };
    Some(Layout {
        dialect: dialect.before(false),
        start,
        width,
        header,
        sheet,
        quotes_commas,
        doubt,
    })
}

impl Head<'_> {
    fn named_separator(&self) -> Option<&str> {
        self.sheet.map_or(self.separator, |_| Some(","))
    }

    fn dialect(&self, separator: Option<&str>, options: &ReadOptions) -> Dialect {
        let is_sheet = self.sheet.is_some();
        Dialect {
            separator: separator.filter(|mark| !mark.is_empty()).map(str::to_owned),
            quote: if is_sheet { Some(b'"') } else { options.quote },
            escape: options.escape.filter(|_| !is_sheet),
            comment: options.comment.filter(|_| !is_sheet),
            is_spaced: false,
            quotes_blank_lines: true,
            has_more: self.has_more,
        }
    }
}

fn find_dialect(head: &Head, options: &ReadOptions) -> Dialect {
    let (&Head { text, start, .. }, with) = (head, |mark| head.dialect(mark, options));
    if let Some(named) = head.named_separator() {
        return with(Some(named));
    }
    let scored = SEPARATORS.into_iter().filter_map(|mark| {
        let records = sample(text, start, &with(Some(mark)));
        Some((fit(&records, mark)?, mark, is_one_column(text, &records)))
    });
    let best = scored.max_by_key(|(score, ..)| *score).filter(|(.., is_one_column)| !is_one_column);
    with(best.map(|(_, mark, _)| mark))
}

fn sample<'a>(text: &'a str, mut at: Cursor, dialect: &Dialect) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    while records.len() < SAMPLE_RECORDS {
        let (mut start, mut cells) = (at, Vec::new());
        match dialect.next(text, &mut at, &mut cells) {
            Ok(None) => break,
            Ok(Some(line)) => start = start.on_line(line, text),
            Err(wrong) => {
                start = start.on_line(wrong.line, text);
                (at, cells) = (start, Vec::new());
                at.skip_line(text);
            }
        }
        records.push(Record { start, end: at, cells });
    }
    records
}

/// The commonest number of fields above one. On a tie it is the later record's.
pub(super) fn usual_width(records: &[Record]) -> Option<usize> {
    let mut counts = BTreeMap::new();
    for (position, record) in
        records.iter().enumerate().filter(|(_, record)| record.cells.len() > 1)
    {
        let (count, last) = counts.entry(record.cells.len()).or_insert((0, 0));
        (*count, *last) = (*count + 1, position);
    }
    counts.into_iter().max_by_key(|(_, seen)| *seen).map(|(width, _)| width)
}

/// How many lines make a table with this separator. `None` if too few do.
///
/// Records would not serve as the measure: a wrong separator makes several of one quoted field.
fn fit(records: &[Record], separator: &str) -> Option<usize> {
    let width = usual_width(records)?;
    let first = records.iter().position(|record| record.cells.len() == width).unwrap_or(0);
    let fitting = records.iter().filter(|record| record.cells.len() == width).count();
    let starts_split = records[0].cells.len() > 1;
    let is_most = fitting > 1 && 2 * fitting > records.len() - first;
    let is_table =
        starts_split || first <= MOST_TITLES && (is_most || is_lone_header(records, separator));
    let rows = records.iter().filter(|record| record.cells.len() == width);
    is_table.then(|| rows.map(|record| record.end.line - record.start.line).sum())
}
