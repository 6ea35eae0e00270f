//! A Hive Metastore as the catalog. It makes, moves and deletes managed tables' folders itself.

mod buckets;
mod changes;
mod folders;
mod functions;
mod keys;
mod partitions;
mod read;
mod settings;
mod write;

use async_trait::async_trait;
use limno_hive::metastore::fields::{database, partition, serde, storage, table};
use limno_hive::metastore::{Metastore, Record, Value, user};
use limno_hive::{hadoop_location, partition_name};
use limno_plan::{Database, DatabaseChange, Kind, OwnerKind, PropertyChange, StoredFunction};
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Logged, Result};

pub use self::keys::is_reserved;
use crate::entries::{Entry, Partition};
use crate::names::{DEFAULT_CATALOG, FullName};
use crate::store::{Catalog, Occupant, OpenedTable, Partitions, gone, not_empty};

const OWNED_BY_A_USER: i32 = OwnerKind::User as i32;

#[derive(Debug)]
pub struct Remote(pub Metastore);

/// The metastore has its keys in lower case.
fn names(keys: &[String], partitions: &[Vec<String>]) -> Vec<String> {
    let keys = Vec::from_iter(keys.iter().map(|key| key.to_lowercase()));
    partitions.iter().map(|values| partition_name(&keys, values)).collect()
}

impl Remote {
    fn record(&self, name: &FullName) -> Result<Record> {
        self.0.table(&name.database, &name.name)?.ok_or_else(|| gone(name))
    }

    fn alter(&self, name: &FullName, record: Record) -> Result<()> {
        Ok(self.0.alter_table(&name.database, &name.name, record, false)?)
    }
}

/// Where Hive has a table, and where Spark has it if it is a data source.
fn places(record: &Record) -> (Option<&str>, Option<String>) {
    let stored = record.record(table::STORAGE);
    let options = stored
        .and_then(|stored| stored.record(storage::SERDE))
        .map(|serde| serde.pairs(serde::PARAMETERS));
    (
        stored.and_then(|stored| stored.text(storage::LOCATION)),
        options.and_then(|mut options| options.remove(keys::PATH)),
    )
}

#[async_trait]
impl Catalog for Remote {
    fn name(&self) -> &str {
        DEFAULT_CATALOG
    }

    fn partition_lists(&self) -> Option<&dyn Partitions> {
        Some(self)
    }

    async fn databases(&self) -> Result<Vec<String>> {
        let mut all = self.0.databases()?;
        all.sort();
        Ok(all)
    }

