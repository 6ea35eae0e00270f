//! A write as an operator, for executors to run. Its rows are reports of the files that it wrote.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PhysicalExpr,
    PlanProperties, execute_stream_partitioned,
};
use futures::{StreamExt, TryStreamExt, stream};
use limno_delta::{Draft, Transaction, Written};
use limno_exec::portable::{Dealer, Exprs, Portable, Unpacking};
use limno_exec::scan::{PiecesExec, leaf_properties};
use limno_exec::table::Table;
use limno_types::wire::{decode, encode};
use limno_types::{Error, Result};
use serde::{Deserialize, Serialize};

use super::lanes::Lanes;
use super::{Ends, Route};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub(super) draft: Draft,
    pub(super) writes_changes: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Query(Arc<dyn ExecutionPlan>),
    /// With an entry for each piece.
    Files(Arc<PiecesExec>, Arc<[Ends]>),
}

/// The first partition writes the rows of all, so that they can share files.
#[derive(Clone, Debug)]
pub struct WriteExec {
    order: Arc<Order>,
    route: Route,
    source: Source,
    properties: Arc<PlanProperties>,
}

/// The number of rows and the files of each report.
pub(super) fn reports(batch: &RecordBatch) -> Result<Vec<(u64, Written)>> {
    batch.column(0).as_binary::<i32>().iter().flatten().map(decode).collect()
}

impl WriteExec {
    pub(super) fn new(order: impl Into<Arc<Order>>, route: Route, source: Source) -> Self {
        let partitions = match &source {
            Source::Query(input) => input.output_partitioning().partition_count(),
            Source::Files(files, _) => files.shares.len(),
        };
        let schema = Schema::new(vec![Field::new("report", DataType::Binary, true)]);
        Self {
            order: order.into(),
            route,
            source,
            properties: leaf_properties(schema.into(), partitions),
        }
    }

    async fn write(self, context: Arc<TaskContext>) -> Result<RecordBatch> {
        let (schema, pool) = (self.schema(), context.memory_pool());
        let mut transaction = Transaction::from_draft(self.order.draft.clone())?;
        let mut lanes = Lanes::new(&transaction, pool, self.order.writes_changes)?;
        let rows = match self.source {
            Source::Query(input) => {
                let streams = execute_stream_partitioned(input, context)?.into_iter();
                lanes.add(streams.map(|rows| rows.err_into().boxed()).collect(), self.route).await?
            }
            Source::Files(files, ends) => {
                lanes.copy(files.pieces.clone(), files.shares.clone(), ends, self.route).await?
            }
        };
        lanes.finish(&mut transaction).await?;
        let report = encode(&(rows, transaction.hand_over().await?))?;
        Ok(RecordBatch::try_new(schema, vec![Arc::new(BinaryArray::from_iter_values([report]))])?)
    }
}

impl DisplayAs for WriteExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Write")
    }
}

impl ExecutionPlan for WriteExec {
    fn name(&self) -> &str {
        "Write"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        match &self.source {
            Source::Query(input) => vec![input],
            Source::Files(..) => Vec::new(),
        }
    }

    fn with_new_children(
        self: Arc<Self>,
        mut inputs: Vec<Arc<dyn ExecutionPlan>>,
    ) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let source = inputs.pop().map_or_else(|| self.source.clone(), Source::Query);
        Ok(Arc::new(Self::new(self.order.clone(), self.route.clone(), source)))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> datafusion::common::Result<TreeNodeRecursion>,
    ) -> datafusion::common::Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> datafusion::common::Result<SendableRecordBatchStream> {
        let work = (partition == 0).then(|| self.clone().write(context));
        let report = stream::iter(work).then(|write| write).err_into();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), report)))
    }
}

impl Portable for WriteExec {
    const WRITES: bool = true;

    type Task = (Arc<Order>, Route, Option<<PiecesExec as Portable>::Task>);
    type Share = (<PiecesExec as Portable>::Share, Vec<Ends>);

    fn files(&self) -> Option<(&Arc<Table>, Vec<&str>)> {
        match &self.source {
            Source::Query(_) => None,
            Source::Files(files, _) => files.files(),
        }
    }

    /// It is made from what has been dealt already.
    fn dealt(&self, _: Dealer) -> Result<Self> {
        Ok(self.clone())
    }

    fn pack(&self, exprs: &dyn Exprs) -> Result<(Self::Task, Vec<Self::Share>)> {
        let (order, route) = (self.order.clone(), self.route.clone());
        let Source::Files(files, ends) = &self.source else {
            return Ok(((order, route, None), Vec::new()));
        };
        let (task, shares) = files.pack(exprs)?;
        let ends =
            files.shares.iter().map(|share| share.iter().map(|(piece, _)| ends[*piece]).collect());
        Ok(((order, route, Some(task)), shares.into_iter().zip(ends).collect()))
    }

    fn unpack(
        (order, route, files): Self::Task,
        shares: Vec<Self::Share>,
        mut with: Unpacking,
    ) -> Result<Self> {
        let (shares, ends): (_, Vec<_>) = shares.into_iter().unzip();
        let source = match (files, with.inputs.pop()) {
            (Some(task), _) => {
                Source::Files(PiecesExec::unpack(task, shares, with)?.into(), ends.concat().into())
            }
            (None, input) => {
                Source::Query(input.ok_or_else(|| Error::internal("a write has no input"))?)
            }
        };
        Ok(Self::new(order, route, source))
    }
}
