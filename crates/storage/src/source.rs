//! Bytes that can be read again and again, a part at a time: a file, or a copy of what is in none.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tempfile::{SpooledData, SpooledTempFile};
use tokio::task::coop::consume_budget;

use crate::remote::{RemoteFile, Wanted, parts};
use crate::spill::failed;
use crate::store::{OpenFile, refused};
use crate::{Error, ErrorKind, FileKind, Location, Result, Storage};

/// Small enough to stay in a core's cache while it is decoded.
pub(crate) const PART_BYTES: usize = 256 << 10;
const REQUEST_BYTES: u64 = 4 << 20;
const REQUESTS_AT_ONCE: usize = 4;
/// A larger copy goes to the temporary folder.
const MOST_COPIED_TO_MEMORY: usize = 16 << 20;

/// Parts in their order, none of which is empty.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

#[derive(Clone)]
pub struct ByteSource {
    place: Arc<Place>,
    size: u64,
}

enum Place {
    Local(Location, OpenFile),
    Remote(RemoteFile),
    Held(Bytes),
    /// It has no name, so it is gone however the process ends.
    Temporary(File),
}

/// A [`ByteSource`] in the making.
pub struct Copier {
    copy: SpooledTempFile,
    size: u64,
}

impl Storage {
    pub async fn open_bytes(&self, file: &Location) -> Result<ByteSource> {
        if let Some(remote) = file.remote() {
            let opened = remote.open(self, FileKind::Data, Wanted::Range(0..REQUEST_BYTES)).await?;
            return Ok(ByteSource { size: opened.size, place: Place::Remote(opened).into() });
        }
        let opened = self.open(file, FileKind::Data)?;
        if opened.size > 0 {
            let size = opened.size;
            return Ok(ByteSource { size, place: Place::Local(file.clone(), opened).into() });
        }
        // It may be a pipe, which can be read only once.
        self.drain(file, &opened.file).inspect(|copy| opened.count(copy.size as usize))
    }

    /// Copies all that a pipe gives.
    pub fn drain(&self, name: impl fmt::Display, mut pipe: impl Read) -> Result<ByteSource> {
        let (mut copier, mut part) = (self.copier(), Vec::new());
        let unreadable =
            |cause| Error::new(ErrorKind::System, format!("cannot read {name}: {cause}"));
        while pipe.by_ref().take(PART_BYTES as u64).read_to_end(&mut part).map_err(unreadable)? > 0
        {
            copier.add(&part)?;
            // A terminal would wait for a second end of its input.
            if part.len() < PART_BYTES {
                break;
            }
            part.clear();
        }
        Ok(copier.finish())
    }

    pub fn copier(&self) -> Copier {
        let in_memory = MOST_COPIED_TO_MEMORY.min(self.memory_limit() / 64);
        Copier { copy: SpooledTempFile::new(in_memory), size: 0 }
    }
}

impl Copier {
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.copy.write_all(bytes).map_err(|cause| failed(&cause))
    }

    pub fn finish(self) -> ByteSource {
        match self.copy.into_inner() {
            SpooledData::InMemory(held) => Bytes::from(held.into_inner()).into(),
            SpooledData::OnDisk(file) => {
                ByteSource { place: Place::Temporary(file).into(), size: self.size }
            }
        }
    }
}

impl From<Bytes> for ByteSource {
    fn from(bytes: Bytes) -> Self {
        Self { size: bytes.len() as u64, place: Place::Held(bytes).into() }
    }
}

impl ByteSource {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The range is within the size. A local file that has shrunk since gives fewer bytes.
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        match &*self.place {
            Place::Local(location, opened) => {
                let bytes = read_at(&opened.file, range).map_err(|it| refused(location, &it))?;
                opened.count(bytes.len());
                Ok(bytes)
            }
            Place::Remote(file) => file.read(range).await,
            Place::Held(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            Place::Temporary(file) => read_at(file, range).map_err(|cause| failed(&cause)),
        }
    }

    /// Nothing is read until the stream is.
    pub fn stream(&self) -> ByteStream {
        let (length, at_once) = match *self.place {
            Place::Remote(_) => (REQUEST_BYTES, REQUESTS_AT_ONCE),
            _ => (PART_BYTES as u64, 1),
        };
        let source = self.clone();
        let reads = stream::iter(parts(0..self.size, length)).map(move |range| {
            let source = source.clone();
            async move {
                consume_budget().await;
                source.read(range).await
            }
        });
        reads.buffered(at_once).map_ok(small_parts).try_flatten().boxed()
    }
}

impl fmt::Debug for ByteSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes", self.size)
    }
}

fn small_parts(bytes: Bytes) -> ByteStream {
    let each = parts(0..bytes.len() as u64, PART_BYTES as u64);
    stream::iter(each.map(move |part| Ok(bytes.slice(part.start as usize..part.end as usize))))
        .boxed()
}

fn read_at(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let (mut bytes, mut filled) = (vec![0; (range.end - range.start) as usize], 0);
    while filled < bytes.len() {
        match file.read_at(&mut bytes[filled..], range.start + filled as u64) {
            Ok(0) => bytes.truncate(filled),
            Ok(more) => filled += more,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(bytes.into())
}
