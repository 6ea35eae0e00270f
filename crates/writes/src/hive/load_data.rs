//! LOAD DATA, which makes files part of a table as they are.
//!
//! The files are copied into the staging folder, and swapped in. Those that are to be moved are
//! deleted only then, so a statement that dies has lost none. Until they are, a receipt keeps the
//! next statement from loading them again.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt};
use limno_catalog::{StoredHive, StoredTable};
use limno_delta::check_unborrowed;
use limno_hive::swap::{Receipt, Staging};
use limno_hive::{StoredFile, file_stem, name_end};
use limno_index::{is_hidden, matching_paths, refuse_delta_table};
use limno_plan::LoadData;
use limno_storage::{ErrorKind, FileKind, Location, Storage, at_once, write_failed};
use limno_types::{Error, Result, class};

use super::directory::{is_warehouse, other_warehouse};
use super::inferred::unlisted_rows;
use super::insert::Mode;
use super::load::{self, Staged};
use super::places::{real, table_around};
use super::spec::Spec;
use super::{Target, Values, usual};
use crate::rows::expressions::null;
use crate::rows::new_rows::rows_from;
use crate::rows::partition_spec::fixed_keys;
use crate::rows::shape::{Fields, Shape, Value};

const PART_BYTES: u64 = 8 << 20;

