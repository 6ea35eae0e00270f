//! Reads what one of DataFusion's window expressions asks for, and chooses how to compute it.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, Float64Type, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr::window::{
    PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr,
};
use datafusion::physical_plan::WindowExpr;
use datafusion::physical_plan::windows::WindowUDFExpr;
use limno_functions::{Summarized, inside_recomputed};
use limno_types::Result;

use super::framed::{Framed, Function};
use super::frames::{Frames, Keys, is_whole};
use super::picks::{Pick, Picks};
use super::ranks::{Ranking, Ranks};
use super::sliding::Sliding;
use super::sources::{Expression, Operands, Source};
use super::tape::Tape;
use super::totals::{Accumulated, Extreme, Sum, Total};
use crate::spill::Room;

pub(super) struct Call {
    work: Work,
    keys: Keys,
    frame: WindowFrame,
    operands: Operands,
    result: DataType,
}

enum Work {
    Rank(Ranking),
    /// With the value for a frame that has no such row.
    Pick(Pick, ScalarValue),
    Aggregate(Box<AggregateFunctionExpr>),
}

impl Call {
    /// `None` for what no query of ours is planned with.
    pub(super) fn of(function: &Arc<dyn WindowExpr>, input: &SchemaRef) -> Option<Self> {
        let any = function.as_any();
        let mut frame = WindowFrame::clone(function.get_window_frame());
        let mut operands =
            Operands { values: function.expressions(), filter: None, skips_nulls: false };
        let work = if let Some(standard) = any.downcast_ref::<StandardWindowExpr>() {
            let called = standard.get_standard_func_expr().as_any().downcast_ref()?;
            operands.skips_nulls = ignores_nulls(called)?;
            standard_work(called, &mut frame, &mut operands)?
        } else {
            let plain = any.downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
            let sliding = any.downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr);
            operands.filter = filter_of(function, input)?;
            aggregate_work(plain.or(sliding)?, &mut operands)
        };
        let keys = Keys {
            partition: function.partition_by().to_vec(),
            order: function.order_by().to_vec(),
        };
        Some(Self {
            work,
            keys,
            frame,
            operands,
            result: function.field().ok()?.data_type().clone(),
        })
    }

    pub(super) fn evaluator(
        &self,
        tape: &mut Tape,
        room: &Room,
        input: &SchemaRef,
    ) -> Result<Evaluator> {
        let (mut operands, is_anchored) =
            (self.operands.clone(), self.frame.start_bound.is_unbounded());
        let function = match &self.work {
            Work::Rank(ranking) => {
                return Ok(Evaluator::Ranks(Box::new(Ranks::new(tape, *ranking, &self.keys))));
            }
            Work::Pick(pick, default) => {
                let default = match default.is_null() {
                    true => ScalarValue::try_from(&self.result)?,
                    false => default.cast_to(&self.result)?,
                };
                let cursor = tape.cursor(Source::Values(operands.clone()));
                Function::Pick(Picks::new(cursor, *pick, is_anchored, default.to_array()?))
            }
            Work::Aggregate(count) if count.fun().name() == "count" && !count.is_distinct() => {
                operands.skips_nulls = true;
                Function::Count
            }
            Work::Aggregate(aggregate) => {
                let own = self.own_total(aggregate)?;
                operands.skips_nulls = own.is_some();
                let total = match own {
                    Some(total) => total,
                    None => Box::new(accumulated(aggregate, !is_anchored, room, input)?),
                };
                let cursor = tape.cursor(Source::Values(operands.clone()));
                Function::Total(Sliding::new(cursor, total, is_anchored))
            }
        };
        let frames = Frames::new(tape, &self.frame, &self.keys, &operands)?;
        Ok(Evaluator::Framed(Box::new(Framed::new(frames, function))))
    }

    /// For those whose accumulators would add doubles in another order, or hold a whole frame.
    fn own_total(&self, aggregate: &AggregateFunctionExpr) -> Result<Option<Box<dyn Total>>> {
        let result = &self.result;
        Ok(Some(match (aggregate.fun().name(), result) {
            ("min" | "max" | "bool_and" | "bool_or", _) if is_whole(&self.frame) => {
                return Ok(None);
            }
            ("min" | "bool_and", _) => Box::new(Extreme::new(result, Ordering::Less)?),
            ("max" | "bool_or", _) => Box::new(Extreme::new(result, Ordering::Greater)?),
            _ if aggregate.is_distinct() => return Ok(None),
            ("sum", DataType::Decimal128(..)) => {
                Box::new(Sum::<Decimal128Type>::new(result, |sum, _| sum))
            }
            ("sum", DataType::Decimal256(..)) => {
                Box::new(Sum::<Decimal256Type>::new(result, |sum, _| sum))
            }
            ("sum", DataType::Float64) => Box::new(Sum::<Float64Type>::new(result, |sum, _| sum)),
            ("avg", DataType::Float64) => {
                Box::new(Sum::<Float64Type>::new(result, |sum, rows| sum / rows as f64))
            }
            _ => return Ok(None),
        }))
    }
}

pub(super) enum Evaluator {
    Ranks(Box<Ranks>),
    Framed(Box<Framed>),
}

