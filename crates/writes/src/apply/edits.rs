//! Writes what has been decided to the target.

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use limno_exec::operators::KnownRowsExec;
use limno_exec::relation::Relation;
use limno_exec::spill::{Room, Spool, bytes_of};
use limno_plan::build::{bound, call, column, join, null, select};
use limno_plan::{Ident, JoinCondition, JoinKind};
use limno_types::Result;

use super::part::Part;
use super::ranges::{Ranges, as_one, drained};
use crate::attempt::Job;
use crate::rows::shape::{Fields, NewRows, Shape, Value};
use crate::sink::Sink;
use crate::target::edit::Edit;
use crate::target::picks::Picks;
use crate::target::{ADDRESS, Target, row_id};

/// Rows are written by one query for each so many bytes, as far as the limit allows.
const FEWEST_CHUNK_BYTES: usize = 1 << 20;
const MOST_CHUNK_BYTES: usize = 256 << 20;

/// Values for some of the target's columns, by their positions.
pub(super) type Columns = Vec<(usize, ArrayRef)>;

/// For one part. The numbers are those of its stored rows.
pub(super) struct Edits {
    pub(super) inserted: Columns,
    pub(super) replaced: (Vec<u32>, Columns),
    /// Versions that get a new end, and keep all else.
    pub(super) ended: (Vec<u32>, Columns),
    pub(super) removed: Vec<u32>,
}

/// The edits of all parts. A column's name says which of the target's it is for.
pub(super) struct Pending {
    room: Room,
    inserted: Spool,
    /// These two begin with the address of a stored row.
    replaced: Spool,
    ended: Spool,
    updated: Picks,
    pub(super) removed: Picks,
}

/// The stored rows that new ones take the places of.
struct Old {
    rows: Relation,
    keeps_values: bool,
}

pub(super) fn taken(values: &ArrayRef, rows: &[u32]) -> Result<ArrayRef> {
    Ok(take(values, &UInt32Array::from(rows.to_vec()), None)?)
}

pub(super) fn picks_at(addresses: &ArrayRef) -> Picks {
    let mut picks = Picks::default();
    addresses.as_primitive::<Int64Type>().values().iter().for_each(|it| _ = picks.insert(*it));
    picks
}

fn name(position: usize) -> String {
    format!("column {position}")
}

fn named(addresses: Option<ArrayRef>, columns: Columns) -> Result<RecordBatch> {
    let addresses = addresses.map(|addresses| (ADDRESS.to_owned(), addresses, true));
    let columns = columns.into_iter().map(|(position, values)| (name(position), values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(addresses.into_iter().chain(columns))?)
}

impl Pending {
    pub(super) fn new(room: &Room) -> Self {
        let [inserted, replaced, ended] = [room; 3].map(Spool::new);
        let (updated, removed) = Default::default();
        Self { room: room.clone(), inserted, replaced, ended, updated, removed }
    }

    pub(super) fn add(&mut self, part: &Part, edits: Edits) -> Result<()> {
        self.inserted.push(named(None, edits.inserted)?)?;
        let updates = [(&mut self.replaced, edits.replaced), (&mut self.ended, edits.ended)];
        for (pile, (rows, columns)) in updates {
            rows.iter().for_each(|row| _ = self.updated.insert(part.address(*row)));
            pile.push(named(Some(taken(part.addresses(), &rows)?), columns)?)?;
        }
        edits.removed.iter().for_each(|row| _ = self.removed.insert(part.address(*row)));
        Ok(())
    }

    pub(super) async fn write(
        self,
        job: &mut Job<'_>,
        shape: &Shape,
        target: Option<Target>,
    ) -> Result<()> {
        let Self { room, inserted, replaced, ended, updated, removed } = self;
        let Some(target) = target else {
            let mut sink = Sink::new(job, false)?;
            write_anew(job, &room, shape, &mut sink, (inserted, "insert")).await?;
            return sink.finish(&mut job.transaction).await;
        };
        let mut edit = Edit::begin(job, target, &removed, &updated).await?;
        drop((removed, updated));
        let keeps_ids = job.transaction.tracks_rows()
            || (0..shape.schema.columns.len()).any(|column| shape.is_identity(column));
        for (pile, keeps_values) in [(replaced, false), (ended, true)] {
            if !keeps_values && !keeps_ids {
                write_anew(job, &room, shape, &mut edit.sink, (pile, "update_postimage")).await?;
                continue;
            }
            // Going by address reads each file once.
            let mut ranges = Ranges::by_column(&room, pile, 0);
            while let Some(given) = ranges.next_rows().await? {
                let rows = edit.target.old_rows(job, &picks_at(given.column(0)))?;
                let rows = new_rows(job, shape, given, Some(Old { rows, keeps_values })).await?;
                edit.sink.add(job, rows, "update_postimage").await?;
            }
        }
        write_anew(job, &room, shape, &mut edit.sink, (inserted, "insert")).await?;
        edit.finish(job).await.map(drop)
    }
}

/// For rows that take nothing from the stored ones.
async fn write_anew(
    job: &Job<'_>,
    room: &Room,
    shape: &Shape,
    sink: &mut Sink,
    (pile, change_type): (Spool, &str),
) -> Result<()> {
    let chunk_bytes = (room.budget() / 16).clamp(FEWEST_CHUNK_BYTES, MOST_CHUNK_BYTES);
    let (mut batches, memory) = (drained(pile), room.share());
    loop {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while bytes < chunk_bytes
            && let Some(rows) = batches.try_next().await?
        {
            bytes += bytes_of(&rows);
            chunk.push(rows);
        }
        memory.hold(bytes);
        let Some(given) = as_one(chunk)? else { return Ok(()) };
        sink.add(job, new_rows(job, shape, given, None).await?, change_type).await?;
    }
}

async fn new_rows(
    job: &Job<'_>,
    shape: &Shape,
    given: RecordBatch,
    old: Option<Old>,
) -> Result<NewRows> {
    let (change, target) = (Ident::new("change"), Ident::new("target"));
    let kept = old.as_ref().filter(|old| old.keeps_values).map(|old| &old.rows.names);
    let values = shape.schema.columns.iter().enumerate().map(|(position, stored)| match kept {
        _ if given.column_by_name(&name(position)).is_some() => {
            Value::given(column(&change, &name(position)))
        }
        Some(names) if names.contains(&stored.name) => {
            Value::Kept(Box::new(column(&target, &stored.name)))
        }
        // This statement has added the column.
        Some(_) => Value::Kept(Box::new(null())),
        None if old.is_some() && shape.is_identity(position) => {
            Value::Kept(Box::new(column(&target, &stored.name)))
        }
        None => Value::Absent,
    });
    let values = Vec::from_iter(values);
    let (rows, old) = (KnownRowsExec::relation("a write's rows", given)?, old.map(|old| old.rows));
    let is_same = call("=", [column(&change, ADDRESS), column(&target, ADDRESS)]);
    let input = match old {
        Some(_) => {
            join(bound(0, &change), JoinKind::Inner, bound(1, &target), JoinCondition::On(is_same))
        }
        None => bound(0, &change),
    };
    let id = row_id(&job.transaction, &target).filter(|_| old.is_some());
    let (query, relations) = (|values| select(values, input), [rows].into_iter().chain(old));
    shape.rows(job, values, id, Fields::NamedOrNull, query, relations.collect()).await
}
