//! Decides a key whose rows do not fit in memory, by going through them in order of sequence.
//!
//! For changes of type 2, each slice is decided as it comes. Otherwise few of a key's changes can
//! matter: each slice is checked and cut down to those, and the key is decided at the end.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::row::Rows;
use foldhash::HashSet;
use futures::TryStreamExt;
use limno_exec::spill::{Spool, trimmed};
use limno_types::Result;

use super::cells::split;
use super::decided::Decided;
use super::events::{Encoding, Events};
use super::mapping::Mapping;
use super::part::{ENTRIES, PILES, Part, order_columns};
use super::ranges::{Range, Ranges, drained};
use super::slices::{Resume, Slice};
use super::timeline::{Event, Fault, Moment, Ties, What};

impl Decided<'_> {
    pub(super) async fn add_long_key(&mut self, piles: [Spool; PILES]) -> Result<()> {
        let (mapping, [changes, .., entries]) = (self.mapping.clone(), &piles);
        if changes.rows() + entries.rows() == 0 && !self.sweeps.decide_every_key(&mapping) {
            return Ok(());
        }
        let goes_in_slices = mapping.end.is_some() && !mapping.rule.from_snapshots;
        let mut ranges = Ranges::new(&self.room, piles, order_columns(&mapping));
        let (mut kept, mut slice) = (Part::of_changes(&mapping, Vec::new())?, Slice::default());
        // An entry is read in another way if it is the last of its version, so a slice sees one more.
        let mut next_entry = ranges.peek(ENTRIES)?;
        while let Some(range) = ranges.next().await? {
            let new = match range {
                Range::Held(piles) => Part::of(&mapping, piles)?,
                Range::OneValue(piles) => one_moment(&mapping, piles).await?,
            };
            let (has_entries, part) = (new.entries.num_rows() > 0, kept.and(&new)?);
            drop(new);
            if ranges.is_done() {
                self.add(&part, &Slice { limit: None, ..slice })?;
                break;
            }
            if !goes_in_slices {
                kept = part.without_repeats()?.without_outdated()?;
                continue;
            }
            if has_entries {
                next_entry = ranges.peek(ENTRIES)?;
            }
            slice.limit = part.highest_sequence()?;
            let ahead = [Vec::new(), Vec::new(), Vec::new(), Vec::from_iter(next_entry.clone())];
            let resume = self.add(&part.and(&Part::of(&mapping, ahead)?)?, &slice)?;
            slice.resume = resume.unwrap_or_default();
            kept = part.needed_after(&slice.resume)?.without_repeats()?;
        }
        Ok(())
    }
}

/// Only a change can come very often with one key and sequence.
async fn one_moment(mapping: &Arc<Mapping>, piles: [Spool; PILES]) -> Result<Part> {
    let [changes, stored, deletes, entries] = piles;
    if stored.rows() > 1 {
        let some = [Vec::new(), vec![stored.batch(0)?], Vec::new(), Vec::new()];
        return Err(Part::of(mapping, some)?.explain(Fault::StoredTwice(0))?);
    }
    let others = [
        Vec::new(),
        drained(stored).try_collect().await?,
        drained(deletes).try_collect().await?,
        drained(entries).try_collect().await?,
    ];
    let (mut part, mut changes) = (Part::of(mapping, others)?, drained(changes));
    while let Some(more) = changes.try_next().await? {
        part = part.and(&Part::of_changes(mapping, vec![more])?)?.without_repeats()?;
    }
    Ok(part)
}

/// These are for a part that has one key.
impl Part {
    fn sequences(&self) -> Result<[Rows; PILES]> {
        let columns = order_columns(&self.mapping);
        let of = |pile: usize| Encoding::rows_of(self.piles()[pile], &columns[pile]);
        Ok([of(0)?, of(1)?, of(2)?, of(3)?])
    }

