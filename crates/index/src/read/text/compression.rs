//! Hadoop's codecs, which a file's extension chooses.

use std::io::{self, BufRead, Read};

use bytes::{Buf, Bytes};
use limno_storage::{ByteStream, Codec, Error, Feed, Location, Result, read_whole, unpacked};

const EXTENSIONS: [&str; 9] =
    ["bz2", "deflate", "gz", "snappy", "zst", "br", "lz4", "lzo", "lzo_deflate"];
/// Hadoop writes pieces of 256 KiB. A damaged one may claim any length.
const LONGEST_SNAPPY_PIECE: usize = 256 << 20;

pub const GZIP: Codec = |feed| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(feed)));
pub const ZSTANDARD: Codec = |feed| Ok(Box::new(zstd::Decoder::with_buffer(feed)?));

fn extension(file: &Location) -> Option<&str> {
    file.name()
        .rsplit_once('.')
        .map(|(_, extension)| extension)
        .filter(|extension| EXTENSIONS.contains(extension))
}

pub(super) fn is_compressed(file: &Location) -> bool {
    extension(file).is_some()
}

pub(super) fn decompress(file: &Location, stored: ByteStream) -> Result<ByteStream> {
    match extension(file) {
        Some(name) => unpacked(file, stored, codec(name, file)?),
        None => Ok(stored),
    }
}

/// One block of a file, whose codec is named by its extension.
pub(super) fn decompress_as(name: &str, file: &Location, stored: &[u8]) -> Result<Vec<u8>> {
    let decoder = codec(name, file)?(Bytes::copy_from_slice(stored).into());
    decoder.and_then(read_whole).map_err(|cause| Error::corrupt(file, cause))
}

fn codec(name: &str, file: &Location) -> Result<Codec> {
    Ok(match name {
        "gz" => GZIP,
        "deflate" => |feed| Ok(Box::new(flate2::bufread::ZlibDecoder::new(feed))),
        "bz2" => |feed| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(feed))),
        "zst" => ZSTANDARD,
        "snappy" => |feed| {
            Ok(Box::new(SnappyBlocks { feed, stored: Vec::new(), owed: 0, plain: Bytes::new() }))
        },
        other => {
            return Err(Error::unsupported(format!(
                "{file} has the compression {other}, which is not supported. Use gzip, bzip2, \
                 deflate, Snappy or Zstandard"
            )));
        }
    })
}

/// Each block has its plain length, and then pieces that each have their stored length.
struct SnappyBlocks {
    feed: Feed,
    /// What has come of the next length, and of its piece.
    stored: Vec<u8>,
    /// The plain bytes that the block has still to give.
    owed: usize,
    plain: Bytes,
}

impl SnappyBlocks {
    fn gather(&mut self, length: usize) -> io::Result<&[u8]> {
        let lacking = length.saturating_sub(self.stored.len());
        self.feed.by_ref().take(lacking as u64).read_to_end(&mut self.stored)?;
        self.stored.get(..length).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

impl Read for SnappyBlocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bounded = |length: usize| match length > LONGEST_SNAPPY_PIECE {
            true => Err(io::Error::other("a piece claims over 256 MiB")),
            false => Ok(length),
        };
        while self.plain.is_empty() {
            if self.owed == 0 && self.stored.is_empty() && self.feed.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let length = self.gather(4)?.try_get_u32()? as usize;
            if self.owed == 0 {
                self.owed = length;
            } else {
                let piece = &self.gather(4 + bounded(length)?)?[4..];
                bounded(snap::raw::decompress_len(piece)?)?;
                self.plain = snap::raw::Decoder::new().decompress_vec(piece)?.into();
                self.owed = self.owed.saturating_sub(self.plain.len());
            }
            self.stored.clear();
        }
        (&mut self.plain).reader().read(buffer)
    }
}
