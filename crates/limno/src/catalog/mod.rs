//! What a name in a statement can stand for.

mod access;
mod json_files;
mod table;
mod tables;
mod views;

pub(crate) use access::{Access, Reason};
pub(crate) use table::Table;
pub(crate) use tables::{AsOf, Tables};
pub(crate) use views::{View, Views};
