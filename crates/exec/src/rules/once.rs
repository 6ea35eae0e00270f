//! Runs once a plan that is used twice and might give other rows the second time.
//!
//! ```sql
//! WITH sample AS (SELECT * FROM t WHERE rand() < 0.1)
//! SELECT * FROM sample UNION ALL SELECT * FROM sample
//! ```
//!
//! Whoever copies such a plan marks it first. Before the optimizer can treat the copies
//! differently, one is run, and its rows take the place of all. They go to disk if they do not fit.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{Result, TableReference};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, SubqueryAlias};
use futures::StreamExt;
use limno_index::batch_of;

use super::branches::columns;
use super::plans::{has_node, has_part, named_as, project};
use crate::operators::{SpooledExec, leaf};
use crate::relations::is_last_step;
use crate::rules::Planning;
use crate::scan::Batches;
use crate::spill::{Room, Spool};

const MARK: &str = "#once ";

/// Copies have the same `id`, which no other plan of the statement has.
pub fn mark(plan: LogicalPlan, id: &str) -> Result<LogicalPlan> {
    let schema = plan.schema().clone();
    let numbered = columns(&plan).into_iter().zip(0..).map(|(c, n)| c.alias(format!("#{n}")));
    let name = TableReference::bare(format!("{MARK}{id}"));
    let marked = SubqueryAlias::try_new(project(plan, numbered)?.into(), name)?;
    let marked = LogicalPlan::SubqueryAlias(marked);
    let restored = named_as(&schema, columns(&marked));
    project(marked, restored)
}

pub fn draws_randomly(plan: &LogicalPlan) -> bool {
    has_node(plan, |node| has_part(node, Expr::is_volatile_node))
}

/// Whether every run gives the same rows. Ties, and the last digit of a sum of doubles, may differ.
pub(crate) fn is_repeatable(plan: &LogicalPlan) -> bool {
    let depends_on_timing = |node: &LogicalPlan| match node {
        LogicalPlan::Limit(_) | LogicalPlan::Window(_) => true,
        LogicalPlan::Aggregate(aggregate) => has_part(node, |part| match part {
            Expr::AggregateFunction(call) => match call.func.name() {
                "sum" => !part.get_type(aggregate.input.schema()).is_ok_and(|t| t.is_decimal()),
                name => !["count", "min", "max"].contains(&name),
            },
            _ => false,
        }),
        _ => false,
    };
    !draws_randomly(plan) && !has_node(plan, depends_on_timing)
}

pub(crate) fn is_marked(node: &LogicalPlan) -> bool {
    marked(node).is_some()
}

fn marked(node: &LogicalPlan) -> Option<&SubqueryAlias> {
    match node {
        LogicalPlan::SubqueryAlias(alias) if alias.alias.table().starts_with(MARK) => Some(alias),
        _ => None,
    }
}

pub(super) async fn hold(
    context: &dyn Planning,
    mut plan: LogicalPlan,
) -> limno_types::Result<LogicalPlan> {
    // The innermost go first, since another marked plan may read them.
    while let Some((first, copies)) = innermost(&plan)? {
        let rows = match copies {
            1 => first.input.clone(),
            _ => {
                let (schema, rows) =
                    numbered_rows(context, LogicalPlan::clone(&first.input)).await?;
                let rows = new_spool(context).filled(rows).await?;
                Arc::new(leaf(SpooledExec::of("a subquery that is used twice", schema, rows))?)
            }
        };
        let replace = |node: LogicalPlan| match marked(&node) {
            Some(copy) if copy.alias == first.alias => {
                project(rows.clone(), named_as(&copy.schema, columns(&rows))).map(Transformed::yes)
            }
            _ => Ok(Transformed::no(node)),
        };
        plan = plan.transform_up_with_subqueries(replace)?.data;
    }
    Ok(plan)
}

pub(super) fn new_spool(context: &dyn Planning) -> Spool {
    Spool::new(&Room::new("a CTE", &context.state().runtime_env().memory_pool))
}

/// Runs a plan. Its columns get numbers for names, since a scan's must differ.
pub(super) async fn numbered_rows(
    context: &dyn Planning,
    plan: LogicalPlan,
) -> limno_types::Result<(SchemaRef, Batches)> {
    let (planned, batches) = context.batches(plan).await?;
    let fields = planned.fields().iter().zip(0..);
    let fields =
        fields.map(|(field, n)| Field::new(format!("c{n}"), field.data_type().clone(), true));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    let numbered = schema.clone();
    let batches = batches.map(move |batch| {
        let (_, columns, rows) = batch?.into_parts();
        Ok(batch_of(numbered.clone(), columns, rows)?)
    });
    Ok((schema, batches.boxed()))
}

/// A marked plan with no other inside it, and its number of copies.
fn innermost(plan: &LogicalPlan) -> Result<Option<(SubqueryAlias, usize)>> {
    let (mut last, mut copies) = (None, HashMap::new());
    plan.apply_with_subqueries(|node| {
        // What reads a recursion's last step is held as each level is planned.
        if let Some(alias) = marked(node).filter(|_| !has_node(node, is_last_step)) {
            *copies.entry(alias.alias.clone()).or_insert(0) += 1;
            last = Some(alias.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(last.map(|alias| (alias.clone(), copies[&alias.alias])))
}
