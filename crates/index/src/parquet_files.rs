//! The index of plain Parquet files, named by a path or a glob. Statistics come from footers.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{SortOptions, sort_to_indices};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use async_trait::async_trait;
use futures::TryStreamExt;
use limno_storage::{
    Error, FileKind, FileStatus, Location, ParquetFile, Result, Storage, ViewStrings, in_parallel,
};

use crate::{
    Column, ColumnStats, ColumnType, DataReader, FileBatch, FileIndex, IndexRequest, TableSchema,
    Visitor, list_files,
};

#[derive(Clone, Debug)]
pub struct ParquetFiles {
    storage: Storage,
    root: Location,
    schema: Arc<TableSchema>,
    files: Arc<[(Location, FileStatus)]>,
}

impl ParquetFiles {
    /// As in Spark, the first file gives the schema.
    pub async fn open(storage: Storage, root: Location, time_zone: &str) -> Result<Self> {
        let files = list_files(&storage, &root, "parquet").await?;
        let Some((first, _)) = files.first() else {
            return Err(Error::not_found(format!(
                "there is no Parquet file at {root}. Check the path"
            )));
        };
        let footer =
            ParquetFile::open(&storage, first, FileKind::Data, ViewStrings::TopLevel).await?;
        let columns = footer.schema().fields().iter().map(|field| column(field, time_zone));
        let columns: Vec<Column> = columns
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::unsupported(format!("cannot read {first}: {cause}")))?;
        let mut names = HashSet::new();
        if let Some(twin) = columns.iter().find(|column| !names.insert(column.name.to_lowercase()))
        {
            let name = &twin.name;
            return Err(Error::unsupported(format!(
                "{first} has two columns named `{name}`, and names ignore case. Rename one"
            )));
        }
        let schema = Arc::new(TableSchema { columns, partition_columns: Vec::new() });
        Ok(Self { storage, root, schema, files: files.into() })
    }

    async fn describe(&self, position: usize, request: &IndexRequest) -> Result<FileBatch> {
        let (location, status) = &self.files[position];
        let one_row = RecordBatchOptions::new().with_row_count(Some(1));
        let no_columns = Arc::new(Schema::empty());
        let mut batch = FileBatch {
            paths: vec![location.to_encoded()].into(),
            sizes: vec![status.size as i64].into(),
            modified_ms: vec![status.modified_ms].into(),
            deletion_vectors: Vec::new(),
            live_rows: Int64Array::new_null(1),
            partition_values: RecordBatch::try_new_with_options(no_columns, vec![], &one_row)?,
            stats: Vec::new(),
        };
        if request.needs_statistics() {
            let file = batch.file(0);
            let reader =
                DataReader::open(&self.storage, &self.root, self.schema.clone(), &file).await?;
            let rows = reader.row_group_live_rows();
            batch.live_rows = vec![reader.live_rows() as i64].into();
            let stats =
                request.stats.iter().map(|path| merge(&reader.row_group_stats(path), &rows));
            batch.stats = stats.collect::<Result<_>>()?;
        }
        Ok(batch)
    }
}

#[async_trait]
impl FileIndex for ParquetFiles {
    fn root(&self) -> &Location {
        &self.root
    }

    fn schema(&self) -> &Arc<TableSchema> {
        &self.schema
    }

    fn has_logged_statistics(&self) -> bool {
        false
    }

    async fn visit(&self, request: &IndexRequest, visitor: Visitor) -> Result<()> {
        let shared = Arc::new((self.clone(), request.clone(), visitor));
        let mut visits = pin!(in_parallel((0..self.files.len()).map(|position| {
            let shared = shared.clone();
            async move {
                let (index, request, visitor) = &*shared;
                visitor((position as u64, 0), index.describe(position, request).await?)
            }
        })));
        while visits.try_next().await?.is_some_and(|flow| flow.is_continue()) {}
        Ok(())
    }
}

fn column(field: &Field, time_zone: &str) -> Result<Column, String> {
    Ok(Column::new(field.name(), column_type(field, time_zone)?))
}

/// The Spark type for what a file stores.
fn column_type(field: &Field, time_zone: &str) -> Result<ColumnType, String> {
    use DataType::*;
    let inner = |field| column_type(field, time_zone).map(Box::new);
    Ok(ColumnType::Primitive(match field.data_type() {
        Struct(fields) => {
            let children = fields.iter().map(|field| column(field, time_zone));
            return Ok(ColumnType::Struct(children.collect::<Result<_, _>>()?));
        }
        List(item) => return Ok(ColumnType::Array(inner(item)?)),
        Map(entries, _)
            if let Struct(parts) = entries.data_type()
                && let [key, value] = &parts[..] =>
        {
            return Ok(ColumnType::Map(inner(key)?, inner(value)?));
        }
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Utf8View => Utf8,
        FixedSizeBinary(_) => Binary,
        Timestamp(_, zone) => {
            Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| time_zone.into()))
        }
        same @ (Null | Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Utf8
        | Binary | Date32 | Decimal128(..) | Time32(_) | Time64(_)) => same.clone(),
        other => return Err(format!("the type {other} of `{}` is not supported", field.name())),
    }))
}

/// One file's statistics from those of its row groups.
fn merge(groups: &ColumnStats, live_rows: &Int64Array) -> Result<ColumnStats> {
    if groups.lower.data_type().is_null() {
        let rows = live_rows.values().iter().copied().fold(0, i64::saturating_add);
        return Ok(ColumnStats {
            null_count: vec![rows].into(),
            ..ColumnStats::unknown(&DataType::Null, 1)
        });
    }
    let has_values = !&groups.all_null(live_rows)?;
    let extreme = |bounds: &ArrayRef, exact: &BooleanBuffer, descending: bool| -> Result<_> {
        // With nulls first, one row group without a bound leaves the file without one.
        let order =
            sort_to_indices(bounds, Some(SortOptions { descending, nulls_first: true }), None)?;
        let winner = order.values().iter().map(|&g| g as usize).find(|&g| has_values.value(g));
        Ok(match winner {
            Some(group) => (bounds.slice(group, 1), exact.slice(group, 1)),
            None => (new_null_array(bounds.data_type(), 1), BooleanBuffer::new_unset(1)),
        })
    };
    let (lower, lower_exact) = extreme(&groups.lower, &groups.lower_exact, false)?;
    let (upper, upper_exact) = extreme(&groups.upper, &groups.upper_exact, true)?;
    let nulls = groups.null_count.iter().try_fold(0_i64, |sum, nulls| sum.checked_add(nulls?));
    Ok(ColumnStats { lower, upper, lower_exact, upper_exact, null_count: vec![nulls].into() })
}
