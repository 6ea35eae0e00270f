//! DESCRIBE and DESCRIBE DETAIL, with the columns that Spark gives.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Int32Array, Int64Array, ListBuilder, MapBuilder, RecordBatch, StringArray,
    StringBuilder,
};
use limno_exec::relations::timestamps;
use limno_exec::rows::text_rows;
use limno_exec::table::Table;
use limno_index::{Column, FileBatch, IndexRequest, collect};
use limno_plan::build::{named, select};
use limno_plan::{Describe, Query, TableName};
use limno_resolver::{Context, Named, Surroundings, is_text};
use limno_types::{Result, SparkType, shown_value, without_secrets};

use super::information;
use super::show::stored_view;

const COLUMNS: [&str; 3] = ["col_name", "data_type", "comment"];

type Row = [Option<String>; 3];

pub(super) async fn answer(context: &Context, describe: &Describe) -> Result<RecordBatch> {
    let Describe { table: name, is_extended, partition, column } = describe;
    let mut rows = table(context, name).await?;
    if !column.is_empty() {
        return one_column(context, describe, &rows).await;
    }
    let sections = match (partition.is_empty(), is_extended) {
        (true, false) => Vec::new(),
        (true, true) => vec![(
            "# Detailed Table Information",
            information::of_table(context, name, true).await?,
        )],
        (false, _) => {
            let facts = information::of_partition(context, name, partition).await?;
            ["# Detailed Partition Information", "# Storage Information"]
                .into_iter()
                .zip(facts)
                .collect()
        }
    };
    for (title, facts) in
        sections.into_iter().filter(|(_, facts)| *is_extended && !facts.is_empty())
    {
        let all = [("", String::new()), (title, String::new())].into_iter().chain(facts);
        rows.extend(all.map(|(label, value)| [label.to_owned(), value, String::new()].map(Some)));
    }
    text_rows(COLUMNS, rows)
}

/// `rows` describe the whole table.
async fn one_column(context: &Context, describe: &Describe, rows: &[Row]) -> Result<RecordBatch> {
    let value =
        select([named(describe.column.clone())], limno_plan::build::table(describe.table.clone()));
    let found = columns(context, &value, |values| values).await?;
    let whole = rows.iter().find(|row| {
        describe.column.len() == 1
            && found.iter().any(|one| {
                one[0]
                    .as_ref()
                    .zip(row[0].as_ref())
                    .is_some_and(|(a, b)| a.to_lowercase() == b.to_lowercase())
            })
    });
    let facts =
        whole.or(found.first()).into_iter().flatten().map(|fact| fact.as_deref().unwrap_or("NULL"));
    let rows = COLUMNS
        .into_iter()
        .zip(facts)
        .map(|(label, fact)| [label, fact].map(|text| Some(text.to_owned())));
    text_rows(["info_name", "info_value"], rows.collect())
}

async fn table(context: &Context, name: &TableName) -> Result<Vec<Row>> {
    let table = match context.resolve(&name.name, &Surroundings::default()).await? {
        Named::Delta(..) | Named::Hive(..) => context.require_table(name, "DESCRIBE").await?,
        Named::Path { format, .. } if !is_text(&format) => {
            context.require_table(name, "DESCRIBE").await?
        }
        _ => {
            let mut rows =
                columns(context, &limno_plan::build::table(name.clone()), |values| values).await?;
            if let Some((_, view)) = stored_view(context, &name.name).await? {
                for (row, column) in rows.iter_mut().zip(&view.columns) {
                    row[2] = column.comment.as_deref().map(without_secrets);
                }
            }
            return Ok(rows);
        }
    };
    let schema = table.schema();
    let describe = |column: &Column| {
        let data_type = column
            .declared_type
            .clone()
            .unwrap_or_else(|| limno_exec::relation::declared_type(column).values.to_string());
        [Some(column.name.clone()), Some(data_type), column.comment.as_deref().map(without_secrets)]
    };
    let mut rows: Vec<_> = schema.columns.iter().map(describe).collect();
    let partitioning: Vec<_> = schema.keys().map(describe).collect();
    let clustering = table.format.clustering_columns().await?.into_iter().map(|name| {
        schema
            .columns
            .iter()
            .find(|column| column.name == name)
            .map_or([Some(name), None, None], describe)
    });
    for (title, keys) in [
        ("# Partition Information", partitioning),
        ("# Clustering Information", clustering.collect()),
    ] {
        if !keys.is_empty() {
            let headings = [[title, "", ""], ["# col_name", "data_type", "comment"]];
            rows.extend(
                headings.map(|row| row.map(|text| Some(text.to_owned()))).into_iter().chain(keys),
            );
        }
    }
    let facts = limno_writes::staleness(context, &table).await?;
    let title = facts.first().map(|_| ("# Refresh Information", String::new()));
    let section = title.into_iter().chain(facts);
    rows.extend(section.map(|(label, value)| [label.to_owned(), value, String::new()].map(Some)));
    Ok(rows)
}

