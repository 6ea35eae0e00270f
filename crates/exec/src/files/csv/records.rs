//! Splits text into records and fields.
//!
//! The csv crate cannot serve: it does not say whether a field was quoted, which tells an empty
//! string from NULL, and it lets an unclosed quote swallow the rest of the file.

use std::borrow::Cow;

use limno_index::last_line_end;
use memchr::memrchr;

use crate::files::MOST_COLUMNS;
use crate::files::export::{is_guarded, needs_quotes};

const UNCLOSED: &str = "a quote is never closed";

#[derive(Clone, Debug)]
pub(super) struct Dialect {
    /// A file with one column has none.
    pub(super) separator: Option<String>,
    pub(super) quote: Option<u8>,
    pub(super) escape: Option<u8>,
    /// A line that starts with it is passed over.
    pub(super) comment: Option<u8>,
    /// Whether a space follows each separator.
    pub(super) is_spaced: bool,
    /// Whether `"",""` is a blank line, as where every field is quoted, and not two empty strings.
    pub(super) quotes_blank_lines: bool,
    /// Whether the text is followed by more, which may close a quote.
    pub(super) has_more: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Cell<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) is_quoted: bool,
}

/// A place in a text. Lines count from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub(super) offset: usize,
    pub(super) line: usize,
}

/// A quote that is out of place. The column counts from 1.
pub(super) struct Malformed {
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) cause: &'static str,
}

impl Cell<'_> {
    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        trimmed(&self.text).is_empty()
    }
}

/// As `str::trim`, but faster for text that needs none.
#[inline]
pub(super) fn trimmed(text: &str) -> &str {
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(first), Some(last)) if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim(),
    }
}

/// How many bytes come before the first of `marks`, or the first that may end a line. It looks at
/// eight at a time, since fields are too short for memchr to pay.
#[inline]
fn before_mark<const N: usize>(text: &[u8], marks: [u8; N]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the high bit of the first byte that is under `limit`, and of none before it.
    let under = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let (words, rest) = text.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let equal = marks.iter().map(|mark| under(word ^ (ONES * u64::from(*mark)), 1));
        let found = equal.fold(under(word, b'\r' + 1), |all, bits| all | bits) & (ONES << 7);
        if found != 0 {
            return 8 * number + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|it| **it > b'\r' && !marks.contains(it)).count()
}

impl Cursor {
    pub(super) fn skip_line(&mut self, text: &str) {
        let rest = &text[self.offset..];
        self.offset += rest.find(['\n', '\r']).unwrap_or(rest.len());
        self.pass_line_end(text.as_bytes());
    }

    /// The start of a later line.
    pub(super) fn on_line(mut self, line: usize, text: &str) -> Self {
        (self.line..line).for_each(|_| self.skip_line(text));
        self
    }

    fn pass_line_end(&mut self, text: &[u8]) {
        self.offset += match text[self.offset..] {
            [b'\r', b'\r', b'\n', ..] => 3,
            [b'\r', b'\n', ..] => 2,
            [] => 0,
            _ => 1,
        };
        self.line += 1;
    }
}

impl Dialect {
    /// The same for text that is followed by more, or is not.
    pub(super) fn before(&self, has_more: bool) -> Self {
        Self { has_more, ..self.clone() }
    }

    /// The end of the last line that does not seem to be inside quotes, or else of the last line.
    pub(super) fn likely_end(&self, text: &[u8]) -> Option<usize> {
        const MOST_STEPS: usize = 1000;
        let separator = self.separator.as_deref().unwrap_or_default().as_bytes();
        let is_edge = |byte: &u8| b"\r\n".contains(byte) || separator.contains(byte);
        let last = last_line_end(text)?;
        let (mut end, mut unseen) = (last, &text[..last]);
        for _ in 0..MOST_STEPS {
            let Some(at) = self.quote.and_then(|quote| memrchr(quote, unseen)) else { break };
            let quotes = unseen[..=at].iter().rev().take_while(|byte| **byte == text[at]).count();
            unseen = &text[..at + 1 - quotes];
            if quotes.is_multiple_of(2) {
                continue;
            }
            if !unseen.last().is_none_or(is_edge) || text.get(at + 1).is_none_or(is_edge) {
                break;
            }
            let Some(earlier) = last_line_end(&text[..=at]) else { return Some(last) };
            (end, unseen) = (earlier, &text[..earlier]);
        }
        Some(end)
    }

