//! The percentiles. An aggregate finds the values at the ranks that matter, and a kernel gives the answers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType::{self, Float64, Int64};
use arrow::datatypes::{Float64Type, IntervalUnit, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::physical_expr::create_physical_expr;
use limno_index::batch_of;
use limno_types::{Error, Result, SparkType, class, list_of};

use super::collected::{flag, pair};
use super::gathering::Summary;
use super::ranks::{Percentiles, from_keys};
use crate::call::{Call, Function, function, syntax};
use crate::collections::lists::{assemble, check_length, items, span};
use crate::numbers::amounts::{finest_interval, is_counted_interval};
use crate::{Typed, is_constant};

const CONTINUOUS: Percentiles = Percentiles { fractions: None, is_continuous: true, ascends: true };
const DISCRETE: Percentiles = Percentiles { fractions: None, is_continuous: false, ascends: true };

pub(crate) const FUNCTIONS: &[Function] = &[
    function("median", "col", "The middle of some numbers or intervals.", |call| {
        percentile(&call.or(1, 0.5), CONTINUOUS)
    }),
    function(
        "percentile",
        "col, percentage, [frequency = 1]",
        "The number or interval at a fraction of the way through the sorted values, or at each of an array of fractions. It may lie between two values.",
        |call| percentile(call, CONTINUOUS),
    ),
    function(
        "percentile_cont",
        "percentage",
        "As `percentile`, of the key in `WITHIN GROUP (ORDER BY key)`.",
        needs_order,
    ),
    function(
        "percentile_disc",
        "percentage",
        "The first key in `WITHIN GROUP (ORDER BY key)` that has at least a fraction of the keys at or before it.",
        needs_order,
    ),
    syntax("percentile_cont within group", 4..=4, |call| within_group(call, CONTINUOUS)),
    syntax("percentile_disc within group", 4..=4, |call| within_group(call, DISCRETE)),
    function(
        "percentile_approx|approx_percentile",
        "col, percentage, [accuracy = 10000]",
        "The least number, date, timestamp or interval that has at least a fraction of the values at or below it. It is exact.",
        ranked,
    ),
];

fn needs_order(call: &Call) -> Result<Typed> {
    let message =
        format!("`{}` needs the values to choose from. Add WITHIN GROUP (ORDER BY …)", call.name);
    Err(Error::of(class::INVALID_WITHIN_GROUP_EXPRESSION, message))
}

fn within_group(call: &Call, kind: Percentiles) -> Result<Typed> {
    let name = call.name.trim_end_matches(" within group");
    let kind = Percentiles { ascends: flag(call, 2)?, ..kind };
    percentile(&call.step(name, [call.args[1].clone(), call.args[0].clone()]), kind)
}

/// The arguments are a value, fractions, and perhaps a frequency.
fn percentile(call: &Call, kind: Percentiles) -> Result<Typed> {
    let mut value = call.measure(0)?;
    if let Some(frequency) = call.args.get(2) {
        call.integer_type(2)?;
        value = pair(call, [value, frequency.clone().cast(&Int64, call.dialect)?])?;
    }
    let is_interval = is_counted_interval(call.type_of(0));
    let item = if is_interval { finest_interval(call.type_of(0)) } else { Float64 };
    let found = answers(&call.step(call.name, [value, fractions(call)?]), kind, Float64, item)?;
    let declared = SparkType::of(&found.data_type);
    Ok(if is_interval { found.declared_as(declared) } else { found })
}

/// The percentile that is one of the values, in their own type.
fn ranked(call: &Call) -> Result<Typed> {
    // Months and days together have no order.
    if *call.type_of(0) == DataType::Interval(IntervalUnit::MonthDayNano) {
        return Err(call.mismatch());
    }
    let item =
        Some(call.type_of(0).clone()).filter(DataType::is_temporal).unwrap_or(call.number_type(0));
    let cast = call.taking(&[item.clone(), fractions(call)?.data_type, Int64])?;
    let accuracy = cast.args.get(2).and_then(|accuracy| accuracy.expr.as_literal());
    if accuracy.is_some_and(|given| !matches!(given, ScalarValue::Int64(Some(1..=0x7fff_ffff)))) {
        return Err(Error::of(
            class::DATATYPE_MISMATCH,
            "an accuracy must be a positive INT, such as 10000",
        ));
    }
    let found = answers(&cast, DISCRETE, item.clone(), item)?;
    Ok(match (call.args[0].spark_type(), &found.data_type) {
        (interval @ SparkType::Interval(_), DataType::List(_)) => {
            found.declared_as(SparkType::Array(interval.into()))
        }
        _ => found,
    })
}

fn fractions(call: &Call) -> Result<Typed> {
    let wanted = if call.type_of(1).is_nested() { list_of(&Float64) } else { Float64 };
    Ok(call.step(call.name, [call.args[1].clone()]).taking(&[wanted])?.args.remove(0))
}

/// The arguments are a value, which is ranked as the type `from`, and a fraction or an array of fractions.
/// There is an answer of the type `to` for each fraction.
fn answers(call: &Call, kind: Percentiles, from: DataType, to: DataType) -> Result<Typed> {
    let (fractions, is_many) = (call.args[1].clone(), call.type_of(1).is_nested());
    let asked = Percentiles { fractions: known_bits(&fractions), ..kind.clone() };
    let args =
        [Summary::Percentiles(asked).of(call.expr(0)), fractions, Typed::constant(kind.ascends)];
    call.step(call.name, args).kernel(
        if is_many { list_of(&to) } else { to.clone() },
        move |args| {
            let (all, mut keys, mut offsets) = (each_fraction(&args[1]), Vec::new(), vec![0]);
            for (row, summary) in args[0].as_binary::<i64>().iter().enumerate() {
                let is_fraction =
                    |place| all.is_valid(place) && (0.0..=1.0).contains(&all.value(place));
                let places = if is_many { span(&args[1], row) } else { Some(row..row + 1) };
                let places =
                    places.filter(|places| places.clone().all(is_fraction)).ok_or_else(|| {
                        Error::of(class::DATATYPE_MISMATCH, "a percentile must be between 0 and 1")
                    })?;
                if summary.is_some() || !is_many {
                    keys.extend(places.map(|place| kind.answer(summary?, all.value(place))));
                }
                offsets.push(check_length(keys.len())?);
            }
            let values = from_keys(Decimal128Array::from(keys), &from, &to)?;
            if !is_many {
                return Ok(values);
            }
            let has_answers =
                NullBuffer::from_iter(offsets.windows(2).map(|ends| ends[0] < ends[1]));
            assemble(OffsetBuffer::new(offsets.into()), values, Some(has_answers))
        },
    )
}

fn each_fraction(fractions: &ArrayRef) -> &Float64Array {
    if fractions.data_type().is_nested() { items(fractions) } else { fractions }
        .as_primitive::<Float64Type>()
}

/// The bits of each fraction, if they are a constant. If computing that fails, it will fail again later.
fn known_bits(fractions: &Typed) -> Option<Vec<u64>> {
    let constant = Some(&fractions.expr).filter(|expr| is_constant(expr))?;
    let (props, planning) = (ExecutionProps::new(), Default::default());
    let compiled = create_physical_expr(constant, &DFSchema::empty(), &props, &planning).ok()?;
    let one_row = batch_of(Arc::new(Schema::empty()), Vec::new(), 1).ok()?;
    let value = compiled.evaluate(&one_row).ok()?.into_array(1).ok()?;
    let is_typed = *value.data_type() == fractions.data_type;
    is_typed.then(|| each_fraction(&value).iter().flatten().map(f64::to_bits).collect())
}
