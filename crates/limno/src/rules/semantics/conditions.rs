//! Expressions that DataFusion's optimizer would turn into ones with another answer.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::expr::{Exists, InList, InSubquery};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{
    BinaryExpr, Expr, LogicalPlan, Operator, Subquery, binary_expr, cast, lit,
};

use crate::error::Error;

/// `None` if the expression is safe as it is.
pub(super) fn protect(expr: &Expr) -> Result<Option<Expr>> {
    Ok(match expr {
        // Two lists on one value are merged as sets, which loses the NULL for a NULL value.
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
            let is_union = *op == Operator::Or
                && split_binary(right, Operator::Or).into_iter().all(is_membership);
            let is_mergeable = !is_union
                && has_list(right)?
                && right.column_refs().len() == 1
                && left.column_refs() == right.column_refs();
            is_mergeable.then(|| {
                binary_expr((**left).clone(), *op, cast((**right).clone(), DataType::Boolean))
            })
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated })
            if counts_by_outer_row(subquery)? =>
        {
            if !is_one_row(&subquery.subquery) {
                return Err(ungrouped());
            }
            let operator = if *negated { Operator::NotEq } else { Operator::Eq };
            Some(binary_expr((**expr).clone(), operator, Expr::ScalarSubquery(subquery.clone())))
        }
        Expr::Exists(Exists { subquery, negated }) if counts_by_outer_row(subquery)? => {
            Some(is_one_row(&subquery.subquery).then(|| lit(!negated)).ok_or_else(ungrouped)?)
        }
        _ => None,
    })
}

/// A NULL in a list is lost in the same way, so it stands outside.
pub(super) fn without_null_items(expr: Expr) -> Expr {
    let is_null = |item: &Expr| item.as_literal().is_some_and(ScalarValue::is_null);
    match expr {
        Expr::InList(InList { expr, mut list, negated: false })
            if list.iter().any(is_null) && !list.iter().all(is_null) =>
        {
            list.retain(|item| !is_null(item));
            expr.in_list(list, false).or(lit(ScalarValue::Boolean(None)))
        }
        other => other,
    }
}

fn is_membership(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::InList(InList { negated: false, .. })
            | Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. })
    )
}

fn has_list(expr: &Expr) -> Result<bool> {
    expr.exists(|part| {
        Ok(is_membership(part)
            || matches!(part, Expr::BinaryExpr(BinaryExpr { op: Operator::NotEq, .. })))
    })
}

/// Such an aggregate has a row even for an outer row that matches nothing, and a semi join has none.
fn counts_by_outer_row(subquery: &Subquery) -> Result<bool> {
    subquery.subquery.exists(|node| {
        Ok(matches!(node, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty())
            && !node.all_out_ref_exprs().is_empty())
    })
}

fn is_one_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(node) => is_one_row(&node.input),
        LogicalPlan::Aggregate(node) => node.group_expr.is_empty(),
        _ => false,
    }
}

fn ungrouped() -> datafusion::common::DataFusionError {
    Error::unsupported("EXISTS or IN on a correlated aggregate with HAVING and no GROUP BY (compare a scalar subquery)").into()
}
