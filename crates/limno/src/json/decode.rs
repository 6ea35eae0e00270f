//! JSON values as a column. One that does not fit the type is null.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, ListArray, MapArray, StringArray, StringViewArray, StructArray,
    new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Fields};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::value::RawValue;

use super::{Json, parse};
use crate::error::Result;
use crate::functions::from_text;

type Values<'a> = [Option<&'a RawValue>];

/// Spark's `from_json`, for which text that is no object is a struct of nulls.
pub(crate) fn decode_texts(texts: &StringViewArray, to: &DataType) -> Result<ArrayRef> {
    let whole = |text: &str| {
        let value = parse(text).map(Cow::into_owned);
        let is_object = value.as_ref().is_some_and(|value| value.get().starts_with('{'));
        match to {
            DataType::Struct(_) if !is_object && !text.trim().is_empty() => {
                RawValue::from_string("{}".into()).ok()
            }
            DataType::List(item)
                if is_object && matches!(item.data_type(), DataType::Struct(_)) =>
            {
                RawValue::from_string(format!("[{}]", value?.get())).ok()
            }
            _ => value,
        }
    };
    let values = Vec::from_iter(texts.iter().map(|text| whole(text?)));
    decode(&Vec::from_iter(values.iter().map(Option::as_deref)), to)
}

pub(crate) fn decode(values: &Values, to: &DataType) -> Result<ArrayRef> {
    let present = || values.iter().map(|value| value.filter(|value| !value.is_null()));
    let texts = |read: fn(&RawValue) -> Option<Cow<str>>| {
        StringViewArray::from_iter(present().map(|value| read(value?)))
    };
    Ok(match to {
        DataType::Null => new_null_array(to, values.len()),
        DataType::Struct(fields) => decode_structs(values, fields)?,
        DataType::List(item) => {
            let (items, offsets, nulls) = flatten(present().map(|value| value?.items()));
            let items = decode(&Vec::from_iter(items.into_iter().map(Some)), item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?)
        }
        DataType::Map(entry, _) if let DataType::Struct(parts) = entry.data_type() => {
            let (members, offsets, nulls) = flatten(present().map(|value| value?.members()));
            let keys = cast(
                &StringArray::from_iter_values(members.iter().map(|(key, _)| key)),
                parts[0].data_type(),
            )?;
            let items = decode(
                &Vec::from_iter(members.iter().map(|(_, value)| Some(*value))),
                parts[1].data_type(),
            )?;
            let entries = StructArray::try_new(parts.clone(), vec![keys, items], None)?;
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
        }
        _ if to.is_string() => {
            cast(&texts(|value| value.string().or(Some(value.get().into()))), to)?
        }
        DataType::Binary => Arc::new(BinaryArray::from_iter(
            present().map(|value| BASE64_STANDARD.decode(&*value?.string()?).ok()),
        )),
        DataType::Boolean => from_text(
            &texts(|value| value.get().starts_with(['t', 'f']).then(|| value.get().into())),
            to,
        )?,
        DataType::Float32 | DataType::Float64 => {
            let is_word = |text: &Cow<str>| {
                text == "NaN" || text.ends_with("Infinity") || text.ends_with("INF")
            };
            let number = present().map(|value| {
                value?.string().map_or(Some(value?.get().into()), |text| Some(text).filter(is_word))
            });
            from_text(&number.collect(), to)?
        }
        DataType::Decimal128(..) => from_text(
            &texts(|value| {
                Some(value.string().map_or(value.get().into(), |text| text.replace(',', "").into()))
            }),
            to,
        )?,
        DataType::Date32 | DataType::Timestamp(_, None) => from_text(&texts(Json::string), to)?,
        DataType::Timestamp(..) => {
            from_text(&texts(|value| value.string().or_else(|| seconds(value))), to)?
        }
        _ => from_text(&texts(|value| Some(value.get().into())), to)?,
    })
}

/// A number where a timestamp is wanted counts seconds since the epoch.
fn seconds(value: &RawValue) -> Option<Cow<'_, str>> {
    Some(chrono::DateTime::from_timestamp(value.get().parse().ok()?, 0)?.to_rfc3339().into())
}

fn decode_structs(values: &Values, fields: &Fields) -> Result<ArrayRef> {
    let mut columns = vec![vec![None; values.len()]; fields.len()];
    let mut valid = Vec::with_capacity(values.len());
    for (row, members) in values.iter().map(|value| (*value)?.members()).enumerate() {
        valid.push(members.is_some());
        for (key, value) in members.into_iter().flatten() {
            if let Some((position, _)) = fields.find(&key) {
                columns[position][row] = Some(value);
            }
        }
    }
    let columns =
        columns.iter().zip(fields).map(|(column, field)| decode(column, field.data_type()));
    Ok(Arc::new(StructArray::try_new_with_length(
        fields.clone(),
        columns.collect::<Result<_>>()?,
        Some(valid.into()),
        values.len(),
    )?))
}

fn flatten<T>(
    rows: impl Iterator<Item = Option<Vec<T>>>,
) -> (Vec<T>, OffsetBuffer<i32>, Option<NullBuffer>) {
    let rows = Vec::from_iter(rows);
    let offsets =
        OffsetBuffer::from_lengths(rows.iter().map(|row| row.as_ref().map_or(0, Vec::len)));
    let nulls = NullBuffer::from_iter(rows.iter().map(Option::is_some));
    (rows.into_iter().flatten().flatten().collect(), offsets, Some(nulls))
}
