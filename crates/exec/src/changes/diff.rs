//! The net change between two versions of a table.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::lit;
use limno_delta::{Difference, FileRows};
use limno_index::Column;
use limno_types::Result;

use super::{Bag, Signed};
use crate::execution::Execution;
use crate::relation::Relation;
use crate::scan::{Pieces, table_rows};
use crate::table::Table;

pub struct Diff {
    /// The later version's columns, and then a number that is positive for a row that came.
    pub rows: Relation,
    /// False if rows only came, or only went.
    pub has_both_kinds: bool,
}

pub async fn diff(execution: &Execution, earlier: &Arc<Table>, later: &Arc<Table>) -> Result<Diff> {
    let (now, then) = (later.delta("diff")?, earlier.delta("diff")?);
    let change = match now.reads_files_of(then) {
        true => Signed::of_files(execution, later, now.difference_from(then).await?)?,
        false => whole_versions(execution, earlier, later)?,
    };
    let has_both_kinds = change.came.is_some() && change.gone.is_some();
    let rows = match change.cancelled()? {
        Some(rows) => rows,
        None => read(execution, later, Vec::new())?.with([lit(0_i64)])?,
    };
    Ok(Diff { rows: rows.relation(), has_both_kinds })
}

impl<'a> Signed<'a> {
    pub(crate) fn of_files(
        execution: &'a Execution,
        table: &Arc<Table>,
        Difference { gone, came }: Difference,
    ) -> Result<Self> {
        let side = |files: Vec<FileRows>| {
            (!files.is_empty()).then(|| read(execution, table, files)).transpose()
        };
        Ok(Self { came: side(came)?, gone: side(gone)? })
    }
}

fn read<'a>(execution: &'a Execution, table: &Arc<Table>, files: Vec<FileRows>) -> Result<Bag<'a>> {
    let files = files.into_iter().map(|rows| (rows, Vec::new()));
    Ok(Bag::new(execution, Pieces::logged(table, Vec::new(), files)?.relation()?.plan))
}

/// For a table that was defined anew, where even a file that stayed may read otherwise.
fn whole_versions<'a>(
    execution: &'a Execution,
    earlier: &Arc<Table>,
    later: &Arc<Table>,
) -> Result<Signed<'a>> {
    let all_of = |table: &Arc<Table>| {
        table_rows(table.scan_name(), table.clone()).map(|rows| Bag::new(execution, rows.plan))
    };
    let (before, [then, now]) = (all_of(earlier)?, [earlier, later].map(|it| &it.schema().columns));
    let is_same = |one: &Column, other: &Column| one.physical_name == other.physical_name;
    let (stored, mut values) = (before.columns(), Vec::new());
    for column in now {
        let is_namesake = |old: &usize| !now.iter().any(|other| is_same(other, &then[*old]));
        let old = then.iter().position(|old| is_same(column, old));
        let old = old.or_else(|| earlier.column(&column.name.to_lowercase()).filter(is_namesake));
        let null = lit(ScalarValue::try_new_null(&column.data_type())?);
        let Some(old) = old else {
            values.push(null);
            continue;
        };
        let args = [stored[old].clone(), null, lit(column.name.as_str())];
        values.push(before.call("store exactly, by name or null", args).map_err(|error| {
            let message = format!(
                "the column `{}` has changed its type between these versions ({}). Compare them \
                 with EXCEPT ALL and a CAST",
                column.name,
                error.message()
            );
            error.reworded(message)
        })?);
    }
    Ok(Signed { came: Some(all_of(later)?), gone: Some(before.select(values)?) })
}
