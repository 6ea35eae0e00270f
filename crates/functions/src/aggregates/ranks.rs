//! Finds the values that percentiles depend on: those at certain ranks among a group's sorted values.
//!
//! Ranks count from 1, in ascending order. Each value is handled as a *key*: an integer that sorts as it does.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, LargeBinaryBuilder};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, Float64, Int64};
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type};
use limno_types::{Error, Result, class};
use serde::{Deserialize, Serialize};

use crate::numbers::amounts::{amounts, from_amounts, from_measures};
use crate::numbers::arithmetic::{Overflow, overflow};

/// A key, and a number of rows.
pub(super) type Counted = (i128, u64);

/// What is asked of each group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Percentiles {
    /// The bits of each. `None` if they are no constant, so that every rank may be needed.
    pub(super) fractions: Option<Vec<u64>>,
    /// Whether an answer may lie between two values, which then are floats.
    pub(super) is_continuous: bool,
    pub(super) ascends: bool,
}

/// Writes each group's number of rows, and then some of its keys in order, each with a rank that it has.
#[derive(Default)]
pub(super) struct Summaries {
    written: LargeBinaryBuilder,
    bytes: Vec<u8>,
}

const ENTRY_BYTES: usize = size_of::<i128>() + size_of::<u64>();

impl Percentiles {
    /// Whether a group's summary is small, however many values it has.
    pub fn needs_few_ranks(&self) -> bool {
        self.fractions.is_some()
    }

    /// The two values that an answer lies between, or one twice.
    fn ranks_around(&self, fraction: f64, rows: u64) -> [u64; 2] {
        let position = (rows as f64 - 1.0) * fraction;
        let ranks = match self.is_continuous {
            true => [position.floor() + 1.0, position.ceil() + 1.0],
            false => [(rows as f64 * fraction).ceil(); 2],
        };
        let ranks = ranks.map(|rank| (rank as u64).clamp(1, rows));
        if self.ascends { ranks } else { ranks.map(|rank| rows - (rank - 1)) }
    }

    /// Fills `ranks` with all that are needed, in order.
    pub(super) fn ranks_among(&self, rows: u64, ranks: &mut Vec<u64>) {
        let fractions = self.fractions.iter().flatten().filter(|_| rows > 0);
        ranks.clear();
        ranks.extend(fractions.flat_map(|bits| self.ranks_around(f64::from_bits(*bits), rows)));
        ranks.sort_unstable();
        ranks.dedup();
    }

    /// The key of one answer, from a group's summary.
    pub(super) fn answer(&self, summary: &[u8], fraction: f64) -> Option<i128> {
        let (rows, entries) = summary.split_first_chunk()?;
        let (rows, (entries, _)) = (u64::from_le_bytes(*rows), entries.as_chunks::<ENTRY_BYTES>());
        let rank_of = |entry: &[u8]| entry.last_chunk().copied().map(u64::from_le_bytes);
        let [low, high] = self.ranks_around(fraction, rows).map(|rank| {
            let entry =
                entries.get(entries.partition_point(|entry| rank_of(entry) < Some(rank)))?;
            entry.first_chunk().copied().map(i128::from_le_bytes)
        });
        let [from, to] = [low?, high?].map(key_float);
        if !self.is_continuous || from == to {
            return low;
        }
        let position = (rows as f64 - 1.0) * fraction;
        let between = (position.ceil() - position) * from + (position - position.floor()) * to;
        Some(float_key(between).into())
    }

    /// `values` are plain, or pairs of a value and its frequency.
    pub(super) fn of_groups(&self, values: ArrayRef, bounds: &[usize]) -> Result<ArrayRef> {
        if values.data_type().is_nested() || !self.needs_few_ranks() {
            return self.by_sorting(counted_keys(&values)?, bounds);
        }
        Ok(match values.as_primitive_opt::<Decimal128Type>() {
            Some(decimals) => self.by_selecting(decimals.values().to_vec(), bounds),
            None => self.by_selecting(narrow_keys(&values)?, bounds),
        })
    }

    fn by_selecting<K: Copy + Ord + Into<i128>>(
        &self,
        mut keys: Vec<K>,
        bounds: &[usize],
    ) -> ArrayRef {
        let (mut summaries, mut ranks) = (Summaries::default(), Vec::new());
        for ends in bounds.windows(2) {
            let group = &mut keys[ends[0]..ends[1]];
            self.ranks_among(group.len() as u64, &mut ranks);
            move_into_place(group, 1, &ranks);
            let found = ranks.iter().map(|rank| (group[*rank as usize - 1].into(), *rank));
            summaries.push(group.len() as u64, found);
        }
        summaries.finish()
    }

