//! The rewrites that make limno read little, in the order in which they run.
//!
//! DataFusion's optimizer goes first, so that filters have reached the scans. Our rules consult
//! the file index, so they are async and run outside it.

mod aggregates;
mod branches;
mod guards;
mod limits;
mod semantics;
mod subqueries;
mod top_n;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::Optimizer;
use futures::FutureExt;
use futures::future::BoxFuture;

pub(crate) use self::guards::guard;
pub(crate) use self::limits::{Limits, limits_on};
pub(crate) use self::semantics::SparkSemantics;
pub(crate) use self::subqueries::{first_rows, only_value};
pub(crate) use self::top_n::TopNPlanner;
use crate::context::Context;
use crate::error::Result;
use crate::settings::Shortcut;

/// DataFusion's rule that moves repeated expressions into a projection. It would hide filters
/// and keys from our rules, so it waits for them.
const SHARING: &str = "common_sub_expression_eliminate";
const NARROWING: &str = "optimize_projections";

pub(crate) fn optimize(
    context: &Context,
    analyzed: LogicalPlan,
) -> BoxFuture<'_, Result<LogicalPlan>> {
    let standard = |plan, is_chosen: fn(&str) -> bool| {
        let rules = context.state.optimizers().iter().filter(|rule| is_chosen(rule.name()));
        Optimizer::with_rules(rules.cloned().collect()).optimize(plan, &context.state, |_, _| {})
    };
    async move {
        let mut plan = standard(analyzed, |rule| rule != SHARING)?;
        if let Some(resolved) = rewrite(context, Shortcut::Subqueries, &plan).await? {
            plan = standard(resolved, |rule| rule != SHARING)?;
        }
        for rule in [Shortcut::TopN, Shortcut::Aggregates] {
            plan = rewrite(context, rule, &plan).await?.unwrap_or(plan);
        }
        let plan = plan.transform_up_with_subqueries(guards::guard_node)?.data;
        let plan = standard(plan, |rule| rule == SHARING || rule == NARROWING)?;
        Ok(plan.transform_up_with_subqueries(top_n::drop_unused_outputs)?.data)
    }
    .boxed()
}

/// Applies a rule from the top of a plan down, subqueries included. `None` if nothing changed.
fn rewrite<'a>(
    context: &'a Context,
    rule: Shortcut,
    plan: &'a LogicalPlan,
) -> BoxFuture<'a, Result<Option<LogicalPlan>>> {
    async move {
        let replaced = match rule {
            _ if !context.settings.allows(rule) => return Ok(None),
            Shortcut::Subqueries => subqueries::resolve(context, plan).await?,
            Shortcut::Aggregates => aggregates::answer(context, plan).await?,
            Shortcut::TopN => top_n::rewrite(plan)?,
            Shortcut::Pruning => None,
        };
        let node = replaced.as_ref().unwrap_or(plan);
        let mut below: Vec<LogicalPlan> = node.inputs().into_iter().cloned().collect();
        node.apply_subqueries(|subquery| {
            below.push(subquery.clone());
            Ok(TreeNodeRecursion::Continue)
        })?;
        let mut rewritten = Vec::new();
        for child in &below {
            rewritten.push(rewrite(context, rule, child).await?);
        }
        if rewritten.iter().all(Option::is_none) {
            return Ok(replaced);
        }
        let mut rewritten = rewritten.into_iter();
        let mut next =
            |old| Ok(rewritten.next().flatten().map_or(Transformed::no(old), Transformed::yes));
        Ok(Some(node.clone().map_children(&mut next)?.data.map_subqueries(&mut next)?.data))
    }
    .boxed()
}
