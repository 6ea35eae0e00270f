//! A new table that is modelled on another: by CLONE, or by LIKE.

use crate::{ObjectName, TableName};

#[derive(Clone, Debug)]
pub enum Origin {
    /// It gets the source's definition and rows.
    Clone { source: TableName, is_shallow: bool },
    /// It gets the source's definition, and its format unless the statement chooses one.
    Like { source: ObjectName, has_format: bool },
}
