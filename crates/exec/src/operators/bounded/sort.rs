//! Sorts of any size. As many rows as fit are sorted and written to disk as a run, and the runs are merged.
//!
//! DataFusion can do that too. But it counts a page of strings again for each batch that points into it,
//! and fails where that count is over the limit. So its sorts and merges run here uncounted.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use futures::TryStreamExt;
use limno_storage::SpillFile;
use limno_types::Result;

use super::given::{deferred, given, holding, listed, rows_of, uncounted};
use super::{Plan, Way};
use crate::scan::Batches;
use crate::spill::{Room, Spool, bytes_of, trimmed};

/// A merge holds a few batches of each run, so they are small.
const RUN_BATCH_BYTES: usize = 256 << 10;
const BYTES_PER_MERGED_RUN: usize = 3 * RUN_BATCH_BYTES;
const FEWEST_MERGED_RUNS: usize = 8;
/// A guess at a row's size, before one has been seen.
const ROW_BYTES: usize = 512;

struct SortWay {
    input: Plan,
    order: LexOrdering,
    fetch: Option<usize>,
    /// Whether the input's partitions are sorted, and only to be merged.
    merges: bool,
}

/// One partition's work.
struct Sorter {
    way: Arc<SortWay>,
    schema: SchemaRef,
    room: Room,
    uncounted: Arc<TaskContext>,
}

pub(super) fn way(operator: &Plan) -> Option<Arc<dyn Way>> {
    let merge = operator.downcast_ref().map(SortPreservingMergeExec::expr);
    let order = merge.or(operator.downcast_ref().map(SortExec::expr))?.clone();
    let input = Plan::clone(operator.children().first()?);
    Some(Arc::new(SortWay { input, order, fetch: operator.fetch(), merges: merge.is_some() }))
}

impl Way for SortWay {
    fn name(&self) -> &'static str {
        "a sort"
    }

    fn rows(
        self: Arc<Self>,
        partition: usize,
        task: Arc<TaskContext>,
        room: Room,
    ) -> Result<Batches> {
        let read = |partition| rows_of(&self.input, partition, &task);
        let keeps_few = self.fetch.is_some_and(|rows| rows <= room.assured_bytes() / ROW_BYTES);
        let schema = self.input.schema();
        let sorter = Sorter { way: self.clone(), schema, room, uncounted: uncounted(&task) };
        if self.merges {
            let all = (0..self.input.output_partitioning().partition_count()).map(read);
            sorter.merged(all.collect::<Result<_>>()?)
        } else if keeps_few {
            sorter.sorted(read(partition)?)
        } else {
            Ok(deferred(sorter.in_runs(read(partition)?)))
        }
    }
}

impl Sorter {
    async fn in_runs(self, mut input: Batches) -> Result<Batches> {
        let (share, file) = (self.room.share(), Arc::default());
        let (mut held, mut runs, mut most_held) = (Vec::new(), Vec::new(), 0);
        while let Some(batch) = input.try_next().await? {
            // Sorting copies the rows, and their keys.
            let bytes = share.bytes() + 2 * bytes_of(&batch);
            held.push(trimmed(batch)?);
            if !share.allows(bytes) {
                most_held = most_held.max(share.bytes());
                runs.push(self.run(self.sorted(listed(std::mem::take(&mut held)))?, &file).await?);
                share.hold(0);
            }
        }
        let last = self.sorted(listed(held))?;
        if runs.is_empty() {
            return Ok(holding(last, share));
        }
        runs.push(self.run(last, &file).await?);
        let at_once = (most_held / BYTES_PER_MERGED_RUN).max(FEWEST_MERGED_RUNS);
        share.hold(at_once.min(runs.len()) * BYTES_PER_MERGED_RUN);
        let streams = |runs: &[Arc<Spool>]| runs.iter().cloned().map(Spool::stream).collect();
        drop(file);
        while runs.len() > at_once {
            let (file, mut longer) = (Arc::default(), Vec::new());
            for some in runs.chunks(at_once) {
                longer.push(self.run(self.merged(streams(some))?, &file).await?);
            }
            runs = longer;
        }
        Ok(holding(self.merged(streams(&runs))?, share))
    }

    async fn run(&self, mut sorted: Batches, file: &Arc<SpillFile>) -> Result<Arc<Spool>> {
        let mut run = Spool::on_disk(&self.room, file.clone());
        while let Some(batch) = sorted.try_next().await? {
            let rows = batch.num_rows();
            let step = rows.div_ceil(bytes_of(&batch).div_ceil(RUN_BATCH_BYTES).max(1)).max(1);
            for first in (0..rows).step_by(step) {
                run.push(batch.slice(first, step.min(rows - first)))?;
            }
            // Ctrl-C is seen only where a task waits.
            tokio::task::coop::consume_budget().await;
        }
        Ok(run.into())
    }

    fn sorted(&self, rows: Batches) -> Result<Batches> {
        let sort = SortExec::new(self.way.order.clone(), given(self.schema.clone(), vec![rows]));
        rows_of(&(Arc::new(sort.with_fetch(self.way.fetch)) as Plan), 0, &self.uncounted)
    }

    fn merged(&self, runs: Vec<Batches>) -> Result<Batches> {
        let merge =
            SortPreservingMergeExec::new(self.way.order.clone(), given(self.schema.clone(), runs));
        rows_of(&(Arc::new(merge.with_fetch(self.way.fetch)) as Plan), 0, &self.uncounted)
    }
}
