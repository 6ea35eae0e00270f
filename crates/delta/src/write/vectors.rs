//! Deletes rows by giving their files new deletion vectors.

use std::collections::BTreeMap;
use std::io::Write;

use limno_index::VectorFile;
use limno_storage::{Error, Result, write_failed};
use roaring::RoaringTreemap;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use super::Transaction;
use crate::log::FileEntry;

/// Vectors share a file up to this size, as Spark's do.
const SHARED_FILE_BYTES: usize = 2 << 20;

impl Transaction {
    /// Takes live files, each with the number of rows that it stores and the positions to delete.
    pub async fn delete_rows(
        &mut self,
        files: Vec<(FileEntry, u64, RoaringTreemap)>,
    ) -> Result<()> {
        let mut files = files.into_iter().peekable();
        while files.peek().is_some() {
            let mut vectors = VectorFile::new(Uuid::new_v4());
            while vectors.bytes.len() < SHARED_FILE_BYTES
                && let Some((file, stored_rows, mut deleted)) = files.next()
            {
                let (storage, root) = (&self.log.storage, &self.log.root);
                if let Some(earlier) = &file.deletion_vector {
                    deleted |= earlier.load(storage, root, &root.resolve(&file.path)?).await?;
                }
                self.added.push(FileEntry {
                    deletion_vector: Some(vectors.append(deleted)?),
                    stats: Some(widened(&file, stored_rows).map_err(Error::internal)?),
                    ..file.clone()
                });
                self.removed.push(file);
            }
            let location = self.log.root.join(&vectors.name());
            let mut file = self.log.storage.create(&location).await?;
            file.write_all(&vectors.bytes).map_err(|cause| write_failed(&location, &cause))?;
            self.staged.finish(file).await?;
        }
        Ok(())
    }
}

/// The file's statistics as mere bounds, with the row count that a vector requires. The values
/// stay as text, since a decimal would not survive being parsed as a double.
pub(super) fn widened(file: &FileEntry, stored_rows: u64) -> serde_json::Result<String> {
    let parsed = file.stats.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let mut stats: BTreeMap<String, Box<RawValue>> = parsed.unwrap_or_default();
    stats.insert("numRecords".into(), to_raw_value(&stored_rows)?);
    stats.insert("tightBounds".into(), to_raw_value(&false)?);
    serde_json::to_string(&stats)
}
