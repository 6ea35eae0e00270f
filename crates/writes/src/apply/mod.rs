//! APPLY CHANGES: reconciles a table with changes that may come late, twice and in any order.
//!
//! The `source`'s changes are read once. What the target and its `state` hold for the same keys is
//! looked up, `timeline` decides key by key what must change, and `edits` writes that. Where a row
//! can be made of several changes, `fold` decides instead, with the `ledger` of those.
//!
//! Rows wait between those steps in spools. They are decided one `part` at a time: `ranges` cuts
//! them into ranges of keys that fit in memory, and `long_keys` cuts up a key that alone does not.

mod batch;
mod cells;
mod columns;
mod contradictions;
mod decided;
mod deletes;
mod digest;
mod edits;
mod erased;
mod events;
mod facts;
mod fold;
mod folding;
mod forgotten;
mod ledger;
mod long_keys;
mod mapping;
mod part;
mod ranges;
mod reconcile;
mod search;
mod sieve;
mod slices;
mod source;
mod state;
mod stored;
mod sweeps;
mod timeline;
mod upkeep;

use std::sync::{Mutex, PoisonError};

use limno_delta::{Follower, Snapshot};
use limno_exec::rows::Rows;
use limno_plan::{Apply, Creation, NewTable, Write};
use limno_resolver::Context;
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Result};

pub(super) use self::forgotten::forget_keys;
use self::source::{Source, follower};
pub use self::state::PROPERTY as STATE_PROPERTY;
use self::state::State;
pub(super) use self::upkeep::{DELETES, check_restorable, clean_state};
use crate::attempt::{Gate, Job};
use crate::create::{self, Filler};

/// Numbers of rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Applied {
    inserted: u64,
    updated: u64,
    deleted: u64,
    ignored: u64,
}

/// The changes of one attempt.
struct Changes<'a> {
    apply: &'a Apply,
    source: Source,
    /// Set once they are committed, with the table that took them.
    outcome: Mutex<Option<(Applied, Follower)>>,
}

pub(super) async fn run(
    context: &Context,
    write: &Write,
    gate: &Gate,
    apply: &Apply,
    before: &mut Option<Applied>,
) -> Result<Rows> {
    let mut target = match exists(context, write).await? {
        true => Some(Job::open(context, write, gate).await?.0),
        false => None,
    };
    let is_repeat = match &mut target {
        // After a conflict over the purge, the target has this very statement's txnVersion.
        Some(job) if before.is_none() => job.is_repeat().await?,
        _ => false,
    };
    if is_repeat && !apply.purges {
        return Applied::default().rows();
    }
    let metadata = target.as_ref().map(|job| job.transaction.metadata());
    let state = metadata.map(State::of).transpose()?.flatten();
    let source = Source::open(context, write, apply, target.as_ref(), state.as_ref()).await?;
    let purge = source.purge(context, write, gate, apply).await?;
    if let Some(job) = target.as_ref().filter(|_| is_repeat) {
        // It finishes an interrupted purge, which must take no row that has not been applied.
        if let Some(purge) = purge.filter(|_| source.is_spent) {
            purge.run(&follower(job, apply), false).await?;
        }
        return Applied::default().rows();
    }
    if target.is_none() && source.has_no_types(context, apply).await? {
        return Applied::default().rows();
    }
    let changes = Changes { apply, source, outcome: Mutex::default() };
    match target {
        Some(job) => changes.fill(job).await?,
        None => {
            let columns = columns::new_columns(apply, &changes.source)?;
            let table = NewTable { columns, ..NewTable::new(Creation::IfNotExists) };
            create::run(context, write, gate, &table, Some(&changes)).await?;
        }
    }
    let now = changes.outcome.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (now, target) =
        now.ok_or_else(|| Error::new(ErrorKind::Conflict, "the target was created meanwhile"))?;
    let total = before.map_or(now, |before| before.and(now));
    if let Some(purge) = purge {
        *before = Some(total);
        purge.run(&target, total.is_any()).await?;
    }
    total.rows()
}

async fn exists(context: &Context, write: &Write) -> Result<bool> {
    match context.names.path_of(&write.table.name).await? {
        Some((_, path)) => {
            Ok(Snapshot::exists(&context.tables.storage, &Location::parse(&path)?).await?)
        }
        None => match context.resolve(&write.table.name, &Default::default()).await {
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

    fn is_any(self) -> bool {
        self.inserted + self.updated + self.deleted + self.ignored > 0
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
