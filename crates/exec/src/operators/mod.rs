//! Physical operators of our own, other than the scan.

mod bounded;
mod contenders;
mod extremes;
mod fence;
mod in_order;
mod known_rows;
mod planned;
mod spooled;
mod stoppable;
mod top_n;

pub use bounded::{bounded, streams_right};
pub use contenders::{Contenders, Search};
pub use extremes::ExtremesExec;
pub use fence::FenceExec;
pub use in_order::InOrderExec;
pub use known_rows::KnownRowsExec;
pub use planned::leaf;
pub use spooled::SpooledExec;
pub use stoppable::{Stop, interrupted};
pub use top_n::{Part, Reading, TableInput, TopNExec, TopNJob};
