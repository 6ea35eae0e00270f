//! CREATE TABLE for Hive's formats, with or without a query.

use std::collections::HashSet;

use limno_delta::fields::key;
use limno_delta::{Field, FieldType};
use limno_hive::first_data_file;
use limno_hive::swap::{Change, Staging, settle};
use limno_index::TableSchema;
use limno_storage::{ErrorKind, Location};

use super::{load, usual};
use crate::catalog::{
    Entry, FullName, HiveFormat, Layout, Partition, StoredHive, StoredTable, is_reserved,
};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::{Format, ReadOptions};
use crate::sql::{Creation, NewTable, Relation, Write};
use crate::writes::Gate;
use crate::writes::claim::{Claim, register};
use crate::writes::columns::storable;
use crate::writes::create::{check_outside_warehouse, columns_of};
use crate::writes::new_rows::rows_from;
use crate::writes::shape::{Fields, Shape, Value};

/// With these, other engines would take the table for what its files are not.
const CLAIMS: [&str; 4] = ["transactional", "table_type", "storage_handler", "presto_view"];

pub(in crate::writes) async fn create(
    context: &Context,
    write: &Write,
    gate: &Gate,
    new: &NewTable,
    name: &FullName,
) -> Result<()> {
    let layout = new.layout.clone().ok_or_else(|| Error::internal("a Hive table has no format"))?;
    if matches!(new.creation, Creation::OrReplace | Creation::Replace) || !new.clustering.is_empty()
    {
        return Err(Error::unsupported("REPLACE or CLUSTER BY for a table that is not Delta"));
    }
    let (mut partitioning, mut source) = (new.partitioning.clone(), None);
    let mut columns = match &new.location {
        Some(path)
            if new.columns.is_empty()
                && new.query.is_none()
                && layout.format != HiveFormat::Text =>
        {
            let found = found_at(context, path, &layout).await?;
            partitioning = found.1;
            found.0
        }
        _ => {
            let columns;
            (columns, source) = columns_of(context, new).await?;
            columns
        }
    };
    let given = Vec::from_iter(columns.iter().map(|own| own.name.clone()));
    for key in &mut partitioning {
        let position = columns.iter().position(|own| own.is_called(key));
        let unknown = || {
            Error::statement(format!("cannot partition by `{key}`: the table has no such column"))
        };
        let column = columns.remove(position.ok_or_else(unknown)?);
        key.clone_from(&column.name);
        columns.push(column);
    }
    let mut table = StoredHive {
        files: StoredTable { location: String::new(), managed: new.location.is_none() },
        columns,
        partitioning,
        layout,
        is_data_source: new.is_data_source,
        comment: new.comment.clone(),
        properties: Default::default(),
        is_bucketed: false,
        is_unlisted: false,
    };
    new.properties.iter().try_for_each(|(key, value)| set_property(&mut table, key, value))?;
    check_definition(&table, &table.columns)?;
    table.file_format(&table.layout, &context.settings.time_zone)?;
    let filled = Vec::from_iter(
        given.iter().filter_map(|own| table.columns.iter().position(|field| field.name == *own)),
    );
    let make = async |root: &Location| {
        table.files.location = root.to_string();
        let mut staging = Staging::new(&context.tables.storage, root);
        let partitions = match &source {
            Some(source) => {
                fill((context, write, gate), &table, source, &filled, &mut staging).await
            }
            None => Ok(Vec::new()),
        };
        staging.end().await;
        let partitions = partitions?;
        gate.pass()?;
        Ok((Entry::Hive(table), partitions))
    };
    let Some(location) = &new.location else {
        let claim = Claim::new(context, name).await?;
        let outcome = make(&claim.root).await;
        return claim.end(context, name, outcome).await;
    };
    let root = Location::parse(location)?;
    check_outside_warehouse(context, &root)?;
    let entries = context.tables.storage.list(&root, "").await?.unwrap_or_default();
    entries.iter().try_for_each(|entry| limno_index::refuse_delta_table(&root, entry))?;
    if new.query.is_some() && first_data_file(&context.tables.storage, &root).await?.is_some() {
        return Err(Error::statement(format!(
            "{root} holds files. Choose an empty folder, or leave out the query"
        )));
    }
    if entries.is_empty() {
        context.tables.storage.claim_folder(&root).await?;
    }
    let (entry, partitions) = make(&root).await?;
    register(context, name, &entry, &partitions)
}

