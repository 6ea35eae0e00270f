//! Reads the whole log, for every data file and change file that it names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use futures::StreamExt;
use limno_index::{FileIndex, TableSchema};
use limno_storage::{Error, Location, Result};

use super::{place, place_of};
use crate::kinship::can_read;
use crate::log::{Action, FileEntry, LogEntry, Segment};
use crate::replay::Entries;
use crate::write::clone::stored_at;
use crate::{Metadata, Snapshot};

pub struct Inventory {
    pub(super) files: BTreeMap<PathBuf, LoggedFile>,
    /// The files and vectors that some version in the log has, and the other readable files.
    pub(super) needed: HashSet<PathBuf>,
}

pub struct LoggedFile {
    pub location: Location,
    /// Its entry in the newest version, or else the first one.
    pub entry: FileEntry,
    /// To read it by. It is the table's own wherever that will do.
    pub schema: Arc<TableSchema>,
    pub is_live: bool,
    /// False if the log has only its removal.
    pub is_needed: bool,
    /// False if the log no longer tells which columns it was written with.
    pub is_readable: bool,
}

/// The versions that a log has files for.
pub(super) struct Listing {
    pub(super) commits: Vec<u64>,
    /// The parts of each, where it has them all.
    pub(super) checkpoints: Vec<(u64, Vec<Location>)>,
}

impl Inventory {
    pub fn files(&self) -> impl Iterator<Item = &LoggedFile> {
        self.files.values()
    }

    fn note(&mut self, root: &Location, action: Action, schema: &Arc<TableSchema>) -> Result<()> {
        let (entry, is_needed) = match action {
            Action::Add(file) | Action::Cdc(file) => (file, true),
            Action::Remove(file) => (file, false),
            _ => return Ok(()),
        };
        if is_needed {
            self.needed.extend(stored_at(root, &entry)?.iter().map(place));
        }
        let (location, schema) = (root.resolve(&entry.path)?, schema.clone());
        let key = place(&location);
        // A commit's removal may have statistics, which a checkpoint's lacks.
        if self.files.get(&key).is_none_or(|known| !known.is_needed) {
            let (is_live, is_readable) = (false, is_needed);
            let file = LoggedFile { location, entry, schema, is_live, is_needed, is_readable };
            if is_needed || file.entry.stats.is_some() || !self.files.contains_key(&key) {
                self.files.insert(key, file);
            }
        }
        Ok(())
    }
}

impl Snapshot {
    pub async fn inventory(&self) -> Result<Inventory> {
        let (root, Listing { commits, checkpoints }) = (self.root(), self.listing().await?);
        let mut all = Inventory { files: BTreeMap::new(), needed: HashSet::default() };
        for entry in self.live_entries().await? {
            let key = place_of(root, &entry)?;
            all.note(root, Action::Add(entry), self.schema())?;
            all.files.entry(key).and_modify(|file| file.is_live = true);
        }
        // A checkpoint has nothing new if the commits since the one before it are all there.
        let (mut schemas, mut previous) = (BTreeMap::new(), None);
        for (version, parts) in checkpoints {
            let first = previous.replace(version).map_or(0, |previous| previous + 1);
            if (first..=version).any(|version| commits.binary_search(&version).is_err()) {
                let segment = alone(version, parts);
                let then = Self::of(self.log.clone(), segment, &self.time_zone).await?;
                let schema = self.reading_schema(then.metadata())?;
                let mut entries = Entries::new(&then, None);
                while let Some(actions) = entries.next().await? {
                    actions.into_iter().try_for_each(|action| all.note(root, action, &schema))?;
                }
                schemas.insert(version, schema);
            }
        }
        let mut schema = schemas.values().next().unwrap_or(self.schema()).clone();
        // The commits up to the first checkpoint have its columns, back to one that defines some.
        let (start, mut removed) = (schemas.keys().next().copied(), Vec::new());
        let mut read = self.log.actions_of(commits.into_iter());
        while let Some((version, actions)) = read.next().await {
            let actions = actions?;
            schema = schemas.remove(&version).unwrap_or(schema);
            let (is_early, mut redefines) = (Some(version) <= start, false);
            for action in &actions {
                match action {
                    Action::MetaData(metadata) => {
                        (schema, redefines) = (self.reading_schema(metadata)?, true);
                    }
                    Action::Remove(file) if is_early => removed.push(place_of(root, file)?),
                    _ => {}
                }
            }
            if is_early && redefines {
                removed.clear();
            }
            actions.into_iter().try_for_each(|action| all.note(root, action, &schema))?;
        }
        // Deleted unread, such a file would cast doubt on its removal, and cost one more version.
        for key in removed {
            all.files.entry(key.clone()).and_modify(|file| file.is_readable = true);
            all.needed.insert(key);
        }
        Ok(all)
    }

    /// Up to this version.
    pub(super) async fn listing(&self) -> Result<Listing> {
        let (log, mut commits, mut found) = (&self.log, Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for listed in log.storage.list(&log.folder(), "").await?.unwrap_or_default() {
            match LogEntry::parse(&listed.name).filter(|entry| entry.version() <= self.version()) {
                Some(LogEntry::Commit { version }) => commits.push(version),
                Some(LogEntry::CheckpointPart { version, parts, name, .. })
                    if !log.is_empty(&listed).await? =>
                {
                    // A version may have several checkpoints of one part each.
                    let checkpoint = (version, parts as usize, (parts == 1).then(|| name.clone()));
                    found.entry(checkpoint).or_default().push(log.file(&name));
                }
                _ => {}
            }
        }
        found.retain(|(_, parts, _), files| files.len() == *parts);
        let checkpoints = found.into_iter().map(|((version, ..), parts)| (version, parts));
        Ok(Listing { commits, checkpoints: checkpoints.collect() })
    }

    /// Whether an action of a checkpoint, or of a sidecar, passes a test.
    pub(super) async fn has_action(
        &self,
        parts: Vec<Location>,
        test: impl Fn(&Action) -> Result<bool>,
    ) -> Result<bool> {
        let mut then = self.clone();
        then.segment = alone(self.version(), parts);
        let mut entries = Entries::new(&then, None);
        while let Some(actions) = entries.next().await? {
            for action in &actions {
                if test(action)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn reading_schema(&self, metadata: &Metadata) -> Result<Arc<TableSchema>> {
        let then = metadata.schema(self.protocol(), &self.time_zone).map_err(Error::unsupported)?;
        Ok(if can_read(self.schema(), &then) { self.schema().clone() } else { then.into() })
    }
}

fn alone(version: u64, checkpoint: Vec<Location>) -> Segment {
    Segment { version, checkpoint, commits: version + 1..version + 1 }
}
