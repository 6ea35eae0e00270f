//! The files that a transaction has written, which are deleted unless it commits.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use limno_storage::{Error, ErrorKind, Location, NewFile, Result, Storage, Syncing};

/// Each holds a file open.
const MOST_SYNCS: usize = 16;

pub(super) struct Staged {
    pub(super) storage: Storage,
    pub(super) root: Location,
    files: Mutex<Vec<Location>>,
    syncs: Mutex<VecDeque<Syncing>>,
}

impl Staged {
    pub(super) fn new(storage: Storage, root: Location) -> Self {
        Self { storage, root, files: Mutex::default(), syncs: Mutex::default() }
    }

    /// Takes a file that has all its bytes, and gives its size. The writer need not wait for the
    /// disk.
    pub(super) async fn finish(&self, file: NewFile) -> Result<u64> {
        let (location, size, syncing) = file.finish()?;
        self.add(location);
        self.syncs.lock().unwrap_or_else(PoisonError::into_inner).push_back(syncing);
        self.await_syncs(MOST_SYNCS).await.map(|()| size)
    }

    async fn await_syncs(&self, left: usize) -> Result<()> {
        let oldest = || {
            let mut syncs = self.syncs.lock().unwrap_or_else(PoisonError::into_inner);
            (syncs.len() > left).then(|| syncs.pop_front()).flatten()
        };
        while let Some(syncing) = oldest() {
            syncing.await?;
        }
        Ok(())
    }

    pub(super) fn add(&self, file: Location) {
        self.files().push(file);
    }

    /// Makes the files durable, and checks that nothing has deleted them meanwhile.
    pub(super) async fn settle(&self) -> Result<()> {
        self.await_syncs(0).await?;
        let files = self.files().clone();
        for folder in BTreeSet::from_iter(files.iter().filter_map(Location::parent)) {
            self.storage.sync_folder(&folder).await?;
        }
        for (file, status) in files.iter().zip(self.storage.file_statuses(&files).await?) {
            if status.is_none() {
                let message = format!("another program deleted {file} before it was committed");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        Ok(())
    }

    /// Spares the files, since a commit may refer to them. [`Self::add`] takes one back.
    pub(super) fn release(&self) -> Vec<Location> {
        std::mem::take(&mut self.files())
    }

    pub(super) fn files(&self) -> MutexGuard<'_, Vec<Location>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // An upload that went on would bring its file back.
        self.syncs.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.storage.discard_all(self.release());
    }
}
