//! Gives result columns Spark's names, in the case in which they were written.
//!
//! Plans hold names in lower case, and never the same name twice. This pass makes a query fit
//! that, and works out beforehand how its columns are to be shown.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::common::DFSchema;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, OrderBy, OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr,
    SetOperator, TableAlias, TableFactor, TableWithJoins, VisitMut, VisitorMut,
};

use super::bind::placeholder_number;
use super::build::{alias, derived, number, query, select_all};
use super::expr_name::column_name;
use super::scope::{self, Column, resolve_keys, starred, visit_level};
use crate::error::{Error, Result};

/// Tells apart columns of one name. It has no width, so plans read as the query does.
const REPEAT_MARK: char = '\u{200b}';

/// Names the columns of `query`, and gives the spellings of those that it may return.
/// `sources` has the columns behind each placeholder.
pub(super) fn name_columns(query: &mut Query, sources: &[Vec<String>]) -> Result<Vec<String>> {
    let ControlFlow::Continue(()) = query.visit(&mut Namer);
    Speller { sources, common_tables: Vec::new() }.query(query, true)
}

/// The names to show for a planned query.
pub(super) fn shown_names(planned: &DFSchema, mut spellings: Vec<String>) -> Vec<String> {
    let shown = planned.fields().iter().map(|field| {
        // DataFusion numbers a subquery's repeated columns as `name:1`.
        let unnumbered = field.name().rsplit_once(':').map_or("", |(name, _)| name);
        let find = |name: &str| spellings.iter().position(|s| s.to_lowercase() == name);
        let spelled = match find(field.name()).or_else(|| find(unnumbered)) {
            Some(position) => spellings.remove(position),
            None => field.name().clone(),
        };
        spelled.trim_end_matches(REPEAT_MARK).to_owned()
    });
    shown.collect()
}

struct Namer;

impl VisitorMut for Namer {
    type Break = Infallible;

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && !matches!(expr, Expr::Identifier(_))
            {
                let mut name = column_name(expr);
                // In `SELECT 'a', a … ORDER BY a`, the literal must not pass for the column.
                name.extend(matches!(expr, Expr::Value(_)).then_some(REPEAT_MARK));
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::new(name) };
            }
        }
        mark_repeats(select, Vec::new());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        name_values(&mut query.body);
        ControlFlow::Continue(())
    }
}

/// Spark calls the columns of VALUES `col1`, `col2` and so on.
fn name_values(body: &mut SetExpr) {
    match body {
        SetExpr::Values(values) => {
            let width = values.rows.first().map_or(0, |row| row.len());
            let columns = (1..=width).map(|n| Ident::new(format!("col{n}")));
            let inline = derived(query(body.clone()), alias(Ident::new("values"), columns));
            *body = *select_all(inline, None).body;
        }
        SetExpr::SetOperation { left, right, .. } => {
            name_values(left);
            name_values(right);
        }
        _ => {}
    }
}

fn mark_repeats(select: &mut Select, taken: Vec<String>) {
    let mut taken: std::collections::HashSet<String> =
        taken.iter().map(|n| n.to_lowercase()).collect();
    for item in &mut select.projection {
        let Some((expr, name)) = named_item(item) else { continue };
        let mut unique = name.clone();
        while !taken.insert(unique.value.to_lowercase()) {
            unique.value.push(REPEAT_MARK);
        }
        if unique != *name {
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: unique };
        }
    }
}

fn named_item(item: &SelectItem) -> Option<(&Expr, &Ident)> {
    match item {
        SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => Some((expr, name)),
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, alias)),
        _ => None,
    }
}

struct Speller<'a> {
    sources: &'a [Vec<String>],
    common_tables: Vec<(String, Vec<String>)>,
}

