//! Turns a file's pieces of text into runs of rows on several threads, and keeps their order.

use arrow::array::ArrayRef;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use limno_storage::pipelined;
use limno_types::{Error, Result};

use super::chunks::Chunk;

pub(super) const BATCH_ROWS: usize = 8192;
/// A file with very many columns has shorter runs.
const BATCH_VALUES: usize = 1 << 19;
/// Short text can make large columns. What a piece makes past this is made only when it is asked for.
const MOST_BYTES_AHEAD: usize = 4 << 20;

/// Some columns, and their length.
pub(super) type Run = (Vec<ArrayRef>, usize);
pub(super) type Runs = BoxStream<'static, Result<Run>>;

pub(super) fn batch_rows(columns: usize) -> usize {
    (BATCH_VALUES / columns.max(1)).clamp(1, BATCH_ROWS)
}

/// `decode` works on up to `ahead` pieces before their rows are asked for.
pub(super) fn decoded<P, R>(
    pieces: BoxStream<'static, Result<P>>,
    ahead: usize,
    decode: impl Fn(P) -> R + Clone + Send + 'static,
) -> Runs
where
    P: Send + 'static,
    R: Iterator<Item = Result<Run>> + Send + 'static,
{
    let started = pipelined(ahead, pieces, move |piece: Result<P>| {
        let (mut later, mut made, mut bytes) = (decode(piece?).fuse(), Vec::new(), 0);
        while bytes < MOST_BYTES_AHEAD
            && let Some(run) = later.next()
        {
            let Ok((columns, _)) = &run else {
                made.push(run);
                break;
            };
            bytes += columns.iter().map(|values| values.get_buffer_memory_size()).sum::<usize>();
            made.push(run);
        }
        Ok::<_, Error>(stream::iter(made.into_iter().chain(later)))
    });
    started.map(|runs| runs?).try_flatten().boxed()
}

/// For a query that needs no column: the first pass has counted the rows.
pub(super) fn counted_rows(chunks: &[Chunk]) -> Runs {
    let rows: usize = chunks.iter().map(|chunk| chunk.rows).sum();
    let runs = (0..rows).step_by(BATCH_ROWS).map(move |first| BATCH_ROWS.min(rows - first));
    stream::iter(runs.map(|rows| Ok((Vec::new(), rows)))).boxed()
}
