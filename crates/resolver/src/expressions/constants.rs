//! Literals, and the expressions whose values the resolver itself needs.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::OptimizerConfig;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::PhysicalExpr;
use limno_exec::scan::{compile, evaluate};
use limno_functions::{Typed, is_constant};
use limno_plan::Literal;
use limno_types::{Error, Result, SparkType, class, quote_string};

use crate::resolver::{Resolver, with_stack};
use crate::scope::{Clause, Level, Scope};

/// Whether a value has a column or a subquery in it.
pub(crate) fn needs_rows(value: &Expr) -> bool {
    use Expr::{Column, Exists, InSubquery, OuterReferenceColumn, ScalarSubquery};
    let needs = |part: &Expr| {
        Ok(matches!(
            part,
            Column(_) | OuterReferenceColumn(..) | ScalarSubquery(_) | InSubquery(_) | Exists(_)
        ))
    };
    value.as_literal().is_none() && value.exists(needs).unwrap_or(true)
}

/// The ids of the columns to which the SELECT lists at the top of a plan give a constant.
pub(crate) fn constant_columns(plan: &LogicalPlan) -> HashSet<String> {
    match plan {
        LogicalPlan::Projection(list) => {
            let mut known = with_stack(|| constant_columns(&list.input));
            for (value, field) in list.expr.iter().zip(list.schema.fields()) {
                if value.column_refs().iter().all(|column| known.contains(&column.name)) {
                    known.insert(field.name().clone());
                }
            }
            known
        }
        LogicalPlan::SubqueryAlias(named) => with_stack(|| constant_columns(&named.input)),
        _ => HashSet::new(),
    }
}

impl Resolver<'_> {
    pub(super) fn literal(&self, literal: &Literal) -> Result<Typed> {
        Ok(match literal {
            Literal::Null => Typed::constant(ScalarValue::Null),
            Literal::Boolean(value) => Typed::constant(*value),
            Literal::TinyInt(value) => Typed::constant(*value).declared_as(SparkType::TinyInt),
            Literal::SmallInt(value) => Typed::constant(*value),
            Literal::Int(value) => Typed::constant(*value),
            Literal::BigInt(value) => Typed::constant(*value),
            Literal::Float(value) => Typed::constant(*value),
            Literal::Double(value) => Typed::constant(*value),
            Literal::Decimal { unscaled, digits, scale } => {
                Typed::constant(ScalarValue::Decimal128(Some(*unscaled), *digits, *scale))
            }
            Literal::String(text) => Typed::constant(text.as_str()),
            Literal::Binary(bytes) => Typed::constant(ScalarValue::Binary(Some(bytes.clone()))),
            Literal::Interval(amount, fields) => Typed::interval(*amount, *fields)?,
            Literal::Date(text) => self.typed_literal(text, SparkType::Date)?,
            Literal::Timestamp(text) => self.typed_literal(text, SparkType::Timestamp)?,
            Literal::TimestampNtz(text) => self.typed_literal(text, SparkType::TimestampNtz)?,
            Literal::Time(text) => self.typed_literal(text, SparkType::TIME)?,
        })
    }

    /// Bad text is an error whether or not ANSI mode is on.
    fn typed_literal(&self, text: &str, spark_type: SparkType) -> Result<Typed> {
        let value = Typed::constant(text).cast_as(&spark_type, self.dialect(), true)?;
        let value = self.folded(value)?;
        if !value.expr.as_literal().is_some_and(ScalarValue::is_null) {
            return Ok(value);
        }
        let example = if spark_type == SparkType::TIME { "23:59:01" } else { "2024-01-31" };
        let (text, name) = (quote_string(text), spark_type.to_string().to_uppercase());
        let message = format!("cannot cast {text} to {name}. Write one such as '{example}'");
        Err(Error::of(class::INVALID_TYPED_LITERAL, message))
    }

    /// The value of an expression that may read no row. `place` is where it stands.
    pub(crate) fn constant(
        &mut self,
        written: &limno_plan::Expr,
        place: &'static str,
    ) -> Result<ScalarValue> {
        let (value, _) = self
            .within(Level::over(Scope::default(), Clause::plain(place)), |resolver| {
                resolver.expr(written)
            })?;
        if !is_constant(&value.expr) && needs_rows(&value.expr) {
            let message = format!("{place} takes a constant, and `{written}` is not one");
            return Err(Error::of(class::NON_FOLDABLE_ARGUMENT, message).at(written.span));
        }
        self.evaluate(value)
    }

    /// The same value as a literal, if it is constant.
    pub(super) fn folded(&self, value: Typed) -> Result<Typed> {
        if !is_constant(&value.expr) {
            return Ok(value);
        }
        let literal = Typed::constant(self.evaluate(value.clone())?);
        Ok(Typed { declared: value.declared, strength: value.strength, ..literal })
    }

    /// For a value that [needs no rows](needs_rows).
    pub(crate) fn evaluate(&self, value: Typed) -> Result<ScalarValue> {
        if let Expr::Literal(literal, _) = value.expr {
            return Ok(literal);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let one_row =
            RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options)?;
        Ok(ScalarValue::try_from_array(&self.evaluate_on(value, &one_row)?, 0)?)
    }

    pub(crate) fn evaluate_on(&self, value: Typed, rows: &RecordBatch) -> Result<ArrayRef> {
        let values = evaluate(&self.compiled(value.expr, rows.schema())?, rows)?;
        Ok(arrow::compute::cast(&values, &value.data_type)?)
    }

    pub(super) fn compiled(
        &self,
        value: Expr,
        columns: SchemaRef,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        let (state, schema) = (self.environment.state, Arc::new(DFSchema::try_from(columns)?));
        // Some functions, such as `now` and `coalesce`, exist only to be simplified.
        let simplifier = ExprSimplifier::new(
            SimplifyContext::builder()
                .with_schema(schema.clone())
                .with_config_options(state.options())
                .with_query_execution_start_time(state.query_execution_start_time())
                .build(),
        );
        let restated = value.transform_up(|part| match part {
            Expr::ScalarFunction(ref call) if ["now", "coalesce"].contains(&call.name()) => {
                simplifier.simplify(simplifier.coerce(part, &schema)?).map(Transformed::yes)
            }
            other => Ok(Transformed::no(other)),
        })?;
        compile(state, restated.data, &schema)
    }
}
