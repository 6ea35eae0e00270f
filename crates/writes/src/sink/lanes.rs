//! Writes streams of rows into a transaction's files, on every thread of one process.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::RecordBatch;
use datafusion::common::ScalarValue;
use datafusion::execution::memory_pool::MemoryPool;
use futures::future::join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use limno_delta::{Content, DataWriter, Transaction};
use limno_exec::portable::Share;
use limno_exec::scan::{Batches, Pieces};
use limno_exec::spill::{self, Room};
use limno_index::packed::compacted;
use limno_storage::{spawned, threads};
use limno_types::{Error, Result, class};

use super::ordered::{Arrangement, Group, Sorted};
use super::{Ends, Route};

/// What the writers together may hold, however high the memory limit is.
const HELD_BYTES: usize = 256 << 20;

/// What sorting may hold, likewise.
const SORTED_BYTES: usize = 512 << 20;
/// Under any limit, a thread sorts this much at a time.
const FEWEST_SORTED_BYTES: usize = 1 << 20;

/// Under any limit, the footers of a thread's open files may take this much.
const FEWEST_FOOTER_BYTES: usize = 4 << 20;

const DENSE_ROWS: usize = 4096;

/// A few strings that are held must not keep pages of more than this many times their size.
pub(super) const HELD_SLACK: usize = 4;

pub(super) struct Lanes {
    lanes: Vec<Lane>,
    room: Room,
}

struct Lane {
    rows: DataWriter,
    changes: Option<DataWriter>,
    /// The number of the table's columns.
    width: usize,
    share: spill::Share,
    most_footer_bytes: usize,
}

enum Step {
    Rows(RecordBatch),
    EndFiles,
}

type Steps = BoxStream<'static, Result<Step>>;

impl Lanes {
    pub(super) fn new(
        transaction: &Transaction,
        pool: &Arc<dyn MemoryPool>,
        writes_changes: bool,
    ) -> Result<Self> {
        let (room, kinds) = (Room::new("a write", pool), 1 + usize::from(writes_changes));
        let memory = (room.budget() / 4 / kinds).min(HELD_BYTES);
        let writers = |content| transaction.writers(content, threads(), memory);
        let (width, changes) = (transaction.schema().columns.len(), writers(Content::Changes)?);
        let lanes = writers(Content::Rows)?.into_iter().zip(changes);
        let lanes = lanes.map(|(rows, changes)| Lane {
            rows,
            changes: writes_changes.then_some(changes),
            width,
            share: room.share(),
            most_footer_bytes: (room.assured_bytes() / kinds).max(FEWEST_FOOTER_BYTES),
        });
        Ok(Self { lanes: lanes.collect(), room })
    }

    /// Gives the number of rows, as does the next.
    pub(super) async fn add(&mut self, streams: Vec<Batches>, route: Route) -> Result<u64> {
        self.prepare_for(streams.len());
        let mut shares = Vec::from_iter(self.lanes.iter().map(|_| Vec::new()));
        for (number, stream) in streams.into_iter().enumerate() {
            shares[number % self.lanes.len()].push(stream);
        }
        // One operator may feed all of the streams, so none can wait for another to end.
        let steps =
            shares.into_iter().map(|streams| steps(stream::select_all(streams).boxed(), false));
        self.pour(steps.collect(), route).await
    }

    /// Takes each share on one thread. `ends` has an entry for each piece.
    pub(super) async fn copy(
        &mut self,
        pieces: Pieces,
        shares: Vec<Share>,
        ends: Arc<[Ends]>,
        route: Route,
    ) -> Result<u64> {
        if let Some(arrangement) = &route.arrangement {
            let sorting = self.sorting_share();
            let groups = self.groups(&pieces, &shares, &ends, arrangement, &sorting);
            return self.arrange(groups, route).await;
        }
        self.prepare_for(shares.len());
        let lanes = self.queued(shares).map(|shares| {
            let (pieces, ends) = (pieces.clone(), ends.clone());
            let read = move |(piece, bytes): (usize, Range<u64>)| {
                let end = |is_end: bool| stream::iter(is_end.then_some(Ok(Step::EndFiles)));
                let rows = steps(pieces.read(piece, bytes, pieces.all_columns()), true);
                end(ends[piece].before).chain(rows).chain(end(ends[piece].after))
            };
            stream::iter(shares.flatten()).flat_map(read).boxed()
        });
        self.pour(lanes.collect(), route).await
    }

    pub(super) async fn finish(self, transaction: &mut Transaction) -> Result<()> {
        let (rows, changes): (Vec<_>, Vec<_>) =
            self.lanes.into_iter().map(|lane| (lane.rows, lane.changes)).unzip();
        transaction.take_files(rows).await?;
        Ok(transaction.take_files(changes.into_iter().flatten().collect()).await?)
    }

    /// Threads that will get no stream of their own help to encode the others.
    fn prepare_for(&mut self, streams: usize) {
        let has_idle_threads = streams < self.lanes.len();
        for writer in self.lanes.iter_mut().flat_map(Lane::writers) {
            writer.encode_in_parallel(has_idle_threads);
        }
    }

