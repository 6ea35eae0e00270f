//! Decides from metadata which truth values a filter can take in each file.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Datum, Int64Array, RecordBatch, Scalar, make_comparator,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use arrow::compute::kernels::cmp;
use arrow::error::ArrowError;
use limno_storage::Result;
use serde::{Deserialize, Serialize};

use crate::{ColumnStats, StatsColumn, is_true, is_valid};

/// A condition on partition columns alone, which the engine evaluates exactly.
pub trait PartitionCondition: Debug + Send + Sync {
    /// Above the deepest level of folders, only the first few columns are given.
    fn outcomes(&self, partition_values: &RecordBatch) -> Outcomes;
}

/// The orderings of a value against a constant for which a comparison is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Predicate {
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Not(Box<Predicate>),
    /// `IS TRUE`, which turns null into false.
    IsTrue(Box<Predicate>),
    IsNull(StatsColumn),
    /// The constant is one value that is not null.
    Compare(StatsColumn, Comparison, #[serde(with = "crate::packed")] ArrayRef),
    /// Equal to one of some values, which are in order and not null.
    Among(StatsColumn, #[serde(with = "crate::packed")] ArrayRef),
    /// Another process gets it as one that decides nothing.
    Partition(#[serde(skip, default = "undecided")] Arc<dyn PartitionCondition>),
    /// Metadata says nothing about it.
    Opaque,
}

/// For each file, the values that a predicate may take on its rows. It may take no other.
#[derive(Clone, Debug)]
pub struct Outcomes {
    pub may_be_true: BooleanBuffer,
    pub may_be_false: BooleanBuffer,
    pub may_be_null: BooleanBuffer,
}

impl Outcomes {
    pub fn unknown(len: usize) -> Self {
        let all = BooleanBuffer::new_set(len);
        Self { may_be_true: all.clone(), may_be_false: all.clone(), may_be_null: all }
    }

    pub fn exactly(values: &BooleanArray) -> Self {
        let valid = is_valid(values);
        Self {
            may_be_true: values.values() & &valid,
            may_be_false: &!values.values() & &valid,
            may_be_null: !&valid,
        }
    }

    /// Where every row matches.
    pub fn always_true(&self) -> BooleanBuffer {
        &self.may_be_true & &!&(&self.may_be_false | &self.may_be_null)
    }

    fn not(self) -> Self {
        Self { may_be_true: self.may_be_false, may_be_false: self.may_be_true, ..self }
    }

    fn and(self, other: Self) -> Self {
        let null_beside = |a: &Self, b: &Self| &a.may_be_null & &(&b.may_be_true | &b.may_be_null);
        Self {
            may_be_true: &self.may_be_true & &other.may_be_true,
            may_be_false: &self.may_be_false | &other.may_be_false,
            may_be_null: &null_beside(&self, &other) | &null_beside(&other, &self),
        }
    }
}

impl Predicate {
    /// `stats` may be empty, to decide by partition values alone.
    pub fn outcomes(
        &self,
        partition_values: &RecordBatch,
        live_rows: &Int64Array,
        stats: &[ColumnStats],
    ) -> Result<Outcomes> {
        let len = live_rows.len();
        let of = |part: &Self| part.outcomes(partition_values, live_rows, stats);
        let always = || Outcomes::exactly(&BooleanArray::new(BooleanBuffer::new_set(len), None));
        Ok(match self {
            Self::And(parts) => {
                parts.iter().try_fold(always(), |all, part| of(part).map(|o| all.and(o)))?
            }
            Self::Or(parts) => {
                parts.iter().try_fold(always(), |none, p| of(p).map(|o| none.and(o.not())))?.not()
            }
            Self::Not(inner) => of(inner)?.not(),
            Self::IsTrue(inner) => {
                let inner = of(inner)?;
                let may_be_false = &inner.may_be_false | &inner.may_be_null;
                Outcomes { may_be_false, may_be_null: BooleanBuffer::new_unset(len), ..inner }
            }
            Self::IsNull(column) => match column.of(stats)? {
                Some(stats) => Outcomes {
                    may_be_true: may_have_nulls(&stats),
                    may_be_false: !&stats.all_null(live_rows)?,
                    may_be_null: BooleanBuffer::new_unset(len),
                },
                None => Outcomes::unknown(len),
            },
            Self::Compare(column, comparison, constant) => match column.of(stats)? {
                Some(stats) => compare(&stats, live_rows, *comparison, constant)?,
                None => Outcomes::unknown(len),
            },
            Self::Among(column, values) => match column.of(stats)? {
                Some(stats) => among(&stats, live_rows, values)?,
                None => Outcomes::unknown(len),
            },
            Self::Partition(condition) => condition.outcomes(partition_values),
            Self::Opaque => Outcomes::unknown(len),
        })
    }

    /// Whether partition values alone can rule a file out.
    pub fn constrains_partitions(&self) -> bool {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().any(Self::constrains_partitions),
            Self::Not(inner) | Self::IsTrue(inner) => inner.constrains_partitions(),
            Self::Partition(_) => true,
            Self::IsNull(_) | Self::Compare(..) | Self::Among(..) | Self::Opaque => false,
        }
    }
}

fn undecided() -> Arc<dyn PartitionCondition> {
    #[derive(Debug)]
    struct Undecided;

    impl PartitionCondition for Undecided {
        fn outcomes(&self, partition_values: &RecordBatch) -> Outcomes {
            Outcomes::unknown(partition_values.num_rows())
        }
    }
    Arc::new(Undecided)
}

fn may_have_nulls(stats: &ColumnStats) -> BooleanBuffer {
    stats.null_count.iter().map(|count| count != Some(0)).collect()
}

fn among(stats: &ColumnStats, live_rows: &Int64Array, values: &ArrayRef) -> Result<Outcomes> {
    let to_lower = make_comparator(values, &stats.lower, SortOptions::default())?;
    let to_upper = make_comparator(values, &stats.upper, SortOptions::default())?;
    let holds_one = |file: usize| {
        // A null bound sorts first, so every value is above an unknown minimum.
        let (mut low, mut high) = (0, values.len());
        while low < high {
            let middle = low.midpoint(high);
            if to_lower(middle, file).is_lt() { low = middle + 1 } else { high = middle }
        }
        low < values.len() && (stats.upper.is_null(file) || to_upper(low, file).is_le())
    };
    let may_hold = BooleanBuffer::collect_bool(live_rows.len(), holds_one);
    let may_be_true = &may_hold & &!&stats.all_null(live_rows)?;
    Ok(Outcomes { may_be_true, ..Outcomes::unknown(live_rows.len()) })
}

fn compare(
    stats: &ColumnStats,
    live_rows: &Int64Array,
    comparison: Comparison,
    constant: &ArrayRef,
) -> Result<Outcomes> {
    type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;
    let constant = Scalar::new(constant);
    let unless = |kernel: Kernel, bound: &ArrayRef| kernel(bound, &constant).map(|r| !&is_true(&r));
    let orderings = [
        (comparison.less, unless(cmp::gt_eq, &stats.lower)?),
        (comparison.equal, &unless(cmp::gt, &stats.lower)? & &unless(cmp::lt, &stats.upper)?),
        (comparison.greater, unless(cmp::lt_eq, &stats.upper)?),
    ];
    let may_have_values = !&stats.all_null(live_rows)?;
    let may_give = |result: bool| {
        let possible = orderings.iter().filter(|(gives, _)| *gives == result);
        let none = BooleanBuffer::new_unset(live_rows.len());
        &possible.fold(none, |any, (_, may_occur)| &any | may_occur) & &may_have_values
    };
    Ok(Outcomes {
        may_be_true: may_give(true),
        may_be_false: may_give(false),
        may_be_null: may_have_nulls(stats),
    })
}
