//! Keeps a slow move from bringing back rows that a later swap has removed.
//!
//! Outside one disk, a move is a copy and then a delete. While one process's copy is under way, a
//! second can finish the same swap, and a third can overwrite its rows. The copy then lands.
//!
//! So a process first leaves a `.moving` marker, which holds its journal. A swap that removes a file
//! which is still being moved leaves a `.gone` note, a journal that only removes. The mover reads the
//! notes when its copies have ended. In case it has died, so does each statement on the table.

use std::collections::HashSet;

use limno_storage::{ErrorKind, FileKind, IfPresent, Location, Result, Storage};

use super::{FOLDER, Journal, State, age_ms, unique_name};
use crate::Registry;

pub(super) const MOVING: &str = ".moving";
pub(super) const GONE: &str = ".gone";
/// By then, the last request of a mover that died has landed or failed.
pub(super) const LANDED_MS: i64 = 3_600_000;

/// The marker of this process's moves. After a failure it stays, since a copy may yet land.
pub(super) struct Mover(Location);

impl Mover {
    pub(super) async fn announce(
        storage: &Storage,
        root: &Location,
        journal: &Journal,
    ) -> Result<Self> {
        let marker = root.join(FOLDER).join(&(unique_name() + MOVING));
        storage.put(&marker, &journal.to_bytes()?, IfPresent::Replace).await?;
        Ok(Self(marker))
    }

    /// Deletes those of the `moved` files that came too late. False if the marker has disappeared.
    pub(super) async fn end(
        self,
        storage: &Storage,
        root: &Location,
        moved: &[Location],
    ) -> Result<bool> {
        let (state, mut gone) = (State::of(storage, root).await?, HashSet::new());
        for note in read_all(storage, root, &state.notes).await? {
            gone.extend(note.removed(root)?);
        }
        let late = Vec::from_iter(moved.iter().filter(|file| gone.contains(file)).cloned());
        storage.delete_all(&late).await?;
        let mut spent = vec![self.0.clone()];
        if state.movers == [self.0.name()] {
            spent.extend(state.notes.iter().map(|name| root.join(FOLDER).join(name)));
        }
        storage.delete_all(&spent).await?;
        Ok(state.movers.iter().any(|name| name == self.0.name()))
    }
}

/// Files that are about to be removed, and that some process is still moving in.
#[derive(Default)]
pub struct Stragglers(Vec<Journal>);

impl Stragglers {
    /// Comes before the removal of the files that pass the test.
    pub async fn find(
        storage: &Storage,
        root: &Location,
        is_removed: impl Fn(&Location) -> bool,
    ) -> Result<Self> {
        let (state, mut notes) = (State::of(storage, root).await?, Vec::new());
        for moving in read_all(storage, root, &state.movers).await? {
            notes.extend(moving.undoing(root, &is_removed)?);
        }
        Ok(Self(notes))
    }

    /// Comes after it. What has landed by now is deleted here, and the rest by the notes' readers.
    pub async fn bury(self, storage: &Storage, root: &Location) -> Result<()> {
        for note in self.0 {
            let file = root.join(FOLDER).join(&(unique_name() + GONE));
            storage.put(&file, &note.to_bytes()?, IfPresent::Replace).await?;
            storage.delete_all(&note.removed(root)?).await?;
        }
        Ok(())
    }
}

/// Deletes the files that have come back. False if there were none.
pub(super) async fn sweep(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
    state: &State,
) -> Result<bool> {
    let mut recent = state.notes.clone();
    recent.retain(|name| age_ms(name).is_some_and(|age| age < LANDED_MS));
    let mut has_found = false;
    for note in read_all(storage, root, &recent).await? {
        has_found |= note.within_table(root, registry).await.remove_old(storage, root).await?;
    }
    Ok(has_found)
}

/// Those that are still there.
pub(super) async fn read_all(
    storage: &Storage,
    root: &Location,
    names: &[String],
) -> Result<Vec<Journal>> {
    let mut journals = Vec::new();
    for name in names {
        let file = root.join(FOLDER).join(name);
        match storage.read(&file, FileKind::Log).await {
            Err(cause) if cause.kind == ErrorKind::NotFound => {}
            bytes => journals.push(Journal::parse(&file, &bytes?)?),
        }
    }
    Ok(journals)
}
