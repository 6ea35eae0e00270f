//! What CREATE TABLE leaves unsaid in a script for Hive: the format, and an external table's folder.

use limno_exec::settings::{DEFAULT_FORMAT, MANAGED_FORMAT};
use limno_hive::swap::LOG_FOLDER;
use limno_plan::{Creation, HiveFormat, Layout, NewTable, ObjectName};
use limno_resolver::Context;
use limno_storage::Location;
use limno_types::{Error, Result};

use super::places::real;

/// The statement as if it had said those things. `None` if it leaves nothing to Hive's rules.
pub(crate) async fn spelled_out(
    context: &Context,
    name: &ObjectName,
    stated: &NewTable,
) -> Result<Option<NewTable>> {
    let lacks_folder = stated.is_external && stated.location.is_none();
    // Only Delta has these forms.
    let is_delta = context.names.path_of(name).await?.is_some()
        || matches!(stated.creation, Creation::OrReplace | Creation::Replace)
        || !stated.clustering.is_empty();
    if lacks_folder && (is_delta || stated.is_data_source && stated.has_format) {
        return Err(Error::statement("an EXTERNAL table needs a LOCATION"));
    }
    let is_open = !is_delta && !stated.has_format && stated.origin.is_none();
    let format = match usual_format(context, stated) {
        None if is_open && (lacks_folder || is_over_files(context, stated).await?) => {
            Some(HiveFormat::Text)
        }
        usual => usual.filter(|_| is_open),
    };
    if format.is_none() && !lacks_folder {
        return Ok(None);
    }
    let mut table = stated.clone();
    if let Some(format) = format {
        let options = table.layout.take().map(|layout| layout.options).unwrap_or_default();
        (table.layout, table.is_data_source) = (Some(Layout { format, options }), false);
    }
    if lacks_folder {
        table.location = Some(usual_folder(context, name).await?.to_string());
    }
    Ok(Some(table))
}

/// Whether it gives columns to files that are not a Delta table, which only Hive's rules allow.
async fn is_over_files(context: &Context, table: &NewTable) -> Result<bool> {
    let is_declared = table.is_external && !table.columns.is_empty();
    let Some(path) = table.location.as_ref().filter(|_| is_declared) else { return Ok(false) };
    let entries = context.tables.storage.list(&Location::parse(path)?, "").await?;
    let names = Vec::from_iter(entries.into_iter().flatten().map(|entry| entry.name));
    Ok(names.iter().all(|name| name != LOG_FOLDER) && names.iter().any(|it| !it.starts_with('.')))
}

/// The one that a script has SET.
fn usual_format(context: &Context, table: &NewTable) -> Option<HiveFormat> {
    let chosen = |key| HiveFormat::named(&context.settings.value::<String>(key)?);
    chosen(MANAGED_FORMAT).filter(|_| !table.is_external).or_else(|| chosen(DEFAULT_FORMAT))
}

/// It may hold the files of a table that was dropped, which the new one then has, as in Hive.
async fn usual_folder(context: &Context, name: &ObjectName) -> Result<Location> {
    let catalogs = &context.names.catalogs;
    let (catalog, full) = catalogs.locate_new(name, &context.names.database)?;
    let database = catalog.folder(&full.database).await?;
    let (mut folder, mut number) = (database.join(&full.name), 1_u64);
    // A renamed table keeps its folder.
    loop {
        let place = real(&folder);
        if !catalogs.occupants(&place).await?.iter().any(|other| other.folder.is_within(&place)) {
            return Ok(folder);
        }
        number += 1;
        folder = database.join(&format!("{}-{number}", full.name));
    }
}