impl Evaluator {
    /// For the first of the `rows` that are left of a page, and perhaps for all.
    pub(super) async fn values(&mut self, tape: &mut Tape, rows: Range<usize>) -> Result<ArrayRef> {
        match self {
            Self::Ranks(ranks) => ranks.values(tape, rows).await,
            Self::Framed(framed) => framed.values(tape, rows).await,
        }
    }
}

/// Takes the wrappers off. One would hold its frame, which the tape has already, and the other would
/// summarize one frame at a time.
fn accumulated(
    aggregate: &AggregateFunctionExpr,
    slides: bool,
    room: &Room,
    input: &SchemaRef,
) -> Result<Accumulated> {
    let recomputed = inside_recomputed(aggregate.fun());
    let function = recomputed.map_or(aggregate.fun(), AsRef::as_ref);
    let summarized = function.inner().downcast_ref::<Summarized>().cloned();
    let function = summarized.as_ref().map_or(function, |outer| &outer.collector).clone();
    let inner = AggregateExprBuilder::new(function.into(), aggregate.expressions())
        .schema(input.clone())
        .alias(aggregate.name())
        .with_distinct(aggregate.is_distinct())
        .with_ignore_nulls(aggregate.ignore_nulls());
    Accumulated::new(inner.build()?, summarized, slides && recomputed.is_none(), room.share())
}

fn aggregate_work(aggregate: &AggregateFunctionExpr, operands: &mut Operands) -> Work {
    let pick = match aggregate.fun().name() {
        "first_value" => Pick::FromStart(1),
        "last_value" => Pick::FromEnd(1),
        _ => return Work::Aggregate(Box::new(aggregate.clone())),
    };
    operands.skips_nulls = aggregate.ignore_nulls();
    Work::Pick(pick, ScalarValue::Null)
}

/// For a function that is no aggregate. `lag` and `lead` get the frame that they pick from.
fn standard_work(
    called: &WindowUDFExpr,
    frame: &mut WindowFrame,
    operands: &mut Operands,
) -> Option<Work> {
    let constant = |at: usize| Some(called.args().get(at)?.downcast_ref::<Literal>()?.value());
    let number = |at| i64::try_from(constant(at)?.clone()).ok();
    let count = |at| usize::try_from(number(at)?).ok().filter(|count| *count > 0);
    operands.values.truncate(1);
    Some(match called.fun().name() {
        "row_number" => Work::Rank(Ranking::RowNumber),
        "rank" => Work::Rank(Ranking::Rank),
        "dense_rank" => Work::Rank(Ranking::DenseRank),
        "percent_rank" => Work::Rank(Ranking::PercentRank),
        "cume_dist" => Work::Rank(Ranking::CumeDist),
        "ntile" => Work::Rank(Ranking::Ntile(count(0)?)),
        "first_value" => Work::Pick(Pick::FromStart(1), ScalarValue::Null),
        "last_value" => Work::Pick(Pick::FromEnd(1), ScalarValue::Null),
        "nth_value" => Work::Pick(Pick::FromStart(count(1)?), ScalarValue::Null),
        name @ ("lag" | "lead") => {
            let offset = if called.args().len() > 1 { number(1)? } else { 1 };
            let default = if called.args().len() > 2 { constant(2)? } else { &ScalarValue::Null };
            operands.skips_nulls &= offset != 0;
            let follows = (name == "lead") == (offset > 0);
            let (pick, start, end) = shift(offset.unsigned_abs(), follows, operands.skips_nulls);
            *frame = WindowFrame::new_bounds(WindowFrameUnits::Rows, start, end);
            Work::Pick(pick, default.clone())
        }
        _ => return None,
    })
}

/// The row that is `size` rows away, as a pick from a frame.
fn shift(
    size: u64,
    follows: bool,
    skips_nulls: bool,
) -> (Pick, WindowFrameBound, WindowFrameBound) {
    let bound = |rows: Option<u64>| match follows {
        true => WindowFrameBound::Following(ScalarValue::UInt64(rows)),
        false => WindowFrameBound::Preceding(ScalarValue::UInt64(rows)),
    };
    match (skips_nulls, follows) {
        (false, _) => (Pick::FromStart(1), bound(Some(size)), bound(Some(size))),
        (true, true) => (Pick::FromStart(size as usize), bound(Some(1)), bound(None)),
        (true, false) => (Pick::FromEnd(size as usize), bound(None), bound(Some(1))),
    }
}

/// Only `Debug` shows this. It is `None` for a function that DataFusion has turned round.
fn ignores_nulls(called: &WindowUDFExpr) -> Option<bool> {
    let details = format!("{called:?}");
    let ending = |flag: &bool| format!("is_reversed: false, ignore_nulls: {flag} }}");
    [false, true].into_iter().find(|flag| details.ends_with(&ending(flag)))
}

/// Only `Debug` shows an aggregate's FILTER too, so a rule has made a column of it.
fn filter_of(function: &Arc<dyn WindowExpr>, input: &SchemaRef) -> Option<Option<Expression>> {
    let details = format!("{function:?}");
    if details.ends_with("filter: None }") {
        return Some(None);
    }
    let index: usize = details.strip_suffix(" }) }")?.rsplit_once(' ')?.1.parse().ok()?;
    let column = Column::new(input.fields().get(index)?.name(), index);
    let is_filter = details.ends_with(&format!("filter: Some({column:?}) }}"));
    is_filter.then(|| Some(Arc::new(column) as Expression))
}
