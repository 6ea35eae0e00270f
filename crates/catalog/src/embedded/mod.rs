//! A catalog in the warehouse's own file.
//!
//! It stores a managed table's location relative to the warehouse, and a partition's relative to its
//! table, so that the warehouse can move.

mod changes;
mod file;
mod partitions;
mod records;
mod warehouse;

use async_trait::async_trait;
use limno_plan::{Database, DatabaseChange, Kind, PropertyChange, StoredFunction};
use limno_storage::Location;
use limno_types::Result;

use self::file::{CatalogFile, Records};
pub(crate) use self::warehouse::SEE_CATALOGS;
pub use self::warehouse::{Remains, Warehouse};
use crate::entries::{Entry, Partition};
use crate::names::{DEFAULT_CATALOG, DEFAULT_DATABASE, FullName};
use crate::store::{Catalog, Occupant, OpenedTable, Partitions, gone, not_empty};

#[derive(Debug)]
struct Embedded(CatalogFile);

fn resolve(base: &Location, stored: &str) -> Result<Location> {
    Ok(match stored {
        "" => base.clone(),
        _ if stored.starts_with('/') || stored.contains("://") => Location::parse(stored)?,
        _ => base.join(stored),
    })
}

fn relative(base: &Location, location: &Location) -> String {
    if location.is_within(base) { location.relative_to(base) } else { location.to_string() }
}

impl Embedded {
    fn warehouse(&self) -> Result<Location> {
        Ok(Location::parse(&self.0.warehouse.to_string_lossy())?)
    }

    /// No table's name has a dot, so no table can have this folder or a database's.
    fn own_folder(&self, records: &Records) -> Result<Location> {
        let location = records.definition()?.location.unwrap_or_default();
        let around = resolve(&self.warehouse()?, &location)?;
        Ok(match self.name() {
            DEFAULT_CATALOG => around,
            name => around.join(&format!("{name}.catalog")),
        })
    }

    fn database_folder(&self, records: &Records, database: &str) -> Result<Location> {
        match records.database(database)?.location {
            Some(location) => Ok(Location::parse(&location)?),
            None if (self.name(), database) == (DEFAULT_CATALOG, DEFAULT_DATABASE) => {
                self.warehouse()
            }
            None => Ok(self.own_folder(records)?.join(&format!("{database}.db"))),
        }
    }

    /// `None` for a view.
    fn root(&self, stored: &Entry) -> Result<Option<Location>> {
        stored.files().map(|files| resolve(&self.warehouse()?, &files.location)).transpose()
    }

    /// With its location made absolute.
    fn located(&self, mut entry: Entry) -> Result<Entry> {
        if let Some((root, files)) = self.root(&entry)?.zip(entry.files_mut()) {
            files.location = root.to_string();
        }
        Ok(entry)
    }

    fn root_of(&self, records: &Records, table: OpenedTable<'_>) -> Result<Location> {
        match records.entry(table.name)?.map(|entry| self.located(entry)).transpose()? {
            Some(Entry::Hive(now)) if now.is_same_table(table.stored) => now.files.root(),
            _ => Err(gone(table.name)),
        }
    }

    fn add(
        &self,
        records: &Records,
        table: OpenedTable<'_>,
        partitions: &[Partition],
    ) -> Result<()> {
        let root = self.root_of(records, table)?;
        partitions.iter().try_for_each(|new| {
            records.add_partition(table.name, &new.values, &relative(&root, &new.location))
        })
    }

    /// Of some folders, those in which no table or partition of any catalog lies: another name may
    /// have been given to the same files, or to a table inside the folder.
    fn unused(&self, records: &Records, mut folders: Vec<Location>) -> Result<Vec<Location>> {
        if folders.is_empty() {
            return Ok(folders);
        }
        let mut used = std::collections::BTreeSet::new();
        for (name, entry) in records.all_entries()? {
            let Some(root) = self.root(&entry)?.map(|root| root.canonical()) else { continue };
            for (location, _) in records.partitions(&name)? {
                let folder = resolve(&root, &location)?;
                used.insert(if folder.is_within(&root) { folder } else { folder.canonical() });
            }
            used.insert(root);
        }
        let above = used
            .into_iter()
            .flat_map(|folder| std::iter::successors(Some(folder), Location::parent));
        let above = std::collections::HashSet::<Location>::from_iter(above);
        folders.retain(|folder| !above.contains(&folder.canonical()));
        Ok(folders)
    }

    fn managed_folders(&self, records: &Records, dropped: &[Entry]) -> Result<Vec<Location>> {
        let managed =
            dropped.iter().filter(|entry| entry.files().is_some_and(|files| files.managed));
        self.unused(
            records,
            managed.filter_map(|entry| self.root(entry).transpose()).collect::<Result<_>>()?,
        )
    }
}

#[async_trait]
impl Catalog for Embedded {
    fn name(&self) -> &str {
        &self.0.catalog
    }

    fn partition_lists(&self) -> Option<&dyn Partitions> {
        Some(self)
    }

    fn is_private(&self) -> bool {
        true
    }

    async fn databases(&self) -> Result<Vec<String>> {
        self.0.read(|all| all.databases())
    }

    async fn find_database(&self, name: &str) -> Result<Option<Database>> {
        self.0.read(|all| all.find_database(name))
    }

    async fn folder(&self, database: &str) -> Result<Location> {
        self.0.read(|all| self.database_folder(all, database))
    }

    async fn create_database(&self, name: &str, database: &Database) -> Result<bool> {
        self.0.change(|all| match all.find_database(name)? {
            None => all.definition().and_then(|_| all.put_database(name, database)).map(|()| true),
            Some(_) => Ok(false),
        })
    }

