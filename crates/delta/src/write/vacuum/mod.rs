//! Finds and deletes the files that no version within the retention period needs.
//!
//! `search` lists the old files in the table's folder, and `needs` asks the log about them. One that
//! the log once had is garbage wherever it is. One that it never had is a stray: what a failed
//! write left, or another table's data. Strays go only from where a failed write would leave them.
//! `lite` takes the old files from the log instead, and so finds no strays.

mod lasting;
mod lite;
mod needs;
mod search;

use foldhash::HashSet;
use limno_index::FileIndex;
use limno_storage::{Error, Location, Result};
use limno_types::counted;

use self::search::{Ground, OldFile};
use super::clone::loans;
use crate::log::now_ms;
use crate::properties::{FILE_RETENTION, HOUR_MS};
use crate::{Metadata, Snapshot};

/// A hidden folder of files that the table's properties name, and its actions do not.
pub struct Aside {
    pub folder: &'static str,
    /// The paths that a version needs. `None` if its properties cannot be understood.
    pub files: fn(&Metadata) -> Option<Vec<String>>,
}

/// What VACUUM would delete.
#[derive(Default)]
pub struct Garbage {
    files: Vec<OldFile>,
    /// Those that were empty to begin with.
    pub folders: Vec<Location>,
    pub folders_searched: u64,
    pub default_retention_ms: i64,
    has_foreign_folders: bool,
    /// The last commit that has nothing left to delete afterwards, if that is to be noted.
    progress: Option<u64>,
}

impl Garbage {
    pub fn files(&self) -> impl Iterator<Item = &Location> {
        self.files.iter().map(|file| &file.location)
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).fold(0, u64::saturating_add)
    }

    pub(super) fn keep_only(&mut self, is_garbage: impl Fn(&Location) -> bool) {
        self.files.retain(|file| is_garbage(&file.location));
    }

    /// Whether some of it could be another table's, which only a catalog can tell.
    pub fn has_strays(&self) -> bool {
        self.has_foreign_folders || self.files.iter().any(|file| !file.is_known)
    }

    /// Leaves the strays and the empty folders that are in other tables' folders, given canonically.
    pub fn spare(&mut self, others: impl IntoIterator<Item = Location>) {
        let others = HashSet::from_iter(others);
        let is_free = |location: &Location| {
            let mut upward = std::iter::successors(Some(location.clone()), Location::parent);
            !upward.any(|folder| others.contains(&folder))
        };
        self.files.retain(|file| file.is_known || is_free(&file.location));
        self.folders.retain(is_free);
    }
}

impl Snapshot {
    /// Every file, however young, that is where Delta's writers put theirs or in one of the folders.
    pub async fn all_stored(&self, asides: &[&Aside]) -> Result<Garbage> {
        let (mut all, root) = (Garbage::default(), self.root().canonical());
        self.search((root.clone(), Ground::Table), i64::MAX, "", &mut all).await?;
        for hidden in asides.iter().map(|aside| root.join(aside.folder)) {
            if hidden.canonical() == hidden {
                self.search((hidden, Ground::Aside), i64::MAX, "", &mut all).await?;
            }
        }
        all.files.retain(|file| file.ground != Ground::Foreign);
        Ok(all)
    }

    /// With `guarded`, a retention below the table's own is refused.
    pub async fn garbage(
        &self,
        retention_ms: Option<i64>,
        guarded: bool,
        aside: &Aside,
    ) -> Result<Garbage> {
        let (cutoff, mut garbage) = self.no_garbage_yet(retention_ms, guarded)?;
        // While the log is whole, a VACUUM LITE can do without.
        let old = self.old_commits(cutoff).await?;
        garbage.progress = old.filter(|old| old.first > 0).map(|old| old.last);
        let whole = (self.root().canonical(), Ground::Table);
        self.search(whole, cutoff, aside.folder, &mut garbage).await?;
        let mut garbage = self.without_needed(garbage, cutoff, aside).await?;
        self.spare_borrowed(&mut garbage, "VACUUM").await?;
        Ok(garbage)
    }

