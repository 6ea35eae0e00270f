//! TRUNCATE, and ALTER TABLE's ADD, DROP and RENAME of partitions.

use limno_hive::swap::{Change, Staging};
use limno_hive::{data_files, hadoop_location, partition_name};
use limno_storage::ErrorKind;

use super::spec::Spec;
use super::{Target, Values, after_swap, usual};
use crate::catalog::Partition;
use crate::commands::delete_folders;
use crate::error::{Error, Result};
use crate::sql::{PartitionChange, PartitionSpec};
use crate::writes::create::check_outside_warehouse;

impl Target<'_> {
    pub(super) async fn change_partitions(&self, change: &PartitionChange) -> Result<()> {
        match change {
            PartitionChange::Add { partitions, if_not_exists } => {
                self.add(partitions, *if_not_exists).await
            }
            PartitionChange::Drop { partitions, if_exists } => {
                self.drop(partitions, *if_exists).await
            }
            PartitionChange::Rename(from, to) => self.rename(from, to).await,
            PartitionChange::Truncate(spec) => self.truncate(spec).await,
            PartitionChange::Repair { adds, drops } => self.repair(*adds, *drops).await,
        }
    }

    fn missing(&self, spec: &Spec) -> Error {
        let message =
            format!("{} has no partition {}. See SHOW PARTITIONS", self.name, self.shown(spec));
        Error::new(ErrorKind::NotFound, message)
    }

    fn taken(&self, values: &Values, remedy: &str) -> Error {
        Error::statement(format!(
            "{} already has the partition {}. {remedy}",
            self.name,
            partition_name(self.keys(), values)
        ))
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
            if existing.0.contains_key(&values) || new.iter().any(|own| own.values == values) {
                match if_not_exists {
                    true => continue,
                    false => return Err(self.taken(&values, "Use ADD IF NOT EXISTS")),
                }
            }
            new.push(match location.as_deref() {
                None => usual(self.stored, self.root(), values),
                Some(own) if own.starts_with('/') || own.contains(":/") => {
                    Partition::new(values, hadoop_location(own)?)
                }
                Some(own) => {
                    Partition::new(values, hadoop_location(&format!("{}/{own}", self.root()))?)
                }
            });
        }
        self.check_unshared(&new).await?;
        for own in &new {
            check_outside_warehouse(self.context, &own.location)?;
            self.storage().claim_folder(&own.location).await?;
        }
        self.gate.pass()?;
        self.catalog().forget_statistics(self.name, self.keys(), &[])?;
        self.catalog().add_partitions(self.name, &new)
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
        self.gate.pass()?;
        self.catalog().forget_statistics(self.name, self.keys(), &[])?;
        let folders = self.catalog().drop_partitions(
            self.name,
            self.keys(),
            &dropped,
            self.stored.files.managed,
        )?;
        delete_folders(self.context, folders.clone()).await?;
        self.delete_empty(folders).await;
        Ok(())
    }

    /// For partitions whose files a swap has taken away.
    pub(super) async fn drop_emptied(&self, partitions: &[Values]) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let finish = async {
            let dropped = self.catalog().partitions(self.name, self.keys(), partitions)?;
            self.catalog().drop_partitions(self.name, self.keys(), partitions, false)?;
            let mut refilled = Vec::new();
            for own in &dropped {
                if !data_files(self.storage(), &own.location).await?.is_empty() {
                    refilled.push(own.clone());
                }
            }
            self.keep_listed(refilled)?;
            self.delete_empty(dropped.into_iter().map(|own| own.location).collect()).await;
            Ok(())
        };
        finish.await.map_err(after_swap)
    }

    /// With the folders above them, up to the table's.
    async fn delete_empty(&self, folders: Vec<limno_storage::Location>) {
        for folder in folders {
            let mut next = Some(folder);
            while let Some(own) =
                next.filter(|own| own != self.root() && own.is_within(self.root()))
            {
                self.storage().delete_if_empty(&own).await;
                next = own.parent();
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
            (old.first().ok_or_else(|| self.missing(&spec))?, self.folders(&old)?);
        if !self.stored.files.managed || !folders.iter().all(|own| own.is_within(self.root())) {
            self.gate.pass()?;
            return match old.len() {
                1 => self.catalog().rename_partition(self.name, self.keys(), first, &to),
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
        for folder in self.writable_folders(&old)? {
            arrivals.extend(
                data_files(self.storage(), &folder).await?.into_iter().map(|file| file.location),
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
            .is_some_and(|own| own.eq_ignore_ascii_case("true"));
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
        self.swap_alone(version, &self.emptied(&chosen)?, &[]).await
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
