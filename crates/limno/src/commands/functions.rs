//! Creates and drops SQL functions, temporary and stored.

use std::sync::Arc;

use limno_exec::relation::Relation;
use limno_exec::rules::once::draws_randomly;
use limno_plan::build::{call, cast, named, null, select, star, table_function};
use limno_plan::{
    Creation, Expr, ExprKind, FunctionParameter, Ident, Join, JoinCondition, JoinKind, NewFunction,
    ObjectName, Query, StoredFunction,
};
use limno_resolver::{Context, Returns, Routine, built_in_names, is_built_in};
use limno_sql::type_sql;
use limno_storage::ErrorKind;
use limno_types::{Class, Error, Result, Span, class, quote_name};

use super::describe::without_lengths;

fn invalid(message: String) -> Error {
    Error::of(class::USER_DEFINED_FUNCTIONS, message)
}

fn taken(name: &ObjectName) -> Error {
    let message =
        format!("the function `{name}` already exists. Use CREATE OR REPLACE, or another name");
    Error::of(class::ROUTINE_ALREADY_EXISTS, message).at(name.span())
}

fn temporary_key(name: &ObjectName) -> Result<String> {
    match &name.0[..] {
        [only] if !only.value.contains('.') => Ok(only.lower()),
        _ => {
            let message = "a temporary function is in no database. Give it a name with no dot";
            Err(Error::of(class::INVALID_SQL_SYNTAX, message).at(name.span()))
        }
    }
}

pub(super) async fn create_temporary(context: &mut Context, new: &NewFunction) -> Result<()> {
    let key = temporary_key(&new.name)?;
    if new.creation == Creation::IfNotExists {
        return Err(Error::of(
            class::INVALID_SQL_SYNTAX,
            "a temporary function takes no IF NOT EXISTS. Use CREATE OR REPLACE",
        ));
    }
    if is_built_in(&key) || built_in_names().contains(&key.as_str()) {
        let message = format!("`{key}` is built in. Choose another name");
        return Err(Error::of(class::ROUTINE_ALREADY_EXISTS, message).at(new.name.span()));
    }
    if new.creation == Creation::New && context.names.functions.contains_key(&key) {
        return Err(taken(&new.name));
    }
    let routine = checked(context, key.clone(), new).await?;
    context.names.functions.insert(key, Arc::new(routine));
    Ok(())
}

pub(super) async fn create_stored(context: &mut Context, new: &NewFunction) -> Result<()> {
    context.refuse_secrets(&format!("{} {}", new.stored.parameters, new.stored.body))?;
    let (catalog, full) = context.names.catalogs.locate_new(&new.name, &context.names.database)?;
    catalog.database(&full.database).await?;
    let replaces = new.creation == Creation::OrReplace;
    if replaces {
        // This refuses to replace one from a JVM class.
        catalog.function(&full).await?;
    }
    let routine = checked(context, full.with_catalog(), new).await?;
    match catalog.create_function(&full, &routine.stored, replaces).await? {
        false if new.creation != Creation::IfNotExists => Err(taken(&new.name)),
        _ => Ok(()),
    }
}

pub(super) async fn drop_function(
    context: &mut Context,
    name: &ObjectName,
    is_temporary: bool,
    if_exists: bool,
) -> Result<()> {
    let names = &mut context.names;
    let is_dropped = if is_temporary {
        names.functions.remove(&temporary_key(name)?).is_some()
    } else if temporary_key(name)
        .is_ok_and(|key| names.functions.contains_key(&key) || is_built_in(&key))
    {
        let message = format!(
            "`{name}` is built in or temporary. Use DROP TEMPORARY FUNCTION, or name the database of a stored one"
        );
        return Err(Error::statement(message).at(name.span()));
    } else {
        let (catalog, full) = names.catalogs.locate(name, &names.database)?;
        catalog.drop_function(&full).await?
    };
    if is_dropped || if_exists {
        return Ok(());
    }
    let message = format!("the function `{name}` is not found. Add IF EXISTS");
    Err(Error::new(ErrorKind::NotFound, message).classed(class::ROUTINE_NOT_FOUND).at(name.span()))
}

