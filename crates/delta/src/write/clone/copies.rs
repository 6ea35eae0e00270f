//! Brings an original's data files and deletion vectors into a clone, as copies or by their paths.
//!
//! A copy has a new name, so that a rival or a failed attempt never writes or deletes the same file.
//! A tag on its entry says what it is a copy of. Users' tables hold that tag, so a change needs a
//! new version of it. A tag that is not understood costs only another copy.

use std::io::Write;

use futures::{StreamExt, TryStreamExt, stream};
use limno_index::{DeletionVector, VectorFile};
use limno_storage::{
    Error, ErrorKind, FileKind, IfPresent, Location, NewFile, Result, write_failed,
};
use roaring::RoaringTreemap;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Depth, Original, Pair, logged_path};
use crate::log::FileEntry;
use crate::write::manifests::partition_levels;
use crate::write::{Aside, Transaction};

const COPY_TAG: &str = "limno.copyOf";
const TAG_VERSION: u32 = 1;
/// Each file under way has this much in memory.
const PART_BYTES: u64 = 8 << 20;
const MOST_AT_ONCE: usize = 8;
/// The vectors of so many data files share one file.
const FILES_IN_BATCH: usize = 256;
/// The longest name that file systems take.
const NAME_BYTES: usize = 255;

/// What the clone does for one file of the original.
struct Brought {
    entry: FileEntry,
    /// Its deleted rows, if they need a vector in the clone's folder.
    unstored: Option<RoaringTreemap>,
    held: Option<FileEntry>,
    is_copied: bool,
}

pub(in crate::write) fn mark_of(file: &FileEntry) -> Option<&str> {
    file.tags.as_ref()?.get(COPY_TAG)?.as_deref()
}

