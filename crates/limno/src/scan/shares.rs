//! Gives each thread an equal stretch of some files' bytes.

use std::ops::Range;

use limno_storage::threads;

/// The cost of opening a file, in bytes of reading.
const OPENING_COST: u64 = 64 << 10;
/// Less work than this is not worth a thread.
const SMALLEST_SHARE: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct Shares {
    pub(super) count: usize,
    bytes: u64,
}

fn costs(sizes: &[i64]) -> impl Iterator<Item = u64> {
    sizes.iter().map(|&size| size.clamp(0, 1 << 40) as u64 + OPENING_COST)
}

impl Shares {
    pub(super) fn new(sizes: &[i64], only_one: bool) -> Self {
        let total = costs(sizes).fold(0, u64::saturating_add);
        let count = if only_one { 1 } else { (total / SMALLEST_SHARE).clamp(1, threads() as u64) };
        Self { count: count as usize, bytes: total.div_ceil(count) }
    }

    /// The files of one share, each with the bytes of it that fall to that share.
    pub(super) fn of(&self, share: usize, sizes: &[i64]) -> Vec<(usize, Range<u64>)> {
        let own = share as u64 * self.bytes..(share as u64 + 1).saturating_mul(self.bytes);
        let mut end = 0_u64;
        let parts = costs(sizes).enumerate().filter_map(|(file, cost)| {
            let start = end;
            end = end.saturating_add(cost);
            // The last part is open-ended, in case the file is larger than the log says.
            let until = if end <= own.end { u64::MAX } else { own.end.saturating_sub(start) };
            (start < own.end && end > own.start)
                .then(|| (file, own.start.saturating_sub(start)..until))
        });
        parts.collect()
    }
}
