//! Gives casts and comparisons Spark's meaning, before DataFusion's own coercion picks another.
//!
//! `day >= '2024-2-1'` reads the string as Spark reads a date, and `id = '2'` compares numbers.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Operator};
use datafusion::optimizer::AnalyzerRule;

use crate::functions::{float_extreme, spark_cast};
use crate::sql::is_string;

#[derive(Debug)]
pub(crate) struct SparkSemantics;

impl AnalyzerRule for SparkSemantics {
    fn name(&self) -> &str {
        "spark_semantics"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let zone: Arc<str> = config.execution.time_zone.as_deref().unwrap_or("UTC").into();
        let rewritten = plan.transform_up_with_subqueries(|node| {
            let typing = Typing { schema: merge_schema(&node.inputs()), zone: zone.clone() };
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr
                    .transform_up(|part| typing.rewrite(part))?
                    .update_data(|expr| name.restore(expr)))
            })
        })?;
        Ok(rewritten.data)
    }
}

struct Typing {
    schema: DFSchema,
    zone: Arc<str>,
}

impl Typing {
    fn rewrite(&self, mut expr: Expr) -> Result<Transformed<Expr>> {
        use Operator::*;
        match &mut expr {
            Expr::Cast(cast) => {
                expr = self.cast(std::mem::take(&mut cast.expr), cast.field.data_type(), false)?
            }
            Expr::TryCast(cast) => {
                expr = self.cast(std::mem::take(&mut cast.expr), cast.field.data_type(), true)?
            }
            Expr::BinaryExpr(binary)
                if matches!(
                    binary.op,
                    Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom
                ) =>
            {
                self.unify(vec![&mut binary.left, &mut binary.right])?;
            }
            Expr::Between(between) => {
                self.unify(vec![&mut between.expr, &mut between.low, &mut between.high])?
            }
            Expr::InList(test) => {
                self.unify([&mut *test.expr].into_iter().chain(&mut test.list).collect())?
            }
            Expr::AggregateFunction(call) => {
                if let [argument] = &call.params.args[..]
                    && argument.get_type(&self.schema)?.is_floating()
                    && let Some(function) = float_extreme(&call.func)
                {
                    call.func = function;
                }
            }
            _ => return Ok(Transformed::no(expr)),
        }
        Ok(Transformed::yes(expr))
    }

    fn cast(&self, expr: Expr, to: &DataType, or_null: bool) -> Result<Expr> {
        let from = expr.get_type(&self.schema)?;
        Ok(spark_cast(expr, &from, to, or_null))
    }

    /// Casts operands that are compared to the type in which Spark compares them.
    fn unify(&self, operands: Vec<&mut Expr>) -> Result<()> {
        let types = operands
            .iter()
            .map(|operand| operand.get_type(&self.schema))
            .collect::<Result<Vec<_>>>()?;
        if let Some(common) = self.common_type(&types) {
            for (operand, own) in operands.into_iter().zip(&types) {
                // Integers are left as they are, so that DataFusion can narrow the other side to them.
                if *own != common && !(own.is_integer() && common.is_integer()) {
                    *operand = spark_cast(std::mem::take(operand), own, &common, false);
                }
            }
        }
        Ok(())
    }

    /// `None` where DataFusion's choice is Spark's.
    fn common_type(&self, types: &[DataType]) -> Option<DataType> {
        use DataType::*;
        let has_string = types.iter().any(is_string);
        let others: Vec<&DataType> =
            types.iter().filter(|t| !is_string(t) && !t.is_null()).collect();
        let all = |test: fn(&DataType) -> bool| others.iter().all(|t| test(t));
        let any = |test: fn(&DataType) -> bool| others.iter().any(|t| test(t));
        if others.is_empty() || (!has_string && others.iter().all(|t| *t == others[0])) {
            None
        } else if all(|t| matches!(t, Date32 | Timestamp(..))) {
            let zone = any(|t| matches!(t, Timestamp(_, Some(_)))).then(|| self.zone.clone());
            Some(if all(|t| *t == Date32) {
                Date32
            } else {
                Timestamp(TimeUnit::Microsecond, zone)
            })
        } else if all(DataType::is_integer) {
            has_string.then_some(Int64)
        } else if all(DataType::is_numeric) {
            (has_string || any(DataType::is_floating)).then_some(Float64)
        } else {
            all(|t| *t == Boolean).then_some(Boolean)
        }
    }
}
