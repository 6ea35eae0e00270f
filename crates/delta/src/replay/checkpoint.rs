//! The add actions of Parquet checkpoints and sidecars, a row group to a task.
//!
//! Only the needed leaves are decoded. With a filter on partitions, a task first reads the
//! partition values alone, and then skips the pages in which no file survived.

use std::ops::{ControlFlow, Range};
use std::pin::pin;
use std::sync::Arc;

use arrow::array::{BooleanArray, Int64Array};
use futures::TryStreamExt;
use futures::future::try_join_all;
use limno_index::{FileBatch, Predicate};
use limno_storage::{Error, Location, ParquetFile, Result, in_parallel, threads};
use parquet::arrow::arrow_reader::RowSelection;

use super::Replay;
use super::add_rows::AddRows;
use super::commits::Decided;
use super::file_key::file_key;
use crate::log::{commit_text, json_actions, parquet_actions};

/// A row group is shared among threads only if each gets this many rows.
const SMALLEST_SLICE: usize = 4096;
/// Parts and sidecars are opened this many at a time, to stay within the limit on open files.
const OPEN_FILES: usize = 64;

struct Slice {
    replay: Arc<Replay>,
    decided: Arc<Decided>,
    file: ParquetFile,
    row_group: usize,
    rows: Range<usize>,
}