    async fn find_database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.0.database(name)?.map(|record| Database {
            comment: record.text(database::DESCRIPTION).map(str::to_owned),
            location: record.text(database::LOCATION).map(str::to_owned),
            properties: record.pairs(database::PARAMETERS),
            owner: record.text(database::OWNER).map(str::to_owned),
        }))
    }

    async fn folder(&self, database: &str) -> Result<Location> {
        let none = || {
            Error::statement(format!(
                "the database `{database}` has no folder. Give the table a LOCATION"
            ))
        };
        Ok(hadoop_location(&self.database(database).await?.location.ok_or_else(none)?)?)
    }

    async fn create_database(&self, name: &str, new: &Database) -> Result<bool> {
        let location =
            new.location.as_deref().map(hadoop_location).transpose()?.map(|folder| folder.to_uri());
        let record = Record::default()
            .with(database::NAME, name)
            .with_optional(database::DESCRIPTION, new.comment.as_deref())
            .with_optional(database::LOCATION, location.as_deref())
            .with(database::PARAMETERS, &new.properties)
            .with(database::OWNER, user().as_str())
            .with(database::OWNER_TYPE, Value::I32(OWNED_BY_A_USER));
        Ok(self.0.create_database(record)?)
    }

    async fn alter_database(&self, name: &str, change: &DatabaseChange) -> Result<()> {
        self.change_database(name, change)
    }

    async fn drop_database(&self, name: &str, cascade: bool) -> Result<Vec<Location>> {
        let tables = self.0.tables(name)?;
        if !cascade && !tables.is_empty() {
            return Err(not_empty(self.name(), name));
        }
        for (table, _) in tables {
            self.drop_entry(&FullName::new(self.name(), name, &table)).await?;
        }
        Ok(self.0.drop_database(name, cascade).map(|()| Vec::new())?)
    }

    async fn names(&self, database: &str) -> Result<Vec<(String, Kind)>> {
        let mut all = self.0.tables(database)?;
        if all.is_empty() {
            self.database(database).await?;
        }
        all.sort();
        let kind =
            |table_type: &str| if read::is_view(table_type) { Kind::View } else { Kind::Table };
        Ok(all.into_iter().map(|(name, table_type)| (name, kind(&table_type))).collect())
    }

    async fn entry(&self, name: &FullName) -> Result<Option<Entry>> {
        self.0
            .table(&name.database, &name.name)?
            .map(|record| read::entry(name, &record))
            .transpose()
    }

    async fn create(
        &self,
        name: &FullName,
        entry: &Entry,
        partitions: &[Partition],
    ) -> Result<bool> {
        self.database(&name.database).await?;
        if !self.0.create_table(write::new_table(name, entry)?)? {
            return Ok(false);
        }
        let Entry::Hive(stored) = entry else { return Ok(true) };
        let add = || self.add_to(OpenedTable { name, stored }, partitions);
        let added = match add() {
            // A reader that finds the table's first swap waiting adds them too.
            Err(error) if error.kind() == ErrorKind::Conflict => {
                tracing::debug!(%error, "a new table's partitions are added again");
                add()
            }
            added => added,
        };
        if let Err(error) = added {
            // With only some of its partitions, it would give wrong answers.
            let withdrawn = self.withdraw(OpenedTable { name, stored }).await;
            withdrawn.ok_or_warn("a table that lacks some partitions stays in the metastore");
            return Err(error);
        }
        Ok(true)
    }

    async fn replace(&self, name: &FullName, read: Option<&Entry>, entry: &Entry) -> Result<()> {
        let old = self.record(name)?;
        if !read::entry(name, &old)?.yields_to(entry, read) {
            return Err(gone(name));
        }
        let (new, is_partitioned) =
            (write::defined(old.clone(), entry)?, !old.records(table::PARTITION_KEYS).is_empty());
        let columns = |record: &Record| {
            record.record(table::STORAGE).map(|stored| stored.records(storage::COLUMNS))
        };
        let cascade = is_partitioned && columns(&old) != columns(&new);
        Ok(self.0.alter_table(&name.database, &name.name, new, cascade)?)
    }

    async fn alter_view(&self, name: &FullName, change: &PropertyChange) -> Result<()> {
        self.change_view(name, change)
    }

    async fn relocate(&self, name: &FullName, was: &Entry, root: &Location) -> Result<()> {
        self.move_table(name, was, root)
    }

    async fn rename(&self, from: &FullName, to: &FullName) -> Result<bool> {
        let folder = self.folder(&to.database).await?.join(&to.name).to_uri();
        if self.0.table(&to.database, &to.name)?.is_some() {
            return Ok(false);
        }
        let mut record = self
            .record(from)?
            .with(table::NAME, to.name.as_str())
            .with(table::DATABASE, to.database.as_str());
        let (location, path) = places(&record);
        let path_follows = location.is_some() && location == path.as_deref();
        // Spark's path must move with the folder, in the same step if that can be foreseen.
        if path_follows && record.text(table::TYPE) == Some("MANAGED_TABLE") {
            record = write::with_path(record, &folder);
        }
        let outside = match folders::moves_folders(&record) {
            true => self.outside_partitions(from, &record, None)?,
            false => Vec::new(),
        };
        let old_path = places(&record).0.map(hadoop_location).transpose()?;
        self.alter(from, record)?;
        // The metastore replaces the old path wherever it is in a location, so that for it
        // `/wh/sales_2020` moves along with `/wh/sales`.
        let misplaced = outside.into_iter().filter(|found| {
            let text = found.record(partition::STORAGE).and_then(|sd| sd.text(storage::LOCATION));
            let folder = text.and_then(|text| hadoop_location(text).ok());
            folder.zip(old_path.as_ref()).is_some_and(|(folder, old)| {
                folder != *old && folder.to_string().contains(&*old.path().to_string_lossy())
            })
        });
        let restored = misplaced.map(|found| {
            found
                .with(partition::DATABASE, to.database.as_str())
                .with(partition::TABLE, to.name.as_str())
        });
        self.0.alter_partitions(&to.database, &to.name, &Vec::from_iter(restored))?;
        if path_follows {
            let renamed = self.record(to)?;
            if let (Some(location), Some(path)) = places(&renamed)
                && location != path
            {
                self.alter(to, write::with_path(renamed.clone(), location))?;
            }
        }
        Ok(true)
    }

    async fn drop_entry(&self, name: &FullName) -> Result<Vec<Location>> {
        if let Some(record) = self.0.table(&name.database, &name.name)? {
            self.release_outside(name, &record, None)?;
        }
        Ok(self.0.drop_table(&name.database, &name.name, true).map(|()| Vec::new())?)
    }

    async fn withdraw(&self, table: OpenedTable<'_>) -> Result<()> {
        self.record_of(table)?;
        Ok(self.0.drop_table(&table.name.database, &table.name.name, false)?)
    }

    async fn function_names(&self, database: &str) -> Result<Vec<String>> {
        self.database(database).await?;
        let mut all = self.0.function_names(database)?;
        all.sort();
        Ok(all)
    }

    async fn function(&self, name: &FullName) -> Result<Option<StoredFunction>> {
        let record = self.0.function(&name.database, &name.name)?;
        record.map(|record| functions::read(name, &record)).transpose()
    }

    async fn create_function(
        &self,
        name: &FullName,
        function: &StoredFunction,
        replaces: bool,
    ) -> Result<bool> {
        self.database(&name.database).await?;
        let record = functions::record(name, function)?;
        // To alter a function leaves its resources as they were, and those are all that it has.
        if replaces {
            self.drop_function(name).await?;
        }
        Ok(self.0.create_function(record)?)
    }

    async fn drop_function(&self, name: &FullName) -> Result<bool> {
        Ok(self.0.function(&name.database, &name.name)?.is_some()
            && self.0.drop_function(&name.database, &name.name)?)
    }

    async fn occupants(&self, folder: &Location) -> Result<Vec<Occupant>> {
        self.tables_around(folder).await
    }

    async fn folders_within(&self, root: &Location) -> Result<Vec<Location>> {
        self.search_all(&root.canonical())
    }

    fn calls(&self) -> u64 {
        self.0.calls()
    }
}
