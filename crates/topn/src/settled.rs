//! Winners that are final before all rows are read.
//!
//! Once every unread row sorts after some standing, a winner before it is settled. Its record can
//! go, leaving a count, and later rows of a key with no place left need no record. The count is in
//! the [`Tally`] if that has the key, and otherwise in the [`SparseTally`] of the key's part.

use std::ops::RangeInclusive;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;

use crate::encode::Encoded;
use crate::memory::Memory;
use crate::records::Records;
use crate::sparse::SparseTally;
use crate::tally::{Tally, Update};
use crate::words::Words;
use crate::{Cut, Ranking, Standing, Winners};

/// A tally may take this many bytes for each record that it saves, a third of the record's own.
const BYTES_FOR_A_RECORD: u64 = 8;
/// So many rows of a batch show whether it pays to look up all of them.
const SAMPLE: usize = 64;

#[derive(Default)]
pub(crate) struct Settled {
    tally: Option<Tally>,
    /// No row that comes later may sort before this.
    frontier: Standing,
    /// Set when no row is left, so that every winner is settled.
    pub(crate) is_complete: bool,
    /// About how many records have been settled.
    records: u64,
}

/// What settling needs to know of the rows that were fed.
#[derive(Default)]
pub(crate) struct Seen {
    keys: Option<RangeInclusive<u64>>,
    pub(crate) crossed_frontier: bool,
}

impl Cut {
    /// Whether winners can be settled early under keys and a first order column of these types.
    pub fn can_settle(&self, keys: &[DataType], order: &DataType) -> bool {
        // A tally counts either rows or distinct orders.
        let counts_alike = |ranking: &Ranking| ranking.counted() == self.ranking.counted();
        matches!(keys, [key] if Words::fit(key))
            && Words::fit(order)
            && (1..=u8::MAX.into()).contains(&self.limit)
            && (self.limit == 1 || self.reported.iter().all(counts_alike))
    }

    /// Whether keys that are close together should share a part, so that its counters fit a cache.
    /// With one place they are not read there, and ties could make such a part too large.
    pub(crate) fn joins_neighbours(&self) -> bool {
        self.ranking == Ranking::RowNumber && (2..=u8::MAX.into()).contains(&self.limit)
    }
}

impl Ranking {
    /// The ranking that says how many places a row and those before it take.
    fn counted(self) -> Self {
        if self == Self::Rank { Self::RowNumber } else { self }
    }
}

impl Seen {
    pub(crate) fn add(&mut self, other: Self) {
        self.crossed_frontier |= other.crossed_frontier;
        let both = self.keys.take().into_iter().chain(other.keys);
        self.keys = both.reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()));
    }
}

impl Settled {
    pub(crate) fn look_at(&self, rows: &Encoded) -> Seen {
        Seen {
            keys: rows.key_words().and_then(Words::span),
            crossed_frontier: self.tally.is_some()
                && rows.best_standing().is_some_and(|best| best < self.frontier),
        }
    }

    /// The rows whose keys may still have a place.
    pub(crate) fn contenders(&self, rows: &Encoded, count: usize, cut: &Cut) -> BooleanBuffer {
        let Some((tally, keys)) = self.tally.as_ref().zip(rows.key_words()) else {
            return BooleanBuffer::new_set(count);
        };
        let has_place = |taken: u8| usize::from(taken) < cut.limit;
        // With several places, `take_from` looks each key up again, at less cost.
        if cut.limit > 1 {
            let sample = (0..count).step_by(count / SAMPLE + 1).map(|row| keys.get(row));
            let sample = tally.get_each(sample);
            if 4 * sample.iter().filter(|&&taken| !has_place(taken)).count() < sample.len() {
                return BooleanBuffer::new_set(count);
            }
        }
        let taken = tally.get_each((0..count).map(|row| keys.get(row)));
        BooleanBuffer::collect_bool(count, |row| has_place(taken[row]))
    }

