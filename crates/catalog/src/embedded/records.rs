//! The rows of a warehouse's file.
//!
//! All catalogs share its tables, so that one transaction sees every folder that is in use. A
//! database of the default catalog goes by its name there, and any other by `catalog.database`.

use limno_plan::{Database, StoredCatalog, StoredFunction};
use limno_types::Result;

use super::file::{CATALOGS_VERSION, FUNCTIONS_VERSION, Records, json};
use crate::entries::Entry;
use crate::names::{DEFAULT_DATABASE, DatabaseName, FullName};
use crate::store::no_database;

const ENTRIES: &str = "SELECT name, definition FROM relations WHERE database = ? ORDER BY name";

fn key(catalog: &str, database: &str) -> String {
    // No database has a dot in its name, and one that is asked for must not pass for another.
    DatabaseName::new(catalog, &database.replace('.', " ")).to_string()
}

fn key_of(full: &FullName) -> String {
    key(&full.catalog, &full.database)
}

impl Records<'_> {
    fn key(&self, database: &str) -> String {
        key(self.catalog(), database)
    }

    /// Those beside the default one.
    pub(super) fn catalogs(&self) -> Result<Vec<(String, StoredCatalog)>> {
        self.select("SELECT name, definition FROM catalogs", [])
    }

    pub(super) fn find_catalog(&self) -> Result<Option<StoredCatalog>> {
        let sql = "SELECT name, definition FROM catalogs WHERE name = ?";
        Ok(self.select(sql, [self.catalog()])?.pop().map(|(_, found)| found))
    }

    pub(super) fn put_catalog(&self, catalog: &StoredCatalog) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO catalogs VALUES (?, ?)";
        self.execute(sql, [self.catalog(), &json(catalog)?])
    }

    /// With all that is in it.
    pub(super) fn remove_catalog(&self) -> Result<()> {
        self.databases()?.iter().try_for_each(|database| self.remove_database(database))?;
        self.execute("DELETE FROM catalogs WHERE name = ?", [self.catalog()])
    }

    /// Those of every catalog.
    fn all_databases(&self) -> Result<Vec<DatabaseName>> {
        let stored = self.select::<Database>("SELECT name, definition FROM databases", [])?;
        let stored = stored.iter().map(|(key, _)| match key.split_once('.') {
            Some((catalog, name)) => DatabaseName::new(catalog, name),
            None => DatabaseName::stored(None, key),
        });
        Ok(stored.chain([DatabaseName::default()]).collect())
    }

    /// In order.
    pub(super) fn databases(&self) -> Result<Vec<String>> {
        let own = self.all_databases()?.into_iter().filter(|one| one.catalog == self.catalog());
        let mut names = Vec::from_iter(own.map(|one| one.name));
        names.sort();
        Ok(names)
    }

    pub(super) fn find_database(&self, name: &str) -> Result<Option<Database>> {
        let (key, sql) = (self.key(name), "SELECT name, definition FROM databases WHERE name = ?");
        // The default catalog's default database has no row.
        if key == DEFAULT_DATABASE {
            return Ok(Some(Database::default()));
        }
        Ok(self.select(sql, [key])?.pop().map(|(_, found)| found))
    }

    pub(super) fn database(&self, name: &str) -> Result<Database> {
        self.find_database(name)?.ok_or_else(|| no_database(self.catalog(), name))
    }

    pub(super) fn put_database(&self, name: &str, database: &Database) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO databases VALUES (?, ?)";
        self.execute(sql, [self.key(name), json(database)?])
    }

    /// With all that is in it.
    pub(super) fn remove_database(&self, name: &str) -> Result<()> {
        let key = self.key(name);
        if self.has_functions() {
            self.execute("DELETE FROM functions WHERE database = ?", [&key])?;
        }
        self.execute("DELETE FROM partitions WHERE database = ?", [&key])?;
        self.execute("DELETE FROM relations WHERE database = ?", [&key])?;
        self.execute("DELETE FROM databases WHERE name = ?", [&key])
    }

    pub(super) fn entries(&self, database: &str) -> Result<Vec<(String, Entry)>> {
        self.database(database)?;
        self.select(ENTRIES, [self.key(database)])
    }

    /// Those of every catalog.
    pub(super) fn all_entries(&self) -> Result<Vec<(FullName, Entry)>> {
        let mut all = Vec::new();
        for DatabaseName { catalog, name: database } in self.all_databases()? {
            let entries = self.select(ENTRIES, [key(&catalog, &database)])?.into_iter();
            all.extend(
                entries.map(|(name, entry)| (FullName::new(&catalog, &database, &name), entry)),
            );
        }
        Ok(all)
    }

    pub(super) fn entry(&self, full: &FullName) -> Result<Option<Entry>> {
        let sql = "SELECT name, definition FROM relations WHERE database = ? AND name = ?";
        Ok(self.select(sql, [&key_of(full), &full.name])?.pop().map(|(_, entry)| entry))
    }

    pub(super) fn put(&self, full: &FullName, entry: &Entry) -> Result<()> {
        self.database(&full.database)?;
        self.prepare_for(entry)?;
        let sql = "INSERT OR REPLACE INTO relations VALUES (?, ?, ?)";
        self.execute(sql, [&key_of(full), &full.name, &json(entry)?])
    }

    /// With its partitions.
    pub(super) fn remove(&self, full: &FullName) -> Result<()> {
        self.remove_partitions(full)?;
        let sql = "DELETE FROM relations WHERE database = ? AND name = ?";
        self.execute(sql, [&key_of(full), &full.name])
    }

    pub(super) fn remove_partitions(&self, full: &FullName) -> Result<()> {
        let sql = "DELETE FROM partitions WHERE database = ? AND name = ?";
        self.execute(sql, [&key_of(full), &full.name])
    }

    pub(super) fn move_partitions(&self, from: &FullName, to: &FullName) -> Result<()> {
        let sql = "UPDATE partitions SET database = ?, name = ? WHERE database = ? AND name = ?";
        self.execute(sql, [&key_of(to), &to.name, &key_of(from), &from.name])
    }

    /// The location and the values of each.
    pub(super) fn partitions(&self, full: &FullName) -> Result<Vec<(String, Vec<String>)>> {
        let sql = "SELECT location, partition FROM partitions WHERE database = ? AND name = ? ORDER BY partition";
        self.select(sql, [&key_of(full), &full.name])
    }

    /// The locations of those that lie outside the table's folder.
    pub(super) fn outside_partitions(&self, full: &FullName) -> Result<Vec<String>> {
        let sql = "SELECT location, partition FROM partitions WHERE database = ? AND name = ?
                   AND (location LIKE '/%' OR location LIKE '%://%')";
        let found = self.select::<Vec<String>>(sql, [&key_of(full), &full.name])?;
        Ok(found.into_iter().map(|(location, _)| location).collect())
    }

    pub(super) fn partition_location(
        &self,
        full: &FullName,
        values: &[String],
    ) -> Result<Option<String>> {
        let sql = "SELECT location, partition FROM partitions WHERE database = ? AND name = ? AND partition = ?";
        let mut found =
            self.select::<Vec<String>>(sql, [&key_of(full), &full.name, &json(&values)?])?;
        Ok(found.pop().map(|(location, _)| location))
    }

    pub(super) fn add_partition(
        &self,
        full: &FullName,
        values: &[String],
        location: &str,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO partitions VALUES (?, ?, ?, ?)";
        self.execute(sql, [&key_of(full), &full.name, &json(&values)?, location])
    }

    pub(super) fn remove_partition(&self, full: &FullName, values: &[String]) -> Result<()> {
        let sql = "DELETE FROM partitions WHERE database = ? AND name = ? AND partition = ?";
        self.execute(sql, [&key_of(full), &full.name, &json(&values)?])
    }

    pub(super) fn function_names(&self, database: &str) -> Result<Vec<String>> {
        let sql = "SELECT name, definition FROM functions WHERE database = ? ORDER BY name";
        let found = self
            .has_functions()
            .then(|| self.select::<StoredFunction>(sql, [self.key(database)]))
            .transpose()?;
        Ok(found.into_iter().flatten().map(|(name, _)| name).collect())
    }

    pub(super) fn function(&self, full: &FullName) -> Result<Option<StoredFunction>> {
        let sql = "SELECT name, definition FROM functions WHERE database = ? AND name = ?";
        let found = self
            .has_functions()
            .then(|| self.select(sql, [&key_of(full), &full.name]))
            .transpose()?;
        Ok(found.into_iter().flatten().next().map(|(_, function)| function))
    }

    pub(super) fn put_function(&self, full: &FullName, function: &StoredFunction) -> Result<()> {
        self.database(&full.database)?;
        self.migrate_to(if function.catalog.is_some() {
            CATALOGS_VERSION
        } else {
            FUNCTIONS_VERSION
        })?;
        let sql = "INSERT OR REPLACE INTO functions VALUES (?, ?, ?)";
        self.execute(sql, [&key_of(full), &full.name, &json(function)?])
    }

    /// False if there is none.
    pub(super) fn remove_function(&self, full: &FullName) -> Result<bool> {
        if self.function(full)?.is_none() {
            return Ok(false);
        }
        let sql = "DELETE FROM functions WHERE database = ? AND name = ?";
        self.execute(sql, [&key_of(full), &full.name]).map(|()| true)
    }
}
