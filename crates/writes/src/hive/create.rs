//! CREATE TABLE for Hive's formats, with or without a query.

use std::collections::HashSet;

use limno_catalog::{FullName, StoredHive, StoredTable, is_reserved};
use limno_delta::fields::key;
use limno_delta::{Field, FieldType};
use limno_exec::files::{Format, ReadOptions};
use limno_exec::table::RecordWriter;
use limno_hive::swap::Staging;
use limno_index::{FileFormat, TableSchema};
use limno_plan::{Creation, HiveFormat, Layout, NewTable, Write};
use limno_resolver::Context;
use limno_storage::Location;
use limno_types::{Error, Logged, Result, class};

use super::buckets;
use super::establish::{Filling, NewHive};
use super::inferred::{records_at, take_inference};
use crate::attempt::Gate;
use crate::definition::claim::Claim;
use crate::definition::columns::storable;
use crate::definition::columns_of;

/// With these, other engines would take the table for what its files are not.
const CLAIMS: [&str; 4] = ["transactional", "table_type", "storage_handler", "presto_view"];

pub(crate) async fn create(
    context: &Context,
    write: &Write,
    gate: &Gate,
    new: &NewTable,
    name: &FullName,
) -> Result<()> {
    let mut layout =
        new.layout.clone().ok_or_else(|| Error::internal("a Hive table has no format"))?;
    if matches!(new.creation, Creation::OrReplace | Creation::Replace) || !new.clustering.is_empty()
    {
        return Err(Error::unsupported("REPLACE or CLUSTER BY for a table that is not Delta"));
    }
    let infers_types = take_inference(&mut layout)?;
    let (mut partitioning, mut source) = (new.partitioning.clone(), None);
    let mut columns = match &new.location {
        Some(path) if new.columns.is_empty() && new.query.is_none() && !layout.format.is_text() => {
            let found = match layout.format.has_records() {
                true => records_at(context, name, path, &layout, infers_types).await?,
                false => found_at(context, path, &layout).await?,
            };
            partitioning = found.1;
            found.0
        }
        _ => {
            let columns;
            (columns, source) = columns_of(context, new).await?;
            columns
        }
    };
    let given = Vec::from_iter(columns.iter().map(|field| field.name.clone()));
    for key in &mut partitioning {
        let position = columns.iter().position(|field| field.is_called(key));
        let unknown = || {
            Error::of(
                class::COLUMN_NOT_DEFINED_IN_TABLE,
                format!("cannot partition by `{key}`: the table has no such column"),
            )
        };
        let column = columns.remove(position.ok_or_else(unknown)?);
        key.clone_from(&column.name);
        columns.push(column);
    }
    let files = StoredTable { location: String::new(), managed: new.location.is_none() };
    let table = StoredHive {
        partitioning,
        is_data_source: new.is_data_source,
        comment: new.comment.clone(),
        buckets: new.buckets.clone(),
        ..StoredHive::new(files, columns, layout)
    };
    let mut table = table.with_serde_types();
    new.properties.iter().try_for_each(|(key, value)| set_property(&mut table, key, value))?;
    check_definition(&table, &table.columns)?;
    buckets::define(&mut table)?;
    if let FileFormat::Records(layout) =
        table.file_format(&table.layout, &context.settings.time_zone)?
    {
        // A table whose options have bad values could be neither written nor read.
        RecordWriter::new(layout, given.clone())?;
    }
    let filled = Vec::from_iter(
        given.iter().filter_map(|name| table.columns.iter().position(|field| field.name == *name)),
    );
    let (root, claim) = match &new.location {
        Some(location) => (Location::parse(location)?, None),
        None => Claim::new(context, name).await.map(|claim| (claim.root.clone(), Some(claim)))?,
    };
    let mut staging = Staging::new(&context.tables.storage, &root);
    (table.files.location, table.id) = (root.to_string(), Some(staging.folder.name().to_owned()));
    let filling = source.map(|source| Filling { source, columns: filled });
    let new = NewHive { context, write, gate, name, table, root, filling };
    let outcome = match claim {
        Some(claim) => new.managed(claim, &mut staging).await,
        None => new.external(&mut staging).await,
    };
    staging.end().await;
    outcome
}

/// For a CREATE TABLE AS whose name is taken, perhaps by an attempt that died just after its commit.
/// If the table cannot be completed, the next statement that uses it says why.
pub(crate) async fn finish_creation(context: &Context, name: &FullName, stored: &StoredHive) {
    let settled = async {
        let catalog = context.names.catalogs.of(name)?;
        let table = context.tables.hive(&catalog, name.clone(), stored.clone(), None)?;
        Ok::<_, Error>(table.hive("CREATE TABLE")?.settle().await?)
    };
    settled.await.ok_or_warn("an earlier CREATE TABLE is not completed");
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
        .map(|column| Ok(Field::new(&column.name, storable(&column.name, &column.data_type())?)));
    let keys = schema.keys().map(|key| key.name.clone());
    Ok((fields.collect::<Result<_>>()?, keys.collect()))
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
    if let Some(twice) = table.columns.iter().find(|field| !names.insert(field.name.to_lowercase()))
    {
        return Err(Error::of(
            class::COLUMN_ALREADY_EXISTS,
            format!("the column `{}` is there twice. Rename it", twice.name),
        ));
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
            () if !field.nullable || field.field_type.any_field(|field| !field.nullable) => {
                "NOT NULL"
            }
            () if field.text(key::GENERATED).or(field.text(key::DEFAULT)).is_some() => {
                "GENERATED or DEFAULT"
            }
            () if !table.is_data_source && (has_type("variant") || has_type("timestamp_ntz")) => {
                "a type that Hive lacks"
            }
            () if table.layout.format == HiveFormat::Orc && has_type("variant") => {
                "a VARIANT in ORC"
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
