use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

/// Scratch space on disk, for several threads. The file has no name, so it is gone however the
/// process ends.
#[derive(Debug, Default)]
pub struct SpillFile {
    file: OnceLock<io::Result<File>>,
    size: AtomicU64,
}

/// Where some bytes are in a [`SpillFile`].
#[derive(Debug)]
pub struct Spilled(Range<u64>);

impl SpillFile {
    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Spilled> {
        let start = self.size.fetch_add(bytes.len() as u64, Relaxed);
        self.file()?.write_all_at(bytes, start).map_err(|cause| failed(&cause))?;
        Ok(Spilled(start..start + bytes.len() as u64))
    }

    pub fn read(&self, Spilled(place): &Spilled) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file()?.read_exact_at(&mut bytes, place.start).map_err(|cause| failed(&cause))?;
        Ok(bytes)
    }

    fn file(&self) -> Result<&File> {
        self.file.get_or_init(tempfile::tempfile).as_ref().map_err(failed)
    }
}

fn failed(cause: &io::Error) -> Error {
    let folder = std::env::temp_dir();
    let message = format!(
        "cannot spill to {}: {cause}. Point TMPDIR at a folder with room, or raise --memory-limit",
        folder.display()
    );
    Error::new(ErrorKind::System, message)
}
