//! Comparisons, conditions, and the casts that a write makes.

mod casts;
pub(crate) mod comparison;
pub(crate) mod conditional;
mod errors;
mod exact;
mod groups;
pub(crate) mod store;
pub(crate) mod truth;

use crate::call::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    casts::FUNCTIONS,
    comparison::FUNCTIONS,
    conditional::FUNCTIONS,
    errors::FUNCTIONS,
    exact::FUNCTIONS,
    groups::FUNCTIONS,
    store::FUNCTIONS,
    truth::FUNCTIONS,
];
