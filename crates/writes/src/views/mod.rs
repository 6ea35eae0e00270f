//! Materialized views: Delta tables that hold a query's rows.
//!
//! The `record` has the query, and the versions that it last read. A refresh plans the `definition`
//! again, chooses a `way`, and has `exec/views` work out the edits.

mod definition;
mod record;
mod refresh;
mod staleness;
mod way;

use std::sync::Arc;

use async_trait::async_trait;
use limno_delta::Snapshot;
use limno_exec::table::Table;
use limno_plan::{Creation, NewTable, StoredView, Write};
use limno_resolver::{Context, Named, Surroundings};
use limno_storage::{ErrorKind, Location};
use limno_types::Result;

use self::definition::Definition;
pub(crate) use self::record::{Record, TOTALS};
pub(crate) use self::refresh::refresh;
use self::refresh::{Update, new_rows};
pub use self::staleness::staleness;
use self::way::Way;
use crate::attempt::{Gate, Job};
use crate::create::{self, Filler};
use crate::sink::{append, write_metrics};

struct FirstRows(Record, Definition);

pub(crate) async fn create(
    context: &Context,
    write: &Write,
    gate: &Gate,
    table: &NewTable,
    stated: &StoredView,
) -> Result<()> {
    context.refuse_secrets(&stated.sql)?;
    let old = existing(context, write).await?;
    match (&old, table.creation) {
        (Some(_), Creation::IfNotExists) => return Ok(()),
        // A slip must not cost a table its rows.
        (Some(old), Creation::OrReplace) => _ = Record::required(old)?,
        _ => {}
    }
    let database = &context.names.database;
    let stored = StoredView {
        database: database.name.clone(),
        catalog: database.stored_catalog(),
        settings: context.home(false).settings,
        ..stated.clone()
    };
    let query =
        Definition::plan(context, write.table.name.to_string(), &stored, old.as_ref()).await?;
    let table = NewTable { columns: query.columns.clone(), ..table.clone() };
    create::run(context, write, gate, &table, Some(&FirstRows(Record::new(stored), query))).await
}

/// The table that has the statement's name.
async fn existing(context: &Context, write: &Write) -> Result<Option<Arc<Table>>> {
    let is_there = match context.resolve(&write.table.name, &Surroundings::default()).await {
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Ok(Named::Path { path, .. }) => {
            Snapshot::exists(&context.tables.storage, &Location::parse(&path)?).await?
        }
        named => matches!(named?, Named::Delta(..)),
    };
    match is_there {
        true => context.require_table(&write.table, "a materialized view").await.map(Some),
        false => Ok(None),
    }
}

#[async_trait]
impl Filler for FirstRows {
    async fn fill(&self, mut job: Job<'_>) -> Result<()> {
        let (Self(record, query), mut count) = (self, 0);
        let update = Update::whole(&job, query).await?;
        if let Some(rows) = &update.added {
            let rows = new_rows(&job, rows).await?;
            count = append(&mut job, rows).await?;
        }
        update.record(&mut job, record.clone(), query).await?;
        let metrics = write_metrics(job.transaction.tally(), count);
        job.record("CREATE MATERIALIZED VIEW", Vec::new(), metrics).await
    }
}

/// The way that a refresh would take, and why.
pub async fn explain_refresh(
    context: &Context,
    write: &Write,
    is_full: bool,
) -> Result<(&'static str, String)> {
    let view = context.require_table(&write.table, "REFRESH").await?;
    let record = Record::required(&view)?;
    let query =
        Definition::plan(context, write.table.name.to_string(), &record.query, Some(&view)).await?;
    Ok(Way::choose(context, &view, &record.refresh, &query, is_full).await?.described())
}

/// It fails if the table is no materialized view.
pub fn stored_query(table: &Table) -> Result<StoredView> {
    Record::required(table).map(|record| record.query)
}
