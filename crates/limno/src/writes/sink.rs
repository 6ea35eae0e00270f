//! Writes streams of rows into a transaction's files, on every thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::common::ScalarValue;
use datafusion::execution::memory_pool::MemoryLimit;
use futures::future::join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use limno_delta::{Content, DataWriter, Transaction};
use limno_storage::{spawned, threads};

use super::Job;
use super::shape::{Checks, NewRows};
use crate::error::Result;
use crate::scan::{Batches, Pieces};

/// What the writers together may hold, without a memory limit.
const HELD_BYTES: usize = 256 << 20;
/// The rows of a file this large are copied into a file of their own, which keeps its statistics
/// tight.
const OWN_FILE_BYTES: i64 = 8 << 20;

const DENSE_ROWS: usize = 4096;

pub(super) struct Sink {
    lanes: Vec<Lane>,
}

struct Lane {
    rows: DataWriter,
    changes: Option<DataWriter>,
    /// The number of the table's columns.
    width: usize,
}

enum Step {
    Rows(RecordBatch),
    EndFiles,
}

type Steps = BoxStream<'static, Result<Step>>;

/// Where some rows go.
#[derive(Clone)]
struct Route {
    to_table: bool,
    checks: Option<Arc<Checks>>,
    /// For the change data feed, if it is written.
    change_type: Option<&'static str>,
}

const COPY: Route = Route { to_table: true, checks: None, change_type: None };

impl Sink {
    pub(super) fn new(job: &Job, writes_changes: bool) -> Result<Self> {
        let memory = match job.context.state.runtime_env().memory_pool.memory_limit() {
            MemoryLimit::Finite(limit) => (limit / 4).min(HELD_BYTES),
            _ => HELD_BYTES,
        };
        let writers = |content| job.transaction.writers(content, threads(), memory);
        let (width, changes) = (job.transaction.schema().columns.len(), writers(Content::Changes)?);
        let lanes = writers(Content::Rows)?.into_iter().zip(changes);
        let lanes = lanes.map(|(rows, changes)| Lane {
            rows,
            changes: writes_changes.then_some(changes),
            width,
        });
        Ok(Self { lanes: lanes.collect() })
    }

    /// Gives the number of rows, as do the next two.
    pub(super) async fn add(
        &mut self,
        job: &Job<'_>,
        rows: NewRows,
        change_type: &'static str,
    ) -> Result<u64> {
        let (_, streams) = job.context.streams(rows.relation).await?;
        let mut shares = Vec::from_iter(self.lanes.iter().map(|_| Vec::new()));
        for (number, stream) in streams.into_iter().enumerate() {
            shares[number % self.lanes.len()].push(stream);
        }
        // One operator may feed all of the streams, so none can wait for another to end.
        let steps =
            shares.into_iter().map(|streams| steps(stream::select_all(streams).boxed(), false));
        let route =
            Route { to_table: true, checks: Some(rows.checks), change_type: Some(change_type) };
        self.pour(steps.collect(), route).await
    }

    /// Moves rows from old files. The pieces have the columns that a writer takes.
    pub(super) async fn copy(&mut self, pieces: Pieces) -> Result<u64> {
        self.pour(shared_out(&pieces, OWN_FILE_BYTES), COPY).await
    }

    /// Puts rows of old files into the change data feed.
    pub(super) async fn report(
        &mut self,
        pieces: Pieces,
        change_type: &'static str,
    ) -> Result<u64> {
        let route = Route { to_table: false, checks: None, change_type: Some(change_type) };
        self.pour(shared_out(&pieces, i64::MAX), route).await
    }

    /// Copies each run of pieces into one file.
    pub(super) async fn combine(
        &mut self,
        pieces: Pieces,
        runs: Vec<std::ops::Range<usize>>,
    ) -> Result<u64> {
        let queue = Arc::new(std::sync::Mutex::new(runs.into_iter()));
        let lanes = self.lanes.iter().map(|_| {
            let (queue, pieces) = (queue.clone(), pieces.clone());
            let runs = stream::iter(std::iter::from_fn(move || queue.lock().ok()?.next()));
            let run = move |run| {
                let pieces = pieces.clone();
                let rows = stream::iter(run)
                    .flat_map(move |piece| pieces.read(piece, 0..u64::MAX, pieces.all_columns()));
                steps(rows.boxed(), true).chain(stream::iter([Ok(Step::EndFiles)]))
            };
            runs.flat_map(run).boxed()
        });
        self.pour(lanes.collect(), COPY).await
    }

