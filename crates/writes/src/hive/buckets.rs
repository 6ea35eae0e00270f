//! Bucketed tables: what one may be bucketed by, and how its rows get into their files.
//!
//! The rows are sorted by partition, by bucket and by the table's SORTED BY, which spills if it
//! must. Each run of one partition and one bucket then becomes a file.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::partition;
use arrow::datatypes::{DataType, Int32Type};
use datafusion::logical_expr::{ColumnarValue, LogicalPlanBuilder, Volatility, create_udf};
use futures::TryStreamExt;
use limno_catalog::StoredHive;
use limno_exec::relation::Relation;
use limno_exec::spill::Room;
use limno_functions::{Dialect, Typed, apply};
use limno_hive::{FileForm, HiveHash, RowWriter, bucket_stem};
use limno_index::{Column, TableSchema};
use limno_plan::Buckets;
use limno_resolver::Context;
use limno_storage::{Location, Storage};
use limno_types::{Error, Result, SparkType, class};

use super::Values;
use super::form::file_form;
use super::load::{Staged, exact_texts};

/// The property with which Hive chooses its hash.
pub(super) const HASH_VERSION: &str = "bucketing_version";

/// Checks a new table's buckets, and spells their columns as the table does.
pub(super) fn define(table: &mut StoredHive) -> Result<()> {
    let schema = table.metadata()?.plain_schema("UTC")?;
    let Some(buckets) = &mut table.buckets else { return Ok(()) };
    if table.is_data_source && buckets.sorted_by.iter().any(|key| key.is_descending) {
        return Err(Error::statement(
            "a table with USING has only ascending buckets. Leave out DESC",
        ));
    }
    let sorted_by = buckets.sorted_by.iter_mut().map(|key| &mut key.name);
    for names in [Vec::from_iter(&mut buckets.columns), Vec::from_iter(sorted_by)] {
        let mut seen = HashSet::new();
        for name in names {
            let (position, column) = find(&schema, name)?;
            if !seen.insert(position) {
                let message = format!("the column `{name}` is given twice. Keep one");
                return Err(Error::of(class::COLUMN_ALREADY_EXISTS, message));
            }
            name.clone_from(&column.name);
        }
    }
    hive_hash(table).map(drop)
}

/// A column that buckets or sorts rows, with its position.
fn find<'a>(schema: &'a TableSchema, name: &str) -> Result<(usize, &'a Column)> {
    let mut all = schema.columns.iter().enumerate();
    let found = all.find(|(_, column)| column.name.to_lowercase() == name.to_lowercase());
    let refusal = |why| format!("buckets cannot go by `{name}`: {why}. Choose another column");
    let (position, column) = found.ok_or_else(|| {
        Error::of(class::COLUMN_NOT_DEFINED_IN_TABLE, refusal("the table has no such column"))
    })?;
    let is_unordered = |part: &SparkType| matches!(part, SparkType::Map(..) | SparkType::Variant);
    Err(Error::statement(refusal(match () {
        () if schema.is_partition(position) => "it is a partition column",
        () if SparkType::of(&column.data_type()).has(&is_unordered) => "its type has no order",
        () if is_collated(column) => "it has a collation",
        () => return Ok((position, column)),
    })))
}

fn is_collated(column: &Column) -> bool {
    !column.collations.is_empty() || column.children().iter().any(is_collated)
}

/// `None` for a table of Spark's own, which goes by the function `hash`.
fn hive_hash(table: &StoredHive) -> Result<Option<HiveHash>> {
    Ok(match table.properties.get(HASH_VERSION).map(String::as_str) {
        _ if table.is_data_source => None,
        None | Some("1") => Some(HiveHash::Java),
        Some("2") => Some(HiveHash::Murmur),
        Some(other) => return Err(Error::unsupported(format!("'{HASH_VERSION}' = '{other}'"))),
    })
}

/// Writes rows that have the table's columns into a staging folder.
pub(super) async fn stage(
    context: &Context,
    rows: Relation,
    (table, buckets): (&StoredHive, &Buckets),
    folder: &Location,
) -> Result<Staged> {
    context.runs_locally("write the files of buckets");
    let zone = &context.settings.time_zone;
    let (schema, form) = (table.metadata()?.plain_schema(zone)?, file_form(table, zone)?);
    let mut batches = context.stream(sorted(rows, table, buckets, &schema, zone)?).await?.1;
    let storage = &context.tables.storage;
    let mut files =
        Files { storage, folder, form: &form, table, open: None, done: BTreeMap::new() };
    let mut count = 0;
    let memory = Room::new("a write", &context.state.runtime_env().memory_pool).share();
    while let Some(batch) = batches.try_next().await? {
        count += batch.num_rows() as u64;
        // The keys and the bucket come last.
        let places = batch.project(&Vec::from_iter(form.columns.len()..batch.num_columns()))?;
        for run in partition(places.columns())?.ranges() {
            let rows = batch.slice(run.start, run.len());
            files.write(&schema, places.slice(run.start, 1), &rows).await?;
        }
        memory.hold(files.open.as_ref().map_or(0, |(.., writer)| writer.held_bytes()));
    }
    Ok((count, files.finish(buckets.count).await?))
}