    fn highest_sequence(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.sequences()?.iter().flatten().map(|it| it.data()).max().map(<[u8]>::to_vec))
    }

    /// With one change for each sequence, in their order. It fails if those of one sequence differ.
    fn without_repeats(&self) -> Result<Self> {
        let alone = Self { stored: self.stored.slice(0, 0), ..self.clone() };
        let (events, mut ties, mut firsts) = (Events::new(&alone)?, Ties::default(), Vec::new());
        for events in events.sorted().chunk_by(|a, b| a.sequence == b.sequence) {
            Moment::of(events, &mut ties).or_else(|fault| Err(self.explain(fault)?))?;
            firsts.extend(events.iter().find_map(|event: &Event| match event.what {
                What::Upsert(row) | What::Delete(row) => Some(row),
                _ => None,
            }));
        }
        self.check_repeats(&ties.repeats)?;
        Ok(Self { changes: trimmed(self.changes_at(&firsts)?)?, ..self.clone() })
    }

    /// Type 1 needs the newest change and delete, the newest value of each cell that ignores NULLs,
    /// and the changes that must equal what is stored. The changes are in order.
    fn without_outdated(self) -> Result<Self> {
        if self.mapping.end.is_some() {
            return Ok(self);
        }
        if self.stored.num_rows() > 1 {
            return Err(self.explain(Fault::StoredTwice(1))?);
        }
        let mut cells = Vec::new();
        for &n in &self.mapping.ignoring_nulls {
            let values = self.changes.column(n).clone();
            split(&self.mapping.schema.columns[n], values, &[], &mut cells)?;
        }
        let newest = |is_such: &dyn Fn(usize) -> bool| {
            (0..self.changes.num_rows()).rfind(|&row| is_such(row))
        };
        let mut needed = vec![newest(&|_| true), newest(&|row| self.are_deletes().value(row))];
        for (_, values) in cells {
            let nulls = values.logical_nulls();
            needed.push(newest(&|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))));
        }
        let [changes, stored, deletes, entries] = self.sequences()?;
        let known = HashSet::from_iter(stored.iter().chain(&entries).map(|it| it.data()));
        let is_needed =
            |row| needed.contains(&Some(row)) || known.contains(changes.row(row).data());
        let last_delete = deletes.iter().max();
        Ok(Self {
            changes: only(&self.changes, is_needed)?,
            deletes: only(&self.deletes, |row| Some(deletes.row(row)) == last_delete)?,
            ..self.clone()
        })
    }

    /// For the next slice: the undecided moment, and the stored rows that reach it or may yet change.
    fn needed_after(&self, resume: &Resume) -> Result<Self> {
        let ([changes, starts, deletes, entries], cut) = (self.sequences()?, &resume.from[..]);
        let at_cut = |rows, all: &Rows| only(rows, |row| all.row(row).data() == cut);
        let before = starts.iter().map(|start| start.data()).filter(|start| *start < cut).max();
        let order = Encoding::of(&self.mapping, &self.mapping.order)?;
        let ends = self.ends().map(|ends| order.encode(std::slice::from_ref(ends))).transpose()?;
        let is_needed = |row: usize| {
            [Some(cut), before].contains(&Some(starts.row(row).data()))
                || ends.as_ref().is_some_and(|ends| ends.row(row).data() >= cut)
                || Some(self.address(row as u32)) == resume.heir
        };
        Ok(Self {
            mapping: self.mapping.clone(),
            changes: at_cut(&self.changes, &changes)?,
            stored: only(&self.stored, is_needed)?,
            deletes: at_cut(&self.deletes, &deletes)?,
            entries: at_cut(&self.entries, &entries)?,
        })
    }
}

fn only(rows: &RecordBatch, is_wanted: impl Fn(usize) -> bool) -> Result<RecordBatch> {
    let wanted = Vec::from_iter((0..rows.num_rows()).map(is_wanted));
    trimmed(filter_record_batch(rows, &wanted.into())?)
}
