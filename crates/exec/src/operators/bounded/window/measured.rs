//! A frame's bound that is at a distance from the row's key (RANGE), or from its peers (GROUPS).
//!
//! Each row has a measure, a whole number that never falls within a partition. The bound is at the
//! first row whose measure reaches a target.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, Scalar, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::numeric::{add, sub};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{
    DataType, Decimal128Type, Float64Type, Int64Type, IntervalMonthDayNanoType,
};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::WindowFrameUnits;
use limno_functions::Span;
use limno_index::Zone;
use limno_types::Result;

use super::frames::Keys;
use super::sources::{Operands, Source, flags_of};
use super::tape::{Cursor, Tape};

/// No key and no target is beyond this, or its negative. Only NULL is.
const FARTHEST: i128 = i128::MAX - 1;

pub(super) struct Measured {
    /// At the rows whose bounds are wanted.
    current: Reader,
    /// At their bounds.
    found: Reader,
    position: usize,
    offset: ArrayRef,
    follows: bool,
}

impl Measured {
    pub(super) fn new(
        tape: &mut Tape,
        units: WindowFrameUnits,
        keys: &Keys,
        offset: &ScalarValue,
        follows: bool,
    ) -> Result<Self> {
        let (current, found) = (Reader::new(tape, units, keys), Reader::new(tape, units, keys));
        Ok(Self { current, found, position: 0, offset: offset.to_array()?, follows })
    }

    /// For the next page of the input. An end takes in the rows that are just at its target.
    pub(super) async fn positions(&mut self, tape: &mut Tape, is_end: bool) -> Result<Vec<usize>> {
        self.current.read_page(tape).await?;
        let targets = self.targets()?;
        let (current, found) = (&self.current, &mut self.found);
        let mut positions = Vec::with_capacity(targets.len());
        for (row, target) in current.rows.clone().zip(targets) {
            if current.starts_partition(row) {
                self.position = self.position.max(row);
            }
            loop {
                if self.position >= found.rows.end {
                    if found.read_page(tape).await? {
                        continue;
                    }
                    break;
                }
                let measure = found.measures[self.position - found.rows.start];
                let is_reached = measure > target || measure == target && !is_end;
                if is_reached || self.position > row && found.starts_partition(self.position) {
                    break;
                }
                self.position += 1;
            }
            positions.push(self.position);
        }
        Ok(positions)
    }

    fn targets(&self) -> Result<Vec<i128>> {
        let Reader { keys, order, .. } = &self.current;
        let sign: i128 = if self.follows { 1 } else { -1 };
        let is_added = self.follows != order.descending;
        if keys.data_type().is_floating() {
            let shift = if is_added { add } else { sub };
            return measures_of(&shift(keys, &Scalar::new(&self.offset))?, *order);
        }
        let Some(intervals) = self.offset.as_primitive_opt::<IntervalMonthDayNanoType>() else {
            let offset = sign * measures_of(&self.offset, SortOptions::default())?[0];
            let target = |measure: i128| measure.saturating_add(offset).clamp(-FARTHEST, FARTHEST);
            return Ok(self.each_target(target));
        };
        // Months and days vary in length. Arrow cannot reach a time that clocks skip or show twice.
        let interval = intervals.value(0);
        let direction: i64 = if is_added { 1 } else { -1 };
        let span = Span {
            months: direction * i64::from(interval.months),
            days: direction * i64::from(interval.days),
            micros: direction * (interval.nanoseconds / 1000),
        };
        let zone = match keys.data_type() {
            DataType::Timestamp(_, Some(name)) => Some(name.parse::<Zone>()?),
            DataType::Timestamp(_, None) => Some(Zone::utc()),
            _ => None,
        };
        let turn: i128 = if order.descending { -1 } else { 1 };
        Ok(self.each_target(|measure| {
            let target = moved((turn * measure) as i64, span, zone);
            target.map_or(sign * FARTHEST, |key| turn * key)
        }))
    }

