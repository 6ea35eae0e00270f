//! Temporary files for rows that do not fit in memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::faults::{Call, SPILL_FILES, attempt};
use crate::{Error, ErrorKind, Result};

/// A file takes one write at a time, so threads that write at once use several.
const LANES: usize = 8;

/// Scratch space on disk, for several threads. Its files have no names, so they are gone however
/// the process ends.
#[derive(Debug, Default)]
pub struct SpillFile {
    lanes: [Lane; LANES],
    size: AtomicU64,
}

#[derive(Debug, Default)]
struct Lane {
    file: OnceLock<io::Result<File>>,
    /// Held during a write.
    end: Mutex<u64>,
}

/// Where some bytes are in a [`SpillFile`].
#[derive(Debug)]
pub struct Spilled {
    lane: usize,
    place: Range<u64>,
}

impl Spilled {
    pub fn bytes(&self) -> usize {
        (self.place.end - self.place.start) as usize
    }
}

impl SpillFile {
    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Spilled> {
        let earlier = self.size.fetch_add(bytes.len() as u64, Relaxed);
        let idle = (0..LANES).find_map(|lane| Some((lane, self.lanes[lane].end.try_lock().ok()?)));
        let (lane, mut end) = idle.unwrap_or_else(|| {
            // Lengths are whole words, so their lowest bits do not vary.
            let lane = earlier as usize / size_of::<u64>() % LANES;
            (lane, self.lanes[lane].end.lock().unwrap_or_else(PoisonError::into_inner))
        });
        let start = *end;
        let file = self.file(lane)?;
        let written =
            attempt(Call::Write, SPILL_FILES.as_ref(), || file.write_all_at(bytes, start));
        written.map_err(|cause| failed(&cause))?;
        *end += bytes.len() as u64;
        Ok(Spilled { lane, place: start..*end })
    }

    pub fn read(&self, Spilled { lane, place }: &Spilled) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file(*lane)?.read_exact_at(&mut bytes, place.start).map_err(|cause| failed(&cause))?;
        Ok(bytes)
    }

    fn file(&self, lane: usize) -> Result<&File> {
        self.lanes[lane].file.get_or_init(tempfile::tempfile).as_ref().map_err(failed)
    }
}

pub(crate) fn failed(cause: &io::Error) -> Error {
    let folder = std::env::temp_dir();
    let message = format!(
        "cannot spill to {}: {cause}. Point TMPDIR at a folder with room, or raise --memory-limit",
        folder.display()
    );
    Error::new(ErrorKind::System, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_passes_over_a_busy_lane() {
        let spill = SpillFile::default();
        let first = spill.write(b"first").unwrap();
        let busy = spill.lanes[first.lane].end.lock().unwrap();
        let second = spill.write(b"second").unwrap();
        drop(busy);
        assert_ne!(first.lane, second.lane);
        assert_eq!(spill.read(&first).unwrap(), b"first");
        assert_eq!(spill.read(&second).unwrap(), b"second");
        assert_eq!(spill.size(), 11);
    }

    #[test]
    fn more_threads_than_lanes_each_get_their_own_bytes_back() {
        let spill = &SpillFile::default();
        std::thread::scope(|scope| {
            for thread in 0..3 * LANES as u8 {
                scope.spawn(move || {
                    let runs = Vec::from_iter((0..50).map(|n| [thread, n].repeat(n as usize * 99)));
                    let places = Vec::from_iter(runs.iter().map(|run| spill.write(run).unwrap()));
                    for (run, place) in runs.iter().zip(&places) {
                        assert_eq!(&spill.read(place).unwrap(), run);
                    }
                });
            }
        });
    }
}
