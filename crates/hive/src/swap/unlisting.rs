//! Keeps the rows that a rival writes into a partition just as it leaves the catalog.
//!
//! No catalog can drop a partition only if its folder is empty. So the statement that emptied some
//! looks at their folders again afterwards, and lists those that have files. In case it dies first,
//! it leaves an `.unlisting` note, a journal that only names them, and the next statement looks.

use std::collections::HashSet;

use limno_storage::{IfPresent, Location, Result, Storage};
use limno_types::Logged;

use super::late::{LANDED_MS, read_all};
use super::{FOLDER, Journal, State, age_ms, unique_name};
use crate::{Registry, data_files};

pub(super) const UNLISTING: &str = ".unlisting";

/// Comes before some partitions, each with its folder, are dropped for being empty. Gives the note.
pub async fn announce_unlisting(
    storage: &Storage,
    root: &Location,
    table_id: Option<&str>,
    partitions: Vec<(Vec<String>, Location)>,
) -> Result<Location> {
    let journal = Journal::naming(root, table_id.unwrap_or_default(), partitions);
    let note = root.join(FOLDER).join(&(unique_name() + UNLISTING));
    storage.put(&note, &journal.to_bytes()?, IfPresent::Replace).await.map(|_| note)
}

/// Comes before a partition is dropped with its files in place, which a note would undo.
pub async fn forget_unlistings(storage: &Storage, root: &Location) -> Result<()> {
    let names = State::of(storage, root).await?.unlistings;
    let notes = Vec::from_iter(names.iter().map(|name| root.join(FOLDER).join(name)));
    storage.delete_all(&notes).await
}

pub(super) async fn relist(
    storage: &Storage,
    root: &Location,
    registry: &dyn Registry,
    name: &String,
) -> Result<()> {
    let note = read_all(storage, root, std::slice::from_ref(name)).await?.pop();
    let id = registry.table_id().unwrap_or_default();
    let Some(note) = note.filter(|note| note.staging == id) else { return Ok(()) };
    let listed = HashSet::<Vec<String>>::from_iter(registry.partitions().await?);
    let (mut refilled, mut is_awaited) = (Vec::new(), false);
    for (values, folder) in note.within_table(root, None).await.partitions(root)? {
        if listed.contains(&values) {
            // The note's writer may be alive, and about to drop it.
            is_awaited |= age_ms(name).is_some_and(|age| age < LANDED_MS);
        } else if !data_files(storage, &folder).await?.is_empty() {
            refilled.push((values, folder));
        }
    }
    if !refilled.is_empty() {
        registry.add(refilled).await?;
    }
    if !is_awaited {
        storage.delete(&root.join(FOLDER).join(name)).await.ok_or_debug("a spent note stays");
    }
    Ok(())
}