impl Target<'_> {
    pub(super) async fn load_data(&self, load: &LoadData) -> Result<()> {
        self.check_writable()?;
        if self.stored.is_data_source {
            return Err(Error::statement(format!(
                "LOAD DATA needs a table that is STORED AS a format, and {} has USING. Use \
                 INSERT INTO … SELECT from the files",
                self.name
            )));
        }
        self.context.runs_locally("run LOAD DATA");
        let values = self.whole_spec(&load.spec).await?;
        self.version().await?;
        let mut sources = sources(self.storage(), &load.path).await?;
        if !load.is_local {
            self.check_movable(&sources).await?;
        }
        // Those of the table's own that are not in the way are moved by the swap itself.
        let (folder, mut inside) = (real(&self.folder_for(&values).await?), Vec::new());
        if !load.is_local && self.finish_earlier(&folder, &mut sources).await? && sources.is_empty()
        {
            return Ok(());
        }
        if !load.is_local && !load.overwrite {
            sources.retain(|file| file.location.parent().as_ref() != Some(&folder));
        }
        for file in sources.iter().filter(|file| file.size > 0) {
            self.hive.check_format(file).await?;
        }
        if !load.is_local {
            let root = real(self.root());
            let is_own = |file: &mut StoredFile| {
                file.location.is_within(&root)
                    && !(load.overwrite && file.location.is_within(&folder))
            };
            let own = sources.extract_if(.., is_own);
            inside.extend(own.map(|file| self.root().join(&file.location.relative_to(&root))));
        }
        let (mut staging, mut receipt) = (Staging::new(self.storage(), self.root()), None);
        let swapped = async {
            let written = match self.stored.buckets {
                Some(_) if !inside.is_empty() => {
                    return Err(Error::unsupported("moving files within a bucketed table"));
                }
                Some(_) => self.bucketed(load, &sources, &staging).await?.1,
                None => {
                    inside.extend(copy_all(self.storage(), &sources, &staging.folder).await?);
                    BTreeMap::from([(values.clone(), inside)])
                }
            };
            let staged = written.values().flatten().find(|file| file.is_within(&staging.folder));
            if let Some(arrival) = staged.filter(|_| !load.is_local) {
                if !load.overwrite {
                    self.check_unloaded(&folder, &sources).await?;
                }
                receipt =
                    Some(Receipt::write(self.storage(), self.root(), arrival, &sources).await?);
            }
            let spec = Spec(values.into_iter().map(Some).collect());
            let mode = if load.overwrite { Mode::Overwrite } else { Mode::Append };
            self.swap_in(&mut staging, written, &spec, mode).await
        };
        let swapped = swapped.await;
        if let Some(void) = receipt.take_if(|_| !self.may_have_swapped.load(Relaxed)) {
            void.discard(self.storage()).await;
        }
        staging.end().await;
        swapped?;
        if !load.is_local {
            delete_loaded(self.storage(), &sources).await?;
        }
        if let Some(receipt) = receipt {
            receipt.discard(self.storage()).await;
        }
        Ok(())
    }

    /// Deletes those of the `sources` that an earlier statement has loaded into a partition's
    /// folder, and takes them off the list. False if there are none.
    async fn finish_earlier(
        &self,
        folder: &Location,
        sources: &mut Vec<StoredFile>,
    ) -> Result<bool> {
        let (storage, count) = (self.storage(), sources.len());
        for receipt in Receipt::all_in(storage, self.root(), folder).await? {
            let left = unchanged(storage, &receipt.sources).await?;
            let loaded = Vec::from_iter(sources.extract_if(.., |it| left.contains(&it.location)));
            delete_loaded(storage, &loaded).await?;
            if loaded.len() == left.len() {
                receipt.discard(storage).await;
            }
        }
        Ok(sources.len() < count)
    }

    /// A conflict if a rival has loaded one of the files meanwhile. If one does so from here on, the
    /// swap is that.
    async fn check_unloaded(&self, folder: &Location, sources: &[StoredFile]) -> Result<()> {
        self.hive.start_watching().await?;
        // A receipt goes after its files, so it is looked for first.
        let mut loaded = HashSet::new();
        for receipt in Receipt::all_in(self.storage(), self.root(), folder).await? {
            loaded.extend(unchanged(self.storage(), &receipt.sources).await?);
        }
        let left = unchanged(self.storage(), sources).await?;
        let is_free = |file: &Location| left.contains(file) && !loaded.contains(file);
        if sources.iter().all(|it| is_free(&it.location)) { Ok(()) } else { Err(self.overtaken()) }
    }

    async fn folder_for(&self, values: &Values) -> Result<Location> {
        let existing = self.existing().await?;
        let spelled = existing.0.get(values).and_then(|all| all.get(..1)).unwrap_or_default();
        let listed = self.writable_folders(spelled).await?.pop();
        Ok(listed.unwrap_or_else(|| usual(self.stored, self.root(), values.clone()).location))
    }

    /// To move a file away would take rows from the table that has it.
    async fn check_movable(&self, sources: &[StoredFile]) -> Result<()> {
        let (root, mut folders) = (real(self.root()), Vec::new());
        folders.extend(sources.iter().filter_map(|file| file.location.parent()));
        folders.retain(|folder| !folder.is_within(&root));
        folders.dedup();
        for folder in &folders {
            if is_warehouse(folder) || other_warehouse(self.context, folder).await.is_some() {
                return Err(Error::statement(format!(
                    "the files in {folder} belong to a warehouse, and LOAD DATA would take them \
                     away. Use LOAD DATA LOCAL, which copies them"
                )));
            }
        }
        let files = Vec::from_iter(sources.iter().map(|file| file.location.clone()));
        check_unborrowed(self.storage(), &folders, &files).await?;
        match table_around(self.context, &folders).await? {
            None => Ok(()),
            Some((folder, table)) => Err(Error::statement(format!(
                "the files in {folder} belong to the table at {table}, and LOAD DATA would take \
                 them away. Use LOAD DATA LOCAL, which copies them, or INSERT INTO … SELECT"
            ))),
        }
    }

    /// The files are read as a table of their own, and their rows are dealt out to the buckets.
    async fn bucketed(
        &self,
        load: &LoadData,
        sources: &[StoredFile],
        staging: &Staging,
    ) -> Result<Staged> {
        let folder = staging.folder.join("loaded");
        copy_all(self.storage(), sources, &folder).await?;
        let mut copies = StoredHive {
            files: StoredTable { location: folder.to_string(), managed: false },
            partitioning: Vec::new(),
            ..self.stored.clone()
        };
        copies.columns.truncate(copies.columns.len().saturating_sub(self.keys().len()));
        let filled = Vec::from_iter(0..copies.columns.len());
        let source = unlisted_rows(self.context, self.name, copies)?;

        let job = load::begin(self.context, self.write, self.gate, self.stored, staging)?;
        let (shape, mut fixed) =
            (Shape::of(&job.transaction)?, fixed_keys(self.table, &load.spec)?);
        fixed.sort_by_key(|(key, _)| *key);
        let keys = fixed.into_iter().map(|(_, value)| Value::given(value.unwrap_or_else(null)));
        let values = filled.iter().map(|_| Value::Absent).chain(keys).collect();
        let rows = rows_from(&job, &shape, &source, &filled, values, Fields::Positional).await?;
        load::finish(job, rows, self.stored, staging).await
    }
}