/// The columns and the keys of the files at a path.
async fn found_at(
    context: &Context,
    path: &str,
    layout: &Layout,
) -> Result<(Vec<Field>, Vec<String>)> {
    let format = if layout.format == HiveFormat::Orc { Format::Orc } else { Format::Parquet };
    let mut options = ReadOptions::new(format, &context.settings);
    for (key, value) in
        layout.options.iter().filter(|(key, _)| key.eq_ignore_ascii_case("mergeSchema"))
    {
        options.set(key, value)?;
    }
    fields_of(context.tables.folders(path, &options).await?.schema())
}

pub(super) fn fields_of(schema: &TableSchema) -> Result<(Vec<Field>, Vec<String>)> {
    let fields = schema
        .columns
        .iter()
        .map(|own| Ok(Field::new(&own.name, storable(&own.name, &own.data_type())?)));
    let keys = schema.keys().map(|key| key.name.clone());
    Ok((fields.collect::<Result<_>>()?, keys.collect()))
}

/// Writes a query's rows, whose columns are the table's `filled` ones, and gives their partitions.
async fn fill(
    (context, write, gate): (&Context, &Write, &Gate),
    table: &StoredHive,
    source: &Relation,
    filled: &[usize],
    staging: &mut Staging,
) -> Result<Vec<Partition>> {
    let (root, job) = (table.files.root()?, load::begin(context, write, gate, table, staging)?);
    let version = settle(&context.tables.storage, &root, None).await?;
    let (shape, absent) = (Shape::of(&job.transaction)?, vec![Value::Absent; filled.len()]);
    let rows = rows_from(&job, &shape, source, filled, absent, Fields::Positional).await?;
    let (mut changes, mut partitions) = (Vec::new(), Vec::new());
    for (values, arrivals) in load::finish(job, rows, table, staging).await?.1 {
        let own = usual(table, &root, values);
        changes.push(Change {
            partition: own.values.clone(),
            folder: own.location.clone(),
            arrivals,
            replaces: false,
        });
        partitions.extend(Some(own).filter(|own| !own.values.is_empty()));
    }
    let prepared = staging.prepare(&changes).await?;
    gate.pass()?;
    match staging.swap(version, prepared).await? {
        true => Ok(partitions),
        false => Err(Error::new(ErrorKind::Conflict, format!("{root} was written meanwhile"))),
    }
}

pub(super) fn set_property(table: &mut StoredHive, key: &str, value: &str) -> Result<()> {
    let lower = key.to_lowercase();
    if key == "comment" {
        table.comment = Some(value.to_owned());
    } else if is_reserved(key)
        || lower.starts_with("delta.")
        || CLAIMS.contains(&lower.as_str()) && !value.eq_ignore_ascii_case("false")
    {
        return Err(Error::unsupported(format!("the property '{key}' on a Hive table")));
    } else {
        table.properties.insert(key.to_owned(), value.to_owned());
    }
    Ok(())
}

/// Checks the names and keys, and what the `new` columns ask for.
pub(super) fn check_definition(table: &StoredHive, new: &[Field]) -> Result<()> {
    let mut names = HashSet::new();
    if let Some(twice) = table.columns.iter().find(|own| !names.insert(own.name.to_lowercase())) {
        return Err(Error::statement(format!(
            "the column `{}` is there twice. Rename it",
            twice.name
        )));
    }
    if table.partitioning.len() >= table.columns.len() {
        return Err(Error::statement("a table needs a column that is not a partition column"));
    }
    for field in new {
        let has_type =
            |name: &str| field.field_type.parts().contains(&&FieldType::Named(name.to_owned()));
        let is_key = table.partitioning.iter().filter(|key| field.is_called(key)).count();
        let fault = match () {
            () if is_key > 1 => "being named twice in PARTITIONED BY",
            () if is_key == 1
                && (!matches!(field.field_type, FieldType::Named(_)) || has_type("variant")) =>
            {
                "a nested type for a partition column"
            }
            () if !field.nullable || field.field_type.any_field(|own| !own.nullable) => "NOT NULL",
            () if field.text(key::GENERATED).or(field.text(key::DEFAULT)).is_some() => {
                "GENERATED or DEFAULT"
            }
            () if !table.is_data_source && (has_type("variant") || has_type("timestamp_ntz")) => {
                "a type that Hive lacks"
            }
            () if field.name.contains([',', ';', '(', ')']) => "that name (give it an alias)",
            () => continue,
        };
        return Err(Error::unsupported(format!(
            "for the column `{}` of a Hive table, {fault}",
            field.name
        )));
    }
    Ok(table.metadata()?.plain_schema("UTC").map(drop)?)
}
