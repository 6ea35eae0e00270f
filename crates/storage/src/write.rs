//! Writes and deletes files, so that what is reported as written survives a loss of power.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use futures::future::BoxFuture;
use tempfile::TempPath;

use crate::faults::{Call, attempt};
use crate::store::is_absent;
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
    written_at: TempPath,
    location: Location,
}

impl Storage {
    /// Starts a file under a name that nothing refers to yet, so that it may be seen unfinished.
    pub async fn create(&self, location: &Location) -> Result<NewFile> {
        let path = location.path();
        let file = in_folder(path, || File::create_new(path)).map_err(|e| failed(location, &e))?;
        let written_at = TempPath::try_from_path(path).map_err(|e| failed(location, &e))?;
        Ok(NewFile { file, written_at, location: location.clone() })
    }

    /// Starts a file that stays hidden until [`NewFile::publish`].
    pub async fn stage(&self, location: &Location) -> Result<NewFile> {
        let prefix = format!(".{}.", location.name());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).suffix(".tmp").permissions(Permissions::from_mode(0o666));
        let staged = in_folder(location.path(), || builder.tempfile_in(parent(location.path())));
        let (file, written_at) = staged.map_err(|cause| failed(location, &cause))?.into_parts();
        Ok(NewFile { file, written_at, location: location.clone() })
    }

    /// Writes a whole file at once. False if it kept another file of that name.
    pub async fn put(&self, location: &Location, bytes: &[u8], taken: IfPresent) -> Result<bool> {
        let mut file = self.stage(location).await?;
        file.write_all(bytes).map_err(|cause| failed(location, &cause))?;
        file.publish(taken).await
    }

    /// Makes a folder. False if something has that name already.
    pub async fn claim_folder(&self, folder: &Location) -> Result<bool> {
        match in_folder(folder.path(), || fs::create_dir(folder.path())) {
            Ok(()) => sync(parent(folder.path())).map(|()| true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(cause),
        }
        .map_err(|cause| failed(folder, &cause))
    }

    /// Moves a file, and makes the folders above `to`. False if the file is not there. The new name
    /// is durable once its folder is synced.
    pub async fn rename(&self, from: &Location, to: &Location) -> Result<bool> {
        let moved = || attempt(Call::Publish, to.path(), || fs::rename(from.path(), to.path()));
        match in_folder(to.path(), moved) {
            Ok(()) => Ok(true),
            Err(cause) if is_absent(&cause) && !from.path().exists() => Ok(false),
            Err(cause) => Err(failed(to, &cause)),
        }
    }

    /// Makes the names in a folder durable.
    pub async fn sync_folder(&self, folder: &Location) -> Result<()> {
        sync(folder.path()).map_err(|cause| failed(folder, &cause))
    }

    /// A file that is already gone is no error.
    pub async fn delete(&self, file: &Location) -> Result<()> {
        forget_hadoop_checksum(file);
        deleted(file, attempt(Call::Delete, file.path(), || fs::remove_file(file.path())))
    }

    /// Deletes a file that nothing refers to, where the caller can neither wait nor fail.
    pub fn discard(&self, file: &Location) {
        _ = attempt(Call::Delete, file.path(), || fs::remove_file(file.path()));
    }

    /// False if the folder stays.
    pub async fn delete_if_empty(&self, folder: &Location) -> bool {
        attempt(Call::Delete, folder.path(), || fs::remove_dir(folder.path())).is_ok()
    }

    /// Deletes a folder and all below it. Links are not followed.
    pub async fn delete_tree(&self, folder: &Location) -> Result<()> {
        deleted(folder, attempt(Call::Delete, folder.path(), || fs::remove_dir_all(folder.path())))
    }
}

impl NewFile {
    /// Ends a file from [`Storage::create`], and gives its place and size. It is durable once the
    /// sync, which goes on in the background, has been awaited and its folder is synced too.
    pub fn finish(mut self) -> Result<(Location, u64, Syncing)> {
        let (location, found) = (self.location.clone(), self.file.metadata());
        let size = found.map_err(|cause| failed(&location, &cause))?.len();
        self.written_at.disable_cleanup(true);
        let task = tokio::task::spawn_blocking(move || self.sync());
        Ok((location, size, Box::pin(async { task.await.map_err(Error::internal)? })))
    }

    /// Gives a staged file its name in one step. False if it kept another file of that name.
    /// After an error, the file may have its name or not.
    pub async fn publish(self, taken: IfPresent) -> Result<bool> {
        self.sync()?;
        let Self { written_at, location, .. } = self;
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

    fn sync(&self) -> Result<()> {
        attempt(Call::Sync, &self.written_at, || self.file.sync_all())
            .map_err(|cause| failed(&self.location, &cause))
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        attempt(Call::Write, &self.written_at, || self.file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `create`, first making the folders above `path` if it needs them.
fn in_folder<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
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
fn forget_hadoop_checksum(file: &Location) {
    _ = fs::remove_file(parent(file.path()).join(format!(".{}.crc", file.name())));
}

fn deleted(location: &Location, outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if !is_absent(&cause) => {
            Err(Error::new(ErrorKind::System, format!("cannot delete {location}: {cause}")))
        }
        _ => Ok(()),
    }
}

/// The error for a write that the system refused.
pub fn failed(location: &Location, cause: &dyn std::fmt::Display) -> Error {
    let message =
        format!("cannot write {location}: {cause}. Check the disk's free space and permissions");
    Error::new(ErrorKind::System, message)
}
