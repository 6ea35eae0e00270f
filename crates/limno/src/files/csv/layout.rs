//! Finds where a file's table starts, what separates its fields, and whether it has a header.

use std::collections::BTreeMap;

use super::records::{Cell, Cursor, Dialect};
use super::spelling::is_typed;
use crate::files::{Destination, ReadOptions};

/// If two fit equally well, the later is chosen: commas turn up in text and numbers most.
const SEPARATORS: [&str; 4] = [",", "|", ";", "\t"];
const SAMPLE_RECORDS: usize = 200;
/// A longer preamble needs the option skipRows.
const MOST_TITLES: usize = 30;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    /// Where the rows start.
    pub(super) start: Cursor,
    pub(super) width: usize,
    pub(super) header: Option<Vec<String>>,
}

struct Record<'a> {
    start: Cursor,
    end: Cursor,
    /// None if the line is not valid in this dialect.
    cells: Vec<Cell<'a>>,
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
    let mut dialect = with(separator);
    let mut records = sample(text, start, &dialect);
    if is_one_column_of_numbers(text, &records) && options.separator.is_none() {
        dialect = with(None);
        records = sample(text, start, &dialect);
    }
    let titles = if options.skip_rows.is_some() { 0 } else { count_titles(&records) };
    let (first, rest) = records.get(titles..)?.split_first()?;
    let is_spaced = |cell: &Cell| cell.text.starts_with(' ') && !cell.is_quoted;
    dialect.is_spaced = first.cells.len() > 1
        && !is_spaced(&first.cells[0])
        && first.cells[1..].iter().all(is_spaced);
    let is_known =
        |name: &str| options.declared(name).is_some() || into.is_some_and(|into| into.has(name));
    let has_header = options.header.unwrap_or_else(|| {
        first.cells.iter().any(|cell| is_known(cell.text.trim())) || is_header(first, rest)
    });
    let has_header = has_header && !first.cells.is_empty();
    Some(Layout {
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
fn usual_width(records: &[Record]) -> Option<usize> {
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

/// A name, and under it numbers with commas in them.
fn is_one_column_of_numbers(text: &str, records: &[Record]) -> bool {
    let is_number =
        |record: &Record| is_typed(text[record.start.offset..record.end.offset].trim_end());
    matches!(records, [name, rest @ ..] if name.cells.len() == 1 && !rest.is_empty() && rest.iter().all(is_number))
}

fn filled(record: &Record) -> usize {
    record.cells.iter().filter(|cell| !cell.is_blank()).count()
}

/// Lines are passed over only if a header follows them, so that no row is taken for a title.
fn count_titles(records: &[Record]) -> usize {
    let Some(width) = usual_width(records) else { return 0 };
    let is_lone_text = |record: &Record| {
        record.cells.is_empty() || filled(record) == 1 && !record.cells[0].is_blank()
    };
    let is_names = |record: &Record| {
        record.cells.len() == width
            && !is_lone_text(record)
            && !record.cells.iter().any(|cell| is_typed(&cell.text))
    };
    for (position, record) in records.iter().enumerate().take(MOST_TITLES + 1) {
        let (above, below) = (&records[..position], &records[position + 1..]);
        let is_apart = above.last().is_some_and(|last| last.end.line < record.start.line);
        let is_full = record.cells.len() == width && 2 * filled(record) > width;
        if is_names(record)
            && (above.iter().all(is_lone_text)
                || is_full && (is_apart || names_a_typed_column(record, below)))
        {
            return position;
        }
        if is_full && !names_follow_a_gap(&records[position..], &is_names) {
            let is_titled = above.iter().all(is_lone_text) && names_a_typed_column(record, below);
            return if is_titled { position } else { 0 };
        }
    }
    0
}

/// A title may happen to split into as many fields as the table has. A blank line then sets it apart.
fn names_follow_a_gap(records: &[Record], is_names: &dyn Fn(&Record) -> bool) -> bool {
    (1..records.len().min(6)).any(|n| {
        records[n - 1].end.line < records[n].start.line
            && is_names(&records[n])
            && names_a_typed_column(&records[n], &records[n + 1..])
    })
}

/// Whether some field is text, and most of those below it are numbers or dates.
fn names_a_typed_column(record: &Record, below: &[Record]) -> bool {
    record.cells.iter().enumerate().any(|(column, name)| {
        let values =
            below.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_blank());
        let (typed, others): (Vec<_>, Vec<_>) = values.partition(|cell| is_typed(&cell.text));
        !name.is_blank() && !is_typed(&name.text) && typed.len() > 4 * others.len()
    })
}

fn is_header(first: &Record, below: &[Record]) -> bool {
    let recurs = |(column, name): (usize, &Cell)| {
        let same = below
            .iter()
            .filter(|row| row.cells.get(column).is_some_and(|cell| cell.text == name.text));
        !name.is_blank()
            && same
                .clone()
                .any(|row| row.cells.iter().zip(&first.cells).any(|(a, b)| a.text != b.text))
    };
    names_a_typed_column(first, below)
        || !first.cells.iter().any(|cell| is_typed(&cell.text))
            && !first.cells.iter().enumerate().any(recurs)
}
