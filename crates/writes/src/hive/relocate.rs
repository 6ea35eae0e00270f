//! SET LOCATION, for a table of any format and for a partition. No file moves.

use limno_catalog::{Entry, FullName, Partition, StoredHive, not_found};
use limno_delta::Snapshot;
use limno_hive::swap::fence;
use limno_plan::{ObjectName, PartitionSpec};
use limno_resolver::Context;
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Logged, Result, class};

use super::Target;
use super::places::{check_moved_hive, real};
use super::spec::Spec;
use crate::attempt::Gate;
use crate::definition::check_outside_warehouse;

/// The old folder need not be there, since the files may have been moved already.
pub(crate) async fn set_location(
    context: &Context,
    gate: &Gate,
    name: &ObjectName,
    path: &str,
) -> Result<()> {
    if context.names.path_of(name).await?.is_some() {
        let message = "a table that goes by its path has no other location. Move its folder";
        return Err(Error::of(class::DELTA_CANNOT_SET_LOCATION_ON_PATH_IDENTIFIER, message));
    }
    let is_view = || {
        let message = format!("{name} is a view, which has no location");
        Error::of(class::EXPECT_TABLE_NOT_VIEW, message).at(name.span())
    };
    if context.names.temporary.get(name).is_some() {
        return Err(is_view());
    }
    let (catalog, full) = context.names.catalogs.locate(name, &context.names.database)?;
    let entry = catalog.entry(&full).await?.ok_or_else(|| not_found(name))?;
    let (old, new) = (entry.files().ok_or_else(is_view)?.root()?, Location::parse(path)?);
    if real(&old) == real(&new) {
        return Ok(());
    }
    check_outside_warehouse(context, &new).await?;
    match &entry {
        Entry::Hive(stored) => leave_hive(context, &full, stored, &new).await?,
        _ => check_same_delta(context, &old, &new).await?,
    }
    gate.pass()?;
    catalog.relocate(&full, &entry, &new).await?;
    if matches!(entry, Entry::Hive(_)) {
        let fenced = fence(&context.tables.storage, &old, None).await;
        fenced.ok_or_debug("writers to the old folder are not held off");
    }
    Ok(())
}

/// Readers will look for no journal in the old folder, so any that is there is finished first.
async fn leave_hive(
    context: &Context,
    name: &FullName,
    stored: &StoredHive,
    new: &Location,
) -> Result<()> {
    let storage = &context.tables.storage;
    if storage.status(new).await?.is_some_and(|status| !status.is_folder) {
        return Err(Error::statement(format!("{new} is a file. Give its folder")));
    }
    check_moved_hive(context, name, new).await?;
    let catalog = context.names.catalogs.of(name)?;
    let table = context.tables.hive(&catalog, name.clone(), stored.clone(), None)?;
    let hive = table.hive("SET LOCATION")?;
    hive.settle().await?;
    fence(storage, &stored.files.root()?, hive.registry().map(AsRef::as_ref)).await?;
    // A write to a table that was there must not reach this one.
    fence(storage, new, None).await.ok_or_debug("earlier writers are not held off");
    Ok(storage.claim_folder(new).await.map(drop)?)
}

async fn check_same_delta(context: &Context, old: &Location, new: &Location) -> Result<()> {
    let storage = &context.tables.storage;
    if !Snapshot::exists(storage, new).await? {
        let message = format!("{new} holds no Delta table. Move or copy the table's folder first");
        return Err(
            Error::new(ErrorKind::NotFound, message).classed(class::DELTA_MISSING_DELTA_TABLE)
        );
    }
    let wanted = outline(context, new).await?;
    if !Snapshot::exists(storage, old).await? || outline(context, old).await? == wanted {
        return Ok(());
    }
    Err(Error::of(
        class::DELTA_SET_LOCATION_SCHEMA_MISMATCH,
        format!(
            "the table at {new} has other columns or partition columns than the one at {old}. To \
             give it the name all the same, use DROP TABLE and CREATE TABLE … LOCATION"
        ),
    ))
}

/// The columns and the partition columns.
async fn outline(context: &Context, root: &Location) -> Result<(String, Vec<String>)> {
    let table = context.tables.delta(&root.to_string(), None).await?;
    let metadata = table.delta("SET LOCATION")?.metadata();
    Ok((metadata.fields()?.outline(), metadata.partition_columns.clone().unwrap_or_default()))
}

impl Target<'_> {
    pub(super) async fn relocate_partition(&self, spec: &PartitionSpec, path: &str) -> Result<()> {
        let spec = Spec(self.whole_spec(spec).await?.into_iter().map(Some).collect());
        self.version().await?;
        let moved = match &self.existing().await?.matching(&spec)[..] {
            [] => return Err(self.missing(&spec)),
            [values] => Partition::new(values.clone(), self.folder_at(path)?),
            _ => {
                return Err(Error::unsupported(
                    "moving a partition that is listed under two spellings",
                ));
            }
        };
        self.check_unshared(std::slice::from_ref(&moved)).await?;
        self.check_new_folders(std::slice::from_ref(&moved)).await?;
        self.storage().claim_folder(&moved.location).await?;
        // A writer that has chosen the old folder starts again, whichever side of the change it is on.
        self.hold_off_writers().await?;
        self.gate.pass()?;
        self.lists.forget_statistics(self.opened(), std::slice::from_ref(&moved.values)).await?;
        self.lists.relocate_partition(self.opened(), &moved).await?;
        self.lists.recount_sizes(self.opened(), std::slice::from_ref(&moved.values)).await?;
        self.hold_off_writers().await
    }
}
