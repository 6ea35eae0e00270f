use arrow::array::timezone::Tz;
use chrono::{NaiveDateTime, Offset, TimeDelta, TimeZone};

/// Microseconds since 1970. As in Java, a time that came twice is the earlier, and one that the
/// clocks skipped moves on by the gap.
pub fn local_to_micros(local: NaiveDateTime, zone: Tz) -> Option<i64> {
    let offset = match zone.offset_from_local_datetime(&local).earliest() {
        Some(offset) => offset,
        None => zone.offset_from_utc_datetime(&local.checked_sub_signed(TimeDelta::days(1))?),
    };
    Some(local.and_utc().timestamp_micros() - i64::from(offset.fix().local_minus_utc()) * 1_000_000)
}
