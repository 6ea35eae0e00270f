use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::logical_expr::Expr;

use super::call::Typed;
use super::kernel::kernel;

/// Floats with one zero and one NaN, whose bits then compare as Spark compares the values.
pub(crate) fn canonical_floats(values: &ArrayRef) -> ArrayRef {
    match values.data_type() {
        DataType::Float32 => Arc::new(
            values
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|v| if v.is_nan() { f32::NAN } else { v + 0.0 }),
        ),
        DataType::Float64 => Arc::new(
            values
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|v| if v.is_nan() { f64::NAN } else { v + 0.0 }),
        ),
        _ => values.clone(),
    }
}

/// An expression that sorts and groups as Spark would have `value` do.
pub(crate) fn with_canonical_floats(value: Typed) -> Expr {
    if !value.data_type.is_floating() {
        return value.expr;
    }
    kernel("canonical", vec![value.expr], value.data_type, |args| Ok(canonical_floats(&args[0])))
        .expr
}
