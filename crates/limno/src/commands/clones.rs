//! Keeps DROP and RENAME from taking away the files that a shallow clone reads.

use limno_catalog::{Catalog, Entry, FullName};
use limno_delta::{Snapshot, check_unborrowed};
use limno_storage::{ErrorKind, Location, Storage};
use limno_types::{Error, Logged, Result};

/// Fails if a clone needs files of some tables that are to be dropped, and is not one of them.
pub(super) async fn check_drop(
    storage: &Storage,
    catalog: &dyn Catalog,
    tables: &[FullName],
) -> Result<()> {
    let mut deleted = Vec::new();
    for name in tables {
        let entry = match catalog.entry(name).await {
            // What limno cannot read, it has not cloned.
            Err(error) if error.kind() == ErrorKind::Unsupported => None,
            entry => entry?,
        };
        let is_purged = |entry: &Entry| {
            let Entry::Hive(table) = entry else { return false };
            let purge = table.properties.get("external.table.purge");
            !catalog.is_private() && purge.is_some_and(|on| on.eq_ignore_ascii_case("true"))
        };
        deleted.extend(entry.filter(|it| is_managed(it) || is_purged(it)).and_then(folder_of));
    }
    Ok(check_unborrowed(storage, &deleted, &deleted).await?)
}

/// The same for every table of some databases.
pub(super) async fn check_drop_all(
    storage: &Storage,
    catalog: &dyn Catalog,
    databases: &[String],
) -> Result<()> {
    let mut tables = Vec::new();
    for database in databases {
        let names = catalog.names(database).await?.into_iter();
        tables.extend(names.map(|(table, _)| FullName::new(catalog.name(), database, &table)));
    }
    check_drop(storage, catalog, &tables).await
}

/// [`Catalog::rename`]. A metastore moves a managed table's folder, and clones go by paths.
pub(super) async fn rename(
    storage: &Storage,
    catalog: &dyn Catalog,
    (from, to): (&FullName, &FullName),
) -> Result<bool> {
    let entry = if catalog.is_private() { None } else { catalog.entry(from).await? };
    let moved = Vec::from_iter(entry.filter(is_managed).and_then(folder_of));
    check_unborrowed(storage, &moved, &moved).await?;
    let is_renamed = catalog.rename(from, to).await?;
    if is_renamed && !moved.is_empty() {
        let renewed = async {
            let Some(Entry::Delta(table)) = catalog.entry(to).await? else { return Ok(()) };
            let table = Snapshot::open(storage.clone(), table.root()?, None, "UTC").await?;
            Ok::<_, Error>(table.renew_loans().await?)
        };
        if let Err(cause) = renewed.await {
            storage.warnings().add(format!(
                "if {to} is a shallow clone, nothing keeps its source's files now: {}",
                cause.message()
            ));
        }
    }
    Ok(is_renamed)
}

fn is_managed(entry: &Entry) -> bool {
    entry.files().is_some_and(|files| files.managed)
}

fn folder_of(entry: Entry) -> Option<Location> {
    entry.files()?.root().ok_or_debug("a table is in a store that limno does not reach")
}
