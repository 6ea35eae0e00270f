//! Reads a data file as the table's columns, whatever names and types the file has for them.

mod bad_strings;
mod calendar;
mod conform;
mod footer;
mod foreign;
mod leftovers;
mod orc;
mod parquet;
mod stored_types;
mod text;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, BooleanBufferBuilder, Int64Array, RecordBatch, UInt32Array,
    new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{Fields, SchemaRef};
use limno_storage::{
    Error, FileKind, Location, ParquetFile, Result, Storage, ViewStrings, Warnings, give_way,
};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use self::calendar::Calendar;
pub use self::calendar::{FIRST_GREGORIAN_DAY, FIRST_MODERN_MICROS, is_utc};
pub use self::conform::convert_stored;
use self::conform::{Reading, conform, find_field};
use self::orc::OrcFile;
pub use self::text::{GZIP, ZSTANDARD, last_line_end, lines_ending};
use self::text::{Lines, TextFile};
use crate::{ColumnStats, DataFile, Delimited, RecordDecoder, Records, TableSchema, batch_of};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileFormat {
    Parquet,
    /// Its timestamps are times on a clock, which are read in this zone.
    Orc {
        time_zone: Arc<str>,
    },
    Text(Arc<Delimited>),
    Records(Arc<Records>),
}

impl FileFormat {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Orc { .. } => "orc",
            Self::Text(_) => "text",
            Self::Records(layout) => layout.notation.name(),
        }
    }
}

enum Source {
    Parquet(ParquetFile),
    Orc(Arc<OrcFile>),
    Text(TextFile),
}

/// Rows in a batch for which no column is read from the file.
const COLUMNLESS_BATCH_ROWS: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub struct RowGroup {
    pub index: usize,
    /// Positions in the file, which is what deletion vectors hold.
    pub rows: Range<u64>,
    pub live_rows: u64,
    /// Where its bytes start, which assigns it to one of the threads that share a file.
    pub offset: u64,
}

pub struct DataReader {
    location: Location,
    source: Source,
    /// The file's own columns.
    fields: Fields,
    table: Arc<TableSchema>,
    partition_values: RecordBatch,
    deleted: RoaringTreemap,
    row_groups: Vec<RowGroup>,
    calendar: Calendar,
    /// Where to say that a string was not UTF-8, and of which table. With none, that is an error.
    warnings: Option<(Warnings, Location)>,
}

impl DataReader {
    pub async fn open(
        storage: &Storage,
        root: &Location,
        table: Arc<TableSchema>,
        file: &DataFile,
        format: &FileFormat,
    ) -> Result<Self> {
        let location = root.resolve(&file.path)?;
        let open_text = async |layout| {
            let opened = TextFile::open(storage, &location, &table, layout).await?;
            Ok::<_, Error>((
                opened.fields(),
                Calendar::default(),
                opened.extents(),
                Source::Text(opened),
            ))
        };
        let (fields, calendar, extents, source) = match format {
            FileFormat::Parquet => {
                let views = ViewStrings::TopLevel;
                let opened = ParquetFile::open(storage, &location, FileKind::Data, views).await?;
                conform::require_field_ids(&opened, &table)?;
                let fields = opened.schema().fields().clone();
                (fields, Calendar::of(&opened), parquet::extents(&opened)?, Source::Parquet(opened))
            }
            FileFormat::Orc { time_zone } => {
                let opened = Arc::new(OrcFile::open(storage, &location, &table, time_zone).await?);
                (opened.fields.clone(), opened.calendar, opened.extents(), Source::Orc(opened))
            }
            FileFormat::Text(layout) => open_text(Lines::Delimited(layout.clone())).await?,
            FileFormat::Records(layout) => open_text(Lines::Records(layout.clone(), None)).await?,
        };
        conform::require_backfilled(&location, &fields, &table)?;
        let deleted = match &file.deletion_vector {
            Some(vector) => vector.load(storage, root, &location).await?,
            None => RoaringTreemap::new(),
        };
        let row_groups = row_groups(&location, &extents, &deleted)?;
        let partition_values = file.partition_values.clone();
        Ok(Self {
            location,
            source,
            fields,
            table,
            partition_values,
            deleted,
            row_groups,
            calendar,
            warnings: Some((storage.warnings().clone(), root.clone())),
        })
    }

