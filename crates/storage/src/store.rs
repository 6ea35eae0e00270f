//! [`Storage`], the handle through which files are listed and read. It sends each call to local
//! disk or to a remote store, and counts what is read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::counters::Counters;
use crate::faults::{Call, attempt};
use crate::held::{self, read_whole};
use crate::remote::{self, Wanted};
use crate::{Error, ErrorKind, Location, ReadCounts, Result, Warnings, default_memory_limit};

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

impl Entry {
    pub(crate) fn listed(name: &str, status: FileStatus) -> Self {
        let is_folder = status.is_folder;
        Self { name: name.to_owned(), is_folder, is_link: false, status: Some(status) }
    }
}

/// A folder in an object store has no time of its own, and shows 0.
#[derive(Clone, Copy, Debug)]
pub struct FileStatus {
    pub size: u64,
    pub modified_ms: i64,
    pub is_folder: bool,
}

impl FileStatus {
    fn of(metadata: fs::Metadata) -> io::Result<Self> {
        let since_epoch = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            size: metadata.len(),
            modified_ms: i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX),
            is_folder: metadata.is_dir(),
        })
    }
}

/// A handle on local disk and the remote stores, which counts what is read through it.
///
/// The methods are async so that callers are indifferent to where files live. Local reads run in
/// place: handing a cached read to another thread costs more than the read.
#[derive(Clone, Debug)]
pub struct Storage {
    /// This handle's counters come last, after those of the handles that it was scoped from.
    counters: Vec<Arc<Counters>>,
    warnings: Warnings,
    notes: Warnings,
    memory_limit: Option<usize>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            counters: vec![Arc::default()],
            warnings: Warnings::default(),
            notes: Warnings::default(),
            memory_limit: None,
        }
    }
}

impl Storage {
    /// A handle whose readers keep within a session's memory limit, and not the default one.
    pub fn within(memory_limit: usize) -> Self {
        Self { memory_limit: Some(memory_limit), ..Self::default() }
    }

    pub fn memory_limit(&self) -> usize {
        self.memory_limit.unwrap_or_else(default_memory_limit)
    }

    /// A handle with counts of its own, whose reads count here too.
    pub fn scoped(&self) -> Self {
        let counters = self.counters.iter().cloned().chain([Arc::default()]).collect();
        Self { counters, ..self.clone() }
    }

    pub fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    /// What a statement has done that its result does not show.
    pub fn notes(&self) -> &Warnings {
        &self.notes
    }

    pub fn counts(&self) -> ReadCounts {
        self.counters.last().map(|counters| counters.counts()).unwrap_or_default()
    }

    /// Whether a data file was read through this handle, under this spelling.
    pub fn has_read(&self, file: &Location) -> bool {
        self.counters.last().is_some_and(|counters| counters.has_opened(file))
    }

    /// Counts what another process has read for this one.
    pub fn count_elsewhere(&self, data_files: &[Location], bytes: u64) {
        data_files.iter().for_each(|file| self.count_opened(file, FileKind::Data));
        self.count_read(bytes as usize, FileKind::Data);
    }

    /// A folder's entries whose names sort at or after `from`, in order. `None` if it is absent.
    pub async fn list(&self, folder: &Location, from: &str) -> Result<Option<Vec<Entry>>> {
        self.list_with_statuses(folder, from, |_| false).await
    }

    /// The same, with the status of each plain file whose name is wanted, if it can be had. A disk
    /// finds a file faster from its open folder than from the root.
    pub async fn list_with_statuses(
        &self,
        folder: &Location,
        from: &str,
        is_wanted: fn(&str) -> bool,
    ) -> Result<Option<Vec<Entry>>> {
        if let Some(remote) = folder.remote() {
            return Ok(remote.list(from).await?.inspect(|_| self.count_listed(folder)));
        }
        let listing = match attempt(Call::Read, folder.path(), || fs::read_dir(folder.path())) {
            Ok(listing) => listing,
            Err(cause) if is_absent(&cause) => return Ok(None),
            Err(cause) => return Err(refused(folder, &cause)),
        };
        self.count_listed(folder);
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry.map_err(|cause| refused(folder, &cause))?;
            let name = entry.file_name().into_string();
            let name = name.unwrap_or_else(|bytes| bytes.to_string_lossy().into_owned());
            if name.as_str() >= from {
                let kind = entry.file_type().map_err(|cause| refused(folder, &cause))?;
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                let status = (kind.is_file() && is_wanted(&name))
                    .then(|| entry.metadata().and_then(FileStatus::of).ok())
                    .flatten();
                entries.push(Entry { name, is_folder, is_link: kind.is_symlink(), status });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Some(entries))
    }

    /// The files and folders that match a pattern with `*`, `?` or `[…]`, in order, each with its
    /// status where finding it gave that at no cost.
    pub async fn glob(&self, pattern: &Location) -> Result<Vec<(Location, Option<FileStatus>)>> {
        if !pattern.is_local() {
            return remote::glob(self, pattern).await;
        }
        let matches = glob::glob(&pattern.to_string()).map_err(|e| invalid_glob(pattern, &e))?;
        let found = |path| (Location::from_path(path), None);
        matches.map(|path| path.map(found).map_err(|e| refused(pattern, e.error()))).collect()
    }

