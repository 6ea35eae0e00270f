//! SHOW CREATE TABLE: a statement that makes the same table or view, here or in Spark.

use std::collections::BTreeMap;

use limno_catalog::{Entry, FullName, StoredHive, column_text};
use limno_delta::Snapshot;
use limno_delta::properties::{ERASED_AT, MATERIALIZED_VIEW, is_derived};
use limno_exec::table::{Concrete, Table};
use limno_plan::{HiveFormat, StoredView, TableName};
use limno_resolver::{Context, Named, Surroundings};
use limno_types::{Error, Result, quote_name, quote_string, shown_value, without_secrets};
use limno_writes::{LOADED_PROPERTY, STATE_PROPERTY, stored_query};

use super::show::stored_view;

pub(super) async fn statement(context: &Context, name: &TableName) -> Result<String> {
    if let Some((full, view)) = stored_view(context, &name.name).await? {
        return Ok(view_statement(&full, &view));
    }
    let table = context.require_table(name, "SHOW CREATE TABLE").await?;
    match table.format.concrete() {
        Concrete::Delta(snapshot) => delta_statement(context, name, &table, snapshot).await,
        Concrete::Hive(_, entry) => hive_statement(&entry.name, &entry.stored),
        Concrete::Folders(_) | Concrete::Sent => Err(table.not_delta("SHOW CREATE TABLE")),
    }
}

async fn delta_statement(
    context: &Context,
    name: &TableName,
    table: &Table,
    snapshot: &Snapshot,
) -> Result<String> {
    let (shown, location) = match context.resolve(&name.name, &Surroundings::default()).await? {
        Named::Delta(full, location) => {
            let catalog = context.names.catalogs.of(&full)?;
            let entry = context.tables.entry(catalog.as_ref(), &full).await?;
            let is_external = matches!(entry, Some(Entry::Delta(files)) if !files.managed);
            (full.to_string(), is_external.then_some(location))
        }
        _ => (table.name.clone(), None),
    };
    let (metadata, mut settable) = (snapshot.metadata(), snapshot.stated_properties());
    let remembered = [STATE_PROPERTY, LOADED_PROPERTY, MATERIALIZED_VIEW, ERASED_AT];
    settable.retain(|key, _| !is_derived(key) && !remembered.contains(&key.as_str()));
    let view = metadata.property(MATERIALIZED_VIEW).map(|_| stored_query(table)).transpose()?;
    let keys = |clause: &str, names: Vec<String>| {
        (!names.is_empty()).then(|| format!("{clause} ({})", names.join(", ")))
    };
    let partitioning = metadata.partition_columns.iter().flatten().map(|name| quote_name(name));
    let clustering = snapshot.clustering_names().await?.into_iter();
    let clustering =
        clustering.map(|path| Vec::from_iter(path.iter().map(|name| quote_name(name))).join("."));
    let lines = [
        Some(match (&view, metadata.fields()?.fields()) {
            (Some(view), _) if view.columns.is_empty() => {
                format!("CREATE MATERIALIZED VIEW {shown}")
            }
            (Some(view), _) => format!("CREATE MATERIALIZED VIEW {shown} {}", view_columns(view)),
            (None, []) => format!("CREATE TABLE {shown}"),
            (None, fields) => {
                format!("CREATE TABLE {shown} {}", listed(fields.iter().map(column_text)))
            }
        }),
        view.is_none().then(|| "USING delta".to_owned()),
        keys("PARTITIONED BY", partitioning.collect()),
        keys("CLUSTER BY", clustering.collect()),
        metadata.description.as_deref().map(comment),
        location.map(|location| format!("LOCATION {}", quote_string(&location.to_string()))),
        properties_clause(&settable),
        view.map(|view| format!("AS {}", without_secrets(&view.sql))),
    ];
    Ok(Vec::from_iter(lines.into_iter().flatten()).join("\n"))
}

fn hive_statement(name: &FullName, table: &StoredHive) -> Result<String> {
    if table.is_skewed {
        return Err(Error::unsupported("SHOW CREATE TABLE for a skewed table"));
    }
    let StoredHive { files, layout, .. } = table;
    let (word, mut options) = (layout.format.word(), layout.options.clone());
    options.retain(|key, value| key != "serialization.format" || value != "1");
    let format = match table.is_data_source {
        true => words([Some(format!("USING {word}")), pairs_clause("OPTIONS", &options)]),
        false => {
            let serde = pairs_clause("WITH SERDEPROPERTIES", &options)
                .or((layout.format != HiveFormat::Text).then(String::new))
                .filter(|_| layout.format.is_text())
                .zip(layout.format.classes())
                .map(|(pairs, [class, ..])| format!("ROW FORMAT SERDE '{class}' {pairs}\n"));
            format!("{}STORED AS {}", serde.unwrap_or_default(), word.to_uppercase())
        }
    };
    let keys = Vec::from_iter(table.partitioning.iter().map(|key| quote_name(key))).join(", ");
    let external = if files.managed || table.is_data_source { "" } else { "EXTERNAL " };
    let lines = [
        Some(format!(
            "CREATE {external}TABLE {name} {}",
            listed(table.columns.iter().map(column_text))
        )),
        Some(format),
        (!keys.is_empty()).then(|| format!("PARTITIONED BY ({keys})")),
        table.buckets.as_ref().map(ToString::to_string),
        table.comment.as_deref().map(comment),
        (!files.managed)
            .then(|| format!("LOCATION {}", quote_string(&without_secrets(&files.location)))),
        properties_clause(&table.properties),
    ];
    Ok(Vec::from_iter(lines.into_iter().flatten()).join("\n"))
}

fn view_columns(view: &StoredView) -> String {
    listed(view.columns.iter().map(|column| {
        words([Some(quote_name(&column.name)), column.comment.as_deref().map(comment)])
    }))
}

fn view_statement(name: &FullName, view: &StoredView) -> String {
    let lines = [
        Some(format!("CREATE VIEW {name} {}", view_columns(view))),
        view.comment.as_deref().map(comment),
        properties_clause(&view.properties),
        Some(format!("AS {}", without_secrets(&view.sql))),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}

fn listed(items: impl Iterator<Item = String>) -> String {
    format!("(\n  {})", Vec::from_iter(items).join(",\n  "))
}

fn words(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

fn comment(text: &str) -> String {
    format!("COMMENT {}", quote_string(&without_secrets(text)))
}

fn properties_clause(properties: &BTreeMap<String, String>) -> Option<String> {
    pairs_clause("TBLPROPERTIES", properties)
}

fn pairs_clause(start: &str, properties: &BTreeMap<String, String>) -> Option<String> {
    let pairs = properties
        .iter()
        .map(|(k, v)| format!("{} = {}", quote_string(k), quote_string(&shown_value(k, v))));
    (!properties.is_empty()).then(|| format!("{start} {}", listed(pairs)))
}
