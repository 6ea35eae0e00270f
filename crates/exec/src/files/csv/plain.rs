//! Numbers and times as programs write them. Nearly all values are such, and are read here in one
//! step. For each of them, `spelling` would come to the same result.

use chrono::{NaiveDate, NaiveTime};

/// Digits, perhaps with a minus before them and a decimal mark among them.
pub(super) struct PlainNumber {
    pub(super) is_negative: bool,
    /// All the digits as one number. It is right for up to 19 of them.
    pub(super) digits: u64,
    pub(super) whole_digits: usize,
    pub(super) scale: usize,
    pub(super) starts_with_zero: bool,
}

/// `yyyy-MM-dd`, perhaps with `HH:mm:ss`, a fraction, and `Z` or an offset.
pub(super) struct PlainMoment {
    pub(super) date: NaiveDate,
    pub(super) time: Option<NaiveTime>,
    /// In seconds east of UTC.
    pub(super) offset: Option<i64>,
}

impl PlainNumber {
    #[inline]
    pub(super) fn of(text: &str, mark: u8) -> Option<Self> {
        let unsigned = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        let mut digits = 0;
        let whole_digits = take_digits(unsigned, &mut digits);
        let scale = match &unsigned[whole_digits..] {
            _ if whole_digits == 0 => return None,
            [] => 0,
            [first, fraction @ ..] if *first == mark && !fraction.is_empty() => {
                Some(take_digits(fraction, &mut digits)).filter(|taken| *taken == fraction.len())?
            }
            _ => return None,
        };
        let (is_negative, starts_with_zero) = (unsigned.len() < text.len(), unsigned[0] == b'0');
        Some(Self { is_negative, digits, whole_digits, scale, starts_with_zero })
    }
}

/// Appends the digits at the start of `text` to `number`, and counts them.
#[inline]
fn take_digits(text: &[u8], number: &mut u64) -> usize {
    for (count, byte) in text.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => *number = number.wrapping_mul(10).wrapping_add(digit.into()),
            _ => return count,
        }
    }
    text.len()
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

impl PlainMoment {
    #[inline]
    pub(super) fn of(text: &str) -> Option<Self> {
        let &[c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = text.as_bytes() else {
            return None;
        };
        let year = pair(c1, c2)? * 100 + pair(y1, y2)?;
        let date = NaiveDate::from_ymd_opt(year as i32, pair(m1, m2)?, pair(d1, d2)?)?;
        let &[b' ' | b'T', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = rest else {
            return rest.is_empty().then_some(Self { date, time: None, offset: None });
        };
        let (micros, zone) = match rest {
            [b'.', fraction @ ..] => {
                let length = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
                let (kept, mut digits) = (Some(length.min(6)).filter(|kept| *kept > 0)?, 0);
                take_digits(&fraction[..kept], &mut digits);
                (digits as u32 * 10_u32.pow(6 - kept as u32), &fraction[length..])
            }
            _ => (0, rest),
        };
        let time =
            NaiveTime::from_hms_micro_opt(pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?, micros)?;
        let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
        Some(Self { date, time: Some(time), offset })
    }
}

fn offset(zone: &[u8]) -> Option<i64> {
    let (sign, hours, minutes) = match *zone {
        [b'Z'] => return Some(0),
        [sign @ (b'+' | b'-'), h1, h2] => (sign, pair(h1, h2)?, 0),
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => (sign, pair(h1, h2)?, pair(m1, m2)?),
        _ => return None,
    };
    let seconds = i64::from(hours * 3600 + minutes * 60);
    (hours < 18 && minutes < 60).then_some(if sign == b'-' { -seconds } else { seconds })
}
