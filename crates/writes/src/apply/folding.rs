//! Makes one key's rows from its `facts`, and keeps those that differ from the stored ones.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray};
use limno_exec::spill::trimmed;
use limno_types::Result;

use super::Applied;
use super::cells::{Cells, Picked, Role};
use super::decided::Outcome;
use super::edits::{Columns, Edits};
use super::events::{Encoding, unnamed};
use super::facts::{Fact, Facts, Numbering, Origin};
use super::part::Part;
use super::slices::{Resume, Window};
use super::sweeps::Sequences;
use super::timeline::{Event, Fault, What};

/// The start and the end of a version.
type Interval<'a> = (&'a [u8], Option<&'a [u8]>);

/// Rows to write.
struct Rows<'a> {
    values: Picked,
    intervals: Vec<Interval<'a>>,
}

pub(super) struct Folding<'a> {
    part: &'a Part,
    cells: &'a Cells,
    numbering: &'a Numbering,
    snapshots: &'a Sequences,
    window: Window<'a>,
    /// Whether the first of the `sources` are those of a row that the next fact follows.
    has_values: bool,
    /// The start of the version that the next fact is part of, unless it begins one.
    start: Option<&'a [u8]>,
    /// The address of the stored row whose place that version takes, between two slices.
    heir: Option<i64>,
    /// Those of the key at hand that no new row has been matched with yet.
    stored: VecDeque<(u32, Interval<'a>)>,
    /// For each cell, the row that its value comes from: at the fact at hand, and at the next.
    sources: [Vec<u32>; 2],
    inserted: Rows<'a>,
    replaced: (Vec<u32>, Rows<'a>),
    ended: (Vec<u32>, Vec<Option<&'a [u8]>>),
    removed: Vec<u32>,
    deletes: Vec<u32>,
    /// For the ledger, with their bits.
    entries: (Rows<'a>, Vec<Vec<u8>>),
    counts: Applied,
    effective: u64,
}

impl<'a> Rows<'a> {
    fn push(&mut self, sources: &[u32], interval: Interval<'a>) {
        self.values.push(sources);
        self.intervals.push(interval);
    }
}

impl<'a> Folding<'a> {
    pub(super) fn new(
        part: &'a Part,
        cells: &'a Cells,
        numbering: &'a Numbering,
        snapshots: &'a Sequences,
        (window, resume): (Window<'a>, &'a Resume),
    ) -> Self {
        let resumed = numbering.of_change(part.changes.num_rows() as u32);
        let none = || Rows { values: cells.none_picked(), intervals: Vec::new() };
        Self {
            part,
            cells,
            numbering,
            snapshots,
            window,
            has_values: resume.values.is_some(),
            start: resume.start.as_deref(),
            heir: resume.heir,
            stored: VecDeque::new(),
            sources: [vec![resumed; cells.0.len()], vec![0; cells.0.len()]],
            inserted: none(),
            replaced: (Vec::new(), none()),
            ended: Default::default(),
            removed: Vec::new(),
            deletes: Vec::new(),
            entries: (none(), Vec::new()),
            counts: Applied::default(),
            effective: 0,
        }
    }

    pub(super) fn key(&mut self, events: &[Event<'a>], facts: &Facts<'a>) -> Result<(), Fault> {
        let (mapping, cells) = (&*self.part.mapping, self.cells);
        let (keeps_history, from_snapshots) = (mapping.end.is_some(), mapping.rule.from_snapshots);
        self.note_stored(events);
        let [mut now, mut next] = std::mem::take(&mut self.sources);
        let written = self.counts.inserted + self.counts.updated;
        for (position, fact) in facts.all.iter().enumerate() {
            if self.window.cut == Some(fact.sequence) {
                self.has_values |= fact.follows;
                break;
            }
            if fact.follows {
                std::mem::swap(&mut now, &mut next);
            } else if std::mem::take(&mut self.has_values) {
                cells.advance(&mut now, fact.row);
            } else {
                now.fill(fact.row);
                self.effective += u64::from(from_snapshots && fact.origin == Origin::New);
            }
            let successor = facts.all.get(position + 1).filter(|it| it.follows);
            let goes_on = successor.is_some_and(|successor| {
                next.copy_from_slice(&now);
                cells.advance(&mut next, successor.row);
                !keeps_history
                    || mapping.tracked.is_some() && cells.agree(Role::Tracked, &now, &next)
            });
            if from_snapshots && let Some(successor) = successor {
                let is_same = goes_on && cells.agree(Role::Untracked, &now, &next);
                self.effective += u64::from(!is_same && successor.origin == Origin::New);
                if keeps_history && goes_on && !is_same {
                    self.remember_overwritten(fact, successor, &now);
                }
            } else if !from_snapshots && keeps_history {
                self.effective += u64::from(fact.origin == Origin::New);
                if goes_on || self.start.is_some() || now.iter().any(|row| *row != fact.row) {
                    self.remember(fact, &now);
                }
            }
            let start = self.start.unwrap_or(fact.sequence);
            self.start = goes_on.then_some(start);
            if !goes_on && (keeps_history || fact.until.is_none()) {
                self.store(&now, (start, fact.until), successor.is_some());
            }
        }
        if !keeps_history && !from_snapshots {
            let is_written = self.counts.inserted + self.counts.updated > written;
            self.remember_sources(&facts.all, &now, is_written);
        }
        self.check_ties(facts, &now)?;
        self.sources = [now, next];
        let gone = if keeps_history { facts.deletes.len() } else { self.stored.len() } as u64;
        self.counts.deleted += gone + if keeps_history { facts.departures } else { 0 };
        self.effective += gone.min(facts.deletes.len() as u64);
        if let Some(cut) = self.window.cut {
            self.leave_to_next_slice(cut);
        }
        self.removed.extend(self.stored.drain(..).map(|(row, _)| row));
        self.deletes.extend(&facts.deletes);
        Ok(())
    }

    /// Takes the stored rows out that a later version may yet take the place of.
    fn leave_to_next_slice(&mut self, cut: &[u8]) {
        self.stored.retain(|(_, (start, _))| *start < cut);
        let first = self.start.and_then(|start| self.stored.iter().position(|it| it.1.0 >= start));
        let heir = first.and_then(|first| self.stored.remove(first));
        self.heir = heir.map(|(row, _)| self.part.address(row));
    }

    fn note_stored(&mut self, events: &[Event<'a>]) {
        for event in events {
            match event.what {
                What::Stored(row)
                    if self.window.has(event.sequence)
                        || self.heir == Some(self.part.address(row)) =>
                {
                    self.stored.push_back((row, (event.sequence, None)));
                }
                What::Ends(ended) => {
                    if let Some((_, (_, end))) = self.stored.iter_mut().rfind(|it| it.0 == ended) {
                        *end = Some(event.sequence);
                    }
                }
                _ => {}
            }
        }
    }

    /// Has the target hold a row. It takes the place of the first stored one that began within it.
    fn store(&mut self, sources: &[u32], interval: Interval<'a>, has_successor: bool) {
        let (keeps_history, (start, end)) = (self.part.mapping.end.is_some(), interval);
        while let Some((row, _)) = self.stored.pop_front_if(|it| keeps_history && it.1.0 < start) {
            self.removed.push(row);
        }
        match self.stored.pop_front_if(|it| end.is_none_or(|end| it.1.0 < end)) {
            None => {
                self.inserted.push(sources, interval);
                self.counts.inserted += 1;
            }
            Some((row, (old_start, old_end)))
                if (!keeps_history || old_start == start) && self.cells.are_in(sources, row) =>
            {
                if old_end != end {
                    self.ended.0.push(row);
                    self.ended.1.push(end);
                    let is_earlier = end.is_some_and(|end| old_end.is_none_or(|old| end < old));
                    self.counts.updated += u64::from(has_successor || !is_earlier);
                }
            }
            Some((row, _)) => {
                self.replaced.0.push(row);
                self.replaced.1.push(sources, interval);
                self.counts.updated += 1;
            }
        }
    }

    fn remember(&mut self, fact: &Fact<'a>, sources: &[u32]) {
        if matches!(fact.origin, Origin::New | Origin::Stored) {
            self.entries.0.push(sources, (fact.sequence, None));
            self.entries.1.push(self.cells.bits_of(fact.row));
        }
    }

    /// Untracked values are remembered at the last snapshot that had them. So a run in order can
    /// add an entry without reading any.
    fn remember_overwritten(&mut self, fact: &Fact<'a>, successor: &Fact, sources: &[u32]) {
        let Some(sequence) = self.snapshots.before(successor.sequence) else { return };
        if sequence > fact.sequence {
            self.remember(&Fact { sequence, origin: Origin::Stored, ..*fact }, sources);
        } else {
            self.remember(fact, sources);
        }
    }

    /// For type 1, whose row has the newest change and the values that older ones gave it.
    fn remember_sources(&mut self, facts: &[Fact<'a>], sources: &[u32], is_written: bool) {
        let is_hidden = self.part.mapping.rule.hides_sequence();
        let is_mixed = sources.windows(2).any(|pair| pair[0] != pair[1]);
        for fact in facts.iter().filter(|fact| sources.contains(&fact.row)) {
            self.effective += u64::from(fact.origin == Origin::New && (is_written || !is_hidden));
            if is_mixed || is_hidden {
                self.remember(fact, sources);
            }
        }
    }

    /// `sources` are those of the key's last row.
    fn check_ties(&self, facts: &Facts, sources: &[u32]) -> Result<(), Fault> {
        let number = |change: u32| self.numbering.of_change(change);
        let repeats = facts.ties.repeats.iter().map(|&(first, it)| (number(first), it, false));
        let replays = facts.ties.replays.iter().map(|&(row, change)| (row, change, true));
        for (row, change, is_replay) in repeats.chain(replays) {
            // Of a recalled change, type 1 has only the values that its row still shows.
            let is_whole = self.part.mapping.end.is_some() || self.numbering.entry(row).is_none();
            for (cell, source) in self.cells.0.iter().zip(sources) {
                let agrees = match is_whole || *source == row {
                    true => cell.is_same(row, number(change)),
                    false => {
                        cell.bit.is_none() || cell.is_null(row) == cell.is_null(number(change))
                    }
                };
                if !agrees {
                    return Err(Fault::Differ { change, column: cell.column, is_replay });
                }
            }
        }
        Ok(())
    }

    fn resume(&self) -> Result<Option<Resume>> {
        let Some(mut resume) = self.window.resume() else { return Ok(None) };
        if self.has_values {
            let mut row = self.cells.none_picked();
            row.push(&self.sources[0]);
            let values = self.cells.assemble(self.part, &row, &self.part.mapping.contents())?;
            resume.values = Some(trimmed(unnamed(values.into_iter().map(|(_, it)| it))?)?);
        }
        Ok(Some(Resume { start: self.start.map(<[u8]>::to_vec), heir: self.heir, ..resume }))
    }

    pub(super) fn finish(self, order: &Encoding) -> Result<Outcome> {
        let (part, cells, mapping) = (self.part, self.cells, &self.part.mapping);
        let resume = self.resume()?;
        let starts = |rows: &Rows| order.decode(rows.intervals.iter().map(|it| Some(it.0)));
        let whole = |rows: &Rows| -> Result<Columns> {
            let mut columns = cells.assemble(part, &rows.values, &mapping.contents())?;
            if let Some(end) = mapping.end {
                let mut ends = order.decode(rows.intervals.iter().map(|it| it.1))?;
                columns.push((mapping.order[0], starts(rows)?.remove_column(0)));
                columns.push((end, ends.remove_column(0)));
            }
            Ok(columns)
        };
        let ends = mapping.end.zip(Some(order.decode(self.ended.1)?.remove_column(0)));
        let edits = Edits {
            inserted: whole(&self.inserted)?,
            replaced: (self.replaced.0, whole(&self.replaced.1)?),
            ended: (self.ended.0, Vec::from_iter(ends)),
            removed: self.removed,
        };
        let (rows, bits) = self.entries;
        let of_entries = |columns: &[usize]| {
            let assembled = cells.assemble(part, &rows.values, columns);
            assembled.map(|all| Vec::from_iter(all.into_iter().map(|(_, values)| values)))
        };
        let bits: ArrayRef = Arc::new(BinaryArray::from_iter_values(bits));
        let (keys, untracked) = (of_entries(&mapping.keys)?, of_entries(&mapping.untracked())?);
        let entries = unnamed([&keys, starts(&rows)?.columns(), &untracked, &[bits]].concat())?;
        let Self { deletes, counts, effective, .. } = self;
        let entries = Some(entries);
        Ok(Outcome { edits, deletes, replays: Vec::new(), entries, counts, effective, resume })
    }
}
