//! Finds where a file's table starts, what separates its fields, and whether it has a header.

use std::collections::BTreeMap;

use super::header::{count_titles, is_header, is_one_column, may_be_one_column};
use super::records::{Cell, Cursor, Dialect};
use crate::files::{Destination, ReadOptions};

/// If two fit equally well, the later is chosen: commas turn up in text and numbers most.
const SEPARATORS: [&str; 4] = [",", "|", ";", "\t"];
const SAMPLE_RECORDS: usize = 200;
/// A longer preamble needs the option skipRows.
pub(super) const MOST_TITLES: usize = 30;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// Where the rows start.
    pub(super) start: Cursor,
    pub(super) width: usize,
    pub(super) header: Option<Vec<String>>,
    /// Whether the first line may as well be the name of the only column as a title.
    pub(super) is_in_doubt: bool,
}

pub(super) struct Record<'a> {
    pub(super) start: Cursor,
    pub(super) end: Cursor,
    /// None if the line is not valid in this dialect.
    pub(super) cells: Vec<Cell<'a>>,
}

/// `None` for a file with no records.
pub(super) fn detect(
    text: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Option<Layout> {
    let (mut start, mut separator) = (Cursor::START, options.separator.clone());
    // Excel's own way to name the separator.
    let first_line = text.split(['\n', '\r']).next().unwrap_or_default().trim_matches('"');
    if let Some(named) = first_line.strip_prefix("sep=").filter(|own| own.chars().count() == 1) {
        separator.get_or_insert(named.to_owned());
        start.skip_line(text);
    }
    while start.line <= options.skip_rows.unwrap_or(0) && start.offset < text.len() {
        start.skip_line(text);
    }
    let with = |separator: Option<String>| Dialect {
        separator,
        quote: options.quote,
        escape: options.escape,
        is_spaced: false,
    };
    let separator = separator.or_else(|| {
        let scored =
            SEPARATORS.map(|own| (fit(&sample(text, start, &with(Some(own.into())))), own));
        let (_, best) =
            scored.into_iter().filter(|(score, _)| *score > 0).max_by_key(|(score, _)| *score)?;
        Some(best.to_owned())
    });
    let mut dialect = with(separator.filter(|own| !own.is_empty()));
    let mut records = sample(text, start, &dialect);
    if options.separator.is_none() && is_one_column(text, &records) {
        dialect = with(None);
        records = sample(text, start, &dialect);
    }
    let is_known = |cell: &Cell| {
        let name = cell.text.trim();
        options.declared(name).is_some() || into.is_some_and(|into| into.has(name))
    };
    let may_skip = options.skip_rows.is_none() && options.header != Some(false);
    let titles = if may_skip { count_titles(&records, &is_known) } else { 0 };
    let (first, rest) = records.get(titles..)?.split_first()?;
    let is_spaced = |cell: &Cell| cell.text.starts_with(' ') && !cell.is_quoted;
    dialect.is_spaced = first.cells.len() > 1
        && !is_spaced(&first.cells[0])
        && first.cells[1..].iter().all(is_spaced);
    let has_header = options
        .header
        .unwrap_or_else(|| first.cells.iter().any(is_known) || is_header(first, rest));
    let has_header = has_header && !first.cells.is_empty();
    Some(Layout {
        is_in_doubt: titles == 1
            && options.separator.is_none()
            && may_be_one_column(&records, &is_known),
        dialect,
        start: if has_header { first.end } else { first.start },
        width: first.cells.len(),
        header: has_header
            .then(|| first.cells.iter().map(|cell| cell.text.trim().to_owned()).collect()),
    })
}

fn sample<'a>(text: &'a str, mut at: Cursor, dialect: &Dialect) -> Vec<Record<'a>> {
    let mut records = Vec::new();
    while records.len() < SAMPLE_RECORDS {
        let (mut start, mut cells) = (at, Vec::new());
        match dialect.next(text, &mut at, &mut cells) {
            Ok(None) => break,
            Ok(Some(line)) => (start.line..line).for_each(|_| start.skip_line(text)),
            Err(wrong) => {
                (start.line..wrong.line).for_each(|_| start.skip_line(text));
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

/// How many records make a table with this separator. Zero if too few of them do.
fn fit(records: &[Record]) -> usize {
    let Some(width) = usual_width(records) else { return 0 };
    let first = records.iter().position(|record| record.cells.len() == width).unwrap_or(0);
    let fitting = records.iter().filter(|record| record.cells.len() == width).count();
    let starts_split = records[0].cells.len() > 1;
    if starts_split || first <= MOST_TITLES && fitting > 1 && 2 * fitting > records.len() - first {
        fitting
    } else {
        0
    }
}
