//! Finds what a query says about the rows of one table that can reach its result. A write asks
//! this of its target, and so prunes as well as a query would.

use arrow::array::ArrayRef;
use datafusion::logical_expr::expr_rewriter::{unnormalize_col, unnormalize_cols};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, lit};
use limno_types::Result;

use super::branches::{Branch, branches};
use super::key_values::{KeyValues, key_values};
use crate::rules::Planning;
use crate::scan::can_evaluate;

#[derive(Clone, Default)]
pub struct Limits {
    /// Every such row passes these.
    pub filters: Vec<Expr>,
    /// And has, for each of these keys, one of its values.
    pub keys: Vec<(Expr, ArrayRef)>,
    /// Whether every row that passes the filters is in the result.
    pub is_exact: bool,
}

/// The query has one scan called `scan`, and a row for each of its rows that qualifies.
pub async fn limits_on(
    context: &dyn Planning,
    analyzed: LogicalPlan,
    scan: &str,
) -> Result<Limits> {
    let plan = super::optimize(context, analyzed).await?;
    if matches!(&plan, LogicalPlan::EmptyRelation(empty) if !empty.produce_one_row) {
        return Ok(Limits { filters: vec![lit(false)], keys: Vec::new(), is_exact: true });
    }
    if let Some((_, filters)) =
        only_branch(&plan, Vec::new(), scan)?.and_then(|branch| branch.table())
    {
        return Ok(Limits { filters, keys: Vec::new(), is_exact: true });
    }
    let (mut scans, mut joins, mut pending) = (Vec::new(), Vec::new(), vec![&plan]);
    while let Some(node) = pending.pop() {
        match node {
            LogicalPlan::TableScan(target) if is_scan(node, scan) => {
                scans.push(unnormalize_cols(target.filters.clone()));
            }
            LogicalPlan::Join(join) if join.join_type == JoinType::Inner => joins.push(join),
            _ => {}
        }
        pending.extend(node.inputs());
    }
    let mut limits = Limits { filters: scans.pop().unwrap_or_default(), ..Limits::default() };
    // A correlated subquery copies the scan. What holds for one copy alone need not for the result.
    limits.filters.retain(|filter| scans.iter().all(|copy| copy.contains(filter)));
    if scans.is_empty() {
        for join in joins {
            add_join_keys(context, join, scan, &mut limits).await?;
        }
    }
    Ok(limits)
}

fn is_scan(plan: &LogicalPlan, name: &str) -> bool {
    matches!(plan, LogicalPlan::TableScan(scan) if scan.table_name.table() == name)
}

fn only_branch(plan: &LogicalPlan, exprs: Vec<Expr>, scan: &str) -> Result<Option<Branch>> {
    let mut all = branches(plan, exprs)?;
    Ok(all.pop().filter(|last| all.is_empty() && is_scan(&last.leaf, scan)))
}

async fn add_join_keys(
    context: &dyn Planning,
    join: &Join,
    scan: &str,
    limits: &mut Limits,
) -> Result<()> {
    for (left, right) in join.on.iter().filter(|(a, b)| can_evaluate(a) && can_evaluate(b)) {
        let sides =
            [(&join.left, left, &join.right, right), (&join.right, right, &join.left, left)];
        for (side, key, other, value) in sides {
            let Some(mut branch) = only_branch(side, vec![key.clone()], scan)? else { continue };
            let values = LogicalPlanBuilder::from(other.clone()).project([value.clone()])?;
            let key = unnormalize_col(branch.exprs.remove(0));
            match key_values(context, values.build()?, join.null_equality).await? {
                KeyValues::Listed(values) => limits.keys.push((key, values)),
                KeyValues::Between(low, high) => {
                    limits.filters.extend([key.clone().gt_eq(lit(low)), key.lt_eq(lit(high))]);
                }
                KeyValues::Unknown => {}
            }
        }
    }
    Ok(())
}
