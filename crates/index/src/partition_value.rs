//! The text of partition values, in a Delta log or in the names of folders.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, StringViewArray, StringViewBuilder, TimestampMicrosecondArray, UInt32Array,
};
use arrow::compute::kernels::cast_utils::{parse_decimal, string_to_datetime};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Decimal128Type, TimeUnit};
use chrono::{FixedOffset, Utc};
use foldhash::{HashMap, HashMapExt};
use limno_storage::{Error, ErrorKind, Result};

use crate::{Column, Zone, is_utc, local_to_micros};

pub const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Types the text of a partition column. Each distinct text is parsed once.
pub fn parse_partition_values<'a>(
    column: &Column,
    texts: impl Iterator<Item = Option<&'a str>>,
) -> Result<ArrayRef> {
    let mut distinct = StringViewBuilder::new();
    let mut ids = HashMap::new();
    let mut previous = None;
    let rows: UInt32Array = texts
        .map(|text| {
            let text = text.filter(|text| !text.is_empty() && *text != HIVE_NULL)?;
            let id = match previous {
                Some((same, id)) if same == text => id,
                _ => {
                    let next = ids.len() as u32;
                    *ids.entry(text).or_insert_with(|| {
                        distinct.append_value(text);
                        next
                    })
                }
            };
            previous = Some((text, id));
            Some(id)
        })
        .collect();
    let distinct = distinct.finish();
    let typed = column.padded(parse(&distinct, &column.data_type())?)?;
    if let Some(bad) = (0..typed.len()).find(|&row| typed.is_null(row)) {
        let (value, name) = (distinct.value(bad), &column.name);
        let message = format!(
            "the value '{value}' does not fit the type of the partition column `{name}`. \
             Rewrite that partition"
        );
        return Err(Error::new(ErrorKind::Corrupt, message));
    }
    Ok(take(&typed, &rows, None)?)
}

fn parse(texts: &StringViewArray, data_type: &DataType) -> Result<ArrayRef> {
    Ok(match *data_type {
        // Java prints small decimals with an exponent, which the cast does not read.
        DataType::Decimal128(precision, scale) => {
            let value = |text| parse_decimal::<Decimal128Type>(text, precision, scale).ok();
            let values: arrow::array::Decimal128Array = texts.iter().map(|t| value(t?)).collect();
            Arc::new(values.with_data_type(data_type.clone()))
        }
        DataType::Timestamp(TimeUnit::Microsecond, Some(ref name)) if !is_utc(name) => {
            let zone: Zone = name.parse()?;
            let values = texts.iter().map(|text| instant(text?, zone));
            Arc::new(TimestampMicrosecondArray::from_iter(values).with_timezone(name.clone()))
        }
        _ => cast(texts, data_type)?,
    })
}

/// Arrow's cast would refuse a time that the clocks of `zone` skipped or showed twice.
fn instant(text: &str, zone: Zone) -> Option<i64> {
    let in_utc = string_to_datetime(&Utc, text).ok()?;
    let names_its_zone = in_utc == string_to_datetime(&FixedOffset::east_opt(3600)?, text).ok()?;
    match names_its_zone {
        true => Some(in_utc.timestamp_micros()),
        false => local_to_micros(in_utc.naive_utc(), zone),
    }
}

/// Hive's escapes, which keep a name to one level of folder.
pub fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for c in name.chars() {
        match c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            true => escaped.push_str(&format!("%{:02X}", u32::from(c))),
            false => escaped.push(c),
        }
    }
    escaped
}

/// As in Hive, an escape is a character's code, and a `%` that starts none stands for itself.
pub fn unescape(name: &str) -> String {
    let mut pieces = name.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    let mut codes = Vec::new();
    for piece in pieces {
        let digits = piece.get(..2).filter(|pair| pair.bytes().all(|b| b.is_ascii_hexdigit()));
        let code = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        codes.extend(code);
        if code.is_none() || piece.len() > 2 {
            push_codes(&mut text, &mut codes);
            text.extend(if code.is_some() { ["", &piece[2..]] } else { ["%", piece] });
        }
    }
    push_codes(&mut text, &mut codes);
    text
}

/// Hive escapes only ASCII. Arrow and DuckDB escape the rest too, as UTF-8.
fn push_codes(text: &mut String, codes: &mut Vec<u8>) {
    match std::str::from_utf8(codes) {
        Ok(decoded) => text.push_str(decoded),
        Err(_) => text.extend(codes.iter().copied().map(char::from)),
    }
    codes.clear();
}
