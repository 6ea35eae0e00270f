//! Refuses an expression that the optimizer would blow up. It writes some operands twice, and it
//! moves a condition below a projection by putting expressions in place of their columns.

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::limits::check_operations;

pub(super) fn check_expression(expr: &Expr) -> Result<()> {
    count(expr, &[], 1, &mut 0)
}

pub(super) fn check_conditions(node: &LogicalPlan) -> Result<()> {
    if matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_)) {
        node.apply_expressions(|own| {
            count(own, &node.inputs(), 1, &mut 0).map(|()| TreeNodeRecursion::Continue)
        })?;
    }
    Ok(())
}

/// Adds the operations in some copies of `expr`, whose columns come from `inputs`.
fn count(expr: &Expr, inputs: &[&LogicalPlan], copies: usize, sum: &mut usize) -> Result<()> {
    let mut doubled = match expr {
        Expr::Literal(..) => return Ok(()),
        Expr::Column(_) if let Some((own, below)) = definition(expr, inputs) => {
            return count(own, &[below], copies, sum);
        }
        Expr::Alias(alias) => return count(&alias.expr, inputs, copies, sum),
        Expr::ScalarFunction(call) if call.name() == "coalesce" => call.args.len() - 1,
        Expr::Between(_) => 1,
        _ => 0,
    };
    *sum += copies;
    check_operations(*sum)?;
    expr.apply_children(|child| {
        count(child, inputs, if doubled > 0 { 2 * copies } else { copies }, sum)?;
        doubled = doubled.saturating_sub(1);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

/// The expression that a projection gives as `column`, and that projection's input.
fn definition<'a>(
    column: &Expr,
    inputs: &[&'a LogicalPlan],
) -> Option<(&'a Expr, &'a LogicalPlan)> {
    let column = column.try_as_col()?;
    let (mut plan, mut position) =
        inputs.iter().find_map(|own| Some((*own, own.schema().maybe_index_of_column(column)?)))?;
    loop {
        plan = match plan {
            LogicalPlan::Projection(node) => return Some((node.expr.get(position)?, &node.input)),
            LogicalPlan::Aggregate(node) => {
                return Some((node.group_expr.get(position)?, &node.input));
            }
            LogicalPlan::Join(node) if position >= node.left.schema().fields().len() => {
                position -= node.left.schema().fields().len();
                &node.right
            }
            // No condition passes it.
            LogicalPlan::Limit(_) => return None,
            other => other.inputs().first()?,
        };
    }
}
