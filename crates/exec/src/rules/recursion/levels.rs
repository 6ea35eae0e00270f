//! The operator that runs a recursion's levels.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{LogicalPlan, RecursiveQuery};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use limno_index::batch_of;
use limno_types::{Error, Result, class, counted};

use super::seen::Seen;
use crate::operators::{SpooledExec, leaf};
use crate::relations::LastStep;
use crate::rules::plans::{columns, named_as, project};
use crate::rules::{Planning, sequences};
use crate::scan::{Batches, leaf_properties};
use crate::settings::RECURSION_LEVELS;
use crate::spill::{Room, Spool};

pub(super) struct Recursion {
    pub(super) context: Box<dyn Planning + Send>,
    /// Its parts are not yet optimized.
    pub(super) query: RecursiveQuery,
    pub(super) schema: SchemaRef,
    pub(super) most_levels: Option<usize>,
}

pub(super) struct RecursionExec {
    recursion: Arc<Recursion>,
    properties: Arc<PlanProperties>,
}

/// One run of a recursion.
struct Levels {
    recursion: Arc<Recursion>,
    /// The first rows are level 1.
    level: usize,
    batches: Batches,
    /// What this level has given so far.
    rows: Spool,
    /// For a UNION without ALL.
    seen: Option<Seen>,
    /// Whether `batches` leave out the rows that `seen` has on disk.
    are_new: bool,
    room: Room,
}

impl Recursion {
    async fn run(&self, plan: LogicalPlan) -> Result<Batches> {
        let (schema, (_, batches)) = (self.schema.clone(), self.context.batches(plan).await?);
        let renamed = batches.map(move |batch| {
            let (_, columns, rows) = batch?.into_parts();
            Ok(batch_of(schema.clone(), columns, rows)?)
        });
        Ok(renamed.boxed())
    }
}

impl Levels {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(seen) = self.seen.as_mut().filter(|seen| seen.is_on_disk() && !self.are_new)
            {
                let rest = Spool::new(&self.room).filled(&mut self.batches).await?;
                (self.batches, self.are_new) =
                    (self.recursion.run(seen.new_among(rest)?).await?, true);
            }
            match self.batches.try_next().await? {
                Some(mut batch) => {
                    if let Some(seen) = &mut self.seen {
                        batch = seen.add(batch)?;
                    }
                    if batch.num_rows() > 0 {
                        return self.keep(batch).map(Some);
                    }
                }
                None if self.level > 0 && self.rows.rows() == 0 => return Ok(None),
                None => {
                    let plan = self.next_plan()?;
                    (self.batches, self.are_new) = (self.recursion.run(plan).await?, false);
                    self.level += 1;
                    // A small level may never wait, and Ctrl-C needs a turn.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    fn keep(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        if let Some(most) = self.recursion.most_levels.filter(|most| self.level > *most) {
            let message = format!(
                "a recursive query still gives rows after {}. Check the condition that ends it. To \
                 allow more, write MAX RECURSION LEVEL n before its AS, or SET {RECURSION_LEVELS}",
                counted(most, "level")
            );
            return Err(Error::of(class::RECURSION_LEVEL_LIMIT_EXCEEDED, message));
        }
        self.rows.push(batch.clone())?;
        Ok(batch)
    }

    fn next_plan(&mut self) -> Result<LogicalPlan> {
        let Recursion { query, schema, .. } = &*self.recursion;
        let Some(steps_taken) = self.level.checked_sub(1) else {
            return Ok(LogicalPlan::clone(&query.static_term));
        };
        let rows = std::mem::replace(&mut self.rows, Spool::new(&self.room));
        let rows = Arc::new(leaf(SpooledExec::of("the last level", schema.clone(), rows))?);
        let fill = |node: LogicalPlan| match LastStep::read_by(&node, &query.name) {
            Some(_) => {
                project(rows.clone(), named_as(node.schema(), columns(&rows))).map(Transformed::yes)
            }
            None => Ok(Transformed::no(node)),
        };
        let step = LogicalPlan::clone(&query.recursive_term).transform_up_with_subqueries(fill)?;
        // As in Spark, each step has the next seed.
        Ok(sequences::restart(step.data, steps_taken as i64)?)
    }
}

impl RecursionExec {
    pub(super) fn new(recursion: Recursion) -> Self {
        let properties = leaf_properties(recursion.schema.clone(), 1);
        Self { recursion: Arc::new(recursion), properties }
    }
}

impl fmt::Debug for RecursionExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for RecursionExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match self.recursion.most_levels {
            Some(most) => write!(f, "Recursion: at most {}", counted(most, "level")),
            None => f.write_str("Recursion"),
        }
    }
}

impl ExecutionPlan for RecursionExec {
    crate::scan::leaf_operator!("Recursion");

    fn execute(
        &self,
        _: usize,
        task: Arc<TaskContext>,
    ) -> datafusion::common::Result<SendableRecordBatchStream> {
        let room = Room::new("a recursive query", task.memory_pool());
        let seen = self.recursion.query.is_distinct.then(|| Seen::new(self.schema(), &room));
        let levels = Levels {
            recursion: self.recursion.clone(),
            level: 0,
            batches: stream::empty().boxed(),
            rows: Spool::new(&room),
            seen: seen.transpose()?,
            are_new: false,
            room,
        };
        let batches = stream::try_unfold(levels, |mut levels| async move {
            Ok::<_, Error>(levels.next().await?.map(|batch| (batch, levels)))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
