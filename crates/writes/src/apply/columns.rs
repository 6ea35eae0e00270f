//! Which of the source's columns the target stores, and the columns that it gains for them.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field as ArrowField};
use limno_delta::{Field, FieldType, OldFiles};
use limno_exec::relation::Relation;
use limno_index::Column;
use limno_plan::{Apply, ColumnChoice, Ident};
use limno_types::{Error, Result, class};

use super::source::Source;
use crate::attempt::Job;
use crate::definition::columns::storable;
use crate::merge::evolution;
use crate::rows::assign::find;
use crate::target::Target;

pub(super) const START: &str = "__START_AT";
pub(super) const END: &str = "__END_AT";

pub(super) fn position(names: &[String], name: &Ident) -> Result<usize> {
    let mut found =
        (0..names.len()).filter(|&n| names[n].to_lowercase() == name.value.to_lowercase());
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), _) => Err(Error::statement(format!(
            "the source has two columns called `{}`. Rename one",
            name.value
        ))
        .at(name.span)),
        _ => Err(Error::of(
            class::UNRESOLVED_COLUMN,
            format!("the source has no column `{}`. It has {}", name.value, names.join(", ")),
        )
        .at(name.span)),
    }
}

pub(super) fn positions(source: &Relation, names: &[Ident]) -> Result<Vec<usize>> {
    names.iter().map(|name| position(&source.names, name)).collect()
}

/// The source's columns that the target stores.
pub(super) fn stored(apply: &Apply, source: &Relation) -> Result<Vec<usize>> {
    let chosen = match &apply.columns {
        ColumnChoice::Only(names) => positions(source, names)?,
        ColumnChoice::AllExcept(names) => {
            let mut all = positions(source, &Vec::from_iter(source.names.iter().map(Ident::new)))?;
            let mut excepted = positions(source, names)?;
            // It would make every row differ from that of the snapshot before.
            if apply.is_from_snapshots() {
                excepted.extend(positions(source, &apply.sequence)?);
            }
            all.retain(|column| !excepted.contains(column));
            all
        }
    };
    for key in &apply.keys {
        if !chosen.contains(&position(&source.names, key)?) {
            let message = format!(
                "COLUMNS leaves out `{}`, which is a key and is needed to place later changes. \
                 Include it",
                key.value
            );
            return Err(Error::statement(message).at(key.span));
        }
    }
    Ok(chosen)
}

pub(super) fn leaves_out_sequence(apply: &Apply, source: &Relation) -> Result<bool> {
    let chosen = stored(apply, source)?;
    Ok(positions(source, &apply.sequence)?.iter().any(|part| !chosen.contains(part)))
}

fn data_type(source: &Relation, column: usize) -> &DataType {
    source.plan.schema().field(column).data_type()
}

/// A column of bare NULLs has no type yet. With schema evolution, a later run can add it.
pub(super) fn can_wait(apply: &Apply, source: &Relation, column: usize) -> bool {
    apply.evolves_schema && data_type(source, column).is_null()
}

/// The type of the sequence, or of a snapshot's version. Several columns make a struct.
pub(super) fn sequence_type(apply: &Apply, source: &Source) -> Result<DataType> {
    if let Some(version) = &source.version {
        return Some(data_type(version, 0).clone())
            .filter(|it| !it.is_null())
            .ok_or_else(no_version);
    }
    let rows = &source.rows;
    let field = |&n: &usize| ArrowField::new(&rows.names[n], data_type(rows, n).clone(), true);
    Ok(match &positions(rows, &apply.sequence)?[..] {
        [only] => data_type(rows, *only).clone(),
        several => DataType::Struct(several.iter().map(field).map(Arc::new).collect()),
    })
}

pub(super) fn no_version() -> Error {
    Error::statement(
        "the snapshot's version is NULL, so it cannot be placed. Give WITH VERSION a value",
    )
}

fn interval_columns(apply: &Apply, source: &Source) -> Result<[Field; 2]> {
    let stored_as = storable(START, &sequence_type(apply, source)?)?;
    Ok([START, END].map(|name| Field::new(name, stored_as.clone())))
}

pub(super) fn new_columns(apply: &Apply, source: &Source) -> Result<Vec<Field>> {
    let (rows, mut columns) = (&source.rows, Vec::new());
    for n in stored(apply, rows)?.into_iter().filter(|&n| !can_wait(apply, rows, n)) {
        columns.push(Field::new(&rows.names[n], storable(&rows.names[n], data_type(rows, n))?));
    }
    if apply.keeps_history {
        columns.extend(interval_columns(apply, source)?);
    }
    Ok(columns)
}

/// Gives the target the columns and fields of the source that it lacks, and its wider types if the
/// target has type widening. What identifies a change gains no field, so that it compares with those before.
pub(super) fn evolve(job: &mut Job, apply: &Apply, source: &Source) -> Result<()> {
    let (rows, schema) = (&source.rows, job.transaction.schema().clone());
    let identity = [positions(rows, &apply.keys)?, positions(rows, &apply.sequence)?].concat();
    let mut offered = Vec::new();
    for n in stored(apply, rows)?.into_iter().filter(|&n| !can_wait(apply, rows, n)) {
        let (name, data_type) = (&rows.names[n], data_type(rows, n));
        offered.extend(match find(&schema.columns, name).filter(|_| identity.contains(&n)) {
            Some(column) => known_part(column, data_type),
            None => Some(ArrowField::new(name, data_type.clone(), true)),
        });
    }
    if apply.keeps_history {
        let sequence = sequence_type(apply, source)?;
        let intervals = [START, END].into_iter().filter_map(|name| find(&schema.columns, name));
        offered.extend(intervals.filter_map(|column| known_part(column, &sequence)));
    }
    evolution::evolve(job, &DataType::Struct(offered.into()), &[&[]])
}

/// What is `offered` for a column, without anything that might give it a new field.
fn known_part(column: &Column, offered: &DataType) -> Option<ArrowField> {
    let known = match offered {
        DataType::Struct(parts) => {
            let each = parts.iter().filter_map(|part| {
                known_part(find(column.children(), part.name())?, part.data_type())
            });
            DataType::Struct(each.collect())
        }
        nested if nested.is_nested() => return None,
        plain => plain.clone(),
    };
    Some(ArrowField::new(&column.name, known, true))
}

/// An empty table that is adopted for type 2 gets the columns that it lacks.
pub(super) async fn add_intervals(job: &mut Job<'_>, apply: &Apply, source: &Source) -> Result<()> {
    let Some(table) = job
        .base
        .clone()
        .filter(|table| apply.keeps_history && table.column(&START.to_lowercase()).is_none())
    else {
        return Ok(());
    };
    if !Target::new(table).pick(job, None).await?.is_empty() {
        return Err(Error::statement(format!(
            "SCD TYPE 2 needs to know when each of the target's rows began. Add the columns \
             {START} and {END}, of the sequence's type, and set {START} with UPDATE"
        )));
    }
    let mut metadata = job.transaction.metadata().clone();
    let fields = [metadata.fields()?.fields(), &interval_columns(apply, source)?].concat();
    metadata.set_fields(&FieldType::Struct { fields })?;
    Ok(job.transaction.define(metadata, OldFiles::Stay)?)
}
