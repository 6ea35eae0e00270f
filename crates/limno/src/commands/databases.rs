//! Creates, chooses, alters and drops databases.

use limno_catalog::DatabaseName;
use limno_plan::{Creation, Database, DatabaseChange, ObjectName};
use limno_resolver::{Context, GLOBAL_DATABASE, Names};
use limno_storage::Location;
use limno_types::{Error, Result, class};

use super::clones;

pub(super) async fn create_database(
    names: &Names,
    name: &ObjectName,
    creation: Creation,
    given: &Database,
) -> Result<()> {
    let (catalog, full) = names.catalogs.locate_database(name, &names.database)?;
    let name = &full.name;
    if name == GLOBAL_DATABASE {
        return Err(Error::statement(format!(
            "`{name}` is kept for global temporary views. Choose another name"
        )));
    }
    let location = given.location.as_deref().map(Location::parse).transpose()?;
    let database =
        Database { location: location.map(|folder| folder.to_string()), ..given.clone() };
    // Nothing is written for one that a warehouse starts with.
    let is_there = catalog.is_private() && catalog.find_database(name).await?.is_some();
    let is_new = !is_there && catalog.create_database(name, &database).await?;
    match is_new || creation == Creation::IfNotExists {
        true => Ok(()),
        false => Err(Error::of(
            class::SCHEMA_ALREADY_EXISTS,
            format!("the database `{full}` already exists. Use IF NOT EXISTS, or another name"),
        )),
    }
}

/// The current database after USE.
pub(crate) async fn use_database(
    Names { catalogs, database: current, .. }: &Names,
    name: &ObjectName,
    may_be_catalog: bool,
) -> Result<DatabaseName> {
    let (catalog, database) = match may_be_catalog {
        true => catalogs.locate_database_or_catalog(name, current).await?,
        false => catalogs.locate_database(name, current)?,
    };
    catalog.database(&database.name).await.map(|_| database)
}

pub(super) async fn alter_database(
    context: &Context,
    name: &ObjectName,
    change: &DatabaseChange,
) -> Result<()> {
    if let DatabaseChange::Properties(change) = change
        && let Some(key) = change.keys().into_iter().find(|key| ["location", "owner"].contains(key))
    {
        let message = format!("the property '{key}' is reserved. Use SET {}", key.to_uppercase());
        return Err(Error::of(class::UNSUPPORTED_FEATURE, message));
    }
    let (catalog, full) = context.names.catalogs.locate_database(name, &context.names.database)?;
    catalog.database(&full.name).await?;
    catalog.alter_database(&full.name, change).await
}

pub(super) async fn drop_database(
    context: &Context,
    name: &ObjectName,
    if_exists: bool,
    cascade: bool,
) -> Result<()> {
    let (catalog, full) = context.names.catalogs.locate_database(name, &context.names.database)?;
    if full == DatabaseName::default() {
        return Err(Error::statement("the default database cannot be dropped. Drop its tables"));
    }
    let name = &full.name;
    if if_exists && catalog.find_database(name).await?.is_none() {
        return Ok(());
    }
    let folder = catalog.folder(name).await?;
    if cascade {
        clones::check_drop_all(
            &context.tables.storage,
            catalog.as_ref(),
            std::slice::from_ref(name),
        )
        .await?;
    }
    context.tables.delete_folders(catalog.drop_database(name, cascade).await?).await?;
    context.tables.storage.delete_if_empty(&folder).await;
    Ok(())
}
