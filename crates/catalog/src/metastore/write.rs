//! From entries to the metastore's records, as Spark would store them.

use std::collections::BTreeMap;

use limno_delta::fields::key;
use limno_delta::{Field, FieldType};
use limno_hive::metastore::fields::{column, partition, serde, storage, table};
use limno_hive::metastore::{Record, Value, user};
use limno_plan::{HiveFormat, StoredView};
use limno_types::{Error, Result};

use super::keys::{self, is_reserved};
use super::{buckets, settings};
use crate::entries::{Entry, Partition, StoredHive, StoredTable};
use crate::names::{DEFAULT_CATALOG, FullName};
use crate::type_text::type_text;

type Pairs = BTreeMap<String, String>;

/// Spark's classes for a table that Hive must not take for one of its own.
pub(super) const STAND_IN_CLASSES: [&str; 3] = HiveFormat::CLASSES[HiveFormat::Sequence as usize].1;
/// The longest value that older metastores take.
const PART_BYTES: usize = 4000;

pub(super) fn new_table(name: &FullName, entry: &Entry) -> Result<Record> {
    let mut parameters = Pairs::new();
    let kind = match entry.files() {
        None => "VIRTUAL_VIEW",
        Some(files) if files.managed => "MANAGED_TABLE",
        Some(_) => {
            parameters.insert(keys::EXTERNAL.to_owned(), "TRUE".to_owned());
            "EXTERNAL_TABLE"
        }
    };
    let mut hive_buckets = None;
    let (classes, options, keys) = match entry {
        Entry::Hive(hive) => {
            hive.buckets.iter().for_each(|all| buckets::for_spark(&mut parameters, all));
            hive_buckets = hive.buckets.as_ref().filter(|_| !hive.is_data_source);
            let classes = hive.layout.format.classes().unwrap_or(STAND_IN_CLASSES);
            (classes, hive.layout.options.clone(), split(hive).1)
        }
        _ => (STAND_IN_CLASSES, Pairs::new(), &[][..]),
    };
    let id = if let Entry::Hive(table) = entry { table.id.clone() } else { None };
    let id = Pairs::from_iter(id.map(|id| (keys::TABLE_ID.to_owned(), id)));
    let location = entry.files().map(|files| files.root()).transpose()?.map(|root| root.to_uri());
    // What Spark lists for a table whose columns it keeps elsewhere.
    let stand_in = Field::new("col", FieldType::array(FieldType::Named("string".to_owned())));
    let stored = with_classes(buckets::for_hive(Record::default(), hive_buckets), classes)
        .with_optional(storage::LOCATION, location.as_deref())
        .with(storage::COLUMNS, columns(&[stand_in]))
        .with(storage::PARAMETERS, &id)
        .within(storage::SERDE, |serde| serde.with(serde::PARAMETERS, &options));
    let record = Record::default()
        .with(table::NAME, name.name.as_str())
        .with(table::DATABASE, name.database.as_str())
        .with(table::OWNER, user().as_str())
        .with(table::TYPE, kind)
        .with(table::STORAGE, stored)
        .with(table::PARTITION_KEYS, columns(keys))
        .with(table::PARAMETERS, &parameters);
    defined(record, entry)
}

/// A table's record, with all that can change about it taken from an entry.
pub(super) fn defined(record: Record, entry: &Entry) -> Result<Record> {
    let mut parameters = record.pairs(table::PARAMETERS);
    parameters.retain(|key, _| {
        !key.starts_with(keys::SCHEMA) || key.contains("ucket") || key.contains("ortCol")
    });
    let record = match entry {
        Entry::Delta(files) => {
            parameters.retain(|key, _| !keys::is_statistic(key));
            put_schema(&mut parameters, &[])?;
            let record =
                record.within(table::STORAGE, |stored| with_classes(stored, STAND_IN_CLASSES));
            data_source(record, &mut parameters, "delta", files)?
        }
        Entry::Hive(stored) => hive(record, &mut parameters, stored)?,
        Entry::View(stored) => view(record, &mut parameters, stored)?,
    };
    Ok(record.with(table::PARAMETERS, &parameters))
}

