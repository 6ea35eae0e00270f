//! What all the values of a column allow it to be, and the choice among that.

use arrow::datatypes::{DataType, TimeUnit};

use super::spelling::{boolean, is_float_word, moment, number};
use crate::files::ReadOptions;
use crate::files::options::DateOrder;
use crate::functions::is_timestamp;

/// Every decimal number with this many digits survives being a double.
const DOUBLE_DIGITS: usize = 15;
const DECIMAL_DIGITS: usize = 38;

/// Which of two ways to read them the values of a column allow: a point or a comma, day or month
/// first.
#[derive(Clone, Debug, Default)]
struct Ways {
    /// How many values each way cannot read.
    misfits: [u64; 2],
    /// A value that the two ways read differently, and where it is.
    disputed: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    values: u64,
    booleans: u64,
    float_words: u64,
    numbers: Ways,
    sizes: [Size; 2],
    /// Some number has a leading zero.
    has_codes: bool,
    /// Some is like `+1555`, `555 123`, `12E3` or an IP address: a code, unless others have
    /// decimals.
    may_have_codes: bool,
    /// Some is like `1.234`.
    disputes_a_point: bool,
    /// A date whose year has two digits, and where it is.
    short_year: Option<String>,
    dates: Ways,
    has_times: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Size {
    whole_digits: usize,
    scale: usize,
    has_exponent: bool,
    exceeds_long: bool,
    exceeds_double: bool,
}

/// How a column is read.
#[derive(Clone, Debug)]
pub(in crate::files) struct Reading {
    pub(super) data_type: DataType,
    pub(super) has_comma: bool,
    pub(super) order: DateOrder,
    /// Why it cannot be, if the file leaves that open. Only a query that needs the column fails.
    pub(super) doubt: Option<String>,
}

/// The ways that the file's unambiguous columns have, if they agree.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    number: Option<usize>,
    date: Option<usize>,
    has_semicolons: bool,
    /// Files with different separators may differ in their decimal marks too.
    are_mixed: bool,
}

const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];

impl Ways {
    fn note<T: PartialEq>(&mut self, readings: [Option<T>; 2], place: impl FnOnce() -> String) {
        (0..2).for_each(|way| self.misfits[way] += u64::from(readings[way].is_none()));
        if self.disputed.is_none() && matches!(&readings, [Some(a), Some(b)] if a != b) {
            self.disputed = Some(place());
        }
    }

    fn merge(&mut self, other: Self) {
        (0..2).for_each(|way| self.misfits[way] += other.misfits[way]);
        self.disputed = self.disputed.take().or(other.disputed);
    }

    /// The way that reads every value, if the other does not.
    fn only(&self) -> Option<usize> {
        (0..2).find(|&way| self.misfits[way] == 0 && self.misfits[1 - way] > 0)
    }

    /// The way that fits best, and a disputed value if nothing tells the two apart.
    fn choose(&self, stated: Option<usize>, habit: Option<usize>) -> (usize, Option<&String>) {
        let fitting = (self.misfits[0] != self.misfits[1])
            .then_some(usize::from(self.misfits[1] < self.misfits[0]));
        stated.or(fitting).or(habit).map_or((0, self.disputed.as_ref()), |way| (way, None))
    }
}

impl Size {
    fn note(&mut self, number: &str) {
        let unsigned = number.trim_start_matches(['-', '+']);
        let (mantissa, exponent) =
            unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        (self.whole_digits, self.scale) =
            (self.whole_digits.max(whole.len()), self.scale.max(fraction.len()));
        self.has_exponent |= !exponent.is_empty();
        if whole.len() + fraction.len() > DOUBLE_DIGITS {
            self.exceeds_long |= number.parse::<i64>().is_err();
            // Programs print a double with up to 17 digits, and those read back.
            let printed = mantissa.parse::<f64>().map(|own| format!("{own:.*}", fraction.len()));
            self.exceeds_double |= printed.as_deref() != Ok(mantissa);
        }
    }

    fn merge(&mut self, other: Self) {
        (self.whole_digits, self.scale) =
            (self.whole_digits.max(other.whole_digits), self.scale.max(other.scale));
        self.has_exponent |= other.has_exponent;
        self.exceeds_long |= other.exceeds_long;
        self.exceeds_double |= other.exceeds_double;
    }

    /// One that holds every value as it was written.
    fn data_type(&self, has_words: bool) -> Option<DataType> {
        let is_float = has_words || self.has_exponent;
        match self.scale {
            0 if !is_float && !self.exceeds_long => Some(DataType::Int64),
            scale if (scale > 0 || is_float) && !self.exceeds_double => Some(DataType::Float64),
            scale => (!is_float && self.whole_digits + scale <= DECIMAL_DIGITS)
                .then_some(DataType::Decimal128(DECIMAL_DIGITS as u8, scale as i8)),
        }
    }
}

impl Evidence {
    /// Takes a value that is not NULL.
    pub(super) fn note(&mut self, text: &str, options: &ReadOptions, place: impl Fn() -> String) {
        let place = || format!("'{text}' on {}", place());
        self.values += 1;
        self.booleans += u64::from(boolean(text).is_some());
        let is_number = is_float_word(text) || self.note_number(text, place);
        self.float_words += u64::from(is_float_word(text));
        let is_valid = |time: &str| is_timestamp(&format!("2000-01-01 {time}"));
        let read = |order, is_stated| {
            let found =
                (!is_number).then(|| moment(text, options.date_order.unwrap_or(order), is_stated));
            found.flatten().filter(|own| own.time.as_deref().is_none_or(is_valid))
        };
        let mut moments = ORDERS.map(|order| read(order, options.date_order.is_some()));
        // 1/31/24 is a date, while 1.2.24 and 10-11-12 are as likely a version and a code.
        let may_be_short =
            text.contains('/') || text.contains(char::is_alphabetic) || text.find('.') == Some(2);
        if moments.iter().all(Option::is_none) && may_be_short {
            moments = ORDERS.map(|order| read(order, true));
            if self.short_year.is_none() && moments.iter().any(Option::is_some) {
                self.short_year = Some(place());
            }
        }
        self.has_times |= moments.iter().flatten().any(|own| own.time.is_some());
        self.dates.note(moments.map(|own| own.map(|own| own.date)), place);
    }

