//! Opens the tables of one statement, each once, so that it sees one snapshot of each.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::ScalarValue;
use limno_catalog::{Catalog, Entry, FullName, StoredHive};
use limno_delta::Snapshot;
use limno_functions::Typed;
use limno_hive::{Hints, HiveTable};
use limno_index::FileFormat;
use limno_storage::{ErrorKind, Location, Storage};
use limno_types::{Error, Result, quote_always, without_secrets};

use super::guesses::Guesses;
use crate::files::{self, Destination, Format, ReadOptions};
use crate::relation::Relation;
use crate::scan::table_rows;
use crate::settings::{Settings, Shortcut};
use crate::table::{Delta, Hive, HiveEntry, Table, TableFormat};

#[derive(Clone, Copy, Debug)]
pub enum AsOf {
    Version(u64),
    Micros(i64),
}

#[derive(Clone, PartialEq)]
enum Key {
    /// With no version, the newest.
    Delta(Location, Option<u64>),
    Files(Location, FileFormat, Hints),
    Hive(FullName),
}

pub struct Tables {
    pub storage: Storage,
    pub guesses: Guesses,
    pub(crate) settings: Settings,
    entries: Mutex<HashMap<FullName, Option<Entry>>>,
    opened: Mutex<Vec<(Key, Arc<Table>)>>,
    texts: Mutex<Vec<(String, Relation)>>,
    paths: Mutex<Vec<String>>,
    definitions: Mutex<BTreeSet<String>>,
}

impl Tables {
    pub fn new(storage: Storage, settings: Settings) -> Self {
        let (guesses, entries, opened, texts, paths, definitions) = Default::default();
        Self { storage, guesses, settings, entries, opened, texts, paths, definitions }
    }

    /// The first answer for a name holds for the whole statement.
    pub async fn entry(&self, catalog: &dyn Catalog, name: &FullName) -> Result<Option<Entry>> {
        let lock = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = lock().get(name) {
            return Ok(entry.clone());
        }
        let entry = catalog.entry(name).await?;
        Ok(lock().entry(name.clone()).or_insert(entry).clone())
    }

    pub fn opened(&self) -> Vec<Arc<Table>> {
        let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened.iter().map(|(_, table)| table.clone()).collect()
    }

