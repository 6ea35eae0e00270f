//! A Hive Metastore as the catalog. It makes, moves and deletes managed tables' folders itself.

mod keys;
mod read;
mod write;

use limno_hive::metastore::fields::{column, database, partition, serde, storage, table};
use limno_hive::metastore::{Metastore, Record, Value, user};
use limno_hive::{hadoop_location, partition_name, partition_values};
use limno_storage::Location;

pub(crate) use self::keys::is_reserved;
use super::store::{gone, no_database, not_empty};
use super::{Catalog, Database, Entry, FullName, Kind, Partition};
use crate::error::{Error, Result};

/// Hive's code for an owner who is a user.
const OWNED_BY_A_USER: i32 = 1;

#[derive(Debug)]
pub(crate) struct Remote(pub(crate) Metastore);

/// The metastore has its keys in lower case.
fn names(keys: &[String], partitions: &[Vec<String>]) -> Vec<String> {
    let keys = Vec::from_iter(keys.iter().map(|key| key.to_lowercase()));
    partitions.iter().map(|values| partition_name(&keys, values)).collect()
}

/// The metastore counts these anew whenever a record that lacks them is stored.
fn is_size(key: &str) -> bool {
    key.starts_with("numFiles") || key == "totalSize"
}

impl Remote {
    fn record(&self, name: &FullName) -> Result<Record> {
        self.0.table(&name.database, &name.name)?.ok_or_else(|| gone(name))
    }

    fn alter(&self, name: &FullName, record: Record) -> Result<()> {
        Ok(self.0.alter_table(&name.database, &name.name, record, false)?)
    }

    /// From each record that has one which `matters`.
    fn clear_statistics(
        &self,
        table: &FullName,
        keys: &[String],
        partitions: &[Vec<String>],
        matters: fn(&str) -> bool,
    ) -> Result<()> {
        let cleared = |record: Record, parameters| {
            let mut kept = record.pairs(parameters);
            let removed = kept.extract_if(.., |key, _| keys::is_statistic(key));
            (removed.filter(|(key, _)| matters(key)).count() > 0)
                .then(|| record.with(parameters, &kept))
        };
        if let Some(record) = cleared(self.record(table)?, table::PARAMETERS) {
            self.alter(table, record)?;
        }
        let records = self.partition_records(table, keys, partitions)?.into_iter();
        let records = Vec::from_iter(records.filter_map(|own| cleared(own, partition::PARAMETERS)));
        Ok(self.0.alter_partitions(&table.database, &table.name, &records)?)
    }

    /// Drops those of some partitions that lie outside a managed table's folder, without their
    /// files. The metastore would delete those too, though they may be another table's.
    fn release_outside(&self, table: &FullName, among: Option<&[String]>) -> Result<()> {
        let FullName { database, name } = table;
        let Some(record) = self.0.table(database, name)? else { return Ok(()) };
        let keys = record.records(table::PARTITION_KEYS);
        let keys =
            Vec::from_iter(keys.iter().filter_map(|own| own.text(column::NAME).map(str::to_owned)));
        let keeps_files = record.text(table::TYPE) != Some("MANAGED_TABLE")
            && !record.pairs(table::PARAMETERS).contains_key(keys::PURGE);
        if keys.is_empty() || keeps_files {
            return Ok(());
        }
        let place = |own: Option<&Record>| hadoop_location(own?.text(storage::LOCATION)?).ok();
        let root = place(record.record(table::STORAGE));
        let among =
            among.map_or_else(|| self.0.partition_names(database, name), |own| Ok(own.to_vec()))?;
        let mut outside = self.0.partitions(database, name, &among)?;
        outside.retain(|own| {
            let both = place(own.record(partition::STORAGE)).zip(root.as_ref());
            both.is_some_and(|(own, root)| own == *root || !own.is_within(root))
        });
        let values = Vec::from_iter(outside.iter().map(|own| own.texts(partition::VALUES)));
        Ok(self.0.drop_partitions(database, name, &names(&keys, &values), false)?)
    }

