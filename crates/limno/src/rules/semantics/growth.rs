//! Refuses an expression that the optimizer would blow up. It writes some operands twice, and it
//! moves a condition below a projection by putting expressions in place of their columns.

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::origin::{definition, origin};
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
        Expr::Column(column)
            if let Some((plan, position)) = origin(column, inputs)
                && let Some(own) = definition(plan, position) =>
        {
            return count(own, &plan.inputs(), copies, sum);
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
