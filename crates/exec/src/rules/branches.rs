//! Looks through views, subqueries and UNION ALL to the relations that rows come from.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use limno_types::Result;

pub(super) use super::plans::columns;
use super::plans::{may_inline, operations};
use crate::scan::{can_evaluate, scanned_table};
use crate::table::Table;

/// One source of a plan's rows. The expressions and filters are over the leaf's columns.
#[derive(Clone)]
pub(crate) struct Branch {
    pub(crate) leaf: LogicalPlan,
    pub(crate) exprs: Vec<Expr>,
    pub(crate) filters: Vec<Expr>,
}

/// The values of `exprs` over `plan` are those of each branch's `exprs` over its filtered leaf.
pub(crate) fn branches(plan: &LogicalPlan, exprs: Vec<Expr>) -> Result<Vec<Branch>> {
    let mut pending = vec![Branch { leaf: plan.clone(), exprs, filters: Vec::new() }];
    let mut found = Vec::new();
    while let Some(branch) = pending.pop() {
        match &branch.leaf {
            LogicalPlan::Projection(node)
                if node.expr.iter().all(can_evaluate) && branch.stays_small(node) =>
            {
                pending.push(branch.below(&node.input, &node.expr)?);
            }
            LogicalPlan::Filter(node) if can_evaluate(&node.predicate) => {
                let filters = split_conjunction(&node.predicate)
                    .into_iter()
                    .cloned()
                    .chain(branch.filters.clone());
                pending.push(Branch {
                    leaf: (*node.input).clone(),
                    exprs: branch.exprs.clone(),
                    filters: filters.collect(),
                });
            }
            LogicalPlan::SubqueryAlias(node) => {
                pending.push(branch.below(&node.input, &columns(&node.input))?)
            }
            LogicalPlan::Union(node) => {
                for input in node.inputs.iter().rev() {
                    pending.push(branch.below(input, &columns(input))?);
                }
            }
            _ => found.push(branch),
        }
    }
    Ok(found)
}

impl Branch {
    /// The table that the leaf scans, if it is one of ours, and all of the filters on it.
    pub(super) fn table(&self) -> Option<(Arc<Table>, Vec<Expr>)> {
        let LogicalPlan::TableScan(scan) = &self.leaf else { return None };
        let table = scanned_table(&self.leaf).filter(|_| scan.fetch.is_none())?;
        Some((table, unnormalize_cols(scan.filters.iter().chain(&self.filters).cloned())))
    }

    fn stays_small(&self, below: &Projection) -> bool {
        let is_column = |value: &Expr| operations(value) <= 1;
        let mut values = self.exprs.iter().chain(&self.filters);
        below.expr.iter().all(is_column)
            || values.all(|value| may_inline(value, &below.schema, &below.expr))
    }

    /// Moves down to `input`, over which the leaf's columns are `definitions`.
    fn below(&self, input: &LogicalPlan, definitions: &[Expr]) -> Result<Self> {
        let restate = |exprs| substitute(exprs, self.leaf.schema(), definitions);
        Ok(Self {
            leaf: input.clone(),
            exprs: restate(&self.exprs)?,
            filters: restate(&self.filters)?,
        })
    }
}

/// Replaces each column of `schema` with its definition.
pub(crate) fn substitute(
    exprs: &[Expr],
    schema: &DFSchema,
    definitions: &[Expr],
) -> Result<Vec<Expr>> {
    let replace = |part: Expr| match &part {
        Expr::Column(column) => {
            Ok(Transformed::yes(definitions[schema.index_of_column(column)?].clone()))
        }
        _ => Ok(Transformed::no(part)),
    };
    exprs
        .iter()
        .map(|expr| Ok(expr.clone().transform_up(replace)?.data.unalias_nested().data))
        .collect()
}
