//! Follows a table that grows, and that its followers may purge, a commit at a time.
//!
//! A purge removes all the rows of the version that one follower has taken. Those rows never come
//! back to that follower. Every other follower is still owed them, and gets them from the removed
//! files for as long as those exist.

use futures::StreamExt;
use limno_index::{Column, FileIndex, require_files};
use limno_storage::{ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::Snapshot;
use crate::log::{Action, FileEntry};
use crate::purges::{Follower, Purge};

/// A version, with a checksum of its commit that tells it from that of a copy or a rebuilt log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    version: u64,
    crc32: Option<u32>,
}

/// What a follower has yet to read.
pub enum Backlog {
    /// Not all of them need be live.
    Files(Vec<FileEntry>),
    WholeTable,
    /// Rows that it never had are beyond reach, since this purge removed them.
    Lost(Purge),
}

/// What the commits after some version mean for one follower. The numbers are versions.
#[derive(Default)]
struct News {
    appended: Vec<(u64, FileEntry)>,
    /// The commits that brought rows which no purge has removed since.
    arrivals: Vec<u64>,
    /// The last commit that changed or deleted rows, and was no purge.
    changed: Option<u64>,
    redefined: Option<u64>,
    /// The first purge by another follower that took some of the new rows.
    missed: Option<Purge>,
    /// The files that such purges removed.
    purged: Vec<FileEntry>,
}

impl Bookmark {
    pub fn version(self) -> u64 {
        self.version
    }
}

impl Snapshot {
    pub async fn bookmark(&self) -> Result<Bookmark> {
        Ok(Bookmark { version: self.version(), crc32: self.commit_checksum(self.version()).await? })
    }

    /// Whether a bookmark is at this version or a later one of the same log.
    pub async fn is_covered_by(&self, mark: Bookmark) -> Result<bool> {
        Ok(mark.version >= self.version()
            && mark.crc32 == self.commit_checksum(mark.version).await?)
    }

    /// A purge by another follower of rows that came after `mark`.
    pub async fn purge_after(
        &self,
        follower: &Follower,
        mark: Option<Bookmark>,
    ) -> Result<Option<Purge>> {
        for purge in self.last_purges().await? {
            if mark.is_none_or(|mark| mark.version < purge.through)
                && !purge.is_by(follower, &self.log.storage).await?
            {
                return Ok(Some(purge));
            }
        }
        Ok(None)
    }

    /// For a follower that has read up to `mark`. With `wants_all`, it also gets the live rows that
    /// it has had before.
    pub async fn backlog(
        &self,
        follower: &Follower,
        mark: Option<Bookmark>,
        wants_all: bool,
    ) -> Result<Backlog> {
        let mut had = None;
        if let Some(mark) = mark.filter(|mark| mark.version <= self.version()) {
            let checksum = self.commit_checksum(mark.version).await?;
            had = (checksum.is_none() || checksum == mark.crc32).then_some(mark.version);
            if checksum.is_some()
                && had.is_some()
                && let Some(news) = self.news_after(mark.version, follower).await?
            {
                return self.backlog_of(news, wants_all).await;
            }
        }
        // The commits may be gone, but the log keeps each follower's last purge.
        let mut by_others = Vec::new();
        for purge in self.last_purges().await? {
            match purge.is_by(follower, &self.log.storage).await? {
                true => had = had.max(Some(purge.through)),
                false => by_others.push(purge),
            }
        }
        let last = by_others.into_iter().max_by_key(|purge| purge.through);
        let Some(missed) = last.filter(|purge| Some(purge.through) > had) else {
            return Ok(Backlog::WholeTable);
        };
        let Some(had) = had else { return Ok(Backlog::Lost(missed)) };
        match self.news_after(had, follower).await? {
            Some(news) => self.backlog_of(news, true).await,
            None => Ok(Backlog::Lost(missed)),
        }
    }

