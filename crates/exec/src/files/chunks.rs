//! Cuts a file's text into chunks of whole records, which threads can read apart from each other.
//!
//! Where a record ends is known only from all that is before it. So the first pass cuts where one
//! is likely to, and examines each block as if that were right. The results come back in order, and
//! a block that turns out to start inside a record is examined again, joined to that record's start.
//! The second pass reads the chunks that the first has proved.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use limno_storage::pipelined;
use limno_types::{Error, Result};

use super::window::{Block, Window, longest_record, too_long};

/// The place between two records.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// It counts from 1.
    pub(super) line: usize,
    /// How many rows are before it.
    pub(super) rows: usize,
    /// Whether it is after an item of a JSON array.
    pub(super) is_in_array: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    pub(super) start: Place,
    pub(super) rows: usize,
    /// In the file's decoded text.
    pub(super) offset: u64,
    length: usize,
    digest: u64,
}

/// The first pass, for one format.
pub(super) trait Examiner: Send + Sync + 'static {
    type Found: Send + 'static;

    /// Where the last record is likely to end, in text that goes on.
    fn likely_end(&self, text: &str) -> Option<usize>;

    fn likely_start(&self, _text: &str) -> Place {
        Place::START
    }

    /// If more text follows, it may leave a last record that it cannot finish.
    fn examine(&self, text: &str, start: Place, has_more: bool) -> Result<Examined<Self::Found>>;
}

pub(super) struct Examined<T> {
    pub(super) found: T,
    /// The length of the whole records, and the place after them.
    pub(super) length: usize,
    pub(super) end: Place,
}

impl Place {
    pub(super) const START: Self = Self { line: 1, rows: 0, is_in_array: false };
}

/// Examines the rest of a window, which is on `line`. `absorb` gets what each chunk holds, in order,
/// with a number to add to any lines that this names.
pub(super) async fn examine_all<E: Examiner>(
    window: Window,
    line: usize,
    examiner: Arc<E>,
    mut absorb: impl FnMut(E::Found, usize) -> Result<()>,
) -> Result<Arc<[Chunk]>> {
    let (file, mut offset) = (window.file.clone(), window.passed_bytes());
    let (cutter, worker) = (examiner.clone(), examiner.clone());
    let blocks = window.blocks(move |text| cutter.likely_end(text));
    let mut attempts = pipelined(file.blocks_ahead, blocks, move |block| {
        Ok::<_, Error>(block?.map(|block| {
            let assumed = worker.likely_start(&block.text);
            // An error is found again below, where its line is known.
            (worker.examine(&block.text, assumed, block.has_more).ok(), assumed, block)
        }))
    });
    let (mut chunks, mut start) = (Vec::new(), Place { line, ..Place::START });
    let (mut unfinished, mut tried) = (String::new(), 0);
    while let Some(attempt) = attempts.try_next().await? {
        let Some((examined, assumed, Block { text, has_more })) = attempt? else {
            return Err(too_long(&file, Some(start.line)));
        };
        let was_right = unfinished.is_empty() && assumed.is_in_array == start.is_in_array;
        let (Examined { found, length, end }, from, text) = match examined {
            Some(examined) if was_right => (examined, assumed, text),
            _ => {
                unfinished.push_str(&text);
                // To try again after each block would take quadratic time.
                if has_more && unfinished.len() <= longest_record(&file).min(2 * tried) {
                    continue;
                }
                let text = std::mem::take(&mut unfinished);
                (examiner.examine(&text, start, has_more)?, start, text)
            }
        };
        absorb(found, start.line - from.line)?;
        let (rows, digest) = (end.rows - from.rows, digest(&text[..length]));
        chunks.extend((length > 0).then_some(Chunk { start, rows, offset, length, digest }));
        start = Place { line: start.line + end.line - from.line, rows: start.rows + rows, ..end };
        offset += length as u64;
        (unfinished, tried) = (text[length..].to_owned(), text.len() - length);
        if tried > longest_record(&file) {
            return Err(too_long(&file, Some(start.line)));
        }
    }
    Ok(chunks.into())
}

/// The same chunks once more, from a new window. What was added to the file since is left out.
pub(super) fn read_again(
    window: Window,
    chunks: Arc<[Chunk]>,
) -> BoxStream<'static, Result<(Chunk, String)>> {
    let texts = stream::try_unfold((window, 0), move |(mut window, number)| {
        let chunk: Option<Chunk> = chunks.get(number).copied();
        async move {
            let Some(chunk) = chunk else { return Ok(None) };
            let text = text_of(&chunk, &mut window).await?;
            Ok(Some(((chunk, text), (window, number + 1))))
        }
    });
    texts.boxed()
}

async fn text_of(chunk: &Chunk, window: &mut Window) -> Result<String> {
    while let Some(above @ 1..) = chunk.offset.checked_sub(window.passed_bytes()) {
        let step = above.min(window.block_bytes() as u64) as usize;
        match window.peek(step).await?.0.len() {
            0 => break,
            length => window.advance(length),
        }
    }
    let text = window.peek(chunk.length).await?.0.to_owned();
    window.advance(text.len());
    match digest(&text) == chunk.digest {
        true => Ok(text),
        false => Err(Error::statement(format!(
            "{} changed while it was read. Run the statement again",
            window.file
        ))),
    }
}

fn digest(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}
