//! What a name in a statement can stand for.

mod access;
mod embedded;
mod entries;
mod names;
mod suggestion;
mod table;
mod tables;
mod views;

pub(crate) use access::{Access, Reason};
pub(crate) use embedded::{Catalog, Records};
pub(crate) use entries::{Database, Entry, Kind, StoredTable, StoredView, ViewColumn};
pub(crate) use names::not_found_near;
pub(crate) use names::{DEFAULT_DATABASE, FullName, Names, by_path, database_name, not_found};
pub(crate) use table::Table;
pub(crate) use tables::{AsOf, Tables};
pub(crate) use views::{Home, View, Views};
