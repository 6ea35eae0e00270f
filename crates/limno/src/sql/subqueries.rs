//! Restates the tests on subqueries that DataFusion lacks, or in which it would lose a NULL.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, Ident, Query, Select, SelectItem, SetExpr, Value, VisitMut,
};

use super::build::{alias, and, binary, call, derived, number, select, string};
use super::inspect::{factor_name, has_part, spans_rows};
use super::scope::visit_level;

pub(super) fn restate(select: &mut Select) {
    let mut conditions = [select.selection.take(), select.having.take(), select.qualify.take()];
    conditions.iter_mut().flatten().for_each(|condition| restate_condition(condition, true));
    restate_values(&mut select.projection);
    // Outside a filter, DataFusion can run only the subqueries that give a value.
    visit_level(&mut select.projection, exists_as_count, |_| {});
    [select.selection, select.having, select.qualify] = conditions;
}

/// Under AND and OR, null and false both drop the row, so IN is a plain semi join.
fn restate_condition(condition: &mut Expr, is_required: bool) {
    match condition {
        Expr::Nested(inner) => restate_condition(inner, is_required),
        Expr::BinaryOp { left, op: op @ (BinaryOperator::And | BinaryOperator::Or), right } => {
            let is_required = is_required && *op == BinaryOperator::And;
            [left, right].into_iter().for_each(|side| restate_condition(side, is_required));
        }
        Expr::InSubquery { expr, subquery, negated } => match &**expr {
            Expr::Tuple(keys) if !*negated => {
                *condition = row_exists(subquery, keys.len(), equal(keys))
            }
            Expr::Tuple(_) => restate_values(condition),
            _ if *negated && !is_required => restate_values(condition),
            _ => {}
        },
        other => restate_values(other),
    }
}

fn restate_values(syntax: &mut impl VisitMut) {
    let restate = |expr: &mut Expr| match expr {
        Expr::InSubquery { expr: keys, subquery, negated } => {
            *expr = keys_in_subquery(keys, subquery, *negated)
        }
        Expr::Subquery(query) => {
            let is_lookup = count_rows_of_lookup(query);
            *expr = if is_lookup { call("the only value", [expr.clone()]) } else { return };
        }
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
            if let (Expr::Tuple(keys), Expr::Subquery(query))
            | (Expr::Subquery(query), Expr::Tuple(keys)) = (&**left, &**right)
            {
                *expr = keys_equal_subquery(keys, query);
            }
        }
        _ => {}
    };
    visit_level(syntax, restate, |_| {});
}

/// DataFusion runs a correlated subquery only if it aggregates. One that looks a value up is made
/// to give its first value and its number of rows. False if it is of another kind.
fn count_rows_of_lookup(query: &mut Query) -> bool {
    let SetExpr::Select(select) = &mut *query.body else { return false };
    let factors = select.from.iter().flat_map(|from| {
        [&from.relation].into_iter().chain(from.joins.iter().map(|join| &join.relation))
    });
    let own = Vec::from_iter(factors.filter_map(factor_name).map(|name| name.value.to_lowercase()));
    let is_outer = |expr: &Expr| match expr {
        Expr::CompoundIdentifier(parts) => !own.contains(&parts[0].value.to_lowercase()),
        _ => false,
    };
    let is_lookup = has_part(&select.selection, is_outer)
        && !has_part(&select.projection, spans_rows)
        && is_ungrouped(select)
        && (select.distinct.is_none() && query.limit_clause.is_none() && query.order_by.is_none());
    match &mut select.projection[..] {
        [SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }] if is_lookup => {
            let fields = [
                string("rows"),
                call("count", [number(1)]),
                string("value"),
                call("first", [expr.clone()]),
            ];
            *expr = call("named_struct", fields);
            true
        }
        _ => false,
    }
}

