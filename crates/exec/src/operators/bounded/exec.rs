//! Stands in a plan for one of DataFusion's operators, and looks like it in EXPLAIN.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, MetricType, MetricsSet,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt};
use limno_index::batch_of;
use limno_types::Error;

use super::{Plan, way_for};
use crate::scan::Batches;
use crate::spill::Room;

/// How one kind of operator is run in bounded memory.
pub(super) trait Way: Send + Sync {
    /// What an error calls the work, such as "a join".
    fn name(&self) -> &'static str;

    /// The operator's rows for one partition. Their columns may have other names.
    fn rows(
        self: Arc<Self>,
        partition: usize,
        task: Arc<TaskContext>,
        room: Room,
    ) -> limno_types::Result<Batches>;
}

pub(super) struct Bounded {
    operator: Plan,
    way: Arc<dyn Way>,
    metrics: ExecutionPlanMetricsSet,
}

impl Bounded {
    pub(super) fn new(operator: Plan, way: Arc<dyn Way>) -> Self {
        Self { operator, way, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl fmt::Debug for Bounded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operator.fmt(f)
    }
}

impl DisplayAs for Bounded {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.operator.fmt_as(format, f)
    }
}

impl ExecutionPlan for Bounded {
    fn name(&self) -> &str {
        self.operator.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.operator.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.operator.children()
    }

    #[expect(deprecated, reason = "the trait requires it")]
    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        let operator = self.operator.clone().with_new_children(inputs)?;
        Ok(match way_for(&operator) {
            Some(way) => Arc::new(Self::new(operator, way)),
            None => operator,
        })
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.operator.apply_expressions(visit)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let spilled = MetricBuilder::new(&self.metrics).with_type(MetricType::Summary);
        let room = Room::new(self.way.name(), task.memory_pool())
            .counting(spilled.spilled_bytes(partition));
        let (schema, metrics) = (self.schema(), BaselineMetrics::new(&self.metrics, partition));
        let rows = self.way.clone().rows(partition, task, room)?.map(move |batch| {
            let (_, columns, count) = batch?.into_parts();
            metrics.record_output(count);
            Ok::<_, Error>(batch_of(schema.clone(), columns, count)?)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows.err_into())))
    }
}
