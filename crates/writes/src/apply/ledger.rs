//! The files in which a target remembers the changes that its rows do not show.
//!
//! A row that several changes made must come apart again if a late one falls among them. So each of
//! those has an entry: its sequence, its untracked values, and a tag. The tag is the digest of its
//! key, and then a bit for each cell that it had a value for. All its other values are in the row.
//!
//! A row of type 1 that lacks the sequence's column does not even show its own change, so that has an entry too.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use futures::{StreamExt, stream};
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Spool};
use limno_types::Result;

use super::digest::Digest;
use super::events::{Encoding, unnamed};
use super::mapping::Mapping;
use super::ranges::{Ranges, drained};
use super::search::{with_digest, with_own_digest};
use super::state::{AsideFile, State};
use crate::attempt::Job;

pub(super) const TAG_COLUMN: &str = "_limno_tag";

pub(super) fn has_bit(bits: &[u8], bit: usize) -> bool {
    bits.get(bit / 8).is_some_and(|byte| byte & (1 << (bit % 8)) != 0)
}

pub(super) fn set_bit(bits: &mut Vec<u8>, bit: usize) {
    bits.resize(bits.len().max(bit / 8 + 1), 0);
    bits[bit / 8] |= 1 << (bit % 8);
}

/// A tag's digest and its bits.
fn parts(tag: &[u8]) -> (&[u8], &[u8]) {
    tag.split_at(tag.len().min(size_of::<Digest>()))
}

pub(super) fn bits_of(tag: &[u8]) -> &[u8] {
    parts(tag).1
}

impl State {
    /// The ledger's entries, for a search.
    pub(super) fn all_entries(&self, job: &Job, mapping: &Mapping) -> Result<Batches> {
        let files = self.ledger.iter().map(|file| read(job, mapping, file));
        Ok(stream::iter(files.collect::<Result<Vec<_>>>()?).flatten().boxed())
    }

    /// The `entries` have the keys, the order, the untracked columns and a bit for each of the
    /// `cells`. It takes in the files that are not much larger, as the deletes do.
    pub(super) async fn remember(
        &mut self,
        job: &Job<'_>,
        room: &Room,
        mapping: &Mapping,
        entries: Spool,
        cells: Vec<Vec<String>>,
    ) -> Result<()> {
        let (mut rows, keys) = (entries.rows(), mapping.keys.len());
        if rows == 0 {
            return Ok(());
        }
        self.cells = cells;
        let new = self.digested(job, mapping.places(), drained(entries), move |all, digests| {
            let (values, bits) = all[keys..].split_at(all.len() - keys - 1);
            let each = digests.iter().zip(bits[0].as_binary::<i32>());
            let tags = each.map(|(key, bits)| [key, bits.unwrap_or_default()].concat());
            let tags: ArrayRef = Arc::new(BinaryArray::from_iter_values(tags));
            with_digest(&[values, &[tags]].concat(), digests)
        });
        let mut all = vec![new];
        while let Some(last) = self.ledger.pop_if(|last| last.rows <= 2 * rows) {
            rows += last.rows;
            all.push(read(job, mapping, &last)?);
        }
        let may_shrink = mapping.end.is_none() && all.len() > 1;
        let all = stream::iter(all).flatten().boxed();
        let merged = match may_shrink {
            true => drained(still_needed(room, mapping, all).await?),
            false => all.map(|rows| without_digest(rows?)).boxed(),
        };
        let added = mapping.places().added(TAG_COLUMN);
        self.ledger.extend(AsideFile::write(job, &columns(mapping), &added, merged).await?);
        Ok(())
    }
}

fn columns(mapping: &Mapping) -> Vec<usize> {
    [mapping.order.clone(), mapping.untracked()].concat()
}

/// A file's rows as the order, the untracked columns, the tag and the digest.
fn read(job: &Job, mapping: &Mapping, file: &AsideFile) -> Result<Batches> {
    let rows = file.read(job, &columns(mapping), mapping.places().added(TAG_COLUMN))?;
    Ok(with_own_digest(file, rows))
}

pub(super) fn without_digest(rows: RecordBatch) -> Result<RecordBatch> {
    unnamed(rows.columns()[..rows.num_columns() - 1].to_vec())
}

async fn still_needed(room: &Room, mapping: &Mapping, entries: Batches) -> Result<Spool> {
    let (all, mut needed) = (Spool::new(room).filled(entries).await?, Spool::new(room));
    let mut ranges = Ranges::by_column(room, all, columns(mapping).len() + 1);
    while let Some(some) = ranges.next_rows().await? {
        needed.push(without_overwritten(mapping, &without_digest(some)?)?)?;
    }
    Ok(needed)
}

/// Type 1 needs a key's newest entry, and those that have a value which no newer one has.
fn without_overwritten(mapping: &Mapping, entries: &RecordBatch) -> Result<RecordBatch> {
    let order = Encoding::of(mapping, &mapping.order)?;
    let sequences = order.encode(&entries.columns()[..mapping.order.len()])?;
    let tags = entries.column(entries.num_columns() - 1).as_binary::<i32>();
    let key = |row: usize| parts(tags.value(row)).0;
    let mut rows = Vec::from_iter(0..entries.num_rows());
    rows.sort_by_key(|&row| (key(row), std::cmp::Reverse(sequences.row(row))));
    let mut is_needed = vec![false; rows.len()];
    for of_key in rows.chunk_by(|a, b| key(*a) == key(*b)) {
        let mut newer = Vec::new();
        for (age, &row) in of_key.iter().enumerate() {
            let bits = parts(tags.value(row)).1;
            newer.resize(newer.len().max(bits.len()), 0_u8);
            is_needed[row] =
                age == 0 || bits.iter().zip(&newer).any(|(own, seen)| own & !seen != 0);
            newer.iter_mut().zip(bits).for_each(|(seen, own)| *seen |= own);
        }
    }
    Ok(filter_record_batch(entries, &BooleanArray::from(is_needed))?)
}
