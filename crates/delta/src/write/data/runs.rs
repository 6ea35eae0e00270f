//! Rows that wait on disk, sorted by partition. When more partitions keep getting rows than can have
//! a file open, each would otherwise get a tiny file whenever memory is full.

use std::collections::VecDeque;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use limno_index::packed::Pack;
use limno_storage::{Error, Result, SpillFile, Spilled};

use super::BATCH_ROWS;
use super::held::Held;
use super::partition::Partition;

/// It bounds the disk that is used. A chunk of each run then takes as much memory as one whole run.
const MOST_RUNS: usize = 32;

#[derive(Default)]
pub(super) struct Runs {
    file: SpillFile,
    runs: Vec<Run>,
    /// The most rows that were held at once. A batch of more might not fit in memory.
    most_rows: usize,
}

struct Run {
    /// Each with its number of rows that are left.
    partitions: VecDeque<(Partition, usize)>,
    chunks: VecDeque<Spilled>,
    /// What is left of the last chunk that was read.
    rest: Option<RecordBatch>,
}

impl Runs {
    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.runs.len() >= MOST_RUNS
    }

    /// After an error, it has none of these rows.
    pub(super) fn add(&mut self, held: &Held) -> Result<()> {
        let places = Vec::from_iter(held.places.values().flatten().copied());
        let chunks = places.chunks((places.len() / MOST_RUNS).clamp(1, BATCH_ROWS));
        let chunks = chunks.map(|chunk| self.file.write(&held.gather(chunk)?.to_bytes()?));
        let chunks = chunks.collect::<Result<_>>()?;
        let partitions = held.places.iter().map(|(key, rows)| (key.clone(), rows.len())).collect();
        self.runs.push(Run { partitions, chunks, rest: None });
        self.most_rows = self.most_rows.max(places.len());
        Ok(())
    }

    pub(super) fn first_partition(&self) -> Option<Partition> {
        self.runs
            .iter()
            .filter_map(|run| run.partitions.front())
            .map(|entry| &entry.0)
            .min()
            .cloned()
    }

    /// The next rows of the first partition.
    pub(super) fn take(&mut self, partition: &Partition) -> Result<Option<RecordBatch>> {
        let (mut slices, mut room) = (Vec::new(), BATCH_ROWS.min(self.most_rows));
        for run in &mut self.runs {
            while room > 0
                && let Some(slice) = run.take(&self.file, partition, room)?
            {
                room -= slice.num_rows();
                slices.push(slice);
            }
        }
        Ok(slices.first().map(|first| concat_batches(first.schema_ref(), &slices)).transpose()?)
    }
}

impl Run {
    fn take(
        &mut self,
        file: &SpillFile,
        partition: &Partition,
        most: usize,
    ) -> Result<Option<RecordBatch>> {
        let Some((_, left)) = self.partitions.front_mut().filter(|entry| entry.0 == *partition)
        else {
            return Ok(None);
        };
        let chunk = match self.rest.take() {
            Some(rest) => rest,
            None => {
                let next = self.chunks.pop_front().ok_or_else(|| Error::internal("a run is short"));
                RecordBatch::from_bytes(&file.read(&next?)?)?
            }
        };
        let count = most.min(*left).min(chunk.num_rows());
        self.rest =
            Some(chunk.slice(count, chunk.num_rows() - count)).filter(|rest| rest.num_rows() > 0);
        *left -= count;
        if *left == 0 {
            self.partitions.pop_front();
        }
        Ok(Some(chunk.slice(0, count)))
    }
}
