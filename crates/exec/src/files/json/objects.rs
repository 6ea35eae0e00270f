//! Cuts a chunk of JSON into its objects.

use std::borrow::Cow;

use limno_functions::json::{self, Json};
use limno_index::{last_line_end, lines_ending};
use limno_storage::ErrorKind;
use limno_types::{Error, Result};
use memchr::{memchr_iter, memmem};
use serde_json::value::RawValue;

use crate::files::chunks::Place;
use crate::files::content::TextFile;

/// What a record is, which is the least that can be set aside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    /// Nothing is set aside. Objects stand one after another or in arrays, on any lines.
    Objects,
    Lines,
    WholeFile,
}

#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    /// `None` for a record that is malformed.
    pub(super) objects: &'a [Option<&'a RawValue>],
    /// The line and the text of the record that each is from. Empty unless some may be malformed.
    pub(super) records: &'a [(usize, &'a str)],
    /// How many of the file's objects come before these.
    pub(super) before: usize,
}

/// What was read last, outside any object.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    TopLevel,
    ArrayStart,
    Item,
    Comma,
}

/// How far a chunk has been read.
pub(super) struct Objects {
    framing: Framing,
    read: usize,
    line: usize,
    count: usize,
    last: Last,
}

impl Framing {
    /// Where the last whole record ends, in text that starts between two and goes on.
    pub(super) fn last_end(self, text: &str) -> Option<usize> {
        // No string has a line break, and only at the top level is there no comma between objects.
        let between = |mark: &str| memmem::rfind(text.as_bytes(), mark.as_bytes()).map(|at| at + 1);
        match self {
            // It is no JSON, and the sooner that is said the better.
            Self::Objects if text.trim_ascii_start().starts_with(|c| !"{[],".contains(c)) => {
                Some(text.len())
            }
            Self::Objects => {
                between("}\n{").or_else(|| between("}\r\n{")).or_else(|| object_ends(text).last())
            }
            Self::Lines => last_line_end(text.as_bytes()),
            Self::WholeFile => None,
        }
    }
}

impl Objects {
    pub(super) fn new(framing: Framing, Place { line, rows, is_in_array }: Place) -> Self {
        let last = if is_in_array { Last::Item } else { Last::TopLevel };
        Self { framing, read: 0, line, count: rows, last }
    }

    pub(super) fn place(&self) -> Place {
        Place { line: self.line, rows: self.count, is_in_array: self.last != Last::TopLevel }
    }

    /// Gives `consume` about `most` more objects of the chunk `text`.
    pub(super) fn next_batch<T>(
        &mut self,
        (file, text): (&TextFile, &str),
        most: usize,
        consume: impl FnOnce(Batch) -> T,
    ) -> Result<Option<T>> {
        let (rest, mut records) = (&text[self.read..], Vec::new());
        let objects = match self.framing {
            Framing::Objects => self.take_objects(file, rest, most)?,
            Framing::Lines | Framing::WholeFile => self.take_records(rest, most, &mut records),
        };
        let (objects, before) = (Vec::from_iter(objects.iter().map(Option::as_deref)), self.count);
        self.count += objects.len();
        Ok((!objects.is_empty())
            .then(|| consume(Batch { objects: &objects, records: &records, before })))
    }

    fn take_objects<'a>(
        &mut self,
        file: &TextFile,
        text: &'a str,
        most: usize,
    ) -> Result<Vec<Option<Cow<'a, RawValue>>>> {
        let (mut objects, mut at) = (Vec::new(), 0);
        while objects.len() < most
            && let Some(byte) = text.as_bytes().get(at)
        {
            let length;
            (self.last, length) = match (self.last, byte) {
                (last, b' ' | b'\n' | b'\r' | b'\t') => (last, 1),
                (Last::TopLevel, b'[') => (Last::ArrayStart, 1),
                (Last::ArrayStart | Last::Item, b']') => (Last::TopLevel, 1),
                (Last::Item, b',') => (Last::Comma, 1),
                (last @ (Last::TopLevel | Last::ArrayStart | Last::Comma), b'{')
                    if let Some((object, length)) = first_object(&text[at..]) =>
                {
                    objects.push(Some(object));
                    (if last == Last::TopLevel { last } else { Last::Item }, length)
                }
                _ => return Err(invalid(file, self.line + line_feeds(&text[..at]))),
            };
            at += length;
        }
        self.read += at;
        self.line += line_feeds(&text[..at]);
        Ok(objects)
    }

    fn take_records<'a>(
        &mut self,
        text: &'a str,
        most: usize,
        records: &mut Vec<(usize, &'a str)>,
    ) -> Vec<Option<Cow<'a, RawValue>>> {
        let mut ranges = match self.framing {
            Framing::WholeFile => Box::new(std::iter::once(0..text.len())),
            _ => lines_ending(text.as_bytes(), None),
        };
        let mut objects = Vec::new();
        while objects.len() < most
            && let Some(record) = ranges.next().and_then(|range| text.get(range))
        {
            let lenient = || {
                let strict = json::to_strict(record);
                let found = objects_in(&strict)?.into_iter();
                Some(Vec::from_iter(found.map(|object| Cow::Owned(object.into_owned()))))
            };
            match objects_in(record).or_else(lenient) {
                Some(found) => objects.extend(found.into_iter().map(Some)),
                None => objects.push(None),
            }
            records.resize(objects.len(), (self.line, record));
            self.line += 1;
        }
        self.read += ranges.next().map_or(text.len(), |next| next.start);
        objects
    }
}

pub(super) fn line_feeds(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
}

fn invalid(file: &TextFile, line: usize) -> Error {
    let message = format!(
        "what starts on line {line} of {file} is not a whole JSON object. Correct or remove it, or \
         set it aside with mode in read_files"
    );
    Error::new(ErrorKind::Corrupt, message)
}

/// The object that a text starts with, and its length there.
fn first_object(text: &str) -> Option<(Cow<'_, RawValue>, usize)> {
    if let Ok(object) = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next()? {
        return Some((Cow::Borrowed(object), object.get().len()));
    }
    let length = object_ends(text).next()?;
    Some((Cow::Owned(RawValue::from_string(json::to_strict(&text[..length])).ok()?), length))
}

/// Where each outermost object ends, going only by braces and quotes.
fn object_ends(text: &str) -> impl Iterator<Item = usize> {
    let (mut bytes, mut depth) = (text.bytes().enumerate(), 0_usize);
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (_, b'{') => depth += 1,
                (_, b'}') if depth > 1 => depth -= 1,
                (at, b'}') => {
                    depth = 0;
                    return Some(at + 1);
                }
                (_, quote @ (b'"' | b'\'')) => {
                    while bytes.find(|(_, byte)| *byte == quote || *byte == b'\\')?.1 != quote {
                        bytes.next();
                    }
                }
                _ => {}
            }
        }
    })
}

/// `None` if the text has anything but objects and arrays of them.
fn objects_in(text: &str) -> Option<Vec<Cow<'_, RawValue>>> {
    let mut objects = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.ok()?;
        objects.extend(value.items().unwrap_or_else(|| vec![value]));
    }
    let are_objects = objects.iter().all(|object| object.get().starts_with('{'));
    are_objects.then(|| objects.into_iter().map(Cow::Borrowed).collect())
}
