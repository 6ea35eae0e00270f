//! Replays whole actions, a batch at a time: for checkpoints, and for the files that a write
//! changes.

use std::collections::VecDeque;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::json::LineDelimitedWriter;
use foldhash::{HashMap, HashSet};
use limno_index::FileIndex;
use limno_storage::{Error, Location, ParquetBatches, ParquetFile, Result};
use parquet::arrow::arrow_reader::RowSelection;

use super::add_rows::AddRows;
use super::file_key::file_key;
use crate::Snapshot;
use crate::log::{Action, FileEntry, parse_actions};

/// The actions that make up a version, other than its protocol and metadata.
pub(crate) struct Entries<'a> {
    snapshot: &'a Snapshot,
    /// If given, nothing but the adds of these paths is needed.
    only: Option<HashSet<String>>,
    files: VecDeque<Location>,
    parquet: Option<(ParquetFile, usize)>,
    batches: Option<ParquetBatches>,
    decided: HashSet<(Kind, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    File,
    App,
    Domain,
}

impl Snapshot {
    /// The log's entries for some live files, in the order of `paths`.
    pub async fn entries_of(&self, paths: &[&str]) -> Result<Vec<FileEntry>> {
        let key = |path| file_key(self.root(), path, None).into_owned();
        let wanted = HashSet::from_iter(paths.iter().map(|path| key(path)));
        let (count, mut found) = (wanted.len(), HashMap::default());
        let mut entries = Entries::new(self, Some(wanted));
        while found.len() < count
            && let Some(actions) = entries.next().await?
        {
            for action in actions {
                if let Action::Add(file) = action {
                    let path = file_key(self.root(), &file.path, None).into_owned();
                    found.entry(path).or_insert(file);
                }
            }
        }
        let twice = |path| {
            let log = format!("the log of {}", self.root());
            Error::corrupt(log, format!("{path} is live twice"))
        };
        paths.iter().map(|path| found.remove(&key(path)).ok_or_else(|| twice(path))).collect()
    }

    pub async fn live_entries(&self) -> Result<Vec<FileEntry>> {
        let (mut entries, mut live) = (Entries::new(self, None), Vec::new());
        while let Some(actions) = entries.next().await? {
            live.extend(actions.into_iter().filter_map(|action| match action {
                Action::Add(file) => Some(file),
                _ => None,
            }));
        }
        Ok(live)
    }
}

impl<'a> Entries<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, only: Option<HashSet<String>>) -> Self {
        let files = snapshot.log.newest_first(&snapshot.segment).into();
        Self { snapshot, only, files, parquet: None, batches: None, decided: HashSet::default() }
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Action>>> {
        let log = &self.snapshot.log;
        loop {
            if let Some((file, group)) = &mut self.parquet {
                if let Some(batch) = self.batches.as_mut().and_then(Iterator::next) {
                    let actions = decode(&batch?, file.location())?;
                    return self.reconcile(actions, false).map(Some);
                }
                if *group < file.footer().num_row_groups() {
                    let root = self.snapshot.root();
                    self.batches = Some(read_group(file, *group, root, self.only.as_ref()).await?);
                    *group += 1;
                    continue;
                }
            }
            let Some(file) = self.files.pop_front() else { return Ok(None) };
            (self.parquet, self.batches) = (None, None);
            if file.name().ends_with(".json") {
                let mut actions = log.actions(&file).await?;
                actions.reverse();
                return self.reconcile(actions, true).map(Some);
            }
            self.parquet = Some((log.open(&file, None).await?, 0));
        }
    }

    /// Keeps the actions that no newer one overrides. A checkpoint's own never override each other.
    fn reconcile(&mut self, actions: Vec<Action>, overrides: bool) -> Result<Vec<Action>> {
        let (root, mut kept) = (self.snapshot.root(), Vec::new());
        for mut action in actions {
            let key = match &action {
                Action::Add(file) | Action::Remove(file) => {
                    let path = file_key(root, &file.path, None);
                    if self.only.as_ref().is_some_and(|only| !only.contains(&*path)) {
                        continue;
                    }
                    (Kind::File, file_key(root, &file.path, file.deletion_vector.as_ref()).into())
                }
                Action::Txn(app) => (Kind::App, app.app_id.clone()),
                Action::DomainMetadata(domain) => (Kind::Domain, domain.domain.clone()),
                Action::Sidecar(sidecar) => {
                    let path = sidecar["path"].as_str().unwrap_or_default();
                    self.files.push_back(self.snapshot.log.file("_sidecars").resolve(path)?);
                    continue;
                }
                _ => continue,
            };
            if if overrides { self.decided.insert(key) } else { !self.decided.contains(&key) } {
                if let Action::Add(file) = &mut action {
                    self.complete(file);
                }
                kept.push(action);
            }
        }
        Ok(kept)
    }

    fn complete(&self, file: &mut FileEntry) {
        let parsed = file.stats_parsed.take().map(|json| json.get().to_owned());
        file.stats = file.stats.take().or(parsed.filter(|json| json.contains("\"numRecords\"")));
        // Null values are lost on the way from Parquet, and Spark expects every key.
        let (schema, values) =
            (self.snapshot.schema(), file.partition_values.get_or_insert_default());
        for column in schema.keys() {
            if !values.keys().any(|key| crate::log::is_key_of(key, column)) {
                values.insert(column.physical_name.clone(), None);
            }
        }
    }
}

async fn read_group(
    file: &ParquetFile,
    group: usize,
    root: &Location,
    only: Option<&HashSet<String>>,
) -> Result<ParquetBatches> {
    let leaves_where = |test: fn(&[String]) -> bool| -> Vec<usize> {
        (0..file.leaves().len()).filter(|&n| test(file.leaves()[n].path().parts())).collect()
    };
    let wanted = leaves_where(|path| {
        ["add", "remove", "txn", "domainMetadata", "sidecar"].contains(&path[0].as_str())
            && path.get(1).is_none_or(|field| field != "partitionValues_parsed")
    });
    let paths = leaves_where(|path| path == ["add", "path"]);
    let has_sidecars = leaves_where(|path| path == ["sidecar", "path"]).iter().any(|&leaf| {
        let group = file.footer().row_group(group);
        let nulls = group.column(leaf).statistics().and_then(|stats| stats.null_count_opt());
        nulls != Some(group.num_rows() as u64)
    });
    let Some(only) = only.filter(|_| !paths.is_empty() && !has_sidecars) else {
        return file.read(group, &wanted, None).await;
    };
    let mut chosen = Vec::new();
    for batch in file.read(group, &paths, None).await? {
        let paths = AddRows::new(&batch?, file.location())?.paths()?;
        let is_wanted = |path| only.contains(&*file_key(root, path, None));
        chosen.push(BooleanArray::from(Vec::from_iter(
            paths.iter().map(|path| path.is_some_and(is_wanted)),
        )));
    }
    file.read(group, &wanted, Some(RowSelection::from_filters(&chosen))).await
}

fn decode(batch: &RecordBatch, file: &Location) -> Result<Vec<Action>> {
    let mut writer = LineDelimitedWriter::new(Vec::new());
    writer.write(batch).map_err(|cause| Error::corrupt(file, cause))?;
    parse_actions(&String::from_utf8_lossy(&writer.into_inner()), file)
}
