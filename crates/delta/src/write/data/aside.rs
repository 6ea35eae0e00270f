//! Rows that belong with a commit, and are not the table's.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use limno_storage::{Result, parquet_writer, write_failed};
use uuid::Uuid;

use super::stored::stored_column;
use crate::Transaction;

impl Transaction {
    /// Writes values of some of the table's columns, as a data file would hold them, into a folder
    /// whose name hides it from VACUUM. Gives the file's path.
    pub async fn write_aside(
        &self,
        folder: &str,
        columns: &[usize],
        rows: &RecordBatch,
    ) -> Result<String> {
        let (fields, mut stored) = (self.metadata.fields()?, Vec::new());
        for (&column, values) in columns.iter().zip(rows.columns()) {
            stored.extend(stored_column(
                &self.schema.columns[column],
                fields.fields().get(column),
                values,
            )?);
        }
        let (fields, arrays): (Vec<_>, _) = stored.into_iter().unzip();
        let rows = RecordBatch::try_new(Schema::new(fields).into(), arrays)?;
        let path = format!("{folder}/{}.parquet", Uuid::new_v4());
        let location = self.log.root.join(&path);
        let file =
            parquet_writer(self.log.storage.create(&location).await?, rows.schema(), |own| own)
                .and_then(|mut writer| writer.write(&rows).and_then(|()| writer.into_inner()));
        self.staged.finish(file.map_err(|cause| write_failed(&location, &cause))?).await?;
        Ok(path)
    }
}
