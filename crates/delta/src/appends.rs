//! Follows a table that only grows, a commit at a time.

use futures::StreamExt;
use limno_storage::{ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::Snapshot;
use crate::log::{Action, FileEntry};

/// The parameter of a commit that removes only rows which its readers have taken.
pub const PURGE_PARAMETER: &str = "purgeSource";

/// A version, with a checksum of its commit that tells it from that of a copy or a rebuilt log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    version: u64,
    crc32: Option<u32>,
}

impl Snapshot {
    pub async fn bookmark(&self) -> Result<Bookmark> {
        Ok(Bookmark { version: self.version(), crc32: self.commit_checksum(self.version()).await? })
    }

    /// The files that were added after a bookmark. `None` if they are not the whole story: rows
    /// have also been changed, or some commit or file is gone.
    pub async fn appended_since(&self, mark: Bookmark) -> Result<Option<Vec<FileEntry>>> {
        let (storage, mut added) = (&self.log.storage, Vec::new());
        if mark.version > self.version()
            || mark.crc32.is_none()
            || mark.crc32 != self.commit_checksum(mark.version).await?
        {
            return Ok(None);
        }
        let mut commits = self.log.actions_of(mark.version + 1..=self.version());
        while let Some((_, actions)) = commits.next().await {
            let actions = match actions {
                Err(gone) if gone.kind == ErrorKind::NotFound => return Ok(None),
                read => read?,
            };
            let is_purge = actions.iter().any(|action| match action {
                Action::CommitInfo(info) => info["operationParameters"][PURGE_PARAMETER] == "true",
                _ => false,
            });
            for action in actions {
                match action {
                    Action::Remove(file) if file.changes_data() && !is_purge => return Ok(None),
                    Action::Add(file) if file.changes_data() => added.push(file),
                    _ => {}
                }
            }
        }
        let files = added.iter().map(|file| self.log.root.resolve(&file.path));
        let files = files.collect::<Result<Vec<_>>>()?;
        Ok(storage.file_statuses(&files).await?.iter().all(Option::is_some).then_some(added))
    }

    async fn commit_checksum(&self, version: u64) -> Result<Option<u32>> {
        match self.log.read(&self.log.commit(version)).await {
            Err(gone) if gone.kind == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(crc32fast::hash(&read?))),
        }
    }
}
