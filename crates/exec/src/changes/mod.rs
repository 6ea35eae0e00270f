//! The rows in which versions of a Delta table differ.
//!
//! The log says which files came and went. Rows that were merely rewritten are in both, and `net`
//! cancels them. `diff` does that between two versions, and `feed` for each commit.

mod bag;
mod diff;
mod feed;
mod net;

pub(crate) use self::bag::Bag;
pub use self::diff::{Diff, diff};
pub use self::feed::table_changes;
pub(crate) use self::net::{Signed, exact_key};

use limno_types::{Error, Result};

use crate::table::Table;

/// Fails if a table has a column with a name that `function` gives to one of its own.
pub fn refuse_columns(table: &Table, function: &str, added: &[&str]) -> Result<()> {
    match added.iter().find(|name| table.column(name).is_some()) {
        None => Ok(()),
        Some(name) => Err(Error::statement(format!(
            "{} has a column `{name}`, a name that {function} needs for itself. Rename it",
            table.name
        ))),
    }
}
