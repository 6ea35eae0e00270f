//! Changes to a part of a database, a view or a table. Each is one transaction.

use limno_plan::{DatabaseChange, PropertyChange};
use limno_storage::Location;
use limno_types::{Error, Result};

use super::{Embedded, relative, resolve};
use crate::entries::{Entry, StoredTable};
use crate::names::{DatabaseName, FullName};
use crate::store::gone;

impl Embedded {
    pub(super) fn change_database(&self, name: &str, change: &DatabaseChange) -> Result<()> {
        if DatabaseName::new(&self.0.catalog, name) == DatabaseName::default() {
            return Err(Error::unsupported("changing the warehouse's default database"));
        }
        self.0.change(|all| {
            let mut database = all.database(name)?;
            match change {
                DatabaseChange::Properties(change) => {
                    change.apply(&mut database.comment, &mut database.properties)
                }
                DatabaseChange::Location(path) => {
                    database.location = Some(Location::parse(path)?.to_string())
                }
                DatabaseChange::Owner(owner, _) => database.owner = Some(owner.clone()),
            }
            all.put_database(name, &database)
        })
    }

    pub(super) fn change_view(&self, name: &FullName, change: &PropertyChange) -> Result<()> {
        self.0.change(|all| {
            let Some(Entry::View(mut view)) = all.entry(name)? else { return Err(gone(name)) };
            change.apply(&mut view.comment, &mut view.properties);
            all.put(name, &Entry::View(view))
        })
    }

    pub(super) fn move_table(&self, name: &FullName, was: &Entry, root: &Location) -> Result<()> {
        self.0.change(|all| {
            let entry = all.entry(name)?.map(|entry| self.located(entry)).transpose()?;
            let mut entry =
                entry.filter(|now| now.is_at_the_place_of(was)).ok_or_else(|| gone(name))?;
            let files = entry.files_mut().ok_or_else(|| gone(name))?;
            let (old, partitions) = (files.root()?, all.partitions(name)?);
            *files = StoredTable { location: root.to_string(), managed: false };
            all.remove_partitions(name)?;
            for (location, values) in partitions {
                all.add_partition(name, &values, &relative(root, &resolve(&old, &location)?))?;
            }
            all.put(name, &entry)
        })
    }
}
