//! Symlink manifests, by which Presto, Athena and Hive read a table without reading its log.
//!
//! Each partition has a folder below `_symlink_format_manifest`, with a file that lists its data
//! files. A reader takes those files whole and by their columns' names.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use limno_index::{FileIndex, HIVE_NULL, TableSchema, escape};
use limno_storage::{Error, IfPresent, Location, Result};

use super::Transaction;
use super::upkeep::Committed;
use crate::log::{Action, FileEntry};
use crate::properties::{DELETION_VECTORS, MANIFESTS, MAPPING_MODE};
use crate::replay::Entries;
use crate::{Metadata, Protocol, Snapshot};

const FOLDER: &str = "_symlink_format_manifest";
const FILE: &str = "manifest";
const HADOOP_CHECKSUM: &str = ".manifest.crc";
/// Each round follows another writer's commit, and that writer keeps its own partitions up.
const MOST_ROUNDS: u32 = 8;

/// The folders of some partitions' manifests.
type Folders = BTreeSet<Location>;

/// What would make a manifest's readers see wrong rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    ColumnMapping,
    DeletionVectors,
}

impl Obstacle {
    pub fn message(self, root: &Location) -> String {
        match self {
            Self::ColumnMapping => format!(
                "{root} cannot have both symlink manifests and column mapping, since their readers \
                 would not find its columns. Copy it to a table without '{MAPPING_MODE}'"
            ),
            Self::DeletionVectors => format!(
                "{root} cannot have both symlink manifests and deletion vectors, since their \
                 readers would see deleted rows. Set '{DELETION_VECTORS}' = 'false', and then run \
                 OPTIMIZE"
            ),
        }
    }
}

/// The names of the folders of a file's partition, as Spark spells them.
pub(super) fn partition_levels(schema: &TableSchema, file: &FileEntry) -> Vec<String> {
    let levels = schema.keys().map(|key| {
        let text = file.partition_text(key).filter(|text| !text.is_empty());
        format!("{}={}", escape(&key.physical_name), escape(text.unwrap_or(HIVE_NULL)))
    });
    levels.collect()
}

fn folder_of(root: &Location, schema: &TableSchema, file: &FileEntry) -> Location {
    partition_levels(schema, file).iter().fold(root.join(FOLDER), |above, level| above.join(level))
}

fn maps_columns(metadata: &Metadata, protocol: &Protocol) -> bool {
    let mode = metadata.property(MAPPING_MODE);
    protocol.has("columnMapping") && mode.is_some_and(|mode| !mode.eq_ignore_ascii_case("none"))
}

impl Snapshot {
    /// Writes every partition's manifest and deletes all others, unless something stands in the way.
    pub async fn generate_manifests(&self) -> Result<Option<Obstacle>> {
        self.follow_with_manifests(None).await
    }

    /// Leaves no manifest that names a file or a partition which is gone.
    pub(super) async fn renew_manifests(&self) -> Result<()> {
        let folders = self.manifest_folders().await?;
        if !folders.is_empty() && self.generate_manifests().await?.is_some() {
            self.delete_manifests(&folders).await?;
        }
        Ok(())
    }

    /// A rival may have written a newer manifest, which this version's has then replaced. So it
    /// goes on until the version that it has described is still the newest.
    async fn follow_with_manifests(&self, mut only: Option<&Folders>) -> Result<Option<Obstacle>> {
        let mut table = self.clone();
        for _ in 0..MOST_ROUNDS {
            if let Some(obstacle) = table.write_manifests(only).await? {
                return Ok(Some(obstacle));
            }
            let next = table.log.commit(table.version() + 1);
            if table.log.storage.file_status(&next).await?.is_none() {
                return Ok(None);
            }
            table = table.at(None).await?;
            only = only.filter(|_| table.metadata() == self.metadata());
        }
        let message = "other writers keep changing the table, so a manifest may be behind. Run \
                       GENERATE when it is quieter";
        Err(Error::new(limno_storage::ErrorKind::System, message))
    }