    /// A NULL's target is itself.
    fn each_target(&self, target: impl Fn(i128) -> i128) -> Vec<i128> {
        let unless_null = |measure: &i128| match (-FARTHEST..=FARTHEST).contains(measure) {
            true => target(*measure),
            false => *measure,
        };
        self.current.measures.iter().map(unless_null).collect()
    }
}

/// A timestamp has a `zone`, and a date has none. `None` if the result is beyond every date.
fn moved(key: i64, span: Span, zone: Option<Zone>) -> Option<i128> {
    let Some(zone) = zone else { return span.after_date(key).map(i128::from) };
    span.after_instant(key, zone).map(i128::from).or_else(|| span.after_far_instant(key))
}

/// Goes through the pages in turn.
struct Reader {
    key_cursor: Cursor,
    partition_cursor: Cursor,
    counts_groups: bool,
    order: SortOptions,
    rows: Range<usize>,
    keys: ArrayRef,
    measures: Vec<i128>,
    partition_starts: BooleanBuffer,
}

impl Reader {
    fn new(tape: &mut Tape, units: WindowFrameUnits, keys: &Keys) -> Self {
        let key = keys.order.first().filter(|_| units == WindowFrameUnits::Range);
        let source = match key.map(|key| vec![key.expr.clone()]) {
            Some(values) => Source::Values(Operands { values, filter: None, skips_nulls: false }),
            None => Source::Starts(keys.of_peers()),
        };
        Self {
            key_cursor: tape.cursor(source),
            partition_cursor: tape.cursor(Source::Starts(keys.partition.clone())),
            counts_groups: key.is_none(),
            order: key.map(|key| key.options).unwrap_or_default(),
            rows: 0..0,
            keys: new_empty_array(&DataType::Null),
            measures: Vec::new(),
            partition_starts: BooleanBuffer::new_unset(0),
        }
    }

    fn starts_partition(&self, row: usize) -> bool {
        self.partition_starts.value(row - self.rows.start)
    }

    async fn read_page(&mut self, tape: &mut Tape) -> Result<bool> {
        let Some(page) = self.key_cursor.find(tape, self.rows.end).await? else { return Ok(false) };
        (self.rows, self.keys) = (page.rows.clone(), page.batch.column(0).clone());
        self.measures = if self.counts_groups {
            let mut groups = self.measures.last().copied().unwrap_or(0);
            let number = |starts_group: bool| {
                groups += i128::from(starts_group);
                groups
            };
            flags_of(&page.batch).iter().map(number).collect()
        } else {
            measures_of(&self.keys, self.order)?
        };
        let page = self.partition_cursor.page(tape, self.rows.start).await?;
        self.partition_starts = flags_of(&page.batch).clone();
        self.key_cursor.release(tape, self.rows.end);
        self.partition_cursor.release(tape, self.rows.end);
        Ok(true)
    }
}

fn measures_of(keys: &ArrayRef, order: SortOptions) -> Result<Vec<i128>> {
    let mut measures: Vec<i128> = if let Some(decimals) = keys.as_primitive_opt::<Decimal128Type>()
    {
        decimals.values().to_vec()
    } else if keys.data_type().is_floating() {
        let floats = cast(keys, &DataType::Float64)?;
        floats.as_primitive::<Float64Type>().values().iter().copied().map(float_measure).collect()
    } else {
        let whole = cast(keys, &DataType::Int64)?;
        whole.as_primitive::<Int64Type>().values().iter().copied().map(i128::from).collect()
    };
    for (row, measure) in measures.iter_mut().enumerate() {
        *measure = match keys.is_null(row) {
            true if order.nulls_first => i128::MIN,
            true => i128::MAX,
            false if order.descending => -*measure,
            false => *measure,
        };
    }
    Ok(measures)
}

/// The bits of a float's size are in the order of sizes. NaN is the greatest.
fn float_measure(value: f64) -> i128 {
    let size = i128::from(if value.is_nan() { u64::MAX } else { value.abs().to_bits() });
    if value < 0.0 { -size } else { size }
}
