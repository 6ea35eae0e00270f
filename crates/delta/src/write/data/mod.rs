//! Writes rows as a table's Parquet files: split by partition, checked, and with statistics.

mod aside;
mod file;
mod held;
mod layout;
mod partition;
mod required;
mod runs;
mod statistics;
mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::future::join_all;
use limno_storage::{ErrorKind, Result, spawned, threads};

use self::file::OpenFile;
use self::held::Held;
use self::layout::Layout;
pub use self::layout::{Content, column_paths};
pub(super) use self::layout::{indexed_columns, statistics_columns};
pub(super) use self::partition::{CHANGE_FOLDER, texts as partition_texts, to_uri};
use self::partition::{Partition, split};
use self::runs::Runs;
pub(super) use self::statistics::footer_statistics;
use super::Transaction;
use super::staged::Staged;
use crate::log::FileEntry;

/// Over all threads. It leaves room within the usual limit of 1,024.
const OPEN_FILES: usize = 256;
/// With less than this for a file, threads pool their rows instead of each writing its own.
const SMALLEST_FILE_BYTES: usize = 8 << 20;
/// If memory has less than this for each partition, its rows are sorted on disk before they make a
/// row group.
const PARTITION_BYTES: usize = 1 << 20;
/// So many partitions need no disk, however little memory there is.
const FEW_PARTITIONS: usize = 8;
const BATCH_ROWS: usize = 8192;

/// One thread's share of a write. [`Transaction::take_files`] ends it.
pub struct DataWriter {
    layout: Arc<Layout>,
    staged: Arc<Staged>,
    memory: usize,
    held: Held,
    runs: Runs,
    has_disk: bool,
    in_parallel: bool,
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
            held: Held::default(),
            runs: Runs::default(),
            has_disk: true,
            in_parallel: false,
            open: BTreeMap::new(),
            written: Vec::new(),
        };
        Ok((0..count).map(writer).collect())
    }

    /// Finishes writers of one kind, and makes their files part of this transaction.
    pub async fn take_files(&mut self, writers: Vec<DataWriter>) -> Result<()> {
        let drained = writers
            .into_iter()
            .map(|mut writer| spawned(async move { writer.write_runs(0).await.map(|()| writer) }));
        let drained = join_all(Vec::from_iter(drained)).await;
        let mut writers = drained.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        let Some(mut first) = writers.next() else { return Ok(()) };
        for mut other in writers {
            first.held.absorb(std::mem::take(&mut other.held));
            other.end_files().await?;
            first.written.append(&mut other.written);
        }
        first.encode_in_parallel(true);
        first.end_files().await?;
        match first.layout.content {
            Content::Changes => self.change_files.append(&mut first.written),
            Content::Rows => self.added.append(&mut first.written),
        }
        Ok(())
    }
}

/// For each thread.
fn most_open() -> usize {
    OPEN_FILES / threads()
}

impl DataWriter {
    /// Whether other threads are to help, since they have no rows of their own.
    pub fn encode_in_parallel(&mut self, in_parallel: bool) {
        self.in_parallel = in_parallel;
    }

    pub fn held_bytes(&self) -> usize {
        self.held.bytes + self.open.values().map(OpenFile::held_bytes).sum::<usize>()
    }

    /// Ends the open files if they are several, and their footers take more memory than this.
    pub async fn bound_footers(&mut self, most_bytes: usize) -> Result<()> {
        let bytes: usize = self.open.values().map(OpenFile::footer_bytes).sum();
        if self.open.len() > 1 && bytes > most_bytes {
            self.end_open_files().await?;
        }
        Ok(())
    }

