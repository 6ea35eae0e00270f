//! The files that one run loads, and their rows.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::files::ReadOptions;
use limno_exec::relation::Relation;
use limno_exec::tables::Tables;
use limno_hive::{KeyedFile, StoredFile};
use limno_plan::{CopyInto, FileChoice};
use limno_resolver::Surroundings;
use limno_storage::{ErrorKind, FileStatus, Location, Storage, Warnings, threads};
use limno_types::{Error, Result, class, counted};

use super::columns::Fit;
use super::digests::Digest;
use super::listing::Listing;
use super::options::Options;
use super::state::State;
use crate::attempt::Job;

/// Of the files that are passed over, so many are named.
const MOST_WARNINGS: usize = 10;

pub(super) struct Source {
    root: Location,
    /// In the order of their paths.
    files: Vec<Found>,
    pub(super) corrupt_files: u64,
}

struct Found {
    keyed: KeyedFile,
    /// Unless the table has had the file, and `force` loads it again.
    new_digest: Option<Digest>,
}

/// A file whose name is wanted.
struct Named {
    location: Location,
    folders: Arc<[String]>,
    new_digest: Option<Digest>,
}

/// Tells of the files that are passed over. None is remembered, so each is tried again next time.
struct Omissions<'a> {
    warnings: &'a Warnings,
    count: usize,
}

impl Source {
    pub(super) async fn find(
        job: &Job<'_>,
        copy: &CopyInto,
        options: &Options,
        state: &State,
    ) -> Result<Self> {
        let storage = &job.context.tables.storage;
        let mut omissions = Omissions { warnings: storage.warnings(), count: 0 };
        let listing = Listing::of(storage, copy, options).await?;
        let loaded = state.find(job, &listing.files).await?;
        let mut named = Vec::new();
        for (position, file) in listing.files.iter().enumerate() {
            let new_digest = Some(file.digest).filter(|_| !loaded.contains(position as u64));
            if (new_digest.is_some() || options.forces)
                && let Some((location, folders)) = listing.place(file)
            {
                named.push(Named { location, folders, new_digest });
            }
        }
        let Listing { root, is_spelled_out, .. } = { listing };
        named.sort_by_cached_key(|file| file.location.path().as_os_str().to_owned());
        named.retain(|file| is_spelled_out || omissions.is_data(&file.location, copy, options));

        let locations = Vec::from_iter(named.iter().map(|file| file.location.clone()));
        let mut source = Self { root, files: Vec::new(), corrupt_files: 0 };
        for (file, status) in named.into_iter().zip(storage.file_statuses(&locations).await?) {
            match status.filter(|status| !status.is_folder) {
                Some(status) => source.add(file, status, options),
                None if is_spelled_out && !options.skips_missing_files => {
                    let message = format!("there is no file {}. Check FILES", file.location);
                    return Err(Error::of(class::PATH_NOT_FOUND, message));
                }
                None => {
                    omissions.add(format!("{} was not found, and is not loaded", file.location))
                }
            }
        }
        if options.skips_corrupt_files {
            source.leave_out_corrupt(job, options, &mut omissions).await?;
        }
        omissions.finish();
        Ok(source)
    }

