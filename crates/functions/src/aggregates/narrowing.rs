//! Finds exact percentiles among more values than memory holds, by reading them a few times.
//!
//! Each wanted rank is known to lie in a stretch of keys. A reading counts the keys of each stretch in
//! thousands of buckets, and the bucket that has the rank is then its stretch, until that is one key.
//! A few percentiles of one group take three or four readings.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use limno_types::Result;

use super::ranks::{Percentiles, Summaries, counted_keys, more_rows};

/// For all stretches together. So many about fit a cache.
const BUCKETS: usize = 1 << 16;
const FEWEST_BUCKETS_IN_A_STRETCH: usize = 4;

pub struct Narrowing {
    percentiles: Percentiles,
    groups: Vec<Group>,
}

struct Group {
    /// The first reading finds it.
    rows: Option<u64>,
    /// In order, and apart.
    stretches: Vec<Stretch>,
}

struct Stretch {
    least: i128,
    greatest: i128,
    rows_before: u64,
    ranks: Vec<u64>,
    /// A bucket's keys differ in so many bits.
    shift: u32,
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy)]
struct Bucket {
    least: i128,
    greatest: i128,
    rows: u64,
}

impl Narrowing {
    /// For percentiles that [need few ranks](Percentiles::needs_few_ranks).
    pub fn new(percentiles: Percentiles, values: &DataType, groups: usize) -> Self {
        let greatest = if values.is_decimal() { i128::MAX } else { i64::MAX.into() };
        let all = || Stretch::new(-greatest - 1, greatest, 0, Vec::new());
        let groups = (0..groups).map(|_| Group { rows: None, stretches: vec![all()] });
        Self { percentiles, groups: groups.collect() }
    }

    /// Whether the values must be read once more. If so, `add` them all, and call `end_reading`.
    pub fn starts_reading(&mut self) -> bool {
        let stretches = self.groups.iter_mut().flat_map(|group| &mut group.stretches);
        let open = Vec::from_iter(stretches.filter(|stretch| stretch.least < stretch.greatest));
        let Some(buckets) = BUCKETS.checked_div(open.len()) else { return false };
        let bits = buckets.max(FEWEST_BUCKETS_IN_A_STRETCH).ilog2();
        open.into_iter().for_each(|stretch| stretch.divide(bits));
        true
    }

    pub fn add(&mut self, values: &ArrayRef, groups: &[usize]) -> Result<()> {
        for ((key, rows), group) in counted_keys(values)?.into_iter().zip(groups) {
            let stretches = &mut self.groups[*group].stretches;
            let place = stretches.partition_point(|stretch| stretch.greatest < key);
            if let Some(bucket) = stretches.get_mut(place).and_then(|stretch| stretch.bucket(key)) {
                let rows = more_rows(bucket.rows, rows)?;
                let (least, greatest) = (bucket.least.min(key), bucket.greatest.max(key));
                *bucket = Bucket { least, greatest, rows };
            }
        }
        Ok(())
    }

    pub fn end_reading(&mut self) -> Result<()> {
        for group in &mut self.groups {
            if let (None, [all]) = (group.rows, &mut group.stretches[..]) {
                let rows = all.buckets.iter().map(|bucket| bucket.rows).try_fold(0, more_rows)?;
                self.percentiles.ranks_among(rows, &mut all.ranks);
                group.rows = Some(rows);
            }
            group.stretches = group.stretches.drain(..).flat_map(Stretch::narrowed).collect();
        }
        Ok(())
    }

    /// Each group's summary.
    pub fn finish(self) -> ArrayRef {
        let mut summaries = Summaries::default();
        for Group { rows, stretches } in self.groups {
            let found = stretches.iter().filter_map(|one| Some((one.least, *one.ranks.last()?)));
            summaries.push(rows.unwrap_or(0), found);
        }
        summaries.finish()
    }
}

impl Stretch {
    fn new(least: i128, greatest: i128, rows_before: u64, ranks: Vec<u64>) -> Self {
        Self { least, greatest, rows_before, ranks, shift: 0, buckets: Vec::new() }
    }

    fn divide(&mut self, bits: u32) {
        let width = self.greatest.abs_diff(self.least);
        let empty = Bucket { least: i128::MAX, greatest: i128::MIN, rows: 0 };
        self.shift = (u128::BITS - width.leading_zeros()).saturating_sub(bits);
        self.buckets = vec![empty; (width >> self.shift) as usize + 1];
    }

    /// For a key that is not above the stretch.
    fn bucket(&mut self, key: i128) -> Option<&mut Bucket> {
        let distance = (key >= self.least).then(|| key.abs_diff(self.least))?;
        self.buckets.get_mut((distance >> self.shift) as usize)
    }

    fn narrowed(self) -> Vec<Self> {
        if self.buckets.is_empty() {
            return vec![self];
        }
        let (mut narrower, mut before, mut ranks) = (Vec::new(), self.rows_before, &self.ranks[..]);
        for Bucket { least, greatest, rows } in self.buckets {
            let (inside, later) =
                ranks.split_at(ranks.partition_point(|rank| *rank <= before + rows));
            if !inside.is_empty() {
                narrower.push(Self::new(least, greatest, before, inside.to_vec()));
            }
            (before, ranks) = (before + rows, later);
        }
        narrower
    }
}
