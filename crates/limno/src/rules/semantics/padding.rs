//! Trailing spaces do not count when a CHAR column is compared with a literal or with another.
//!
//! Spark pads both sides. Here both are trimmed, which also suits files from Hive, where the
//! padding is not stored.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::origin::{column_at, definition, origin};
use crate::functions::{is_stand_in, scalar_function};
use crate::scan::scanned_schema;

const COMPARISONS: [&str; 11] =
    ["=", "<>", "!=", "<", "<=", ">", ">=", "<=>", "is distinct from", "is between", "is in"];

pub(super) fn ignore(expr: Expr, inputs: &[&LogicalPlan], zone: &Arc<str>) -> Result<Expr> {
    let restated = expr.transform_up(|part| match part {
        Expr::ScalarFunction(call)
            if is_padded(&call, inputs)
                && let Some(trim) = scalar_function("rtrim", zone) =>
        {
            let trimmed = |own: Expr| match own {
                Expr::Literal(ref value, _) if value.is_null() => own,
                _ => trim.call(vec![own]),
            };
            Ok(Transformed::yes(call.func.call(call.args.into_iter().map(trimmed).collect())))
        }
        other => Ok(Transformed::no(other)),
    });
    restated.data()
}

fn is_padded(call: &ScalarFunction, inputs: &[&LogicalPlan]) -> bool {
    if !is_stand_in(&call.func) || !COMPARISONS.contains(&call.name()) {
        return false;
    }
    let (mut widths, mut texts) = (Vec::new(), Vec::new());
    for argument in &call.args {
        match argument {
            Expr::Column(own) if let Some(width) = width(own, inputs) => widths.push(width),
            Expr::Literal(value, _) if value.is_null() => {}
            Expr::Literal(value, _) if let Some(Some(text)) = value.try_as_str() => {
                texts.push(text)
            }
            _ => return false,
        }
    }
    match widths[..] {
        [] => false,
        // A literal that fills the column needs nothing, and statistics can then skip files.
        [width] => texts.iter().any(|text| text.chars().count() != width || text.ends_with(' ')),
        _ => true,
    }
}

/// That of the CHAR column of a table that `column` passes on unchanged.
fn width(column: &Column, inputs: &[&LogicalPlan]) -> Option<usize> {
    let (plan, position) = origin(column, inputs)?;
    let own = column_at(plan, position)?;
    match plan {
        LogicalPlan::TableScan(_) => {
            let schema = scanned_schema(plan)?;
            let own = schema.columns.iter().find(|each| each.name.to_lowercase() == own.name)?;
            own.declared_type.as_deref()?.strip_prefix("char(")?.strip_suffix(')')?.parse().ok()
        }
        LogicalPlan::Limit(_) => width(&own, &plan.inputs()),
        _ => {
            let passed = definition(plan, position)?.clone().unalias_nested().data;
            width(passed.try_as_col()?, &plan.inputs())
        }
    }
}
