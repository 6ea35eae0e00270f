//! Spark 2, and later versions in LEGACY mode, store old dates by the Julian calendar.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use arrow::error::ArrowError;
use limno_storage::ParquetFile;
use parquet::basic::Type as PhysicalType;

use super::convert_stored;

/// 1582-10-15, from which the two calendars agree.
pub const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// 1900-01-01T00:00:00Z, from which Java's old and new time zone rules agree.
pub const FIRST_MODERN_MICROS: i64 = -2_208_988_800_000_000;
const MICROS_PER_DAY: i64 = 86_400_000_000;

/// How a file's footer says that its dates and timestamps were written.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Calendar {
    hybrid_dates: bool,
    hybrid_timestamps: Timestamps,
    written_in_utc: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Timestamps {
    #[default]
    None,
    All,
    /// INT96 columns follow one calendar and the others another.
    Some,
}

impl Calendar {
    pub(super) fn of(parquet: &ParquetFile) -> Self {
        let pairs = parquet.footer().file_metadata().key_value_metadata();
        let entry = |key: &str| pairs.into_iter().flatten().find(|pair| pair.key == key);
        let value = |key| entry(key).and_then(|pair| pair.value.as_deref());
        let Some(version) = value("org.apache.spark.version") else { return Self::default() };
        let release: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let hybrid_dates = release < vec![3] || entry("org.apache.spark.legacyDateTime").is_some();
        let hybrid_int96 = release < vec![3, 1] || entry("org.apache.spark.legacyINT96").is_some();
        let hybrid: Vec<bool> = (parquet.leaves().iter())
            .filter_map(|leaf| match leaf.physical_type() {
                PhysicalType::INT96 => Some(hybrid_int96),
                _ => leaf
                    .converted_type()
                    .to_string()
                    .starts_with("TIMESTAMP")
                    .then_some(hybrid_dates),
            })
            .collect();
        let hybrid_timestamps = match (hybrid.contains(&true), hybrid.contains(&false)) {
            (false, _) => Timestamps::None,
            (true, false) => Timestamps::All,
            (true, true) => Timestamps::Some,
        };
        let zone = value("org.apache.spark.timeZone");
        let written_in_utc = zone.is_some_and(is_utc);
        Self { hybrid_dates, hybrid_timestamps, written_in_utc }
    }

    pub(super) fn hybrid(written_in_utc: bool) -> Self {
        Self { hybrid_dates: true, hybrid_timestamps: Timestamps::All, written_in_utc }
    }

    /// Whether stored values of this type may differ from the ones that Spark shows.
    pub(super) fn affects(&self, stored: &DataType) -> bool {
        match stored {
            DataType::Date32 => self.hybrid_dates,
            DataType::Timestamp(_, Some(_)) => self.hybrid_timestamps != Timestamps::None,
            _ => false,
        }
    }

    pub(super) fn rebase(&self, stored: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        if !self.affects(stored.data_type()) {
            return Ok(stored.clone());
        }
        if let Some(days) = stored.as_primitive_opt::<Date32Type>() {
            return Ok(Arc::new(days.unary::<_, Date32Type>(|day| rebase_day(day.into()) as i32)));
        }
        let utc = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        let stored = convert_stored(stored, &utc)?;
        let micros = stored.as_primitive::<TimestampMicrosecondType>();
        if arrow::compute::min(micros).is_none_or(|first| first >= FIRST_MODERN_MICROS) {
            return Ok(stored);
        }
        if !self.written_in_utc || self.hybrid_timestamps == Timestamps::Some {
            return Err(ArrowError::ComputeError(
                "it has a timestamp before 1900 in Spark's legacy hybrid (Julian and Gregorian) \
                 calendar, whose meaning depends on the writer's time zone rules. Rewrite the \
                 file as Parquet with Spark, with datetimeRebaseModeInWrite and \
                 int96RebaseModeInWrite set to CORRECTED"
                    .to_owned(),
            ));
        }
        let rebased = micros.unary::<_, TimestampMicrosecondType>(|value| {
            let day = value.div_euclid(MICROS_PER_DAY);
            value.saturating_add((rebase_day(day) - day) * MICROS_PER_DAY)
        });
        Ok(Arc::new(rebased.with_data_type(utc)))
    }
}

pub fn is_utc(zone: &str) -> bool {
    matches!(zone, "UTC" | "Etc/UTC" | "GMT" | "Z" | "+00:00")
}

/// The day that has, in the Gregorian calendar, the date that `day` has in the Julian one.
fn rebase_day(day: i64) -> i64 {
    /// Julian 0000-03-01. Years that start in March have their leap day last.
    const JULIAN_ORIGIN: i64 = -719_470;
    if day >= i64::from(FIRST_GREGORIAN_DAY) {
        return day;
    }
    let year = (4 * (day - JULIAN_ORIGIN) + 3).div_euclid(1461);
    day + 2 - year.div_euclid(100) + year.div_euclid(400)
}
