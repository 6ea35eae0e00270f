//! From a path to text: standard input, gzip and encodings.

use std::fmt;
use std::sync::OnceLock;

use bytes::Bytes;
use encoding_rs::{Encoding, WINDOWS_1252};
use flate2::read::MultiGzDecoder;
use limno_storage::{ErrorKind, FileKind, Location, Storage, WholeFile, decode_unicode};

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(super) enum TextFile {
    Stored(Storage, Location),
    /// A pipe can be read only once.
    Held(String, Bytes),
}

pub(super) fn is_standard_input(path: &str) -> bool {
    matches!(path, "-" | "/dev/stdin")
}

pub(super) async fn list(storage: &Storage, path: &str, format: &str) -> Result<Vec<TextFile>> {
    if is_standard_input(path) {
        return Ok(vec![TextFile::Held("standard input".to_owned(), standard_input()?)]);
    }
    let mut files = Vec::new();
    for (file, status) in limno_index::list_files(storage, &Location::parse(path)?, format).await? {
        files.push(match status.size {
            0 => TextFile::Held(file.to_string(), storage.read(&file, FileKind::Data).await?),
            _ => TextFile::Stored(storage.clone(), file),
        });
    }
    Ok(files)
}

/// Every statement of the process sees the same bytes.
fn standard_input() -> Result<Bytes> {
    static BYTES: OnceLock<Result<Bytes>> = OnceLock::new();
    let read = || {
        WholeFile::drain("it", std::io::stdin()).map_err(|cause| {
            Error::new(ErrorKind::System, format!("cannot read standard input: {cause}"))
        })
    };
    BYTES.get_or_init(read).clone()
}

impl TextFile {
    pub(super) async fn text(&self, encoding: Option<&'static Encoding>) -> Result<String> {
        let mut bytes = match self {
            Self::Stored(storage, file) => storage.read(file, FileKind::Data).await?,
            Self::Held(_, bytes) => bytes.clone(),
        };
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut decoder = MultiGzDecoder::new(&bytes[..]);
            bytes = WholeFile::expand(self, &bytes, |plain| std::io::copy(&mut decoder, plain))?;
        }
        if let Some(packing) = other_packing(&bytes) {
            let message = format!("{self} is a {packing} file. Unpack it, or use gzip");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let unreadable = |what: String| {
            Error::new(
                ErrorKind::Corrupt,
                format!(
                    "{what}. Save it as UTF-8 text, or name its encoding with the option encoding \
                     of read_files"
                ),
            )
        };
        let text = match (encoding, encoding.is_none().then(|| decode_unicode(&bytes))) {
            (_, Some(Ok(text))) => text,
            // Some of it is UTF-8, so the rest is damage and not another encoding.
            (_, Some(Err(line))) if is_partly_unicode(&bytes) => {
                return Err(unreadable(format!("line {line} of {self} is not UTF-8 text")));
            }
            (given, _) => match given.unwrap_or(WINDOWS_1252).decode(&bytes) {
                (text, _, false) => text.into_owned(),
                (_, used, true) => {
                    return Err(unreadable(format!("{self} is not {} text", used.name())));
                }
            },
        };
        match text.find('\0') {
            Some(at) => Err(unreadable(format!(
                "line {} of {self} has a zero byte, as text does not",
                1 + text[..at].matches('\n').count()
            ))),
            None => Ok(text),
        }
    }
}

fn other_packing(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Some("bzip2"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("Zstandard"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some("xz"),
        [b'P', b'K', 3, 4, ..] => Some("zip or Excel"),
        _ => None,
    }
}

fn is_partly_unicode(bytes: &[u8]) -> bool {
    let (mut whole, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        whole += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    whole >= broken || Encoding::for_bom(bytes).is_some()
}

impl fmt::Display for TextFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(_, file) => file.fmt(f),
            Self::Held(name, _) => f.write_str(name),
        }
    }
}
