//! The record of one swap. Users' tables may hold one, so a change to it needs a new version.

use std::collections::HashMap;

use limno_storage::{Error, Location, Result, Storage};
use serde::{Deserialize, Serialize};

use super::{Change, FOLDER, conclude};
use crate::folder::{each, replaced_files};
use crate::{Registry, data_files, hadoop_location};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Journal {
    format_version: u64,
    /// The name of the staging folder.
    staging: String,
    steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Step {
    partition: Vec<String>,
    /// Relative to the table's folder, unless `outside`.
    folder: String,
    outside: bool,
    /// The size and time of each file, by its path below `folder`. Hive uses names again, and a file
    /// that has changed is no longer the one that was to go.
    remove: HashMap<String, (u64, i64)>,
    /// Paths below the table's folder, each with its new name.
    add: Vec<(String, String)>,
}

impl Step {
    fn folder(&self, root: &Location) -> Result<Location> {
        match self.folder.as_str() {
            own if self.outside => hadoop_location(own),
            "" => Ok(root.clone()),
            own => Ok(root.join(own)),
        }
    }

    /// Where each new file is, and where it goes.
    fn moves(&self, root: &Location) -> Result<Vec<(Location, Location)>> {
        let folder = self.folder(root)?;
        Ok(self.add.iter().map(|(from, name)| (root.join(from), folder.join(name))).collect())
    }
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

    /// For a journal that another process wrote. Reading a table must not be a way to have files
    /// deleted elsewhere, and old files must not go if their successors are lost.
    pub(super) async fn check(
        &self,
        storage: &Storage,
        root: &Location,
        registry: Option<&dyn Registry>,
    ) -> Result<()> {
        let is_plain = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/');
        let stays_within = |path: &str| path.split('/').all(is_plain);
        for step in &self.steps {
            let folder = step.folder(root)?;
            let is_own = match (step.outside, registry) {
                (false, _) => step.folder.is_empty() || stays_within(&step.folder),
                (true, Some(registry)) => registry
                    .places(std::slice::from_ref(&step.partition))?
                    .iter()
                    .any(|own| own.location == folder),
                (true, None) => false,
            };
            let moves_own =
                step.add.iter().all(|(from, name)| stays_within(from) && is_plain(name));
            if !is_own || !moves_own || !is_plain(&self.staging) {
                return Err(Error::statement(
                    "it names files outside that folder, so only a statement that names the table can finish it",
                ));
            }
            for (from, to) in step.moves(root)? {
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

    /// Old files go first, so that other engines do not see both either.
    pub(super) async fn carry_out(
        &self,
        storage: &Storage,
        root: &Location,
        number: u64,
    ) -> Result<()> {
        let shared = (storage.clone(), root.clone());
        let remove = move |step: Step| {
            let (storage, root) = shared.clone();
            async move { remove_old(&storage, &step.folder(&root)?, &step).await }
        };
        each(
            root,
            self.steps.iter().filter(|step| !step.remove.is_empty()).cloned().collect(),
            remove,
        )
        .await?;
        let own = storage.clone();
        let add = move |(from, to): (Location, Location)| {
            let storage = own.clone();
            async move { storage.rename(&from, &to).await }
        };
        let moves = self.steps.iter().map(|step| step.moves(root)).collect::<Result<Vec<_>>>()?;
        each(root, moves.concat(), add).await?;
        for step in self.steps.iter().filter(|step| !step.add.is_empty()) {
            storage.sync_folder(&step.folder(root)?).await?;
        }
        storage.delete_tree(&root.join(FOLDER).join(&self.staging)).await?;
        conclude(storage, root, number).await
    }
}

async fn plan_step(storage: &Storage, root: &Location, change: Change) -> Result<Step> {
    let Change { partition, folder, arrivals, replaces } = change;
    // A folder that cannot be made must fail the statement, and not every one after it.
    if !arrivals.is_empty() && !storage.claim_folder(&folder).await? {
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
            false => format!("{}-{}", uuid::Uuid::new_v4(), file.name()),
        };
        (file.relative_to(root), name)
    });
    let below = folder.relative_to(root);
    let outside = !folder.is_within(root) || below.split('/').any(|name| name == "..");
    let (remove, add) = (remove.collect(), add.collect());
    Ok(Step {
        partition,
        folder: if outside { folder.to_uri() } else { below },
        outside,
        remove,
        add,
    })
}

async fn remove_old(storage: &Storage, folder: &Location, step: &Step) -> Result<()> {
    let mut files = data_files(storage, folder).await?;
    files.retain(|own| {
        step.remove.get(&own.location.relative_to(folder)) == Some(&(own.size, own.modified_ms))
    });
    let own = storage.clone();
    let delete = move |file: crate::StoredFile| {
        let storage = own.clone();
        async move { storage.delete(&file.location).await }
    };
    if !each(folder, files, delete).await?.is_empty() {
        storage.sync_folder(folder).await?;
    }
    Ok(())
}
