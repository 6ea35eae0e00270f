//! Runs a fragment's operators within one task, counts what they read, and lets them be cancelled.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryStreamExt};
use limno::console::Stop;
use limno::remote::bounded;
use tokio::sync::{mpsc, watch};

use super::FragmentExec;
use super::program::Built;
use super::rows::departing;
use crate::operator::width;
use crate::wire::errors::marked;
use crate::{Result, internal, runtime, unavailable};

/// Each metric's name goes on with the number of its reader.
pub(crate) const FILES_READ: &str = "files_read_";
pub(crate) const BYTES_READ: &str = "bytes_read_";

/// Ends a task's fragments. Ballista would only stop waiting for them.
#[derive(Default)]
pub(crate) struct Cancellation {
    stop: Stop,
    is_set: watch::Sender<bool>,
}

pub(super) struct Running {
    built: Shared<BoxFuture<'static, Result<Arc<Built>>>>,
    schema: SchemaRef,
    metrics: ExecutionPlanMetricsSet,
    unfinished: Mutex<usize>,
    cancellation: Arc<Cancellation>,
}

type Sender = mpsc::Sender<datafusion::common::Result<RecordBatch>>;

impl Cancellation {
    pub(crate) fn set(&self) {
        self.stop.set();
        self.is_set.send_replace(true);
    }
}

impl Running {
    pub(super) fn new(fragment: &FragmentExec, context: Arc<TaskContext>) -> Self {
        let cancellation: Arc<Cancellation> =
            context.session_config().get_extension().unwrap_or_default();
        let (program, inputs) = (fragment.program.clone(), fragment.inputs.clone());
        let (stop, partitions) =
            (cancellation.stop.clone(), fragment.properties.partitioning.partition_count());
        let built = async move {
            let built = program.build(inputs, context).await?;
            match width(&built.plan) == partitions {
                true => Ok(Arc::new(Built { plan: bounded(stop.watch(built.plan)?)?, ..built })),
                false => Err(internal(format!(
                    "`{}` has other partitions than its task",
                    program.summary
                ))),
            }
        };
        Self {
            built: built.boxed().shared(),
            schema: fragment.schema(),
            metrics: fragment.metrics.clone(),
            unfinished: Mutex::new(partitions),
            cancellation,
        }
    }

    pub(super) fn stream(self: Arc<Self>, partition: usize) -> Result<SendableRecordBatchStream> {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 2);
        let (sender, mut is_cancelled) = (stream.tx(), self.cancellation.is_set.subscribe());
        let work = async move {
            let result = tokio::select! {
                result = AssertUnwindSafe(self.send(partition, sender)).catch_unwind() => {
                    result.unwrap_or_else(|_| Err(internal("an operator panicked on an executor")))
                }
                _ = is_cancelled.wait_for(|is_set| *is_set) => Err(unavailable("the task was cancelled")),
            };
            result.map_err(marked)
        };
        stream.spawn_on(work, runtime::handle()?);
        Ok(stream.build())
    }

    async fn send(&self, partition: usize, sender: Sender) -> Result<()> {
        let built = self.built.clone().await?;
        let mut rows = built.plan.execute(partition, built.context.clone())?;
        while let Some(batch) = rows.try_next().await? {
            if batch.num_rows() > 0
                && sender.send(Ok(departing(batch, &self.schema)?)).await.is_err()
            {
                break;
            }
        }
        self.finish(&built);
        Ok(())
    }

    /// The partitions share their readers, so the last one counts for all.
    fn finish(&self, built: &Built) {
        let mut unfinished = self.unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        *unfinished = unfinished.saturating_sub(1);
        for (number, storage) in built.readers.iter().filter(|_| *unfinished == 0) {
            let read = storage.counts();
            for (name, count) in [(FILES_READ, read.data_files), (BYTES_READ, read.data_bytes)] {
                MetricBuilder::new(&self.metrics)
                    .counter(format!("{name}{number}"), 0)
                    .add(count as usize);
            }
        }
    }
}