    fn by_sorting(&self, mut keys: Vec<Counted>, bounds: &[usize]) -> Result<ArrayRef> {
        let (mut summaries, mut ranks) = (Summaries::default(), Vec::new());
        for ends in bounds.windows(2) {
            let (group, mut so_far) = (&mut keys[ends[0]..ends[1]], 0);
            group.sort_unstable_by_key(|(key, _)| *key);
            for (_, rows) in &mut *group {
                so_far = more_rows(so_far, *rows)?;
                *rows = so_far;
            }
            self.ranks_among(so_far, &mut ranks);
            let at = |rank: &u64| group[group.partition_point(|(_, rows)| rows < rank)];
            match self.needs_few_ranks() {
                true => summaries.push(so_far, ranks.iter().map(at)),
                false => summaries.push(so_far, group.iter().copied()),
            }
        }
        Ok(summaries.finish())
    }
}

impl Summaries {
    /// The key at a wanted rank must be the first that is given with that rank or a later one.
    pub(super) fn push(&mut self, rows: u64, found: impl Iterator<Item = Counted>) {
        self.bytes.clear();
        self.bytes.extend(rows.to_le_bytes());
        for (key, rank) in found {
            self.bytes.extend(key.to_le_bytes());
            self.bytes.extend(rank.to_le_bytes());
        }
        self.written.append_option((rows > 0).then_some(&self.bytes));
    }

    pub(super) fn finish(mut self) -> ArrayRef {
        Arc::new(self.written.finish())
    }
}

/// Puts the keys of some `ranks` where a sort would put them. The first place has the rank `first`.
fn move_into_place<K: Ord>(keys: &mut [K], first: u64, ranks: &[u64]) {
    let (lower, [middle, higher @ ..]) = ranks.split_at(ranks.len() / 2) else { return };
    let (before, _, after) = keys.select_nth_unstable((middle - first) as usize);
    move_into_place(before, first, lower);
    move_into_place(after, middle + 1, higher);
}

pub(super) fn more_rows(some: u64, more: u64) -> Result<u64> {
    some.checked_add(more).ok_or_else(|| overflow(&Int64))
}

/// Each key with its frequency.
pub(super) fn counted_keys(values: &ArrayRef) -> Result<Vec<Counted>> {
    if let Some(decimals) = values.as_primitive_opt::<Decimal128Type>() {
        return Ok(decimals.values().iter().map(|key| (*key, 1)).collect());
    }
    let Some(pairs) = values.as_struct_opt() else {
        return Ok(narrow_keys(values)?.into_iter().map(|key| (key.into(), 1)).collect());
    };
    let frequencies =
        pairs.column(1).as_primitive::<Int64Type>().iter().map(Option::unwrap_or_default);
    let counted =
        narrow_keys(pairs.column(0))?.into_iter().zip(frequencies).map(|(key, frequency)| {
            let rows = u64::try_from(frequency).map_err(|_| {
                let message = format!(
                    "a value cannot occur {frequency} times. Give a frequency of 0 or more"
                );
                Error::of(class::NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION, message)
            })?;
            Ok((key.into(), rows))
        });
    counted.collect()
}

/// For any values but decimals.
fn narrow_keys(values: &ArrayRef) -> Result<Vec<i64>> {
    if !values.data_type().is_floating() {
        return Ok(amounts(values)?.values().to_vec());
    }
    let floats = cast(values, &Float64)?;
    Ok(floats.as_primitive::<Float64Type>().values().iter().copied().map(float_key).collect())
}

/// The values of the type `to` whose `keys` were made from values of the type `from`.
pub(super) fn from_keys(keys: Decimal128Array, from: &DataType, to: &DataType) -> Result<ArrayRef> {
    match from {
        _ if from.is_floating() => from_measures(&keys.unary(key_float), to),
        DataType::Decimal128(..) => Ok(Arc::new(keys.with_data_type(to.clone()))),
        _ => from_amounts(&keys, to, Overflow::Fails),
    }
}

/// Every NaN is the greatest, whatever its sign.
fn float_key(value: f64) -> i64 {
    negatives_turned(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64)
}

fn key_float(key: i128) -> f64 {
    f64::from_bits(negatives_turned(key as i64) as u64)
}

/// The bits of a negative float rise as it falls.
fn negatives_turned(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
