//! The catalog in a warehouse's SQLite file, which any number of processes may share.

use std::path::PathBuf;
use std::time::Duration;

use limno_storage::{ErrorKind, Location};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{DEFAULT_DATABASE, Database, Entry, FullName};
use crate::error::{Error, Result};

const FILE: &str = "catalog.db";
const FORMAT_VERSION: i64 = 1;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TABLES: &str = "
    CREATE TABLE databases (name TEXT NOT NULL PRIMARY KEY, definition TEXT NOT NULL);
    CREATE TABLE relations (
        database TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL,
        PRIMARY KEY (database, name));";

#[derive(Clone, Debug)]
pub(crate) struct Catalog {
    warehouse: PathBuf,
}

/// The catalog's contents, within one transaction.
pub(crate) struct Records<'a> {
    catalog: &'a Catalog,
    connection: &'a Connection,
}

impl Catalog {
    pub(crate) fn new(warehouse: PathBuf) -> Self {
        Self { warehouse: std::path::absolute(&warehouse).unwrap_or(warehouse) }
    }

    /// Resolves a location that the catalog stores.
    pub(crate) fn location(&self, stored: &str) -> Result<Location> {
        if stored.contains("://") && !stored.starts_with('/') {
            return Ok(Location::parse(stored)?);
        }
        Ok(Location::parse(&self.warehouse.join(stored).to_string_lossy())?)
    }

    /// The folder of a database's managed tables, as the catalog stores locations.
    pub(crate) fn folder(name: &str, database: &Database) -> PathBuf {
        match &database.location {
            Some(location) => location.into(),
            None if name == DEFAULT_DATABASE => PathBuf::new(),
            None => format!("{name}.db").into(),
        }
    }

    /// A warehouse that is not there is empty, and is not made.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        let exists = self.warehouse.join(FILE).try_exists().map_err(|e| self.unusable(&e))?;
        if exists {
            let mut connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let transaction = connection.transaction().map_err(|cause| self.failed(cause))?;
            if self.is_set_up(&transaction)? {
                return read(&Records { catalog: self, connection: &transaction });
            }
        }
        let empty = Connection::open_in_memory().map_err(Error::internal)?;
        empty.execute_batch(TABLES).map_err(Error::internal)?;
        read(&Records { catalog: self, connection: &empty })
    }

    /// All of a change takes effect, or none. Other changes wait for it.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        std::fs::create_dir_all(&self.warehouse).map_err(|cause| self.unusable(&cause))?;
        let failed = |cause| self.failed(cause);
        let mut connection =
            self.open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        // This also syncs the folder when the journal is deleted, which is the commit.
        connection.pragma_update(None, "synchronous", "EXTRA").map_err(failed)?;
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        if !self.is_set_up(&transaction)? {
            transaction.execute_batch(TABLES).map_err(failed)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION).map_err(failed)?;
        }
        let result = change(&Records { catalog: self, connection: &transaction })?;
        transaction.commit().map_err(failed).map(|()| result)
    }

    fn open(&self, flags: OpenFlags) -> Result<Connection> {
        Connection::open_with_flags(self.warehouse.join(FILE), flags)
            .and_then(|connection| connection.busy_timeout(LONGEST_WAIT).map(|()| connection))
            .map_err(|cause| self.failed(cause))
    }

    fn is_set_up(&self, connection: &Connection) -> Result<bool> {
        let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0));
        match number("PRAGMA user_version").map_err(|cause| self.failed(cause))? {
            FORMAT_VERSION => Ok(true),
            0 if number("SELECT count(*) FROM sqlite_schema") == Ok(0) => Ok(false),
            ..=0 => Err(self.unusable(&"it is another program's database")),
            version => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "{} has format version {version}, and this limno knows only \
                     {FORMAT_VERSION}. Upgrade limno",
                    self.file()
                ),
            )),
        }
    }

    fn file(&self) -> String {
        self.warehouse.join(FILE).display().to_string()
    }

    fn failed(&self, cause: rusqlite::Error) -> Error {
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                limno_storage::Error::corrupt(self.file(), cause).into()
            }
            _ => self.unusable(&cause),
        }
    }

    fn unusable(&self, cause: &dyn std::fmt::Display) -> Error {
        let message = format!(
            "cannot use the catalog {}: {cause}. Check the disk's free space and permissions, \
             or choose another --warehouse",
            self.file()
        );
        Error::new(ErrorKind::System, message)
    }
}

impl Records<'_> {
    /// In order of name.
    pub(crate) fn databases(&self) -> Result<Vec<(String, Database)>> {
        let mut all = self.select("SELECT name, definition FROM databases", [])?;
        all.push((DEFAULT_DATABASE.to_owned(), Database::default()));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(all)
    }

    pub(crate) fn find_database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.databases()?.into_iter().find(|(own, _)| own == name).map(|(_, found)| found))
    }

    pub(crate) fn database(&self, name: &str) -> Result<Database> {
        self.find_database(name)?.ok_or_else(|| {
            let message = format!("the database `{name}` is not found. See SHOW DATABASES");
            Error::new(ErrorKind::NotFound, message)
        })
    }

    pub(crate) fn put_database(&self, name: &str, database: &Database) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO databases VALUES (?, ?)", [name, &json(database)?])
    }

    /// With its tables and views.
    pub(crate) fn remove_database(&self, name: &str) -> Result<()> {
        self.execute("DELETE FROM relations WHERE database = ?", [name])?;
        self.execute("DELETE FROM databases WHERE name = ?", [name])
    }

    pub(crate) fn entries(&self, database: &str) -> Result<Vec<(String, Entry)>> {
        self.database(database)?;
        let sql = "SELECT name, definition FROM relations WHERE database = ? ORDER BY name";
        self.select(sql, [database])
    }

    pub(crate) fn entry(&self, full: &FullName) -> Result<Option<Entry>> {
        let sql = "SELECT name, definition FROM relations WHERE database = ? AND name = ?";
        Ok(self.select(sql, [&full.database, &full.name])?.pop().map(|(_, entry)| entry))
    }

    pub(crate) fn put(&self, full: &FullName, entry: &Entry) -> Result<()> {
        self.database(&full.database)?;
        let sql = "INSERT OR REPLACE INTO relations VALUES (?, ?, ?)";
        self.execute(sql, [&full.database, &full.name, &json(entry)?])
    }

    pub(crate) fn remove(&self, full: &FullName) -> Result<()> {
        let sql = "DELETE FROM relations WHERE database = ? AND name = ?";
        self.execute(sql, [&full.database, &full.name])
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection.execute(sql, values).map(drop).map_err(|cause| self.catalog.failed(cause))
    }

    fn select<T: DeserializeOwned>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<Vec<(String, T)>> {
        let rows = self.connection.prepare(sql).and_then(|mut query| {
            query
                .query_map(values, |row| row.try_into())?
                .collect::<Result<Vec<(String, String)>, _>>()
        });
        let parse = |(name, text): (String, String)| match serde_json::from_str(&text) {
            Ok(definition) => Ok((name, definition)),
            Err(cause) => Err(limno_storage::Error::corrupt(self.catalog.file(), cause).into()),
        };
        rows.map_err(|cause| self.catalog.failed(cause))?.into_iter().map(parse).collect()
    }
}

fn json(definition: &impl Serialize) -> Result<String> {
    serde_json::to_string(definition).map_err(Error::internal)
}
