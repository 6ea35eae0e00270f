//! The file index: a table at one version, as a relation with a row for each data file.
//!
//! A row holds the file's path, size, partition values, row count and column statistics. A table
//! format such as Delta or Hive supplies the rows ([`FileIndex`]), and the engine uses them to skip
//! files or to answer without opening any. The crate also reads a data file, in Parquet, ORC or
//! delimited text, as the table's columns.

mod bad_rows;
mod batch;
mod deletion_vector;
mod delimited;
mod far_years;
mod index;
pub mod java_regex;
mod lengths;
mod local_time;
pub mod packed;
mod padding;
mod partition_value;
mod plain_files;
mod predicate;
mod read;
mod records;
mod regex_classes;
mod rollup;
mod schema;
mod spark_text;
mod stats;

pub use bad_rows::{BadRows, CORRUPT_RECORD, Mode};
pub use batch::{DataFile, FileBatch, batch_of, select_bits};
pub use deletion_vector::{DeletionVector, VectorFile, require_files};
pub use delimited::Delimited;
pub use far_years::Day;
pub use index::{Coverage, FileIndex, IndexRequest, PartitionFormula, Position, Visitor, collect};
pub use lengths::{Length, Lengths};
pub use local_time::{Zone, local_to_micros};
pub use padding::{char_length, pad};
pub use partition_value::{HIVE_NULL, escape, parse_partition_values, unescape};
pub use plain_files::{NamePattern, is_hidden, list_files, matching_paths, refuse_delta_table};
pub use predicate::{Comparison, Outcomes, PartitionCondition, Predicate};
pub use read::{
    DataReader, FIRST_GREGORIAN_DAY, FIRST_MODERN_MICROS, FileFormat, GZIP, RowGroup, ZSTANDARD,
    convert_stored, is_utc, last_line_end, lines_ending,
};
pub use records::{Notation, RecordDecoder, RecordLines, Records};
pub use rollup::{Combine, Groups, Rollup};
pub use schema::{Column, ColumnPath, ColumnType, TableSchema};
pub use spark_text::{java_float, partition_text, time_text};
pub use stats::{
    ColumnStats, StatsColumn, float_lower_bounds, is_true, is_valid, prefix_successor,
};
