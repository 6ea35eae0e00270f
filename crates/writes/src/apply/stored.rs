//! What the target has for the keys that a run concerns.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use limno_exec::rules::{Limits, Planning};
use limno_exec::scan::{Batches, Pieces};
use limno_exec::spill::{Room, Spool};
use limno_functions::in_resolved_keys;
use limno_storage::{spawned, threads};
use limno_types::{Error, Result};

use super::edits::picks_at;
use super::events::{Encoding, unnamed};
use super::mapping::Mapping;
use super::part::PILES;
use super::ranges::{as_one, fits};
use super::search::{search, with_digest};
use super::sieve::Sieve;
use super::state::State;
use super::sweeps::{Seen, Sweeps, tie};
use crate::attempt::Job;
use crate::target::Target;
use crate::target::picks::Picks;

pub(super) struct Stored {
    /// `None` if nothing in it can matter.
    pub(super) target: Option<Target>,
    /// The changes and what was found, as a `Part` has them.
    pub(super) piles: [Spool; PILES],
    /// The rows that a truncation removes. They are not among the others.
    pub(super) truncated: Picks,
}

/// How the rows that matter are told from the others: by file, in the scan, and after it.
#[derive(Default)]
struct Choice {
    limits: Limits,
    filter: Option<Expr>,
    sieve: Option<Sieve>,
}

impl Stored {
    pub(super) async fn look_up(
        job: &mut Job<'_>,
        room: &Room,
        mapping: &Mapping,
        changes: Spool,
        (state, sweeps): (&State, &mut Sweeps),
    ) -> Result<Self> {
        let (rule, schema) = (&mapping.rule, job.transaction.schema().clone());
        let truncation = sweeps.newest().filter(|_| !rule.from_snapshots && sweeps.has_newer());
        let has_snapshot = rule.from_snapshots && sweeps.brought.last().is_some();
        let is_idle = changes.rows() == 0 && truncation.is_none() && !has_snapshot;
        let [mut rows, mut deletes, mut entries] = [room; 3].map(Spool::new);
        let Some(table) = job.base.clone().filter(|_| !is_idle) else {
            let (piles, truncated) = ([changes, rows, deletes, entries], Picks::default());
            return Ok(Self { target: None, piles, truncated });
        };
        // A row that outlives a truncation loses the values that it had kept from before it.
        let takes_all_keys = has_snapshot || truncation.is_some() && rule.folds();
        let is_in_order = has_snapshot && sweeps.are_in_order();
        let mut target = Target::new(table);
        let truncated = match truncation.filter(|_| !rule.hides_sequence()) {
            Some(sequence) => rows_before(job, &mut target, mapping, sequence).await?,
            None => Picks::default(),
        };
        let changes = Arc::new(changes);
        let choice = match mapping.end {
            Some(end) if is_in_order => Choice::passing(named(mapping, end).is_null()),
            _ if takes_all_keys => Choice::default(),
            _ => Choice::of_keys(room, mapping, &changes).await?,
        };
        let found = target.search(job, choice.limits).await?;
        let pieces = target.addressed_as(&schema, truncated.rest_of(&found.all()), found.request);
        let batches = read_rows(job, mapping, pieces, choice.filter).await?;
        rows = rows.filled(sifted(batches, choice.sieve)).await?;
        if has_snapshot && mapping.end.is_some() && sweeps.known.last().is_none() {
            sweeps.adopt(starts_and_ends(mapping, &rows)?);
        }
        if !is_in_order && state.deletes.len() + state.ledger.len() > 0 {
            let stored = Arc::new(rows);
            let mut keys = columns_of(&changes, mapping.keys.clone());
            if takes_all_keys {
                keys = keys.chain(columns_of(&stored, (0..mapping.keys.len()).collect())).boxed();
            }
            let places = mapping.places();
            let files = [state.all_deletes(job, places)?, state.all_entries(job, mapping)?];
            [deletes, entries] =
                search(room, state.digested(job, places, keys, with_digest), files).await?;
            rows = unshared(stored)?;
        }
        let piles = [unshared(changes)?, rows, deletes, entries];
        Ok(Self { target: Some(target), piles, truncated })
    }
}

impl Choice {
    fn passing(filter: Expr) -> Self {
        let limits = Limits { filters: vec![filter.clone()], ..Limits::default() };
        Self { limits, filter: Some(filter), sieve: None }
    }

    async fn of_keys(room: &Room, mapping: &Mapping, changes: &Arc<Spool>) -> Result<Self> {
        let (keys, memory) = (columns_of(changes, mapping.keys.clone()), room.share());
        if changes.rows() > 0 && !fits(changes, &memory) {
            let sieve = Sieve::of(room, mapping, keys, changes.rows()).await?;
            let filters = sieve.bounds.iter().flat_map(|(key, lowest, highest)| {
                let key = named(mapping, *key);
                [key.clone().gt_eq(lit(lowest.clone())), key.lt_eq(lit(highest.clone()))]
            });
            let limits = Limits { filters: filters.collect(), ..Limits::default() };
            return Ok(Self { limits, filter: None, sieve: Some(sieve) });
        }
        let Some(keys) = as_one(keys.try_collect().await?)? else {
            return Ok(Self::passing(lit(false)));
        };
        let names = Vec::from_iter(mapping.keys.iter().map(|&key| named(mapping, key)));
        let filter = Some(in_resolved_keys(names.clone(), keys.columns(), false)?);
        let keys = names.into_iter().zip(keys.columns().to_vec()).collect();
        Ok(Self { limits: Limits { keys, ..Limits::default() }, filter, sieve: None })
    }
}

