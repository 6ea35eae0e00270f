//! Splits records as programs write them: each on one line, with quotes only around whole fields.
//! Nearly all records are such. For each of them, `records` would come to the same cells.

use super::records::{Cell, Dialect};

/// The bytes that one mask covers.
const BLOCK: usize = u64::BITS as usize;

pub(super) struct Splitter<'a> {
    text: &'a str,
    separator: u8,
    /// A line feed stands for a mark that the dialect does not have.
    quote: u8,
    escape: u8,
    comment: Option<u8>,
    /// Where the current block starts, and a bit for each of its marks that is yet to be met.
    block: usize,
    marks: u64,
}

impl<'a> Splitter<'a> {
    /// `None` if no record of this dialect is regular.
    pub(super) fn new(dialect: &Dialect, text: &'a str, offset: usize) -> Option<Self> {
        let &[separator] = dialect.separator.as_ref()?.as_bytes() else { return None };
        let [quote, escape] = [dialect.quote, dialect.escape].map(|mark| mark.unwrap_or(b'\n'));
        if dialect.is_spaced || quote == b' ' || [quote, escape, b'\n', b'\r'].contains(&separator)
        {
            return None;
        }
        let comment = dialect.comment;
        let mut splitter = Self { text, separator, quote, escape, comment, block: 0, marks: 0 };
        splitter.move_to(offset);
        Some(splitter)
    }

    pub(super) fn move_to(&mut self, offset: usize) {
        let rest = &self.text.as_bytes()[offset..];
        let marks = match rest.first_chunk() {
            Some(block) => self.marks_of(block),
            None => {
                let mut block = [0; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                self.marks_of(&block) & ((1 << rest.len()) - 1)
            }
        };
        (self.block, self.marks) = (offset, marks);
    }

    /// Appends the record at `offset`, where the last one ended, and gives its end. `None` if it is
    /// not regular, is blank or has another width: then [`Self::move_to`] must come next.
    #[inline]
    pub(super) fn split(
        &mut self,
        offset: usize,
        width: usize,
        cells: &mut Vec<Cell<'a>>,
    ) -> Option<usize> {
        let before = cells.len();
        let end = self.push_cells(offset, width, cells);
        let end = end.filter(|_| !cells[before..].iter().all(Cell::is_blank));
        if end.is_none() {
            cells.truncate(before);
        }
        end
    }

    #[inline]
    fn push_cells(
        &mut self,
        mut start: usize,
        width: usize,
        cells: &mut Vec<Cell<'a>>,
    ) -> Option<usize> {
        if self.text.as_bytes().get(start).copied() == self.comment {
            return None;
        }
        for left in (0..width).rev() {
            let (mut end, mut mark) = self.next_mark()?;
            let is_quoted = mark == self.quote && mark != b'\n' && end == start;
            let mut inside = start..end;
            if is_quoted {
                inside = start + 1..self.closing_quote()?;
                (end, mark) = self.next_mark().filter(|(after, _)| *after == inside.end + 1)?;
            }
            cells.push(Cell { text: self.text.get(inside)?.into(), is_quoted });
            match (left, mark) {
                (0, b'\n') => return Some(end + 1),
                (0, b'\r') => return (self.next_mark()? == (end + 1, b'\n')).then_some(end + 2),
                _ if mark == self.separator => start = end + 1,
                _ => return None,
            }
        }
        None
    }

    #[inline]
    fn closing_quote(&mut self) -> Option<usize> {
        loop {
            let (offset, mark) = self.next_mark()?;
            if mark != self.separator {
                return (mark == self.quote).then_some(offset);
            }
        }
    }

    #[inline]
    fn next_mark(&mut self) -> Option<(usize, u8)> {
        while self.marks == 0 {
            self.move_to(Some(self.block + BLOCK).filter(|next| *next < self.text.len())?);
        }
        let offset = self.block + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        Some((offset, self.text.as_bytes()[offset]))
    }

    /// It has no branches, so that the compiler compares many bytes in one instruction.
    #[inline]
    fn marks_of(&self, block: &[u8; BLOCK]) -> u64 {
        /// Multiplying by it brings the lowest bits of eight bytes together, in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut flags = [0; BLOCK];
        for (flag, &byte) in flags.iter_mut().zip(block) {
            let is_special =
                (byte == self.separator) | (byte == self.quote) | (byte == self.escape);
            *flag = u8::from(is_special | (byte == b'\n') | (byte == b'\r'));
        }
        let gathered = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56;
        flags.as_chunks().0.iter().rev().fold(0, |marks, word| marks << 8 | gathered(word))
    }
}
