//! Refuses a short query that stands for a huge one. A view or a CTE is copied to each place that
//! names it, and the operand of a CASE to each WHEN.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, TableFactor, Visit, Visitor};

use super::bind::placeholder_number;
use super::inspect::{flow, is_subquery};
use crate::error::{Error, Result};
use crate::limits::{
    DEEPEST_SUBQUERY, MOST_CUBE_KEYS, MOST_JOINS, MOST_RELATIONS, Vetting, check_operations,
};

/// `sources` has the plan behind each placeholder.
pub(super) fn check(query: &Query, sources: &[LogicalPlan], vetting: Vetting) -> Result<()> {
    let mut scales = Scales { sources, vetting, ..Scales::default() };
    query.visit(&mut scales).break_value().map_or(Ok(()), Err)
}

#[derive(Default)]
struct Scales<'a> {
    sources: &'a [LogicalPlan],
    vetting: Vetting,
    common_tables: HashMap<String, usize>,
    /// The queries and the expressions around the place that is visited.
    queries: Vec<OpenQuery>,
    operands: Vec<Vec<usize>>,
    subqueries: usize,
}

struct OpenQuery {
    relations: usize,
    /// The first queries visited inside it, last first.
    common_tables: Vec<String>,
}

impl Scales<'_> {
    fn add(&mut self, relations: usize) -> ControlFlow<Error> {
        let Some(query) = self.queries.last_mut() else { return ControlFlow::Continue(()) };
        query.relations += relations;
        match query.relations > MOST_RELATIONS {
            true => ControlFlow::Break(Error::statement(format!(
                "the query has over {MOST_RELATIONS} SELECTs and tables once its views and CTEs \
                 are written out. Store a part of it as a table"
            ))),
            false => ControlFlow::Continue(()),
        }
    }
}

impl Visitor for Scales<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables).rev();
        let common_tables = tables.map(|own| own.alias.name.value.to_lowercase()).collect();
        self.queries.push(OpenQuery { relations: 0, common_tables });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<Error> {
        let relations = self.queries.pop().map_or(0, |own| own.relations);
        match self.queries.last_mut().and_then(|outer| outer.common_tables.pop()) {
            Some(name) => _ = self.common_tables.insert(name, relations),
            None => self.add(relations)?,
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        if select.from.len() > MOST_JOINS + 1 && self.vetting == Vetting::Due {
            return ControlFlow::Break(Error::statement(format!(
                "a FROM has over {MOST_JOINS} joins. Store a part of it as a table"
            )));
        }
        self.add(1)
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { name, .. } = factor else { return ControlFlow::Continue(()) };
        let own = name.0.last().and_then(|own| own.as_ident()).map(|own| own.value.to_lowercase());
        let source = placeholder_number(name).and_then(|number| self.sources.get(number));
        let common = own.and_then(|own| self.common_tables.get(&own).copied());
        self.add(source.map(relations).or(common).unwrap_or(1))
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        self.operands.push(Vec::new());
        self.subqueries += usize::from(is_subquery(expr));
        flow(match expr {
            _ if self.vetting == Vetting::Done => Ok(()),
            // DataFusion checks each level twice over.
            _ if self.subqueries > DEEPEST_SUBQUERY => Err(Error::statement(format!(
                "subqueries in expressions nest over {DEEPEST_SUBQUERY} deep. Use joins"
            ))),
            Expr::Cube(keys) if keys.len() > MOST_CUBE_KEYS => Err(Error::statement(format!(
                "CUBE has over {MOST_CUBE_KEYS} keys. List the GROUPING SETS that you need"
            ))),
            _ => Ok(()),
        })
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        self.subqueries -= usize::from(is_subquery(expr));
        let operands = self.operands.pop().unwrap_or_default();
        let own = match expr {
            Expr::Value(_) | Expr::Nested(_) => 0,
            Expr::UnaryOp { .. } | Expr::TypedString(_) if operands.iter().all(|own| *own == 0) => {
                0
            }
            Expr::Case { operand: Some(_), conditions, .. } => {
                1 + conditions.len() * operands.first().unwrap_or(&0)
            }
            _ => 1,
        };
        let operations = own + operands.iter().sum::<usize>();
        self.operands.last_mut().into_iter().for_each(|outer| outer.push(operations));
        flow(check_operations(operations))
    }
}

fn relations(plan: &LogicalPlan) -> usize {
    let mut count = 0;
    _ = plan.apply_with_subqueries(|node| {
        count +=
            usize::from(matches!(node, LogicalPlan::Projection(_) | LogicalPlan::TableScan(_)));
        Ok(TreeNodeRecursion::Continue)
    });
    count
}
