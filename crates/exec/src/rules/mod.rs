//! The rewrites between a typed plan and its operators, in the order in which they run.
//!
//! First come those that fix a query's meaning: `sequences`, `order`, `recursion`, `unnest` and `once`, after
//! `shared` has run the costly CTEs that are used twice. The `standard` rules then
//! bring filters to the scans. The shortcuts, which make limno read little, go last. They consult the
//! file index, so they are async and run outside DataFusion's optimizer.

mod aggregates;
pub(crate) mod branches;
mod key_values;
pub(crate) mod large_plans;
mod limits;
pub mod once;
mod order;
pub mod origins;
pub mod plans;
mod recursion;
pub mod sequences;
pub mod shared;
mod standard;
mod subqueries;
mod top_n;
mod unnest;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_planner::DefaultPhysicalPlanner;
use futures::FutureExt;
use futures::future::BoxFuture;
use limno_functions::guard_node;
use limno_types::Result;

pub(crate) use self::key_values::has_plain_order;
pub use self::limits::{Limits, limits_on};
pub use self::plans::Namer;
use self::plans::has_node;
pub(crate) use self::standard::{before_shortcuts, in_order_rule, physical_rules};
pub(crate) use self::subqueries::{first_rows, only_value};
pub(crate) use self::top_n::{cap, rankings};
pub use self::unnest::{as_lateral, outer_references};
use crate::scan::Batches;
use crate::settings::{Settings, Shortcut};

/// What a rule may ask of the statement that it is planning. Above all, it may run a part of the plan.
#[async_trait]
pub trait Planning: Sync {
    fn state(&self) -> &SessionState;

    fn settings(&self) -> &Settings;

    fn namer(&self) -> &Namer;

    /// Runs a plan whose result is small.
    async fn collect(&self, analyzed: LogicalPlan) -> Result<RecordBatch>;

    /// Runs a plan, and gives its batches in no order.
    async fn batches(&self, analyzed: LogicalPlan) -> Result<(SchemaRef, Batches)>;

    /// Whether a CTE may run during planning only to save work.
    fn may_share(&self) -> bool;

    /// Tells EXPLAIN of something that ran during planning.
    fn note_resolved(&self, note: String);

    /// Says that a cluster, if there is one, cannot do a `deed`.
    fn runs_locally(&self, deed: &str);

    /// From now on, each plan of the statement runs as one stream, whose rows have a fixed order.
    fn keep_order(&self);

    fn keeps_order(&self) -> bool;

    /// One that an operator can hold, to run more plans on this machine as the statement runs.
    fn for_later(&self) -> Box<dyn Planning + Send>;
}

/// One that knows our own nodes. `is_spread` says that the plan is for a cluster.
pub(crate) fn planner(is_spread: bool) -> DefaultPhysicalPlanner {
    let top_n = Arc::new(top_n::TopNPlanner { is_spread });
    DefaultPhysicalPlanner::with_extension_planners(vec![
        top_n,
        Arc::new(large_plans::FencePlanner),
    ])
}

pub fn optimize(
    context: &dyn Planning,
    analyzed: LogicalPlan,
) -> BoxFuture<'_, Result<LogicalPlan>> {
    let (optimizes, state) = (context.settings().optimizes(), context.state());
    async move {
        if sequences::has_any(&analyzed) {
            context.keep_order();
        }
        let plan = fix_meaning(context, shared::share(context, analyzed).await?).await?;
        let mut plan = standard::before_shortcuts(plan, optimizes, state)?;
        if let Some(resolved) = rewrite(context, Shortcut::Subqueries, &plan).await? {
            plan = standard::before_shortcuts(resolved, optimizes, state)?;
        }
        for rule in [Shortcut::TopN, Shortcut::Aggregates] {
            plan = rewrite(context, rule, &plan).await?.unwrap_or(plan);
        }
        plan = plan.transform_up_with_subqueries(guard_node)?.data;
        if optimizes {
            plan = standard::after_shortcuts(plan, state)?;
        }
        let lower_limit = |node| order::lower_limit(node).map(Transformed::yes);
        let plan = plan.transform_up_with_subqueries(lower_limit)?.data;
        let plan = unnest::allow_empty_results(plan)?;
        Ok(plan.transform_up_with_subqueries(top_n::drop_unused_outputs)?.data)
    }
    .boxed()
}

async fn fix_meaning(context: &dyn Planning, mut plan: LogicalPlan) -> Result<LogicalPlan> {
    plan = order::keep(plan, context.namer())?;
    if has_node(&plan, recursion::is_recursion) {
        // A recursion may hold one of the copies of a plan that must run once.
        plan = recursion::seal(context, once::hold(context, plan).await?)?;
    }
    plan = unnest::unnest(plan, context.namer())?;
    // What is marked is not yet unnested, so that its copies do not multiply those inside it.
    while has_node(&plan, once::is_marked) {
        plan = unnest::unnest(once::hold(context, plan).await?, context.namer())?;
    }
    Ok(plan)
}

fn has_groups(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Aggregate(aggregate) if !aggregate.group_expr.is_empty())
}

/// Applies a rule from the top of a plan down, subqueries included. `None` if nothing changed.
fn rewrite<'a>(
    context: &'a dyn Planning,
    rule: Shortcut,
    plan: &'a LogicalPlan,
) -> BoxFuture<'a, Result<Option<LogicalPlan>>> {
    async move {
        let replaced = match rule {
            _ if !context.settings().allows(rule) => return Ok(None),
            // These give their rows in an order of their own.
            Shortcut::TopN if context.keeps_order() => return Ok(None),
            Shortcut::Aggregates if context.keeps_order() && has_groups(plan) => None,
            Shortcut::Subqueries => subqueries::resolve(context, plan).await?,
            Shortcut::Aggregates => aggregates::answer(context, plan).await?,
            Shortcut::TopN => top_n::rewrite(plan)?,
            Shortcut::Pruning => None,
        };
        replaced.iter().for_each(|_| tracing::debug!(?rule, "took a shortcut"));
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
