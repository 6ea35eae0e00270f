//! The record of one swap. Users' tables may hold one, so a change to it needs a new version.

use std::collections::HashMap;

use limno_storage::{Error, Location, Result, Storage};
use limno_types::Logged;
use serde::{Deserialize, Serialize};

use super::{Change, FOLDER, LOG_FOLDER};
use crate::folder::{each, replaced_files};
use crate::names::moved_name;
use crate::{Registry, hadoop_location};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Journal {
    format_version: u64,
    /// The name of the staging folder.
    pub(super) staging: String,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    partition: Vec<String>,
    /// Relative to the table's folder, unless `outside`.
    folder: String,
    pub(super) outside: bool,
    /// The size and time of each file, by its path below `folder`. Hive uses names again, and a file
    /// that has changed is no longer the one that was to go.
    pub(super) remove: HashMap<String, (u64, i64)>,
    /// Paths below the table's folder, each with its new name.
    pub(super) add: Vec<(String, String)>,
}

impl Step {
    fn at(root: &Location, partition: Vec<String>, folder: &Location) -> Self {
        let below = folder.relative_to(root);
        let outside = !folder.is_within(root) || below.split('/').any(|name| name == "..");
        let folder = if outside { folder.to_uri() } else { below };
        Self { partition, folder, outside, remove: HashMap::new(), add: Vec::new() }
    }

    pub(super) fn folder(&self, root: &Location) -> Result<Location> {
        match self.folder.as_str() {
            address if self.outside => hadoop_location(address),
            "" => Ok(root.clone()),
            relative => Ok(root.join(relative)),
        }
    }

    /// Whether it brings the first commit of a Delta log, and then perhaps its checksum.
    pub(super) fn makes_log(&self) -> bool {
        self.folder == LOG_FOLDER
    }

    /// Reading a table must not be a way to have files deleted elsewhere.
    async fn is_within_table(
        &self,
        root: &Location,
        registry: Option<&dyn Registry>,
    ) -> Result<bool> {
        Ok(match (self.outside, registry) {
            (false, _) => self.folder.is_empty() || stays_within(&self.folder),
            (true, Some(registry)) if !self.partition.is_empty() => {
                let folder = self.folder(root)?;
                let places = registry.places(std::slice::from_ref(&self.partition)).await?;
                places.iter().any(|place| place.location == folder)
            }
            (true, _) => false,
        })
    }

    /// Where each new file is, and where it goes.
    pub(super) fn moves(&self, root: &Location) -> Result<Vec<(Location, Location)>> {
        let folder = self.folder(root)?;
        Ok(self.add.iter().map(|(from, name)| (root.join(from), folder.join(name))).collect())
    }
}

fn is_plain(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/')
}

fn stays_within(path: &str) -> bool {
    path.split('/').all(is_plain)
}

impl Journal {
    pub(super) async fn plan(
        storage: &Storage,
        root: &Location,
        staging: &Location,
        changes: &[Change],
    ) -> Result<Self> {
        let shared = (storage.clone(), root.clone());
        let step = move |change: Change| {
            let (storage, root) = shared.clone();
            async move { plan_step(&storage, &root, change).await }
        };
        let steps = each(root, changes.to_vec(), step).await?;
        Ok(Self { format_version: FORMAT_VERSION, staging: staging.name().to_owned(), steps })
    }

    /// One that changes nothing, and has the id of a table in place of a staging folder.
    pub(super) fn naming(
        root: &Location,
        id: &str,
        partitions: Vec<(Vec<String>, Location)>,
    ) -> Self {
        let steps = partitions.into_iter().map(|(values, folder)| Step::at(root, values, &folder));
        Self { format_version: FORMAT_VERSION, staging: id.to_owned(), steps: steps.collect() }
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(Error::internal)
    }

    pub(super) fn parse(file: &Location, bytes: &[u8]) -> Result<Self> {
        let json: serde_json::Value =
            serde_json::from_slice(bytes).map_err(|cause| Error::corrupt(file, cause))?;
        if json["formatVersion"].as_u64().is_some_and(|version| version > FORMAT_VERSION) {
            return Err(Error::unsupported(format!(
                "{file} has a later format version. Upgrade limno"
            )));
        }
        serde_json::from_value(json).map_err(|cause| Error::corrupt(file, cause))
    }

    pub(super) fn makes_log(&self) -> bool {
        self.steps.iter().any(Step::makes_log)
    }

    /// The values and the folder of each partition that it changes.
    pub(super) fn partitions(&self, root: &Location) -> Result<Vec<(Vec<String>, Location)>> {
        let steps = self.steps.iter().filter(|step| !step.partition.is_empty());
        steps.map(|step| Ok((step.partition.clone(), step.folder(root)?))).collect()
    }

