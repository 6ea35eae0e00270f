//! Steps on the calendar and on the clock, as Java takes them.

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, Offset, TimeDelta};
use limno_index::{Zone, local_to_micros};

use crate::coerce::MICROS_PER_DAY;

/// The calendar repeats after 400 years, which lets a DATE go further than chrono's.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;

/// Months and days on the calendar, and then microseconds on the clock.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub months: i64,
    pub days: i64,
    pub micros: i64,
}

impl Span {
    pub(super) fn months(months: i64) -> Self {
        Self { months, ..Self::default() }
    }

    pub(super) fn days(days: i64) -> Self {
        Self { days, ..Self::default() }
    }

    pub(super) fn micros(micros: i64) -> Self {
        Self { micros, ..Self::default() }
    }

    pub(super) fn times(self, factor: i64) -> Option<Self> {
        Some(Self {
            months: self.months.checked_mul(factor)?,
            days: self.days.checked_mul(factor)?,
            micros: self.micros.checked_mul(factor)?,
        })
    }

    /// The days since 1970 of the date that is this much later. The time is left out.
    pub fn after_date(self, start: i64) -> Option<i64> {
        let cycle_months = CYCLE_YEARS * 12;
        let cycles = start.div_euclid(CYCLE_DAYS) + self.months.div_euclid(cycle_months);
        let near = NaiveDate::from_epoch_days(start.rem_euclid(CYCLE_DAYS) as i32)?;
        let moved = plus_months(near.into(), self.months.rem_euclid(cycle_months))?.date();
        in_cycle(moved, cycles).checked_add(self.days).filter(|days| i32::try_from(*days).is_ok())
    }

    /// The same for the microseconds of an instant, by the clocks of a zone.
    pub fn after_instant(self, start: i64, zone: Zone) -> Option<i64> {
        let mut micros = start;
        if self.months != 0 {
            micros = reset(zone.time_at(micros)?, |local| plus_months(local, self.months))?;
        }
        if self.days != 0 {
            let days = TimeDelta::try_days(self.days)?;
            micros = reset(zone.time_at(micros)?, |local| local.checked_add_signed(days))?;
        }
        micros.checked_add(self.micros)
    }

    /// The same by the clocks of UTC, which go on for as long as dates do.
    pub fn after_far_instant(self, start: i64) -> Option<i128> {
        let time = i128::from(start.rem_euclid(MICROS_PER_DAY)) + i128::from(self.micros);
        let days = self.after_date(start.div_euclid(MICROS_PER_DAY))?;
        Some(i128::from(days) * i128::from(MICROS_PER_DAY) + time)
    }

    /// Whether a timestamp can hold the instant that is this much later, in whatever year.
    pub(super) fn fits_after(self, start: i64) -> bool {
        self.after_far_instant(start).is_some_and(|micros| i64::try_from(micros).is_ok())
    }
}

/// The days since 1970 of a date in any year, if there is such a date.
pub(super) fn epoch_days(year: i64, month: i64, day: i64) -> Option<i64> {
    let near_year = year.rem_euclid(CYCLE_YEARS) as i32;
    let near = NaiveDate::from_ymd_opt(near_year, month.try_into().ok()?, day.try_into().ok()?)?;
    Some(in_cycle(near, year.div_euclid(CYCLE_YEARS)))
}

fn in_cycle(date: NaiveDate, cycles: i64) -> i64 {
    i64::from(date.to_epoch_days()) + cycles * CYCLE_DAYS
}

/// The instant at which the clock shows another time. Of one that it shows twice, this is the one
/// with the same offset.
pub(super) fn reset(
    time: DateTime<Zone>,
    change: impl FnOnce(NaiveDateTime) -> Option<NaiveDateTime>,
) -> Option<i64> {
    let (zone, offset) = (time.timezone(), time.offset().fix());
    let local = change(time.naive_utc().checked_add_offset(offset)?)?;
    let kept = local.checked_sub_offset(offset)?.and_utc().with_timezone(&zone);
    match kept.offset().fix() == offset {
        true => Some(kept.timestamp_micros()),
        false => local_to_micros(local, zone),
    }
}

/// What the clocks of a zone show at an instant.
pub(super) fn clock_at(micros: i64, zone: Zone) -> Option<NaiveDateTime> {
    let time = zone.time_at(micros)?;
    time.naive_utc().checked_add_offset(time.offset().fix())
}

/// A day that the month lacks becomes its last.
pub(crate) fn plus_months(start: NaiveDateTime, months: i64) -> Option<NaiveDateTime> {
    let size = Months::new(months.unsigned_abs().try_into().ok()?);
    if months < 0 { start.checked_sub_months(size) } else { start.checked_add_months(size) }
}

pub(super) fn whole_months(start: NaiveDateTime, end: NaiveDateTime) -> Option<i64> {
    // A last day that is not whole does not count.
    let last = match end.date() {
        date if date > start.date() && end.time() < start.time() => date.pred_opt()?,
        date if date < start.date() && end.time() > start.time() => date.succ_opt()?,
        date => date,
    };
    let position = |date: NaiveDate| month_number(date) * 32 + i64::from(date.day());
    Some((position(last) - position(start.date())) / 32)
}

pub(super) fn month_number(date: NaiveDate) -> i64 {
    i64::from(date.year()) * 12 + i64::from(date.month0())
}
