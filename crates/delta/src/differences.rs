//! Finds the rows of files in which two versions differ, from the commits between them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use futures::StreamExt;
use limno_index::{FileIndex, require_files};
use limno_storage::{ErrorKind, Result};
use roaring::RoaringTreemap;

use crate::kinship::{can_read, stored_paths};
use crate::log::{Action, FileEntry};
use crate::replay::{Entries, file_key};
use crate::{Metadata, Snapshot};

/// The later rows are the earlier ones, with those that came and without those that are gone. A row
/// that was merely rewritten is among both.
#[derive(Clone, Default)]
pub struct Difference {
    pub gone: Vec<FileRows>,
    pub came: Vec<FileRows>,
}

#[derive(Clone)]
pub struct FileRows {
    /// An entry in which the rows are live, so that its statistics hold for them.
    pub file: FileEntry,
    /// With none, all of its live rows.
    pub positions: Option<RoaringTreemap>,
}

/// What one commit did to the live files.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) version: u64,
    gone: Vec<FileEntry>,
    came: Vec<FileEntry>,
    /// False if it only moved rows between files.
    pub(crate) changes_rows: bool,
    metadata: Option<Metadata>,
}

impl FileRows {
    pub(crate) fn all(file: FileEntry) -> Self {
        Self { file, positions: None }
    }
}

impl Difference {
    pub fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.came.is_empty()
    }

    fn files(&self) -> impl Iterator<Item = &FileEntry> {
        self.gone.iter().chain(&self.came).map(|rows| &rows.file)
    }

    fn bytes(&self) -> u64 {
        self.files().map(FileEntry::bytes).fold(0, u64::saturating_add)
    }
}

