//! The statements that change names. Tables and views are dropped and renamed here.

use std::sync::Arc;

use limno_catalog::{FullName, not_found};
use limno_plan::{DatabaseChange, Kind, Lifetime, Naming, ObjectName, PropertyChange, TableName};
use limno_resolver::{Context, Names, View, Views};
use limno_storage::ErrorKind;
use limno_types::{Error, Result, class};

use super::databases::{alter_database, create_database, drop_database};
use super::view_properties::alter_view;
use super::views::{create_temporary, create_view, temporary_key};
use super::{catalogs, clones, functions};

/// Gives the session's names as they are afterwards.
pub(crate) async fn rename(mut context: Context, naming: &Naming) -> Result<Names> {
    match naming {
        Naming::CreateCatalog { name, creation, catalog } => {
            catalogs::create(&context.names.catalogs, name, *creation, catalog)?
        }
        Naming::CommentOnCatalog { name, comment } => {
            catalogs::set_comment(&context.names.catalogs, name, comment.clone())?
        }
        Naming::DropCatalog { name, if_exists, cascade } => {
            catalogs::drop_catalog(&context, name, *if_exists, *cascade).await?
        }
        Naming::CreateDatabase { name, creation, database } => {
            create_database(&context.names, name, *creation, database).await?;
        }
        Naming::CommentOnDatabase { name, comment } => {
            let key = PropertyChange::COMMENT.to_owned();
            let change = DatabaseChange::Properties(match comment {
                Some(text) => PropertyChange::Set(vec![(key, text.clone())]),
                None => PropertyChange::Unset(vec![key]),
            });
            alter_database(&context, name, &change).await?;
        }
        Naming::AlterDatabase { name, change } => {
            alter_database(&context, name, change).await?;
        }
        Naming::AlterView { name, change } => alter_view(&context.names, name, change).await?,
        Naming::DropDatabase { name, if_exists, cascade } => {
            drop_database(&context, name, *if_exists, *cascade).await?;
        }
        Naming::CreateView(view) if view.lifetime != Lifetime::Stored => {
            create_temporary(&mut context, view).await?
        }
        Naming::CreateView(view) => create_view(&context, view).await?,
        Naming::Drop { kind, name, if_exists } => {
            let temporary = Views::key(name).and_then(|key| context.names.temporary.0.remove(&key));
            if temporary.is_none() {
                drop_entry(&context, *kind, name, *if_exists || context.settings.drops_missing())
                    .await?;
            }
        }
        Naming::DropMaterializedView { name, if_exists } => {
            let table = TableName::newest(name.clone());
            match context.require_table(&table, "DROP MATERIALIZED VIEW").await {
                Err(error) if error.is(class::TABLE_OR_VIEW_NOT_FOUND) && *if_exists => {}
                found => {
                    limno_writes::stored_query(&*found?)?;
                    drop_entry(&context, Kind::Table, name, *if_exists).await?
                }
            }
        }
        Naming::CreateFunction(new) if new.is_temporary => {
            functions::create_temporary(&mut context, new).await?
        }
        Naming::CreateFunction(new) => functions::create_stored(&mut context, new).await?,
        Naming::DropFunction { name, is_temporary, if_exists } => {
            let if_exists = *if_exists || context.settings.drops_missing();
            functions::drop_function(&mut context, name, *is_temporary, if_exists).await?
        }
        Naming::Rename { kind, from, to } => move_entry(&mut context, *kind, from, to).await?,
    }
    Ok(context.names)
}

pub(super) fn wrong_kind(name: &FullName, actual: Kind) -> Error {
    let word = actual.to_string().to_uppercase();
    Error::of(
        class::WRONG_COMMAND_FOR_OBJECT_TYPE,
        format!("{name} is a {actual}. Use a statement with {word}, or another name"),
    )
}

async fn refuse_path(names: &Names, name: &ObjectName) -> Result<()> {
    if names.path_of(name).await?.is_some() {
        let message = "a path is not in the catalog, so it cannot be dropped or renamed. \
                       Delete or move its folder";
        return Err(Error::statement(message).at(name.span()));
    }
    Ok(())
}

async fn drop_entry(
    context: &Context,
    kind: Kind,
    name: &ObjectName,
    if_exists: bool,
) -> Result<()> {
    refuse_path(&context.names, name).await?;
    let (catalog, full) = context.names.catalogs.locate(name, &context.names.database)?;
    let found = match catalog.entry(&full).await {
        // What limno cannot read, it can still drop.
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            let mut all = catalog.names(&full.database).await?.into_iter();
            all.find(|(name, _)| *name == full.name).map(|(_, kind)| kind)
        }
        entry => entry?.map(|entry| entry.kind()),
    };
    match found {
        Some(other) if other != kind => Err(wrong_kind(&full, other)),
        None if !if_exists => {
            let word = kind.to_string().to_uppercase();
            let message =
                format!("the {kind} `{}` is not found. Use DROP {word} IF EXISTS", full.name);
            Err(Error::new(ErrorKind::NotFound, message)
                .classed(class::TABLE_OR_VIEW_NOT_FOUND)
                .at(name.span()))
        }
        None => Ok(()),
        Some(_) => {
            let dropped = std::slice::from_ref(&full);
            clones::check_drop(&context.tables.storage, catalog.as_ref(), dropped).await?;
            context.tables.delete_folders(catalog.drop_entry(&full).await?).await
        }
    }
}

async fn move_entry(
    context: &mut Context,
    kind: Kind,
    from: &ObjectName,
    to: &ObjectName,
) -> Result<()> {
    let (storage, names) = (context.tables.storage.clone(), &mut context.names);
    let taken = |name: &dyn std::fmt::Display| {
        Error::of(
            class::TABLE_OR_VIEW_ALREADY_EXISTS,
            format!("the name {name} is taken. Choose another"),
        )
        .at(to.span())
    };
    if let Some(view) = Views::key(from).and_then(|key| names.temporary.0.remove(&key)) {
        let is_global = from.0.len() > 1;
        let name = match Views::key(to).filter(|_| is_global && to.0.len() > 1) {
            Some(key) => key,
            None => temporary_key(to, is_global)?,
        };
        let renamed = Arc::new(View { name: name.clone(), ..View::clone(&view) });
        return names.temporary.0.insert(name, renamed).map_or(Ok(()), |_| Err(taken(to)));
    }
    refuse_path(names, from).await?;
    let (catalog, old) = names.catalogs.locate(from, &names.database)?;
    refuse_path(names, to).await?;
    let (_, new) = names.catalogs.locate_new(to, &old.database_name())?;
    if new.catalog != old.catalog {
        let message = format!(
            "{old} cannot be renamed into another catalog. Make it anew there, as with DEEP CLONE"
        );
        return Err(Error::of(class::UNSUPPORTED_FEATURE, message).at(to.span()));
    }
    match catalog.entry(&old).await?.ok_or_else(|| not_found(from))?.kind() {
        Kind::Table if kind == Kind::View => Err(wrong_kind(&old, Kind::Table)),
        _ if clones::rename(&storage, catalog.as_ref(), (&old, &new)).await? => Ok(()),
        _ => Err(taken(&new)),
    }
}
