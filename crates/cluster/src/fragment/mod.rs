//! The operators between two shuffles, as one operator that Ballista does not look into.

mod arrival;
mod codec;
mod program;
mod rows;
mod running;

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, InputDistributionRequirements,
    PlanProperties,
};
use limno_index::packed::Pack;

pub(crate) use self::codec::FragmentCodec;
pub(crate) use self::program::{Action, Program, Step, VERSION, tickets};
pub(crate) use self::rows::{arriving, nullable, shuffled_schema};
use self::running::Running;
pub(crate) use self::running::{BYTES_READ, Cancellation, FILES_READ};
use crate::operator::{Visit, Visited, unordered, width};
use crate::{Plan, Result};

pub(crate) const NAME: &str = "Fragment";

pub(crate) struct FragmentExec {
    program: Arc<Program>,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
    running: OnceLock<Arc<Running>>,
}

impl FragmentExec {
    /// It has as many partitions as the inputs that tasks divide among them.
    pub(crate) fn new(program: Arc<Program>, inputs: Vec<Plan>) -> Result<Self> {
        let divided = inputs.iter().zip(&program.broadcasts).find(|(_, is_whole)| !**is_whole);
        let partitions = divided.map_or(1, |(input, _)| width(input));
        let properties = unordered(SchemaRef::from_bytes(&program.schema)?, partitions);
        let (metrics, running) = Default::default();
        Ok(Self { program, inputs, properties, metrics, running })
    }
}

impl fmt::Debug for FragmentExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.program.summary)
    }
}

impl DisplayAs for FragmentExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.program.summary)
    }
}

impl ExecutionPlan for FragmentExec {
    fn name(&self) -> &str {
        NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    /// Ballista gives every task the whole of an input that must be one partition.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let needed = self.program.broadcasts.iter().map(|is_whole| match is_whole {
            true => Distribution::SinglePartition,
            false => Distribution::UnspecifiedDistribution,
        });
        InputDistributionRequirements::new(needed.collect())
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> datafusion::common::Result<Plan> {
        Ok(Arc::new(Self::new(self.program.clone(), inputs)?))
    }

    fn apply_expressions(&self, _: Visit) -> Visited {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> datafusion::common::Result<SendableRecordBatchStream> {
        let running = self.running.get_or_init(|| Arc::new(Running::new(self, context)));
        Ok(running.clone().stream(partition)?)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