    /// A CSV or JSON file can be counted without this, but not read.
    pub fn with_decoder(mut self, decoder: RecordDecoder) -> Self {
        if let Source::Text(TextFile { layout: Lines::Records(_, lent), .. }) = &mut self.source {
            *lent = Some(decoder);
        }
        self
    }

    /// For rows that may be written back, which must not lose a byte of a string that is not UTF-8.
    pub fn for_rewriting(self) -> Self {
        Self { warnings: None, ..self }
    }

    pub fn row_group_live_rows(&self) -> Int64Array {
        self.row_groups.iter().map(|group| group.live_rows as i64).collect()
    }

    pub fn row_group_stats(&self, path: &[usize]) -> ColumnStats {
        let unknown = ColumnStats::unknown(&self.table.data_type(path), self.row_groups.len());
        let column = path.first().and_then(|&column| self.table.columns.get(column));
        let stored =
            match (&self.source, column.and_then(|column| find_field(&self.fields, column))) {
                (_, None) => ColumnStats { null_count: self.row_group_live_rows(), ..unknown },
                (Source::Parquet(file), _) => self.footer_stats(file, path),
                (Source::Orc(file), Some(field)) if path.len() == 1 => {
                    file.stats(field, &self.table.data_type(path)).unwrap_or(unknown)
                }
                _ => unknown,
            };
        match column {
            Some(column) => column.padded_stats(path, stored),
            None => stored,
        }
    }

    /// One entry, for all of the row groups.
    pub fn file_stats(&self, path: &[usize]) -> Result<ColumnStats> {
        crate::stats::merge(&self.row_group_stats(path), &self.row_group_live_rows())
    }

    pub fn row_groups(&self) -> &[RowGroup] {
        &self.row_groups
    }

    pub fn live_rows(&self) -> u64 {
        self.row_groups.iter().map(|group| group.live_rows).sum()
    }

    /// Which of the live rows of a row group are at some positions in the file.
    pub fn live_rows_at(&self, group: &RowGroup, positions: &RoaringTreemap) -> BooleanBuffer {
        let mut chosen = BooleanBufferBuilder::new(0);
        chosen.resize(group.live_rows as usize);
        let (mut deleted, mut gaps) = (positions_within(&self.deleted, group).peekable(), 0);
        for position in positions_within(positions, group) {
            while deleted.next_if(|deleted_row| *deleted_row < position).is_some() {
                gaps += 1;
            }
            if deleted.peek() != Some(&position) {
                chosen.set_bit((position - group.rows.start - gaps) as usize, true);
            }
        }
        chosen.finish()
    }

    /// Where the live rows of a row group are in the file, in order. `None` if all rows are live.
    pub fn live_positions(&self, group: &RowGroup) -> Option<Vec<u64>> {
        positions_within(&self.deleted, group).next()?;
        let mut positions = Vec::with_capacity(group.live_rows as usize);
        let mut next = group.rows.start;
        for row in positions_within(&self.deleted, group) {
            positions.extend(next..row);
            next = row + 1;
        }
        positions.extend(next..group.rows.end);
        Some(positions)
    }

