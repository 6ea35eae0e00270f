//! Turns operators and field access into calls of our functions.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::{Column, DFSchema, Result, TableReference};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawBinaryExpr, RawFieldAccessExpr,
};
use datafusion::logical_expr::{Expr, GetFieldAccess, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use crate::error::Error;
use crate::functions::scalar_function;

#[derive(Debug)]
pub(super) struct SparkExprPlanner {
    pub(super) zone: Arc<str>,
}

impl SparkExprPlanner {
    fn call(&self, name: &str, left: Expr, right: Expr) -> Result<Expr> {
        let function = scalar_function(name, &self.zone)
            .ok_or_else(|| Error::unsupported(format!("the operator {name}")))?;
        Ok(function.call(vec![left, right]))
    }
}

impl ExprPlanner for SparkExprPlanner {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        _: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let name = match &expr.op {
            BinaryOperator::And | BinaryOperator::Or => return Ok(PlannerResult::Original(expr)),
            BinaryOperator::StringConcat => "concat".to_owned(),
            BinaryOperator::BitwiseOr => "bit or".to_owned(),
            other => other.to_string().to_lowercase(),
        };
        self.call(&name, expr.left, expr.right).map(PlannerResult::Planned)
    }

    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        _: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        let key = match access.field_access {
            GetFieldAccess::NamedStructField { name } => lit(name),
            GetFieldAccess::ListIndex { key } => *key,
            GetFieldAccess::ListRange { .. } => {
                return Err(Error::unsupported("a range in brackets (use slice)").into());
            }
        };
        self.call("[]", access.expr, key).map(PlannerResult::Planned)
    }

    fn plan_compound_identifier(
        &self,
        field: &Field,
        qualifier: Option<&TableReference>,
        nested_names: &[String],
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let column = Expr::Column(Column::from((qualifier, field)));
        nested_names
            .iter()
            .try_fold(column, |parent, name| self.call("[]", parent, lit(name)))
            .map(PlannerResult::Planned)
    }
}
