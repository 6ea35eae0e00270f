//! Spark's type names, to and from Arrow's types.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, IntervalUnit, TimeUnit};
use limno_index::{ColumnType, is_variant};

use crate::error::{Error, Result};

const DEEPEST_TYPE: usize = 100;

/// The form that a type has inside an array, a map or a struct, where strings are not views.
pub(crate) fn nested(data_type: &DataType) -> DataType {
    if data_type.is_string() { DataType::Utf8 } else { data_type.clone() }
}

pub(crate) fn list_of(item: &DataType) -> DataType {
    DataType::new_list(nested(item), true)
}

pub(crate) fn map_of(key: &DataType, value: &DataType) -> DataType {
    let [key, value] = [key, value].map(|part| Box::new(ColumnType::Primitive(nested(part))));
    ColumnType::Map(key, value).data_type()
}

/// The types of a map's keys and values.
pub(crate) fn map_parts(data_type: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entries, _) = data_type else { return None };
    let DataType::Struct(parts) = entries.data_type() else { return None };
    Some((parts.first()?.data_type(), parts.get(1)?.data_type()))
}

/// Reads a type, or a list of names and types as a struct.
pub(crate) fn parse_type(text: &str, zone: &Arc<str>) -> Result<DataType> {
    let whole = |read: fn(&mut TypeReader) -> Option<DataType>| {
        let mut reader = TypeReader { rest: text, zone, depth: 0 };
        read(&mut reader).filter(|_| reader.rest.trim().is_empty())
    };
    let found = whole(|reader| reader.data_type())
        .or_else(|| whole(|reader| reader.fields().map(DataType::Struct)));
    found.ok_or_else(|| {
        Error::statement(format!(
            "`{text}` is not a supported type. Write one such as INT, DECIMAL(9,2), \
             ARRAY<STRING> or STRUCT<id: BIGINT, day: DATE>"
        ))
    })
}

struct TypeReader<'a> {
    rest: &'a str,
    zone: &'a Arc<str>,
    depth: usize,
}

impl TypeReader<'_> {
    fn data_type(&mut self) -> Option<DataType> {
        use DataType::*;
        Some(match self.name()?.to_ascii_lowercase().as_str() {
            "void" => Null,
            "boolean" => Boolean,
            "tinyint" | "byte" => Int8,
            "smallint" | "short" => Int16,
            "int" | "integer" => Int32,
            "bigint" | "long" => Int64,
            "float" | "real" => Float32,
            "double" => Float64,
            "string" => Utf8View,
            "varchar" | "char" | "character" => self.numbers().map(|_| Utf8View)?,
            "binary" => Binary,
            "date" => Date32,
            "timestamp" | "timestamp_ltz" => {
                Timestamp(TimeUnit::Microsecond, Some(self.zone.clone()))
            }
            "timestamp_ntz" => Timestamp(TimeUnit::Microsecond, None),
            "decimal" | "dec" | "numeric" => match self.numbers()?[..] {
                [] => Decimal128(10, 0),
                [precision @ 1..=38] => Decimal128(precision as u8, 0),
                [precision @ 1..=38, scale] if scale <= precision => {
                    Decimal128(precision as u8, scale as i8)
                }
                _ => return None,
            },
            "array" => list_of(&self.enclosed(Self::data_type)?),
            "map" => self.enclosed(|inner| {
                let key = inner.data_type().filter(|_| inner.take(","))?;
                Some(map_of(&key, &inner.data_type()?))
            })?,
            "struct" => Struct(self.enclosed(Self::fields)?),
            _ => return None,
        })
    }

    fn fields(&mut self) -> Option<Fields> {
        let mut fields = Vec::new();
        while fields.is_empty() || self.take(",") {
            let name = self.name()?;
            self.take(":");
            fields.push(Field::new(name, nested(&self.data_type()?), true));
            self.take("NOT NULL");
            if self.take("COMMENT") {
                self.rest = self.rest.trim_start().strip_prefix('\'')?.split_once('\'')?.1;
            }
        }
        Some(fields.into())
    }

    /// The SQL parser prints some types with round brackets.
    fn enclosed<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let close = if self.take("<") { ">" } else { self.take("(").then_some(")")? };
        self.depth += 1;
        let found = (self.depth < DEEPEST_TYPE).then(|| read(self))??;
        self.depth -= 1;
        self.take(close).then_some(found)
    }

    fn numbers(&mut self) -> Option<Vec<u32>> {
        if !self.take("(") {
            return Some(Vec::new());
        }
        let (list, rest) = self.rest.split_once(')')?;
        self.rest = rest;
        list.split(',').map(|number| number.trim().parse().ok()).collect()
    }

    fn name(&mut self) -> Option<String> {
        let mut parts = Vec::new();
        self.rest = self.rest.trim_start();
        while let Some(quoted) = self.rest.strip_prefix('`') {
            let (part, rest) = quoted.split_once('`')?;
            parts.push(part);
            self.rest = rest;
        }
        if !parts.is_empty() {
            return Some(parts.join("`"));
        }
        let rest = self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let name = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        (!name.is_empty()).then(|| name.to_owned())
    }

    fn take(&mut self, token: &str) -> bool {
        let split = self.rest.trim_start().split_at_checked(token.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(token));
        found.inspect(|(_, rest)| self.rest = rest).is_some()
    }
}

