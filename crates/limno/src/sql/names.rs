//! Gives result columns Spark's names, in the case in which they were written.
//!
//! Plans hold names in lower case, and never the same name twice. This pass makes a query fit
//! that, and works out beforehand how its columns are to be shown.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::common::DFSchema;
use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableAlias,
    TableFactor, TableWithJoins, VisitMut, VisitorMut,
};

use super::bind::placeholder_number;
use super::build::{alias, derived, query, select_all};
use super::expr_name::column_name;

/// Tells apart columns of one name. It has no width, so plans read as the query does.
const REPEAT_MARK: char = '\u{200b}';

/// A column's spelling, and the lower-case name of the table that it comes from.
type Spelled = (Option<String>, String);

/// Names the columns of `query`, and gives the spellings of those that it may return.
/// `sources` has the columns behind each placeholder.
pub(super) fn name_columns(query: &mut Query, sources: &[Vec<String>]) -> Vec<String> {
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
        SetExpr::SetOperation { left, .. } => name_values(left),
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
    fn query(&mut self, query: &mut Query, outermost: bool) -> Vec<String> {
        let outer_tables = self.common_tables.len();
        for table in query.with.iter_mut().flat_map(|with| &mut with.cte_tables) {
            let columns = renamed(self.query(&mut table.query, false), Some(&table.alias));
            self.common_tables.push((table.alias.name.value.to_lowercase(), columns));
        }
        let columns = self.body(&mut query.body, outermost);
        self.common_tables.truncate(outer_tables);
        columns
    }

    fn body(&mut self, body: &mut SetExpr, outermost: bool) -> Vec<String> {
        match body {
            SetExpr::Select(select) => self.select(select, outermost),
            SetExpr::Query(query) => self.query(query, outermost),
            SetExpr::SetOperation { left, right, .. } => {
                // The right side's names are never seen, so they too may be made unique.
                self.body(right, true);
                self.body(left, outermost)
            }
            _ => Vec::new(),
        }
    }

    fn select(&mut self, select: &mut Select, outermost: bool) -> Vec<String> {
        let mut available: Vec<Spelled> =
            select.from.iter_mut().flat_map(|f| self.joined(f)).collect();
        for view in &select.lateral_views {
            let table = Some(view.lateral_view_name.to_string().to_lowercase());
            available
                .extend(view.lateral_col_alias.iter().map(|c| (table.clone(), c.value.clone())));
        }
        if outermost {
            // `SELECT *, a` is valid, though DataFusion refuses it.
            let starred =
                select.projection.iter().flat_map(|item| expand(item, &available)).collect();
            mark_repeats(select, starred);
        }
        let columns = select.projection.iter().flat_map(|item| match named_item(item) {
            Some((_, name)) => vec![name.value.clone()],
            None => expand(item, &available),
        });
        columns.collect()
    }

    fn joined(&mut self, from: &mut TableWithJoins) -> Vec<Spelled> {
        let joined = from.joins.iter_mut().map(|join| &mut join.relation);
        [&mut from.relation]
            .into_iter()
            .chain(joined)
            .flat_map(|factor| self.factor(factor))
            .collect()
    }

    fn factor(&mut self, factor: &mut TableFactor) -> Vec<Spelled> {
        let (columns, own_name, alias) = match factor {
            TableFactor::Table { name, alias, .. } => {
                let own_name =
                    name.0.last().and_then(|p| p.as_ident()).map(|n| n.value.to_lowercase());
                let common =
                    self.common_tables.iter().rfind(|(name, _)| Some(name) == own_name.as_ref());
                let source = placeholder_number(name).and_then(|number| self.sources.get(number));
                (
                    source.or(common.map(|(_, columns)| columns)).cloned().unwrap_or_default(),
                    own_name,
                    alias,
                )
            }
            TableFactor::Derived { subquery, alias, .. } => {
                (self.query(subquery, false), None, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.joined(table_with_joins);
            }
            TableFactor::NestedJoin { table_with_joins, alias } => (
                self.joined(table_with_joins).into_iter().map(|(_, name)| name).collect(),
                None,
                alias,
            ),
            _ => return Vec::new(),
        };
        let table = alias.as_ref().map(|alias| alias.name.value.to_lowercase()).or(own_name);
        renamed(columns, alias.as_ref()).into_iter().map(|name| (table.clone(), name)).collect()
    }
}

fn renamed(columns: Vec<String>, alias: Option<&TableAlias>) -> Vec<String> {
    match alias.filter(|alias| !alias.columns.is_empty()) {
        Some(alias) => alias.columns.iter().map(|column| column.name.value.clone()).collect(),
        None => columns,
    }
}

/// The columns that an item stands for, if it is a `*`.
fn expand(item: &SelectItem, available: &[Spelled]) -> Vec<String> {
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
    let except = options.opt_except.iter();
    let except =
        except.flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
    let except: Vec<String> = except.map(|name| name.value.to_lowercase()).collect();
    let wanted = |(own, name): &&Spelled| {
        (table.is_none() || *own == table) && !except.contains(&name.to_lowercase())
    };
    available.iter().filter(wanted).map(|(_, name)| name.clone()).collect()
}
