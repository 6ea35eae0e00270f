//! Rows that are kept for later: in memory while there is room, and from then on on disk.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use limno_index::packed::Pack;
use limno_storage::{SpillFile, Spilled};
use limno_types::{Error, Result};

use super::{Room, Share, bytes_of, trimmed};
use crate::scan::Batches;

/// Batches in the order in which they came. They may be read any number of times.
#[derive(Debug)]
pub struct Spool {
    room: Room,
    /// `None` if every batch goes to disk.
    share: Option<Share>,
    file: Arc<SpillFile>,
    held: Vec<RecordBatch>,
    spilled: Vec<Spilled>,
    rows: usize,
    bytes: usize,
}

impl Spool {
    pub fn new(room: &Room) -> Self {
        Self { share: Some(room.share()), ..Self::on_disk(room, Arc::default()) }
    }

    /// One that holds nothing in memory. Many may share a `file`, which goes with the last of them.
    pub fn on_disk(room: &Room, file: Arc<SpillFile>) -> Self {
        let (held, spilled) = Default::default();
        Self { room: room.clone(), share: None, file, held, spilled, rows: 0, bytes: 0 }
    }

    /// Adds all of a stream.
    pub async fn filled<E>(
        mut self,
        mut batches: impl Stream<Item = Result<RecordBatch, E>> + Unpin,
    ) -> Result<Self>
    where
        Error: From<E>,
    {
        while let Some(batch) = batches.try_next().await? {
            self.push(batch)?;
        }
        Ok(self)
    }

    /// A batch with no rows is left out.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.rows += batch.num_rows();
        self.bytes += bytes_of(&batch);
        let may_hold = self.spilled.is_empty() && self.bytes <= self.room.most_kept_bytes();
        if may_hold && self.share.as_ref().is_some_and(|share| share.allows(self.bytes)) {
            self.held.push(trimmed(batch)?);
        } else {
            let packed = batch.to_bytes()?;
            self.room.spilled_bytes.add(packed.len());
            self.spilled.push(self.file.write(&packed)?);
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What the rows would take in memory.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn batch_count(&self) -> usize {
        self.held.len() + self.spilled.len()
    }

    /// All the batches, unless some are on disk.
    pub fn in_memory(&self) -> Option<&[RecordBatch]> {
        self.spilled.is_empty().then_some(&self.held)
    }

    pub fn batch(&self, number: usize) -> Result<RecordBatch> {
        if let Some(batch) = self.held.get(number) {
            return Ok(batch.clone());
        }
        let place = self.spilled.get(number - self.held.len());
        let place = place.ok_or_else(|| Error::internal("a spool has no such batch"))?;
        Ok(RecordBatch::from_bytes(&self.file.read(place)?)?)
    }

    pub fn stream(self: Arc<Self>) -> Batches {
        let numbers = 0..self.batch_count();
        let read = move |number| {
            let spool = self.clone();
            async move {
                // Ctrl-C is seen only where a task waits.
                tokio::task::coop::consume_budget().await;
                spool.batch(number)
            }
        };
        stream::iter(numbers).then(read).boxed()
    }
}
