//! The files of `_delta_log`, and the table-level actions in them.

mod actions;
mod file_name;
mod segment;

pub(crate) use actions::{commit_text, json_actions, parquet_actions};
pub(crate) use file_name::LogEntry;
pub(crate) use segment::{LogFolder, Segment};