impl Snapshot {
    /// For an earlier version whose files [this one can read](Self::reads_files_of). It fails if a file that
    /// it names is gone.
    pub async fn difference_from(&self, earlier: &Self) -> Result<Difference> {
        let steps = self.steps(Some(earlier), earlier.version() + 1..=self.version()).await?;
        let between_ends = self.net(&steps).await?;
        // Passing over an OPTIMIZE spares its files, but may need some that only it has read.
        if steps.iter().any(|step| !step.changes_rows && !step.gone.is_empty())
            && self.keeps_columns(earlier, &steps)
        {
            let attempt = async {
                let changed = self.net(steps.iter().filter(|step| step.changes_rows)).await?;
                self.require(&changed).await.map(|()| changed)
            };
            match attempt.await {
                Ok(changed) if changed.bytes() <= between_ends.bytes() => return Ok(changed),
                Err(cause) if cause.kind != ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
        self.require(&between_ends).await.map(|()| between_ends)
    }

    /// Whether a file that was rewritten at any of the steps has all that this version read in it before.
    fn keeps_columns(&self, earlier: &Self, steps: &[Step]) -> bool {
        let (wanted, mut seen) = (stored_paths(self.schema()), stored_paths(earlier.schema()));
        steps.iter().flat_map(|step| &step.metadata).all(|metadata| {
            let Ok(then) = metadata.schema(self.protocol(), &self.time_zone) else { return false };
            let stored = stored_paths(&then);
            let has_lost_one = seen.difference(&stored).any(|path| wanted.contains(path));
            seen.extend(stored);
            !has_lost_one && can_read(self.schema(), &then)
        })
    }

    /// `earlier` is the version before the first, unless that one created the table.
    pub(crate) async fn steps(
        &self,
        earlier: Option<&Self>,
        versions: RangeInclusive<u64>,
    ) -> Result<Vec<Step>> {
        let (mut commits, mut named) = (Vec::new(), HashSet::default());
        let mut read = self.log.actions_of(versions);
        while let Some((version, actions)) = read.next().await {
            let actions = actions?;
            for action in &actions {
                if let Action::Add(file) | Action::Remove(file) = action {
                    named.insert(file_key(self.root(), &file.path, None).into_owned());
                }
            }
            commits.push((version, actions));
        }
        // A commit may add a file that is live, or remove one that is not. Neither changes a row.
        let mut live = HashMap::default();
        if let Some(earlier) = earlier.filter(|_| !named.is_empty()) {
            let mut entries = Entries::new(earlier, Some(named));
            while let Some(actions) = entries.next().await? {
                for action in actions {
                    let Action::Add(file) = action else { continue };
                    live.insert(self.key_of(&file), file);
                }
            }
        }
        let each = commits.into_iter().map(|(version, actions)| {
            let mut step = Step { version, ..Step::default() };
            for action in actions {
                match action {
                    Action::MetaData(metadata) => step.metadata = Some(metadata),
                    Action::Add(file) => {
                        step.changes_rows |= file.changes_data();
                        if live.insert(self.key_of(&file), file.clone()).is_none() {
                            step.came.push(file);
                        }
                    }
                    Action::Remove(file) => {
                        step.changes_rows |= file.changes_data();
                        step.gone.extend(live.remove(&self.key_of(&file)));
                    }
                    _ => {}
                }
            }
            step
        });
        Ok(each.collect())
    }

    /// What some steps come to, without the files that came and went.
    pub(crate) async fn net<'a>(
        &self,
        steps: impl IntoIterator<Item = &'a Step>,
    ) -> Result<Difference> {
        let mut counts = BTreeMap::<String, (&FileEntry, isize)>::new();
        for Step { gone, came, .. } in steps {
            for (files, sign) in [(gone, -1), (came, 1)] {
                for file in files {
                    counts.entry(self.key_of(file)).or_insert((file, 0)).1 += sign;
                }
            }
        }
        let with_sign = |sign: isize| {
            let each = counts.values().map(|(file, count)| (*file, (count * sign).max(0) as usize));
            Vec::from_iter(each.flat_map(|(file, count)| std::iter::repeat_n(file, count).cloned()))
        };
        self.paired(with_sign(-1), with_sign(1)).await
    }

    /// Of a file that only has another deletion vector, just the rows differ that the vectors differ in.
    pub(crate) async fn paired(
        &self,
        removed: Vec<FileEntry>,
        added: Vec<FileEntry>,
    ) -> Result<Difference> {
        let path = |file: &FileEntry| file_key(self.root(), &file.path, None).into_owned();
        let (mut found, mut unpaired) = (Difference::default(), BTreeMap::<_, Vec<_>>::new());
        removed.into_iter().for_each(|file| unpaired.entry(path(&file)).or_default().push(file));
        for file in added {
            let Some(mut before) = unpaired.get_mut(&path(&file)).and_then(Vec::pop) else {
                found.came.push(FileRows::all(file));
                continue;
            };
            // A remove need not repeat these.
            (before.partition_values, before.size) = (file.partition_values.clone(), file.size);
            let (was, is) = (self.deleted_rows(&before).await?, self.deleted_rows(&file).await?);
            let sides =
                [(&mut found.gone, before, &is - &was), (&mut found.came, file, &was - &is)];
            for (side, file, rows) in sides.into_iter().filter(|(.., rows)| !rows.is_empty()) {
                side.push(FileRows { file, positions: Some(rows) });
            }
        }
        found.gone.extend(unpaired.into_values().flatten().map(FileRows::all));
        Ok(found)
    }

    pub async fn deleted_rows(&self, file: &FileEntry) -> Result<RoaringTreemap> {
        let Some(vector) = &file.deletion_vector else { return Ok(RoaringTreemap::new()) };
        vector.load(&self.log.storage, self.root(), &self.root().resolve(&file.path)?).await
    }

    async fn require(&self, difference: &Difference) -> Result<()> {
        let files = difference.files().map(|file| (&*file.path, file.deletion_vector.as_ref()));
        require_files(&self.log.storage, self.root(), files.collect()).await
    }

    fn key_of(&self, file: &FileEntry) -> String {
        file_key(self.root(), &file.path, file.deletion_vector.as_ref()).into_owned()
    }
}
