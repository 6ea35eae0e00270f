//! The table features that limno can read, and those that a protocol implies.

use limno_storage::{Error, Location, Result};
use serde::{Deserialize, Serialize};

const NEWEST_READER_VERSION: i32 = 3;

/// Our own list, not the kernel's, because it is our replay and scan that must honour each one.
pub(crate) const READER_FEATURES: [&str; 12] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "timestampWithoutTimezone",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// Each feature with the writer version that brought it, before features had names.
pub(crate) const LEGACY_FEATURES: [(&str, i32); 7] = [
    ("appendOnly", 2),
    ("invariants", 2),
    ("checkConstraints", 3),
    ("changeDataFeed", 4),
    ("generatedColumns", 4),
    ("columnMapping", 5),
    ("identityColumns", 6),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: i32,
    pub min_writer_version: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) writer_features: Option<Vec<String>>,
}

impl Protocol {
    pub(crate) fn check_readable(&self, declared_in: &Location) -> Result<()> {
        let mut features = self.reader_features.iter().flatten();
        let need = match features.find(|name| !READER_FEATURES.contains(&name.as_str())) {
            Some(feature) => format!("the reader feature '{feature}'"),
            None if self.min_reader_version > NEWEST_READER_VERSION => {
                format!("reader version {}", self.min_reader_version)
            }
            None => return Ok(()),
        };
        Err(Error::unsupported(format!(
            "the table needs {need} (see {declared_in}), which limno does not support. \
             Read it with an engine that does"
        )))
    }

    /// Every feature, named or implied, in order.
    pub fn features(&self) -> Vec<String> {
        let named = self.reader_features.iter().chain(&self.writer_features).flatten().cloned();
        let legacy = LEGACY_FEATURES.iter().filter(|(name, since)| {
            (*since..7).contains(&self.min_writer_version)
                || (*name == "columnMapping" && self.min_reader_version == 2)
        });
        let mut features: Vec<String> =
            named.chain(legacy.map(|(name, _)| (*name).into())).collect();
        features.sort();
        features.dedup();
        features
    }
}
