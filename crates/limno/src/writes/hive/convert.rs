//! CONVERT TO DELTA: gives Parquet files a log, where they are.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::Spanned;
use limno_delta::{Field, Metadata, Snapshot, Transaction};
use limno_hive::swap::Staging;
use limno_index::{FileFormat, IndexRequest, collect};
use limno_storage::{ErrorKind, Location};
use serde_json::json;

use super::Target;
use super::create::fields_of;
use crate::catalog::{Entry, Table, by_path};
use crate::commands::type_text;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::{Format, ReadOptions};
use crate::sql::{Write, quote_name};
use crate::writes::create::check_outside_warehouse;
use crate::writes::{Gate, Job};

/// A table that is Delta already stays as it is, so a conversion that was cut short can be repeated.
pub(in crate::writes) async fn convert(
    context: &Context,
    write: &Write,
    gate: &Gate,
    keys: &[Field],
    has_statistics: bool,
) -> Result<()> {
    context.runs_locally("run CONVERT TO DELTA");
    let own = Conversion { context, write, gate, has_statistics };
    if let Some((format, path)) = by_path(&write.table.name) {
        let root = Location::parse(&path)?;
        return match Snapshot::exists(&context.tables.storage, &root).await? {
            true => Ok(()),
            false if format == "parquet" => own.folder(&root, keys).await,
            false => Err(only_parquet().at(write.table.name.span())),
        };
    }
    let table = context.require_table(&write.table, "CONVERT TO DELTA").await?;
    let Some(target) = Target::of(context, write, gate, &table) else {
        return table.snapshot.as_ref().map(drop).ok_or_else(only_parquet);
    };
    if !keys.is_empty() {
        check_keys(keys, &target.stored.columns, target.keys())?;
    }
    if !Snapshot::exists(target.storage(), target.root()).await? {
        let mut metadata = target.stored.metadata()?;
        metadata.description.clone_from(&target.stored.comment);
        target
            .stored
            .properties
            .iter()
            .for_each(|(key, value)| metadata.set_property(key, value.clone()));
        // The files have their columns under the plain names.
        metadata.unset_property(limno_delta::properties::MAPPING_MODE);
        own.commit(&table, metadata).await?;
    }
    target.catalog().replace(target.name, None, &Entry::Table(target.stored.files.clone()))
}

fn only_parquet() -> Error {
    Error::statement(
        "CONVERT TO DELTA takes a table of Parquet files, by its name or as parquet.`path`. Copy \
         any other with CREATE TABLE … AS SELECT",
    )
}

/// The types that folders suggest are a guess, which is not made permanent unasked.
fn check_keys(given: &[Field], columns: &[Field], keys: &[String]) -> Result<()> {
    let found =
        Vec::from_iter(keys.iter().filter_map(|key| columns.iter().find(|own| own.is_called(key))));
    let is_same = |(a, b): (&Field, &&Field)| a.is_called(&b.name) && a.field_type == b.field_type;
    if given.len() == found.len() && given.iter().zip(&found).all(is_same) {
        return Ok(());
    }
    let spelled =
        found.iter().map(|own| format!("{} {}", quote_name(&own.name), type_text(&own.field_type)));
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
        if !context.tables.storage.status(root).await?.is_some_and(|own| own.is_folder) {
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
            let spelled = keys.iter().map(|own| {
                format!("{} {}", crate::sql::quote_always(&own.name), type_text(&own.field_type))
            });
            options.set("schema", &Vec::from_iter(spelled).join(", "))?;
        }
        let table = context.tables.folders(&root.to_string(), &options).await?;
        let (columns, found) = fields_of(table.schema())?;
        check_keys(keys, &columns, &found)?;
        self.commit(&table, Metadata::new(columns, found)?).await
    }

    async fn commit(&self, table: &Arc<Table>, metadata: Metadata) -> Result<()> {
        let Self { context, write, gate, has_statistics } = *self;
        let (storage, root) = (&context.tables.storage, table.index.root());
        let hive = table
            .hive
            .as_ref()
            .filter(|own| *own.format() == FileFormat::Parquet)
            .ok_or_else(only_parquet)?;
        check_outside_warehouse(context, root)?;
        super::places::check_outside_delta(context, root).await?;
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
        for files in collect(table.index.as_ref(), &request, Ok, |_| false).await? {
            for path in files.paths.iter().flatten() {
                (table.index.format_of(&root.resolve(path)?) == FileFormat::Parquet)
                    .then_some(())
                    .ok_or_else(only_parquet)?;
            }
            transaction.add_existing(&files)?;
        }
        // An empty swap shows that nothing was written since the listing, and makes a writer that
        // is about to swap look again.
        let mut staging = Staging::new(storage, root);
        let nothing = staging.prepare(&[]).await?;
        let is_current = staging.swap(hive.version_seen().unwrap_or(0), nothing).await;
        staging.end().await;
        if !is_current? {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{} was written meanwhile", table.name),
            ));
        }
        let count = transaction.added().len() as u64;
        let parameters = vec![
            ("numFiles", count.to_string()),
            ("partitionedBy", json!(transaction.metadata().partition_columns).to_string()),
            ("collectStats", has_statistics.to_string()),
            ("sourceFormat", "parquet".to_owned()),
        ];
        Job::new(context, write, gate, transaction)
            .record("CONVERT", parameters, vec![("numConvertedFiles", count)])
            .await
    }
}
