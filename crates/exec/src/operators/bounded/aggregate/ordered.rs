//! Measures the ordered `collect_list` of structs, arrays or maps.
//!
//! DataFusion keeps each merged value as a slice, and counts the whole batch for every one of them.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;

use crate::spill::column_bytes;

/// What a value or a key takes beside its data, since each is held by itself.
const SCALAR_BYTES: usize = 256;

pub(super) fn is_mismeasured(call: &AggregateFunctionExpr) -> bool {
    call.fun().name() == "array_agg"
        && !call.order_bys().is_empty()
        && matches!(call.field().data_type(), DataType::List(item) if item.data_type().is_nested())
}

/// The call's accumulator, with a size that can be believed.
pub(super) fn accumulator_of(call: &AggregateFunctionExpr) -> Result<Box<dyn Accumulator>> {
    let inner = call.create_accumulator()?;
    if !is_mismeasured(call) {
        return Ok(inner);
    }
    Ok(Box::new(Remeasured { inner, bytes: 0 }))
}

#[derive(Debug)]
struct Remeasured {
    inner: Box<dyn Accumulator>,
    bytes: usize,
}

impl Accumulator for Remeasured {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for values in arguments {
            self.bytes += column_bytes(values) + SCALAR_BYTES * values.len();
        }
        self.inner.update_batch(arguments)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for state in states {
            self.bytes += column_bytes(state);
            if let Some(lists) = state.as_list_opt::<i32>() {
                let offsets = lists.value_offsets();
                self.bytes += SCALAR_BYTES * (offsets[offsets.len() - 1] - offsets[0]) as usize;
            }
        }
        self.inner.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.inner.evaluate()
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}
