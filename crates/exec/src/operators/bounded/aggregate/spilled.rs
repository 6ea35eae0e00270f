//! Finds the results of a few groups whose gathered values are on disk.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, UInt64Array};
use arrow::datatypes::{DataType, UInt64Type};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use futures::{StreamExt, TryStreamExt, stream};
use limno_functions::{Commonest, Narrowing, Percentiles};
use limno_types::Result;

use super::handed_on;
use super::pairs::groups_of;
use super::table::unnamed;
use crate::operators::bounded::given::deferred;
use crate::scan::Batches;
use crate::spill::{Room, Scatter, Spool};

/// A set's own buffers may take nearly so much, and each part would have them again.
const SMALL_SET_BYTES: usize = 4 << 20;

/// Each distinct pair once, with a last column for how often it occurs. Pairs that are too many for
/// one set are split into parts, at this `level`.
pub(super) fn tallies(pairs: Spool, level: usize, room: Room) -> Batches {
    if pairs.rows() == 0 {
        return stream::empty().boxed();
    }
    deferred(async move {
        let pairs = Arc::new(pairs);
        if let Some(all) = tallies_in_memory(pairs.clone(), level, &room).await? {
            return Ok(all);
        }
        let (mut batches, mut scatter) =
            (pairs.stream(), Scatter::new(&room, Scatter::PARTS, level));
        while let Some(batch) = batches.try_next().await? {
            scatter.push(batch.clone(), batch.columns())?;
        }
        let parts = stream::iter(scatter.finish()?);
        Ok(parts.flat_map(move |part| tallies(part, level + 1, room.clone())).boxed())
    })
}

/// `None` if they do not fit.
async fn tallies_in_memory(
    pairs: Arc<Spool>,
    level: usize,
    room: &Room,
) -> Result<Option<Batches>> {
    let mut set = new_group_values(pairs.batch(0)?.schema(), &GroupOrdering::None)?;
    let (mut batches, share) = (pairs.stream(), room.share());
    let (mut counts, mut places) = (Vec::<u64>::new(), Vec::new());
    while let Some(batch) = batches.try_next().await? {
        set.intern(batch.columns(), &mut places)?;
        counts.resize(set.len(), 0);
        places.iter().for_each(|place| counts[*place] += 1);
        let bytes = set.size() + counts.capacity() * size_of::<u64>();
        if share.allows(bytes) {
            continue;
        }
        if bytes > SMALL_SET_BYTES && set.len() > 1 && level <= Scatter::LAST_LEVEL {
            return Ok(None);
        }
        share.require(bytes)?;
    }
    let mut columns = set.emit(EmitTo::All)?;
    columns.push(Arc::new(UInt64Array::from(counts)));
    Ok(Some(handed_on(unnamed(columns)?, share)))
}

pub(super) async fn commonest(
    asked: Commonest,
    mut tallies: Batches,
    groups: usize,
) -> Result<ArrayRef> {
    let mut leaders: Vec<Option<(Vec<u8>, u64)>> = vec![None; groups];
    while let Some(batch) = tallies.try_next().await? {
        let values = batch.column(0).as_binary::<i32>();
        let counts = batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>();
        for (row, group) in groups_of(&batch).into_iter().enumerate() {
            let (value, count) = (values.value(row), counts.value(row));
            let is_beaten = |(best, most): &(Vec<u8>, u64)| {
                asked.compare((value, count), (best, *most)).is_gt()
            };
            if leaders[group].as_ref().is_none_or(is_beaten) {
                leaders[group] = Some((value.to_vec(), count));
            }
        }
    }
    let values = leaders.into_iter().map(|leader| leader.map(|(value, _)| value));
    Ok(Arc::new(BinaryArray::from_iter(values)))
}

pub(super) async fn percentiles(
    asked: Percentiles,
    pairs: Spool,
    values: DataType,
    groups: usize,
) -> Result<ArrayRef> {
    let (mut narrowing, pairs) = (Narrowing::new(asked, &values, groups), Arc::new(pairs));
    while narrowing.starts_reading() {
        let mut batches = pairs.clone().stream();
        while let Some(batch) = batches.try_next().await? {
            narrowing.add(batch.column(0), &groups_of(&batch))?;
        }
        narrowing.end_reading()?;
    }
    Ok(narrowing.finish())
}
