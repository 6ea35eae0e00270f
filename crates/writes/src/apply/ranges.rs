//! Hands out some piles of rows side by side, in ascending ranges of some columns that fit in memory.
//!
//! Rows that fit are one range. Others are split on disk at the values of a sample, and again where
//! a range is still too large. A hash would be simpler, but ranges keep a key's changes in order,
//! and give the target's files narrow bounds, by which later runs pass over them.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take_record_batch};
use futures::TryStreamExt;
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Scatter, Share, Spool, trimmed};
use limno_types::{Error, Result};

use super::events::Encoding;

/// Working on a range takes this many copies of its values, and so many more bytes for each row.
const COPIES: usize = 3;
const ROW_BYTES: usize = 200;
/// Beyond these, the offsets of an array of bytes may overflow.
const MOST_ROWS: usize = 1 << 25;
const MOST_BYTES: usize = i32::MAX as usize;
/// A range that has had to be split off gains nothing from more memory than this.
const MOST_RANGE_COST: usize = 1 << 30;
/// Under any limit a range may have this many rows, or cost its part of the whole up to this much.
const GRANTED_ROWS: usize = 4;
const GRANTED_COST: usize = 4 << 20;

const MOST_BOUNDS: usize = 255;
const SAMPLED_BATCHES_PER_BOUND: usize = 4;
const SAMPLED_ROWS_PER_BOUND: usize = 64;

pub(super) enum Range<const PILES: usize> {
    Held([Vec<RecordBatch>; PILES]),
    /// Too many rows, which all have the same values in the columns.
    OneValue([Spool; PILES]),
}

pub(super) struct Ranges<const PILES: usize> {
    room: Room,
    /// For the range that was handed out last.
    share: Share,
    /// For each pile, the columns that place its rows. They have the same types in all.
    columns: [Vec<usize>; PILES],
    /// The lowest is last, and none is empty.
    waiting: Vec<Waiting<PILES>>,
    range_cost: usize,
}

struct Waiting<const PILES: usize> {
    piles: [Spool; PILES],
    is_one_value: bool,
}

#[derive(Clone, Copy, Default)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    fn and(self, pile: &Spool) -> Self {
        Self { rows: self.rows + pile.rows(), bytes: self.bytes + pile.bytes() }
    }

    fn with(self, piles: &[Spool]) -> Self {
        piles.iter().fold(self, Self::and)
    }

    fn cost(self) -> usize {
        COPIES * self.bytes + ROW_BYTES * self.rows
    }

    fn fits(self, share: &Share) -> bool {
        self.rows <= MOST_ROWS && self.bytes <= MOST_BYTES && share.allows(self.cost())
    }
}

/// Whether there is room to work on all of a pile at once. If so, the `share` holds that.
pub(super) fn fits(pile: &Spool, share: &Share) -> bool {
    Size::default().and(pile).fits(share)
}

/// Reads a pile for the last time.
pub(super) fn drained(pile: Spool) -> Batches {
    Arc::new(pile).stream()
}

/// The batches as one, unless there are none.
pub(super) fn as_one(batches: Vec<RecordBatch>) -> Result<Option<RecordBatch>> {
    Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches)).transpose()?)
}

impl<const PILES: usize> Ranges<PILES> {
    pub(super) fn new(room: &Room, piles: [Spool; PILES], columns: [Vec<usize>; PILES]) -> Self {
        let granted = (Size::default().with(&piles).cost() / MOST_BOUNDS).min(GRANTED_COST);
        let range_cost = (room.budget() / 4).clamp(granted.max(1), MOST_RANGE_COST);
        let (room, share, waiting) = (room.clone(), room.share(), Vec::new());
        let mut ranges = Self { room, share, columns, waiting, range_cost };
        ranges.wait(piles, false);
        ranges
    }

    pub(super) fn is_done(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) async fn next(&mut self) -> Result<Option<Range<PILES>>> {
        self.share.hold(0);
        let (mut held, mut size) = (std::array::from_fn(|_| Vec::new()), Size::default());
        while let Some(next) = self.waiting.pop() {
            let (both, is_first) = (size.with(&next.piles), size.rows == 0);
            let is_small = both.rows <= GRANTED_ROWS || both.cost() <= self.range_cost;
            if is_small || is_first && both.fits(&self.share) {
                size = both;
                self.share.hold(size.cost());
                for (number, pile) in next.piles.into_iter().enumerate() {
                    let batches: Vec<_> = drained(pile).try_collect().await?;
                    held[number].extend(batches);
                }
            } else if !is_first {
                self.waiting.push(next);
                break;
            } else if next.is_one_value {
                return Ok(Some(Range::OneValue(next.piles)));
            } else {
                self.split(next.piles).await?;
            }
        }
        Ok((size.rows > 0).then_some(Range::Held(held)))
    }

