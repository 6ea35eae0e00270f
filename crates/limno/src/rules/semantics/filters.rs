//! Conditions that DataFusion would move or join wrongly.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ExprSchema, Result};
use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    BinaryExpr, Expr, Filter, LogicalPlan, LogicalPlanBuilder, Operator, ident, not_exists,
};

use crate::functions::row_key;
use crate::rules::branches::columns;

const DRAWN: &str = "random condition";

pub(super) fn restate(Filter { predicate, input, .. }: Filter) -> Result<LogicalPlan> {
    let conditions = split_conjunction_owned(predicate)
        .into_iter()
        .map(|condition| correlated_not_in(condition, input.schema()));
    let (random, mut steady): (Vec<Expr>, Vec<Expr>) =
        conditions.collect::<Result<Vec<_>>>()?.into_iter().partition(Expr::is_volatile);
    let kept = columns(&input);
    let keys = Vec::from_iter(
        steady
            .iter_mut()
            .enumerate()
            .filter_map(|(n, condition)| name_correlated_key(condition, n)),
    );
    let input = match keys.is_empty() {
        true => input,
        false => LogicalPlanBuilder::from(input)
            .project(kept.iter().cloned().chain(keys))?
            .build()?
            .into(),
    };
    let rows = match conjunction(steady) {
        Some(steady) => LogicalPlan::Filter(Filter::try_new(steady, input)?).into(),
        None => LogicalPlanBuilder::from(input),
    };
    // The optimizer would move `rand() < 0.1` below a window or an aggregate, and so sample the
    // wrong rows. It leaves a projection where it is.
    let Some(drawn) = conjunction(random) else { return rows.build() };
    rows.project(kept.iter().cloned().chain([drawn.alias(DRAWN)]))?
        .filter(ident(DRAWN))?
        .project(kept)?
        .build()
}

/// DataFusion's NOT IN minds NULLs only if the subquery is the same for every row.
fn correlated_not_in(condition: Expr, schema: &DFSchema) -> Result<Expr> {
    let Expr::InSubquery(InSubquery { expr, subquery, negated: true }) = &condition else {
        return Ok(condition);
    };
    let (false, [value]) =
        (subquery.outer_ref_columns.is_empty(), &columns(&subquery.subquery)[..])
    else {
        return Ok(condition);
    };
    let key = expr.as_ref().clone().transform_up(|part| match part {
        Expr::Column(column) => Ok(Transformed::yes(Expr::OuterReferenceColumn(
            schema.field_from_column(&column)?.clone(),
            column,
        ))),
        other => Ok(Transformed::no(other)),
    });
    let may_be_equal =
        Filter::try_new(key?.data.eq(value.clone()).is_not_false(), subquery.subquery.clone())?;
    Ok(not_exists(LogicalPlan::Filter(may_be_equal).into()))
}

/// DataFusion makes a join of a correlated aggregate only by `column = outer value`. This restates
/// other equalities so, and gives the column that the new condition needs.
fn name_correlated_key(condition: &mut Expr, number: usize) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
    let (inner, outer) = if left.contains_outer() { (right, left) } else { (left, right) };
    if inner.contains_outer()
        || !inner.any_column_refs()
        || !outer.contains_outer()
        || outer.any_column_refs()
    {
        return None;
    }
    let [inner, outer] = match op {
        Operator::Eq if inner.try_as_col().is_none() => [inner, outer].map(|side| (**side).clone()),
        Operator::IsNotDistinctFrom => [inner, outer].map(|side| row_key(vec![(**side).clone()])),
        _ => return None,
    };
    let name = format!("correlated key {number}");
    *condition = ident(&name).eq(outer);
    Some(inner.alias(name))
}
