//! The names of catalogs, databases, tables and views.

use std::fmt;

use limno_plan::ObjectName;
use limno_types::{Error, ErrorKind, Result, class, quote_always, quote_name};

pub const DEFAULT_DATABASE: &str = "default";
/// Spark's name for its own catalog, with which scripts may start a name.
pub const DEFAULT_CATALOG: &str = "spark_catalog";
const FORMATS: [&str; 5] = ["csv", "delta", "json", "orc", "parquet"];
/// These stand for a format only before what cannot be a table's name.
const FORMATS_OR_DATABASES: [&str; 4] = ["binaryfile", "excel", "text", "xlsx"];
const LONGEST_NAME: usize = 128;

/// A table or view in a catalog, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FullName {
    pub catalog: String,
    pub database: String,
    pub name: String,
}

/// A database in a catalog, in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatabaseName {
    pub catalog: String,
    pub name: String,
}

/// What a name such as `` delta.`x` `` stands for, if it can be a path.
pub(crate) struct PathName {
    pub(crate) format: String,
    pub(crate) path: String,
    /// Whether it could also be a table, in a database that has the format's name.
    pub(crate) may_be_table: bool,
}

/// The name that a catalog goes by. Databricks has another for the default one.
pub fn catalog_name(written: &str) -> String {
    match written.to_lowercase() {
        name if name == "hive_metastore" => DEFAULT_CATALOG.to_owned(),
        name => name,
    }
}

fn parts(name: &ObjectName) -> Vec<&str> {
    name.0.iter().map(|part| part.value.as_str()).collect()
}

impl PathName {
    pub(crate) fn of(name: &ObjectName) -> Option<Self> {
        let [format, path] = &name.0[..] else { return None };
        let (format, may_be_table) = (format.lower(), check_spelling(&path.value).is_ok());
        let is_path = match FORMATS.contains(&format.as_str()) {
            true => path.is_quoted || !may_be_table,
            false => FORMATS_OR_DATABASES.contains(&format.as_str()) && !may_be_table,
        };
        is_path.then(|| Self { format, path: path.value.clone(), may_be_table })
    }
}

/// Names become folders, so they are held to what Spark's catalog takes.
pub(crate) fn check_spelling(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        true => Ok(()),
        false => Err(Error::of(
            class::INVALID_SCHEMA_OR_RELATION_NAME,
            format!(
                "{} is not a valid name. Use up to {LONGEST_NAME} letters, digits and underscores",
                quote_always(name)
            ),
        )),
    }
}

/// Unity Catalog also takes hyphens.
pub(crate) fn check_catalog_spelling(name: &str) -> Result<()> {
    check_spelling(&name.replace('-', "_")).or_else(|_| check_spelling(name))
}

pub(crate) fn unknown_catalog(name: &str, remedy: &str) -> Error {
    let message = format!("the catalog {} is not found. {remedy}", quote_always(name));
    Error::new(ErrorKind::NotFound, message).classed(class::CATALOG_NOT_FOUND)
}

pub fn not_found(name: &ObjectName) -> Error {
    not_found_near(name, None)
}

pub fn not_found_near(name: &ObjectName, nearest: Option<String>) -> Error {
    if let [format, path] = parts(name)[..]
        && path.contains('/')
    {
        let message = format!(
            "`{format}` is not a format that is read by path. Use {}, or read_files",
            FORMATS.join(", ")
        );
        return Error::new(ErrorKind::NotFound, message).at(name.span());
    }
    let guess = limno_types::did_you_mean(nearest.as_deref());
    let message = format!(
        "the table or view {} is not found. {guess}See SHOW TABLES, or name a table by its path, \
         as in delta.`/data/events`",
        quote_always(&parts(name).join("."))
    );
    Error::new(ErrorKind::NotFound, message).classed(class::TABLE_OR_VIEW_NOT_FOUND).at(name.span())
}

impl FullName {
    pub fn new(catalog: &str, database: &str, name: &str) -> Self {
        Self { catalog: catalog.to_owned(), database: database.to_owned(), name: name.to_owned() }
    }

    /// Fills in the parts that a name leaves out. Its catalog may not exist.
    pub fn of(name: &ObjectName, current: &DatabaseName) -> Result<Self> {
        let [catalog, database, name] = match parts(name)[..] {
            [table] => [current.catalog.as_str(), current.name.as_str(), table],
            [database, table] => [current.catalog.as_str(), database, table],
            [catalog, database, table] => [catalog, database, table],
            _ => return Err(not_found(name)),
        };
        Ok(Self::new(&catalog_name(catalog), &database.to_lowercase(), &name.to_lowercase()))
    }

    pub fn database_name(&self) -> DatabaseName {
        DatabaseName::new(&self.catalog, &self.database)
    }

    pub fn with_catalog(&self) -> String {
        self.parts().join(".")
    }

    /// Its catalog, its database and its own name.
    pub fn parts(&self) -> [String; 3] {
        [self.catalog.clone(), self.database.clone(), self.name.clone()]
    }
}

impl DatabaseName {
    pub fn new(catalog: &str, name: &str) -> Self {
        Self { catalog: catalog.to_owned(), name: name.to_owned() }
    }

    /// Fills in the catalog, if a name leaves it out. It may not exist.
    pub(crate) fn of(name: &ObjectName, current: &Self) -> Result<Self> {
        let (catalog, database) = match parts(name)[..] {
            [database] => (current.catalog.clone(), database.to_lowercase()),
            [catalog, database] => (catalog_name(catalog), database.to_lowercase()),
            _ => {
                let message = "a database's name is `database` or `catalog.database`";
                return Err(Error::statement(message).at(name.span()));
            }
        };
        check_spelling(&database).map_err(|error| error.at(name.span()))?;
        Ok(Self { catalog, name: database })
    }

    /// From what a view or a function has stored.
    pub fn stored(catalog: Option<&str>, name: &str) -> Self {
        Self::new(catalog.unwrap_or(DEFAULT_CATALOG), name)
    }

    /// Its catalog, as a view or a function stores it.
    pub fn stored_catalog(&self) -> Option<String> {
        stored_catalog(&self.catalog)
    }
}

pub(crate) fn stored_catalog(name: &str) -> Option<String> {
    Some(catalog_name(name)).filter(|name| name != DEFAULT_CATALOG)
}

/// Where a session starts.
impl Default for DatabaseName {
    fn default() -> Self {
        Self::new(DEFAULT_CATALOG, DEFAULT_DATABASE)
    }
}

/// The default catalog is left out.
impl fmt::Display for DatabaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.catalog != DEFAULT_CATALOG {
            write!(f, "{}.", self.catalog)?;
        }
        f.write_str(&self.name)
    }
}

/// The default catalog is left out. No two names look alike, so plans can tell tables apart by this.
impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.catalog != DEFAULT_CATALOG {
            write!(f, "{}.", quote_name(&self.catalog))?;
        }
        write!(f, "{}.{}", quote_name(&self.database), quote_name(&self.name))
    }
}
