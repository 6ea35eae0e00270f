//! Everything that is known to have happened to one key, in order. It looks at no value.
//!
//! A stored row stands for one change, unless the ledger has entries for the changes that made it.

use std::ops::Range;

use super::part::Part;
use super::slices::Window;
use super::sweeps::{Sequences, Sweeps};
use super::timeline::{Event, Fault, Moment, Ties, What};

/// Numbers the stored rows, then the recalled changes, then the new changes, and last the values
/// that a slice resumes with.
#[derive(Clone)]
pub(super) struct Numbering {
    recalled: Range<u32>,
}

/// The stored row that a recalled change is part of.
#[derive(Clone, Copy)]
pub(super) struct Host {
    pub(super) row: u32,
    /// Whether no later change has overwritten the untracked values.
    pub(super) has_its_values: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    New,
    Stored,
    /// The ledger has an entry for it.
    Recalled,
    /// No change, but the stored row beneath the recalled ones, so that what other statements
    /// have written to it is kept.
    Beneath,
}

/// The key had the values of a row, from one sequence to another.
#[derive(Clone, Copy)]
pub(super) struct Fact<'a> {
    pub(super) sequence: &'a [u8],
    pub(super) until: Option<&'a [u8]>,
    pub(super) row: u32,
    pub(super) origin: Origin,
    /// Whether it takes over from the fact before, with no delete between them.
    pub(super) follows: bool,
}

#[derive(Default)]
pub(super) struct Facts<'a> {
    pub(super) all: Vec<Fact<'a>>,
    pub(super) ties: Ties,
    /// The changes that are deletes to remember.
    pub(super) deletes: Vec<u32>,
    /// How many snapshots end the key's row, where none did before.
    pub(super) departures: u64,
}

impl Numbering {
    pub(super) fn of(part: &Part) -> Self {
        let first = part.stored.num_rows();
        Self { recalled: first as u32..(first + part.entries.num_rows()) as u32 }
    }

    pub(super) fn of_entry(&self, entry: u32) -> u32 {
        self.recalled.start + entry
    }

    pub(super) fn of_change(&self, change: u32) -> u32 {
        self.recalled.end + change
    }

    /// Which of the recalled changes a row is.
    pub(super) fn entry(&self, row: u32) -> Option<usize> {
        self.recalled.contains(&row).then(|| (row - self.recalled.start) as usize)
    }

    /// Finds the host of each recalled change, and takes those without one out of the `events`.
    /// Their row has been deleted or truncated.
    pub(super) fn hosts(
        &self,
        part: &Part,
        sweeps: &Sweeps,
        events: &mut Vec<Event>,
    ) -> Vec<Option<Host>> {
        let mut hosts = vec![None; self.recalled.len()];
        if hosts.is_empty() {
            return hosts;
        }
        let keeps_history = part.mapping.end.is_some();
        let has_all_entries = keeps_history || part.mapping.rule.hides_sequence();
        let truncation = sweeps.known.last().filter(|_| !keeps_history);
        // An entry of a snapshot has values that were overwritten, even if it is the last.
        let last_is_shown = !part.mapping.rule.from_snapshots;
        let mut entries = Vec::new();
        for of_key in events.chunk_by(|a, b| a.key == b.key) {
            let mut settle = |entries: &mut Vec<usize>, host: Option<u32>| {
                let last = entries.last().copied().filter(|_| last_is_shown);
                for entry in entries.drain(..) {
                    hosts[entry] =
                        host.map(|row| Host { row, has_its_values: Some(entry) == last });
                }
            };
            let mut open: Option<(u32, &[u8])> = None;
            for event in of_key {
                let row = open.map(|(row, _)| row);
                match event.what {
                    // A version has the entries from its start on, and a row of type 1 those up
                    // to its own sequence, if it shows one.
                    What::Stored(next) => {
                        if keeps_history {
                            settle(&mut entries, row);
                        }
                        open = Some((next, event.sequence));
                    }
                    What::Ends(ended) if row == Some(ended) => {
                        settle(&mut entries, row);
                        open = None;
                    }
                    What::Deleted if !keeps_history => entries.clear(),
                    What::Recalled(recalled)
                        if Some(event.sequence) > truncation
                            && (has_all_entries
                                || open.is_none_or(|it| it.1 == event.sequence)) =>
                    {
                        entries.extend(self.entry(recalled));
                    }
                    _ => {}
                }
            }
            settle(&mut entries, open.map(|(row, _)| row));
        }
        events.retain(|event| match event.what {
            What::Recalled(row) => self.entry(row).is_some_and(|entry| hosts[entry].is_some()),
            _ => true,
        });
        hosts
    }
}

impl<'a> Facts<'a> {
    pub(super) fn clear(&mut self) {
        self.all.clear();
        self.ties.repeats.clear();
        self.ties.replays.clear();
        self.deletes.clear();
        self.departures = 0;
    }

    fn begin(&mut self, sequence: &'a [u8], row: u32, origin: Origin) {
        let follows = self.end(sequence);
        self.all.push(Fact { sequence, until: None, row, origin, follows });
    }

    /// False if the key had no row then.
    fn end(&mut self, sequence: &'a [u8]) -> bool {
        let open = self.all.last_mut().filter(|last| last.until.is_none());
        open.map(|last| last.until = Some(sequence)).is_some()
    }

