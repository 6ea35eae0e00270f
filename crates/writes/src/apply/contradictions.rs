//! Refuses changes that say two things of one key at one sequence.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MapArray, RecordBatch, make_comparator};
use arrow::compute::SortOptions;
use limno_exec::spill::{Room, Spool};
use limno_functions::canonical_floats;
use limno_index::TableSchema;
use limno_types::{Error, Result};

use super::mapping::Mapping;
use super::part::Part;
use super::ranges::Ranges;
use super::stored::values_at;
use super::sweeps::tie;
use super::timeline::Fault;
use crate::attempt::Job;
use crate::rows::shape::described;
use crate::target::Target;

/// Tests a value of one column against one of another.
pub(super) type Sameness = Box<dyn Fn(usize, usize) -> bool>;

/// Compares changes with the stored rows whose addresses come before them. Going by address reads
/// each file once.
pub(super) async fn check_replays(
    job: &Job<'_>,
    room: &Room,
    mapping: &Arc<Mapping>,
    target: &Target,
    replays: Spool,
) -> Result<()> {
    let mut ranges = Ranges::by_column(room, replays, 0);
    while let Some(mut changes) = ranges.next_rows().await? {
        let addresses = changes.remove_column(0);
        let (values, places) = values_at(job, target, &addresses, &mapping.given).await?;
        let pairs = places.into_iter().zip(0..).filter_map(|(place, row)| Some((place?, row)));
        let part = Part::of_changes(mapping, vec![changes])?;
        part.require_equal(&values, &Vec::from_iter(pairs), true)?;
    }
    Ok(())
}

impl Part {
    /// Compares pairs of changes.
    pub(super) fn check_repeats(&self, repeats: &[(u32, u32)]) -> Result<()> {
        let repeats = Vec::from_iter(repeats.iter().map(|&(first, row)| (first as usize, row)));
        self.require_equal(&self.changes.project(&self.mapping.given)?, &repeats, false)
    }

    /// Compares rows of `other`, which has the given columns, with changes.
    fn require_equal(
        &self,
        other: &RecordBatch,
        pairs: &[(usize, u32)],
        is_replay: bool,
    ) -> Result<()> {
        for (theirs, &column) in
            other.columns().iter().zip(&self.mapping.given).filter(|_| !pairs.is_empty())
        {
            let (theirs, ours) =
                (canonical_floats(theirs)?, canonical_floats(self.changes.column(column))?);
            let is_same = sameness(&theirs, &ours)?;
            if let Some(&(_, change)) =
                pairs.iter().find(|(row, change)| !is_same(*row, *change as usize))
            {
                return Err(self.explain(Fault::Differ { change, column, is_replay })?);
            }
        }
        Ok(())
    }

    pub(super) fn explain(&self, fault: Fault) -> Result<Error> {
        const RESTORE: &str = "Give it a new version, or RESTORE the target to before that run";
        let mapping = &*self.mapping;
        let of_change = |change: u32| {
            shown(mapping, &self.changes.project(&mapping.identity())?, change, &mapping.identity())
        };
        let of_stored = |row: u32| shown(mapping, &self.stored, row, &mapping.keys);
        let unordered = |change: u32, how: &str| {
            Ok::<_, Error>(format!(
                "for the row{}, {how}, and nothing says which is newer. \
                 Correct one, or add a column to SEQUENCE BY that breaks the tie",
                of_change(change)?
            ))
        };
        Ok(Error::statement(match fault {
            Fault::DeletedAndNot(change) => {
                unordered(change, "one change deletes the row and another does not")?
            }
            Fault::Differ { change, column, is_replay } => {
                let name = &mapping.schema.columns[column].name;
                match (mapping.rule.from_snapshots, is_replay) {
                    (false, false) => {
                        unordered(change, &format!("two changes differ in `{name}`"))?
                    }
                    (false, true) => {
                        unordered(change, &format!("a stored row and a change differ in `{name}`"))?
                    }
                    (true, false) => format!(
                        "the snapshot has two rows{} that differ in `{name}`. Correct one, or add \
                         a column to KEYS",
                        of_change(change)?
                    ),
                    (true, true) => format!(
                        "the snapshot was applied before, and its row{} had another `{name}`. \
                         {RESTORE}",
                        of_change(change)?
                    ),
                }
            }
            Fault::StoredTwice(row) => format!(
                "the target has several rows{}. Delete all but one, or add a column to KEYS",
                of_stored(row)?
            ),
            Fault::NotInSnapshot(change) => format!(
                "the snapshot was applied before, and the target lacks its row{}. {RESTORE}",
                of_change(change)?
            ),
            Fault::WasInSnapshot(row) => format!(
                "the snapshot was applied before, and now lacks the row{}. {RESTORE}",
                of_stored(row)?
            ),
            Fault::AtTruncation(sequence) => return tie(mapping, &sequence),
        }))
    }
}

/// ` with a = 1, b = 2` for one of some `rows` that begin with these `columns`.
pub(super) fn shown(
    mapping: &Mapping,
    rows: &RecordBatch,
    row: u32,
    columns: &[usize],
) -> Result<String> {
    let mut named = Vec::from_iter(columns.iter().map(|&n| mapping.schema.columns[n].clone()));
    for (column, position) in named.iter_mut().zip(columns) {
        if mapping.rule.from_snapshots && mapping.order.contains(position) {
            column.name = "version".to_owned();
        }
    }
    let schema = TableSchema { columns: named, partition_columns: Vec::new() };
    described(&schema, &rows.slice(row as usize, 1), &Vec::from_iter(0..columns.len()))
}

/// A map's entries have no order.
pub(super) fn sameness(left: &ArrayRef, right: &ArrayRef) -> Result<Sameness> {
    let (Some(left), Some(right)) = (left.as_map_opt().cloned(), right.as_map_opt().cloned())
    else {
        let compare = make_comparator(left, right, SortOptions::default())?;
        return Ok(Box::new(move |a, b| compare(a, b).is_eq()));
    };
    let compare = make_comparator(left.entries(), right.entries(), SortOptions::default())?;
    let entries = |map: &MapArray, row: usize| {
        map.is_valid(row)
            .then(|| map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize)
    };
    Ok(Box::new(move |a, b| match (entries(&left, a), entries(&right, b)) {
        (Some(mut ours), Some(other)) => {
            ours.len() == other.len() && ours.all(|x| other.clone().any(|y| compare(x, y).is_eq()))
        }
        (ours, other) => ours.is_none() && other.is_none(),
    }))
}