    /// Moves the frontier past about so many `records`, unless there is no room to count them.
    pub(crate) fn advance(
        &mut self,
        frontier: Standing,
        records: usize,
        most_sparse_keys: usize,
        cut: &Cut,
        seen: &Seen,
        memory: &Memory,
    ) -> bool {
        let (Some(keys), Ok(limit)) = (&seen.keys, u8::try_from(cut.limit)) else { return false };
        let all_records = self.records + records as u64;
        if !self.covers(seen) {
            let held = self.tally.as_ref().map_or(0, Tally::bytes);
            // With a margin, or each few new keys would mean a copy.
            let margin = (keys.end() - keys.start()) / 16;
            let keys = keys.start().saturating_sub(margin)..=keys.end().saturating_add(margin);
            let bytes = Tally::bytes_for(&keys, limit);
            let sparse_bytes = most_sparse_keys * SparseTally::MOST_BYTES_FOR_A_KEY;
            // Counts cannot spill, so they must leave room for what can.
            if bytes / BYTES_FOR_A_RECORD <= all_records && memory.could_hold(3 * bytes as usize) {
                let mut wider = Tally::new(keys, limit);
                self.tally.iter().for_each(|narrower| wider.copy_from(narrower));
                self.tally = Some(wider);
            } else if memory.could_hold((held + sparse_bytes) / 3 * 4) {
                // The smallest there is, since null is counted there.
                self.tally.get_or_insert_with(|| Tally::new(*keys.start()..=*keys.start(), limit));
            } else {
                return false;
            }
            memory.changed(held, self.tally.as_ref().map_or(0, Tally::bytes));
        }
        (self.frontier, self.records) = (frontier, all_records);
        true
    }

    /// Whether the tally has every key, so that none needs a sparse one.
    pub(crate) fn covers(&self, seen: &Seen) -> bool {
        self.tally.as_ref().zip(seen.keys.as_ref()).is_some_and(|(tally, keys)| tally.covers(keys))
    }

    /// Takes over some counts, once it [covers](Self::covers) their keys.
    pub(crate) fn absorb(&self, sparse: &SparseTally) {
        if let Some(tally) = &self.tally {
            let updates = sparse.counts().map(|(key, places)| tally.update(Some(key), places));
            tally.apply(&Vec::from_iter(updates));
        }
    }

    /// The places that settled winners have taken under each record's key, if any can have.
    pub(crate) fn places_taken(
        &self,
        records: &Records,
        cut: &Cut,
        sparse: &SparseTally,
    ) -> Option<Vec<u8>> {
        // With one place, a key that has taken it gets no further records.
        let tally = self.tally.as_ref().filter(|_| cut.limit > 1)?;
        let mut taken = tally.get_each((0..records.len()).map(|record| records.key_word(record)));
        if sparse.len() > 0 {
            taken
                .iter_mut()
                .zip(sparse.get_each(&records.heads))
                .for_each(|(places, other)| *places |= other);
        }
        Some(taken)
    }

    /// Moves a pile's settled winners into `winners`, and gives those that may yet lose.
    pub(crate) fn take_from(
        &self,
        pile: &Records,
        cut: &Cut,
        sparse: &mut SparseTally,
        winners: &mut Winners,
    ) -> Records {
        let earlier = self.places_taken(pile, cut, sparse);
        let to_update = self.tally.as_ref().filter(|_| !self.is_complete);
        let (mut unsettled, mut sparse_counts) = (Vec::new(), Vec::new());
        pile.number(cut, earlier.is_some() || !cut.reported.is_empty(), |record, rankings| {
            let earlier = earlier.as_ref().map_or(0, |all| u32::from(all[record]));
            let ranking = |kind: Ranking| rankings[kind as usize] + earlier;
            if ranking(cut.ranking) as usize > cut.limit {
                return;
            }
            if let Some(tally) = to_update {
                if pile.standing(record) >= self.frontier {
                    return unsettled.push(record as u32);
                }
                let places = u8::try_from(ranking(cut.ranking.counted())).unwrap_or(u8::MAX);
                match pile.key_word(record) {
                    Some(key) if !tally.has(key) => sparse_counts.push((key, places)),
                    key => winners.updates.push(tally.update(key, places)),
                }
            }
            let (segment, row) = pile.position(record);
            winners.push(segment, row, cut.reported.iter().copied().map(ranking));
        });
        sparse.set_each(&sparse_counts);
        pile.take(&unsettled)
    }

    pub(crate) fn apply(&self, updates: &[Update]) {
        self.tally.iter().for_each(|tally| tally.apply(updates));
    }
}
