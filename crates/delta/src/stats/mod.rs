//! Turns a file's logged statistics into what can be proved of its live rows.
//!
//! `json` and `typed` read the two forms that a log holds; `exactness` judges what they read.

mod claims;
mod exactness;
mod json;
mod to_struct;
mod typed;
mod values;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use limno_index::{ColumnPath, TableSchema};
use limno_storage::Result;

pub use self::claims::Claims;
use self::json::KeyTree;

/// The columns whose statistics a replay needs.
pub(crate) struct WantedStats {
    columns: Vec<WantedColumn>,
    keys: KeyTree,
}

struct WantedColumn {
    physical_path: Vec<String>,
    data_type: DataType,
    widened: bool,
}

/// Statistics as their writers gave them, typed but not yet trusted. Null where absent.
pub(crate) struct LoggedStats {
    num_records: Int64Array,
    tight_bounds: BooleanArray,
    columns: Vec<LoggedColumn>,
}

struct LoggedColumn {
    min: ArrayRef,
    max: ArrayRef,
    null_count: Int64Array,
}

impl WantedStats {
    pub(crate) fn new(table: &TableSchema, paths: &[ColumnPath]) -> Self {
        let columns: Vec<WantedColumn> = (paths.iter())
            .map(|path| {
                let levels = table.along(path);
                WantedColumn {
                    physical_path: table.physical_path(path),
                    data_type: table.data_type(path),
                    widened: levels.iter().any(|column| column.widened),
                }
            })
            .collect();
        let keys = KeyTree::new(columns.iter().map(|column| column.physical_path.as_slice()));
        Self { columns, keys }
    }

    pub(crate) fn physical_paths(&self) -> impl Iterator<Item = &[String]> {
        self.columns.iter().map(|column| column.physical_path.as_slice())
    }
}

impl LoggedStats {
    /// Takes `other`'s statistics for the files that have none here.
    pub(crate) fn or(self, other: &Self) -> Result<Self> {
        let has_stats = is_not_null(&self.num_records)?;
        let counts = |a: &Int64Array, b: &Int64Array| {
            zip(&has_stats, a, b).map(|c| c.as_primitive().clone())
        };
        let columns = self.columns.iter().zip(&other.columns).map(|(a, b)| {
            Ok(LoggedColumn {
                min: zip(&has_stats, &a.min, &b.min)?,
                max: zip(&has_stats, &a.max, &b.max)?,
                null_count: counts(&a.null_count, &b.null_count)?,
            })
        });
        Ok(Self {
            num_records: counts(&self.num_records, &other.num_records)?,
            tight_bounds: zip(&has_stats, &self.tight_bounds, &other.tight_bounds)?
                .as_boolean()
                .clone(),
            columns: columns.collect::<Result<_>>()?,
        })
    }
}
