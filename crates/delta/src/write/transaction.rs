//! A change to a table that is being put together: what it read, and what it adds and removes.

use std::sync::Arc;

use foldhash::HashSet;
use limno_index::{ColumnPath, FileIndex, IndexRequest, TableSchema};
use limno_storage::{Error, Location, Result, Storage};
use serde_json::json;

use super::definition::{OldFiles, complete};
use super::other_engines::refuse_dynamo_db;
use super::staged::Staged;
use crate::log::{AppVersion, Domain, FileEntry, LogFolder, now_ms};
use crate::properties::{
    APPEND_ONLY, DELETION_VECTORS, ROW_IDS_SUSPENDED, ROW_TRACKING, STATS_COLUMNS,
};
use crate::replay::file_key;
use crate::snapshot::CLUSTERING_DOMAIN;
use crate::{Metadata, Protocol, Snapshot};

/// The changes that will make a table's next version.
pub struct Transaction {
    pub(super) log: LogFolder,
    /// The version that was read, unless the table is new.
    pub(super) base: Option<Arc<Snapshot>>,
    pub(super) protocol: Protocol,
    pub(super) metadata: Metadata,
    pub(super) schema: Arc<TableSchema>,
    /// By physical names.
    pub(super) clustering: Vec<Vec<String>>,
    pub(super) staged: Arc<Staged>,
    pub(super) added: Vec<FileEntry>,
    /// As the adds that they undo.
    pub(super) removed: Vec<FileEntry>,
    /// Live files that are added again, to give them row ids or new statistics.
    pub(super) restated: Vec<FileEntry>,
    pub(super) change_files: Vec<FileEntry>,
    /// Removes of files that were never live, which only keep VACUUM from them.
    pub(super) tombstones: Vec<FileEntry>,
    pub(super) domains: Vec<Domain>,
    pub(super) app: Option<AppVersion>,
    /// Those of the table that a deep clone copies.
    pub(super) inherited_apps: Vec<AppVersion>,
    pub(super) reads: Reads,
    /// False if rows only move between files.
    pub(super) changes_data: bool,
    pub(super) old_files: OldFiles,
    time_zone: String,
}

/// What the changes were worked out from, which is what other writers can invalidate.
#[derive(Default)]
pub(super) struct Reads {
    pub(super) whole_table: bool,
    pub(super) filters: Vec<IndexRequest>,
    pub(super) paths: HashSet<String>,
}

/// What a transaction does to the table's files. One that only gets a new vector is neither
/// added nor removed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub added_files: u64,
    pub added_bytes: u64,
    pub removed_files: u64,
    pub removed_bytes: u64,
    pub added_vectors: u64,
    pub removed_vectors: u64,
    pub updated_vectors: u64,
    pub change_files: u64,
}

impl Transaction {
    /// Fails if the table has a feature that a write would not uphold.
    pub async fn begin(base: Arc<Snapshot>) -> Result<Self> {
        base.protocol().check_writable(base.root())?;
        refuse_dynamo_db(&base.log).await?;
        Ok(Self {
            protocol: base.protocol().clone(),
            schema: base.schema().clone(),
            clustering: base.clustering_paths().await?,
            base: Some(base.clone()),
            ..Self::blank(base.log.clone(), base.metadata().clone(), &base.time_zone)
        })
    }

    pub fn create(
        storage: Storage,
        root: Location,
        metadata: Metadata,
        zone: &str,
    ) -> Result<Self> {
        let mut transaction = Self::blank(LogFolder::new(storage, root), metadata.clone(), zone);
        transaction.define(metadata, OldFiles::Go)?;
        Ok(transaction)
    }