    async fn alter_database(&self, name: &str, change: &DatabaseChange) -> Result<()> {
        self.change_database(name, change)
    }

    async fn drop_database(&self, name: &str, cascade: bool) -> Result<Vec<Location>> {
        self.0.change(|all| {
            let entries = all.find_database(name)?.map(|_| all.entries(name)).transpose()?;
            let entries = Vec::from_iter(entries.into_iter().flatten().map(|(_, entry)| entry));
            let is_empty = entries.is_empty() && all.function_names(name)?.is_empty();
            if !cascade && !is_empty {
                return Err(not_empty(self.name(), name));
            }
            all.remove_database(name)?;
            self.managed_folders(all, &entries)
        })
    }

    async fn names(&self, database: &str) -> Result<Vec<(String, Kind)>> {
        let entries = self.0.read(|all| all.entries(database))?;
        Ok(entries.into_iter().map(|(name, entry)| (name, entry.kind())).collect())
    }

    async fn entry(&self, name: &FullName) -> Result<Option<Entry>> {
        self.0.read(|all| all.entry(name))?.map(|entry| self.located(entry)).transpose()
    }

    async fn create(
        &self,
        name: &FullName,
        entry: &Entry,
        partitions: &[Partition],
    ) -> Result<bool> {
        self.0.change(|all| {
            let (mut stored, database) = (entry.clone(), all.database(&name.database)?);
            let is_in_warehouse = database.location.or(all.definition()?.location).is_none();
            if let Some(files) = stored.files_mut().filter(|files| files.managed && is_in_warehouse)
            {
                files.location = relative(&self.warehouse()?, &files.root()?);
            }
            if all.entry(name)?.is_some() {
                return Ok(false);
            }
            all.put(name, &stored)?;
            if let Entry::Hive(stored) = entry {
                self.add(all, OpenedTable { name, stored }, partitions)?;
            }
            Ok(true)
        })
    }

    async fn replace(&self, name: &FullName, read: Option<&Entry>, entry: &Entry) -> Result<()> {
        self.0.change(|all| {
            let old = all
                .entry(name)?
                .filter(|old| old.yields_to(entry, read))
                .ok_or_else(|| gone(name))?;
            let mut stored = entry.clone();
            if let Some((new, old)) = stored.files_mut().zip(old.files()) {
                new.clone_from(old);
            }
            if !matches!(stored, Entry::Hive(_)) {
                all.remove_partitions(name)?;
            }
            all.put(name, &stored)
        })
    }

    async fn alter_view(&self, name: &FullName, change: &PropertyChange) -> Result<()> {
        self.change_view(name, change)
    }

    async fn relocate(&self, name: &FullName, was: &Entry, root: &Location) -> Result<()> {
        self.move_table(name, was, root)
    }

    /// A table keeps its folder, where other programs may be reading it.
    async fn rename(&self, from: &FullName, to: &FullName) -> Result<bool> {
        self.0.change(|all| {
            let entry = all.entry(from)?.ok_or_else(|| gone(from))?;
            if all.entry(to)?.is_some() {
                return Ok(false);
            }
            all.move_partitions(from, to)?;
            all.remove(from)?;
            all.put(to, &entry).map(|()| true)
        })
    }

    async fn drop_entry(&self, name: &FullName) -> Result<Vec<Location>> {
        self.0.change(|all| {
            let entry = all.entry(name)?;
            all.remove(name)?;
            self.managed_folders(all, entry.as_slice())
        })
    }

    async fn withdraw(&self, table: OpenedTable<'_>) -> Result<()> {
        self.0.change(|all| self.root_of(all, table).and_then(|_| all.remove(table.name)))
    }

    async fn function_names(&self, database: &str) -> Result<Vec<String>> {
        self.0.read(|all| all.database(database).and_then(|_| all.function_names(database)))
    }

    async fn function(&self, name: &FullName) -> Result<Option<StoredFunction>> {
        self.0.read(|all| all.function(name))
    }

    async fn create_function(
        &self,
        name: &FullName,
        function: &StoredFunction,
        replaces: bool,
    ) -> Result<bool> {
        self.0.change(|all| match replaces || all.function(name)?.is_none() {
            true => all.put_function(name, function).map(|()| true),
            false => Ok(false),
        })
    }

    async fn drop_function(&self, name: &FullName) -> Result<bool> {
        // A warehouse that is not there is not made for this.
        Ok(self.function(name).await?.is_some()
            && self.0.change(|all| all.remove_function(name))?)
    }

    async fn occupants(&self, folder: &Location) -> Result<Vec<Occupant>> {
        let (folder, mut found) = (folder.canonical(), Vec::new());
        self.0.read(|all| {
            for database in all.databases()? {
                for (name, entry) in all.entries(&database)? {
                    let Some(root) = self.root(&entry)? else { continue };
                    let name = FullName::new(self.name(), &database, &name);
                    let mut places = vec![(root.canonical(), false)];
                    if matches!(entry, Entry::Hive(_)) {
                        for location in all.outside_partitions(&name)? {
                            places.push((resolve(&root, &location)?.canonical(), true));
                        }
                    }
                    places.retain(|(place, _)| place.is_within(&folder) || folder.is_within(place));
                    for (folder, is_partition) in places {
                        let (name, entry) = (name.clone(), self.located(entry.clone())?);
                        found.push(Occupant { name, entry, folder, is_partition });
                    }
                }
            }
            Ok(found)
        })
    }

    async fn folders_within(&self, root: &Location) -> Result<Vec<Location>> {
        let (root, near) = (root.canonical(), self.occupants(root).await?.into_iter());
        let hive = near.filter(|found| matches!(found.entry, Entry::Hive(_)));
        Ok(hive.map(|found| found.folder).filter(|folder| folder.is_within(&root)).collect())
    }
}
