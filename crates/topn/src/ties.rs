//! Ranks a part that memory cannot hold because very many of its records tie, and so all win.
//!
//! Its records are read twice. The first time, those with the same key and order are counted, which is
//! enough to rank them. The second time, each record looks its rankings up.

use std::collections::BTreeMap;
use std::ops::Range;

use limno_storage::{Error, Result};

use crate::records::{Records, Tie};
use crate::{Cut, Winners};

/// With fewer records for each count, the counts would take more memory than the records.
const FEWEST_RECORDS_IN_A_TIE: usize = 8;

pub(crate) struct Ties<'a> {
    cut: &'a Cut,
    counts: BTreeMap<Tie, Count>,
    most_counts: usize,
}

struct Count {
    /// The places that the key's settled winners take.
    earlier: u64,
    records: u64,
    /// Those of the next record, in the order of [`crate::Ranking::ALL`].
    rankings: [u64; 3],
}

impl<'a> Ties<'a> {
    /// For a part of so many `records`.
    pub(crate) fn new(cut: &'a Cut, records: usize) -> Self {
        Self { cut, counts: BTreeMap::new(), most_counts: records / FEWEST_RECORDS_IN_A_TIE }
    }

    /// `earlier` has the places that each record's key has taken. False if too few records tie.
    pub(crate) fn count(&mut self, run: &Records, earlier: Option<Vec<u8>>) -> bool {
        for tied in neighbours(run) {
            let earlier = earlier.as_ref().map_or(0, |all| all[tied.start].into());
            let none = Count { earlier, records: 0, rankings: [0; 3] };
            self.counts.entry(run.tie(tied.start)).or_insert(none).records += tied.len() as u64;
            if self.counts.len() > self.most_counts {
                return false;
            }
        }
        true
    }

    /// Once all are counted, ranks them and forgets the losers.
    pub(crate) fn rank(&mut self) {
        let (mut last_key, mut rank, mut dense_rank) = (None, 0, 0);
        for ((key, _), count) in &mut self.counts {
            if last_key.replace(key) != Some(key) {
                (rank, dense_rank) = (count.earlier + 1, count.earlier + 1);
            }
            count.rankings = [rank, rank, dense_rank];
            (rank, dense_rank) = (rank + count.records, dense_rank + 1);
        }
        let Cut { ranking, limit, .. } = *self.cut;
        self.counts.retain(|_, count| count.rankings[ranking as usize] <= limit as u64);
    }

    pub(crate) fn choose(&mut self, run: &Records, winners: &mut Winners) -> Result<()> {
        for tied in neighbours(run) {
            let Some(Count { rankings, .. }) = self.counts.get_mut(&run.tie(tied.start)) else {
                continue;
            };
            for record in tied {
                let reported = self.cut.reported.iter().map(|ranking| rankings[*ranking as usize]);
                if reported.clone().any(|ranking| ranking > u32::MAX.into()) {
                    return Err(Error::unsupported(
                        "a key has too many first rows to number them by position. \
                         SET limno.shortcuts.top_n = false",
                    ));
                }
                let (segment, row) = run.position(record);
                winners.push(segment, row, reported.map(|ranking| ranking as u32));
                rankings[0] += 1;
            }
        }
        Ok(())
    }
}

/// Records that tie mostly lie together, and then need only one look at the counts.
fn neighbours(run: &Records) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let end =
            (start + 1..=run.len()).find(|&next| next == run.len() || !run.is_tie(start, next))?;
        Some(std::mem::replace(&mut start, end)..end)
    })
}
