//! Creates, drops and renames databases and views, and drops and renames tables.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{ObjectName, Spanned};
use limno_delta::FieldType;
use limno_storage::{ErrorKind, Location};

use crate::catalog::{
    Catalog, DEFAULT_DATABASE, Database, Entry, FullName, Home, Kind, Names, StoredView, View,
    ViewColumn, Views, by_path, database_name, not_found,
};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::sql::{Creation, Naming, NewView, Scope};

/// Gives the session's names as they are afterwards.
pub(crate) async fn rename(mut context: Context, naming: &Naming) -> Result<Names> {
    match naming {
        Naming::CreateDatabase { name, creation, database } => {
            create_database(
                context.names.catalog.as_ref(),
                &database_name(name)?,
                *creation,
                database,
            )?;
        }
        Naming::CommentOnDatabase { name, comment } => {
            let (catalog, name) = (&context.names.catalog, database_name(name)?);
            catalog.database(&name)?;
            catalog.comment_on_database(&name, comment.as_deref())?;
        }
        Naming::DropDatabase { name, if_exists, cascade } => {
            drop_database(&context, &database_name(name)?, *if_exists, *cascade).await?;
        }
        Naming::CreateView(view) if view.is_temporary => {
            create_temporary(&mut context, view).await?
        }
        Naming::CreateView(view) => create_view(&context, view).await?,
        Naming::Drop { kind, name, if_exists } => {
            let temporary = Views::key(name).and_then(|key| context.names.temporary.0.remove(&key));
            if temporary.is_none() {
                drop_entry(&context, *kind, name, *if_exists).await?;
            }
        }
        Naming::Rename { kind, from, to } => move_entry(&mut context.names, *kind, from, to)?,
    }
    Ok(context.names)
}

pub(crate) fn already_exists(kind: Kind, name: impl std::fmt::Display) -> Error {
    Error::statement(format!(
        "the {kind} {name} already exists. Use CREATE OR REPLACE {}, or another name",
        kind.to_string().to_uppercase()
    ))
}

fn create_database(
    catalog: &dyn Catalog,
    name: &str,
    creation: Creation,
    given: &Database,
) -> Result<()> {
    let location = given.location.as_deref().map(Location::parse).transpose()?;
    let database = Database { location: location.map(|own| own.to_string()), ..given.clone() };
    match catalog.create_database(name, &database)? || creation == Creation::IfNotExists {
        true => Ok(()),
        false => Err(Error::statement(format!(
            "the database `{name}` already exists. Use IF NOT EXISTS, or another name"
        ))),
    }
}

async fn drop_database(
    context: &Context,
    name: &str,
    if_exists: bool,
    cascade: bool,
) -> Result<()> {
    if name == DEFAULT_DATABASE {
        return Err(Error::statement("the default database cannot be dropped. Drop its tables"));
    }
    let catalog = &context.names.catalog;
    if if_exists && catalog.find_database(name)?.is_none() {
        return Ok(());
    }
    let folder = catalog.folder(name)?;
    delete_folders(context, catalog.drop_database(name, cascade)?).await?;
    context.tables.storage.delete_if_empty(&folder).await;
    Ok(())
}

fn unstored(view: &NewView, name: String, home: Home) -> View {
    let columns = view.columns.iter().map(|column| column.value.clone()).collect();
    View {
        name,
        query: view.query.clone(),
        columns,
        query_columns: Vec::new(),
        home,
        time_zone: None,
        frame: None,
    }
}

fn temporary_key(name: &ObjectName) -> Result<String> {
    Views::key(name).ok_or_else(|| {
        Error::statement("a temporary view is in no database. Give it a name of one part")
            .at(name.span())
    })
}

async fn create_temporary(context: &mut Context, new: &NewView) -> Result<()> {
    let (key, Names { database, temporary, .. }) = (temporary_key(&new.name)?, &context.names);
    let home =
        Home { database: database.clone(), temporary: Some(temporary.0.keys().cloned().collect()) };
    let view = Arc::new(unstored(new, key.clone(), home));
    match (context.names.temporary.0.get(&key), new.creation) {
        (Some(_), Creation::IfNotExists) => return Ok(()),
        (Some(_), Creation::New) => {
            return Err(already_exists(Kind::View, format!("`{key}`")).at(new.name.span()));
        }
        _ => context.names.temporary.0.insert(key, view.clone()),
    };
    context.analyze(context.plan_view(&view, &Scope::default()).await?.plan).map(drop)
}

