//! Hadoop's codecs, which a file's extension chooses.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use limno_storage::{Error, Location, Result};

const EXTENSIONS: [&str; 9] =
    ["bz2", "deflate", "gz", "snappy", "zst", "br", "lz4", "lzo", "lzo_deflate"];

fn codec(file: &Location) -> Option<&str> {
    file.name().rsplit_once('.').map(|(_, own)| own).filter(|own| EXTENSIONS.contains(own))
}

pub(super) fn is_compressed(file: &Location) -> bool {
    codec(file).is_some()
}

pub(super) fn decompress(file: &Location, stored: Bytes) -> Result<Bytes> {
    let mut text = Vec::new();
    let outcome = match codec(file) {
        None => return Ok(stored),
        Some("gz") => {
            flate2::read::MultiGzDecoder::new(&stored[..]).read_to_end(&mut text).map(drop)
        }
        Some("deflate") => {
            flate2::read::ZlibDecoder::new(&stored[..]).read_to_end(&mut text).map(drop)
        }
        Some("bz2") => {
            bzip2::read::MultiBzDecoder::new(&stored[..]).read_to_end(&mut text).map(drop)
        }
        Some("zst") => zstd::stream::copy_decode(&stored[..], &mut text),
        Some("snappy") => snappy_blocks(&stored, &mut text),
        Some(other) => {
            return Err(Error::unsupported(format!(
                "{file} has the compression {other}, which is not supported. Use gzip, bzip2, \
                 deflate, Snappy or Zstandard"
            )));
        }
    };
    outcome.map(|()| text.into()).map_err(|cause| Error::corrupt(file, cause))
}

/// Each block has its plain length, and then pieces that each have their stored length.
fn snappy_blocks(mut stored: &[u8], text: &mut Vec<u8>) -> io::Result<()> {
    let mut decoder = snap::raw::Decoder::new();
    while !stored.is_empty() {
        let end = text.len() + stored.try_get_u32()? as usize;
        while text.len() < end {
            let length = stored.try_get_u32()? as usize;
            let piece = stored.split_off(..length).ok_or(io::ErrorKind::UnexpectedEof)?;
            text.append(&mut decoder.decompress_vec(piece)?);
        }
    }
    Ok(())
}
