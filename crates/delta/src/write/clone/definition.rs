//! What a table takes from the definition of the one that it is modelled on.

use limno_storage::Result;
use uuid::Uuid;

use super::Original;
use crate::fields::key;
use crate::properties::{
    COMMIT_TIMES_SINCE_TIME, COMMIT_TIMES_SINCE_VERSION, MAPPING_MODE, MATERIALIZED_VIEW,
    ROW_ID_COLUMN, ROW_VERSION_COLUMN, is_derived,
};
use crate::write::restore::keep_identity_marks;
use crate::write::{OldFiles, Transaction};
use crate::{Metadata, Protocol, Snapshot};

/// They speak of versions of one log, so each table keeps its own.
const OF_THE_LOG: [&str; 3] = [
    COMMIT_TIMES_SINCE_TIME,
    COMMIT_TIMES_SINCE_VERSION,
    "delta.requireCheckpointProtectionBeforeVersion",
];

/// How the keys start of what a column's metadata says of stored rows.
const OF_THE_ROWS: [&str; 3] = ["delta.columnMapping.", "delta.typeChanges", key::IDENTITY_MARK];

/// The same columns and properties, for a table with an id of its own.
fn renewed(source: &Metadata, protocol: &Protocol) -> Result<Metadata> {
    let partitioning = source.partition_columns.clone().unwrap_or_default();
    let mut metadata = Metadata::new(source.fields()?.fields().to_vec(), partitioning)?;
    source.properties().for_each(|(key, value)| metadata.set_property(key, value));
    // Rows get new ids, so those that are stored in the source's files must not be read.
    for key in [ROW_ID_COLUMN, ROW_VERSION_COLUMN].into_iter().chain(OF_THE_LOG) {
        metadata.unset_property(key);
    }
    // The copy of a view is a table.
    metadata.unset_property(MATERIALIZED_VIEW);
    // The property means nothing under a protocol without the feature.
    if !protocol.has("columnMapping") {
        metadata.unset_property(MAPPING_MODE);
    }
    Ok(metadata)
}

impl Snapshot {
    /// For a new table that is like this one and has never had a row. Its properties ask for the
    /// same protocol.
    pub fn blank_definition(&self) -> Result<Metadata> {
        let mut metadata = renewed(self.metadata(), self.protocol())?;
        metadata.description.clone_from(&self.metadata().description);
        // limno's own properties say what has been loaded.
        for properties in metadata.configuration.iter_mut() {
            properties.retain(|key, _| !is_derived(key) && !key.starts_with("limno."));
        }
        for (key, value) in self.protocol().as_properties() {
            metadata.set_property(&key, value);
        }
        let mut columns = metadata.fields()?;
        columns.each_field(&mut |field| {
            field.metadata.retain(|key, _| !OF_THE_ROWS.iter().any(|start| key.starts_with(start)))
        });
        metadata.set_fields(&columns).map(|()| metadata)
    }
}

impl Original {
    /// That of a new clone. As in Delta, it has no description.
    pub fn definition(&self) -> Result<Metadata> {
        renewed(&self.metadata, &self.protocol)
    }

    /// Whether the log has each file's number of rows, which row tracking needs.
    pub fn has_row_counts(&self) -> bool {
        self.files.iter().all(|file| file.stored_rows().is_some())
    }
}

impl Transaction {
    /// Gives the table the original's protocol and clustering, and `metadata`, which is the
    /// original's definition as the statement has changed it.
    pub fn define_clone(&mut self, original: &Original, mut metadata: Metadata) -> Result<()> {
        if let Some(base) = self.base.clone() {
            keep_own(&mut metadata, base.metadata())?;
            if original.root != self.log.root {
                rename_shared_columns(&mut metadata, base.metadata(), &original.metadata);
            }
            self.protocol = self.protocol.with(original.protocol.features());
        } else {
            self.protocol = original.protocol.clone();
        }
        self.define(metadata, OldFiles::Go)?;
        match &original.clustering {
            Some((paths, domain)) if self.base.is_none() || *paths != self.clustering => {
                self.domains.push(domain.clone());
                self.clustering.clone_from(paths);
            }
            Some(_) => {}
            None => self.set_clustering(Vec::new()),
        }
        Ok(())
    }
}

/// What a table keeps when a clone replaces it.
fn keep_own(new: &mut Metadata, old: &Metadata) -> Result<()> {
    new.name.clone_from(&old.name);
    new.description = new.description.take().or(old.description.clone());
    for key in OF_THE_LOG {
        old.property(key).into_iter().for_each(|value| new.set_property(key, value));
    }
    keep_identity_marks(new, old)
}

/// A table that began as a copy of the original's folder has the same columns for row ids, and
/// would take the ids that the original has given out since for its own.
fn rename_shared_columns(new: &mut Metadata, old: &Metadata, original: &Metadata) {
    for key in [ROW_ID_COLUMN, ROW_VERSION_COLUMN] {
        if let Some(name) = old.property(key).filter(|name| original.property(key) == Some(name)) {
            new.set_property(key, format!("{name}-{}", Uuid::new_v4()));
        }
    }
}
