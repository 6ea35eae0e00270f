//! The functions whose value is that of one row in the frame: `nth_value`, `lag` and their kin.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::compute::interleave;
use limno_types::Result;

use super::tape::{Cursor, Tape};

/// How many pages one batch of values may be drawn from, since they are held together.
const MOST_PAGES: usize = 4;

/// Which row of a frame. The first is 1.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    FromStart(usize),
    FromEnd(usize),
}

pub(super) struct Picks {
    cursor: Cursor,
    pick: Pick,
    /// Whether frames start where their partition does.
    is_anchored: bool,
    /// One value, for a frame that has no such row.
    default: ArrayRef,
    /// What the frames after the latest ones may pick.
    needed_from: usize,
}

impl Picks {
    pub(super) fn new(cursor: Cursor, pick: Pick, is_anchored: bool, default: ArrayRef) -> Self {
        Self { cursor, pick, is_anchored, default, needed_from: 0 }
    }

    /// Cuts each frame down to its picked row, or to none. All earlier frames have had their values.
    pub(super) fn narrow(&mut self, tape: &mut Tape, frames: &mut [Range<usize>]) {
        self.cursor.release(tape, self.needed_from);
        if let Some(last) = frames.last() {
            self.needed_from = match self.pick {
                // The partition's pick is yet to come, or the cursor will be left at its page.
                Pick::FromStart(_) if self.is_anchored => last.end,
                Pick::FromStart(_) => last.start,
                Pick::FromEnd(nth) => last.end.saturating_sub(nth),
            };
        }
        for frame in frames {
            *frame = match self.pick {
                Pick::FromStart(nth) | Pick::FromEnd(nth) if frame.len() < nth => 0..0,
                Pick::FromStart(nth) => frame.start + nth - 1..frame.start + nth,
                Pick::FromEnd(nth) => frame.end - nth..frame.end - nth + 1,
            };
        }
    }

    /// For the first of some narrowed frames, and perhaps for all.
    pub(super) async fn values(
        &mut self,
        tape: &mut Tape,
        frames: &[Range<usize>],
    ) -> Result<ArrayRef> {
        let (mut sources, mut at_hand) = (vec![self.default.clone()], 0..0);
        let mut places = Vec::with_capacity(frames.len());
        for frame in frames {
            if frame.is_empty() {
                places.push((0, 0));
                continue;
            }
            if !at_hand.contains(&frame.start) {
                if sources.len() > MOST_PAGES {
                    break;
                }
                let page = self.cursor.page(tape, frame.start).await?;
                sources.push(page.batch.column(0).clone());
                at_hand = page.rows.clone();
            }
            places.push((sources.len() - 1, frame.start - at_hand.start));
        }
        let sources: Vec<&dyn Array> = sources.iter().map(AsRef::as_ref).collect();
        Ok(interleave(&sources, &places)?)
    }
}
