//! Begins a write in the way of its table's format, and runs the plainer statements on Delta tables.

mod alter;
mod alter_columns;
mod drop_feature;
mod insert;
mod insert_evolution;
mod maintain;
mod optimize;
mod repair;
mod update;

use std::sync::Arc;

use limno_delta::Aside;
use limno_exec::rows::Rows;
use limno_exec::table::{Concrete, Table};
use limno_plan::{Action, Write};
use limno_resolver::Context;
use limno_types::{Error, Result, class};

use crate::apply::{self, Applied};
use crate::attempt::{Gate, Job};
use crate::{create, erase, hive, merge, verify, views};

/// The hidden files that a table's properties name. They are small, and every clone has its own.
const ASIDES: &[Aside] = &[apply::DELETES, crate::copy::LOADED];

/// Fails with a conflict if another writer got in its way. Then it has changed nothing but what it
/// has added to `applied`, which the next attempt goes on from.
pub async fn run(
    context: &Context,
    write: &Write,
    gate: &Gate,
    applied: &mut Option<Applied>,
) -> Result<Option<Rows>> {
    match &write.action {
        Action::Create(table) => {
            let implied = hive::spelled_out(context, &write.table.name, table).await?;
            let table = implied.as_ref().unwrap_or(table);
            return create::statement(context, write, gate, table, ASIDES).await;
        }
        Action::Apply(apply) => {
            return apply::run(context, write, gate, apply, applied).await.map(Some);
        }
        Action::CreateView(table, view) => {
            return views::create(context, write, gate, table, view).await.map(|()| None);
        }
        Action::Copy(copy) => return crate::copy::run(context, write, gate, copy).await.map(Some),
        Action::Convert { partitioning, has_statistics } => {
            return hive::convert(context, write, gate, partitioning, *has_statistics)
                .await
                .map(|()| None);
        }
        Action::InsertDirectory(insert) => {
            return hive::insert_directory(context, write, gate, insert).await.map(Some);
        }
        Action::SetLocation(path) => {
            return hive::set_location(context, gate, &write.table.name, path).await.map(|()| None);
        }
        _ => {}
    }
    let table = context.require_table(&write.table, "a write").await?;
    if matches!(write.action, Action::GenerateManifests) {
        return repair::generate(context, gate, &table).await.map(|()| None);
    }
    match write.action {
        Action::Erase { .. } => _ = table.delta("ERASE")?,
        Action::MendStatistics => _ = table.delta("COMPUTE DELTA STATISTICS")?,
        Action::Refresh { .. } => _ = views::Record::required(&table)?,
        _ => {}
    }
    match table.format.concrete() {
        Concrete::Delta(_) => {
            on_delta(Job::on(context, write, gate, &table).await?, table.clone()).await
        }
        Concrete::Hive(files, entry) => {
            hive::Target::new(context, write, gate, &table, files, entry)?.run().await
        }
        Concrete::Folders(_) | Concrete::Sent => Err(table.not_delta("a write")),
    }
}

async fn on_delta(mut job: Job<'_>, table: Arc<Table>) -> Result<Option<Rows>> {
    let write = job.write;
    if job.is_repeat().await? {
        return Rows::numbers(&[("num_affected_rows", Some(0))], true).map(Some);
    }
    Ok(Some(match &write.action {
        Action::Insert(insert) if insert.if_not_exists => {
            let message = "IF NOT EXISTS needs a Hive table's partitions. Use MERGE";
            return Err(Error::of(class::UNSUPPORTED_FEATURE, message));
        }
        Action::Insert(insert) => insert::run(job, table, insert).await?,
        Action::Delete(filter) => update::delete(job, table, filter.as_ref()).await?,
        Action::Update(assignments, filter) => {
            update::update(job, table, assignments, filter.as_ref()).await?
        }
        Action::Merge(merge) => merge::run(job, table, merge).await?,
        Action::Optimize(asked) => optimize::run(job, table, asked).await?,
        Action::Purge(filter) => optimize::purge(job, table, filter.as_ref()).await?,
        Action::Vacuum { retained_hours, dry_run, is_lite } => {
            maintain::vacuum(job, &table, *retained_hours, *dry_run, *is_lite).await?
        }
        Action::Fsck { dry_run } => repair::fsck(job, &table, *dry_run).await?,
        Action::Erase { condition, dry_run } => erase::run(job, table, condition, *dry_run).await?,
        Action::MendStatistics => verify::mend_statistics(job, &table).await?,
        Action::Refresh { is_full } => views::refresh(job, table, *is_full).await?,
        Action::GenerateManifests | Action::CreateView(..) => return Ok(None),
        Action::Restore(version) => maintain::restore(job, &table, version).await?,
        Action::Truncate => return update::truncate(job, table).await.map(|()| None),
        Action::Alter(alteration) => {
            return alter::run(job, &table, alteration).await.map(|()| None);
        }
        Action::Partitions(_) => {
            return Err(Error::statement(format!(
                "the log of {} has its partitions, which come and go with their rows. Use INSERT \
                 or DELETE",
                table.name
            )));
        }
        Action::LoadData(_) => {
            let message = "LOAD DATA does not load a Delta table. Use COPY INTO, or create the \
                           table with STORED AS or after SET hive.default.fileformat = TextFile";
            return Err(Error::of(class::NOT_SUPPORTED_COMMAND_FOR_V2_TABLE, message));
        }
        Action::InsertDirectory(_) | Action::SetLocation(_) => return Ok(None),
        Action::Create(_) | Action::Apply(_) | Action::Copy(_) | Action::Convert { .. } => {
            return Ok(None);
        }
    }))
}
