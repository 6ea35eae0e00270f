//! The functions that go by a row's place in its partition, and read no values.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, UInt64Array};
use limno_types::Result;

use super::frames::Keys;
use super::runs::{Runs, TO_THE_END};
use super::tape::Tape;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
}

pub(super) struct Ranks {
    ranking: Ranking,
    partitions: Runs,
    /// `None` if each row counts by itself.
    peers: Option<Runs>,
    dense_rank: usize,
}

impl Ranks {
    pub(super) fn new(tape: &mut Tape, ranking: Ranking, keys: &Keys) -> Self {
        let has_peers = !matches!(ranking, Ranking::RowNumber | Ranking::Ntile(_));
        let peers = has_peers.then(|| Runs::new(tape, &keys.of_peers()));
        Self { ranking, partitions: Runs::new(tape, &keys.partition), peers, dense_rank: 0 }
    }

    pub(super) async fn values(&mut self, tape: &mut Tape, rows: Range<usize>) -> Result<ArrayRef> {
        use Ranking::{CumeDist, DenseRank, Ntile, PercentRank, Rank, RowNumber};
        let (partition_reach, peer_reach) = match self.ranking {
            RowNumber | Rank | DenseRank => (0, 0),
            PercentRank | Ntile(_) => (TO_THE_END, 0),
            CumeDist => (TO_THE_END, TO_THE_END),
        };
        let partitions = self.partitions.of(tape, rows.clone(), partition_reach).await?;
        let peers = match &mut self.peers {
            Some(peers) => peers.of(tape, rows.clone(), peer_reach).await?,
            None => rows.clone().map(|row| row..row + 1).collect(),
        };
        let places = partitions.iter().zip(&peers);
        Ok(match self.ranking {
            RowNumber | Rank => whole(places.map(|(all, peers)| peers.start - all.start + 1)),
            DenseRank => whole(places.zip(rows).map(|((all, peers), row)| {
                let before = if row == all.start { 0 } else { self.dense_rank };
                self.dense_rank = before + usize::from(row == peers.start);
                self.dense_rank
            })),
            PercentRank => {
                ratios(places.map(|(all, peers)| (peers.start - all.start, all.len() - 1)))
            }
            CumeDist => ratios(places.map(|(all, peers)| (peers.end - all.start, all.len()))),
            Ntile(tiles) => {
                whole(places.map(|(all, row)| tile(row.start - all.start, all.len(), tiles)))
            }
        })
    }
}

fn whole(numbers: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(numbers.map(|number| number as u64)))
}

fn ratios(pairs: impl Iterator<Item = (usize, usize)>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(
        pairs.map(|(part, all)| part as f64 / all.max(1) as f64),
    ))
}

/// The first tiles each take one of the rows that are left over.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger_tiles) = (rows / tiles, rows % tiles);
    match row.checked_sub(larger_tiles * (size + 1)) {
        None => row / (size + 1) + 1,
        Some(later) => larger_tiles + later / size + 1,
    }
}
