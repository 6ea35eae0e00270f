//! CONVERT TO DELTA: gives Parquet files a log, where they are.
//!
//! The log's first commit is written to a staging folder, and a swap moves it in. So the conversion
//! takes its turn among the table's writers, and whoever comes next finishes one that died.

use std::collections::HashSet;
use std::sync::Arc;

use limno_catalog::{Entry, Occupant, type_text};
use limno_delta::{Field, Metadata, Snapshot, Transaction};
use limno_exec::files::{Format, ReadOptions};
use limno_exec::table::{Concrete, Table};
use limno_hive::swap::{Change, LOG_FOLDER, Staging, finish_pending};
use limno_hive::{Registry, files_below};
use limno_index::{FileFormat, IndexRequest, collect, is_hidden};
use limno_plan::Write;
use limno_resolver::Context;
use limno_storage::{ErrorKind, Location, Storage};
use limno_types::{Error, Result, quote_name};
use serde_json::json;

use super::Target;
use super::create::fields_of;
use super::places::{check_beside_hive, check_outside_delta};
use crate::attempt::{Gate, Job};
use crate::definition::check_outside_warehouse;

/// A table that is Delta already stays as it is, so a conversion that was cut short can be repeated.
pub(crate) async fn convert(
    context: &Context,
    write: &Write,
    gate: &Gate,
    keys: &[Field],
    has_statistics: bool,
) -> Result<()> {
    context.runs_locally("run CONVERT TO DELTA");
    let conversion = Conversion { context, write, gate, has_statistics };
    if let Some((format, path)) = context.names.path_of(&write.table.name).await? {
        let root = Location::parse(&path)?;
        return match is_converted(&context.tables.storage, &root, None).await? {
            true => Ok(()),
            false if format == "parquet" => conversion.folder(&root, keys).await,
            false => Err(only_parquet().at(write.table.name.span())),
        };
    }
    let table = context.require_table(&write.table, "CONVERT TO DELTA").await?;
    let target = match table.format.concrete() {
        Concrete::Hive(hive, entry) => Target::new(context, write, gate, &table, hive, entry)?,
        Concrete::Delta(_) => {
            let (catalog, name) =
                context.names.catalogs.locate(&write.table.name, &context.names.database)?;
            // The name may be a temporary view's.
            return match catalog.entry(&name).await?.and(catalog.partition_lists()) {
                Some(lists) => lists.forget_partitions(&name).await,
                None => Ok(()),
            };
        }
        Concrete::Folders(_) | Concrete::Sent => return Err(only_parquet()),
    };
    if !keys.is_empty() {
        check_keys(keys, &target.stored.columns, target.keys())?;
    }
    let registry = target.hive.registry().map(Arc::as_ref);
    if !is_converted(target.storage(), target.root(), registry).await? {
        let mut metadata = target.stored.metadata()?;
        metadata.description.clone_from(&target.stored.comment);
        target
            .stored
            .properties
            .iter()
            .for_each(|(key, value)| metadata.set_property(key, value.clone()));
        // The files have their columns under the plain names.
        metadata.unset_property(limno_delta::properties::MAPPING_MODE);
        if let Err(error) = conversion.commit(&table, metadata, Some(&target)).await {
            return Err(target.explained(error).await);
        }
    }
    let (old, new) =
        (Entry::Hive(target.stored.clone()), Entry::Delta(target.stored.files.clone()));
    target.catalog.replace(target.name, Some(&old), &new).await?;
    target.lists.forget_partitions(target.name).await
}

/// First finishes a conversion that is committed, and clears away a log that never got a commit.
async fn is_converted(
    storage: &Storage,
    root: &Location,
    registry: Option<&dyn Registry>,
) -> Result<bool> {
    if Snapshot::exists(storage, root).await? {
        return Ok(true);
    }
    let log = root.join(LOG_FOLDER);
    if let Some(entries) = storage.list(&log, "").await? {
        let unfinished = entries.iter().filter(|entry| !entry.is_folder && is_hidden(&entry.name));
        storage.delete_all(&Vec::from_iter(unfinished.map(|entry| log.join(&entry.name)))).await?;
        storage.delete_if_empty(&log).await;
    }
    finish_pending(storage, root, registry).await?;
    Ok(Snapshot::exists(storage, root).await?)
}

