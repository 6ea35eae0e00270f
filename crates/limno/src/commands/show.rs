//! SHOW and DESCRIBE DATABASE, with the columns that Spark gives.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use fancy_regex::Regex;
use limno_catalog::{Catalog, DatabaseName, Entry, FullName};
use limno_plan::build::table;
use limno_plan::{Kind, ObjectName, Show, StoredView, TableName};
use limno_resolver::{Context, GLOBAL_DATABASE, Named, Names, Surroundings};
use limno_types::{Error, Result, class, shown_value, without_secrets};

use super::{information, show_create, show_functions, text_rows};

pub(super) async fn answer(context: &Context, question: &Show) -> Result<RecordBatch> {
    let one_column = |name, texts: Vec<String>| {
        text_rows([name], texts.into_iter().map(|text| [Some(text)]).collect())
    };
    let Names { catalogs, database: current, .. } = &context.names;
    match question {
        Show::Catalogs { pattern } => {
            let (all, matches) = (catalogs.all()?, matcher(pattern)?);
            let names = all.iter().map(|catalog| catalog.name().to_owned());
            one_column("catalog", names.filter(|name| matches(name)).collect())
        }
        Show::Catalog(name) => super::catalogs::describe(catalogs, name),
        Show::CurrentDatabase => {
            let place = [&current.catalog, &current.name];
            text_rows(["catalog", "namespace"], vec![place.map(|name| Some(name.clone()))])
        }
        Show::Information { database, pattern, partition } => {
            let (catalog, database) = listed_database(&context.names, database.as_ref()).await?;
            let tables =
                relations(context, false, catalog.as_ref(), &database.name, &matcher(pattern)?)
                    .await?;
            information::extend(context, catalog.name(), tables, partition).await
        }
        Show::Databases { catalog, pattern } => {
            let catalog = match catalog {
                Some(name) => catalogs.named(name)?,
                None => catalogs.get(&current.catalog)?,
            };
            let (all, matches) = (catalog.databases().await?, matcher(pattern)?);
            one_column("namespace", all.into_iter().filter(|name| matches(name)).collect())
        }
        Show::Database(name) => {
            let (catalog, database) = catalogs.locate_database(name, current)?;
            describe_database(catalog.as_ref(), &database.name).await
        }
        Show::Relations { only_views, database, pattern } => {
            let (catalog, database) = listed_database(&context.names, database.as_ref()).await?;
            relations(context, *only_views, catalog.as_ref(), &database.name, &matcher(pattern)?)
                .await
        }
        Show::Functions(show) => one_column(
            "function",
            show_functions::names(context, show, &matcher(&show.pattern)?).await?,
        ),
        Show::Function { name, is_extended } => one_column(
            "function_desc",
            show_functions::description(context, name, *is_extended).await?,
        ),
        Show::Columns(name) => {
            let all = table(TableName::clone(name));
            one_column("col_name", context.plan_query(&all).await?.names)
        }
        Show::Create(name) => {
            one_column("createtab_stmt", vec![show_create::statement(context, name).await?])
        }
        Show::Properties { table, key } => {
            let mut all = match stored_view(context, &table.name).await? {
                Some((_, view)) => view.properties,
                None => {
                    let what = "SHOW TBLPROPERTIES";
                    let table = context.require_table(table, what).await?;
                    table.format.properties().ok_or_else(|| table.not_delta(what))?
                }
            };
            all.iter_mut().for_each(|(key, value)| *value = shown_value(key, value));
            let rows = match key {
                Some(key) => vec![[Some(key.clone()), all.remove(key)]],
                None => all.into_iter().map(|(key, value)| [Some(key), Some(value)]).collect(),
            };
            text_rows(["key", "value"], rows)
        }
    }
}

