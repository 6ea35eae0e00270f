//! The file index: a table at one version, as a relation with a row for each data file.
//!
//! A table format fills it ([`FileIndex`]); every feature of the engine consumes it.

mod batch;
mod deletion_vector;
mod index;
mod parquet_files;
mod partition_value;
mod plain_files;
mod predicate;
mod read;
mod rollup;
mod schema;
mod stats;

pub use batch::{DataFile, FileBatch, select_bits};
pub use deletion_vector::{DeletionVector, VectorFile, require_files};
pub use index::{FileIndex, IndexRequest, Position, Visitor, collect};
pub use parquet_files::ParquetFiles;
pub use partition_value::{HIVE_NULL, parse_partition_values};
pub use plain_files::list_files;
pub use predicate::{Comparison, Outcomes, PartitionCondition, Predicate};
pub use read::{
    DataReader, FIRST_GREGORIAN_DAY, FIRST_MODERN_MICROS, RowGroup, convert_stored,
    positions_within,
};
pub use rollup::{Combine, Groups, Rollup};
pub use schema::{Column, ColumnPath, ColumnType, TableSchema, is_variant};
pub use stats::{
    ColumnStats, StatsColumn, float_lower_bounds, is_true, is_valid, prefix_successor,
};
