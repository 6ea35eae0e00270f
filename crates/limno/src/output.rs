//! What a statement gives back: its rows, its warnings, and the counts of what it read.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{FutureExt, TryStreamExt};
use limno_exec::execution::Journal;
use limno_exec::rows::Rows;
use limno_storage::Storage;
use limno_types::{Error, Result, Span};

use crate::script::Source;

/// What a statement read, counted in distinct files. A footer read counts as a data file read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    pub data_files_read: u64,
    pub data_bytes_read: u64,
    pub log_files_read: u64,
    pub directories_listed: u64,
    pub metastore_calls: u64,
    pub elapsed: Duration,
}

/// The result of a statement. Its rows are computed as they are fetched.
pub struct Output {
    pub(crate) rows: Option<Rows>,
    pub(crate) storage: Storage,
    pub(crate) started: Instant,
    pub(crate) metastore_calls: u64,
    pub(crate) journal: Journal,
    /// The table and the new version of each commit.
    pub(crate) commits: Vec<(String, u64)>,
    /// The statement's script, and where it starts there.
    pub(crate) origin: (Arc<Source>, Span),
}

impl Output {
    /// Whether the result is only the number of rows that a statement such as INSERT changed.
    pub fn is_count(&self) -> bool {
        self.rows.as_ref().is_some_and(|rows| rows.is_count)
    }

    /// `None` for a statement that has no result, such as SET. Names may repeat.
    pub fn schema(&self) -> Option<&SchemaRef> {
        self.rows.as_ref().map(|rows| &rows.schema)
    }

    pub async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (Some(rows), (source, start)) = (&mut self.rows, &self.origin) else { return Ok(None) };
        let batch = match without_panic(rows.batches.try_next()).await {
            Ok(None) => rows.failure.take().map_or(Ok(None), Err),
            batch => batch,
        };
        batch.map_err(|error| source.place_in_statement(error, *start))
    }

    /// The error that would follow the last batch of a VERIFY with findings, for a caller that wants
    /// to show all of those first.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.rows.as_mut()?.failure.take()
    }

    /// What did not stop the statement but needs attention, such as a failed checkpoint.
    pub fn warnings(&self) -> Vec<String> {
        let (source, _) = &self.origin;
        self.storage.warnings().all().iter().map(|warning| source.hide(warning)).collect()
    }

    /// What the user should know of where the statement ran, and of what it deleted.
    #[doc(hidden)]
    pub fn notes(&self) -> Vec<String> {
        [self.journal.notes(), self.storage.notes().all()].concat()
    }

    /// What has been read so far, which is everything once the last batch is fetched.
    pub fn stats(&self) -> Stats {
        let counts = self.storage.counts();
        Stats {
            data_files_read: counts.data_files,
            data_bytes_read: counts.data_bytes,
            log_files_read: counts.log_files,
            directories_listed: counts.directories,
            metastore_calls: self.metastore_calls,
            elapsed: self.started.elapsed(),
        }
    }
}

/// Turns a panic in a library into the failure of one statement.
pub(crate) async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .unwrap_or_else(|panic| Err(Error::internal(limno_storage::panic_text(&*panic))))
}