    /// An empty file may be one that is about to be written, so it waits.
    fn add(&mut self, file: Named, status: FileStatus, options: &Options) {
        let FileStatus { size, modified_ms, .. } = status;
        if size > 0 && options.modified.contains(&modified_ms.saturating_mul(1000)) {
            let Named { location, folders, new_digest } = file;
            let keyed = KeyedFile { file: StoredFile { location, size, modified_ms }, folders };
            self.files.push(Found { keyed, new_digest });
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.files.len() as u64
    }

    pub(super) fn into_new_digests(self) -> Vec<Digest> {
        self.files.into_iter().filter_map(|file| file.new_digest).collect()
    }

    /// What the statement selects from the files. `None` if they have not even columns.
    pub(super) async fn rows(
        &self,
        job: &Job<'_>,
        copy: &CopyInto,
        options: &Options,
        fit: &Fit,
    ) -> Result<Option<Relation>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let (tables, path) = (&job.context.tables, self.root.to_string());
        let keyed = Vec::from_iter(self.files.iter().map(|file| file.keyed.clone()));
        let destination = copy.query.is_none().then(|| fit.destination(job));
        let reading = options.reading.only(&self.root, &keyed, job.transaction.schema())?;
        let files = match tables.files(&path, &reading, destination.as_ref()).await {
            // The files are there, and hold only blank lines.
            Err(error) if error.kind() == ErrorKind::NotFound && self.exists(job).await? => None,
            opened => Some(opened?).filter(|files| !files.names.is_empty()),
        };
        let Some(files) = files else {
            tables.storage.warnings().add(format!("the new files in {path} hold no rows"));
            return Ok(None);
        };
        destination.iter().try_for_each(|into| into.refuse_assumed_header(&files))?;
        let Some(query) = copy.query.as_deref() else { return Ok(Some(files)) };
        job.context.plan_in(query, &Surroundings::copying(files)).await.map(Some)
    }

    async fn exists(&self, job: &Job<'_>) -> Result<bool> {
        let locations = Vec::from_iter(self.files.iter().map(|it| it.keyed.file.location.clone()));
        Ok(job.context.tables.storage.file_statuses(&locations).await?.iter().all(Option::is_some))
    }

    /// Reads each file through on its own, so that none is loaded in part.
    async fn leave_out_corrupt(
        &mut self,
        job: &Job<'_>,
        options: &Options,
        omissions: &mut Omissions<'_>,
    ) -> Result<()> {
        let (root, files) = (&self.root, std::mem::take(&mut self.files));
        let trials = stream::iter(files).map(|file| async move {
            let alone = std::slice::from_ref(&file.keyed);
            let reading = options.reading.only(root, alone, job.transaction.schema())?;
            Ok::<_, Error>((read_through(job, root, &reading).await.err(), file))
        });
        let mut trials = trials.buffered(threads()).boxed();
        while let Some((failure, file)) = trials.try_next().await? {
            match failure {
                Some(error) if error.kind() == ErrorKind::Corrupt => {
                    self.corrupt_files += 1;
                    let location = file.keyed.file.location;
                    omissions.add(format!("{location} is skipped as corrupt: {}", error.message()));
                }
                Some(error) if error.kind() == ErrorKind::System => return Err(error),
                // The load reads it as the table's types, and reports what is wrong then.
                _ => self.files.push(file),
            }
        }
        Ok(())
    }
}

async fn read_through(job: &Job<'_>, root: &Location, reading: &ReadOptions) -> Result<()> {
    // Its own storage keeps this reading out of the statement's warnings and counts.
    let storage = Storage::within(job.context.tables.storage.memory_limit());
    let tables = Tables::new(storage, job.context.settings.clone());
    let rows = tables.files(&root.to_string(), reading, None).await?;
    let (_, mut batches) = job.context.stream(rows).await?;
    while batches.try_next().await?.is_some() {}
    Ok(())
}

impl Omissions<'_> {
    fn add(&mut self, message: String) {
        self.count += 1;
        if self.count <= MOST_WARNINGS {
            self.warnings.add(message);
        }
    }

    /// False for a README, a download that is under way, or a file of another format.
    fn is_data(&mut self, file: &Location, copy: &CopyInto, options: &Options) -> bool {
        let pattern = match &copy.choice {
            FileChoice::Pattern(pattern) => pattern,
            FileChoice::All | FileChoice::Named(_) => &copy.path,
        };
        let reasons = Warnings::default();
        let is_data = options.name_filter.is_some()
            || options.reading.takes(file, pattern, &copy.format.value, &reasons);
        reasons.all().into_iter().for_each(|reason| self.add(reason));
        is_data
    }

    fn finish(self) {
        if self.count > MOST_WARNINGS {
            let more = counted(self.count - MOST_WARNINGS, "more file");
            self.warnings.add(format!("COPY INTO passed over {more} for such reasons"));
        }
    }
}
