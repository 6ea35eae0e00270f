//! The files in which a target remembers its deletes, so that a late change revives no row.
//!
//! Each row has a delete's sequence, as a data file would hold it, and the digest of its key.
//! Format 1 had the key itself, and its files are rewritten by the first run or VACUUM.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::scan::Batches;
use limno_exec::spill::Spool;
use limno_index::{Column, ColumnType};
use limno_storage::{spawned, threads};
use limno_types::Result;

use super::digest::{Digest, digests};
use super::events::unnamed;
use super::ranges::drained;
use super::search::with_own_digest;
use super::state::{AsideFile, State};
use crate::attempt::Job;

pub(super) const DIGEST_COLUMN: &str = "_limno_key_digest";

/// The positions of a target's keys and of what orders its changes.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub(super) keys: &'a [usize],
    pub(super) order: &'a [usize],
    /// The order's column, if the target lacks it.
    pub(super) unstored: Option<&'a Column>,
}

impl Places<'_> {
    /// The columns of a file that are not the target's. The last has bytes, and this name.
    pub(super) fn added(self, name: &str) -> Vec<Column> {
        let bytes = Column::new(name, ColumnType::Primitive(DataType::Binary));
        self.unstored.cloned().into_iter().chain([bytes]).collect()
    }
}

impl State {
    /// The remembered deletes, for a search.
    pub(super) fn all_deletes(&self, job: &Job, places: Places) -> Result<Batches> {
        let files = self.deletes.iter();
        let files = files.map(|file| Ok(with_own_digest(file, self.read(job, places, file)?)));
        Ok(stream::iter(files.collect::<Result<Vec<_>>>()?).flatten().boxed())
    }

    /// Remembers some deletes, given as their keys and their order. It takes in the files that are
    /// not much larger, so that there are few, and few rows are written often.
    pub(super) async fn add_deletes(
        &mut self,
        job: &Job<'_>,
        places: Places<'_>,
        new: Option<Spool>,
    ) -> Result<()> {
        let (mut rows, takes_all) = (new.as_ref().map_or(0, Spool::rows), self.has_plain_keys());
        let mut all = Vec::from_iter(new.map(|new| self.hidden(job, places, drained(new))));
        while let Some(last) = self.deletes.pop_if(|last| takes_all || last.rows <= 2 * rows) {
            rows += last.rows;
            all.push(self.read(job, places, &last)?);
        }
        self.set_current_format();
        let (added, all) = (places.added(DIGEST_COLUMN), stream::iter(all).flatten().boxed());
        self.deletes.extend(AsideFile::write(job, places.order, &added, all).await?);
        Ok(())
    }

    /// Gives `then` each batch of some rows that begin with the keys, and the digests of those.
    pub(super) fn digested(
        &self,
        job: &Job,
        places: Places,
        batches: Batches,
        then: impl Fn(&[ArrayRef], &[Digest]) -> Result<RecordBatch> + Copy + Send + 'static,
    ) -> Batches {
        let columns = places.keys.iter().map(|&key| job.transaction.schema().columns[key].clone());
        let hashing = Arc::new((self.salt.clone(), Vec::from_iter(columns)));
        let jobs = batches.map_ok(move |rows| {
            let hashing = hashing.clone();
            spawned(async move { then(rows.columns(), &digests(&hashing.0, &hashing.1, &rows)?) })
        });
        jobs.try_buffered(2 * threads()).boxed()
    }

    /// Makes rows of the keys and the order into rows of the order and the digest.
    fn hidden(&self, job: &Job, places: Places, deletes: Batches) -> Batches {
        let keys = places.keys.len();
        self.digested(job, places, deletes, move |columns, digests| {
            let digests: ArrayRef = Arc::new(BinaryArray::from_iter_values(digests));
            unnamed(columns[keys..].iter().cloned().chain([digests]))
        })
    }

    /// A file's rows as the order and then the digest, whatever its format.
    fn read(&self, job: &Job, places: Places, file: &AsideFile) -> Result<Batches> {
        if !self.has_plain_keys() {
            return file.read(job, places.order, places.added(DIGEST_COLUMN));
        }
        let plain = file.read(job, &[places.keys, places.order].concat(), Vec::new())?;
        Ok(self.hidden(job, places, plain))
    }
}
