//! The state that all threads share while they choose rows. It holds the records in parts, by the
//! hash of their keys, drops the losers as a part grows, and in the end gives out the winners.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use arrow::compute::SortOptions;
use foldhash::quality::RandomState;
use limno_storage::{Result, SpillFile, threads};

use crate::memory::Memory;
use crate::records::{Records, SpilledRecords};
use crate::runs::Runs;
use crate::settled::{Seen, Settled};
use crate::sparse::SparseTally;
use crate::ties::Ties;
use crate::{Budget, Cut, Feeder, Ranking, Standing, Winners};

pub(crate) const PART_BITS: u32 = 9;
pub(crate) const PARTS: usize = 1 << PART_BITS;
/// A part with fewer records is not worth reducing.
const SMALLEST_REDUCTION: usize = 8192;
/// A part is reduced again when it has this many times its survivors. More trades memory for time.
const GROWTH: usize = 3;
/// Between waves, the winners of all threads may take one in so many bytes of the budget.
const WINNERS_SHARE: usize = 5;
/// Finishing a part takes about so many times the size of its records.
const COPIES_TO_FINISH: usize = 3;
/// Threads that wrote to the tally as they went would take its cache lines from each other.
const UPDATES_AT_ONCE: usize = 1 << 17;

/// Takes rows from any number of [`Feeder`]s, and then hands out its parts to be finished.
/// Before the last rows, it can do so for the winners that are settled.
pub struct Chooser {
    pub(crate) cut: Cut,
    pub(crate) directions: Vec<SortOptions>,
    pub(crate) hasher: RandomState,
    parts: Vec<Mutex<Part>>,
    next_to_finish: AtomicUsize,
    settled: RwLock<Settled>,
    seen: Mutex<Seen>,
    memory: Memory,
    file: Arc<SpillFile>,
}

#[derive(Default)]
struct Part {
    runs: Runs,
    reduce_at: usize,
    spilled: Vec<SpilledRecords>,
    spilled_len: usize,
    sparse: SparseTally,
}

impl Chooser {
    pub fn new(
        cut: Cut,
        directions: Vec<SortOptions>,
        budget: Box<dyn Budget>,
        file: Arc<SpillFile>,
    ) -> Arc<Self> {
        Arc::new(Self {
            cut,
            directions,
            hasher: RandomState::default(),
            parts: (0..PARTS).map(|_| Mutex::default()).collect(),
            next_to_finish: AtomicUsize::new(0),
            settled: RwLock::default(),
            seen: Mutex::default(),
            memory: Memory::new(budget),
            file,
        })
    }

    pub fn feeder(self: &Arc<Self>) -> Feeder {
        Feeder::new(self.clone())
    }

    /// With every feeder closed, takes the promise that no further row sorts before `frontier`. If
    /// it gives true, the parts are to be finished now. See [`Cut::can_settle`].
    pub fn settle_before(&self, frontier: Standing) -> bool {
        let (mut held, mut before, mut spilled, mut sparse_keys) = (0, 0, 0, 0);
        for part in (0..PARTS).map(|number| self.lock(number)) {
            spilled += part.spilled_len;
            sparse_keys += part.sparse.len();
            // One record speaks for its run.
            for run in part.runs.runs.iter().filter(|run| run.len() > 0) {
                held += run.len();
                before += if run.standing(run.len() / 2) < frontier { run.len() } else { 0 };
            }
        }
        self.next_to_finish.store(0, Relaxed);
        let (mut settled, seen) = (self.settled_mut(), self.seen());
        let most_keys = sparse_keys + held + spilled;
        // Or the records that stay would cost more than the others save.
        let settles = 3 * before > held
            && settled.advance(frontier, before, most_keys, &self.cut, &seen, &self.memory);
        if sparse_keys > 0 && settled.covers(&seen) {
            for sparse in (0..PARTS).map(|number| std::mem::take(&mut self.lock(number).sparse)) {
                self.memory.changed(sparse.bytes(), 0);
                settled.absorb(&sparse);
            }
        }
        settles
    }

    /// With every feeder closed for good, has the parts give all their winners.
    pub fn settle_all(&self) {
        self.next_to_finish.store(0, Relaxed);
        self.settled_mut().is_complete = true;
    }

    /// Whether a closed feeder broke a promise to [`Self::settle_before`]. Its winners are then void.
    pub fn was_misled(&self) -> bool {
        self.seen().crossed_frontier
    }

    /// Moves one more part's settled winners into `winners`. False if no part is left.
    pub fn finish_part(&self, winners: &mut Winners) -> Result<bool> {
        let number = self.next_to_finish.fetch_add(1, Relaxed);
        if number < PARTS {
            self.finish(number, winners)?;
        }
        if number >= PARTS || winners.updates.len() >= UPDATES_AT_ONCE {
            self.settled().apply(&std::mem::take(&mut winners.updates));
        }
        Ok(number < PARTS)
    }

