//! Spark's type names, to and from Arrow's types.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use datafusion::common::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::{DataType as SqlType, ExactNumberInfo, TimezoneInfo};
use limno_index::is_variant;

#[derive(Debug)]
pub(super) struct SparkTypes {
    pub(super) time_zone: Arc<str>,
}

impl TypePlanner for SparkTypes {
    fn plan_type_field(&self, sql_type: &SqlType) -> Result<Option<FieldRef>> {
        let timestamp = |zone| DataType::Timestamp(TimeUnit::Microsecond, zone);
        let data_type = match sql_type {
            SqlType::TimestampNtz(_) | SqlType::Timestamp(_, TimezoneInfo::WithoutTimeZone) => {
                timestamp(None)
            }
            SqlType::Timestamp(..) => timestamp(Some(self.time_zone.clone())),
            SqlType::Binary(_) => DataType::Binary,
            SqlType::Decimal(ExactNumberInfo::None) | SqlType::Numeric(ExactNumberInfo::None) => {
                DataType::Decimal128(10, 0)
            }
            SqlType::Custom(name, _) => match name.to_string().to_lowercase().as_str() {
                "byte" => DataType::Int8,
                "short" => DataType::Int16,
                "timestamp_ltz" => timestamp(Some(self.time_zone.clone())),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", data_type, true))))
    }
}

pub(crate) fn is_string(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::Utf8View | DataType::LargeUtf8)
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
