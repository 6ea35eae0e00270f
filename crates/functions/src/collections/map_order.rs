//! Puts the entries of maps in the order of their keys, so that equal maps fall into one group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MapArray, UInt32Array, make_array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use limno_types::Result;

use crate::call::{Function, syntax};

pub(crate) const FUNCTIONS: &[Function] = &[syntax("with sorted maps", 1..=1, |call| {
    let sorted = call.kernel(call.type_of(0).clone(), |args| with_sorted_maps(&args[0]))?;
    Ok(call.args[0].with_expr(sorted.expr))
})];

pub(crate) fn with_sorted_maps(values: &ArrayRef) -> Result<ArrayRef> {
    if !values.data_type().is_nested() {
        return Ok(values.clone());
    }
    let data = values.to_data();
    let children = data.child_data().iter();
    let children =
        children.map(|child| Ok(with_sorted_maps(&make_array(child.clone()))?.to_data()));
    let children = children.collect::<Result<_>>()?;
    let values = make_array(data.into_builder().child_data(children).build()?);
    let DataType::Map(field, is_sorted) = values.data_type() else { return Ok(values) };
    let map = values.as_map();
    let keys = RowConverter::new(vec![SortField::new(map.key_type().clone())])?
        .convert_columns(std::slice::from_ref(map.keys()))?;
    let mut order = Vec::from_iter(0..map.keys().len() as u32);
    for ends in map.value_offsets().windows(2) {
        order[ends[0] as usize..ends[1] as usize].sort_by_key(|entry| keys.row(*entry as usize));
    }
    let entries = take(map.entries(), &UInt32Array::from(order), None)?.as_struct().clone();
    let (offsets, nulls) = (map.offsets().clone(), map.nulls().cloned());
    Ok(Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls, *is_sorted)?))
}
