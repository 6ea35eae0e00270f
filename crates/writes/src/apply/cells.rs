//! The values of stored rows, recalled changes and new changes, side by side.
//!
//! A row of the target can take each value from another change. A *cell* is the unit of that: a
//! column, or under IGNORE NULL UPDATES each field of a struct and the presence of the struct.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StructArray, new_null_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, interleave, is_null, nullif};
use arrow::datatypes::DataType;
use limno_functions::canonical_floats;
use limno_index::Column;
use limno_types::{Error, Result};

use super::contradictions::{Sameness, sameness};
use super::edits::{Columns, taken};
use super::facts::{Host, Numbering};
use super::ledger::{has_bit, set_bit};
use super::part::Part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Key,
    Tracked,
    Untracked,
}

pub(super) struct Cell {
    pub(super) column: usize,
    pub(super) role: Role,
    /// In the order of a [`Numbering`].
    values: ArrayRef,
    nulls: Option<NullBuffer>,
    is_same: Sameness,
    /// If it ignores NULLs: the bit by which the ledger says that a change had a value for it.
    pub(super) bit: Option<usize>,
}

/// In the order of the mapping's contents, a struct before its fields.
pub(super) struct Cells(pub(super) Vec<Cell>);

/// Rows that are being put together: for each cell, the row that each takes its value from.
pub(super) struct Picked(Vec<Vec<u32>>);

impl Cell {
    pub(super) fn is_null(&self, row: u32) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row as usize))
    }

    pub(super) fn is_same(&self, row: u32, other: u32) -> bool {
        row == other || self.role == Role::Key || (self.is_same)(row as usize, other as usize)
    }
}

impl Cells {
    /// `bits` has the path of each cell that the ledger has a bit for, and gains the new ones.
    /// `resumed` has the values that the slice before has left.
    pub(super) fn new(
        part: &Part,
        hosts: &[Option<Host>],
        resumed: Option<&RecordBatch>,
        bits: &mut Vec<Vec<String>>,
    ) -> Result<Self> {
        let (mapping, untracked, mut cells) = (&part.mapping, part.mapping.untracked(), Vec::new());
        let numbering = Numbering::of(part);
        for (place, column) in mapping.contents().into_iter().enumerate() {
            let (stored, new) = (&part.contents()[place], part.changes.column(column));
            let own = untracked.iter().position(|it| *it == column);
            let earlier = recall(stored, own.and_then(|n| part.untracked().get(n)), hosts)?;
            let all = [stored, &earlier, new].into_iter().chain(resumed.map(|it| it.column(place)));
            let all = Vec::from_iter(all.map(AsRef::as_ref).filter(|it| !it.is_empty()));
            let values = if all.is_empty() { new.clone() } else { concat(&all)? };
            let role = match &mapping.tracked {
                _ if mapping.keys.contains(&column) => Role::Key,
                Some(tracked) if tracked.contains(&column) => Role::Tracked,
                _ => Role::Untracked,
            };
            let mut parts = Vec::new();
            match mapping.ignoring_nulls.contains(&column) {
                true => split(&mapping.schema.columns[column], values, &[], &mut parts)?,
                false => parts.push((Vec::new(), values)),
            }
            for (path, mut values) in parts {
                let bit = (!path.is_empty()).then(|| bit_of(path, bits));
                if let Some(bit) = bit.filter(|_| !hosts.is_empty()) {
                    let was_null = BooleanBuffer::collect_bool(values.len(), |row| {
                        let entry = numbering.entry(row as u32);
                        entry.is_some_and(|entry| !has_bit(part.bits(entry), bit))
                    });
                    values = without(values, &BooleanArray::new(was_null, None))?;
                }
                let canonical = canonical_floats(&values)?;
                let (nulls, is_same) = (values.logical_nulls(), sameness(&canonical, &canonical)?);
                cells.push(Cell { column, role, values, nulls, is_same, bit });
            }
        }
        Ok(Self(cells))
    }

    /// Applies the change in `row` to `sources`, the rows that a key's values come from so far.
    pub(super) fn advance(&self, sources: &mut [u32], row: u32) {
        for (cell, source) in self.0.iter().zip(sources) {
            if cell.bit.is_none() || !cell.is_null(row) || cell.is_null(*source) {
                *source = row;
            }
        }
    }

