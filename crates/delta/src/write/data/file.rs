//! One data file, from its first row to its entry in the log.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use limno_storage::{Location, NewFile, Result, write_failed};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use uuid::Uuid;

use super::layout::{Content, Layout};
use super::partition::{Partition, folder, to_uri};
use super::statistics::Statistics;
use crate::log::FileEntry;
use crate::write::now_ms;
use crate::write::staged::Staged;

/// Under a small memory limit, row groups still get this large.
const SMALLEST_GROUP_BYTES: usize = 4 << 20;

pub(super) struct OpenFile {
    layout: Arc<Layout>,
    location: Location,
    entry: FileEntry,
    writer: ArrowWriter<NewFile>,
    statistics: Statistics,
}

pub(crate) fn parquet_writer(
    file: NewFile,
    schema: SchemaRef,
    adjust: impl FnOnce(WriterPropertiesBuilder) -> WriterPropertiesBuilder,
) -> Result<ArrowWriter<NewFile>, ParquetError> {
    let properties = adjust(WriterProperties::builder().set_compression(Compression::SNAPPY));
    // Arrow's own schema would make other readers see our string views.
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(file, schema, options.with_properties(properties.build()))
}

/// A footer's bounds would leave NaN out, and Spark would then skip the rows that have it.
fn without_float_bounds(
    options: WriterPropertiesBuilder,
    schema: &Schema,
) -> WriterPropertiesBuilder {
    let Ok(stored) = ArrowSchemaConverter::new().convert(schema) else { return options };
    let floats = stored
        .columns()
        .iter()
        .filter(|leaf| matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE));
    floats.fold(options, |options, leaf| {
        options.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None)
    })
}

impl OpenFile {
    pub(super) async fn start(
        layout: &Arc<Layout>,
        staged: &Staged,
        partition: &Partition,
        schema: SchemaRef,
    ) -> Result<Self> {
        let kind = if layout.content == Content::Changes { "cdc" } else { "part" };
        let path = format!("{}{kind}-{}.snappy.parquet", folder(layout, partition), Uuid::new_v4());
        let location = staged.root.join(&path);
        let writer =
            parquet_writer(staged.storage.create(&location).await?, schema.clone(), |options| {
                without_float_bounds(options, &schema)
            });
        let keys = layout.table.partition_columns.iter().map(|&key| &layout.table.columns[key]);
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

    /// An estimate, until the file is finished.
    pub(super) fn bytes(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    pub(super) fn write(&mut self, stored: &RecordBatch, memory: usize) -> Result<()> {
        self.statistics.add(stored)?;
        self.writer.write(stored).map_err(|cause| failed(&self.location, cause))?;
        match self.writer.memory_size() > (memory / 2).max(SMALLEST_GROUP_BYTES) {
            true => self.end_row_group(),
            false => Ok(()),
        }
    }

    pub(super) fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().map_err(|cause| failed(&self.location, cause))
    }

    pub(super) async fn finish(self, staged: &Staged) -> Result<FileEntry> {
        let file = self.writer.into_inner().map_err(|cause| failed(&self.location, cause))?;
        let entry = FileEntry { size: Some(file.finish().await? as i64), ..self.entry };
        staged.add(self.location);
        if self.layout.content == Content::Changes {
            return Ok(entry);
        }
        let stats = Some(self.statistics.to_json(self.layout.has_vectors));
        Ok(FileEntry { modification_time: Some(now_ms()), stats, ..entry })
    }
}

fn failed(location: &Location, cause: ParquetError) -> limno_storage::Error {
    match cause {
        ParquetError::External(cause) => write_failed(location, &cause),
        other => write_failed(location, &other),
    }
}