/// The one that follows IN, or else the current one.
pub(super) async fn listed_database(
    Names { catalogs, database: current, .. }: &Names,
    name: Option<&ObjectName>,
) -> Result<(Arc<dyn Catalog>, DatabaseName)> {
    match name {
        Some(name) => catalogs.locate_database_or_catalog(name, current).await,
        None => Ok((catalogs.get(&current.catalog)?, current.clone())),
    }
}

pub(super) async fn stored_view(
    context: &Context,
    name: &ObjectName,
) -> Result<Option<(FullName, StoredView)>> {
    let named = context.resolve(name, &Surroundings::default()).await?;
    if !matches!(named, Named::View(view) if view.home.is_stored()) {
        return Ok(None);
    }
    let (catalog, full) = context.names.catalogs.locate(name, &context.names.database)?;
    Ok(match context.tables.entry(catalog.as_ref(), &full).await? {
        Some(Entry::View(view)) => Some((full, view)),
        _ => None,
    })
}

/// In Spark's patterns, `*` is any text and `|` parts the choices.
fn matcher(pattern: &Option<String>) -> Result<impl Fn(&str) -> bool + use<>> {
    let choices =
        pattern.as_deref().unwrap_or("*").split('|').map(|one| one.trim().replace('*', ".*"));
    let regex =
        Regex::new(&format!("(?i)^(?:{})$", Vec::from_iter(choices).join("|"))).map_err(|_| {
            Error::statement("the pattern is not valid. Write one such as 'sales*|users'")
        })?;
    Ok(move |name: &str| regex.is_match(name).unwrap_or(false))
}

async fn relations(
    context: &Context,
    only_views: bool,
    catalog: &dyn Catalog,
    database: &str,
    matches: &(dyn Fn(&str) -> bool + Sync),
) -> Result<RecordBatch> {
    let stored = match catalog.names(database).await {
        Err(error) if database == GLOBAL_DATABASE && error.is(class::SCHEMA_NOT_FOUND) => {
            Vec::new()
        }
        stored => stored?,
    };
    let stored =
        stored.iter().filter(|(name, kind)| (!only_views || *kind == Kind::View) && matches(name));
    let (mut databases, mut names): (Vec<&str>, Vec<&str>) =
        stored.map(|(name, _)| (database, name.as_str())).unzip();
    let first_temporary = names.len();
    for (place, name) in context.names.temporary.names() {
        if (place.is_empty() || place == database) && matches(name) {
            databases.push(place);
            names.push(name);
        }
    }
    let is_temporary =
        BooleanArray::from_iter((0..names.len()).map(|row| Some(row >= first_temporary)));
    Ok(RecordBatch::try_from_iter([
        ("namespace", Arc::new(StringArray::from(databases)) as ArrayRef),
        (if only_views { "viewName" } else { "tableName" }, Arc::new(StringArray::from(names))),
        ("isTemporary", Arc::new(is_temporary)),
    ])?)
}

async fn describe_database(catalog: &dyn Catalog, name: &str) -> Result<RecordBatch> {
    let database = catalog.database(name).await?;
    let folder = catalog.folder(name).await?;
    let pairs = database
        .properties
        .iter()
        .map(|(key, value)| format!("({key},{})", shown_value(key, value)));
    let pairs = Some(Vec::from_iter(pairs).join(", ")).filter(|pairs| !pairs.is_empty());
    let mut facts = vec![
        ("Catalog Name", catalog.name().to_owned()),
        ("Namespace Name", name.to_owned()),
        ("Comment", without_secrets(&database.comment.unwrap_or_default())),
        ("Location", folder.to_uri()),
    ];
    facts.extend(database.owner.map(|owner| ("Owner", owner)));
    facts.push(("Properties", pairs.map(|pairs| format!("({pairs})")).unwrap_or_default()));
    labelled(facts)
}

pub(super) fn labelled(facts: information::Facts) -> Result<RecordBatch> {
    text_rows(
        ["info_name", "info_value"],
        facts.into_iter().map(|(key, fact)| [Some(key.to_owned()), Some(fact)]).collect(),
    )
}
