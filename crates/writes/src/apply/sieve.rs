//! Stands in for the changes' keys where those are too many to hold.
//!
//! It lets through every row that has one of them, and a few others, which then meet no change.

use std::hash::BuildHasher;

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::Accumulator;
use foldhash::quality::RandomState;
use futures::TryStreamExt;
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Share};
use limno_types::Result;

use super::events::Encoding;
use super::mapping::Mapping;

const KEYS_PER_WORD: usize = 4;
const BITS_PER_KEY: u32 = 4;

/// A Bloom filter, in which a key's bits are in one word.
pub(super) struct Sieve {
    words: Vec<u64>,
    hasher: RandomState,
    width: usize,
    /// Of those of the mapping's keys that statistics can bound: each with its lowest and highest value.
    pub(super) bounds: Vec<(usize, ScalarValue, ScalarValue)>,
    _memory: Share,
}

impl Sieve {
    /// `keys` has `count` rows of the mapping's keys, and at least one.
    pub(super) async fn of(
        room: &Room,
        mapping: &Mapping,
        mut keys: Batches,
        count: usize,
    ) -> Result<Self> {
        let most_words = room.budget() / 8 / size_of::<u64>();
        let words = vec![0; (count / KEYS_PER_WORD).min(most_words).clamp(1, u32::MAX as usize)];
        let (memory, width) = (room.share(), mapping.keys.len());
        memory.hold(size_of_val(&words[..]));
        let (hasher, bounds) = Default::default();
        let mut sieve = Self { words, hasher, width, bounds, _memory: memory };
        let mut extremes = Vec::new();
        for (place, &key) in mapping.keys.iter().enumerate() {
            let kind = mapping.schema.columns[key].data_type();
            if kind.is_string() || kind.is_primitive() && !kind.is_floating() {
                let both = (MinAccumulator::try_new(&kind)?, MaxAccumulator::try_new(&kind)?);
                extremes.push((place, both));
            }
        }
        while let Some(rows) = keys.try_next().await? {
            for (word, bits) in sieve.places(&rows)? {
                sieve.words[word] |= bits;
            }
            for (place, (lowest, highest)) in &mut extremes {
                lowest.update_batch(&rows.columns()[*place..=*place])?;
                highest.update_batch(&rows.columns()[*place..=*place])?;
            }
        }
        for (place, (mut lowest, mut highest)) in extremes {
            sieve.bounds.push((mapping.keys[place], lowest.evaluate()?, highest.evaluate()?));
        }
        Ok(sieve)
    }

    /// The rows begin with the keys.
    pub(super) fn sift(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let places = self.places(rows)?.into_iter();
        let passes = Vec::from_iter(places.map(|(word, bits)| self.words[word] & bits == bits));
        Ok(filter_record_batch(rows, &passes.into())?)
    }

    /// For each row, a word and some bits of it.
    fn places(&self, rows: &RecordBatch) -> Result<Vec<(usize, u64)>> {
        let keys = Encoding::rows_of(rows, &Vec::from_iter(0..self.width))?;
        let each = keys.iter().map(|key| {
            let hash = self.hasher.hash_one(key.data());
            let bits = (0..BITS_PER_KEY).fold(0, |bits, n| bits | (1 << ((hash >> (6 * n)) & 63)));
            ((((hash >> 32) * self.words.len() as u64) >> 32) as usize, bits)
        });
        Ok(each.collect())
    }
}
