//! Keeps the files that a shallow clone borrows from being deleted under it.
//!
//! A clone leaves a note with its address in the folder of each table whose files it names. The
//! clone's own log says which files it still needs, so a note is never updated, and one whose clone
//! is gone means nothing. Users' tables hold notes, so a change to them needs a new version.

use foldhash::HashSet;
use limno_index::FileIndex;
use limno_storage::{Error, ErrorKind, FileKind, IfPresent, Location, Result, Storage};
use limno_types::Logged;
use serde::{Deserialize, Serialize};

use super::copies::digest;
use crate::Snapshot;
use crate::log::{Action, FileEntry, now_ms};
use crate::properties::HOUR_MS;
use crate::replay::Entries;

/// Every engine's readers and VACUUM skip a name that starts with a dot.
const FOLDER: &str = ".limno_clones";
const FORMAT_VERSION: u64 = 1;
/// What shows that a folder is a table's.
const TABLE_MARKS: [&str; 2] = ["_delta_log", ".limno_swap"];
/// A younger note with no table may be that of a clone which is about to commit.
const STALE_MS: i64 = 7 * 24 * HOUR_MS;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    format_version: u64,
    clone: String,
}

/// The files outside its own folder that a clone needs, with links followed.
pub(in crate::write) struct Loan {
    pub(in crate::write) clone: Location,
    current: Vec<Location>,
    /// Those that only its earlier versions have, within its retention period.
    earlier: Vec<Location>,
}

impl Loan {
    pub(in crate::write) fn files(&self) -> impl Iterator<Item = &Location> {
        self.current.iter().chain(&self.earlier)
    }
}

/// Fails if a shallow clone would lose rows with some files or folders, unless it is among them.
/// They belong to the tables or partitions at `lenders`.
pub async fn check_unborrowed(
    storage: &Storage,
    lenders: &[Location],
    lost: &[Location],
) -> Result<()> {
    let loans = if lost.is_empty() { Vec::new() } else { loans(storage, lenders).await? };
    if loans.is_empty() {
        return Ok(());
    }
    let lost = HashSet::from_iter(lost.iter().map(Location::canonical));
    let is_lost = |place: &Location| upward(place).any(|level| lost.contains(&level));
    for Loan { clone, current, .. } in loans.iter().filter(|loan| !is_lost(&loan.clone)) {
        if let Some(file) = current.iter().find(|file| is_lost(file)) {
            return Err(Error::statement(format!(
                "the shallow clone at {clone} needs {file}, which would be gone. Delete that \
                 clone first, or give it copies of its own: CREATE OR REPLACE TABLE \
                 delta.`{clone}` DEEP CLONE delta.`{clone}`"
            )));
        }
    }
    Ok(())
}

/// Those of the clones that have left a note with some tables or partitions.
pub(in crate::write) async fn loans(storage: &Storage, lenders: &[Location]) -> Result<Vec<Loan>> {
    let places = lenders.iter().flat_map(|lender| [lender.clone(), above_keys(lender)]);
    let mut loans = Vec::new();
    for folder in HashSet::from_iter(places.map(|place| place.join(FOLDER))) {
        for note in notes(storage, &folder).await? {
            let loan = async {
                let Some(root) = clone_in(storage, &note).await? else { return Ok(None) };
                let clone = Snapshot::open(storage.clone(), root, None, "UTC").await?;
                clone.loan().await.map(Some)
            };
            loans.extend(loan.await.map_err(|cause| unreadable(&note, &cause))?);
        }
    }
    Ok(loans)
}

fn unreadable(note: &Location, cause: &Error) -> Error {
    let message = format!(
        "cannot tell which files a shallow clone needs: {cause}. If that clone is no longer \
         wanted, delete {note}"
    );
    Error::new(ErrorKind::System, message)
}

async fn notes(storage: &Storage, folder: &Location) -> Result<Vec<Location>> {
    let entries = storage.list(folder, "").await?.unwrap_or_default();
    let notes = entries.iter().filter(|entry| entry.name.ends_with(".json"));
    Ok(notes.map(|entry| folder.join(&entry.name)).collect())
}

