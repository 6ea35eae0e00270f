//! Restates Spark's syntax in the terms that DataFusion's SQL planner knows.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CaseWhen, DataType, ExactNumberInfo, Expr, FunctionArg, FunctionArgExpr,
    FunctionArguments, Ident, Query, Select, SelectItem, Spanned, UnaryOperator, Value, VisitMut,
    VisitorMut,
};

use super::build::{alias, and, binary, call, cast, derived, number, select, string};
use crate::error::{Error, Result};

pub(super) fn rewrite(query: &mut Query) -> Result<()> {
    query.visit(&mut Rewriter).break_value().map_or(Ok(()), Err)
}

struct Rewriter;

impl VisitorMut for Rewriter {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        // DataFusion would drop these clauses without a word.
        if !query.locks.is_empty() || query.for_clause.is_some() || query.fetch.is_some() {
            return ControlFlow::Break(
                Error::unsupported("FOR or FETCH after a query").at(query.span()),
            );
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        select.selection.iter_mut().chain(&mut select.having).for_each(restate_condition);
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Some(restated) = restate(expr) {
            *expr = restated;
        }
        ControlFlow::Continue(())
    }
}

fn restate(expr: &mut Expr) -> Option<Expr> {
    match expr {
        Expr::Value(literal) => typed_number(&literal.value, ""),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if let Expr::Value(literal) = &**expr => {
            typed_number(&literal.value, "-")
        }
        Expr::UnaryOp { op: op @ UnaryOperator::BangNot, .. } => {
            *op = UnaryOperator::Not;
            None
        }
        Expr::Function(function) => {
            if let FunctionArguments::List(list) = &mut function.args
                && let [FunctionArg::Unnamed(star @ FunctionArgExpr::Wildcard)] = &mut list.args[..]
                && function.name.to_string() == "count"
            {
                *star = number(1).into();
            }
            None
        }
        Expr::InSubquery { expr, subquery, negated } if let Expr::Tuple(keys) = &**expr => {
            Some(keys_in_subquery(keys, subquery, *negated))
        }
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => match (&**left, &**right) {
            (Expr::Tuple(keys), Expr::Subquery(query))
            | (Expr::Subquery(query), Expr::Tuple(keys)) => keys_equal_subquery(keys, query),
            _ => None,
        },
        _ => None,
    }
}

/// A number with a suffix, such as `1.5D`, or with an exponent.
fn typed_number(value: &Value, sign: &str) -> Option<Expr> {
    let Value::Number(text, _) = value else { return None };
    let digits = text.trim_end_matches(char::is_alphabetic);
    let data_type = match &text[digits.len()..] {
        "L" => DataType::BigInt(None),
        "S" => DataType::SmallInt(None),
        "Y" => DataType::TinyInt(None),
        "F" => DataType::Real,
        "BD" => {
            return Some(number(format!(
                "{sign}{digits}{}",
                if digits.contains(['.', 'e', 'E']) { "" } else { "." }
            )));
        }
        "" if !digits.contains(['e', 'E']) => return None,
        _ => DataType::Double(ExactNumberInfo::None),
    };
    Some(cast(string(format!("{sign}{digits}")), data_type))
}

/// Names for the columns of a subquery, which no key of the outer query can have.
fn key_columns(count: usize) -> Vec<Ident> {
    (1..=count).map(|n| Ident::new(format!("subquery key {n}"))).collect()
}

/// Where null and false both drop the row, IN with several keys is a plain semi join.
fn restate_condition(condition: &mut Expr) {
    let mut pending = vec![condition];
    while let Some(part) = pending.pop() {
        if let Expr::InSubquery { expr, subquery, negated: false } = part
            && let Expr::Tuple(keys) = &**expr
        {
            *part = row_exists(keys, subquery, |equal| equal);
            continue;
        }
        match part {
            Expr::Nested(inner) => pending.push(inner),
            Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                pending.extend([&mut **left, &mut **right]);
            }
            _ => {}
        }
    }
}

/// Whether a subquery has a row for which `test` holds of its equality with the keys.
fn row_exists(keys: &[Expr], subquery: &Query, test: fn(Expr) -> Expr) -> Expr {
    let columns = key_columns(keys.len());
    let pairs = keys.iter().zip(&columns);
    let equal = pairs.map(|(key, column)| {
        binary(key.clone(), BinaryOperator::Eq, Expr::Identifier(column.clone()))
    });
    let rows = derived(subquery.clone(), alias(Ident::new("subquery"), columns.clone()));
    let found = select(SelectItem::UnnamedExpr(number(1)), Some(rows), and(equal).map(test));
    Expr::Exists { subquery: Box::new(found), negated: false }
}

/// DataFusion has no `(a, b) IN (SELECT x, y …)`. It is true if some row is equal, null if some row
/// may be, and otherwise false.
fn keys_in_subquery(keys: &[Expr], subquery: &Query, negated: bool) -> Expr {
    let exists = |test| row_exists(keys, subquery, test);
    let truth = |value| Expr::value(Value::Boolean(value));
    Expr::Case {
        case_token: AttachedToken::empty(),
        end_token: AttachedToken::empty(),
        operand: None,
        conditions: vec![
            CaseWhen { condition: exists(|equal| equal), result: truth(!negated) },
            CaseWhen {
                condition: exists(|equal| Expr::IsNotFalse(Box::new(equal))),
                result: Expr::value(Value::Null),
            },
        ],
        else_result: Some(Box::new(truth(negated))),
    }
}

/// `(a, b) = (SELECT x, y …)` compares each key with a field of the subquery's one row.
fn keys_equal_subquery(keys: &[Expr], subquery: &Query) -> Option<Expr> {
    let columns = key_columns(keys.len());
    let fields = columns.iter().flat_map(|c| [string(&c.value), Expr::Identifier(c.clone())]);
    let rows = derived(subquery.clone(), alias(Ident::new("subquery"), columns.clone()));
    let row = select(SelectItem::UnnamedExpr(call("named_struct", fields)), Some(rows), None);
    let equal = keys.iter().zip(&columns).map(|(key, column)| {
        let field =
            call("get_field", [Expr::Subquery(Box::new(row.clone())), string(&column.value)]);
        binary(key.clone(), BinaryOperator::Eq, field)
    });
    and(equal).map(|all| Expr::Nested(Box::new(all)))
}
