//! A ranking window under a filter that caps the rank.
//!
//! ```sql
//! SELECT * FROM t QUALIFY rank() OVER (PARTITION BY id ORDER BY ts DESC) = 1 AND city = 'Lima'
//! ```
//!
//! ```text
//! Filter: rank = 1 AND city = 'Lima'    =>  Filter: city = 'Lima'
//!   Window: rank() by id, ts DESC             TopNPerKey: rank <= 1, from t
//!     Scan: t
//! ```
//!
//! A condition on the keys alone moves below the operator, where it prunes. The rule declines if
//! the same window has any function but `row_number`, `rank` and `dense_rank`, or if another
//! window lies between it and the filter, since those need the rows that would be dropped. It also
//! declines a cap of over a million.

use arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::{InList, WindowFunctionParams};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Between, BinaryExpr, Expr, Filter, LogicalPlan, LogicalPlanBuilder, Operator, Window, lit,
};
use limno_topn::{Cut, Ranking};
use limno_types::Result;

use super::in_place_of;
use super::node::Request;
use crate::rules::branches::{Branch, branches, columns, substitute};
use crate::scan::can_evaluate;

/// The winners of one key must fit in memory, unless they tie. A sort needs no such room.
const HIGHEST_CAP: usize = 1_000_000;

/// The highest value of a column that a condition lets through.
pub(crate) struct Cap<'a> {
    pub(crate) column: &'a Column,
    pub(crate) limit: usize,
    /// Whether every value from 1 to the limit passes.
    pub(crate) says_no_more: bool,
}

pub(super) fn rewrite(filter: &Filter) -> Result<Option<LogicalPlan>> {
    let conditions = split_conjunction_owned(filter.predicate.clone());
    let (movable, fixed): (Vec<Expr>, Vec<Expr>) = conditions.into_iter().partition(can_evaluate);
    let Some(movable) = conjunction(movable) else { return Ok(None) };
    let filtered = LogicalPlan::Filter(Filter::try_new(movable, filter.input.clone())?);
    let Ok([Branch { leaf: LogicalPlan::Window(window), exprs, mut filters }]) =
        <[Branch; 1]>::try_from(branches(&filtered, columns(&filtered))?)
    else {
        return Ok(None);
    };
    let Some((rankings, spec)) = rankings(&window) else { return Ok(None) };

    let width = window.input.schema().fields().len();
    let caps = filters.iter().enumerate().filter_map(|(position, condition)| {
        let cap = cap(condition)?;
        let function = window.schema.index_of_column(cap.column).ok()?.checked_sub(width)?;
        Some((cap.limit, rankings[function], cap.says_no_more.then_some(position)))
    });
    let caps = caps.filter(|cap| cap.0 <= HIGHEST_CAP);
    let Some((limit, ranking, implied)) = caps.min_by_key(|cap| cap.0) else { return Ok(None) };
    implied.map(|position| filters.remove(position));
    let (on_keys, filters): (Vec<Expr>, Vec<Expr>) =
        filters.into_iter().partition(|condition| depends_only_on(condition, &spec.partition_by));

    let is_always_one = |function: Ranking| {
        limit == 1 && (function != Ranking::RowNumber || ranking == Ranking::RowNumber)
    };
    let reported = rankings.iter().copied().filter(|&function| !is_always_one(function)).collect();
    let input = LogicalPlanBuilder::from(window.input.clone());
    let input = on_keys.into_iter().try_fold(input, LogicalPlanBuilder::filter)?.build()?;
    let orders = spec.order_by.iter().map(|order| order.expr.clone());
    let wanted = spec.partition_by.iter().cloned().chain(orders).chain(columns(&input));
    let request = Request {
        cut: Cut { ranking, limit, reported },
        keys: spec.partition_by.clone(),
        orders: spec.order_by.clone(),
        branches: branches(&input, wanted.collect())?,
    };
    let Some(winners) = request.plan()? else { return Ok(None) };

    let mut definitions = columns(&winners);
    for (function, position) in rankings.into_iter().zip(width..) {
        if is_always_one(function) {
            definitions.insert(position, lit(1_u64));
        }
    }
    let restate = |exprs: &[Expr]| substitute(exprs, &window.schema, &definitions);
    let rows = in_place_of(filtered.schema(), winners, restate(&filters)?, restate(&exprs)?)?;
    Ok(Some(fixed.into_iter().try_fold(rows.into(), LogicalPlanBuilder::filter)?.build()?))
}

/// The window's functions, if they all rank by the same keys and orders.
pub(crate) fn rankings(window: &Window) -> Option<(Vec<Ranking>, WindowFunctionParams)> {
    let mut found: Option<(Vec<Ranking>, WindowFunctionParams)> = None;
    for expr in &window.window_expr {
        let Expr::WindowFunction(call) = expr.clone().unalias_nested().data else { return None };
        let ranking = Ranking::ALL.into_iter().find(|ranking| ranking.name() == call.fun.name())?;
        let (rankings, spec) = found.get_or_insert_with(|| (Vec::new(), call.params.clone()));
        let mut inputs = spec.partition_by.iter().chain(spec.order_by.iter().map(|o| &o.expr));
        let is_alike = (&spec.partition_by, &spec.order_by)
            == (&call.params.partition_by, &call.params.order_by);
        (is_alike && inputs.all(can_evaluate)).then(|| rankings.push(ranking))?;
    }
    found
}

pub(crate) fn cap(condition: &Expr) -> Option<Cap<'_>> {
    let at_most = |expr, limit: i64, says_no_more| {
        Some(Cap { column: as_column(expr)?, limit: limit.max(0) as usize, says_no_more })
    };
    match condition {
        Expr::Cast(cast) => cap(&cast.expr),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            let (a, b) = (cap(left)?, cap(right)?);
            (a.column == b.column).then(|| Cap {
                limit: a.limit.max(b.limit),
                says_no_more: false,
                ..a
            })
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (expr, op, number) = match as_number(left) {
                Some(number) => (right, op.swap()?, number),
                None => (left, *op, as_number(right)?),
            };
            match op {
                Operator::Eq | Operator::IsNotDistinctFrom => at_most(expr, number, number == 1),
                Operator::LtEq => at_most(expr, number, true),
                Operator::Lt => at_most(expr, number.saturating_sub(1), true),
                _ => None,
            }
        }
        Expr::Between(Between { expr, negated: false, high, .. }) => {
            at_most(expr, as_number(high)?, false)
        }
        Expr::InList(InList { expr, list, negated: false }) => {
            let numbers = list.iter().map(as_number).collect::<Option<Vec<i64>>>()?;
            at_most(expr, numbers.into_iter().max()?, false)
        }
        _ => None,
    }
}

fn as_column(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Cast(cast) if cast.field.data_type().is_integer() => as_column(&cast.expr),
        other => other.try_as_col(),
    }
}

fn as_number(expr: &Expr) -> Option<i64> {
    let number = expr.as_literal().filter(|value| value.data_type().is_integer())?;
    number.cast_to(&DataType::Int64).ok()?.try_into().ok()
}

/// Whether every column of `expr` is inside one of `parts`.
pub(super) fn depends_only_on(expr: &Expr, parts: &[Expr]) -> bool {
    let walk = expr.apply(|part| {
        Ok(match part {
            _ if parts.contains(part) => TreeNodeRecursion::Jump,
            Expr::Column(_) => TreeNodeRecursion::Stop,
            _ => TreeNodeRecursion::Continue,
        })
    });
    walk.is_ok_and(|ended| ended != TreeNodeRecursion::Stop)
}
