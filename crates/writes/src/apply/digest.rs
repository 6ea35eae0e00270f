//! Turns a key into a digest, by which a delete is remembered without the key itself.
//!
//! Users' tables hold digests, so the bytes that are hashed can never change. They depend on a
//! key's value alone: not on the order of its columns, nor on a type that may be widened later.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use limno_index::{Column, ColumnType};
use limno_storage::{Error, Result};
use sha2::{Digest as _, Sha256};

/// The start of a SHA-256.
pub(super) type Digest = [u8; 16];

const MICROS_PER_DAY: i128 = 86_400_000_000;

/// The first byte of each value.
const NULL: u8 = 0;
const NUMBER: u8 = 1;
const FLOAT: u8 = 2;
const BYTES: u8 = 3;
const LIST: u8 = 4;
const STRUCT: u8 = 5;

/// Appends the bytes of one row's value.
type Encoder = Box<dyn Fn(usize, &mut Vec<u8>)>;

/// One for each row of `keys`, which begins with values for the `columns`.
pub(super) fn digests(salt: &str, columns: &[Column], keys: &RecordBatch) -> Result<Vec<Digest>> {
    let (parts, mut bytes) = (by_name(columns, keys.columns())?, salt.as_bytes().to_vec());
    let each = (0..keys.num_rows()).map(|row| {
        bytes.truncate(salt.len());
        parts.iter().for_each(|(_, encode)| encode(row, &mut bytes));
        let mut digest = Digest::default();
        digest.copy_from_slice(&Sha256::digest(&bytes)[..size_of::<Digest>()]);
        digest
    });
    Ok(each.collect())
}

/// In the order of their physical names.
fn by_name(columns: &[Column], values: &[ArrayRef]) -> Result<Vec<(String, Encoder)>> {
    let each = columns.iter().zip(values).map(|(column, values)| {
        Ok((column.physical_name.clone(), encoder(&column.column_type, values)?))
    });
    let mut parts = each.collect::<Result<Vec<_>>>()?;
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(parts)
}

fn encoder(column_type: &ColumnType, values: &ArrayRef) -> Result<Encoder> {
    let encode = match column_type {
        ColumnType::Primitive(_) => primitive(values)?,
        ColumnType::Struct(fields) => structure(by_name(fields, values.as_struct().columns())?),
        ColumnType::Variant => {
            let parts = values.as_struct().columns().iter().map(primitive);
            list(|row| row..row + 1, parts.collect::<Result<_>>()?)
        }
        ColumnType::Array(item) => {
            let lists = values.as_list::<i32>();
            list(spans(lists.value_offsets()), vec![encoder(item, lists.values())?])
        }
        ColumnType::Map(key, value) => {
            let maps = values.as_map();
            let parts = vec![encoder(key, maps.keys())?, encoder(value, maps.values())?];
            list(spans(maps.value_offsets()), parts)
        }
    };
    Ok(match values.logical_nulls() {
        None => encode,
        Some(nulls) => Box::new(move |row, bytes| match nulls.is_null(row) {
            true => bytes.push(NULL),
            false => encode(row, bytes),
        }),
    })
}

/// A NULL field is left out, so that adding a field changes no digest.
fn structure(fields: Vec<(String, Encoder)>) -> Encoder {
    Box::new(move |row, bytes| {
        bytes.push(STRUCT);
        for (name, encode) in &fields {
            let before = bytes.len();
            text(name.as_bytes(), bytes);
            let start = bytes.len();
            encode(row, bytes);
            if bytes[start] == NULL {
                bytes.truncate(before);
            }
        }
        bytes.push(NULL);
    })
}

fn spans(offsets: &[i32]) -> impl Fn(usize) -> Range<usize> + use<> {
    let offsets = offsets.to_vec();
    move |row| offsets[row] as usize..offsets[row + 1] as usize
}

fn list(items: impl Fn(usize) -> Range<usize> + 'static, parts: Vec<Encoder>) -> Encoder {
    Box::new(move |row, bytes| {
        bytes.push(LIST);
        bytes.extend((items(row).len() as u32).to_le_bytes());
        items(row).for_each(|item| parts.iter().for_each(|encode| encode(item, bytes)));
    })
}

fn primitive(values: &ArrayRef) -> Result<Encoder> {
    let whole = |unit: i128| -> Result<Encoder> {
        let values = cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
        Ok(Box::new(move |row, bytes| number(i128::from(values.value(row)) * unit, 0, bytes)))
    };
    Ok(match values.data_type() {
        DataType::Null => Box::new(|_, bytes| bytes.push(NULL)),
        // A date can be widened to the timestamp of its midnight.
        DataType::Date32 => whole(MICROS_PER_DAY)?,
        DataType::Boolean | DataType::Timestamp(..) => whole(1)?,
        integer if integer.is_integer() => whole(1)?,
        &DataType::Decimal128(_, scale) => {
            let values = values.as_primitive::<Decimal128Type>().clone();
            Box::new(move |row, bytes| number(values.value(row), scale, bytes))
        }
        DataType::Float32 | DataType::Float64 => {
            let values = cast(values, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
            Box::new(move |row, bytes| float(values.value(row), bytes))
        }
        DataType::Utf8 | DataType::Utf8View | DataType::Binary | DataType::BinaryView => {
            let values = cast(values, &DataType::BinaryView)?.as_binary_view().clone();
            Box::new(move |row, bytes| text(values.value(row), bytes))
        }
        other => {
            return Err(Error::unsupported(format!("a key of the type {other} is not supported")));
        }
    })
}

fn number(mut unscaled: i128, mut scale: i8, bytes: &mut Vec<u8>) {
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    bytes.extend([NUMBER, scale as u8]);
    bytes.extend(unscaled.to_le_bytes());
}

/// An INT can be widened to a DOUBLE. The two zeros are one key, and so are all NaNs.
fn float(value: f64, bytes: &mut Vec<u8>) {
    if f64::from(value as i32) == value {
        return number(value as i128, 0, bytes);
    }
    bytes.push(FLOAT);
    bytes.extend(if value.is_nan() { u64::MAX } else { value.to_bits() }.to_le_bytes());
}

fn text(value: &[u8], bytes: &mut Vec<u8>) {
    bytes.push(BYTES);
    bytes.extend((value.len() as u32).to_le_bytes());
    bytes.extend_from_slice(value);
}
