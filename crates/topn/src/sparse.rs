//! How many places each key's settled winners take, for one part's keys that lie far apart.

use std::hint::{black_box, select_unpredictable};

use crate::records::{Head, key_hash};
use crate::words::{mix, unmix};

/// So many keys have their buckets fetched together.
const AT_ONCE: usize = 64;
const SLOTS: usize = 7;

/// A hash table that is between half and three quarters full. Nearly every lookup misses the cache,
/// and the libraries' tables cannot overlap those misses.
#[derive(Default)]
pub(crate) struct SparseTally {
    buckets: Vec<Bucket>,
    len: usize,
}

/// A cache line. A key whose bucket is full goes to the next.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    hashes: [u64; SLOTS],
    /// Zero in a vacant slot.
    places: [u8; SLOTS],
    len: u8,
}

impl SparseTally {
    pub(crate) const MOST_BYTES_FOR_A_KEY: usize = (2 * size_of::<Bucket>()).div_ceil(SLOTS);

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.buckets)
    }

    /// Zero for a key that it does not have.
    pub(crate) fn get_each(&self, heads: &[Head]) -> Vec<u8> {
        if self.buckets.is_empty() {
            return vec![0; heads.len()];
        }
        let mut places = Vec::with_capacity(heads.len());
        let taken = |hash| {
            let (bucket, slot) = self.find(hash);
            self.buckets[bucket].places[slot]
        };
        for heads in heads.chunks(AT_ONCE) {
            self.fetch(heads.iter().map(|head| head[0]));
            places.extend(heads.iter().map(|head| key_hash(head).map_or(0, taken)));
        }
        places
    }

    /// Each key takes at least one place.
    pub(crate) fn set_each(&mut self, counts: &[(u64, u8)]) {
        for counts in counts.chunks(AT_ONCE) {
            self.fetch(counts.iter().map(|&(key, _)| mix(key)));
            for &(key, places) in counts {
                if 4 * self.len >= 3 * SLOTS * self.buckets.len() {
                    self.grow();
                }
                self.set(mix(key), places);
            }
        }
    }

    /// Each key with its places.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (u64, u8)> {
        self.buckets.iter().flat_map(Bucket::taken).map(|(hash, places)| (unmix(hash), places))
    }

    fn grow(&mut self) {
        let buckets = vec![Bucket::default(); 2 * self.len / SLOTS + 1];
        for old in &std::mem::replace(self, Self { buckets, len: 0 }).buckets {
            old.taken().for_each(|(hash, places)| self.set(hash, places));
        }
    }

    #[inline]
    fn set(&mut self, hash: u64, places: u8) {
        let (bucket, slot) = self.find(hash);
        let bucket = &mut self.buckets[bucket];
        let is_new = bucket.places[slot] == 0;
        (bucket.hashes[slot], bucket.places[slot]) = (hash, places);
        bucket.len += u8::from(is_new);
        self.len += usize::from(is_new);
    }

    /// Brings buckets into the cache, in a loop with no branch that waits for them.
    fn fetch(&self, hashes: impl Iterator<Item = u64>) {
        let buckets = hashes.filter_map(|hash| self.buckets.get(self.home(hash)));
        black_box(buckets.fold(0, |all, bucket| all | bucket.len));
    }

    /// The bucket and the slot that have the hash, or else the vacant ones where it belongs.
    #[inline]
    fn find(&self, hash: u64) -> (usize, usize) {
        let mut bucket = self.home(hash);
        loop {
            let Bucket { hashes, len, .. } = &self.buckets[bucket];
            // Backwards, since a vacant slot's zero can match too.
            let slot = (0..SLOTS).rfold(usize::from(*len), |found, slot| {
                select_unpredictable(hashes[slot] == hash, slot, found)
            });
            if slot < SLOTS {
                return (bucket, slot);
            }
            bucket = if bucket + 1 == self.buckets.len() { 0 } else { bucket + 1 };
        }
    }

    /// From the lower half of the hash, since the upper one chooses parts and piles.
    #[inline]
    fn home(&self, hash: u64) -> usize {
        ((u128::from(hash.rotate_left(32)) * self.buckets.len() as u128) >> u64::BITS) as usize
    }
}

impl Bucket {
    fn taken(&self) -> impl Iterator<Item = (u64, u8)> {
        self.hashes.into_iter().zip(self.places).take(self.len.into())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::Standing;
    use crate::records::head;

    #[test]
    fn it_keeps_each_keys_last_count_within_its_bytes_while_it_grows() {
        let key = |n: u64| n.wrapping_neg().rotate_left(n as u32);
        let keys = Vec::from_iter((0..3000).map(key));
        let heads =
            Vec::from_iter(keys.iter().map(|&key| head(mix(key), false, Standing::FIRST, 0)));
        let (mut tally, mut expected) = (SparseTally::default(), BTreeMap::new());
        for round in 0..70_u64 {
            let places = |key| expected.get(key).copied().unwrap_or(0);
            assert_eq!(tally.get_each(&heads), Vec::from_iter(keys.iter().map(places)));
            let count = |n| (key(n * round % 2500), ((n + round) % 255 + 1) as u8);
            let counts = Vec::from_iter((0..3 * round).map(count));
            tally.set_each(&counts);
            expected.extend(counts);
            assert_eq!(BTreeMap::from_iter(tally.counts()), expected);
            assert_eq!(tally.len(), expected.len());
            assert!(tally.bytes() <= SparseTally::MOST_BYTES_FOR_A_KEY * tally.len() + 64);
        }
        assert_ne!(tally.get_each(&[head(0, false, Standing::FIRST, 0)]), [0]);
        assert_eq!(tally.get_each(&[head(0, true, Standing::FIRST, 0)]), [0]);
    }
}