    pub(super) fn agree(&self, role: Role, sources: &[u32], others: &[u32]) -> bool {
        let mut each = self.0.iter().zip(sources.iter().zip(others));
        each.all(|(cell, (row, other))| cell.role != role || cell.is_same(*row, *other))
    }

    /// Whether a stored row has the values already.
    pub(super) fn are_in(&self, sources: &[u32], stored: u32) -> bool {
        self.0.iter().zip(sources).all(|(cell, row)| cell.is_same(*row, stored))
    }

    /// The bits of the cells that a change has values for.
    pub(super) fn bits_of(&self, row: u32) -> Vec<u8> {
        let (mut bits, present) = (Vec::new(), self.0.iter().filter(|cell| !cell.is_null(row)));
        present.filter_map(|cell| cell.bit).for_each(|bit| set_bit(&mut bits, bit));
        bits
    }

    pub(super) fn none_picked(&self) -> Picked {
        Picked(vec![Vec::new(); self.0.len()])
    }

    /// Some of the mapping's contents, for the picked rows.
    pub(super) fn assemble(
        &self,
        part: &Part,
        picked: &Picked,
        columns: &[usize],
    ) -> Result<Columns> {
        let column = |&n: &usize| {
            let own = self.0.iter().zip(&picked.0).filter(|(cell, _)| cell.column == n);
            let mut parts = own.map(|(cell, rows)| taken(&cell.values, rows));
            let is_split = part.mapping.ignoring_nulls.contains(&n);
            Ok((n, joined(&part.mapping.schema.columns[n], is_split, &mut parts)?))
        };
        columns.iter().map(column).collect()
    }
}

impl Picked {
    pub(super) fn push(&mut self, sources: &[u32]) {
        self.0.iter_mut().zip(sources).for_each(|(rows, source)| rows.push(*source));
    }
}

/// One column of the recalled changes. The row that hosts a change has its values, except those
/// that later changes overwrote. The ledger has these as its `own`.
fn recall(stored: &ArrayRef, own: Option<&ArrayRef>, hosts: &[Option<Host>]) -> Result<ArrayRef> {
    if stored.is_empty() {
        return Ok(new_null_array(stored.data_type(), hosts.len()));
    }
    let places = hosts.iter().enumerate().map(|(entry, host)| match host {
        Some(host) if own.is_none() || host.has_its_values => (0, host.row as usize),
        Some(_) => (1, entry),
        // Nothing reads it.
        None => (0, 0),
    });
    let sides = [stored.as_ref(), own.unwrap_or(stored).as_ref()];
    Ok(interleave(&sides, &Vec::from_iter(places))?)
}

fn bit_of(path: Vec<String>, bits: &mut Vec<Vec<String>>) -> usize {
    bits.iter().position(|known| *known == path).unwrap_or_else(|| {
        bits.push(path);
        bits.len() - 1
    })
}

fn without(values: ArrayRef, is_absent: &BooleanArray) -> Result<ArrayRef> {
    Ok(if values.data_type().is_null() { values } else { nullif(&values, is_absent)? })
}

/// Adds the cells of a column or a field to `parts`, each with its physical path.
pub(super) fn split(
    column: &Column,
    values: ArrayRef,
    parent: &[String],
    parts: &mut Vec<(Vec<String>, ArrayRef)>,
) -> Result<()> {
    let path = [parent, std::slice::from_ref(&column.physical_name)].concat();
    let Some(whole) = values.as_struct_opt().filter(|_| !column.children().is_empty()) else {
        parts.push((path, values));
        return Ok(());
    };
    let presence = BooleanArray::new(BooleanBuffer::new_set(whole.len()), whole.nulls().cloned());
    parts.push((path.clone(), Arc::new(presence)));
    let is_absent = is_null(whole)?;
    for (field, values) in column.children().iter().zip(whole.columns()) {
        split(field, without(values.clone(), &is_absent)?, &path, parts)?;
    }
    Ok(())
}

/// Undoes [`split`].
fn joined(
    column: &Column,
    is_split: bool,
    parts: &mut dyn Iterator<Item = Result<ArrayRef>>,
) -> Result<ArrayRef> {
    let first = parts.next().ok_or_else(|| Error::internal("a column has too few cells"))??;
    match column.data_type() {
        DataType::Struct(fields) if is_split && !column.children().is_empty() => {
            let values = column.children().iter().map(|field| joined(field, true, parts));
            let values = values.collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(fields, values, first.logical_nulls())?))
        }
        _ => Ok(first),
    }
}
