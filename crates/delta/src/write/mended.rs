//! Gives live files new statistics, for ANALYZE.

use limno_index::FileBatch;
use limno_storage::{Error, Result};
use serde_json::Value;

use super::Transaction;
use super::data::footer_statistics;
use super::vectors::widened;
use crate::log::FileEntry;

impl Transaction {
    /// Adds a live file again if its statistics are wrong, or say less than those that were measured.
    /// These are of its [described columns](Self::described_columns), and of deleted rows too.
    pub fn mend(&mut self, file: FileEntry, measured: &FileBatch, are_wrong: bool) -> Result<bool> {
        let stats = footer_statistics(&self.schema, &self.described_columns(), measured, 0)?;
        let mut mended = FileEntry { stats, ..file.clone() };
        if let Some(rows) = mended.stored_rows().filter(|_| file.deletion_vector.is_some()) {
            mended.stats = Some(widened(&mended, rows).map_err(Error::internal)?);
        }
        let parsed = |file: &FileEntry| {
            file.stats
                .as_deref()
                .and_then(|json| serde_json::from_str(json).ok())
                .unwrap_or_default()
        };
        let is_due = are_wrong || says_more(&parsed(&mended), &parsed(&file));
        self.restated.extend(is_due.then_some(mended));
        Ok(is_due)
    }
}

fn says_more(new: &Value, old: &Value) -> bool {
    match new {
        Value::Object(members) => members.iter().any(|(key, new)| says_more(new, &old[key])),
        // The flag for tight bounds only qualifies the rest.
        Value::Null | Value::Bool(_) => false,
        _ => old.is_null(),
    }
}
