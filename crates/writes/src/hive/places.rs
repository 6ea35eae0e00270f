//! Keeps tables out of each other's folders, wherever one would damage the other.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::{StreamExt, stream};
use limno_catalog::{Entry, FullName, Occupant, Partition};
use limno_delta::check_unborrowed;
use limno_hive::partition_name;
use limno_hive::swap::{LOG_FOLDER, fence};
use limno_index::{is_hidden, unescape};
use limno_resolver::Context;
use limno_storage::Location;
use limno_types::{Error, Logged, Result};

use super::Target;
use crate::definition::check_outside_warehouse;

/// What a statement puts in a folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Nothing: it may be a second name for files of another table.
    Name,
    Rows,
}

/// With links followed, also if the folder is not there yet.
pub(super) fn real(folder: &Location) -> Location {
    match folder.parent().filter(|_| folder.is_local() && !folder.name().is_empty()) {
        Some(parent) => real(&parent).join(folder.name()).canonical(),
        None => folder.canonical(),
    }
}

/// Whether neither readers nor VACUUM go into a folder of this name.
fn is_shielded(name: &str) -> bool {
    is_hidden(name)
        && !["_change_data", "_delta_", "_limno_"].iter().any(|ours| name.starts_with(ours))
}

/// VACUUM, in any engine, deletes the files at any depth that its table's log does not have.
pub(super) async fn check_outside_delta(context: &Context, folders: &[&Location]) -> Result<()> {
    match delta_around(context, folders, is_shielded).await {
        None => Ok(()),
        Some((folder, table)) => Err(Error::statement(format!(
            "{folder} is inside the Delta table {table}, whose VACUUM would delete its files. \
             Use that table, or another folder"
        ))),
    }
}

/// One of some folders, with the Delta table that is at or around it. The search ends at a level
/// whose name passes the test.
async fn delta_around(
    context: &Context,
    folders: &[&Location],
    is_last: fn(&str) -> bool,
) -> Option<(Location, Location)> {
    let mut above = BTreeMap::new();
    for &folder in folders {
        let up = |level: &Location| level.parent().filter(|_| !is_last(level.name()));
        above.extend(std::iter::successors(Some(real(folder)), up).map(|level| (level, folder)));
    }
    let logs = Vec::from_iter(above.keys().map(|level| level.join(LOG_FOLDER)));
    let listings = Vec::from_iter(logs.iter().map(|log| context.tables.storage.list(log, "")));
    let at_once = logs.iter().map(Location::concurrency).max().unwrap_or(1);
    let listings = stream::iter(listings).buffered(at_once).collect::<Vec<_>>().await;
    for ((table, folder), listing) in above.into_iter().zip(listings) {
        // A user may have no right to the folders above.
        let listing = listing.ok_or_debug("a folder above is taken to be no Delta table's");
        if listing.flatten().unwrap_or_default().iter().any(|file| !is_hidden(&file.name)) {
            return Some((folder.clone(), table));
        }
    }
    None
}

/// One of some real folders, with the folder of a table that is at or around it.
pub(super) async fn table_around(
    context: &Context,
    folders: &[Location],
) -> Result<Option<(Location, Location)>> {
    for folder in folders {
        let near = context.names.catalogs.occupants(folder).await?;
        if let Some(table) = near.into_iter().find(|table| folder.is_within(&table.folder)) {
            return Ok(Some((folder.clone(), table.folder)));
        }
    }
    Ok(delta_around(context, &Vec::from_iter(folders), |_| false).await)
}

/// The same for one folder, and for tables inside it too. This reads the whole of a metastore,
/// which cannot search by location.
pub(super) async fn table_near(context: &Context, folder: &Location) -> Result<Option<Location>> {
    if let Some((_, table)) = table_around(context, std::slice::from_ref(folder)).await? {
        return Ok(Some(table));
    }
    let store = std::iter::successors(Some(folder.clone()), Location::parent).last();
    let tables = context.names.catalogs.folders_within(store.as_ref().unwrap_or(folder)).await?;
    Ok(tables.into_iter().find(|table| folder.is_within(table) || table.is_within(folder)))
}

/// For SET LOCATION, whose table may go into its own old folder.
pub(super) async fn check_moved_hive(
    context: &Context,
    name: &FullName,
    root: &Location,
) -> Result<()> {
    check_outside_delta(context, &[root]).await?;
    let root = real(root);
    let occupants = context.names.catalogs.occupants(&root).await?;
    let mut others = occupants.iter().filter(|other| other.name != *name || other.is_partition);
    others.try_for_each(|other| check_not_inside(context, &root, other, Purpose::Name))
}

/// For the LOCATION of a new Hive table.
pub(super) async fn check_new_hive(
    context: &Context,
    root: &Location,
    purpose: Purpose,
) -> Result<()> {
    check_outside_delta(context, &[root]).await?;
    let root = real(root);
    let occupants = context.names.catalogs.occupants(&root).await?;
    occupants.iter().try_for_each(|other| check_not_inside(context, &root, other, purpose))
}

/// For a new Delta table that has a path or a LOCATION.
pub(crate) async fn check_new_delta(context: &Context, root: &Location) -> Result<()> {
    check_beside_hive(context, root, |_| false).await?;
    Ok(fence(&context.tables.storage, root, None).await?)
}

