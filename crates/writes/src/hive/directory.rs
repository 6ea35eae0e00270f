//! INSERT OVERWRITE DIRECTORY, which swaps one file in for all that a folder has.

use std::collections::HashSet;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::DataType;
use futures::TryStreamExt;
use limno_catalog::{DEFAULT_DATABASE, StoredHive, StoredTable};
use limno_delta::{Field, check_unborrowed};
use limno_exec::relation::Relation;
use limno_exec::rows::Rows;
use limno_exec::spill::Room;
use limno_hive::swap::{Change, Staging, settle};
use limno_hive::{Codec, Encoding, FileForm, file_stem, replaced_files};
use limno_index::{Column, ColumnType, FileFormat, matching_paths};
use limno_plan::{DirectoryInsert, HiveFormat, Layout, Query, Write};
use limno_resolver::Context;
use limno_storage::{ErrorKind, IfPresent, Location};
use limno_types::{Error, Logged, Result, class};

use super::form::file_form;
use super::places::{real, table_near};
use crate::attempt::Gate;
use crate::definition::check_outside_warehouse;
use crate::definition::columns::storable;
use crate::rows::new_rows::inserted_rows;

/// Hadoop's jobs leave it, and schedulers wait for it.
const SUCCESS: &str = "_SUCCESS";
const WAREHOUSE_FILE: &str = "catalog.db";

pub(crate) async fn insert_directory(
    context: &Context,
    write: &Write,
    gate: &Gate,
    insert: &DirectoryInsert,
) -> Result<Rows> {
    context.runs_locally("write the file of INSERT OVERWRITE DIRECTORY");
    let (storage, given) = (&context.tables.storage, Location::parse(&insert.path)?);
    let folder = real(&given);
    let source = context.plan_query(&write.within(Query::clone(&insert.query))).await?;
    let form = form(context, insert, &source)?;
    check_not_read(context, &folder).await?;
    check_expendable(context, &folder).await?;
    settle(storage, &folder, None).await?;
    replaced_files(storage, &folder).await?;

    let mut staging = Staging::new(storage, &folder);
    let written = async {
        let mut writer = form.create(storage, &staging.folder, &file_stem()).await?;
        let (mut batches, mut count) = (context.stream(source).await?.1, 0);
        let memory = Room::new("a write", &context.state.runtime_env().memory_pool).share();
        while let Some(rows) = batches.try_next().await? {
            count += rows.num_rows() as u64;
            writer.write(&rows).await?;
            memory.hold(writer.held_bytes());
        }
        let arrivals = vec![writer.finish().await?];
        storage.sync_folder(&staging.folder).await?;
        let version = settle(storage, &folder, None).await?;
        for old in replaced_files(storage, &folder).await? {
            if [&folder, &given].iter().any(|at| storage.has_read(&at.join(old.location.name()))) {
                return Err(is_read(&folder, &old.location));
            }
        }
        let change =
            Change { partition: Vec::new(), folder: folder.clone(), arrivals, replaces: true };
        let prepared = staging.prepare(&[change]).await?;
        check_unborrowed(storage, std::slice::from_ref(&folder), &prepared.removed(&folder)?)
            .await?;
        gate.pass()?;
        match staging.swap(version, prepared, async { false }).await? {
            true => Ok(count),
            false => {
                Err(Error::new(ErrorKind::Conflict, format!("{folder} was written meanwhile")))
            }
        }
    };
    let count = written.await;
    staging.end().await;
    let count = count?;
    storage.put(&folder.join(SUCCESS), &[], IfPresent::Replace).await?;
    inserted_rows(count)
}

fn form(context: &Context, insert: &DirectoryInsert, source: &Relation) -> Result<FileForm> {
    let mut form = match &insert.layout {
        Some(layout) => form_of_rows(context, layout, source)?,
        None => form_of_lines(source)?,
    };
    if let Some(name) = &insert.compression {
        let unknown = || Error::unsupported(format!("the compression '{name}'"));
        let is_sequence =
            insert.layout.as_ref().is_some_and(|it| it.format == HiveFormat::Sequence);
        form.codec = Codec::named(name).filter(|_| !is_sequence).ok_or_else(unknown)?;
    }
    Ok(form)
}

/// As for a table with the query's columns.
fn form_of_rows(context: &Context, layout: &Layout, source: &Relation) -> Result<FileForm> {
    let (mut columns, mut names) = (Vec::new(), HashSet::new());
    let is_typed = matches!(layout.format, HiveFormat::Parquet | HiveFormat::Orc);
    for (name, field) in source.names.iter().zip(source.plan.schema().fields()) {
        // Delimited text has no names in it.
        let name = if matches!(
            layout.format,
            HiveFormat::Text | HiveFormat::OpenCsv | HiveFormat::Sequence
        ) {
            format!("{name} ({})", columns.len() + 1)
        } else {
            name.clone()
        };
        if !names.insert(name.to_lowercase()) {
            let message = format!("the query has two columns called `{name}`. Give one an alias");
            return Err(Error::of(class::COLUMN_ALREADY_EXISTS, message));
        }
        let is_void = field.data_type().is_null() && !is_typed;
        let data_type = if is_void { &DataType::Utf8 } else { field.data_type() };
        columns.push(Field::new(&name, storable(&name, data_type)?));
    }
    let files = StoredTable { location: String::new(), managed: false };
    let (table, zone) =
        (StoredHive::new(files, columns, layout.clone()), &context.settings.time_zone);
    let mut form = file_form(&table, zone)?;
    // Scripts build whole lines with concat_ws, and so put delimiters in a value on purpose.
    if form.columns.len() == 1
        && let (FileFormat::Text(text), Encoding::Text { encode, .. }) =
            (table.file_format(layout, zone)?, &mut form.encoding)
    {
        let (columns, warnings) = (form.columns.clone(), context.tables.storage.warnings().clone());
        *encode = Box::new(move |rows| {
            text.encode(rows, &columns).or_else(|_| {
                let lines = text.encode_unchecked(rows, &columns)?;
                let warning = "some lines will not read back as their rows: a value may hold a \
                               delimiter or a line break";
                warnings.add(warning.to_owned());
                Ok(lines)
            })
        });
    }
    Ok(form)
}

