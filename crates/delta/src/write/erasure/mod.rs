//! The log's side of ERASE.
//!
//! The `inventory` has every file that the log names. Whoever has searched those gives back the
//! [`Suspects`], which hold or held rows to erase. `traces` finds the log's files that could show
//! their values, and `removal` deletes those and then the data files.

mod inventory;
mod removal;
mod traces;

use std::path::PathBuf;

use foldhash::HashSet;
use limno_storage::{Location, Result};

pub use self::inventory::{Inventory, LoggedFile};
pub use self::traces::Traces;
use super::Transaction;
use crate::log::FileEntry;

#[derive(Default)]
pub struct Suspects {
    /// The files that hold such rows.
    pub holders: Vec<Location>,
    /// Files that are gone, and whose statistics allow that they held some.
    pub vanished: Vec<Location>,
    /// Of the holders, the live ones that have no other live row.
    pub emptied: Vec<Location>,
    /// What no condition in the log may spell. `None` if there are too many values to list.
    pub values: Option<HashSet<String>>,
}

impl Transaction {
    /// Its commit says nothing of the file's values.
    pub fn remove_quietly(&mut self, file: FileEntry) {
        let stats = file.stored_rows().map(|rows| format!(r#"{{"numRecords":{rows}}}"#));
        self.remove(FileEntry { stats, ..file });
    }
}

/// Files go by their paths alone, since the log may know this store by another name.
fn place(file: &Location) -> PathBuf {
    file.canonical().path().to_owned()
}

fn place_of(root: &Location, file: &FileEntry) -> Result<PathBuf> {
    Ok(place(&root.resolve(&file.path)?))
}
