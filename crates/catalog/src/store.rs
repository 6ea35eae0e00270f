//! What limno needs of a catalog, be it the warehouse's own or a metastore.

use std::fmt::Debug;

use async_trait::async_trait;
use limno_plan::{Database, DatabaseChange, Kind, PropertyChange, StoredFunction};
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Result, class};

use crate::entries::{Entry, Partition, StoredHive};
use crate::names::{DatabaseName, FullName};

/// A Hive table as a statement found it. A change to it is a conflict if its name has passed to
/// another table since.
#[derive(Clone, Copy)]
pub struct OpenedTable<'a> {
    pub name: &'a FullName,
    pub stored: &'a StoredHive,
}

/// A table, or a partition that lies outside its table's folder.
pub struct Occupant {
    pub name: FullName,
    pub entry: Entry,
    /// With links followed.
    pub folder: Location,
    pub is_partition: bool,
}

/// Names are in lower case, and locations are absolute.
///
/// A method that drops something gives the folders that are left for its caller to delete.
#[async_trait]
pub trait Catalog: Debug + Send + Sync {
    /// The first of the three parts of its tables' names.
    fn name(&self) -> &str;

    /// In order.
    async fn databases(&self) -> Result<Vec<String>>;

    async fn find_database(&self, name: &str) -> Result<Option<Database>>;

    /// Where the managed tables of a database go.
    async fn folder(&self, database: &str) -> Result<Location>;

    /// False if the name is taken.
    async fn create_database(&self, name: &str, database: &Database) -> Result<bool>;

    async fn alter_database(&self, name: &str, change: &DatabaseChange) -> Result<()>;

    async fn drop_database(&self, name: &str, cascade: bool) -> Result<Vec<Location>>;

    /// Its tables and views, in order.
    async fn names(&self, database: &str) -> Result<Vec<(String, Kind)>>;

    /// A table of a kind that limno cannot read is an error.
    async fn entry(&self, name: &FullName) -> Result<Option<Entry>>;

    /// False if the name is taken.
    async fn create(
        &self,
        name: &FullName,
        entry: &Entry,
        partitions: &[Partition],
    ) -> Result<bool>;

    /// Gives a table or a view a new definition. A table keeps its place. It is a conflict if the
    /// definition is no longer the one that was `read`.
    async fn replace(&self, name: &FullName, read: Option<&Entry>, entry: &Entry) -> Result<()>;

    async fn alter_view(&self, name: &FullName, change: &PropertyChange) -> Result<()>;

    /// Gives a table another folder, and makes it external. No file moves, and its partitions keep
    /// their folders. It is a conflict if the name no longer stands for the table that it `was`.
    async fn relocate(&self, name: &FullName, was: &Entry, root: &Location) -> Result<()>;

    /// False if the new name is taken.
    async fn rename(&self, from: &FullName, to: &FullName) -> Result<bool>;

    async fn drop_entry(&self, name: &FullName) -> Result<Vec<Location>>;

