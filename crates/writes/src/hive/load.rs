//! Writes a statement's rows into a staging folder.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};
use limno_catalog::StoredHive;
use limno_delta::Transaction;
use limno_hive::partition_texts;
use limno_hive::swap::Staging;
use limno_index::{TableSchema, batch_of, parse_partition_values};
use limno_plan::{HiveFormat, Write};
use limno_resolver::Context;
use limno_storage::{Location, at_once, threads};
use limno_types::{Error, Result};

use super::form::file_form;
use super::{Values, buckets};
use crate::attempt::{Gate, Job};
use crate::rows::shape::NewRows;
use crate::sink::append;

/// The number of rows, and the staged files of each partition.
pub(super) type Staged = (u64, BTreeMap<Values, Vec<Location>>);

pub(super) fn begin<'a>(
    context: &'a Context,
    write: &'a Write,
    gate: &'a Gate,
    table: &StoredHive,
    staging: &Staging,
) -> Result<Job<'a>> {
    let (storage, zone) = (context.tables.storage.clone(), &context.settings.time_zone);
    let transaction =
        Transaction::without_log(storage, staging.folder.clone(), table.metadata()?, zone)?;
    Ok(Job::new(context, write, gate, transaction))
}

pub(super) async fn finish(
    mut job: Job<'_>,
    rows: NewRows,
    table: &StoredHive,
    staging: &Staging,
) -> Result<Staged> {
    if let Some(all) = &table.buckets {
        return buckets::stage(job.context, rows.relation, (table, all), &staging.folder).await;
    }
    let count = append(&mut job, rows).await?;
    let (context, schema) = (job.context, job.transaction.schema().clone());
    let written = job.transaction.into_files().await?;
    let keys = schema.keys();
    let values = keys.map(|key| {
        parse_partition_values(key, written.iter().map(|file| file.partition_text(key)))
    });
    let values = batch_of(
        Schema::new(schema.fields(&schema.partition_columns)).into(),
        values.collect::<Result<_, _>>()?,
        written.len(),
    )?;
    let mut files = written
        .iter()
        .map(|file| staging.folder.resolve(&file.path))
        .collect::<Result<Vec<_>, _>>()?;
    if table.layout.format != HiveFormat::Parquet {
        let form = Arc::new(file_form(table, &context.settings.time_zone)?);
        let is_orc = table.layout.format == HiveFormat::Orc;
        let format = if is_orc { "ORC" } else { "text" };
        context.runs_locally(&format!("turn the rows that it wrote into {format}"));
        let rewrite = |file| {
            let (storage, form) = (context.tables.storage.clone(), form.clone());
            async move { form.rewrite(&storage, file).await }
        };
        // Each holds a row group and a stripe in memory.
        files = at_once(threads(), Vec::from_iter(files.into_iter().map(rewrite)))
            .boxed()
            .try_collect()
            .await?;
    }
    let mut partitions = BTreeMap::<_, Vec<_>>::new();
    for (values, file) in
        exact_texts(&schema, &schema.partition_columns, &values)?.into_iter().zip(files)
    {
        partitions.entry(values).or_default().push(file);
    }
    Ok((count, partitions))
}

/// The texts of some keys' values, each of which reads back as itself.
pub(super) fn exact_texts(
    schema: &TableSchema,
    keys: &[usize],
    values: &RecordBatch,
) -> Result<Vec<Values>> {
    let texts = partition_texts(values)?;
    for (n, (&key, typed)) in keys.iter().zip(values.columns()).enumerate() {
        let key = &schema.columns[key];
        let read = parse_partition_values(key, texts.iter().map(|row| Some(row[n].as_str())));
        // Text is itself, or is one of the spellings of NULL.
        if !read.is_ok_and(|read| &read == typed || typed.data_type().is_string()) {
            return Err(Error::statement(format!(
                "a value of `{}` has no text that names only its partition. Change it, or the time zone",
                key.name
            )));
        }
    }
    Ok(texts)
}
