//! How large a statement may be. docs/limits.md states these.

use crate::error::Error;

pub(crate) const MOST_OPERATORS: usize = 500;
pub(crate) const MOST_CONDITIONS: usize = 10_000;
pub(crate) const MOST_JOINS: usize = 200;
pub(crate) const MOST_QUERIES: usize = 2_000;
pub(crate) const MOST_RELATIONS: usize = 5_000;
pub(crate) const DEEPEST_SUBQUERY: usize = 12;
pub(crate) const MOST_CUBE_KEYS: usize = 12;
const MOST_OPERATIONS: usize = 100_000;

/// Whether a query's own text has yet to be held to these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Vetting {
    #[default]
    Due,
    /// The release that stored it has planned it, perhaps under wider limits.
    Done,
}

/// For an expression as it is planned, with a copy of an operand wherever one is needed.
pub(crate) fn check_operations(count: usize) -> Result<(), Error> {
    if count <= MOST_OPERATIONS {
        return Ok(());
    }
    Err(Error::statement(format!(
        "an expression has over {MOST_OPERATIONS} operations once it is written out. Store its \
         inner parts as columns of a table"
    )))
}
