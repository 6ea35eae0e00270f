//! Small builders of logical plans, for rules whose expressions are already resolved and typed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, NullEquality, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Projection,
    SortExpr, Window, WindowFrame, ident,
};

/// Gives names to the columns that the resolver and the rules add. No two in a statement are the same.
#[derive(Debug, Default)]
pub struct Namer(AtomicUsize);

impl Namer {
    pub fn number(&self) -> usize {
        self.0.fetch_add(1, Relaxed)
    }

    /// One that repeats none of the names so far.
    pub(crate) fn continued(&self) -> Self {
        Self(self.number().into())
    }

    pub fn fresh(&self, role: &str) -> String {
        format!("#{role}{}", self.number())
    }

    /// Adds a column for each value, and gives those columns.
    pub(super) fn append(
        &self,
        plan: LogicalPlan,
        role: &str,
        values: Vec<Expr>,
    ) -> Result<(LogicalPlan, Vec<Expr>)> {
        if values.is_empty() {
            return Ok((plan, values));
        }
        let names = Vec::from_iter(values.iter().map(|_| self.fresh(role)));
        let named = values.into_iter().zip(&names).map(|(value, name)| value.unalias().alias(name));
        let all = columns(&plan).into_iter().chain(named);
        Ok((project(plan, all)?, names.iter().map(ident).collect()))
    }

    /// Adds a column that numbers the rows of each group from 1, and gives that column.
    pub fn number_rows(
        &self,
        plan: LogicalPlan,
        groups: Vec<Expr>,
        order: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Expr)> {
        let (name, frame) = (self.fresh("row"), WindowFrame::new(Some(true)));
        let number = row_number().partition_by(groups).order_by(order).window_frame(frame);
        let window = Window::try_new(vec![number.build()?.alias(&name)], Arc::new(plan))?;
        Ok((LogicalPlan::Window(window), ident(name)))
    }
}

pub fn project(
    input: impl Into<Arc<LogicalPlan>>,
    values: impl IntoIterator<Item = Expr>,
) -> Result<LogicalPlan> {
    Projection::try_new(values.into_iter().collect(), input.into()).map(LogicalPlan::Projection)
}

/// Each value under the name that `schema` has in its place.
pub(crate) fn named_as(schema: &DFSchema, values: impl IntoIterator<Item = Expr>) -> Vec<Expr> {
    let rename = |(value, name): (Expr, datafusion::common::Column)| match value.try_as_col() {
        Some(column) if *column == name => value,
        _ => value.unalias().alias_qualified(name.relation, name.name),
    };
    values.into_iter().zip(schema.columns()).map(rename).collect()
}

pub fn filter(
    input: LogicalPlan,
    conditions: impl IntoIterator<Item = Expr>,
) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(all) => Filter::try_new(all, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

pub fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: impl IntoIterator<Item = Expr>,
) -> Result<LogicalPlan> {
    let (left, right, condition) = (Arc::new(left), Arc::new(right), conjunction(conditions));
    let (constraint, nulls) = (JoinConstraint::On, NullEquality::NullEqualsNothing);
    Join::try_new(left, right, Vec::new(), condition, kind, constraint, nulls, false)
        .map(LogicalPlan::Join)
}

/// The same node over other inputs, with a schema to match.
pub(crate) fn over(
    node: LogicalPlan,
    inputs: impl IntoIterator<Item = LogicalPlan>,
) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    node.map_children(|old| Ok(Transformed::yes(inputs.next().unwrap_or(old))))?
        .data
        .recompute_schema()
}

/// Changes each expression of one node. Its columns keep their names.
pub(super) fn map_values(
    node: LogicalPlan,
    mut change: impl FnMut(Expr) -> Result<Expr>,
) -> Result<LogicalPlan> {
    let names = NamePreserver::new(&node);
    let mut keeping_name = |value: Expr| match value {
        Expr::Column(_) | Expr::Literal(..) => Ok(Transformed::no(value)),
        _ => Ok(Transformed::yes(names.save(&value).restore(change(value)?))),
    };
    let changed = node.map_expressions(|value| match value {
        Expr::GroupingSet(_) => value.map_children(&mut keeping_name),
        _ => keeping_name(value),
    });
    Ok(changed?.data)
}

/// Whether some part of one node's expressions passes a test.
pub(crate) fn has_part(node: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> bool {
    let walk = node.apply_expressions(|value| Ok(stop_if(value.exists(|part| Ok(test(part)))?)));
    matches!(walk, Ok(TreeNodeRecursion::Stop))
}

/// Whether some node of a plan, or of its subqueries, passes a test.
pub fn has_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    matches!(
        plan.apply_with_subqueries(|node| Ok(stop_if(test(node)))),
        Ok(TreeNodeRecursion::Stop)
    )
}

fn stop_if(is_found: bool) -> TreeNodeRecursion {
    if is_found { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue }
}

/// The operations in an expression, which is all of it but its literals.
pub fn operations(value: &Expr) -> usize {
    let mut count = 0;
    // The visit cannot fail.
    _ = value.apply(|part| {
        count += usize::from(!matches!(part, Expr::Literal(..) | Expr::Alias(_)));
        Ok(TreeNodeRecursion::Continue)
    });
    count
}

/// Whether an expression stays small once each of its columns is replaced by its definition. One
/// that names a column twice would otherwise double with each projection that it passes.
pub(super) fn may_inline(value: &Expr, schema: &DFSchema, definitions: &[Expr]) -> bool {
    const MOST_INLINED: usize = 400;
    let mut added = 0;
    _ = value.apply(|part| {
        let definition =
            part.try_as_col().and_then(|c| definitions.get(schema.maybe_index_of_column(c)?));
        added += definition.map_or(0, |definition| operations(definition).saturating_sub(1));
        Ok(TreeNodeRecursion::Continue)
    });
    added == 0 || added + operations(value) <= MOST_INLINED
}

pub fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}
