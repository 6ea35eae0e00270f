//! Runs a typed plan over tables, and reads as little of them as it can.
//!
//! From the bottom: a `table` is a file index at one version. `scan` and `operators` read it, and
//! `files` reads text, which has no index. `tables` opens each of those once for a statement, and
//! `relations` are a table's metadata as rows. `rules` rewrites a plan to avoid work, and `execution`
//! runs it, here or on a cluster, to which `portable` carries our operators. `spill` keeps all of them
//! within the memory limit. On top of those, `changes` has the rows in which versions differ, and `views` works
//! out what those do to a query's result.

pub mod changes;
pub mod execution;
pub mod files;
mod foreign_settings;
pub mod frame;
mod guesses;
pub mod operators;
pub mod portable;
pub mod relation;
pub mod relations;
pub mod rows;
pub mod rules;
pub mod scan;
pub mod settings;
pub mod spill;
pub mod staged;
pub mod table;
pub mod tables;
pub mod views;
