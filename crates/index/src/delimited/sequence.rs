//! Writes lines as the records of a SequenceFile, with no compression.

use limno_storage::{Error, Result};

use super::Delimited;

pub(crate) const MAGIC: &[u8] = b"SEQ\x06";
pub(crate) const TEXT_CLASS: &str = "org.apache.hadoop.io.Text";
pub(crate) const BYTES_CLASS: &str = "org.apache.hadoop.io.BytesWritable";
pub(crate) const MARKER_BYTES: usize = 16;
/// Hadoop draws one for each file, so that no value holds it. None holds this, which is not UTF-8.
const MARKER: &[u8; MARKER_BYTES] =
    b"\xff\xfe\xfd\xfc\xfb\xfa\xf9\xf8\xf7\xf6\xf5\xc1\xc0\xff\xc0\xfe";
/// A BytesWritable of no bytes.
const KEY: [u8; 4] = [0; 4];

impl Delimited {
    /// The same lines, in SequenceFiles.
    pub fn in_sequence(self) -> Self {
        Self { is_sequence: true, ..self }
    }

    /// What a file starts with.
    pub fn file_header(&self) -> Vec<u8> {
        if !self.is_sequence {
            return Vec::new();
        }
        let [keys, values] = [BYTES_CLASS, TEXT_CLASS]
            .map(|class| [&number(class.len() as u32), class.as_bytes()].concat());
        // Two flags for compression, and the count of its properties.
        [MAGIC, &keys, &values, &[0; 6], MARKER].concat()
    }
}

/// A marker, and a record for each line.
pub(super) fn records<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Result<Vec<u8>> {
    let mut stored = [&(-1_i32).to_be_bytes()[..], MARKER].concat();
    for line in lines {
        let size = number(line.len() as u32);
        let length = i32::try_from(KEY.len() + size.len() + line.len())
            .map_err(|_| Error::unsupported("a SequenceFile cannot hold a row of over 2 GiB"))?;
        let lengths = [length, KEY.len() as i32].map(i32::to_be_bytes);
        for part in [lengths.as_flattened(), &KEY, &size, line] {
            stored.extend_from_slice(part);
        }
    }
    Ok(stored)
}

/// In Hadoop's form of varying size.
fn number(value: u32) -> Vec<u8> {
    let digits = &value.to_be_bytes()[value.leading_zeros() as usize / 8..];
    match value {
        0..128 => vec![value as u8],
        _ => [&[(-112 - digits.len() as i8).cast_unsigned()], digits].concat(),
    }
}
