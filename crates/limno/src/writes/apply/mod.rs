//! APPLY CHANGES: reconciles a table with changes that may come late, twice and in any order.
//!
//! The `source`'s changes are held in memory. What the target and its `state` hold for the same
//! keys is looked up, `timeline` decides key by key what must change, and `reconcile` writes that.

mod contradictions;
mod events;
mod mapping;
mod reconcile;
mod source;
mod state;
mod stored;
mod timeline;

use std::sync::{Mutex, PoisonError};

use limno_delta::Snapshot;
use limno_storage::{ErrorKind, Location};

use self::source::Source;
pub(crate) use self::state::PROPERTY as STATE_PROPERTY;
use self::state::State;
use super::{Gate, Job, create};
use crate::catalog::by_path;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::output::Rows;
use crate::sql::{Apply, Creation, NewTable, Write};

/// Numbers of rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Applied {
    inserted: u64,
    updated: u64,
    deleted: u64,
    ignored: u64,
}

/// The changes of one attempt.
pub(super) struct Changes<'a> {
    apply: &'a Apply,
    source: Source,
    /// Set once they are committed.
    outcome: Mutex<Option<Applied>>,
}

pub(super) async fn run(
    context: &Context,
    write: &Write,
    gate: &Gate,
    apply: &Apply,
    before: &mut Option<Applied>,
) -> Result<Rows> {
    let target = match exists(context, write).await? {
        true => Some(Job::open(context, write, gate).await?.0),
        false => None,
    };
    let metadata = target.as_ref().map(|job| job.transaction.metadata());
    let state = metadata.map(State::of).transpose()?.flatten();
    let source = Source::open(context, write, apply, target.as_ref(), state.as_ref()).await?;
    let purge = source.purge(context, write, gate, apply).await?;
    if target.is_none() && source.has_no_types(context, apply).await? {
        return Applied::default().rows();
    }
    let changes = Changes { apply, source, outcome: Mutex::default() };
    match target {
        Some(job) => changes.apply(job).await?,
        None => {
            let columns = mapping::new_columns(context, apply, &changes.source.rows)?;
            let table = NewTable { columns, ..NewTable::new(Creation::IfNotExists) };
            create::run(context, write, gate, &table, Some(&changes)).await?;
        }
    }
    let now = changes.outcome.into_inner().unwrap_or_else(PoisonError::into_inner);
    let now =
        now.ok_or_else(|| Error::new(ErrorKind::Conflict, "the target was created meanwhile"))?;
    let total = before.map_or(now, |before| before.and(now));
    if let Some(purge) = purge {
        *before = Some(total);
        source::purge(purge).await?;
    }
    total.rows()
}

async fn exists(context: &Context, write: &Write) -> Result<bool> {
    match by_path(&write.table.name) {
        Some((_, path)) => {
            Ok(Snapshot::exists(&context.tables.storage, &Location::parse(&path)?).await?)
        }
        None => match context.resolve(&write.table.name, &Default::default()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            resolved => resolved.map(|_| true),
        },
    }
}

impl Applied {
    fn rows(self) -> Result<Rows> {
        let numbers = [
            ("num_inserted_rows", self.inserted),
            ("num_updated_rows", self.updated),
            ("num_deleted_rows", self.deleted),
            ("num_ignored_rows", self.ignored),
        ];
        Rows::numbers(&numbers.map(|(name, number)| (name, Some(number))), true)
    }

    fn and(self, other: Self) -> Self {
        Self {
            inserted: self.inserted + other.inserted,
            updated: self.updated + other.updated,
            deleted: self.deleted + other.deleted,
            ignored: self.ignored + other.ignored,
        }
    }
}
