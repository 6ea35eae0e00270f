//! Reads a checkpoint's `stats_parsed`, whose types are those of the table when it was written.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StructArray, new_null_array};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Date32Type, Int64Type, TimestampMicrosecondType};
use limno_index::{FIRST_GREGORIAN_DAY, FIRST_MODERN_MICROS, convert_stored};

use super::{LoggedColumn, LoggedStats, WantedStats};

impl WantedStats {
    pub(crate) fn read_struct(&self, parsed: &StructArray) -> LoggedStats {
        let field = |section: &str, path: &[String], data_type: &DataType| {
            let found =
                find(parsed, section, path).and_then(|a| convert_stored(&a, data_type).ok());
            found.unwrap_or_else(|| new_null_array(data_type, parsed.len()))
        };
        let counts = |section, path| {
            field(section, path, &DataType::Int64).as_primitive::<Int64Type>().clone()
        };
        let columns = self.columns.iter().map(|column| {
            let bound = |section| field(section, &column.physical_path, &column.data_type);
            LoggedColumn {
                min: without_ancient(bound("minValues")),
                max: without_ancient(bound("maxValues")),
                null_count: counts("nullCount", &column.physical_path),
            }
        });
        LoggedStats {
            num_records: counts("numRecords", &[]),
            tight_bounds: field("tightBounds", &[], &DataType::Boolean).as_boolean().clone(),
            columns: columns.collect(),
        }
    }
}

/// The field at a path, null wherever a struct around it is.
fn find(parsed: &StructArray, section: &str, path: &[String]) -> Option<ArrayRef> {
    let start: ArrayRef = Arc::new(parsed.clone());
    [section].into_iter().chain(path.iter().map(String::as_str)).try_fold(start, |parent, name| {
        let absent: BooleanArray = is_null(&parent).ok()?;
        nullif(parent.as_struct_opt()?.column_by_name(name)?, &absent).ok()
    })
}

/// Spark may have stored these in its hybrid calendar.
fn without_ancient(bounds: ArrayRef) -> ArrayRef {
    if let Some(days) = bounds.as_primitive_opt::<Date32Type>() {
        return Arc::new(
            days.unary_opt::<_, Date32Type>(|d| (d >= FIRST_GREGORIAN_DAY).then_some(d)),
        );
    }
    let Some(micros) = bounds.as_primitive_opt::<TimestampMicrosecondType>() else { return bounds };
    let modern = |micros| (micros >= FIRST_MODERN_MICROS).then_some(micros);
    let kept = micros.unary_opt::<_, TimestampMicrosecondType>(modern);
    Arc::new(kept.with_data_type(bounds.data_type().clone()))
}
