//! When each version was committed, by Spark's rules.
//!
//! With in-commit timestamps a commit says so itself. Otherwise its time is that of its file,
//! raised where needed to be later than the commit before.

use chrono::{DateTime, SecondsFormat};
use limno_storage::{Error, FileKind, Result};
use serde_json::Value;

use crate::Snapshot;
use crate::log::{LogFolder, commit_text, json_actions};
use crate::properties::{COMMIT_TIMES, COMMIT_TIMES_SINCE_TIME, COMMIT_TIMES_SINCE_VERSION};

pub(crate) struct Timeline {
    /// The commits that the log still has, oldest first.
    pub(crate) versions: Vec<u64>,
    /// The times of the leading commits, those without an in-commit timestamp.
    pub(crate) file_times_ms: Vec<i64>,
}

impl Snapshot {
    /// The newest version, up to this one, that was committed at or before a time.
    pub async fn version_at(&self, micros: i64) -> Result<u64> {
        let timeline = self.timeline().await?;
        let millis = micros.div_euclid(1000);
        let in_commit_since = self.metadata().number(COMMIT_TIMES_SINCE_TIME);
        // A copy of the table resets its file times, so they need not precede the in-commit ones.
        let (boundary, count) = (timeline.file_times_ms.len(), timeline.versions.len());
        let by_file = boundary == count || in_commit_since.is_some_and(|since| millis < since);
        let searched = if by_file { 0..boundary } else { boundary..count };
        let (mut low, mut high) = (searched.start, searched.end);
        while low < high {
            let middle = low.midpoint(high);
            match self.commit_time(&timeline, middle).await? <= millis {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        let (root, asked) = (&self.log.root, show(millis));
        if count == 0 {
            let message = format!("{root} has no commit files left to tell the time by");
            return Err(Error::not_found(message + ". Use VERSION AS OF"));
        }
        if low == searched.start {
            let (version, time) = (timeline.versions[low], self.commit_time(&timeline, low).await?);
            return Err(Error::not_found(format!(
                "{root} has no version as of {asked}: its earliest is version {version}, of {}. \
                 Use a later time",
                show(time)
            )));
        }
        let (version, time) =
            (timeline.versions[low - 1], self.commit_time(&timeline, low - 1).await?);
        // The answer for a later time could change with the next commit.
        if low == count && time < millis {
            return Err(Error::not_found(format!(
                "{asked} is after the latest commit of {root}, version {version} of {}. \
                 Use an earlier time, or VERSION AS OF {version}",
                show(time)
            )));
        }
        Ok(version)
    }

    /// When this version was committed, unless its commit file is gone.
    pub async fn committed_at_ms(&self) -> Result<Option<i64>> {
        let version = self.version();
        let Some(status) = self.log.storage.file_status(&self.log.commit(version)).await? else {
            return Ok(None);
        };
        if self.first_in_commit_version().is_none() {
            return Ok(Some(status.modified_ms));
        }
        in_commit_time(&self.log, version, &commit_info(&self.log, version).await?).map(Some)
    }

    pub(crate) async fn timeline(&self) -> Result<Timeline> {
        let mut commits = self.log.commits().await?;
        commits.retain(|(version, _)| *version <= self.version());
        let versions = commits.iter().map(|(version, _)| *version).collect();
        let first_in_commit = self.first_in_commit_version().unwrap_or(u64::MAX);
        let mut file_times_ms: Vec<i64> = Vec::new();
        for (version, entry) in commits.iter().filter(|(version, _)| *version < first_in_commit) {
            let status = match entry.status {
                Some(listed) => listed,
                None => self.log.storage.require(&self.log.commit(*version), FileKind::Log).await?,
            };
            let earliest = file_times_ms.last().map_or(i64::MIN, |last| last.saturating_add(1));
            file_times_ms.push(status.modified_ms.max(earliest));
        }
        Ok(Timeline { versions, file_times_ms })
    }

    pub(crate) fn first_in_commit_version(&self) -> Option<u64> {
        let is_on = self.metadata().is_on(COMMIT_TIMES) && self.protocol().has("inCommitTimestamp");
        let since = self.metadata().number(COMMIT_TIMES_SINCE_VERSION).unwrap_or(0);
        is_on.then_some(since.max(0) as u64)
    }

    pub(crate) async fn commit_time(&self, timeline: &Timeline, position: usize) -> Result<i64> {
        let version = timeline.versions[position];
        match timeline.file_times_ms.get(position) {
            Some(time) => Ok(*time),
            None => in_commit_time(&self.log, version, &commit_info(&self.log, version).await?),
        }
    }
}

/// A commit's `commitInfo`, or null.
pub(crate) async fn commit_info(log: &LogFolder, version: u64) -> Result<Value> {
    let file = log.commit(version);
    let bytes = log.read(&file).await?;
    let actions = json_actions(commit_text(&bytes, &file)?, &file, "commitInfo")?;
    Ok(actions.into_iter().next().unwrap_or_default())
}

pub(crate) fn in_commit_time(log: &LogFolder, version: u64, info: &Value) -> Result<i64> {
    info["inCommitTimestamp"].as_i64().ok_or_else(|| {
        Error::corrupt(
            log.commit(version),
            "it lacks the in-commit timestamp that the table requires",
        )
    })
}

fn show(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis)
        .map_or_else(|| format!("{millis} ms"), |t| t.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}