    /// Takes back a table that has just been created, and deletes no file.
    async fn withdraw(&self, table: OpenedTable<'_>) -> Result<()>;

    /// In order.
    async fn function_names(&self, database: &str) -> Result<Vec<String>>;

    /// One that is not written in SQL is an error.
    async fn function(&self, name: &FullName) -> Result<Option<StoredFunction>>;

    /// False if the name is taken, and it is not to be replaced.
    async fn create_function(
        &self,
        name: &FullName,
        function: &StoredFunction,
        replaces: bool,
    ) -> Result<bool>;

    /// False if there is none.
    async fn drop_function(&self, name: &FullName) -> Result<bool>;

    /// What lies in a folder, at it or around it. A metastore cannot search by location, so it finds
    /// only the tables at or around it that have their usual place in a database's folder.
    async fn occupants(&self, folder: &Location) -> Result<Vec<Occupant>>;

    /// The folders at or in `root` that belong to a table that is not Delta, or to a partition that
    /// lies outside its table's. Links are followed. This reads the whole of a metastore.
    async fn folders_within(&self, root: &Location) -> Result<Vec<Location>>;

    /// `None` if it keeps no lists of partitions, and so can hold no Hive table.
    fn partition_lists(&self) -> Option<&dyn Partitions>;

    fn require_partition_lists(&self) -> Result<&dyn Partitions> {
        let lacking = || Error::unsupported(format!("a Hive table in the catalog {}", self.name()));
        self.partition_lists().ok_or_else(lacking)
    }

    /// Whether limno alone writes to it.
    fn is_private(&self) -> bool {
        false
    }

    /// Requests to a server so far.
    fn calls(&self) -> u64 {
        0
    }

    async fn database(&self, name: &str) -> Result<Database> {
        self.find_database(name).await?.ok_or_else(|| no_database(self.name(), name))
    }
}

/// The partitions that a catalog lists for its Hive tables. Each goes by the text of its values.
#[async_trait]
pub trait Partitions: Send + Sync {
    /// The values of each partition.
    async fn partition_values(&self, table: OpenedTable<'_>) -> Result<Vec<Vec<String>>>;

    /// Those of the `wanted` that exist, in any order.
    async fn partitions(
        &self,
        table: OpenedTable<'_>,
        wanted: &[Vec<String>],
    ) -> Result<Vec<Partition>>;

    /// One that exists stays as it is.
    async fn add_partitions(&self, table: OpenedTable<'_>, partitions: &[Partition]) -> Result<()>;

    /// It keeps its files, wherever they then are.
    async fn rename_partition(
        &self,
        table: OpenedTable<'_>,
        from: &[String],
        to: &[String],
    ) -> Result<()>;

    /// No file moves.
    async fn relocate_partition(&self, table: OpenedTable<'_>, moved: &Partition) -> Result<()>;

    /// Fails if one of some partitions has other buckets than its table, as Hive allows.
    async fn check_buckets(
        &self,
        _table: OpenedTable<'_>,
        _partitions: &[Vec<String>],
    ) -> Result<()> {
        Ok(())
    }

    async fn drop_partitions(
        &self,
        table: OpenedTable<'_>,
        dropped: &[Vec<String>],
        deletes_files: bool,
    ) -> Result<Vec<Location>>;

    /// Comes after a table has become Delta, if [`Catalog::replace`] cannot do both in one step.
    async fn forget_partitions(&self, _table: &FullName) -> Result<()> {
        Ok(())
    }

    /// Comes before a write, since Hive answers queries from the row counts that a catalog has.
    async fn forget_statistics(
        &self,
        _table: OpenedTable<'_>,
        _partitions: &[Vec<String>],
    ) -> Result<()> {
        Ok(())
    }

    /// Comes after a write, since Spark chooses its joins by the sizes that a catalog has.
    async fn recount_sizes(
        &self,
        _table: OpenedTable<'_>,
        _partitions: &[Vec<String>],
    ) -> Result<()> {
        Ok(())
    }
}

pub(super) fn no_database(catalog: &str, name: &str) -> Error {
    let name = DatabaseName::new(catalog, name);
    Error::new(
        ErrorKind::NotFound,
        format!("the database `{name}` is not found. See SHOW DATABASES"),
    )
    .classed(class::SCHEMA_NOT_FOUND)
}

pub(super) fn not_empty(catalog: &str, database: &str) -> Error {
    let database = DatabaseName::new(catalog, database);
    Error::of(
        class::SCHEMA_NOT_EMPTY,
        format!("the database `{database}` is not empty. Add CASCADE to drop all in it"),
    )
}

/// For something that a statement found, and then missed.
pub fn gone(name: &FullName) -> Error {
    Error::new(ErrorKind::Conflict, format!("{name} was dropped or changed meanwhile"))
}

pub fn already_exists(kind: Kind, name: impl std::fmt::Display) -> Error {
    Error::of(
        class::TABLE_OR_VIEW_ALREADY_EXISTS,
        format!(
            "the {kind} {name} already exists. Use CREATE OR REPLACE {}, or another name",
            kind.to_string().to_uppercase()
        ),
    )
}
