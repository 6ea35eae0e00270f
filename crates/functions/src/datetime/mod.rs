//! Dates, times and intervals.

mod calendar;
mod constructors;
pub(crate) mod date_pattern;
mod dates;
mod fields;
mod held;
pub(crate) mod intervals;
mod scaling;
mod shifts;
mod texts;
mod time_windows;
mod times;
mod timestamps;

use limno_types::Result;

pub use self::calendar::Span;
use crate::call::{Call, Function};

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    dates::FUNCTIONS,
    fields::FUNCTIONS,
    timestamps::FUNCTIONS,
    shifts::FUNCTIONS,
    texts::FUNCTIONS,
    times::FUNCTIONS,
    constructors::FUNCTIONS,
    time_windows::FUNCTIONS,
];

/// What a call does about a bad value.
#[derive(Clone, Copy, PartialEq)]
enum OnError {
    Raise,
    GiveNull,
}

impl OnError {
    /// For what fails in both modes, unless the call is a `try_` form.
    fn in_any_mode(call: &Call) -> Self {
        if call.name.starts_with("try_") { Self::GiveNull } else { Self::Raise }
    }

    /// For what fails only in ANSI mode.
    fn by_mode(call: &Call) -> Self {
        if call.dialect.is_ansi { Self::in_any_mode(call) } else { Self::GiveNull }
    }

    fn settle<T>(self, result: Result<T>) -> Result<Option<T>> {
        match self {
            Self::Raise => result.map(Some),
            Self::GiveNull => Ok(result.ok()),
        }
    }
}