    fn add(&mut self, moment: &Moment<'a>, numbering: &Numbering) {
        match (moment.recalled, moment.stored, moment.upsert) {
            (Some(row), ..) => self.begin(moment.sequence, row, Origin::Recalled),
            (_, Some(row), _) => self.begin(moment.sequence, row, Origin::Stored),
            (.., Some(row)) => self.begin(moment.sequence, numbering.of_change(row), Origin::New),
            _ => _ = self.end(moment.sequence),
        }
    }

    /// For changes of type 2.
    pub(super) fn read_all(
        &mut self,
        events: &[Event<'a>],
        numbering: &Numbering,
        window: Window,
    ) -> Result<(), Fault> {
        let moments = events.chunk_by(|a, b| a.sequence == b.sequence);
        for events in moments.filter(|events| window.has(events[0].sequence)) {
            let moment = Moment::of(events, &mut self.ties)?;
            self.add(&moment, numbering);
            self.deletes.extend(moment.delete.filter(|_| window.decides(moment.sequence)));
        }
        Ok(())
    }

    /// For changes of type 1: those since the last delete or truncation.
    pub(super) fn read_latest(
        &mut self,
        events: &[Event<'a>],
        numbering: &Numbering,
        truncation: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let mut stored = events.iter().filter_map(|event| match event.what {
            What::Stored(row) => Some(row),
            _ => None,
        });
        let mut beneath = stored.next();
        if let Some(second) = stored.next() {
            return Err(Fault::StoredTwice(second));
        }
        for events in events.chunk_by(|a, b| a.sequence == b.sequence) {
            let moment = Moment::of(events, &mut self.ties)?;
            let beneath = beneath.take_if(|_| moment.recalled.is_some());
            if Some(moment.sequence) <= truncation {
                if Some(moment.sequence) == truncation && moment.recalled.is_some() {
                    return Err(Fault::AtTruncation(moment.sequence.to_vec()));
                }
            } else if moment.was_deleted || moment.delete.is_some() {
                self.all.clear();
                self.ties.replays.clear();
                self.deletes = Vec::from_iter(moment.delete);
            } else {
                beneath
                    .into_iter()
                    .for_each(|row| self.begin(moment.sequence, row, Origin::Beneath));
                self.add(&moment, numbering);
            }
        }
        Ok(())
    }

    /// For snapshots, of which `every` has the known and the brought ones. It visits only those at
    /// which something may happen to the key. An entry has the values up to its own snapshot.
    pub(super) fn read_snapshots(
        &mut self,
        events: &[Event<'a>],
        (numbering, hosts): (&Numbering, &[Option<Host>]),
        (sweeps, every): (&'a Sweeps, &'a Sequences),
    ) -> Result<(), Fault> {
        let entries = events.iter().filter_map(|event| match event.what {
            What::Recalled(row) => Some((event.sequence, row, hosts[numbering.entry(row)?]?.row)),
            _ => None,
        });
        let (mut entries, mut events) = (entries.peekable(), events.iter().peekable());
        let (mut host, mut open, mut next) = (None, 0, events.peek().map(|event| event.sequence));
        while let Some(at) = next {
            let (mut upsert, mut origin) = (None, Origin::Stored);
            while let Some(event) = events.next_if(|event| event.sequence == at) {
                match event.what {
                    What::Stored(row) => (host, open) = (Some(row), open + 1),
                    What::Ends(row) => (host, open) = (host.filter(|it| *it != row), open - 1),
                    What::Recalled(_) => origin = Origin::Recalled,
                    What::Upsert(row) => match upsert {
                        Some(first) => self.ties.repeats.push((first, row)),
                        None => upsert = Some(row),
                    },
                    What::Deleted | What::Delete(_) => {}
                }
            }
            if let Some(row) = host.filter(|_| open > 1) {
                return Err(Fault::StoredTwice(row));
            }
            while entries.next_if(|(sequence, ..)| *sequence < at).is_some() {}
            let entry = entries.peek().filter(|(.., of)| Some(*of) == host);
            let before = entry.map(|(_, row, _)| *row).or(host);
            let is_brought = sweeps.brought.contains(at);
            let is_new = is_brought && !sweeps.known.contains(at);
            let must_match = is_brought && !is_new && sweeps.are_whole;
            match (before.filter(|_| !is_new), upsert, host) {
                (None, Some(change), _) if must_match => return Err(Fault::NotInSnapshot(change)),
                (Some(_), None, Some(row)) if must_match => return Err(Fault::WasInSnapshot(row)),
                (Some(row), ..) => {
                    self.ties.replays.extend(upsert.map(|change| (row, change)));
                    self.begin(at, row, origin);
                }
                (None, Some(change), _) => self.begin(at, numbering.of_change(change), Origin::New),
                (None, None, _) => self.departures += u64::from(self.end(at) && is_new),
            }
            let may_turn =
                upsert.is_some() || is_new && host.is_some() || origin == Origin::Recalled;
            let step = if may_turn { every.after(at) } else { host.and(sweeps.brought.after(at)) };
            next = step.into_iter().chain(events.peek().map(|event| event.sequence)).min();
        }
        Ok(())
    }
}