fn with_classes(stored: Record, [library, input, output]: [&str; 3]) -> Record {
    stored
        .with(storage::INPUT_FORMAT, input)
        .with(storage::OUTPUT_FORMAT, output)
        .within(storage::SERDE, |serde| serde.with(serde::LIBRARY, library))
}

fn data_source(
    record: Record,
    parameters: &mut Pairs,
    provider: &str,
    files: &StoredTable,
) -> Result<Record> {
    if parameters.insert(keys::PROVIDER.to_owned(), provider.to_owned()).is_none() {
        parameters.insert(keys::PARTITION_PROVIDER.to_owned(), "catalog".to_owned());
    }
    Ok(with_path(record, &files.root()?.to_uri()))
}

pub(super) fn with_path(record: Record, path: &str) -> Record {
    let change = |serde: Record| {
        let mut options = serde.pairs(serde::PARAMETERS);
        options.retain(|key, _| !key.eq_ignore_ascii_case(keys::PATH));
        options.insert(keys::PATH.to_owned(), path.to_owned());
        serde.with(serde::PARAMETERS, &options)
    };
    record.within(table::STORAGE, |stored| stored.within(storage::SERDE, change))
}

fn split(hive: &StoredHive) -> (&[Field], &[Field]) {
    hive.columns.split_at(hive.columns.len().saturating_sub(hive.partitioning.len()))
}

fn hive(mut record: Record, parameters: &mut Pairs, hive_table: &StoredHive) -> Result<Record> {
    put_properties(parameters, &hive_table.properties, hive_table.comment.as_deref());
    put_schema(parameters, &hive_table.columns)?;
    if !hive_table.partitioning.is_empty() {
        put_series(parameters, keys::SCHEMA, ["numPartCols", "partCol"], &hive_table.partitioning);
    }
    if hive_table.is_data_source {
        record =
            data_source(record, parameters, hive_table.layout.format.word(), &hive_table.files)?;
    }
    Ok(record.within(table::STORAGE, |stored| {
        if hive_table.is_data_source
            && stored.text(storage::INPUT_FORMAT) == Some(STAND_IN_CLASSES[1])
        {
            return stored;
        }
        // Hive's own spelling of a column may say more than ours, as of a VARCHAR in a struct.
        let old = stored
            .records(storage::COLUMNS)
            .into_iter()
            .filter(|old| old.text(column::NAME) != Some("col"));
        let old = Vec::from_iter(old);
        let kept = |field: &Field| {
            old.iter()
                .find(|listed| listed.text(column::NAME).is_some_and(|name| field.is_called(name)))
        };
        let all = split(hive_table)
            .0
            .iter()
            .map(|field| kept(field).cloned().unwrap_or_else(|| column_record(field)));
        let all = Value::records(all);
        stored.with(storage::COLUMNS, all)
    }))
}