    /// The memory in which all threads sort. It is less if other writes hold much, as on an executor.
    fn sorting_share(&self) -> spill::Share {
        let (share, fewest) = (self.room.share(), FEWEST_SORTED_BYTES * threads());
        let mut bytes = (self.room.budget() / 4).min(SORTED_BYTES);
        while bytes > fewest && !share.allows(bytes) {
            bytes /= 2;
        }
        share.hold(bytes.max(fewest));
        share
    }

    /// The runs of pieces after which files end.
    fn groups(
        &self,
        pieces: &Pieces,
        shares: &[Share],
        ends: &[Ends],
        arrangement: &Arc<Arrangement>,
        sorting: &spill::Share,
    ) -> Vec<Group> {
        let runs =
            shares.iter().flat_map(|share| share.split_inclusive(|(piece, _)| ends[*piece].after));
        let groups = runs.map(|run| Group {
            pieces: pieces.clone(),
            members: run.iter().map(|(piece, _)| *piece).collect(),
            arrangement: arrangement.clone(),
            memory: sorting.bytes() / threads(),
            room: self.room.clone(),
        });
        groups.collect()
    }

    /// All threads work on a group that would keep one busy for longer than the others. Each of the
    /// rest gets one thread.
    async fn arrange(&mut self, groups: Vec<Group>, route: Route) -> Result<u64> {
        let total = groups.iter().map(Group::bytes).fold(0, u64::saturating_add);
        let (large, small): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| group.bytes() > total / (2 * threads() as u64));
        let mut count = 0;
        for group in large {
            let files = group.sort(false).await?;
            let lanes = self.queued(files);
            let lanes = lanes.map(|files| sorted_steps(stream::iter(files).flatten().boxed()));
            count += self.pour(lanes.collect(), route.clone()).await?;
        }
        let lanes = self.queued(small).map(|groups| {
            let files = stream::iter(groups).then(|group| group.sort(true));
            sorted_steps(files.map_ok(|files| stream::iter(files).flatten()).try_flatten().boxed())
        });
        Ok(count + self.pour(lanes.collect(), route).await?)
    }

    /// For each lane, the items that it comes to before another lane does.
    fn queued<T: Send>(
        &self,
        items: Vec<T>,
    ) -> impl Iterator<Item = impl Iterator<Item = T> + Send + use<T>> + use<T> {
        let queue = Arc::new(std::sync::Mutex::new(items.into_iter()));
        let queues = std::iter::repeat_n(queue, self.lanes.len());
        queues.map(|queue| std::iter::from_fn(move || queue.lock().ok()?.next()))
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
    fn writers(&mut self) -> impl Iterator<Item = &mut DataWriter> {
        std::iter::once(&mut self.rows).chain(&mut self.changes)
    }

    /// Counts what the writers hold, so that the operators which feed them leave room for it.
    async fn account(&mut self) -> Result<()> {
        let (bytes, most_footer_bytes) = (self.held_bytes(), self.most_footer_bytes);
        let has_room = self.share.allows(bytes);
        for writer in self.writers() {
            if !has_room {
                writer.give_memory_back().await?;
            }
            writer.bound_footers(most_footer_bytes).await?;
        }
        let bytes = self.held_bytes();
        self.share.hold(bytes);
        Ok(())
    }

    fn held_bytes(&mut self) -> usize {
        self.writers().map(|writer| writer.held_bytes()).sum()
    }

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
            self.account().await?;
            // Nothing above need ever wait, and Ctrl-C is seen only where a task does.
            tokio::task::yield_now().await;
        }
        Ok(count)
    }

    async fn write(&mut self, rows: &RecordBatch, route: &Route) -> Result<()> {
        if let Some(checks) = &route.checks {
            let complete = self.rows.check_required(rows).map_err(Error::from);
            complete.map_err(|error| error.classed(class::DELTA_NOT_NULL_CONSTRAINT_VIOLATED))?;
            checks.apply(rows)?;
        }
        if route.to_table {
            self.rows.write(rows).await?;
        }
        if let (Some(changes), Some(change_type)) = (&mut self.changes, &route.change_type) {
            let types = ScalarValue::Utf8View(Some(change_type.clone()))
                .to_array_of_size(rows.num_rows())?;
            let columns = rows.columns()[..self.width].iter().cloned().chain([types]);
            changes
                .write(&RecordBatch::try_from_iter_with_nullable(
                    columns.map(|values| ("", values, true)),
                )?)
                .await?;
        }
        Ok(())
    }
}

fn steps(batches: Batches, is_scan: bool) -> Steps {
    // A scan's rows that fill their batch are all of their pages, or nearly.
    let step = move |rows: RecordBatch| {
        if rows.num_rows() > DENSE_ROWS && is_scan {
            Ok::<_, Error>(rows)
        } else {
            Ok(compacted(rows, HELD_SLACK)?)
        }
    };
    batches.map(move |rows| step(rows?).map(Step::Rows)).boxed()
}

fn sorted_steps(files: Sorted) -> Steps {
    files.map_ok(|rows| rows.map_or(Step::EndFiles, Step::Rows)).boxed()
}
