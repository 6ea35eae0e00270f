//! All of limno's file access: local disk, S3, Azure, Google Cloud Storage and HDFS.
//!
//! A [`Location`] names a file or folder. [`Storage`] lists, reads, writes and deletes by location,
//! and counts what each statement reads. The crate also opens Parquet files, keeps temporary files
//! for rows that do not fit in memory.

mod address;
mod counters;
mod delete;
mod error;
pub mod faults;
mod held;
mod location;
mod machine;
mod names;
mod parallel;
mod parquet_claims;
mod parquet_encoder;
mod parquet_file;
mod parquet_quirks;
mod parquet_source;
mod parquet_writer;
mod remote;
mod rename;
mod source;
mod spill;
mod store;
mod tally;
#[cfg(test)]
mod tests;
mod text;
mod unpack;
mod warnings;
mod write;

pub use counters::ReadCounts;
pub use error::{Error, ErrorKind, Result, catch_panic, decode, panic_text};
pub use held::read_whole;
pub use location::Location;
pub use machine::{default_memory_limit, fit_threads_to, threads, workers};
pub use parallel::{at_once, give_way, in_parallel, pipelined, shares_by_size, spawned};
pub use parquet_encoder::ParquetEncoder;
pub use parquet_file::{ParquetBatches, ParquetFile, ViewStrings};
pub use parquet_writer::parquet_writer;
pub use source::{ByteSource, ByteStream, Copier};
pub use spill::{SpillFile, Spilled};
pub use store::{Entry, FileKind, FileStatus, Storage};
pub use tally::Tally;
pub(crate) use text::decode_text;
pub use text::{Text, TextDecoder, guess_encoding};
pub use unpack::{Codec, Feed, unpacked};
pub use warnings::Warnings;
pub use write::{IfPresent, NewFile, Syncing, failed as write_failed};