    fn partition_records(
        &self,
        table: &FullName,
        keys: &[String],
        wanted: &[Vec<String>],
    ) -> Result<Vec<Record>> {
        Ok(self.0.partitions(&table.database, &table.name, &names(keys, wanted))?)
    }
}

/// Where Hive has a table, and where Spark has it if it is a data source.
fn places(record: &Record) -> (Option<&str>, Option<String>) {
    let own = record.record(table::STORAGE);
    let options =
        own.and_then(|own| own.record(storage::SERDE)).map(|own| own.pairs(serde::PARAMETERS));
    (
        own.and_then(|own| own.text(storage::LOCATION)),
        options.and_then(|mut own| own.remove(keys::PATH)),
    )
}

impl Catalog for Remote {
    fn databases(&self) -> Result<Vec<String>> {
        let mut all = self.0.databases()?;
        all.sort();
        Ok(all)
    }

    fn find_database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.0.database(name)?.map(|own| Database {
            comment: own.text(database::DESCRIPTION).map(str::to_owned),
            location: own.text(database::LOCATION).map(str::to_owned),
            properties: own.pairs(database::PARAMETERS),
        }))
    }

    fn folder(&self, database: &str) -> Result<Location> {
        let none = || {
            Error::statement(format!(
                "the database `{database}` has no folder. Give the table a LOCATION"
            ))
        };
        Ok(hadoop_location(&self.database(database)?.location.ok_or_else(none)?)?)
    }

    fn create_database(&self, name: &str, own: &Database) -> Result<bool> {
        let location =
            own.location.as_deref().map(hadoop_location).transpose()?.map(|own| own.to_uri());
        let record = Record::default()
            .with(database::NAME, name)
            .with_optional(database::DESCRIPTION, own.comment.as_deref())
            .with_optional(database::LOCATION, location.as_deref())
            .with(database::PARAMETERS, &own.properties)
            .with(database::OWNER, user().as_str())
            .with(database::OWNER_TYPE, Value::I32(OWNED_BY_A_USER));
        Ok(self.0.create_database(record)?)
    }

    fn comment_on_database(&self, name: &str, comment: Option<&str>) -> Result<()> {
        let (record, text) =
            (self.0.database(name)?.ok_or_else(|| no_database(name))?, comment.unwrap_or_default());
        self.0.alter_database(name, record.with(database::DESCRIPTION, text))?;
        // Hive 2 takes the call, and keeps the old comment.
        match self.database(name)?.comment.unwrap_or_default() == text {
            true => Ok(()),
            false => Err(Error::unsupported("in this metastore, changing a database's comment")),
        }
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<Vec<Location>> {
        let tables = self.0.tables(name)?;
        if !cascade && !tables.is_empty() {
            return Err(not_empty(name));
        }
        for (own, _) in tables {
            self.drop_entry(&FullName { database: name.to_owned(), name: own })?;
        }
        Ok(self.0.drop_database(name, cascade).map(|()| Vec::new())?)
    }

    fn names(&self, database: &str) -> Result<Vec<(String, Kind)>> {
        let mut all = self.0.tables(database)?;
        if all.is_empty() {
            self.database(database)?;
        }
        all.sort();
        let kind = |own: &str| if read::is_view(own) { Kind::View } else { Kind::Table };
        Ok(all.into_iter().map(|(name, own)| (name, kind(&own))).collect())
    }

    fn entry(&self, name: &FullName) -> Result<Option<Entry>> {
        self.0.table(&name.database, &name.name)?.map(|own| read::entry(name, &own)).transpose()
    }

    fn create(&self, name: &FullName, entry: &Entry, partitions: &[Partition]) -> Result<bool> {
        self.database(&name.database)?;
        if !self.0.create_table(write::new_table(name, entry)?)? {
            return Ok(false);
        }
        // With only some of its partitions, it would give wrong answers.
        self.add_partitions(name, partitions)
            .inspect_err(|_| _ = self.0.drop_table(&name.database, &name.name, false))?;
        Ok(true)
    }

    fn replace(&self, name: &FullName, read: Option<&Entry>, entry: &Entry) -> Result<()> {
        let (FullName { database, name: own }, old) = (name, self.record(name)?);
        if !read::entry(name, &old)?.yields_to(entry, read) {
            return Err(gone(name));
        }
        let (new, is_partitioned) =
            (write::defined(old.clone(), entry)?, !old.records(table::PARTITION_KEYS).is_empty());
        let columns = |record: &Record| {
            record.record(table::STORAGE).map(|own| own.records(storage::COLUMNS))
        };
        let cascade = is_partitioned && columns(&old) != columns(&new);
        self.0.alter_table(database, own, new, cascade)?;
        // Through them, Hive would go on reading files that the log has removed.
        if is_partitioned && matches!(entry, Entry::Table(_)) {
            self.0.drop_partitions(
                database,
                own,
                &self.0.partition_names(database, own)?,
                false,
            )?;
        }
        Ok(())
    }

    fn rename(&self, from: &FullName, to: &FullName) -> Result<bool> {
        let folder = self.folder(&to.database)?.join(&to.name).to_uri();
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
        self.alter(from, record)?;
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

    fn drop_entry(&self, name: &FullName) -> Result<Vec<Location>> {
        self.release_outside(name, None)?;
        Ok(self.0.drop_table(&name.database, &name.name, true).map(|()| Vec::new())?)
    }

    fn partition_values(&self, table: &FullName) -> Result<Vec<Vec<String>>> {
        let names = self.0.partition_names(&table.database, &table.name)?;
        // The metastore gives no names, and no error, for a table that was just dropped or renamed.
        if names.is_empty() {
            self.record(table)?;
        }
        Ok(names.iter().map(|own| partition_values(own)).collect())
    }

    fn partitions(
        &self,
        table: &FullName,
        keys: &[String],
        wanted: &[Vec<String>],
    ) -> Result<Vec<Partition>> {
        self.partition_records(table, keys, wanted)?
            .iter()
            .map(|own| read::partition(table, own))
            .collect()
    }

    fn add_partitions(&self, table: &FullName, partitions: &[Partition]) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let record = self.record(table)?;
        let records =
            Vec::from_iter(partitions.iter().map(|own| write::new_partition(table, &record, own)));
        Ok(self.0.add_partitions(&table.database, &table.name, &records)?)
    }

    fn rename_partition(
        &self,
        table: &FullName,
        keys: &[String],
        from: &[String],
        to: &[String],
    ) -> Result<()> {
        if self.record(table)?.text(table::TYPE) == Some("MANAGED_TABLE") {
            return Err(Error::statement(format!(
                "the metastore would move this partition's folder into {table}, though it may be \
                 another table's. Use DROP PARTITION, and ADD PARTITION … LOCATION"
            )));
        }
        let record = self
            .partition_records(table, keys, &[from.to_vec()])?
            .pop()
            .ok_or_else(|| gone(table))?;
        Ok(self.0.rename_partition(
            &table.database,
            &table.name,
            from,
            record.with(partition::VALUES, Value::texts(to)),
        )?)
    }

    fn drop_partitions(
        &self,
        table: &FullName,
        keys: &[String],
        dropped: &[Vec<String>],
        deletes_files: bool,
    ) -> Result<Vec<Location>> {
        let dropped = names(keys, dropped);
        if deletes_files {
            self.release_outside(table, Some(&dropped))?;
        }
        self.0.drop_partitions(&table.database, &table.name, &dropped, deletes_files)?;
        Ok(Vec::new())
    }

    fn forget_statistics(
        &self,
        table: &FullName,
        keys: &[String],
        partitions: &[Vec<String>],
    ) -> Result<()> {
        self.clear_statistics(table, keys, partitions, |key| !is_size(key))
    }

    fn recount_sizes(
        &self,
        table: &FullName,
        keys: &[String],
        partitions: &[Vec<String>],
    ) -> Result<()> {
        self.clear_statistics(table, keys, partitions, is_size)
    }

    fn calls(&self) -> u64 {
        self.0.calls()
    }
}
