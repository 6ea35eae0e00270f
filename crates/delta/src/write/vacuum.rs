//! Finds and deletes the files that no version within the retention period needs.

use std::path::PathBuf;

use foldhash::HashSet;
use futures::StreamExt;
use futures::future::try_join_all;
use limno_index::FileIndex;
use limno_storage::{Error, FileStatus, Location, Result};

use limno_index::escape;

use super::data::CHANGE_FOLDER;
use super::now_ms;
use crate::Snapshot;
use crate::log::{Action, FileEntry};
use crate::properties::{FILE_RETENTION, HOUR_MS};
use crate::replay::Entries;

/// What VACUUM would delete.
#[derive(Default)]
pub struct Garbage {
    pub files: Vec<Location>,
    pub bytes: u64,
    /// Those that were empty to begin with.
    pub folders: Vec<Location>,
    pub folders_searched: u64,
    pub default_retention_ms: i64,
}

impl Snapshot {
    /// With `guarded`, a retention below the table's own is refused.
    pub async fn garbage(&self, retention_ms: Option<i64>, guarded: bool) -> Result<Garbage> {
        let default_retention_ms = self.metadata().file_retention_ms()?;
        let retention_ms = retention_ms.unwrap_or(default_retention_ms);
        if guarded && retention_ms < default_retention_ms {
            return Err(Error::statement(format!(
                "a retention below the table's {} hours ({FILE_RETENTION}) can delete files that \
                 other writers and readers are using. If none is at work, first \
                 SET spark.databricks.delta.retentionDurationCheck.enabled = false",
                default_retention_ms as f64 / HOUR_MS as f64
            )));
        }
        let cutoff = now_ms().saturating_sub(retention_ms);
        let mut garbage = Garbage { default_retention_ms, ..Garbage::default() };
        let old_files = self.search(cutoff, &mut garbage).await?;
        // The log is read after the folders, so that it has every commit made during the search.
        let needed = self.at(None).await?.needed_since(cutoff).await?;
        for (file, bytes) in old_files.into_iter().filter(|(file, _)| !needed.contains(file.path()))
        {
            garbage.files.push(file);
            garbage.bytes = garbage.bytes.saturating_add(bytes);
        }
        Ok(garbage)
    }

    /// Gives the number of files and folders that it deleted.
    pub async fn delete_garbage(&self, garbage: &Garbage) -> Result<u64> {
        let mut deleted = garbage.files.len() as u64;
        self.log.storage.delete_all(&garbage.files).await?;
        for folder in &garbage.folders {
            deleted += u64::from(self.log.storage.delete_if_empty(folder).await);
        }
        Ok(deleted)
    }

    /// The files from before `cutoff`, with their sizes. Links and other tables are left alone.
    async fn search(&self, cutoff: i64, garbage: &mut Garbage) -> Result<Vec<(Location, u64)>> {
        let (storage, schema) = (&self.log.storage, self.schema());
        let keys = schema.keys().map(|key| &key.physical_name);
        let keys = Vec::from_iter(keys.map(|name| format!("{}=", escape(name))));
        let is_ours = |name: &str| {
            !name.starts_with(['.', '_'])
                || name == CHANGE_FOLDER
                || keys.iter().any(|key| name.starts_with(key))
        };
        let root = self.root().canonical();
        let (mut pending, mut files) = (vec![root.clone()], Vec::new());
        let mut listed = Vec::new();
        loop {
            if listed.is_empty() {
                let next = pending.split_off(pending.len().saturating_sub(root.concurrency()));
                let listings = try_join_all(next.iter().map(|own| storage.list(own, ""))).await?;
                listed.extend(next.into_iter().zip(listings));
            }
            let Some((folder, entries)) = listed.pop() else { break };
            let entries = entries.unwrap_or_default();
            if folder != root && entries.iter().any(|entry| entry.name == "_delta_log") {
                continue;
            }
            garbage.folders_searched += 1;
            let old = |status: Option<FileStatus>| status.filter(|own| own.modified_ms <= cutoff);
            if entries.is_empty() && old(storage.status(&folder).await?).is_some() {
                garbage.folders.push(folder.clone());
            }
            for entry in entries.iter().filter(|entry| is_ours(&entry.name) && !entry.is_link) {
                let location = folder.join(&entry.name);
                if entry.is_folder {
                    pending.push(location);
                } else if let Some(status) = old(storage.status_in(&folder, entry).await?) {
                    files.push((location, status.size));
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        files.sort_unstable();
        Ok(files)
    }

    /// By their paths alone, since the log may know this store by another name.
    async fn needed_since(&self, cutoff: i64) -> Result<HashSet<PathBuf>> {
        self.protocol().check_writable(self.root())?;
        let mut needed = HashSet::default();
        let mut keep = |actions: Vec<Action>| {
            actions.iter().try_for_each(|action| match action {
                Action::Add(file) | Action::Cdc(file) => self.note_needed(file, &mut needed),
                Action::Remove(file) if file.deletion_timestamp > Some(cutoff) => {
                    self.note_needed(file, &mut needed)
                }
                _ => Ok(()),
            })
        };
        let mut entries = Entries::new(self, None);
        while let Some(actions) = entries.next().await? {
            keep(actions)?;
        }
        // A checkpoint has no change files, and drops tombstones by the table's retention, not
        // ours.
        let mut recent = Vec::new();
        for (version, entry) in self.log.commits().await?.iter().rev() {
            if self.log.written_at_ms(entry).await?.is_none_or(|written| written <= cutoff) {
                break;
            }
            recent.push(*version);
        }
        let mut commits = self.log.actions_of(recent.into_iter());
        while let Some((version, actions)) = commits.next().await {
            let mut actions = actions?;
            for action in &mut actions {
                if let Action::Remove(file) = action {
                    file.deletion_timestamp.get_or_insert(i64::MAX);
                }
            }
            actions.retain(|action| !matches!(action, Action::Add(_)) || version > self.version());
            keep(actions)?;
        }
        Ok(needed)
    }

    /// By the real path, since the log may reach a file through a link or `..`.
    fn note_needed(&self, file: &FileEntry, needed: &mut HashSet<PathBuf>) -> Result<()> {
        let location = self.root().resolve(&file.path)?;
        let real = |file: Location| file.canonical().path().to_owned();
        if let Some(vector) = &file.deletion_vector {
            needed.extend(vector.location(self.root(), &location)?.map(real));
        }
        needed.insert(real(location));
        Ok(())
    }
}
