//! Reads a Delta Lake log: which files make a version, its schema, its history, its data files.
//!
//! Section names in comments refer to PROTOCOL.md in delta-io/delta.

mod features;
mod history;
mod log;
mod replay;
mod schema;
mod snapshot;
mod stats;
mod timeline;

pub use features::Protocol;
pub use history::history_schema;
pub use schema::Metadata;
pub use snapshot::Snapshot;
