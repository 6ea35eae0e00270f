//! A SQL function as Spark keeps it in a metastore.
//!
//! Its properties are one JSON object. That is cut into numbered parts, each of which poses as the
//! address of a file that the function needs.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use limno_hive::metastore::fields::{function, resource};
use limno_hive::metastore::{Record, Value, user};
use limno_plan::StoredFunction;
use limno_types::{Error, Result, class};

use super::read::series;
use super::write::put_series;
use super::{OWNED_BY_A_USER, settings};
use crate::names::{DEFAULT_CATALOG, FullName, stored_catalog};

/// It stands in the place of a class, and starts the keys of the definition.
const PREFIX: &str = "sqlFunction.";
const NAMESPACE: &str = "catalogAndNamespace";
const TEMPORARY_OBJECTS: [&str; 3] =
    ["referredTempViewNames", "referredTempFunctionsNames", "referredTempVariableNames"];
/// Hive's codes for the only kind of function, and for a plain file.
const JAVA: i32 = 1;
const FILE: i32 = 2;
const NUMBER_DIGITS: usize = 3;
const MOST_PARTS: usize = 1000;
const PART_BYTES: usize = 4000 - NUMBER_DIGITS;

pub(super) fn read(name: &FullName, record: &Record) -> Result<StoredFunction> {
    if record.text(function::CLASS) != Some(PREFIX) {
        return Err(Error::unsupported(format!("{name} is a function from a JVM class, which")));
    }
    let corrupt = || {
        let message =
            format!("the metastore's record of the function {name} is damaged. Create it again");
        Error::of(class::CORRUPTED_CATALOG_FUNCTION, message)
    };
    let resources = record.records(function::RESOURCES);
    let parts =
        resources.iter().map(|part| part.text(resource::URI)?.split_at_checked(NUMBER_DIGITS));
    let parts: BTreeMap<_, _> = parts.collect::<Option<_>>().ok_or_else(corrupt)?;
    let properties: BTreeMap<String, String> =
        serde_json::from_str(&String::from_iter(parts.into_values())).map_err(|_| corrupt())?;
    let text = |key: &str| properties.get(&format!("{PREFIX}{key}")).cloned();
    let flag = |key: &str| text(key).map(|value| value == "true");
    if text("collation").is_some() {
        return Err(Error::unsupported(format!("{name} has a default collation, which")));
    }
    let mut namespace = series(&properties, &format!("{NAMESPACE}.part.")).into_iter();
    let (catalog, database) = (namespace.next(), namespace.next_back());
    Ok(StoredFunction {
        parameters: text("inputParam").unwrap_or_default(),
        returns: text("returnType").ok_or_else(corrupt)?,
        is_table: flag("isTableFunc").ok_or_else(corrupt)?,
        body: text("query").or(text("expression")).ok_or_else(corrupt)?,
        is_query: text("query").is_some(),
        comment: text("comment"),
        is_deterministic: flag("deterministic"),
        reads_data: flag("containsSQL").map(|only_contains| !only_contains),
        database: database.unwrap_or_else(|| name.database.clone()).to_lowercase(),
        catalog: catalog.as_deref().and_then(stored_catalog),
        settings: settings::of_function(&properties),
    })
}

pub(super) fn record(name: &FullName, stored: &StoredFunction) -> Result<Record> {
    let definition = [
        ("inputParam", Some(stored.parameters.clone()).filter(|text| !text.is_empty())),
        ("returnType", Some(stored.returns.clone())),
        ("isTableFunc", Some(stored.is_table.to_string())),
        (if stored.is_query { "query" } else { "expression" }, Some(stored.body.clone())),
        ("comment", stored.comment.clone()),
        ("deterministic", stored.is_deterministic.map(|flag| flag.to_string())),
        ("containsSQL", stored.reads_data.map(|reads| (!reads).to_string())),
    ];
    let mut properties = settings::pairs(settings::IN_FUNCTION, &stored.settings);
    properties.extend(
        definition.into_iter().filter_map(|(key, value)| Some((format!("{PREFIX}{key}"), value?))),
    );
    properties.extend(TEMPORARY_OBJECTS.map(|key| (key.to_owned(), "[]".to_owned())));
    put_series(
        &mut properties,
        NAMESPACE,
        ["numParts", "part"],
        &[stored.catalog.as_deref().unwrap_or(DEFAULT_CATALOG).to_owned(), stored.database.clone()],
    );
    let json = serde_json::to_string(&properties).map_err(Error::internal)?;
    let (mut rest, mut parts) = (json.as_str(), Vec::new());
    while !rest.is_empty() {
        let part;
        (part, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        let address = format!("{:0NUMBER_DIGITS$}{part}", parts.len());
        parts.push(
            Record::default()
                .with(resource::TYPE, Value::I32(FILE))
                .with(resource::URI, address.as_str()),
        );
    }
    if parts.len() > MOST_PARTS {
        let message = format!("the function {name} is too long for a metastore. Split it");
        return Err(Error::of(class::USER_DEFINED_FUNCTIONS, message));
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Ok(Record::default()
        .with(function::NAME, name.name.as_str())
        .with(function::DATABASE, name.database.as_str())
        .with(function::CLASS, PREFIX)
        .with(function::OWNER, user().as_str())
        .with(function::OWNER_TYPE, Value::I32(OWNED_BY_A_USER))
        .with(function::CREATED, Value::I32(now.try_into().unwrap_or(i32::MAX)))
        .with(function::TYPE, Value::I32(JAVA))
        .with(function::RESOURCES, Value::records(parts)))
}
