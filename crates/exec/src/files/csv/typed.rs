//! A column's texts as values of its type. Nothing is rounded or cut off.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use limno_functions::from_text;
use limno_types::{Error, Result};
use serde_json::value::RawValue;

use super::builder::{Builder, Built};
use super::evidence::Reading;
use super::spelling::{is_float_word, moment, number};
use crate::files::options::DateOrder;
use crate::files::{Format, ReadOptions};
use limno_functions::json;

/// Where a value cannot be text, these say that there is none.
#[inline]
pub(super) fn is_absent(trimmed: &str) -> bool {
    trimmed.is_empty() || trimmed.eq_ignore_ascii_case("null")
}

impl Reading {
    /// For text that a program wrote: a decimal point, and the year first unless an option says.
    pub(in crate::files) fn standard(data_type: DataType, options: &ReadOptions) -> Self {
        let order = options.date_order.filter(|_| options.format == Format::Json);
        Self { data_type, has_comma: false, order: order.unwrap_or(DateOrder::Ymd), doubt: None }
    }

    pub(in crate::files) fn values(
        &self,
        texts: &StringViewArray,
        options: &ReadOptions,
    ) -> Result<Built> {
        if self.data_type.is_string() {
            return self.spelled_values(texts, options);
        }
        let mut builder = Builder::new(self, texts.len(), options);
        texts.iter().for_each(|text| builder.push(text));
        builder.finish(options)
    }

    /// The same, in the slow way that takes any spelling.
    pub(super) fn spelled_values(
        &self,
        texts: &StringViewArray,
        options: &ReadOptions,
    ) -> Result<Built> {
        let (values, misfits) = self.fitting(texts, options)?;
        let misfits = misfits.into_iter().map(|row| (row, texts.value(row).to_owned()));
        Ok(Built { values, misfits: misfits.collect() })
    }

    /// Also gives the rows that do not fit, which are NULL.
    fn fitting(
        &self,
        texts: &StringViewArray,
        options: &ReadOptions,
    ) -> Result<(ArrayRef, Vec<usize>)> {
        let to = &self.data_type;
        let present =
            || texts.iter().map(|text| text.map(str::trim).filter(|text| !is_absent(text)));
        let values: ArrayRef = match to {
            _ if to.is_string() => return Ok((cast(texts, to)?, Vec::new())),
            _ if to.is_nested() => return self.nested_values(present().collect(), options),
            DataType::Null => return Err(Error::unsupported("reading a file's column as VOID")),
            DataType::Binary => {
                let each = texts.iter().map(|text| BASE64_STANDARD.decode(text?.trim()).ok());
                Arc::new(BinaryArray::from_iter(each))
            }
            _ => {
                let plain: StringViewArray = present().map(|it| self.plain(it?, options)).collect();
                match (to, &options.file_zone) {
                    (DataType::Timestamp(unit, Some(_)), Some(zone)) => cast(
                        &from_text(&plain, &DataType::Timestamp(*unit, Some(zone.clone())))?,
                        to,
                    )?,
                    _ => from_text(&plain, to)?,
                }
            }
        };
        let misfits =
            present().enumerate().filter(|(row, it)| it.is_some() && values.is_null(*row));
        let misfits = misfits.map(|(row, _)| row).collect();
        Ok((values, misfits))
    }

    /// Arrays, maps, structs and variants are JSON.
    fn nested_values(
        &self,
        texts: Vec<Option<&str>>,
        options: &ReadOptions,
    ) -> Result<(ArrayRef, Vec<usize>)> {
        let parsed = texts.iter().map(|text| serde_json::from_str::<&RawValue>((*text)?).ok());
        let mut values =
            Vec::from_iter(parsed.map(|it| it.filter(|value| json::fits(value, &self.data_type))));
        let leaves = |texts: StringViewArray, to: &DataType| {
            let built = Self::standard(to.clone(), options).values(&texts, options)?;
            match built.misfits.is_empty() {
                true => Ok(built.values),
                false => Err(Error::statement("a nested value does not fit its type")),
            }
        };
        let decode = |values: &[Option<&RawValue>]| {
            json::decode_with(values, &self.data_type, Some(&leaves))
        };
        let decoded = decode(&values).or_else(|_| {
            values
                .iter_mut()
                .for_each(|value| _ = value.take_if(|it| decode(&[Some(*it)]).is_err()));
            decode(&values)
        })?;
        let pairs = texts.iter().zip(&values).enumerate();
        let misfits = pairs.filter(|(_, (text, value))| text.is_some() && value.is_none());
        Ok((decoded, misfits.map(|(row, _)| row).collect()))
    }

    fn plain<'a>(&self, text: &'a str, options: &ReadOptions) -> Option<Cow<'a, str>> {
        let with_scale = |scale: usize| {
            let digits = number(text, self.has_comma)?;
            let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((&digits, "0"));
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let needed =
                fraction.trim_end_matches('0').len() as i64 - exponent.parse::<i64>().ok()?;
            // A spreadsheet shows a long code as 1.23E+11, and its digits are then lost.
            match self.data_type.is_integer() {
                true => (needed <= 0 && exponent == "0").then(|| {
                    if whole.len() == digits.len() {
                        digits.clone()
                    } else {
                        whole.to_owned().into()
                    }
                }),
                false => (needed <= scale as i64).then_some(digits),
            }
        };
        match self.data_type {
            DataType::Float32 | DataType::Float64 if is_float_word(text) => Some(text.into()),
            DataType::Float32 => number(text, self.has_comma)
                .filter(|digits| digits.parse().is_ok_and(f32::is_finite)),
            DataType::Float64 => number(text, self.has_comma)
                .filter(|digits| digits.parse().is_ok_and(f64::is_finite)),
            DataType::Decimal128(_, scale) => with_scale(scale as usize),
            // A year before 0 or after 9999.
            DataType::Date32 if text.starts_with(['+', '-']) => {
                Some(text.into()).filter(|_| !text.contains(':'))
            }
            DataType::Timestamp(..) if text.starts_with(['+', '-']) => Some(text.into()),
            DataType::Date32 | DataType::Timestamp(..) => {
                let is_compact = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
                let spelled = is_compact.then(|| self.with_dashes(text, options));
                let parsed = moment(
                    spelled.as_deref().unwrap_or(text),
                    self.order,
                    options.date_order.is_some(),
                )?;
                let time = parsed.time.unwrap_or_default();
                let fits = match self.data_type {
                    DataType::Date32 => time.chars().all(|c| "0:.Z".contains(c)),
                    // It has nowhere to keep a zone.
                    DataType::Timestamp(_, None) => {
                        time.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))
                    }
                    _ => true,
                };
                fits.then(|| format!("{} {time}", parsed.date).into())
            }
            DataType::Boolean => Some(text.into()),
            _ => with_scale(0),
        }
    }

    fn with_dashes(&self, digits: &str, options: &ReadOptions) -> String {
        let first =
            if options.date_order.is_none_or(|order| order == DateOrder::Ymd) { 4 } else { 2 };
        [&digits[..first], &digits[first..first + 2], &digits[first + 2..]].join("-")
    }
}
