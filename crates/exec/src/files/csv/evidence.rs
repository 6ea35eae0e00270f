//! What all the values of a column allow it to be, and the choice among that.

use arrow::datatypes::{DataType, TimeUnit};
use limno_functions::is_timestamp;
use limno_functions::json::Digits;

use super::plain::{PlainMoment, PlainNumber};
use super::spelling::{boolean, is_float_word, may_be_moment, may_be_number, moment, number};
use super::typed::is_absent;
use super::ways::{Sighting, Ways};
use crate::files::ReadOptions;
use crate::files::options::DateOrder;

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    /// The file itself says so.
    pub(super) is_text: bool,
    values: u64,
    booleans: u64,
    float_words: u64,
    numbers: Ways,
    sizes: [Digits; 2],
    /// Some number has a leading zero.
    has_codes: bool,
    /// Some is like `+1555`, `555 123`, `12E3` or an IP address: a code, unless others have
    /// decimals.
    may_have_codes: bool,
    /// Some is like `1.234`.
    disputes_a_point: bool,
    /// A date whose year has two digits.
    short_year: Option<Sighting>,
    dates: Ways,
    has_times: bool,
}

/// What one value makes of a column's type.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// The column stays text, whatever else it holds.
    Text,
    /// A number, a date or a boolean.
    Typed,
    /// It depends on the other values, as for `NULL`, `NaN` and `+15551234`.
    Either,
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
    has_only_commas: bool,
    /// Files with different separators may differ in their decimal marks too.
    are_mixed: bool,
}

const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];

impl Likeness {
    pub fn of(text: &str) -> Self {
        let (text, mut seen) = (text.trim(), Evidence::default());
        if is_absent(text) || is_float_word(text) {
            return Self::Either;
        }
        seen.note(text, None, 0);
        let is_read = seen.booleans > 0
            || [seen.numbers, seen.dates].iter().any(|ways| ways.misfits.contains(&0));
        match () {
            () if seen.has_codes || !is_read => Self::Text,
            () if seen.may_have_codes => Self::Either,
            () => Self::Typed,
        }
    }
}

impl Evidence {
    /// Takes a value that is not NULL.
    #[inline]
    pub(super) fn note(&mut self, text: &str, stated: Option<DateOrder>, line: usize) {
        let place = || Sighting::new(text, line);
        self.values += 1;
        if let Some(number) = PlainNumber::of(text, b'.') {
            self.note_plain_number(text, &number, place);
            return self.dates.note_misfit();
        }
        if let Some(moment) = PlainMoment::of(text) {
            self.has_times |= moment.time.is_some();
            return self.numbers.note_misfit();
        }
        let is_word = is_float_word(text);
        self.booleans += u64::from(boolean(text).is_some());
        self.float_words += u64::from(is_word);
        match is_word || self.note_number(text, place) || !may_be_moment(text) {
            true => self.dates.note_misfit(),
            false => self.note_moment(text, stated, place),
        }
    }

    #[inline]
    fn note_plain_number(
        &mut self,
        text: &str,
        number: &PlainNumber,
        place: impl Fn() -> Sighting,
    ) {
        let &PlainNumber { whole_digits, scale, starts_with_zero, .. } = number;
        let [with_point, with_comma] = &mut self.sizes;
        self.has_codes |= starts_with_zero && whole_digits > 1;
        if !with_point.note_short(whole_digits, scale) {
            with_point.note(text);
        }
        match scale {
            0 if with_comma.note_short(whole_digits, 0) => {}
            0 => with_comma.note(text),
            // The point may group thousands.
            3 if whole_digits <= 3 && !starts_with_zero => {
                with_comma.note_short(whole_digits + scale, 0);
                self.disputes_a_point = true;
                self.numbers.disputed.get_or_insert_with(place);
            }
            _ => self.numbers.misfits[1] += 1,
        }
    }

    fn note_moment(&mut self, text: &str, stated: Option<DateOrder>, place: impl Fn() -> Sighting) {
        let is_valid = |time: &str| is_timestamp(&format!("2000-01-01 {time}"));
        let read = |order, is_stated| {
            let found = moment(text, stated.unwrap_or(order), is_stated);
            found.filter(|moment| moment.time.as_deref().is_none_or(is_valid))
        };
        let mut moments = ORDERS.map(|order| read(order, stated.is_some()));
        // 1/31/24 is a date, while 1.2.24 and 10-11-12 are as likely a version and a code.
        let may_be_short =
            text.contains('/') || text.contains(char::is_alphabetic) || text.find('.') == Some(2);
        if moments.iter().all(Option::is_none) && may_be_short {
            moments = ORDERS.map(|order| read(order, true));
            if self.short_year.is_none() && moments.iter().any(Option::is_some) {
                self.short_year = Some(place());
            }
        }
        self.has_times |= moments.iter().flatten().any(|moment| moment.time.is_some());
        self.dates.note(moments.map(|found| found.map(|moment| moment.date)), place);
    }

    /// False if the value is no number.
    fn note_number(&mut self, text: &str, place: impl FnOnce() -> Sighting) -> bool {
        if !may_be_number(text) {
            self.numbers.note_misfit();
            return false;
        }
        let numbers = [false, true].map(|comma| number(text, comma));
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
                .for_each(|(size, spelled)| spelled.iter().for_each(|digits| size.note(digits)));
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

    /// See [`Sighting::locate`].
    pub(super) fn locate(&mut self, file: &str, more_lines: usize) {
        let all = [&mut self.numbers.disputed, &mut self.dates.disputed, &mut self.short_year];
        all.into_iter().flatten().for_each(|sighting| sighting.locate(file, more_lines));
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.is_text |= other.is_text;
        self.values += other.values;
        self.booleans += other.booleans;
        self.float_words += other.float_words;
        self.has_codes |= other.has_codes;
        self.may_have_codes |= other.may_have_codes;
        self.disputes_a_point |= other.disputes_a_point;
        self.short_year = self.short_year.take().or(other.short_year);
        self.has_times |= other.has_times;
        self.sizes.iter_mut().zip(other.sizes).for_each(|(size, other)| size.merge(other));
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
        // it. Between commas, "6,718" has thousands, since decimal commas go with semicolons.
        let habit = match self.disputes_a_point && !habits.has_semicolons {
            true => Some(0).filter(|_| habits.number != Some(1)),
            false => habits.number.or(habits.has_only_commas.then_some(0)),
        };
        let stated = options.decimal_comma.map(usize::from);
        let (mark, disputed_number) = self.numbers.choose(stated, habit);
        let is_unsettled = habits.are_mixed && stated.is_none();
        let disputed_number =
            disputed_number.or(self.numbers.disputed.as_ref().filter(|_| is_unsettled));
        let (way, disputed_date) = self.dates.choose(options.date_order.map(|_| 0), habits.date);
        let inferred = || match () {
            () if !options.infers_types || self.is_text || self.values == self.float_words => None,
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
            let mut shown = columns.iter().filter(|column| !column.is_text).filter_map(shown);
            shown.next().filter(|first| shown.all(|way| way == *first))
        };
        Self {
            number: agreed(&|column| {
                column.numbers.only().filter(|&mark| column.number_type(mark).is_some())
            }),
            date: agreed(&|column| column.dates.only()),
            has_only_commas: separators.iter().all(|mark| *mark == Some(",")),
            has_semicolons: separators.contains(&Some(";")),
            are_mixed: separators.contains(&Some(";"))
                && separators.iter().any(|mark| *mark != Some(";")),
        }
    }
}
