//! ORC's types as Arrow's. Only timestamps need work after the decoder.

use std::sync::Arc;

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayData, Decimal128Array};
use arrow::datatypes::{DataType, Field, TimeUnit, TimestampMicrosecondType};
use arrow::error::ArrowError;
use chrono::DateTime;
use orc_rust::proto::{Footer, Type};
use orc_rust::schema::DataType as OrcType;

use crate::local_to_micros;

/// Nanoseconds in 64 bits would end in 2262, and the decoder refuses to round to microseconds.
const NANOSECONDS: DataType = DataType::Decimal128(38, 9);

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    Decoded,
    /// In this time zone.
    Shown(&'a Arc<str>),
}

pub(super) fn arrow_type(own: &OrcType, types: &[Type], form: Form) -> DataType {
    let inner = |own| arrow_type(own, types, form);
    let timestamp =
        |zone: Option<&Arc<str>>| DataType::Timestamp(TimeUnit::Microsecond, zone.cloned());
    let mut attributes = types.get(own.column_index()).into_iter().flat_map(|own| &own.attributes);
    let is_ntz = attributes
        .any(|pair| pair.key() == "spark.sql.catalyst.type" && pair.value() == "timestamp_ntz");
    match (own, form) {
        (OrcType::Timestamp { .. }, Form::Decoded) => NANOSECONDS,
        (OrcType::Timestamp { .. }, Form::Shown(zone)) => timestamp(Some(zone)),
        (OrcType::TimestampWithLocalTimezone { .. }, _) => timestamp(Some(&"UTC".into())),
        (OrcType::Long { .. }, Form::Shown(_)) if is_ntz => timestamp(None),
        (OrcType::Struct { children, .. }, _) => DataType::Struct(
            children
                .iter()
                .map(|own| Field::new(own.name(), inner(own.data_type()), true))
                .collect(),
        ),
        (OrcType::List { child, .. }, _) => DataType::new_list(inner(child), true),
        (OrcType::Map { key, value, .. }, _) => {
            let parts = vec![
                Field::new("keys", inner(key), false),
                Field::new("values", inner(value), true),
            ];
            DataType::Map(
                Arc::new(Field::new("entries", DataType::Struct(parts.into()), false)),
                false,
            )
        }
        _ => own.to_arrow_data_type(),
    }
}

/// Turns decoded values into shown ones.
pub(super) fn restate(
    data: ArrayData,
    shown: &DataType,
    may_wrap: bool,
) -> Result<ArrayData, ArrowError> {
    let inner = match shown {
        _ if data.data_type() == shown => return Ok(data),
        DataType::Timestamp(_, Some(zone)) => return instants(&data.into(), zone, may_wrap),
        DataType::Struct(fields) => fields.to_vec(),
        DataType::List(field) | DataType::Map(field, _) => vec![field.clone()],
        _ => Vec::new(),
    };
    let children = data.child_data().iter().zip(inner);
    let children =
        children.map(|(child, field)| restate(child.clone(), field.data_type(), may_wrap));
    let children = children.collect::<Result<_, _>>()?;
    data.into_builder().data_type(shown.clone()).child_data(children).build()
}

fn instants(
    clocks: &Decimal128Array,
    zone: &Arc<str>,
    may_wrap: bool,
) -> Result<ArrayData, ArrowError> {
    let rules: Tz = zone.parse()?;
    let micros = clocks.try_unary::<_, TimestampMicrosecondType, _>(|nanos| {
        let nanos = if may_wrap { unwrapped(nanos)? } else { nanos };
        let clock =
            i64::try_from(nanos.div_euclid(1000)).ok().and_then(DateTime::from_timestamp_micros);
        let instant = clock.and_then(|clock| local_to_micros(clock.naive_utc(), rules));
        instant.ok_or_else(|| ArrowError::ComputeError("a timestamp is out of range".to_owned()))
    })?;
    Ok(micros.with_timezone(zone.clone()).into_data())
}

/// ORC's C++ writer gives a time before 1970 a negative fraction, which the decoder takes for
/// unsigned. That always leaves digits below the microsecond. A time with none comes out 2^64
/// nanoseconds late, less a second unless it is in the last one of 1969.
fn unwrapped(nanos: i128) -> Result<i128, ArrowError> {
    const SECOND: i128 = 1_000_000_000;
    match nanos - (1 << 64) {
        _ if nanos % 1000 == 0 => Ok(nanos),
        early if early % 1000 == 0 && nanos > i64::MAX.into() && early < 0 => {
            Ok(if early > -SECOND { early } else { early + SECOND })
        }
        _ => Err(ArrowError::NotYetImplemented(
            "nanoseconds beside times before 1970, from ORC's C++ writer. Write microseconds"
                .to_owned(),
        )),
    }
}

/// Whether a file can have such times.
pub(super) fn may_wrap(footer: &Footer) -> bool {
    const CPP_WRITER: u32 = 1;
    let mut times = footer.statistics.iter().filter_map(|own| own.timestamp_statistics.as_ref());
    footer.writer == Some(CPP_WRITER)
        && (footer.statistics.is_empty()
            || times.any(|own| own.minimum_utc.or(own.minimum).is_some_and(|millis| millis <= 0)))
}
