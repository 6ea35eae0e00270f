//! `mode`: the commonest value of a group. The aggregate sees each value as bytes that sort as it does.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use limno_types::Result;
use serde::{Deserialize, Serialize};

use super::collected::flag;
use super::gathering::Summary;
use crate::call::{Call, Function, function, syntax};
use crate::{Typed, last_in_key};

pub(crate) const FUNCTIONS: &[Function] = &[
    function(
        "mode",
        "col, [deterministic = false]",
        "The commonest value, and of several the least. `mode() WITHIN GROUP (ORDER BY col DESC)` gives the greatest.",
        |call| {
            // Every answer here is deterministic.
            flag(&call.or(1, false), 1)?;
            mode(call, true)
        },
    ),
    syntax("mode within group", 3..=3, |call| mode(call, flag(call, 1)?)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Commonest {
    prefers_least: bool,
}

impl Commonest {
    /// Of two values, each with its number of rows, the better is the greater.
    pub fn compare(self, (a, a_rows): (&[u8], u64), (b, b_rows): (&[u8], u64)) -> Ordering {
        a_rows.cmp(&b_rows).then_with(|| if self.prefers_least { b.cmp(a) } else { a.cmp(b) })
    }

    pub(super) fn of_groups(self, values: &BinaryArray, bounds: &[usize]) -> Result<ArrayRef> {
        let mut sorted = Vec::new();
        let each = bounds.windows(2).map(|ends| {
            sorted.clear();
            sorted.extend((ends[0]..ends[1]).map(|place| values.value(place)));
            sorted.sort_unstable();
            let runs = sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u64));
            runs.max_by(|a, b| self.compare(*a, *b)).map(|(value, _)| value)
        });
        Ok(Arc::new(BinaryArray::from_iter(each)))
    }
}

fn mode(call: &Call, prefers_least: bool) -> Result<Typed> {
    let bytes = call.step("as bytes", [call.args[0].clone()]).kernel(DataType::Binary, |args| {
        let converter = RowConverter::new(vec![SortField::new(args[0].data_type().clone())])?;
        let (offsets, bytes, _) = converter.convert_columns(args)?.try_into_binary()?.into_parts();
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes, args[0].logical_nulls())?))
    })?;
    let commonest = Summary::Commonest(Commonest { prefers_least }).of(bytes.expr);
    Ok(last_in_key(commonest.expr, vec![call.type_of(0).clone()]))
}
