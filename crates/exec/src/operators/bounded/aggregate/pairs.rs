//! Stores values, each with the number of its group: in a set, as they come, or on disk.
//!
//! A batch of pairs has the values, and then their groups if there is a GROUP BY.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, RecordBatch, UInt32Array, new_empty_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, UInt32Type};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use limno_types::{Error, Result, class};

use crate::spill::{Room, Spool, bytes_of, column_bytes, sliced, trimmed};

/// Half of what an array's offsets can count.
const MOST_IN_AN_ARRAY: usize = 1 << 30;
/// About so much of one group's values goes in a row of states.
const ROW_BYTES: usize = 512;

pub(super) struct Pairs {
    pub(super) schema: SchemaRef,
    store: Store,
}

enum Store {
    Set(Box<dyn GroupValues>),
    Held {
        batches: Vec<RecordBatch>,
        count: usize,
        bytes: usize,
    },
    /// It may have duplicates, even if it was a set before.
    OnDisk(Spool),
}

/// Values in the order of their groups.
pub(super) struct Lists {
    item: FieldRef,
    pub(super) values: ArrayRef,
    /// Where each group's start, and where the last one's end.
    pub(super) bounds: Vec<usize>,
}

const NOTHING: Store = Store::Held { batches: Vec::new(), count: 0, bytes: 0 };

impl Pairs {
    pub(super) fn new(item: FieldRef, is_grouped: bool, is_distinct: bool) -> Result<Self> {
        let group = is_grouped.then(|| Field::new("group", DataType::UInt32, false).into());
        let schema = Arc::new(Schema::new(Vec::from_iter([item].into_iter().chain(group))));
        let store = match is_distinct {
            true => Store::Set(new_group_values(schema.clone(), &GroupOrdering::None)?),
            false => NOTHING,
        };
        Ok(Self { schema, store })
    }

    /// It must still be empty.
    pub(super) fn keep_duplicates(&mut self) {
        self.store = NOTHING;
    }

    pub(super) fn count(&self) -> usize {
        match &self.store {
            Store::Set(set) => set.len(),
            Store::Held { count, .. } => *count,
            Store::OnDisk(spool) => spool.rows(),
        }
    }

    /// In memory, if finishing takes so many `copies` of the values. A set is several times their size as it is.
    pub(super) fn bytes(&self, copies: usize) -> usize {
        match &self.store {
            Store::Set(set) => set.size(),
            Store::Held { bytes, .. } => copies * bytes,
            Store::OnDisk(_) => 0,
        }
    }

    pub(super) fn fit_one_array(&self) -> bool {
        let item = self.schema.field(0).data_type();
        let has_offsets = !item.is_primitive() && *item != DataType::Utf8View;
        self.on_disk().is_some()
            || self.count() <= MOST_IN_AN_ARRAY
                && (!has_offsets || self.bytes(1) <= MOST_IN_AN_ARRAY)
    }

    pub(super) fn on_disk(&self) -> Option<&Spool> {
        if let Store::OnDisk(spool) = &self.store { Some(spool) } else { None }
    }

    pub(super) fn push(&mut self, pairs: RecordBatch) -> Result<()> {
        match &mut self.store {
            _ if pairs.num_rows() == 0 => {}
            Store::Set(set) => {
                let mut places = Vec::new();
                sliced(pairs).try_for_each(|some| set.intern(some.columns(), &mut places))?;
            }
            Store::Held { batches, count, bytes } => {
                *count += pairs.num_rows();
                *bytes += bytes_of(&pairs);
                batches.push(trimmed(pairs)?);
            }
            Store::OnDisk(spool) => sliced(pairs).try_for_each(|some| spool.push(some))?,
        }
        Ok(())
    }

    pub(super) fn spill(&mut self, room: &Room) -> Result<()> {
        let held = self.take_held()?;
        self.store = Store::OnDisk(Spool::on_disk(room, Arc::default()));
        held.into_iter().try_for_each(|pairs| self.push(pairs))
    }

    /// Takes them all out, if they are on disk.
    pub(super) fn take_spilled(&mut self) -> Option<Spool> {
        match std::mem::replace(&mut self.store, NOTHING) {
            Store::OnDisk(spool) => return Some(spool),
            in_memory => self.store = in_memory,
        }
        None
    }