    /// `None` if a commit is gone.
    async fn news_after(&self, version: u64, follower: &Follower) -> Result<Option<News>> {
        let mut news = News::default();
        let mut commits = self.log.actions_of(version.saturating_add(1)..=self.version());
        while let Some((version, actions)) = commits.next().await {
            let actions = match actions {
                Err(gone) if gone.kind == ErrorKind::NotFound => return Ok(None),
                read => read?,
            };
            match Purge::in_commit(version, &actions) {
                Some(purge) if purge.is_by(follower, &self.log.storage).await? => {
                    news.forget_through(purge.through)
                }
                Some(purge) => news.add_purge(purge, actions),
                None => news.add_commit(version, actions),
            }
        }
        Ok(Some(news))
    }

    async fn backlog_of(&self, news: News, wants_all: bool) -> Result<Backlog> {
        if let Some(purge) = &news.missed
            && news.redefined > Some(purge.through)
            && !self.can_read_files_of(purge.through).await?
        {
            return Ok(Backlog::Lost(purge.clone()));
        }
        let appended = Vec::from_iter(news.appended.into_iter().map(|(_, file)| file));
        if !wants_all && news.changed.is_none() && self.has_all(&appended).await? {
            return Ok(Backlog::Files(appended));
        }
        Ok(match news.missed {
            None => Backlog::WholeTable,
            Some(purge) if !self.has_all(&news.purged).await? => Backlog::Lost(purge),
            Some(_) => Backlog::Files([news.purged, self.live_entries().await?].concat()),
        })
    }

    /// Not if the table has since been replaced by one with other columns.
    async fn can_read_files_of(&self, version: u64) -> Result<bool> {
        let earlier = match self.at(Some(version)).await {
            Err(gone) if gone.kind == ErrorKind::NotFound => return Ok(false),
            opened => opened?,
        };
        let stored = |column: &Column| (column.physical_name.clone(), column.data_type());
        let (then, now) = (earlier.schema(), self.schema());
        let columns = Vec::from_iter(now.columns.iter().map(stored));
        Ok(then.keys().map(stored).eq(now.keys().map(stored))
            && then.columns.iter().all(|column| columns.contains(&stored(column))))
    }

    async fn has_all(&self, files: &[FileEntry]) -> Result<bool> {
        let files = files.iter().map(|file| (&*file.path, file.deletion_vector.as_ref()));
        match require_files(&self.log.storage, &self.log.root, files.collect()).await {
            Err(gone) if gone.kind == ErrorKind::NotFound => Ok(false),
            found => found.map(|()| true),
        }
    }

    async fn commit_checksum(&self, version: u64) -> Result<Option<u32>> {
        match self.log.read(&self.log.commit(version)).await {
            Err(gone) if gone.kind == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(crc32fast::hash(&read?))),
        }
    }
}

impl News {
    fn add_commit(&mut self, version: u64, actions: Vec<Action>) {
        let (earlier, mut only_deletes) = (self.appended.len(), false);
        for action in actions {
            match action {
                Action::CommitInfo(info) => only_deletes = info["operation"] == "DELETE",
                Action::MetaData(_) => self.redefined = Some(version),
                Action::Remove(file) if file.changes_data() => self.changed = Some(version),
                Action::Add(file) if file.changes_data() => self.appended.push((version, file)),
                _ => {}
            }
        }
        if self.appended.len() > earlier && !only_deletes {
            self.arrivals.push(version);
        }
    }

    fn add_purge(&mut self, purge: Purge, actions: Vec<Action>) {
        let taken = self.arrivals.partition_point(|version| *version <= purge.through);
        if taken > 0 {
            self.arrivals.drain(..taken);
            self.missed.get_or_insert(purge);
            self.purged.extend(actions.into_iter().filter_map(|action| match action {
                Action::Remove(file) => Some(file),
                _ => None,
            }));
        }
    }

    /// The follower itself has purged this far, and must have been restored since.
    fn forget_through(&mut self, last: u64) {
        self.appended.retain(|(version, _)| *version > last);
        self.arrivals.retain(|version| *version > last);
        self.changed.take_if(|version| *version <= last);
        (self.missed, self.purged) = (None, Vec::new());
    }
}
