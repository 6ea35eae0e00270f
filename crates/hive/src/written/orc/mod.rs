//! Encodes rows as an ORC file of version 0.12, with statistics and no row index.
//!
//! The writer of the `orc-rust` crate lacks decimals, nested types and statistics, so only that
//! crate's footer messages are used.

mod clock;
mod column;
mod runs;
mod statistics;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StructArray};
use limno_index::{Column, ColumnType};
use limno_storage::Result;
use orc_rust::proto::{
    CalendarKind, ColumnEncoding, Footer, Metadata, PostScript, Stream, StripeFooter,
    StripeInformation, StripeStatistics, column_encoding,
};
use prost::Message;

use self::clock::Clock;
use self::column::Columns;
use super::GROUP_BYTES;
use super::codec::{BLOCK_BYTES, Codec};

const MAGIC: &str = "ORC";
/// The specification lists the ids of writers, and readers take any other for a new one.
const UNLISTED_WRITER: u32 = u32::MAX;
/// Readers trust the statistics of every type from this version on.
const WRITER_VERSION: u32 = 7;

/// Each of its methods gives the bytes that come next in the file.
pub(super) struct OrcWriter {
    columns: Columns,
    codec: Codec,
    clock: Clock,
    /// The number of rows in the stripe that is being filled.
    waiting: u64,
    /// The number of bytes given out so far.
    length: u64,
    stripes: Vec<StripeInformation>,
    stripe_stats: Vec<StripeStatistics>,
}

impl OrcWriter {
    pub(super) fn new(columns: &[Column], codec: Codec, time_zone: &str) -> Result<Self> {
        Ok(Self {
            columns: Columns::new(&ColumnType::Struct(columns.to_vec()))?,
            codec,
            clock: Clock::new(time_zone)?,
            waiting: 0,
            length: 0,
            stripes: Vec::new(),
            stripe_stats: Vec::new(),
        })
    }

    pub(super) fn write(&mut self, rows: &RecordBatch) -> Result<Vec<u8>> {
        let whole: ArrayRef = Arc::new(StructArray::from(rows.clone()));
        self.columns.add(0, &whole, &self.clock)?;
        self.waiting += rows.num_rows() as u64;
        if self.columns.bytes() > GROUP_BYTES { self.end_stripe() } else { Ok(Vec::new()) }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.columns.bytes()
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>> {
        let mut bytes = self.end_stripe()?;
        let footer = Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.length),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            stripes: self.stripes,
            types: self.columns.types(),
            statistics: self.columns.totals(),
            row_index_stride: Some(0),
            writer: Some(UNLISTED_WRITER),
            calendar: Some(CalendarKind::ProlepticGregorian.into()),
            software_version: Some(format!("limno {}", env!("CARGO_PKG_VERSION"))),
            ..Footer::default()
        };
        let metadata = Metadata { stripe_stats: self.stripe_stats }.encode_to_vec();
        let script = PostScript {
            metadata_length: Some(self.codec.append_blocks(&metadata, &mut bytes)?),
            footer_length: Some(self.codec.append_blocks(&footer.encode_to_vec(), &mut bytes)?),
            compression: Some(self.codec.for_orc().into()),
            compression_block_size: Some(BLOCK_BYTES as u64),
            version: vec![0, 12],
            writer_version: Some(WRITER_VERSION),
            magic: Some(MAGIC.to_owned()),
            ..PostScript::default()
        };
        let script = script.encode_to_vec();
        bytes.extend(&script);
        bytes.push(script.len() as u8);
        Ok(bytes)
    }

    fn end_stripe(&mut self) -> Result<Vec<u8>> {
        let mut bytes = if self.length == 0 { MAGIC.into() } else { Vec::new() };
        let offset = self.length + bytes.len() as u64;
        if self.waiting > 0 {
            let (mut streams, (contents, col_stats)) = (Vec::new(), self.columns.take_stripe());
            for (column, kind, plain) in contents {
                let length = Some(self.codec.append_blocks(&plain, &mut bytes)?);
                streams.push(Stream { kind: Some(kind.into()), column: Some(column), length });
            }
            let data_length = Some(streams.iter().map(Stream::length).sum());
            let kind = Some(column_encoding::Kind::Direct.into());
            let footer = StripeFooter {
                streams,
                columns: vec![ColumnEncoding { kind, ..Default::default() }; col_stats.len()],
                writer_timezone: Some(self.clock.java_name.clone()),
                encryption: Vec::new(),
            };
            self.stripes.push(StripeInformation {
                offset: Some(offset),
                index_length: Some(0),
                data_length,
                footer_length: Some(self.codec.append_blocks(&footer.encode_to_vec(), &mut bytes)?),
                number_of_rows: Some(std::mem::take(&mut self.waiting)),
                ..Default::default()
            });
            self.stripe_stats.push(StripeStatistics { col_stats });
        }
        self.length += bytes.len() as u64;
        Ok(bytes)
    }
}