/// The size and the time tell apart the files that have had one name, as Hive's often do.
pub(super) fn copy_mark(original: &Original, file: &FileEntry) -> String {
    let (size, time) = (file.bytes(), file.modification_time.unwrap_or(0));
    let digits = digest(&format!("{}\n{}\n{size}\n{time}", original.identity, file.path));
    format!("{TAG_VERSION}:{digits}")
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

impl Transaction {
    /// Gives the number of data files that it copied, and their bytes.
    pub(super) async fn bring_files(
        &mut self,
        original: &Original,
        pairs: Vec<Pair<'_>>,
        depth: Depth,
    ) -> Result<(u64, u64)> {
        let at_once = original.root.concurrency().max(self.log.root.concurrency());
        let (mut pairs, mut files, mut bytes) = (pairs.into_iter().peekable(), 0, 0_u64);
        while pairs.peek().is_some() {
            let batch = pairs.by_ref().take(FILES_IN_BATCH);
            let jobs = Vec::from_iter(batch.map(|pair| self.bring(original, pair, depth)));
            let mut batch: Vec<Brought> =
                stream::iter(jobs).buffered(at_once.min(MOST_AT_ONCE)).try_collect().await?;
            self.store_vectors(&mut batch).await?;
            for Brought { entry, held, is_copied, .. } in batch {
                if is_copied {
                    (files, bytes) = (files + 1, bytes.saturating_add(entry.bytes()));
                }
                self.put_in_place(entry, held);
            }
        }
        Ok((files, bytes))
    }

    /// Logs only what differs from the entry that the clone has.
    fn put_in_place(&mut self, entry: FileEntry, held: Option<FileEntry>) {
        match held {
            Some(held) if held.deletion_vector == entry.deletion_vector => {
                let lacks_ids = self.tracks_rows() && held.base_row_id.is_none();
                if lacks_ids || held.stats != entry.stats {
                    self.restated.push(entry);
                }
            }
            held => {
                self.removed.extend(held);
                self.added.push(entry);
            }
        }
    }

    async fn bring(&self, original: &Original, pair: Pair<'_>, depth: Depth) -> Result<Brought> {
        let mut entry =
            FileEntry { base_row_id: None, default_row_commit_version: None, ..pair.file.clone() };
        let is_copied = pair.held.is_none() && depth == Depth::Deep;
        if let Some(held) = &pair.held {
            entry = FileEntry { stats: entry.stats, ..held.clone() };
        } else if is_copied {
            let copy = self.place_for_copy(pair.file);
            let mut file = self.log.storage.create(&copy).await?;
            self.pour(&pair.location, &mut file, &copy).await?;
            let (size, logged) = (self.staged.finish(file).await?, entry.bytes());
            if size != logged {
                let cause = format!("it has {size} bytes, and its table says {logged}");
                return Err(Error::corrupt(&pair.location, cause));
            }
            entry.path = logged_path(&copy, &self.log.root);
            let mark = Some(copy_mark(original, pair.file));
            entry.tags.get_or_insert_default().insert(COPY_TAG.to_owned(), mark);
        } else {
            entry.path = logged_path(&pair.location, &self.log.root);
        }
        let unstored;
        (entry.deletion_vector, unstored) = self.vector_for(original, &pair, depth).await?;
        Ok(Brought { entry, unstored, held: pair.held, is_copied })
    }

    /// The vector that the clone's entry can have as it is, or else the rows for a new one.
    async fn vector_for(
        &self,
        original: &Original,
        pair: &Pair<'_>,
        depth: Depth,
    ) -> Result<(Option<DeletionVector>, Option<RoaringTreemap>)> {
        let (storage, root) = (&self.log.storage, &self.log.root);
        let Some(wanted) = &pair.file.deletion_vector else { return Ok((None, None)) };
        let Some(stored) = wanted.location(&original.root, &pair.location)? else {
            return Ok((Some(wanted.clone()), None));
        };
        let held = pair.held.as_ref().and_then(|file| file.deletion_vector.as_ref());
        let held_at = held.map(|held| held.location(root, &pair.location)).transpose()?.flatten();
        // Spark's VACUUM deletes a vector in the table's folder that goes by an absolute path.
        let is_shared = depth == Depth::Shallow && !self.holds(&stored);
        let is_same = held_at.as_ref() == Some(&stored)
            && held.is_some_and(|held| held.offset == wanted.offset);
        if is_same && (is_shared || self.holds(&stored)) {
            return Ok((held.cloned(), None));
        }
        if is_shared {
            let (storage_type, path_or_inline_dv) = ("p".to_owned(), logged_path(&stored, root));
            let shared = DeletionVector { storage_type, path_or_inline_dv, ..wanted.clone() };
            return Ok((Some(shared), None));
        }
        let rows = wanted.load(storage, &original.root, &pair.location).await?;
        if let Some(held) = held.filter(|held| held.cardinality == wanted.cardinality)
            && held_at.is_none_or(|place| self.holds(&place))
        {
            match held.load(storage, root, &pair.location).await {
                Ok(same) if same == rows => return Ok((Some(held.clone()), None)),
                Err(cause) if !matches!(cause.kind, ErrorKind::NotFound | ErrorKind::Corrupt) => {
                    return Err(cause);
                }
                _ => {}
            }
        }
        Ok((None, Some(rows)))
    }

    async fn store_vectors(&self, batch: &mut [Brought]) -> Result<()> {
        if batch.iter().all(|brought| brought.unstored.is_none()) {
            return Ok(());
        }
        let mut vectors = VectorFile::new(Uuid::new_v4());
        for brought in batch {
            if let Some(rows) = brought.unstored.take() {
                brought.entry.deletion_vector = Some(vectors.append(rows)?);
            }
        }
        let location = self.log.root.join(&vectors.name());
        let mut file = self.log.storage.create(&location).await?;
        file.write_all(&vectors.bytes).map_err(|cause| write_failed(&location, &cause))?;
        self.staged.finish(file).await.map(drop)
    }

    fn place_for_copy(&self, file: &FileEntry) -> Location {
        let levels = partition_levels(&self.schema, file);
        let levels = levels.iter().take_while(|level| level.len() <= NAME_BYTES);
        let folder = levels.fold(self.log.root.clone(), |folder, level| folder.join(level));
        folder.join(&format!("part-{}.parquet", Uuid::new_v4()))
    }

    /// Copies the files that the new properties name in a hidden folder, and the old ones did not.
    /// They keep their names, so they stay if the commit fails, until VACUUM finds them.
    pub async fn clone_aside(&self, original: &Original, aside: &Aside) -> Result<()> {
        let kept = self.base.as_ref().and_then(|base| (aside.files)(base.metadata()));
        let (storage, kept) = (&self.log.storage, kept.unwrap_or_default());
        for path in (aside.files)(&self.metadata).unwrap_or_default() {
            let (from, to) = (original.root.join(&path), self.log.root.join(&path));
            let is_aside = to.parent() == Some(self.log.root.join(aside.folder));
            if !is_aside || kept.contains(&path) && storage.file_status(&to).await?.is_some() {
                continue;
            }
            if storage.file_status(&from).await?.is_none() {
                let lack = format!("{from} is missing, so the clone lacks what it remembered too");
                storage.warnings().add(lack);
                continue;
            }
            let mut file = storage.stage(&to).await?;
            self.pour(&from, &mut file, &to).await?;
            file.publish(IfPresent::Replace).await?;
        }
        Ok(())
    }

    /// Writes all of one file into another, a part at a time.
    async fn pour(&self, from: &Location, file: &mut NewFile, to: &Location) -> Result<()> {
        let storage = &self.log.storage;
        let size = storage.require(from, FileKind::Data).await?.size;
        for start in (0..size).step_by(PART_BYTES as usize) {
            let part = start..size.min(start.saturating_add(PART_BYTES));
            let bytes = storage.read_range(from, part, FileKind::Data).await?;
            file.write_all(&bytes).map_err(|cause| write_failed(to, &cause))?;
            // Local reads never wait, and the statement can be cancelled only while it waits.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
