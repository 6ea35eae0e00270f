//! From the metastore's records to entries. What limno would misread is refused by name.

use std::collections::BTreeMap;

use limno_delta::fields::key;
use limno_delta::{Field, FieldType};
use limno_hive::hadoop_location;
use limno_hive::metastore::Record;
use limno_hive::metastore::fields::{column, partition, serde, storage, table};
use limno_plan::{HiveFormat, Layout, StoredView, ViewColumn};
use limno_sql::parse_type;
use limno_types::{Error, Result};

use super::keys::{self, is_reserved};
use super::write::hive_type;
use super::{buckets, settings};
use crate::entries::{Entry, Partition, StoredHive, StoredTable};
use crate::names::{FullName, stored_catalog};

type Pairs = BTreeMap<String, String>;

/// Options with which Spark reads only some of a table's files, or others.
const FILE_OPTIONS: [&str; 5] =
    ["basePath", "modifiedAfter", "modifiedBefore", "pathGlobFilter", "recursiveFileLookup"];

fn refused(name: &FullName, what: String) -> Error {
    Error::unsupported(format!("{name} {what}, which"))
}

pub(super) fn is_view(table_type: &str) -> bool {
    table_type == "VIRTUAL_VIEW"
}

pub(super) fn entry(name: &FullName, record: &Record) -> Result<Entry> {
    let (parameters, none) = (record.pairs(table::PARAMETERS), Record::default());
    let (stored, kind) = (
        record.record(table::STORAGE).unwrap_or(&none),
        record.text(table::TYPE).unwrap_or_default(),
    );
    let is_on = |key: &str| {
        parameters.iter().any(|(found, value)| {
            found.eq_ignore_ascii_case(key) && value.eq_ignore_ascii_case("true")
        })
    };
    if is_on("presto_view") {
        return Err(refused(name, "is a view in Trino's SQL".to_owned()));
    }
    if is_view(kind) {
        return Ok(Entry::View(view(name, record, stored, &parameters)));
    }
    if is_on("transactional") {
        return Err(refused(name, "is a Hive ACID table ('transactional' = 'true')".to_owned()));
    }
    let mut options = stored
        .record(storage::SERDE)
        .map(|serde| serde.pairs(serde::PARAMETERS))
        .unwrap_or_default();
    let provider = parameters
        .get(keys::PROVIDER)
        .map(|format| format.to_lowercase())
        .filter(|format| format != "hive");
    let path = options
        .extract_if(.., |key, _| key.eq_ignore_ascii_case(keys::PATH))
        .next()
        .filter(|_| provider.is_some());
    let location = path.map(|(_, path)| path).or(stored.text(storage::LOCATION).map(str::to_owned));
    let files = StoredTable {
        location: location
            .ok_or_else(|| refused(name, "is a table with no location".to_owned()))?,
        managed: kind == "MANAGED_TABLE" || is_on(keys::PURGE),
    };
    if provider.as_deref() == Some("delta") {
        return Ok(Entry::Delta(files));
    }
    let foreign = parameters
        .get("table_type")
        .filter(|format| ["iceberg", "paimon"].contains(&format.to_lowercase().as_str()));
    if let Some(other) = foreign.or(parameters.get("storage_handler")) {
        return Err(refused(name, format!("is stored by {other}")));
    }
    let layout = match &provider {
        None => layout(name, stored)?,
        Some(provider) => {
            let option = options
                .keys()
                .find(|key| FILE_OPTIONS.iter().any(|option| option.eq_ignore_ascii_case(key)));
            match (HiveFormat::provided_by(provider), option) {
                (Some(format), None) => Layout { format, options },
                (Some(_), Some(option)) => {
                    return Err(refused(name, format!("has the option {option}")));
                }
                (None, _) => return Err(refused(name, format!("is a table USING {provider}"))),
            }
        }
    };
    let (columns, partitioning) = columns(name, record, stored, &parameters, provider.is_some())?;
    let table = StoredHive {
        files,
        id: written_id(stored).or(record.number(table::CREATED).map(|time| time.to_string())),
        columns,
        partitioning,
        layout,
        is_data_source: provider.is_some(),
        comment: parameters.get(keys::COMMENT).cloned(),
        buckets: match provider {
            Some(_) => buckets::of_spark(&parameters),
            None => buckets::of_hive(stored),
        },
        is_skewed: stored.is_set(storage::STORED_AS_FOLDERS),
        is_unlisted: provider.is_some()
            && parameters.get(keys::PARTITION_PROVIDER).is_none_or(|keeper| keeper != "catalog"),
        properties: properties(&parameters),
    };
    Ok(Entry::Hive(table.with_serde_types()))
}

