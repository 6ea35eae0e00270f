//! Lets DataFusion's own operators spill into our files, which are gone however the process ends.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion::common::Result;
use datafusion::execution::spill_file::{self, SpillWriter, TempFileFactory};
use futures::{Stream, stream};
use limno_storage::{SpillFile, Spilled};
use limno_types::Error;

pub(super) struct NamelessFiles;

impl TempFileFactory for NamelessFiles {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn spill_file::SpillFile>> {
        Ok(Arc::new(Nameless::default()))
    }
}

/// It may be read while it is still being written.
#[derive(Clone, Default)]
struct Nameless {
    file: Arc<SpillFile>,
    writes: Arc<Mutex<Vec<Spilled>>>,
}

impl Nameless {
    fn writes(&self) -> MutexGuard<'_, Vec<Spilled>> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl spill_file::SpillFile for Nameless {
    fn size(&self) -> Option<u64> {
        Some(self.file.size())
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let this = self.clone();
        let read = move |number: usize| Some(this.file.read(this.writes().get(number)?));
        let chunks = (0..).map_while(read).map(|bytes| Ok(bytes.map_err(Error::from)?.into()));
        Ok(Box::pin(stream::iter(chunks)))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl Write for Nameless {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let place = self.file.write(bytes).map_err(|cause| io::Error::other(Error::from(cause)))?;
        self.writes().push(place);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Nameless {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
