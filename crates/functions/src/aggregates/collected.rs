//! The aggregates that gather a group's values: as an array, or as one string.
//!
//! A form that ends in `within group` has, after its own arguments, three for each key of the order:
//! the key, whether it ascends, and whether its NULLs come first.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder, StructArray};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Field, Fields};
use arrow::row::{RowConverter, SortField};
use datafusion::common::ScalarValue;
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::logical_expr::lit;
use limno_types::{Error, Result, SparkType, class, list_of, nested};

use super::basic::aggregate;
use crate::call::{Call, Function, MANY, TEXT, function, syntax};
use crate::collections::lists::{items, span};
use crate::{Typed, canonical_floats};

pub(crate) const FUNCTIONS: &[Function] = &[
    function(
        "collect_list|array_agg",
        "expr",
        "An array of the values that are not NULL.",
        |call| collect(call, &call.args[0], false),
    ),
    function("collect_set", "expr", "An array of the distinct values that are not NULL.", |call| {
        match call.args[0].spark_type().has(&|part| matches!(part, SparkType::Map(..))) {
            true => Err(call.mismatch()),
            false => collect(call, &call.args[0], true),
        }
    }),
    function(
        "listagg|string_agg",
        "expr, [delimiter]",
        "Strings or bytes joined together, in the order of WITHIN GROUP if there is one.",
        |call| joined(&call.or(1, ScalarValue::Null)),
    ),
    syntax("listagg within group", 5..=MANY, joined),
];

pub(super) fn flag(call: &Call, position: usize) -> Result<bool> {
    match call.args[position].expr.as_literal() {
        Some(ScalarValue::Boolean(Some(flag))) => Ok(*flag),
        _ => Err(call.needs(position, "true or false")),
    }
}

/// The values that are not null, which for no rows is an empty array.
pub(super) fn collect(call: &Call, value: &Typed, distinct: bool) -> Result<Typed> {
    let item = nested(&value.data_type);
    let value = value.clone().cast(&item, call.dialect)?.expr;
    let values = aggregate(array_agg_udaf(), vec![value.clone()], |call| {
        call.params.filter = Some(value.is_not_null().into());
        call.params.distinct = distinct;
    });
    let none = lit(ScalarValue::List(ScalarValue::new_list_nullable(&[], &item)));
    Ok(Typed::new(coalesce(vec![values, none]), list_of(&item)))
}

/// A struct of two values, which is null where the first is.
pub(super) fn pair(call: &Call, parts: [Typed; 2]) -> Result<Typed> {
    let field = |(part, name): (&Typed, &str)| Field::new(name, part.data_type.clone(), true);
    let fields = Fields::from_iter(parts.iter().zip(["value", "companion"]).map(field));
    call.step("pair", parts).kernel(DataType::Struct(fields.clone()), move |args| {
        Ok(Arc::new(StructArray::try_new(fields.clone(), args.to_vec(), args[0].logical_nulls())?))
    })
}

/// The arguments are a value, a delimiter, and any keys.
fn joined(call: &Call) -> Result<Typed> {
    let (arguments, keys) = call.args.split_at(2);
    let (arguments, is_binary) =
        (call.step("listagg", arguments.to_vec()), |n| *call.type_of(n) == DataType::Binary);
    if is_binary(0) != is_binary(1) && !call.type_of(1).is_null() {
        return Err(arguments.mismatch());
    }
    let result = if is_binary(0) { DataType::Binary } else { TEXT };
    let arguments = arguments.taking(&[nested(&result)])?;
    let value = match keys.is_empty() {
        true => arguments.args[0].clone(),
        false => {
            pair(call, [arguments.args[0].clone(), order_key(&call.step("order", keys.to_vec()))?])?
        }
    };
    let args = [collect(call, &value, false)?, arguments.args[1].clone()];
    call.step("listagg", args)
        .kernel(result.clone(), move |args| Ok(cast(&join(&args[0], &args[1])?, &result)?))
}

/// Bytes that sort as some keys do, each in its direction.
fn order_key(call: &Call) -> Result<Typed> {
    let field = |at: usize| {
        let options =
            SortOptions { descending: !flag(call, at + 1)?, nulls_first: flag(call, at + 2)? };
        Ok(SortField::new_with_options(call.type_of(at).clone(), options))
    };
    let fields = (0..call.args.len() / 3).map(|key| field(3 * key)).collect::<Result<Vec<_>>>()?;
    call.kernel(DataType::Binary, move |args| {
        let keys = args.iter().step_by(3).map(canonical_floats).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(RowConverter::new(fields.clone())?.convert_columns(&keys)?.try_into_binary()?))
    })
}

/// Each list has values, or pairs of a value and its place in an order.
fn join(lists: &ArrayRef, delimiters: &ArrayRef) -> Result<ArrayRef> {
    let (values, order) = match items(lists).as_struct_opt() {
        Some(pairs) => (pairs.column(0), Some(pairs.column(1).as_binary::<i32>())),
        None => (items(lists), None),
    };
    let [values, delimiters] =
        [cast(values, &DataType::Binary)?, cast(delimiters, &DataType::Binary)?];
    let (values, mut joined) = (values.as_binary::<i32>(), BinaryBuilder::new());
    for (row, delimiter) in delimiters.as_binary::<i32>().iter().enumerate() {
        let (delimiter, mut places) =
            (delimiter.unwrap_or_default(), Vec::from_iter(span(lists, row).unwrap_or_default()));
        if let Some(order) = order {
            places.sort_by_key(|place| order.value(*place));
        }
        let parts = Vec::from_iter(places.iter().map(|place| values.value(*place)));
        let size: usize = parts.iter().map(|part| part.len() + delimiter.len()).sum();
        if joined.values_slice().len() + size > i32::MAX as usize {
            let message = "the results of `listagg` take more than 2 GiB. Join fewer values";
            return Err(Error::of(class::COLLECTION_SIZE_LIMIT_EXCEEDED, message));
        }
        joined.append_option((!parts.is_empty()).then(|| parts.join(delimiter)));
    }
    Ok(Arc::new(joined.finish()))
}
