//! The SQLite file of a warehouse, which any number of processes may share.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use limno_plan::HiveFormat;
use limno_storage::ErrorKind;
use limno_types::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::entries::Entry;
use crate::names::DEFAULT_CATALOG;

const FILE: &str = "catalog.db";
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// What leads to each format version from the one before.
const MIGRATIONS: [&str; 6] = [
    "CREATE TABLE databases (name TEXT NOT NULL PRIMARY KEY, definition TEXT NOT NULL);
     CREATE TABLE relations (
         database TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL,
         PRIMARY KEY (database, name));",
    "CREATE TABLE partitions (
         database TEXT NOT NULL, name TEXT NOT NULL, partition TEXT NOT NULL, location TEXT NOT NULL,
         PRIMARY KEY (database, name, partition));",
    "CREATE TABLE functions (
         database TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL,
         PRIMARY KEY (database, name));",
    // Only the definitions have more in them.
    "",
    "",
    // Every warehouse starts with `main`, as a workspace of Databricks does.
    r#"CREATE TABLE catalogs (name TEXT NOT NULL PRIMARY KEY, definition TEXT NOT NULL);
       INSERT INTO catalogs VALUES ('main', '{}');
       INSERT INTO databases VALUES ('main.default', '{"properties":{}}');"#,
];
const FORMAT_VERSION: usize = MIGRATIONS.len();
/// Any change leads to this one.
const PLAIN_VERSION: usize = 2;
/// Only a function, a view that is not in ANSI mode, or a CSV or JSON table leads to this one. Until
/// then, earlier releases can share the warehouse.
pub(super) const FUNCTIONS_VERSION: usize = 3;
/// Only a table with buckets or OpenCSVSerde leads to this one. An earlier release would write rows
/// into the wrong buckets.
const BUCKETS_VERSION: usize = 4;
/// Only a table with a RegexSerDe, a JsonSerDe or SequenceFiles leads to this one.
const SERDES_VERSION: usize = 5;
/// Only a change in a catalog other than the default one leads to this one, or a view or a function
/// that is made while such a catalog is current. An earlier release would not see its tables, and
/// so could delete them along with a folder around them.
pub(super) const CATALOGS_VERSION: usize = 6;

/// The file, as one of its catalogs uses it.
#[derive(Clone, Debug)]
pub(super) struct CatalogFile {
    pub(super) warehouse: PathBuf,
    pub(super) catalog: String,
}

/// The file's contents, within one transaction. Locations are as they are stored.
pub(super) struct Records<'a> {
    file: &'a CatalogFile,
    connection: &'a Connection,
    version: Cell<usize>,
}

impl CatalogFile {
    /// The first format version that can hold the catalog.
    fn first_version(&self) -> usize {
        if self.catalog == DEFAULT_CATALOG { 1 } else { CATALOGS_VERSION }
    }

