//! The first pass, which finds the winners' positions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::ArrayRef;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::Count;
use datafusion::physical_plan::{ExecutionPlan, execute_stream_partitioned};
use futures::future::try_join_all;
use futures::{FutureExt, TryStreamExt};
use limno_storage::{SpillFile, spawned, threads};
use limno_topn::{Budget, Chooser, Feeder, HeldBatches, Winners};
use tokio::task::coop::consume_budget;

use super::{Piece, TopNJob};
use crate::error::Result;
use crate::functions::canonical_floats;

/// The segments are the pieces of tables, followed by the held batches.
pub(super) struct Segments {
    pub(super) job: Arc<TopNJob>,
    pub(super) pieces: Vec<Piece>,
    pub(super) held: HeldBatches,
    /// The next segment that no thread has taken.
    pub(super) next: AtomicUsize,
}

pub(super) struct Outcome {
    pub(super) segments: Arc<Segments>,
    pub(super) winners: Vec<Winners>,
    pub(super) file: Arc<SpillFile>,
    /// Holds the reservation for the winners.
    _chooser: Arc<Chooser>,
}

struct Reserved(MemoryReservation);

impl Budget for Reserved {
    fn allows(&self, bytes: usize) -> bool {
        self.0.try_resize(bytes).is_ok()
    }
}

pub(super) async fn choose(
    job: Arc<TopNJob>,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    context: Arc<TaskContext>,
    spilled_bytes: Count,
) -> Result<Arc<Outcome>> {
    // The pool is shared evenly among consumers that spill, so an idle one must not claim to.
    let budget = |spills: bool| {
        let consumer = MemoryConsumer::new("TopNPerKey").with_can_spill(spills);
        Box::new(Reserved(consumer.register(context.memory_pool())))
    };
    let file = Arc::new(SpillFile::default());
    let chooser = Chooser::new(job.cut.clone(), job.directions.clone(), budget(true), file.clone());
    let held = HeldBatches::new(budget(!inputs.is_empty()), file.clone());
    let segments =
        Arc::new(Segments { pieces: job.pieces(), job, held, next: AtomicUsize::new(0) });

    let mut feeds = Vec::new();
    for input in inputs {
        let streams = execute_stream_partitioned(input, context.clone())?.into_iter();
        feeds.extend(
            streams.map(|rows| segments.clone().feed_stream(chooser.feeder(), rows).boxed()),
        );
    }
    let readers = 0..threads().min(segments.pieces.len());
    feeds.extend(readers.map(|_| segments.clone().feed_pieces(chooser.feeder()).boxed()));
    try_join_all(feeds.into_iter().map(spawned)).await?;

    let winners = try_join_all((0..threads()).map(|_| spawned(finish(chooser.clone())))).await?;
    spilled_bytes.add(file.size() as usize);
    segments.next.store(0, Relaxed);
    Ok(Arc::new(Outcome { segments, winners, file, _chooser: chooser }))
}

async fn finish(chooser: Arc<Chooser>) -> Result<Winners> {
    let mut winners = Winners::default();
    while chooser.finish_part(&mut winners)? {
        consume_budget().await;
    }
    Ok(winners)
}

impl Segments {
    async fn feed_pieces(self: Arc<Self>, mut feeder: Feeder) -> Result<()> {
        while let segment = self.next.fetch_add(1, Relaxed)
            && let Some(piece) = self.pieces.get(segment)
        {
            let table = &self.job.tables[piece.table];
            let reading = &table.keys_and_orders;
            let mut batches =
                reading.scan.clone().read(table.files.file(piece.file), piece.bytes.clone());
            let mut rows = 0..0;
            while let Some(batch) = batches.try_next().await? {
                rows = rows.end..rows.end + batch.num_rows();
                self.push(&mut feeder, segment, rows.clone(), &reading.evaluate(&batch)?).await?;
            }
        }
        feeder.close();
        Ok(())
    }

    async fn feed_stream(
        self: Arc<Self>,
        mut feeder: Feeder,
        mut batches: SendableRecordBatchStream,
    ) -> Result<()> {
        while let Some(batch) = batches.try_next().await? {
            let segment = self.pieces.len() + self.held.hold(batch.project(&self.job.outputs)?)?;
            self.push(&mut feeder, segment, 0..batch.num_rows(), batch.columns()).await?;
        }
        feeder.close();
        Ok(())
    }

    async fn push(
        &self,
        feeder: &mut Feeder,
        segment: usize,
        rows: std::ops::Range<usize>,
        columns: &[ArrayRef],
    ) -> Result<()> {
        let compared = &columns[..self.job.key_count + self.job.directions.len()];
        let compared: Vec<ArrayRef> =
            compared.iter().map(canonical_floats).collect::<Result<_>>()?;
        let (keys, orders) = compared.split_at(self.job.key_count);
        feeder.push(segment, rows, keys, orders)?;
        consume_budget().await;
        Ok(())
    }
}
