//! Writes to a Hive table.
//!
//! New rows are typed and written as a Delta table's are, but into a staging folder. New partitions
//! then enter the catalog, still empty, and one swap moves the files in. Partitions leave the
//! catalog only after it. So wherever a statement dies, the table has all old rows or all new ones.

mod alter;
mod buckets;
mod convert;
mod create;
mod directory;
mod establish;
mod form;
mod implied;
mod inferred;
mod insert;
mod load;
mod load_data;
mod partitions;
mod places;
mod relocate;
mod repair;
mod spec;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use limno_catalog::{
    Catalog, Entry, FullName, Occupant, OpenedTable, Partition, Partitions, StoredHive, gone,
};
use limno_exec::rows::Rows;
use limno_exec::table::{HiveEntry, Table};
use limno_hive::swap::{Change, Staging};
use limno_hive::{HiveTable, partition_name};
use limno_index::FileIndex;
use limno_plan::{Action, PartitionChange, Write};
use limno_resolver::Context;
use limno_storage::{ErrorKind, Location, Storage};
use limno_types::{Error, Logged, Result};

pub(super) use self::convert::convert;
pub(super) use self::create::{create, finish_creation};
pub(super) use self::directory::insert_directory;
pub(super) use self::implied::spelled_out;
pub(super) use self::places::check_new_delta;
pub(super) use self::relocate::set_location;
use crate::attempt::Gate;

const UNCHECKED: &str = "the table is taken to be still in its catalog";

/// The text of each of a partition's values. A table with no keys has one partition, with none.
type Values = Vec<String>;

/// A Hive table of the catalog that a statement changes.
pub(super) struct Target<'a> {
    context: &'a Context,
    write: &'a Write,
    gate: &'a Gate,
    table: &'a Arc<Table>,
    hive: &'a HiveTable,
    catalog: &'a dyn Catalog,
    lists: &'a dyn Partitions,
    name: &'a FullName,
    stored: &'a StoredHive,
    /// From then on, the statement must not start again after a failure.
    may_have_swapped: AtomicBool,
}

impl<'a> Target<'a> {
    pub(super) fn new(
        context: &'a Context,
        write: &'a Write,
        gate: &'a Gate,
        table: &'a Arc<Table>,
        hive: &'a HiveTable,
        HiveEntry { catalog, name, stored }: &'a HiveEntry,
    ) -> Result<Self> {
        Ok(Self {
            context,
            write,
            gate,
            table,
            hive,
            catalog: catalog.as_ref(),
            lists: catalog.require_partition_lists()?,
            name,
            stored,
            may_have_swapped: false.into(),
        })
    }

    pub(super) async fn run(self) -> Result<Option<Rows>> {
        match self.act().await {
            Err(error) => Err(self.explained(error).await),
            done => done,
        }
    }

    /// A table that was dropped or converted under a statement fails it in many ways.
    async fn explained(&self, error: Error) -> Error {
        if self.may_have_swapped.load(Relaxed) || error.kind() == ErrorKind::Conflict {
            return error;
        }
        self.check_current()
            .await
            .err()
            .filter(|lost| lost.kind() == ErrorKind::Conflict)
            .unwrap_or(error)
    }

    async fn act(&self) -> Result<Option<Rows>> {
        let only_delta = |what| self.table.delta(what).map(|_| ());
        match &self.write.action {
            Action::Insert(insert) if insert.replace_where.is_some() => {
                only_delta("REPLACE WHERE")?
            }
            Action::Insert(insert) => return self.insert(insert).await.map(Some),
            Action::LoadData(load) => self.load_data(load).await?,
            Action::Truncate => self.truncate(&Vec::new()).await?,
            Action::Alter(alteration) => self.alter(alteration).await?,
            Action::Partitions(change) if self.hive.registry().is_none() => {
                let (name, is_repair) =
                    (self.name, matches!(change, PartitionChange::Repair { .. }));
                // Its folders are its partitions already.
                if !(is_repair && self.stored.is_unlisted) {
                    return Err(Error::statement(format!(
                        "the catalog lists no partitions for {name}. See DESCRIBE"
                    )));
                }
            }
            Action::Partitions(change) => self.change_partitions(change).await?,
            Action::Delete(_) => only_delta("DELETE")?,
            Action::Update(..) => only_delta("UPDATE")?,
            Action::Merge(_) => only_delta("MERGE")?,
            _ => only_delta("this statement")?,
        }
        Ok(None)
    }

