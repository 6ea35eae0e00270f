//! Creates, chooses, describes and drops catalogs.

use arrow::array::RecordBatch;
use limno_catalog::{Catalogs, DEFAULT_DATABASE, DatabaseName, Warehouse, catalog_name};
use limno_plan::{Creation, Ident, StoredCatalog};
use limno_resolver::{Context, Names};
use limno_storage::Location;
use limno_types::{Error, Result, class, without_secrets};

use super::clones;
use super::show::labelled;

pub(super) fn create(
    catalogs: &Catalogs,
    written: &Ident,
    creation: Creation,
    given: &StoredCatalog,
) -> Result<()> {
    let name = catalog_name(&written.value);
    let location = given.location.as_deref().map(Location::parse).transpose()?;
    let catalog =
        StoredCatalog { location: location.map(|folder| folder.to_string()), ..given.clone() };
    // Nothing is written for one that is there.
    let is_new = catalogs.find(&name)?.is_none()
        && catalogs.warehouse()?.create(&name, &catalog).map_err(|error| error.at(written.span))?;
    if is_new || creation == Creation::IfNotExists {
        return Ok(());
    }
    let message = format!(
        "the catalog `{}` already exists. Use IF NOT EXISTS, or another name",
        written.lower()
    );
    Err(Error::of(class::CATALOG_ALREADY_EXISTS, message).at(written.span))
}

/// The warehouse that has a catalog, and its name there.
fn changeable<'a>(catalogs: &'a Catalogs, written: &Ident) -> Result<(&'a Warehouse, String)> {
    let name = catalogs.named(written)?.name().to_owned();
    if catalogs.is_given(&name) {
        let message = format!(
            "the catalog `{}` cannot be dropped or changed. Drop or change its databases",
            written.lower()
        );
        return Err(Error::statement(message).at(written.span));
    }
    Ok((catalogs.warehouse()?, name))
}

pub(super) fn set_comment(catalogs: &Catalogs, name: &Ident, text: Option<String>) -> Result<()> {
    let (warehouse, name) = changeable(catalogs, name)?;
    warehouse.set_comment(&name, text)
}

pub(super) async fn drop_catalog(
    context: &Context,
    name: &Ident,
    if_exists: bool,
    cascade: bool,
) -> Result<()> {
    if cascade && let Some(catalog) = context.names.catalogs.find(&catalog_name(&name.value))? {
        let databases = catalog.databases().await?;
        clones::check_drop_all(&context.tables.storage, catalog.as_ref(), &databases).await?;
    }
    let removed = changeable(&context.names.catalogs, name)
        .and_then(|(warehouse, name)| warehouse.remove(&name, cascade));
    let remains = match removed {
        Err(error) if if_exists && error.is(class::CATALOG_NOT_FOUND) => return Ok(()),
        remains => remains?,
    };
    context.tables.delete_folders(remains.tables).await?;
    for folder in &remains.folders {
        context.tables.storage.delete_if_empty(folder).await;
    }
    Ok(())
}

/// The current database after USE CATALOG. As in Spark, it stays if the catalog does.
pub(crate) fn use_catalog(names: &Names, name: &Ident) -> Result<DatabaseName> {
    let catalog = names.catalogs.named(name)?;
    Ok(match catalog.name() == names.database.catalog {
        true => names.database.clone(),
        false => DatabaseName::new(catalog.name(), DEFAULT_DATABASE),
    })
}

/// With the rows that Databricks gives.
pub(super) fn describe(catalogs: &Catalogs, name: &Ident) -> Result<RecordBatch> {
    let name = catalogs.named(name)?.name().to_owned();
    let StoredCatalog { comment, location } = match catalogs.is_given(&name) {
        true => StoredCatalog::default(),
        false => catalogs.warehouse()?.definition(&name)?.unwrap_or_default(),
    };
    let mut facts = vec![
        ("Catalog Name", name),
        ("Comment", without_secrets(&comment.unwrap_or_default())),
        ("Catalog Type", "Regular".to_owned()),
    ];
    let root = location.as_deref().map(Location::parse).transpose()?;
    facts.extend(root.map(|root| ("Storage Root", without_secrets(&root.to_uri()))));
    labelled(facts)
}