    pub(super) fn blank(log: LogFolder, metadata: Metadata, time_zone: &str) -> Self {
        Self {
            staged: Arc::new(Staged::new(log.storage.clone(), log.root.clone())),
            log,
            base: None,
            protocol: Protocol::plain(),
            metadata,
            schema: Arc::new(TableSchema { columns: Vec::new(), partition_columns: Vec::new() }),
            clustering: Vec::new(),
            added: Vec::new(),
            removed: Vec::new(),
            restated: Vec::new(),
            change_files: Vec::new(),
            tombstones: Vec::new(),
            domains: Vec::new(),
            app: None,
            inherited_apps: Vec::new(),
            reads: Reads::default(),
            changes_data: true,
            old_files: OldFiles::Stay,
            time_zone: time_zone.to_owned(),
        }
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn schema(&self) -> &Arc<TableSchema> {
        &self.schema
    }

    pub fn added(&self) -> &[FileEntry] {
        &self.added
    }

    pub fn writes_vectors(&self) -> bool {
        self.metadata.is_on(DELETION_VECTORS) && self.protocol.has("deletionVectors")
    }

    /// Whether a row must keep its id when it moves to another file.
    pub fn tracks_rows(&self) -> bool {
        self.metadata.is_on(ROW_TRACKING) && self.gives_row_ids()
    }

    pub(super) fn gives_row_ids(&self) -> bool {
        self.protocol.has("rowTracking") && !self.metadata.is_on(ROW_IDS_SUSPENDED)
    }

    /// Gives the table new metadata, and the protocol that it needs.
    pub fn define(&mut self, mut metadata: Metadata, files: OldFiles) -> Result<()> {
        if let Some(old) = self.base.as_ref().map(|base| base.metadata()) {
            (metadata.id, metadata.created_time) = (old.id.clone(), old.created_time);
        }
        complete(&mut metadata, self.base.as_deref(), files)?;
        self.old_files = files;
        let columns = metadata.fields()?;
        let protocol = self.protocol.raised_for(&mut metadata, &columns)?;
        self.adopt(protocol, metadata)?;
        super::data::indexed_columns(&self.metadata, &self.schema, true).map(drop)
    }

    pub(super) fn adopt(&mut self, protocol: Protocol, metadata: Metadata) -> Result<()> {
        if protocol.has("clustering")
            && metadata.partition_columns.iter().flatten().next().is_some()
        {
            return Err(Error::statement(
                "a table that has been clustered cannot be partitioned. Create another table",
            ));
        }
        let schema = metadata.schema(&protocol, &self.time_zone);
        self.schema = Arc::new(schema.map_err(Error::statement)?);
        (self.protocol, self.metadata) = (protocol, metadata);
        Ok(())
    }

    /// Sets the columns of liquid clustering, which may be none.
    pub fn cluster_by(&mut self, columns: &[ColumnPath]) {
        self.set_clustering(columns.iter().map(|path| self.schema.physical_path(path)).collect());
    }

    /// Fails if files that stay would lack the statistics that clustering columns must have.
    pub async fn check_clusterable(&self, columns: &[ColumnPath]) -> Result<()> {
        let described = self.described_columns();
        if let Some(path) = columns.iter().find(|path| !described.contains(path))
            && let Some(base) = &self.base
            && !base.live_entries().await?.is_empty()
        {
            let names = Vec::from_iter(self.schema.along(path).iter().map(|column| &*column.name));
            return Err(Error::statement(format!(
                "cannot cluster by {}: the table keeps no statistics for it. Add it to the \
                 table property '{STATS_COLUMNS}' first",
                names.join(".")
            )));
        }
        Ok(())
    }

    pub(super) fn set_clustering(&mut self, paths: Vec<Vec<String>>) {
        if paths != self.clustering {
            self.protocol = self.protocol.with(["clustering"]);
            let settings = json!({"clusteringColumns": paths, "domainName": CLUSTERING_DOMAIN});
            let (domain, configuration) = (CLUSTERING_DOMAIN.to_owned(), settings.to_string());
            self.domains.push(Domain { domain, configuration, removed: false });
            self.clustering = paths;
        }
    }

    /// Gives row ids to the live files that have none, if this transaction turns row tracking on.
    pub async fn backfill_row_ids(&mut self) -> Result<()> {
        let was_off = |base: &&Arc<Snapshot>| !base.metadata().is_on(ROW_TRACKING);
        if let Some(base) = self.base.as_ref().filter(was_off).filter(|_| self.tracks_rows()) {
            self.restated = base.live_entries().await?;
            self.restated.retain(|file| file.base_row_id.is_none());
            self.read_whole_table();
        }
        Ok(())
    }

    pub fn check_removable(&self) -> Result<()> {
        let metadata = self.base.as_ref().map(|base| base.metadata());
        if !metadata.is_some_and(|metadata| metadata.is_on(APPEND_ONLY)) {
            return Ok(());
        }
        Err(Error::statement(format!(
            "{} is append-only, so its rows cannot be changed or deleted. \
             To allow that, set the table property '{APPEND_ONLY}' = 'false'",
            self.log.root
        )))
    }

    /// Records that the changes depend on the rows that pass a filter, which are in these files.
    pub fn read<'a>(&mut self, filter: IndexRequest, paths: impl IntoIterator<Item = &'a str>) {
        let keys = paths.into_iter().map(|path| file_key(&self.log.root, path, None).into_owned());
        self.reads.paths.extend(keys);
        self.reads.filters.push(filter);
    }

    /// For changes that depend only on the files that they remove.
    pub fn forget_reads(&mut self) {
        self.reads = Reads::default();
    }

    pub fn read_whole_table(&mut self) {
        self.reads.whole_table = true;
    }

    /// Marks the transaction as one that moves rows and changes none.
    pub fn only_rearranges(&mut self) {
        self.changes_data = false;
    }

    /// Records an application's own number for this write, so that a repeat can be recognised.
    pub fn record_app_version(&mut self, app_id: &str, version: i64) {
        let (app_id, last_updated) = (app_id.to_owned(), Some(now_ms()));
        self.app = Some(AppVersion { app_id, version, last_updated });
    }

    pub fn remove(&mut self, file: FileEntry) {
        self.removed.push(file);
    }

    pub(super) fn redefines(&self) -> bool {
        self.base.as_ref().is_none_or(|base| *base.metadata() != self.metadata)
    }

    pub(super) fn raises_protocol(&self) -> bool {
        self.base.as_ref().is_none_or(|base| *base.protocol() != self.protocol)
    }

    /// Whether a commit would say nothing but that it happened.
    pub fn is_empty(&self) -> bool {
        let files = [&self.added, &self.removed, &self.restated, &self.tombstones];
        files.iter().all(|files| files.is_empty())
            && self.domains.is_empty()
            && self.app.is_none()
            && !self.redefines()
            && !self.raises_protocol()
    }

    pub fn tally(&self) -> Tally {
        fn paths(files: &[FileEntry]) -> HashSet<&str> {
            files.iter().map(|file| file.path.as_str()).collect()
        }
        let (added, removed) = (paths(&self.added), paths(&self.removed));
        let mut tally = Tally { change_files: self.change_files.len() as u64, ..Tally::default() };
        for file in &self.added {
            tally.added_vectors += u64::from(file.deletion_vector.is_some());
            if !removed.contains(file.path.as_str()) {
                tally.added_files += 1;
                tally.added_bytes = tally.added_bytes.saturating_add(file.bytes());
            }
        }
        for file in &self.removed {
            let had_vector = u64::from(file.deletion_vector.is_some());
            tally.removed_vectors += had_vector;
            if added.contains(file.path.as_str()) {
                tally.updated_vectors += had_vector;
            } else {
                tally.removed_files += 1;
                tally.removed_bytes = tally.removed_bytes.saturating_add(file.bytes());
            }
        }
        tally
    }
}
