//! An ORC file, whose stripes are its row groups.

mod fetched;
mod stats;
mod tail;
mod times;

use std::sync::Arc;

use arrow::array::{RecordBatch, make_array};
use arrow::datatypes::{Field, Fields, Schema};
use arrow::error::ArrowError;
use limno_storage::{Error, FileKind, Location, Result, Storage, decode};
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::{CalendarKind, StripeFooter, stream};
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use orc_rust::stripe::{Stripe, StripeMetadata};

use self::fetched::Fetched;
use self::times::{Form, arrow_type, may_wrap, restate};
use super::calendar::{Calendar, is_utc};
use super::{Batches, Extent};
use crate::TableSchema;

const BATCH_ROWS: usize = 8192;
/// What the decoder reads first.
const TAIL_BYTES: u64 = 16 << 10;
const ACID_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

pub(super) struct OrcFile {
    pub(super) fields: Fields,
    pub(super) calendar: Calendar,
    /// As the decoder is to give the fields.
    decoded: Fields,
    bytes: Fetched,
    metadata: FileMetadata,
    writer_version: u32,
    may_wrap: bool,
}

impl OrcFile {
    pub(super) async fn open(
        storage: &Storage,
        location: &Location,
        table: &TableSchema,
        time_zone: &Arc<str>,
    ) -> Result<Self> {
        let size = storage.require(location, FileKind::Data).await?.size;
        let mut bytes = Fetched::new(storage, location, size);
        bytes.fetch(Some(size.saturating_sub(TAIL_BYTES)..size)).await?;
        let (script, footer_end) = decode(location, || tail::postscript(&bytes))?;
        let footer_start = footer_end.saturating_sub(script.footer_length());
        bytes.fetch(Some(footer_start.saturating_sub(script.metadata_length())..size)).await?;
        let footer = decode(location, || tail::footer(&bytes, &script, footer_start..footer_end))?;
        let metadata = decode(location, || read_metadata(&mut bytes))?;
        let columns = metadata.root_data_type().children();
        if columns.iter().map(|column| column.name()).eq(ACID_COLUMNS) {
            return Err(Error::unsupported(format!(
                "{location} belongs to a Hive ACID table, which is not supported. Copy the table \
                 with Hive into one that is not transactional"
            )));
        }
        if footer.encryption.is_some() {
            return Err(Error::unsupported(format!(
                "{location} is encrypted, which is not supported"
            )));
        }
        let names = names(columns.iter().map(|column| column.name()).collect(), table);
        let fields = |form: Form| -> Fields {
            let types = columns.iter().map(|own| arrow_type(own.data_type(), &footer.types, form));
            names.iter().zip(types).map(|(name, own)| Field::new(name, own, true)).collect()
        };
        let (decoded, fields) = (fields(Form::Decoded), fields(Form::Shown(time_zone)));
        let (calendar, writer_version) = (Calendar::default(), script.writer_version());
        let may_wrap = may_wrap(&footer);
        let mut file =
            Self { fields, calendar, decoded, bytes, metadata, writer_version, may_wrap };
        if footer.calendar() != CalendarKind::ProlepticGregorian {
            let has_clocks = file.fields != file.decoded;
            let is_in_utc = has_clocks && is_utc(time_zone) && file.was_written_in_utc().await?;
            file.calendar = Calendar::hybrid(is_in_utc);
        }
        Ok(file)
    }

    async fn was_written_in_utc(&self) -> Result<bool> {
        let Some(stripe) = self.metadata.stripe_metadatas().last() else { return Ok(true) };
        let (_, footer) = self.stripe_footer(stripe).await?;
        Ok(footer.writer_timezone.as_deref().is_none_or(is_utc))
    }

    pub(super) fn extents(&self) -> Vec<Extent> {
        let stripes = self.metadata.stripe_metadatas().iter();
        stripes.map(|own| Extent { rows: own.number_of_rows(), offset: own.offset() }).collect()
    }

    async fn stripe_footer(&self, stripe: &StripeMetadata) -> Result<(Fetched, StripeFooter)> {
        let lengths = [stripe.index_length(), stripe.data_length()];
        let start = lengths.into_iter().fold(stripe.offset(), u64::saturating_add);
        let (range, mut bytes) =
            (start..start.saturating_add(stripe.footer_length()), self.bytes.clone());
        bytes.fetch([range.clone()]).await?;
        let footer =
            decode(&bytes.location, || tail::message(&bytes, self.metadata.compression(), range))?;
        Ok((bytes, footer))
    }

    /// `fields` are in order.
    pub(super) async fn read(&self, stripe: usize, fields: &[usize]) -> Result<Batches> {
        let (root, stripe) =
            (self.metadata.root_data_type(), &self.metadata.stripe_metadatas()[stripe]);
        let ids = fields.iter().map(|&field| root.children()[field].data_type().column_index());
        let projected = root.project(&ProjectionMask::roots(root, ids));
        let (mut bytes, footer) = self.stripe_footer(stripe).await?;
        let (mut end, mut ranges) = (stripe.offset(), Vec::new());
        for stream in &footer.streams {
            let range = end..end.saturating_add(stream.length());
            end = range.end;
            if !projected.contains_column_index(stream.column() as usize) {
                continue;
            }
            // The decoder asks for every stream of a column, and never looks into these.
            match stream.kind() {
                stream::Kind::RowIndex
                | stream::Kind::BloomFilter
                | stream::Kind::BloomFilterUtf8 => bytes.pass_over(range),
                _ => ranges.push(range),
            }
        }
        bytes.fetch(ranges).await?;
        let pick = |all: &Fields| {
            Arc::new(Schema::new(Fields::from_iter(fields.iter().map(|&n| all[n].clone()))))
        };
        let (location, shown) = (bytes.location.clone(), pick(&self.fields));
        let mut decoder = decode(&location, || {
            let stripe = Stripe::new(&mut bytes, &self.metadata, &projected, stripe)?;
            NaiveStripeDecoder::new(stripe, pick(&self.decoded), BATCH_ROWS)
        })?;
        let may_wrap = self.may_wrap;
        let next = move || {
            let Some(batch) = decode(&location, || decoder.next().transpose())? else {
                return Ok(None);
            };
            let columns = batch.columns().iter().zip(shown.fields());
            let columns = columns.map(|(own, field)| {
                restate(own.to_data(), field.data_type(), may_wrap).map(make_array)
            });
            let columns = columns.collect::<Result<_, _>>().map_err(|cause| match cause {
                ArrowError::NotYetImplemented(what) => {
                    Error::unsupported(format!("cannot read {location}: it has {what}"))
                }
                other => Error::corrupt(&location, other),
            })?;
            decode(&location, || RecordBatch::try_new(shown.clone(), columns)).map(Some)
        };
        Ok(Box::new(std::iter::repeat_with(next).map_while(Result::transpose)))
    }
}

/// Old versions of Hive call the columns `_col0`, `_col1`, …, and mean the table's in order.
fn names(own: Vec<&str>, table: &TableSchema) -> Vec<String> {
    let is_positional = own.iter().enumerate().all(|(n, name)| *name == format!("_col{n}"));
    let columns =
        table.columns.iter().enumerate().filter(|(n, _)| is_positional && !table.is_partition(*n));
    let mut declared = columns.map(|(_, column)| column.physical_name.as_str());
    own.into_iter().map(|name| declared.next().unwrap_or(name).to_owned()).collect()
}
