//! The warehouse's own catalog.
//!
//! It stores a managed table's location relative to the warehouse, and a partition's relative to its
//! table, so that the warehouse can move.

mod file;

use std::path::PathBuf;

use limno_storage::Location;

use self::file::{CatalogFile, Records};
use super::store::{gone, not_empty};
use super::{Catalog, DEFAULT_DATABASE, Database, Entry, FullName, Kind, Partition};
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Embedded(CatalogFile);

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
    pub(crate) fn new(warehouse: PathBuf) -> Result<Self> {
        if warehouse.to_string_lossy().contains("://") {
            return Err(Error::statement(
                "the warehouse must be a local folder. To keep managed tables elsewhere, use \
                 CREATE DATABASE … LOCATION",
            ));
        }
        Ok(Self(CatalogFile { warehouse: std::path::absolute(&warehouse).unwrap_or(warehouse) }))
    }

    fn warehouse(&self) -> Result<Location> {
        Ok(Location::parse(&self.0.warehouse.to_string_lossy())?)
    }

    /// `None` for a view.
    fn root(&self, stored: &Entry) -> Result<Option<Location>> {
        stored.files().map(|own| resolve(&self.warehouse()?, &own.location)).transpose()
    }

    fn root_of(&self, records: &Records, table: &FullName) -> Result<Location> {
        let entry = records.entry(table)?.filter(|own| matches!(own, Entry::Hive(_)));
        entry.map(|own| self.root(&own)).transpose()?.flatten().ok_or_else(|| gone(table))
    }

    fn add(&self, records: &Records, table: &FullName, partitions: &[Partition]) -> Result<()> {
        let root = self.root_of(records, table)?;
        partitions.iter().try_for_each(|own| {
            records.add_partition(table, &own.values, &relative(&root, &own.location))
        })
    }

    /// Of some folders, those in which no table or partition lies: another name may have been given
    /// to the same files, or to a table inside the folder.
    fn unused(&self, records: &Records, mut folders: Vec<Location>) -> Result<Vec<Location>> {
        let mut used = std::collections::BTreeSet::new();
        for (database, _) in records.databases()?.into_iter().filter(|_| !folders.is_empty()) {
            for (name, entry) in records.entries(&database)? {
                let Some(root) = self.root(&entry)?.map(|own| own.canonical()) else { continue };
                for (location, _) in
                    records.partitions(&FullName { database: database.clone(), name })?
                {
                    let own = resolve(&root, &location)?;
                    used.insert(if own.is_within(&root) { own } else { own.canonical() });
                }
                used.insert(root);
            }
        }
        let above =
            used.into_iter().flat_map(|own| std::iter::successors(Some(own), Location::parent));
        let above = std::collections::HashSet::<Location>::from_iter(above);
        folders.retain(|folder| !above.contains(&folder.canonical()));
        Ok(folders)
    }

    fn managed_folders(&self, records: &Records, dropped: &[Entry]) -> Result<Vec<Location>> {
        let managed = dropped.iter().filter(|entry| entry.files().is_some_and(|own| own.managed));
        self.unused(
            records,
            managed.filter_map(|entry| self.root(entry).transpose()).collect::<Result<_>>()?,
        )
    }
}

impl Catalog for Embedded {
    fn is_private(&self) -> bool {
        true
    }

    fn databases(&self) -> Result<Vec<String>> {
        Ok(self.0.read(|all| all.databases())?.into_iter().map(|(name, _)| name).collect())
    }

    fn find_database(&self, name: &str) -> Result<Option<Database>> {
        self.0.read(|all| all.find_database(name))
    }

    fn folder(&self, database: &str) -> Result<Location> {
        match self.database(database)?.location {
            Some(location) => Ok(Location::parse(&location)?),
            None if database == DEFAULT_DATABASE => self.warehouse(),
            None => Ok(self.warehouse()?.join(&format!("{database}.db"))),
        }
    }

    fn create_database(&self, name: &str, database: &Database) -> Result<bool> {
        self.0.change(|all| match all.find_database(name)? {
            None => all.put_database(name, database).map(|()| true),
            Some(_) => Ok(false),
        })
    }