/// Resolves a call of a new function, and completes its definition from that.
async fn checked(context: &mut Context, name: String, new: &NewFunction) -> Result<Routine> {
    let home = context.home(new.is_temporary);
    let mut stored = StoredFunction {
        database: home.database.name.clone(),
        catalog: home.database.stored_catalog(),
        settings: home.settings.clone(),
        ..new.stored.clone()
    };
    let draft = Arc::new(Routine::new(name.clone(), stored.clone(), home.clone())?);
    check_parameters(&draft.parameters)?;
    match new.is_temporary {
        true => _ = context.names.functions.insert(name.clone(), draft.clone()),
        false => context.names.draft = Some(draft.clone()),
    }
    let required = draft.parameters.iter().filter(|parameter| parameter.default.is_none()).count();
    if required < draft.parameters.len() {
        trial(context, &draft, required, new.name.span()).await?;
    }
    let result = trial(context, &draft, draft.parameters.len(), new.name.span()).await?;
    context.names.draft = None;

    let reads_data = !context.tables.opened().is_empty();
    if reads_data && stored.reads_data == Some(false) {
        let message = "the function reads a table. Write READS SQL DATA in place of CONTAINS SQL";
        return Err(Error::of(class::INVALID_SQL_FUNCTION_DATA_ACCESS, message));
    }
    stored.reads_data.get_or_insert(reads_data);
    stored.is_deterministic.get_or_insert(!draws_randomly(&result.plan));
    if matches!(draft.returns, Returns::Inferred) {
        let each = result.names.iter().zip(result.types).map(|(name, column)| {
            let values = type_sql(&without_lengths(column.values));
            if stored.is_table { format!("{} {values}", quote_name(name)) } else { values }
        });
        stored.returns = Vec::from_iter(each).join(", ");
    }
    let routine = Routine::new(name, stored, home)?;
    if let Returns::Table(columns) = &routine.returns {
        check_distinct(columns, class::DUPLICATE_ROUTINE_RETURNS_COLUMNS)?;
        if columns.iter().any(|column| column.default.is_some()) {
            return Err(invalid(
                "a column of RETURNS TABLE takes no DEFAULT. Take it out".to_owned(),
            ));
        }
    }
    Ok(routine)
}

/// What a call gives, when its first `count` arguments are columns and the rest are left out.
async fn trial(context: &Context, routine: &Routine, count: usize, span: Span) -> Result<Relation> {
    let column = |position: usize| Ident::new(format!("argument {position}"));
    let columns = routine.parameters.iter().enumerate().map(|(position, parameter)| {
        Expr::from(ExprKind::Alias(
            cast(null(), parameter.values.clone()).into(),
            vec![column(position)],
        ))
    });
    let (left, args) =
        (select(columns, Query::OneRow), (0..count).map(|position| named([column(position)])));
    let query = if routine.stored.is_table {
        let (right, condition) =
            (table_function(&routine.name, args.collect(), span), JoinCondition::None);
        select(
            [star()],
            Query::Join(
                Join { left, right, kind: JoinKind::Inner, condition, is_lateral: true }.into(),
            ),
        )
    } else {
        select([call(&routine.name, args).at(span)], left)
    };
    let mut relation = context.plan_query(&query).await?;
    context.analyze(relation.plan.clone())?;
    if routine.stored.is_table {
        let first = routine.parameters.len();
        relation = relation
            .project(relation.values().split_off(first), relation.names[first..].to_vec())?;
    }
    Ok(relation)
}

fn check_parameters(parameters: &[FunctionParameter]) -> Result<()> {
    check_distinct(parameters, class::DUPLICATE_ROUTINE_PARAMETER_NAMES)?;
    for parameter in parameters.iter().skip_while(|parameter| parameter.default.is_none()) {
        let name = &parameter.name.value;
        match &parameter.default {
            None => {
                return Err(invalid(format!(
                    "the parameter `{name}` follows one with a DEFAULT. Give it one too"
                )));
            }
            Some(default) if default.parts().any(Expr::is_subquery) => {
                return Err(invalid(format!(
                    "the DEFAULT of `{name}` has a subquery. Move that into the body"
                )));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

fn check_distinct(all: &[FunctionParameter], class: Class) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match all.iter().find(|one| !seen.insert(one.name.lower())) {
        Some(twice) => Err(Error::of(
            class,
            format!("the function declares `{}` twice. Rename one", twice.name.value),
        )),
        None => Ok(()),
    }
}
