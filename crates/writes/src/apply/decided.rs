//! Decides one part after another, and keeps what is to be written until all are decided.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use limno_exec::spill::{Room, Spool, bytes_of, rows_per_batch};
use limno_types::Result;

use super::Applied;
use super::edits::{Columns, Edits, Pending, taken};
use super::events::{Events, unnamed};
use super::mapping::Mapping;
use super::part::{PILES, Part, key_columns};
use super::ranges::{Range, Ranges};
use super::slices::{Resume, Slice};
use super::sweeps::Sweeps;
use super::timeline::Decisions;

/// What is decided for one part.
pub(super) struct Outcome {
    pub(super) edits: Edits,
    /// The changes that are deletes to remember.
    pub(super) deletes: Vec<u32>,
    /// Stored rows that are yet to be read, each with a change that must equal it.
    pub(super) replays: Vec<(u32, u32)>,
    /// For the ledger: the keys, the order, the untracked columns and the bits.
    pub(super) entries: Option<RecordBatch>,
    pub(super) counts: Applied,
    /// How many of the changes were not ignored.
    pub(super) effective: u64,
    /// If the part is a slice that another follows.
    pub(super) resume: Option<Resume>,
}

pub(super) struct Decided<'a> {
    pub(super) room: Room,
    pub(super) mapping: Arc<Mapping>,
    pub(super) sweeps: &'a Sweeps,
    /// The path of each cell that the ledger has a bit for.
    pub(super) cells: Vec<Vec<String>>,
    pub(super) edits: Pending,
    /// The keys and the order.
    pub(super) deletes: Spool,
    /// The address of a stored row, and then a change.
    pub(super) replays: Spool,
    pub(super) entries: Spool,
    pub(super) counts: Applied,
    pub(super) effective: u64,
}

impl<'a> Decided<'a> {
    pub(super) async fn of(
        room: &Room,
        mapping: &Arc<Mapping>,
        sweeps: &'a Sweeps,
        cells: Vec<Vec<String>>,
        piles: [Spool; PILES],
    ) -> Result<Self> {
        let mut decided = Self {
            room: room.clone(),
            mapping: mapping.clone(),
            sweeps,
            cells,
            edits: Pending::new(room),
            deletes: Spool::new(room),
            replays: Spool::new(room),
            entries: Spool::new(room),
            counts: Applied::default(),
            effective: 0,
        };
        let mut ranges = Ranges::new(room, piles, key_columns(mapping));
        while let Some(range) = ranges.next().await? {
            match range {
                Range::Held(piles) => {
                    _ = decided.add(&Part::of(mapping, piles)?, &Slice::default())?
                }
                Range::OneValue(piles) => decided.add_long_key(piles).await?,
            }
            // Ctrl-C is seen only where a task waits.
            tokio::task::yield_now().await;
        }
        Ok(decided)
    }

    pub(super) fn add(&mut self, part: &Part, slice: &Slice) -> Result<Option<Resume>> {
        let outcome = match self.mapping.rule.folds() {
            true => part.fold(slice, self.sweeps, &mut self.cells)?,
            false => part.place(slice)?,
        };
        self.edits.add(part, outcome.edits)?;
        let identities = part.changes.project(&self.mapping.identity())?;
        let deletes = take_record_batch(&identities, &UInt32Array::from(outcome.deletes))?;
        push_in_batches(&mut self.deletes, &deletes)?;
        let (rows, changes): (Vec<u32>, Vec<u32>) = outcome.replays.into_iter().unzip();
        let (_, changes, _) = part.changes_at(&changes)?.into_parts();
        self.replays
            .push(unnamed([taken(part.addresses(), &rows)?].into_iter().chain(changes))?)?;
        outcome.entries.iter().try_for_each(|all| push_in_batches(&mut self.entries, all))?;
        self.counts = self.counts.and(outcome.counts);
        self.effective += outcome.effective;
        Ok(outcome.resume)
    }
}

/// For rows that several threads take up again.
fn push_in_batches(pile: &mut Spool, rows: &RecordBatch) -> Result<()> {
    let (count, step) = (rows.num_rows(), rows_per_batch(rows.num_rows(), bytes_of(rows)));
    (0..count).step_by(step).try_for_each(|at| pile.push(rows.slice(at, step.min(count - at))))
}

impl Part {
    pub(super) fn changes_at(&self, rows: &[u32]) -> Result<RecordBatch> {
        Ok(take_record_batch(&self.changes, &UInt32Array::from(rows.to_vec()))?)
    }

    /// For a rule under which each change is a whole row, so that no stored value is needed.
    fn place(&self, slice: &Slice) -> Result<Outcome> {
        let (mapping, encoded) = (&self.mapping, Events::new(self)?);
        let events = encoded.sorted();
        let window = slice.window(&events);
        let decisions = Decisions::of(events, mapping.end.is_some(), window)
            .or_else(|fault| Err(self.explain(fault)?))?;
        let Decisions { inserts, replaced, ended, removed, deletes, ties, counts } = decisions;
        self.check_repeats(&ties.repeats)?;
        let values = |rows: &[u32]| -> Result<Columns> {
            mapping.given.iter().map(|&n| Ok((n, taken(self.changes.column(n), rows)?))).collect()
        };
        let ends = |ends: Vec<Option<&[u8]>>| -> Result<Columns> {
            let Some(end) = mapping.end else { return Ok(Vec::new()) };
            Ok(vec![(end, encoded.order.decode(ends)?.remove_column(0))])
        };
        let (new, new_ends): (Vec<u32>, Vec<_>) = inserts.into_iter().unzip();
        let (old, successors): (Vec<u32>, Vec<u32>) = replaced.into_iter().unzip();
        let (ended, old_ends) = ended.into_iter().map(|(row, end)| (row, Some(end))).unzip();
        let edits = Edits {
            inserted: [values(&new)?, ends(new_ends)?].concat(),
            replaced: (old, values(&successors)?),
            ended: (ended, ends(old_ends)?),
            removed,
        };
        let effective = counts.inserted + counts.deleted + successors.len() as u64;
        let (replays, resume) = (ties.replays, window.resume());
        Ok(Outcome { edits, deletes, replays, entries: None, counts, effective, resume })
    }
}
