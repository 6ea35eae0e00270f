//! Tells values apart by all that they hold, which is how rows of two versions are compared.
//!
//! Unlike `=`, it takes any type, and the two zeros differ. A map's entries have no order.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Builder, ListBuilder, make_array, make_comparator,
};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType::{self, Boolean, Float32, Float64, Int32, Int64};
use arrow::datatypes::Int64Type;
use limno_types::Result;

use crate::Typed;
use crate::call::{Call, Function, syntax};
use crate::collections::map_order::with_sorted_maps;

pub(crate) const FUNCTIONS: &[Function] = &[
    // What to group or join by in place of a value.
    syntax("exact key", 1..=1, |call| match call.type_of(0).clone() {
        Float32 => reinterpreted(call, Int32),
        Float64 => reinterpreted(call, Int64),
        nested if nested.is_nested() => call.kernel(nested, |args| with_sorted_maps(&args[0])),
        _ => Ok(call.args[0].clone()),
    }),
    syntax("float of key", 1..=1, |call| {
        reinterpreted(call, if *call.type_of(0) == Int32 { Float32 } else { Float64 })
    }),
    syntax("differs from", 2..=2, |call| {
        call.kernel(Boolean, |args| {
            let (left, right) = (with_sorted_maps(&args[0])?, with_sorted_maps(&args[1])?);
            let order = make_comparator(&left, &right, SortOptions::default())?;
            let each = (0..left.len()).map(|row| order(row, row).is_ne());
            Ok(Arc::new(BooleanArray::from(Vec::from_iter(each))))
        })
    }),
    // Numbers that add up to the size of the first argument, none of them over the second.
    syntax("in parts", 2..=2, |call| {
        call.kernel(DataType::new_list(Int64, true), |args| {
            let [totals, sizes] = [0, 1].map(|n| args[n].as_primitive::<Int64Type>().values());
            let mut lists = ListBuilder::new(Int64Builder::new());
            for (total, size) in totals.iter().zip(sizes) {
                let (total, size) = (total.saturating_abs(), *size.max(&1));
                let starts = (0..total).step_by(size as usize);
                lists.append_value(starts.map(|start| Some(size.min(total - start))));
            }
            Ok(Arc::new(lists.finish()))
        })
    }),
];

fn reinterpreted(call: &Call, to: DataType) -> Result<Typed> {
    call.kernel(to.clone(), move |args: &[ArrayRef]| {
        Ok(make_array(args[0].to_data().into_builder().data_type(to.clone()).build()?))
    })
}
