//! The small record that stands for a row while rows are compared: its key, order and position.

use std::cmp::Ordering;

use arrow::datatypes::ToByteSlice;
use limno_storage::{Result, SpillFile, Spilled};

use crate::Standing;
use crate::words::unmix;

const NULL_KEY: u64 = 1 << 63;
/// Outranks the order word, and so puts nulls before or after every value.
const SORTS_LATE: u64 = 1 << 62;
const POSITION: u64 = SORTS_LATE - 1;
pub(crate) const MOST_SEGMENTS: usize = 1 << 30;
/// About so many records, with their hash table, fit a core's own cache.
const PILE: usize = 8192;
/// Dealing into more at once would itself outgrow the cache.
const MOST_PILES: usize = 512;

/// A hash of the key, the order as an unsigned number, and flags with the row's position.
pub(crate) type Head = [u64; 3];

/// A key and an order, in a form that sorts by the one and then by the other.
pub(crate) type Tie = ((Option<u64>, Box<[u8]>), (Standing, Box<[u8]>));

pub(crate) fn head(key: u64, null_key: bool, standing: Standing, position: u64) -> Head {
    let Standing { late, word } = standing;
    [key, word, (u64::from(null_key) * NULL_KEY) | (u64::from(late) * SORTS_LATE) | position]
}

/// `None` for a key that is one word, and null.
#[inline]
pub(crate) fn key_hash(&[hash, _, flags]: &Head) -> Option<u64> {
    (flags & NULL_KEY == 0).then_some(hash)
}

/// A key or order that fits in a word needs only its head. Any other has its bytes in a tail.
#[derive(Default)]
pub(crate) struct Records {
    pub(crate) heads: Vec<Head>,
    /// Where each record's key and then its order end in `tails`. Empty if there are no tails.
    ends: Vec<[u64; 2]>,
    tails: Vec<u8>,
}

pub(crate) struct SpilledRecords([Spilled; 3]);

impl Records {
    pub(crate) fn len(&self) -> usize {
        self.heads.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.heads.capacity() * size_of::<Head>()
            + self.ends.capacity() * size_of::<[u64; 2]>()
            + self.tails.capacity()
    }

    pub(crate) fn has_tails(&self) -> bool {
        !self.ends.is_empty()
    }

    pub(crate) fn push_tail(&mut self, key: &[u8], order: &[u8]) {
        self.tails.extend_from_slice(key);
        let key_end = self.tails.len() as u64;
        self.tails.extend_from_slice(order);
        self.ends.push([key_end, self.tails.len() as u64]);
    }

    /// Deals the records into piles that each fit a cache, with all of a key's in one.
    pub(crate) fn piles(runs: Vec<Self>) -> Vec<Self> {
        let total = |size: fn(&Self) -> usize| runs.iter().map(size).sum::<usize>();
        let count = (total(Self::len) / PILE).next_power_of_two().min(MOST_PILES);
        let pile = |_| Self::with_room(|size| total(size) / count * 9 / 8);
        let mut piles = Vec::from_iter((0..count).map(pile));
        for run in runs {
            match &mut piles[..] {
                [only] => only.append(&run),
                several => run.deal(several),
            }
        }
        piles
    }

    /// `room` is given a measure of records, and says how much of it to reserve.
    fn with_room(room: impl Fn(fn(&Self) -> usize) -> usize) -> Self {
        Self {
            heads: Vec::with_capacity(room(Self::len)),
            ends: Vec::with_capacity(room(|run| run.ends.len())),
            tails: Vec::with_capacity(room(|run| run.tails.len())),
        }
    }

    pub(crate) fn copy_with_room(&self, times: usize) -> Self {
        let mut copy = Self::with_room(|size| size(self) * times);
        copy.append(self);
        copy
    }

    pub(crate) fn has_room_for(&self, run: &Self) -> bool {
        self.heads.len() + run.heads.len() <= self.heads.capacity()
            && self.ends.len() + run.ends.len() <= self.ends.capacity()
            && self.tails.len() + run.tails.len() <= self.tails.capacity()
    }

    pub(crate) fn append(&mut self, run: &Self) {
        let shift = self.tails.len() as u64;
        self.heads.extend_from_slice(&run.heads);
        self.ends.extend(run.ends.iter().map(|ends| ends.map(|end| end + shift)));
        self.tails.extend_from_slice(&run.tails);
    }

    fn deal(&self, piles: &mut [Self]) {
        let (mask, has_tails) = (piles.len() - 1, self.has_tails());
        for (record, &head) in self.heads.iter().enumerate() {
            // A hash's highest bits choose its part, and its lowest choose its slot in a table.
            let pile = &mut piles[(head[0] >> 32) as usize & mask];
            pile.heads.push(head);
            if has_tails {
                pile.push_tail(self.key_tail(record), self.order_tail(record));
            }
        }
    }

