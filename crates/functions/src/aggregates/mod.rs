//! The functions that make one value of many rows.
//!
//! Each expands to DataFusion's aggregates, or to a `fold`, with kernels before and after. Those that
//! need all the values of a group are a `gathering`.

mod basic;
mod bitmaps;
mod collected;
pub(crate) mod commonest;
pub(crate) mod distinct;
pub(crate) mod float_extreme;
pub(crate) mod fold;
pub(crate) mod gathering;
mod histogram;
mod moments;
pub(crate) mod narrowing;
mod quantiles;
pub(crate) mod ranks;
pub(crate) mod recomputed;
mod statistics;
pub(crate) mod summarized;
mod sums;

use crate::call::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    basic::FUNCTIONS,
    sums::FUNCTIONS,
    statistics::FUNCTIONS,
    quantiles::FUNCTIONS,
    histogram::FUNCTIONS,
    collected::FUNCTIONS,
    commonest::FUNCTIONS,
    bitmaps::FUNCTIONS,
];
