//! Finds the partition that each row is in, or its group of peers.

use std::iter::repeat_n;
use std::ops::Range;

use limno_types::Result;

use super::sources::{Expression, Source, flags_of};
use super::tape::{Cursor, Tape};

/// A reach that finds the true end of every run.
pub(super) const TO_THE_END: usize = usize::MAX;

pub(super) struct Runs {
    cursor: Cursor,
    /// Where runs start, among the rows that have been read.
    starts: Vec<usize>,
    read: usize,
}

impl Runs {
    pub(super) fn new(tape: &mut Tape, keys: &[Expression]) -> Self {
        Self { cursor: tape.cursor(Source::Starts(keys.to_vec())), starts: Vec::new(), read: 0 }
    }

    /// The run of each row. One that goes on for over `reach` rows after these may be cut short there.
    pub(super) async fn of(
        &mut self,
        tape: &mut Tape,
        rows: Range<usize>,
        reach: usize,
    ) -> Result<Vec<Range<usize>>> {
        let horizon = rows.end.saturating_add(reach);
        while self.read < horizon && self.is_open(rows.end - 1) && self.read_page(tape).await? {}
        let first = self.starts.partition_point(|start| *start <= rows.start);
        self.starts.drain(..first.saturating_sub(1));
        let mut runs = Vec::with_capacity(rows.len());
        let ends = self.starts.iter().skip(1).chain([&self.read]);
        for (&start, &end) in self.starts.iter().zip(ends).take_while(|run| *run.0 < rows.end) {
            runs.extend(repeat_n(start..end, end.min(rows.end) - start.max(rows.start)));
        }
        Ok(runs)
    }

    /// Reads one more page if a row's run is not known to end. Gives the run so far, if it is still so.
    pub(super) async fn read_on(
        &mut self,
        tape: &mut Tape,
        row: usize,
    ) -> Result<Option<Range<usize>>> {
        let goes_on = self.is_open(row) && self.read_page(tape).await? && self.is_open(row);
        Ok(self.starts.last().filter(|_| goes_on).map(|start| *start..self.read))
    }

    fn is_open(&self, row: usize) -> bool {
        self.starts.last().is_none_or(|start| *start <= row)
    }

    async fn read_page(&mut self, tape: &mut Tape) -> Result<bool> {
        let Some(page) = self.cursor.find(tape, self.read).await? else { return Ok(false) };
        self.starts.extend(flags_of(&page.batch).set_indices().map(|row| page.rows.start + row));
        self.read = page.rows.end;
        self.cursor.release(tape, self.read);
        Ok(true)
    }
}