    /// Those that [`Self::files`] was given.
    pub fn paths(&self) -> Vec<String> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Takes all that says what a view or a SQL function means, as the statement expands it.
    pub fn note_definition(&self, text: String) {
        self.definitions.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    pub fn definitions(&self) -> BTreeSet<String> {
        self.definitions.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Opens `` format.`path` ``.
    pub async fn by_path(
        &self,
        format: &str,
        path: &str,
        as_of: Option<AsOf>,
    ) -> Result<Arc<Table>> {
        match (Format::named(format), as_of) {
            _ if format == "delta" => self.delta(path, as_of).await,
            (None, _) => Err(Error::unsupported(format!("the {format} format"))),
            (Some(Format::Text | Format::Binary), None) => Err(Error::statement(format!(
                "{format} files are no table, and can only be queried"
            ))),
            (Some(format), None) => {
                self.folders(path, &ReadOptions::new(format, &self.settings)).await
            }
            (Some(_), Some(_)) => Err(no_versions()),
        }
    }

    /// Opens files that have an index: Parquet, ORC and Hive's text.
    pub async fn folders(&self, path: &str, options: &ReadOptions) -> Result<Arc<Table>> {
        self.discover(path, options.file_format()?, options.hints_at(&self.storage, path).await?)
            .await
    }

    /// Opens the tree of folders at a path.
    pub async fn discover(
        &self,
        path: &str,
        format: FileFormat,
        hints: Hints,
    ) -> Result<Arc<Table>> {
        let root = Location::parse(path)?.canonical();
        let name = format!("{}.{}", format.name(), quote_always(&root.to_string()));
        let key = Key::Files(root.clone(), format.clone(), hints.clone());
        if let Some(table) = self.find(&key) {
            return Ok(table);
        }
        // With other options it is other rows, which plans must be able to tell apart.
        let twins = self.opened().iter().filter(|table| table.name.starts_with(&name)).count();
        let name = if twins > 0 { format!("{name} ({})", twins + 1) } else { name };
        let storage = self.storage.scoped();
        let files = Arc::new(HiveTable::discover(storage.clone(), root, format, &hints).await?);
        Ok(self.keep(key, self.table(name, Arc::new(Hive { files, entry: None }), storage)))
    }

    /// Opens a catalog's Hive table. Nothing is read yet.
    pub fn hive(
        &self,
        catalog: &Arc<dyn Catalog>,
        name: FullName,
        stored: StoredHive,
        as_of: Option<AsOf>,
    ) -> Result<Arc<Table>> {
        let key = as_of.map_or(Ok(Key::Hive(name.clone())), |_| Err(no_versions()))?;
        if let Some(table) = self.find(&key) {
            return Ok(table);
        }
        let storage = self.storage.scoped();
        let files =
            Arc::new(stored.open(catalog, &name, storage.clone(), &self.settings.time_zone)?);
        let shown = name.to_string();
        let entry = Some(HiveEntry { catalog: catalog.clone(), name, stored });
        Ok(self.keep(key, self.table(shown, Arc::new(Hive { files, entry }), storage)))
    }

    /// Opens files of any format but Delta.
    pub async fn files(
        &self,
        path: &str,
        options: &ReadOptions,
        into: Option<&Destination>,
    ) -> Result<Relation> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
        if options.format.has_index() {
            let table = self.folders(path, options).await?;
            let rows = table_rows(table.scan_name(), table)?;
            return with_nothing_rescued(rows, options.rescued_column());
        }
        // After a wrong guess the statement starts again, and a pipe can be read only once.
        if !self.guesses.hold().await {
            return Err(Error::new(
                ErrorKind::Conflict,
                "a table changed while it was being opened",
            ));
        }
        let lock = || self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{path} {options:?} {into:?}");
        if let Some((_, relation)) = lock().iter().find(|(other, _)| *other == key) {
            return Ok(relation.clone());
        }
        let name = format!("{} ({})", quote_always(path), lock().len() + 1);
        let relation = files::open(&self.storage, name, path, options, into).await?;
        lock().push((key, relation.clone()));
        Ok(relation)
    }

    /// Opens the Delta table at a path.
    pub async fn delta(&self, path: &str, mut as_of: Option<AsOf>) -> Result<Arc<Table>> {
        let mut root = Location::parse(path)?;
        // Delta's `path@v3` names a version, unless a folder really is called that.
        if let Some((folder, version)) = path.rsplit_once("@v")
            && let Ok(version) = version.parse()
            && self.storage.status(&root).await?.is_none()
        {
            if as_of.replace(AsOf::Version(version)).is_some() {
                return Err(Error::statement("the table's version is given twice. Keep one"));
            }
            root = Location::parse(folder)?;
        }
        let root = root.canonical();
        let version = match as_of {
            None => None,
            Some(AsOf::Version(version)) => Some(version),
            Some(AsOf::Micros(micros)) => {
                let newest = self.snapshot(root.clone(), None).await?;
                Some(newest.delta("time travel")?.version_at(micros).await?)
            }
        };
        self.snapshot(root, version).await
    }

    /// An open Delta table, at this version.
    pub async fn version_of(&self, table: &Arc<Table>, version: u64) -> Result<Arc<Table>> {
        match table.format.version() == Some(version) {
            true => Ok(table.clone()),
            false => self.snapshot(table.index.root().clone(), Some(version)).await,
        }
    }

    /// The newest version of a Delta table, for a statement that makes several commits.
    pub async fn reopened(&self, table: &Table) -> Result<Arc<Table>> {
        let (storage, root) = (self.storage.scoped(), table.index.root().clone());
        let newest = Snapshot::open(storage.clone(), root, None, &self.settings.time_zone).await?;
        if newest.metadata().id.as_deref() != table.format.id() {
            return Err(Error::new(ErrorKind::Conflict, "the table was dropped meanwhile"));
        }
        Ok(self.table(table.name.clone(), Arc::new(Delta(newest.into())), storage).into())
    }

    async fn snapshot(&self, root: Location, version: Option<u64>) -> Result<Arc<Table>> {
        let (key, storage) = (Key::Delta(root.clone(), version), self.storage.scoped());
        if let Some(table) = self.find(&key) {
            return Ok(table);
        }
        let name = format!("delta.{}", quote_always(&root.to_string()));
        let time_zone = &self.settings.time_zone;
        let guessed = match version {
            Some(_) => None,
            None => self.guesses.newest(&storage, &root, time_zone).await,
        };
        let snapshot = Arc::new(match guessed {
            Some(snapshot) => snapshot,
            None => Snapshot::open(storage.clone(), root, version, time_zone).await?,
        });
        let table = self.table(name, Arc::new(Delta(snapshot)), storage);
        Ok(self.keep(key, Table { is_pinned: version.is_some(), ..table }))
    }

    pub async fn delete_folders(&self, folders: Vec<Location>) -> Result<()> {
        for folder in folders {
            self.storage.delete_tree(&folder).await?;
        }
        Ok(())
    }

    fn find(&self, key: &Key) -> Option<Arc<Table>> {
        let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, table) = opened.iter().find(|(other, _)| other == key)?;
        table.uses.fetch_add(1, Relaxed);
        Some(table.clone())
    }

    fn table(&self, name: String, format: Arc<dyn TableFormat>, storage: Storage) -> Table {
        Table {
            prunes: self.settings.allows(Shortcut::Pruning),
            ..Table::new(name, format, storage)
        }
    }

    fn keep(&self, key: Key, table: Table) -> Arc<Table> {
        let (format, version) = (table.format.name(), table.format.version());
        tracing::debug!(table = without_secrets(&table.name), format, version, "opened a table");
        let table = Arc::new(table);
        self.opened.lock().unwrap_or_else(PoisonError::into_inner).push((key, table.clone()));
        table
    }
}

/// In a file that has types, a value that does not fit is an error, so the column is always NULL.
fn with_nothing_rescued(rows: Relation, column: Option<&str>) -> Result<Relation> {
    let is_new = |name: &&str| !rows.names.iter().any(|own| own.eq_ignore_ascii_case(name));
    let Some(name) = column.filter(is_new) else { return Ok(rows) };
    let values = rows.values().into_iter().chain([Typed::constant(ScalarValue::Utf8View(None))]);
    rows.project(values.collect(), [&rows.names[..], &[name.to_owned()]].concat())
}

fn no_versions() -> Error {
    Error::statement("these files have no versions: time travel needs a Delta table")
}
