//! DESCRIBE EXTENDED and SHOW TABLE EXTENDED. Tools such as dbt parse them, so they keep Spark's layout.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use limno_catalog::{DatabaseName, Entry, FullName, OpenedTable, StoredHive};
use limno_exec::table::Concrete;
use limno_hive::partition_name;
use limno_plan::build::table;
use limno_plan::{
    Condition, Ident, Layout, Literal, ObjectName, PartitionSpec, StoredView, TableName,
};
use limno_resolver::{Context, Named, Surroundings};
use limno_storage::ErrorKind;
use limno_types::{Error, Result, SparkType, class, quote_always, shown_value, without_secrets};

use super::show::stored_view;

/// Labels and their values, in Spark's order.
pub(super) type Facts = Vec<(&'static str, String)>;

/// Spark shows what is in the catalog, except that DESCRIBE takes a Delta table's facts from its log.
pub(super) async fn of_table(
    context: &Context,
    name: &TableName,
    is_described: bool,
) -> Result<Facts> {
    let optional = |label, text: Option<&str>| text.map(|text| (label, without_secrets(text)));
    let (full, is_managed) = match context.resolve(&name.name, &Surroundings::default()).await? {
        Named::Hive(full, stored) => {
            let (mut facts, keys) =
                ([place(&full), of_hive(&stored)?].concat(), &stored.partitioning);
            // DESCRIBE has a section for them.
            facts.extend(
                (!is_described && !keys.is_empty()).then(|| ("Partition Columns", names(keys))),
            );
            return Ok(facts);
        }
        Named::View(_) => {
            let stored = stored_view(context, &name.name).await?;
            return Ok(stored
                .map(|(full, view)| [place(&full), of_view(&view)].concat())
                .unwrap_or_default());
        }
        Named::Delta(full, _) => {
            let entry =
                context.tables.entry(context.names.catalogs.of(&full)?.as_ref(), &full).await?;
            (Some(full), matches!(entry, Some(Entry::Delta(files)) if files.managed))
        }
        Named::Path { format, .. } if format == "delta" => (None, false),
        Named::Path { format, path } => {
            return Ok(vec![("Location", without_secrets(&path)), ("Provider", format)]);
        }
    };
    let table = context.require_table(name, "DESCRIBE").await?;
    let mut facts = match full {
        Some(full) if !is_described => place(&full),
        full => vec![(
            "Name",
            full.map_or_else(|| without_secrets(&table.name), |full| full.with_catalog()),
        )],
    };
    facts.push(kind(is_managed));
    facts.extend(optional("Comment", table.format.details().await?.description.as_deref()));
    facts.extend(optional("Location", Some(&table.index.root().to_uri())));
    facts.push(("Provider", table.format.name().to_owned()));
    facts.extend(pairs("Table Properties", &table.format.properties().unwrap_or_default(), ","));
    Ok(facts)
}

fn place(name: &FullName) -> Facts {
    ["Catalog", "Database", "Table"].into_iter().zip(name.parts()).collect()
}

fn kind(is_managed: bool) -> (&'static str, String) {
    ("Type", if is_managed { "MANAGED" } else { "EXTERNAL" }.to_owned())
}

fn pairs(
    label: &'static str,
    all: &BTreeMap<String, String>,
    separator: &str,
) -> Option<(&'static str, String)> {
    let shown = all.iter().map(|(key, value)| format!("{key}={}", shown_value(key, value)));
    (!all.is_empty()).then(|| (label, format!("[{}]", Vec::from_iter(shown).join(separator))))
}

fn names<'a>(all: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", Vec::from_iter(all.into_iter().map(|name| quote_always(name))).join(", "))
}

fn of_hive(table: &StoredHive) -> Result<Facts> {
    let provider = if table.is_data_source { table.layout.format.word() } else { "hive" };
    let mut facts = vec![kind(table.files.managed), ("Provider", provider.to_owned())];
    facts.extend(table.comment.as_deref().map(|text| ("Comment", without_secrets(text))));
    facts.extend(pairs("Table Properties", &table.properties, ", "));
    facts.extend(storage(&table.files.root()?.to_uri(), &table.layout));
    if !table.partitioning.is_empty() {
        facts.push(("Partition Provider", "Catalog".to_owned()));
    }
    Ok(facts)
}

fn storage(location: &str, layout: &Layout) -> Facts {
    let classes = layout.format.classes().into_iter().flatten().map(str::to_owned);
    let mut facts = vec![("Location", without_secrets(location))];
    facts.extend(["Serde Library", "InputFormat", "OutputFormat"].into_iter().zip(classes));
    facts.extend(pairs("Storage Properties", &layout.options, ", "));
    facts
}

fn of_view(view: &StoredView) -> Facts {
    let mut facts = vec![("Type", "VIEW".to_owned())];
    facts.extend(view.comment.as_deref().map(|text| ("Comment", without_secrets(text))));
    facts.extend(
        ["View Text", "View Original Text"].map(|label| (label, without_secrets(&view.sql))),
    );
    let home = DatabaseName::stored(view.catalog.as_deref(), &view.database);
    facts.push(("View Catalog and Namespace", format!("{}.{}", home.catalog, home.name)));
    facts.push(("View Query Output Columns", names(&view.query_columns)));
    facts.extend(pairs("Table Properties", &view.properties, ", "));
    facts
}

