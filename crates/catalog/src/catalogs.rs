//! A session's catalogs, by name. The first of a name's three parts chooses among them.

use std::collections::BTreeMap;
use std::sync::Arc;

use limno_plan::{Ident, ObjectName};
use limno_storage::Location;
use limno_types::{Error, ErrorKind, Logged, Result};

use crate::embedded::{SEE_CATALOGS, Warehouse};
use crate::names::{
    DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName, FullName, PathName, catalog_name,
    check_spelling, unknown_catalog,
};
use crate::store::{Catalog, Occupant};

#[derive(Clone, Debug)]
pub struct Catalogs {
    default: Arc<dyn Catalog>,
    /// Those that the session starts with, the default one too. They come before the warehouse's.
    given: BTreeMap<String, Arc<dyn Catalog>>,
    /// It has those that statements create. Any process may, so they are looked up at each use.
    warehouse: Option<Warehouse>,
}

impl Catalogs {
    /// One catalog, beside which no other can be created.
    pub fn new(default: Arc<dyn Catalog>) -> Self {
        let given = [(default.name().to_owned(), default.clone())].into();
        Self { default, given, warehouse: None }
    }

    pub fn of_warehouse(warehouse: Warehouse) -> Self {
        let only_default = Self::new(warehouse.catalog(DEFAULT_CATALOG));
        Self { warehouse: Some(warehouse), ..only_default }
    }

    /// The one that a session starts in.
    pub fn default_catalog(&self) -> &Arc<dyn Catalog> {
        &self.default
    }

    /// Where catalogs are created and dropped. A metastore has none beside it: it deletes folders
    /// by itself, and cannot be told to spare another catalog's tables.
    pub fn warehouse(&self) -> Result<&Warehouse> {
        let message = "with --metastore there is one catalog, and no other can be created. Use \
                       CREATE DATABASE, or a warehouse in place of the metastore";
        self.warehouse.as_ref().ok_or_else(|| Error::new(ErrorKind::Unsupported, message))
    }

    /// Whether the session started with it, so that no statement can change it.
    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// In order of name.
    pub fn all(&self) -> Result<Vec<Arc<dyn Catalog>>> {
        let mut all = self.given.clone();
        if let Some(warehouse) = &self.warehouse {
            for name in warehouse.names()? {
                all.entry(name).or_insert_with_key(|name| warehouse.catalog(name));
            }
        }
        Ok(all.into_values().collect())
    }

    pub fn find(&self, name: &str) -> Result<Option<Arc<dyn Catalog>>> {
        Ok(match (self.given.get(name), &self.warehouse) {
            (None, Some(warehouse)) => warehouse.definition(name)?.map(|_| warehouse.catalog(name)),
            (given, _) => given.cloned(),
        })
    }

    pub fn get(&self, name: &str) -> Result<Arc<dyn Catalog>> {
        let remedy = match self.warehouse {
            Some(_) => SEE_CATALOGS,
            None => "With --metastore there is only spark_catalog, so name that one or none",
        };
        self.find(name)?.ok_or_else(|| unknown_catalog(name, remedy))
    }

    /// The one that a statement names.
    pub fn named(&self, name: &Ident) -> Result<Arc<dyn Catalog>> {
        self.get(&catalog_name(&name.value)).map_err(|error| error.at(name.span))
    }

    /// The catalog of a name that has been located.
    pub fn of(&self, name: &FullName) -> Result<Arc<dyn Catalog>> {
        let created = || self.warehouse.as_ref().map(|warehouse| warehouse.catalog(&name.catalog));
        let found = self.given.get(&name.catalog).cloned().or_else(created);
        found.ok_or_else(|| Error::internal(format!("{name} has no catalog")))
    }

    /// Where a table or view is to be looked for, while some database is the `current` one.
    pub fn locate(
        &self,
        name: &ObjectName,
        current: &DatabaseName,
    ) -> Result<(Arc<dyn Catalog>, FullName)> {
        let full = FullName::of(name, current)?;
        Ok((self.get(&full.catalog).map_err(|error| error.at(name.span()))?, full))
    }

    /// The same, for something that is to have this name.
    pub fn locate_new(
        &self,
        name: &ObjectName,
        current: &DatabaseName,
    ) -> Result<(Arc<dyn Catalog>, FullName)> {
        let (catalog, full) = self.locate(name, current)?;
        check_spelling(&full.name).map_err(|error| error.at(name.span()))?;
        Ok((catalog, full))
    }

    /// The same, for a database, which need not exist.
    pub fn locate_database(
        &self,
        name: &ObjectName,
        current: &DatabaseName,
    ) -> Result<(Arc<dyn Catalog>, DatabaseName)> {
        let database = DatabaseName::of(name, current)?;
        Ok((self.get(&database.catalog).map_err(|error| error.at(name.span()))?, database))
    }

    /// The same, but a name that only a catalog has stands for that catalog's default database.
    pub async fn locate_database_or_catalog(
        &self,
        name: &ObjectName,
        current: &DatabaseName,
    ) -> Result<(Arc<dyn Catalog>, DatabaseName)> {
        if let [only] = &name.0[..]
            && let Some(catalog) = self.find(&catalog_name(&only.value))?
            && !self.has_database(&current.catalog, &only.lower()).await?
        {
            let database = DatabaseName::new(catalog.name(), DEFAULT_DATABASE);
            return Ok((catalog, database));
        }
        self.locate_database(name, current)
    }

    /// The format and the path of `` format.`path` ``. If the path is one word, and a database has
    /// the format's name, it is a table of that database instead.
    pub async fn path_of(
        &self,
        name: &ObjectName,
        current: &DatabaseName,
    ) -> Result<Option<(String, String)>> {
        let Some(PathName { format, path, may_be_table }) = PathName::of(name) else {
            return Ok(None);
        };
        let is_table = may_be_table && self.has_database(&current.catalog, &format).await?;
        Ok((!is_table).then_some((format, path)))
    }

    async fn has_database(&self, catalog: &str, database: &str) -> Result<bool> {
        let Some(catalog) = self.find(catalog)? else { return Ok(false) };
        Ok(catalog.find_database(database).await?.is_some())
    }

    /// [`Catalog::folder`] of each database of them all.
    pub async fn database_folders(&self) -> Result<Vec<(DatabaseName, Location)>> {
        let mut found = Vec::new();
        for catalog in self.all()? {
            for database in catalog.databases().await? {
                let name = DatabaseName::new(catalog.name(), &database);
                let folder =
                    catalog.folder(&database).await.ok_or_debug("a database has no folder");
                found.extend(folder.map(|folder| (name, folder)));
            }
        }
        Ok(found)
    }

    /// [`Catalog::occupants`] of them all.
    pub async fn occupants(&self, folder: &Location) -> Result<Vec<Occupant>> {
        let mut found = Vec::new();
        for catalog in self.all()? {
            found.extend(catalog.occupants(folder).await?);
        }
        Ok(found)
    }

    /// [`Catalog::folders_within`] of them all.
    pub async fn folders_within(&self, root: &Location) -> Result<Vec<Location>> {
        let mut found = Vec::new();
        for catalog in self.all()? {
            found.extend(catalog.folders_within(root).await?);
        }
        Ok(found)
    }

    /// Requests to servers so far.
    pub fn calls(&self) -> u64 {
        self.given.values().map(|catalog| catalog.calls()).sum()
    }
}
