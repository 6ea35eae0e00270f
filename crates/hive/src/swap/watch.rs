//! A reader's side of swaps: it finishes one that is under way, and notices any that follows.

use limno_storage::{Error, ErrorKind, FileKind, Location, Result, Storage};

use super::{Journal, State, marker};
use crate::Registry;
use crate::folder::{STREAM_LOG, stream_output};

/// Tries at a swap that several processes carry out at once, each taking files from under the rest.
const ATTEMPTS: usize = 5;

/// Folders that may be a table's, each with its number of swaps.
#[derive(Debug)]
pub(crate) struct Watch(Vec<(Location, u64)>);

impl Watch {
    pub(crate) async fn on(
        storage: &Storage,
        root: &Location,
        registry: Option<&dyn Registry>,
    ) -> Result<Self> {
        Ok(Self(vec![(root.clone(), settle(storage, root, registry).await?)]))
    }

    /// For a path that may name a part of a table, by a partition's folder or a glob.
    pub(crate) async fn around(storage: &Storage, path: &Location) -> Result<Self> {
        let is_part = |own: &&Location| own.name().contains(['=', '*', '?', '[']);
        let mut watched = Vec::new();
        for folder in Vec::from_iter(std::iter::successors(Some(path.clone()), |own| {
            Some(own).filter(is_part)?.parent()
        })) {
            // A user may have no right to the folders above.
            match State::of(storage, &folder).await {
                Ok(State { is_pending: true, .. }) => {
                    watched.push((folder.clone(), finish(storage, &folder, None).await?))
                }
                Ok(State { done, .. }) => watched.push((folder, done)),
                Err(cause) if folder == *path => return Err(cause),
                Err(_) => {}
            }
        }
        Ok(Self(watched))
    }

    pub(crate) fn version(&self) -> u64 {
        self.0.first().map_or(0, |(_, version)| *version)
    }

    pub(crate) async fn check(&self, storage: &Storage) -> Result<()> {
        for (root, done) in &self.0 {
            if State::of(storage, root).await? != (State { done: *done, is_pending: false }) {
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
    if storage.status(&root.join("_delta_log")).await?.is_some() {
        return Err(Error::statement(format!(
            "{root} holds a Delta table, and the catalog has it as a Hive table. Run CONVERT TO \
             DELTA on the table's name, which corrects the catalog"
        )));
    }
    if storage.status(&root.join(STREAM_LOG)).await?.is_some() {
        return Err(stream_output(root));
    }
    finish(storage, root, registry).await
}

async fn finish(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<u64> {
    let mut failures = 0;
    loop {
        let state = State::of(storage, root).await?;
        if !state.is_pending {
            return Ok(state.done);
        }
        let file = marker(root, state.done + 1, "json");
        let attempt = async {
            let journal = Journal::parse(&file, &storage.read(&file, FileKind::Log).await?)?;
            // Once that swap is done, a late writer may put a void journal under its number.
            if State::of(storage, root).await? != state {
                return Ok(());
            }
            journal.check(storage, root, registry).await?;
            journal.carry_out(storage, root, state.done + 1).await
        };
        match attempt.await {
            Err(cause) if failures == ATTEMPTS => return Err(unfinished(root, &cause)),
            outcome => failures += usize::from(outcome.is_err()),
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
