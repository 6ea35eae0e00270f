//! Traces a column down a plan.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// The nearest node among or below `inputs` that computes or scans a column, or that is a LIMIT,
/// and the column's position there.
pub(super) fn origin<'a>(
    column: &Column,
    inputs: &[&'a LogicalPlan],
) -> Option<(&'a LogicalPlan, usize)> {
    use LogicalPlan::*;
    let (plan, position) =
        inputs.iter().find_map(|own| Some((*own, own.schema().maybe_index_of_column(column)?)))?;
    match plan {
        Projection(_) | Aggregate(_) | TableScan(_) | Limit(_) => Some((plan, position)),
        SubqueryAlias(_) | Union(_) => {
            let first = *plan.inputs().first()?;
            origin(&column_at(first, position)?, &[first])
        }
        _ => origin(column, &plan.inputs()),
    }
}

pub(super) fn column_at(plan: &LogicalPlan, position: usize) -> Option<Column> {
    plan.schema().iter().nth(position).map(Column::from)
}

/// What a node computes at a position, unless that is an aggregate's call.
pub(super) fn definition(plan: &LogicalPlan, position: usize) -> Option<&Expr> {
    match plan {
        LogicalPlan::Projection(node) => node.expr.get(position),
        LogicalPlan::Aggregate(node) => node.group_expr.get(position),
        _ => None,
    }
}
