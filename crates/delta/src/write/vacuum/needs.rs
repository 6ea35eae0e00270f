//! Asks the log which files the versions since a time need, and which it has ever had.
//!
//! Files go by their paths alone, since the log may know this store by another name.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use futures::StreamExt;
use limno_index::FileIndex;
use limno_storage::{ErrorKind, Location, Result};

use super::Aside;
use super::search::{Ground, OldFile};
use crate::log::{Action, FileEntry};
use crate::replay::Entries;
use crate::write::clone::stored_at;
use crate::{Metadata, Snapshot};

/// The old files, as far as the log has been read.
struct Sieve<'a> {
    root: &'a Location,
    cutoff: i64,
    /// Those that nothing has needed yet.
    unneeded: HashMap<PathBuf, OldFile>,
    /// Of those, the ones that nothing has named yet.
    unknown: HashSet<PathBuf>,
}

impl Snapshot {
    /// Takes the needed files out of `files`, and marks those of the rest that were the table's.
    pub(super) async fn sift(
        &self,
        cutoff: i64,
        aside: &Aside,
        files: &mut Vec<OldFile>,
    ) -> Result<()> {
        self.protocol().check_writable(self.root())?;
        let has_aside = files.iter().any(|file| file.ground == Ground::Aside);
        let mut sieve = Sieve::new(self.root(), cutoff, std::mem::take(files));
        let mut entries = Entries::new(self, None);
        while let Some(actions) = entries.next().await? {
            actions.iter().try_for_each(|action| sieve.take(action))?;
        }
        sieve.keep_aside(aside, self.metadata());

        // A checkpoint has no change files, and drops tombstones by the table's retention, not
        // ours.
        let (commits, mut recent) = (self.log.commits().await?, Vec::new());
        for (version, entry) in commits.iter().rev() {
            if self.log.written_at_ms(entry).await?.is_none_or(|written| written <= cutoff) {
                break;
            }
            recent.push(*version);
        }
        let mut read = self.log.actions_of(recent.clone().into_iter());
        while let Some((version, actions)) = read.next().await {
            for mut action in actions? {
                match &mut action {
                    Action::Add(_) if version <= self.version() => continue,
                    Action::Remove(file) => _ = file.deletion_timestamp.get_or_insert(i64::MAX),
                    Action::MetaData(metadata) => sieve.keep_aside(aside, metadata),
                    _ => {}
                }
                sieve.take(&action)?;
            }
        }
        if has_aside && let Some(first) = self.first_since(&recent).await? {
            sieve.keep_aside(aside, first.metadata());
        }

        let older = commits.iter().rev().skip(recent.len()).map(|(version, _)| *version);
        let mut read = self.log.actions_of(Vec::from_iter(older).into_iter());
        while !sieve.unknown.is_empty()
            && let Some((_, actions)) = read.next().await
        {
            match actions {
                // No version needs such a commit, and without it more files stay.
                Err(lost) if matches!(lost.kind, ErrorKind::NotFound | ErrorKind::Corrupt) => {}
                actions => actions?.iter().try_for_each(|action| sieve.recognise(action))?,
            }
        }
        *files = sieve.finish();
        Ok(())
    }

    /// The version that the `recent` commits, newest first, build on; or the first that the log
    /// can still give after it.
    pub(super) async fn first_since(&self, recent: &[u64]) -> Result<Option<Self>> {
        let Some(oldest) = recent.last() else { return Ok(None) };
        for version in oldest.saturating_sub(1)..self.version() {
            match self.at(Some(version)).await {
                Err(gone) if gone.kind == ErrorKind::NotFound => {}
                opened => return opened.map(Some),
            }
        }
        Ok(None)
    }
}

impl<'a> Sieve<'a> {
    fn new(root: &'a Location, cutoff: i64, files: Vec<OldFile>) -> Self {
        let path = |file: &OldFile| file.location.path().to_owned();
        let unknown = files.iter().filter(|file| !file.is_known).map(path).collect();
        let unneeded = files.into_iter().map(|file| (path(&file), file)).collect();
        Self { root, cutoff, unneeded, unknown }
    }

    /// For an action of a version that is kept.
    fn take(&mut self, action: &Action) -> Result<()> {
        let file = match action {
            Action::Add(file) | Action::Cdc(file) => file,
            Action::Remove(file) if file.deletion_timestamp > Some(self.cutoff) => file,
            _ => return self.recognise(action),
        };
        for path in self.paths_of(file)? {
            self.unneeded.remove(&path);
            self.unknown.remove(&path);
        }
        Ok(())
    }

    fn recognise(&mut self, action: &Action) -> Result<()> {
        if let Action::Remove(file) | Action::Cdc(file) = action {
            self.paths_of(file)?.iter().for_each(|path| _ = self.unknown.remove(path));
        }
        Ok(())
    }

    fn keep_aside(&mut self, aside: &Aside, metadata: &Metadata) {
        match (aside.files)(metadata) {
            Some(paths) => {
                paths.iter().for_each(|path| _ = self.unneeded.remove(&real(self.root.join(path))))
            }
            None => self.unneeded.retain(|_, file| file.ground != Ground::Aside),
        }
    }

    /// The file's, and its vector's.
    fn paths_of(&self, file: &FileEntry) -> Result<Vec<PathBuf>> {
        Ok(stored_at(self.root, file)?.into_iter().map(real).collect())
    }

    fn finish(self) -> Vec<OldFile> {
        let Self { unneeded, unknown, .. } = self;
        let marked = |(path, file): (PathBuf, OldFile)| OldFile {
            is_known: !unknown.contains(&path),
            ..file
        };
        let mut files = Vec::from_iter(unneeded.into_iter().map(marked));
        files.sort_unstable_by(|a, b| a.location.cmp(&b.location));
        files
    }
}

/// The log may reach a file through a link or `..`.
fn real(file: Location) -> PathBuf {
    file.canonical().path().to_owned()
}