/// For a folder that is to get a Delta log. The `exempt` are what the log will describe.
pub(super) async fn check_beside_hive(
    context: &Context,
    root: &Location,
    is_exempt: impl Fn(&Occupant) -> bool,
) -> Result<()> {
    let root = real(root);
    for other in
        context.names.catalogs.occupants(&root).await?.iter().filter(|other| !is_exempt(other))
    {
        check_not_inside(context, &root, other, Purpose::Rows)?;
        if matches!(other.entry, Entry::Hive(_))
            && other.folder.is_within(&root)
            && !other.folder.relative_to(&root).split('/').any(is_shielded)
        {
            return Err(Error::statement(format!(
                "{} has files in {}, which VACUUM of a Delta table at {root} would delete. Drop \
                 that table or partition first, or use another folder",
                other.name, other.folder
            )));
        }
    }
    Ok(())
}

fn check_not_inside(
    context: &Context,
    folder: &Location,
    other: &Occupant,
    purpose: Purpose,
) -> Result<()> {
    if *folder == other.folder || !folder.is_within(&other.folder) {
        return Ok(());
    }
    let path = folder.relative_to(&other.folder);
    let levels = Vec::from_iter(path.split('/'));
    let keys = match &other.entry {
        Entry::Hive(table) if !other.is_partition => table.partitioning.as_slice(),
        _ => &[],
    };
    let has_key = |(level, key): &(&&str, &String)| {
        level
            .split_once('=')
            .is_some_and(|(name, _)| unescape(name).to_lowercase() == key.to_lowercase())
    };
    let keyed = levels.iter().zip(keys).take_while(has_key).count();
    let is_read = matches!(other.entry, Entry::Hive(_))
        && (keyed > 0 || keys.is_empty())
        && !levels.iter().any(|level| is_hidden(level));
    // The warehouse's catalog spares a folder that another table is in.
    let is_dropped = !context.names.catalogs.of(&other.name)?.is_private()
        && other.entry.files().is_some_and(|files| files.managed);
    let harm = match () {
        () if keyed == levels.len() && purpose == Purpose::Name => return Ok(()),
        () if is_read => "which would take its files for its own, or fail on them",
        () if is_dropped => "whose DROP would delete it",
        () => return Ok(()),
    };
    Err(Error::statement(format!(
        "{folder} is inside the folder of {}, {harm}. Use another folder",
        other.name
    )))
}

impl Target<'_> {
    /// For the folders that a swap changes.
    pub(super) async fn check_folders(&self, mut folders: Vec<&Location>) -> Result<()> {
        folders.retain(|folder| !folder.is_within(self.root()));
        folders.push(self.root());
        let folders = Vec::from_iter(HashSet::<&Location>::from_iter(folders));
        for folder in &folders {
            check_outside_warehouse(self.context, folder).await?;
        }
        check_outside_delta(self.context, &folders).await
    }

    /// Fails if a shallow clone needs what is `lost` from the folders of some partitions.
    pub(super) async fn check_unborrowed(
        &self,
        folders: Vec<&Location>,
        lost: &[Location],
    ) -> Result<()> {
        let outside = folders.into_iter().filter(|folder| !folder.is_within(self.root()));
        let lenders = Vec::from_iter(outside.chain([self.root()]).cloned());
        Ok(check_unborrowed(self.storage(), &lenders, lost).await?)
    }

    /// For the folders of ADD PARTITION.
    pub(super) async fn check_new_folders(&self, new: &[Partition]) -> Result<()> {
        let (root, mut by_parent) = (real(self.root()), BTreeMap::<_, Vec<_>>::new());
        let folders = Vec::from_iter(new.iter().map(|partition| real(&partition.location)));
        let outside = Vec::from_iter(folders.iter().filter(|folder| !folder.is_within(&root)));
        self.check_folders(outside.clone()).await?;
        for folder in outside {
            by_parent.entry(folder.parent().unwrap_or(folder.clone())).or_default().push(folder);
        }
        for (parent, folders) in by_parent {
            for other in self
                .context
                .names
                .catalogs
                .occupants(&parent)
                .await?
                .iter()
                .filter(|other| other.name != *self.name)
            {
                let check = |folder: &&Location| {
                    check_not_inside(self.context, folder, other, Purpose::Name)
                };
                folders.iter().try_for_each(check)?;
            }
        }
        Ok(())
    }

    /// A partition that was renamed may have kept the folder that a new one would get.
    pub(super) async fn check_unshared(&self, new: &[Partition]) -> Result<()> {
        let statuses =
            Vec::from_iter(new.iter().map(|partition| self.storage().status(&partition.location)));
        let statuses = stream::iter(statuses).buffered(self.root().concurrency());
        if !statuses.any(|status| std::future::ready(!matches!(status, Ok(None)))).await {
            return Ok(());
        }
        let listed = self.lists.partition_values(self.opened()).await?;
        let listed = self.lists.partitions(self.opened(), &listed).await?;
        let owners = HashMap::<_, _>::from_iter(
            listed.iter().map(|partition| (&partition.location, &partition.values)),
        );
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
