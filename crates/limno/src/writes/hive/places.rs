//! Keeps a write to a Hive table out of folders that belong to something else.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, stream};
use limno_delta::Snapshot;
use limno_hive::partition_name;
use limno_storage::Location;

use super::Target;
use crate::catalog::Partition;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::writes::create::check_outside_warehouse;

/// A Delta table's files are in its own folder, one below it, or below its `key=value` levels.
pub(super) async fn check_outside_delta(context: &Context, folder: &Location) -> Result<()> {
    let mut above = folder.parent();
    while let Some(own) = above {
        // A user may have no right to the folders above.
        if Snapshot::exists(&context.tables.storage, &own).await.unwrap_or(false) {
            return Err(Error::statement(format!(
                "{folder} is inside the Delta table {own}, which this would damage. Write to that \
                 table, or use another folder"
            )));
        }
        above = own.parent().filter(|_| own.name().contains('='));
    }
    Ok(())
}

impl Target<'_> {
    pub(super) async fn check_folders(&self, folders: Vec<&Location>) -> Result<()> {
        let outside =
            folders.into_iter().filter(|own| !own.is_within(self.root())).chain([self.root()]);
        let outside = HashSet::<&Location>::from_iter(outside);
        for folder in outside {
            check_outside_warehouse(self.context, folder)?;
            check_outside_delta(self.context, folder).await?;
        }
        Ok(())
    }

    /// A partition that was renamed may have kept the folder that a new one would get.
    pub(super) async fn check_unshared(&self, new: &[Partition]) -> Result<()> {
        let statuses = Vec::from_iter(new.iter().map(|own| self.storage().status(&own.location)));
        let statuses = stream::iter(statuses).buffered(self.root().concurrency());
        if !statuses.any(|status| std::future::ready(!matches!(status, Ok(None)))).await {
            return Ok(());
        }
        let listed = self.catalog().partition_values(self.name)?;
        let listed = self.catalog().partitions(self.name, self.keys(), &listed)?;
        let owners =
            HashMap::<_, _>::from_iter(listed.iter().map(|own| (&own.location, &own.values)));
        for Partition { values, location, .. } in new {
            if let Some(owner) = owners.get(location).filter(|owner| **owner != values) {
                return Err(Error::statement(format!(
                    "{location} belongs to the partition {}. Give {} a folder of its own, with \
                     ALTER TABLE … ADD PARTITION … LOCATION",
                    partition_name(self.keys(), owner),
                    partition_name(self.keys(), values)
                )));
            }
        }
        Ok(())
    }
}
