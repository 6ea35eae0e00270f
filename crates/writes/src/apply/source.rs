//! Where the changes come from, how much of that is new, and PURGE SOURCE.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::logical_expr::LogicalPlanBuilder;
use limno_delta::{Backlog, Bookmark, Follower, PURGE_PARAMETER, Purge};
use limno_exec::files::Destination;
use limno_exec::relation::Relation;
use limno_exec::rules::Planning;
use limno_exec::scan::{Piece, Pieces, table_rows};
use limno_exec::table::Table;
use limno_index::{IndexRequest, collect};
use limno_plan::build::select_value;
use limno_plan::{Apply, Query, Write};
use limno_resolver::{Context, Surroundings};
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Result};

use super::state::State;
use crate::attempt::{Gate, Job};
use crate::rows::expressions::{lower, require_steady};
use crate::rows::shape::Shape;
use crate::target::Target;
use crate::target::edit::Edit;
use crate::target::picks::Picks;

pub(super) struct Source {
    /// Those that are still to be applied.
    pub(super) rows: Relation,
    /// What WITH VERSION gives, as one row of one column.
    pub(super) version: Option<Relation>,
    /// If the source is a Delta table as it is now.
    table: Option<Arc<Table>>,
    /// That table's id, and how far the rows reach in it.
    pub(super) progress: Option<(String, Bookmark)>,
    /// If the source is a query: how far it has read each of its Delta tables.
    pub(super) queried: Vec<(String, Bookmark)>,
    /// Whether it is a Delta table at a version that the statement names.
    pub(super) is_pinned: bool,
    /// Whether the target is known to have had all its rows.
    pub(super) is_spent: bool,
    /// Why the rows are not all that the target is owed.
    loss: Option<Error>,
}

/// The second commit of PURGE SOURCE.
pub(super) struct Purging<'a> {
    job: Job<'a>,
    source: Target,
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
        if let Some(version) = apply.version() {
            require_steady(version, "WITH VERSION")?;
            // A snapshot is read whole, and what its tables held before does not matter.
            let version = write.within(select_value(version.clone()));
            let version = Some(context.plan_in(&version, &Surroundings::default()).await?);
            let rows = context.plan_in(&write.within(Query::clone(&apply.source)), &scope).await?;
            return Ok(Self { version, ..Self::of(rows) });
        }
        let table = match &*apply.source {
            Query::Source(source)
                if let limno_plan::Source::Table(name) = &**source
                    && write.with.is_none() =>
            {
                context.find_table(name, &scope).await?
            }
            _ => None,
        };
        let Some(table) = table.filter(|table| table.as_delta().is_some()) else {
            let all = write.within(Query::clone(&apply.source));
            let mut source = Self::of(context.plan_in(&all, &scope).await?);
            for table in context.tables.opened() {
                if !target
                    .and_then(|job| job.base.as_ref())
                    .is_some_and(|base| Arc::ptr_eq(base, &table))
                {
                    source
                        .note_queried(&table, &reader(context, write, apply, target).await?, state)
                        .await?;
                }
            }
            return Ok(source);
        };
        let snapshot = table.delta("APPLY CHANGES")?;
        if target.and_then(|job| job.base.as_ref()).is_some_and(|base| Arc::ptr_eq(base, &table)) {
            return Err(Error::statement(
                "the source and the target are one table. Apply the changes to another",
            ));
        }
        let id = snapshot.metadata().id.clone().unwrap_or_default();
        let mark = state.and_then(|state| state.sources.get(&id)).copied();
        // Applying a change again does no harm, so the whole table can stand for what is new in it.
        let mut source = Self::of(table_rows(table.scan_name(), table.clone())?);
        (source.progress, source.is_pinned) =
            (Some((id, snapshot.bookmark().await?)), table.is_pinned);
        if table.is_pinned {
            if let Some(mark) = mark
                && snapshot.is_covered_by(mark).await?
            {
                source.progress = None;
            }
            return Ok(source);
        }
        let reader = reader(context, write, apply, target).await?;
        // A target that has been emptied is being rebuilt, and a purge must not count on its past.
        let wants_all = mark.is_none() || !has_files(target).await?;
        match snapshot.backlog(&reader, mark, wants_all).await? {
            Backlog::WholeTable => {}
            Backlog::Lost(purge) => source.loss = Some(lost(&table, snapshot.version(), purge)),
            Backlog::Files(files) => {
                let pieces = files.iter().map(|file| Piece::of(table.schema(), file));
                let pieces = pieces.collect::<Result<_>>()?;
                source.is_spent = files.is_empty();
                source.rows =
                    Pieces::new(table.clone(), table.schema(), Vec::new(), pieces).relation()?;
            }
        }
        Ok(Self { table: Some(table), ..source })
    }

    /// A query sees only live rows, so it misses those that another target has purged since its
    /// last run.
    async fn note_queried(
        &mut self,
        table: &Table,
        reader: &Follower,
        state: Option<&State>,
    ) -> Result<()> {
        let Some(snapshot) = table.as_delta() else { return Ok(()) };
        let key = format!("query {}", snapshot.metadata().id.as_deref().unwrap_or_default());
        let mark = state.and_then(|state| state.sources.get(&key)).copied();
        if let Some(mark) = mark
            && snapshot.is_covered_by(mark).await?
        {
            return Ok(());
        }
        if !table.is_pinned
            && let Some(purge) = snapshot.purge_after(reader, mark).await?
        {
            self.loss = Some(lost(table, snapshot.version(), purge));
        }
        self.queried.push((key, snapshot.bookmark().await?));
        Ok(())
    }

    fn of(rows: Relation) -> Self {
        Self {
            rows,
            version: None,
            table: None,
            progress: None,
            queried: Vec::new(),
            is_pinned: false,
            is_spent: false,
            loss: None,
        }
    }

    /// It comes after the checks of the statement itself, whose mistakes are told first.
    pub(super) fn check_complete(&self) -> Result<()> {
        self.loss.clone().map_or(Ok(()), Err)
    }

    /// A file with only a header has strings for types, which a new target must not be stuck with.
    pub(super) async fn has_no_types(&self, context: &Context, apply: &Apply) -> Result<bool> {
        let plan = context.analyze(self.rows.plan.clone())?;
        let sequence = lower(&apply.sequence);
        let is_text =
            |field: &FieldRef| sequence.contains(field.name()) && field.data_type().is_string();
        if self.progress.is_some() || !plan.schema().fields().iter().any(is_text) {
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
    ) -> Result<Option<Purging<'a>>> {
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
        Ok(Some(Purging { job, source: Target::new(table.clone()) }))
    }
}

