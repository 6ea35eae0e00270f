//! Swaps staged files into a table, so that old and new rows are never both counted.
//!
//! Swaps are numbered. Creating `N.json` in the table's `.limno_swap` folder, if it is absent,
//! commits one. Its steps can be repeated, so whoever next finds it carries it out, be its writer
//! alive or not. An empty `N.done` then takes its place. A reader notes the number before it lists
//! anything, and starts again if that has changed by the end.

mod journal;
mod watch;

use limno_storage::{IfPresent, Location, Result, Storage};

use self::journal::Journal;
pub(crate) use self::watch::Watch;
pub use self::watch::settle;

/// Hive, Spark and Trino skip a name that starts with a dot.
const FOLDER: &str = ".limno_swap";
/// In a staging folder, until its swap has been carried out.
const UNUSED: &str = "_unused";
/// Staging folders of this age are from writers that died.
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct State {
    done: u64,
    /// Whether the next swap is committed and not yet carried out.
    is_pending: bool,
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
        Ok(Self { done, is_pending: markers.contains(&(done + 1, "json")) })
    }
}

impl Staging {
    pub fn new(storage: &Storage, root: &Location) -> Self {
        let name = format!("{}-{}", chrono::Utc::now().timestamp_millis(), uuid::Uuid::new_v4());
        let folder = root.join(FOLDER).join(&name);
        Self { storage: storage.clone(), root: root.clone(), folder, is_committed: false }
    }

    /// Makes the folders that a swap needs, and lists the files that it is to delete.
    pub async fn prepare(&self, changes: &[Change]) -> Result<Prepared> {
        Journal::plan(&self.storage, &self.root, &self.folder, changes).await.map(Prepared)
    }

    /// Makes the swap that follows `version`. False if another writer has made that one.
    pub async fn swap(&mut self, version: u64, Prepared(journal): Prepared) -> Result<bool> {
        let (storage, root, number) = (&self.storage, &self.root, version + 1);
        let (unused, own) = (self.folder.join(UNUSED), marker(root, number, "json"));
        storage.put(&unused, &[], IfPresent::Replace).await?;
        let bytes = journal.to_bytes()?;
        // After an error it may be there or not, and then its files must stay.
        self.is_committed = true;
        let is_put = storage
            .put(&own, &bytes, IfPresent::Keep)
            .await
            .map_err(|cause| watch::unfinished(root, &cause))?;
        let outcome = async {
            if is_put && State::of(storage, root).await?.done < number {
                return journal.carry_out(storage, root, number).await.map(|()| true);
            }
            // Either a reader has carried it out already, or its number had been used before.
            Ok(storage.status(&unused).await?.is_none())
        };
        let is_swapped = outcome.await.map_err(|cause| watch::unfinished(root, &cause))?;
        self.is_committed = is_swapped;
        Ok(is_swapped)
    }

    /// Deletes what no swap has taken.
    pub async fn end(mut self) {
        if !std::mem::replace(&mut self.is_committed, true) {
            _ = self.storage.delete_tree(&self.folder).await;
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

/// Marks a swap as done, and clears away what earlier ones have left.
async fn conclude(storage: &Storage, root: &Location, number: u64) -> Result<()> {
    storage.put(&marker(root, number, "done"), &[], IfPresent::Replace).await?;
    let (folder, now) = (root.join(FOLDER), chrono::Utc::now().timestamp_millis());
    for entry in storage.list(&folder, "").await.ok().flatten().unwrap_or_default() {
        let started = entry.name.split_once('-').and_then(|(time, _)| time.parse::<i64>().ok());
        _ = match numbered(&entry.name) {
            Some((other, kind)) if other < number || other == number && kind == "json" => {
                storage.delete(&folder.join(&entry.name)).await
            }
            _ if started.is_some_and(|time| time < now - ABANDONED_MS) => {
                storage.delete_tree(&folder.join(&entry.name)).await
            }
            _ => Ok(()),
        };
    }
    Ok(())
}
