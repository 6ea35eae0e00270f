//! Builds a column from its texts as they come. A `plain` value is converted at once, and the others
//! together at the end.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, Int64Array, NullBufferBuilder, StringViewBuilder,
};
use arrow::compute::{cast, interleave};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, TimeUnit, TimestampMicrosecondType,
};
use limno_index::{Day, Zone, is_utc};
use limno_types::Result;

use super::evidence::Reading;
use super::plain::{PlainMoment, PlainNumber};
use super::spelling::boolean;
use crate::files::ReadOptions;

/// An integer of so many digits, and ten to that power, are exact as doubles.
const DOUBLE_DIGITS: usize = 15;
const LONG_DIGITS: usize = 18;

/// The types whose plain values are read here, each into 64 bits.
#[derive(Clone, Copy)]
enum Kind {
    Integer {
        largest: i64,
    },
    Double,
    Decimal {
        whole_digits: usize,
        scale: usize,
    },
    Boolean,
    Date,
    /// With no zone, it is in UTC.
    Instant(Option<Zone>),
    LocalTime,
}

pub(super) struct Builder<'a> {
    reading: &'a Reading,
    kind: Option<Kind>,
    values: Vec<i64>,
    nulls: NullBufferBuilder,
    /// The texts that are not plain, and their rows. With no `kind` it has all, and no rows.
    others: StringViewBuilder,
    other_rows: Vec<usize>,
}

/// A column, with NULL for each value that does not fit.
pub(in crate::files) struct Built {
    pub(in crate::files) values: ArrayRef,
    /// The rows of those, each with its text.
    pub(in crate::files) misfits: Vec<(usize, String)>,
}

impl Kind {
    fn of(data_type: &DataType, options: &ReadOptions) -> Option<Self> {
        Some(match data_type {
            DataType::Int8 => Self::Integer { largest: i8::MAX.into() },
            DataType::Int16 => Self::Integer { largest: i16::MAX.into() },
            DataType::Int32 => Self::Integer { largest: i32::MAX.into() },
            DataType::Int64 => Self::Integer { largest: i64::MAX },
            DataType::Float64 => Self::Double,
            DataType::Decimal128(precision, scale) => {
                let scale = usize::try_from(*scale).ok()?;
                let whole_digits = usize::from(*precision).min(LONG_DIGITS).checked_sub(scale)?;
                Self::Decimal { whole_digits, scale }
            }
            DataType::Boolean => Self::Boolean,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(TimeUnit::Microsecond, None) => Self::LocalTime,
            DataType::Timestamp(TimeUnit::Microsecond, Some(zone)) => {
                match options.file_zone.as_ref().unwrap_or(zone) {
                    zone if is_utc(zone) => Self::Instant(None),
                    zone => Self::Instant(Some(zone.parse().ok()?)),
                }
            }
            _ => return None,
        })
    }

    /// `None` if the text is not plain, or may not fit.
    #[inline]
    fn read(&self, text: &str, mark: u8) -> Option<i64> {
        let signed =
            |number: &PlainNumber, size: i64| if number.is_negative { -size } else { size };
        match *self {
            Self::Integer { largest } => {
                let number = PlainNumber::of(text, mark)?;
                let fits = number.scale == 0
                    && number.whole_digits <= LONG_DIGITS + 1
                    && number.digits <= largest as u64;
                fits.then(|| signed(&number, number.digits as i64))
            }
            Self::Double => {
                let number = PlainNumber::of(text, mark)?;
                let value = match number.whole_digits + number.scale <= DOUBLE_DIGITS {
                    true => {
                        let size = number.digits as f64 / 10_i64.pow(number.scale as u32) as f64;
                        if number.is_negative { -size } else { size }
                    }
                    false => text.parse().ok().filter(|value: &f64| value.is_finite())?,
                };
                Some(value.to_bits() as i64)
            }
            Self::Decimal { whole_digits, scale } => {
                let number = PlainNumber::of(text, mark)?;
                let unit = 10_i64.pow(scale.checked_sub(number.scale)? as u32);
                (number.whole_digits <= whole_digits)
                    .then(|| signed(&number, number.digits as i64 * unit))
            }
            Self::Boolean => boolean(text).map(i64::from),
            Self::Date => {
                let moment = PlainMoment::of(text).filter(|moment| moment.time.is_none())?;
                Some(moment.date.to_epoch_days().into())
            }
            Self::Instant(_) | Self::LocalTime => self.micros(PlainMoment::of(text)?),
        }
    }

