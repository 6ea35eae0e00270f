//! Runs one of DataFusion's operators on rows that we hand it, and whose memory we have counted.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_err};
use datafusion::execution::memory_pool::UnboundedMemoryPool;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use crate::scan::{Batches, leaf_properties};

/// One partition of an operator.
pub(super) fn rows_of(
    operator: &Plan,
    partition: usize,
    task: &Arc<TaskContext>,
) -> limno_types::Result<Batches> {
    Ok(operator.execute(partition, task.clone())?.err_into().boxed())
}

pub(super) fn listed(batches: Vec<RecordBatch>) -> Batches {
    stream::iter(batches).map(Ok).boxed()
}

/// Rows whose making starts when the first is asked for.
pub(super) fn deferred(
    start: impl Future<Output = limno_types::Result<Batches>> + Send + 'static,
) -> Batches {
    stream::once(start).try_flatten().boxed()
}

/// Keeps something, such as a share of memory, for as long as the rows.
pub(super) fn holding(rows: Batches, kept: impl Send + 'static) -> Batches {
    let hold = move |_: &_| {
        let _kept = &kept;
    };
    rows.inspect(hold).boxed()
}

/// The same task, for an operator whose memory is not to be counted twice. Its inputs must be [`given`].
pub(super) fn uncounted(task: &TaskContext) -> Arc<TaskContext> {
    let memory_pool = Arc::new(UnboundedMemoryPool::default());
    let runtime = RuntimeEnv { memory_pool, ..RuntimeEnv::clone(&task.runtime_env()) };
    let config = task.session_config().clone();
    let (scalars, lambdas, aggregates, windows) = Default::default();
    let session = task.session_id();
    Arc::new(TaskContext::new(
        None,
        session,
        config,
        scalars,
        lambdas,
        aggregates,
        windows,
        runtime.into(),
    ))
}

/// An input with a partition for each stream. It can be run once.
pub(super) fn given(schema: SchemaRef, partitions: Vec<Batches>) -> Plan {
    let properties = leaf_properties(schema, partitions.len());
    Arc::new(Given {
        partitions: Mutex::new(partitions.into_iter().map(Some).collect()),
        properties,
    })
}

struct Given {
    partitions: Mutex<Vec<Option<Batches>>>,
    properties: Arc<PlanProperties>,
}

impl fmt::Debug for Given {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for Given {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for Given {
    fn name(&self) -> &str {
        "Given"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut partitions = self.partitions.lock().unwrap_or_else(PoisonError::into_inner);
        match partitions.get_mut(partition).and_then(Option::take) {
            Some(rows) => {
                Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows.err_into())))
            }
            None => internal_err!("an input is read twice"),
        }
    }
}
