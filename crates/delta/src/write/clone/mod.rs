//! Makes a table's next version like a version of another table.
//!
//! `definition` takes over the columns, properties and protocol. This file compares the two tables'
//! files, so that what an earlier clone brought stays as it is, and `copies` brings the rest.
//! `loans` keeps the files of a shallow clone from being deleted.

mod copies;
mod definition;
mod loans;

use foldhash::{HashMap, HashSet};
use limno_index::{FileIndex, require_files};
use limno_storage::{Error, Location, Result};

use self::copies::copy_mark;
pub(super) use self::copies::mark_of;
pub use self::loans::check_unborrowed;
pub(super) use self::loans::{loans, stored_at};
use super::Transaction;
use super::data::to_uri;
use crate::log::{Action, AppVersion, Domain, FileEntry};
use crate::purges::Purge;
use crate::replay::{Entries, file_key};
use crate::snapshot::CLUSTERING_DOMAIN;
use crate::{Metadata, Protocol, Snapshot};

/// The version of a table that is to be cloned.
pub struct Original {
    root: Location,
    /// Tells its files from those of any other table that have the same names.
    identity: String,
    protocol: Protocol,
    metadata: Metadata,
    files: Vec<FileEntry>,
    apps: Vec<AppVersion>,
    /// By physical names, and as the log has them.
    clustering: Option<(Vec<Vec<String>>, Domain)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The clone reads the original's files.
    Shallow,
    /// It has copies of them.
    Deep,
}

/// Numbers of data files, each with their bytes.
pub struct Cloned {
    pub source: (u64, u64),
    pub removed: (u64, u64),
    pub copied: (u64, u64),
}

/// A file of the original, and the entry for it that the clone has already.
struct Pair<'a> {
    file: &'a FileEntry,
    location: Location,
    held: Option<FileEntry>,
}

impl Original {
    pub async fn of(table: &Snapshot) -> Result<Self> {
        table.protocol().check_writable(table.root())?;
        let (metadata, root) = (table.metadata().clone(), table.root().clone());
        let (mut files, mut apps, mut clustering) = (Vec::new(), Vec::new(), None);
        let mut entries = Entries::new(table, None);
        while let Some(actions) = entries.next().await? {
            for action in actions {
                match action {
                    Action::Add(file) => files.push(file),
                    // A purge is told by versions of the original's log.
                    Action::Txn(app) if Purge::of(&app).is_none() && app.is_kept(&metadata)? => {
                        apps.push(app)
                    }
                    Action::DomainMetadata(it) if it.domain == CLUSTERING_DOMAIN && !it.removed => {
                        clustering = Some((table.clustering_paths().await?, it))
                    }
                    _ => {}
                }
            }
        }
        // The replay gives the newest first, and a clone's rows should come in the same order.
        files.reverse();
        let identity = metadata.id.clone().unwrap_or_else(|| root.to_uri());
        let protocol = table.protocol().clone();
        Ok(Self { root, identity, protocol, metadata, files, apps, clustering })
    }

    /// Parquet files that have no log, from a transaction that would give them one.
    pub fn of_files(described: Transaction) -> Result<Self> {
        let Transaction { log, protocol, metadata, added: mut files, .. } = described;
        let (mut root, mut seen) = (log.root, HashSet::default());
        // The path was that of one file.
        if let ([file], Some(folder)) = (files.as_mut_slice(), root.parent())
            && file.path.is_empty()
        {
            (file.path, root) = (to_uri(root.name()), folder);
        }
        if let Some(twice) = files.iter().find(|file| !seen.insert(&file.path)) {
            return Err(Error::statement(format!(
                "{} is in two partitions, and a Delta table has each file once. Drop one of them",
                root.resolve(&twice.path)?
            )));
        }
        let (identity, apps) = (root.to_uri(), Vec::new());
        Ok(Self { root, identity, protocol, metadata, files, apps, clustering: None })
    }

    /// Fails if one of its files has been deleted.
    async fn require_files(&self, by: &Transaction) -> Result<()> {
        let files = self.files.iter().map(|file| (&*file.path, file.deletion_vector.as_ref()));
        require_files(&by.log.storage, &self.root, files.collect()).await
    }
}

impl Transaction {
    /// Gives the table the original's rows in place of its own. `is_earlier` says that the original
    /// may not be its table's newest version, so that VACUUM may have taken files of it.
    pub async fn clone_rows(
        &mut self,
        original: &Original,
        depth: Depth,
        is_earlier: bool,
    ) -> Result<Cloned> {
        let live = match &self.base {
            Some(base) => base.live_entries().await?,
            None => Vec::new(),
        };
        let pairs = self.pair_up(original, live, depth).await?;
        let is_revived = |pair: &Pair| pair.held.is_none() && self.holds(&pair.location);
        if depth == Depth::Shallow && (is_earlier || pairs.iter().any(is_revived)) {
            original.require_files(self).await?;
        }
        let copied = self.bring_files(original, pairs, depth).await?;
        if depth == Depth::Shallow {
            self.borrow_from(original).await?;
        } else {
            // With these, a stream that wrote to the original can go on in the clone.
            self.inherited_apps.clone_from(&original.apps);
        }
        self.read_whole_table();
        let (tally, sizes) = (self.tally(), original.files.iter().map(FileEntry::bytes));
        Ok(Cloned {
            source: (original.files.len() as u64, sizes.fold(0, u64::saturating_add)),
            removed: (tally.removed_files, tally.removed_bytes),
            copied,
        })
    }

