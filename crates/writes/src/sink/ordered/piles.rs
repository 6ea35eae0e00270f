//! Sorts rows by their cells, in bounded memory. A row's cell is its last column.
//!
//! Rows are dealt onto piles, each for a range of cells, which go to disk when memory is full. A
//! pile that fits in memory is then sorted there, and a larger one is dealt again.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::UInt32Type;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Scatter, Spool, bytes_of, rows_per_batch};
use limno_types::{Error, Result};

use super::cells::Cells;

/// A batch, and a row in it.
type Place = (usize, usize);

pub(super) struct Pile {
    pub(super) cells: Range<u32>,
    held: Vec<RecordBatch>,
    spools: Vec<Spool>,
    /// The memory that sorting it takes.
    bytes: usize,
}

/// Deals one thread's rows onto piles.
pub(super) struct Piles {
    piles: Vec<Pile>,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    memory: usize,
    room: Room,
    /// It takes all of the rows, once they have outgrown the memory.
    disk: Option<Scatter>,
}

impl Piles {
    pub(super) fn new(cells: &Cells, range: Range<u32>, memory: usize, room: Room) -> Self {
        let pile = |cells| Pile { cells, held: Vec::new(), spools: Vec::new(), bytes: 0 };
        let piles = cells.divide(range, Scatter::PARTS).into_iter().map(pile).collect();
        Self { piles, waiting: Vec::new(), waiting_bytes: 0, memory, room, disk: None }
    }

    pub(super) async fn add(&mut self, rows: RecordBatch) -> Result<()> {
        self.waiting_bytes += sorting_bytes(bytes_of(&rows), rows.num_rows());
        self.waiting.push(rows);
        if self.waiting_bytes > self.memory {
            let piles = &self.piles;
            let disk = self.disk.get_or_insert_with(|| Scatter::new(&self.room, piles.len(), 0));
            for rows in self.waiting.drain(..) {
                let parts = cells_of(&rows).iter().map(|&cell| pile_of(piles, cell));
                disk.push_into(rows.clone(), parts)?;
                tokio::task::coop::consume_budget().await;
            }
        }
        // Ctrl-C is seen only where a task waits.
        tokio::task::yield_now().await;
        Ok(())
    }

    pub(super) async fn finish(self) -> Result<Vec<Pile>> {
        let Self { mut piles, waiting, waiting_bytes, disk, .. } = self;
        if let Some(disk) = disk {
            for (pile, spool) in piles.iter_mut().zip(disk.finish()?) {
                pile.bytes = sorting_bytes(spool.bytes(), spool.rows());
                pile.spools.push(spool);
            }
            return Ok(piles);
        }
        let places = places_by(&waiting, piles.len(), |cell| pile_of(&piles, cell));
        let step = batch_rows(&waiting, waiting_bytes);
        for (pile, places) in piles.iter_mut().zip(places) {
            for places in places.chunks(step) {
                let rows = gather(&waiting, places)?;
                pile.bytes += sorting_bytes(bytes_of(&rows), rows.num_rows());
                pile.held.push(rows);
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(piles)
    }
}

impl Pile {
    /// Takes the rows of another thread's pile for the same cells.
    pub(super) fn absorb(&mut self, mut other: Self) {
        self.held.append(&mut other.held);
        self.spools.append(&mut other.spools);
        self.bytes += other.bytes;
    }

    /// Its rows in order and without their cells, and `None` wherever a file ends.
    pub(super) fn sorted(self, cells: Arc<Cells>, memory: usize, room: Room) -> Sorted {
        let Self { cells: range, held, spools, bytes } = self;
        let spooled = stream::iter(spools).flat_map(|spool| Arc::new(spool).stream());
        let mut batches: Batches = stream::iter(held).map(Ok).chain(spooled).boxed();
        let is_one_file = cells.is_one_file(&range);
        let end = stream::iter(cells.is_between_files(range.end).then_some(Ok(None)));
        let rows: Batches = if range.len() == 1 {
            batches
        } else if is_one_file && bytes <= memory {
            let sort = async move { sort(batches.try_collect().await?, range, bytes) };
            stream::once(sort).try_flatten().boxed()
        } else {
            let deal = async move {
                let mut piles = Piles::new(&cells, range, memory, room.clone());
                while let Some(rows) = batches.try_next().await? {
                    piles.add(rows).await?;
                }
                let sorted = move |pile: Pile| pile.sorted(cells.clone(), memory, room.clone());
                Ok::<_, Error>(stream::iter(piles.finish().await?).flat_map(sorted))
            };
            return stream::once(deal).try_flatten().boxed();
        };
        let without_cells = |mut rows: RecordBatch| {
            rows.remove_column(rows.num_columns() - 1);
            Some(rows)
        };
        rows.map_ok(without_cells).chain(end).boxed()
    }
}

pub(crate) type Sorted = stream::BoxStream<'static, Result<Option<RecordBatch>>>;

fn cells_of(rows: &RecordBatch) -> &[u32] {
    rows.column(rows.num_columns() - 1).as_primitive::<UInt32Type>().values()
}

fn pile_of(piles: &[Pile], cell: u32) -> usize {
    piles.partition_point(|pile| pile.cells.end <= cell)
}

fn sort(batches: Vec<RecordBatch>, cells: Range<u32>, bytes: usize) -> Result<Batches> {
    let places = places_by(&batches, cells.len(), |cell| (cell - cells.start) as usize).concat();
    let step = batch_rows(&batches, bytes);
    let starts = stream::iter((0..places.len()).step_by(step));
    Ok(starts
        .map(move |start| gather(&batches, &places[start..places.len().min(start + step)]))
        .boxed())
}

/// The rows of each of `count` groups of cells.
fn places_by(
    batches: &[RecordBatch],
    count: usize,
    group: impl Fn(u32) -> usize,
) -> Vec<Vec<Place>> {
    let mut groups = vec![Vec::new(); count];
    for (batch, rows) in batches.iter().enumerate() {
        for (row, &cell) in cells_of(rows).iter().enumerate() {
            groups[group(cell)].push((batch, row));
        }
    }
    groups
}

fn gather(batches: &[RecordBatch], places: &[Place]) -> Result<RecordBatch> {
    Ok(interleave_record_batch(&Vec::from_iter(batches), places)?)
}

fn sorting_bytes(bytes: usize, rows: usize) -> usize {
    bytes + 2 * size_of::<Place>() * rows
}

fn batch_rows(batches: &[RecordBatch], bytes: usize) -> usize {
    rows_per_batch(batches.iter().map(RecordBatch::num_rows).sum(), bytes)
}