fn exists_as_count(expr: &mut Expr) {
    if let Expr::Exists { subquery, negated } = expr {
        let count = SelectItem::UnnamedExpr(call("count", [number(1)]));
        let count = match &*subquery.body {
            // DataFusion cannot follow an outer column through two levels of subquery.
            SetExpr::Select(own) if is_plain(own) && subquery.limit_clause.is_none() => {
                let body = Select { projection: vec![count], distinct: None, ..(**own).clone() };
                Query {
                    body: SetExpr::Select(body.into()).into(),
                    order_by: None,
                    ..(**subquery).clone()
                }
            }
            _ => select(
                count,
                Some(derived((**subquery).clone(), alias(Ident::new("found"), []))),
                None,
            ),
        };
        let test = if *negated { BinaryOperator::Eq } else { BinaryOperator::Gt };
        *expr = binary(Expr::Subquery(Box::new(count)), test, number(0));
    }
}

/// Whether a SELECT has a row for each row that passes its WHERE.
fn is_plain(select: &Select) -> bool {
    !has_part(&select.projection, |expr| matches!(expr, Expr::Function(_))) && is_ungrouped(select)
}

fn is_ungrouped(select: &Select) -> bool {
    select.group_by == GroupByExpr::Expressions(Vec::new(), Vec::new())
        && select.having.is_none()
        && select.qualify.is_none()
}

/// A name for a column of a subquery, which no key of the outer query can have.
fn column(position: usize) -> Ident {
    Ident::new(format!("subquery key {position}"))
}

fn from_subquery(item: Expr, subquery: &Query, width: usize, filter: Option<Expr>) -> Box<Query> {
    let rows = derived(subquery.clone(), alias(Ident::new("subquery"), (0..width).map(column)));
    Box::new(select(SelectItem::UnnamedExpr(item), Some(rows), filter))
}

fn row_exists(subquery: &Query, width: usize, filter: Option<Expr>) -> Expr {
    Expr::Exists { subquery: from_subquery(number(1), subquery, width, filter), negated: false }
}

fn equal(keys: &[Expr]) -> Option<Expr> {
    and(keys
        .iter()
        .enumerate()
        .map(|(n, key)| binary(key.clone(), BinaryOperator::Eq, Expr::Identifier(column(n)))))
}

/// True if some row is equal, null if some row may be, and otherwise false.
fn keys_in_subquery(keys: &Expr, subquery: &Query, negated: bool) -> Expr {
    let keys = if let Expr::Tuple(keys) = keys { keys } else { std::slice::from_ref(keys) };
    let exists = |filter| row_exists(subquery, keys.len(), filter);
    let is_null = |value| Expr::IsNull(Box::new(value));
    let may_be_equal = match keys {
        [key] => {
            let has_null_key = binary(is_null(key.clone()), BinaryOperator::And, exists(None));
            binary(
                has_null_key,
                BinaryOperator::Or,
                exists(Some(is_null(Expr::Identifier(column(0))))),
            )
        }
        _ => exists(equal(keys).map(|equal| Expr::IsNotFalse(Box::new(equal)))),
    };
    let truth = |value| Expr::value(Value::Boolean(value));
    call(
        "case when",
        [
            exists(equal(keys)),
            truth(!negated),
            may_be_equal,
            Expr::value(Value::Null),
            truth(negated),
        ],
    )
}

/// `(a, b) = (SELECT x, y …)` compares each key with a field of the subquery's one row.
fn keys_equal_subquery(keys: &[Expr], subquery: &Query) -> Expr {
    let fields =
        (0..keys.len()).flat_map(|n| [string(column(n).value), Expr::Identifier(column(n))]);
    let row =
        Expr::Subquery(from_subquery(call("named_struct", fields), subquery, keys.len(), None));
    let field = |n| call("[]", [row.clone(), string(column(n).value)]);
    let equal =
        keys.iter().enumerate().map(|(n, key)| binary(key.clone(), BinaryOperator::Eq, field(n)));
    and(equal).unwrap_or(Expr::value(Value::Boolean(true)))
}