    /// The same without listing the table's folder. `None` if the log no longer tells it all.
    pub async fn logged_garbage(
        &self,
        retention_ms: Option<i64>,
        guarded: bool,
        aside: &Aside,
    ) -> Result<Option<Garbage>> {
        let (cutoff, mut garbage) = self.no_garbage_yet(retention_ms, guarded)?;
        if let Some(old) = self.old_commits(cutoff).await? {
            if !self.search_log(old, cutoff, &mut garbage).await? {
                return Ok(None);
            }
            garbage.progress = Some(old.last);
        }
        let hidden = self.root().canonical().join(aside.folder);
        if hidden.canonical() == hidden {
            self.search((hidden, Ground::Aside), cutoff, aside.folder, &mut garbage).await?;
        }
        let mut garbage = self.without_needed(garbage, cutoff, aside).await?;
        if self.spare_borrowed(&mut garbage, "VACUUM").await? {
            // The next one must come upon those files again.
            garbage.progress = None;
        }
        Ok(Some(garbage))
    }

    /// Leaves the files that shallow clones need. False if there are none.
    pub(super) async fn spare_borrowed(&self, garbage: &mut Garbage, verb: &str) -> Result<bool> {
        let (storage, found) = (&self.log.storage, garbage.files.len());
        if found == 0 {
            return Ok(false);
        }
        for loan in loans(storage, std::slice::from_ref(self.root())).await? {
            let needed = HashSet::from_iter(loan.files().map(Location::path));
            let spared = garbage.files.extract_if(.., |file| needed.contains(file.location.path()));
            if let count @ 1.. = spared.count() {
                let (files, clone) = (counted(count, "file"), &loan.clone);
                storage
                    .notes()
                    .add(format!("{verb} keeps {files} for the shallow clone at {clone}"));
            }
        }
        Ok(garbage.files.len() < found)
    }

    /// With the time at which the retention period starts.
    fn no_garbage_yet(&self, retention_ms: Option<i64>, guarded: bool) -> Result<(i64, Garbage)> {
        let default_retention_ms = self.metadata().file_retention_ms()?;
        let retention_ms = retention_ms.unwrap_or(default_retention_ms);
        if guarded && retention_ms < default_retention_ms {
            return Err(Error::statement(format!(
                "a retention below the table's {} hours ({FILE_RETENTION}) can delete files that \
                 other writers and readers are using. If none is at work, first \
                 SET spark.databricks.delta.retentionDurationCheck.enabled = false",
                default_retention_ms as f64 / HOUR_MS as f64
            )));
        }
        let cutoff = now_ms().saturating_sub(retention_ms);
        Ok((cutoff, Garbage { default_retention_ms, ..Garbage::default() }))
    }

    async fn without_needed(
        &self,
        mut garbage: Garbage,
        cutoff: i64,
        aside: &Aside,
    ) -> Result<Garbage> {
        // The log is read after the folders, so that it has every commit made during the search.
        self.at(None).await?.sift(cutoff, aside, &mut garbage.files).await?;
        let may_hold_rows = |file: &OldFile| file.ground == Ground::Foreign && file.bytes > 0;
        garbage.files.retain(|file| file.is_known || !may_hold_rows(file));
        Ok(garbage)
    }

    /// Gives the number of files and folders that it deleted.
    pub async fn delete_garbage(&self, garbage: &Garbage) -> Result<u64> {
        let files = Vec::from_iter(garbage.files().cloned());
        self.log.storage.delete_all(&files).await?;
        let mut deleted = files.len() as u64;
        for folder in &garbage.folders {
            deleted += u64::from(self.log.storage.delete_if_empty(folder).await);
        }
        if let Some(version) = garbage.progress {
            self.note_progress(version).await;
        }
        Ok(deleted)
    }
}