/// A partition's facts, and those of its table's storage.
pub(super) async fn of_partition(
    context: &Context,
    name: &TableName,
    spec: &PartitionSpec,
) -> Result<[Facts; 2]> {
    let table = context.require_table(name, "DESCRIBE PARTITION").await?;
    let Concrete::Hive(_, entry) = table.format.concrete() else {
        return Err(Error::statement(format!(
            "the catalog keeps no partitions of {}. Select from partitions(…) instead",
            table.name
        )));
    };
    let (keys, stored) = (&entry.stored.partitioning, &entry.stored);
    let value_of = |key: &String| {
        let (_, value) = spec.iter().find(|(given, _)| given.lower() == key.to_lowercase())?;
        value.as_ref().map(spelling)
    };
    let values: Option<Vec<String>> = keys.iter().map(value_of).collect();
    let Some(values) = values.filter(|_| spec.len() == keys.len()) else {
        return Err(Error::statement(format!(
            "PARTITION takes a value for each key of {}: {}",
            table.name,
            names(keys)
        )));
    };
    let (catalog, opened) =
        (entry.catalog.require_partition_lists()?, OpenedTable { name: &entry.name, stored });
    let Some(found) = catalog.partitions(opened, std::slice::from_ref(&values)).await?.pop() else {
        let message = format!(
            "{} has no partition {}. See SHOW PARTITIONS",
            table.name,
            partition_name(keys, &values)
        );
        return Err(Error::new(ErrorKind::NotFound, message).classed(class::PARTITIONS_NOT_FOUND));
    };
    let shown =
        Vec::from_iter(keys.iter().zip(&values).map(|(key, value)| format!("{key}={value}")));
    let mut facts = place(&entry.name).split_off(1);
    facts.push(("Partition Values", format!("[{}]", shown.join(", "))));
    facts
        .extend(storage(&found.location.to_uri(), found.layout.as_ref().unwrap_or(&stored.layout)));
    Ok([facts, storage(&stored.files.root()?.to_uri(), &stored.layout)])
}

pub(super) fn spelling(value: &Condition) -> String {
    match value.expr.as_literal() {
        Some(Literal::String(text) | Literal::Date(text) | Literal::Timestamp(text)) => {
            text.clone()
        }
        _ => value.text.clone(),
    }
}

/// Adds the column `information` to the result of SHOW TABLES.
pub(super) async fn extend(
    context: &Context,
    catalog: &str,
    tables: RecordBatch,
    spec: &PartitionSpec,
) -> Result<RecordBatch> {
    let [databases, names] = [0, 1].map(|column| tables.column(column).as_string::<i32>());
    let mut texts = Vec::new();
    let rows = databases.iter().flatten().zip(names.iter().flatten());
    for ((database, name), is_temporary) in rows.zip(tables.column(2).as_boolean().values()) {
        let parts = [if is_temporary { "" } else { catalog }, database, name];
        let parts = parts.into_iter().filter(|part| !part.is_empty()).map(Ident::new);
        let relation = TableName::newest(ObjectName(parts.collect()));
        let text = match spec.is_empty() {
            false => {
                let [facts, _] = of_partition(context, &relation, spec).await?;
                lines(facts.into_iter().skip(2))
            }
            // One table that cannot be read must not hide the others from a tool.
            true => whole(context, &relation, name).await.unwrap_or_else(|error| {
                lines([("Table", name.to_owned()), ("Error", error.message().to_owned())])
            }),
        };
        texts.push(text);
    }
    let schema = tables.schema();
    let listed =
        schema.fields().iter().map(|field| field.name().as_str()).zip(tables.columns().to_vec());
    let information = ("information", Arc::new(StringArray::from(texts)) as ArrayRef);
    Ok(RecordBatch::try_from_iter(listed.chain([information]))?)
}

async fn whole(context: &Context, relation: &TableName, name: &str) -> Result<String> {
    let mut facts = of_table(context, relation, false).await?;
    if facts.is_empty() {
        facts = vec![("Table", name.to_owned()), ("Type", "VIEW".to_owned())];
    }
    let (columns, mut tree) =
        (context.plan_query(&table(relation.clone())).await?, "root\n".to_owned());
    for (name, column) in columns.names.iter().zip(&columns.types) {
        draw(&mut tree, " |", name, &column.values, Some(("nullable", column.is_nullable)));
    }
    facts.push(("Schema", tree));
    Ok(lines(facts))
}

fn lines(facts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    facts.into_iter().map(|(label, value)| format!("{label}: {value}\n")).collect()
}

/// A column as `printSchema` has it.
fn draw(
    tree: &mut String,
    margin: &str,
    name: &str,
    values: &SparkType,
    nulls: Option<(&str, bool)>,
) {
    let word = match values {
        SparkType::TinyInt => "byte",
        SparkType::SmallInt => "short",
        SparkType::Int => "integer",
        SparkType::BigInt => "long",
        SparkType::Array(_) => "array",
        SparkType::Map(..) => "map",
        SparkType::Struct(_) => "struct",
        other => &other.to_string(),
    };
    let nulls = nulls.map(|(label, has_any)| format!(" ({label} = {has_any})")).unwrap_or_default();
    *tree += &format!("{margin}-- {name}: {word}{nulls}\n");
    let margin = &format!("{margin}    |");
    match values {
        SparkType::Array(item) => draw(tree, margin, "element", item, Some(("containsNull", true))),
        SparkType::Map(key, value) => {
            draw(tree, margin, "key", key, None);
            draw(tree, margin, "value", value, Some(("valueContainsNull", true)));
        }
        SparkType::Struct(fields) => fields.iter().for_each(|field| {
            draw(tree, margin, &field.name, &field.values, Some(("nullable", field.is_nullable)))
        }),
        _ => {}
    }
}
