//! Reads and writes Delta Lake tables, with no SQL and no DataFusion.
//!
//! A [`Snapshot`] is a table at one version: its schema, its history, and its data files, which are
//! found by replaying the log. A [`Transaction`] writes new files and commits them as the next
//! version.
//!
//! Section names in comments refer to PROTOCOL.md in delta-io/delta.

mod appends;
mod arrays;
mod changes;
mod differences;
mod features;
pub mod fields;
mod history;
mod identity_columns;
mod kinship;
mod log;
pub mod properties;
mod purges;
mod replay;
mod schema;
mod snapshot;
mod stats;
mod timeline;
mod widening;
mod write;

pub use appends::{Backlog, Bookmark};
pub use changes::Changes;
pub use differences::{Difference, FileRows};
pub use features::Protocol;
pub use fields::{Field, FieldType};
pub use history::history_schema;
pub use identity_columns::{Counter, Counters, Identity};
pub use log::{FileEntry, Verdict};
pub use purges::{Follower, PURGE_PARAMETER, Purge};
pub use replay::describe_files;
pub use schema::Metadata;
pub use snapshot::Snapshot;
pub use stats::Claims;
pub use write::{
    Aside, CHANGE_COLUMNS, Content, Cube, DataWriter, Draft, Garbage, Inbox, OldFiles, Operation,
    Restored, Tally, Transaction, Written, back_off, column_paths,
};
pub use write::{Cloned, Depth, Missing, Obstacle, Original, check_unborrowed};
pub use write::{Droppable, Inventory, LoggedFile, Suspects, Traces};
