//! Runs first the subqueries that choose partitions, so that only those partitions are opened.
//!
//! ```sql
//! SELECT sum(amount) FROM t WHERE day = (SELECT max(day) FROM t)
//! SELECT * FROM t WHERE (day, country) IN (SELECT day, country FROM partitions(t) WHERE …)
//! ```
//!
//! ```text
//! Filter: day = (<subquery>)     =>  Scan: t, filter=day = 2026-09-26
//!   Scan: t
//!
//! LeftSemi Join on day, country  =>  Scan: t, filter=in_resolved_keys(day, country)
//!   Scan: t
//!   <subquery>
//! ```
//!
//! Any other join on partition columns stays, with the same filter under it.
//!
//! It declines a correlated subquery; a scalar one, unless it is compared with partition columns
//! or is a plain minimum or maximum; and a join with a relation that may be large.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{NullEquality, ScalarValue};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Expr, Filter, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Subquery, lit,
};
use limno_functions::in_resolved_keys;
use limno_types::{Error, Result};

use super::branches::branches;
use super::plans::{named_as, project};
use super::top_n::rewrite_self_join;
use crate::operators::{KnownRowsExec, leaf};
use crate::rules::Planning;
use crate::scan::{can_evaluate, compile, evaluate, partition_only, scanned_table, table_behind};
use crate::settings::Shortcut;

/// A relation with more rows is left to the join.
const MOST_KEYS: usize = 250_000;

pub(super) async fn resolve(
    context: &dyn Planning,
    plan: &LogicalPlan,
) -> Result<Option<LogicalPlan>> {
    match plan {
        LogicalPlan::Filter(filter) => resolve_scalars(context, filter).await,
        // The next rule does better, by reading the table once.
        LogicalPlan::Join(join)
            if context.settings().allows(Shortcut::TopN) && rewrite_self_join(join)?.is_some() =>
        {
            Ok(None)
        }
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::LeftSemi => resolve_join(context, join, false).await,
            JoinType::RightSemi => resolve_join(context, join, true).await,
            JoinType::Inner => match resolve_join(context, join, false).await? {
                None => resolve_join(context, join, true).await,
                resolved => Ok(resolved),
            },
            _ => Ok(None),
        },
        _ => Ok(None),
    }
}

