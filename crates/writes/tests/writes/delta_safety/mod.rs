//! Writes that must leave a Delta table right for every engine that shares it.

mod borrowed;
mod dropped;
mod generated;
mod properties;
mod spellings;
mod upkeep;

use limno_testing::{rewrite, table};
