//! What the catalog stores, as JSON. Users' warehouses hold these, so a change needs a migration.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Database {
    pub(crate) comment: Option<String>,
    /// The folder for its managed tables, if that is not in the warehouse.
    pub(crate) location: Option<String>,
    pub(crate) properties: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Entry {
    #[serde(rename = "delta")]
    Table(StoredTable),
    View(StoredView),
}

/// All else about a table is in its log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredTable {
    /// Relative to the warehouse if it is a managed table in it, so that the warehouse can move.
    pub(crate) location: String,
    /// Whether DROP deletes the files.
    pub(crate) managed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StoredView {
    pub(crate) sql: String,
    /// Where the query's unqualified names are.
    pub(crate) database: String,
    pub(crate) columns: Vec<ViewColumn>,
    /// What the query called each column at first. A `*` does not take in columns added later.
    pub(crate) query_columns: Vec<String>,
    pub(crate) comment: Option<String>,
    pub(crate) properties: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ViewColumn {
    pub(crate) name: String,
    pub(crate) comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Table,
    View,
}

impl Entry {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Table(_) => Kind::Table,
            Self::View(_) => Kind::View,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Table { "table" } else { "view" })
    }
}
