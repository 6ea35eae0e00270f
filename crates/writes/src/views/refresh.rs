//! Gives a view its rows, all anew or by the changes of its sources, and commits them.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, stream};
use limno_delta::{FieldType, FileEntry, OldFiles};
use limno_exec::relation::Relation;
use limno_exec::rows::Rows;
use limno_exec::scan::{Piece, Pieces};
use limno_exec::table::Table;
use limno_exec::views::{Change, Edits, Groups, Method, Stored};
use limno_index::{IndexRequest, TableSchema};
use limno_plan::Ident;
use limno_types::{ErrorKind, Logged, Result, counted};

use super::definition::Definition;
use super::record::{Record, Refresh, TOTALS};
use super::way::{Way, has_columns};
use crate::attempt::Job;
use crate::definition::columns::clustering;
use crate::rows::new_rows::rows_from;
use crate::rows::shape::{Fields, NewRows, Shape, Value};
use crate::target::Target;
use crate::target::edit::Edit;
use crate::target::picks::Picks;

/// What a refresh writes.
pub(super) struct Update {
    /// With none, all the old rows go.
    removed: Option<Picks>,
    pub(super) added: Option<Relation>,
    totals: Option<Relation>,
    /// How many groups or keys had to be read again from the sources.
    reread: usize,
}

impl Update {
    pub(super) async fn whole(job: &Job<'_>, query: &Definition) -> Result<Self> {
        match &query.method {
            Method::Groups(groups) => {
                Self::of_totals(job, groups, groups.computed(job.context).await?)
            }
            _ => {
                Ok(Self { removed: None, added: Some(query.rows.clone()), totals: None, reread: 0 })
            }
        }
    }

    fn of_totals(job: &Job, groups: &Groups, totals: Relation) -> Result<Self> {
        let plan = groups.result(job.context, &totals)?;
        let names = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self {
            removed: None,
            added: Some(Relation::new(plan, names)),
            totals: Some(totals),
            reread: 0,
        })
    }

    /// It writes nothing, so that a failure leaves the way open to recompute.
    async fn incremental(
        job: &Job<'_>,
        (target, all): (&Target, &Picks),
        (query, last): (&Definition, &Refresh),
        changes: &[Change],
    ) -> Result<Self> {
        let (context, schema) = (job.context, target.table.schema());
        // An empty text is NULL as a partition value.
        let mut altered = schema.partition_columns.clone();
        altered.retain(|&key| {
            let values = schema.columns[key].data_type();
            values.is_string() || values.is_binary()
        });
        let rows = target.addressed(all.positions(), IndexRequest::default()).relation()?;
        let (Edits { removed, added }, reread) = match (&query.method, &last.totals) {
            (Method::Groups(groups), Some(path)) => {
                let old = stored_totals(&target.table, groups, path)?;
                let (totals, reread) = groups.updated(context, changes, old).await?;
                return Ok(Self { reread, ..Self::of_totals(job, groups, totals)? });
            }
            (Method::Plain(plain), _) => {
                (plain.edits(context, changes, Stored { rows, altered }).await?, 0)
            }
            (Method::Latest(latest), _) => {
                latest.edits(context, changes, Stored { rows, altered }).await?
            }
            _ => return Self::whole(job, query).await,
        };
        let mut picks = Picks::default();
        removed.iter().for_each(|address| _ = picks.insert(address as i64));
        Ok(Self { removed: Some(picks), added, totals: None, reread })
    }

    /// Records the refresh in the transaction, with the file of its totals.
    pub(super) async fn record(
        &self,
        job: &mut Job<'_>,
        mut record: Record,
        query: &Definition,
    ) -> Result<()> {
        let version =
            job.base.as_ref().and_then(|table| table.format.version()).map_or(0, |v| v + 1);
        record.refresh = Refresh { version, ..query.refresh.clone() };
        if let (Some(totals), Method::Groups(groups)) = (&self.totals, &query.method) {
            let names = Vec::from_iter(groups.columns.iter().map(|column| column.name.as_str()));
            let (schema, batches) = job.context.stream(totals.clone()).await?;
            // Even no groups need a file.
            let batches = batches.chain(stream::iter([Ok(RecordBatch::new_empty(schema))]));
            let file = job.transaction.write_aside(TOTALS.folder, (&[], &names), batches).await?;
            record.refresh.totals = file.map(|(path, _)| path);
        }
        record.save(&mut job.transaction)
    }
}

