//! Runs a function of frames once for all the rows that have the same frame.

use std::collections::VecDeque;
use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, UInt32Array, new_empty_array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use limno_types::Result;

use super::BATCH_BYTES;
use super::frames::Frames;
use super::picks::Picks;
use super::sliding::Sliding;
use super::tape::Tape;
use crate::spill::column_bytes;

pub(super) enum Function {
    Count,
    Pick(Picks),
    Total(Sliding),
}

pub(super) struct Framed {
    frames: Frames,
    function: Function,
    /// The values of the next frames, and the page's later frames.
    values: ArrayRef,
    waiting: Vec<Range<usize>>,
    /// For each of both, the number of rows that are still to get it.
    repeats: VecDeque<usize>,
}

impl Framed {
    pub(super) fn new(frames: Frames, function: Function) -> Self {
        let (waiting, repeats) = Default::default();
        Self { frames, function, values: new_empty_array(&DataType::Null), waiting, repeats }
    }

    /// For the first of the `rows` that are left of a page, and perhaps for all.
    pub(super) async fn values(&mut self, tape: &mut Tape, rows: Range<usize>) -> Result<ArrayRef> {
        if self.repeats.is_empty() {
            self.find_frames(tape, rows).await?;
        }
        if self.values.is_empty() {
            self.values = match &mut self.function {
                Function::Count => Arc::new(Int64Array::from_iter_values(
                    self.waiting.iter().map(|frame| frame.len() as i64),
                )),
                Function::Pick(picks) => picks.values(tape, &self.waiting).await?,
                Function::Total(sliding) => sliding.values(tape, &self.waiting).await?,
            };
            self.waiting.drain(..self.values.len());
        }
        self.spread()
    }

    async fn find_frames(&mut self, tape: &mut Tape, rows: Range<usize>) -> Result<()> {
        if let Function::Total(sliding) = &mut self.function {
            // Values that are added as they come need not be stored until their partition ends.
            while let Some(part) = self.frames.read_on(tape, rows.start).await? {
                sliding.cover(tape, &part).await?;
            }
        }
        let mut frames = self.frames.of(tape, rows).await?;
        if let Function::Pick(picks) = &mut self.function {
            picks.narrow(tape, &mut frames);
        }
        for alike in frames.chunk_by(|a, b| a == b) {
            self.waiting.extend(alike.first().cloned());
            self.repeats.push_back(alike.len());
        }
        Ok(())
    }

    /// Gives the values to their rows, until the copies of large ones fill a batch.
    fn spread(&mut self) -> Result<ArrayRef> {
        let data_type = self.values.data_type();
        let is_copied = !data_type.is_primitive()
            && !matches!(data_type, DataType::Boolean | DataType::Utf8View | DataType::BinaryView);
        let (mut places, mut bytes, mut done, count) = (Vec::new(), 0, 0, self.values.len());
        while let Some(left) = self.repeats.front_mut().filter(|_| done < count) {
            let mut rows = *left;
            if is_copied && rows > 1 {
                let size = column_bytes(&self.values.slice(done, 1)).max(1);
                rows = rows.min(BATCH_BYTES / size + 1);
                bytes += rows * size;
            }
            places.extend(repeat_n(done as u32, rows));
            *left -= rows;
            if *left == 0 {
                self.repeats.pop_front();
                done += 1;
            }
            if bytes > BATCH_BYTES {
                break;
            }
        }
        let spread = match places.len() == done {
            true => self.values.slice(0, done),
            false => take(&self.values, &UInt32Array::from(places), None)?,
        };
        self.values = self.values.slice(done, count - done);
        Ok(spread)
    }
}