    /// False if the value is no number.
    fn note_number(&mut self, text: &str, place: impl FnOnce() -> String) -> bool {
        let may_be =
            text.ends_with(|c: char| c.is_ascii_digit()) && !text.starts_with(char::is_alphabetic);
        let numbers = [false, true].map(|comma| may_be.then(|| number(text, comma)).flatten());
        let is_number = numbers.iter().any(Option::is_some);
        if is_number {
            let has_mark = text.contains(['.', ',']);
            self.has_codes |=
                matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
            let is_address = text.matches('.').count() == 3 && !text.contains(',');
            let is_odd = !has_mark
                && (text.starts_with('+')
                    || text.contains(' ')
                    || text.contains(['e', 'E'])
                        && !text.trim_start_matches('-').contains(['+', '-']));
            self.may_have_codes |= is_odd || is_address;
            self.disputes_a_point |=
                matches!(&numbers, [Some(a), Some(b)] if a != b) && text.contains('.');
            self.sizes
                .iter_mut()
                .zip(&numbers)
                .for_each(|(size, own)| own.iter().for_each(|own| size.note(own)));
        }
        self.numbers.note(numbers, place);
        is_number
    }

    /// The type of its numbers, if they are all numbers with this decimal mark.
    fn number_type(&self, mark: usize) -> Option<DataType> {
        let are_codes = self.has_codes || self.may_have_codes && self.sizes[mark].scale == 0;
        self.sizes[mark]
            .data_type(self.float_words > 0)
            .filter(|_| self.numbers.misfits[mark] == 0 && !are_codes)
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.booleans += other.booleans;
        self.float_words += other.float_words;
        self.has_codes |= other.has_codes;
        self.may_have_codes |= other.may_have_codes;
        self.disputes_a_point |= other.disputes_a_point;
        self.short_year = self.short_year.take().or(other.short_year);
        self.has_times |= other.has_times;
        self.sizes.iter_mut().zip(other.sizes).for_each(|(own, other)| own.merge(other));
        self.numbers.merge(other.numbers);
        self.dates.merge(other.dates);
    }

    /// `wanted` is a type that the column must have.
    pub(super) fn reading(
        &self,
        wanted: Option<DataType>,
        habits: Habits,
        options: &ReadOptions,
    ) -> Reading {
        // Without semicolons, 1.234 is what programs write, unless another column speaks against
        // it.
        let habit = match self.disputes_a_point && !habits.has_semicolons {
            true => Some(0).filter(|_| habits.number != Some(1)),
            false => habits.number,
        };
        let stated = options.decimal_comma.map(usize::from);
        let (mark, disputed_number) = self.numbers.choose(stated, habit);
        let is_unsettled = habits.are_mixed && stated.is_none();
        let disputed_number =
            disputed_number.or(self.numbers.disputed.as_ref().filter(|_| is_unsettled));
        let (way, disputed_date) = self.dates.choose(options.date_order.map(|_| 0), habits.date);
        let inferred = || match () {
            () if !options.infers_types || self.values == self.float_words => None,
            () if self.booleans == self.values => Some(DataType::Boolean),
            () if self.numbers.misfits[mark] == 0 => self.number_type(mark),
            () if self.dates.misfits[way] > 0 => None,
            () if self.has_times => {
                Some(DataType::Timestamp(TimeUnit::Microsecond, Some(options.zone.clone())))
            }
            () => Some(DataType::Date32),
        };
        let data_type = wanted.or_else(inferred).unwrap_or(DataType::Utf8View);
        let doubt = match (&self.short_year, disputed_number, disputed_date) {
            (_, Some(value), _) if data_type.is_numeric() => Some(format!(
                "{value} could have a decimal mark or group thousands. \
                 Say which mark is decimal, with decimal => '.' or ','"
            )),
            (Some(value), ..) if data_type.is_temporal() => Some(format!(
                "{value} has no century. Say that it is 20yy, with dateFormat => 'dd/MM/yy' or \
                 'MM/dd/yy', or keep it as text, with schema,"
            )),
            (.., Some(value)) if data_type.is_temporal() => Some(format!(
                "{value} could have the day or the month first. \
                 Say which, with dateFormat => 'dd/MM/yyyy' or 'MM/dd/yyyy'"
            )),
            _ => None,
        };
        Reading {
            data_type,
            has_comma: mark == 1,
            order: options.date_order.unwrap_or(ORDERS[way]),
            doubt,
        }
    }
}

impl Habits {
    pub(super) fn of(columns: &[Evidence], separators: &[Option<&str>]) -> Self {
        let agreed = |shown: &dyn Fn(&Evidence) -> Option<usize>| {
            let mut shown = columns.iter().filter_map(shown);
            shown.next().filter(|first| shown.all(|way| way == *first))
        };
        Self {
            number: agreed(&|own| {
                own.numbers.only().filter(|&mark| own.number_type(mark).is_some())
            }),
            date: agreed(&|own| own.dates.only()),
            has_semicolons: separators.contains(&Some(";")),
            are_mixed: separators.contains(&Some(";"))
                && separators.iter().any(|own| *own != Some(";")),
        }
    }
}
