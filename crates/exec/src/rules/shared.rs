//! Computes once a costly CTE that is used twice.
//!
//! ```sql
//! WITH totals AS (SELECT store, sum(amount) AS total FROM sales GROUP BY store)
//! SELECT * FROM totals WHERE total > (SELECT avg(total) FROM totals)
//! ```
//!
//! The CTE runs during planning, and its rows take the place of each use. The rule declines where a
//! copy for each use would read less: if a use's filter reaches a scan, or if a column can choose
//! partitions. It gives up if the rows are very many, or if computing all of them fails.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{ScalarValue, TableReference};
use datafusion::logical_expr::{LogicalPlan, SubqueryAlias, lit};
use futures::TryStreamExt;
use limno_types::{Error, ErrorKind, Result, counted};

use super::plans::{columns, has_node, named_as, project};
use super::subqueries::selects_partitions;
use super::unnest::{is_correlated, unnest};
use super::{Planning, once, standard};
use crate::operators::{SpooledExec, leaf};
use crate::relations::is_last_step;

const MARK: &str = "#with";
/// A larger CTE is computed for each use, which may need only some of its rows.
const MOST_BYTES: usize = 128 << 20;

/// One use of a CTE. `table` is the same for all of its uses, and higher than that of any CTE that it
/// reads. `number` is this use's alone.
pub fn mark_use(plan: Arc<LogicalPlan>, table: usize, number: usize) -> Result<LogicalPlan> {
    let name = TableReference::bare(format!("{MARK}{table} {number}"));
    Ok(LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(plan, name)?))
}

pub(super) fn as_use(node: &LogicalPlan) -> Option<(usize, &SubqueryAlias)> {
    let LogicalPlan::SubqueryAlias(alias) = node else { return None };
    let (table, _) = alias.alias.table().strip_prefix(MARK)?.split_once(' ')?;
    Some((table.parse().ok()?, alias))
}

/// By their CTEs. A use inside another CTE is there once for each use of that.
fn uses(plan: &LogicalPlan) -> Result<BTreeMap<usize, Vec<SubqueryAlias>>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    plan.apply_with_subqueries(|node| {
        if let Some((table, alias)) = as_use(node) {
            found.entry(table).or_default().push(alias.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

pub(super) async fn share(context: &dyn Planning, mut plan: LogicalPlan) -> Result<LogicalPlan> {
    if !context.may_share() || !context.settings().optimizes() {
        return Ok(plan);
    }
    let mut repeated = uses(&plan)?;
    repeated.retain(|_, uses| {
        uses.iter().any(|other| other.alias != uses[0].alias) && is_worth_it(&uses[0].input)
    });
    if repeated.is_empty() || has_node(&plan, once::is_marked) {
        return Ok(plan);
    }
    let optimized =
        |plan| standard::before_shortcuts(unnest(plan, context.namer())?, true, context.state());
    // A trial shows how far the filters of each use would get.
    let Ok(trial) = optimized(plan.clone()) else { return Ok(plan) };
    let copies = uses(&trial)?;
    for (table, written) in repeated {
        let (Some(copies), Ok(unfiltered)) =
            (copies.get(&table), optimized(LogicalPlan::clone(&written[0].input)))
        else {
            continue;
        };
        if copies.len() < 2
            || copies.iter().any(|copy| scan_filters(&copy.input) > scan_filters(&unfiltered))
        {
            continue;
        }
        // The CTEs inside it may have been replaced since.
        let Some(current) = uses(&plan)?.remove(&table).and_then(|mut all| all.pop()) else {
            continue;
        };
        let Some(rows) = run(context, current, copies).await? else { continue };
        let replace = |node: LogicalPlan| match as_use(&node) {
            Some((used, alias)) if used == table => {
                project(rows.clone(), named_as(&alias.schema, columns(&rows))).map(Transformed::yes)
            }
            _ => Ok(Transformed::no(node)),
        };
        plan = plan.transform_down_with_subqueries(replace)?.data;
    }
    Ok(plan)
}

fn is_worth_it(table: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Distinct, Join, Sort, Window};
    let is_costly =
        |node: &LogicalPlan| matches!(node, Aggregate(_) | Distinct(_) | Join(_) | Window(_));
    // Held rows have no order, and those of a recursive step change.
    let prevents = |node: &LogicalPlan| matches!(node, Sort(_)) || is_last_step(node);
    has_node(table, is_costly)
        && !has_node(table, prevents)
        && !is_correlated(table)
        && !columns(table).iter().any(|column| selects_partitions(table, column))
}

fn scan_filters(plan: &LogicalPlan) -> usize {
    let mut count = 0;
    // The visit cannot fail.
    _ = plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            count += scan.filters.len() + usize::from(scan.fetch.is_some());
        }
        Ok(TreeNodeRecursion::Continue)
    });
    count
}

/// A plan of the CTE's rows, with NULL in the columns that none of the optimized `copies` has kept.
async fn run(
    context: &dyn Planning,
    table: SubqueryAlias,
    copies: &[SubqueryAlias],
) -> Result<Option<LogicalPlan>> {
    let kept = HashSet::<&String>::from_iter(
        copies.iter().flat_map(|copy| copy.schema.fields()).map(|field| field.name()),
    );
    let mut values = Vec::new();
    for (column, field) in columns(&table.input).into_iter().zip(table.schema.fields()) {
        let value = if kept.contains(field.name()) {
            column
        } else {
            lit(ScalarValue::try_new_null(field.data_type())?)
        };
        values.push(value.alias(format!("c{}", values.len())));
    }
    let held = async {
        let (schema, mut batches) =
            once::numbered_rows(context, project(table.input, values)?).await?;
        let mut held = once::new_spool(context);
        while let Some(batch) = batches.try_next().await? {
            held.push(batch)?;
            if held.bytes() > MOST_BYTES {
                return Ok::<_, Error>(None);
            }
        }
        let rows = counted(held.rows(), "row");
        context.note_resolved(format!("a CTE that is used twice, which gave {rows}"));
        leaf(SpooledExec::of("a CTE", schema, held)).map(Some)
    };
    match held.await {
        // A use's filter may leave out the row that it failed on.
        Err(error) if error.kind() == ErrorKind::Statement => Ok(None),
        rows => rows,
    }
}