    fn finish(&self, number: usize, winners: &mut Winners) -> Result<()> {
        let part = std::mem::take(&mut *self.lock(number));
        if self.may_have_too_many_ties(&part) {
            // Only the last wave can finish it without loading it.
            if !self.settled().is_complete {
                *self.lock(number) = part;
                return Ok(());
            }
            if let Some(ties) = self.count_ties(&part)? {
                return self.finish_ties(part, ties, winners);
            }
        }
        let Part { mut runs, spilled, mut sparse, .. } = part;
        let mut reduce_at = 2 * runs.len;
        for run in spilled {
            if runs.len > reduce_at && self.memory.is_exceeded() {
                runs = self.reduce(runs);
                reduce_at = 2 * runs.len;
            }
            let run = run.load(&self.file)?;
            self.memory.changed(0, run.bytes());
            runs.push(run);
        }
        self.memory.changed(runs.bytes, 0);
        let before = winners.bytes() + sparse.bytes();
        let (settled, mut kept) = (self.settled(), Runs::default());
        for pile in Records::piles(runs.runs) {
            kept.push(settled.take_from(&pile, &self.cut, &mut sparse, winners));
        }
        self.memory.changed(before, winners.bytes() + kept.bytes);
        if !settled.is_complete {
            self.memory.changed(0, sparse.bytes());
            self.lock(number).sparse = sparse;
        }
        // Feeders cannot spill winners, so those must leave them room.
        let share = if settled.is_complete { 0 } else { WINNERS_SHARE * threads() };
        if !self.memory.allows_at_least(share * winners.bytes()) {
            self.memory.changed(winners.bytes(), 0);
            winners.spill(&self.file)?;
        }
        match self.memory.is_exceeded() {
            true => self.spill(number, kept)?,
            false => self.put_back(number, kept),
        }
        Ok(())
    }

    fn may_have_too_many_ties(&self, part: &Part) -> bool {
        let bytes =
            || part.runs.bytes + part.spilled.iter().map(SpilledRecords::bytes).sum::<usize>();
        self.cut.ranking != Ranking::RowNumber
            && part.spilled_len > SMALLEST_REDUCTION
            && !self.memory.allows_at_least(COPIES_TO_FINISH * threads() * bytes())
    }

    /// `None` if few of the records tie after all.
    fn count_ties(&self, part: &Part) -> Result<Option<Ties<'_>>> {
        let (mut ties, settled) =
            (Ties::new(&self.cut, part.runs.len + part.spilled_len), self.settled());
        let mut count =
            |run: &Records| ties.count(run, settled.places_taken(run, &self.cut, &part.sparse));
        for run in &part.spilled {
            if !count(&run.load(&self.file)?) {
                return Ok(None);
            }
        }
        Ok(part.runs.runs.iter().all(count).then_some(ties))
    }

    fn finish_ties(&self, part: Part, mut ties: Ties, winners: &mut Winners) -> Result<()> {
        ties.rank();
        self.memory.changed(part.runs.bytes + part.sparse.bytes(), 0);
        let spilled = part.spilled.iter().map(|run| run.load(&self.file));
        for run in part.runs.runs.into_iter().map(Ok).chain(spilled) {
            let before = winners.bytes();
            ties.choose(&run?, winners)?;
            self.memory.changed(before, winners.bytes());
            if self.memory.is_exceeded() {
                self.memory.changed(winners.bytes(), 0);
                winners.spill(&self.file)?;
            }
        }
        Ok(())
    }

    pub(crate) fn settled(&self) -> RwLockReadGuard<'_, Settled> {
        self.settled.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn settled_mut(&self) -> RwLockWriteGuard<'_, Settled> {
        self.settled.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock(&self, part: usize) -> MutexGuard<'_, Part> {
        self.parts[part].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, number: usize, staged: &Records) {
        let mut part = self.lock(number);
        let before = part.runs.bytes;
        // With several places, each key is looked up when its part is finished.
        if self.cut.limit == 1 && part.sparse.len() > 0 {
            let taken = part.sparse.get_each(&staged.heads);
            let open =
                (0..).zip(taken).filter_map(|(record, taken)| (taken == 0).then_some(record));
            part.runs.append(&staged.take(&Vec::from_iter(open)));
        } else {
            part.runs.append(staged);
        }
        if part.runs.bytes > before {
            self.memory.changed(before, part.runs.bytes);
        }
        if part.runs.len < part.reduce_at.max(SMALLEST_REDUCTION) {
            return;
        }
        // Unlocked, so that threads do not queue for the one part of a common key.
        let full = std::mem::take(&mut part.runs);
        drop(part);
        self.put_back(number, self.reduce(full));
    }

    fn put_back(&self, number: usize, kept: Runs) {
        let mut part = self.lock(number);
        part.reduce_at = GROWTH * kept.len;
        kept.runs.into_iter().for_each(|run| part.runs.push(run));
    }

    fn reduce(&self, runs: Runs) -> Runs {
        let mut kept = Runs::default();
        for pile in Records::piles(runs.runs) {
            kept.push(pile.take(&pile.survivors(&self.cut)));
        }
        self.memory.changed(runs.bytes, kept.bytes);
        kept
    }

    pub(crate) fn stay_within_budget(&self) -> Result<()> {
        while self.memory.is_exceeded() {
            let largest = (0..PARTS).max_by_key(|&part| self.lock(part).runs.bytes).unwrap_or(0);
            let runs = std::mem::take(&mut self.lock(largest).runs);
            if runs.len == 0 {
                break;
            }
            self.spill(largest, self.reduce(runs))?;
        }
        Ok(())
    }

    fn spill(&self, number: usize, kept: Runs) -> Result<()> {
        self.memory.changed(kept.bytes, 0);
        for run in kept.runs.iter().filter(|run| run.len() > 0) {
            let spilled = run.spill(&self.file)?;
            let mut part = self.lock(number);
            part.spilled.push(spilled);
            part.spilled_len += run.len();
        }
        Ok(())
    }
}
