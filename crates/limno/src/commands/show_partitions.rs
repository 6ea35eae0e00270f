//! SHOW PARTITIONS and SHOW LATEST PARTITION, as queries on `partitions(t)`.

use std::ops::ControlFlow;

use datafusion::logical_expr::{Expr as PlanExpr, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Ident, Value, visit_expressions};

use crate::catalog::Table;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::sql::{
    LATEST_PARTITION, Relation, ShowPartitions, and, binary, is_string, select_all, table_function,
};

pub(super) async fn plan(context: &Context, show: &ShowPartitions) -> Result<Relation> {
    let table = context.require_table(&show.table, "SHOW PARTITIONS").await?;
    let mut conditions = Vec::new();
    for (key, value) in &show.spec {
        conditions.extend(spec_condition(&table, key, value.as_ref())?);
    }
    let filter = and(conditions.into_iter().chain(show.filter.clone()));
    // The walk from the top can stop only if it sees the whole filter.
    let walks = show.latest && filter.as_ref().is_none_or(|filter| uses_only_keys(&table, filter));
    let function =
        table_function(if walks { LATEST_PARTITION } else { "partitions" }, show.table.clone());
    let all = context.plan_query(&select_all(function, filter)).await?;

    let key_count = table.schema().partition_columns.len();
    let shown: Vec<usize> =
        (0..key_count).chain(show.latest.then_some(all.names.len() - 1)).collect();
    let columns: Vec<PlanExpr> =
        all.plan.schema().columns().into_iter().map(PlanExpr::Column).collect();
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

fn spec_condition(table: &Table, key: &Ident, value: Option<&Expr>) -> Result<Option<Expr>> {
    let position = key_position(table, key).ok_or_else(|| {
        let keys = table
            .schema()
            .partition_columns
            .iter()
            .map(|&key| table.schema().columns[key].name.as_str());
        let keys = keys.collect::<Vec<_>>().join(", ");
        Error::statement(format!(
            "`{}` is not a partition column. The table is partitioned by ({keys})",
            key.value
        ))
        .at(key.span)
    })?;
    let column = Expr::Identifier(key.clone());
    let equals = |value| binary(column.clone(), BinaryOperator::Eq, value);
    Ok(value.map(|value| match value {
        Expr::Value(literal) => match &literal.value {
            Value::Null => Expr::IsNull(Box::new(column.clone())),
            Value::SingleQuotedString(text) if text == "__HIVE_DEFAULT_PARTITION__" => {
                Expr::IsNull(Box::new(column.clone()))
            }
            // A spec's value takes the type of its key, so `month = 01` names the string '01'.
            Value::Number(..) | Value::Boolean(_)
                if is_string(&table.schema().columns[position].data_type()) =>
            {
                equals(Expr::value(Value::SingleQuotedString(literal.to_string())))
            }
            _ => equals(value.clone()),
        },
        other => equals(other.clone()),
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