/// A type as DESCRIBE shows it.
pub(crate) fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    match data_type {
        _ if is_variant(data_type) => "variant",
        Null => "void",
        Boolean => "boolean",
        Int8 => "tinyint",
        Int16 | UInt8 => "smallint",
        Int32 | UInt16 => "int",
        Int64 | UInt32 | UInt64 => "bigint",
        Float16 | Float32 => "float",
        Float64 => "double",
        Utf8 | Utf8View | LargeUtf8 => "string",
        Binary | BinaryView | LargeBinary | FixedSizeBinary(_) => "binary",
        Date32 | Date64 => "date",
        Time32(_) | Time64(_) => "time",
        Timestamp(_, Some(_)) => "timestamp",
        Timestamp(_, None) => "timestamp_ntz",
        Interval(IntervalUnit::YearMonth) => "interval year to month",
        Duration(_) => "interval day to second",
        Interval(IntervalUnit::DayTime) => "interval day",
        Interval(_) => "interval",
        Decimal128(precision, scale) | Decimal256(precision, scale) => {
            return format!("decimal({precision},{scale})");
        }
        List(item) | LargeList(item) => return format!("array<{}>", type_name(item.data_type())),
        Map(entries, _) if let Struct(parts) = entries.data_type() => {
            let parts: Vec<String> = parts.iter().map(|part| type_name(part.data_type())).collect();
            return format!("map<{}>", parts.join(","));
        }
        Struct(fields) => {
            let fields =
                fields.iter().map(|f| format!("{}:{}", f.name(), type_name(f.data_type())));
            return format!("struct<{}>", fields.collect::<Vec<_>>().join(","));
        }
        other => return other.to_string(),
    }
    .to_owned()
}

/// A type as [`parse_type`] reads it, if it can.
pub(crate) fn type_sql(data_type: &DataType) -> Option<String> {
    Some(match data_type {
        _ if is_variant(data_type)
            || matches!(data_type, DataType::Interval(_) | DataType::Duration(_)) =>
        {
            return None;
        }
        DataType::List(item) => format!("array<{}>", type_sql(item.data_type())?),
        _ if let Some((key, value)) = map_parts(data_type) => {
            format!("map<{},{}>", type_sql(key)?, type_sql(value)?)
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let each = fields.iter().map(|own| {
                Some(format!("{}:{}", super::quote_always(own.name()), type_sql(own.data_type())?))
            });
            format!("struct<{}>", each.collect::<Option<Vec<_>>>()?.join(","))
        }
        DataType::Struct(_) => return None,
        simple => type_name(simple),
    })
}
