//! The text of a script, both as it was written and as it is parsed, and the way back from one to
//! the other.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use limno_types::{Error, Secrets, Span, without_secrets_of};

/// A shorter part of a secret would match a message's own words.
const SHORTEST_HIDDEN: usize = 4;

#[derive(Debug)]
pub(crate) struct Source {
    written: Arc<str>,
    file: Option<String>,
    /// What is parsed.
    pub(crate) sql: Arc<str>,
    /// The pieces of each rewriting, in order.
    trail: Vec<Vec<Piece>>,
    /// The values of variables that no message may show.
    pub(super) secrets: BTreeSet<String>,
    /// Those of them that are certain to be secrets, and that the script does not spell out.
    pub(super) passwords: BTreeSet<String>,
}

#[derive(Debug)]
struct Piece {
    start: usize,
    /// Where it started before the rewriting.
    origin: usize,
    /// If not, all of it stands for the one place.
    is_copy: bool,
}

/// A text that is made from an earlier one.
#[derive(Default)]
pub(super) struct Rewriting {
    text: String,
    pieces: Vec<Piece>,
}

impl Rewriting {
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn copy(&mut self, earlier: &str, range: Range<usize>) {
        let (start, origin) = (self.text.len(), range.start);
        let goes_on = |last: &Piece| last.is_copy && last.origin + start - last.start == origin;
        if !self.pieces.last().is_some_and(goes_on) {
            self.pieces.push(Piece { start, origin, is_copy: true });
        }
        self.text.push_str(earlier.get(range).unwrap_or_default());
    }

    pub(super) fn put(&mut self, text: &str, origin: usize) {
        self.pieces.push(Piece { start: self.text.len(), origin, is_copy: false });
        self.text.push_str(text);
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.start <= length));
    }
}

impl Source {
    pub(crate) fn plain(text: &str, file: Option<String>) -> Self {
        let written: Arc<str> = text.into();
        let (secrets, passwords) = Default::default();
        Self { sql: written.clone(), written, file, trail: Vec::new(), secrets, passwords }
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::new(self.sql.clone(), &self.passwords)
    }

    pub(super) fn rewrite(&mut self, Rewriting { text, pieces }: Rewriting) {
        if *self.sql != *text {
            self.sql = text.into();
            self.trail.push(pieces);
        }
    }

    /// Quotes the place of an error as it was written, and so without the values of variables.
    pub(crate) fn place(&self, error: Error) -> Error {
        let span = error.span().offset().map_or(Span::NONE, |at| Span::at(self.origin(at)));
        let message = self.hide(&without_secrets_of(&self.sql, error.message()));
        error.reworded(message).at(span).with_excerpt(&self.written, self.file.as_deref())
    }

    /// The same for the failure of a statement that starts at `start`. In a file, which may have
    /// hundreds, every failure says which statement it was.
    pub(crate) fn place_in_statement(&self, error: Error, start: Span) -> Error {
        let span = error.span().or(if self.file.is_some() { start } else { Span::NONE });
        self.place(error.at(span))
    }

    /// Such as `line 3 of load.sql`.
    pub(super) fn line_at(&self, offset: usize) -> String {
        let before = self.written.get(..self.origin(offset)).unwrap_or_default();
        let file = self.file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
        format!("line {}{file}", 1 + before.matches('\n').count())
    }

    /// A secret that was pasted into code may come back a word at a time, or in lower case.
    pub(crate) fn hide(&self, message: &str) -> String {
        let parts = self.secrets.iter().flat_map(|secret| {
            [secret.as_str()].into_iter().chain(secret.split(|c: char| !c.is_alphanumeric()))
        });
        let parts = parts.filter(|part| part.len() >= SHORTEST_HIDDEN);
        parts.fold(message.to_owned(), |shown, part| {
            let stars = "*".repeat(part.chars().count());
            shown.replace(part, &stars).replace(&part.to_lowercase(), &stars)
        })
    }

    fn origin(&self, offset: usize) -> usize {
        self.trail.iter().rev().fold(offset, |offset, pieces| {
            let count = pieces.partition_point(|piece| piece.start <= offset);
            match count.checked_sub(1).and_then(|last| pieces.get(last)) {
                Some(piece) if piece.is_copy => piece.origin + offset - piece.start,
                Some(piece) => piece.origin,
                None => offset,
            }
        })
    }
}
