//! Turns a recursive CTE into a leaf that plans and runs its levels one by one.
//!
//! ```sql
//! WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r
//! ```
//!
//! Each level is an ordinary query, with the rows of the last one in place of `r`. So a step may read
//! them twice, or in a subquery. A level starts only when more rows are asked for, which lets a LIMIT
//! end a recursion that has no end of its own.

mod levels;
mod seen;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, RecursiveQuery};
use limno_types::{Error, Result};

use self::levels::{Recursion, RecursionExec};
use super::plans::{columns, has_node, named_as, project};
use super::unnest::is_correlated;
use super::{Planning, once};
use crate::operators::leaf;
use crate::relations::LastStep;
use crate::scan::table_behind;
use crate::settings::RECURSION_LEVELS;

pub(super) fn is_recursion(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::RecursiveQuery(_))
}

/// One inside another waits until a level of the outer one is planned.
pub(super) fn seal(context: &dyn Planning, plan: LogicalPlan) -> Result<LogicalPlan> {
    let sealed = plan.transform_down_with_subqueries(|node| match &node {
        LogicalPlan::RecursiveQuery(_) if is_correlated(&node) => {
            Err(Error::unsupported("an outer column in a recursive query").into())
        }
        LogicalPlan::RecursiveQuery(query) => {
            if has_node(&node, |below| table_behind(below).is_some()) {
                context.runs_locally("run a recursive query");
            }
            let rows = rows_of(context, query)?;
            let rows = project(rows.clone(), named_as(&query.schema, columns(&rows)))?;
            // Whoever copies the leaf can no longer see what is in it.
            Ok(Transformed::yes(match once::is_repeatable(&node) {
                true => rows,
                false => once::mark(rows, &context.namer().fresh("recursion"))?,
            }))
        }
        _ => Ok(Transformed::no(node)),
    });
    Ok(sealed?.data)
}

fn rows_of(context: &dyn Planning, query: &RecursiveQuery) -> Result<LogicalPlan> {
    let mut stated = None;
    query.recursive_term.apply_with_subqueries(|node| {
        stated = stated.or(LastStep::read_by(node, &query.name).and_then(|last| last.most_levels));
        Ok(TreeNodeRecursion::Continue)
    })?;
    let fields = query.schema.fields().iter().zip(0..);
    let fields =
        fields.map(|(field, n)| Field::new(format!("c{n}"), field.data_type().clone(), true));
    leaf(Arc::new(RecursionExec::new(Recursion {
        context: context.for_later(),
        query: query.clone(),
        schema: Arc::new(Schema::new(Vec::from_iter(fields))),
        // The setting's -1 is no `usize`, and stands for no limit.
        most_levels: stated.or(context.settings().value(RECURSION_LEVELS)),
    })))
}