/// `None` if there is no table where the note says.
async fn clone_in(storage: &Storage, note: &Location) -> Result<Option<Location>> {
    let bytes = match storage.read(note, FileKind::Log).await {
        Err(cause) if cause.kind == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let Note { format_version, clone } =
        serde_json::from_slice(&bytes).map_err(|cause| Error::corrupt(note, cause))?;
    if format_version > FORMAT_VERSION {
        return Err(Error::unsupported("its note has a later format version. Upgrade limno"));
    }
    let root = Location::decode(&clone)?;
    Ok(Snapshot::exists(storage, &root).await?.then_some(root))
}

impl Snapshot {
    async fn loan(&self) -> Result<Loan> {
        let clone = self.root().canonical();
        let cutoff = now_ms().saturating_sub(self.metadata().file_retention_ms()?);
        let (mut current, mut earlier) = (Vec::new(), Vec::new());
        let mut entries = Entries::new(self, None);
        while let Some(actions) = entries.next().await? {
            for action in actions {
                match action {
                    Action::Add(file) => current.extend(borrowed(&clone, &file)?),
                    Action::Remove(file) if file.deletion_timestamp > Some(cutoff) => {
                        earlier.extend(borrowed(&clone, &file)?)
                    }
                    _ => {}
                }
            }
        }
        Ok(Loan { clone, current, earlier })
    }

    /// For a table whose folder has moved, in case it is a shallow clone.
    pub async fn renew_loans(&self) -> Result<()> {
        let loan = self.loan().await?;
        leave_notes(&self.log.storage, &loan.clone, None, loan.files().cloned().collect()).await;
        Ok(())
    }
}

/// The data file of a table's entry, and that of its vector.
pub(in crate::write) fn stored_at(root: &Location, file: &FileEntry) -> Result<Vec<Location>> {
    let location = root.resolve(&file.path)?;
    let vector = file.deletion_vector.as_ref().map(|vector| vector.location(root, &location));
    Ok(vector.transpose()?.flatten().into_iter().chain([location]).collect())
}

fn borrowed(root: &Location, file: &FileEntry) -> Result<Vec<Location>> {
    let places = stored_at(root, file)?.into_iter();
    Ok(places.filter(|place| !place.is_within(root)).map(|place| place.canonical()).collect())
}

/// A source that may only be read can still be cloned, so a failure is a warning.
pub(super) async fn leave_notes(
    storage: &Storage,
    clone: &Location,
    source: Option<&Location>,
    files: Vec<Location>,
) {
    let mut lenders = HashSet::default();
    for file in files {
        if !upward(&file).any(|level| lenders.contains(&level)) {
            lenders.insert(lender_of(storage, &file, source).await);
        }
    }
    for lender in lenders {
        if let Err(cause) = leave_note(storage, clone, &lender.join(FOLDER)).await {
            storage.warnings().add(format!(
                "nothing keeps the files at {lender} for the shallow clone: {cause}. Use a DEEP \
                 CLONE if they may be deleted"
            ));
        }
    }
}

async fn leave_note(storage: &Storage, clone: &Location, folder: &Location) -> Result<()> {
    let note = Note { format_version: FORMAT_VERSION, clone: clone.to_encoded() };
    let bytes = serde_json::to_vec(&note).map_err(Error::internal)?;
    let file = folder.join(&format!("{}.json", digest(&clone.identity())));
    storage.put(&file, &bytes, IfPresent::Replace).await?;
    delete_stale(storage, folder).await.ok_or_debug("the notes of dropped clones stay");
    Ok(())
}

async fn delete_stale(storage: &Storage, folder: &Location) -> Result<()> {
    let notes = notes(storage, folder).await?;
    for (note, status) in notes.iter().zip(storage.file_statuses(&notes).await?) {
        let is_old = status.is_some_and(|status| status.modified_ms < now_ms() - STALE_MS);
        if is_old && clone_in(storage, note).await?.is_none() {
            storage.delete(note).await?;
        }
    }
    Ok(())
}

/// It need not be the `source`, which may itself be a shallow clone.
async fn lender_of(storage: &Storage, file: &Location, source: Option<&Location>) -> Location {
    for folder in Vec::from_iter(upward(file).skip(1)) {
        if Some(&folder) == source && !is_partition(&folder) {
            return folder;
        }
        for mark in TABLE_MARKS {
            let status = storage.status(&folder.join(mark)).await;
            if status.ok_or_debug("a folder is taken to be no table's").flatten().is_some() {
                return folder;
            }
        }
    }
    above_keys(&file.parent().unwrap_or_else(|| file.clone()))
}

fn above_keys(folder: &Location) -> Location {
    upward(folder).find(|level| !is_partition(level)).unwrap_or_else(|| folder.clone())
}

fn is_partition(folder: &Location) -> bool {
    folder.name().contains('=')
}

fn upward(place: &Location) -> impl Iterator<Item = Location> + use<> {
    std::iter::successors(Some(place.clone()), Location::parent)
}