    /// A file that is not there, or is too old for the catalog, reads as a new one. It is not made.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        let exists = self.warehouse.join(FILE).try_exists().map_err(|e| self.unusable(&e))?;
        if exists {
            let mut connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let transaction = connection.transaction().map_err(|cause| self.failed(cause))?;
            let version = self.version(&transaction)?;
            if version >= self.first_version() {
                return read(&Records {
                    file: self,
                    connection: &transaction,
                    version: version.into(),
                });
            }
        }
        let empty = Connection::open_in_memory().map_err(Error::internal)?;
        empty.execute_batch(&MIGRATIONS.concat()).map_err(Error::internal)?;
        read(&Records { file: self, connection: &empty, version: FORMAT_VERSION.into() })
    }

    /// All of a change takes effect, or none. Other changes wait for it.
    pub(super) fn change<T>(&self, change: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        self.create().map_err(|cause| self.unusable(&cause))?;
        let failed = |cause| self.failed(cause);
        let mut connection =
            self.open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        // This also syncs the folder when the journal is deleted, which is the commit.
        connection.pragma_update(None, "synchronous", "EXTRA").map_err(failed)?;
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        let version = self.version(&transaction)?.into();
        let records = Records { file: self, connection: &transaction, version };
        records.migrate_to(PLAIN_VERSION.max(self.first_version()))?;
        let result = change(&records)?;
        transaction.commit().map_err(failed).map(|()| result)
    }

    /// Makes the file if it is absent. SQLite would leave out the group's right to write, whatever
    /// the umask.
    fn create(&self) -> io::Result<()> {
        // Closing a file frees this process's locks on it, so no other change may have begun.
        static CREATING: Mutex<()> = Mutex::new(());
        let _turn = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        std::fs::create_dir_all(&self.warehouse)?;
        match File::create_new(self.warehouse.join(FILE)) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made.map(drop),
        }
    }

    fn open(&self, flags: OpenFlags) -> Result<Connection> {
        Connection::open_with_flags(self.warehouse.join(FILE), flags)
            .and_then(|connection| connection.busy_timeout(LONGEST_WAIT).map(|()| connection))
            .map_err(|cause| self.failed(cause))
    }

    /// 0 for a file that has nothing yet.
    fn version(&self, connection: &Connection) -> Result<usize> {
        let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0));
        match number("PRAGMA user_version").map_err(|cause| self.failed(cause))? {
            known @ 1.. if known <= FORMAT_VERSION as i64 => Ok(known as usize),
            0 if number("SELECT count(*) FROM sqlite_schema") == Ok(0) => Ok(0),
            ..=0 => Err(self.unusable(&"it is another program's database")),
            version => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "{} has format version {version}, and this limno knows only up to \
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
    /// The one whose databases are meant.
    pub(super) fn catalog(&self) -> &str {
        &self.file.catalog
    }

    pub(super) fn migrate_to(&self, version: usize) -> Result<()> {
        let current = self.version.get();
        if current < version {
            let steps = format!(
                "{} PRAGMA user_version = {version};",
                MIGRATIONS[current..version].concat()
            );
            self.connection.execute_batch(&steps).map_err(|cause| self.file.failed(cause))?;
            self.version.set(version);
        }
        Ok(())
    }

    pub(super) fn has_functions(&self) -> bool {
        self.version.get() >= FUNCTIONS_VERSION
    }

    /// Brings the file to the version that an entry needs.
    pub(super) fn prepare_for(&self, entry: &Entry) -> Result<()> {
        if matches!(entry, Entry::View(view) if !view.settings.is_ansi)
            || matches!(entry, Entry::Hive(table) if table.layout.format.has_records())
        {
            self.migrate_to(FUNCTIONS_VERSION)?;
        }
        if let Entry::Hive(table) = entry
            && (table.buckets.is_some() || table.layout.format == HiveFormat::OpenCsv)
        {
            self.migrate_to(BUCKETS_VERSION)?;
        }
        if let Entry::Hive(table) = entry
            && table.layout.format.is_text()
            && !matches!(table.layout.format, HiveFormat::Text | HiveFormat::OpenCsv)
        {
            self.migrate_to(SERDES_VERSION)?;
        }
        if matches!(entry, Entry::View(view) if view.catalog.is_some()) {
            self.migrate_to(CATALOGS_VERSION)?;
        }
        Ok(())
    }

    pub(super) fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection.execute(sql, values).map(drop).map_err(|cause| self.file.failed(cause))
    }

    pub(super) fn select<T: DeserializeOwned>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<Vec<(String, T)>> {
        let rows = self.connection.prepare_cached(sql).and_then(|mut query| {
            query
                .query_map(values, |row| row.try_into())?
                .collect::<Result<Vec<(String, String)>, _>>()
        });
        let parse = |(name, text): (String, String)| match serde_json::from_str(&text) {
            Ok(definition) => Ok((name, definition)),
            Err(cause) => Err(limno_storage::Error::corrupt(self.file.file(), cause).into()),
        };
        rows.map_err(|cause| self.file.failed(cause))?.into_iter().map(parse).collect()
    }
}

pub(super) fn json(definition: &impl Serialize) -> Result<String> {
    serde_json::to_string(definition).map_err(Error::internal)
}
