//! The steps that take a feature out of a table's protocol.
//!
//! A reader that lacks the feature must never replay a commit that uses it. So either those commits
//! are deleted first, or checkpoints are put after them that no clean-up may take away
//! ("Checkpoint Protection").

use std::collections::BTreeSet;

use futures::StreamExt;
use limno_storage::{Error, ErrorKind, Result};

use super::data::to_uri;
use super::{OldFiles, Transaction, checkpoint, clean_up};
use crate::fields::key;
use crate::log::{Action, FileEntry, now_ms};
use crate::properties::{
    self as property, CHECKPOINT_POLICY, HOUR_MS, MAPPING_MODE, PROTECTED_BEFORE, TRUNCATION_AGE,
};
use crate::replay::Entries;
use crate::widening::TYPE_CHANGES;
use crate::{Metadata, Protocol, Snapshot};

/// The features that limno can drop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Droppable {
    CheckConstraints,
    CheckpointProtection,
    ColumnMapping,
    DeletionVectors,
    InCommitTimestamp,
    TypeWidening,
    V2Checkpoint,
    VacuumProtocolCheck,
}

impl Droppable {
    pub const ALL: [Self; 8] = [
        Self::CheckConstraints,
        Self::CheckpointProtection,
        Self::ColumnMapping,
        Self::DeletionVectors,
        Self::InCommitTimestamp,
        Self::TypeWidening,
        Self::V2Checkpoint,
        Self::VacuumProtocolCheck,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::CheckConstraints => "checkConstraints",
            Self::CheckpointProtection => "checkpointProtection",
            Self::ColumnMapping => "columnMapping",
            Self::DeletionVectors => "deletionVectors",
            Self::InCommitTimestamp => "inCommitTimestamp",
            Self::TypeWidening => "typeWidening",
            Self::V2Checkpoint => "v2Checkpoint",
            Self::VacuumProtocolCheck => "vacuumProtocolCheck",
        }
    }

    /// Whether a reader needs it for the versions that had it.
    pub fn binds_readers(self) -> bool {
        use Droppable::*;
        !matches!(self, CheckConstraints | CheckpointProtection | InCommitTimestamp)
    }

    pub fn is_in(self, protocol: &Protocol) -> bool {
        protocol.has(self.name())
    }

    /// Whether a table's definition makes use of it.
    pub fn is_used_by(self, metadata: &Metadata) -> Result<bool> {
        let is = |key, value| metadata.property(key).map(|text| text.eq_ignore_ascii_case(value));
        Ok(match self {
            Self::CheckConstraints => metadata.constraints().next().is_some(),
            Self::ColumnMapping => is(MAPPING_MODE, "none") == Some(false),
            Self::DeletionVectors => metadata.is_on(property::DELETION_VECTORS),
            Self::InCommitTimestamp => metadata.is_on(property::COMMIT_TIMES),
            Self::TypeWidening => {
                metadata.widens_types()
                    || metadata
                        .fields()?
                        .any_field(|field| field.metadata.contains_key(TYPE_CHANGES))
            }
            Self::V2Checkpoint => is(CHECKPOINT_POLICY, "v2") == Some(true),
            Self::CheckpointProtection | Self::VacuumProtocolCheck => false,
        })
    }
}

