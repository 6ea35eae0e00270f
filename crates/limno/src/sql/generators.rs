//! `explode` and its kin: in a SELECT list, after LATERAL VIEW, and as tables.
//!
//! The last two become a nested join whose last table is the generator, which is planned here.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::{
    Expr as PlanExpr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, ident, lit,
};
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Join, JoinConstraint,
    JoinOperator, ObjectName, Select, SelectItem, Spanned, TableAlias, TableFactor, TableWithJoins,
};

use super::build::{alias, call, number};
use super::scope::visit_level;
use crate::error::{Error, Result};
use crate::functions::{GENERATORS, generator_columns, scalar_function};

const ROWS: &str = "generated rows";

fn generator_name(name: &ObjectName) -> Option<String> {
    Some(name.to_string().to_lowercase()).filter(|name| GENERATORS.contains(&name.as_str()))
}

fn as_generator(expr: &Expr) -> Option<(String, Vec<FunctionArg>)> {
    let Expr::Function(function) = expr else { return None };
    let FunctionArguments::List(list) = &function.args else { return None };
    Some((generator_name(&function.name)?, list.args.clone()))
}

/// The call that gives an array of a generator's rows.
fn rows(name: &str, args: &[FunctionArg]) -> Result<Expr> {
    let args = args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr.clone()),
        other => Err(Error::unsupported(format!("the argument `{other}`")).at(other.span())),
    });
    Ok(call(
        &format!("rows of {}", name.trim_end_matches("_outer")),
        args.collect::<Result<Vec<_>>>()?,
    ))
}

fn factor(name: &str, args: Vec<FunctionArg>, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Function {
        lateral: true,
        name: Ident::new(name).into(),
        args,
        with_ordinality: false,
        alias,
    }
}

pub(super) fn spell_out(select: &mut Select) -> Result<()> {
    spell_out_items(select)?;
    for view in std::mem::take(&mut select.lateral_views) {
        let (mut name, args) = as_generator(&view.lateral_view).ok_or_else(|| {
            Error::statement(format!("LATERAL VIEW takes one of {}", GENERATORS.join(", ")))
                .at(view.lateral_view.span())
        })?;
        name += if view.outer && !name.ends_with("_outer") { "_outer" } else { "" };
        let named = alias(
            Ident::new(view.lateral_view_name.to_string().trim_matches('`')),
            view.lateral_col_alias,
        );
        select
            .from
            .push(TableWithJoins { relation: factor(&name, args, Some(named)), joins: Vec::new() });
    }

    let mut has_generator = false;
    for from in &mut select.from {
        for table in
            from.joins.iter_mut().map(|join| &mut join.relation).chain([&mut from.relation])
        {
            if let TableFactor::Table { name, args: Some(args), alias, .. } = table
                && let Some(name) = generator_name(name)
            {
                *table = factor(&name, args.args.clone(), alias.take());
            }
            has_generator |= matches!(table, TableFactor::Function { .. });
        }
    }
    if has_generator {
        select.from = Vec::from_iter(
            std::mem::take(&mut select.from).into_iter().map(nest_at_generators).reduce(
                |all, next| {
                    let relation = if next.joins.is_empty() { next.relation } else { nested(next) };
                    let join = Join {
                        relation,
                        global: false,
                        join_operator: JoinOperator::CrossJoin(JoinConstraint::None),
                    };
                    nest_at_generators(TableWithJoins { relation: nested(all), joins: vec![join] })
                },
            ),
        );
    }
    Ok(())
}

fn nested(from: TableWithJoins) -> TableFactor {
    TableFactor::NestedJoin { table_with_joins: Box::new(from), alias: None }
}

fn nest_at_generators(from: TableWithJoins) -> TableWithJoins {
    from.joins.into_iter().fold(
        TableWithJoins { relation: from.relation, joins: Vec::new() },
        |mut all, join| {
            let is_generator = matches!(join.relation, TableFactor::Function { .. });
            all.joins.push(join);
            if is_generator {
                TableWithJoins { relation: nested(all), joins: Vec::new() }
            } else {
                all
            }
        },
    )
}

