//! Splits rows into parts on disk, so that rows with equal keys are in one part.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::interleave;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use limno_index::batch_of;
use limno_storage::SpillFile;
use limno_types::Result;

use super::{Room, Share, Spool, bytes_of, rows_per_batch};

/// Rows wait until each part has about this much of them, since a small batch costs as much as a large one.
const WRITE_BYTES: usize = 256 << 10;

/// A waiting batch, and a row in it.
type Place = (usize, usize);

/// Each part keeps its rows in the order in which they came.
pub struct Scatter {
    level: u64,
    parts: Vec<Spool>,
    waiting: Vec<RecordBatch>,
    places: Vec<Vec<Place>>,
    share: Share,
    most_waiting_bytes: usize,
}

impl Scatter {
    /// A good number of parts where the size of the whole is not known.
    pub const PARTS: usize = 64;
    /// Keys that are still together after so many splits have one hash.
    pub const LAST_LEVEL: usize = 5;

    /// Two that have the same `parts` and `level` put a key in the same part. A part that is still
    /// too large is split at the next level.
    pub fn new(room: &Room, parts: usize, level: usize) -> Self {
        let (parts, file) = (parts.max(1), Arc::new(SpillFile::default()));
        Self {
            level: level as u64,
            parts: (0..parts).map(|_| Spool::on_disk(room, file.clone())).collect(),
            waiting: Vec::new(),
            places: vec![Vec::new(); parts],
            share: room.share(),
            most_waiting_bytes: room.assured_bytes().min(parts * WRITE_BYTES),
        }
    }

    pub fn push(&mut self, rows: RecordBatch, keys: &[ArrayRef]) -> Result<()> {
        let parts = self.parts_of(keys, rows.num_rows())?;
        self.push_into(rows, parts)
    }

    pub fn parts_of(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<usize>> {
        let mut hashes = vec![0; rows];
        create_hashes(keys, &RandomState::with_seed(0), &mut hashes)?;
        Ok(hashes.into_iter().map(|hash| part_of(hash, self.level, self.parts.len())).collect())
    }

    /// For a caller that chooses each row's part itself.
    pub fn push_into(
        &mut self,
        rows: RecordBatch,
        parts: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for (row, part) in parts.into_iter().enumerate() {
            self.places[part].push((self.waiting.len(), row));
        }
        let bytes = self.share.bytes() + bytes_of(&rows) + size_of::<Place>() * rows.num_rows();
        self.share.hold(bytes);
        self.waiting.push(rows);
        if bytes > self.most_waiting_bytes {
            self.write()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Spool>> {
        self.write().map(|()| self.parts)
    }

    fn write(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let Some(schema) = waiting.first().map(RecordBatch::schema) else { return Ok(()) };
        let column = |n| Vec::from_iter(waiting.iter().map(|rows| &**rows.column(n)));
        let columns = Vec::from_iter((0..schema.fields().len()).map(column));
        let step = rows_per_batch(self.places.iter().map(Vec::len).sum(), self.share.bytes());
        for (part, places) in self.parts.iter_mut().zip(&mut self.places) {
            for places in std::mem::take(places).chunks(step) {
                let values = columns.iter().map(|arrays| interleave(arrays, places));
                part.push(batch_of(
                    schema.clone(),
                    values.collect::<Result<_, _>>()?,
                    places.len(),
                )?)?;
            }
        }
        self.share.hold(0);
        Ok(())
    }
}

/// The rows have been split by this hash before, among threads and at earlier levels, so it is mixed anew.
fn part_of(hash: u64, level: u64, parts: usize) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = hash.wrapping_add(level.wrapping_mul(GOLDEN_RATIO));
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN_RATIO);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(GOLDEN_RATIO);
    (((mixed >> 32) * parts as u64) >> 32) as usize
}