fn loading(job: &Job, apply: &Apply) -> Result<Surroundings> {
    let (shape, mut destination) =
        (Shape::of(&job.transaction)?, Destination::new(job.transaction.schema().clone()));
    // A day of nothing but deletes has only the keys and the sequence.
    let columns = shape
        .schema
        .columns
        .iter()
        .enumerate()
        .filter(|(n, _)| !shape.fills(*n))
        .map(|(_, column)| &column.name);
    let stored = columns.filter(|name| !apply.keeps_history || !name.starts_with("__"));
    destination.expected =
        stored.chain(apply.columns.excepted().iter().map(|name| &name.value)).cloned().collect();
    // A blank file has no changes, but as a snapshot it would delete every row.
    destination.is_snapshot = apply.version().is_some();
    destination.only_adds = !destination.is_snapshot;
    Ok(Surroundings::loading(destination))
}

pub(super) async fn has_files(target: Option<&Job<'_>>) -> Result<bool> {
    let Some(table) = target.and_then(|job| job.base.as_ref()) else { return Ok(false) };
    let request = IndexRequest::default();
    Ok(collect(table.index.as_ref(), &request, |files| Ok(!files.is_empty()), |any| *any)
        .await?
        .contains(&true))
}

pub(super) fn follower(target: &Job, apply: &Apply) -> Follower {
    let (id, root) = (target.transaction.metadata().id.clone(), target.transaction.folder());
    Follower { id, root: root.canonical(), purges: apply.purges }
}

async fn reader(
    context: &Context,
    write: &Write,
    apply: &Apply,
    target: Option<&Job<'_>>,
) -> Result<Follower> {
    Ok(match target {
        Some(job) => follower(job, apply),
        None => {
            Follower { id: None, root: usual_place(context, write).await?, purges: apply.purges }
        }
    })
}

/// Where a target that is missing would be created.
async fn usual_place(context: &Context, write: &Write) -> Result<Location> {
    let root = match context.names.path_of(&write.table.name).await? {
        Some((_, path)) => Location::parse(&path)?,
        None => {
            let (catalog, full) =
                context.names.catalogs.locate_new(&write.table.name, &context.names.database)?;
            catalog.folder(&full.database).await?.join(&full.name)
        }
    };
    Ok(root.parent().map_or(root.clone(), |parent| parent.canonical().join(root.name())))
}

fn lost(source: &Table, version: u64, purge: Purge) -> Error {
    let by =
        purge.by.map_or("another target".to_owned(), |(_, root)| format!("the target at {root}"));
    let message = format!(
        "{by} has purged rows from {name} that this target never had, and can no longer get. \
         Apply those from a copy, such as that target. Then, or to go on without them, run this \
         statement once with FROM {name} VERSION AS OF {version} and no PURGE SOURCE. From then \
         on, purge only with the last target of a source",
        name = source.name
    );
    Error::new(ErrorKind::NotFound, message)
}

impl Purging<'_> {
    /// Every row of the version that was read has been applied, now or before. If one of its files
    /// has changed since, that is a conflict, and the statement starts again.
    ///
    /// With `has_applied`, it is recorded even if another target's purge has left nothing to remove.
    pub(super) async fn run(self, target: &Follower, has_applied: bool) -> Result<()> {
        let Self { mut job, mut source } = self;
        let all = source.pick(&mut job, None).await?;
        if all.is_empty() && !has_applied {
            return Ok(());
        }
        let rows = source.count(&all);
        job.transaction.forget_reads();
        job.transaction.record_purge(target, source.table.delta("PURGE SOURCE")?.version());
        let edit = Edit::begin(&job, source, &all, &Picks::default()).await?;
        let mut metrics = edit.finish(&mut job).await?.metrics();
        metrics.extend(rows.map(|rows| ("numDeletedRows", rows)));
        job.commit("DELETE", vec![(PURGE_PARAMETER, "true".to_owned())], metrics).await
    }
}
