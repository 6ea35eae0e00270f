//! Where the changes come from, how much of that is new, and PURGE SOURCE.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::TableFactor;
use limno_delta::{Bookmark, PURGE_PARAMETER};
use limno_index::{IndexRequest, collect};

use super::state::State;
use crate::catalog::Table;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::Destination;
use crate::scan::{Piece, Pieces};
use crate::sql::{Apply, Relation, Scope, TableName, Write, select_all};
use crate::writes::edit::Edit;
use crate::writes::expressions::lower;
use crate::writes::picks::Picks;
use crate::writes::shape::Shape;
use crate::writes::target::Target;
use crate::writes::{Gate, Job};

pub(super) struct Source {
    /// Those that are still to be applied.
    pub(super) rows: Relation,
    /// If the source is a Delta table as it is now.
    table: Option<Arc<Table>>,
    /// That table's id, and how far the rows reach in it.
    pub(super) progress: Option<(String, Bookmark)>,
}

impl Source {
    pub(super) async fn open(
        context: &Context,
        write: &Write,
        apply: &Apply,
        target: Option<&Job<'_>>,
        state: Option<&State>,
    ) -> Result<Self> {
        let scope = target.map(|job| loading(job, apply)).transpose()?.unwrap_or_default();
        let table = match &*apply.source {
            TableFactor::Table { name, version: None, args: None, .. } if write.with.is_none() => {
                context.find_table(&TableName { name: name.clone(), version: None }, &scope).await?
            }
            _ => None,
        };
        let Some(own) = table.filter(|table| table.snapshot.is_some() && !table.is_pinned) else {
            let all = write.within(select_all(TableFactor::clone(&apply.source), None));
            return Ok(Self {
                rows: context.plan_in(all, &scope).await?,
                table: None,
                progress: None,
            });
        };
        let snapshot = own.delta("APPLY CHANGES")?;
        if target.and_then(|job| job.base.as_ref()).is_some_and(|target| Arc::ptr_eq(target, &own))
        {
            return Err(Error::statement(
                "the source and the target are one table. Apply the changes to another",
            ));
        }
        let id = snapshot.metadata().id.clone().unwrap_or_default();
        let appended = match state.and_then(|state| state.sources.get(&id)) {
            // A target that has been emptied is being rebuilt, and a purge must not count on its
            // past.
            Some(mark) if has_files(target).await? => snapshot.appended_since(*mark).await?,
            _ => None,
        };
        let rows = match appended {
            Some(files) => {
                let pieces = files
                    .iter()
                    .map(|file| Piece::of(own.schema(), file))
                    .collect::<Result<_>>()?;
                Pieces::new(own.clone(), own.schema(), Vec::new(), pieces).relation(context)?
            }
            // Applying a change again does no harm.
            None => Relation::of_table(own.scan_name(), own.clone())?,
        };
        Ok(Self { rows, progress: Some((id, snapshot.bookmark().await?)), table: Some(own) })
    }

    /// A file with only a header has strings for types, which a new target must not be stuck with.
    pub(super) async fn has_no_types(&self, context: &Context, apply: &Apply) -> Result<bool> {
        let plan = context.analyze(self.rows.plan.clone())?;
        let sequence = lower(&apply.sequence);
        let is_text =
            |field: &FieldRef| sequence.contains(field.name()) && field.data_type().is_string();
        if self.table.is_some() || !plan.schema().fields().iter().any(is_text) {
            return Ok(false);
        }
        Ok(context
            .collect(LogicalPlanBuilder::from(plan).limit(0, Some(1))?.build()?)
            .await?
            .num_rows()
            == 0)
    }

    /// The job that will purge the source, if the statement asks for that and it is allowed.
    pub(super) async fn purge<'a>(
        &self,
        context: &'a Context,
        write: &'a Write,
        gate: &'a Gate,
        apply: &Apply,
    ) -> Result<Option<(Job<'a>, Target)>> {
        let table = match &self.table {
            _ if !apply.purges => return Ok(None),
            Some(table) => table,
            None => {
                return Err(Error::statement(
                    "PURGE SOURCE needs a Delta table as the source, not a query or a file. Leave \
                     it out",
                ));
            }
        };
        let mut job = Job::on(context, write, gate, table).await?;
        job.transaction.check_removable()?;
        // Rows that arrive meanwhile are no concern of the purge.
        job.base = None;
        Ok(Some((job, Target::new(table.clone()))))
    }
}

fn loading(job: &Job, apply: &Apply) -> Result<Scope> {
    let (shape, mut destination) =
        (Shape::of(&job.transaction)?, Destination::new(job.transaction.schema().clone()));
    // A day of nothing but deletes has only the keys and the sequence.
    let columns = shape
        .schema
        .columns
        .iter()
        .enumerate()
        .filter(|(n, _)| !shape.fills(*n))
        .map(|(_, own)| &own.name);
    let stored = columns.filter(|name| !apply.keeps_history || !name.starts_with("__"));
    destination.expected =
        stored.chain(apply.excepted.iter().map(|own| &own.value)).cloned().collect();
    Ok(Scope::loading(destination))
}

async fn has_files(target: Option<&Job<'_>>) -> Result<bool> {
    let Some(table) = target.and_then(|job| job.base.as_ref()) else { return Ok(false) };
    let request = IndexRequest::default();
    Ok(collect(table.index.as_ref(), &request, |files| Ok(!files.is_empty()), |any| *any)
        .await?
        .contains(&true))
}

/// Every row of the version that was read has been applied, now or before. If one of its files has
/// changed since, that is a conflict, and the statement starts again.
pub(super) async fn purge((mut job, mut source): (Job<'_>, Target)) -> Result<()> {
    let all = source.pick(&mut job, None).await?;
    let rows = source.count(&all);
    job.transaction.forget_reads();
    let edit = Edit::begin(&job, source, &all, &Picks::default()).await?;
    let mut metrics = edit.finish(&mut job).await?.metrics();
    metrics.extend(rows.map(|rows| ("numDeletedRows", rows)));
    job.commit("DELETE", vec![(PURGE_PARAMETER, "true".to_owned())], metrics).await
}
