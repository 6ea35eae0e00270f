//! A warehouse, in which statements create and drop whole catalogs. Each change is one transaction.

use std::path::PathBuf;
use std::sync::Arc;

use limno_plan::{Database, StoredCatalog};
use limno_storage::Location;
use limno_types::{Error, Result, class};

use super::Embedded;
use super::file::{CatalogFile, Records};
use crate::names::{DEFAULT_CATALOG, DEFAULT_DATABASE, check_catalog_spelling, unknown_catalog};
use crate::store::Catalog;

pub(crate) const SEE_CATALOGS: &str = "See SHOW CATALOGS, or use CREATE CATALOG";
/// The catalog that a warehouse starts with, beside the default one.
const MAIN: &str = "main";

#[derive(Clone, Debug)]
pub struct Warehouse(PathBuf);

/// What a catalog that was dropped leaves for its caller to delete.
pub struct Remains {
    /// Those of its managed tables, but for any that another table is in.
    pub tables: Vec<Location>,
    /// Those of its databases that have no LOCATION, and then its own. They go only if empty.
    pub folders: Vec<Location>,
}

impl Warehouse {
    pub fn new(folder: PathBuf) -> Result<Self> {
        if folder.to_string_lossy().contains("://") {
            return Err(Error::statement(
                "the warehouse must be a local folder. To keep managed tables elsewhere, use \
                 CREATE DATABASE … LOCATION",
            ));
        }
        Ok(Self(std::path::absolute(&folder).unwrap_or(folder)))
    }

    fn embedded(&self, catalog: &str) -> Embedded {
        Embedded(CatalogFile { warehouse: self.0.clone(), catalog: catalog.to_owned() })
    }

    /// It need not exist.
    pub(crate) fn catalog(&self, name: &str) -> Arc<dyn Catalog> {
        Arc::new(self.embedded(name))
    }

    /// Those of the catalogs beside the default one.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        // Read as one of them, a file that has no list yet gives the list that it would start with.
        let all = self.embedded(MAIN).0.read(|all| all.catalogs())?;
        Ok(all.into_iter().map(|(name, _)| name).collect())
    }

    pub fn definition(&self, name: &str) -> Result<Option<StoredCatalog>> {
        self.embedded(name).0.read(|all| all.find_definition())
    }

    /// With a default database. False if the name is taken.
    pub fn create(&self, name: &str, catalog: &StoredCatalog) -> Result<bool> {
        check_catalog_spelling(name)?;
        self.embedded(name).0.change(|all| {
            if all.find_definition()?.is_some() {
                return Ok(false);
            }
            all.put_catalog(catalog)?;
            all.put_database(DEFAULT_DATABASE, &Database::default()).map(|()| true)
        })
    }

    pub fn set_comment(&self, name: &str, comment: Option<String>) -> Result<()> {
        let change =
            |all: &Records| all.put_catalog(&StoredCatalog { comment, ..all.definition()? });
        self.embedded(name).0.change(change)
    }

    /// Without `cascade`, it may have no more than an empty default database.
    pub fn remove(&self, name: &str, cascade: bool) -> Result<Remains> {
        let catalog = self.embedded(name);
        catalog.0.change(|all| {
            let (own, mut entries, mut folders) =
                (catalog.own_folder(all)?, Vec::new(), Vec::new());
            for database in all.databases()? {
                entries.extend(all.entries(&database)?.into_iter().map(|(_, entry)| entry));
                let is_unused = database == DEFAULT_DATABASE
                    && entries.is_empty()
                    && all.function_names(&database)?.is_empty();
                if !cascade && !is_unused {
                    let message =
                        format!("the catalog `{name}` is not empty. Add CASCADE to drop all in it");
                    return Err(Error::of(class::CATALOG_NOT_EMPTY, message));
                }
                // A LOCATION is the user's folder, which other databases may have too.
                if all.database(&database)?.location.is_none() {
                    folders.push(catalog.database_folder(all, &database)?);
                }
            }
            folders.push(own);
            all.remove_catalog()?;
            let tables = catalog.managed_folders(all, &entries)?;
            Ok(Remains { tables, folders: catalog.unused(all, folders)? })
        })
    }
}

impl Records<'_> {
    fn find_definition(&self) -> Result<Option<StoredCatalog>> {
        match self.catalog() {
            DEFAULT_CATALOG => Ok(Some(StoredCatalog::default())),
            _ => self.find_catalog(),
        }
    }

    /// Another process may have dropped the catalog since a statement found it.
    pub(super) fn definition(&self) -> Result<StoredCatalog> {
        self.find_definition()?.ok_or_else(|| unknown_catalog(self.catalog(), SEE_CATALOGS))
    }
}
