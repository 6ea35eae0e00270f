//! The UTF-8 text of a file that is stored in another form.

use bytes::Bytes;
use encoding_rs::Encoding;
use futures::TryStreamExt;
use limno_storage::{ByteSource, Error, Location, Result, Storage, TextDecoder};

use super::compression::decompress;

/// Browsers, whose names the library follows, mean Windows-1252 by these.
const LATIN_1: [&str; 4] = ["iso-8859-1", "iso8859-1", "iso_8859-1", "latin1"];

/// Real text shrinks by 3 to 30 times. A small file that is made to expand must not fill the disk.
const MOST_EXPANSION: u64 = 200;
const ALWAYS_COPIED_BYTES: u64 = 1 << 30;

/// Row groups are read in any order, which compressed bytes cannot be. A large copy is on disk.
pub(super) async fn plain_copy(
    storage: &Storage,
    file: &Location,
    encoding: Option<&str>,
) -> Result<ByteSource> {
    let stored = storage.open_bytes(file).await?;
    let mut parts = decompress(file, stored.stream())?;
    let mut allowed = stored.size().saturating_mul(MOST_EXPANSION).max(ALWAYS_COPIED_BYTES);
    let mut decoder = TextDecoder::new(encoding.and_then(|it| Encoding::for_label(it.as_bytes())));
    let mut copier = storage.copier();
    loop {
        let part = parts.try_next().await?.unwrap_or_default();
        allowed = allowed.checked_sub(part.len() as u64).ok_or_else(|| {
            Error::unsupported(format!(
                "{file} expands to over 1 GiB and over {MOST_EXPANSION} times its size. If it is \
                 sound, decompress it first"
            ))
        })?;
        match encoding {
            None => copier.add(&part)?,
            Some(name) if LATIN_1.contains(&name) => {
                copier.add(encoding_rs::mem::decode_latin1(&part).as_bytes())?
            }
            Some(_) => {
                let text = decoder.decode(&part, part.is_empty()).map_err(|used| {
                    let remedy = "Correct the option encoding";
                    Error::statement(format!("{file} is not {used} text. {remedy}"))
                })?;
                copier.add(text.as_bytes())?
            }
        }
        if part.is_empty() {
            return Ok(copier.finish());
        }
    }
}

pub(super) fn with_line_feeds(text: &[u8]) -> Bytes {
    let lines = text.split_inclusive(|byte| *byte == b'\n').flat_map(|line| {
        line.strip_suffix(b"\r\n").map_or([line, b"".as_slice()], |start| [start, b"\n".as_slice()])
    });
    Vec::from_iter(lines).concat().into()
}
