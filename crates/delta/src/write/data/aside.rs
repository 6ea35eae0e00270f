//! Writes a Parquet file that goes with a commit, but whose rows are not part of the table.

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{Field, Schema};
use futures::{Stream, TryStreamExt};
use limno_storage::{Error, Location, Result, parquet_writer, write_failed};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use uuid::Uuid;

use super::stored::stored_column;
use crate::{FieldType, Transaction};

/// A row group is held in memory until it ends.
const GROUP_BYTES: usize = 16 << 20;
const STEP_ROWS: usize = 8192;

impl Transaction {
    /// The table's folder.
    pub fn folder(&self) -> &Location {
        &self.log.root
    }

    /// Writes values of some of the table's columns, as a data file would hold them, into a folder
    /// whose name hides it from other engines' VACUUM. After them come the `added` columns, of which
    /// the last may have digests. Gives the file's path and its number of rows, unless there is no batch.
    pub async fn write_aside<E: From<Error>>(
        &self,
        folder: &str,
        (columns, added): (&[usize], &[&str]),
        mut batches: impl Stream<Item = Result<RecordBatch, E>> + Unpin,
    ) -> Result<Option<(String, usize)>, E> {
        let mut next = batches.try_next().await?;
        let Some(first) = &next else { return Ok(None) };
        let logged = self.metadata.fields()?;
        let schema = self.stored_aside(&logged, (columns, added), first)?.schema();
        // Random bytes gain nothing from these.
        let digests = added.last().copied().unwrap_or_default();
        let plainly = |options: WriterPropertiesBuilder| {
            options
                .set_column_dictionary_enabled(digests.into(), false)
                .set_column_compression(digests.into(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled(digests.into(), EnabledStatistics::None)
        };
        let path = format!("{folder}/{}.parquet", Uuid::new_v4());
        let location = self.log.root.join(&path);
        let failed = |cause: ParquetError| write_failed(&location, &cause);
        let file = self.log.storage.create(&location).await?;
        let (mut writer, mut count) = (parquet_writer(file, schema, plainly).map_err(failed)?, 0);
        while let Some(rows) = next {
            let rows = self.stored_aside(&logged, (columns, added), &rows)?;
            for start in (0..rows.num_rows()).step_by(STEP_ROWS) {
                let some = rows.slice(start, STEP_ROWS.min(rows.num_rows() - start));
                writer.write(&some).map_err(failed)?;
                if writer.memory_size() > GROUP_BYTES {
                    writer.flush().map_err(failed)?;
                }
            }
            count += rows.num_rows();
            next = batches.try_next().await?;
        }
        self.staged.finish(writer.into_inner().map_err(failed)?).await?;
        Ok(Some((path, count)))
    }

    fn stored_aside(
        &self,
        logged: &FieldType,
        (columns, added): (&[usize], &[&str]),
        rows: &RecordBatch,
    ) -> Result<RecordBatch> {
        let mut stored = Vec::new();
        for (&column, values) in columns.iter().zip(rows.columns()) {
            let logged = logged.fields().get(column);
            stored.extend(stored_column(&self.schema.columns[column], logged, values)?);
        }
        for (number, (name, values)) in
            (1..).zip(added.iter().zip(&rows.columns()[columns.len()..]))
        {
            let field = Field::new(*name, values.data_type().clone(), number < added.len());
            stored.push((field.into(), values.clone()));
        }
        let (fields, arrays): (Vec<_>, _) = stored.into_iter().unzip();
        Ok(RecordBatch::try_new(Schema::new(fields).into(), arrays)?)
    }
}