    /// The data files that it deletes, or moves elsewhere.
    pub(super) fn removed(&self, root: &Location) -> Result<Vec<Location>> {
        let mut files = Vec::new();
        for step in &self.steps {
            let folder = step.folder(root)?;
            files.extend(step.remove.keys().map(|name| folder.join(name)));
            let sources = step.add.iter().filter(|(from, _)| !from.starts_with(FOLDER));
            files.extend(sources.map(|(from, _)| root.join(from)));
        }
        Ok(files)
    }

    /// A journal that removes those of this one's new files that pass a test, if any do.
    pub(super) fn undoing(
        mut self,
        root: &Location,
        is_chosen: impl Fn(&Location) -> bool,
    ) -> Result<Option<Self>> {
        for step in &mut self.steps {
            let folder = step.folder(root)?;
            let names = std::mem::take(&mut step.add).into_iter().map(|(_, name)| name);
            let chosen = names.filter(|name| is_plain(name) && is_chosen(&folder.join(name)));
            step.remove = chosen.map(|name| (name, (0, 0))).collect();
        }
        self.steps.retain(|step| !step.remove.is_empty());
        Ok(Some(self).filter(|journal| !journal.steps.is_empty()))
    }

    /// Without its steps in folders that are not known to be the table's.
    pub(super) async fn within_table(
        mut self,
        root: &Location,
        registry: Option<&dyn Registry>,
    ) -> Self {
        for step in std::mem::take(&mut self.steps) {
            let is_within = step.is_within_table(root, registry).await;
            if is_within.ok_or_debug("a step of a swap is left out") == Some(true) {
                self.steps.push(step);
            }
        }
        self
    }

    /// A writer that may put but not delete would commit a swap that it cannot finish. A store
    /// refuses such a writer even for a name that is not there.
    pub(super) async fn check_deletable(&self, storage: &Storage, root: &Location) -> Result<()> {
        let mut folders = vec![root.join(FOLDER)];
        for is_outside in [false, true] {
            let mut steps = self.steps.iter().filter(|step| !step.remove.is_empty());
            let first = steps.find(|step| step.outside == is_outside);
            folders.extend(first.map(|step| step.folder(root)).transpose()?);
        }
        let stored = folders.iter().filter(|folder| !folder.is_local());
        storage.delete_all(&Vec::from_iter(stored.map(|folder| folder.join(".limno_probe")))).await
    }

    /// For a journal that another process wrote. Old files must not go if their successors are lost.
    pub(super) async fn check(
        &self,
        storage: &Storage,
        root: &Location,
        registry: Option<&dyn Registry>,
    ) -> Result<()> {
        for step in &self.steps {
            let moves_staged_files =
                step.add.iter().all(|(from, name)| stays_within(from) && is_plain(name));
            if !step.is_within_table(root, registry).await?
                || !moves_staged_files
                || !is_plain(&self.staging)
            {
                return Err(Error::statement(
                    "it names files outside that folder, so only a statement that names the table can finish it",
                ));
            }
            let needed = if step.makes_log() { 1 } else { step.add.len() };
            for (from, to) in step.moves(root)?.into_iter().take(needed) {
                if storage.status(&from).await?.is_none() && storage.status(&to).await?.is_none() {
                    return Err(Error::not_found(format!(
                        "its file {from} is missing. To give it up, delete {}",
                        root.join(FOLDER)
                    )));
                }
            }
        }
        Ok(())
    }
}

async fn plan_step(storage: &Storage, root: &Location, change: Change) -> Result<Step> {
    let Change { partition, folder, arrivals, replaces } = change;
    // A folder that cannot be made must fail the statement, and not every one after it. A log's
    // would keep readers out.
    if !arrivals.is_empty()
        && folder != root.join(LOG_FOLDER)
        && !storage.claim_folder(&folder).await?
    {
        let is_file = storage.status(&folder).await?.is_some_and(|status| !status.is_folder);
        if is_file {
            return Err(Error::statement(format!(
                "{folder} is a file, where a folder belongs. Move it"
            )));
        }
    }
    let old = if replaces { replaced_files(storage, &folder).await? } else { Vec::new() };
    let remove =
        old.iter().map(|file| (file.location.relative_to(&folder), (file.size, file.modified_ms)));
    let add = arrivals.iter().map(|file| {
        let name = match file.is_within(&root.join(FOLDER)) {
            true => file.name().to_owned(),
            false => moved_name(file.name()),
        };
        (file.relative_to(root), name)
    });
    Ok(Step { remove: remove.collect(), add: add.collect(), ..Step::at(root, partition, &folder) })
}
