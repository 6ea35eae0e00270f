//! Spells out the clauses that stand for longer ones, before tables are bound and columns named.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, GroupByWithModifier, Ident, NamedWindowDefinition,
    NamedWindowExpr, Query, Select, SelectItem, SetExpr, SetOperator, SetQuantifier, Spanned,
    TableFactor, VisitMut, VisitorMut, WindowSpec, WindowType,
};

use super::build::{alias, balanced, binary, call, number, select_value};
use super::generators;
use super::inspect::{flow, has_part, is_subquery};
use super::scope::visit_level;
use crate::error::{Error, Result};
use crate::limits::MOST_QUERIES;

const DEEPEST_UNBALANCED: usize = 64;

pub(super) fn spell_out(query: &mut Query) -> Result<()> {
    query.visit(&mut Expander::default()).break_value().map_or(Ok(()), Err)
}

#[derive(Default)]
struct Expander {
    /// The WINDOW clauses around the place that is visited, innermost last.
    windows: Vec<Vec<NamedWindowDefinition>>,
    unnamed_subqueries: usize,
}

impl VisitorMut for Expander {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        if query.with.as_ref().is_some_and(|with| with.cte_tables.len() > MOST_QUERIES) {
            return flow(Err(Error::unsupported(format!("a WITH of over {MOST_QUERIES} queries"))));
        }
        flow(values_as_union(&mut query.body))?;
        // ORDER BY is outside the SELECT, and may use its windows.
        let own = if let SetExpr::Select(select) = &*query.body {
            select.named_window.clone()
        } else {
            Vec::new()
        };
        self.windows.push(own);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.windows.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        // It only steers a cluster's shuffle.
        select.distribute_by.clear();
        self.windows.push(std::mem::take(&mut select.named_window));
        flow(spell_out_grouping(&mut select.group_by).and_then(|()| {
            fill_grouping_id(select);
            generators::spell_out(select)
        }))
    }

    fn post_visit_select(&mut self, _: &mut Select) -> ControlFlow<Error> {
        self.windows.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        // Without an alias, its columns would keep the names of the tables inside it.
        if let TableFactor::Derived { alias: name @ None, .. } = factor {
            self.unnamed_subqueries += 1;
            *name = Some(alias(Ident::new(format!("subquery {}", self.unnamed_subqueries)), []));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        balance_conditions(expr);
        let Expr::Function(function) = expr else { return ControlFlow::Continue(()) };
        let Some(over) = &mut function.over else { return ControlFlow::Continue(()) };
        let resolved = match over {
            WindowType::NamedWindow(name) => self.window(name, 0),
            WindowType::WindowSpec(spec) => self.extended(spec, 0),
        };
        flow(resolved.map(|spec| *over = WindowType::WindowSpec(spec)))
    }
}

impl Expander {
    fn window(&self, name: &Ident, depth: usize) -> Result<WindowSpec> {
        let defined = self.windows.last().map_or(&[][..], Vec::as_slice);
        let found = defined
            .iter()
            .find(|window| window.0.value.to_lowercase() == name.value.to_lowercase());
        match found.filter(|_| depth < defined.len()).map(|window| &window.1) {
            Some(NamedWindowExpr::WindowSpec(spec)) => self.extended(spec, depth + 1),
            Some(NamedWindowExpr::NamedWindow(other)) => self.window(other, depth + 1),
            None => Err(Error::statement(format!(
                "the window `{}` is not defined in a WINDOW clause",
                name.value
            ))
            .at(name.span)),
        }
    }

    fn extended(&self, spec: &WindowSpec, depth: usize) -> Result<WindowSpec> {
        let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
        if !spec.partition_by.is_empty() || !spec.order_by.is_empty() || spec.window_frame.is_some()
        {
            return Err(Error::unsupported("adding to a named window").at(name.span));
        }
        self.window(name, depth)
    }
}

/// DataFusion's time for a chain of AND or OR grows with the square of its depth.
fn balance_conditions(chain: &mut Expr) {
    let Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } = chain else {
        return;
    };
    let op = op.clone();
    let links = std::iter::successors(Some(&*chain), |link| match link {
        Expr::BinaryOp { left, op: own, .. } if *own == op => Some(left),
        _ => None,
    });
    if links.count() <= DEEPEST_UNBALANCED {
        return;
    }
    let (mut rest, mut operands) = (std::mem::replace(chain, number(0)), Vec::new());
    loop {
        match rest {
            Expr::BinaryOp { left, op: own, right } if own == op => {
                operands.push(*right);
                rest = *left;
            }
            first => break operands.push(first),
        }
    }
    operands.reverse();
    *chain = balanced(operands, &|a, b| binary(a, op.clone(), b)).unwrap_or_else(|| number(0));
}

/// DataFusion cannot run a subquery in VALUES.
fn values_as_union(body: &mut SetExpr) -> Result<()> {
    let SetExpr::Values(values) = body else { return Ok(()) };
    if !has_part(values, is_subquery) {
        return Ok(());
    }
    if values.rows.len() > MOST_QUERIES {
        return Err(Error::unsupported(format!(
            "a subquery in VALUES of over {MOST_QUERIES} rows"
        )));
    }
    let rows = values.rows.iter().map(|row| {
        let mut one = *select_value(number(1)).body;
        if let SetExpr::Select(select) = &mut one {
            let named = |(expr, n): (&Expr, usize)| SelectItem::ExprWithAlias {
                expr: expr.clone(),
                alias: Ident::new(format!("col{n}")),
            };
            select.projection = row.iter().zip(1..).map(named).collect();
        }
        one
    });
    let union = |left, right| SetExpr::SetOperation {
        left: Box::new(left),
        op: SetOperator::Union,
        set_quantifier: SetQuantifier::All,
        right: Box::new(right),
    };
    if let Some(all) = rows.reduce(union) {
        *body = all;
    }
    Ok(())
}

/// DataFusion would ignore `WITH ROLLUP` and its kin.
fn spell_out_grouping(group_by: &mut GroupByExpr) -> Result<()> {
    let span = group_by.span();
    let (keys, modifiers) = match group_by {
        GroupByExpr::Expressions(keys, modifiers) if !modifiers.is_empty() => (keys, modifiers),
        GroupByExpr::All(modifiers) if !modifiers.is_empty() => {
            return Err(Error::unsupported("GROUP BY ALL with more").at(span));
        }
        _ => return Ok(()),
    };
    let each = keys.drain(..).map(|key| vec![key]).collect();
    keys.push(match &std::mem::take(modifiers)[..] {
        [GroupByWithModifier::Rollup] => Expr::Rollup(each),
        [GroupByWithModifier::Cube] => Expr::Cube(each),
        [GroupByWithModifier::GroupingSets(sets)] => sets.clone(),
        _ => return Err(Error::unsupported("this ending of GROUP BY").at(span)),
    });
    Ok(())
}

/// Without arguments, `grouping_id` is of all the keys.
fn fill_grouping_id(select: &mut Select) {
    let GroupByExpr::Expressions(groups, _) = &select.group_by else { return };
    let mut keys: Vec<Expr> = Vec::new();
    for group in groups {
        let own = match group {
            Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => sets.concat(),
            key => vec![key.clone()],
        };
        for key in own {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    let fill = |expr: &mut Expr| {
        if matches!(expr, Expr::Function(_))
            && expr.to_string().eq_ignore_ascii_case("grouping_id()")
        {
            *expr = call("grouping_id", keys.clone());
        }
    };
    if !keys.is_empty() {
        visit_level(&mut select.projection, fill, |_| {});
        visit_level(&mut select.having, fill, |_| {});
    }
}