/// The rows in the order of their files, each with its bucket after its columns.
fn sorted(
    rows: Relation,
    table: &StoredHive,
    buckets: &Buckets,
    schema: &TableSchema,
    zone: &str,
) -> Result<Relation> {
    let (mut values, width) = (rows.values(), schema.columns.len());
    values.truncate(width);
    let keys = buckets.columns.iter().map(|name| find(schema, name));
    let (positions, keys): (Vec<_>, Vec<_>) = keys.collect::<Result<_>>()?;
    let args = positions.iter().filter_map(|&position| values.get(position).cloned()).collect();
    values.push(match hive_hash(table)? {
        _ if buckets.count < 1 => {
            return Err(Error::unsupported("writing to a table of 0 buckets"));
        }
        Some(hash) => hive_bucket(hash, keys.into_iter().cloned().collect(), args, buckets.count)?,
        None => {
            let dialect = Dialect { zone: zone.into(), is_ansi: true };
            let hash = apply("hash", args, &dialect)?;
            apply("pmod", vec![hash, Typed::constant(buckets.count)], &dialect)?
        }
    });
    let rows = rows.project(values, (0..=width).map(|n| n.to_string()).collect())?;
    let places = schema.partition_columns.iter().copied().chain([width]);
    let mut order = Vec::from_iter(places.map(|position| (position, true)));
    for key in &buckets.sorted_by {
        order.push((find(schema, &key.name)?.0, !key.is_descending));
    }
    let columns = rows.columns();
    let order = order.into_iter().filter_map(|(position, is_ascending)| {
        Some(columns.get(position)?.clone().sort(is_ascending, is_ascending))
    });
    Ok(Relation { plan: LogicalPlanBuilder::from(rows.plan).sort(order)?.build()?, ..rows })
}

fn hive_bucket(hash: HiveHash, keys: Vec<Column>, args: Vec<Typed>, count: i32) -> Result<Typed> {
    if let Some(key) = keys.iter().find(|key| !HiveHash::takes(key)) {
        let shown =
            key.declared_type.clone().unwrap_or(SparkType::of(&key.data_type()).to_string());
        return Err(Error::unsupported(format!(
            "writing Hive's buckets by the {} column `{}` (bucket by a whole number, a string or \
             a date)",
            shown.to_uppercase(),
            key.name
        )));
    }
    let kernel = move |values: &[ColumnarValue]| {
        let values = ColumnarValue::values_to_arrays(values)?;
        let buckets = hash.buckets(&keys, &values, count).map_err(Error::from)?;
        Ok(ColumnarValue::Array(Arc::new(buckets) as ArrayRef))
    };
    let (exprs, types) = args.into_iter().map(|arg| (arg.expr, arg.data_type)).unzip();
    let function =
        create_udf("hive bucket", types, DataType::Int32, Volatility::Immutable, Arc::new(kernel));
    Ok(Typed::new(function.call(exprs), DataType::Int32))
}

struct Files<'a> {
    storage: &'a Storage,
    folder: &'a Location,
    form: &'a FileForm,
    table: &'a StoredHive,
    /// With its place: a row of the keys and the bucket.
    open: Option<(RecordBatch, Values, i32, RowWriter<'a>)>,
    done: BTreeMap<Values, Vec<(i32, Location)>>,
}

impl<'a> Files<'a> {
    async fn write(
        &mut self,
        schema: &TableSchema,
        place: RecordBatch,
        rows: &RecordBatch,
    ) -> Result<()> {
        if let Some((.., writer)) = self.open.as_mut().filter(|(open, ..)| *open == place) {
            return Ok(writer.write(rows).await?);
        }
        self.close().await?;
        let keys = place.project(&Vec::from_iter(0..schema.partition_columns.len()))?;
        let values = exact_texts(schema, &schema.partition_columns, &keys)?.concat();
        let bucket = place.columns().last().and_then(|last| last.as_primitive_opt::<Int32Type>());
        let bucket = bucket.and_then(|one| one.iter().next()?);
        let bucket = bucket.ok_or_else(|| Error::internal("a row has no bucket"))?;
        let mut writer = self.create(bucket).await?;
        writer.write(rows).await?;
        self.open = Some((place, values, bucket, writer));
        Ok(())
    }

    async fn create(&mut self, bucket: i32) -> Result<RowWriter<'a>> {
        let stem = bucket_stem(bucket, !self.table.is_data_source);
        Ok(self.form.create(self.storage, self.folder, &stem).await?)
    }

    async fn close(&mut self) -> Result<()> {
        if let Some((_, values, bucket, writer)) = self.open.take() {
            self.done.entry(values).or_default().push((bucket, writer.finish().await?));
        }
        Ok(())
    }

    /// Hive may take a partition's Nth file for its Nth bucket, so it gets the empty ones too.
    async fn finish(mut self, count: i32) -> Result<BTreeMap<Values, Vec<Location>>> {
        self.close().await?;
        let mut partitions = BTreeMap::new();
        for (values, written) in std::mem::take(&mut self.done) {
            let (filled, mut files): (HashSet<_>, Vec<_>) = written.into_iter().unzip();
            let is_due = |bucket: &i32| !self.table.is_data_source && !filled.contains(bucket);
            for bucket in Vec::from_iter((0..count).filter(is_due)) {
                files.push(self.create(bucket).await?.finish().await?);
            }
            partitions.insert(values, files);
        }
        if !partitions.is_empty() {
            self.storage.sync_folder(self.folder).await?;
        }
        Ok(partitions)
    }
}
