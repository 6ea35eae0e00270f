//! Moves what an aggregate makes of its collected values into its window, to run once for each frame.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Expr, ExprSchemable, ident, lit};
use limno_functions::Summarized;
use limno_types::Result;

use super::aggregates::map_aggregates;
use super::constants::needs_rows;
use crate::resolver::Resolver;

const COLLECTED: &str = "collected";

impl Resolver<'_> {
    /// An aggregate's expansion as one call, if it depends on just one array. Otherwise it stays as it is.
    pub(super) fn summarized(&self, expansion: Expr) -> Result<Expr> {
        let mut calls = Vec::new();
        let rest = map_aggregates(expansion.clone(), |call| {
            calls.push(call);
            Ok(lit(ScalarValue::Null))
        })?;
        let [call] = &calls[..] else { return Ok(expansion) };
        let collected = Expr::AggregateFunction(call.clone()).get_type(&self.ids)?;
        let collects = matches!(collected, DataType::List(_)) && call.func.name() == "array_agg";
        if !collects || needs_rows(&rest) {
            return Ok(expansion);
        }
        let schema = Arc::new(Schema::new(vec![Field::new(COLLECTED, collected, true)]));
        let summary = map_aggregates(expansion, |_| Ok(ident(COLLECTED)))?;
        let summary = self.compiled(summary, schema.clone())?;
        let (collector, result) = (call.func.clone(), summary.data_type(&schema)?);
        let func = Arc::new(Summarized { collector, summary, result }.into());
        Ok(Expr::AggregateFunction(AggregateFunction { func, params: call.params.clone() }))
    }
}
