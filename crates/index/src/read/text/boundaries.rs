//! Finds where each record of a text starts and ends.

use std::ops::Range;

use memchr::{memchr2, memmem, memrchr2};

use crate::{Notation, Records};

type Ranges<'a> = Box<dyn Iterator<Item = Range<usize>> + 'a>;

/// As in Hadoop, a line ends at `\n`, `\r\n` or `\r`.
pub fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    ended_by(text, |rest| memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
}

/// `length` measures the record at the start of some text, up to a line's end.
fn ended_by(text: &[u8], length: impl Fn(&[u8]) -> usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let rest = text.get(next..).filter(|rest| !rest.is_empty())?;
        let line = next..next + length(rest);
        next = line.end + if text[line.end..].starts_with(b"\r\n") { 2 } else { 1 };
        Some(line)
    })
}

/// The lines that end at `separator`, which is not empty, or else at any line break.
pub fn lines_ending<'a>(text: &'a [u8], separator: Option<&'a str>) -> Ranges<'a> {
    let Some(separator) = separator else { return Box::new(lines(text)) };
    let mut next = 0;
    Box::new(std::iter::from_fn(move || {
        let rest = text.get(next..).filter(|rest| !rest.is_empty())?;
        let line = next..next + memmem::find(rest, separator.as_bytes()).unwrap_or(rest.len());
        next = line.end + separator.len();
        Some(line)
    }))
}

/// Where the last line that has surely ended does. A `\r` at the very end may be part of a longer mark.
pub fn last_line_end(text: &[u8]) -> Option<usize> {
    let sure = text.iter().rposition(|byte| *byte != b'\r')?;
    memrchr2(b'\n', b'\r', &text[..=sure]).map(|at| at + 1)
}

/// The length of some whole records at the start of a text that goes on. `None` if there are none.
pub(super) fn whole_records(text: &[u8], layout: Option<&Records>) -> Option<usize> {
    let Some(layout) = layout.filter(|it| it.is_multi_line || it.line_separator.is_some()) else {
        return last_line_end(text);
    };
    unfiltered(text, layout).last().map(|unsure| unsure.start).filter(|start| *start > 0)
}

fn unfiltered<'a>(text: &'a [u8], layout: &'a Records) -> Ranges<'a> {
    match (layout.notation, layout.is_multi_line) {
        (Notation::Csv, true) => {
            let marks = CsvMarks::of(layout);
            Box::new(ended_by(text, move |rest| marks.record_length(rest)))
        }
        (Notation::Json, true) => Box::new(std::iter::once(0..text.len())),
        (_, false) => lines_ending(text, layout.line_separator.as_deref()),
    }
}

/// Leaves out blank lines and comments. Each object of a JSON array is a record.
pub(super) fn records<'a>(text: &'a [u8], layout: &'a Records) -> Ranges<'a> {
    let comment = layout.comment();
    let lines = unfiltered(text, layout).filter(move |line| {
        let line = &text[line.clone()];
        !layout.is_blank(line) && !comment.is_some_and(|mark| line.starts_with(mark.as_bytes()))
    });
    if layout.notation == Notation::Csv {
        return Box::new(lines);
    }
    Box::new(lines.flat_map(move |line| {
        let may_be_several =
            layout.is_multi_line || text[line.clone()].trim_ascii_start().starts_with(b"[");
        let several = may_be_several.then(|| objects(text, line.clone())).flatten();
        let whole = several.is_none().then_some(line);
        several.into_iter().flatten().chain(whole)
    }))
}

/// The objects in some text, alone or in arrays. `None` if it has anything else. Only brackets and
/// strings are looked at, and the rest is left to whoever reads each object.
fn objects(text: &[u8], within: Range<usize>) -> Option<Vec<Range<usize>>> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let (mut quote, mut is_escaped) = (None, false);
    // The last bracket or comma outside any object, in the array that is open.
    let mut last = None;
    for (at, &byte) in within.clone().zip(&text[within]) {
        match (quote, byte) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), b'\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|open| *open != byte),
            (None, b'"' | b'\'') if depth > 0 => quote = Some(byte),
            (None, b'{') if depth > 0 => depth += 1,
            (None, b'{') if last != Some(b'}') => (start, depth) = (at, 1),
            (None, b'}') if depth > 1 => depth -= 1,
            (None, b'}') if depth == 1 => {
                found.push(start..at + 1);
                (depth, last) = (0, last.map(|_| byte));
            }
            _ if depth > 0 || byte.is_ascii_whitespace() => {}
            (None, b'[') if last.is_none() => last = Some(byte),
            (None, b',') if last == Some(b'}') => last = Some(byte),
            (None, b']') if matches!(last, Some(b'[' | b'}')) => last = None,
            _ => return None,
        }
    }
    (depth == 0 && last.is_none()).then_some(found)
}

/// The punctuation of CSV whose quoted values may hold line breaks. An empty mark is none.
struct CsvMarks {
    separator: Vec<u8>,
    quote: Vec<u8>,
    escape: Vec<u8>,
    comment: Vec<u8>,
    trims_start: bool,
}

impl CsvMarks {
    fn of(layout: &Records) -> Self {
        let option = |name| layout.options.get(name).map(String::as_str);
        let mark = |name, default| option(name).unwrap_or(default).replace('\0', "").into_bytes();
        Self {
            separator: layout.separator().into_bytes(),
            quote: mark("quote", "\""),
            escape: mark("escape", "\\"),
            comment: mark("comment", ""),
            trims_start: option("ignoreleadingwhitespace")
                .is_some_and(|value| value.eq_ignore_ascii_case("true")),
        }
    }

    /// It follows `from_csv`, in which a quote counts only at the start of a field.
    fn record_length(&self, text: &[u8]) -> usize {
        let is_comment = after(text, &self.comment).is_some();
        let mut rest = text;
        loop {
            while self.trims_start && after(rest, &self.separator).is_none() {
                let [b' ' | b'\t', more @ ..] = rest else { break };
                rest = more;
            }
            if let Some(inside) = after(rest, &self.quote).filter(|_| !is_comment) {
                rest = self.after_closing_quote(inside);
            }
            rest = loop {
                match (after(rest, &self.separator), rest) {
                    (Some(next_field), _) => break next_field,
                    (None, [] | [b'\n' | b'\r', ..]) => return text.len() - rest.len(),
                    (None, [_, more @ ..]) => rest = more,
                }
            };
        }
    }

    fn after_closing_quote<'a>(&self, mut rest: &'a [u8]) -> &'a [u8] {
        while let [_, more @ ..] = rest {
            let escaped = after(rest, &self.escape)
                .and_then(|next| after(next, &self.quote).or(after(next, &self.escape)));
            rest = match (escaped, after(rest, &self.quote)) {
                (Some(next), _) => next,
                (None, Some(next)) if after(next, &self.quote).is_none() => return next,
                _ => more,
            };
        }
        rest
    }
}

fn after<'a>(text: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    text.strip_prefix(mark).filter(|_| !mark.is_empty())
}
