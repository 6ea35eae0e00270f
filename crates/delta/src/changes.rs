//! Finds the files that hold a table's change data feed ("Change Data Files").

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use futures::StreamExt;
use limno_index::FileIndex;
use limno_storage::{Error, Result};

use crate::kinship::{keeps_types, stored_paths};
use crate::log::{Action, FileEntry};
use crate::{Difference, FileRows, Metadata, Snapshot};

/// What one commit changed.
pub struct Changes {
    pub version: u64,
    pub committed_at_ms: i64,
    /// Change files, in which each row says what became of it.
    pub recorded: Vec<FileRows>,
    /// For a commit that has none.
    pub implied: Difference,
    /// Whether the feed was off, so that rows which came and went may merely have been rewritten.
    pub was_unrecorded: bool,
}

impl Snapshot {
    /// The first version committed at or after a time, and the last one at or before it.
    pub async fn versions_around(&self, micros: i64) -> Result<(Option<u64>, Option<u64>)> {
        let (timeline, mut before) = (self.timeline().await?, None);
        for (position, &version) in timeline.versions.iter().enumerate() {
            let time = self.commit_time(&timeline, position).await?.saturating_mul(1000);
            before = if time <= micros { Some(version) } else { before };
            if time >= micros {
                return Ok((Some(version), before));
            }
        }
        Ok((None, before))
    }

    /// The changes of some versions up to this one, to be read with this one's columns.
    pub async fn changes(&self, versions: RangeInclusive<u64>) -> Result<Vec<Changes>> {
        let (timeline, first) = (self.timeline().await?, *versions.start());
        let mut metadata = self.at(Some(first)).await?.metadata().clone();
        self.check_columns(&metadata, first)?;
        let mut all = Vec::new();
        let mut commits = self.log.actions_of(versions);
        while let Some((version, actions)) = commits.next().await {
            let (mut added, mut removed, mut recorded) = (Vec::new(), Vec::new(), Vec::new());
            let (mut is_idle_merge, mut redefines) = (false, false);
            for action in actions? {
                match action {
                    Action::CommitInfo(info) => {
                        // Spark's MERGE may rewrite files and change no row.
                        let count =
                            |kind| &info["operationMetrics"][format!("numTargetRows{kind}")];
                        is_idle_merge = info["operation"] == "MERGE"
                            && ["Inserted", "Updated", "Deleted"].iter().all(|k| count(k) == "0");
                    }
                    Action::MetaData(new) => (metadata, redefines) = (new, true),
                    Action::Add(file) if file.changes_data() => added.push(file),
                    Action::Remove(file) if file.changes_data() => removed.push(file),
                    Action::Cdc(file) => recorded.push(FileRows::all(file)),
                    _ => {}
                }
            }
            if redefines {
                self.check_columns(&metadata, version)?;
            }
            let (mut implied, mut was_unrecorded) = (Difference::default(), false);
            if recorded.is_empty() && !is_idle_merge {
                if redefines && version == first && !removed.is_empty() {
                    let before = self.at(Some(first.saturating_sub(1))).await?;
                    self.check_columns(before.metadata(), version)?;
                }
                match metadata.has_change_feed() {
                    true => implied = self.paired(removed, added).await?,
                    false => was_unrecorded = !(added.is_empty() && removed.is_empty()),
                }
            }
            let mut files = recorded.iter().chain(&implied.gone).chain(&implied.came);
            files.try_for_each(|rows| self.check_partition_values(&rows.file))?;
            let position = timeline.versions.partition_point(|&other| other < version);
            let committed_at_ms = self.commit_time(&timeline, position).await?;
            all.push(Changes { version, committed_at_ms, recorded, implied, was_unrecorded });
        }
        self.work_out_unrecorded(&mut all).await.map(|()| all)
    }

    async fn work_out_unrecorded(&self, all: &mut [Changes]) -> Result<()> {
        let open = all.iter_mut().filter(|changes| changes.was_unrecorded);
        let mut open = BTreeMap::from_iter(open.map(|changes| (changes.version, changes)));
        let Some((&first, &last)) = open.keys().next().zip(open.keys().last()) else {
            return Ok(());
        };
        let earlier = match first.checked_sub(1) {
            Some(version) => Some(self.at(Some(version)).await?),
            None => None,
        };
        for step in self.steps(earlier.as_ref(), first..=last).await? {
            if let Some(changes) = open.get_mut(&step.version) {
                changes.implied = self.net([&step]).await?;
            }
        }
        Ok(())
    }

    fn check_partition_values(&self, file: &FileEntry) -> Result<()> {
        if file.partition_values.is_some() || self.schema().partition_columns.is_empty() {
            return Ok(());
        }
        let message = format!("the log has no partition values for {}", file.path);
        Err(Error::unsupported(message + ". Start from a later version"))
    }

    /// Rows that were written with other columns would read as NULL, or in the wrong partition.
    fn check_columns(&self, metadata: &Metadata, version: u64) -> Result<()> {
        let then = metadata.schema(self.protocol(), &self.time_zone).map_err(Error::unsupported)?;
        let (old, new) = (stored_paths(&then), stored_paths(self.schema()));
        let keeps_columns = new.difference(&old).all(|(_, is_key)| !is_key) && old.is_subset(&new);
        match keeps_columns && keeps_types(self.schema(), &then) {
            true => Ok(()),
            false => Err(Error::unsupported(format!(
                "{} has dropped a column or changed its partitioning or a type since version \
                 {version}. Ask for versions that are all before that change or all after it, or \
                 use diff",
                self.root()
            ))),
        }
    }
}
