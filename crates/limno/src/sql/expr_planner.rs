//! Operators and field access whose Spark meaning depends on the types of their operands.

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Column, DFSchema, Result, TableReference};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawBinaryExpr, RawFieldAccessExpr,
};
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::type_name;
use crate::error::Error;
use crate::functions::{divide, subscript};

#[derive(Debug)]
pub(crate) struct SparkExprPlanner;

impl ExprPlanner for SparkExprPlanner {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let is_plain_number = |operand: &Expr| {
            operand.get_type(schema).is_ok_and(|t| t.is_integer() || t.is_floating() || t.is_null())
        };
        if expr.op == BinaryOperator::Divide
            && is_plain_number(&expr.left)
            && is_plain_number(&expr.right)
        {
            return Ok(PlannerResult::Planned(divide(expr.left, expr.right)));
        }
        Ok(PlannerResult::Original(expr))
    }

    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        let data_type = access.expr.get_type(schema)?;
        Ok(PlannerResult::Planned(match (access.field_access, &data_type) {
            (GetFieldAccess::NamedStructField { name }, DataType::Struct(_)) => {
                field_of(access.expr, &data_type, &name.to_string())?.0
            }
            (GetFieldAccess::ListIndex { key }, DataType::List(_)) => subscript(access.expr, *key),
            (field_access, _) => {
                return Ok(PlannerResult::Original(RawFieldAccessExpr {
                    field_access,
                    expr: access.expr,
                }));
            }
        }))
    }

    fn plan_compound_identifier(
        &self,
        field: &Field,
        qualifier: Option<&TableReference>,
        nested_names: &[String],
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let column = (Expr::Column(Column::from((qualifier, field))), field.data_type().clone());
        let (expr, _) = nested_names
            .iter()
            .try_fold(column, |(expr, data_type), name| field_of(expr, &data_type, name))?;
        Ok(PlannerResult::Planned(expr))
    }
}

/// A struct's field, found whatever its case, and its type.
fn field_of(parent: Expr, data_type: &DataType, name: &str) -> Result<(Expr, DataType)> {
    let wanted = name.to_lowercase();
    if let DataType::Struct(fields) = data_type
        && let Some(field) = fields.iter().find(|field| field.name().to_lowercase() == wanted)
    {
        return Ok((get_field(parent, field.name().as_str()), field.data_type().clone()));
    }
    Err(Error::statement(format!("there is no field `{name}` in {}", type_name(data_type))).into())
}
