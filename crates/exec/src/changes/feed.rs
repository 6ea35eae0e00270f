//! `table_changes(t, first, last)`: the change data feed, or where that was off, each commit's diff.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{lit, when};
use limno_delta::{CHANGE_COLUMNS, Changes, FileRows};
use limno_index::{Column, ColumnType};
use limno_types::{Error, Result};

use super::{Bag, Signed, refuse_columns};
use crate::execution::Execution;
use crate::relation::Relation;
use crate::relations::timestamp_type;
use crate::scan::{Fill, Pieces};
use crate::table::Table;
use crate::tables::AsOf;

type Filled = Vec<(FileRows, Vec<Fill>)>;

pub async fn table_changes(
    execution: &Execution,
    newest: &Arc<Table>,
    from: AsOf,
    until: Option<AsOf>,
) -> Result<Relation> {
    let (first, table) = range(execution, newest, from, until).await?;
    refuse_columns(&table, "table_changes", &CHANGE_COLUMNS)?;
    let (snapshot, zone) = (table.delta("table_changes")?, &execution.settings.time_zone);
    let (mut certain, mut came, mut gone) = (Filled::new(), Filled::new(), Filled::new());
    for changes in snapshot.changes(first..=snapshot.version()).await? {
        let Changes { recorded, implied, was_unrecorded, .. } = &changes;
        let filled = |files: &[FileRows], kind| {
            Vec::from_iter(files.iter().map(|rows| (rows.clone(), fills(&changes, kind, zone))))
        };
        certain.extend(filled(recorded, None));
        if *was_unrecorded && !implied.came.is_empty() && !implied.gone.is_empty() {
            // Until they have cancelled, they must not differ by their kind.
            came.extend(filled(&implied.came, Some("")));
            gone.extend(filled(&implied.gone, Some("")));
        } else {
            certain.extend(filled(&implied.came, Some("insert")));
            certain.extend(filled(&implied.gone, Some("delete")));
        }
    }
    let types = [DataType::Utf8, DataType::Int64, timestamp_type(zone)].map(ColumnType::Primitive);
    let added =
        Vec::from_iter(CHANGE_COLUMNS.iter().zip(types).map(|(it, of)| Column::new(it, of)));
    let read = |files: Filled| Pieces::logged(&table, added.clone(), files)?.relation();
    let side = |files: Filled| {
        (!files.is_empty()).then(|| read(files).map(|it| Bag::new(execution, it.plan))).transpose()
    };
    let certain = read(certain)?;
    let Some(net) = Signed { came: side(came)?, gone: side(gone)? }.cancelled()? else {
        return Ok(certain);
    };
    let (weight, mut values) = net.split_last();
    values[table.schema().columns.len()] =
        when(weight.gt(lit(0_i64)), lit("insert")).otherwise(lit("delete"))?;
    Ok(Relation {
        plan: Bag::new(execution, certain.plan).and(net.select(values)?)?.plan,
        ..certain
    })
}

/// The first version, and the table at the last.
async fn range(
    execution: &Execution,
    newest: &Arc<Table>,
    from: AsOf,
    until: Option<AsOf>,
) -> Result<(u64, Arc<Table>)> {
    let snapshot = newest.delta("table_changes")?;
    let first = match from {
        AsOf::Version(version) => Some(version),
        AsOf::Micros(micros) => snapshot.versions_around(micros).await?.0,
    };
    let last = match until {
        None => Some(snapshot.version()),
        Some(AsOf::Version(version)) => Some(version.min(snapshot.version())),
        Some(AsOf::Micros(micros)) => snapshot.versions_around(micros).await?.1,
    };
    let Some((first, last)) = first.zip(last).filter(|(first, last)| first <= last) else {
        return Err(Error::statement(format!(
            "{} has no commit in that range. Its newest version is {}; see DESCRIBE HISTORY",
            newest.name,
            snapshot.version()
        )));
    };
    Ok((first, execution.tables.version_of(newest, last).await?))
}

/// With no `kind`, each row says it.
fn fills(changes: &Changes, kind: Option<&str>, zone: &str) -> Vec<Fill> {
    let micros = changes.committed_at_ms.checked_mul(1000);
    let values = [
        ScalarValue::Utf8View(kind.map(str::to_owned)),
        ScalarValue::Int64(Some(changes.version as i64)),
        ScalarValue::TimestampMicrosecond(micros, Some(zone.into())),
    ];
    // A data file may have a column of such a name, left by Spark's MERGE or by a dropped column.
    let fill =
        |value: ScalarValue| if value.is_null() { Fill::Value(value) } else { Fill::Always(value) };
    values.map(fill).into()
}