/// The files that a path, a folder or a glob names, without hidden ones. Their folders have their
/// links followed.
async fn sources(storage: &Storage, path: &str) -> Result<Vec<StoredFile>> {
    let pattern = Location::parse(path)?;
    let matches = match storage.status(&pattern).await? {
        Some(status) => vec![(pattern, Some(status))],
        None => matching_paths(storage, &pattern).await?,
    };
    if matches.is_empty() {
        let message = format!("LOAD DATA finds nothing at {path}. Check the path");
        return Err(
            Error::new(ErrorKind::NotFound, message).classed(class::LOAD_DATA_PATH_NOT_EXISTS)
        );
    }
    let mut found = Vec::new();
    for (matched, status) in matches {
        let is_file = status.is_some_and(|status| !status.is_folder);
        let Some(entries) = (if is_file { None } else { storage.list(&matched, "").await? }) else {
            let place = matched.parent().map(|folder| real(&folder).join(matched.name()));
            found.push((place.unwrap_or(matched), status));
            continue;
        };
        entries.iter().try_for_each(|entry| refuse_delta_table(&matched, entry))?;
        let folder = real(&matched);
        for entry in entries.iter().filter(|entry| !is_hidden(&entry.name)) {
            if entry.is_folder {
                return Err(Error::statement(format!(
                    "{matched} has the subfolder {}, and LOAD DATA takes only files. Name them \
                     with a glob",
                    entry.name
                )));
            }
            found.push((folder.join(&entry.name), entry.status));
        }
    }
    let mut files = Vec::new();
    for (location, status) in found {
        let status = match status {
            Some(status) => status,
            None => storage.require(&location, FileKind::Data).await?,
        };
        files.push(StoredFile::new(location, status));
    }
    Ok(files)
}

/// An empty file has no rows, and gets no copy.
async fn copy_all(
    storage: &Storage,
    files: &[StoredFile],
    folder: &Location,
) -> Result<Vec<Location>> {
    let files = files.iter().filter(|file| file.size > 0);
    let jobs =
        Vec::from_iter(files.map(|file| copy(storage.clone(), file.clone(), folder.clone())));
    let copies: Vec<_> = at_once(folder.concurrency(), jobs).boxed().try_collect().await?;
    if !copies.is_empty() {
        storage.sync_folder(folder).await?;
    }
    Ok(copies)
}

async fn copy(
    storage: Storage,
    file: StoredFile,
    folder: Location,
) -> limno_storage::Result<Location> {
    // Readers would pass over a name that only its end makes hidden.
    let name = Some(format!("{}-{}", file_stem(), name_end(file.location.name())));
    let location = folder.join(&name.filter(|name| !is_hidden(name)).unwrap_or_else(file_stem));
    let mut copy = storage.create(&location).await?;
    for start in (0..file.size).step_by(PART_BYTES as usize) {
        let part = start..file.size.min(start + PART_BYTES);
        let bytes = storage.read_range(&file.location, part, FileKind::Data).await?;
        copy.write_all(&bytes).map_err(|cause| write_failed(&location, &cause))?;
        tokio::task::yield_now().await;
    }
    if !is_unchanged(&storage, &file).await? {
        return Err(limno_storage::Error::statement(format!(
            "{} changed while it was being loaded. Wait until it is whole",
            file.location
        )));
    }
    let (location, _, syncing) = copy.finish()?;
    syncing.await.map(|()| location)
}

/// A store's listing may give a finer time than its answer for one file.
async fn is_unchanged(storage: &Storage, file: &StoredFile) -> limno_storage::Result<bool> {
    let unit = if file.location.is_local() { 1 } else { 1000 };
    let now = storage.file_status(&file.location).await?;
    Ok(now.is_some_and(|now| {
        now.size == file.size && now.modified_ms.abs_diff(file.modified_ms) < unit
    }))
}

async fn unchanged(storage: &Storage, files: &[StoredFile]) -> Result<HashSet<Location>> {
    let mut found = HashSet::new();
    for file in files {
        found.extend(is_unchanged(storage, file).await?.then(|| file.location.clone()));
    }
    Ok(found)
}

/// A file that has been written again since has rows that are not loaded, and stays.
async fn delete_loaded(storage: &Storage, files: &[StoredFile]) -> Result<()> {
    let deleted = async {
        for file in files {
            if is_unchanged(storage, file).await? {
                storage.delete(&file.location).await?;
            }
        }
        Ok(())
    };
    deleted.await.map_err(|cause: Error| {
        let message = format!(
            "the rows are loaded, but their files stay where they were too: {}. Run the statement \
             again, which only deletes them",
            cause.message()
        );
        Error::new(ErrorKind::System, message)
    })
}
