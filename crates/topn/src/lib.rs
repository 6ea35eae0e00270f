//! Finds the first N rows of each key, as in `row_number() OVER (PARTITION BY key ORDER BY …) <=
//! N`. It gives their positions, without sorting or moving the rows. The rows that make the cut are
//! called winners, and the rest losers.
//!
//! Each row becomes a small record of its key, order and position. Records are scattered by hash
//! into parts. Whenever a part has grown it drops its losers, working on one pile at a time: as
//! many records as fit the CPU's cache. So memory follows the number of winners, and past its
//! budget a part moves to disk.
//!
//! If rows come in roughly their order, some winners are known to be final (settled) before the
//! last row is read, and memory stays far lower.

mod chooser;
mod encode;
mod feeder;
mod held;
mod memory;
mod records;
mod reduce;
mod runs;
mod settled;
mod sparse;
mod standing;
mod tally;
mod ties;
mod winners;
mod words;

use serde::{Deserialize, Serialize};

pub use chooser::Chooser;
pub use feeder::Feeder;
pub use held::HeldBatches;
pub use memory::Budget;
pub use standing::Standing;
pub use winners::{Chosen, Winners};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
}

/// The rows whose `ranking` within their key is at most `limit`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
pub struct Cut {
    pub ranking: Ranking,
    pub limit: usize,
    /// The rankings to report for each winner.
    pub reported: Vec<Ranking>,
}

impl Ranking {
    pub const ALL: [Self; 3] = [Self::RowNumber, Self::Rank, Self::DenseRank];

    pub fn name(self) -> &'static str {
        match self {
            Self::RowNumber => "row_number",
            Self::Rank => "rank",
            Self::DenseRank => "dense_rank",
        }
    }
}
