//! VACUUM and RESTORE.

use std::sync::Arc;

use limno_delta::{Garbage, Snapshot, Transaction};
use limno_exec::rows::{Rows, text_rows};
use limno_exec::settings::RETENTION_CHECK;
use limno_exec::table::Table;
use limno_plan::{TableName, TableVersion};
use limno_storage::Location;
use limno_types::{Error, Logged, Result, class};

use crate::apply;
use crate::attempt::Job;

pub(super) async fn vacuum(
    job: Job<'_>,
    table: &Arc<Table>,
    retained_hours: Option<f64>,
    dry_run: bool,
    is_lite: bool,
) -> Result<Rows> {
    let (context, write, gate) = (job.context, job.write, job.gate);
    let mut snapshot = table.delta("VACUUM")?.clone();
    context.runs_locally("run VACUUM");
    let is_guarded = context.settings.value(RETENTION_CHECK) != Some(false);
    let retention_ms = retained_hours.map(|hours| (hours * 3_600_000.0).ceil() as i64);
    let mut garbage = find_garbage(&snapshot, retention_ms, is_guarded, is_lite).await?;
    if !dry_run && apply::clean_state(job, &snapshot).await? {
        let (storage, root) = (table.storage.clone(), table.index.root().clone());
        snapshot = Snapshot::open(storage, root, None, &context.settings.time_zone).await?.into();
        garbage = find_garbage(&snapshot, retention_ms, is_guarded, is_lite).await?;
    }
    snapshot.add_lasting_garbage(retention_ms, &crate::copy::LOADED, &mut garbage).await?;
    snapshot.add_lasting_garbage(retention_ms, &crate::views::TOTALS, &mut garbage).await?;
    if garbage.has_strays() {
        garbage.spare(context.names.catalogs.folders_within(table.index.root()).await?);
    }
    let listed = |paths: Vec<String>| {
        text_rows(["path"], paths.into_iter().map(|path| [Some(path)]).collect()).map(Rows::of)
    };
    let (notes, files) = (context.tables.storage.notes(), garbage.files().count() as u64);
    if dry_run {
        let found = amounts(files, garbage.bytes(), garbage.folders.len() as u64);
        notes.add(format!("VACUUM would remove {found}"));
        return listed(garbage.files().chain(&garbage.folders).map(Location::to_uri).collect());
    }
    let job = Job::new(context, write, gate, Transaction::begin(snapshot.clone()).await?);
    let ending = Job::new(context, write, gate, Transaction::begin(snapshot.clone()).await?);
    let mut parameters = vec![
        ("retentionCheckEnabled", is_guarded.to_string()),
        ("defaultRetentionMillis", garbage.default_retention_ms.to_string()),
    ];
    parameters.extend(retention_ms.map(|millis| ("specifiedRetentionMillis", millis.to_string())));
    let planned = files + garbage.folders.len() as u64;
    let metrics = vec![("numFilesToDelete", planned), ("sizeOfDataToDelete", garbage.bytes())];
    job.record("VACUUM START", parameters, metrics).await?;
    let deleted = snapshot.delete_garbage(&garbage).await;
    let status = if deleted.is_ok() { "COMPLETED" } else { "FAILED" };
    let metrics = deleted.iter().flat_map(|count| {
        [("numDeletedFiles", *count), ("numVacuumedDirectories", garbage.folders_searched)]
    });
    let recorded =
        ending.record("VACUUM END", vec![("status", status.to_owned())], metrics.collect()).await;
    if deleted.is_err() {
        recorded.as_ref().ok_or_warn("the end of a failed VACUUM is not recorded");
    }
    let folders = deleted?.saturating_sub(files);
    notes.add(format!("VACUUM removed {}", amounts(files, garbage.bytes(), folders)));
    recorded.and_then(|()| listed(vec![table.index.root().to_uri()]))
}

async fn find_garbage(
    table: &Snapshot,
    retention_ms: Option<i64>,
    is_guarded: bool,
    is_lite: bool,
) -> Result<Garbage> {
    if !is_lite {
        return Ok(table.garbage(retention_ms, is_guarded, &apply::DELETES).await?);
    }
    table.logged_garbage(retention_ms, is_guarded, &apply::DELETES).await?.ok_or_else(|| {
        let message = "VACUUM LITE cannot find every old file, since commits have expired that no \
                       VACUUM has seen. Run VACUUM FULL once";
        Error::of(class::DELTA_CANNOT_VACUUM_LITE, message)
    })
}

/// Such as `2 files (1530 bytes) and 1 empty folder`.
fn amounts(files: u64, bytes: u64, folders: u64) -> String {
    let counted = |count: u64, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let files = format!("{} ({})", counted(files, "file"), counted(bytes, "byte"));
    match folders {
        0 => files,
        _ => format!("{files} and {}", counted(folders, "empty folder")),
    }
}

pub(super) async fn restore(
    mut job: Job<'_>,
    table: &Table,
    version: &TableVersion,
) -> Result<Rows> {
    let name = TableName { name: job.write.table.name.clone(), version: Some(version.clone()) };
    let earlier = job.context.require_table(&name, "RESTORE").await?;
    let earlier = earlier.delta("RESTORE")?;
    let current = table.delta("RESTORE")?;
    let done = job.transaction.restore(current, earlier).await?;
    apply::check_restorable(&job, current, earlier).await?;
    let figures = [
        ("tableSizeAfterRestore", "table_size_after_restore", done.table.1),
        ("numOfFilesAfterRestore", "num_of_files_after_restore", done.table.0),
        ("numRemovedFiles", "num_removed_files", done.removed.0),
        ("numRestoredFiles", "num_restored_files", done.restored.0),
        ("removedFilesSize", "removed_files_size", done.removed.1),
        ("restoredFilesSize", "restored_files_size", done.restored.1),
    ];
    let metrics = figures.map(|(metric, _, figure)| (metric, figure));
    job.record("RESTORE", vec![("version", earlier.version().to_string())], metrics.into()).await?;
    Rows::numbers(&figures.map(|(_, column, figure)| (column, Some(figure))), false)
}