    pub async fn status(&self, location: &Location) -> Result<Option<FileStatus>> {
        if let Some(remote) = location.remote() {
            return remote.status().await;
        }
        let metadata = attempt(Call::Read, location.path(), || fs::metadata(location.path()));
        match metadata.and_then(FileStatus::of) {
            Ok(status) => Ok(Some(status)),
            Err(cause) if is_absent(&cause) => Ok(None),
            Err(cause) => Err(refused(location, &cause)),
        }
    }

    /// The same for a name that is a file's or nothing's, which saves an object store a request.
    pub async fn file_status(&self, file: &Location) -> Result<Option<FileStatus>> {
        match file.remote() {
            Some(remote) => remote.file_status().await,
            None => self.status(file).await,
        }
    }

    /// The status of a listed file, with no call if the listing gave it.
    pub async fn status_in(&self, folder: &Location, entry: &Entry) -> Result<Option<FileStatus>> {
        match entry.status {
            None => self.status(&folder.join(&entry.name)).await,
            listed => Ok(listed),
        }
    }

    /// The statuses of many files, in their order.
    pub async fn file_statuses(&self, files: &[Location]) -> Result<Vec<Option<FileStatus>>> {
        let checks = stream::iter(0..files.len()).map(|number| self.file_status(&files[number]));
        checks.buffered(files.first().map_or(1, Location::concurrency)).try_collect().await
    }

    /// Fails if one of some files is missing.
    pub async fn require_all(&self, files: &[Location], kind: FileKind) -> Result<()> {
        let absent = self.file_statuses(files).await?.iter().position(Option::is_none);
        absent.map_or(Ok(()), |number| Err(missing(&files[number], kind)))
    }

    /// The status of a file that must exist.
    pub async fn require(&self, location: &Location, kind: FileKind) -> Result<FileStatus> {
        self.file_status(location).await?.ok_or_else(|| missing(location, kind))
    }

    pub async fn read(&self, location: &Location, kind: FileKind) -> Result<Bytes> {
        // A low limit must not make a table unreadable for the sake of one large commit.
        let check_size = |size| {
            let most = self.most_held_bytes().max(default_memory_limit() / 2);
            held::check(location, size, most)
        };
        if let Some(remote) = location.remote() {
            let file = remote.open(self, kind, Wanted::All).await?;
            check_size(file.size)?;
            return file.read(0..file.size).await;
        }
        let (file, mut bytes) = (self.open(location, kind)?, Vec::new());
        check_size(file.size)?;
        let read = match file.size {
            0 => read_whole(&file.file).map(Bytes::from),
            _ => (&file.file).read_to_end(&mut bytes).map(|_| bytes.into()),
        };
        read.inspect(|content| file.count(content.len())).map_err(|cause| refused(location, &cause))
    }

    pub async fn read_range(
        &self,
        location: &Location,
        range: Range<u64>,
        kind: FileKind,
    ) -> Result<Bytes> {
        if let Some(remote) = location.remote() {
            return remote.open(self, kind, Wanted::Range(range.clone())).await?.read(range).await;
        }
        self.open(location, kind)?.read_range(range).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::corrupt(location, cause),
            _ => refused(location, &cause),
        })
    }

    /// Opens a local file.
    pub(crate) fn open(&self, location: &Location, kind: FileKind) -> Result<OpenFile> {
        let file = attempt(Call::Read, location.path(), || File::open(location.path()));
        let file = file.map_err(|cause| match is_absent(&cause) {
            true => missing(location, kind),
            false => refused(location, &cause),
        })?;
        let size = file.metadata().map_err(|cause| refused(location, &cause))?.len();
        self.count_opened(location, kind);
        Ok(OpenFile { file, size, kind, storage: self.clone() })
    }

    pub(crate) fn count_listed(&self, folder: &Location) {
        self.counters.iter().for_each(|counters| counters.listed(folder));
    }

    pub(crate) fn count_opened(&self, file: &Location, kind: FileKind) {
        self.counters.iter().for_each(|counters| counters.opened(file, kind));
    }

    pub(crate) fn count_read(&self, bytes: usize, kind: FileKind) {
        self.counters.iter().for_each(|counters| counters.read(bytes, kind));
    }
}

/// A file that several threads can read at once, by position.
#[derive(Debug)]
pub(crate) struct OpenFile {
    pub(crate) file: File,
    pub(crate) size: u64,
    kind: FileKind,
    storage: Storage,
}

impl OpenFile {
    pub(crate) fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        if let Some(cause) = too_short(self.size, &range) {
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
        self.storage.count_read(bytes, self.kind);
    }
}

/// Checked before a read, since a damaged file can declare any length.
pub(crate) fn too_short(size: u64, range: &Range<u64>) -> Option<String> {
    (range.start > range.end || range.end > size)
        .then(|| format!("it has {size} bytes, and byte {} is needed", range.end))
}

pub(crate) fn invalid_glob(pattern: &Location, cause: &glob::PatternError) -> Error {
    Error::statement(format!("{pattern} is not a valid glob: {cause}"))
}

pub(crate) fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(crate) fn missing(location: &Location, kind: FileKind) -> Error {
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

pub(crate) fn refused(location: &Location, cause: &io::Error) -> Error {
    Error::new(ErrorKind::System, format!("cannot read {location}: {cause}"))
}
