//! The files that a transaction has written, which are deleted unless it commits.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use limno_storage::{Error, ErrorKind, Location, Result, Storage};

#[derive(Debug)]
pub(super) struct Staged {
    pub(super) storage: Storage,
    pub(super) root: Location,
    files: Mutex<Vec<Location>>,
}

impl Staged {
    pub(super) fn new(storage: Storage, root: Location) -> Self {
        Self { storage, root, files: Mutex::default() }
    }

    pub(super) fn add(&self, file: Location) {
        self.files().push(file);
    }

    /// Makes the files' names durable, and checks that nothing has deleted them meanwhile.
    pub(super) async fn settle(&self) -> Result<()> {
        let files = self.files().clone();
        for folder in BTreeSet::from_iter(files.iter().filter_map(Location::parent)) {
            self.storage.sync_folder(&folder).await?;
        }
        for file in &files {
            if self.storage.status(file).await?.is_none() {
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

    fn files(&self) -> MutexGuard<'_, Vec<Location>> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.release().iter().for_each(|file| self.storage.discard(file));
    }
}
