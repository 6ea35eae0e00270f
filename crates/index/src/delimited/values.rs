//! Reads one value's text. As in Hive, what does not fit its type is NULL.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Float32Array, Float64Array, Int64Array,
    StringViewArray, TimestampMicrosecondArray,
};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use limno_storage::Result;

use super::Delimited;
use crate::{Column, Length, Zone, local_to_micros};

impl Delimited {
    pub(super) fn primitives<'a>(
        &self,
        cells: impl Iterator<Item = Option<Cow<'a, [u8]>>>,
        target: &DataType,
    ) -> Result<ArrayRef> {
        fn parsed<'a, T, A: FromIterator<Option<T>>>(
            cells: impl Iterator<Item = Option<Cow<'a, [u8]>>>,
            parse: impl Fn(&str) -> Option<T>,
        ) -> Arc<A> {
            Arc::new(cells.map(|cell| parse(std::str::from_utf8(&cell?).ok()?)).collect())
        }
        let values: ArrayRef = match target {
            DataType::Boolean => parsed::<_, BooleanArray>(cells, |text| self.boolean(text)),
            DataType::Float32 => parsed::<_, Float32Array>(cells, float),
            DataType::Float64 => parsed::<_, Float64Array>(cells, float),
            other if other.is_integer() => parsed::<_, Int64Array>(cells, integer),
            DataType::Date32 => {
                parsed::<_, Date32Array>(cells, |text| Some(date(text)?.to_epoch_days()))
            }
            DataType::Timestamp(_, zone) => {
                let rules: Zone = zone.as_deref().unwrap_or("+00:00").parse()?;
                let micros = parsed::<_, TimestampMicrosecondArray>(cells, |text| {
                    local_to_micros(clock(text)?, rules)
                });
                Arc::new(Arc::unwrap_or_clone(micros).with_timezone_opt(zone.clone()))
            }
            DataType::Binary => {
                Arc::new(BinaryArray::from_iter(cells.map(|cell| cell.map(binary))))
            }
            _ => {
                let mut texts = arrow::array::StringViewBuilder::new();
                for cell in cells {
                    let text = cell.as_deref().map(String::from_utf8_lossy);
                    match target.is_decimal() {
                        true => texts.append_option(text.as_deref().and_then(plain_decimal)),
                        false => texts.append_option(text),
                    }
                }
                Arc::new(texts.finish())
            }
        };
        Ok(cast(&values, target)?)
    }

    fn boolean(&self, text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "t" | "1" if self.has_short_booleans => Some(true),
            "f" | "0" if self.has_short_booleans => Some(false),
            word => word.parse().ok(),
        }
    }
}

/// Cuts text to the length of a VARCHAR, and cuts or pads it to that of a CHAR.
pub(super) fn fit(values: ArrayRef, column: &Column) -> Result<ArrayRef> {
    let Some(lengths) = column.lengths() else { return Ok(values) };
    lengths.apply(&values, &|texts, Length { most, is_padded }| {
        let spaces = || std::iter::repeat_n(' ', if is_padded { most } else { 0 });
        let fitted = |text: &str| String::from_iter(text.chars().chain(spaces()).take(most));
        Ok(StringViewArray::from_iter(texts.iter().map(|text| text.map(fitted))))
    })
}

/// A fraction is dropped.
fn integer(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    fraction.bytes().all(|digit| digit.is_ascii_digit()).then(|| whole.parse().ok())?
}

/// Java's spelling, which has only these words.
fn float<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = text.trim();
    match text.trim_start_matches(['+', '-']) {
        "NaN" => "NaN".parse().ok(),
        "Infinity" => text.parse().ok(),
        unsigned if unsigned.starts_with(char::is_alphabetic) => None,
        _ => text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text).parse().ok(),
    }
}

/// Without an exponent, which the cast does not read.
fn plain_decimal(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim();
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    (digits.peek().is_some() && digits.all(|digit| digit.is_ascii_digit())).then_some(())?;
    let exponent: i8 = exponent.parse().ok()?;
    if exponent == 0 {
        return Some(number.into());
    }
    let zeros = "0".repeat(exponent.unsigned_abs().into());
    let mut padded = format!("{zeros}{whole}{fraction}{zeros}");
    padded.insert((zeros.len() + whole.len()).checked_add_signed(exponent.into())?, '.');
    Some(format!("{}{padded}", &number[..number.len() - unsigned.len()]).into())
}

fn date(text: &str) -> Option<NaiveDate> {
    let has_year = text.as_bytes().get(4) == Some(&b'-');
    NaiveDate::parse_from_str(text, "%Y-%m-%d").ok().filter(|_| has_year)
}

fn clock(text: &str) -> Option<NaiveDateTime> {
    let (day, time) = text.trim().split_once(' ')?;
    Some(date(day)?.and_time(NaiveTime::parse_from_str(time, "%H:%M:%S%.f").ok()?))
}

/// Text that is not Base64 stands for itself.
fn binary(text: Cow<[u8]>) -> Vec<u8> {
    let end = text.iter().rposition(|&byte| byte != b'=').map_or(0, |last| last + 1);
    STANDARD_NO_PAD.decode(&text[..end]).unwrap_or_else(|_| text.into_owned())
}
