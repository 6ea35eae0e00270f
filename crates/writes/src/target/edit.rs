//! Takes picked rows out of a table: by dropping their file, by a deletion vector, or by copying
//! the file's other rows.

use futures::TryStreamExt;
use limno_delta::Tally;
use limno_exec::scan::Positions;
use limno_exec::spill::{Room, Share};
use limno_storage::in_parallel;
use limno_types::Result;

use super::Target;
use super::picks::Picks;
use crate::attempt::{Job, Metrics};
use crate::sink::Sink;

/// The statement, the edit and the scan of the picked rows each have a copy of the picks.
const PICK_COPIES: usize = 3;

pub(crate) struct Edit {
    pub(crate) target: Target,
    /// Takes the statement's new rows.
    pub(crate) sink: Sink,
    gone: Picks,
    scan_ms: u64,
    _memory: Share,
}

pub(crate) struct Edited {
    pub(crate) copied_rows: u64,
    pub(crate) files: Tally,
    pub(crate) times: Metrics,
}

impl Edit {
    pub(crate) async fn begin(
        job: &Job<'_>,
        mut target: Target,
        deleted: &Picks,
        updated: &Picks,
    ) -> Result<Self> {
        let (mut gone, scan_ms) = (deleted.clone(), job.elapsed_ms());
        gone.add(updated);
        let memory = Room::new("a write", &job.context.state.runtime_env().memory_pool).share();
        memory.hold(PICK_COPIES * gone.bytes());
        if !gone.is_empty() {
            job.transaction.check_removable()?;
        }
        target.load_entries(gone.0.keys().copied().collect()).await?;
        // Readers of the feed work out for themselves what adding and dropping whole files does.
        let is_plain = updated.is_empty() && deleted.0.values().all(Option::is_none);
        let writes_changes = job.transaction.metadata().has_change_feed() && !is_plain;
        let mut sink = Sink::new(job, writes_changes)?;
        for (picks, change_type) in [(deleted, "delete"), (updated, "update_preimage")] {
            if writes_changes {
                let rows = target.tracked(&job.transaction, picks.positions())?;
                sink.report(job.context, rows, change_type).await?;
            }
        }
        Ok(Self { target, sink, gone, scan_ms, _memory: memory })
    }

    pub(crate) async fn finish(mut self, job: &mut Job<'_>) -> Result<Edited> {
        let partly = Vec::from_iter(
            self.gone.0.iter().filter(|(_, rows)| rows.is_some()).map(|(file, _)| *file),
        );
        // The log's counts may be missing, and no row may depend on them.
        let footers = partly.iter().map(|&file| {
            let (table, file) = (self.target.table.clone(), self.target.files[file].file.clone());
            async move {
                let reader = table.open_file(&file).await?;
                Ok((reader.live_rows(), reader.row_groups().last().map_or(0, |last| last.rows.end)))
            }
        });
        let counts: Vec<(u64, u64)> = in_parallel(Vec::from_iter(footers)).try_collect().await?;
        let (mut vectors, mut copied) = (Vec::new(), Vec::new());
        for (file, (live, stored)) in partly.into_iter().zip(counts) {
            let Some(rows) = self.gone.0.remove(&file).flatten().filter(|rows| rows.len() < live)
            else {
                continue;
            };
            match job.transaction.writes_vectors() {
                true => vectors
                    .extend(self.target.entries.remove(&file).map(|entry| (entry, stored, rows))),
                false => copied.push((file, Positions::Except(rows))),
            }
        }
        let transaction = &mut job.transaction;
        let copied_rows =
            self.sink.copy(job.context, self.target.tracked(transaction, copied)?).await?;
        self.sink.finish(transaction).await?;
        transaction.delete_rows(vectors).await?;
        self.target.entries.into_values().for_each(|entry| transaction.remove(entry));
        let (files, total_ms) = (transaction.tally(), job.elapsed_ms());
        let times = vec![
            ("executionTimeMs", total_ms),
            ("scanTimeMs", self.scan_ms),
            ("rewriteTimeMs", total_ms - self.scan_ms),
        ];
        Ok(Edited { copied_rows, files, times })
    }
}

impl Edited {
    /// Under the names that DELETE and UPDATE have for them.
    pub(crate) fn metrics(self) -> Metrics {
        let counts = [
            ("numCopiedRows", self.copied_rows),
            ("numAddedFiles", self.files.added_files),
            ("numAddedBytes", self.files.added_bytes),
            ("numRemovedFiles", self.files.removed_files),
            ("numRemovedBytes", self.files.removed_bytes),
            ("numAddedChangeFiles", self.files.change_files),
            ("numDeletionVectorsAdded", self.files.added_vectors),
            ("numDeletionVectorsRemoved", self.files.removed_vectors),
            ("numDeletionVectorsUpdated", self.files.updated_vectors),
        ];
        counts.into_iter().chain(self.times).collect()
    }
}
