//! All that a file's logged statistics say, for checking them against the file.
//!
//! It is more than queries rely on, since other engines trust a float's maximum and any null count.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use limno_index::{ColumnPath, ColumnStats, TableSchema};
use limno_storage::Result;
use serde_json::Value;

use super::WantedStats;
use crate::log::FileEntry;

pub struct Claims {
    /// Deleted ones too.
    pub stored_rows: Option<i64>,
    /// Of the live rows, each with one entry.
    pub columns: Vec<ColumnStats>,
    /// Whether they are no JSON, or give a number a bound that is none. Some readers then fail.
    pub are_malformed: bool,
}

impl Claims {
    pub fn of(table: &TableSchema, file: &FileEntry, paths: &[ColumnPath]) -> Result<Self> {
        let wanted = WantedStats::new(table, paths);
        let read = || wanted.read_json([file.stats.as_deref()].into_iter());
        let (logged, vector) = (read()?, file.deletion_vector.clone().map(Arc::new));
        let is_tight = logged.tight_bounds.iter().flatten().next().unwrap_or(vector.is_none());
        let (_, mut columns) = wanted.judge(read()?, &[vector]);
        for ((claim, logged), column) in columns.iter_mut().zip(logged.columns).zip(&wanted.columns)
        {
            if is_tight && claim.null_count.is_null(0) && !column.data_type.is_nested() {
                claim.null_count = logged.null_count;
            }
            if column.data_type.is_floating() && !column.widened {
                // Either zero stands for both.
                let maximum = cast(&logged.max, &DataType::Float64)?;
                let maximum = maximum.as_primitive::<Float64Type>();
                claim.upper =
                    cast(&maximum.unary::<_, Float64Type>(|it| it + 0.0), &column.data_type)?;
            }
        }
        let stored_rows = logged.num_records.iter().flatten().next();
        let json = file.stats.as_deref().filter(|json| !json.is_empty());
        Ok(Self {
            stored_rows,
            columns,
            are_malformed: json.is_some_and(|it| is_malformed(it, &wanted)),
        })
    }
}

fn is_malformed(json: &str, wanted: &WantedStats) -> bool {
    let Ok(stats) = serde_json::from_str::<Value>(json) else { return true };
    wanted.columns.iter().filter(|column| column.data_type.is_numeric()).any(|column| {
        ["minValues", "maxValues"].into_iter().any(|section| {
            let bound = column.physical_path.iter().fold(&stats[section], |it, name| &it[name]);
            bound.as_str().is_some_and(|text| text.parse::<f64>().is_err())
        })
    })
}