    /// Takes them all out of memory.
    pub(super) fn take_held(&mut self) -> Result<Vec<RecordBatch>> {
        match std::mem::replace(&mut self.store, NOTHING) {
            Store::Set(set) if set.is_empty() => Ok(Vec::new()),
            Store::Set(mut set) => {
                Ok(vec![RecordBatch::try_new(self.schema.clone(), set.emit(EmitTo::All)?)?])
            }
            Store::Held { batches, .. } => Ok(batches),
            Store::OnDisk(_) => Err(Error::internal("an aggregate's values are on disk")),
        }
    }

    /// Each of so many `groups` keeps the order of its values.
    pub(super) fn into_lists(mut self, groups: usize) -> Result<Lists> {
        let (item, count) = (self.schema.fields()[0].clone(), self.count());
        if i32::try_from(count).is_err() {
            let message = "a group has more than 2,147,483,647 values. Collect fewer";
            return Err(Error::of(class::COLLECTION_SIZE_LIMIT_EXCEEDED, message));
        }
        let batches = self.take_held()?;
        let values = match batches.is_empty() {
            true => new_empty_array(item.data_type()),
            false => concat(&Vec::from_iter(batches.iter().map(|pairs| &**pairs.column(0))))?,
        };
        if groups == 1 {
            return Ok(Lists { item, values, bounds: vec![0, count] });
        }
        let owners = Vec::from_iter(batches.into_iter().map(|pairs| pairs.column(1).clone()));
        let owners = || owners.iter().flat_map(|some| some.as_primitive::<UInt32Type>().values());
        // After each group's start is the place for its next value, which ends up as the next group's start.
        let (mut bounds, mut order, mut start) = (vec![0; groups + 1], vec![0; count], 0);
        owners().for_each(|group| bounds[*group as usize + 1] += 1);
        bounds.iter_mut().for_each(|size| start += std::mem::replace(size, start));
        owners().enumerate().for_each(|(place, group)| {
            let next = &mut bounds[*group as usize + 1];
            order[*next] = place as u32;
            *next += 1;
        });
        Ok(Lists { item, values: take(&values, &UInt32Array::from(order), None)?, bounds })
    }
}

/// The group of each pair in a batch.
pub(super) fn groups_of(pairs: &RecordBatch) -> Vec<usize> {
    match pairs.columns().get(1).and_then(AsArray::as_primitive_opt::<UInt32Type>) {
        Some(groups) => groups.values().iter().map(|group| *group as usize).collect(),
        None => vec![0; pairs.num_rows()],
    }
}

impl Lists {
    fn values_in_a_row(&self) -> usize {
        (ROW_BYTES * self.values.len() / column_bytes(&self.values).max(1)).max(1)
    }

    /// Raises each group's number of `rows` to what its values need.
    pub(super) fn make_room_in(&self, rows: &mut [usize]) {
        let step = self.values_in_a_row();
        for (rows, ends) in rows.iter_mut().zip(self.bounds.windows(2)) {
            *rows = (*rows).max((ends[1] - ends[0]).div_ceil(step));
        }
    }

    /// As states, with each group's values spread over its number of `rows`.
    pub(super) fn in_rows(self, rows: &[usize]) -> Result<ArrayRef> {
        let (step, mut bounds) = (self.values_in_a_row(), vec![0]);
        for (rows, ends) in rows.iter().zip(self.bounds.windows(2)) {
            bounds.extend((1..=*rows).map(|row| ends[1].min(ends[0] + row * step)));
        }
        Self { bounds, ..self }.into_array(None)
    }

    /// A list for each group, or NULL if it has no values.
    pub(super) fn into_results(self) -> Result<ArrayRef> {
        let has_values =
            NullBuffer::from_iter(self.bounds.windows(2).map(|ends| ends[0] < ends[1]));
        self.into_array(Some(has_values))
    }

    fn into_array(self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let offsets = OffsetBuffer::new(self.bounds.iter().map(|bound| *bound as i32).collect());
        Ok(Arc::new(ListArray::try_new(self.item, offsets, self.values, nulls)?))
    }
}
