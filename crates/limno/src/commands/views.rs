//! Creates views, temporary and stored.

use std::sync::Arc;

use limno_catalog::{Entry, already_exists, not_found};
use limno_delta::FieldType;
use limno_plan::{Creation, Kind, Lifetime, NewView, ObjectName, StoredView, ViewColumn};
use limno_resolver::{Context, Home, Names, Surroundings, View, Views};
use limno_types::{Error, Result, class};

use super::naming::wrong_kind;

fn unstored(view: &NewView, name: String, home: Home) -> View {
    let columns = view.columns.iter().map(|column| column.value.clone()).collect();
    let (query, sql) = (view.query.clone(), view.stored.sql.as_str().into());
    View { name, query, sql, columns, query_columns: Vec::new(), home, frame: None }
}

pub(super) fn temporary_key(name: &ObjectName, is_global: bool) -> Result<String> {
    match &name.0[..] {
        [only] if is_global => Ok(Views::global_key(&only.lower())),
        [only] => Ok(only.lower()),
        _ => {
            let message = "a temporary view is in no database. Give it a name of one part";
            Err(Error::of(class::TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS, message).at(name.span()))
        }
    }
}

pub(super) async fn create_temporary(context: &mut Context, new: &NewView) -> Result<()> {
    let (key, home) =
        (temporary_key(&new.name, new.lifetime == Lifetime::Global)?, context.home(true));
    let view = Arc::new(unstored(new, key.clone(), home));
    match (context.names.temporary.0.get(&key), new.creation) {
        (Some(_), Creation::IfNotExists) => return Ok(()),
        (Some(_), Creation::New) => {
            return Err(already_exists(Kind::View, format!("`{key}`")).at(new.name.span()));
        }
        _ => context.names.temporary.0.insert(key, view.clone()),
    };
    context.analyze(context.plan_view(&view, &Surroundings::default()).await?.plan).map(drop)
}

pub(super) async fn create_view(context: &Context, new: &NewView) -> Result<()> {
    context.refuse_secrets(&new.stored.sql)?;
    let Names { catalogs, database, temporary, .. } = &context.names;
    if context.names.path_of(&new.name).await?.is_some()
        || new.creation == Creation::Replace && temporary.get(&new.name).is_some()
    {
        return Err(Error::statement(
            "that is not a view of the catalog. Use CREATE OR REPLACE TEMPORARY VIEW",
        ));
    }
    let (catalog, full) = catalogs.locate_new(&new.name, database)?;
    let view = unstored(new, full.to_string(), context.home(false));
    let whole = View { columns: Vec::new(), ..view.clone() };
    let relation = context.plan_view(&whole, &Surroundings::default()).await?;
    let typed = context.analyze(relation.plan)?;
    let mut stored = StoredView {
        database: database.name.clone(),
        catalog: database.stored_catalog(),
        query_columns: relation.names,
        settings: view.home.settings.clone(),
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
        return Err(Error::of(class::COLUMN_ALREADY_EXISTS, message));
    }
    for (column, field) in stored.columns.iter_mut().zip(typed.schema().fields()) {
        column.field_type = FieldType::from_arrow(field.data_type());
    }
    loop {
        return match (catalog.entry(&full).await?, new.creation) {
            (Some(_), Creation::IfNotExists) => Ok(()),
            (Some(Entry::Delta(_) | Entry::Hive(_)), _) => Err(wrong_kind(&full, Kind::Table)),
            (Some(_), Creation::New) => Err(already_exists(Kind::View, &full)),
            (None, Creation::Replace) => Err(not_found(&new.name)),
            (Some(Entry::View(StoredView { comment, properties, .. })), Creation::Replace) => {
                catalog
                    .replace(
                        &full,
                        None,
                        &Entry::View(StoredView { comment, properties, ..stored }),
                    )
                    .await
            }
            (Some(_), _) => catalog.replace(&full, None, &Entry::View(stored)).await,
            (None, _) if catalog.create(&full, &Entry::View(stored.clone()), &[]).await? => Ok(()),
            // Another process took the name first.
            (None, _) => continue,
        };
    }
}
