//! Tells titles, a header and rows apart. When unsure it keeps a line, so that none is lost unseen.

use super::layout::{MOST_TITLES, Record, usual_width};
use super::records::Cell;
use super::spelling::{is_moment, is_number, is_typed};

/// Whether a field is the name of a column that the statement knows of.
type IsKnown<'a> = &'a dyn Fn(&Cell) -> bool;

impl Record<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_blank()).count()
    }

    /// Its separators are a sentence's commas.
    fn is_prose(&self) -> bool {
        self.cells.len() > 1 && self.cells[1..].iter().all(|cell| cell.text.starts_with(' '))
    }

    fn is_all_text(&self) -> bool {
        !self.cells.iter().any(|cell| is_typed(&cell.text))
    }

    fn is_apart_from(&self, earlier: &Self) -> bool {
        earlier.end.line < self.start.line
    }

    /// Whether more than its being text speaks for its being the header of the records below.
    fn is_sure_header(&self, below: &[Record], is_known: IsKnown) -> bool {
        2 * self.cells.iter().filter(|cell| is_known(cell)).count() > self.cells.len()
            || self.names_a_typed_column(below)
    }

    /// Whether some field is text, and most of those below it are numbers or dates. Or else whether
    /// it has several dates, each above numbers, and no other typed field.
    fn names_a_typed_column(&self, below: &[Record]) -> bool {
        let heads = |column: usize, is_value: fn(&str) -> bool| {
            let values = below.iter().filter_map(|row| row.cells.get(column));
            let (fitting, others): (Vec<_>, Vec<_>) =
                values.filter(|cell| !cell.is_blank()).partition(|cell| is_value(&cell.text));
            fitting.len() > 4 * others.len()
        };
        let filled = self.cells.iter().enumerate().filter(|(_, name)| !name.is_blank());
        let (typed, texts): (Vec<_>, Vec<_>) = filled.partition(|(_, name)| is_typed(&name.text));
        texts.iter().any(|(column, _)| heads(*column, is_typed))
            || typed.len() > 1
                && typed
                    .iter()
                    .all(|(column, name)| is_moment(&name.text) && heads(*column, is_amount))
    }

    /// A label, and then years, or a data frame's column numbers.
    fn counts_columns(&self) -> bool {
        let [label, rest @ ..] = &self.cells[..] else { return false };
        let numbers: Option<Vec<u16>> = rest
            .iter()
            .skip_while(|cell| !is_typed(&cell.text))
            .map(|cell| cell.text.trim().parse().ok())
            .collect();
        let Some(numbers @ [first, _, ..]) = numbers.as_deref() else { return false };
        let is_run = numbers.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1);
        is_run
            && !is_typed(&label.text)
            && ((1900..2200).contains(first) || *first == 0 && label.is_blank())
    }
}

/// A number that is not also a date, as `20240131` may be.
fn is_amount(text: &str) -> bool {
    let text = text.trim();
    let may_be_date = text.len() == 8 && (text.starts_with("19") || text.starts_with("20"));
    is_number(text) && !is_moment(text) && !may_be_date
}

/// A name, and under it numbers or phrases with commas in them.
pub(super) fn is_one_column(text: &str, records: &[Record]) -> bool {
    let [name, rest @ ..] = records else { return false };
    let is_number =
        |record: &Record| is_typed(text[record.start.offset..record.end.offset].trim_end());
    let is_phrase = |record: &Record| record.is_prose() && record.is_all_text();
    name.cells.len() == 1
        && !rest.is_empty()
        && (rest.iter().all(is_number) || rest.iter().all(is_phrase))
}

/// One word, and right under it lines of text that all split alike.
pub(super) fn may_be_one_column(records: &[Record], is_known: IsKnown) -> bool {
    let [name, header, below @ ..] = records else { return false };
    matches!(&name.cells[..], [only] if !only.text.trim().contains([' ', '#']))
        && !header.is_apart_from(name)
        && !header.is_sure_header(below, is_known)
}

/// Lines are passed over only if a header follows them, and none of them looks like a row.
pub(super) fn count_titles(records: &[Record], is_known: IsKnown) -> usize {
    let Some(width) = usual_width(records) else { return 0 };
    let are_spaced = records.last().is_some_and(Record::is_prose);
    let is_remark = |own: &Record| {
        own.cells.len() <= 1 || own.cells[0].text.starts_with("# ") || own.is_prose() && !are_spaced
    };
    let is_full = |own: &Record| {
        own.cells.len() == width
            && (2 * own.filled() > width || own.cells[0].is_blank() && own.filled() + 1 == width)
    };
    let first_full =
        records.iter().take(MOST_TITLES + 1).position(|own| is_full(own) && !is_remark(own));
    let Some((above @ [.., last], [header, below @ ..])) =
        first_full.map(|at| records.split_at(at))
    else {
        return 0;
    };
    let is_sure = header.is_sure_header(below, is_known) || header.counts_columns();
    let is_title = |own: &Record| {
        is_remark(own)
            || header.is_apart_from(last)
            || is_sure && (2 * own.filled() <= width || own.filled() == 1)
    };
    if (is_sure || header.is_all_text()) && above.iter().all(is_title) { above.len() } else { 0 }
}

pub(super) fn is_header(first: &Record, below: &[Record]) -> bool {
    let differs = |row: &Record| row.cells.iter().zip(&first.cells).any(|(a, b)| a.text != b.text);
    let recurs = |(column, name): (usize, &Cell)| {
        !name.is_blank()
            && below.iter().any(|row| {
                row.cells.get(column).is_some_and(|cell| cell.text == name.text) && differs(row)
            })
    };
    first.names_a_typed_column(below)
        || first.counts_columns() && !below.iter().any(Record::counts_columns)
        || first.is_all_text() && !first.cells.iter().enumerate().any(recurs)
}
