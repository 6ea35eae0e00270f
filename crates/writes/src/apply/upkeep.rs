//! What VACUUM and RESTORE must do about a target's remembered deletes.

use limno_delta::{Aside, Metadata, Snapshot};
use limno_index::{Column, FileIndex};
use limno_storage::{FileKind, Location};
use limno_types::{Logged, Result};

use super::columns::START;
use super::deletes::Places;
use super::state::{FOLDER, State};
use crate::attempt::Job;
use crate::rows::assign::position_of;

pub(crate) const DELETES: Aside = Aside { folder: FOLDER, files };

fn files(metadata: &Metadata) -> Option<Vec<String>> {
    let state = State::of(metadata).ok_or_warn("the files of remembered deletes are not known")?;
    Some(state.into_iter().flat_map(State::files).collect())
}

fn locations(snapshot: &Snapshot) -> Vec<Location> {
    files(snapshot.metadata()).iter().flatten().map(|path| snapshot.root().join(path)).collect()
}

/// Fails if VACUUM has taken deletes that an earlier version remembers.
pub(crate) async fn check_restorable(
    job: &Job<'_>,
    current: &Snapshot,
    earlier: &Snapshot,
) -> Result<()> {
    let (kept, mut wanted) = (locations(current), locations(earlier));
    wanted.retain(|file| !kept.contains(file));
    Ok(job.context.tables.storage.require_all(&wanted, FileKind::Data).await?)
}

impl State {
    /// Those of the keys and of what orders the changes, if the target has them all.
    pub(super) fn positions(&self, columns: &[Column]) -> Option<(Vec<usize>, Vec<usize>)> {
        let of = |names: &[String]| -> Option<Vec<usize>> {
            names
                .iter()
                .map(|name| columns.iter().position(|it| it.physical_name == *name))
                .collect()
        };
        let order = match self.rule.scd_type {
            1 if self.rule.version_type.is_some() => Some(vec![columns.len()]),
            1 => of(&self.rule.sequence),
            _ => position_of(columns, START).map(|start| vec![start]),
        };
        of(&self.rule.keys).zip(order)
    }
}

/// Takes out what must not outlast a deleted row: the keys that format 1 remembers, and the
/// overwritten values of versions that are gone. True if that took a commit.
pub(crate) async fn clean_state(mut job: Job<'_>, table: &Snapshot) -> Result<bool> {
    let state = State::of(table.metadata())
        .ok_or_warn("what the target remembers is not cleaned")
        .flatten();
    let state = state.filter(|it| it.has_plain_keys() || it.may_have_overwritten_values());
    let Some(mut state) = state else { return Ok(false) };
    // A state that has lost a column or a file is of no use, and must not stop VACUUM.
    let Some((keys, order)) = state.positions(&table.schema().columns) else { return Ok(false) };
    let statuses = job.context.tables.storage.file_statuses(&locations(table)).await?;
    if statuses.iter().any(Option::is_none) {
        return Ok(false);
    }
    let places = Places { keys: &keys, order: &order, unstored: None };
    let operation = if state.has_plain_keys() {
        state.add_deletes(&job, places, None).await?;
        "UPGRADE APPLY CHANGES"
    } else if state.forget_erased(&mut job, places).await? {
        "CLEAN APPLY CHANGES"
    } else {
        return Ok(false);
    };
    state.save(&mut job)?;
    job.commit(operation, Vec::new(), Vec::new()).await.map(|()| true)
}
