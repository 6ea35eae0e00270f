//! What every other crate shares: Spark's types, errors with Spark's classes, the limits on a
//! statement, and the ways to quote a name and to hide a secret.

mod arrow_types;
mod calendar_interval;
pub mod class;
mod collation;
mod error;
#[cfg(feature = "datafusion")]
mod foreign_errors;
mod interval;
pub mod limits;
mod logged;
mod quote;
mod secrets;
mod span;
mod spark_type;
pub mod wire;
mod wording;

pub use arrow_types::{is_variant, list_of, map_of, map_parts, nested, variant_fields};
pub use calendar_interval::CalendarInterval;
pub use class::Class;
pub use collation::{Collation, CollationRules, Letters};
pub use error::{Error, ErrorKind, Result};
pub use interval::{IntervalFields, IntervalUnit};
pub use logged::Logged;
pub use quote::{quote_always, quote_name, quote_string};
pub use secrets::{
    Secrets, is_certain_secret, is_secret_setting, shown_setting, shown_value, signature_start,
    takes_key, without_secrets, without_secrets_of,
};
pub use span::Span;
pub use spark_type::{SparkType, StructField, Type, type_name};
pub use wording::{counted, did_you_mean, grouped, nearest};