/// DataFusion unnests an array once for all the items that name it.
fn spell_out_items(select: &mut Select) -> Result<()> {
    let (mut found, mut has_window) = (0, select.qualify.is_some());
    visit_level(
        &mut select.projection,
        |expr| has_window |= matches!(expr, Expr::Function(call) if call.over.is_some()),
        |_| {},
    );
    for item in std::mem::take(&mut select.projection) {
        let (expr, names) = match &item {
            SelectItem::UnnamedExpr(expr) => (Some(expr), Vec::new()),
            SelectItem::ExprWithAlias { expr, alias } => (Some(expr), vec![alias.clone()]),
            SelectItem::ExprWithAliases { expr, aliases } => (Some(expr), aliases.clone()),
            _ => (None, Vec::new()),
        };
        let Some((name, args)) = expr.and_then(as_generator) else {
            select.projection.push(item);
            continue;
        };
        found += 1;
        if found > 1 || has_window {
            return Err(Error::unsupported(
                "a generator beside a window or another generator (use LATERAL VIEW)",
            )
            .at(item.span()));
        }
        let names = if names.is_empty() {
            generator_columns(&name, args.len()).into_iter().map(Ident::new).collect()
        } else {
            names
        };
        let row = call(
            if name.ends_with("_outer") { "unnest_outer" } else { "unnest" },
            [rows(&name, &args)?],
        );
        select.projection.extend(names.iter().enumerate().map(|(position, name)| {
            SelectItem::ExprWithAlias {
                expr: call("column of row", [row.clone(), number(position), number(names.len())]),
                alias: name.clone(),
            }
        }));
    }
    Ok(())
}

/// `None` unless the table is a generator, or a join that ends in one.
pub(super) fn plan(
    table: &TableFactor,
    context: &mut dyn RelationPlannerContext,
    zone: &Arc<str>,
) -> Result<Option<LogicalPlan>> {
    let (input, generator) = match table {
        TableFactor::Function { .. } => (LogicalPlanBuilder::empty(true).build()?, table),
        TableFactor::NestedJoin { table_with_joins: from, alias: None }
            if let Some((last @ Join { relation: TableFactor::Function { .. }, .. }, others)) =
                from.joins.split_last() =>
        {
            use {JoinConstraint::None as Always, JoinOperator as Kind};
            if !matches!(
                last.join_operator,
                Kind::CrossJoin(Always) | Kind::Join(Always) | Kind::Inner(Always)
            ) {
                return Err(Error::unsupported("a join condition on a generator (use WHERE)")
                    .at(last.span()));
            }
            (
                context.plan(nested(TableWithJoins {
                    relation: from.relation.clone(),
                    joins: others.to_vec(),
                }))?,
                &last.relation,
            )
        }
        _ => return Ok(None),
    };
    let TableFactor::Function { name, args, alias, .. } = generator else { return Ok(None) };
    let name = generator_name(name)
        .ok_or_else(|| Error::unsupported(format!("LATERAL {name}")).at(name.span()))?;
    let rows = context.sql_to_expr(rows(&name, args)?, input.schema())?;

    let kept = Vec::from_iter(input.schema().columns().into_iter().map(PlanExpr::Column));
    let empty = if name.ends_with("_outer") {
        NullHandling::PreserveAndExpandEmpty
    } else {
        NullHandling::Drop
    };
    let unnested = LogicalPlanBuilder::from(input)
        .project(kept.iter().cloned().chain([rows.alias(ROWS)]))?
        .unnest_column_with_options(
            Column::from_name(ROWS),
            UnnestOptions::new().with_null_handling(empty),
        )?;

    let mut names = Vec::from_iter(
        alias.iter().flat_map(|alias| &alias.columns).map(|column| column.name.value.clone()),
    );
    if names.is_empty()
        && let DataType::Struct(fields) = ident(ROWS).get_type(unnested.schema())?
    {
        names.extend(fields.iter().map(|field| field.name().to_lowercase()));
    }
    let column_of_row = scalar_function("column of row", zone)
        .ok_or_else(|| Error::internal("a function is missing"))?;
    let table = alias
        .as_ref()
        .map(|alias| datafusion::common::TableReference::bare(alias.name.value.clone()));
    let generated = names.iter().zip(0_i64..).map(|(name, position)| {
        column_of_row
            .call(vec![ident(ROWS), lit(position), lit(names.len() as i64)])
            .alias_qualified(table.clone(), name)
    });
    Ok(Some(unnested.project(kept.into_iter().chain(generated))?.build()?))
}
