//! The scalar functions, by topic.

mod arithmetic;
mod arrays;
mod conditional;
mod date_pattern;
mod dates;
mod decimals;
mod format;
mod generators;
mod intervals;
mod java_regex;
mod json;
mod lists;
mod maps;
mod math;
mod patterns;
mod quantiles;
mod store;
mod strings;
mod structs;
mod timestamps;

pub(super) use self::arithmetic::{arithmetic, overflow};
pub(crate) use self::generators::{GENERATORS, generator_columns};
pub(super) use self::quantiles::sorted_quantile;
use super::call::Function;

pub(super) const FUNCTIONS: &[&[Function]] = &[
    arithmetic::FUNCTIONS,
    arrays::FUNCTIONS,
    conditional::FUNCTIONS,
    dates::FUNCTIONS,
    format::FUNCTIONS,
    generators::FUNCTIONS,
    json::FUNCTIONS,
    maps::FUNCTIONS,
    math::FUNCTIONS,
    patterns::FUNCTIONS,
    store::FUNCTIONS,
    strings::FUNCTIONS,
    structs::FUNCTIONS,
    timestamps::FUNCTIONS,
];
