//! The first pass, which finds the winners' positions.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::ArrayRef;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::Count;
use datafusion::physical_plan::{ExecutionPlan, execute_stream_partitioned};
use futures::future::try_join_all;
use futures::{FutureExt, TryStreamExt};
use limno_functions::canonical_floats;
use limno_storage::{SpillFile, spawned, threads};
use limno_topn::{Budget, Chooser, Feeder, HeldBatches, Standing, Winners};
use limno_types::Result;
use tokio::task::coop::consume_budget;

use super::waves::Waves;
use super::{Piece, TopNJob};
use crate::spill::{Room, Share};

/// The segments are the pieces of tables, followed by the held batches.
pub(super) struct Segments {
    pub(super) job: Arc<TopNJob>,
    pub(super) pieces: Vec<Piece>,
    pub(super) held: HeldBatches,
    /// The next that no thread has taken, of a wave's pieces or of all segments.
    pub(super) next: AtomicUsize,
}

pub(super) struct Outcome {
    pub(super) segments: Arc<Segments>,
    pub(super) winners: Vec<Winners>,
    pub(super) file: Arc<SpillFile>,
    /// Holds the share of memory for the winners.
    _chooser: Arc<Chooser>,
}

/// A share that all threads use. They take turns, since a change to it is not atomic.
struct Reserved(Mutex<Share>);

impl Budget for Reserved {
    fn allows(&self, bytes: usize) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).allows(bytes)
    }
}

/// What EXPLAIN ANALYZE reports.
pub(super) struct Work {
    pub(super) spilled_bytes: Count,
    /// How often winners were settled.
    pub(super) waves: Count,
}

pub(super) async fn choose(
    job: Arc<TopNJob>,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    context: Arc<TaskContext>,
    work: Work,
) -> Result<Arc<Outcome>> {
    // Statistics can be wrong, and only tables can then be read again.
    let mut trusts_standings = inputs.is_empty();
    loop {
        match attempt(&job, &inputs, &context, &work, trusts_standings).await? {
            Some(outcome) => return Ok(Arc::new(outcome)),
            None => trusts_standings = false,
        }
    }
}

/// `None` if a row sorted before the standing that its file had.
async fn attempt(
    job: &Arc<TopNJob>,
    inputs: &[Arc<dyn ExecutionPlan>],
    context: &Arc<TaskContext>,
    work: &Work,
    trusts_standings: bool,
) -> Result<Option<Outcome>> {
    let room = Room::new("a top-N", context.memory_pool());
    let budget = || Box::new(Reserved(room.share().into()));
    let file = Arc::new(SpillFile::default());
    let chooser = Chooser::new(job.cut.clone(), job.directions.clone(), budget(), file.clone());
    let held = HeldBatches::new(budget(), file.clone());
    let next = AtomicUsize::new(0);
    let segments = Arc::new(Segments { pieces: job.pieces(), job: job.clone(), held, next });
    let standing = |piece: &Piece| if trusts_standings { piece.standing } else { Standing::FIRST };
    let mut waves = Waves::new(segments.pieces.iter().map(standing));

    let mut feeds = Vec::new();
    for input in inputs {
        let streams = execute_stream_partitioned(input.clone(), context.clone())?.into_iter();
        feeds.extend(
            streams.map(|rows| segments.clone().feed_stream(chooser.feeder(), rows).boxed()),
        );
    }
    let mut winners = Vec::from_iter((0..threads()).map(|_| Winners::default()));
    loop {
        let wave = waves.next();
        let reader = |_| segments.clone().feed_pieces(chooser.feeder(), wave.clone()).boxed();
        feeds.extend((0..threads().min(wave.len())).map(reader));
        try_join_all(feeds.drain(..).map(spawned)).await?;
        segments.next.store(0, Relaxed);
        if chooser.was_misled() {
            return Ok(None);
        }
        let Some(frontier) = waves.frontier() else { break };
        let settles = chooser.settle_before(frontier);
        waves.note_pause(settles);
        if settles {
            winners = finish(&chooser, winners, work).await?;
        }
    }
    chooser.settle_all();
    let winners = finish(&chooser, winners, work).await?;
    work.spilled_bytes.add(file.size() as usize);
    Ok(Some(Outcome { segments, winners, file, _chooser: chooser }))
}

async fn finish(chooser: &Arc<Chooser>, all: Vec<Winners>, work: &Work) -> Result<Vec<Winners>> {
    work.waves.add(1);
    let each = all.into_iter().map(|mut winners| {
        let chooser = chooser.clone();
        spawned(async move {
            while chooser.finish_part(&mut winners)? {
                consume_budget().await;
            }
            Ok(winners)
        })
    });
    try_join_all(each).await
}

impl Segments {
    async fn feed_pieces(self: Arc<Self>, mut feeder: Feeder, wave: Arc<[usize]>) -> Result<()> {
        while let Some(&segment) = wave.get(self.next.fetch_add(1, Relaxed)) {
            let piece = &self.pieces[segment];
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
