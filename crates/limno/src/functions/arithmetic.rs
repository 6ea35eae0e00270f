use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::try_binary;
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use datafusion::common::Result;
use datafusion::functions_nested::expr_fn::array_element;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, cast,
    lit,
};

use crate::error::Error;

/// Spark's `/` on integers and floats, whose result is always a DOUBLE.
pub(crate) fn divide(left: Expr, right: Expr) -> Expr {
    let signature = Signature::exact(vec![DataType::Float64; 2], Volatility::Immutable);
    ScalarUDF::from(Divide(signature))
        .call([left, right].map(|side| cast(side, DataType::Float64)).to_vec())
}

/// `array[index]`, which counts from 0.
pub(crate) fn subscript(array: Expr, index: Expr) -> Expr {
    array_element(array, index + lit(1_i64))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Divide(Signature);

impl ScalarUDFImpl for Divide {
    fn name(&self) -> &str {
        "divide"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let sides = ColumnarValue::values_to_arrays(&call.args)?;
        let (left, right) =
            (sides[0].as_primitive::<Float64Type>(), sides[1].as_primitive::<Float64Type>());
        let quotient =
            |a: f64, b: f64| if b == 0.0 { Err(ArrowError::DivideByZero) } else { Ok(a / b) };
        let quotients =
            try_binary::<_, _, _, Float64Type>(left, right, quotient).map_err(|_| {
                Error::statement("division by zero. Divide by nullif(x, 0) to get NULL")
            })?;
        Ok(ColumnarValue::Array(Arc::new(quotients)))
    }
}
