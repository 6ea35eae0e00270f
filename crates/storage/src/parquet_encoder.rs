//! Writes a Parquet file whose columns can be encoded side by side, on the runtime's threads. So one
//! stream of rows keeps several threads busy, and still keeps its order.

use std::io::Write;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::DEFAULT_MAX_ROW_GROUP_ROW_COUNT as GROUP_ROWS;
use parquet::file::writer::SerializedFileWriter;

use crate::parallel::AbortOnDrop;

/// A column with fewer rows is encoded before another thread could start on it.
const TASK_ROWS: usize = 1024;
/// About what the footer's entry and the page index take in memory, for one column of a row group.
const CHUNK_FOOTER_BYTES: usize = 1024;

/// The other threads only encode. Nothing is written to the file once this is dropped.
pub struct ParquetEncoder<W: Write> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// The unfinished row group's columns are in one of these two.
    idle: Vec<Column>,
    busy: Vec<AbortOnDrop<Result<Column>>>,
    group_rows: usize,
    /// The size of the rows that the busy columns are working on.
    busy_bytes: usize,
    /// The row group's sizes in memory and in the file, without those rows.
    memory_bytes: usize,
    encoded_bytes: usize,
}

struct Column {
    field: FieldRef,
    leaves: Vec<ArrowColumnWriter>,
}

impl<W: Write + Send> ParquetEncoder<W> {
    /// Takes a writer that has no rows yet.
    pub fn new(writer: ArrowWriter<W>, schema: SchemaRef) -> Result<Self> {
        let (file, factory) = writer.into_serialized_writer()?;
        let (idle, busy, group_rows, busy_bytes, memory_bytes, encoded_bytes) = Default::default();
        Ok(Self {
            file,
            factory,
            schema,
            idle,
            busy,
            group_rows,
            busy_bytes,
            memory_bytes,
            encoded_bytes,
        })
    }

    /// A row group ends once it takes `group_bytes` of memory. With `in_parallel`, this returns while
    /// other threads are still encoding, so that the caller can fetch the next rows meanwhile.
    pub async fn write(
        &mut self,
        rows: &RecordBatch,
        group_bytes: usize,
        in_parallel: bool,
    ) -> Result<()> {
        let mut start = 0;
        while start < rows.num_rows() {
            self.settle().await?;
            if self.group_rows >= GROUP_ROWS || self.memory_bytes > group_bytes {
                self.end_row_group().await?;
            }
            let count = (rows.num_rows() - start).min(GROUP_ROWS - self.group_rows);
            self.encode(rows.slice(start, count), in_parallel && count >= TASK_ROWS)?;
            start += count;
        }
        Ok(())
    }

    /// Whether the file would have about so many bytes if it ended now.
    pub async fn has_reached(&mut self, bytes: u64) -> Result<bool> {
        let known = |this: &Self| (this.file.bytes_written() + this.encoded_bytes) as u64;
        if known(self) + 2 * self.busy_bytes as u64 >= bytes {
            self.settle().await?;
        }
        Ok(known(self) >= bytes)
    }

    /// The memory that the unfinished row group takes.
    pub fn group_bytes(&self) -> usize {
        self.memory_bytes + self.busy_bytes
    }

    /// The memory that the finished row groups take, until the file ends.
    pub fn footer_bytes(&self) -> usize {
        self.row_groups().len() * self.file.schema_descr().num_columns() * CHUNK_FOOTER_BYTES
    }

    /// Those that are finished.
    pub fn row_groups(&self) -> &[RowGroupMetaData] {
        self.file.flushed_row_groups()
    }

    pub async fn end_row_group(&mut self) -> Result<()> {
        self.settle().await?;
        if self.group_rows > 0 {
            let mut group = self.file.next_row_group()?;
            for leaf in self.idle.drain(..).flat_map(|column| column.leaves) {
                leaf.close()?.append_to_row_group(&mut group)?;
            }
            group.close()?;
            (self.group_rows, self.memory_bytes, self.encoded_bytes) = (0, 0, 0);
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<W> {
        self.end_row_group().await?;
        self.file.into_inner()
    }

    fn encode(&mut self, rows: RecordBatch, in_parallel: bool) -> Result<()> {
        if self.group_rows == 0 {
            self.start_row_group()?;
        }
        self.group_rows += rows.num_rows();
        if !in_parallel {
            let mut pairs = self.idle.iter_mut().zip(rows.columns());
            pairs.try_for_each(|(column, values)| column.encode(values))?;
            self.measure();
            return Ok(());
        }
        self.busy_bytes = rows.get_array_memory_size();
        for (mut column, values) in self.idle.drain(..).zip(rows.into_parts().1) {
            let task = tokio::spawn(async move { column.encode(&values).map(|()| column) });
            self.busy.push(AbortOnDrop(task));
        }
        Ok(())
    }

    fn start_row_group(&mut self) -> Result<()> {
        let column = |field: &FieldRef| Column { field: field.clone(), leaves: Vec::new() };
        self.idle = self.schema.fields().iter().map(column).collect();
        let writers = self.factory.create_column_writers(self.row_groups().len())?;
        for (leaf, writer) in writers.into_iter().enumerate() {
            if let Some(column) =
                self.idle.get_mut(self.file.schema_descr().get_column_root_idx(leaf))
            {
                column.leaves.push(writer);
            }
        }
        Ok(())
    }

    /// Waits for the other threads.
    async fn settle(&mut self) -> Result<()> {
        if !self.busy.is_empty() {
            for mut task in std::mem::take(&mut self.busy) {
                let column = (&mut task.0).await;
                self.idle.push(column.map_err(|cause| ParquetError::External(cause.into()))??);
            }
            self.busy_bytes = 0;
            self.measure();
        }
        Ok(())
    }

    fn measure(&mut self) {
        let leaves = || self.idle.iter().flat_map(|column| &column.leaves);
        self.memory_bytes = leaves().map(ArrowColumnWriter::memory_size).sum();
        self.encoded_bytes = leaves().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
    }
}

impl Column {
    fn encode(&mut self, values: &ArrayRef) -> Result<()> {
        let mut pairs = self.leaves.iter_mut().zip(compute_leaves(&self.field, values)?);
        pairs.try_for_each(|(writer, leaf)| writer.write(&leaf))
    }
}
