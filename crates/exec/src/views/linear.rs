//! Follows the rows that came and went through the steps that treat each row on its own.
//!
//! For a join, the change is that of the left side with the right as it is, and that of the right
//! side with the left as it was.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{JoinType, LogicalPlan, SubqueryAlias, TableScan};
use limno_types::{Error, Result};

use super::Change;
use crate::changes::{Bag, Signed};
use crate::execution::Execution;
use crate::rules::once::is_repeatable;
use crate::rules::plans::{columns, filter, has_node, named_as, over, project};
use crate::scan::{scanned_table, table_rows};

fn change_of<'a>(node: &LogicalPlan, changes: &'a [Change]) -> Option<&'a Change> {
    let table = scanned_table(node)?;
    changes.iter().find(|change| Arc::ptr_eq(&change.now, &table))
}

fn has_changed(plan: &LogicalPlan, changes: &[Change]) -> bool {
    has_node(plan, |node| change_of(node, changes).is_some())
}

/// Why the changes cannot be followed through a plan.
pub(super) fn obstacle(plan: &LogicalPlan, changes: &[Change]) -> Option<&'static str> {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right, RightAnti, RightSemi};
    use LogicalPlan::*;
    let mut pending = vec![plan];
    while let Some(node) = pending.pop() {
        match node {
            _ if !has_changed(node, changes) => match is_repeatable(node) {
                true => continue,
                false => return Some("a part of the query may give other rows on each run"),
            },
            Projection(_) | Filter(_) | SubqueryAlias(_) | Union(_) | Unnest(_) => {}
            TableScan(scan) if scan.fetch.is_none() => {}
            Sort(sort) if sort.fetch.is_none() => {}
            Join(join) => match join.join_type {
                Inner => {}
                Left | LeftSemi | LeftAnti if !has_changed(&join.right, changes) => {}
                Right | RightSemi | RightAnti if !has_changed(&join.left, changes) => {}
                _ => return Some("the optional side of an outer, semi or anti join has changed"),
            },
            Aggregate(_) | Distinct(_) | Window(_) => {
                return Some("the query joins or unites aggregates or windows");
            }
            _ => return Some("the query has a LIMIT"),
        }
        pending.extend(node.inputs());
    }
    None
}

/// For a plan with no [`obstacle`]. Both sides have its columns, under their names.
pub(super) fn follow<'a>(
    execution: &'a Execution,
    plan: &LogicalPlan,
    changes: &[Change],
) -> Result<Signed<'a>> {
    if !has_changed(plan, changes) {
        return Ok(Signed::default());
    }
    let bag = |plan| Bag::new(execution, plan);
    let above = |inputs: Vec<LogicalPlan>| Ok(bag(over(plan.clone(), inputs)?));
    let below = |input| follow(execution, input, changes);
    let terms = match (plan, &plan.inputs()[..]) {
        (LogicalPlan::TableScan(scan), _) => {
            let change = change_of(plan, changes).ok_or_else(|| Error::internal("no change"))?;
            let rows = Signed::of_files(execution, &change.now, change.files.clone())?;
            return rows.map(|rows| in_place_of(scan, rows.plan).map(bag));
        }
        (LogicalPlan::Union(_), inputs) => {
            inputs.iter().map(|it| below(it)).collect::<Result<_>>()?
        }
        (_, [left, right]) => vec![
            below(left)?.map(|rows| above(vec![rows.plan, LogicalPlan::clone(right)]))?,
            below(right)?.map(|rows| above(vec![as_it_was(left, changes)?, rows.plan]))?,
        ],
        (_, [only]) => return below(only)?.map(|rows| above(vec![rows.plan])),
        _ => return Err(Error::internal("a change cannot be followed")),
    };
    Signed::sum(terms)?.map(|rows| {
        let named = named_as(plan.schema(), columns(&rows.plan));
        Ok(bag(project(rows.plan, named)?))
    })
}

/// `rows` have all the columns of the scan's table.
fn in_place_of(scan: &TableScan, rows: LogicalPlan) -> Result<LogicalPlan> {
    let named = SubqueryAlias::try_new(rows.into(), scan.table_name.clone())?;
    let wanted = scan.projected_schema.columns().into_iter().map(Into::into);
    Ok(project(filter(LogicalPlan::SubqueryAlias(named), scan.filters.clone())?, wanted)?)
}

fn as_it_was(plan: &LogicalPlan, changes: &[Change]) -> Result<LogicalPlan> {
    let earlier = plan.clone().transform_up_with_subqueries(|node| {
        let (Some(change), LogicalPlan::TableScan(scan)) = (change_of(&node, changes), &node)
        else {
            return Ok(Transformed::no(node));
        };
        let rows = table_rows(change.before.scan_name(), change.before.clone())?;
        Ok(Transformed::yes(in_place_of(scan, rows.plan)?))
    });
    Ok(earlier?.data)
}
