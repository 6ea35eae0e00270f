//! Types the minimums and maximums of JSON statistics. A value that does not parse is absent.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int64Array,
    StringViewArray, TimestampMicrosecondArray, new_null_array,
};
use arrow::compute::cast;
use arrow::compute::kernels::cast_utils::{Parser, parse_decimal, string_to_datetime};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type};
use chrono::Utc;
use limno_storage::Result;

/// 1973-01-01T00:00:00Z, by when every zone's offset was a whole number of minutes.
const WHOLE_MINUTE_OFFSETS_MICROS: i64 = 94_694_400_000_000;

pub(super) fn parse_values(tokens: &[Option<&str>], data_type: &DataType) -> Result<ArrayRef> {
    let strings = || tokens.iter().map(|token| unquote((*token)?));
    // Infinities come quoted, and so do some writers' decimals.
    let bare = || tokens.iter().map(|token| token.map(|text| text.trim_matches('"')));
    Ok(match data_type {
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => {
            cast(&bare().map(|text| text?.parse().ok()).collect::<Int64Array>(), data_type)?
        }
        DataType::Float32 => Arc::new(bare().map(|t| t?.parse().ok()).collect::<Float32Array>()),
        DataType::Float64 => Arc::new(bare().map(|t| t?.parse().ok()).collect::<Float64Array>()),
        DataType::Boolean => {
            Arc::new(bare().map(|t| t?.parse::<bool>().ok()).collect::<BooleanArray>())
        }
        DataType::Decimal128(_, scale) => {
            let values: Decimal128Array = bare().map(|text| decimal(text?, *scale)).collect();
            Arc::new(values.with_data_type(data_type.clone()))
        }
        DataType::Date32 => {
            Arc::new(strings().map(|text| Date32Type::parse(&text?)).collect::<Date32Array>())
        }
        DataType::Timestamp(..) => {
            let values: TimestampMicrosecondArray = strings().map(|t| timestamp(&t?)).collect();
            Arc::new(values.with_data_type(data_type.clone()))
        }
        DataType::Utf8 | DataType::Utf8View => {
            cast(&strings().collect::<StringViewArray>(), data_type)?
        }
        _ => new_null_array(data_type, tokens.len()),
    })
}

/// The content of a JSON string.
pub(super) fn unquote(token: &str) -> Option<Cow<'_, str>> {
    match token.contains('\\') {
        true => serde_json::from_str(token).ok().map(Cow::Owned),
        false => token.strip_prefix('"')?.strip_suffix('"').map(Cow::Borrowed),
    }
}

/// The nearest value at this scale, since the text may be a double's spelling of it.
fn decimal(text: &str, scale: i8) -> Option<i128> {
    let fraction = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    if fraction <= scale.max(0) as usize && !text.contains(['e', 'E']) {
        return parse_decimal::<Decimal128Type>(text, 38, scale).ok();
    }
    let scaled = (text.parse::<f64>().ok()? * 10_f64.powi(scale.into())).round();
    (scaled.abs() < 1e38).then_some(scaled as i128)
}

fn timestamp(text: &str) -> Option<i64> {
    let micros = string_to_datetime(&Utc, text).ok()?.timestamp_micros();
    // Spark prints an offset without its seconds, which moves the instant by up to a minute.
    let has_offset = text.get(10..).is_some_and(|time| time.contains(['+', '-']));
    let may_be_off =
        has_offset && !text.ends_with("+00:00") && micros < WHOLE_MINUTE_OFFSETS_MICROS;
    (!may_be_off).then_some(micros)
}
