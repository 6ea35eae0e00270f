//! Questions about pieces of syntax.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Query, SelectItem, SetExpr, TableFactor, TableWithJoins, Visit, visit_expressions,
};

use crate::error::{Error, Result};
use crate::functions::is_aggregate_function;

/// What expressions call a relation in FROM.
pub(crate) fn factor_name(factor: &TableFactor) -> Option<&Ident> {
    match factor {
        TableFactor::Table { alias: Some(own), .. }
        | TableFactor::Derived { alias: Some(own), .. }
        | TableFactor::NestedJoin { alias: Some(own), .. } => Some(&own.name),
        TableFactor::Table { name, .. } => name.0.last()?.as_ident(),
        _ => None,
    }
}

/// Whether a query is `SELECT * FROM relation`, with nothing that joins or groups its rows.
pub(super) fn selects_all_of_one(query: &Query) -> bool {
    let select = match &*query.body {
        SetExpr::Select(select) if query.with.is_none() => select,
        SetExpr::Query(inner) if query.with.is_none() => return selects_all_of_one(inner),
        _ => return false,
    };
    let ([SelectItem::Wildcard(_)], [TableWithJoins { relation, joins }]) =
        (&select.projection[..], &select.from[..])
    else {
        return false;
    };
    let is_plain = match relation {
        TableFactor::Table { alias, .. } => alias.iter().all(|own| own.columns.is_empty()),
        TableFactor::Derived { subquery, alias, .. } => {
            alias.iter().all(|own| own.columns.is_empty()) && selects_all_of_one(subquery)
        }
        _ => false,
    };
    is_plain && joins.is_empty() && select.lateral_views.is_empty() && !has_part(query, is_subquery)
}

/// Whether some expression in a piece of syntax passes a test.
pub(crate) fn has_part(syntax: &impl Visit, test: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(syntax, |expr| {
        if test(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
    .is_break()
}

/// The name of the function that an expression calls, in lower case.
pub(crate) fn called(expr: &Expr) -> Option<String> {
    let Expr::Function(call) = expr else { return None };
    Some(call.name.to_string().to_lowercase())
}

/// Whether an expression is the call of an aggregate or a window function.
pub(crate) fn spans_rows(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if call.over.is_some())
        || called(expr).is_some_and(|name| is_aggregate_function(&name))
}

pub(crate) fn is_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::Subquery(_) | Expr::Exists { .. } | Expr::InSubquery { .. })
}

/// Ends a visit at the first error.
pub(super) fn flow(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}
