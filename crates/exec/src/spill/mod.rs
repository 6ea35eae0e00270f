//! Keeps a statement within its memory limit, by putting rows on disk.
//!
//! The `pool` counts what all operators hold. An operator gets a [`Room`], and from that:
//!
//! - a [`Share`] of memory, which it asks before it holds more. A refusal means "spill", never "fail";
//! - a [`Spool`], for rows that are read again later;
//! - a [`Scatter`], which splits rows by their keys into parts that fit.
//!
//! Work must go on even if every request is refused. So an operator may always hold a few batches.

mod pool;
mod room;
mod scatter;
mod sizes;
mod spool;
mod temporary;

pub use pool::runtime;
pub use room::{Room, Share};
pub use scatter::Scatter;
pub use sizes::{bytes_of, column_bytes, rows_per_batch, sliced, trimmed};
pub use spool::Spool;
