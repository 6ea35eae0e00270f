//! Questions about an expression as it is written.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Ident, Spanned, Value, visit_expressions};
use limno_index::TableSchema;

use crate::error::{Error, Result};
use crate::functions::GENERATORS;
use crate::sql::{called, is_subquery, spans_rows, visit_level};

const RANDOM: [&str; 5] = ["rand", "randn", "random", "shuffle", "uuid"];
const OF_THE_SESSION: [&str; 8] = [
    "curdate",
    "current_database",
    "current_date",
    "current_schema",
    "current_timestamp",
    "current_timezone",
    "localtimestamp",
    "now",
];

pub(super) fn null() -> Expr {
    Expr::value(Value::Null)
}

/// Whether a value is the keyword DEFAULT.
pub(super) fn is_default(expr: &Expr) -> bool {
    let Expr::Identifier(word) = expr else { return false };
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default")
}

pub(super) fn lower(name: &[Ident]) -> Vec<String> {
    name.iter().map(|part| part.value.to_lowercase()).collect()
}

/// The dotted names in an expression, in lower case.
pub(super) fn names_in(expr: &Expr) -> Vec<Vec<String>> {
    let mut names = Vec::new();
    let ControlFlow::<Infallible>::Continue(()) = visit_expressions(expr, |part| {
        match part {
            Expr::Identifier(name) => names.push(lower(std::slice::from_ref(name))),
            Expr::CompoundIdentifier(parts) => names.push(lower(parts)),
            Expr::CompoundFieldAccess { root, access_chain }
                if let Expr::Identifier(root) = &**root =>
            {
                let fields = access_chain
                    .iter()
                    .map_while(|step| Some(step.to_string().strip_prefix('.')?.to_lowercase()));
                names.push([root.value.to_lowercase()].into_iter().chain(fields).collect());
            }
            _ => {}
        }
        ControlFlow::Continue(())
    });
    names
}

/// The positions of the table's columns that an expression names, alone or after `alias`.
pub(super) fn columns_in(expr: &Expr, schema: &TableSchema, alias: &str) -> Vec<usize> {
    let names = names_in(expr);
    let is_named = |column: &usize| {
        let own = schema.columns[*column].name.to_lowercase();
        names.iter().any(|name| {
            name.starts_with(std::slice::from_ref(&own))
                || name.starts_with(&[alias.to_lowercase(), own.clone()])
        })
    };
    (0..schema.columns.len()).filter(is_named).collect()
}

fn refuse(expr: &Expr, place: &str, is_refused: impl Fn(&Expr) -> bool) -> Result<()> {
    let found = visit_expressions(expr, |part| match is_refused(part) {
        true => ControlFlow::Break(part.clone()),
        false => ControlFlow::Continue(()),
    });
    found.break_value().map_or(Ok(()), |part| {
        let message = format!(
            "{place} cannot use `{part}`, since it needs one value that the row decides. Take it \
             out"
        );
        Err(Error::statement(message).at(part.span()))
    })
}

fn calls(expr: &Expr, functions: &[&str]) -> bool {
    called(expr).is_some_and(|name| functions.contains(&name.as_str()))
}

/// For a condition that is evaluated more than once, or on a part of the table.
pub(super) fn require_steady(expr: &Expr, place: &str) -> Result<()> {
    refuse(expr, place, |part| calls(part, &RANDOM))?;
    require_one_row(expr, place)
}

/// For a value that is computed on some of the rows. Its subqueries may do as they like.
pub(super) fn require_one_row(expr: &Expr, place: &str) -> Result<()> {
    let mut own = expr.clone();
    let mut outcome = Ok(());
    visit_level(
        &mut own,
        |part| {
            if spans_rows(part) || calls(part, &GENERATORS) {
                outcome = refuse(part, place, |_| true);
            }
        },
        |_| {},
    );
    outcome
}

pub(super) fn require_default(expr: &Expr) -> Result<()> {
    refuse(expr, "a default", is_subquery)?;
    require_one_row(expr, "a default")
}

/// For an expression that a table stores, and every writer must find the same value of.
pub(super) fn require_pure(expr: &Expr, place: &str) -> Result<()> {
    refuse(expr, place, |part| calls(part, &OF_THE_SESSION) || is_subquery(part))?;
    require_steady(expr, place)
}
