//! Makes a table's next version like an earlier one.

use foldhash::HashSet;
use limno_index::require_files;
use limno_storage::Result;

use super::Transaction;
use crate::Snapshot;
use crate::log::FileEntry;
use crate::properties::{MAX_COLUMN_ID, ROW_ID_COLUMN, ROW_VERSION_COLUMN};
use crate::replay::file_key;

/// Numbers of files, each with their bytes.
pub struct Restored {
    pub table: (u64, u64),
    pub removed: (u64, u64),
    pub restored: (u64, u64),
}

impl Transaction {
    /// Fails if a file of the earlier version has been deleted.
    pub async fn restore(&mut self, current: &Snapshot, earlier: &Snapshot) -> Result<Restored> {
        let (storage, root) = (self.log.storage.clone(), self.log.root.clone());
        earlier.protocol().check_writable(&root)?;
        let key = |file: &FileEntry| {
            file_key(&root, &file.path, file.deletion_vector.as_ref()).into_owned()
        };
        let (live, wanted) = (current.live_entries().await?, earlier.live_entries().await?);
        let [live_keys, wanted_keys] =
            [&live, &wanted].map(|f| HashSet::from_iter(f.iter().map(key)));
        let table = measure(&wanted);
        self.removed = live.into_iter().filter(|file| !wanted_keys.contains(&key(file))).collect();
        self.added = wanted.into_iter().filter(|file| !live_keys.contains(&key(file))).collect();
        let files = self.added.iter().map(|file| (&*file.path, file.deletion_vector.as_ref()));
        require_files(&storage, &root, files.collect()).await?;
        let mut metadata = earlier.metadata().clone();
        // Ids and names that were given out since must not be given out again.
        for key in [MAX_COLUMN_ID, ROW_ID_COLUMN, ROW_VERSION_COLUMN] {
            let is_newer = metadata.number(key) <= current.metadata().number(key);
            if let Some(value) = current.metadata().property(key).filter(|_| is_newer) {
                metadata.set_property(key, value);
            }
        }
        self.adopt(self.protocol.with(earlier.protocol().features()), metadata)?;
        self.set_clustering(earlier.clustering_paths().await?);
        self.read_whole_table();
        Ok(Restored { table, removed: measure(&self.removed), restored: measure(&self.added) })
    }
}

fn measure(files: &[FileEntry]) -> (u64, u64) {
    (files.len() as u64, files.iter().map(FileEntry::bytes).fold(0, u64::saturating_add))
}
