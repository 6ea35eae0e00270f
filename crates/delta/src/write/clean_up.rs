//! Deletes the log files that are past `delta.logRetentionDuration` ("Metadata Cleanup").

use std::collections::{BTreeMap, BTreeSet};

use limno_storage::{FileKind, Location, ParquetFile, Result, ViewStrings};

use super::now_ms;
use crate::Snapshot;
use crate::log::{LogEntry, LogFolder, commit_text, json_actions, parquet_actions, version_of};
use crate::properties::{HOUR_MS, LOG_CLEAN_UP};

/// A younger file that nothing refers to may belong to a writer that is still at work.
const ABANDONED_AFTER_MS: i64 = 24 * HOUR_MS;

/// Keeps the newest checkpoint among the expired versions, and all that follows it.
pub(super) async fn delete_expired(snapshot: &Snapshot) -> Result<()> {
    let (log, storage) = (&snapshot.log, &snapshot.log.storage);
    if snapshot.metadata().flag(LOG_CLEAN_UP) == Some(false) {
        return Ok(());
    }
    let cutoff = now_ms().saturating_sub(snapshot.metadata().log_retention_ms()?);
    let names = storage.list(&log.folder(), "").await?.unwrap_or_default();
    let entries = Vec::from_iter(names.iter().filter_map(|entry| LogEntry::parse(&entry.name)));
    let (mut expired, mut parts_found) = (None, BTreeMap::<(u64, u32), BTreeSet<u32>>::new());
    for entry in entries.iter().filter(|entry| entry.version() <= snapshot.version()) {
        match entry {
            LogEntry::CheckpointPart { version, part, parts, .. } => {
                parts_found.entry((*version, *parts)).or_default().insert(*part);
            }
            LogEntry::Commit { version }
                if is_older(log, &log.commit(*version), cutoff).await? =>
            {
                expired = Some(*version);
            }
            LogEntry::Commit { .. } => break,
        }
    }
    let whole = parts_found.iter().filter(|((_, parts), found)| found.len() == *parts as usize);
    let versions = whole.map(|((version, _), _)| *version);
    let Some(kept) = versions.filter(|version| Some(*version) <= expired).max() else {
        return Ok(());
    };
    // Oldest first, which a commit relies on to tell a cleaned-up version from a free one.
    for name in names.iter().map(|entry| &entry.name) {
        let is_abandoned = name.starts_with('.')
            && name.ends_with(".tmp")
            && is_older(log, &log.file(name), now_ms() - ABANDONED_AFTER_MS).await?;
        if is_abandoned || version_of(name).is_some_and(|version| version < kept) {
            storage.delete(&log.file(name)).await?;
        }
    }
    delete_unused_sidecars(log, entries.iter().filter(|entry| entry.version() >= kept)).await
}

async fn delete_unused_sidecars(
    log: &LogFolder,
    kept: impl Iterator<Item = &LogEntry>,
) -> Result<()> {
    let (storage, folder) = (&log.storage, log.file("_sidecars"));
    let Some(sidecars) = storage.list(&folder, "").await? else { return Ok(()) };
    let mut used = BTreeSet::new();
    for entry in kept {
        let LogEntry::CheckpointPart { name, .. } = entry else { continue };
        let file = log.file(name);
        let actions = if name.ends_with(".json") {
            let bytes = storage.read(&file, FileKind::Log).await?;
            json_actions(commit_text(&bytes, &file)?, &file, "sidecar")?
        } else {
            let parquet = ParquetFile::open(storage, &file, FileKind::Log, ViewStrings::TopLevel);
            parquet_actions(&parquet.await?, "sidecar").await?
        };
        for path in actions.iter().filter_map(|action| action["path"].as_str()) {
            used.insert(folder.resolve(path)?.name().to_owned());
        }
    }
    for entry in sidecars.iter().filter(|entry| entry.name.ends_with(".parquet")) {
        let file = folder.join(&entry.name);
        if !used.contains(&entry.name)
            && is_older(log, &file, now_ms() - ABANDONED_AFTER_MS).await?
        {
            storage.delete(&file).await?;
        }
    }
    Ok(())
}

async fn is_older(log: &LogFolder, file: &Location, cutoff_ms: i64) -> Result<bool> {
    Ok(log.storage.status(file).await?.is_some_and(|status| status.modified_ms <= cutoff_ms))
}
