//! Turns a staged Parquet file into Hive's delimited text.

use std::io::Write;
use std::sync::Arc;

use arrow::datatypes::Schema;
use limno_index::{Column, Delimited, FileFormat, TableSchema};
use limno_storage::{Error, Location, Result, Storage, write_failed};

use crate::StoredFile;
use crate::table::open_file;

/// Deletes the file, and gives the one that has its rows.
pub async fn rewrite_as_text(
    storage: &Storage,
    staged: Location,
    columns: Vec<Column>,
    layout: &Delimited,
) -> Result<Location> {
    let folder = staged.parent().ok_or_else(|| Error::internal("a staged file has no folder"))?;
    // Hadoop would take an extension for a codec's.
    let location = folder.join(staged.name().split('.').next().unwrap_or_default());
    let all = Vec::from_iter(0..columns.len());
    let table = Arc::new(TableSchema { columns, partition_columns: Vec::new() });
    let schema = Arc::new(Schema::new(table.fields(&all)));
    let file = StoredFile { location: staged, size: 0, modified_ms: 0 };
    // These reads are not of the user's data.
    let reader =
        Arc::new(open_file(&Storage::default(), table.clone(), &file, &FileFormat::Parquet).await?);
    let mut text = storage.create(&location).await?;
    for group in reader.row_groups() {
        for rows in reader.read(group, &all, &schema, None).await? {
            let lines = layout.encode(&rows?, &table.columns)?;
            text.write_all(&lines).map_err(|cause| write_failed(&location, &cause))?;
            tokio::task::yield_now().await;
        }
    }
    let (_, _, syncing) = text.finish()?;
    syncing.await?;
    storage.sync_folder(&folder).await?;
    storage.delete(&file.location).await.map(|()| location)
}
