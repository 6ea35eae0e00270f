//! Looks through views, subqueries and UNION ALL to the relations that rows come from.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::error::Result;
use crate::scan::can_evaluate;

/// One source of a plan's rows. The expressions and filters are over the leaf's columns.
pub(super) struct Branch {
    pub(super) leaf: LogicalPlan,
    pub(super) exprs: Vec<Expr>,
    pub(super) filters: Vec<Expr>,
}

/// The values of `exprs` over `plan` are those of each branch's `exprs` over its filtered leaf.
pub(super) fn branches(plan: &LogicalPlan, exprs: Vec<Expr>) -> Result<Vec<Branch>> {
    let mut pending = vec![Branch { leaf: plan.clone(), exprs, filters: Vec::new() }];
    let mut found = Vec::new();
    while let Some(branch) = pending.pop() {
        let columns = |input: &LogicalPlan| -> Vec<Expr> {
            input.schema().columns().into_iter().map(Expr::Column).collect()
        };
        match &branch.leaf {
            LogicalPlan::Projection(node) if node.expr.iter().all(can_evaluate) => {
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
    /// Moves down to `input`, over which the leaf's columns are `definitions`.
    fn below(&self, input: &LogicalPlan, definitions: &[Expr]) -> Result<Self> {
        let all = |exprs: &[Expr]| {
            exprs
                .iter()
                .map(|e| substitute(e, self.leaf.schema(), definitions))
                .collect::<Result<_>>()
        };
        Ok(Self { leaf: input.clone(), exprs: all(&self.exprs)?, filters: all(&self.filters)? })
    }
}

fn substitute(expr: &Expr, schema: &DFSchema, definitions: &[Expr]) -> Result<Expr> {
    let replaced = expr.clone().transform_up(|part| match &part {
        Expr::Column(column) => {
            Ok(Transformed::yes(definitions[schema.index_of_column(column)?].clone()))
        }
        _ => Ok(Transformed::no(part)),
    })?;
    Ok(replaced.data.unalias_nested().data)
}