    fn opened(&self) -> OpenedTable<'a> {
        OpenedTable { name: self.name, stored: self.stored }
    }

    /// A conflict unless the name still stands for this table, with the same files to be written.
    async fn check_current(&self) -> Result<()> {
        let zone = &self.context.settings.time_zone;
        match self.catalog.entry(self.name).await? {
            Some(Entry::Hive(now))
                if now.is_same_table(self.stored)
                    && now.columns == self.stored.columns
                    && now.buckets == self.stored.buckets
                    && now.file_format(&now.layout, zone)? == *self.hive.format() =>
            {
                Ok(())
            }
            _ => Err(gone(self.name)),
        }
    }

    fn is_described_by(&self, entry: &Entry) -> bool {
        matches!(entry, Entry::Hive(now) if now.is_same_table(self.stored))
    }

    async fn has_lost_its_name(&self) -> bool {
        let entry = self.catalog.entry(self.name).await;
        entry
            .ok_or_warn(UNCHECKED)
            .is_some_and(|now| now.is_none_or(|now| !self.is_described_by(&now)))
    }

    /// A table that was renamed still has its files, and so has an external one that was dropped.
    async fn was_deleted(&self) -> bool {
        let keeps_files = |other: &Occupant| self.is_described_by(&other.entry);
        if !self.stored.files.managed || !self.has_lost_its_name().await {
            return false;
        }
        let occupants = self.catalog.occupants(self.root()).await.ok_or_warn(UNCHECKED);
        occupants.is_some_and(|all| !all.iter().any(keeps_files))
    }

    fn storage(&self) -> &Storage {
        &self.context.tables.storage
    }

    fn root(&self) -> &Location {
        self.hive.root()
    }

    fn keys(&self) -> &[String] {
        &self.stored.partitioning
    }

    fn check_writable(&self) -> Result<()> {
        let name = self.name;
        if self.stored.is_skewed {
            return Err(Error::unsupported(format!(
                "{name} has folders for skewed values, and writing to such a table"
            )));
        }
        if self.root().to_string().contains('*') {
            return Err(Error::unsupported(format!("{name} is at a glob, and writing to one")));
        }
        if self.stored.is_unlisted && !self.keys().is_empty() {
            return Err(Error::statement(format!(
                "the metastore does not list the partitions of {name}. Run MSCK REPAIR TABLE in Spark"
            )));
        }
        Ok(())
    }

    /// The swap that the statement's own will follow. If it has read the table, that was at this one.
    async fn version(&self) -> Result<u64> {
        let now = self.hive.settle().await?;
        match self.hive.version_seen().is_some_and(|seen| seen != now) {
            true => Err(self.overtaken()),
            false => Ok(now),
        }
    }

    fn overtaken(&self) -> Error {
        Error::new(ErrorKind::Conflict, format!("{} was written meanwhile", self.name))
    }

    /// The folder of each of some partitions that exist.
    async fn folders(&self, partitions: &[Values]) -> Result<Vec<Location>> {
        match self.hive.registry() {
            Some(registry) => Ok(registry
                .places(partitions)
                .await?
                .into_iter()
                .map(|place| place.location)
                .collect()),
            None => Ok(vec![self.root().clone(); partitions.len()]),
        }
    }

    async fn emptied(&self, partitions: &[Values]) -> Result<Vec<Change>> {
        let each = partitions.iter().cloned().zip(self.folders(partitions).await?);
        Ok(each
            .map(|(partition, folder)| Change {
                partition,
                folder,
                arrivals: Vec::new(),
                replaces: true,
            })
            .collect())
    }

    /// `new` are the partitions among the changes that the catalog lacks.
    async fn swap(
        &self,
        staging: &mut Staging,
        version: u64,
        changes: &[Change],
        new: &[Partition],
    ) -> Result<()> {
        let partitions = changes
            .iter()
            .map(|change| change.partition.clone())
            .filter(|values| !values.is_empty());
        let partitions = Vec::from_iter(partitions);
        self.check_folders(changes.iter().map(|change| &change.folder).collect()).await?;
        self.check_unshared(new).await?;
        self.check_current().await?;
        let prepared = staging.prepare(changes).await?;
        let folders = changes.iter().map(|change| &change.folder);
        self.check_unborrowed(folders.collect(), &prepared.removed(self.root())?).await?;
        self.gate.pass()?;
        self.lists.forget_statistics(self.opened(), &partitions).await?;
        if !new.is_empty() {
            self.lists.add_partitions(self.opened(), new).await?;
        }
        // A table that is made in this folder from here on takes the swap's number.
        self.check_current().await?;
        self.may_have_swapped.store(true, Relaxed);
        if !staging.swap(version, prepared, self.was_deleted()).await? {
            return Err(self.overtaken());
        }
        let filled = changes.iter().filter(|change| !change.arrivals.is_empty());
        let filled =
            filled.map(|change| Partition::new(change.partition.clone(), change.folder.clone()));
        let filled = filled.filter(|partition| !partition.values.is_empty()).collect();
        let recorded = async {
            self.keep_listed(filled).await?;
            self.lists.recount_sizes(self.opened(), &partitions).await
        };
        self.after_swap(recorded.await).await
    }

    /// The rows are in place, so a failure must not make the statement start again. If the table has
    /// been dropped or converted since, there is nothing left to record.
    async fn after_swap(&self, recorded: Result<()>) -> Result<()> {
        let Err(cause) = recorded else { return Ok(()) };
        if self.has_lost_its_name().await {
            tracing::debug!(%cause, "a write is not recorded, since its table has left the catalog");
            return Ok(());
        }
        let message = format!(
            "the rows are written, but the catalog may not be up to date: {}",
            cause.message()
        );
        Err(Error::new(ErrorKind::System, message))
    }

    /// A rival that emptied a partition drops it after its swap, and so perhaps after ours. Each of
    /// the two then looks at the other's work, and at least one of them sees it.
    async fn keep_listed(&self, mut filled: Vec<Partition>) -> Result<()> {
        if filled.is_empty() {
            return Ok(());
        }
        let wanted = Vec::from_iter(filled.iter().map(|partition| partition.values.clone()));
        let listed = self.lists.partitions(self.opened(), &wanted).await?;
        let listed =
            HashSet::<Values>::from_iter(listed.into_iter().map(|partition| partition.values));
        filled.retain(|partition| !listed.contains(&partition.values));
        if filled.is_empty() {
            Ok(())
        } else {
            self.lists.add_partitions(self.opened(), &filled).await
        }
    }
}

/// A partition in its usual folder.
fn usual(table: &StoredHive, root: &Location, values: Values) -> Partition {
    // Hive has the names of columns in lower case.
    let spelled =
        |key: &String| if table.is_data_source { key.clone() } else { key.to_lowercase() };
    let name = partition_name(&Vec::from_iter(table.partitioning.iter().map(spelled)), &values);
    Partition::new(values, if name.is_empty() { root.clone() } else { root.join(&name) })
}