    async fn borrow_from(&self, original: &Original) -> Result<()> {
        let (clone, mut files) = (self.log.root.canonical(), Vec::new());
        for file in &original.files {
            files.extend(loans::stored_at(&original.root, file)?.iter().map(Location::canonical));
        }
        files.retain(|file| !file.is_within(&clone));
        let source = original.root.canonical();
        loans::leave_notes(&self.log.storage, &clone, Some(&source), files).await;
        Ok(())
    }

    /// Removes the live files that stand for none of the original's.
    async fn pair_up<'a>(
        &mut self,
        original: &'a Original,
        live: Vec<FileEntry>,
        depth: Depth,
    ) -> Result<Vec<Pair<'a>>> {
        let (root, mut own_copies) = (&self.log.root, HashMap::default());
        let key = |file: &FileEntry| file_key(root, &file.path, None).into_owned();
        for file in &live {
            if let Some(mark) = mark_of(file).filter(|_| depth == Depth::Deep)
                && self.holds(&root.resolve(&file.path)?)
            {
                own_copies.insert(mark.to_owned(), key(file));
            }
        }
        let mut live = HashMap::from_iter(live.into_iter().map(|file| (key(&file), file)));
        let mut pairs = Vec::new();
        for file in &original.files {
            let location = original.root.resolve(&file.path)?;
            let held_as = match depth == Depth::Shallow || self.holds(&location) {
                true => Some(location.relative_to(root)),
                false => own_copies.remove(&copy_mark(original, file)),
            };
            pairs.push(Pair { file, location, held: held_as.and_then(|key| live.remove(&key)) });
        }
        self.removed.extend(live.into_values());
        self.removed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        match depth {
            Depth::Shallow => pairs.iter().try_for_each(Pair::check_unchanged)?,
            Depth::Deep => self.remove_spoilt_copies(&mut pairs).await?,
        }
        Ok(pairs)
    }

    /// A copy that is missing, is cut short or has changed partitions is made again.
    async fn remove_spoilt_copies(&mut self, pairs: &mut [Pair<'_>]) -> Result<()> {
        let held = pairs.iter().filter_map(|pair| pair.held.as_ref());
        let places = held.map(|file| self.log.root.resolve(&file.path));
        let statuses = self.log.storage.file_statuses(&places.collect::<Result<Vec<_>>>()?).await?;
        for (pair, status) in pairs.iter_mut().filter(|pair| pair.held.is_some()).zip(statuses) {
            self.removed.extend(pair.held.take_if(|held| {
                status.is_none_or(|status| status.size != held.bytes())
                    || held.partition_values != pair.file.partition_values
            }));
        }
        Ok(())
    }

    fn holds(&self, file: &Location) -> bool {
        file.is_within(&self.log.root)
    }
}

impl Pair<'_> {
    /// One commit cannot both remove a file and add it.
    fn check_unchanged(&self) -> Result<()> {
        let Self { file, location, held: Some(held) } = self else { return Ok(()) };
        if (held.size, &held.partition_values) == (file.size, &file.partition_values) {
            return Ok(());
        }
        Err(Error::statement(format!(
            "{location} has changed its size or its partition since the last clone. TRUNCATE the \
             clone first, or make it a DEEP CLONE"
        )))
    }
}

/// How the log of the table at `root` names a file: by a relative path if it can.
pub(super) fn logged_path(file: &Location, root: &Location) -> String {
    match file.to_uri().split_once(':') {
        Some((scheme, rest)) if !file.is_within(root) => {
            let start =
                rest.strip_prefix("//").map_or(0, |address| 2 + address.find('/').unwrap_or(0));
            let (address, path) = rest.split_at_checked(start).unwrap_or(("", rest));
            format!("{scheme}:{address}{}", in_java_spelling(path))
        }
        _ => to_uri(&file.relative_to(root)),
    }
}

/// Spark compares an absolute path with its own spelling of it, as text, and cannot write deletion
/// vectors for a file if they differ. So this escapes just what `java.net.URI` does.
fn in_java_spelling(path: &str) -> String {
    let is_kept = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || "/_-!.~'()*,;:$&+=@".contains(c),
        false => !c.is_control() && !c.is_whitespace(),
    };
    let spelled = |c: char| if is_kept(c) { c.to_string() } else { to_uri(&c.to_string()) };
    path.chars().map(spelled).collect()
}