fn only_parquet() -> Error {
    Error::statement(
        "CONVERT TO DELTA takes a table of Parquet files, by its name or as parquet.`path`. Copy \
         any other with CREATE TABLE … AS SELECT",
    )
}

/// The types that folders suggest are a guess, which is not made permanent unasked.
fn check_keys(given: &[Field], columns: &[Field], keys: &[String]) -> Result<()> {
    let found = Vec::from_iter(
        keys.iter().filter_map(|key| columns.iter().find(|field| field.is_called(key))),
    );
    let is_same = |(a, b): (&Field, &&Field)| a.is_called(&b.name) && a.field_type == b.field_type;
    if given.len() == found.len() && given.iter().zip(&found).all(is_same) {
        return Ok(());
    }
    let spelled = found
        .iter()
        .map(|field| format!("{} {}", quote_name(&field.name), type_text(&field.field_type)));
    Err(Error::statement(match Vec::from_iter(spelled).join(", ") {
        none if none.is_empty() => {
            "the table is not partitioned. Leave out PARTITIONED BY".to_owned()
        }
        all => format!("the statement must name the table's keys, as in PARTITIONED BY ({all})"),
    }))
}

struct Conversion<'a> {
    context: &'a Context,
    write: &'a Write,
    gate: &'a Gate,
    has_statistics: bool,
}

