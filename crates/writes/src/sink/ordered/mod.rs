//! Puts the rows of some files in order along a curve, so that each new file has a narrow range of
//! each of several columns.
//!
//! It reads the files twice. A sample of the columns (`keys`) says where to cut their values into
//! cells (`cells`, `curve`). Then the whole rows are sorted by cell (`piles`).

mod cells;
mod curve;
mod keys;
mod piles;

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::portable::{Share, for_threads};
use limno_exec::scan::{Batches, Pieces};
use limno_exec::spill::Room;
use limno_index::ColumnPath;
use limno_index::packed::compacted;
use limno_storage::spawned;
use limno_types::{Error, Result};
use serde::{Deserialize, Serialize};

use self::cells::Cells;
pub(crate) use self::curve::Curve;
use self::keys::{Keys, Sample, values_at};
pub(super) use self::piles::Sorted;
use self::piles::{Pile, Piles};

/// With this many sampled rows for each file, the files' sizes are within about a tenth of their aim.
const POINTS_PER_FILE: u64 = 512;
/// Memory or not, a file needs this many.
const FEWEST_POINTS_PER_FILE: u64 = 16;
/// A few large files need more, for their cells.
const USUAL_POINTS: u64 = 1 << 15;
/// About what a sampled value takes.
const KEY_MEMORY: usize = 128;

/// How rows are to be laid out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Arrangement {
    /// At least one.
    pub(crate) columns: Vec<ColumnPath>,
    pub(crate) curve: Curve,
    pub(crate) file_bytes: u64,
}

/// Pieces of one partition, whose rows are put in order together.
#[derive(Clone)]
pub(super) struct Group {
    pub(super) pieces: Pieces,
    pub(super) members: Vec<usize>,
    pub(super) arrangement: Arc<Arrangement>,
    /// For each thread.
    pub(super) memory: usize,
    pub(super) room: Room,
}

impl Group {
    pub(super) fn bytes(&self) -> u64 {
        self.sizes().into_iter().fold(0, |sum, size| sum.saturating_add(size.max(0) as u64))
    }

    /// Streams of whole files, which threads can write side by side.
    pub(super) async fn sort(self, on_one_thread: bool) -> Result<Vec<Sorted>> {
        let mut shares = for_threads(&self.sizes(), on_one_thread);
        shares.iter_mut().flatten().for_each(|(piece, _)| *piece = self.members[*piece]);
        let Some(cells) = self.cells(&shares).await?.map(Arc::new) else { return Ok(Vec::new()) };
        let dealing = shares.into_iter().map(|share| {
            let rows = self.read(share, self.pieces.all_columns());
            let piles = Piles::new(&cells, cells.all(), self.memory, self.room.clone());
            spawned(deal(rows, self.arrangement.clone(), cells.clone(), piles))
        });
        let mut dealt = try_join_all(Vec::from_iter(dealing)).await?.into_iter();
        let mut piles = dealt.next().unwrap_or_default();
        for others in dealt {
            piles.iter_mut().zip(others).for_each(|(pile, other)| pile.absorb(other));
        }
        let (mut streams, mut unfinished) = (Vec::new(), Vec::new());
        for pile in piles {
            let ends_file = cells.is_between_files(pile.cells.end);
            unfinished.push(pile.sorted(cells.clone(), self.memory, self.room.clone()));
            if ends_file {
                streams.push(stream::iter(std::mem::take(&mut unfinished)).flatten().boxed());
            }
        }
        Ok(streams)
    }

    /// `None` if there is no row.
    async fn cells(&self, shares: &[Share]) -> Result<Option<Cells>> {
        let Arrangement { columns, curve, file_bytes } = &*self.arrangement;
        let most_files = self.bytes().div_ceil(*file_bytes);
        let room = (self.memory * shares.len() / KEY_MEMORY / columns.len()) as u64;
        let wanted = most_files.saturating_mul(POINTS_PER_FILE).max(USUAL_POINTS).min(room);
        let size = wanted.max(most_files.saturating_mul(FEWEST_POINTS_PER_FILE));
        let sample = Arc::new(Mutex::new(Sample::new(size.clamp(1, u32::MAX.into()) as usize)));
        // Only the columns with the keys are read, so the paths start anew.
        let (mut read, mut paths) = (Vec::new(), columns.clone());
        for (position, path) in paths.iter_mut().enumerate() {
            read.extend(path.first_mut().map(|top| std::mem::replace(top, position)));
        }
        let sampling = shares.iter().enumerate().map(|(number, share)| {
            let (sample, paths) = (sample.clone(), paths.clone());
            let mut batches = self.read(share.clone(), read.clone()).enumerate();
            spawned(async move {
                while let Some((batch, rows)) = batches.next().await {
                    let keys = keys_of(&rows?, &paths)?;
                    sample
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .add((number, batch), &keys)?;
                    tokio::task::yield_now().await;
                }
                Ok::<_, Error>(())
            })
        });
        try_join_all(Vec::from_iter(sampling)).await?;
        let mut sample = sample.lock().unwrap_or_else(PoisonError::into_inner);
        let (points, rows) = (sample.take_points(), sample.rows);
        let live_bytes = self.bytes() as f64 * rows as f64 / (rows as f64 + self.deleted_rows());
        let files = (live_bytes / *file_bytes as f64).ceil() as u64;
        Ok((!points.is_empty()).then(|| Cells::new(points, rows, files, *curve)))
    }

    fn read(&self, share: Share, columns: Vec<usize>) -> Batches {
        let pieces = self.pieces.clone();
        let read = move |(piece, bytes)| pieces.read(piece, bytes, columns.clone());
        stream::iter(share).flat_map(read).boxed()
    }

    fn sizes(&self) -> Vec<i64> {
        self.members.iter().map(|&piece| self.pieces.pieces[piece].size).collect()
    }

    fn deleted_rows(&self) -> f64 {
        let files = self.members.iter().map(|&piece| &self.pieces.pieces[piece].file);
        files.filter_map(|file| Some(file.deletion_vector.as_ref()?.cardinality as f64)).sum()
    }
}

fn keys_of(rows: &RecordBatch, paths: &[ColumnPath]) -> Result<Vec<ArrayRef>> {
    paths.iter().map(|path| values_at(rows.columns(), path)).collect()
}

/// Gives each row its cell, and puts it on that cell's pile.
async fn deal(
    mut batches: Batches,
    arrangement: Arc<Arrangement>,
    cells: Arc<Cells>,
    mut piles: Piles,
) -> Result<Vec<Pile>> {
    let mut numbers = 0..;
    while let Some(rows) = batches.try_next().await? {
        let keys = keys_of(&rows, &arrangement.columns)?.into_iter().map(Keys::new);
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let found = UInt32Array::from_iter_values(
            (0..rows.num_rows())
                .zip(&mut numbers)
                .map(|(row, number)| cells.find(&keys, row, number)),
        );
        let (schema, mut columns, _) = compacted(rows, 2)?.into_parts();
        let mut fields = schema.fields().to_vec();
        fields.push(Arc::new(Field::new("cell", DataType::UInt32, false)));
        columns.push(Arc::new(found));
        piles.add(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?).await?;
    }
    piles.finish().await
}
