//! The moments that concern every key: snapshots and truncations.
//!
//! Each deletes the keys that it has no row for. The target remembers them in one small file, all
//! of them for type 2 and the newest for type 1, so that it needs no delete for each key.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt, stream};
use limno_exec::spill::{Room, Spool};
use limno_index::{Column, ColumnType};
use limno_types::{Error, Result};

use super::contradictions::shown;
use super::events::{Encoding, unnamed};
use super::mapping::Mapping;
use super::ranges::drained;
use super::state::{AsideFile, State};
use crate::attempt::Job;

const KIND_COLUMN: &str = "_limno_is_snapshot";

/// Encoded sequences, in order and each once.
#[derive(Default)]
pub(super) struct Sequences(Vec<Vec<u8>>);

/// Collects [`Sequences`] from rows in which they repeat.
#[derive(Default)]
pub(super) struct Seen(BTreeSet<Vec<u8>>);

pub(super) struct Sweeps {
    /// From earlier runs.
    pub(super) known: Sequences,
    /// By this run. For type 1 it is only the newest, and none that is older than the known one.
    pub(super) brought: Sequences,
    /// Both of those.
    pub(super) all: Sequences,
    /// Whether a snapshot that is brought again must have all the rows that it had.
    pub(super) are_whole: bool,
}

impl Seen {
    /// The `values` are of the mapping's order. Type 1 needs only the newest.
    pub(super) fn add(&mut self, mapping: &Mapping, values: &[ArrayRef]) -> Result<()> {
        let order = Encoding::of(mapping, &mapping.order)?;
        let (sequences, null) = (order.encode(values)?, order.null()?);
        let mut all = sequences.iter().map(|it| it.data()).filter(|it| *it != null.row(0).data());
        if mapping.end.is_none() {
            let earlier = self.0.pop_last();
            self.0.extend(all.max().max(earlier.as_deref()).map(<[u8]>::to_vec));
            return Ok(());
        }
        while let Some(new) = all.find(|it| !self.0.contains(*it)) {
            self.0.insert(new.to_vec());
        }
        Ok(())
    }

    fn sorted(self) -> Sequences {
        Sequences(self.0.into_iter().collect())
    }
}

impl Sequences {
    fn union(&self, other: &Self) -> Self {
        Seen(self.0.iter().chain(&other.0).cloned().collect()).sorted()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    pub(super) fn last(&self) -> Option<&[u8]> {
        self.0.last().map(Vec::as_slice)
    }

    pub(super) fn contains(&self, sequence: &[u8]) -> bool {
        self.0.binary_search_by(|it| it.as_slice().cmp(sequence)).is_ok()
    }

    pub(super) fn before(&self, sequence: &[u8]) -> Option<&[u8]> {
        let earlier = self.0.partition_point(|it| it.as_slice() < sequence);
        self.0.get(earlier.checked_sub(1)?).map(Vec::as_slice)
    }

    pub(super) fn after(&self, sequence: &[u8]) -> Option<&[u8]> {
        self.0.get(self.0.partition_point(|it| it.as_slice() <= sequence)).map(Vec::as_slice)
    }
}

impl Sweeps {
    pub(super) async fn load(
        job: &Job<'_>,
        state: &State,
        mapping: &Mapping,
        brought: Seen,
        are_whole: bool,
    ) -> Result<Self> {
        let mut known = Seen::default();
        if let Some(file) = &state.sweeps {
            let added = Vec::from_iter(mapping.unstored_order().cloned());
            let mut batches = file.read(job, &mapping.order, added)?;
            while let Some(rows) = batches.try_next().await? {
                known.add(mapping, rows.columns())?;
            }
        }
        let (known, mut brought) = (known.sorted(), brought.sorted());
        if mapping.end.is_none() && brought.last() < known.last() {
            brought = Sequences::default();
        }
        Ok(Self { all: known.union(&brought), known, brought, are_whole })
    }