    /// Takes the table's columns in order, and then those that its [`Content`] adds.
    pub async fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        let (partitions, stored) = (split(&self.layout, rows)?, self.layout.stored(rows)?);
        if let [(only, _)] = &partitions[..]
            && self.held.places.is_empty()
            && self.runs.is_empty()
            && self.open.len() == 1
            && self.open.contains_key(only)
        {
            return self.append(only, &stored).await;
        }
        self.held.add(stored, partitions);
        if self.held.bytes > self.memory {
            self.empty_memory().await
        } else if self.held.places.len() == 1
            && self.held.bytes > SMALLEST_FILE_BYTES
            && self.runs.is_empty()
        {
            self.write_held(most_open()).await
        } else {
            Ok(())
        }
    }

    /// For when other work needs the memory. A few rows stay, since they would make tiny row groups.
    pub async fn give_memory_back(&mut self) -> Result<()> {
        if self.held.bytes > self.memory / 4 { self.empty_memory().await } else { Ok(()) }
    }

    /// A partition's rows keep their order, so none may overtake those that wait on disk.
    async fn empty_memory(&mut self) -> Result<()> {
        let most_held = (self.memory / PARTITION_BYTES).max(FEW_PARTITIONS).min(most_open());
        let is_for_disk = !self.runs.is_empty() || self.held.recurring() > most_held;
        if is_for_disk && self.spill()? && !self.runs.is_full() {
            return Ok(());
        }
        self.write_runs(most_open()).await?;
        self.write_held(most_open()).await
    }

    /// Writes every row so far into finished files.
    pub async fn end_files(&mut self) -> Result<()> {
        self.write_runs(0).await?;
        self.write_held(0).await?;
        self.end_open_files().await
    }

    async fn end_open_files(&mut self) -> Result<()> {
        while let Some((_, file)) = self.open.pop_first() {
            self.written.push(file.finish(&self.staged).await?);
        }
        Ok(())
    }

    /// Without room on disk the rows stay held, which only makes for smaller files.
    fn spill(&mut self) -> Result<bool> {
        if self.has_disk && !self.held.places.is_empty() {
            match self.runs.add(&self.held) {
                Ok(()) => self.held = Held::default(),
                Err(cause) if cause.kind == ErrorKind::System => {
                    self.has_disk = false;
                    let warning = format!("the write makes more and smaller files: {cause}");
                    self.staged.storage.warnings().add(warning);
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(self.has_disk)
    }

    async fn write_runs(&mut self, most_open: usize) -> Result<()> {
        if self.runs.is_empty() {
            return Ok(());
        }
        self.spill()?;
        let mut runs = std::mem::take(&mut self.runs);
        while let Some(partition) = runs.first_partition() {
            let was_open = self.open.contains_key(&partition);
            while let Some(rows) = runs.take(&partition)? {
                self.append(&partition, &rows).await?;
                tokio::task::coop::consume_budget().await;
            }
            self.leave(&partition, was_open, most_open).await?;
        }
        // The spill file's room is free again.
        self.has_disk = true;
        Ok(())
    }

    /// Ends a partition's file, unless it may stay open. Only one file at a time may keep an
    /// unfinished row group in memory.
    async fn leave(
        &mut self,
        partition: &Partition,
        was_open: bool,
        most_open: usize,
    ) -> Result<()> {
        let may_stay = most_open > 0 && (was_open || self.open.len() <= most_open);
        if !may_stay && let Some(file) = self.open.remove(partition) {
            self.written.push(file.finish(&self.staged).await?);
        } else if let Some(file) = self.open.get_mut(partition) {
            file.end_row_group().await?;
        }
        Ok(())
    }

    async fn write_held(&mut self, most_open: usize) -> Result<()> {
        let held = std::mem::take(&mut self.held);
        let is_alone = held.places.len() == 1;
        for (partition, places) in &held.places {
            let was_open = self.open.contains_key(partition);
            for places in places.chunks(BATCH_ROWS) {
                self.append(partition, &held.gather(places)?).await?;
            }
            if !is_alone || most_open == 0 || self.open.len() > 1 {
                self.leave(partition, was_open, most_open).await?;
            }
            tokio::task::coop::consume_budget().await;
        }
        if self.open.len() > 1 {
            for file in self.open.values_mut() {
                file.end_row_group().await?;
            }
        }
        Ok(())
    }

    async fn append(&mut self, partition: &Partition, stored: &RecordBatch) -> Result<()> {
        let mut file = match self.open.remove(partition) {
            Some(file) => file,
            None => OpenFile::start(&self.layout, &self.staged, partition, stored).await?,
        };
        file.write(stored, self.memory, self.in_parallel).await?;
        match file.is_full().await? {
            true => self.written.push(file.finish(&self.staged).await?),
            false => _ = self.open.insert(partition.clone(), file),
        }
        Ok(())
    }
}