    /// Fills `cells` with the next record that is not blank, and gives the line that it starts on.
    /// It stops before a record that only more text can finish.
    pub(super) fn next<'a>(
        &self,
        text: &'a str,
        at: &mut Cursor,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<Option<usize>, Malformed> {
        while at.offset < text.len() {
            if self.comment.is_some() && text.as_bytes().get(at.offset) == self.comment.as_ref() {
                at.skip_line(text);
                continue;
            }
            let (start, line) = (*at, at.line);
            cells.clear();
            loop {
                let rest = &text.as_bytes()[at.offset..];
                let may_be_quoted =
                    rest.first().is_some_and(|&it| it == b' ' || Some(it) == self.quote);
                let cell = match may_be_quoted {
                    true => match self.cell(text, at) {
                        Ok(cell) => cell,
                        Err(UNCLOSED) if self.has_more => {
                            *at = start;
                            cells.clear();
                            return Ok(None);
                        }
                        Err(cause) => {
                            return Err(Malformed { line, column: cells.len() + 1, cause });
                        }
                    },
                    false => {
                        let from = at.offset;
                        at.offset += self.plain(rest);
                        Cell { text: text[from..at.offset].into(), is_quoted: false }
                    }
                };
                // One too many is enough for the reader to refuse.
                if cells.len() <= MOST_COLUMNS {
                    cells.push(cell);
                }
                match self.separator_at(&text.as_bytes()[at.offset..]) {
                    0 => break at.pass_line_end(text.as_bytes()),
                    length => at.offset += length,
                }
            }
            let has_string = || {
                (cells.len() == 1 || !self.quotes_blank_lines)
                    && cells.iter().any(|cell| cell.is_quoted)
            };
            if !cells.iter().all(Cell::is_blank) || has_string() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    pub(super) fn has_needless_quotes(&self, cell: &Cell) -> bool {
        let separator = || self.separator.as_ref().and_then(|mark| mark.bytes().next());
        cell.is_quoted && !needs_quotes(&cell.text, separator()) && !is_guarded(&cell.text)
    }

    #[inline]
    fn separator_at(&self, rest: &[u8]) -> usize {
        match self.separator.as_ref().map(String::as_bytes) {
            Some([only]) => usize::from(rest.first() == Some(only)),
            Some(separator) if rest.starts_with(separator) => separator.len(),
            _ => 0,
        }
    }

    /// The length of the unquoted text at the start.
    #[inline]
    fn plain(&self, rest: &[u8]) -> usize {
        let first = self.separator.as_ref().map_or(b'\n', |separator| separator.as_bytes()[0]);
        let mut length = 0;
        loop {
            length += before_mark(&rest[length..], [first]);
            match &rest[length..] {
                [] | [b'\n' | b'\r', ..] => return length,
                after if self.separator_at(after) > 0 => return length,
                _ => length += 1,
            }
        }
    }

    /// Most writers of tab-separated text quote nothing, so there a stray quote is just text.
    fn cell<'a>(&self, text: &'a str, at: &mut Cursor) -> Result<Cell<'a>, &'static str> {
        let start = *at;
        match self.strict_cell(text, at) {
            Err(UNCLOSED) if self.has_more => Err(UNCLOSED),
            Err(_) if self.separator.as_deref() == Some("\t") => {
                *at = start;
                Self { quote: None, ..self.clone() }.strict_cell(text, at)
            }
            cell => cell,
        }
    }

    fn strict_cell<'a>(&self, text: &'a str, at: &mut Cursor) -> Result<Cell<'a>, &'static str> {
        let rest = &text[at.offset..];
        let padding = rest.bytes().take_while(|byte| *byte == b' ').count();
        let is_opened = |quote: &u8| {
            rest.as_bytes().get(padding) == Some(quote)
                && self.plain(&rest.as_bytes()[..=padding]) > padding
        };
        let Some(quote) = self.quote.filter(is_opened) else {
            let plain = &rest[..self.plain(rest.as_bytes())];
            at.offset += plain.len();
            let text = if self.is_spaced { plain.trim_start_matches(' ') } else { plain };
            return Ok(Cell { text: text.into(), is_quoted: false });
        };
        let inside = &rest[padding + 1..];
        let (bytes, mut value, mut start, mut end) = (inside.as_bytes(), Cow::Borrowed(""), 0, 0);
        loop {
            end += before_mark(&bytes[end..], [quote, self.escape.unwrap_or(quote)]);
            match (*bytes.get(end).ok_or(UNCLOSED)?, bytes.get(end + 1).copied()) {
                (byte, Some(next))
                    if (byte == quote || Some(byte) == self.escape)
                        && (next == quote || next == byte) =>
                {
                    value.to_mut().push_str(&inside[start..end]);
                    (start, end) = (end + 1, end + 2);
                }
                (byte, _) if byte == quote => break,
                (byte, next) => {
                    at.line += usize::from(byte == b'\n' || byte == b'\r' && next != Some(b'\n'));
                    end += 1;
                }
            }
        }
        value += &inside[start..end];
        let after = &inside[end + 1..];
        let padding = &after[..self.plain(after.as_bytes())];
        at.offset = text.len() - after.len() + padding.len();
        match padding.is_empty() || padding.trim().is_empty() {
            true => Ok(Cell { text: value, is_quoted: true }),
            false => Err("text follows a closing quote"),
        }
    }
}