async fn resolve_scalars(context: &dyn Planning, filter: &Filter) -> Result<Option<LogicalPlan>> {
    let mut chosen: Vec<Subquery> = Vec::new();
    for condition in split_conjunction(&filter.predicate) {
        condition.apply(|part| {
            if let Expr::ScalarSubquery(subquery) = part
                && subquery.outer_ref_columns.is_empty()
                && !chosen.contains(subquery)
            {
                let mut columns =
                    condition.column_refs().into_iter().map(|c| Expr::Column(c.clone()));
                if is_extreme(&subquery.subquery)
                    || columns.any(|c| selects_partitions(&filter.input, &c))
                {
                    chosen.push(subquery.clone());
                }
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
    }
    if chosen.is_empty() {
        return Ok(None);
    }
    let mut values = Vec::new();
    for subquery in &chosen {
        let rows = context.collect(first_rows(&subquery.subquery, 2)?).await?;
        values.push(only_value(context, &rows)?);
    }
    let resolved = filter.predicate.clone().transform_up(|part| match &part {
        Expr::ScalarSubquery(subquery)
            if let Some(found) = chosen.iter().position(|other| other == subquery) =>
        {
            Ok(Transformed::yes(lit(values[found].clone())))
        }
        _ => Ok(Transformed::no(part)),
    })?;
    Ok(Some(LogicalPlan::Filter(Filter::try_new(resolved.data, filter.input.clone())?)))
}

/// The value of a scalar subquery, from its first two rows.
pub fn only_value(context: &dyn Planning, rows: &RecordBatch) -> Result<ScalarValue> {
    let value = match rows.num_rows() {
        0 => ScalarValue::try_new_null(rows.column(0).data_type())?,
        1 => ScalarValue::try_from_array(rows.column(0), 0)?,
        _ => {
            return Err(Error::of(
                limno_types::class::SCALAR_SUBQUERY_TOO_MANY_ROWS,
                "a scalar subquery returned more than one row. Use IN, or LIMIT 1",
            ));
        }
    };
    context.note_resolved(format!("a subquery, which gave {value}"));
    Ok(value)
}

/// Resolves the right side of a join to filter the left, or the other way round if `flipped`.
async fn resolve_join(
    context: &dyn Planning,
    join: &Join,
    flipped: bool,
) -> Result<Option<LogicalPlan>> {
    let (table, source) =
        if flipped { (&join.right, &join.left) } else { (&join.left, &join.right) };
    let pairs = join
        .on
        .iter()
        .cloned()
        .map(|(left, right)| if flipped { (right, left) } else { (left, right) });
    let (table_keys, source_keys): (Vec<Expr>, Vec<Expr>) =
        pairs.filter(|(key, other)| can_evaluate(other) && selects_partitions(table, key)).unzip();
    let is_only_a_filter = join.join_type != JoinType::Inner
        && join.filter.is_none()
        && table_keys.len() == join.on.len();
    if table_keys.is_empty()
        || !(is_only_a_filter || is_small(source))
        || source.contains_outer_reference()
    {
        return Ok(None);
    }
    let mut wanted = LogicalPlanBuilder::from(source.clone());
    if is_only_a_filter {
        let keys =
            source_keys.iter().enumerate().map(|(n, key)| key.clone().alias(format!("key {n}")));
        wanted = wanted.project(keys)?.distinct()?;
    }
    let rows = context.collect(first_rows(&wanted.build()?, MOST_KEYS + 1)?).await?;
    if rows.num_rows() > MOST_KEYS {
        return Ok(None);
    }
    let mut keys = rows.columns().to_vec();
    if !is_only_a_filter {
        let values = source_keys
            .into_iter()
            .map(|key| evaluate(&compile(context.state(), key, source.schema())?, &rows));
        keys = values.collect::<Result<_>>()?;
    }
    context.note_resolved(format!(
        "a subquery, which gave {} of partition keys",
        limno_types::counted(rows.num_rows(), "row")
    ));
    let condition =
        in_resolved_keys(table_keys, &keys, join.null_equality == NullEquality::NullEqualsNull)?;
    let filtered = LogicalPlan::Filter(Filter::try_new(condition, table.clone())?);
    if is_only_a_filter {
        return Ok(Some(filtered));
    }
    let (table, source) =
        (Arc::new(filtered), Arc::new(known_rows("a resolved subquery", source, rows)?));
    let (left, right) = if flipped { (source, table) } else { (table, source) };
    Ok(Some(LogicalPlan::Join(Join { left, right, ..join.clone() })))
}

pub fn first_rows(plan: &LogicalPlan, count: usize) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::from(plan.clone()).limit(0, Some(count))?.build()?)
}

/// A plan that gives `rows` under the names of `original`, so that it is not run again.
fn known_rows(origin: &str, original: &LogicalPlan, rows: RecordBatch) -> Result<LogicalPlan> {
    let columns = rows
        .columns()
        .iter()
        .enumerate()
        .map(|(n, column)| (format!("c{n}"), column.clone(), true));
    let rows = RecordBatch::try_from_iter_with_nullable(columns)?;
    let scan = leaf(KnownRowsExec::of(origin.to_owned(), rows))?;
    let named = named_as(original.schema(), super::branches::columns(&scan));
    Ok(project(scan, named)?)
}

/// Whether a filter on `expr` would reach some table as a filter on its partition columns.
pub(super) fn selects_partitions(plan: &LogicalPlan, expr: &Expr) -> bool {
    let found = can_evaluate(expr).then(|| branches(plan, vec![expr.clone()]).ok()).flatten();
    found.into_iter().flatten().any(|branch| {
        match (scanned_table(&branch.leaf), &branch.exprs[..]) {
            (Some(table), [expr]) => expr.any_column_refs() && partition_only(&table, expr),
            (None, [expr])
                if matches!(
                    branch.leaf,
                    LogicalPlan::Join(_) | LogicalPlan::Filter(_) | LogicalPlan::Aggregate(_)
                ) =>
            {
                let has_columns = |input: &LogicalPlan| {
                    expr.column_refs().iter().all(|c| input.schema().has_column(c))
                };
                branch
                    .leaf
                    .inputs()
                    .into_iter()
                    .any(|input| has_columns(input) && selects_partitions(input, expr))
            }
            _ => false,
        }
    })
}

fn is_extreme(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Aggregate(node) => node.aggr_expr.iter().all(|call| {
            matches!(call.clone().unalias(), Expr::AggregateFunction(call) if matches!(call.func.name(), "min" | "max"))
        }),
        LogicalPlan::Projection(node) => is_extreme(&node.input),
        LogicalPlan::SubqueryAlias(node) => is_extreme(&node.input),
        _ => false,
    }
}

/// Whether a plan has about as many rows as a table has partitions, at most.
fn is_small(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Aggregate(node)
            if node.group_expr.iter().all(|key| selects_partitions(&node.input, key)) =>
        {
            true
        }
        LogicalPlan::TableScan(_) => table_behind(plan).is_none(),
        _ => plan.inputs().into_iter().all(is_small),
    }
}