/// The id that limno gave a table, from its storage or from a partition's copy of that.
pub(super) fn written_id(stored: &Record) -> Option<String> {
    stored.pairs(storage::PARAMETERS).remove(keys::TABLE_ID)
}

fn properties(parameters: &Pairs) -> Pairs {
    parameters.clone().into_iter().filter(|(key, _)| !is_reserved(key)).collect()
}

fn layout(name: &FullName, stored: &Record) -> Result<Layout> {
    let serde = stored.record(storage::SERDE);
    let library = serde.and_then(|serde| serde.text(serde::LIBRARY)).unwrap_or("none");
    let input = stored.text(storage::INPUT_FORMAT).unwrap_or("none");
    let files = HiveFormat::of_class(1, input);
    match HiveFormat::of_class(0, library).map(|rows| rows.stored_as(files?)) {
        Some(Some(format)) => Ok(Layout {
            format,
            options: serde.map(|serde| serde.pairs(serde::PARAMETERS)).unwrap_or_default(),
        }),
        Some(None) => Err(refused(name, format!("has the input format {input}"))),
        None => Err(refused(name, format!("has the SerDe {library}"))),
    }
}

pub(super) fn partition(name: &FullName, record: &Record) -> Result<Partition> {
    let stored = record.record(partition::STORAGE);
    let (stored, location) =
        stored
            .zip(stored.and_then(|stored| stored.text(storage::LOCATION)))
            .ok_or_else(|| refused(name, "has a partition with no location".to_owned()))?;
    // Spark gives these to the partitions of a data source that Hive could not read.
    let is_stand_in = stored.text(storage::INPUT_FORMAT) == Some(super::write::STAND_IN_CLASSES[1])
        && stored.records(storage::COLUMNS).iter().all(|listed| {
            listed.text(column::NAME) == Some("col")
                && listed.text(column::TYPE) == Some("array<string>")
        });
    let layout = (!is_stand_in).then(|| layout(name, stored)).transpose()?;
    Ok(Partition {
        values: record.texts(partition::VALUES),
        location: hadoop_location(location)?,
        layout,
    })
}

/// The values of `prefix0`, `prefix1`, …
pub(super) fn series(parameters: &Pairs, prefix: &str) -> Vec<String> {
    (0..).map_while(|n| parameters.get(&format!("{prefix}{n}")).cloned()).collect()
}

/// Spark's own record of the columns, which keeps their case and its own types.
fn spark_columns(parameters: &Pairs) -> Option<Vec<Field>> {
    let parts = || series(parameters, &format!("{}.part.", keys::SCHEMA)).concat();
    let whole: FieldType =
        serde_json::from_str(&parameters.get(keys::SCHEMA).cloned().unwrap_or_else(parts)).ok()?;
    Some(whole.fields().to_vec()).filter(|fields| !fields.is_empty())
}

