//! TRUNCATE, and ALTER TABLE's ADD, DROP and RENAME of partitions.

use std::collections::HashSet;
use std::sync::Arc;

use limno_catalog::Partition;
use limno_hive::swap::{Change, Staging, Stragglers, announce_unlisting, fence, forget_unlistings};
use limno_hive::{all_files, data_files, hadoop_location, partition_name};
use limno_plan::{PartitionChange, PartitionSpec};
use limno_storage::{ErrorKind, Location};
use limno_types::{Error, Result, class};

use super::spec::Spec;
use super::{Target, Values, usual};

impl Target<'_> {
    pub(super) async fn change_partitions(&self, change: &PartitionChange) -> Result<()> {
        match change {
            PartitionChange::Add { partitions, if_not_exists } => {
                self.add(partitions, *if_not_exists).await
            }
            PartitionChange::Drop { partitions, if_exists } => {
                self.drop(partitions, *if_exists || self.context.settings.drops_missing()).await
            }
            PartitionChange::Rename(from, to) => self.rename(from, to).await,
            PartitionChange::Truncate(spec) => self.truncate(spec).await,
            PartitionChange::SetLocation(spec, path) => self.relocate_partition(spec, path).await,
            PartitionChange::Repair { adds, drops } => self.repair(*adds, *drops).await,
        }
    }

    /// A path that is not absolute is in the table's folder.
    pub(super) fn folder_at(&self, path: &str) -> Result<Location> {
        Ok(match path.starts_with('/') || path.contains(":/") {
            true => hadoop_location(path)?,
            false => hadoop_location(&format!("{}/{path}", self.root()))?,
        })
    }

    pub(super) fn missing(&self, spec: &Spec) -> Error {
        let message =
            format!("{} has no partition {}. See SHOW PARTITIONS", self.name, self.shown(spec));
        Error::new(ErrorKind::NotFound, message).classed(class::PARTITIONS_NOT_FOUND)
    }

    fn taken(&self, values: &Values, remedy: &str) -> Error {
        Error::of(
            class::PARTITIONS_ALREADY_EXIST,
            format!(
                "{} already has the partition {}. {remedy}",
                self.name,
                partition_name(self.keys(), values)
            ),
        )
    }

    async fn add(
        &self,
        partitions: &[(PartitionSpec, Option<String>)],
        if_not_exists: bool,
    ) -> Result<()> {
        self.version().await?;
        let (existing, mut new) = (self.existing().await?, Vec::<Partition>::new());
        for (spec, location) in partitions {
            let values = self.whole_spec(spec).await?;
            if existing.0.contains_key(&values)
                || new.iter().any(|partition| partition.values == values)
            {
                match if_not_exists {
                    true => continue,
                    false => return Err(self.taken(&values, "Use ADD IF NOT EXISTS")),
                }
            }
            new.push(match location.as_deref() {
                None => usual(self.stored, self.root(), values),
                Some(path) => Partition::new(values, self.folder_at(path)?),
            });
        }
        self.check_unshared(&new).await?;
        self.check_new_folders(&new).await?;
        for partition in &new {
            self.storage().claim_folder(&partition.location).await?;
        }
        self.gate.pass()?;
        self.lists.forget_statistics(self.opened(), &[]).await?;
        self.lists.add_partitions(self.opened(), &new).await
    }

    async fn drop(&self, specs: &[PartitionSpec], if_exists: bool) -> Result<()> {
        self.version().await?;
        let (existing, mut dropped) = (self.existing().await?, Vec::new());
        for spec in specs {
            let spec = self.spec(spec).await?;
            match existing.matching(&spec) {
                found if found.is_empty() && !if_exists => return Err(self.missing(&spec)),
                found => dropped.extend(found),
            }
        }
        dropped.sort();
        dropped.dedup();
        let is_managed = self.stored.files.managed;
        let stragglers = match is_managed {
            true => self.before_deleting(&dropped).await?,
            false => Stragglers::default(),
        };
        self.gate.pass()?;
        forget_unlistings(self.storage(), self.root()).await?;
        self.lists.forget_statistics(self.opened(), &[]).await?;
        let folders = self.lists.drop_partitions(self.opened(), &dropped, is_managed).await?;
        if !folders.is_empty() {
            self.hold_off_writers().await?;
        }
        self.context.tables.delete_folders(folders.clone()).await?;
        stragglers.bury(self.storage(), self.root()).await?;
        self.delete_empty(folders).await;
        Ok(())
    }

    async fn before_deleting(&self, partitions: &[Values]) -> Result<Stragglers> {
        self.hold_off_writers().await?;
        let inside = self
            .folders(partitions)
            .await?
            .into_iter()
            .filter(|folder| folder.is_within(self.root()));
        let inside = Vec::from_iter(inside);
        self.check_unborrowed(Vec::new(), &inside).await?;
        let inside = HashSet::<Location>::from_iter(inside);
        let is_deleted = |file: &Location| file.parent().is_some_and(|up| inside.contains(&up));
        Ok(Stragglers::find(self.storage(), self.root(), is_deleted).await?)
    }

    /// Makes them start again, as a conversion must that has listed files which are about to be deleted.
    pub(super) async fn hold_off_writers(&self) -> Result<()> {
        fence(self.storage(), self.root(), self.hive.registry().map(Arc::as_ref)).await?;
        Ok(self.hive.settle().await.map(drop)?)
    }

    /// For partitions whose files a swap has taken away.
    pub(super) async fn drop_emptied(&self, partitions: &[Values]) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let finish = async {
            // A rival may refill one, before it leaves the catalog or just as it does.
            let listed = self.lists.partitions(self.opened(), partitions).await?;
            let (_, dropped) = self.filled_and_empty(listed).await?;
            let values = Vec::from_iter(dropped.iter().map(|empty| empty.values.clone()));
            let named = dropped.iter().map(|empty| (empty.values.clone(), empty.location.clone()));
            let (storage, id) = (self.storage(), self.stored.id.as_deref());
            let note = announce_unlisting(storage, self.root(), id, named.collect()).await?;
            self.lists.drop_partitions(self.opened(), &values, false).await?;
            // One that has not swapped yet takes its partition to be listed.
            self.hold_off_writers().await?;
            let (refilled, dropped) = self.filled_and_empty(dropped).await?;
            self.keep_listed(refilled).await?;
            storage.delete(&note).await?;
            self.delete_empty(dropped.into_iter().map(|partition| partition.location).collect())
                .await;
            Ok(())
        };
        self.after_swap(finish.await).await
    }

    async fn filled_and_empty(
        &self,
        all: Vec<Partition>,
    ) -> Result<(Vec<Partition>, Vec<Partition>)> {
        let (mut filled, mut empty) = (Vec::new(), Vec::new());
        for partition in all {
            match data_files(self.storage(), &partition.location).await?.is_empty() {
                true => empty.push(partition),
                false => filled.push(partition),
            }
        }
        Ok((filled, empty))
    }

    /// With the folders above them, up to the table's.
    async fn delete_empty(&self, folders: Vec<Location>) {
        for folder in folders {
            let mut next = Some(folder);
            while let Some(level) =
                next.filter(|level| level != self.root() && level.is_within(self.root()))
            {
                self.storage().delete_if_empty(&level).await;
                next = level.parent();
            }
        }
    }

    /// As in Hive, a managed table's files move to the new name's folder.
    async fn rename(&self, from: &PartitionSpec, to: &PartitionSpec) -> Result<()> {
        let (from, to) = (self.whole_spec(from).await?, self.whole_spec(to).await?);
        let (version, existing) = (self.version().await?, self.existing().await?);
        let spec = Spec(from.into_iter().map(Some).collect());
        let old = existing.matching(&spec);
        if existing.0.contains_key(&to) {
            return Err(self.taken(&to, "Drop it first"));
        }
        let (first, folders) =
            (old.first().ok_or_else(|| self.missing(&spec))?, self.folders(&old).await?);
        if !self.stored.files.managed || !folders.iter().all(|folder| folder.is_within(self.root()))
        {
            self.gate.pass()?;
            forget_unlistings(self.storage(), self.root()).await?;
            return match old.len() {
                1 => self.lists.rename_partition(self.opened(), first, &to).await,
                _ => Err(Error::unsupported(
                    "renaming a partition that is listed under two spellings",
                )),
            };
        }
        self.check_writable()?;
        let (new, mut arrivals) = (usual(self.stored, self.root(), to), Vec::new());
        if !data_files(self.storage(), &new.location).await?.is_empty() {
            let message = format!("{} holds files already. Move them away first", new.location);
            return Err(Error::statement(message));
        }
        for folder in self.writable_folders(&old).await? {
            arrivals.extend(
                all_files(self.storage(), &folder).await?.into_iter().map(|file| file.location),
            );
        }
        let change = Change {
            partition: new.values.clone(),
            folder: new.location.clone(),
            arrivals,
            replaces: false,
        };
        self.swap_alone(version, &[change], &[new]).await?;
        self.drop_emptied(&old).await
    }

    pub(super) async fn truncate(&self, spec: &PartitionSpec) -> Result<()> {
        self.check_writable()?;
        let purges = self
            .stored
            .properties
            .get("external.table.purge")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        if !self.stored.files.managed && !purges {
            return Err(Error::statement(format!(
                "{} is an external table, which TRUNCATE does not empty. Use INSERT OVERWRITE with no \
                 rows, or set the table property 'external.table.purge' = 'true'",
                self.name
            )));
        }
        let (spec, version) = (self.spec(spec).await?, self.version().await?);
        let chosen = self.existing().await?.matching(&spec);
        if chosen.is_empty() && spec.whole().is_some() {
            return Err(self.missing(&spec));
        }
        self.swap_alone(version, &self.emptied(&chosen).await?, &[]).await
    }

    /// A swap with no new rows.
    pub(super) async fn swap_alone(
        &self,
        version: u64,
        changes: &[Change],
        new: &[Partition],
    ) -> Result<()> {
        let mut staging = Staging::new(self.storage(), self.root());
        let outcome = self.swap(&mut staging, version, changes, new).await;
        staging.end().await;
        outcome
    }
}
