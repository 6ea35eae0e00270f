//! Decides, for one key at a time, what new changes do to what is stored.
//!
//! The outcome depends only on the set of changes that a key has ever had. Type 1 stores the
//! newest, and type 2 all. Deletes are among them, which is why the target remembers those.

use super::Applied;
use super::slices::Window;

/// Something that happened to a key. The numbers are rows: of the stored ones, or of the changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum What {
    /// A stored row begins.
    Stored(u32),
    /// A stored version ends.
    Ends(u32),
    /// A delete that an earlier run applied.
    Deleted,
    /// A change that the ledger remembers.
    Recalled(u32),
    Upsert(u32),
    Delete(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Event<'a> {
    pub(super) key: &'a [u8],
    pub(super) sequence: &'a [u8],
    pub(super) what: What,
}

/// Why a key cannot be reconciled.
pub(super) enum Fault {
    /// With one of its changes.
    DeletedAndNot(u32),
    /// A change differs from another at its sequence: a new one, or for a replay an earlier one.
    Differ { change: u32, column: usize, is_replay: bool },
    /// With one of its stored rows.
    StoredTwice(u32),
    /// A snapshot has this change, and lacked its key when it was first applied.
    NotInSnapshot(u32),
    /// A snapshot lacks this stored row, and had it when it was first applied.
    WasInSnapshot(u32),
    /// It has a change at this sequence, which is a truncation's.
    AtTruncation(Vec<u8>),
}

/// What has one key and one sequence, and so must be equal.
#[derive(Default)]
pub(super) struct Ties {
    /// Pairs of changes.
    pub(super) repeats: Vec<(u32, u32)>,
    /// Stored or recalled rows, each with a change.
    pub(super) replays: Vec<(u32, u32)>,
}

#[derive(Default)]
pub(super) struct Decisions<'a> {
    /// Changes to store as new rows, each with its end.
    pub(super) inserts: Vec<(u32, Option<&'a [u8]>)>,
    /// Stored rows, each with the change that replaces it.
    pub(super) replaced: Vec<(u32, u32)>,
    /// Stored versions, each with its new end.
    pub(super) ended: Vec<(u32, &'a [u8])>,
    pub(super) removed: Vec<u32>,
    /// Deletes to remember.
    pub(super) deletes: Vec<u32>,
    pub(super) ties: Ties,
    pub(super) counts: Applied,
}

/// All the events of a key at one sequence.
#[derive(Default)]
pub(super) struct Moment<'a> {
    pub(super) sequence: &'a [u8],
    pub(super) stored: Option<u32>,
    pub(super) recalled: Option<u32>,
    pub(super) was_deleted: bool,
    /// Unless what is stored says the same.
    pub(super) upsert: Option<u32>,
    pub(super) delete: Option<u32>,
}

impl<'a> Moment<'a> {
    pub(super) fn of(events: &[Event<'a>], ties: &mut Ties) -> Result<Self, Fault> {
        let mut moment = Self { sequence: events[0].sequence, ..Self::default() };
        for event in events {
            let earlier = moment.recalled.or(moment.stored);
            match event.what {
                What::Stored(row) if moment.stored.replace(row).is_some() => {
                    return Err(Fault::StoredTwice(row));
                }
                What::Stored(_) => {}
                // A version that ends where none begins was deleted.
                What::Ends(_) => moment.was_deleted = moment.stored.is_none(),
                What::Deleted => moment.was_deleted = true,
                What::Recalled(row) => moment.recalled = Some(row),
                What::Upsert(row) => match (earlier, moment.upsert) {
                    (Some(earlier), _) => ties.replays.push((earlier, row)),
                    _ if moment.was_deleted => return Err(Fault::DeletedAndNot(row)),
                    (None, Some(first)) => ties.repeats.push((first, row)),
                    (None, None) => moment.upsert = Some(row),
                },
                What::Delete(row) if earlier.or(moment.upsert).is_some() => {
                    return Err(Fault::DeletedAndNot(row));
                }
                What::Delete(row) => moment.delete = Some(row).filter(|_| !moment.was_deleted),
            }
        }
        Ok(moment)
    }
}

impl<'a> Decisions<'a> {
    /// The events are sorted.
    pub(super) fn of(
        events: Vec<Event<'a>>,
        keeps_history: bool,
        window: Window,
    ) -> Result<Self, Fault> {
        let (mut decisions, mut moments) = (Self::default(), Vec::new());
        for of_key in events.chunk_by(|a, b| a.key == b.key) {
            if !of_key.iter().any(|event| matches!(event.what, What::Upsert(_) | What::Delete(_))) {
                continue;
            }
            moments.clear();
            for events in of_key.chunk_by(|a, b| a.sequence == b.sequence) {
                moments.push(Moment::of(events, &mut decisions.ties)?);
            }
            match keeps_history {
                true => decisions.keep_all(&moments, of_key, window),
                false => decisions.keep_newest(&moments)?,
            }
        }
        Ok(decisions)
    }

    fn keep_newest(&mut self, moments: &[Moment<'a>]) -> Result<(), Fault> {
        let mut stored = moments.iter().filter_map(|moment| moment.stored);
        let old = stored.next();
        if let Some(second) = stored.next() {
            return Err(Fault::StoredTwice(second));
        }
        let Some(newest) = moments.last() else { return Ok(()) };
        match (newest.upsert, newest.delete, old) {
            (Some(row), _, Some(old)) => self.replaced.push((old, row)),
            (Some(row), _, None) => self.inserts.push((row, None)),
            (None, Some(row), _) => {
                self.removed.extend(old);
                self.deletes.push(row);
            }
            (None, None, _) => {}
        }
        (self.counts.inserted, self.counts.updated, self.counts.deleted) =
            (self.inserts.len() as u64, self.replaced.len() as u64, self.removed.len() as u64);
        Ok(())
    }

    /// Each version ends where the key's next change begins.
    fn keep_all(&mut self, moments: &[Moment<'a>], events: &[Event<'a>], window: Window) {
        let ends = events.iter().filter_map(|event| match event.what {
            What::Ends(row) => Some((row, event.sequence)),
            _ => None,
        });
        let ends: foldhash::HashMap<u32, &[u8]> = ends.collect();
        for (position, moment) in moments.iter().enumerate() {
            if !window.decides(moment.sequence) {
                continue;
            }
            let next = moments.get(position + 1);
            self.inserts.extend(moment.upsert.map(|row| (row, next.map(|next| next.sequence))));
            self.deletes.extend(moment.delete);
            if let (Some(row), Some(next)) = (moment.stored, next)
                && next.upsert.or(next.delete).is_some()
                && ends.get(&row).is_none_or(|end| next.sequence < *end)
            {
                self.ended.push((row, next.sequence));
                self.counts.updated += u64::from(next.upsert.is_some());
            }
        }
        (self.counts.inserted, self.counts.deleted) =
            (self.inserts.len() as u64, self.deletes.len() as u64);
    }
}