    async fn write_manifests(&self, only: Option<&Folders>) -> Result<Option<Obstacle>> {
        if maps_columns(self.metadata(), self.protocol()) {
            return Ok(Some(Obstacle::ColumnMapping));
        }
        let (storage, root) = (&self.log.storage, self.root());
        let mut lists = BTreeMap::<Location, Vec<String>>::new();
        if self.schema().partition_columns.is_empty() {
            lists.insert(root.join(FOLDER), Vec::new());
        }
        let mut entries = Entries::new(self, None);
        while let Some(actions) = entries.next().await? {
            for action in actions {
                let Action::Add(file) = action else { continue };
                if file.deletion_vector.is_some() {
                    return Ok(Some(Obstacle::DeletionVectors));
                }
                let folder = folder_of(root, self.schema(), &file);
                if only.is_none_or(|only| only.contains(&folder)) {
                    let line = root.resolve(&file.path)?.to_uri() + "\n";
                    lists.entry(folder).or_default().push(line);
                }
            }
        }
        let mut stale = match only {
            Some(touched) => touched.clone(),
            None => self.manifest_folders().await?,
        };
        stale.retain(|folder| !lists.contains_key(folder));
        let writes = lists.into_iter().map(|(folder, mut lines)| async move {
            lines.sort_unstable();
            storage.put(&folder.join(FILE), lines.concat().as_bytes(), IfPresent::Replace).await
        });
        let writes = stream::iter(Vec::from_iter(writes)).buffer_unordered(root.concurrency());
        writes.try_collect::<Vec<bool>>().await?;
        self.delete_manifests(&stale).await.map(|()| None)
    }

    /// Those that have a manifest now. Links are not followed.
    async fn manifest_folders(&self) -> Result<Folders> {
        let (mut pending, mut found) = (vec![self.root().join(FOLDER)], Folders::new());
        while !pending.is_empty() {
            let next = pending.split_off(pending.len().saturating_sub(self.root().concurrency()));
            let listings = Vec::from_iter(next.iter().map(|at| self.log.storage.list(at, "")));
            for (folder, entries) in next.iter().zip(futures::future::try_join_all(listings).await?)
            {
                for entry in entries.iter().flatten().filter(|entry| !entry.is_link) {
                    if entry.is_folder {
                        pending.push(folder.join(&entry.name));
                    } else if entry.name == FILE {
                        found.insert(folder.clone());
                    }
                }
            }
        }
        Ok(found)
    }

    async fn delete_manifests(&self, folders: &Folders) -> Result<()> {
        let (storage, top) = (&self.log.storage, self.root().join(FOLDER));
        let files = folders.iter().flat_map(|at| [at.join(HADOOP_CHECKSUM), at.join(FILE)]);
        storage.delete_all(&Vec::from_iter(files)).await?;
        let upward = |folder: &Location| {
            let all = std::iter::successors(Some(folder.clone()), Location::parent);
            all.take_while(|level| *level != top)
        };
        for folder in Folders::from_iter(folders.iter().flat_map(upward)).iter().rev() {
            storage.delete_if_empty(folder).await;
        }
        Ok(())
    }
}

impl Transaction {
    fn changes_files(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }

    /// Fails if the table would ask for manifests that cannot be right.
    pub(super) async fn check_manifests(&self) -> Result<()> {
        if !self.metadata.is_on(MANIFESTS) || !(self.changes_files() || self.redefines()) {
            return Ok(());
        }
        let count = |files: &[FileEntry]| {
            files.iter().filter(|file| file.deletion_vector.is_some()).count()
        };
        let mut has_vectors = self.writes_vectors() || count(&self.added) > 0;
        if let Some(base) = &self.base
            && !base.metadata().is_on(MANIFESTS)
            && base.protocol().has("deletionVectors")
        {
            has_vectors |= count(&base.live_entries().await?) > count(&self.removed);
        }
        let obstacle = match maps_columns(&self.metadata, &self.protocol) {
            true => Obstacle::ColumnMapping,
            false if has_vectors => Obstacle::DeletionVectors,
            false => return Ok(()),
        };
        let message = obstacle.message(&self.log.root);
        Err(Error::statement(format!("{message}. Or leave '{MANIFESTS}' off")))
    }
}

impl Committed<'_> {
    /// For a table that asks for manifests. It comes before the checksum, so a version that has
    /// none may be one whose writer died before this. `follows_checksum` says that it has one.
    pub(super) async fn keep_manifests(&self, follows_checksum: bool) {
        let transaction = self.transaction;
        let is_routine = follows_checksum && !transaction.redefines();
        if transaction.metadata.is_on(MANIFESTS) && (transaction.changes_files() || !is_routine) {
            let consequence =
                "its symlink manifests are behind until GENERATE symlink_format_manifest is run";
            self.or_warn(consequence, self.write_manifests(is_routine).await);
        }
    }

    async fn write_manifests(&self, is_routine: bool) -> Result<()> {
        let Transaction { log, schema, added, removed, .. } = self.transaction;
        let is_partial = is_routine && log.storage.status(&log.root.join(FOLDER)).await?.is_some();
        let touched = added.iter().chain(removed).map(|file| folder_of(&log.root, schema, file));
        let touched = is_partial.then(|| Folders::from_iter(touched));
        let table =
            Snapshot::open(log.storage.clone(), log.root.clone(), Some(self.version), "UTC")
                .await?;
        match table.follow_with_manifests(touched.as_ref()).await? {
            Some(obstacle) => Err(Error::statement(obstacle.message(&log.root))),
            None => Ok(()),
        }
    }
}
