//! Where the names of databases, tables, views and functions are kept.
//!
//! [`Catalog`] is what the engine needs of one, and [`Partitions`] what Hive tables need besides.
//! `embedded` has the catalogs in a warehouse's own SQLite file, and `metastore` is a Hive Metastore.
//! A session finds its [`Catalogs`] by name.

mod catalogs;
mod embedded;
mod entries;
mod hive;
mod metastore;
mod names;
mod store;
mod type_text;

pub use catalogs::Catalogs;
pub use embedded::{Remains, Warehouse};
pub use entries::{Entry, Partition, StoredHive, StoredTable};
pub use metastore::{Remote, is_reserved};
pub use names::{
    DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName, FullName, catalog_name, not_found,
    not_found_near,
};
pub use store::{Catalog, Occupant, OpenedTable, Partitions, already_exists, gone};
pub use type_text::{column_text, type_text};
