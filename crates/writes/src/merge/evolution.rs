//! What `*` stands for in a MERGE, and the columns that WITH SCHEMA EVOLUTION adds.

use arrow::datatypes::DataType;
use limno_delta::{Field, FieldType, OldFiles};
use limno_index::{Column, TableSchema};
use limno_plan::build::{call, column, string};
use limno_plan::{Assignment, Effect, Expr, Ident, Merge};
use limno_types::{Error, Result, is_variant, map_parts};

use super::Merging;
use super::source::Source;
use super::widening::widen_types;
use crate::attempt::Job;
use crate::definition::columns::{Columns, storable};
use crate::rows::assign::{find, unqualified};
use crate::rows::expressions::lower;
use crate::rows::shape::Shape;

/// Gives the table the columns and fields of the source that some clause assigns.
pub(super) fn add_columns(job: &mut Job, merge: &Merge, source: &Source) -> Result<()> {
    let mut assigned: Vec<Vec<String>> = Vec::new();
    for clause in merge.matched.iter().chain(&merge.not_matched) {
        match &clause.effect {
            Effect::Delete => {}
            Effect::AllColumns => assigned.push(Vec::new()),
            Effect::Columns(all) => assigned.extend(all.iter().map(|assignment| {
                lower(unqualified(&assignment.column, &job.write.alias, job.transaction.schema()))
            })),
        }
    }
    let offered = source
        .columns()
        .map(|(name, data_type)| arrow::datatypes::Field::new(name, data_type.clone(), true));
    let paths = Vec::from_iter(assigned.iter().map(Vec::as_slice));
    evolve(job, &DataType::Struct(offered.collect()), &paths)
}

/// Gives the table the new columns and fields at some `paths` of a struct, and its wider types if
/// the table has type widening.
pub(crate) fn evolve(job: &mut Job, offered: &DataType, paths: &[&[String]]) -> Result<()> {
    let mut metadata = job.transaction.metadata().clone();
    let mut columns = Columns { schema: metadata.fields()?, metadata: &mut metadata };
    widen_types(&mut columns, &Shape::of(&job.transaction)?, offered, paths)?;
    let mut schema = columns.schema;
    widen(&mut schema, offered, paths)?;
    if schema != metadata.fields()? {
        metadata.set_fields(&schema)?;
        job.transaction.define(metadata, OldFiles::Stay)?;
    }
    Ok(())
}

/// What is left of the paths that lead into a field, whose name is in lower case.
pub(super) fn paths_below<'a>(paths: &[&'a [String]], name: &str) -> Vec<&'a [String]> {
    let below = paths.iter().filter_map(|path| match path.split_first() {
        Some((first, rest)) => (first == name).then_some(rest),
        None => Some(*path),
    });
    below.collect()
}

/// An empty path stands for everything below.
fn widen(stored: &mut FieldType, offered: &DataType, paths: &[&[String]]) -> Result<()> {
    match (stored, offered) {
        (FieldType::Struct { fields }, DataType::Struct(parts)) => {
            for part in parts {
                let name = part.name().to_lowercase();
                let below = paths_below(paths, &name);
                match fields.iter_mut().find(|field| field.is_called(&name)) {
                    _ if below.is_empty() => {}
                    Some(field) => widen(&mut field.field_type, part.data_type(), &below)?,
                    None => fields
                        .push(Field::new(part.name(), storable(part.name(), part.data_type())?)),
                }
            }
            Ok(())
        }
        (FieldType::Array { element_type, .. }, DataType::List(item)) => {
            widen(element_type, item.data_type(), paths)
        }
        (FieldType::Map { value_type, .. }, _) if let Some((_, value)) = map_parts(offered) => {
            widen(value_type, value, paths)
        }
        _ => Ok(()),
    }
}

impl Merging<'_> {
    pub(super) fn starred(&self, schema: &TableSchema, is_update: bool) -> Result<Vec<Assignment>> {
        let mut all = Vec::new();
        for (position, target) in schema.columns.iter().enumerate() {
            let path = vec![self.alias.clone(), Ident::new(&target.name)];
            let value = column(&self.source.alias, &target.name);
            match self
                .source
                .columns()
                .find(|(name, _)| name.to_lowercase() == target.name.to_lowercase())
            {
                Some((_, offered)) if is_update && self.evolves => {
                    all.extend(sparing(target, offered, path, value))
                }
                Some(_) => all.push(Assignment { column: path, value }),
                None if self.evolves || self.shape.is_generated(position) => {}
                None => {
                    return Err(Error::of(
                        limno_types::class::UNRESOLVED_COLUMN,
                        format!(
                            "`*` needs the column `{}`, which the source lacks. List the columns, or \
                         use MERGE WITH SCHEMA EVOLUTION",
                            target.name
                        ),
                    ));
                }
            }
        }
        Ok(all)
    }
}

/// Assigns a value field by field where it must, so that fields which the source lacks are kept.
fn sparing(target: &Column, offered: &DataType, path: Vec<Ident>, value: Expr) -> Vec<Assignment> {
    let parts = match offered {
        DataType::Struct(parts) if !is_variant(offered) && !target.children().is_empty() => parts,
        _ => return vec![Assignment { column: path, value }],
    };
    let each = parts.iter().filter_map(|part| {
        let path = [&path[..], &[Ident::new(part.name())]].concat();
        let value = call("[]", [value.clone(), string(part.name())]);
        Some(sparing(find(target.children(), part.name())?, part.data_type(), path, value))
    });
    let each = Vec::from_iter(each.flatten());
    let is_whole = each.len() == target.children().len()
        && each.iter().all(|one| one.column.len() == path.len() + 1);
    if is_whole { vec![Assignment { column: path, value }] } else { each }
}
