//! Hive's statements on files and folders, and the changes to a database or a view.

use std::collections::BTreeMap;

use crate::{Layout, PartitionSpec, Properties, Query};

/// LOAD DATA
#[derive(Debug)]
pub struct LoadData {
    /// A file, a folder or a glob.
    pub path: String,
    /// Whether the files are copied. If not, they are moved.
    pub is_local: bool,
    pub overwrite: bool,
    pub spec: PartitionSpec,
}

/// INSERT OVERWRITE DIRECTORY
#[derive(Clone, Debug)]
pub struct DirectoryInsert {
    pub path: String,
    /// `None` for `USING text`, where each row is one string on a line.
    pub layout: Option<Layout>,
    pub compression: Option<String>,
    pub query: Box<Query>,
}

#[derive(Debug)]
pub enum DatabaseChange {
    Properties(PropertyChange),
    /// Where new managed tables go.
    Location(String),
    Owner(String, OwnerKind),
}

/// With the number that a metastore has for each.
#[derive(Clone, Copy, Debug)]
pub enum OwnerKind {
    User = 1,
    Role = 2,
    Group = 3,
}

#[derive(Debug)]
pub enum PropertyChange {
    Set(Properties),
    /// A key that is not there is no error.
    Unset(Vec<String>),
}

impl PropertyChange {
    /// Spark's name for a description, as a property.
    pub const COMMENT: &str = "comment";

    pub fn keys(&self) -> Vec<&str> {
        match self {
            Self::Set(pairs) => pairs.iter().map(|(key, _)| key.as_str()).collect(),
            Self::Unset(keys) => keys.iter().map(String::as_str).collect(),
        }
    }

    pub fn apply(&self, comment: &mut Option<String>, properties: &mut BTreeMap<String, String>) {
        match self {
            Self::Set(pairs) => properties.extend(pairs.iter().cloned()),
            Self::Unset(keys) => properties.retain(|key, _| !keys.contains(key)),
        }
        if self.keys().contains(&Self::COMMENT) {
            *comment = properties.remove(Self::COMMENT);
        }
    }
}
