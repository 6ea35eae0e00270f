//! Deletes the start of the log, and then the data files that hold erased rows.
//!
//! Each step leaves a table whose newest version can be read, and whatever it has yet to delete is
//! found again by the next ERASE.

use std::collections::BTreeSet;

use foldhash::HashSet;
use limno_index::FileIndex;
use limno_storage::{ErrorKind, IfPresent, Location, Result};

use super::traces::partition_of;
use super::{Inventory, Traces, place, place_of};
use crate::Snapshot;
use crate::log::{Action, FileEntry, LogEntry, checkpoint_name, version_of};
use crate::write::clean_up::{check_checkpoint, sidecars_of};
use crate::write::{Aside, Garbage, checkpoint};

impl Snapshot {
    /// This version is the start of the `traces`, or a later one.
    pub async fn cut_log(&self, traces: &Traces) -> Result<()> {
        let (log, storage) = (&self.log, &self.log.storage);
        let Some(start) = traces.start else { return Ok(()) };
        let (first, kept) = (self.at(Some(start)).await?, log.file(&checkpoint_name(start)));
        let listed = self.listing().await?.checkpoints;
        let parts = Vec::from_iter(listed.iter().flat_map(|(_, parts)| parts.iter().cloned()));
        let mut sidecars = sidecars_of(log, &parts).await?;
        let is_suspect = |file: &FileEntry| {
            place_of(self.root(), file).is_ok_and(|place| traces.suspects.contains(&place))
        };
        if !traces.checkpoints.is_empty() || !parts.contains(&kept) {
            let taken =
                if traces.checkpoints.is_empty() { IfPresent::Keep } else { IfPresent::Replace };
            checkpoint::write_without(&first, &is_suspect, taken).await?;
        }
        check_checkpoint(self, start, vec![kept.clone()]).await?;

        let (mut others, mut entries) = (Vec::new(), Vec::new());
        for name in storage.list(&log.folder(), "").await?.into_iter().flatten().map(|it| it.name) {
            let (file, version) = (log.file(&name), version_of(name.trim_start_matches('.')));
            match LogEntry::parse(&name) {
                Some(LogEntry::Commit { version }) if version >= traces.first_commit => {}
                _ if file == kept => {}
                _ if traces.checkpoints.contains(&file) => others.push(file),
                _ if version.is_none_or(|version| version >= start) => {}
                // Hadoop's checksum of a file goes with that.
                None if name.starts_with('.') && name.ends_with(".crc") => {}
                None => others.push(file),
                Some(_) => entries.push(file),
            }
        }
        // Only the entries lead a second run to the others. They go oldest first, as in clean-up.
        storage.delete_all(&others).await?;
        for file in &entries {
            storage.delete(file).await?;
        }
        let used = self.used_sidecars().await?;
        sidecars.retain(|name| !used.contains(name));
        let files = sidecars.iter().map(|name| log.file("_sidecars").join(name));
        storage.delete_all(&Vec::from_iter(files)).await
    }

    /// Leaves in `stored` the files that no version needs. They may hold any rows.
    pub async fn keep_strays(
        &self,
        inventory: &Inventory,
        asides: &[&Aside],
        stored: &mut Garbage,
    ) -> Result<()> {
        let mut named = HashSet::default();
        for aside in asides {
            let folder = place(&self.root().join(aside.folder));
            match (aside.files)(self.metadata()) {
                Some(paths) => named.extend(paths.iter().map(|it| place(&self.root().join(it)))),
                None => stored.keep_only(|file| !file.path().starts_with(&folder)),
            }
        }
        stored.keep_only(|file| {
            !inventory.needed.contains(file.path()) && !named.contains(file.path())
        });
        if let Some(file) = stored.files().find(|file| is_document(file)) {
            let note = format!("ERASE leaves files that are not the table's, such as {file}");
            self.log.storage.warnings().add(note);
        }
        stored.keep_only(|file| !is_document(file));
        self.spare_borrowed(stored, "ERASE").await.map(drop)
    }

    /// Deletes the strays, and those of the `holders` that are in the table's folder and not live.
    /// No write that began before the strays were listed may still be able to commit.
    pub async fn delete_erased(
        &self,
        inventory: &Inventory,
        holders: &[Location],
        strays: &Garbage,
    ) -> Result<u64> {
        let (storage, root) = (&self.log.storage, self.root().canonical());
        let is_live =
            |file: &Location| inventory.files.get(file.path()).is_some_and(|it| it.is_live);
        let holders = holders.iter().map(Location::canonical);
        let mut files =
            BTreeSet::from_iter(holders.filter(|it| it.is_within(&root) && !is_live(it)));
        files.extend(strays.files().cloned());
        self.delete_sidecars_naming(&HashSet::from_iter(files.iter().map(place)), inventory)
            .await?;
        self.renew_manifests().await?;
        let files = Vec::from_iter(files);
        storage.delete_all(&files).await?;
        // The name of a partition's folder is a value too.
        let starts =
            files.iter().filter_map(Location::parent).chain(strays.folders.iter().cloned());
        let above = starts.flat_map(|start| std::iter::successors(Some(start), Location::parent));
        let is_partition = |folder: &Location| *folder != root && folder.is_within(&root);
        let folders = above.filter(|folder| is_partition(folder) && folder.name().contains('='));
        for folder in BTreeSet::from_iter(folders).iter().rev() {
            storage.delete_if_empty(folder).await;
        }
        Ok(files.len() as u64)
    }

    /// Those that an interrupted run has left with no checkpoint.
    async fn delete_sidecars_naming(
        &self,
        files: &HashSet<std::path::PathBuf>,
        inventory: &Inventory,
    ) -> Result<()> {
        let (storage, folder) = (&self.log.storage, self.log.file("_sidecars"));
        let Some(listed) = storage.list(&folder, "").await? else { return Ok(()) };
        let used = self.used_sidecars().await?;
        let live = inventory.files().filter(|file| file.is_live);
        let partitions =
            HashSet::from_iter(live.map(|file| partition_of(&file.entry)).chain([Vec::new()]));
        let names_one = |action: &Action| match action {
            // A tombstone shows only its partition.
            Action::Remove(file) if !partitions.contains(&partition_of(file)) => {
                Ok(files.contains(&place_of(self.root(), file)?))
            }
            Action::Add(file) => Ok(files.contains(&place_of(self.root(), file)?)),
            _ => Ok(false),
        };
        for name in listed.into_iter().map(|entry| entry.name) {
            if name.ends_with(".parquet") && !used.contains(&name) {
                match self.has_action(vec![folder.join(&name)], names_one).await {
                    Ok(true) => storage.delete(&folder.join(&name)).await?,
                    // Another writer may be at work on it.
                    Err(cause) if cause.kind == ErrorKind::System => return Err(cause),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    async fn used_sidecars(&self) -> Result<BTreeSet<String>> {
        let all = self.at(None).await?.listing().await?.checkpoints;
        sidecars_of(&self.log, &Vec::from_iter(all.into_iter().flat_map(|(_, parts)| parts))).await
    }
}

/// Whether a name such as `README.md` shows that no writer of the table made the file.
fn is_document(file: &Location) -> bool {
    file.name().rsplit_once('.').is_some_and(|(stem, ending)| {
        ending.chars().all(|c| c.is_ascii_alphabetic())
            && !["parquet", "parq", "bin", "crc", "tmp"].contains(&ending)
            && !stem.contains(".parquet")
    })
}