    /// The lowest row of one pile that has not been handed out.
    pub(super) fn peek(&self, pile: usize) -> Result<Option<RecordBatch>> {
        let mut piles = self.waiting.iter().rev().map(|waiting| &waiting.piles[pile]);
        let Some(rows) = piles.find(|rows| rows.rows() > 0) else { return Ok(None) };
        let mut lowest: Option<(Vec<u8>, RecordBatch)> = None;
        for number in 0..rows.batch_count() {
            let batch = rows.batch(number)?;
            let values = Encoding::rows_of(&batch, &self.columns[pile])?;
            if let Some((value, row)) = values.iter().map(|value| value.data()).zip(0..).min()
                && lowest.as_ref().is_none_or(|(known, _)| value < known.as_slice())
            {
                lowest = Some((value.to_vec(), batch.slice(row, 1)));
            }
        }
        lowest.map(|(_, row)| trimmed(row)).transpose()
    }

    fn wait(&mut self, piles: [Spool; PILES], is_one_value: bool) {
        if Size::default().with(&piles).rows > 0 {
            self.waiting.push(Waiting { piles, is_one_value });
        }
    }

    /// The rows that equal a bound are a range of their own, so each split gets somewhere.
    async fn split(&mut self, piles: [Spool; PILES]) -> Result<()> {
        let bounds = self.bounds(&piles)?;
        let (count, mut scattered) = (2 * bounds.len() + 1, Vec::new());
        for (number, pile) in piles.into_iter().enumerate() {
            let (mut scatter, mut batches) = (Scatter::new(&self.room, count, 0), drained(pile));
            while let Some(rows) = batches.try_next().await? {
                let values = Encoding::rows_of(&rows, &self.columns[number])?;
                scatter.push_into(rows, values.iter().map(|it| range_of(it.data(), &bounds)))?;
            }
            scattered.push(scatter.finish()?);
        }
        for range in (0..count).rev() {
            let piles = Vec::from_iter(scattered.iter_mut().filter_map(Vec::pop));
            let piles = piles.try_into().map_err(|_| Error::internal("a range lacks a pile"))?;
            self.wait(piles, range % 2 == 1);
        }
        Ok(())
    }

    /// At least one. They aim at ranges of half the allowed size, since a sample errs.
    fn bounds(&self, piles: &[Spool; PILES]) -> Result<Vec<Vec<u8>>> {
        let size = Size::default().with(piles);
        let count = (2 * size.cost() / self.range_cost).clamp(1, MOST_BOUNDS);
        let batches: usize = piles.iter().map(Spool::batch_count).sum();
        let batch_step = (batches / (SAMPLED_BATCHES_PER_BOUND * count)).max(1);
        let row_step = (size.rows / batch_step / (SAMPLED_ROWS_PER_BOUND * count)).max(1);
        let mut sample = Vec::new();
        for (pile, columns) in piles.iter().zip(&self.columns) {
            for number in (0..pile.batch_count()).step_by(batch_step) {
                let rows = pile.batch(number)?.project(columns)?;
                let some = (0..rows.num_rows() as u32).step_by(row_step);
                let some = take_record_batch(&rows, &UInt32Array::from_iter_values(some))?;
                let values = Encoding::rows_of(&some, &Vec::from_iter(0..columns.len()))?;
                sample.extend(values.iter().map(|value| value.data().to_vec()));
            }
        }
        sample.sort_unstable();
        let bound = |number: usize| sample.get(number * sample.len() / (count + 1)).cloned();
        let mut bounds = Vec::from_iter((1..=count).filter_map(bound));
        bounds.dedup();
        Ok(bounds)
    }
}

impl Ranges<1> {
    /// For a pile in which no value of the column is frequent.
    pub(super) fn by_column(room: &Room, pile: Spool, column: usize) -> Self {
        Self::new(room, [pile], [vec![column]])
    }

    pub(super) async fn next_rows(&mut self) -> Result<Option<RecordBatch>> {
        match self.next().await? {
            Some(Range::Held([batches])) => as_one(batches),
            Some(Range::OneValue([pile])) => as_one(drained(pile).try_collect().await?),
            None => Ok(None),
        }
    }
}

fn range_of(value: &[u8], bounds: &[Vec<u8>]) -> usize {
    match bounds.binary_search_by(|bound| bound.as_slice().cmp(value)) {
        Ok(bound) => 2 * bound + 1,
        Err(next_bound) => 2 * next_bound,
    }
}
