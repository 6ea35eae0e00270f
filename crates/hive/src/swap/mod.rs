//! Swaps staged files into a table, so that old and new rows are never both counted.
//!
//! Swaps are numbered. Creating `N.json` in the table's `.limno_swap` folder, if it is absent,
//! commits one. Its steps can be repeated, so whoever next finds it carries it out, be its writer
//! alive or not. An empty `N.done` then takes its place. A reader notes the number before it lists
//! anything, and starts again if that has changed by the end.

mod carry_out;
mod journal;
mod late;
mod promise;
mod receipt;
mod unlisting;
mod watch;

use limno_storage::{IfPresent, Location, Result, Storage};
use limno_types::{Logged, without_secrets};

use self::journal::Journal;
pub use self::late::Stragglers;
pub use self::receipt::Receipt;
pub use self::unlisting::{announce_unlisting, forget_unlistings};
pub(crate) use self::watch::Watch;
pub use self::watch::{finish_pending, settle};
use crate::Registry;

/// A swap into this folder makes the table a Delta table.
pub const LOG_FOLDER: &str = "_delta_log";
/// Hive, Spark and Trino skip a name that starts with a dot.
const FOLDER: &str = ".limno_swap";
/// In a staging folder, until its swap has been carried out.
const UNUSED: &str = "_unused";
/// Staging folders and markers of this age are from writers that died.
const ABANDONED_MS: i64 = 7 * 24 * 3_600_000;

/// What a swap does to one partition, or to a table that has none.
#[derive(Clone, Debug)]
pub struct Change {
    /// The text of its values.
    pub partition: Vec<String>,
    pub folder: Location,
    /// Files below the table's folder, which move into this one.
    pub arrivals: Vec<Location>,
    /// Whether the files that it has now go.
    pub replaces: bool,
}

/// A hidden folder for one statement's new files. It is deleted unless a swap is to use it.
pub struct Staging {
    storage: Storage,
    root: Location,
    pub folder: Location,
    is_committed: bool,
}

pub struct Prepared(Journal);

impl Prepared {
    /// The data files that the swap would delete, or move elsewhere.
    pub fn removed(&self, root: &Location) -> Result<Vec<Location>> {
        self.0.removed(root)
    }
}

/// What the table's `.limno_swap` folder holds.
#[derive(Clone, Debug)]
struct State {
    done: u64,
    /// Whether the next swap is committed and not yet carried out.
    is_pending: bool,
    stagings: Vec<String>,
    /// The names of the markers and the notes of [`late`].
    movers: Vec<String>,
    notes: Vec<String>,
    unlistings: Vec<String>,
    receipts: Vec<String>,
}

/// It starts with the time, so that what a dead process has left can be told by its age.
fn unique_name() -> String {
    format!("{}-{}", chrono::Utc::now().timestamp_millis(), uuid::Uuid::new_v4())
}

fn age_ms(unique_name: &str) -> Option<i64> {
    let made = unique_name.split_once('-')?.0.parse().ok()?;
    Some(chrono::Utc::now().timestamp_millis().saturating_sub(made))
}

fn marker(root: &Location, number: u64, extension: &str) -> Location {
    root.join(FOLDER).join(&format!("{number:020}.{extension}"))
}

fn numbered(name: &str) -> Option<(u64, &str)> {
    let (number, extension) = name.split_once('.')?;
    Some((number.parse().ok().filter(|&number| number < u64::MAX)?, extension))
}

impl State {
    async fn of(storage: &Storage, root: &Location) -> Result<Self> {
        let entries = storage.list(&root.join(FOLDER), "").await?.unwrap_or_default();
        let markers = Vec::from_iter(entries.iter().filter_map(|entry| numbered(&entry.name)));
        let done =
            markers.iter().filter(|(_, kind)| *kind == "done").map(|(number, _)| *number).max();
        let done = done.unwrap_or(0);
        let (folders, files) = entries.iter().partition::<Vec<_>, _>(|entry| entry.is_folder);
        let ending = |suffix: &str| {
            let names = files.iter().map(|entry| &entry.name);
            Vec::from_iter(names.filter(|name| name.ends_with(suffix)).cloned())
        };
        Ok(Self {
            done,
            is_pending: markers.contains(&(done + 1, "json")),
            stagings: folders.iter().map(|entry| entry.name.clone()).collect(),
            movers: ending(late::MOVING),
            notes: ending(late::GONE),
            unlistings: ending(unlisting::UNLISTING),
            receipts: ending(receipt::LOADED),
        })
    }

    /// Whether the table's files may have changed since an earlier state.
    fn differs_from(&self, earlier: &Self) -> bool {
        (self.done, self.is_pending) != (earlier.done, earlier.is_pending)
            || !earlier.notes.is_empty() && self.movers != earlier.movers
    }
}

