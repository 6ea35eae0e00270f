//! The first pass over a file of JSON, which finds its keys and what they hold.

use std::fmt::Display;
use std::sync::Arc;

use limno_functions::json::Shape;
use limno_storage::ErrorKind;
use limno_types::{Error, Result};

use super::objects::{Batch, Framing, Objects, line_feeds};
use crate::files::chunks::{Chunk, Examined, Examiner, Place, examine_all};
use crate::files::content::{TextFile, zero_byte};
use crate::files::runs::BATCH_ROWS;
use crate::files::window::Window;
use crate::files::{MOST_COLUMNS, ReadOptions};

/// What some text holds.
#[derive(Default)]
pub(super) struct Found {
    pub(super) shape: Shape,
    pub(super) has_text: bool,
    pub(super) has_malformed: bool,
}

/// How a file is read again.
#[derive(Debug)]
pub(super) struct Cut {
    pub(super) framing: Framing,
    pub(super) chunks: Arc<[Chunk]>,
}

struct ObjectExaminer {
    file: TextFile,
    framing: Framing,
}

pub(super) async fn survey(file: TextFile, options: ReadOptions) -> Result<(Found, Cut)> {
    let framed = |framing| {
        let (file, options) = (&file, &options);
        file.surveyed(move || survey_as(file, options, framing))
    };
    match (options.passes_malformed_rows(), options.is_multi_line) {
        (false, _) => framed(Framing::Objects).await,
        (true, false) => framed(Framing::Lines).await,
        // The file is one record, but need be held whole only if it is a bad one.
        (true, true) => match framed(Framing::Objects).await {
            Err(error) if error.kind() == ErrorKind::Corrupt => framed(Framing::WholeFile).await,
            surveyed => surveyed,
        },
    }
}

async fn survey_as(
    file: &TextFile,
    options: &ReadOptions,
    framing: Framing,
) -> Result<(Found, Cut)> {
    let (window, mut all) = (Window::open(file, options).await?, Found::default());
    let examiner = Arc::new(ObjectExaminer { file: file.clone(), framing });
    let chunks = examine_all(window, 1, examiner, |found, _| all.merge(found, file)).await?;
    Ok((all, Cut { framing, chunks }))
}

impl Found {
    pub(super) fn merge(&mut self, other: Self, path: impl Display) -> Result<()> {
        self.has_text |= other.has_text;
        self.has_malformed |= other.has_malformed;
        self.shape.merge(other.shape);
        // Keys that are data, such as ids, would each become a column with a value for every row.
        match self.shape.keys() > MOST_COLUMNS {
            true => Err(Error::statement(format!(
                "the objects in {path} have over 20,480 different keys, and each would be a \
                 column. Store keys that vary as values"
            ))),
            false => Ok(()),
        }
    }
}

impl Examiner for ObjectExaminer {
    type Found = Found;

    fn likely_end(&self, text: &str) -> Option<usize> {
        self.framing.last_end(text)
    }

    fn likely_start(&self, text: &str) -> Place {
        let goes_on = text.trim_ascii_start().starts_with([',', ']']);
        Place { is_in_array: goes_on && self.framing == Framing::Objects, ..Place::START }
    }

    fn examine(&self, text: &str, start: Place, has_more: bool) -> Result<Examined<Found>> {
        let file = &self.file;
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            return Err(zero_byte(file, start.line + line_feeds(&text[..at])));
        }
        let mut found = Found { has_text: !text.trim().is_empty(), ..Found::default() };
        let mut objects = Objects::new(self.framing, start);
        let mut include = |batch: Batch| {
            batch.objects.iter().flatten().for_each(|object| found.shape.include(object));
            found.has_malformed |= batch.objects.iter().any(Option::is_none);
        };
        while objects.next_batch((file, text), BATCH_ROWS, &mut include)?.is_some() {}
        let end = objects.place();
        if end.is_in_array && !has_more {
            let message = format!(
                "{file} ends on line {}, inside a JSON array. Close the array, or check that the \
                 file is complete",
                end.line
            );
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        Ok(Examined { found, length: text.len(), end })
    }
}
