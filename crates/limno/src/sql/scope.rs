//! The columns that a FROM clause gives, with Spark's rules for USING and NATURAL.
//!
//! Such a join puts each key first and once. DataFusion would take the key from the left side even
//! where that has no row, so the join gets an ON condition and the keys get expressions.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Ident, JoinConstraint, JoinOperator, Query, SelectItem,
    SelectItemQualifiedWildcardKind, Value, VisitMut, VisitorMut,
};

use super::build::{and, binary, call};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Column {
    /// In lower case.
    table: Option<String>,
    /// As it is spelled.
    pub(super) name: String,
    role: Role,
}

#[derive(Clone, PartialEq)]
enum Role {
    Plain,
    Key(Box<Expr>),
    /// One side of a key, which only a qualified name reaches.
    Hidden,
}

impl Column {
    pub(super) fn new(table: Option<String>, name: String) -> Self {
        Self { table, name, role: Role::Plain }
    }

    pub(super) fn is_visible(&self) -> bool {
        self.role != Role::Hidden
    }

    pub(super) fn is_key(&self) -> bool {
        matches!(self.role, Role::Key(_))
    }

    fn is_called(&self, name: &str) -> bool {
        self.is_visible() && self.name.to_lowercase() == name.to_lowercase()
    }

    pub(super) fn value(&self) -> Expr {
        match (&self.role, &self.table) {
            (Role::Key(value), _) => (**value).clone(),
            (_, Some(table)) => {
                Expr::CompoundIdentifier(vec![Ident::new(table), Ident::new(&self.name)])
            }
            (_, None) => Expr::Identifier(Ident::new(&self.name)),
        }
    }
}

/// The columns of a join, whose condition this restates.
pub(super) fn join(
    mut left: Vec<Column>,
    mut right: Vec<Column>,
    operator: &mut JoinOperator,
) -> Result<Vec<Column>> {
    use JoinOperator::*;
    match operator {
        Semi(on) => *operator = LeftSemi(on.clone()),
        Anti(on) => *operator = LeftAnti(on.clone()),
        _ => {}
    }
    let keeps_right = !matches!(operator, LeftSemi(_) | LeftAnti(_));
    let (key_of, constraint): (fn(Expr, Expr) -> Expr, _) = match operator {
        Join(on) | Inner(on) | Left(on) | LeftOuter(on) | LeftSemi(on) | LeftAnti(on) => {
            (|left, _| left, on)
        }
        Right(on) | RightOuter(on) => (|_, right| right, on),
        FullOuter(on) => (|left, right| call("coalesce", [left, right]), on),
        _ => return Ok([left, right].concat()),
    };
    let names: Vec<Ident> = match constraint {
        JoinConstraint::Using(names) => {
            names.iter().filter_map(|name| name.0.last()?.as_ident().cloned()).collect()
        }
        JoinConstraint::Natural => {
            let shared = left.iter().filter(|own| {
                own.is_visible() && right.iter().any(|other| other.is_called(&own.name))
            });
            shared.map(|column| Ident::new(&column.name)).collect()
        }
        _ => {
            resolve_keys(constraint, &[&left[..], &right].concat());
            return Ok(if keeps_right { [left, right].concat() } else { left });
        }
    };
    let (mut keys, mut equalities) = (Vec::new(), Vec::new());
    for name in &names {
        let (own, other) = (hide(&mut left, name)?, hide(&mut right, name)?);
        equalities.push(binary(own.value(), BinaryOperator::Eq, other.value()));
        keys.push(Column {
            table: None,
            role: Role::Key(Box::new(key_of(own.value(), other.value()))),
            name: own.name,
        });
    }
    *constraint = JoinConstraint::On(and(equalities).unwrap_or(Expr::value(Value::Boolean(true))));
    Ok([keys, left, if keeps_right { right } else { Vec::new() }].concat())
}

/// Gives the column as it was.
fn hide(side: &mut [Column], name: &Ident) -> Result<Column> {
    let column = side.iter_mut().find(|column| column.is_called(&name.value)).ok_or_else(|| {
        Error::statement(format!(
            "the column `{}` of USING is not on both sides of the join",
            name.value
        ))
        .at(name.span)
    })?;
    let visible = column.clone();
    column.role = Role::Hidden;
    Ok(visible)
}

/// Replaces the bare names of keys with their values.
pub(super) fn resolve_keys(syntax: &mut impl VisitMut, columns: &[Column]) {
    let replace = |expr: &mut Expr| {
        if let Expr::Identifier(name) = expr
            && let Some(key) =
                columns.iter().find(|column| column.is_key() && column.is_called(&name.value))
        {
            *expr = key.value();
        }
    };
    visit_level(syntax, replace, |_| {});
}

/// The columns that an item stands for, if it is a `*`.
pub(super) fn starred<'a>(item: &SelectItem, columns: &'a [Column]) -> Vec<&'a Column> {
    let (table, options) = match item {
        SelectItem::Wildcard(options) => (None, options),
        SelectItem::QualifiedWildcard(
            SelectItemQualifiedWildcardKind::ObjectName(name),
            options,
        ) => (
            name.0.last().and_then(|part| part.as_ident()).map(|n| n.value.to_lowercase()),
            options,
        ),
        _ => return Vec::new(),
    };
    let except = options
        .opt_except
        .iter()
        .flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
    let is_wanted = |column: &&Column| {
        let is_in_scope = if table.is_none() { column.is_visible() } else { column.table == table };
        is_in_scope
            && !except.clone().any(|name| name.value.to_lowercase() == column.name.to_lowercase())
    };
    let mut wanted = Vec::from_iter(columns.iter().filter(is_wanted));
    wanted.sort_by_key(|column| column.is_visible());
    wanted
}

/// Visits the expressions and the subqueries of one query, and nothing inside those subqueries.
pub(crate) fn visit_level(
    syntax: &mut impl VisitMut,
    on_expr: impl FnMut(&mut Expr),
    on_query: impl FnMut(&mut Query),
) {
    let ControlFlow::Continue(()) = syntax.visit(&mut Level { depth: 0, on_expr, on_query });
}

struct Level<OnExpr, OnQuery> {
    depth: usize,
    on_expr: OnExpr,
    on_query: OnQuery,
}

impl<OnExpr: FnMut(&mut Expr), OnQuery: FnMut(&mut Query)> VisitorMut for Level<OnExpr, OnQuery> {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        if self.depth == 0 {
            (self.on_query)(query);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Infallible> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        if self.depth == 0 {
            (self.on_expr)(expr);
        }
        ControlFlow::Continue(())
    }
}