    pub(super) async fn finish(self, transaction: &mut Transaction) -> Result<()> {
        let (rows, changes): (Vec<_>, Vec<_>) =
            self.lanes.into_iter().map(|lane| (lane.rows, lane.changes)).unzip();
        transaction.take_files(rows).await?;
        Ok(transaction.take_files(changes.into_iter().flatten().collect()).await?)
    }

    /// After a failure it waits for every thread, so that none writes once the statement has ended.
    async fn pour(&mut self, streams: Vec<Steps>, route: Route) -> Result<u64> {
        let has_failed = Arc::new(AtomicBool::new(false));
        let jobs = self.lanes.drain(..streams.len()).zip(streams).map(|(mut lane, steps)| {
            let (route, has_failed) = (route.clone(), has_failed.clone());
            spawned(async move {
                let rows = lane.take(steps, &route, &has_failed).await;
                has_failed.fetch_or(rows.is_err(), Relaxed);
                rows.map(|rows| (lane, rows))
            })
        });
        let done = join_all(Vec::from_iter(jobs)).await.into_iter().collect::<Result<Vec<_>>>()?;
        let (lanes, rows): (Vec<Lane>, Vec<u64>) = done.into_iter().unzip();
        self.lanes.splice(..0, lanes);
        Ok(rows.iter().sum())
    }
}

impl Lane {
    async fn take(
        &mut self,
        mut steps: Steps,
        route: &Route,
        has_failed: &AtomicBool,
    ) -> Result<u64> {
        let mut count = 0;
        while let Some(step) = steps.try_next().await?.filter(|_| !has_failed.load(Relaxed)) {
            match step {
                Step::EndFiles => self.rows.end_files().await?,
                Step::Rows(rows) => {
                    count += rows.num_rows() as u64;
                    self.write(&rows, route).await?;
                }
            }
            // Nothing above need ever wait, and Ctrl-C is seen only where a task does.
            tokio::task::yield_now().await;
        }
        Ok(count)
    }

    async fn write(&mut self, rows: &RecordBatch, route: &Route) -> Result<()> {
        if let Some(checks) = &route.checks {
            self.rows.check_required(rows)?;
            checks.apply(rows)?;
        }
        if route.to_table {
            self.rows.write(rows).await?;
        }
        if let (Some(changes), Some(change_type)) = (&mut self.changes, route.change_type) {
            let types = ScalarValue::Utf8View(Some(change_type.into()))
                .to_array_of_size(rows.num_rows())?;
            let columns = rows.columns()[..self.width].iter().cloned().chain([types]);
            changes
                .write(&RecordBatch::try_from_iter_with_nullable(
                    columns.map(|own| ("", own, true)),
                )?)
                .await?;
        }
        Ok(())
    }
}

fn steps(batches: Batches, is_scan: bool) -> Steps {
    // A scan's rows that fill their batch are all of their pages, or nearly.
    let step = move |rows: RecordBatch| {
        if rows.num_rows() > DENSE_ROWS && is_scan { Ok(rows) } else { compacted(rows) }
    };
    batches.map(move |rows| step(rows?).map(Step::Rows)).boxed()
}

/// A stream for each thread. Pieces from this size on get files of their own.
fn shared_out(pieces: &Pieces, own_file_bytes: i64) -> Vec<Steps> {
    let each = pieces.shares().into_iter().map(|share| {
        let pieces = pieces.clone();
        let read = move |(piece, bytes): (usize, _)| {
            let is_large = pieces.pieces[piece].size >= own_file_bytes;
            let end = || stream::iter(is_large.then_some(Ok(Step::EndFiles)));
            end().chain(steps(pieces.read(piece, bytes, pieces.all_columns()), true)).chain(end())
        };
        stream::iter(share).flat_map(read).boxed()
    });
    each.collect()
}

/// The same rows, in a form to hold: a few strings no longer keep whole pages in memory.
pub(super) fn compacted(rows: RecordBatch) -> Result<RecordBatch> {
    let compact = |column: ArrayRef| match column.as_string_view_opt() {
        Some(texts)
            if texts.get_buffer_memory_size()
                > 4 * (texts.total_buffer_bytes_used() + 16 * texts.len()) =>
        {
            Arc::new(texts.gc())
        }
        _ => column,
    };
    let (schema, columns, count) = rows.into_parts();
    let options = RecordBatchOptions::new().with_row_count(Some(count));
    Ok(RecordBatch::try_new_with_options(
        schema,
        columns.into_iter().map(compact).collect(),
        &options,
    )?)
}
