//! Functions of our own: Spark's meaning where DataFusion's differs, and helpers for our rules.

mod arithmetic;
mod cast;
mod float;
mod float_extreme;
mod key_set;
mod parse_text;
mod render_text;

pub(crate) use arithmetic::{divide, subscript};
pub(crate) use cast::spark_cast;
pub(crate) use float::canonical_floats;
pub(crate) use float_extreme::float_extreme;
pub(crate) use key_set::in_resolved_keys;
pub(crate) use parse_text::zone_name;
pub(crate) use render_text::to_text;