    /// The history of a table that is adopted shows when snapshots were taken.
    pub(super) fn adopt(&mut self, shown: Seen) {
        self.known = shown.sorted();
        self.all = self.known.union(&self.brought);
    }

    /// Whether a stored row may have to go although its key has no change and no entry.
    pub(super) fn decide_every_key(&self, mapping: &Mapping) -> bool {
        mapping.rule.from_snapshots || mapping.rule.hides_sequence() && self.has_newer()
    }

    pub(super) fn newest(&self) -> Option<&[u8]> {
        self.known.last().max(self.brought.last())
    }

    pub(super) fn has_newer(&self) -> bool {
        self.brought.last() > self.known.last()
    }

    /// Whether the snapshots can affect only the versions that have not ended.
    pub(super) fn are_in_order(&self) -> bool {
        let Some(newest) = self.known.last() else { return false };
        self.brought.iter().all(|it| it > newest || it == newest && self.are_whole)
    }

    /// The changes without those that the newest sweep of type 1 has made void.
    pub(super) async fn survivors(
        &self,
        room: &Room,
        mapping: &Mapping,
        changes: Spool,
    ) -> Result<Spool> {
        let are_all_newest = self.are_whole && self.brought.last().is_some();
        let Some(newest) = self.newest().filter(|_| mapping.end.is_none() && !are_all_newest)
        else {
            return Ok(changes);
        };
        let (mut changes, mut survivors) = (drained(changes), Spool::new(room));
        while let Some(rows) = changes.try_next().await? {
            survivors.push(surviving(mapping, newest, &rows)?)?;
        }
        Ok(survivors)
    }

    pub(super) async fn save(
        &self,
        job: &Job<'_>,
        state: &mut State,
        mapping: &Mapping,
    ) -> Result<()> {
        if self.brought.iter().all(|it| self.known.contains(it)) && state.sweeps.is_some() {
            return Ok(());
        }
        let all = match mapping.end {
            Some(_) => Vec::from_iter(self.all.iter()),
            None => Vec::from_iter(self.newest()),
        };
        if all.is_empty() {
            return Ok(());
        }
        let kinds = Arc::new(BooleanArray::from(vec![mapping.rule.from_snapshots; all.len()]));
        let values = Encoding::of(mapping, &mapping.order)?.decode(all.into_iter().map(Some))?;
        let (added, rows) = match mapping.unstored_order() {
            Some(version) => (version.clone(), Ok(values)),
            None => (
                Column::new(KIND_COLUMN, ColumnType::Primitive(DataType::Boolean)),
                unnamed([values.columns(), &[kinds as ArrayRef]].concat()),
            ),
        };
        let rows = stream::iter([rows]).boxed();
        state.sweeps = AsideFile::write(job, &mapping.order, &[added], rows).await?;
        state.set_current_format();
        Ok(())
    }
}

fn surviving(mapping: &Mapping, newest: &[u8], changes: &RecordBatch) -> Result<RecordBatch> {
    let sequences = Encoding::rows_of(changes, &mapping.order)?;
    let is_delete = changes.column(changes.num_columns() - 1).as_boolean();
    let mut survives = Vec::with_capacity(changes.num_rows());
    for (sequence, is_delete) in sequences.iter().zip(is_delete.values()) {
        let is_at_it = sequence.data() == newest && !is_delete;
        if is_at_it && !mapping.rule.from_snapshots {
            return Err(tie(mapping, newest)?);
        }
        survives.push(is_at_it || sequence.data() > newest);
    }
    Ok(filter_record_batch(changes, &BooleanArray::from(survives))?)
}

/// For a change that has the sequence of a truncation.
pub(super) fn tie(mapping: &Mapping, sequence: &[u8]) -> Result<Error> {
    let values = Encoding::of(mapping, &mapping.order)?.decode([Some(sequence)])?;
    Ok(Error::statement(format!(
        "there is both a truncation and a change{}, and nothing says which is newer. Correct one, \
         or add a column to SEQUENCE BY that breaks the tie",
        shown(mapping, &values, 0, &mapping.order)?
    )))
}
