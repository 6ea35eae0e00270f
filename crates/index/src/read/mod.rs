//! Reads a data file as the table's columns, whatever names and types the file has for them.

mod calendar;
mod conform;
mod footer;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use limno_storage::{Error, FileKind, Location, ParquetFile, Result, Storage, ViewStrings};
use parquet::arrow::arrow_reader::{RowSelection, RowSelector};
use roaring::RoaringTreemap;

use self::calendar::Calendar;
pub use self::calendar::{FIRST_GREGORIAN_DAY, FIRST_MODERN_MICROS};
pub use self::conform::convert_stored;
use self::conform::{conform, find_field};
use crate::{DataFile, TableSchema};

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
    parquet: ParquetFile,
    table: Arc<TableSchema>,
    partition_values: RecordBatch,
    deleted: RoaringTreemap,
    row_groups: Vec<RowGroup>,
    calendar: Calendar,
}

impl DataReader {
    pub async fn open(
        storage: &Storage,
        root: &Location,
        table: Arc<TableSchema>,
        file: &DataFile,
    ) -> Result<Self> {
        let location = root.resolve(&file.path)?;
        let views = ViewStrings::TopLevel;
        let parquet = ParquetFile::open(storage, &location, FileKind::Data, views).await?;
        let deleted = match &file.deletion_vector {
            Some(vector) => vector.load(storage, root, &location).await?,
            None => RoaringTreemap::new(),
        };
        let row_groups = row_groups(&parquet, &deleted)?;
        conform::require_field_ids(&parquet, &table)?;
        let calendar = Calendar::of(&parquet);
        let partition_values = file.partition_values.clone();
        Ok(Self { parquet, table, partition_values, deleted, row_groups, calendar })
    }

    pub fn row_groups(&self) -> &[RowGroup] {
        &self.row_groups
    }

    pub fn live_rows(&self) -> u64 {
        self.row_groups.iter().map(|group| group.live_rows).sum()
    }

    /// Where the live rows of a row group are in the file, in order.
    pub fn live_positions(&self, group: &RowGroup) -> Vec<u64> {
        let mut positions = Vec::with_capacity(group.live_rows as usize);
        let mut next = group.rows.start;
        for row in positions_within(&self.deleted, group) {
            positions.extend(next..row);
            next = row + 1;
        }
        positions.extend(next..group.rows.end);
        positions
    }

    /// Reads the live rows of a row group, or the `wanted` among them. `schema` has the fields of
    /// `columns`.
    pub async fn read(
        self: &Arc<Self>,
        group: &RowGroup,
        columns: &[usize],
        schema: &SchemaRef,
        wanted: Option<BooleanBuffer>,
    ) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
        let stored_fields = self.parquet.schema().fields();
        let sources: Vec<Option<usize>> = columns
            .iter()
            .map(|&column| match self.table.is_partition(column) {
                true => None,
                false => find_field(stored_fields, &self.table.columns[column]),
            })
            .collect();
        let descriptor = self.parquet.footer().file_metadata().schema_descr();
        let leaves: Vec<usize> = (0..descriptor.num_columns())
            .filter(|&leaf| {
                let root = descriptor.get_column_root(leaf).name();
                sources.iter().flatten().any(|&field| stored_fields[field].name() == root)
            })
            .collect();
        let (reader, columns, schema) = (self.clone(), columns.to_vec(), schema.clone());
        let assemble = move |stored: Option<&RecordBatch>, rows: usize| {
            let arrays = columns.iter().zip(&sources).map(|(&column, source)| {
                let name = source.map(|field| reader.parquet.schema().field(field).name());
                let stored = name.and_then(|name| stored?.column_by_name(name));
                reader.column(column, stored, rows)
            });
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            let arrays = arrays.collect::<Result<_>>()?;
            Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
        };
        if leaves.is_empty() {
            let live = wanted.map_or(group.live_rows, |rows| rows.count_set_bits() as u64);
            let starts = (0..live).step_by(COLUMNLESS_BATCH_ROWS as usize);
            let sizes = starts.map(move |start| (live - start).min(COLUMNLESS_BATCH_ROWS));
            return Ok(Box::new(sizes.map(move |rows| assemble(None, rows as usize))));
        }
        let wanted =
            wanted.map(|rows| RowSelection::from_filters(&[BooleanArray::new(rows, None)]));
        let rows = match (self.live_selection(group), wanted) {
            (Some(live), Some(wanted)) => Some(live.and_then(&wanted)),
            (live, wanted) => live.or(wanted),
        };
        let batches = self.parquet.read(group.index, &leaves, rows).await?;
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            assemble(Some(&batch), batch.num_rows())
        })))
    }

    /// The file's partition values, repeated.
    pub fn partition_values(&self, rows: usize) -> Result<RecordBatch> {
        let columns = self.partition_values.columns().iter().map(|value| repeat(value, rows));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let (schema, columns) = (self.partition_values.schema(), columns.collect::<Result<_>>()?);
        Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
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
        conform(stored, &column.column_type, &column.data_type(), &self.calendar).map_err(|cause| {
            let (name, file) = (&column.name, self.parquet.location());
            Error::unsupported(format!("cannot read the column `{name}` of {file}: {cause}"))
        })
    }

    fn live_selection(&self, group: &RowGroup) -> Option<RowSelection> {
        if group.live_rows == group.rows.end - group.rows.start {
            return None;
        }
        let mut selectors = Vec::new();
        let mut next = group.rows.start;
        for row in positions_within(&self.deleted, group) {
            selectors.extend([RowSelector::select((row - next) as usize), RowSelector::skip(1)]);
            next = row + 1;
        }
        selectors.push(RowSelector::select((group.rows.end - next) as usize));
        Some(selectors.into())
    }
}

pub fn positions_within(rows: &RoaringTreemap, group: &RowGroup) -> impl Iterator<Item = u64> {
    let (mut rows, end) = (rows.iter(), group.rows.end);
    rows.advance_to(group.rows.start);
    rows.take_while(move |&row| row < end)
}

fn repeat(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from(vec![0; rows]), None)?)
}

fn row_groups(parquet: &ParquetFile, deleted: &RoaringTreemap) -> Result<Vec<RowGroup>> {
    let deleted_before = |row: u64| row.checked_sub(1).map_or(0, |last| deleted.rank(last));
    let mut groups = Vec::new();
    let mut start = 0_u64;
    for (index, group) in parquet.footer().row_groups().iter().enumerate() {
        let end = u64::try_from(group.num_rows()).ok().and_then(|rows| start.checked_add(rows));
        let end =
            end.ok_or_else(|| Error::corrupt(parquet.location(), "a row count is invalid"))?;
        let live_rows = (end - start) - (deleted_before(end) - deleted_before(start));
        let offset = group.columns().first().map_or(0, |chunk| chunk.data_page_offset());
        groups.push(RowGroup { index, rows: start..end, live_rows, offset: offset.max(0) as u64 });
        start = end;
    }
    if deleted.max().is_some_and(|last| last >= start) {
        let cause = format!("it has {start} rows, and its deletion vector names a later one");
        return Err(Error::corrupt(parquet.location(), cause));
    }
    Ok(groups)
}
