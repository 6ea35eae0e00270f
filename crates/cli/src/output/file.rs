//! The file of `-o`, which takes the place of an old one only when the whole run has succeeded.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::failure::Failure;

pub struct OutputFile {
    pub file: File,
    /// Where it is written, and the name that it will get. A device or a pipe is written in place.
    staged: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        if path.to_string_lossy().contains("://") {
            return Err(Failure::Statement(
                "-o writes local files only. For a store, use CREATE TABLE AS".to_owned(),
            ));
        }
        let open = || {
            let old = fs::metadata(path).ok();
            if old.as_ref().is_some_and(|old| !old.is_file()) || path.starts_with("/dev") {
                return Ok(Self { file: File::create(path)?, staged: None });
            }
            // Through a link, it is the link's target that is replaced.
            let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut builder = tempfile::Builder::new();
            builder
                .prefix(".limno-")
                .permissions(old.map_or(Permissions::from_mode(0o666), |old| old.permissions()));
            let (file, staged) =
                builder.tempfile_in(target.parent().unwrap_or(&target))?.into_parts();
            Ok(Self { file, staged: Some((staged, target)) })
        };
        open().map_err(|cause: io::Error| {
            Failure::Statement(format!("cannot write {}: {}", path.display(), cause.kind()))
        })
    }

    pub fn is_staged(&self) -> bool {
        self.staged.is_some()
    }

    pub fn publish(self) -> io::Result<()> {
        let Some((staged, target)) = self.staged else { return Ok(()) };
        self.file.sync_all()?;
        Ok(staged.persist(target)?)
    }
}
