//! Arrays, maps and structs.

pub(crate) mod arrays;
pub(crate) mod lists;
pub(crate) mod loops;
pub(crate) mod map_order;
pub(crate) mod maps;
mod searches;
mod sequences;
mod sets;
pub(crate) mod structs;
mod zips;

use crate::call::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    arrays::FUNCTIONS,
    searches::FUNCTIONS,
    sets::FUNCTIONS,
    sequences::FUNCTIONS,
    zips::FUNCTIONS,
    map_order::FUNCTIONS,
    maps::FUNCTIONS,
    structs::FUNCTIONS,
];
