//! The files that a transaction has written, which are deleted unless it commits.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use limno_storage::{Error, ErrorKind, Location, NewFile, Result, Storage, Syncing};
use uuid::Uuid;

/// Each holds a file open.
const MOST_SYNCS: usize = 16;
/// The characters that spell the first half of a UUID.
const BATCH_LENGTH: usize = 18;

pub(super) struct Staged {
    pub(super) storage: Storage,
    pub(super) root: Location,
    /// The first half of the UUID in the name of each data file, whichever process writes it.
    pub(super) batch: u64,
    /// Whether other processes may leave files that they never report, and no VACUUM would find.
    pub(super) has_unreported: AtomicBool,
    files: Mutex<Vec<Location>>,
    syncs: Mutex<VecDeque<Syncing>>,
}

impl Staged {
    pub(super) fn new(storage: Storage, root: Location) -> Self {
        Self::in_batch(storage, root, Uuid::new_v4().as_u64_pair().0)
    }

    pub(super) fn in_batch(storage: Storage, root: Location, batch: u64) -> Self {
        let (has_unreported, files, syncs) = Default::default();
        Self { storage, root, batch, has_unreported, files, syncs }
    }

    /// For the name of a data file.
    pub(super) fn new_id(&self) -> Uuid {
        Uuid::from_u64_pair(self.batch, Uuid::new_v4().as_u64_pair().1)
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
        self.has_unreported.store(false, Relaxed);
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
        if self.has_unreported.load(Relaxed) {
            let mark = self.new_id().to_string().chars().take(BATCH_LENGTH).collect();
            self.storage.discard_marked(&self.root, mark);
        }
        self.storage.discard_all(self.release());
    }
}
