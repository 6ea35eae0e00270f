use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use foldhash::quality::RandomState;
use limno_storage::{Error, Result, SpillFile};

use crate::encode::Encoded;
use crate::memory::Memory;
use crate::records::{MOST_SEGMENTS, Records, SpilledRecords};
use crate::{Budget, Cut, Winners};

const PART_BITS: u32 = 9;
const PARTS: usize = 1 << PART_BITS;
/// Records that a thread gathers for one part before it takes that part's lock.
const STAGED: usize = 64;
/// The most stagings that share an allocation.
const LONGEST_RUN: usize = 64;
/// A part with fewer records is not worth reducing.
const SMALLEST_REDUCTION: usize = 8192;
/// A part is reduced again when it has this many times its survivors. More trades memory for time.
const GROWTH: usize = 3;

/// Takes rows from any number of [`Feeder`]s, and then hands out its parts to be finished.
pub struct Chooser {
    cut: Cut,
    directions: Vec<SortOptions>,
    hasher: RandomState,
    parts: Vec<Mutex<Part>>,
    next_to_finish: AtomicUsize,
    memory: Memory,
    file: Arc<SpillFile>,
}

#[derive(Default)]
struct Part {
    runs: Runs,
    reduce_at: usize,
    spilled: Vec<SpilledRecords>,
}

/// Records in many allocations, which never move and waste little room.
#[derive(Default)]
struct Runs {
    runs: Vec<Records>,
    len: usize,
    bytes: usize,
}

impl Runs {
    fn push(&mut self, run: Records) {
        self.len += run.len();
        self.bytes += run.bytes();
        self.runs.push(run);
    }

    /// Runs lengthen as the part grows, since short ones in a large heap each cost a cache miss.
    fn append(&mut self, staged: &Records) {
        if let Some(last) = self.runs.last_mut().filter(|last| last.has_room_for(staged)) {
            self.len += staged.len();
            return last.append(staged);
        }
        let stagings = (self.bytes / 32 / staged.bytes().max(1)).next_power_of_two();
        self.push(staged.copy_with_room(stagings.min(LONGEST_RUN)));
    }
}

/// One thread's way into a [`Chooser`].
pub struct Feeder {
    chooser: Arc<Chooser>,
    staged: Vec<Records>,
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
            memory: Memory::new(budget),
            file,
        })
    }

    pub fn feeder(self: &Arc<Self>) -> Feeder {
        Feeder { chooser: self.clone(), staged: (0..PARTS).map(|_| Records::default()).collect() }
    }

    /// Once every feeder is closed, moves one more part's winners into `winners`. False if no
    /// part is left.
    pub fn finish_part(&self, winners: &mut Winners) -> Result<bool> {
        let number = self.next_to_finish.fetch_add(1, Relaxed);
        if number >= PARTS {
            return Ok(false);
        }
        let Part { mut runs, spilled, .. } = std::mem::take(&mut *self.lock(number));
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
        let before = winners.bytes();
        for pile in Records::piles(runs.runs) {
            pile.number(&self.cut, |record, rankings| {
                let (segment, row) = pile.position(record);
                winners.push(segment, row, self.cut.reported.iter().map(|&r| rankings[r as usize]));
            });
        }
        self.memory.changed(before, winners.bytes());
        if self.memory.is_exceeded() {
            self.memory.changed(winners.bytes(), 0);
            winners.spill(&self.file)?;
        }
        Ok(true)
    }

    fn lock(&self, part: usize) -> MutexGuard<'_, Part> {
        self.parts[part].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, number: usize, staged: &Records) {
        let mut part = self.lock(number);
        let before = part.runs.bytes;
        part.runs.append(staged);
        if part.runs.bytes > before {
            self.memory.changed(before, part.runs.bytes);
        }
        if part.runs.len < part.reduce_at.max(SMALLEST_REDUCTION) {
            return;
        }
        // Unlocked, so that threads do not queue for the one part of a common key.
        let full = std::mem::take(&mut part.runs);
        drop(part);
        let kept = self.reduce(full);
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

    fn stay_within_budget(&self) -> Result<()> {
        while self.memory.is_exceeded() {
            let largest = (0..PARTS).max_by_key(|&part| self.lock(part).runs.bytes).unwrap_or(0);
            let runs = std::mem::take(&mut self.lock(largest).runs);
            if runs.len == 0 {
                break;
            }
            let kept = self.reduce(runs);
            self.memory.changed(kept.bytes, 0);
            for run in kept.runs.iter().filter(|run| run.len() > 0) {
                let spilled = run.spill(&self.file)?;
                self.lock(largest).spilled.push(spilled);
            }
        }
        Ok(())
    }
}

impl Feeder {
    /// Enters some consecutive `rows` of a segment, which is any run of rows that the caller can
    /// find again.
    pub fn push(
        &mut self,
        segment: usize,
        rows: std::ops::Range<usize>,
        keys: &[ArrayRef],
        orders: &[ArrayRef],
    ) -> Result<()> {
        if segment >= MOST_SEGMENTS || u32::try_from(rows.end).is_err() {
            return Err(Error::unsupported(
                "the input has too many rows in one place to rank them by position. \
                 SET limno.shortcuts.top_n = false",
            ));
        }
        let chooser = &*self.chooser;
        let encoded = Encoded::new(&chooser.hasher, keys, orders, &chooser.directions)?;
        let (has_tails, mut key_tail) = (encoded.has_tails(), Vec::new());
        for (row, position) in (0..rows.len()).zip(((segment << 32) + rows.start) as u64..) {
            let head = encoded.head(row, position, &mut key_tail);
            let part = (head[0] >> (u64::BITS - PART_BITS)) as usize;
            let staged = &mut self.staged[part];
            staged.heads.push(head);
            if has_tails {
                staged.push_tail(&key_tail, encoded.order_tail(row));
            }
            if staged.len() == STAGED {
                chooser.add(part, staged);
                staged.clear();
            }
        }
        chooser.stay_within_budget()
    }

    pub fn close(self) {
        self.staged.iter().enumerate().for_each(|(part, staged)| self.chooser.add(part, staged));
    }
}
