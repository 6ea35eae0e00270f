//! Spark's casts to and from strings. Other casts are Arrow's.

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
    try_cast,
};

use super::parse_text::{from_text, is_parsed};
use super::to_text;
use crate::error::Error;
use crate::sql::{is_string, quote_string, type_name};

/// With `or_null`, a value that does not fit gives NULL instead of an error.
pub(crate) fn spark_cast(expr: Expr, from: &DataType, to: &DataType, or_null: bool) -> Expr {
    let renders = is_string(to)
        && (from.is_floating() || from.is_nested() || matches!(from, DataType::Timestamp(..)));
    if renders || (is_string(from) && is_parsed(to)) {
        let name = format!("{}cast_to_{}", if or_null { "try_" } else { "" }, type_name(to));
        let signature = Signature::any(1, Volatility::Immutable);
        return ScalarUDF::from(TextCast { name, to: to.clone(), or_null, signature })
            .call(vec![expr]);
    }
    if or_null {
        try_cast(expr, to.clone())
    } else {
        datafusion::logical_expr::cast(expr, to.clone())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TextCast {
    name: String,
    to: DataType,
    or_null: bool,
    signature: Signature,
}

impl ScalarUDFImpl for TextCast {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.to.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = call.args[0].to_array(call.number_rows)?;
        if is_string(&self.to) {
            return Ok(ColumnarValue::Array(cast(&to_text(&values)?, &self.to)?));
        }
        let texts = cast(&values, &DataType::Utf8View)?;
        let parsed = from_text(texts.as_string_view(), &self.to)?;
        if !self.or_null
            && parsed.null_count() > texts.null_count()
            && let Some(row) =
                (0..texts.len()).find(|&row| parsed.is_null(row) && texts.is_valid(row))
        {
            let (text, to) = (
                quote_string(texts.as_string_view().value(row)),
                type_name(&self.to).to_uppercase(),
            );
            return Err(Error::statement(format!(
                "cannot cast {text} to {to}. Correct the value, or use try_cast to get NULL"
            ))
            .into());
        }
        Ok(ColumnarValue::Array(parsed))
    }
}
