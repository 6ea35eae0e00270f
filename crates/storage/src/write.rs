//! Writes files, so that what is reported as written survives a loss of power.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bytes::Bytes;
use futures::future::BoxFuture;
use tempfile::TempPath;

use crate::faults::{Call, attempt};
use crate::remote::Content;
use crate::{Error, ErrorKind, Location, Result, Storage};

pub type Syncing = BoxFuture<'static, Result<()>>;

/// What to do if a name is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfPresent {
    Keep,
    Replace,
}

/// A file that is being written. Dropped before it is finished, it is deleted.
#[derive(Debug)]
pub struct NewFile {
    file: File,
    /// `None` for a store's file, which waits on local disk under no name until it is whole.
    written_at: Option<TempPath>,
    location: Location,
}

impl Storage {
    /// Starts a file under a name that nothing refers to yet, so that it may be seen unfinished.
    pub async fn create(&self, location: &Location) -> Result<NewFile> {
        if !location.is_local() {
            return NewFile::spooled(location);
        }
        let path = location.path();
        let file = in_folder(path, || File::create_new(path)).map_err(|e| failed(location, &e))?;
        let written_at = TempPath::try_from_path(path).map_err(|e| failed(location, &e))?;
        Ok(NewFile { file, written_at: Some(written_at), location: location.clone() })
    }

    /// Starts a file that stays hidden until [`NewFile::publish`].
    pub async fn stage(&self, location: &Location) -> Result<NewFile> {
        if !location.is_local() {
            return NewFile::spooled(location);
        }
        let prefix = format!(".{}.", location.name());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).suffix(".tmp").permissions(Permissions::from_mode(0o666));
        let staged = in_folder(location.path(), || builder.tempfile_in(parent(location.path())));
        let (file, written_at) = staged.map_err(|cause| failed(location, &cause))?.into_parts();
        Ok(NewFile { file, written_at: Some(written_at), location: location.clone() })
    }

    /// Writes a whole file at once. False if it kept another file of that name.
    pub async fn put(&self, location: &Location, bytes: &[u8], taken: IfPresent) -> Result<bool> {
        if let Some(remote) = location.remote() {
            return remote.put(Content::Held(Bytes::copy_from_slice(bytes)), taken).await;
        }
        let mut file = self.stage(location).await?;
        file.write_all(bytes).map_err(|cause| failed(location, &cause))?;
        file.publish(taken).await
    }

    /// Fails as a put of `file` with [`IfPresent::Keep`] would, if its store cannot do that safely.
    pub async fn check_put_if_absent(&self, file: &Location) -> Result<()> {
        match file.remote() {
            Some(remote) => remote.check_put_if_absent().await,
            None => Ok(()),
        }
    }

    /// Makes a folder. False if something has that name already.
    pub async fn claim_folder(&self, folder: &Location) -> Result<bool> {
        if let Some(remote) = folder.remote() {
            return remote.claim_folder().await;
        }
        match in_folder(folder.path(), || fs::create_dir(folder.path())) {
            Ok(()) => sync(parent(folder.path())).map(|()| true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(cause),
        }
        .map_err(|cause| failed(folder, &cause))
    }

    /// Makes the names in a folder durable. In a store they already are.
    pub async fn sync_folder(&self, folder: &Location) -> Result<()> {
        if !folder.is_local() {
            return Ok(());
        }
        sync(folder.path()).map_err(|cause| failed(folder, &cause))
    }
}

impl NewFile {
    fn spooled(location: &Location) -> Result<Self> {
        let file = tempfile::tempfile().map_err(|cause| failed(location, &cause))?;
        Ok(Self { file, written_at: None, location: location.clone() })
    }

    /// Ends a file from [`Storage::create`], and gives its place and size. It is durable once the
    /// sync, which goes on in the background, has been awaited and its folder is synced too. A
    /// store does not have it until then.
    pub fn finish(mut self) -> Result<(Location, u64, Syncing)> {
        let (location, size) = (self.location.clone(), self.size()?);
        if let Some(remote) = location.remote() {
            let upload = remote.create(Content::Spooled(self.file, size));
            return Ok((location, size, upload));
        }
        self.written_at.iter_mut().for_each(|path| path.disable_cleanup(true));
        let task = tokio::task::spawn_blocking(move || self.sync());
        Ok((location, size, Box::pin(async { task.await.map_err(Error::internal)? })))
    }

    /// Gives a staged file its name in one step. False if it kept another file of that name.
    /// After an error, the file may have its name or not. To keep another, an object store must be
    /// sent the whole file from memory.
    pub async fn publish(self, taken: IfPresent) -> Result<bool> {
        if let Some(remote) = self.location.remote() {
            let size = self.size()?;
            return remote.put(Content::Spooled(self.file, size), taken).await;
        }
        self.sync()?;
        let Self { written_at: Some(written_at), location, .. } = self else {
            return Err(Error::internal("a local file has no name"));
        };
        let path = location.path();
        let named = attempt(Call::Publish, path, || match taken {
            IfPresent::Keep => Ok(written_at.persist_noclobber(path)?),
            IfPresent::Replace => {
                forget_hadoop_checksum(&location);
                Ok(written_at.persist(path)?)
            }
        });
        match named {
            Ok(()) => sync(parent(path)).map(|()| true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(cause),
        }
        .map_err(|cause| failed(&location, &cause))
    }

    fn size(&self) -> Result<u64> {
        Ok(self.file.metadata().map_err(|cause| failed(&self.location, &cause))?.len())
    }

    fn local_path(&self) -> &Path {
        self.written_at.as_deref().unwrap_or(Path::new(""))
    }

    fn sync(&self) -> Result<()> {
        attempt(Call::Sync, self.local_path(), || self.file.sync_all())
            .map_err(|cause| failed(&self.location, &cause))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        attempt(Call::Write, self.local_path(), || (&self.file).write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `create`, first making the folders above `path` if it needs them.
pub(crate) fn in_folder<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match attempt(Call::Write, path, &create) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && parent(path) != path => {
            make_folder(parent(path))?;
            attempt(Call::Write, path, create)
        }
        other => other,
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    match in_folder(folder, || fs::create_dir(folder)) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
        _ => sync(parent(folder)),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync(folder: &Path) -> io::Result<()> {
    match attempt(Call::Sync, folder, || File::open(folder)?.sync_all()) {
        // Some mounted file systems cannot sync a folder.
        Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => Ok(()),
        other => other,
    }
}

/// On local disk Hadoop keeps `.name.crc` beside each file, and refuses a file that differs from
/// it.
pub(crate) fn forget_hadoop_checksum(file: &Location) {
    _ = fs::remove_file(parent(file.path()).join(format!(".{}.crc", file.name())));
}

/// The error for a write that the system refused.
pub fn failed(location: &Location, cause: &dyn std::fmt::Display) -> Error {
    let remedy = match location.is_local() {
        true => "Check the disk's free space and permissions",
        false => "It is written to local disk first: point TMPDIR at a folder with room",
    };
    Error::new(ErrorKind::System, format!("cannot write {location}: {cause}. {remedy}"))
}
