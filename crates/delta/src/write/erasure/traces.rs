//! Finds the files of the log that could show an erased value, and the versions that go with them.
//!
//! A log can only lose its start: readers and writers take a gap in it for its end.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use futures::StreamExt;
use limno_index::FileIndex;
use limno_storage::{Location, Result};
use roaring::RoaringTreemap;
use serde_json::Value;

use super::inventory::Listing;
use super::{Inventory, Suspects, place, place_of};
use crate::Snapshot;
use crate::log::{Action, FileEntry};

#[derive(Default)]
pub struct Traces {
    /// The versions that can no longer be read afterwards.
    pub lost_versions: RoaringTreemap,
    /// Where the log must start, with a checkpoint. It may be a version that is yet to be committed.
    pub start: Option<u64>,
    /// The commits before this go. Those from here to the start stay, so that a writer which read
    /// one of them finds the next version taken.
    pub(super) first_commit: u64,
    /// From the start on, those with a tombstone that shows something.
    pub(super) checkpoints: Vec<Location>,
    pub(super) suspects: HashSet<PathBuf>,
}

/// Tells what the log's actions show.
struct Judge<'a> {
    root: &'a Location,
    inventory: &'a Inventory,
    suspects: &'a HashSet<PathBuf>,
    holders: HashSet<PathBuf>,
    values: Option<&'a HashSet<String>>,
    /// Those that keep some rows, and so show nothing that the table does not.
    partitions: HashSet<Vec<String>>,
}

impl Snapshot {
    /// A holder that is still live is taken to be removed by the next version.
    pub async fn traces(&self, inventory: &Inventory, found: &Suspects) -> Result<Traces> {
        let places = |files: &[Location]| HashSet::from_iter(files.iter().map(place));
        let (holders, emptied) = (places(&found.holders), places(&found.emptied));
        let suspects = HashSet::from_iter(holders.iter().cloned().chain(places(&found.vanished)));
        let (root, values, partitions) = (self.root(), found.values.as_ref(), HashSet::default());
        let mut judge = Judge { root, inventory, suspects: &suspects, holders, values, partitions };
        let mut still_live = Vec::new();
        for file in self.live_entries().await? {
            let place = place_of(root, &file)?;
            judge.partitions.extend((!emptied.contains(&place)).then(|| partition_of(&file)));
            still_live.extend(judge.holders.contains(&place).then_some(file));
        }
        let Listing { commits, checkpoints } = self.listing().await?;
        let oldest = match (commits.first(), checkpoints.first()) {
            (Some(0), _) | (_, None) => 0,
            (_, Some((version, _))) => *version,
        };
        let (mut traces, mut live_since) = (Traces::default(), HashMap::default());
        let mut read = self.log.actions_of(commits.into_iter());
        while let Some((version, actions)) = read.next().await {
            judge.weigh(version, &actions?, oldest, &mut live_since, &mut traces)?;
        }
        let quietly = |file| Action::Remove(FileEntry { stats: None, ..file });
        let next = Vec::from_iter(still_live.into_iter().map(quietly));
        judge.weigh(self.version() + 1, &next, oldest, &mut live_since, &mut traces)?;

        for (version, parts) in checkpoints {
            let shows = |action: &Action| match action {
                Action::Remove(file) => judge.shows(file),
                _ => Ok(false),
            };
            if !suspects.is_empty()
                && Some(version) >= traces.start
                && self.has_action(parts.clone(), shows).await?
            {
                traces.start.get_or_insert(version);
                traces.checkpoints.extend(parts);
            }
        }
        // "Checkpoint Protection" lets those versions go only all at once.
        if traces.start.is_some() && oldest < self.protected_before() {
            traces.drop_commits_before(self.protected_before());
        }
        // An earlier ERASE may have kept commits from before the oldest version that can be read.
        traces.start = traces.start.map(|start| start.max(oldest));
        traces.lost_versions.insert_range(oldest..traces.start.unwrap_or(0));
        traces.lost_versions.remove_range(..oldest);
        Ok(Traces { suspects, ..traces })
    }
}