fn view(record: Record, parameters: &mut Pairs, stored_view: &StoredView) -> Result<Record> {
    let fields = stored_view.columns.iter().map(|column| {
        let no_type = || {
            Error::statement(format!(
                "a metastore has no type for the column `{}`. Add a CAST",
                column.name
            ))
        };
        let mut field = Field::new(&column.name, column.field_type.clone().ok_or_else(no_type)?);
        column.comment.iter().for_each(|comment| field.set_text(key::COMMENT, comment));
        Ok(field)
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    parameters.retain(|key, _| !key.starts_with("view."));
    put_properties(parameters, &stored_view.properties, stored_view.comment.as_deref());
    put_schema(parameters, &fields)?;
    put_series(
        parameters,
        keys::VIEW_NAMESPACE,
        ["numParts", "part"],
        &[
            stored_view.catalog.as_deref().unwrap_or(DEFAULT_CATALOG).to_owned(),
            stored_view.database.clone(),
        ],
    );
    put_series(parameters, keys::VIEW_OUTPUT, ["numCols", "col"], &stored_view.query_columns);
    parameters.extend(settings::pairs(settings::IN_VIEW, &stored_view.settings));
    let record = record
        .with(table::ORIGINAL_TEXT, stored_view.sql.as_str())
        .with(table::EXPANDED_TEXT, stored_view.sql.as_str());
    Ok(record.within(table::STORAGE, |stored| stored.with(storage::COLUMNS, columns(&fields))))
}

pub(super) fn put_properties(parameters: &mut Pairs, properties: &Pairs, comment: Option<&str>) {
    parameters.retain(|key, _| is_reserved(key) && key != keys::COMMENT);
    parameters.extend(properties.clone());
    parameters.extend(comment.map(|text| (keys::COMMENT.to_owned(), text.to_owned())));
}

pub(super) fn put_series(
    parameters: &mut Pairs,
    prefix: &str,
    [count, each]: [&str; 2],
    items: &[String],
) {
    parameters.insert(format!("{prefix}.{count}"), items.len().to_string());
    parameters.extend(
        items.iter().enumerate().map(|(n, item)| (format!("{prefix}.{each}.{n}"), item.clone())),
    );
}

fn put_schema(parameters: &mut Pairs, fields: &[Field]) -> Result<()> {
    let json = serde_json::to_string(&FieldType::Struct { fields: fields.to_vec() })
        .map_err(Error::internal)?;
    let (mut rest, mut parts) = (json.as_str(), Vec::new());
    while !rest.is_empty() {
        let part;
        (part, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        parts.push(part.to_owned());
    }
    put_series(parameters, keys::SCHEMA, ["numParts", "part"], &parts);
    Ok(())
}

fn columns(fields: &[Field]) -> Value {
    Value::records(fields.iter().map(column_record))
}

fn column_record(field: &Field) -> Record {
    Record::default()
        .with(column::NAME, field.name.to_lowercase().as_str())
        .with(column::TYPE, hive_type(field).as_str())
        .with_optional(column::COMMENT, field.text(key::COMMENT))
}

pub(super) fn hive_type(field: &Field) -> String {
    fn spelled(field_type: &FieldType) -> String {
        match field_type {
            FieldType::Struct { fields } => {
                let parts = fields.iter().map(|part| format!("{}:{}", part.name, hive_type(part)));
                format!("struct<{}>", Vec::from_iter(parts).join(","))
            }
            FieldType::Array { element_type, .. } => format!("array<{}>", spelled(element_type)),
            FieldType::Map { key_type, value_type, .. } => {
                format!("map<{},{}>", spelled(key_type), spelled(value_type))
            }
            FieldType::Named(name) => match name.as_str() {
                "timestamp_ntz" => "timestamp".to_owned(),
                "variant" => "struct<value:binary,metadata:binary>".to_owned(),
                _ => type_text(field_type).to_lowercase(),
            },
            FieldType::Other(_) => "binary".to_owned(),
        }
    }
    field.text(key::DECLARED_TYPE).map_or_else(|| spelled(&field.field_type), str::to_owned)
}

/// A partition is stored as its table is, in a folder of its own.
pub(super) fn new_partition(name: &FullName, table: &Record, new: &Partition) -> Record {
    let stored = table.record(table::STORAGE).cloned().unwrap_or_default();
    Record::default()
        .with(partition::VALUES, Value::texts(&new.values))
        .with(partition::DATABASE, name.database.as_str())
        .with(partition::TABLE, name.name.as_str())
        .with(partition::STORAGE, stored.with(storage::LOCATION, new.location.to_uri().as_str()))
        .with(partition::PARAMETERS, &Pairs::new())
}
