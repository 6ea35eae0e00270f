//! Runs a decompressor, which wants to read, on a stream of bytes, which must be waited for.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::task::coop::consume_budget;

use crate::source::PART_BYTES;
use crate::{ByteStream, Error, Result};

/// Makes a decompressor. It must be able to go on after the error `WouldBlock`.
pub type Codec = fn(Feed) -> io::Result<Box<dyn Read + Send>>;

/// The stored bytes that have arrived. Past them it gives `WouldBlock`, until more have.
pub struct Feed {
    current: Bytes,
    later: Receiver<Bytes>,
}

struct Unpacker {
    name: String,
    stored: ByteStream,
    /// Dropped at the end of the stored bytes.
    to_feed: Option<Sender<Bytes>>,
    decoder: Box<dyn Read + Send>,
}

pub fn unpacked(name: impl Display, stored: ByteStream, codec: Codec) -> Result<ByteStream> {
    let (sender, later) = mpsc::channel();
    let decoder = codec(Feed { current: Bytes::new(), later }).map_err(Error::internal)?;
    let unpacker = Unpacker { name: name.to_string(), stored, to_feed: Some(sender), decoder };
    let parts = stream::try_unfold(unpacker, |mut unpacker| async move {
        let part = unpacker.next_part().await?;
        Ok((!part.is_empty()).then_some((part, unpacker)))
    });
    Ok(parts.boxed())
}

impl Unpacker {
    async fn next_part(&mut self) -> Result<Bytes> {
        consume_budget().await;
        let (mut part, mut filled) = (vec![0; PART_BYTES], 0);
        while filled < part.len() {
            match self.decoder.read(&mut part[filled..]) {
                Ok(0) => part.truncate(filled),
                Ok(more) => filled += more,
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => self.feed().await?,
                Err(cause) => return Err(Error::corrupt(&self.name, cause)),
            }
        }
        Ok(part.into())
    }

    async fn feed(&mut self) -> Result<()> {
        match (self.stored.try_next().await?, &self.to_feed) {
            (Some(bytes), Some(sender)) => sender.send(bytes).map_err(Error::internal)?,
            _ => self.to_feed = None,
        }
        Ok(())
    }
}

/// One that has all of its bytes.
impl From<Bytes> for Feed {
    fn from(current: Bytes) -> Self {
        Self { current, later: mpsc::channel().1 }
    }
}

impl BufRead for Feed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.current.is_empty() {
            match self.later.try_recv() {
                Ok(bytes) => self.current = bytes,
                Err(TryRecvError::Empty) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => break,
            }
        }
        Ok(&self.current)
    }

    fn consume(&mut self, length: usize) {
        self.current.advance(length);
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
