//! One data file, from its first row to its entry in the log.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::row::{RowConverter, SortField};
use foldhash::HashSet;
use limno_storage::{Location, NewFile, ParquetEncoder, Result, parquet_writer, write_failed};
use parquet::errors::ParquetError;

use super::layout::{Content, Layout};
use super::partition::{Partition, folder, to_uri};
use super::statistics::{FOOTER_PREFIX, Statistics};
use crate::log::{FileEntry, now_ms};
use crate::write::staged::Staged;

/// Under a small memory limit, row groups still get this large.
const SMALLEST_GROUP_BYTES: usize = 4 << 20;

const SAMPLE_ROWS: usize = 4096;

pub(super) struct OpenFile {
    layout: Arc<Layout>,
    location: Location,
    entry: FileEntry,
    writer: ParquetEncoder<NewFile>,
    statistics: Statistics,
}

impl OpenFile {
    pub(super) async fn start(
        layout: &Arc<Layout>,
        staged: &Staged,
        partition: &Partition,
        first: &RecordBatch,
    ) -> Result<Self> {
        let kind = if layout.content == Content::Changes { "cdc" } else { "part" };
        let path =
            format!("{}{kind}-{}.snappy.parquet", folder(layout, partition), staged.new_id());
        let location = staged.root.join(&path);
        let writer =
            parquet_writer(staged.storage.create(&location).await?, first.schema(), |options| {
                let options = options.set_statistics_truncate_length(Some(FOOTER_PREFIX));
                let columns = first.schema_ref().fields().iter().zip(first.columns());
                columns.filter(|(_, values)| hardly_repeats(values)).fold(
                    options,
                    |options, (field, _)| {
                        options.set_column_dictionary_enabled(field.name().as_str().into(), false)
                    },
                )
            });
        let writer = writer.and_then(|writer| ParquetEncoder::new(writer, first.schema()));
        let keys = layout.table.keys();
        let values = keys.map(|key| key.physical_name.clone()).zip(partition.clone()).collect();
        Ok(Self {
            writer: writer.map_err(|cause| failed(&location, cause))?,
            entry: FileEntry {
                path: to_uri(&path),
                partition_values: Some(values),
                ..Default::default()
            },
            statistics: Statistics::new(&layout.indexed),
            layout: layout.clone(),
            location,
        })
    }

    pub(super) async fn is_full(&mut self) -> Result<bool> {
        let is_full = self.writer.has_reached(self.layout.file_bytes).await;
        is_full.map_err(|cause| failed(&self.location, cause))
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.writer.group_bytes() + self.footer_bytes()
    }

    pub(super) fn footer_bytes(&self) -> usize {
        self.writer.footer_bytes()
    }

    pub(super) async fn write(
        &mut self,
        stored: &RecordBatch,
        memory: usize,
        in_parallel: bool,
    ) -> Result<()> {
        let group_bytes = (memory / 2).max(SMALLEST_GROUP_BYTES);
        let written = self.writer.write(stored, group_bytes, in_parallel).await;
        written.map_err(|cause| failed(&self.location, cause))?;
        self.statistics.add(stored)
    }

    pub(super) async fn end_row_group(&mut self) -> Result<()> {
        self.writer.end_row_group().await.map_err(|cause| failed(&self.location, cause))
    }

    pub(super) async fn finish(mut self, staged: &Staged) -> Result<FileEntry> {
        self.end_row_group().await?;
        self.statistics.add_text_bounds(self.writer.row_groups());
        let file = self.writer.finish().await.map_err(|cause| failed(&self.location, cause))?;
        let entry = FileEntry { size: Some(staged.finish(file).await? as i64), ..self.entry };
        if self.layout.content == Content::Changes {
            return Ok(entry);
        }
        let stats = Some(self.statistics.to_json(self.layout.has_vectors));
        Ok(FileEntry { modification_time: Some(now_ms()), stats, ..entry })
    }
}

/// Building a dictionary is a large part of writing, and does little for such a column.
fn hardly_repeats(values: &ArrayRef) -> bool {
    if values.len() < SAMPLE_ROWS || values.data_type().is_nested() {
        return false;
    }
    // A dictionary of many four-byte values saves little, since its keys take half as much.
    let percent_distinct =
        if values.data_type().primitive_width().is_some_and(|bytes| bytes <= 4) { 80 } else { 98 };
    let encoder = RowConverter::new(vec![SortField::new(values.data_type().clone())]);
    let sample =
        encoder.and_then(|encoder| encoder.convert_columns(&[values.slice(0, SAMPLE_ROWS)]));
    sample.is_ok_and(|rows| {
        100 * HashSet::from_iter(rows.iter()).len() > percent_distinct * SAMPLE_ROWS
    })
}

fn failed(location: &Location, cause: ParquetError) -> limno_storage::Error {
    match cause {
        ParquetError::External(cause) => write_failed(location, &cause),
        other => write_failed(location, &other),
    }
}
