//! Holds what must be in memory all at once to the memory limit, so that too much of it is an error
//! and not the end of the process.

use std::fmt::Display;
use std::io::{self, Read};

use crate::{Error, ErrorKind, Result, Storage, default_memory_limit};

/// However low the limit is.
const ALWAYS_HELD_BYTES: usize = 64 << 20;

impl Storage {
    /// The most of one thing, such as a workbook. Decoding it takes as much again.
    pub fn most_held_bytes(&self) -> usize {
        (self.memory_limit() / 2).max(ALWAYS_HELD_BYTES)
    }

    pub fn check_held(&self, what: impl Display, bytes: u64) -> Result<()> {
        check(what, bytes, self.most_held_bytes())
    }
}

pub(crate) fn check(what: impl Display, bytes: u64, most: usize) -> Result<()> {
    if bytes <= most as u64 {
        return Ok(());
    }
    let message = format!(
        "{what} must be held in memory whole, and takes over {} MB. Split it, or raise \
         --memory-limit",
        most >> 20
    );
    Err(Error::new(ErrorKind::System, message))
}

/// Reads a pipe or a device, which may have no end.
pub fn read_whole(source: impl Read) -> io::Result<Vec<u8>> {
    let (most, mut bytes) = (default_memory_limit() / 2, Vec::new());
    match source.take(most as u64 + 1).read_to_end(&mut bytes)? > most {
        true => Err(io::Error::other(format!("it has over {} MB. Split it", most >> 20))),
        false => Ok(bytes),
    }
}