    /// Reads the live rows of a row group, or the `wanted` among them. `schema` has the fields of
    /// `columns`.
    pub async fn read(
        self: &Arc<Self>,
        group: &RowGroup,
        columns: &[usize],
        schema: &SchemaRef,
        wanted: Option<BooleanBuffer>,
    ) -> Result<Batches> {
        give_way().await;
        let sources: Vec<Option<usize>> = columns
            .iter()
            .map(|&column| match self.table.is_partition(column) {
                true => None,
                false => find_field(&self.fields, &self.table.columns[column]),
            })
            .collect();
        let mut fields = Vec::from_iter(sources.iter().flatten().copied());
        fields.sort_unstable();
        fields.dedup();
        let (reader, columns, schema) = (self.clone(), columns.to_vec(), schema.clone());
        let assemble = move |stored: Option<&RecordBatch>, rows: usize| {
            let arrays = columns.iter().zip(&sources).map(|(&column, source)| {
                let name = source.map(|field| reader.fields[field].name());
                let stored = name.and_then(|name| stored?.column_by_name(name));
                reader.column(column, stored, rows)
            });
            let arrays = arrays.collect::<Result<_>>()?;
            Ok(batch_of(schema.clone(), arrays, rows)?)
        };
        let judges_rows = matches!(&self.source, Source::Text(file)
            if file.layout.records().is_some_and(Records::judges_rows));
        if fields.is_empty() && !judges_rows {
            let live = wanted.map_or(group.live_rows, |rows| rows.count_set_bits() as u64);
            let starts = (0..live).step_by(COLUMNLESS_BATCH_ROWS as usize);
            let sizes = starts.map(move |start| (live - start).min(COLUMNLESS_BATCH_ROWS));
            return Ok(Box::new(sizes.map(move |rows| assemble(None, rows as usize))));
        }
        let batches = match &self.source {
            Source::Parquet(file) => {
                parquet::read(file, group, &fields, &self.deleted, wanted).await?
            }
            Source::Orc(file) => keeping(file.read(group.index, &fields).await?, wanted),
            Source::Text(file) => keeping(file.read(group.index, &fields).await?, wanted),
        };
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            assemble(Some(&batch), batch.num_rows())
        })))
    }

    /// The file's partition values, repeated.
    pub fn partition_values(&self, rows: usize) -> Result<RecordBatch> {
        let columns = self.partition_values.columns().iter().map(|value| repeat(value, rows));
        let (schema, columns) = (self.partition_values.schema(), columns.collect::<Result<_>>()?);
        Ok(batch_of(schema, columns, rows)?)
    }

    fn column(&self, position: usize, stored: Option<&ArrayRef>, rows: usize) -> Result<ArrayRef> {
        let column = &self.table.columns[position];
        if self.table.is_partition(position) {
            let value = self.partition_values.column_by_name(column.field().name());
            return repeat(
                value.ok_or_else(|| Error::internal("a partition value is absent"))?,
                rows,
            );
        }
        let Some(stored) = stored else { return Ok(new_null_array(&column.data_type(), rows)) };
        let (name, file) = (&column.name, &self.location);
        let reading = Reading { calendar: self.calendar, ..Reading::default() };
        let values = conform(stored, &column.column_type, &column.data_type(), &reading);
        let values = values.map_err(|cause| {
            Error::unsupported(format!("cannot read the column `{name}` of {file}: {cause}"))
        })?;
        if reading.has_replaced_bytes.get() {
            let Some((warnings, table)) = &self.warnings else {
                return Err(Error::unsupported(format!(
                    "the column `{name}` of {file} has a string that is not UTF-8, whose bytes \
                     limno would change. Run this statement in Spark"
                )));
            };
            warnings.add(format!(
                "the column `{name}` of {table} has strings that are not UTF-8. Their bad bytes \
                 were read as U+FFFD"
            ));
        }
        column.padded(values)
    }
}

fn positions_within(rows: &RoaringTreemap, group: &RowGroup) -> impl Iterator<Item = u64> {
    let (mut rows, end) = (rows.iter(), group.rows.end);
    rows.advance_to(group.rows.start);
    rows.take_while(move |&row| row < end)
}

fn repeat(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from(vec![0; rows]), None)?)
}

/// For formats that cannot skip rows as they decode.
fn keeping(batches: Batches, wanted: Option<BooleanBuffer>) -> Batches {
    let Some(wanted) = wanted else { return batches };
    let mut start = 0;
    Box::new(batches.map(move |batch| {
        let batch = batch?;
        let rows = batch.num_rows().min(wanted.len() - start);
        start += rows;
        Ok(filter_record_batch(&batch, &BooleanArray::new(wanted.slice(start - rows, rows), None))?)
    }))
}

/// The size of a row group, and where its bytes start.
#[derive(Clone, Copy)]
struct Extent {
    rows: u64,
    offset: u64,
}

fn row_groups(
    file: &Location,
    extents: &[Extent],
    deleted: &RoaringTreemap,
) -> Result<Vec<RowGroup>> {
    let deleted_before = |row: u64| row.checked_sub(1).map_or(0, |last| deleted.rank(last));
    let mut groups = Vec::new();
    let mut start = 0_u64;
    for (index, &Extent { rows, offset }) in extents.iter().enumerate() {
        let end = start.checked_add(rows).filter(|&end| i64::try_from(end).is_ok());
        let end = end.ok_or_else(|| Error::corrupt(file, "a row count is invalid"))?;
        let live_rows = rows - (deleted_before(end) - deleted_before(start));
        groups.push(RowGroup { index, rows: start..end, live_rows, offset });
        start = end;
    }
    if deleted.max().is_some_and(|last| last >= start) {
        let cause = format!("it has {start} rows, and its deletion vector names a later one");
        return Err(Error::corrupt(file, cause));
    }
    Ok(groups)
}
