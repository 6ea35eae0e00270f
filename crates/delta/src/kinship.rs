//! Tells whether files that were written under one schema read rightly under another.

use foldhash::HashSet;
use limno_index::{Column, ColumnType, FileIndex, TableSchema};

use crate::fields::key;
use crate::properties::MAX_COLUMN_ID;
use crate::{Field, FieldType, Metadata, Snapshot};

/// Says whether a column may be new, beside those that there were.
type NewColumnRule = fn(&Column, &[Column]) -> bool;

impl Snapshot {
    /// Whether the files of an earlier version give its rows under this version's columns.
    pub fn reads_files_of(&self, earlier: &Self) -> bool {
        let (known, last) = (ids(earlier.metadata()), earlier.metadata().number(MAX_COLUMN_ID));
        // A column that RESTORE has brought back is still in files, though that version lacked it.
        let is_revived = |id: &i64| Some(*id) <= last && !known.contains(id);
        can_read(self.schema(), earlier.schema()) && !ids(self.metadata()).iter().any(is_revived)
    }
}

/// Those of column mapping, at any depth.
fn ids(metadata: &Metadata) -> HashSet<i64> {
    let Ok(all) = metadata.fields() else { return HashSet::default() };
    let id = |field: &Field| field.metadata.get(key::ID)?.as_i64();
    all.parts().into_iter().flat_map(FieldType::fields).filter_map(id).collect()
}

/// Columns may have been added, dropped, renamed or widened, but none replaced by another of its name.
pub(crate) fn can_read(now: &TableSchema, then: &TableSchema) -> bool {
    let stored = |key: &Column| key.physical_name.to_lowercase();
    let has_new_name: NewColumnRule =
        |new, then| then.iter().all(|old| old.name.to_lowercase() != new.name.to_lowercase());
    now.keys().map(stored).eq(then.keys().map(stored))
        && are_kin(&now.columns, &then.columns, has_new_name)
}

/// Whether each column that both have has kept its type, or been widened.
pub(crate) fn keeps_types(now: &TableSchema, then: &TableSchema) -> bool {
    are_kin(&now.columns, &then.columns, |_, _| true)
}

fn are_kin(now: &[Column], then: &[Column], may_be_new: NewColumnRule) -> bool {
    now.iter().all(|column| {
        let is_same = |old: &&Column| old.physical_name.eq_ignore_ascii_case(&column.physical_name);
        match then.iter().find(is_same) {
            Some(old) => {
                old.field_id == column.field_id
                    && holds(&column.column_type, &old.column_type, column.widened, may_be_new)
            }
            None => may_be_new(column, then),
        }
    })
}

fn holds(now: &ColumnType, then: &ColumnType, is_widened: bool, may_be_new: NewColumnRule) -> bool {
    use ColumnType::{Array, Map, Primitive, Struct};
    match (now, then) {
        (Struct(now), Struct(then)) => are_kin(now, then, may_be_new),
        (Array(now), Array(then)) => holds(now, then, is_widened, may_be_new),
        (Map(key, value), Map(old_key, old_value)) => {
            holds(key, old_key, is_widened, may_be_new)
                && holds(value, old_value, is_widened, may_be_new)
        }
        (Primitive(now), Primitive(then)) if is_widened && now != then => {
            let types = FieldType::from_arrow(then).zip(FieldType::from_arrow(now));
            types.is_some_and(|(then, now)| then.widens_to(&now))
        }
        _ => now == then,
    }
}

/// The physical path of each column and field, and whether it is a partition column's.
pub(crate) fn stored_paths(schema: &TableSchema) -> HashSet<(Vec<String>, bool)> {
    fn paths(column: &Column) -> Vec<Vec<String>> {
        let below = [Vec::new()].into_iter().chain(inside(&column.column_type));
        below.map(|rest| [vec![column.physical_name.clone()], rest].concat()).collect()
    }
    fn inside(column_type: &ColumnType) -> Vec<Vec<String>> {
        match column_type {
            ColumnType::Struct(fields) => fields.iter().flat_map(paths).collect(),
            ColumnType::Array(item) => inside(item),
            ColumnType::Map(key, value) => [inside(key), inside(value)].concat(),
            ColumnType::Primitive(_) | ColumnType::Variant => Vec::new(),
        }
    }
    let each = schema.columns.iter().enumerate().flat_map(|(n, column)| {
        paths(column).into_iter().map(move |path| (path, schema.is_partition(n)))
    });
    each.collect()
}
