//! The general rules of the optimizer: those of DataFusion's that we trust, and our own in place of
//! the rest. A rule is listed because generated queries give the same answers with it and without.
//!
//! Left out are the rules for subqueries (see `unnest`), and those that act on what DataFusion
//! believes of NULLs and unique keys, which is at times wrong.

mod filters;
mod joins;
mod physical;
mod simplify;
mod windows;

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchemaRef, FunctionalDependencies, Result};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::eliminate_duplicated_expr::EliminateDuplicatedExpr;
use datafusion::optimizer::eliminate_filter::EliminateFilter;
use datafusion::optimizer::eliminate_limit::EliminateLimit;
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::optimize_unions::OptimizeUnions;
use datafusion::optimizer::propagate_empty_relation::PropagateEmptyRelation;
use datafusion::optimizer::push_down_limit::PushDownLimit;
use datafusion::optimizer::replace_distinct_aggregate::ReplaceDistinctWithAggregate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

pub(super) use self::joins::conditions;
pub use self::physical::{in_order_rule, physical_rules};
use super::sequences;

const MOST_PASSES: usize = 3;

type Rules = Vec<Arc<dyn OptimizerRule + Send + Sync>>;

/// Brings filters and limits down to the scans, and finds the keys of joins.
pub(crate) fn before_shortcuts(
    plan: LogicalPlan,
    optimizes: bool,
    config: &dyn OptimizerConfig,
) -> Result<LogicalPlan> {
    use ApplyOrder::{BottomUp, TopDown};
    let mut rules: Rules = vec![
        rule("simplify", BottomUp, simplify::simplify_node),
        forgetting(),
        Arc::new(ReplaceDistinctWithAggregate::new()),
        forgetting(),
        rule("drop_repeated_keys", TopDown, |node, config| match &node {
            // The rule builds an aggregate anew, at a cost that is quadratic in its width.
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.len() < 2 => Ok(node),
            _ => Ok(EliminateDuplicatedExpr::new().rewrite(node, config)?.data),
        }),
    ];
    if optimizes {
        rules.extend::<Rules>(vec![
            Arc::new(OptimizeUnions::new()),
            rule("find_join_keys", BottomUp, joins::find_keys),
            Arc::new(EliminateFilter::new()),
            Arc::new(EliminateLimit::new()),
            Arc::new(PropagateEmptyRelation::new()),
            Arc::new(EliminateOuterJoin::new()),
            rule("push_limits", TopDown, push_limit),
            rule("push_filters", TopDown, filters::push_down),
            rule("avoid_cross_joins", TopDown, joins::avoid_cross_joins),
            rule("find_null_safe_keys", BottomUp, joins::find_null_safe_keys),
            forgetting(),
            Arc::new(OptimizeProjections::new()),
        ]);
    }
    run(&rules, plan, config)
}

fn push_limit(node: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    match sequences::skips_draws(&node) {
        true => Ok(node),
        false => Ok(PushDownLimit::new().rewrite(node, config)?.data),
    }
}

/// The rules that would hide filters and keys from the shortcuts, as by computing a repeated
/// expression once.
pub(super) fn after_shortcuts(
    plan: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Result<LogicalPlan> {
    use ApplyOrder::BottomUp;
    let rules: Rules = vec![
        rule("add_null_safe_keys", BottomUp, joins::add_null_safe_keys),
        rule("merge_repeated_windows", BottomUp, windows::merge_repeats),
        rule("project_window_filters", BottomUp, windows::project_filters),
        Arc::new(CommonSubexprEliminate::new()),
        forgetting(),
        Arc::new(OptimizeProjections::new()),
    ];
    run(&rules, plan, config)
}

/// Applies the rules in turn, and again while that changes the plan. DataFusion's own loop checks
/// a subquery twice for each one around it.
fn run(rules: &Rules, mut plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    for _ in 0..MOST_PASSES {
        let before = plan.clone();
        for rule in rules {
            let rewrite = |node| rule.rewrite(node, config);
            plan = match rule.apply_order() {
                Some(ApplyOrder::TopDown) => plan.transform_down_with_subqueries(rewrite)?.data,
                Some(ApplyOrder::BottomUp) => plan.transform_up_with_subqueries(rewrite)?.data,
                None => rewrite(plan)?.data,
            };
        }
        if plan == before {
            break;
        }
    }
    Ok(plan)
}

/// DataFusion holds a grouped column for unique even after a generator or an outer join has repeated
/// it, and then drops a DISTINCT or a key of GROUP BY. It works that out anew for each node it builds.
fn without_unique_keys(schema: &DFSchemaRef) -> Result<DFSchemaRef> {
    if schema.functional_dependencies().is_empty() {
        return Ok(schema.clone());
    }
    schema
        .as_ref()
        .clone()
        .with_functional_dependencies(FunctionalDependencies::empty())
        .map(Arc::new)
}

fn forgetting() -> Arc<dyn OptimizerRule + Send + Sync> {
    rule("forget_unique_keys", ApplyOrder::BottomUp, |mut node, _| {
        let schema = match &mut node {
            LogicalPlan::Projection(node) => &mut node.schema,
            LogicalPlan::Aggregate(node) => &mut node.schema,
            LogicalPlan::Window(node) => &mut node.schema,
            LogicalPlan::Join(node) => &mut node.schema,
            LogicalPlan::Union(node) => &mut node.schema,
            LogicalPlan::Unnest(node) => &mut node.schema,
            LogicalPlan::SubqueryAlias(node) => &mut node.schema,
            _ => return Ok(node),
        };
        *schema = without_unique_keys(schema)?;
        Ok(node)
    })
}

type Rewrite = fn(LogicalPlan, &dyn OptimizerConfig) -> Result<LogicalPlan>;

/// A rule that is a function on one node.
#[derive(Debug)]
struct Rule {
    name: &'static str,
    order: ApplyOrder,
    rewrite: Rewrite,
}

fn rule(
    name: &'static str,
    order: ApplyOrder,
    rewrite: Rewrite,
) -> Arc<dyn OptimizerRule + Send + Sync> {
    Arc::new(Rule { name, order, rewrite })
}

impl OptimizerRule for Rule {
    fn name(&self) -> &str {
        self.name
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(self.order)
    }

    fn rewrite(
        &self,
        node: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        (self.rewrite)(node, config).map(Transformed::yes)
    }
}
