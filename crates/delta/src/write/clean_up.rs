//! Deletes the log files that are past `delta.logRetentionDuration` ("Metadata Cleanup").

use std::collections::{BTreeMap, BTreeSet};

use limno_index::{FileBatch, IndexRequest, collect};
use limno_storage::{Entry, Error, Location, Result};
use limno_types::Logged;

use super::checksum::Checksum;
use crate::Snapshot;
use crate::log::{
    LogEntry, LogFolder, Segment, commit_text, json_actions, now_ms, parquet_actions, version_of,
};
use crate::properties::{HOUR_MS, LOG_CLEAN_UP};

/// A younger file that nothing refers to may belong to a writer that is still at work.
const ABANDONED_AFTER_MS: i64 = 24 * HOUR_MS;

/// Keeps the newest checkpoint among the expired versions, and all that follows it.
pub(super) async fn delete_expired(snapshot: &Snapshot) -> Result<()> {
    // A protected checkpoint stands for commits with features that we may not know.
    if snapshot.metadata().flag(LOG_CLEAN_UP) == Some(false)
        || snapshot.protocol().has("checkpointProtection")
    {
        return Ok(());
    }
    let cutoff = now_ms().saturating_sub(snapshot.metadata().log_retention_ms()?);
    delete_before(snapshot, cutoff, 0).await
}

/// The same for the versions of a time or before. It deletes nothing unless all before `least` go.
pub(super) async fn delete_before(snapshot: &Snapshot, cutoff: i64, least: u64) -> Result<()> {
    let (log, storage) = (&snapshot.log, &snapshot.log.storage);
    let names = storage.list(&log.folder(), "").await?.unwrap_or_default();
    let mut entries = Vec::new();
    for listed in &names {
        match LogEntry::parse(&listed.name) {
            Some(LogEntry::CheckpointPart { .. }) if log.is_empty(listed).await? => {}
            entry => entries.extend(entry.map(|entry| (entry, listed))),
        }
    }
    let (mut expired, mut parts_found) = (None, BTreeMap::<_, Vec<Location>>::new());
    for (entry, listed) in entries.iter().filter(|(entry, _)| entry.version() <= snapshot.version())
    {
        match entry {
            LogEntry::CheckpointPart { version, parts, name, .. } => {
                // A version may have several checkpoints of one part each.
                let checkpoint = (*version, *parts as usize, (*parts == 1).then_some(name));
                parts_found.entry(checkpoint).or_default().push(log.file(name));
            }
            LogEntry::Commit { version } if is_older(log, listed, cutoff).await? => {
                expired = Some(*version);
            }
            LogEntry::Commit { .. } => break,
        }
    }
    parts_found.retain(|(_, parts, _), found| found.len() == *parts);
    let versions = parts_found.keys().map(|(version, ..)| *version).filter(|n| *n >= least);
    let Some(kept) = versions.filter(|version| Some(*version) <= expired).max() else {
        return Ok(());
    };
    if entries.iter().any(|(entry, _)| entry.version() < kept) {
        for (_, parts) in parts_found.into_iter().filter(|((version, ..), _)| *version == kept) {
            check_checkpoint(snapshot, kept, parts).await?;
        }
    }
    // Oldest first, which a commit relies on to tell a cleaned-up version from a free one.
    for entry @ Entry { name, .. } in &names {
        let is_abandoned = !entry.is_folder
            && name.starts_with('.')
            && name.ends_with(".tmp")
            && is_older(log, entry, now_ms() - ABANDONED_AFTER_MS).await?;
        if is_abandoned || version_of(name).is_some_and(|version| version < kept) {
            storage.delete(&log.file(name)).await?;
        }
    }
    let left = entries.into_iter().map(|(entry, _)| entry).filter(|entry| entry.version() >= kept);
    delete_unused_sidecars(log, Vec::from_iter(left)).await
}

/// The commits are all that could stand in for a damaged checkpoint, so it is read through, with
/// its sidecars, before they go.
pub(super) async fn check_checkpoint(
    table: &Snapshot,
    version: u64,
    parts: Vec<Location>,
) -> Result<()> {
    let segment = Segment { version, checkpoint: parts, commits: version + 1..version + 1 };
    let alone = Snapshot::of(table.log.clone(), segment, &table.time_zone).await?;
    let count = |files: FileBatch| Ok(files.len() as i64);
    let counts = collect(&alone, &IndexRequest::default(), count, |_| false).await?;
    let found: i64 = counts.into_iter().sum();
    // A sidecar with no rows, or a JSON checkpoint cut at a line's end, reads without an error.
    let checksum = Checksum::read(&table.log, version)
        .await
        .ok_or_warn("a checkpoint is not compared with its checksum")
        .flatten();
    match checksum.and_then(|checksum| checksum.state) {
        Some(state) if state.num_files > found => Err(Error::corrupt(
            format!("the checkpoint of version {version}"),
            format!("it has {found} files, and the checksum counts {}", state.num_files),
        )),
        _ => Ok(()),
    }
}

async fn delete_unused_sidecars(log: &LogFolder, kept: Vec<LogEntry>) -> Result<()> {
    let (storage, folder) = (&log.storage, log.file("_sidecars"));
    let Some(sidecars) = storage.list(&folder, "").await? else { return Ok(()) };
    let parts = kept.iter().filter_map(|entry| match entry {
        LogEntry::CheckpointPart { name, .. } => Some(log.file(name)),
        LogEntry::Commit { .. } => None,
    });
    let used = sidecars_of(log, &Vec::from_iter(parts)).await?;
    for entry in sidecars.iter().filter(|entry| entry.name.ends_with(".parquet")) {
        if !used.contains(&entry.name)
            && let Some(status) = storage.status_in(&folder, entry).await?
            && status.modified_ms <= now_ms() - ABANDONED_AFTER_MS
        {
            storage.delete(&folder.join(&entry.name)).await?;
        }
    }
    Ok(())
}

/// The names of those that some checkpoint files refer to.
pub(super) async fn sidecars_of(log: &LogFolder, parts: &[Location]) -> Result<BTreeSet<String>> {
    let mut used = BTreeSet::new();
    for file in parts {
        let actions = if file.name().ends_with(".json") {
            json_actions(commit_text(&log.read(file).await?, file)?, file, "sidecar")?
        } else {
            parquet_actions(&log.open(file, None).await?, "sidecar").await?
        };
        for path in actions.iter().filter_map(|action| action["path"].as_str()) {
            used.insert(log.file("_sidecars").resolve(path)?.name().to_owned());
        }
    }
    Ok(used)
}

async fn is_older(log: &LogFolder, file: &Entry, cutoff_ms: i64) -> Result<bool> {
    Ok(log.written_at_ms(file).await?.is_some_and(|written| written <= cutoff_ms))
}
