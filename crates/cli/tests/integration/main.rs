//! The tests that run the binaries, and the SQL files, which also run on a cluster of them.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is a failed test")]

mod bad_input;
mod catalogs;
mod clones;
#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "cluster")]
mod cluster_faults;
mod columns;
mod command_line;
mod conflicts;
mod copy_into;
mod csv_files;
mod export;
mod faults;
mod fuzz;
mod help;
mod hive_safety;
mod hive_swaps;
mod inspect;
mod limits;
mod lost_commits;
mod manual;
mod memory;
mod metastore_faults;
mod output_formats;
mod scripts;
mod sql_files;
mod stored_formats;
mod support;
mod text_files;
mod top_n;
mod warehouse;
mod written_log;
