//! The minimum, maximum and null count of a column in each file or row group, with whether each is
//! exact, only a bound, or unknown.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{SortOptions, cast, sort_to_indices};
use arrow::datatypes::{DataType, Float64Type};
use limno_storage::Result;
use serde::{Deserialize, Serialize};

use crate::ColumnPath;

/// What is known about one column's live values, with an entry for each file or row group.
#[derive(Clone, Debug)]
pub struct ColumnStats {
    /// No value is below this. Null where nothing is known.
    pub lower: ArrayRef,
    /// No value is above this. Null where nothing is known.
    pub upper: ArrayRef,
    /// Where `lower` is the minimum itself.
    pub lower_exact: BooleanBuffer,
    /// Where `upper` is the maximum itself.
    pub upper_exact: BooleanBuffer,
    /// The exact number of nulls, or null.
    pub null_count: Int64Array,
}

impl ColumnStats {
    pub fn unknown(data_type: &DataType, len: usize) -> Self {
        Self {
            lower: new_null_array(data_type, len),
            upper: new_null_array(data_type, len),
            lower_exact: BooleanBuffer::new_unset(len),
            upper_exact: BooleanBuffer::new_unset(len),
            null_count: Int64Array::new_null(len),
        }
    }

    /// Where every live value is certainly null.
    pub fn all_null(&self, live_rows: &Int64Array) -> Result<BooleanBuffer> {
        Ok(is_true(&arrow::compute::kernels::cmp::eq(&self.null_count, live_rows)?))
    }

    fn cast(&self, to: &DataType) -> Result<Self> {
        let (lower, upper) = (cast(&self.lower, to)?, cast(&self.upper, to)?);
        Ok(Self {
            lower_exact: &self.lower_exact & &is_valid(&lower),
            upper_exact: &self.upper_exact & &is_valid(&upper),
            lower,
            upper,
            null_count: self.null_count.clone(),
        })
    }
}

/// One of the columns whose statistics were requested, seen through casts that keep its order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatsColumn {
    slot: usize,
    #[serde(with = "crate::packed::each")]
    casts: Vec<DataType>,
}

impl StatsColumn {
    /// Adds `path` to the `requested` columns unless it is among them.
    pub fn request(
        requested: &mut Vec<ColumnPath>,
        path: ColumnPath,
        casts: Vec<DataType>,
    ) -> Self {
        let slot = requested.iter().position(|other| *other == path).unwrap_or_else(|| {
            requested.push(path);
            requested.len() - 1
        });
        Self { slot, casts }
    }

    /// `None` if `stats` were not loaded.
    pub fn of(&self, stats: &[ColumnStats]) -> Result<Option<ColumnStats>> {
        let cast_all =
            |column: &ColumnStats| self.casts.iter().try_fold(column.clone(), |s, to| s.cast(to));
        stats.get(self.slot).map(cast_all).transpose()
    }
}

/// Sets `text` to a string above every string that starts with it. False if there is none.
pub fn prefix_successor(text: &mut String) -> bool {
    while let Some(last) = text.pop() {
        if let Some(next) = (last..=char::MAX).nth(1) {
            text.push(next);
            return true;
        }
    }
    false
}

pub fn is_valid(array: &dyn Array) -> BooleanBuffer {
    array.logical_nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |n| n.into_inner())
}

pub fn is_true(array: &BooleanArray) -> BooleanBuffer {
    array.values() & &is_valid(array)
}

/// Lower bounds from the recorded minimums of floats, and where they are exact.
///
/// A NaN bounds nothing, and writers disagree on the sign of a zero. If the column `was_narrower`,
/// the record may be the short spelling of a FLOAT, which is another number as a DOUBLE.
pub fn float_lower_bounds(minimums: &ArrayRef, was_narrower: bool) -> (ArrayRef, BooleanBuffer) {
    let len = minimums.len();
    let nothing = || (new_null_array(minimums.data_type(), len), BooleanBuffer::new_unset(len));
    let Ok(doubles) = cast(minimums, &DataType::Float64) else { return nothing() };
    let doubles = doubles.as_primitive::<Float64Type>();
    let bounds = doubles.unary_opt::<_, Float64Type>(|minimum| match minimum {
        _ if minimum.is_nan() => None,
        _ if was_narrower => Some(f64::from((minimum as f32).next_down())),
        0.0 => Some(-0.0),
        _ => Some(minimum),
    });
    let exact =
        bounds.iter().map(|bound| !was_narrower && bound.is_some_and(|b| b != 0.0)).collect();
    cast(&bounds, minimums.data_type()).map_or_else(|_| nothing(), |bounds| (bounds, exact))
}

/// One file's statistics from those of its row groups.
pub(crate) fn merge(groups: &ColumnStats, live_rows: &Int64Array) -> Result<ColumnStats> {
    if groups.lower.data_type().is_null() {
        let rows = live_rows.values().iter().copied().fold(0, i64::saturating_add);
        return Ok(ColumnStats {
            null_count: vec![rows].into(),
            ..ColumnStats::unknown(&DataType::Null, 1)
        });
    }
    let has_values = !&groups.all_null(live_rows)?;
    let extreme = |bounds: &ArrayRef, exact: &BooleanBuffer, descending: bool| -> Result<_> {
        let unknown = || (new_null_array(bounds.data_type(), 1), BooleanBuffer::new_unset(1));
        if bounds.data_type().is_nested() {
            return Ok(unknown());
        }
        // With nulls first, one row group without a bound leaves the file without one.
        let order =
            sort_to_indices(bounds, Some(SortOptions { descending, nulls_first: true }), None)?;
        let winner = order.values().iter().map(|&g| g as usize).find(|&g| has_values.value(g));
        Ok(match winner {
            Some(group) => (bounds.slice(group, 1), exact.slice(group, 1)),
            None => unknown(),
        })
    };
    let (lower, lower_exact) = extreme(&groups.lower, &groups.lower_exact, false)?;
    let (upper, upper_exact) = extreme(&groups.upper, &groups.upper_exact, true)?;
    let nulls = groups.null_count.iter().try_fold(0_i64, |sum, nulls| sum.checked_add(nulls?));
    Ok(ColumnStats { lower, upper, lower_exact, upper_exact, null_count: vec![nulls].into() })
}
