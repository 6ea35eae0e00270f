//! Opens the tables of one statement, each once, so that it sees one snapshot of each.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use limno_delta::Snapshot;
use limno_index::{FileIndex, ParquetFiles};
use limno_storage::{Location, Storage};

use super::{Catalog, Entry, FullName, Table};
use crate::error::{Error, Result};
use crate::files::{self, Destination, Format, ReadOptions};
use crate::settings::{Settings, Shortcut};
use crate::sql::{Relation, quote_always};

#[derive(Clone, Copy, Debug)]
pub(crate) enum AsOf {
    Version(u64),
    Micros(i64),
}

#[derive(Clone, PartialEq)]
enum Key {
    /// With no version, the newest.
    Delta(Location, Option<u64>),
    Parquet(Location),
}

pub(crate) struct Tables {
    pub(crate) storage: Storage,
    settings: Settings,
    entries: Mutex<Vec<(FullName, Option<Entry>)>>,
    opened: Mutex<Vec<(Key, Arc<Table>)>>,
    texts: Mutex<Vec<(String, Relation)>>,
}

impl Tables {
    pub(crate) fn new(storage: Storage, settings: Settings) -> Self {
        let (entries, opened, texts) = Default::default();
        Self { storage, settings, entries, opened, texts }
    }

    pub(crate) fn entry(&self, catalog: &Catalog, name: &FullName) -> Result<Option<Entry>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, entry)) = entries.iter().find(|(other, _)| other == name) {
            return Ok(entry.clone());
        }
        let entry = catalog.read(|records| records.entry(name))?;
        entries.push((name.clone(), entry.clone()));
        Ok(entry)
    }

    pub(crate) fn opened(&self) -> Vec<Arc<Table>> {
        let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened.iter().map(|(_, table)| table.clone()).collect()
    }

    /// Opens `` format.`path` ``.
    pub(crate) async fn by_path(
        &self,
        format: &str,
        path: &str,
        as_of: Option<AsOf>,
    ) -> Result<Arc<Table>> {
        match (format, as_of) {
            ("delta", _) => self.delta(path, as_of).await,
            ("parquet", None) => self.open(Key::Parquet(Location::parse(path)?.canonical())).await,
            ("parquet", Some(_)) => Err(Error::statement(
                "Parquet files have no versions: time travel needs a Delta table",
            )),
            _ => Err(Error::unsupported(format!("the {format} format"))),
        }
    }

    /// Opens CSV, JSON or Parquet files.
    pub(crate) async fn files(
        &self,
        path: &str,
        options: &ReadOptions,
        into: Option<&Destination>,
    ) -> Result<Relation> {
        if options.format == Format::Parquet {
            let table = self.by_path("parquet", path, None).await?;
            return Relation::of_table(table.scan_name(), table);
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

    async fn delta(&self, path: &str, mut as_of: Option<AsOf>) -> Result<Arc<Table>> {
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
                let newest = self.open(Key::Delta(root.clone(), None)).await?;
                Some(newest.delta("time travel")?.version_at(micros).await?)
            }
        };
        self.open(Key::Delta(root, version)).await
    }

    async fn open(&self, key: Key) -> Result<Arc<Table>> {
        let lock = || self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, table)) = lock().iter().find(|(other, _)| *other == key) {
            table.uses.fetch_add(1, Relaxed);
            return Ok(table.clone());
        }
        let (storage, zone) = (self.storage.scoped(), &self.settings.time_zone);
        let (format, index, snapshot): (_, Arc<dyn FileIndex>, _) = match key.clone() {
            Key::Delta(root, version) => {
                let snapshot =
                    Arc::new(Snapshot::open(storage.clone(), root, version, zone).await?);
                ("delta", snapshot.clone(), Some(snapshot))
            }
            Key::Parquet(root) => {
                ("parquet", Arc::new(ParquetFiles::open(storage.clone(), root, zone).await?), None)
            }
        };
        let table = Arc::new(Table {
            name: format!("{format}.{}", quote_always(&index.root().to_string())),
            index,
            snapshot,
            storage,
            prunes: self.settings.allows(Shortcut::Pruning),
            is_pinned: matches!(key, Key::Delta(_, Some(_))),
            uses: AtomicUsize::new(1),
            accesses: Mutex::default(),
        });
        lock().push((key, table.clone()));
        Ok(table)
    }
}