    fn comment_on_database(&self, name: &str, comment: Option<&str>) -> Result<()> {
        if name == DEFAULT_DATABASE {
            return Err(Error::unsupported("a comment on the default database"));
        }
        let comment = comment.map(str::to_owned);
        self.0.change(|all| all.put_database(name, &Database { comment, ..all.database(name)? }))
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<Vec<Location>> {
        self.0.change(|all| {
            let entries = all.find_database(name)?.map(|_| all.entries(name)).transpose()?;
            let entries = Vec::from_iter(entries.into_iter().flatten().map(|(_, entry)| entry));
            if !cascade && !entries.is_empty() {
                return Err(not_empty(name));
            }
            all.remove_database(name)?;
            self.managed_folders(all, &entries)
        })
    }

    fn names(&self, database: &str) -> Result<Vec<(String, Kind)>> {
        let entries = self.0.read(|all| all.entries(database))?;
        Ok(entries.into_iter().map(|(name, entry)| (name, entry.kind())).collect())
    }

    fn entry(&self, name: &FullName) -> Result<Option<Entry>> {
        let Some(mut entry) = self.0.read(|all| all.entry(name))? else { return Ok(None) };
        if let Some((root, files)) = self.root(&entry)?.zip(entry.files_mut()) {
            files.location = root.to_string();
        }
        Ok(Some(entry))
    }

    fn create(&self, name: &FullName, entry: &Entry, partitions: &[Partition]) -> Result<bool> {
        self.0.change(|all| {
            let (mut stored, database) = (entry.clone(), all.database(&name.database)?);
            if let Some(files) =
                stored.files_mut().filter(|own| own.managed && database.location.is_none())
            {
                files.location = relative(&self.warehouse()?, &files.root()?);
            }
            if all.entry(name)?.is_some() {
                return Ok(false);
            }
            all.put(name, &stored)?;
            if !partitions.is_empty() {
                self.add(all, name, partitions)?;
            }
            Ok(true)
        })
    }

    fn replace(&self, name: &FullName, read: Option<&Entry>, entry: &Entry) -> Result<()> {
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

    /// A table keeps its folder, where other programs may be reading it.
    fn rename(&self, from: &FullName, to: &FullName) -> Result<bool> {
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

    fn drop_entry(&self, name: &FullName) -> Result<Vec<Location>> {
        self.0.change(|all| {
            let entry = all.entry(name)?;
            all.remove(name)?;
            self.managed_folders(all, entry.as_slice())
        })
    }

    fn partition_values(&self, table: &FullName) -> Result<Vec<Vec<String>>> {
        let all =
            self.0.read(|all| self.root_of(all, table).and_then(|_| all.partitions(table)))?;
        Ok(all.into_iter().map(|(_, values)| values).collect())
    }

    fn partitions(
        &self,
        table: &FullName,
        _: &[String],
        wanted: &[Vec<String>],
    ) -> Result<Vec<Partition>> {
        self.0.read(|all| {
            let (root, mut found) = (self.root_of(all, table)?, Vec::new());
            for values in wanted {
                if let Some(stored) = all.partition_location(table, values)? {
                    found.push(Partition::new(values.clone(), resolve(&root, &stored)?));
                }
            }
            Ok(found)
        })
    }

    fn add_partitions(&self, table: &FullName, partitions: &[Partition]) -> Result<()> {
        self.0.change(|all| self.add(all, table, partitions))
    }

    fn rename_partition(
        &self,
        table: &FullName,
        _: &[String],
        from: &[String],
        to: &[String],
    ) -> Result<()> {
        self.0.change(|all| {
            match (all.partition_location(table, from)?, all.partition_location(table, to)?) {
                (Some(location), None) => all
                    .remove_partition(table, from)
                    .and_then(|()| all.add_partition(table, to, &location)),
                _ => Err(gone(table)),
            }
        })
    }

    /// It never deletes a folder outside the table's.
    fn drop_partitions(
        &self,
        table: &FullName,
        _: &[String],
        dropped: &[Vec<String>],
        deletes_files: bool,
    ) -> Result<Vec<Location>> {
        self.0.change(|all| {
            let (root, mut folders) = (self.root_of(all, table)?, Vec::new());
            for values in dropped {
                let folder = all
                    .partition_location(table, values)?
                    .map(|own| resolve(&root, &own))
                    .transpose()?;
                folders.extend(
                    folder.filter(|own| {
                        deletes_files && own.canonical().is_within(&root.canonical())
                    }),
                );
                all.remove_partition(table, values)?;
            }
            self.unused(all, folders)
        })
    }
}
