//! The changes of some keys, in memory, with all that the target has for those keys.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Int64Type};
use limno_types::Result;

use super::events::unnamed;
use super::ledger::bits_of;
use super::mapping::Mapping;
use super::ranges::as_one;

/// A part's kinds of rows wait in piles: the changes, the stored rows, the deletes and the entries.
pub(super) const PILES: usize = 4;
pub(super) const ENTRIES: usize = 3;

#[derive(Clone)]
pub(super) struct Part {
    pub(super) mapping: Arc<Mapping>,
    /// The mapping's columns, and then whether each is a delete.
    pub(super) changes: RecordBatch,
    /// The keys, the order, for type 2 the end, and the address. If the rule folds changes, the
    /// mapping's contents follow.
    pub(super) stored: RecordBatch,
    /// Those that the target remembers: the keys, the order and the digest.
    pub(super) deletes: RecordBatch,
    /// The ledger's: the keys, the order, the untracked columns and the tag.
    pub(super) entries: RecordBatch,
}

/// Where each pile has the keys.
pub(super) fn key_columns(mapping: &Mapping) -> [Vec<usize>; PILES] {
    let first = || Vec::from_iter(0..mapping.keys.len());
    [mapping.keys.clone(), first(), first(), first()]
}

pub(super) fn order_columns(mapping: &Mapping) -> [Vec<usize>; PILES] {
    let second = || Vec::from_iter(mapping.keys.len()..mapping.identity().len());
    [mapping.order.clone(), second(), second(), second()]
}

impl Part {
    pub(super) fn of(mapping: &Arc<Mapping>, piles: [Vec<RecordBatch>; PILES]) -> Result<Self> {
        let [changes, stored, deletes, entries] = piles;
        let or_empty = |batches, before: &[usize], own: DataType, after: &[usize]| {
            let empty = |&n: &usize| new_empty_array(&mapping.schema.columns[n].data_type());
            let columns = before.iter().map(empty).chain([new_empty_array(&own)]);
            as_one(batches)?.map_or_else(|| unnamed(columns.chain(after.iter().map(empty))), Ok)
        };
        let (all, identity) = (Vec::from_iter(0..mapping.schema.columns.len()), mapping.identity());
        let with = |more: &[usize]| [&identity, more].concat();
        let contents = if mapping.rule.folds() { mapping.contents() } else { Vec::new() };
        Ok(Self {
            changes: or_empty(changes, &all, DataType::Boolean, &[])?,
            stored: or_empty(stored, &with(mapping.end.as_slice()), DataType::Int64, &contents)?,
            deletes: or_empty(deletes, &identity, DataType::Binary, &[])?,
            entries: or_empty(entries, &with(&mapping.untracked()), DataType::Binary, &[])?,
            mapping: mapping.clone(),
        })
    }

    pub(super) fn of_changes(mapping: &Arc<Mapping>, changes: Vec<RecordBatch>) -> Result<Self> {
        Self::of(mapping, [changes, Vec::new(), Vec::new(), Vec::new()])
    }

    pub(super) fn piles(&self) -> [&RecordBatch; PILES] {
        [&self.changes, &self.stored, &self.deletes, &self.entries]
    }

    /// Its rows, and then those of another.
    pub(super) fn and(&self, other: &Self) -> Result<Self> {
        let both = |pile: usize| {
            let both = [self, other].map(|part| part.piles()[pile].clone());
            both.into_iter().filter(|rows| rows.num_rows() > 0).collect()
        };
        Self::of(&self.mapping, std::array::from_fn(both))
    }

    pub(super) fn are_deletes(&self) -> &BooleanArray {
        self.changes.column(self.changes.num_columns() - 1).as_boolean()
    }

    fn address_column(&self) -> usize {
        self.mapping.keys.len() + self.mapping.order.len() + usize::from(self.mapping.end.is_some())
    }

    pub(super) fn addresses(&self) -> &ArrayRef {
        self.stored.column(self.address_column())
    }

    pub(super) fn address(&self, row: u32) -> i64 {
        self.addresses().as_primitive::<Int64Type>().value(row as usize)
    }

    /// Of the stored rows, for type 2.
    pub(super) fn ends(&self) -> Option<&ArrayRef> {
        self.mapping.end.map(|_| self.stored.column(self.address_column() - 1))
    }

    /// Of the stored rows.
    pub(super) fn contents(&self) -> &[ArrayRef] {
        &self.stored.columns()[self.address_column() + 1..]
    }

    /// Of the entries.
    pub(super) fn untracked(&self) -> &[ArrayRef] {
        &self.entries.columns()[self.mapping.identity().len()..self.entries.num_columns() - 1]
    }

    pub(super) fn bits(&self, entry: usize) -> &[u8] {
        bits_of(self.entries.column(self.entries.num_columns() - 1).as_binary::<i32>().value(entry))
    }
}
