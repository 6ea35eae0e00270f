//! From a path to bytes: standard input, pipes and compression.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use encoding_rs::Encoding;
use futures::{StreamExt, TryStreamExt, stream};
use limno_index::{GZIP, ZSTANDARD};
use limno_storage::{
    ByteSource, ByteStream, ErrorKind, Location, Storage, guess_encoding, threads, unpacked,
};
use limno_types::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct TextFile {
    pub(super) storage: Storage,
    place: Place,
    /// How many of its blocks the first pass may have under way.
    pub(super) blocks_ahead: usize,
    /// Its encoding, once it has turned out not to be UTF-8. Clones share it.
    guess: Arc<OnceLock<&'static Encoding>>,
}

#[derive(Clone, Debug)]
enum Place {
    Stored(Location),
    /// A pipe can be read only once.
    Copied(String, ByteSource),
}

/// What an open file holds, under any compression.
pub(super) struct Content {
    pub(super) source: ByteSource,
    /// The first of the `parts`.
    pub(super) start: Bytes,
    pub(super) parts: ByteStream,
}

pub(super) fn is_standard_input(path: &str) -> bool {
    matches!(path, "-" | "/dev/stdin")
}

/// Every statement of the process sees the same bytes.
pub(super) fn standard_input(storage: &Storage) -> Result<ByteSource> {
    static COPY: OnceLock<limno_storage::Result<ByteSource>> = OnceLock::new();
    Ok(COPY.get_or_init(|| storage.drain("standard input", std::io::stdin())).clone()?)
}

impl TextFile {
    pub(super) fn stored(storage: &Storage, file: Location) -> Self {
        Self::at(storage, Place::Stored(file))
    }

    pub(super) fn copied(storage: &Storage, name: String, copy: ByteSource) -> Self {
        Self::at(storage, Place::Copied(name, copy))
    }

    fn at(storage: &Storage, place: Place) -> Self {
        Self { storage: storage.clone(), place, blocks_ahead: 2 * threads(), guess: Arc::default() }
    }

    pub(super) async fn source(&self) -> Result<ByteSource> {
        Ok(match &self.place {
            Place::Stored(file) => self.storage.open_bytes(file).await?,
            Place::Copied(_, copy) => copy.clone(),
        })
    }

    pub(super) async fn open(&self) -> Result<Content> {
        self.content(self.source().await?).await
    }

    async fn content(&self, source: ByteSource) -> Result<Content> {
        let (start, stored) = with_start(source.stream()).await?;
        let refused = |kind: &str, remedy: &str| {
            Err(Error::new(ErrorKind::Unsupported, format!("{self} is {kind} file. {remedy}")))
        };
        let unpack = "Unpack it, or use gzip or Zstandard";
        let codec = match &start[..] {
            [0x1f, 0x8b, ..] => GZIP,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => ZSTANDARD,
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
                return refused("a bzip2", unpack);
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return refused("an xz", unpack),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return refused("an old or encrypted Excel", "Save it as .xlsx, with no password");
            }
            _ => return Ok(Content { source, start, parts: stored }),
        };
        let (start, parts) = with_start(unpacked(self, stored, codec)?).await?;
        Ok(Content { source, start, parts })
    }

    /// For what cannot be read a part at a time.
    pub(super) async fn whole(&self, mut parts: ByteStream) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(part) = parts.try_next().await? {
            self.storage.check_held(self, (bytes.len() + part.len()) as u64)?;
            bytes.extend_from_slice(&part);
        }
        Ok(bytes)
    }

    pub(super) fn guessed_encoding(&self) -> Option<&'static Encoding> {
        self.guess.get().copied()
    }

    /// Reads as far as it takes to tell whether the file is UTF-8, and guesses aloud if it is not.
    pub(super) async fn guess_encoding(&self, source: &ByteSource) -> Result<()> {
        let checked = self.content(source.clone()).await?.parts;
        let sampled = self.content(source.clone()).await?.parts;
        if let Some(encoding) = guess_encoding(checked, sampled).await? {
            self.storage.warnings().add(format!(
                "{self} is not UTF-8, and its encoding was guessed to be {}. To be sure, name it \
                 with encoding => in read_files",
                self.guess.get_or_init(|| encoding).name()
            ));
        }
        Ok(())
    }

    /// Makes a first pass over the file, and makes it again if it shows that the file is not UTF-8.
    pub(super) async fn surveyed<T, F: Future<Output = T>>(&self, pass: impl Fn() -> F) -> T {
        let (known, found) = (self.guessed_encoding(), pass().await);
        if self.guessed_encoding() == known { found } else { pass().await }
    }
}

async fn with_start(mut parts: ByteStream) -> Result<(Bytes, ByteStream)> {
    let Some(start) = parts.try_next().await? else {
        return Ok((Bytes::new(), stream::empty().boxed()));
    };
    Ok((start.clone(), stream::iter([Ok(start)]).chain(parts).boxed()))
}

pub(super) fn unreadable(what: String) -> Error {
    let remedy = "Save it as UTF-8 text, or name its encoding with encoding => in read_files";
    Error::new(ErrorKind::Corrupt, format!("{what}. {remedy}"))
}

pub(super) fn zero_byte(file: &TextFile, line: usize) -> Error {
    unreadable(format!(
        "line {line} of {file} has a zero byte, as UTF-16 has but other text has not"
    ))
}

impl fmt::Display for TextFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Stored(file) => file.fmt(f),
            Place::Copied(name, _) => f.write_str(name),
        }
    }
}