impl Transaction {
    /// Keeps later writers from using a feature. Gives the property that it changed, if any.
    pub fn switch_off(&mut self, feature: Droppable) -> Result<Option<&'static str>> {
        let (key, value) = match feature {
            Droppable::DeletionVectors => (property::DELETION_VECTORS, None),
            Droppable::TypeWidening => (property::TYPE_WIDENING, None),
            Droppable::InCommitTimestamp => (property::COMMIT_TIMES, Some("false")),
            Droppable::V2Checkpoint => (CHECKPOINT_POLICY, Some("classic")),
            _ => return Ok(None),
        };
        if !feature.is_used_by(&self.metadata)? || self.metadata.unset_property(key).is_none() {
            return Ok(None);
        }
        value.into_iter().for_each(|value| self.metadata.set_property(key, value));
        Ok(Some(key))
    }

    /// For when every file has the table's present types.
    pub fn forget_type_changes(&mut self) -> Result<()> {
        let mut schema = self.metadata.fields()?;
        schema.each_field(&mut |field| _ = field.metadata.remove(TYPE_CHANGES));
        if schema != self.metadata.fields()? {
            self.metadata.set_fields(&schema)?;
            self.read_whole_table();
        }
        self.adopt(self.protocol.clone(), self.metadata.clone())
    }

    /// Has new files store each column under its own name. All the old ones must go.
    pub async fn unmap_columns(&mut self) -> Result<()> {
        let (mut metadata, mut schema) = (self.metadata.clone(), self.metadata.fields()?);
        schema.each_field(&mut |field| {
            field.metadata.retain(|name, _| !name.starts_with(key::MAPPING_PREFIX));
        });
        metadata.set_fields(&schema)?;
        metadata.unset_property(MAPPING_MODE);
        metadata.unset_property(property::MAX_COLUMN_ID);
        self.define(metadata, OldFiles::Go)?;
        let clustering = self.read_version()?.clustering_names().await?;
        self.set_clustering(clustering);
        Ok(())
    }

    /// Names the vectors of earlier versions as removed files. The VACUUM of an engine that knows
    /// nothing of vectors then keeps them as long as it keeps their data files.
    pub async fn keep_old_vectors(&mut self) -> Result<()> {
        let (root, base) = (&self.log.root, self.read_version()?);
        let expired_before = now_ms().saturating_sub(self.metadata.file_retention_ms()?);
        let (mut vectors, mut named) = (BTreeSet::new(), BTreeSet::new());
        let mut entries = Entries::new(base, None);
        while let Some(actions) = entries.next().await? {
            for action in actions {
                let Action::Remove(file) = action else { continue };
                let location = root.resolve(&file.path)?;
                match &file.deletion_vector {
                    _ if file.deletion_timestamp <= Some(expired_before) => {}
                    Some(vector) => vectors.extend(vector.location(root, &location)?),
                    None => _ = named.insert(location),
                }
            }
        }
        // A vector outside the folder is another table's, which no VACUUM of this one deletes.
        let own = vectors.difference(&named).filter(|vector| vector.is_within(root));
        let tombstones = own.map(|vector| FileEntry {
            deletion_timestamp: Some(now_ms()),
            data_change: Some(false),
            ..FileEntry::at(&to_uri(&vector.relative_to(root)))
        });
        self.tombstones = tombstones.collect();
        Ok(())
    }

    /// Takes a feature that is no longer used out of the protocol.
    pub async fn downgrade(
        &mut self,
        feature: Droppable,
        protects_checkpoints: bool,
    ) -> Result<()> {
        let base = self.read_version()?;
        if feature.is_used_by(&self.metadata)? || base.has_files_with(feature).await? {
            let message = format!("another writer has used {} again", feature.name());
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        if protects_checkpoints {
            let version = base.version() + 1;
            self.metadata.set_property(PROTECTED_BEFORE, version.to_string());
            self.protocol = self.protocol.with([Droppable::CheckpointProtection.name()]);
        }
        if feature == Droppable::CheckpointProtection {
            self.metadata.unset_property(PROTECTED_BEFORE);
        }
        self.protocol = self.protocol.without(feature.name());
        self.read_whole_table();
        Ok(())
    }

    fn read_version(&self) -> Result<&Snapshot> {
        self.base.as_deref().ok_or_else(|| Error::internal("a new table has no feature to drop"))
    }
}

impl Snapshot {
    pub async fn write_checkpoint(&self) -> Result<()> {
        checkpoint::write(self).await.map(drop)
    }

    /// How long TRUNCATE HISTORY leaves a commit in the log, for the writers that are at work.
    pub fn truncation_age_ms(&self) -> Result<i64> {
        Ok(self.metadata().retention_ms(TRUNCATION_AGE)?.unwrap_or(24 * HOUR_MS))
    }

    /// Deletes the log up to its last checkpoint of that age. Protected versions go all at once or
    /// not at all.
    pub async fn truncate_history(&self) -> Result<()> {
        let cutoff = now_ms().saturating_sub(self.truncation_age_ms()?);
        clean_up::delete_before(self, cutoff, self.protected_before()).await
    }

    /// Whether the log has a version that could not be read without a feature.
    pub async fn history_needs(&self, feature: Droppable) -> Result<bool> {
        let versions =
            Vec::from_iter(self.log.commits().await?.iter().map(|(version, _)| *version));
        if feature == Droppable::CheckpointProtection {
            return Ok(versions.first().is_some_and(|first| *first < self.protected_before()));
        }
        let mut commits = self.log.actions_of(versions.clone().into_iter());
        while let Some((_, actions)) = commits.next().await {
            for action in actions? {
                let is_used = match action {
                    Action::MetaData(metadata) => feature.is_used_by(&metadata)?,
                    Action::Add(file) | Action::Remove(file) => {
                        feature == Droppable::DeletionVectors && file.deletion_vector.is_some()
                    }
                    _ => false,
                };
                if is_used {
                    return Ok(true);
                }
            }
        }
        // The commits that led to the oldest checkpoint are gone, but what they did is not.
        for version in versions {
            match self.at(Some(version)).await {
                Err(gone) if gone.kind == ErrorKind::NotFound => {}
                opened => {
                    let oldest = opened?;
                    return Ok(feature.is_used_by(oldest.metadata())?
                        || oldest.has_files_with(feature).await?);
                }
            }
        }
        Ok(false)
    }

    async fn has_files_with(&self, feature: Droppable) -> Result<bool> {
        Ok(feature == Droppable::DeletionVectors
            && self.live_entries().await?.iter().any(|file| file.deletion_vector.is_some()))
    }

    pub(super) fn protected_before(&self) -> u64 {
        let stated = self.metadata().number(PROTECTED_BEFORE).and_then(|n| n.try_into().ok());
        stated.filter(|_| Droppable::CheckpointProtection.is_in(self.protocol())).unwrap_or(0)
    }
}
