//! Aggregates as a window needs them. No result depends on how the rows are cut into pages.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, PrimitiveBuilder};
use arrow::datatypes::{ArrowNativeTypeOp, ArrowPrimitiveType, DataType};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Accumulator;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use limno_functions::Summarized;
use limno_types::Result;

use super::tape::Page;
use crate::spill::{Share, column_bytes};

/// An aggregate of some rows that follow each other. They come and go in their order.
pub(super) trait Total: Send {
    fn add(&mut self, page: &Page, rows: Range<usize>) -> Result<()>;

    /// If not, it is cleared when a row leaves, and is given the rest again.
    fn can_remove(&self) -> bool;

    fn remove(&mut self, page: &Page, rows: Range<usize>) -> Result<()>;

    fn clear(&mut self) -> Result<()>;

    /// Notes its value for the `rows` that it now has. Gives the bytes that the value takes.
    fn note(&mut self, rows: usize) -> Result<usize>;

    fn take_notes(&mut self) -> Result<ArrayRef>;
}

/// A sum or a mean of values that are not NULL. Doubles are added one by one, as Spark adds them.
pub(super) struct Sum<T: ArrowPrimitiveType> {
    sum: T::Native,
    /// The value for a sum of so many rows.
    finish: fn(T::Native, usize) -> T::Native,
    notes: PrimitiveBuilder<T>,
}

impl<T: ArrowPrimitiveType> Sum<T> {
    pub(super) fn new(result: &DataType, finish: fn(T::Native, usize) -> T::Native) -> Self {
        let notes = PrimitiveBuilder::new().with_data_type(result.clone());
        Self { sum: T::Native::ZERO, finish, notes }
    }

    fn values(page: &Page, rows: Range<usize>) -> &[T::Native] {
        let values = page.batch.column(0).as_primitive::<T>().values();
        &values[rows.start - page.rows.start..rows.end - page.rows.start]
    }
}

impl<T: ArrowPrimitiveType> Total for Sum<T> {
    fn add(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        self.sum = Self::values(page, rows).iter().fold(self.sum, |sum, v| sum.add_wrapping(*v));
        Ok(())
    }

    fn can_remove(&self) -> bool {
        !T::DATA_TYPE.is_floating()
    }

    fn remove(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        self.sum = Self::values(page, rows).iter().fold(self.sum, |sum, v| sum.sub_wrapping(*v));
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        self.sum = T::Native::ZERO;
        Ok(())
    }

    fn note(&mut self, rows: usize) -> Result<usize> {
        self.notes.append_option((rows > 0).then(|| (self.finish)(self.sum, rows)));
        Ok(size_of::<T::Native>())
    }

    fn take_notes(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(self.notes.finish()))
    }
}

/// The least or the greatest of values that are not NULL.
///
/// A row leads if it is better than all after it, and so the first leader is the answer. In sorted
/// values every row leads. So a page has only its best among them, until rows start to leave it.
pub(super) struct Extreme {
    better: Ordering,
    leaders: VecDeque<(usize, ScalarValue)>,
    /// All the leaders before this position are listed.
    listed_end: usize,
    /// The position after the last row that was added.
    end: usize,
    null: ScalarValue,
    notes: Vec<ScalarValue>,
}

impl Extreme {
    pub(super) fn new(result: &DataType, better: Ordering) -> Result<Self> {
        let (null, (leaders, notes)) = (result.try_into()?, Default::default());
        Ok(Self { better, leaders, listed_end: 0, end: 0, null, notes })
    }
}

fn value_at(page: &Page, row: usize) -> Result<ScalarValue> {
    Ok(ScalarValue::try_from_array(page.batch.column(0), row - page.rows.start)?)
}

impl Total for Extreme {
    fn add(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        self.end = rows.end;
        for row in rows {
            let (value, better) = (value_at(page, row)?, Some(self.better));
            while self.leaders.back().is_some_and(|(_, last)| last.partial_cmp(&value) != better) {
                self.leaders.pop_back();
            }
            let is_best = self.leaders.back().is_none_or(|(last, _)| *last < page.rows.start);
            if is_best || row < self.listed_end {
                self.leaders.push_back((row, value));
            }
        }
        Ok(())
    }

    fn can_remove(&self) -> bool {
        true
    }

    fn remove(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        let is_listed = rows.start < self.listed_end;
        let kept_from = if is_listed { rows.end } else { page.rows.end };
        while self.leaders.front().is_some_and(|(first, _)| *first < kept_from) {
            self.leaders.pop_front();
        }
        for row in (rows.end..kept_from.min(self.end)).rev() {
            let (value, better) = (value_at(page, row)?, Some(self.better));
            if self.leaders.front().is_none_or(|(_, first)| value.partial_cmp(first) == better) {
                self.leaders.push_front((row, value));
            }
        }
        self.listed_end = page.rows.end;
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        self.leaders.clear();
        Ok(())
    }

