//! Takes the entries out of a type 2 ledger whose version another statement has deleted.
//!
//! No run uses an entry without its version, yet it has values that were meant to go with that row.

use arrow::array::{Array, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Spool};
use limno_types::Result;

use super::columns::END;
use super::deletes::Places;
use super::digest::Digest;
use super::events::Encoding;
use super::ledger::{TAG_COLUMN, without_digest};
use super::ranges::{Range, Ranges, drained};
use super::search::{digests_in, with_digest, with_own_digest};
use super::state::{AsideFile, State};
use super::stored::all_rows;
use crate::attempt::Job;
use crate::rows::assign::position_of;
use crate::target::Target;

/// A row of the target.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    key: Digest,
    start: Vec<u8>,
    end: Option<Vec<u8>>,
}

impl State {
    /// False if there are none. The order of the `places` is the start of a version.
    pub(super) async fn forget_erased(
        &mut self,
        job: &mut Job<'_>,
        places: Places<'_>,
    ) -> Result<bool> {
        let schema = job.transaction.schema().clone();
        let all = &schema.columns;
        let end = position_of(all, END)
            .filter(|&end| all[end].data_type() == all[places.order[0]].data_type());
        let Some((table, end)) = job.base.clone().zip(end) else { return Ok(false) };
        let mut columns = places.order.to_vec();
        columns.extend((0..all.len()).filter(|&n| self.is_untracked(&all[n].physical_name)));
        let added = places.added(TAG_COLUMN);
        let room = Room::new("VACUUM", &job.context.state.runtime_env().memory_pool);

        let mut wanted = [places.keys, places.order].concat();
        wanted.push(end);
        let rows = all_rows(job, &mut Target::new(table), &wanted).await?;
        let rows = self.intervals(job, places, rows);
        let versions = Spool::new(&room).filled(rows).await?;
        let mut entries = Spool::new(&room);
        for file in &self.ledger {
            let rows = with_own_digest(file, file.read(job, &columns, added.clone())?);
            entries = entries.filled(rows).await?;
        }

        let (count, digests) = (entries.rows(), [vec![2], vec![columns.len() + 1]]);
        let kept = hosted(&room, Ranges::new(&room, [versions, entries], digests)).await?;
        if kept.rows() == count {
            return Ok(false);
        }
        let file = AsideFile::write(job, &columns, &added, drained(kept)).await?;
        self.ledger = Vec::from_iter(file);
        Ok(true)
    }

    /// Makes rows of the keys, the start and the end into rows of the start, the end and the digest.
    fn intervals(&self, job: &Job, places: Places, rows: Batches) -> Batches {
        let keys = places.keys.len();
        self.digested(job, places, rows, move |all, digests| with_digest(&all[keys..], digests))
    }
}

/// The entries that lie within a version of their key, without their digests.
async fn hosted(room: &Room, mut ranges: Ranges<2>) -> Result<Spool> {
    let mut kept = Spool::new(room);
    while let Some(range) = ranges.next().await? {
        let [mut rows, mut entries]: [Batches; 2] = match range {
            Range::Held(piles) => piles.map(streamed),
            Range::OneValue(piles) => piles.map(drained),
        };
        let mut versions = Vec::new();
        while let Some(some) = rows.try_next().await? {
            versions.extend(versions_in(&some)?);
        }
        versions.sort_unstable();
        while let Some(some) = entries.try_next().await? {
            kept.push(without_digest(within(&versions, &some)?)?)?;
        }
    }
    Ok(kept)
}

fn streamed(batches: Vec<RecordBatch>) -> Batches {
    stream::iter(batches).map(Ok).boxed()
}

fn versions_in(rows: &RecordBatch) -> Result<Vec<Version>> {
    let (starts, ends) = (Encoding::rows_of(rows, &[0])?, Encoding::rows_of(rows, &[1])?);
    let each = digests_in(rows.column(2)).iter().enumerate().map(|(row, key)| Version {
        key: *key,
        start: starts.row(row).data().to_vec(),
        end: rows.column(1).is_valid(row).then(|| ends.row(row).data().to_vec()),
    });
    Ok(each.collect())
}

/// The `versions` are sorted.
fn within(versions: &[Version], entries: &RecordBatch) -> Result<RecordBatch> {
    let sequences = Encoding::rows_of(entries, &[0])?;
    let mut is_hosted = Vec::new();
    for (row, key) in digests_in(entries.column(entries.num_columns() - 1)).iter().enumerate() {
        let at: &[u8] = sequences.row(row).data();
        let begun = versions.partition_point(|it| (it.key, it.start.as_slice()) <= (*key, at));
        let last = versions[..begun].last().filter(|it| it.key == *key);
        is_hosted.push(last.is_some_and(|it| it.end.as_deref().is_none_or(|end| at < end)));
    }
    Ok(filter_record_batch(entries, &BooleanArray::from(is_hosted))?)
}
