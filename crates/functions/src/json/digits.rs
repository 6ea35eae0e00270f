//! How many digits some written numbers have, and so which type holds them all exactly.

use arrow::datatypes::DataType;

/// Every decimal number with this many digits survives being a double.
const DOUBLE_DIGITS: usize = 15;
pub(super) const DECIMAL_DIGITS: usize = 38;

#[derive(Clone, Copy, Debug, Default)]
pub struct Digits {
    whole_digits: usize,
    pub scale: usize,
    has_exponent: bool,
    exceeds_long: bool,
    exceeds_double: bool,
}

impl Digits {
    /// Those of whole numbers with up to this many.
    pub(super) fn whole(whole_digits: usize) -> Self {
        Self { whole_digits, ..Self::default() }
    }

    /// Takes a number with no exponent by its digits before and after the point. False if it is too
    /// long for that to be enough, and must go to [`Self::note`].
    #[inline]
    pub fn note_short(&mut self, whole_digits: usize, scale: usize) -> bool {
        (self.whole_digits, self.scale) =
            (self.whole_digits.max(whole_digits), self.scale.max(scale));
        whole_digits + scale <= DOUBLE_DIGITS
    }

    pub fn note(&mut self, number: &str) {
        let unsigned = number.trim_start_matches(['-', '+']);
        let exponent = unsigned.bytes().position(|byte| byte.eq_ignore_ascii_case(&b'e'));
        let (mantissa, exponent) = unsigned.split_at(exponent.unwrap_or(unsigned.len()));
        let point = mantissa.bytes().position(|byte| byte == b'.');
        let (whole, fraction) =
            point.map_or((mantissa, ""), |at| (&mantissa[..at], &mantissa[at + 1..]));
        self.has_exponent |= !exponent.is_empty();
        if !self.note_short(whole.len(), fraction.len()) {
            self.exceeds_long = self.exceeds_long || number.parse::<i64>().is_err();
            // Programs print a double with up to 17 digits, and those read back.
            let prints_alike =
                |value: f64| match whole.len() == 1 && whole != "0" && !exponent.is_empty() {
                    true => [format!("{value:e}"), format!("{value:.*e}", fraction.len())]
                        .iter()
                        .any(|printed| printed.split('e').next() == Some(mantissa)),
                    false => mantissa.parse::<f64>().is_ok_and(|value| {
                        !fraction.is_empty() && value.to_string() == mantissa
                            || format!("{value:.*}", fraction.len()) == mantissa
                    }),
                };
            let reads_back = |value| {
                exponent.is_empty() && surely_rounds_to(value, whole, fraction)
                    || prints_alike(value)
            };
            self.exceeds_double = self.exceeds_double || !unsigned.parse().is_ok_and(reads_back);
        }
    }

    pub fn merge(&mut self, other: Self) {
        (self.whole_digits, self.scale) =
            (self.whole_digits.max(other.whole_digits), self.scale.max(other.scale));
        self.has_exponent |= other.has_exponent;
        self.exceeds_long |= other.exceeds_long;
        self.exceeds_double |= other.exceeds_double;
    }

    /// One that holds every value as it was written.
    pub fn data_type(&self, has_words: bool) -> Option<DataType> {
        let is_float = has_words || self.has_exponent;
        match self.scale {
            0 if !is_float && !self.exceeds_long => Some(DataType::Int64),
            scale if (scale > 0 || is_float) && !self.exceeds_double => Some(DataType::Float64),
            scale => (!is_float && self.whole_digits + scale <= DECIMAL_DIGITS)
                .then_some(DataType::Decimal128(DECIMAL_DIGITS as u8, scale as i8)),
        }
    }
}

/// Whether a double has these digits when it is rounded to as many places. It is much faster than
/// printing it, and says no where it cannot tell.
fn surely_rounds_to(value: f64, whole: &str, fraction: &str) -> bool {
    // The double is `significand / 2^shift`.
    let (bits, hidden_bit) = (value.to_bits(), 1 << 52);
    let (significand, shift) = (bits % hidden_bit + hidden_bit, 1075 - (bits >> 52) as i32);
    let is_padded = whole.is_empty() || whole.len() > 1 && whole.starts_with('0');
    if is_padded || whole.len() + fraction.len() > 22 || !(1..=120).contains(&shift) {
        return false;
    }
    let digits = whole.bytes().chain(fraction.bytes());
    let written = digits.fold(0, |number, digit| number * 10 + u128::from(digit & 0xf));
    let raised = u128::from(significand) * 10_u128.pow(fraction.len() as u32) + (1 << (shift - 1));
    let is_tie = raised.trailing_zeros() >= shift as u32;
    raised >> shift == written && !is_tie
}