/// All columns, with the keys last, and the names of the keys.
fn columns(
    name: &FullName,
    record: &Record,
    stored: &Record,
    parameters: &Pairs,
    is_data_source: bool,
) -> Result<(Vec<Field>, Vec<String>)> {
    let hive_keys = record.records(table::PARTITION_KEYS);
    let listed = [stored.records(storage::COLUMNS), hive_keys.clone()].concat();
    let keys = match is_data_source {
        true => series(parameters, &format!("{}.partCol.", keys::SCHEMA)),
        false => {
            hive_keys.iter().filter_map(|key| key.text(column::NAME)).map(str::to_owned).collect()
        }
    };
    let reordered = |mut fields: Vec<Field>| {
        fields.sort_by_key(|field| keys.iter().position(|key| field.is_called(key)));
        fields
    };
    // Hive may have changed the table since Spark made it.
    let agrees = |fields: &Vec<Field>| {
        let is_same = |(field, hive_column): (&Field, &Record)| {
            hive_column.text(column::NAME).is_some_and(|name| field.is_called(name))
                && hive_column
                    .text(column::TYPE)
                    .is_some_and(|text| text.eq_ignore_ascii_case(&hive_type(field)))
        };
        fields.len() == listed.len() && fields.iter().zip(&listed).all(is_same)
    };
    let mut columns = match spark_columns(parameters).map(reordered) {
        Some(fields) if is_data_source || agrees(&fields) => fields,
        None if is_data_source => {
            return Err(refused(name, "is a data source table with no schema".to_owned()));
        }
        _ => listed.iter().map(|hive_column| field(name, hive_column)).collect::<Result<_>>()?,
    };
    columns.iter_mut().for_each(|field| field.nullable = true);
    let spelled = keys.iter().map(|key| {
        columns.iter().find(|field| field.is_called(key)).map(|field| field.name.clone())
    });
    let partitioning =
        spelled.collect::<Option<Vec<_>>>().filter(|keys| keys.len() < columns.len());
    Ok((
        columns,
        partitioning
            .ok_or_else(|| refused(name, "is a table with no list of its columns".to_owned()))?,
    ))
}

fn field(table: &FullName, hive_column: &Record) -> Result<Field> {
    let [name, text] =
        [column::NAME, column::TYPE].map(|id| hive_column.text(id).unwrap_or_default());
    let field_type = match parse_type(text)
        .ok()
        .filter(|parsed| !parsed.has_interval())
        .map(|parsed| parsed.to_arrow(&"UTC".into()))
    {
        Some(data_type) if data_type.is_null() => Some(FieldType::Named("void".to_owned())),
        data_type => data_type.as_ref().and_then(FieldType::from_arrow),
    };
    let field_type = field_type
        .ok_or_else(|| refused(table, format!("has the column `{name}` of the type {text}")))?;
    let mut field = Field::new(name, field_type);
    if text.contains("char(") {
        field.set_text(key::DECLARED_TYPE, text);
    }
    hive_column.text(column::COMMENT).inspect(|comment| field.set_text(key::COMMENT, *comment));
    Ok(field)
}

fn view(name: &FullName, record: &Record, stored: &Record, parameters: &Pairs) -> StoredView {
    let listed = [stored.records(storage::COLUMNS), record.records(table::PARTITION_KEYS)].concat();
    let text = |listed: &Record, id| listed.text(id).map(str::to_owned);
    let columns: Vec<_> = match spark_columns(parameters)
        .filter(|fields| listed.is_empty() || fields.len() == listed.len())
    {
        Some(fields) => fields
            .iter()
            .map(|field| (field.name.clone(), field.text(key::COMMENT).map(str::to_owned)))
            .collect(),
        None => listed
            .iter()
            .map(|listed| {
                (text(listed, column::NAME).unwrap_or_default(), text(listed, column::COMMENT))
            })
            .collect(),
    };
    let mut namespace = series(parameters, &format!("{}.part.", keys::VIEW_NAMESPACE)).into_iter();
    let catalog = namespace.next().as_deref().and_then(stored_catalog);
    let database = namespace.next_back().or(parameters.get("view.default.database").cloned());
    StoredView {
        sql: text(record, table::EXPANDED_TEXT)
            .or(text(record, table::ORIGINAL_TEXT))
            .unwrap_or_default(),
        database: database.unwrap_or_else(|| name.database.clone()).to_lowercase(),
        catalog,
        columns: columns
            .into_iter()
            .map(|(name, comment)| ViewColumn { name, comment, field_type: None })
            .collect(),
        query_columns: series(parameters, &format!("{}.col.", keys::VIEW_OUTPUT)),
        settings: settings::of_view(parameters),
        comment: parameters.get(keys::COMMENT).cloned(),
        properties: properties(parameters),
    }
}
