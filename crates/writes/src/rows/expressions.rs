//! Questions about an expression as it is written.

use limno_functions::{FunctionKind, function_kind};
use limno_index::TableSchema;
use limno_plan::{Expr, Ident};
use limno_types::{Error, Result, class};

pub(crate) use limno_plan::build::null;

const OF_THE_SESSION: [&str; 10] = [
    "curdate",
    "current_catalog",
    "current_database",
    "current_date",
    "current_schema",
    "current_time",
    "current_timestamp",
    "current_timezone",
    "localtimestamp",
    "now",
];

/// Whether a value is the keyword DEFAULT.
pub(crate) fn is_default(expr: &Expr) -> bool {
    expr.is_keyword("default")
}

pub(crate) fn lower(name: &[Ident]) -> Vec<String> {
    name.iter().map(Ident::lower).collect()
}

/// The dotted names in an expression, in lower case.
pub(crate) fn names_in(expr: &Expr) -> Vec<Vec<String>> {
    expr.parts_at_any_level().into_iter().filter_map(Expr::as_name).map(lower).collect()
}

/// The positions of the table's columns that an expression names, alone or after `alias`.
pub(crate) fn columns_in(expr: &Expr, schema: &TableSchema, alias: &str) -> Vec<usize> {
    let names = names_in(expr);
    let is_named = |position: &usize| {
        let column = schema.columns[*position].name.to_lowercase();
        names.iter().any(|name| {
            name.starts_with(std::slice::from_ref(&column))
                || name.starts_with(&[alias.to_lowercase(), column.clone()])
        })
    };
    (0..schema.columns.len()).filter(is_named).collect()
}

fn refuse(found: Option<&Expr>, place: &str) -> Result<()> {
    found.map_or(Ok(()), |part| {
        let shown = if part.is_subquery() { "a subquery".to_owned() } else { format!("`{part}`") };
        let message = format!(
            "{place} cannot use {shown}, since it needs one value that the row decides. Take it out"
        );
        Err(Error::of(class::UNSUPPORTED_EXPR_FOR_OPERATOR, message).at(part.span))
    })
}

fn calls(expr: &Expr, functions: &[&str]) -> bool {
    expr.as_call().is_some_and(|call| functions.contains(&call.name.as_str()))
}

/// For a condition that is evaluated more than once, or on a part of the table.
pub(crate) fn require_steady(expr: &Expr, place: &str) -> Result<()> {
    let draws =
        |part: &&Expr| part.as_call().is_some_and(|call| limno_functions::is_random(&call.name));
    refuse(expr.parts_at_any_level().into_iter().find(draws), place)?;
    require_one_row(expr, place)
}

/// For a value that is computed on some of the rows. Its subqueries may do as they like.
pub(crate) fn require_one_row(expr: &Expr, place: &str) -> Result<()> {
    let spans_rows = |part: &&Expr| {
        part.as_call().is_some_and(|call| {
            call.over.is_some()
                || function_kind(&call.name).is_some_and(|kind| kind != FunctionKind::Scalar)
        })
    };
    refuse(expr.parts().find(spans_rows), place)
}

pub(crate) fn require_default(expr: &Expr) -> Result<()> {
    refuse(expr.parts().find(|part| part.is_subquery()), "a default")?;
    require_one_row(expr, "a default")
}

/// For an expression that a table stores, and every writer must find the same value of.
pub(crate) fn require_pure(expr: &Expr, place: &str) -> Result<()> {
    let is_bare_call = |part: &Expr| {
        ["current_date", "current_timestamp"].iter().any(|name| part.is_keyword(name))
    };
    let varies =
        |part: &&Expr| calls(part, &OF_THE_SESSION) || is_bare_call(part) || part.is_subquery();
    refuse(expr.parts().find(varies), place)?;
    require_steady(expr, place)
}
