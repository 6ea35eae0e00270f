//! A reader's side of swaps: it finishes one that is under way, and notices any that follows.

use std::sync::Arc;

use limno_storage::{Error, ErrorKind, FileKind, Location, Result, Storage};
use limno_types::Logged;

use super::late::sweep;
use super::promise::fulfil_for;
use super::unlisting::relist;
use super::{Journal, LOG_FOLDER, State, marker};
use crate::Registry;
use crate::folder::{STREAM_LOG, stream_output};

/// Tries at a swap that several processes carry out at once, each taking files from under the rest.
const ATTEMPTS: usize = 5;

#[derive(Debug)]
pub(crate) struct Watch {
    /// Folders that may be a table's, each as it was at first.
    folders: Vec<(Location, State)>,
    registry: Option<Arc<dyn Registry>>,
}

impl Watch {
    pub(crate) async fn on(
        storage: &Storage,
        root: &Location,
        registry: Option<Arc<dyn Registry>>,
    ) -> Result<Self> {
        let state = settled(storage, root, registry.as_deref()).await?;
        Ok(Self { folders: vec![(root.clone(), state)], registry })
    }

    /// For a path that may name a part of a table, by a partition's folder or a glob.
    pub(crate) async fn around(storage: &Storage, path: &Location) -> Result<Self> {
        let is_part = |location: &&Location| location.name().contains(['=', '*', '?', '[']);
        let mut watched = Vec::new();
        for folder in Vec::from_iter(std::iter::successors(Some(path.clone()), |location| {
            Some(location).filter(is_part)?.parent()
        })) {
            // A user may have no right to the folders above.
            match State::of(storage, &folder).await {
                Ok(state) if state.is_pending || !state.notes.is_empty() => {
                    watched.push((folder.clone(), finish(storage, &folder, None).await?))
                }
                Ok(state) => watched.push((folder, state)),
                Err(cause) if folder == *path => return Err(cause),
                unreadable => _ = unreadable.ok_or_debug("a folder above the path is not watched"),
            }
        }
        Ok(Self { folders: watched, registry: None })
    }

    pub(crate) fn version(&self) -> u64 {
        self.folders.first().map_or(0, |(_, state)| state.done)
    }

    pub(crate) async fn check(&self, storage: &Storage) -> Result<()> {
        for (root, earlier) in &self.folders {
            let is_swept = sweep(storage, root, self.registry.as_deref(), earlier).await?;
            if is_swept || State::of(storage, root).await?.differs_from(earlier) {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    format!("{root} was written while it was being read. Run the statement again"),
                ));
            }
        }
        Ok(())
    }
}

/// Finishes any swap that is under way in a catalog's table, and gives the number of its swaps.
pub async fn settle(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<u64> {
    Ok(settled(storage, root, registry).await?.done)
}

/// The same for a folder that may be no table's.
pub async fn finish_pending(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<()> {
    finish(storage, root, registry).await.map(drop)
}

async fn settled(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<State> {
    if storage.status(&root.join(STREAM_LOG)).await?.is_some() {
        return Err(stream_output(root));
    }
    let mut state = finish(storage, root, registry).await?;
    if let Some(registry) = registry
        && let Some(id) = registry.table_id()
        && state.stagings.iter().any(|name| name == id)
    {
        state = fulfil_for(storage, root, registry, id).await?;
    }
    if let Some(registry) = registry {
        for name in &state.unlistings {
            relist(storage, root, registry, name).await?;
        }
    }
    // This comes last. A writer that sees no log then has a number from before any conversion.
    check_no_log(storage, root).await.map(|()| state)
}

async fn check_no_log(storage: &Storage, root: &Location) -> Result<()> {
    match storage.status(&root.join(LOG_FOLDER)).await? {
        None => Ok(()),
        Some(_) => Err(Error::statement(format!(
            "{root} holds a Delta table, and the catalog has it as a Hive table. Run CONVERT TO \
             DELTA on the table's name, which corrects the catalog"
        ))),
    }
}

pub(super) async fn finish(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<State> {
    let mut failures = 0;
    loop {
        let state = State::of(storage, root).await?;
        if !state.is_pending {
            return sweep(storage, root, registry, &state).await.map(|_| state);
        }
        let file = marker(root, state.done + 1, "json");
        let attempt = async {
            let journal = Journal::parse(&file, &storage.read(&file, FileKind::Log).await?)?;
            // Once that swap is done, a late writer may put a void journal under its number.
            if State::of(storage, root).await?.differs_from(&state) {
                return Ok(());
            }
            // Another engine's conversion has taken the files as they were.
            if !journal.makes_log() {
                check_no_log(storage, root).await?;
            }
            journal.check(storage, root, registry).await?;
            journal.carry_out(storage, root, state.done + 1, async { false }).await.map(drop)
        };
        match attempt.await {
            Err(cause) if failures == ATTEMPTS => return Err(unfinished(root, &cause)),
            outcome => {
                failures += usize::from(outcome.ok_or_debug("a swap is tried again").is_none())
            }
        }
    }
}

pub(super) fn unfinished(root: &Location, cause: &Error) -> Error {
    let kind = if cause.kind == ErrorKind::Conflict { ErrorKind::System } else { cause.kind };
    Error::new(
        kind,
        format!(
            "a write to {root} may be committed, and is not finished: {cause}. The next statement \
             that can write there will finish it"
        ),
    )
}
