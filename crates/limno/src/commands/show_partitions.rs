//! SHOW PARTITIONS and SHOW LATEST PARTITION, as queries on `partitions(t)`.

use std::ops::ControlFlow;

use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Ident, Value, visit_expressions};
use limno_index::{Column, HIVE_NULL};

use crate::catalog::Table;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::sql::{
    LATEST_PARTITION, LISTED_PARTITIONS, Relation, ShowPartitions, and, binary, select_all, string,
    table_function,
};

pub(super) async fn plan(context: &Context, show: &ShowPartitions) -> Result<Relation> {
    let table = context.require_table(&show.table, "SHOW PARTITIONS").await?;
    let mut conditions = Vec::new();
    for (key, value) in &show.spec {
        conditions.extend(spec_condition(&table, key, value.as_ref())?);
    }
    let filter = and(conditions.into_iter().chain(show.filter.clone()));
    // The walk from the top can stop only if it sees the whole filter.
    let function = match filter.as_ref().is_none_or(|filter| uses_only_keys(&table, filter)) {
        true if show.latest => LATEST_PARTITION,
        true if table.hive.as_ref().is_some_and(|own| own.registry().is_some()) => {
            LISTED_PARTITIONS
        }
        _ => "partitions",
    };
    let function = table_function(function, show.table.clone());
    let all = context.plan_query(&select_all(function, filter)).await?;

    let key_count = table.schema().partition_columns.len();
    let shown: Vec<usize> =
        (0..key_count).chain(show.latest.then_some(all.names.len() - 1)).collect();
    let columns = all.columns();
    // NULL is the lowest value, whichever way the keys are sorted.
    let order = columns[..key_count].iter().map(|key| key.clone().sort(!show.latest, !show.latest));
    let plan = LogicalPlanBuilder::from(all.plan.clone())
        .project(shown.iter().map(|&column| columns[column].clone()))?
        .sort_with_limit(order, show.latest.then_some(1))?
        .build()?;
    Ok(Relation { plan, names: shown.iter().map(|&column| all.names[column].clone()).collect() })
}

fn key_position(table: &Table, name: &Ident) -> Option<usize> {
    table.column(&name.value.to_lowercase()).filter(|&column| table.schema().is_partition(column))
}

/// The position of the column that a PARTITION clause names.
pub(crate) fn partition_key(table: &Table, key: &Ident) -> Result<usize> {
    key_position(table, key).ok_or_else(|| {
        let schema = table.schema();
        let keys = schema.keys().map(|key| key.name.as_str());
        let keys = keys.collect::<Vec<_>>().join(", ");
        Error::statement(format!(
            "`{}` is not a partition column. The table is partitioned by ({keys})",
            key.value
        ))
        .at(key.span)
    })
}

/// What a value in a PARTITION clause stands for. `None` is the NULL partition.
pub(crate) fn spec_value(key: &Column, value: &Expr) -> Option<Expr> {
    let Expr::Value(literal) = value else { return Some(value.clone()) };
    match &literal.value {
        Value::Null => None,
        Value::SingleQuotedString(text) if text == HIVE_NULL || text.is_empty() => None,
        // It takes the type of its key, so `month = 01` names the string '01'.
        Value::Number(..) | Value::Boolean(_) if key.data_type().is_string() => {
            Some(string(literal.to_string()))
        }
        _ => Some(value.clone()),
    }
}

fn spec_condition(table: &Table, key: &Ident, value: Option<&Expr>) -> Result<Option<Expr>> {
    let (own, column) =
        (&table.schema().columns[partition_key(table, key)?], Expr::Identifier(key.clone()));
    Ok(value.map(|value| match spec_value(own, value) {
        Some(value) => binary(column, BinaryOperator::Eq, value),
        None => Expr::IsNull(Box::new(column)),
    }))
}

fn uses_only_keys(table: &Table, filter: &Expr) -> bool {
    let found = visit_expressions(filter, |expr| match expr {
        Expr::Identifier(name) if key_position(table, name).is_none() => ControlFlow::Break(()),
        Expr::CompoundIdentifier(_)
        | Expr::Subquery(_)
        | Expr::InSubquery { .. }
        | Expr::Exists { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    found.is_continue()
}