impl Staging {
    pub fn new(storage: &Storage, root: &Location) -> Self {
        let folder = root.join(FOLDER).join(&unique_name());
        Self { storage: storage.clone(), root: root.clone(), folder, is_committed: false }
    }

    /// Makes the folders that a swap needs, and lists the files that it is to delete.
    pub async fn prepare(&self, changes: &[Change]) -> Result<Prepared> {
        let journal = Journal::plan(&self.storage, &self.root, &self.folder, changes).await?;
        journal.check_deletable(&self.storage, &self.root).await?;
        self.storage.put(&self.folder.join(UNUSED), &[], IfPresent::Replace).await?;
        Ok(Prepared(journal))
    }

    /// Makes the swap that follows `version`. False if another writer has made that one, or the
    /// table was deleted.
    ///
    /// `was_deleted` is run only in doubt. It tells whether the table has left the catalog in a way
    /// that may have deleted its folder.
    pub async fn swap(
        &mut self,
        version: u64,
        Prepared(journal): Prepared,
        was_deleted: impl Future<Output = bool>,
    ) -> Result<bool> {
        let (storage, root, number) = (&self.storage, &self.root, version + 1);
        let (unused, file) = (self.folder.join(UNUSED), marker(root, number, "json"));
        let bytes = journal.to_bytes()?;
        // After an error it may be there or not, and then its files must stay.
        self.is_committed = true;
        let is_put = storage.put(&file, &bytes, IfPresent::Keep).await;
        let outcome = async {
            let is_next = State::of(storage, root).await?.done < number;
            if storage.file_status(&unused).await?.is_some() {
                return match is_put? && is_next {
                    true => journal.carry_out(storage, root, number, was_deleted).await,
                    false => Ok(false),
                };
            }
            // The staging folder is gone: a reader has carried the swap out, or DROP has deleted it.
            let is_converted = !is_next && storage.status(&root.join(LOG_FOLDER)).await?.is_some();
            if is_converted || !was_deleted.await {
                return is_put.map(|_| true);
            }
            if matches!(is_put, Ok(true)) {
                storage.delete(&file).await?;
            }
            Ok(false)
        };
        let is_swapped = outcome.await.map_err(|cause| watch::unfinished(root, &cause))?;
        tracing::debug!(
            table = without_secrets(&root.to_string()),
            number,
            is_swapped,
            "tried a swap"
        );
        self.is_committed = is_swapped;
        Ok(is_swapped)
    }

    /// Deletes what no swap has taken.
    pub async fn end(mut self) {
        if !std::mem::replace(&mut self.is_committed, true) {
            self.storage.delete_tree(&self.folder).await.ok_or_warn("a staging folder stays");
            self.storage.delete_if_empty(&self.root.join(FOLDER)).await;
        }
    }
}

/// For a statement that is cancelled.
impl Drop for Staging {
    fn drop(&mut self) {
        if !self.is_committed {
            self.storage.discard_tree(&self.folder);
        }
    }
}

/// Makes any writer that is about to swap start again, so that it sees a change to the catalog.
pub async fn fence(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<()> {
    let state = watch::finish(storage, root, registry).await?;
    if state.stagings.is_empty() {
        return Ok(());
    }
    let mut staging = Staging::new(storage, root);
    let nothing = staging.prepare(&[]).await?;
    // Whoever takes the number, no other writer can.
    staging.swap(state.done, nothing, async { false }).await?;
    staging.end().await;
    finish_pending(storage, root, registry).await
}

/// Marks a swap as done, and clears away what earlier ones have left.
async fn conclude(storage: &Storage, root: &Location, number: u64) -> Result<()> {
    storage.put(&marker(root, number, "done"), &[], IfPresent::Replace).await?;
    let folder = root.join(FOLDER);
    let listed = storage.list(&folder, "").await.ok_or_warn("what earlier swaps left stays");
    for entry in listed.flatten().unwrap_or_default() {
        let is_abandoned = age_ms(&entry.name).is_some_and(|age| age > ABANDONED_MS);
        let deleted = match numbered(&entry.name) {
            Some((other, kind)) if other < number || other == number && kind == "json" => {
                storage.delete(&folder.join(&entry.name)).await
            }
            _ if is_abandoned && entry.is_folder => {
                storage.delete_tree(&folder.join(&entry.name)).await
            }
            _ if is_abandoned => storage.delete(&folder.join(&entry.name)).await,
            _ => Ok(()),
        };
        deleted.ok_or_warn("a file of an earlier swap stays");
    }
    Ok(())
}
