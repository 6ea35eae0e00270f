//! The messages that describe an ORC file.

use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{Footer, PostScript, Type};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::read_metadata;
use prost::Message;

use super::fetched::Fetched;

const DEEPEST_TYPE: usize = 300;
/// The header of a block has 23 bits for its length.
const LARGEST_BLOCK_BYTES: u64 = 1 << 23;
const LONGEST_MESSAGE_BYTES: u64 = 256 << 20;

/// The postscript, and where it starts.
pub(super) fn postscript(bytes: &Fetched) -> io::Result<(PostScript, u64)> {
    let last = bytes.len().saturating_sub(1);
    let length = u64::from(bytes.get_bytes(last, 1)?[0]).min(last);
    let script = PostScript::decode(bytes.get_bytes(last - length, length)?).ok();
    let script = script.filter(|own| own.footer_length.is_some());
    let script = script.ok_or_else(|| io::Error::other("it does not end as an ORC file does"))?;
    if script.compression_block_size() > LARGEST_BLOCK_BYTES {
        return Err(io::Error::other("it declares compression blocks of over 8 MiB"));
    }
    Ok((script, last - length))
}

/// Read before the decoder does, since that would follow a circle of types without end.
pub(super) fn footer(bytes: &Fetched, script: &PostScript, at: Range<u64>) -> io::Result<Footer> {
    let footer: Footer = message(bytes, compression(script)?, at)?;
    let mut depths = vec![None; footer.types.len()];
    for (parent, own) in footer.types.iter().enumerate() {
        let depth = depths[parent].unwrap_or(0) + 1;
        for child in own.subtypes.iter().map(|&child| child as usize) {
            match depths.get_mut(child).filter(|_| child > parent) {
                Some(None) if depth > DEEPEST_TYPE => {
                    return Err(io::Error::other("its columns nest over 300 deep"));
                }
                Some(unseen @ None) => *unseen = Some(depth),
                _ => return Err(io::Error::other("its types do not form a tree")),
            }
        }
    }
    Ok(footer)
}

/// The decoder gives its codec only for a whole file, so it gets an empty one with the same codec.
fn compression(script: &PostScript) -> io::Result<Option<Compression>> {
    if script.compression.unwrap_or(0) == 0 {
        return Ok(None);
    }
    let root = Type { kind: Some(Kind::Struct.into()), ..Type::default() };
    let footer = Footer { types: vec![root], ..Footer::default() }.encode_to_vec();
    let header_of_plain_block = [(footer.len() as u8) << 1 | 1, 0, 0];
    let script = PostScript {
        footer_length: Some(footer.len() as u64 + 3),
        metadata_length: Some(0),
        compression: script.compression,
        compression_block_size: script.compression_block_size,
        ..PostScript::default()
    };
    let script = script.encode_to_vec();
    let empty = [&header_of_plain_block[..], &footer, &script, &[script.len() as u8]].concat();
    Ok(read_metadata(&mut Bytes::from(empty)).map_err(io::Error::other)?.compression())
}

pub(super) fn message<M: Message + Default>(
    bytes: &Fetched,
    compression: Option<Compression>,
    range: Range<u64>,
) -> io::Result<M> {
    let (stored, mut plain) = (bytes.get_bytes(range.start, range.end - range.start)?, Vec::new());
    let mut bounded =
        Decompressor::new(stored, compression, Vec::new()).take(LONGEST_MESSAGE_BYTES);
    if bounded.read_to_end(&mut plain)? as u64 == LONGEST_MESSAGE_BYTES {
        return Err(io::Error::other("a footer expands to over 256 MiB"));
    }
    M::decode(Bytes::from(plain)).map_err(io::Error::other)
}
