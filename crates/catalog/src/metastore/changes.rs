//! Changes that touch only some fields of a record, so that what Hive or Spark wrote stays as it is.

use limno_hive::hadoop_location;
use limno_hive::metastore::fields::{database, storage, table};
use limno_hive::metastore::{Record, Value};
use limno_plan::{DatabaseChange, PropertyChange};
use limno_storage::Location;
use limno_types::{Error, Result};

use super::{Remote, keys, read, write};
use crate::entries::Entry;
use crate::names::FullName;
use crate::store::{Catalog, gone, no_database};

impl Remote {
    pub(super) fn change_database(&self, name: &str, change: &DatabaseChange) -> Result<()> {
        let fetch = || self.0.database(name)?.ok_or_else(|| no_database(self.name(), name));
        let old = fetch()?;
        let new = match change {
            DatabaseChange::Properties(change) => {
                let mut comment = old.text(database::DESCRIPTION).map(str::to_owned);
                let mut properties = old.pairs(database::PARAMETERS);
                change.apply(&mut comment, &mut properties);
                old.with(database::PARAMETERS, &properties)
                    .with(database::DESCRIPTION, comment.unwrap_or_default().as_str())
            }
            DatabaseChange::Location(path) => {
                old.with(database::LOCATION, hadoop_location(path)?.to_uri().as_str())
            }
            DatabaseChange::Owner(owner, kind) => old
                .with(database::OWNER, owner.as_str())
                .with(database::OWNER_TYPE, Value::I32(*kind as i32)),
        };
        self.0.alter_database(name, new.clone())?;
        // Hive 2 takes the call, and keeps the old comment and location.
        let now = fetch()?;
        let comment = |record: &Record| record.text(database::DESCRIPTION).unwrap_or("").to_owned();
        let folder = |record: &Record| hadoop_location(record.text(database::LOCATION)?).ok();
        let unchanged = match () {
            () if comment(&now) != comment(&new) => "comment",
            () if folder(&now) != folder(&new) => "location",
            () => return Ok(()),
        };
        Err(Error::unsupported(format!("in this metastore, changing a database's {unchanged}")))
    }

    pub(super) fn change_view(&self, name: &FullName, change: &PropertyChange) -> Result<()> {
        let record = self.record(name)?;
        let Entry::View(mut view) = read::entry(name, &record)? else { return Err(gone(name)) };
        change.apply(&mut view.comment, &mut view.properties);
        let mut parameters = record.pairs(table::PARAMETERS);
        write::put_properties(&mut parameters, &view.properties, view.comment.as_deref());
        self.alter(name, record.with(table::PARAMETERS, &parameters))
    }

    pub(super) fn move_table(&self, name: &FullName, was: &Entry, root: &Location) -> Result<()> {
        let (mut record, uri) = (self.record(name)?, root.to_uri());
        if !read::entry(name, &record)?.is_at_the_place_of(was) {
            return Err(gone(name));
        }
        let mut parameters = record.pairs(table::PARAMETERS);
        let is_dropped = |key: &str| {
            keys::is_statistic(key)
                || key.eq_ignore_ascii_case(keys::PURGE)
                || key == keys::TRANSLATED
        };
        parameters.retain(|key, _| !is_dropped(key));
        parameters.insert(keys::EXTERNAL.to_owned(), "TRUE".to_owned());
        if !matches!(was, Entry::Hive(table) if !table.is_data_source) {
            record = write::with_path(record, &uri);
        }
        let record = record
            .with(table::TYPE, "EXTERNAL_TABLE")
            .with(table::PARAMETERS, &parameters)
            .within(table::STORAGE, |stored| stored.with(storage::LOCATION, uri.as_str()));
        self.alter(name, record)
    }
}
