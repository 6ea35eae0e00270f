//! Chooses the first rows of each key by their positions, without sorting or moving the rows.
//!
//! Each row becomes a small record of its key, order and position. Records are scattered by hash
//! into parts, and a part drops its losers whenever it has grown, one cache-sized pile at a time.
//! So memory follows the number of winners, and past its budget a part moves to disk.
//! If rows come in roughly their order, winners are settled on the way, and memory stays far lower.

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
