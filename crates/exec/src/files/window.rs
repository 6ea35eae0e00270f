//! A window that moves over a file's text, so that only a little of it is in memory at a time.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use limno_storage::{ByteSource, ByteStream, ErrorKind, TextDecoder};
use limno_types::{Error, Result};

use super::ReadOptions;
use super::content::{Content, TextFile, unreadable};

const LARGEST_BLOCK_BYTES: usize = 1 << 20;
/// Arrow's strings have offsets of 32 bits.
const LONGEST_RECORD_BYTES: usize = 1 << 30;

pub(super) struct Window {
    pub(super) file: TextFile,
    /// `None` once all of it is in the buffer.
    input: Option<Input>,
    buffer: String,
    /// The buffer's text from `start` to `end` is yet to be read. What follows may be the footer.
    start: usize,
    end: usize,
    footer_lines: usize,
    passed_bytes: u64,
}

struct Input {
    source: ByteSource,
    parts: ByteStream,
    decoder: TextDecoder,
    /// Whether UTF-8 is only assumed.
    is_assumed: bool,
    /// Whether text that was given out cannot be taken back, if it was wrong to assume that.
    is_only_pass: bool,
}

/// Some of the text, cut where a record is likely to end.
pub(super) struct Block {
    pub(super) text: String,
    pub(super) has_more: bool,
}

impl Window {
    pub(super) fn new(file: &TextFile, content: Content, options: &ReadOptions) -> Self {
        let (Content { source, parts, .. }, known) =
            (content, options.encoding.or(file.guessed_encoding()));
        let (decoder, is_assumed) = (TextDecoder::new(known), known.is_none());
        let input = Input { source, parts, decoder, is_assumed, is_only_pass: false };
        Self { input: Some(input), ..Self::over(file, String::new()) }
    }

    pub(super) async fn open(file: &TextFile, options: &ReadOptions) -> Result<Self> {
        Ok(Self::new(file, file.open().await?, options))
    }

    /// For text that is in memory anyway.
    pub(super) fn over(file: &TextFile, buffer: String) -> Self {
        let (file, end) = (file.clone(), buffer.len());
        Self { file, input: None, buffer, start: 0, end, footer_lines: 0, passed_bytes: 0 }
    }

    /// For a reader with no first pass.
    pub(super) fn for_only_pass(mut self) -> Self {
        self.input.iter_mut().for_each(|input| input.is_only_pass = true);
        self
    }

    /// Leaves out the last lines that are not blank.
    pub(super) fn without_footer(mut self, lines: usize) -> Self {
        self.footer_lines = lines;
        self.find_end();
        self
    }

    /// What one thread works on at a time.
    pub(super) fn block_bytes(&self) -> usize {
        (self.file.storage.memory_limit() / 64).clamp(1, LARGEST_BLOCK_BYTES)
    }

    pub(super) fn passed_bytes(&self) -> u64 {
        self.passed_bytes
    }

    /// The next `bytes`, up to the end of a character, and whether more text follows.
    pub(super) async fn peek(&mut self, bytes: usize) -> Result<(&str, bool)> {
        while self.input.is_some() && self.end - self.start <= bytes.saturating_add(4) {
            self.fill().await?;
        }
        let ready = &self.buffer[self.start..self.end];
        let length = ready.ceil_char_boundary(bytes);
        Ok((&ready[..length], length < ready.len()))
    }

    /// Moves past some of what [`Self::peek`] gave.
    pub(super) fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.passed_bytes += bytes as u64;
    }

    /// The next text up to where `cut` says, or to the end. It looks further for as long as `cut`
    /// finds no place, and gives `None` if that is too far for one record.
    pub(super) async fn peek_block(
        &mut self,
        cut: impl Fn(&str) -> Option<usize>,
    ) -> Result<Option<Block>> {
        let (mut bytes, longest) = (self.block_bytes(), longest_record(&self.file));
        loop {
            let (text, has_more) = self.peek(bytes).await?;
            match if has_more { cut(text) } else { Some(text.len()) } {
                Some(end) => return Ok(Some(Block { text: text[..end].to_owned(), has_more })),
                None if bytes >= longest => return Ok(None),
                None => bytes = longest.min(2 * bytes),
            }
        }
    }

    /// All the rest, as [`Self::peek_block`] cuts it. Nothing follows a `None`.
    pub(super) fn blocks(
        self,
        cut: impl Fn(&str) -> Option<usize> + Clone + Send + 'static,
    ) -> BoxStream<'static, Result<Option<Block>>> {
        let blocks = stream::try_unfold(Some(self), move |window| {
            let cut = cut.clone();
            async move {
                let Some(mut window) = window else { return Ok(None) };
                let block = window.peek_block(cut).await?;
                window.advance(block.as_ref().map_or(0, |block| block.text.len()));
                let has_more = block.as_ref().is_some_and(|block| block.has_more);
                Ok(Some((block, has_more.then_some(window))))
            }
        });
        blocks.boxed()
    }

    async fn fill(&mut self) -> Result<()> {
        let Self { file, input: Some(input), buffer, .. } = self else { return Ok(()) };
        buffer.drain(..std::mem::take(&mut self.start));
        let part = input.parts.try_next().await?.unwrap_or_default();
        if input.is_assumed && input.is_only_pass && !part.is_ascii() {
            file.guess_encoding(&input.source).await?;
            file.guessed_encoding().into_iter().for_each(|found| input.decoder.switch_to(found));
            input.is_assumed = false;
        }
        match input.decoder.decode(&part, part.is_empty()) {
            Ok(text) => buffer.push_str(text),
            Err(encoding) => {
                if input.is_assumed {
                    file.guess_encoding(&input.source).await?;
                }
                return Err(unreadable(format!("{file} is not {encoding} text")));
            }
        }
        if part.is_empty() {
            self.input = None;
        }
        self.find_end();
        let footer = (self.buffer.len() - self.end) as u64;
        Ok(self.file.storage.check_held(format_args!("the footer of {}", self.file), footer)?)
    }

    /// More text can only move the footer further on, so what lies before it now is no part of it.
    fn find_end(&mut self) {
        let mut text = &self.buffer[self.start..];
        for _ in 0..self.footer_lines.min(text.len()) {
            text = &text[..text.trim_end().rfind(['\n', '\r']).unwrap_or(0)];
        }
        self.end = self.start + text.len();
    }
}

/// It is held several times over while it is read.
pub(super) fn longest_record(file: &TextFile) -> usize {
    (file.storage.most_held_bytes() / 2).min(LONGEST_RECORD_BYTES)
}

pub(super) fn too_long(file: &TextFile, line: Option<usize>) -> Error {
    let record = line.map_or("a row".to_owned(), |line| format!("what starts on line {line}"));
    let longest = longest_record(file);
    let remedy = if longest < LONGEST_RECORD_BYTES { "raise --memory-limit" } else { "split it" };
    let message = format!(
        "{record} of {file} goes on for over {} MB. Check that the file has line ends and closes \
         its quotes and brackets, or {remedy}",
        longest >> 20
    );
    Error::new(ErrorKind::System, message)
}
