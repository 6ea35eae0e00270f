//! Reads chosen rows of chosen files, with columns that say where each row came from.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{filter_record_batch, is_null};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use futures::{StreamExt, TryStreamExt, stream};
use limno_delta::{FileEntry, FileRows, describe_files};
use limno_index::{
    Column, DataFile, DataReader, IndexRequest, RowGroup, TableSchema, batch_of,
    parse_partition_values, require_files,
};
use limno_types::{Error, Result};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::file_scan::{SPARSE, row_group_outcomes};
use super::provider::record_read;
use super::{Batches, Selection};
use crate::portable::{Share, for_threads};
use crate::table::Table;

/// Some of a file's live rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Positions {
    All,
    Only(#[serde(with = "limno_index::packed")] RoaringTreemap),
    Except(#[serde(with = "limno_index::packed")] RoaringTreemap),
}

/// The value of an added column in the rows for which the file stores none.
#[derive(Clone, Debug)]
pub enum Fill {
    Value(ScalarValue),
    /// This number plus the row's position.
    Counting(i64),
    /// Also where the file does store one.
    Always(ScalarValue),
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub file: DataFile,
    pub size: i64,
    pub rows: Positions,
    /// One for each added column.
    pub fills: Vec<Fill>,
}

#[derive(Clone, Debug)]
pub struct Pieces {
    pub(super) table: Arc<Table>,
    /// The table's columns, then the added ones.
    pub(super) schema: Arc<TableSchema>,
    pub pieces: Arc<[Piece]>,
    /// Rules out row groups.
    pub pruning: IndexRequest,
    /// Whether the rows may be written back, so that a value must be read whole or not at all.
    pub is_rewritten: bool,
    /// The log's entry for each piece, by which a query's filters can rule it out.
    pub(super) entries: Option<Arc<[FileEntry]>>,
}

impl Piece {
    /// All of a file that the log has an entry for, whether or not it is still live.
    pub fn of(schema: &TableSchema, file: &FileEntry) -> Result<Self> {
        let keys = &schema.partition_columns;
        let values = schema
            .keys()
            .map(|key| parse_partition_values(key, [file.partition_text(key)].into_iter()));
        let values = values.collect::<Result<_, _>>()?;
        let data = DataFile {
            path: file.path.clone(),
            deletion_vector: file.deletion_vector.clone().map(Arc::new),
            partition_values: batch_of(Schema::new(schema.fields(keys)).into(), values, 1)?,
        };
        Ok(Self { file: data, size: file.bytes() as i64, rows: Positions::All, fills: Vec::new() })
    }
}

impl Pieces {
    pub fn new(
        table: Arc<Table>,
        stored: &TableSchema,
        added: Vec<Column>,
        pieces: Vec<Piece>,
    ) -> Self {
        let schema =
            TableSchema { columns: [stored.columns.clone(), added].concat(), ..stored.clone() };
        Self {
            table,
            schema: Arc::new(schema),
            pieces: pieces.into(),
            pruning: IndexRequest::default(),
            is_rewritten: true,
            entries: None,
        }
    }

    /// Rows of a Delta table's files, live or not, for a query. Each comes with its fills.
    pub(crate) fn logged(
        table: &Arc<Table>,
        added: Vec<Column>,
        files: impl IntoIterator<Item = (FileRows, Vec<Fill>)>,
    ) -> Result<Self> {
        let (mut pieces, mut entries) = (Vec::new(), Vec::new());
        for (FileRows { file, positions }, fills) in files {
            let rows = positions.map_or(Positions::All, Positions::Only);
            pieces.push(Piece { rows, fills, ..Piece::of(table.schema(), &file)? });
            entries.push(file);
        }
        let all = Self::new(table.clone(), table.schema(), added, pieces);
        Ok(Self { is_rewritten: false, entries: Some(entries.into()), ..all })
    }

    /// Those that may have a row which passes some filters on the table's columns.
    pub(super) async fn matching(&self, state: &dyn Session, filters: &[Expr]) -> Result<Self> {
        let (table, Some(entries)) = (&self.table, &self.entries) else { return Ok(self.clone()) };
        let selection = Selection::new(state, table.clone(), table.all_columns(), filters)?;
        let files = describe_files(table.schema(), entries, &selection.request)?;
        let chosen = selection.outcomes(&files)?.may_be_true;
        let each =
            chosen.set_indices().map(|n| (&*entries[n].path, entries[n].deletion_vector.as_ref()));
        // Rows that stream out cannot be taken back, so a vacuumed file must be found first.
        require_files(&table.storage, table.index.root(), each.collect()).await?;
        record_read(table, &files.keep(&chosen)?);
        let pieces = chosen.set_indices().map(|piece| self.pieces[piece].clone()).collect();
        Ok(Self { pieces, pruning: selection.request, entries: None, ..self.clone() })
    }

    pub fn all_columns(&self) -> Vec<usize> {
        (0..self.schema.columns.len()).collect()
    }

    pub(super) fn arrow_schema(&self, columns: &[usize]) -> SchemaRef {
        Arc::new(Schema::new(self.schema.fields(columns)))
    }

    /// For each thread, its pieces and their bytes.
    pub fn shares(&self) -> Vec<Share> {
        for_threads(&self.sizes(), false)
    }

    pub fn sizes(&self) -> Vec<i64> {
        self.pieces.iter().map(|piece| piece.size).collect()
    }

    /// The rows of a piece in the row groups that start within `bytes`.
    pub fn read(&self, piece: usize, bytes: Range<u64>, columns: Vec<usize>) -> Batches {
        let source = self.clone();
        let groups = async move {
            let (table, file) = (&source.table, &source.pieces[piece].file);
            let reader = table.open_as(source.schema.clone(), file).await?;
            let reader =
                Arc::new(if source.is_rewritten { reader.for_rewriting() } else { reader });
            let may_match = row_group_outcomes(&source.pruning, &reader)?.may_be_true;
            let mut groups = reader.row_groups().to_vec();
            groups.retain(|group| bytes.contains(&group.offset) && may_match.value(group.index));
            let read = move |group| {
                source.clone().read_group(piece, reader.clone(), group, columns.clone())
            };
            Ok::<_, Error>(stream::iter(groups).then(read).try_flatten())
        };
        stream::once(groups).try_flatten().boxed()
    }

    async fn read_group(
        self,
        piece: usize,
        reader: Arc<DataReader>,
        group: RowGroup,
        columns: Vec<usize>,
    ) -> Result<Batches> {
        let mut wanted = match &self.pieces[piece].rows {
            Positions::All => BooleanBuffer::new_set(group.live_rows as usize),
            Positions::Only(listed) => reader.live_rows_at(&group, listed),
            Positions::Except(listed) => !&reader.live_rows_at(&group, listed),
        };
        let count = wanted.count_set_bits();
        if count == 0 {
            return Ok(stream::empty().boxed());
        }
        let mut places = Places { first: group.rows.start, listed: reader.live_positions(&group) };
        let mut skipping = None;
        if count < wanted.len() / SPARSE {
            places.listed = Some(wanted.set_indices().map(|row| places.of(row)).collect());
            skipping = Some(std::mem::replace(&mut wanted, BooleanBuffer::new_set(count)));
        }
        let batches = reader.read(&group, &columns, &self.arrow_schema(&columns), skipping).await?;
        let mut start = 0;
        Ok(stream::iter(batches.map(move |batch| {
            let batch = batch?;
            let rows = start..start + batch.num_rows();
            start = rows.end;
            let Piece { file, fills, .. } = &self.pieces[piece];
            if rows.end > wanted.len() {
                let cause = "it has more rows than its footer says";
                return Err(Error::from(limno_storage::Error::corrupt(&file.path, cause)));
            }
            let here = rows.clone().map(|row| places.of(row));
            let filled = self.filled(fills, batch, &columns, here)?;
            Ok(filter_record_batch(
                &filled,
                &BooleanArray::new(wanted.slice(rows.start, rows.len()), None),
            )?)
        }))
        .boxed())
    }

    fn filled(
        &self,
        fills: &[Fill],
        batch: RecordBatch,
        columns: &[usize],
        positions: impl Iterator<Item = u64> + Clone,
    ) -> Result<RecordBatch> {
        let ((schema, mut arrays, rows), first_added) =
            (batch.into_parts(), self.schema.columns.len() - fills.len());
        for (stored, column) in arrays.iter_mut().zip(columns) {
            let Some(added) = column.checked_sub(first_added) else { continue };
            let filler: ArrayRef = match &fills[added] {
                Fill::Value(value) | Fill::Always(value) => value.to_array_of_size(rows)?,
                Fill::Counting(first) => Arc::new(Int64Array::from_iter_values(
                    positions.clone().map(|position| first.wrapping_add_unsigned(position)),
                )),
            };
            *stored = if stored.null_count() == rows || matches!(fills[added], Fill::Always(_)) {
                filler
            } else {
                zip(&is_null(stored)?, &filler, stored)?
            };
        }
        Ok(batch_of(schema, arrays, rows)?)
    }
}

/// Where in its file each row is that is read from a row group.
struct Places {
    first: u64,
    /// Unless they are all of its rows.
    listed: Option<Vec<u64>>,
}

impl Places {
    fn of(&self, row: usize) -> u64 {
        self.listed.as_ref().map_or(self.first + row as u64, |listed| listed[row])
    }
}
