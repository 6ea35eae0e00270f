//! Finds what a target's own files say of some keys. The files know a key only by its digest.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, FixedSizeBinaryArray, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::scan::Batches;
use limno_exec::spill::{Room, Spool};
use limno_storage::{spawned, threads};
use limno_types::Result;

use super::digest::Digest;
use super::events::unnamed;
use super::ranges::{Range, Ranges, as_one, drained, fits};
use super::state::AsideFile;

/// Some keys, by their digests.
struct Wanted {
    keys: RecordBatch,
    rows: HashMap<Digest, u32>,
}

/// Rows, and then a column of their keys' digests.
pub(super) fn with_digest(columns: &[ArrayRef], digests: &[Digest]) -> Result<RecordBatch> {
    let (size, bytes) = (size_of::<Digest>() as i32, digests.as_flattened().to_vec());
    let digests: ArrayRef = Arc::new(FixedSizeBinaryArray::try_new(size, bytes.into(), None)?);
    unnamed(columns.iter().cloned().chain([digests]))
}

/// The same for the rows of a file, whose last column begins with the digest.
pub(super) fn with_own_digest(file: &AsideFile, batches: Batches) -> Batches {
    let path = file.path.clone();
    let digested = batches.map(move |rows| {
        let rows = rows?;
        let tags = rows.column(rows.num_columns() - 1).as_binary::<i32>();
        let digests = tags.iter().map(|tag| tag.and_then(<[u8]>::first_chunk).copied());
        let digests: Vec<Digest> = digests
            .collect::<Option<_>>()
            .ok_or_else(|| limno_storage::Error::corrupt(&path, "a key has no digest"))?;
        with_digest(rows.columns(), &digests)
    });
    digested.boxed()
}

/// For each of two kinds of files, the rows that have one of the `keys`, each after its key.
/// All come [`with_digest`], and the result is without.
pub(super) async fn search(room: &Room, keys: Batches, files: [Batches; 2]) -> Result<[Spool; 2]> {
    let (keys, memory) = (Spool::new(room).filled(keys).await?, room.share());
    let mut found = [Spool::new(room), Spool::new(room)];
    if keys.rows() == 0 {
        return Ok(found);
    }
    if fits(&keys, &memory) {
        join(drained(keys).try_collect().await?, files, &mut found).await?;
        return Ok(found);
    }
    let [first, second] = files;
    let piles =
        [keys, Spool::new(room).filled(first).await?, Spool::new(room).filled(second).await?];
    let mut columns: [Vec<usize>; 3] = Default::default();
    for (columns, pile) in columns.iter_mut().zip(&piles).filter(|(_, pile)| pile.rows() > 0) {
        columns.push(pile.batch(0)?.num_columns() - 1);
    }
    let mut ranges = Ranges::new(room, piles, columns);
    while let Some(range) = ranges.next().await? {
        let (keys, files) = match range {
            Range::Held([keys, first, second]) => {
                (keys, [first, second].map(|batches| stream::iter(batches).map(Ok).boxed()))
            }
            Range::OneValue([keys, first, second]) => {
                let key = drained(keys).try_next().await?;
                (Vec::from_iter(key), [first, second].map(drained))
            }
        };
        join(keys, files, &mut found).await?;
    }
    Ok(found)
}

async fn join(keys: Vec<RecordBatch>, files: [Batches; 2], found: &mut [Spool; 2]) -> Result<()> {
    let Some(mut keys) = as_one(keys)? else { return Ok(()) };
    let digests = keys.remove_column(keys.num_columns() - 1);
    let rows = digests_in(&digests).iter().copied().zip(0..).collect();
    let wanted = Arc::new(Wanted { keys, rows });
    for (kind, batches) in files.into_iter().enumerate() {
        let wanted = wanted.clone();
        let jobs = batches.map_ok(move |rows| {
            let wanted = wanted.clone();
            spawned(async move { wanted.among(rows) })
        });
        let mut matches = jobs.try_buffered(threads());
        while let Some(rows) = matches.try_next().await? {
            found[kind].push(rows)?;
        }
    }
    Ok(())
}

pub(super) fn digests_in(column: &ArrayRef) -> &[Digest] {
    &column.as_fixed_size_binary().value_data().as_chunks().0[..column.len()]
}

impl Wanted {
    fn among(&self, mut rows: RecordBatch) -> Result<RecordBatch> {
        let digests = rows.remove_column(rows.num_columns() - 1);
        let each = digests_in(&digests).iter().zip(0_u32..);
        let (of_keys, of_rows): (Vec<u32>, Vec<u32>) =
            each.filter_map(|(digest, row)| Some((*self.rows.get(digest)?, row))).unzip();
        let keys = take_record_batch(&self.keys, &UInt32Array::from(of_keys))?;
        let found = take_record_batch(&rows, &UInt32Array::from(of_rows))?;
        unnamed(keys.columns().iter().chain(found.columns()).cloned())
    }
}
