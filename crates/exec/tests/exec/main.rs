//! Scans, shortcuts and readers of files, through a session.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is a failed test")]

mod aggregates;
mod foreign_files;
mod hive_folders;
mod json_files;
mod partitions;
mod random_aggregates;
mod random_top_n;
mod random_windows;
mod scan;
mod spilled_groups;
mod spilled_joins;
mod spilled_rows;
mod spilled_values;
mod text_chunks;
mod top_n_waves;