async fn create_view(context: &Context, new: &NewView) -> Result<()> {
    let Names { catalog, database, temporary } = &context.names;
    if by_path(&new.name).is_some()
        || new.creation == Creation::Replace && temporary.get(&new.name).is_some()
    {
        return Err(Error::statement(
            "that is not a view of the catalog. Use CREATE OR REPLACE TEMPORARY VIEW",
        ));
    }
    let full = FullName::new(&new.name, database)?;
    let view =
        unstored(new, full.to_string(), Home { database: database.clone(), temporary: None });
    let whole = View { columns: Vec::new(), ..view.clone() };
    let relation = context.plan_view(&whole, &Scope::default()).await?;
    let typed = context.analyze(relation.plan)?;
    let mut stored = StoredView {
        database: database.clone(),
        query_columns: relation.names,
        ..new.stored.clone()
    };
    if stored.columns.is_empty() {
        let names = stored.query_columns.iter().cloned();
        stored.columns =
            names.map(|name| ViewColumn { name, comment: None, field_type: None }).collect();
    } else {
        view.positions(&stored.query_columns)?;
    }
    let names = Vec::from_iter(stored.columns.iter().map(|column| column.name.to_lowercase()));
    if let Some(twice) = (1..names.len()).find(|&n| names[..n].contains(&names[n])) {
        let message =
            format!("the view has two columns called `{}`. Give one an alias", names[twice]);
        return Err(Error::statement(message));
    }
    for (column, field) in stored.columns.iter_mut().zip(typed.schema().fields()) {
        column.field_type = FieldType::from_arrow(field.data_type());
    }
    loop {
        return match (catalog.entry(&full)?, new.creation) {
            (Some(_), Creation::IfNotExists) => Ok(()),
            (Some(Entry::Table(_) | Entry::Hive(_)), _) => Err(wrong_kind(&full, Kind::Table)),
            (Some(_), Creation::New) => Err(already_exists(Kind::View, &full)),
            (None, Creation::Replace) => Err(not_found(&new.name)),
            (Some(Entry::View(StoredView { comment, properties, .. })), Creation::Replace) => {
                catalog.replace(
                    &full,
                    None,
                    &Entry::View(StoredView { comment, properties, ..stored }),
                )
            }
            (Some(_), _) => catalog.replace(&full, None, &Entry::View(stored)),
            (None, _) if catalog.create(&full, &Entry::View(stored.clone()), &[])? => Ok(()),
            // Another process took the name first.
            (None, _) => continue,
        };
    }
}

fn wrong_kind(name: &FullName, actual: Kind) -> Error {
    let word = actual.to_string().to_uppercase();
    Error::statement(format!("{name} is a {actual}. Use a statement with {word}, or another name"))
}

fn catalog_name(name: &ObjectName, database: &str) -> Result<FullName> {
    if by_path(name).is_some() {
        let message = "a path is not in the catalog, so it cannot be dropped or renamed. \
                       Delete or move its folder";
        return Err(Error::statement(message).at(name.span()));
    }
    FullName::of(name, database)
}

async fn drop_entry(
    context: &Context,
    kind: Kind,
    name: &ObjectName,
    if_exists: bool,
) -> Result<()> {
    let (catalog, full) = (&context.names.catalog, catalog_name(name, &context.names.database)?);
    let found = match catalog.entry(&full) {
        // What limno cannot read, it can still drop.
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            let mut all = catalog.names(&full.database)?.into_iter();
            all.find(|(name, _)| *name == full.name).map(|(_, kind)| kind)
        }
        entry => entry?.map(|own| own.kind()),
    };
    match found {
        Some(other) if other != kind => Err(wrong_kind(&full, other)),
        None if !if_exists => {
            let word = kind.to_string().to_uppercase();
            let message =
                format!("the {kind} `{}` is not found. Use DROP {word} IF EXISTS", full.name);
            Err(Error::new(ErrorKind::NotFound, message).at(name.span()))
        }
        None => Ok(()),
        Some(_) => delete_folders(context, catalog.drop_entry(&full)?).await,
    }
}

pub(crate) async fn delete_folders(context: &Context, folders: Vec<Location>) -> Result<()> {
    for folder in folders {
        context.tables.storage.delete_tree(&folder).await?;
    }
    Ok(())
}

fn move_entry(names: &mut Names, kind: Kind, from: &ObjectName, to: &ObjectName) -> Result<()> {
    let taken = |name: &dyn std::fmt::Display| {
        Error::statement(format!("the name {name} is taken. Choose another")).at(to.span())
    };
    if let Some(view) = Views::key(from).and_then(|key| names.temporary.0.remove(&key)) {
        let name = temporary_key(to)?;
        let renamed = Arc::new(View { name: name.clone(), ..View::clone(&view) });
        return names.temporary.0.insert(name, renamed).map_or(Ok(()), |_| Err(taken(to)));
    }
    let old = catalog_name(from, &names.database)?;
    catalog_name(to, &old.database)?;
    let new = FullName::new(to, &old.database)?;
    match names.catalog.entry(&old)?.ok_or_else(|| not_found(from))?.kind() {
        Kind::Table if kind == Kind::View => Err(wrong_kind(&old, Kind::Table)),
        _ if names.catalog.rename(&old, &new)? => Ok(()),
        _ => Err(taken(&new)),
    }
}
