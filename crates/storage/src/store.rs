use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use crate::counters::Counters;
use crate::faults::{Call, attempt};
use crate::{Error, ErrorKind, Location, ReadCounts, Result};

/// Decides how a read is counted, and the remedy when the file is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Data,
    DeletionVector,
    Log,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
    pub is_link: bool,
    /// Present where a listing gives it at no cost.
    pub status: Option<FileStatus>,
}

#[derive(Clone, Copy, Debug)]
pub struct FileStatus {
    pub size: u64,
    pub modified_ms: i64,
    pub is_folder: bool,
}

/// A handle on the file system that counts what is read through it.
///
/// The methods are async so that callers are indifferent to where files live. Local reads run in
/// place: handing a cached read to another thread costs more than the read.
#[derive(Clone, Debug)]
pub struct Storage {
    /// This handle's counters come last, after those of the handles that it was scoped from.
    counters: Vec<Arc<Counters>>,
}

impl Default for Storage {
    fn default() -> Self {
        Self { counters: vec![Arc::default()] }
    }
}

impl Storage {
    /// A handle with counts of its own, whose reads count here too.
    pub fn scoped(&self) -> Self {
        Self { counters: self.counters.iter().cloned().chain([Arc::default()]).collect() }
    }

    pub fn counts(&self) -> ReadCounts {
        self.counters.last().map(|own| own.counts()).unwrap_or_default()
    }

    /// A folder's entries whose names sort at or after `from`, in order. `None` if it is absent.
    pub async fn list(&self, folder: &Location, from: &str) -> Result<Option<Vec<Entry>>> {
        let listing = match attempt(Call::Read, folder.path(), || fs::read_dir(folder.path())) {
            Ok(listing) => listing,
            Err(cause) if is_absent(&cause) => return Ok(None),
            Err(cause) => return Err(refused(folder, &cause)),
        };
        self.counters.iter().for_each(|counters| counters.listed(folder));
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry.map_err(|cause| refused(folder, &cause))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.as_str() >= from {
                let kind = entry.file_type().map_err(|cause| refused(folder, &cause))?;
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                entries.push(Entry { name, is_folder, is_link: kind.is_symlink(), status: None });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Some(entries))
    }

    /// The files and folders that match a pattern with `*`, `?` or `[…]`, in order.
    pub async fn glob(&self, pattern: &Location) -> Result<Vec<Location>> {
        let matches = glob::glob(&pattern.to_string())
            .map_err(|cause| Error::statement(format!("{pattern} is not a valid glob: {cause}")))?;
        matches
            .map(|path| path.map(Location::from_path).map_err(|e| refused(pattern, e.error())))
            .collect()
    }

    pub async fn status(&self, location: &Location) -> Result<Option<FileStatus>> {
        match attempt(Call::Read, location.path(), || fs::metadata(location.path())) {
            Ok(metadata) => {
                let modified = metadata.modified().map_err(|cause| refused(location, &cause))?;
                let since_epoch = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
                Ok(Some(FileStatus {
                    size: metadata.len(),
                    modified_ms: i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX),
                    is_folder: metadata.is_dir(),
                }))
            }
            Err(cause) if is_absent(&cause) => Ok(None),
            Err(cause) => Err(refused(location, &cause)),
        }
    }

    /// The status of a file that must exist.
    pub async fn require(&self, location: &Location, kind: FileKind) -> Result<FileStatus> {
        self.status(location).await?.ok_or_else(|| missing(location, kind))
    }

    pub async fn read(&self, location: &Location, kind: FileKind) -> Result<Bytes> {
        let file = self.open(location, kind)?;
        let mut bytes = Vec::new();
        (&file.file).read_to_end(&mut bytes).map_err(|cause| refused(location, &cause))?;
        file.count(bytes.len());
        Ok(bytes.into())
    }

    pub async fn read_range(
        &self,
        location: &Location,
        range: Range<u64>,
        kind: FileKind,
    ) -> Result<Bytes> {
        self.open(location, kind)?.read_range(range).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::corrupt(location, cause),
            _ => refused(location, &cause),
        })
    }

    pub(crate) fn open(&self, location: &Location, kind: FileKind) -> Result<OpenFile> {
        let file = attempt(Call::Read, location.path(), || File::open(location.path()));
        let file = file.map_err(|cause| match is_absent(&cause) {
            true => missing(location, kind),
            false => refused(location, &cause),
        })?;
        let size = file.metadata().map_err(|cause| refused(location, &cause))?.len();
        self.counters.iter().for_each(|counters| counters.opened(location, kind));
        Ok(OpenFile { file, size, kind, storage: self.clone() })
    }
}

/// A file that several threads can read at once, by position.
#[derive(Debug)]
pub(crate) struct OpenFile {
    file: File,
    pub(crate) size: u64,
    kind: FileKind,
    storage: Storage,
}

impl OpenFile {
    pub(crate) fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        // Checked first, since a damaged file can declare any length.
        if range.start > range.end || range.end > self.size {
            let cause = format!("it has {} bytes, and byte {} is needed", self.size, range.end);
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, cause));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start)?;
        self.count(bytes.len());
        Ok(bytes.into())
    }

    /// Reads ahead of a decoder, which counts the bytes that it goes on to use.
    pub(crate) fn read_uncounted(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        self.file.read_at(buffer, position)
    }

    pub(crate) fn count(&self, bytes: usize) {
        self.storage.counters.iter().for_each(|counters| counters.read(bytes, self.kind));
    }
}

pub(crate) fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn missing(location: &Location, kind: FileKind) -> Error {
    const VACUUMED: &str =
        "VACUUM or another program may have deleted it: read a newer version, or restore the file";
    Error::not_found(match kind {
        FileKind::Data => format!("the data file {location} is missing. {VACUUMED}"),
        FileKind::DeletionVector => {
            format!("the deletion vector file {location} is missing. {VACUUMED}")
        }
        FileKind::Log => format!("the log file {location} is missing. Restore it from a backup"),
    })
}

fn refused(location: &Location, cause: &io::Error) -> Error {
    Error::new(ErrorKind::System, format!("cannot read {location}: {cause}"))
}