    fn note(&mut self, _: usize) -> Result<usize> {
        let best = self.leaders.front().map_or(&self.null, |(_, best)| best);
        self.notes.push(best.clone());
        Ok(best.size())
    }

    fn take_notes(&mut self) -> Result<ArrayRef> {
        Ok(ScalarValue::iter_to_array(self.notes.drain(..))?)
    }
}

/// Any aggregate, through its accumulator. One that keeps its values must have room for them.
pub(super) struct Accumulated {
    aggregate: AggregateFunctionExpr,
    can_remove: bool,
    accumulator: Box<dyn Accumulator>,
    summarized: Option<Summarized>,
    share: Share,
    added_rows: usize,
    /// To measure an accumulator can take as long as to fill it, so that is done ever more rarely.
    measured_rows: usize,
    /// What its rows take, if they are nested. It would itself count a whole page for each.
    nested_bytes: usize,
    notes: Vec<ScalarValue>,
}

impl Accumulated {
    const UNMEASURED_ROWS: usize = 64;

    pub(super) fn new(
        aggregate: AggregateFunctionExpr,
        summarized: Option<Summarized>,
        slides: bool,
        share: Share,
    ) -> Result<Self> {
        let sliding = slides.then(|| aggregate.create_sliding_accumulator().ok()).flatten();
        let can_remove = sliding.is_some();
        let accumulator = sliding.map_or_else(|| aggregate.create_accumulator(), Ok)?;
        let (added_rows, measured_rows, notes) = Default::default();
        Ok(Self {
            aggregate,
            can_remove,
            accumulator,
            summarized,
            share,
            added_rows,
            measured_rows,
            nested_bytes: 0,
            notes,
        })
    }
}

/// What it takes to hold each row apart. `None` unless a column is nested.
fn nested_bytes_of(columns: &[ArrayRef]) -> Option<usize> {
    const SLICE_BYTES: usize = 128;
    let is_nested = columns.iter().any(|column| column.data_type().is_nested());
    let bytes = |column: &ArrayRef| column_bytes(column) + SLICE_BYTES * column.len();
    is_nested.then(|| columns.iter().map(bytes).sum::<usize>())
}

impl Total for Accumulated {
    fn add(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        self.added_rows += rows.len();
        let columns = page.columns(rows);
        self.accumulator.update_batch(&columns)?;
        let mut most_bytes = usize::MAX;
        if let Some(bytes) = nested_bytes_of(&columns) {
            self.nested_bytes += bytes;
            most_bytes = self.nested_bytes;
        }
        if self.added_rows > self.measured_rows + self.measured_rows / 8 + Self::UNMEASURED_ROWS {
            self.measured_rows = self.added_rows;
            self.share.require(self.accumulator.size().min(most_bytes))?;
        }
        Ok(())
    }

    fn can_remove(&self) -> bool {
        self.can_remove
    }

    fn remove(&mut self, page: &Page, rows: Range<usize>) -> Result<()> {
        let columns = page.columns(rows);
        let bytes = nested_bytes_of(&columns).unwrap_or(0);
        self.nested_bytes = self.nested_bytes.saturating_sub(bytes);
        Ok(self.accumulator.retract_batch(&columns)?)
    }

    fn clear(&mut self) -> Result<()> {
        self.accumulator = match self.can_remove {
            true => self.aggregate.create_sliding_accumulator()?,
            false => self.aggregate.create_accumulator()?,
        };
        (self.added_rows, self.measured_rows, self.nested_bytes) = (0, 0, 0);
        self.share.hold(0);
        Ok(())
    }

    fn note(&mut self, _: usize) -> Result<usize> {
        let value = self.accumulator.evaluate()?;
        let bytes = match &value {
            // Its own measure counts the whole of an array that it has a slice of.
            ScalarValue::List(list) => column_bytes(&(list.clone() as ArrayRef)),
            other => other.size(),
        };
        self.notes.push(value);
        Ok(bytes)
    }

    fn take_notes(&mut self) -> Result<ArrayRef> {
        let values = match &self.notes[..] {
            // It may be very large, and this makes no copy.
            [ScalarValue::List(only)] => only.clone() as ArrayRef,
            all => ScalarValue::iter_to_array(all.iter().cloned())?,
        };
        self.notes.clear();
        match &self.summarized {
            Some(summarized) => Ok(summarized.summaries(values)?),
            None => Ok(values),
        }
    }
}
