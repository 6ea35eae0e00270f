//! The ways in which people write numbers and dates, each brought to the form that CAST reads.

use std::borrow::Cow;

use chrono::NaiveDate;

use crate::files::options::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Besides the mark that is not the decimal one, these may part thousands.
const GROUPING: [char; 5] = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// Whether text could be a boolean, a number, a date or a time.
pub fn is_typed(text: &str) -> bool {
    boolean(text.trim()).is_some() || is_number(text) || is_moment(text)
}

pub(super) fn is_number(text: &str) -> bool {
    [false, true].iter().any(|&comma| number(text.trim(), comma).is_some())
}

pub(super) fn is_moment(text: &str) -> bool {
    let orders = [DateOrder::Dmy, DateOrder::Mdy];
    orders.iter().any(|&order| moment(text.trim(), order, false).is_some())
}

#[inline]
pub(super) fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|(_, value)| *value)
}

#[inline]
pub(in crate::files) fn is_float_word(text: &str) -> bool {
    let unsigned = &text.as_bytes()[text.bytes().take_while(|byte| b"+-".contains(byte)).count()..];
    ["nan", "inf", "infinity"].iter().any(|word| word.as_bytes().eq_ignore_ascii_case(unsigned))
}

/// False for most text that is no [`number`], at a glance.
#[inline]
pub(super) fn may_be_number(text: &str) -> bool {
    text.as_bytes().last().is_some_and(u8::is_ascii_digit)
        && text.bytes().all(|byte| !byte.is_ascii_alphabetic() || byte.eq_ignore_ascii_case(&b'e'))
}

/// False for most text that is no [`moment`], at a glance.
#[inline]
pub(super) fn may_be_moment(text: &str) -> bool {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    match &text.as_bytes()[digits..] {
        _ if digits > 4 => false,
        [b'-' | b'/' | b'.' | b',' | b' ', ..] => digits > 0,
        [a, b, c, ..] => {
            let start = [a, b, c].map(u8::to_ascii_lowercase);
            MONTHS.iter().any(|month| month.as_bytes().first_chunk() == Some(&start))
        }
        _ => false,
    }
}

/// The number with a decimal point and no grouping.
pub(super) fn number(text: &str, has_comma: bool) -> Option<Cow<'_, str>> {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    if !unsigned.is_empty() && is_digits(unsigned) && text.is_ascii() {
        return Some(text.into());
    }
    let (mark, other) = if has_comma { (',', '.') } else { ('.', ',') };
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let has_parts = mantissa.ends_with(|c: char| c.is_ascii_digit()) && is_digits(fraction);
    if !has_parts || !exponent.is_empty() && exponent[1..].parse::<i16>().is_err() {
        return None;
    }
    if is_digits(whole) && !has_comma && text.is_ascii() {
        return Some(text.into());
    }
    let groups = Vec::from_iter(whole.split(|c| c == other || GROUPING.contains(&c)));
    let (first, rest) = groups.split_first()?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.iter().all(|group| group.len() == 3);
    let (sign, point) = (
        if text.starts_with(['-', '\u{2212}']) { "-" } else { "" },
        if fraction.is_empty() { "" } else { "." },
    );
    ((groups.len() == 1 || is_grouped) && groups.iter().all(|group| is_digits(group)))
        .then(|| format!("{sign}{}{point}{fraction}{exponent}", groups.concat()).into())
}

/// A date, with the time that follows it if there is one.
pub(super) struct Moment<'a> {
    pub(super) date: NaiveDate,
    pub(super) time: Option<Cow<'a, str>>,
}

/// `order` is for dates of numbers alone. If the user has stated it, years may have two digits.
pub(super) fn moment(text: &str, order: DateOrder, is_stated: bool) -> Option<Moment<'_>> {
    let (mut parts, mut marks, mut rest) = ([""; 3], [""; 2], text);
    for (position, part) in parts.iter_mut().enumerate() {
        let is_word = rest.starts_with(|c: char| c.is_ascii_alphabetic());
        (*part, rest) =
            split_while(
                rest,
                |c| if is_word { c.is_ascii_alphabetic() } else { c.is_ascii_digit() },
            );
        if let Some(mark) = marks.get_mut(position) {
            (*mark, rest) = split_while(rest, |c| "-/., ".contains(c));
        }
    }
    let month = |word: &str| {
        let word = word.to_ascii_lowercase();
        MONTHS
            .iter()
            .position(|month| word.len() >= 3 && month.starts_with(&word))
            .map(|n| n as u32 + 1)
    };
    let short = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() <= 2);
    let [first, second, third] = parts;
    let is_regular = marks[0] == marks[1] && ["-", "/", "."].contains(&marks[0]);
    let (year, month, day) = match () {
        () if let Some(month) = month(first) => (third, month, second),
        () if let Some(month) = month(second) => {
            if first.len() == 4 {
                (first, month, third)
            } else {
                (third, month, first)
            }
        }
        () if !is_regular => return None,
        () if first.len() == 4 || order == DateOrder::Ymd => (first, short(second)?, third),
        // Nobody puts the month first between dots.
        () if order == DateOrder::Dmy || marks[0] == "." && !is_stated => {
            (third, short(second)?, first)
        }
        () => (third, short(first)?, second),
    };
    let year = match year.len() {
        4 => year.parse().ok()?,
        2 if is_stated => 2000 + year.parse::<i32>().ok()?,
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(year, month, short(day)?)?;
    Some(Moment { date, time: if rest.is_empty() { None } else { Some(time(rest)?) } })
}

fn split_while(text: &str, is_taken: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !is_taken(c)).unwrap_or(text.len()))
}

/// On the 24-hour clock, with any zone. CAST checks the rest.
fn time(text: &str) -> Option<Cow<'_, str>> {
    let text =
        text.strip_prefix('T').or(text.trim_start_matches(',').strip_prefix(' '))?.trim_start();
    let (hour, rest) = text.split_once(':')?;
    let hour: u32 = hour.parse().ok()?;
    let (clock, half) = rest.split_at_checked(rest.len().saturating_sub(2))?;
    let shift = [("am", 0), ("pm", 12)].iter().find(|(word, _)| word.eq_ignore_ascii_case(half));
    Some(match shift {
        Some((_, shift)) if (1..=12).contains(&hour) => {
            format!("{}:{}", hour % 12 + shift, clock.trim_end()).into()
        }
        _ if text.contains(',') => text.replace(',', ".").into(),
        _ => text.into(),
    })
}
