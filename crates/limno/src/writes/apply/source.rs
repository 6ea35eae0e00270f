//! Where the changes come from, how much of that is new, and PURGE SOURCE.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::TableFactor;
use limno_delta::{Bookmark, PURGE_PARAMETER};

use super::state::State;
use crate::catalog::Table;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::Destination;
use crate::scan::{Piece, Pieces};
use crate::sql::{Apply, Relation, Scope, TableName, Write, select_all};
use crate::writes::edit::Edit;
use crate::writes::picks::Picks;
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
        let scope = target.map_or_else(Scope::default, |job| {
            Scope::loading(Destination::new(job.transaction.schema().clone()))
        });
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
            Some(mark) => snapshot.appended_since(*mark).await?,
            None => None,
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
                    "PURGE SOURCE needs a Delta table as the source, not a query or a file. Leave it out",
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