    pub(crate) fn clear(&mut self) {
        self.heads.clear();
        self.ends.clear();
        self.tails.clear();
    }

    pub(crate) fn take(&self, chosen: &[u32]) -> Self {
        let heads = chosen.iter().map(|&record| self.heads[record as usize]).collect();
        let mut taken = Self { heads, ..Self::default() };
        if self.has_tails() {
            taken.ends.reserve_exact(chosen.len());
            taken.tails.reserve_exact(self.tails.len().div_ceil(self.len()) * chosen.len());
            for &record in chosen {
                taken.push_tail(self.key_tail(record as usize), self.order_tail(record as usize));
            }
        }
        taken
    }

    /// A segment and a row in it.
    pub(crate) fn position(&self, record: usize) -> (usize, u32) {
        let position = self.heads[record][2] & POSITION;
        ((position >> 32) as usize, position as u32)
    }

    /// For a key that is one word.
    #[inline]
    pub(crate) fn key_word(&self, record: usize) -> Option<u64> {
        key_hash(&self.heads[record]).map(unmix)
    }

    #[inline]
    pub(crate) fn standing(&self, record: usize) -> Standing {
        let [_, word, flags] = self.heads[record];
        Standing { late: flags & SORTS_LATE != 0, word }
    }

    #[inline]
    pub(crate) fn same_key<const TAILS: bool>(&self, a: usize, b: usize) -> bool {
        let ([key_a, _, flags_a], [key_b, _, flags_b]) = (self.heads[a], self.heads[b]);
        (key_a ^ key_b) | ((flags_a ^ flags_b) & NULL_KEY) == 0
            && (!TAILS || self.key_tail(a) == self.key_tail(b))
    }

    #[inline]
    pub(crate) fn compare<const TAILS: bool>(&self, a: u32, b: u32) -> Ordering {
        let order = |record: u32| {
            let [_, order, flags] = self.heads[record as usize];
            (u128::from(flags & SORTS_LATE) << 64) | u128::from(order)
        };
        match order(a).cmp(&order(b)) {
            Ordering::Equal if TAILS => {
                self.order_tail(a as usize).cmp(self.order_tail(b as usize))
            }
            decided => decided,
        }
    }

    /// Ties go to the earlier position, so that `row_number` chooses alike on every run.
    #[inline]
    pub(crate) fn compare_strictly<const TAILS: bool>(&self, a: u32, b: u32) -> Ordering {
        let whole = |record: u32| {
            let [_, order, flags] = self.heads[record as usize];
            (u128::from(flags & SORTS_LATE) << 64)
                | (u128::from(order) << 62)
                | u128::from(flags & POSITION)
        };
        if TAILS { self.compare::<TAILS>(a, b) } else { Ordering::Equal }
            .then(whole(a).cmp(&whole(b)))
    }

    pub(crate) fn tie(&self, record: usize) -> Tie {
        let [key, order] = match self.has_tails() {
            true => [self.key_tail(record), self.order_tail(record)].map(Box::from),
            false => Default::default(),
        };
        ((key_hash(&self.heads[record]), key), (self.standing(record), order))
    }

    /// Whether two records have the same key and order.
    #[inline]
    pub(crate) fn is_tie(&self, a: usize, b: usize) -> bool {
        match self.has_tails() {
            true => self.same_key::<true>(a, b) && self.compare::<true>(a as u32, b as u32).is_eq(),
            false => self.same_key::<false>(a, b) && self.standing(a) == self.standing(b),
        }
    }

    fn key_tail(&self, record: usize) -> &[u8] {
        let start = record.checked_sub(1).map_or(0, |previous| self.ends[previous][1]);
        &self.tails[start as usize..self.ends[record][0] as usize]
    }

    fn order_tail(&self, record: usize) -> &[u8] {
        let [start, end] = self.ends[record];
        &self.tails[start as usize..end as usize]
    }

    pub(crate) fn spill(&self, file: &SpillFile) -> Result<SpilledRecords> {
        Ok(SpilledRecords([
            file.write(self.heads.as_flattened().to_byte_slice())?,
            file.write(self.ends.as_flattened().to_byte_slice())?,
            file.write(&self.tails)?,
        ]))
    }
}

impl SpilledRecords {
    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(Spilled::bytes).sum()
    }

    pub(crate) fn load(&self, file: &SpillFile) -> Result<Records> {
        let [heads, ends, tails] = &self.0;
        let (heads, ends) = (words(&file.read(heads)?), words(&file.read(ends)?));
        Ok(Records { heads, ends, tails: file.read(tails)? })
    }
}

fn words<const N: usize>(bytes: &[u8]) -> Vec<[u64; N]> {
    let (words, _) = bytes.as_chunks::<8>();
    words.as_chunks::<N>().0.iter().map(|group| group.map(u64::from_ne_bytes)).collect()
}
