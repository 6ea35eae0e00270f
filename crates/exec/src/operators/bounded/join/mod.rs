//! Joins of any size, of every type.
//!
//! The left side is read into memory, as DataFusion would. If it does not fit, the right side is tried.
//! If neither does, `parts` splits both by their keys on disk, and joins each pair of parts. What keys cannot
//! split, such as one key's rows or a join with no equality, `blocks` joins a block at a time.

mod blocks;
mod parts;
mod shape;

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use limno_types::{Error, Result};

pub use self::shape::streams_right;
use self::shape::{Shape, Side};
use super::given::{deferred, given, holding, listed, rows_of, uncounted};
use super::{Plan, Way};
use crate::scan::Batches;
use crate::spill::{Room, Share, Spool, bytes_of, trimmed};

/// What a hash table takes for each row, beside the row itself.
const ENTRY_BYTES: usize = 32;

pub(super) struct JoinWay {
    shape: Arc<Shape>,
    /// Where all partitions share one left side: its reading, and how many have asked for it.
    common: Mutex<(Option<Reading>, usize)>,
}

type Reading = Shared<BoxFuture<'static, Result<Arc<Common>>>>;

enum Common {
    /// A join over the left side in memory, and every partition of the right.
    Held(Plan, #[expect(dead_code, reason = "it counts the memory until it is dropped")] Share),
    Spilled(Arc<Spool>),
}

/// One partition's work.
#[derive(Clone)]
struct Joiner {
    shape: Arc<Shape>,
    room: Room,
    /// For the operators that we run.
    uncounted: Arc<TaskContext>,
}

enum Buffered {
    Whole(Vec<RecordBatch>, Share),
    /// All of the rows, of which the first are on disk and the rest not yet read.
    TooLarge(Batches),
}

pub(super) fn way(operator: &Plan) -> Option<Arc<dyn Way>> {
    Some(Arc::new(JoinWay { shape: Shape::of(operator)?.into(), common: Mutex::default() }))
}

impl Way for JoinWay {
    fn name(&self) -> &'static str {
        "a join"
    }

    fn rows(
        self: Arc<Self>,
        partition: usize,
        task: Arc<TaskContext>,
        room: Room,
    ) -> Result<Batches> {
        let joiner = Joiner { shape: self.shape.clone(), room, uncounted: uncounted(&task) };
        let Shape { left, right, .. } = &*self.shape;
        if partitions(left) == partitions(right) {
            let (left, right) =
                (rows_of(left, partition, &task)?, rows_of(right, partition, &task)?);
            return Ok(deferred(joiner.join(left, right)));
        }
        let reading = self.reading(&joiner, &task);
        Ok(deferred(async move {
            let common = reading.await?;
            match &*common {
                Common::Held(join, _) => {
                    Ok(holding(rows_of(join, partition, &joiner.uncounted)?, common.clone()))
                }
                Common::Spilled(left) => joiner.join_spilled(left.clone(), partition, &task).await,
            }
        }))
    }
}

impl JoinWay {
    /// The last partition takes it along, so that the left side is dropped when the join ends.
    fn reading(&self, joiner: &Joiner, task: &Arc<TaskContext>) -> Reading {
        let mut common = self.common.lock().unwrap_or_else(PoisonError::into_inner);
        let (kept, askers) = &mut *common;
        let start = || joiner.clone().read_common(task.clone()).boxed().shared();
        let reading = kept.take().unwrap_or_else(start);
        *askers += 1;
        *kept = (*askers < partitions(&self.shape.right)).then(|| reading.clone());
        reading
    }
}

impl Joiner {
    async fn read_common(self, task: Arc<TaskContext>) -> Result<Arc<Common>> {
        let Shape { left, right, .. } = &*self.shape;
        Ok(Arc::new(match self.buffer(rows_of(left, 0, &task)?).await? {
            Buffered::Whole(held, share) => {
                let streams = (0..partitions(right)).map(|partition| {
                    let (right, task) = (right.clone(), task.clone());
                    deferred(async move { rows_of(&right, partition, &task) })
                });
                let right = given(right.schema(), streams.collect());
                let left = given(left.schema(), vec![listed(held)]);
                Common::Held(self.shape.operator(left, right, Side::Left)?, share)
            }
            Buffered::TooLarge(rows) => Common::Spilled(self.on_disk().filled(rows).await?.into()),
        }))
    }

    async fn join_spilled(
        self,
        left: Arc<Spool>,
        partition: usize,
        task: &Arc<TaskContext>,
    ) -> Result<Batches> {
        let read = |partition| rows_of(&self.shape.right, partition, task);
        // Whether a row on the left has a match is known only to one that sees all of the right.
        let right = match (self.shape.streams_right(), partition) {
            (true, _) => read(partition)?,
            (false, 0) => {
                let all = (0..partitions(&self.shape.right)).map(read);
                stream::select_all(all.collect::<Result<Vec<_>>>()?).boxed()
            }
            (false, _) => return Ok(stream::empty().boxed()),
        };
        self.join_large_left(left.stream(), right).await
    }

    async fn join(self, left: Batches, right: Batches) -> Result<Batches> {
        match self.buffer(left).await? {
            Buffered::Whole(held, share) => self.in_memory(listed(held), right, Side::Left, share),
            Buffered::TooLarge(left) => self.join_large_left(left, right).await,
        }
    }

    async fn join_large_left(self, left: Batches, right: Batches) -> Result<Batches> {
        match self.buffer(right).await? {
            Buffered::Whole(held, share) => self.in_memory(left, listed(held), Side::Right, share),
            Buffered::TooLarge(right) if self.shape.keys.is_empty() => {
                let left = self.on_disk().filled(left).await?;
                let right = self.on_disk().filled(right).await?;
                Ok(self.in_blocks(left.into(), right.into()))
            }
            Buffered::TooLarge(right) => self.in_parts(left, right, 0).await,
        }
    }

    /// `share` counts the side that is `held`.
    fn in_memory(
        &self,
        left: Batches,
        right: Batches,
        held: Side,
        share: Share,
    ) -> Result<Batches> {
        let left = given(self.shape.left.schema(), vec![left]);
        let right = given(self.shape.right.schema(), vec![right]);
        Ok(holding(rows_of(&self.shape.operator(left, right, held)?, 0, &self.uncounted)?, share))
    }

    async fn buffer(&self, mut rows: Batches) -> Result<Buffered> {
        let (share, mut held) = (self.room.share(), Vec::new());
        while let Some(batch) = rows.try_next().await? {
            let fits =
                share.allows(share.bytes() + table_bytes(batch.num_rows(), bytes_of(&batch)));
            held.push(trimmed(batch)?);
            if !fits {
                let first = self.on_disk().filled::<Error>(listed(held)).await?;
                return Ok(Buffered::TooLarge(Arc::new(first).stream().chain(rows).boxed()));
            }
        }
        Ok(Buffered::Whole(held, share))
    }

    fn on_disk(&self) -> Spool {
        Spool::on_disk(&self.room, Arc::default())
    }
}

fn table_bytes(rows: usize, bytes: usize) -> usize {
    bytes + ENTRY_BYTES * rows
}

fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}
