//! Sets of a target's rows. A row's address is its file's number and its position in that file.

use std::collections::BTreeMap;

use limno_exec::scan::Positions;
use roaring::RoaringTreemap;

/// A file has fewer than 68 billion rows.
const POSITION_BITS: u32 = 36;

/// For each file with a picked row, the positions, or `None` for all of its live rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Picks(pub(crate) BTreeMap<usize, Option<RoaringTreemap>>);

pub(crate) fn first_address(file: usize) -> i64 {
    (file as i64) << POSITION_BITS
}

impl Picks {
    pub(crate) fn whole(files: impl IntoIterator<Item = usize>) -> Self {
        Self(files.into_iter().map(|file| (file, None)).collect())
    }

    /// False if the row was picked already.
    pub(crate) fn insert(&mut self, address: i64) -> bool {
        let (file, position) = (address >> POSITION_BITS, address & ((1 << POSITION_BITS) - 1));
        let rows = self.0.entry(file as usize).or_insert_with(|| Some(RoaringTreemap::new()));
        rows.as_mut().is_some_and(|rows| rows.insert(position as u64))
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (file, rows) in &other.0 {
            let picked = self.0.entry(*file).or_insert_with(|| Some(RoaringTreemap::new()));
            *picked = picked.take().zip(rows.as_ref()).map(|(picked, rows)| picked | rows);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The memory that they take.
    pub(crate) fn bytes(&self) -> usize {
        self.0.values().flatten().map(RoaringTreemap::serialized_size).sum()
    }

    pub(crate) fn positions(&self) -> Vec<(usize, Positions)> {
        let each = self
            .0
            .iter()
            .map(|(file, rows)| (*file, rows.clone().map_or(Positions::All, Positions::Only)));
        each.collect()
    }

    /// The rows of some files that are not picked.
    pub(crate) fn rest_of(&self, files: &[usize]) -> Vec<(usize, Positions)> {
        let each = files.iter().filter_map(|file| match self.0.get(file) {
            None => Some((*file, Positions::All)),
            Some(rows) => Some((*file, Positions::Except(rows.clone()?))),
        });
        each.collect()
    }
}