/// For `USING text`. NULL is an empty line.
fn form_of_lines(source: &Relation) -> Result<FileForm> {
    if !matches!(&source.plan.schema().fields()[..], [only] if only.data_type().is_string()) {
        let message = "USING text takes one STRING column. Use concat_ws, or USING csv";
        return Err(Error::of(class::UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, message));
    }
    let encode = Box::new(|rows: &RecordBatch| {
        let lines = rows.columns().iter().flat_map(|only| only.as_string_view());
        Ok(lines.flat_map(|line| [line.unwrap_or_default(), "\n"]).collect::<String>().into_bytes())
    });
    Ok(FileForm {
        columns: vec![Column::new("value", ColumnType::Primitive(DataType::Utf8))],
        encoding: Encoding::Text { extension: ".txt".to_owned(), header: Vec::new(), encode },
        codec: Codec::None,
    })
}

fn is_read(folder: &Location, source: &Location) -> Error {
    Error::of(
        class::UNSUPPORTED_OVERWRITE,
        format!("{folder} cannot be overwritten: the query reads {source}. Use another folder"),
    )
}

/// Comes after the query is planned.
async fn check_not_read(context: &Context, folder: &Location) -> Result<()> {
    let (storage, opened) = (&context.tables.storage, context.tables.opened());
    let mut sources = Vec::from_iter(opened.iter().map(|table| table.index.root().clone()));
    for path in context.tables.paths().iter().filter(|path| *path != "-") {
        sources.push(Location::parse(path)?);
    }
    for source in sources {
        let mut places = vec![real(&source)];
        if source.to_string().contains(['*', '?', '[', '{']) {
            let matches = matching_paths(storage, &source).await?;
            places.extend(matches.iter().map(|(found, _)| real(found)));
        }
        if places.iter().any(|place| place.is_within(folder) || folder.is_within(place)) {
            return Err(is_read(folder, &source));
        }
    }
    Ok(())
}

/// Fails for a folder whose files a slip of the path must not cost.
async fn check_expendable(context: &Context, folder: &Location) -> Result<()> {
    let refused = |why: &str| {
        Err(Error::statement(format!("{folder} cannot be overwritten: {why}. Use another folder")))
    };
    let storage = &context.tables.storage;
    if folder.to_string().contains('*') {
        return refused("it is a glob");
    }
    if storage.status(folder).await?.is_some_and(|status| !status.is_folder) {
        return refused("it is a file");
    }
    check_outside_warehouse(context, folder).await?;
    let own = [std::env::current_dir().ok(), std::env::home_dir()].into_iter().flatten();
    let mut own = own.filter_map(|path| Location::parse(path.to_str()?).ok());
    if folder.parent().is_none() || own.any(|own| real(&own).is_within(folder)) {
        return refused("it is a root, or holds the working or the home folder");
    }
    for (database, home) in context.names.catalogs.database_folders().await? {
        if real(&home).is_within(folder) {
            return refused(&format!("it holds the database `{database}`"));
        }
    }
    if let Some(table) = table_near(context, folder).await? {
        return refused(&format!("the table at {table} would change"));
    }
    match other_warehouse(context, folder).await {
        Some(warehouse) => refused(&format!("it is part of the warehouse {warehouse}")),
        None => Ok(()),
    }
}

/// Another warehouse's tables are not known here, but where it keeps them is.
pub(super) async fn other_warehouse(context: &Context, folder: &Location) -> Option<Location> {
    let ours = context.names.catalogs.default_catalog().folder(DEFAULT_DATABASE).await;
    let ours = ours.ok_or_debug("a database has no folder").as_ref().map(real);
    let levels = std::iter::successors(Some(folder.clone()), Location::parent);
    let levels = Vec::from_iter(levels.skip_while(|level| level.name().contains('=')).take(4));
    let is_group =
        |level: &&Location| [".db", ".catalog"].iter().any(|end| level.name().ends_with(end));
    let groups = levels.iter().skip(1).take_while(is_group).count();
    let mut near = levels.into_iter().take(2 + groups);
    near.find(|level| ours.as_ref() != Some(level) && is_warehouse(level))
}

pub(super) fn is_warehouse(folder: &Location) -> bool {
    folder.is_local() && folder.join(WAREHOUSE_FILE).path().is_file()
}