impl Speller<'_> {
    fn query(&mut self, query: &mut Query, outermost: bool) -> Result<Vec<String>> {
        let outer_tables = self.common_tables.len();
        for table in query.with.iter_mut().flat_map(|with| &mut with.cte_tables) {
            let columns = renamed(self.query(&mut table.query, false)?, Some(&table.alias));
            self.common_tables.push((table.alias.name.value.to_lowercase(), columns));
        }
        let columns = self.body(&mut query.body, &mut query.order_by, outermost)?;
        self.common_tables.truncate(outer_tables);
        if let Some(OrderBy { kind, .. }) = &mut query.order_by
            && let OrderByKind::All(options) = *kind
        {
            let key = |position| OrderByExpr { expr: number(position), options, with_fill: None };
            *kind = OrderByKind::Expressions((1..=columns.len()).map(key).collect());
        }
        Ok(columns)
    }

    fn body(
        &mut self,
        body: &mut SetExpr,
        order: &mut Option<OrderBy>,
        outermost: bool,
    ) -> Result<Vec<String>> {
        match body {
            SetExpr::Select(select) => self.select(select, order, outermost),
            SetExpr::Query(query) => self.query(query, outermost),
            SetExpr::SetOperation { left, right, op, .. } => {
                if *op == SetOperator::Minus {
                    *op = SetOperator::Except;
                }
                // The right side's names are never seen, so they too may be made unique.
                self.body(right, &mut None, true)?;
                self.body(left, &mut None, outermost)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn select(
        &mut self,
        select: &mut Select,
        order: &mut Option<OrderBy>,
        outermost: bool,
    ) -> Result<Vec<String>> {
        let mut from = std::mem::take(&mut select.from);
        let available =
            from.iter_mut().map(|table| self.joined(table)).collect::<Result<Vec<_>>>()?.concat();
        self.subqueries(select)?;
        if available.iter().any(Column::is_key) {
            name_keys(select, order, &available);
        }
        select.from = from;
        if outermost {
            // `SELECT *, a` is valid, though DataFusion refuses it.
            let stars = select.projection.iter().flat_map(|item| starred(item, &available));
            mark_repeats(select, stars.map(|column| column.name.clone()).collect());
        }
        let columns = select.projection.iter().flat_map(|item| match named_item(item) {
            Some((_, name)) => vec![name.value.clone()],
            None => starred(item, &available).iter().map(|column| column.name.clone()).collect(),
        });
        Ok(columns.collect())
    }

    fn subqueries(&mut self, syntax: &mut impl VisitMut) -> Result<()> {
        let mut outcome = Ok(());
        visit_level(
            syntax,
            |_| {},
            |query| outcome = outcome.clone().and(self.query(query, false).map(drop)),
        );
        outcome
    }

    fn joined(&mut self, from: &mut TableWithJoins) -> Result<Vec<Column>> {
        let first = self.factor(&mut from.relation)?;
        from.joins.iter_mut().try_fold(first, |left, join| {
            self.subqueries(&mut join.join_operator)?;
            scope::join(left, self.factor(&mut join.relation)?, &mut join.join_operator)
        })
    }

    fn factor(&mut self, factor: &mut TableFactor) -> Result<Vec<Column>> {
        let (columns, own_name, alias) = match factor {
            TableFactor::Table { name, alias, .. } => {
                let own_name =
                    name.0.last().and_then(|p| p.as_ident()).map(|n| n.value.to_lowercase());
                let common =
                    self.common_tables.iter().rfind(|(name, _)| Some(name) == own_name.as_ref());
                let source = placeholder_number(name).and_then(|number| self.sources.get(number));
                (
                    source.or(common.map(|(_, columns)| columns)).cloned().unwrap_or_else(unknown),
                    own_name,
                    alias,
                )
            }
            TableFactor::Derived { subquery, alias, .. } => {
                (self.query(subquery, false)?, None, alias)
            }
            TableFactor::Function { alias, .. } => (unknown(), None, alias),
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.joined(table_with_joins);
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let columns = self.joined(table_with_joins)?;
                if columns.iter().any(Column::is_key) {
                    return Err(Error::unsupported(
                        "an alias on a join with USING (use a subquery)",
                    ));
                }
                (columns.into_iter().map(|column| column.name).collect(), None, alias)
            }
            _ => return Ok(Vec::new()),
        };
        let table = alias.as_ref().map(|alias| alias.name.value.to_lowercase()).or(own_name);
        Ok(renamed(columns, alias.as_ref())
            .into_iter()
            .map(|name| Column::new(table.clone(), name))
            .collect())
    }
}

/// Stands for columns that only planning can tell, such as those of a generator without aliases.
/// Whatever needs them spelled out fails on this name, and so none is left out in silence.
fn unknown() -> Vec<String> {
    vec!["a column that needs an alias".to_owned()]
}

/// Gives the keys of USING their values wherever a SELECT, without its FROM, refers to them.
fn name_keys(select: &mut Select, order: &mut Option<OrderBy>, available: &[Column]) {
    let named = |expr, name: &str| SelectItem::ExprWithAlias { expr, alias: Ident::new(name) };
    let items = std::mem::take(&mut select.projection).into_iter().flat_map(|item| match &item {
        SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..) => starred(&item, available)
            .iter()
            .map(|column| named(column.value(), &column.name))
            .collect(),
        SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => {
            vec![named(expr.clone(), &name.value)]
        }
        _ => vec![item],
    });
    select.projection = items.collect();
    mark_repeats(select, Vec::new());
    resolve_keys(select, available);
    // In ORDER BY, a column of the result goes before one of the tables.
    let is_shown = |key: &&Column| {
        select
            .projection
            .iter()
            .filter_map(named_item)
            .any(|(_, name)| name.value.to_lowercase() == key.name.to_lowercase())
    };
    resolve_keys(order, &Vec::from_iter(available.iter().filter(|key| !is_shown(key)).cloned()));
}

fn renamed(columns: Vec<String>, alias: Option<&TableAlias>) -> Vec<String> {
    match alias.filter(|alias| !alias.columns.is_empty()) {
        Some(alias) => alias.columns.iter().map(|column| column.name.value.clone()).collect(),
        None => columns,
    }
}