fn named(mapping: &Mapping, column: usize) -> Expr {
    ident(mapping.schema.columns[column].name.to_lowercase())
}

fn columns_of(pile: &Arc<Spool>, columns: Vec<usize>) -> Batches {
    pile.clone().stream().map(move |rows| Ok(rows?.project(&columns)?)).boxed()
}

fn unshared(pile: Arc<Spool>) -> Result<Spool> {
    Arc::into_inner(pile).ok_or_else(|| Error::internal("a pile is still being read"))
}

fn sifted(batches: Batches, sieve: Option<Sieve>) -> Batches {
    let Some(sieve) = sieve.map(Arc::new) else { return batches };
    let jobs = batches.map_ok(move |rows| {
        let sieve = sieve.clone();
        spawned(async move { sieve.sift(&rows) })
    });
    jobs.try_buffered(2 * threads()).boxed()
}

fn starts_and_ends(mapping: &Mapping, stored: &Spool) -> Result<Seen> {
    let mut seen = Seen::default();
    for number in 0..stored.batch_count() {
        for values in stored.batch(number)?.columns()[mapping.keys.len()..][..2].chunks(1) {
            seen.add(mapping, values)?;
        }
    }
    Ok(seen)
}

/// Some columns of the rows at some addresses, and where each of those is among them.
pub(super) async fn values_at(
    job: &Job<'_>,
    target: &Target,
    addresses: &ArrayRef,
    columns: &[usize],
) -> Result<(RecordBatch, Vec<Option<usize>>)> {
    let (schema, positions) = (job.transaction.schema(), picks_at(addresses).positions());
    let pieces = target.addressed_as(schema, positions, Default::default());
    let with_address = [columns, &[schema.columns.len()]].concat();
    let mut values = job.context.collect(plan(pieces, None, &with_address)?).await?;
    let found = values.remove_column(columns.len());
    let found: HashMap<i64, usize> =
        found.as_primitive::<Int64Type>().values().iter().copied().zip(0..).collect();
    let wanted = addresses.as_primitive::<Int64Type>().values();
    Ok((values, wanted.iter().map(|address| found.get(address).copied()).collect()))
}

/// The stored rows, with the columns that a `Part` has for them.
async fn read_rows(
    job: &Job<'_>,
    mapping: &Mapping,
    pieces: Pieces,
    filter: Option<Expr>,
) -> Result<Batches> {
    let address = job.transaction.schema().columns.len();
    let order = mapping.order.iter().filter(|_| mapping.unstored_order().is_none());
    let mut wanted = mapping.keys.clone();
    wanted.extend(order.chain(&mapping.end).chain([&address]));
    if mapping.rule.folds() {
        wanted.extend(mapping.contents());
    }
    let (mut columns, mut places) = (Vec::new(), Vec::new());
    for column in wanted {
        places.push(columns.iter().position(|it| *it == column).unwrap_or(columns.len()));
        columns.extend((!columns.contains(&column)).then_some(column));
    }
    let (_, batches) = job.context.batches(plan(pieces, filter, &columns)?).await?;
    let (keys, unstored) = (mapping.keys.len(), mapping.unstored_order().map(|it| it.data_type()));
    let arranged = batches.map(move |rows| {
        let (_, mut columns, count) = rows?.project(&places)?.into_parts();
        // Rows that do not show their order count as older than all that this run can bring.
        if let Some(data_type) = &unstored {
            columns.insert(keys, new_null_array(data_type, count));
        }
        unnamed(columns)
    });
    Ok(arranged.boxed())
}

/// Some columns of every row. The address comes after the table's own.
pub(super) async fn all_rows(
    job: &mut Job<'_>,
    target: &mut Target,
    columns: &[usize],
) -> Result<Batches> {
    let (all, schema) = (target.pick(job, None).await?, job.transaction.schema());
    let pieces = target.addressed_as(schema, all.positions(), Default::default());
    let (_, batches) = job.context.batches(plan(pieces, None, columns)?).await?;
    Ok(batches)
}

/// The rows that are older than a truncation. Only their order is read, and none of it is held.
async fn rows_before(
    job: &mut Job<'_>,
    target: &mut Target,
    mapping: &Mapping,
    truncation: &[u8],
) -> Result<Picks> {
    let columns = [&mapping.order[..], &[job.transaction.schema().columns.len()]].concat();
    let mut batches = all_rows(job, target, &columns).await?;
    let (order, mut picks) = (Encoding::of(mapping, &mapping.order)?, Picks::default());
    while let Some(mut rows) = batches.try_next().await? {
        let addresses = rows.remove_column(mapping.order.len());
        let addresses = addresses.as_primitive::<Int64Type>().values();
        for (sequence, address) in order.encode(rows.columns())?.iter().zip(addresses) {
            if sequence.data() == truncation {
                return Err(tie(mapping, truncation)?);
            }
            _ = sequence.data() < truncation && picks.insert(*address);
        }
    }
    Ok(picks)
}

/// Some columns of the rows that pass a filter.
fn plan(pieces: Pieces, filter: Option<Expr>, columns: &[usize]) -> Result<LogicalPlan> {
    let relation = pieces.relation()?;
    let (all, mut plan) = (relation.columns(), LogicalPlanBuilder::from(relation.plan));
    if let Some(filter) = filter {
        plan = plan.filter(filter)?;
    }
    Ok(plan.project(columns.iter().map(|&n| all[n].clone()))?.build()?)
}
