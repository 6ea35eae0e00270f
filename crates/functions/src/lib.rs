//! Spark's functions and operators.
//!
//! SQL can call only what is listed here, since DataFusion has functions of the same names with
//! other meanings. The resolver hands a name and typed arguments to the `table`. The call then
//! *expands*, with Spark's implicit casts (`call`, `coerce`), into DataFusion's expressions where
//! those agree with Spark, and else into kernels of our own (`kernel`, `row`).
//! Each topic, such as `text` or `numbers`, has a folder.

mod aggregates;
mod call;
mod cast;
mod coerce;
mod collations;
mod collections;
mod datetime;
mod dialect;
mod documents;
mod generators;
mod guards;
pub mod json;
mod kernel;
mod key_set;
mod logic;
mod nullability;
mod numbers;
mod operators;
mod ordering;
mod padding;
mod recipe;
mod row;
mod sent;
mod signature;
mod table;
mod text;
mod typed;

pub use aggregates::commonest::Commonest;
pub use aggregates::distinct::{as_arguments, as_one_value};
pub use aggregates::float_extreme::float_extreme;
pub use aggregates::gathering::{Gathering, Summary};
pub use aggregates::narrowing::Narrowing;
pub use aggregates::ranks::Percentiles;
pub use aggregates::recomputed::{inside_recomputed, recomputed};
pub use aggregates::summarized::Summarized;
pub use cast::{from_text, is_timestamp, keeps_order, parse_zone, to_text, zone_name};
pub use coerce::common_type;
pub use collations::{Strength, equality_keys};
pub use collections::loops::{Loop, higher_order_function};
pub use datetime::Span;
pub use dialect::Dialect;
pub use guards::{balanced, guard, guard_node};
pub use kernel::can_fail;
pub use key_set::in_resolved_keys;
pub use numbers::draw::{is_sequence, restarted};
pub use numbers::random::is_random;
pub use ordering::{canonical_floats, last_in_key, row_key, sort_key, with_canonical_floats};
pub use sent::{decode_aggregate, decode_function, encode_aggregate, encode_function};
pub use signature::{Parameter, Signature};
pub use table::{FunctionKind, apply, function_kind, function_names, signature_of, topics};
pub use typed::{Typed, is_constant};
