//! Hadoop's SequenceFile, in which Hive keeps each line as the value of a record with no key.
//!
//! After the header come frames: a record, a marker for readers that start midway, or a marker and
//! a compressed block of records. Rows are counted without decompressing any.

use std::ops::Range;

use bytes::{Buf, Bytes};
use limno_storage::{Error, Location, Result};

use super::compression::decompress_as;
use crate::delimited::sequence::{BYTES_CLASS, MAGIC, MARKER_BYTES, TEXT_CLASS};

/// The classes of Hadoop's codecs, with the extensions of their files.
const CODECS: [(&str, &str); 6] = [
    ("DefaultCodec", "deflate"),
    ("DeflateCodec", "deflate"),
    ("GzipCodec", "gz"),
    ("BZip2Codec", "bz2"),
    ("SnappyCodec", "snappy"),
    ("ZStandardCodec", "zst"),
];

pub(super) struct Sequence {
    file: Location,
    /// Whether a value's length is a number of varying size.
    has_text_values: bool,
    codec: Option<String>,
    has_blocks: bool,
    marker: Vec<u8>,
}

/// Some values, as they are stored.
struct Frame<'a> {
    rows: usize,
    values: &'a [u8],
}

impl Sequence {
    /// With the length of the header, which `start` holds.
    pub(super) fn open(file: &Location, start: &[u8]) -> Result<(Self, usize)> {
        let mut rest = start.strip_prefix(MAGIC).ok_or_else(|| {
            Error::statement(format!(
                "{file} is not a SequenceFile, as the table's are. Move it away, and add its rows \
                 with INSERT INTO … SELECT"
            ))
        })?;
        let (values, sequence) = Self::header(file, &mut rest)
            .ok_or_else(|| Error::corrupt(file, "its header is cut short"))?;
        match [TEXT_CLASS, BYTES_CLASS].contains(&values.as_str()) {
            true => Ok((sequence, start.len() - rest.len())),
            false => Err(Error::unsupported_in(file, format!("values of the class {values}"))),
        }
    }

    /// With the class of the values.
    fn header(file: &Location, rest: &mut &[u8]) -> Option<(String, Self)> {
        let text = |rest: &mut &[u8]| Some(String::from_utf8_lossy(sized(rest)?).into_owned());
        let (_keys, values) = (text(rest)?, text(rest)?);
        let (is_compressed, has_blocks) = (rest.try_get_u8().ok()?, rest.try_get_u8().ok()? != 0);
        let class = if is_compressed != 0 { Some(text(rest)?) } else { None };
        let codec = class.map(|class| {
            let name = class.strip_prefix("org.apache.hadoop.io.compress.");
            let known = CODECS.iter().find(|(known, _)| Some(*known) == name);
            known.map_or(class.clone(), |(_, extension)| (*extension).to_owned())
        });
        for _property in 0..rest.try_get_u32().ok()? {
            sized(rest).and_then(|_key| sized(rest))?;
        }
        let (file, marker) = (file.clone(), rest.split_off(..MARKER_BYTES)?.to_vec());
        let has_text_values = values == TEXT_CLASS;
        Some((values, Self { file, has_text_values, codec, has_blocks, marker }))
    }

    /// `None` if `rest` does not start with a whole and sound one.
    fn frame<'a>(&self, rest: &mut &'a [u8]) -> Option<Frame<'a>> {
        let Ok(length) = usize::try_from(rest.try_get_i32().ok()?) else {
            *rest = rest.strip_prefix(&self.marker[..])?;
            if !self.has_blocks {
                return Some(Frame { rows: 0, values: &[] });
            }
            let rows = number(rest)?;
            let (_key_lengths, _keys, _lengths) = (sized(rest)?, sized(rest)?, sized(rest)?);
            return Some(Frame { rows, values: sized(rest)? });
        };
        let key = rest.try_get_u32().ok().filter(|_| !self.has_blocks)? as usize;
        Some(Frame { rows: 1, values: rest.split_off(..length)?.get(key..)? })
    }

    /// The length of the whole frames at the start of some bytes, and their rows. `None` if there
    /// are none, and more bytes may bring one.
    pub(super) fn measure(&self, stored: &[u8], is_last: bool) -> Result<Option<(usize, usize)>> {
        let (mut rest, mut length, mut rows) = (stored, 0, 0_usize);
        while let Some(frame) = self.frame(&mut rest) {
            (length, rows) = (stored.len() - rest.len(), rows.saturating_add(frame.rows));
        }
        match is_last && length < stored.len() {
            true => Err(self.damaged()),
            false => Ok((length > 0).then_some((length, rows))),
        }
    }

    /// The values of whole frames, and where each is.
    pub(super) fn lines(&self, mut stored: &[u8]) -> Result<(Bytes, Vec<Range<usize>>)> {
        let (mut text, mut lines) = (Vec::new(), Vec::new());
        while let Some(Frame { rows, values }) = self.frame(&mut stored) {
            let codec = self.codec.as_ref().filter(|_| rows > 0);
            let plain = codec.map(|codec| decompress_as(codec, &self.file, values)).transpose()?;
            let mut rest = plain.as_deref().unwrap_or(values);
            for _ in 0..rows {
                let line = self.value(&mut rest).ok_or_else(|| self.damaged())?;
                lines.push(text.len()..text.len() + line.len());
                text.extend_from_slice(line);
            }
        }
        Ok((text.into(), lines))
    }

    fn value<'a>(&self, rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        if self.has_text_values {
            return sized(rest);
        }
        let length = rest.try_get_u32().ok()? as usize;
        rest.split_off(..length)
    }

    fn damaged(&self) -> Error {
        Error::corrupt(&self.file, "a record is damaged or cut short")
    }
}

/// Hadoop's number of varying size, unless it is negative or no Java `int`. A first byte from -113
/// down says how many more there are.
fn number(rest: &mut &[u8]) -> Option<usize> {
    match rest.try_get_i8().ok()? {
        small @ 0.. => Some(small as usize),
        size @ -116..=-113 => rest.try_get_uint((-112 - size) as usize).ok().map(|it| it as usize),
        _ => None,
    }
}

fn sized<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = number(rest)?;
    rest.split_off(..length)
}
