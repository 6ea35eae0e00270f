//! Writes rows as a table's Parquet files: split by partition, checked, and with statistics.

mod aside;
mod file;
mod layout;
mod partition;
mod required;
mod statistics;
mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use limno_storage::{Result, threads};

use self::file::OpenFile;
use self::layout::Layout;
pub use self::layout::{Content, column_paths};
pub(super) use self::layout::{indexed_columns, statistics_columns};
pub(super) use self::partition::{CHANGE_FOLDER, texts as partition_texts, to_uri};
use self::partition::{Partition, split};
pub(super) use self::statistics::footer_statistics;
pub(crate) use self::stored::in_utc;
use super::Transaction;
use super::staged::Staged;
use crate::log::FileEntry;

/// Over all threads. It leaves room within the usual limit of 1,024.
const OPEN_FILES: usize = 256;
/// With less than this for a file, threads pool their rows instead of each writing its own.
const SMALLEST_FILE_BYTES: usize = 8 << 20;
const BATCH_ROWS: usize = 8192;

/// One thread's share of a write. [`Transaction::take_files`] ends it.
pub struct DataWriter {
    layout: Arc<Layout>,
    staged: Arc<Staged>,
    memory: usize,
    /// Rows wait here, so that many partitions do not mean as many open files or tiny row groups.
    held: Vec<RecordBatch>,
    held_rows: BTreeMap<Partition, Vec<(usize, usize)>>,
    held_bytes: usize,
    open: BTreeMap<Partition, OpenFile>,
    written: Vec<FileEntry>,
}

impl Transaction {
    /// A writer for each thread. Together they hold about `memory` bytes of rows.
    pub fn writers(
        &self,
        content: Content,
        count: usize,
        memory: usize,
    ) -> Result<Vec<DataWriter>> {
        let layout = Arc::new(Layout::new(self, content)?);
        let writer = |_| DataWriter {
            layout: layout.clone(),
            staged: self.staged.clone(),
            memory: memory / count,
            held: Vec::new(),
            held_rows: BTreeMap::new(),
            held_bytes: 0,
            open: BTreeMap::new(),
            written: Vec::new(),
        };
        Ok((0..count).map(writer).collect())
    }

    /// Finishes writers of one kind, and makes their files part of this transaction.
    pub async fn take_files(&mut self, writers: Vec<DataWriter>) -> Result<()> {
        let mut writers = writers.into_iter();
        let Some(mut first) = writers.next() else { return Ok(()) };
        for mut other in writers {
            let offset = first.held.len();
            first.held.append(&mut other.held);
            for (partition, rows) in std::mem::take(&mut other.held_rows) {
                let rows = rows.into_iter().map(|(batch, row)| (batch + offset, row));
                first.held_rows.entry(partition).or_default().extend(rows);
            }
            other.end_files().await?;
            first.written.append(&mut other.written);
        }
        first.end_files().await?;
        match first.layout.content {
            Content::Changes => self.change_files.append(&mut first.written),
            Content::Rows => self.added.append(&mut first.written),
        }
        Ok(())
    }
}

impl DataWriter {
    /// Takes the table's columns in order, and then those that its [`Content`] adds.
    pub async fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        let (partitions, stored) = (split(&self.layout, rows)?, self.layout.stored(rows)?);
        if let [(only, _)] = &partitions[..]
            && self.held.is_empty()
            && self.open.len() == 1
            && self.open.contains_key(only)
        {
            return self.append(only, &stored).await;
        }
        for (partition, rows) in partitions {
            let rows = rows.into_iter().map(|row| (self.held.len(), row));
            self.held_rows.entry(partition).or_default().extend(rows);
        }
        self.held_bytes += stored.get_array_memory_size() + 16 * stored.num_rows();
        self.held.push(stored);
        let is_one_stream = self.held_rows.len() == 1 && self.held_bytes > SMALLEST_FILE_BYTES;
        if is_one_stream || self.held_bytes > self.memory {
            self.write_held(OPEN_FILES / threads()).await?;
        }
        Ok(())
    }

    /// Writes every row so far into finished files.
    pub async fn end_files(&mut self) -> Result<()> {
        self.write_held(0).await?;
        while let Some((_, file)) = self.open.pop_first() {
            self.written.push(file.finish(&self.staged).await?);
        }
        Ok(())
    }

    async fn write_held(&mut self, most_open: usize) -> Result<()> {
        let (held, partitions) =
            (std::mem::take(&mut self.held), std::mem::take(&mut self.held_rows));
        self.held_bytes = 0;
        let is_alone = partitions.len() == 1;
        for (partition, rows) in partitions {
            let was_open = self.open.contains_key(&partition);
            for rows in rows.chunks(BATCH_ROWS) {
                self.append(&partition, &gather(&held, rows)?).await?;
            }
            if (most_open == 0 || !was_open && self.open.len() > most_open)
                && let Some(file) = self.open.remove(&partition)
            {
                self.written.push(file.finish(&self.staged).await?);
            }
            // Only one file at a time may keep an unfinished row group in memory.
            if let Some(file) = self.open.get_mut(&partition).filter(|_| !is_alone) {
                file.end_row_group()?;
            }
            tokio::task::coop::consume_budget().await;
        }
        if self.open.len() > 1 {
            self.open.values_mut().try_for_each(OpenFile::end_row_group)?;
        }
        Ok(())
    }

    async fn append(&mut self, partition: &Partition, stored: &RecordBatch) -> Result<()> {
        let mut file = match self.open.remove(partition) {
            Some(file) => file,
            None => OpenFile::start(&self.layout, &self.staged, partition, stored).await?,
        };
        file.write(stored, self.memory)?;
        match file.bytes() < self.layout.file_bytes {
            true => _ = self.open.insert(partition.clone(), file),
            false => self.written.push(file.finish(&self.staged).await?),
        }
        Ok(())
    }
}

/// Some rows of some batches. The kernel's cost grows with the batches, so it gets only those used.
fn gather(batches: &[RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
    let (mut used, mut picks) = (Vec::new(), Vec::with_capacity(rows.len()));
    for run in rows.chunk_by(|a, b| a.0 == b.0) {
        picks.extend(run.iter().map(|(_, row)| (used.len(), *row)));
        used.push(&batches[run[0].0]);
    }
    Ok(interleave_record_batch(&used, &picks)?)
}
