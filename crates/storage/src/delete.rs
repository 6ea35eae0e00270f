//! Deletes files and folders.

use std::{fs, io, slice};

use crate::faults::{Call, attempt};
use crate::remote::clean_up;
use crate::store::is_absent;
use crate::write::forget_hadoop_checksum;
use crate::{Error, ErrorKind, Location, Result, Storage};

impl Storage {
    /// A file that is already gone is no error.
    pub async fn delete(&self, file: &Location) -> Result<()> {
        self.delete_all(slice::from_ref(file)).await
    }

    /// The same for many files, in any order. An object store takes hundreds in one request.
    pub async fn delete_all(&self, files: &[Location]) -> Result<()> {
        let mut rest = files;
        while let Some(first) = rest.first() {
            let Some(remote) = first.remote() else {
                forget_hadoop_checksum(first);
                deleted(first, remove(first))?;
                rest = &rest[1..];
                tokio::task::coop::consume_budget().await;
                continue;
            };
            let near = rest.iter().take_while(|file| file.shares_store(first)).count();
            remote.delete_all(&rest[..near]).await?;
            rest = &rest[near..];
        }
        Ok(())
    }

    /// Deletes files that nothing refers to, where the caller can neither wait nor fail. For those
    /// in a store, it blocks the thread for a few seconds at most.
    pub fn discard_all(&self, files: Vec<Location>) {
        let (local, remote): (Vec<_>, Vec<_>) = files.into_iter().partition(Location::is_local);
        local.iter().for_each(|file| _ = remove(file));
        if !remote.is_empty() {
            let storage = self.clone();
            clean_up(async move { storage.delete_all(&remote).await });
        }
    }

    /// The same for a folder and all below it.
    pub fn discard_tree(&self, folder: &Location) {
        if folder.is_local() {
            _ = remove_tree(folder);
        } else {
            let (storage, folder) = (self.clone(), folder.clone());
            clean_up(async move { storage.delete_tree(&folder).await });
        }
    }

    /// The same for the files at any depth of a folder that have `mark` in their names.
    pub fn discard_marked(&self, folder: &Location, mark: String) {
        let (storage, mut pending) = (self.clone(), vec![folder.clone()]);
        clean_up(async move {
            while let Some(folder) = pending.pop() {
                let mut entries = storage.list(&folder, "").await?.unwrap_or_default();
                entries.retain(|it| !it.is_link && (it.is_folder || it.name.contains(&mark)));
                let folders = entries.extract_if(.., |entry| entry.is_folder);
                pending.extend(folders.map(|entry| folder.join(&entry.name)));
                let files = Vec::from_iter(entries.iter().map(|entry| folder.join(&entry.name)));
                storage.delete_all(&files).await?;
            }
            Ok(())
        });
    }

    /// False if the folder stays.
    pub async fn delete_if_empty(&self, folder: &Location) -> bool {
        match folder.remote() {
            Some(remote) => remote.delete_if_empty().await.unwrap_or(false),
            None => attempt(Call::Delete, folder.path(), || fs::remove_dir(folder.path())).is_ok(),
        }
    }

    /// Deletes a folder and all below it. Links are not followed, and a whole store is refused.
    pub async fn delete_tree(&self, folder: &Location) -> Result<()> {
        match folder.remote() {
            Some(remote) => remote.delete_tree().await,
            None => deleted(folder, remove_tree(folder)),
        }
    }
}

fn remove(file: &Location) -> io::Result<()> {
    attempt(Call::Delete, file.path(), || fs::remove_file(file.path()))
}

fn remove_tree(folder: &Location) -> io::Result<()> {
    attempt(Call::Delete, folder.path(), || fs::remove_dir_all(folder.path()))
}

fn deleted(location: &Location, outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if !is_absent(&cause) => {
            Err(Error::new(ErrorKind::System, format!("cannot delete {location}: {cause}")))
        }
        _ => Ok(()),
    }
}