impl Traces {
    fn drop_commits_before(&mut self, version: u64) {
        self.first_commit = self.first_commit.max(version);
        self.start = self.start.max(Some(version));
    }
}

impl Judge<'_> {
    /// `live_since` has the version that last added each suspect.
    fn weigh(
        &self,
        version: u64,
        actions: &[Action],
        oldest: u64,
        live_since: &mut HashMap<PathBuf, u64>,
        traces: &mut Traces,
    ) -> Result<()> {
        let (mut shows, mut touches, mut conditions, mut added) =
            (false, false, Vec::new(), Vec::new());
        for action in actions {
            let file = match action {
                Action::Add(file) | Action::Remove(file) | Action::Cdc(file) => file,
                Action::CommitInfo(info) => {
                    conditions = conditions_in(info);
                    continue;
                }
                _ => continue,
            };
            let place = place_of(self.root, file)?;
            let Some(known) = self.inventory.files.get(&place) else { continue };
            if !self.suspects.contains(&place) {
                continue;
            }
            shows |= self.shows(file)?;
            touches |= self.holders.contains(&place);
            match action {
                Action::Add(_) => added.push(place),
                Action::Remove(_) if known.is_needed => {
                    // Until here, a checkpoint or a checksum may repeat its entry.
                    if self.shows(&known.entry)? {
                        traces.start = traces.start.max(Some(version));
                    }
                    if self.holders.contains(&place) {
                        let since = live_since.get(&place).copied().unwrap_or(oldest);
                        traces.lost_versions.insert_range(since..version);
                    }
                }
                _ => {}
            }
        }
        live_since.extend(added.into_iter().map(|place| (place, version)));
        if shows || conditions.iter().any(|text| touches || self.spells_a_value(text)) {
            traces.drop_commits_before(version + 1);
        }
        Ok(())
    }

    /// Whether an entry is a suspect's, and has bounds or a partition that no other row has.
    fn shows(&self, file: &FileEntry) -> Result<bool> {
        let place = place_of(self.root, file)?;
        let known = self.inventory.files.get(&place).filter(|_| self.suspects.contains(&place));
        Ok(known.is_some_and(|known| {
            let partition = partition_of(&known.entry);
            has_bounds(file) || !partition.is_empty() && !self.partitions.contains(&partition)
        }))
    }

    fn spells_a_value(&self, condition: &str) -> bool {
        // Writers escape a quote in their own ways.
        let unquoted = |text: &str| text.replace(['\\', '\'', '"'], "");
        let bare = unquoted(condition);
        let is_in =
            |value: &String| has_word(condition, value) || has_word(&bare, &unquoted(value));
        self.values.is_none_or(|values| values.iter().any(is_in))
    }
}

pub(super) fn partition_of(file: &FileEntry) -> Vec<String> {
    file.partition_values.iter().flatten().filter_map(|(_, value)| value.clone()).collect()
}

fn has_bounds(file: &FileEntry) -> bool {
    let stats = file.stats.as_deref().map(serde_json::from_str::<Value>);
    let is_filled = |section: &Value| section.as_object().is_some_and(|all| !all.is_empty());
    stats.is_some_and(|stats| match stats {
        Ok(stats) => is_filled(&stats["minValues"]) || is_filled(&stats["maxValues"]),
        Err(_) => true,
    })
}

/// The text of a commit's WHERE, ON, CHECK and the like.
fn conditions_in(info: &Value) -> Vec<String> {
    let parameters = info["operationParameters"].as_object().into_iter().flatten();
    let named =
        parameters.filter(|(key, _)| key.to_lowercase().contains("predicate") || *key == "expr");
    let texts =
        named.map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), String::from));
    texts.filter(|text| text.contains(char::is_alphanumeric)).collect()
}

/// Spark writes a column as `id#12`, whose number is no value, and a text with no quotes.
fn has_word(text: &str, word: &str) -> bool {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(|c| is_inner(c) || c == '#')
                && !text[at + word.len()..].starts_with(is_inner)
        })
}