impl Conversion<'_> {
    async fn folder(&self, root: &Location, keys: &[Field]) -> Result<()> {
        let context = self.context;
        if !context.tables.storage.status(root).await?.is_some_and(|status| status.is_folder) {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{root} is not a folder. Name the table's own"),
            ));
        }
        if root.name().contains('=') {
            return Err(Error::statement(format!(
                "{root} is one partition of a table, which a log in it would make unreadable. Name \
                 the table's folder"
            )));
        }
        let mut options = ReadOptions::new(Format::Parquet, &context.settings);
        options.set("mergeSchema", "true")?;
        if !keys.is_empty() {
            let spelled = keys.iter().map(|key| {
                format!("{} {}", limno_types::quote_always(&key.name), type_text(&key.field_type))
            });
            options.set("schema", &Vec::from_iter(spelled).join(", "))?;
        }
        let table = context.tables.folders(&root.to_string(), &options).await?;
        let (columns, found) = fields_of(table.schema())?;
        check_keys(keys, &columns, &found)?;
        self.commit(&table, Metadata::new(columns, found)?, None).await
    }

    /// `target` is the same table, if it has a name.
    async fn commit(
        &self,
        table: &Arc<Table>,
        metadata: Metadata,
        target: Option<&Target<'_>>,
    ) -> Result<()> {
        let Self { context, has_statistics, .. } = *self;
        let (storage, root) = (&context.tables.storage, table.index.root());
        let hive = table.hive("CONVERT TO DELTA")?;
        if *hive.format() != FileFormat::Parquet {
            return Err(only_parquet());
        }
        check_outside_warehouse(context, root).await?;
        check_outside_delta(context, &[root]).await?;
        let is_included = |other: &Occupant| {
            other.folder == root.canonical()
                || target.is_some_and(|named| *named.name == other.name)
        };
        check_beside_hive(context, root, is_included).await?;
        let mut transaction = Transaction::create(
            storage.clone(),
            root.clone(),
            metadata,
            &context.settings.time_zone,
        )?;
        let request = IndexRequest {
            partition_columns: table.schema().partition_columns.clone(),
            row_counts: has_statistics,
            stats: if has_statistics { transaction.described_columns() } else { Vec::new() },
            ..IndexRequest::default()
        };
        let mut included = HashSet::new();
        for files in collect(table.index.as_ref(), &request, Ok, |_| false).await? {
            for path in files.paths.iter().flatten() {
                let file = root.resolve(path)?;
                if table.index.format_of(&file) != FileFormat::Parquet {
                    return Err(only_parquet());
                }
                if !included.insert(file.clone()) {
                    return Err(Error::statement(format!(
                        "{file} is in two partitions, and a Delta table has each file once. Drop \
                         one of them"
                    )));
                }
            }
            transaction.add_existing(&files)?;
        }
        let complete = check_complete(storage, table, included).await;
        // Another statement's new files would be no fault.
        hive.check_unchanged().await?;
        complete?;
        let mut staging = Staging::new(storage, root);
        let outcome = self.swap_in(transaction, &mut staging, table, target).await;
        staging.end().await;
        outcome
    }

    async fn swap_in(
        &self,
        mut transaction: Transaction,
        staging: &mut Staging,
        table: &Table,
        target: Option<&Target<'_>>,
    ) -> Result<()> {
        let count = transaction.added().len() as u64;
        let parameters = vec![
            ("numFiles", count.to_string()),
            ("partitionedBy", json!(transaction.metadata().partition_columns).to_string()),
            ("collectStats", self.has_statistics.to_string()),
            ("sourceFormat", "parquet".to_owned()),
        ];
        transaction.stage_log_in(staging.folder.clone());
        Job::new(self.context, self.write, self.gate, transaction)
            .record("CONVERT", parameters, vec![("numConvertedFiles", count)])
            .await?;
        let mut arrivals =
            files_below(&self.context.tables.storage, &staging.folder.join(LOG_FOLDER)).await?;
        arrivals.sort_by_key(|file| !file.name().ends_with(".json"));
        let folder = table.index.root().join(LOG_FOLDER);
        let change = Change { partition: Vec::new(), folder, arrivals, replaces: false };
        let prepared = staging.prepare(&[change]).await?;
        if let Some(target) = target {
            target.check_current().await?;
            target.check_same_partitions().await?;
        }
        let version = table.hive("CONVERT TO DELTA")?.version_seen().unwrap_or(0);
        let was_deleted = async {
            match target {
                Some(target) => target.was_deleted().await,
                None => false,
            }
        };
        match staging.swap(version, prepared, was_deleted).await? {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Conflict,
                format!("{} was written meanwhile", table.name),
            )),
        }
    }
}

/// VACUUM would delete a file in the folder that the log leaves out.
async fn check_complete(
    storage: &Storage,
    table: &Table,
    included: HashSet<Location>,
) -> Result<()> {
    let mut others = files_below(storage, table.index.root()).await?;
    others.retain(|file| !included.contains(file));
    if !others.is_empty() {
        // A partition's location may reach its files through a link.
        let included = HashSet::<Location>::from_iter(included.iter().map(Location::canonical));
        others.retain(|file| !included.contains(&file.canonical()));
    }
    let Some(first) = others.first() else { return Ok(()) };
    let name = &table.name;
    let repair = match table.format.concrete() {
        Concrete::Hive(_, entry) if !entry.stored.partitioning.is_empty() => {
            format!("If it belongs to the table, run MSCK REPAIR TABLE {name} first. If not, move")
        }
        _ => "Move".to_owned(),
    };
    Err(Error::statement(format!(
        "{first} is not among the files of {name}, so VACUUM would delete it after the conversion. \
         {repair} it away, or hide it with a name that starts with `_`"
    )))
}

impl Target<'_> {
    /// Adding or dropping a partition takes no swap.
    async fn check_same_partitions(&self) -> Result<()> {
        let Some(registry) = self.hive.registry() else { return Ok(()) };
        let listed = HashSet::<Vec<String>>::from_iter(self.hive.listed_partitions().await?.0);
        match listed == HashSet::from_iter(registry.partitions().await?) {
            true => Ok(()),
            false => Err(self.overtaken()),
        }
    }
}