pub(super) async fn query(context: &Context, query: &Query) -> Result<RecordBatch> {
    text_rows(COLUMNS, columns(context, query, without_lengths).await?)
}

/// In a query's result, CHAR and VARCHAR are plain strings.
pub(super) fn without_lengths(mut values: SparkType) -> SparkType {
    if values.has(&|part| matches!(part, SparkType::Char(_) | SparkType::Varchar(_))) {
        values.replace_strings(&SparkType::String);
    }
    values
}

async fn columns(
    context: &Context,
    query: &Query,
    shown: fn(SparkType) -> SparkType,
) -> Result<Vec<Row>> {
    let relation = context.plan_query(query).await?;
    // It may refuse what the resolver took.
    context.analyze(relation.plan)?;
    let columns = relation.names.into_iter().zip(relation.types);
    Ok(columns
        .map(|(name, column)| [Some(name), Some(shown(column.values).to_string()), None])
        .collect())
}

pub(super) async fn detail(context: &Context, name: &TableName) -> Result<RecordBatch> {
    let table = context.require_table(name, "DESCRIBE DETAIL").await?;
    let (details, schema) = (table.format.details().await?, table.schema());
    let known_as = match context.resolve(&name.name, &Surroundings::default()).await? {
        Named::Delta(name, _) | Named::Hive(name, _) => Some(name.with_catalog()),
        Named::View(_) | Named::Path { .. } => details.name,
    };
    let (files, bytes) = size(&table).await?;
    let mut properties = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for (key, value) in &details.properties {
        properties.keys().append_value(key);
        properties.values().append_value(shown_value(key, value));
    }
    properties.append(true)?;
    let description = details.description.as_deref().map(without_secrets);

    let text = |text: Option<&str>| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let time = |millis: Option<i64>| timestamps(&vec![millis].into(), &context.settings.time_zone);
    let long = |number: i64| Arc::new(Int64Array::from(vec![number])) as ArrayRef;
    let int = |number: Option<i32>| Arc::new(Int32Array::from(vec![number])) as ArrayRef;
    let columns = [
        ("format", text(Some(table.format.name()))),
        ("id", text(table.format.id())),
        ("name", text(known_as.as_deref())),
        ("description", text(description.as_deref())),
        ("location", text(Some(&table.index.root().to_uri()))),
        ("createdAt", time(details.created_ms)),
        ("lastModified", time(details.modified_ms)),
        ("partitionColumns", list(schema.keys().map(|key| key.name.clone()))),
        ("clusteringColumns", list(table.format.clustering_columns().await?)),
        ("numFiles", long(files as i64)),
        ("sizeInBytes", long(bytes)),
        ("properties", Arc::new(properties.finish())),
        ("minReaderVersion", int(details.min_reader_version)),
        ("minWriterVersion", int(details.min_writer_version)),
        ("tableFeatures", list(details.features)),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, column)| (name, column, true)),
    )?)
}

/// The number of files in a table, and their bytes.
pub(super) async fn size(table: &Table) -> Result<(usize, i64)> {
    let measure = |files: FileBatch| {
        Ok((files.len(), files.sizes.values().iter().copied().fold(0, i64::saturating_add)))
    };
    let parts = collect(table.index.as_ref(), &IndexRequest::default(), measure, |_| false).await?;
    Ok(parts
        .into_iter()
        .fold((0, 0), |(files, bytes), part| (files + part.0, part.1.saturating_add(bytes))))
}

fn list(items: impl IntoIterator<Item = String>) -> ArrayRef {
    let mut list = ListBuilder::new(StringBuilder::new());
    list.append_value(items.into_iter().map(Some));
    Arc::new(list.finish())
}