pub(super) async fn visit(
    replay: &Arc<Replay>,
    json_parts: &[Location],
    parquet_parts: &[Location],
    decided: Decided,
) -> Result<()> {
    let log = &replay.log;
    let decided = Arc::new(decided);
    let mut pending = Vec::from_iter(parquet_parts.iter().map(|part| (part.clone(), None)));
    for part in json_parts {
        let bytes = log.read(part).await?;
        let sidecars = json_actions(commit_text(&bytes, part)?, part, "sidecar")?;
        pending.extend(sidecar_locations(replay, part, &sidecars)?);
    }
    let (mut opened, mut position) = (0, 0);
    while opened < pending.len() {
        let next = &pending[opened..pending.len().min(opened + OPEN_FILES)];
        let files = try_join_all(next.iter().map(|(part, size)| log.open(part, *size))).await?;
        for file in files.iter().take(parquet_parts.len().saturating_sub(opened)) {
            let sidecars = parquet_actions(file, "sidecar").await?;
            pending.extend(sidecar_locations(replay, file.location(), &sidecars)?);
        }
        opened += files.len();
        let mut visits =
            pin!(in_parallel(slices(replay, &decided, &files).into_iter().map(|slice| {
                position += 1;
                slice.visit(position)
            })));
        while let Some(flow) = visits.try_next().await? {
            if flow.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Each with its size.
fn sidecar_locations(
    replay: &Replay,
    checkpoint: &Location,
    actions: &[serde_json::Value],
) -> Result<Vec<(Location, Option<u64>)>> {
    let folder = replay.log.file("_sidecars");
    let locate = |action: &serde_json::Value| match action["path"].as_str() {
        Some(path) => Ok((folder.resolve(path)?, action["sizeInBytes"].as_u64())),
        None => Err(Error::corrupt(checkpoint, "a sidecar action has no path")),
    };
    actions.iter().map(locate).collect()
}

fn slices(replay: &Arc<Replay>, decided: &Arc<Decided>, files: &[ParquetFile]) -> Vec<Slice> {
    let groups = || {
        files.iter().flat_map(|file| {
            let groups = file.footer().row_groups().iter().enumerate();
            groups.map(move |(index, group)| (file, index, group.num_rows().max(0) as usize))
        })
    };
    let total = groups().fold(0_usize, |total, (_, _, rows)| total.saturating_add(rows));
    // From a store, each slice of a row group would fetch all of it.
    let sharers = if replay.log.root.is_local() { threads() } else { 1 };
    let share = total.div_ceil(sharers).max(SMALLEST_SLICE);
    let slices = groups().flat_map(|(file, row_group, rows)| {
        (0..rows).step_by(share).map(move |start| Slice {
            replay: replay.clone(),
            decided: decided.clone(),
            file: file.clone(),
            row_group,
            rows: start..rows.min(start + share),
        })
    });
    slices.collect()
}

impl Slice {
    async fn visit(self, position: u64) -> Result<ControlFlow<()>> {
        let path = self.leaves(&["path"]);
        if path.is_empty() && !self.leaves(&[]).is_empty() {
            return Err(Error::corrupt(self.file.location(), "its add actions have no path"));
        }
        if !self.has_values(&path) {
            return Ok(ControlFlow::Continue(()));
        }
        let mut rows =
            RowSelection::from_consecutive_ranges([self.rows.clone()].into_iter(), self.rows.end);
        if let Some(predicate) = &self.replay.request.predicate
            && predicate.constrains_partitions()
        {
            rows = self.rows_that_may_match(predicate, rows).await?;
        }
        let batches = self.file.read(self.row_group, &self.needed_leaves(), Some(rows)).await?;
        for (batch, number) in batches.zip(0..) {
            let files = self.live_files(&AddRows::new(&batch?, self.file.location())?)?;
            if !files.is_empty() && (self.replay.visitor)((position, number), files)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn rows_that_may_match(
        &self,
        predicate: &Predicate,
        rows: RowSelection,
    ) -> Result<RowSelection> {
        let leaves = self.leaves(&["partitionValues"]);
        if leaves.is_empty() {
            return Ok(rows);
        }
        let mut kept = Vec::new();
        for batch in self.file.read(self.row_group, &leaves, Some(rows.clone())).await? {
            let adds = AddRows::new(&batch?, self.file.location())?;
            // A value that does not parse may belong to a removed file, so it is no error yet.
            let keep = match adds.partition_values(&self.replay) {
                Ok(values) => {
                    let unknown_rows = Int64Array::new_null(adds.len());
                    &predicate.outcomes(&values, &unknown_rows, &[])?.may_be_true & &adds.present()
                }
                Err(_) => adds.present(),
            };
            kept.push(BooleanArray::new(keep, None));
        }
        let kept = RowSelection::from_filters(&kept);
        if kept.row_count() + kept.skipped_row_count() != self.rows.len() {
            return Err(Error::corrupt(self.file.location(), "it has fewer rows than it declares"));
        }
        Ok(rows.and_then(&kept))
    }

    fn live_files(&self, adds: &AddRows) -> Result<FileBatch> {
        let (paths, vectors) = (adds.paths()?, adds.deletion_vectors()?);
        let present = adds.present();
        let is_live = |row: usize| {
            let vector = vectors.get(row).and_then(Option::as_deref);
            let key = || file_key(&self.replay.log.root, paths.value(row), vector);
            present.value(row) && (self.decided.is_empty() || !self.decided.contains(&*key()))
        };
        let live = arrow::buffer::BooleanBuffer::collect_bool(adds.len(), is_live);
        let vectors: Vec<_> =
            live.set_indices().filter_map(|row| vectors.get(row).cloned()).collect();
        let adds = adds.filter(live)?;
        let wanted = &self.replay.stats;
        let (live_rows, stats) = wanted.judge(adds.logged_stats(wanted)?, &vectors);
        Ok(FileBatch {
            paths: adds.paths()?,
            sizes: adds.numbers("size")?,
            modified_ms: adds.numbers("modificationTime")?,
            deletion_vectors: vectors,
            live_rows,
            partition_values: adds.partition_values(&self.replay)?,
            stats,
        })
    }

    fn needed_leaves(&self) -> Vec<usize> {
        let request = &self.replay.request;
        let mut leaves: Vec<usize> = ["path", "size", "modificationTime"]
            .iter()
            .flat_map(|name| self.leaves(&[name]))
            .collect();
        if self.has_values(&self.leaves(&["deletionVector", "storageType"])) {
            leaves.extend(self.leaves(&["deletionVector"]));
        }
        if !request.partition_columns.is_empty() {
            leaves.extend(self.leaves(&["partitionValues"]));
        }
        if request.needs_statistics() {
            leaves.extend(self.statistics_leaves());
        }
        leaves
    }

    /// Typed statistics are far cheaper than JSON ones, which are read only if they can add to them.
    fn statistics_leaves(&self) -> Vec<usize> {
        let parsed = |path: &[&str]| self.leaves(&[&["stats_parsed"], path].concat());
        let (counts, json) = (parsed(&["numRecords"]), self.leaves(&["stats"]));
        if counts.is_empty() {
            return json;
        }
        let without_counts = self.null_count(counts[0]);
        let mut complete = without_counts.is_some()
            && without_counts == self.leaves(&["path"]).first().and_then(|&l| self.null_count(l));
        let mut leaves = [counts, parsed(&["tightBounds"])].concat();
        for path in self.replay.stats.physical_paths() {
            for section in ["minValues", "maxValues", "nullCount"] {
                let path: Vec<&str> =
                    [section].into_iter().chain(path.iter().map(String::as_str)).collect();
                let found = parsed(&path);
                complete &= !found.is_empty();
                leaves.extend(found);
            }
        }
        if !complete && self.has_values(&json) {
            leaves.extend(json);
        }
        leaves
    }

    /// The leaves at or below a path within `add`.
    fn leaves(&self, path: &[&str]) -> Vec<usize> {
        let is_below = |parts: &[String]| {
            parts.len() > path.len() && ["add"].iter().chain(path).zip(parts).all(|(a, b)| a == b)
        };
        let leaves = self.file.leaves().iter().enumerate();
        leaves.filter(|(_, leaf)| is_below(leaf.path().parts())).map(|(index, _)| index).collect()
    }

    fn null_count(&self, leaf: usize) -> Option<u64> {
        self.file.footer().row_group(self.row_group).column(leaf).statistics()?.null_count_opt()
    }

    fn has_values(&self, leaves: &[usize]) -> bool {
        let rows = self.file.footer().row_group(self.row_group).num_rows() as u64;
        leaves.iter().any(|&leaf| self.null_count(leaf) != Some(rows))
    }
}
