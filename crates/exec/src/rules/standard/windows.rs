//! Computes equal window functions once, and their FILTERs beforehand.

use std::sync::Arc;

use datafusion::common::cse::NormalizeEq;
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Window, ident};
use datafusion::optimizer::OptimizerConfig;

/// Computes each FILTER as a column, which is the only kind that our operator can find in a plan.
pub(super) fn project_filters(
    node: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Result<LogicalPlan> {
    let LogicalPlan::Window(window) = &node else { return Ok(node) };
    let (mut values, mut conditions) = (window.window_expr.clone(), Vec::new());
    for value in &mut values {
        let mut call = call_in(value).clone();
        if let Expr::WindowFunction(function) = &mut call
            && let Some(filter) = function.params.filter.as_deref_mut()
            && !matches!(filter, Expr::Column(_))
        {
            let column = config.alias_generator().next("__filter");
            conditions.push(std::mem::replace(filter, ident(&column)).alias(column));
            let (table, name) = value.qualified_name();
            *value = call.alias_qualified(table, name);
        }
    }
    if conditions.is_empty() {
        return Ok(node);
    }
    let columns = window.input.schema().iter().map(Expr::from).chain(conditions).collect();
    let input = LogicalPlan::Projection(Projection::try_new(columns, window.input.clone())?);
    let filtered = with_calls(input.into(), values)?;
    Ok(LogicalPlan::Projection(Projection::new_from_schema(filtered, window.schema.clone())))
}

/// A call that equals an earlier one, as it may after simplification, becomes a copy of its column.
///
/// DataFusion would take it for a common subexpression, and move it into a projection, where it cannot
/// run. It does so to calls that only look alike too, unless a projection stands between them.
pub(super) fn merge_repeats(node: LogicalPlan, _: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let LogicalPlan::Window(window) = &node else { return Ok(node) };
    let (mut earlier, mut below) = (Vec::new(), &*window.input);
    while let LogicalPlan::Window(lower) = below {
        earlier.extend(&lower.window_expr);
        below = &lower.input;
    }
    let (mut input, mut calls, mut is_changed) = (window.input.clone(), Vec::new(), false);
    let mut shown = Vec::from_iter(input.schema().iter().map(Expr::from));
    for value in &window.window_expr {
        if let Some(twin) = earlier.iter().find(|other| call_in(other) == call_in(value)) {
            let (table, name) = value.qualified_name();
            shown.push(column_of(twin).alias_qualified(table, name));
            is_changed = true;
            continue;
        }
        if earlier.iter().any(|other| looks_alike(call_in(other), call_in(value))) {
            let rows = with_calls(input, std::mem::take(&mut calls))?;
            let between = Projection::new_from_schema(rows.clone(), rows.schema().clone());
            (input, is_changed) = (LogicalPlan::Projection(between).into(), true);
        }
        earlier.push(value);
        calls.push(value.clone());
        shown.push(column_of(value));
    }
    if !is_changed {
        return Ok(node);
    }
    Projection::try_new(shown, with_calls(input, calls)?).map(LogicalPlan::Projection)
}

/// As `PARTITION BY a, b` does to `PARTITION BY a ORDER BY b`.
fn looks_alike(one: &Expr, other: &Expr) -> bool {
    let keys = |call: &Expr| match call {
        Expr::WindowFunction(call) => call.params.partition_by.len() + call.params.order_by.len(),
        _ => 0,
    };
    keys(one) == keys(other) && one.normalize_eq(other)
}

fn with_calls(input: Arc<LogicalPlan>, calls: Vec<Expr>) -> Result<Arc<LogicalPlan>> {
    match calls.is_empty() {
        true => Ok(input),
        false => Ok(LogicalPlan::Window(Window::try_new(calls, input)?).into()),
    }
}

fn call_in(value: &Expr) -> &Expr {
    match value {
        Expr::Alias(alias) => call_in(&alias.expr),
        call => call,
    }
}

fn column_of(value: &Expr) -> Expr {
    let (table, name) = value.qualified_name();
    Expr::Column(Column::new(table, name))
}
