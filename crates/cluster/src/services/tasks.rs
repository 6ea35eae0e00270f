//! Wraps each task of an executor, to refuse a repeated stage, to cancel it, and to log its work.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::execution_plans::create_shuffle_path;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_executor::execution_engine::{
    DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor,
};
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::prelude::SessionConfig;
use serde_json::json;

use super::announce;
use super::connections::Connections;
use crate::client::Scheduler;
use crate::fragment::{BYTES_READ, Cancellation, FILES_READ};
use crate::wire::bare_context;
use crate::wire::errors::lost;
use crate::{Address, Plan};

/// Shorter tasks are not worth a call to the scheduler.
const LONG_TASK: Duration = Duration::from_secs(2);

pub(super) struct Engine {
    ballistas: DefaultExecutionEngine,
    scheduler: Address,
    memory: Arc<RuntimeEnv>,
}

#[derive(Debug)]
struct Task {
    ballistas: Arc<dyn QueryStageExecutor>,
    scheduler: Address,
    memory: Arc<RuntimeEnv>,
    job: JobId,
    stage: usize,
    work_dir: String,
}

/// Ballista cancels a task by dropping it.
struct Running<'a> {
    task: (&'a Task, usize),
    cancellation: Arc<Cancellation>,
    has_finished: bool,
}

impl Engine {
    pub(super) fn new(scheduler: Address, memory: Arc<RuntimeEnv>) -> Self {
        let ballistas = DefaultExecutionEngine::with_client_pool(Arc::new(Connections::default()));
        Self { ballistas, scheduler, memory }
    }
}

impl ExecutionEngine for Engine {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        task: usize,
        partitions: Vec<usize>,
        plan: Plan,
        work_dir: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        let ballistas = self.ballistas.create_query_stage_exec(
            job.clone(),
            stage,
            task,
            partitions,
            plan,
            work_dir,
            config,
        )?;
        let (scheduler, memory) = (self.scheduler.clone(), self.memory.clone());
        Ok(Arc::new(Task {
            ballistas,
            scheduler,
            memory,
            job,
            stage,
            work_dir: work_dir.to_owned(),
        }))
    }
}

#[async_trait]
impl QueryStageExecutor for Task {
    async fn execute_query_stage(
        &self,
        task: usize,
        context: Arc<TaskContext>,
    ) -> Result<Vec<ShuffleWritePartition>> {
        // The client starts the whole job again instead, and says why.
        if !is_first_attempt_at_stage(&context) {
            return Err(lost("an executor was lost with a stage's rows"));
        }
        let started = Instant::now();
        let mut running =
            Running { task: (self, task), cancellation: Arc::default(), has_finished: false };
        running.announce("started");
        let config = context.session_config().clone().with_extension(running.cancellation.clone());
        let context = bare_context(config, self.memory.clone());
        let written = tokio::select! {
            written = self.ballistas.execute_query_stage(task, context) => written?,
            Ok(true) = self.missed_cancel() => return Err(lost("the job was cancelled")),
        };
        running.has_finished = true;
        announce(json!({
            "event": "finished",
            "job": self.job.as_str(),
            "stage": self.stage,
            "task": task,
            "data_files_read": self.total(FILES_READ),
            "data_bytes_read": self.total(BYTES_READ),
            "output_rows": written.iter().map(|file| file.num_rows).sum::<u64>(),
            "output_bytes": self.bytes_on_disk(&written),
            "elapsed_ms": started.elapsed().as_millis() as u64,
        }));
        Ok(written)
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        self.ballistas.collect_plan_metrics()
    }
}

impl Task {
    /// A cancel that overtakes its task finds nothing to stop. One sent after this look finds it.
    async fn missed_cancel(&self) -> crate::Result<bool> {
        tokio::time::sleep(LONG_TASK).await;
        let status = Scheduler::connect(&self.scheduler).await?.status(self.job.as_str()).await?;
        Ok(matches!(status, Some(Status::Failed(_))))
    }

    fn total(&self, prefix: &str) -> usize {
        let sets = self.collect_plan_metrics();
        let values = sets.iter().flat_map(MetricsSet::iter).map(|metric| metric.value());
        values.filter(|value| value.name().starts_with(prefix)).map(|value| value.as_usize()).sum()
    }

    /// Ballista's own figure is before compression. Several partitions may share a file.
    fn bytes_on_disk(&self, written: &[ShuffleWritePartition]) -> u64 {
        let paths = written.iter().filter_map(|file| {
            let partition = file.partition_id as usize;
            create_shuffle_path(
                &self.work_dir,
                &self.job,
                self.stage,
                partition,
                file.file_id,
                file.is_sort_shuffle,
            )
            .ok()
        });
        BTreeSet::from_iter(paths).iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum()
    }
}

/// Only a task's id tells: `TID job/stage.attempt/task.attempt`.
fn is_first_attempt_at_stage(context: &TaskContext) -> bool {
    context
        .task_id()
        .is_some_and(|id| id.rsplit('/').nth(1).is_some_and(|stage| stage.ends_with(".0")))
}

impl Running<'_> {
    fn announce(&self, event: &str) {
        let (Task { job, stage, .. }, task) = self.task;
        announce(json!({"event": event, "job": job.as_str(), "stage": stage, "task": task}));
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.cancellation.set();
        if !self.has_finished {
            self.announce("stopped");
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.ballistas, f)
    }
}