fn stored_totals(view: &Arc<Table>, groups: &Groups, path: &str) -> Result<Relation> {
    let schema = TableSchema { columns: groups.columns.clone(), partition_columns: Vec::new() };
    let piece = Piece::of(&schema, &FileEntry::at(path))?;
    Pieces::new(view.clone(), &schema, Vec::new(), vec![piece]).relation()
}

pub(super) async fn new_rows(job: &Job<'_>, rows: &Relation) -> Result<NewRows> {
    let (shape, all) = (Shape::of(&job.transaction)?, Vec::from_iter(0..rows.names.len()));
    rows_from(job, &shape, rows, &all, vec![Value::Absent; all.len()], Fields::Positional).await
}

pub(crate) async fn refresh(mut job: Job<'_>, view: Arc<Table>, is_full: bool) -> Result<Rows> {
    let (context, record) = (job.context, Record::required(&view)?);
    let name = job.write.table.name.to_string();
    let query = Definition::plan(context, name, &record.query, Some(&view)).await?;
    let mut way = Way::choose(context, &view, &record.refresh, &query, is_full).await?;
    if matches!(way, Way::UpToDate) {
        return result(way.described(), [Some(0); 2]);
    }
    let mut target = Target::new(view.clone());
    let all = target.pick(&mut job, None).await?;
    let mut update = None;
    if let Way::Incremental(changes) = &way {
        match Update::incremental(&job, (&target, &all), (&query, &record.refresh), changes).await {
            // A row that came and went may fail an expression, and an old file may be gone.
            Err(error) if matches!(error.kind(), ErrorKind::Statement | ErrorKind::NotFound) => {
                way =
                    Way::Recompute(format!("the changes cannot be followed: {}", error.message()));
            }
            other => update = Some(other?),
        }
    }
    let update = match update {
        Some(update) => update,
        None => Update::whole(&job, &query).await?,
    };
    if !has_columns(&view, &query)? {
        let mut metadata = job.transaction.metadata().clone();
        metadata.set_fields(&FieldType::Struct { fields: query.columns.clone() })?;
        job.transaction.define(metadata, OldFiles::Go)?;
        let names = view.delta("REFRESH")?.clustering_names().await?.into_iter();
        let names = Vec::from_iter(names.map(|path| Vec::from_iter(path.iter().map(Ident::new))));
        job.transaction.cluster_by(&clustering(job.transaction.schema(), &names)?);
    }
    let removed = update.removed.as_ref().unwrap_or(&all);
    let (deleted, mut inserted) = (target.count(removed), 0);
    let mut edit = Edit::begin(&job, target, removed, &Picks::default()).await?;
    if let Some(rows) = &update.added {
        inserted = edit.sink.add(&job, new_rows(&job, rows).await?, "insert").await?;
    }
    let mut metrics = edit.finish(&mut job).await?.metrics();
    metrics.extend(
        [("numOutputRows", inserted)].into_iter().chain(deleted.map(|n| ("numDeletedRows", n))),
    );
    let old_totals = record.refresh.totals.clone().filter(|path| is_totals_file(path));
    update.record(&mut job, record, &query).await?;
    let (method, mut reason) = way.described();
    if update.reread > 0 {
        reason += &format!("; {} had to be read again", counted(update.reread, "key"));
    }
    job.record("REFRESH", vec![("method", method.to_owned())], metrics).await?;
    // Only the newest totals are of use. A view that is restored to others is recomputed.
    if let Some(path) = old_totals {
        view.storage.delete(&view.index.root().join(&path)).await.ok_or_debug("old totals stay");
    }
    result((method, reason), [Some(inserted), deleted])
}

/// The property could name any file.
fn is_totals_file(path: &str) -> bool {
    path.split_once('/')
        .is_some_and(|(folder, name)| folder == TOTALS.folder && !name.contains('/'))
}

fn result((method, reason): (&str, String), [inserted, deleted]: [Option<u64>; 2]) -> Result<Rows> {
    let numbers = [("num_inserted_rows", inserted), ("num_deleted_rows", deleted)];
    Rows::report(&[("method", method), ("reason", &reason)], &numbers)
}