    fn micros(&self, PlainMoment { date, time, offset }: PlainMoment) -> Option<i64> {
        let time = time.unwrap_or_default();
        match (self, offset) {
            (Self::LocalTime, Some(_)) => None,
            (Self::Instant(Some(zone)), None) => {
                Day::from_epoch_days(date.to_epoch_days())?.instant(time, *zone)
            }
            _ => {
                let local = date.and_time(time).and_utc().timestamp_micros();
                Some(local - offset.unwrap_or(0) * 1_000_000)
            }
        }
    }

    fn array(&self, bits: Int64Array, to: &DataType) -> Result<ArrayRef> {
        Ok(match self {
            Self::Integer { .. } => cast(&bits, to)?,
            Self::Double => {
                Arc::new(bits.unary::<_, Float64Type>(|bits| f64::from_bits(bits as u64)))
            }
            Self::Decimal { .. } => {
                Arc::new(bits.unary::<_, Decimal128Type>(i128::from).with_data_type(to.clone()))
            }
            Self::Boolean => Arc::new(BooleanArray::from_unary(&bits, |bit| bit != 0)),
            Self::Date => Arc::new(bits.unary::<_, Date32Type>(|days| days as i32)),
            Self::Instant(_) | Self::LocalTime => Arc::new(
                bits.reinterpret_cast::<TimestampMicrosecondType>().with_data_type(to.clone()),
            ),
        })
    }
}

impl<'a> Builder<'a> {
    pub(super) fn new(reading: &'a Reading, rows: usize, options: &ReadOptions) -> Self {
        let kind = Kind::of(&reading.data_type, options);
        let (plain, other) = if kind.is_some() { (rows, 0) } else { (0, rows) };
        Self {
            reading,
            kind,
            values: Vec::with_capacity(plain),
            nulls: NullBufferBuilder::new(plain),
            others: StringViewBuilder::with_capacity(other),
            other_rows: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, text: Option<&str>) {
        let Some(kind) = &self.kind else { return self.others.append_option(text) };
        let mark = if self.reading.has_comma { b',' } else { b'.' };
        let value = text.and_then(|text| kind.read(text, mark));
        if let (Some(text), None) = (text, value) {
            self.other_rows.push(self.values.len());
            self.others.append_value(text);
        }
        self.values.push(value.unwrap_or(0));
        self.nulls.append(value.is_some());
    }

    pub(super) fn finish(mut self, options: &ReadOptions) -> Result<Built> {
        let (texts, to) = (self.others.finish(), &self.reading.data_type);
        let Some(kind) = self.kind else { return self.reading.spelled_values(&texts, options) };
        let plain = kind.array(Int64Array::new(self.values.into(), self.nulls.finish()), to)?;
        if self.other_rows.is_empty() {
            return Ok(Built { values: plain, misfits: Vec::new() });
        }
        let Built { values: others, mut misfits } = self.reading.spelled_values(&texts, options)?;
        let mut sources = Vec::from_iter((0..plain.len()).map(|row| (0, row)));
        self.other_rows.iter().enumerate().for_each(|(other, &row)| sources[row] = (1, other));
        misfits.iter_mut().for_each(|(row, _)| *row = self.other_rows[*row]);
        Ok(Built { values: interleave(&[plain.as_ref(), others.as_ref()], &sources)?, misfits })
    }
}
