//! Moves an aggregate from each frame to the next, and holds none of the rows for it.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use limno_types::Result;

use super::BATCH_BYTES;
use super::tape::{Cursor, Tape};
use super::totals::Total;

/// One frame can be much work, so a task offers to wait after so many.
const FRAMES_PER_TURN: usize = 8;

pub(super) struct Sliding {
    cursor: Cursor,
    total: Box<dyn Total>,
    /// Whether frames start where their partition does, so that no row is read twice.
    is_anchored: bool,
    /// The rows that are in the total.
    covered: Range<usize>,
    /// The last frame and its value. Many pages may have that frame, and its value may be much work.
    latest: Option<(Range<usize>, ArrayRef)>,
}

impl Sliding {
    pub(super) fn new(cursor: Cursor, total: Box<dyn Total>, is_anchored: bool) -> Self {
        Self { cursor, total, is_anchored, covered: 0..0, latest: None }
    }

    /// For the first of the frames, and perhaps for all.
    pub(super) async fn values(
        &mut self,
        tape: &mut Tape,
        frames: &[Range<usize>],
    ) -> Result<ArrayRef> {
        if let (Some((frame, value)), [only]) = (&self.latest, frames)
            && frame == only
        {
            return Ok(value.clone());
        }
        let mut bytes = 0;
        for (number, frame) in frames.iter().enumerate() {
            if number % FRAMES_PER_TURN == 0 {
                tokio::task::coop::consume_budget().await;
            }
            self.cover(tape, frame).await?;
            bytes += self.total.note(frame.len())?;
            if bytes > BATCH_BYTES {
                break;
            }
        }
        self.release(tape);
        let values = self.total.take_notes()?;
        let last = values.len() - 1;
        self.latest = Some((frames[last].clone(), values.slice(last, 1)));
        Ok(values)
    }

    pub(super) async fn cover(&mut self, tape: &mut Tape, frame: &Range<usize>) -> Result<()> {
        if frame.start != self.covered.start
            && (frame.start >= self.covered.end || !self.total.can_remove())
        {
            self.total.clear()?;
            self.covered = frame.start..frame.start;
        }
        while self.covered.start < frame.start {
            let page = self.cursor.page(tape, self.covered.start).await?;
            let end = frame.start.min(page.rows.end);
            self.total.remove(page, self.covered.start..end)?;
            self.covered.start = end;
        }
        while self.covered.end < frame.end {
            let page = self.cursor.page(tape, self.covered.end).await?;
            let end = frame.end.min(page.rows.end);
            self.total.add(page, self.covered.end..end)?;
            self.covered.end = end;
            if end == page.rows.end {
                self.release(tape);
            }
        }
        Ok(())
    }

    fn release(&self, tape: &mut Tape) {
        let Range { start, end } = self.covered;
        self.cursor.release(tape, if self.is_anchored { end } else { start });
    }
}
