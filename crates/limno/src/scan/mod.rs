//! Reads a table's rows from the files that the index cannot rule out.

mod estimates;
mod exec;
mod file_scan;
mod mask;
mod on_partitions;
mod pieces;
mod pieces_exec;
mod pieces_sent;
mod predicate;
mod provider;
mod selection;
mod shares;

pub(crate) use estimates::HasJoin;
pub(crate) use exec::{ScanExec, leaf_properties};
pub(crate) use file_scan::{Batches, FileScan, SentScan};
pub(crate) use mask::Mask;
pub(crate) use on_partitions::formula;
pub(crate) use pieces::{Fill, Piece, Pieces, Positions};
pub(crate) use pieces_exec::PiecesExec;
pub(crate) use predicate::{keeps_order, partition_only, stats_column};
pub(crate) use provider::{TableRows, can_evaluate, matching_files, scanned_schema, scanned_table};
pub(crate) use selection::{Selection, compile, evaluate};
pub(crate) use shares::{Dealer, Share, stretches, whole};
