//! Calls with OVER. Each becomes a step of the current block.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::functions_window as native;
use datafusion::logical_expr::expr::{
    AggregateFunction, NullTreatment, WindowFunction, WindowFunctionParams,
};
use datafusion::logical_expr::{Expr, ExprSchemable, WindowFrame, WindowFunctionDefinition, lit};
use limno_functions::{Typed, last_in_key, recomputed, row_key};
use limno_plan::{Call, Over, WindowSpec};
use limno_types::{Error, Result, class};

use super::aggregates::map_aggregates;
use crate::resolver::Resolver;
use crate::scope::{Clause, Work};

/// Those that exist only with OVER. Any aggregate may have one too.
pub const WINDOW_FUNCTIONS: [&str; 9] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "nth_value",
];

impl Resolver<'_> {
    pub(super) fn window(&mut self, call: &Call) -> Result<Typed> {
        let name = call.name.as_str();
        let Some(over) = &call.over else {
            let message = format!("`{name}` is a window function. Add OVER (ORDER BY …)");
            return Err(Error::of(class::WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE, message));
        };
        let clause = self.level.clause;
        if !clause.takes_windows || !self.level.parameters.is_empty() {
            let message = format!(
                "{} cannot have a window function. Compute `{name}` in a subquery, or use QUALIFY",
                clause.name
            );
            return Err(Error::of(class::UNSUPPORTED_EXPR_FOR_OPERATOR, message));
        }
        let spec = self.window_spec(over, 0)?;
        self.in_clause(
            Clause { name: "a window's argument", takes_windows: true, ..clause },
            |resolver| {
                let window = resolver.window_params(&spec)?;
                match WINDOW_FUNCTIONS.contains(&name) {
                    true => resolver.window_function(call, window),
                    false => resolver.windowed_aggregate(call, &window),
                }
            },
        )
    }

    /// `depth` counts the names that led here.
    fn window_spec(&self, over: &Over, depth: usize) -> Result<WindowSpec> {
        let name = match over {
            Over::Spec(spec) => return Ok(spec.clone()),
            Over::Named(name) => name,
        };
        let windows = &self.level.windows;
        match windows
            .iter()
            .find(|(known, _)| known.lower() == name.lower())
            .filter(|_| depth < windows.len())
        {
            Some((_, definition)) => self.window_spec(definition, depth + 1),
            None => {
                let message =
                    format!("the window `{}` is not defined in a WINDOW clause", name.value);
                Err(Error::of(class::MISSING_WINDOW_SPECIFICATION, message).at(name.span))
            }
        }
    }

    /// All of a call but its function and arguments.
    fn window_params(&mut self, spec: &WindowSpec) -> Result<WindowFunctionParams> {
        let mut keys = self.exprs(&spec.partitioning)?;
        // DataFusion cannot tell that rows are sorted by an expression that has a subquery.
        for (key, written) in keys.iter_mut().zip(&spec.partitioning) {
            if written.parts().any(limno_plan::Expr::is_subquery) {
                *key = self.step("key", Work::Value, key.clone());
            }
        }
        let mut partition_by =
            keys.into_iter().map(|key| self.partition_key(key)).collect::<Result<Vec<_>>>()?;
        partition_by.retain(|key| key.as_literal().is_none());
        let mut order_by = self.sort_keys(&spec.order)?;
        let window_frame = self.frame(spec.frame.as_deref(), &mut order_by)?;
        let (args, filter, null_treatment, distinct) = Default::default();
        Ok(WindowFunctionParams {
            args,
            partition_by,
            order_by,
            window_frame,
            filter,
            null_treatment,
            distinct,
        })
    }

    /// The column of a step that computes a call. Calls that are written alike share one.
    fn window_step(
        &mut self,
        fun: impl Into<WindowFunctionDefinition>,
        params: WindowFunctionParams,
    ) -> Result<Typed> {
        let fun = fun.into();
        let name = fun.name().to_owned();
        let call = Typed::of(Expr::from(WindowFunction { fun, params }), &self.ids)?;
        Ok(match self.level.steps.id_of(Work::Window, &call.expr) {
            Some(id) => call.with_expr(Expr::Column(id.clone())),
            None => self.step(&name, Work::Window, call),
        })
    }

    fn window_function(&mut self, call: &Call, mut window: WindowFunctionParams) -> Result<Typed> {
        let (name, args) = (call.name.as_str(), self.exprs(&call.args)?);
        if call.is_distinct || call.filter.is_some() || !call.order.is_empty() {
            return Err(Error::unsupported(format!("DISTINCT, FILTER or an order in `{name}`")));
        }
        window.null_treatment =
            (call.ignores_nulls == Some(true)).then_some(NullTreatment::IgnoreNulls);
        // These ignore their frame, and DataFusion has no RANGE frames over arrays and structs.
        if name != "nth_value" {
            window.window_frame = WindowFrame::new(Some(true));
        }
        let function = match (name, &args[..]) {
            ("row_number", []) => native::row_number::row_number_udwf(),
            // Spark ranks by the window's order, whatever the arguments.
            ("rank", _) => native::rank::rank_udwf(),
            ("dense_rank", _) => native::rank::dense_rank_udwf(),
            ("percent_rank", _) => native::rank::percent_rank_udwf(),
            ("cume_dist", []) => native::cume_dist::cume_dist_udwf(),
            ("ntile", [buckets]) => {
                window.args = vec![lit(self.whole_constant(name, buckets, 1)?)];
                native::ntile::ntile_udwf()
            }
            ("nth_value", [value, position]) => {
                window.args =
                    vec![value.expr.clone(), lit(self.whole_constant(name, position, 1)?)];
                let found = self.window_step(native::nth_value::nth_value_udwf(), window)?;
                return Ok(found.with_fields_of([value]).collated_as(&value.spark_type()));
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                return self.shifted(name, value, rest, window);
            }
            _ => {
                return Err(Error::of(
                    class::WRONG_NUM_ARGS,
                    format!("the number of arguments to `{name}` cannot be {}", args.len()),
                ));
            }
        };
        let value = Typed { is_nullable: false, ..self.window_step(function, window)? };
        if value.data_type.is_integer() {
            value.cast(&DataType::Int32, self.dialect())
        } else {
            Ok(value)
        }
    }

    fn whole_constant(&self, function: &str, value: &Typed, least: i64) -> Result<i64> {
        let folded = self.folded(value.clone())?.expr;
        match folded
            .as_literal()
            .filter(|number| number.data_type().is_integer())
            .map(|number| number.cast_to(&DataType::Int64))
        {
            Some(Ok(ScalarValue::Int64(Some(number)))) if number >= least => Ok(number),
            _ => {
                let what = if least > 0 { "a positive" } else { "an" };
                Err(Error::of(
                    class::NON_FOLDABLE_ARGUMENT,
                    format!("`{function}` counts by {what} integer that is constant. Write one"),
                ))
            }
        }
    }

    /// `lag` or `lead`. `rest` may have an offset, and then a default.
    fn shifted(
        &mut self,
        name: &str,
        value: &Typed,
        rest: &[Typed],
        window: WindowFunctionParams,
    ) -> Result<Typed> {
        let offset = rest
            .first()
            .map_or(Ok(1), |offset| self.whole_constant(name, offset, i32::MIN.into()))?;
        let function = if name == "lag" {
            native::lead_lag::lag_udwf()
        } else {
            native::lead_lag::lead_udwf()
        };
        let on = |args: Vec<Expr>| WindowFunctionParams { args, ..window.clone() };
        let collations = match rest.get(1) {
            Some(default) if value.is_collated() || default.is_collated() => {
                let default = default.clone().cast(&value.data_type, self.dialect())?;
                self.apply("coalesce", vec![value.clone(), default])?.spark_type()
            }
            _ => value.spark_type(),
        };
        let default = rest
            .get(1)
            .map(|default| {
                default.clone().without_collations().cast(&value.data_type, self.dialect())
            })
            .transpose()?;
        let found = match default {
            Some(default) if default.expr.as_literal().is_none() => {
                let found =
                    self.window_step(function.clone(), on(vec![value.expr.clone(), lit(offset)]))?;
                // The default is only for a row that is not there, and a value that is there may be NULL.
                let marker = match window.null_treatment {
                    Some(_) => found.clone(),
                    None => self.window_step(
                        function,
                        on(vec![value.expr.clone().is_null(), lit(offset)]),
                    )?,
                };
                self.apply("nvl2", vec![marker, found, default])?
            }
            default => {
                let args = [value.expr.clone(), lit(offset)]
                    .into_iter()
                    .chain(default.map(|default| default.expr));
                self.window_step(function, on(args.collect()))?
            }
        };
        Ok(found.with_fields_of([value]).collated_as(&collations))
    }

    fn windowed_aggregate(&mut self, call: &Call, window: &WindowFunctionParams) -> Result<Typed> {
        let value = self.expanded_aggregate(call)?;
        let expansion = self.summarized(value.expr.clone())?;
        let expr = map_aggregates(expansion, |native| self.over(native, window))?;
        Ok(value.with_expr(expr))
    }

    fn over(
        &mut self,
        AggregateFunction { func, params }: AggregateFunction,
        window: &WindowFunctionParams,
    ) -> Result<Expr> {
        let (filter, distinct, null_treatment) =
            (params.filter, params.distinct, params.null_treatment);
        let on = |args| WindowFunctionParams {
            args,
            filter: filter.clone(),
            distinct,
            null_treatment,
            ..window.clone()
        };
        let end = match func.name() {
            "first_value" => Some(native::nth_value::first_value_udwf()),
            "last_value" => Some(native::nth_value::last_value_udwf()),
            _ => None,
        };
        match (&params.args[..], &params.order_by[..], end) {
            (_, [], Some(end)) if filter.is_none() && !distinct => {
                Ok(self.window_step(end, on(params.args))?.expr)
            }
            // A window's aggregate has no order of its own, so the first value by an order rides on an extreme.
            ([value], [order], _) if func.name() == "first_value" => {
                let types = vec![order.expr.get_type(&self.ids)?, value.get_type(&self.ids)?];
                let key = row_key(vec![order.expr.clone(), value.clone()]);
                let extreme = self
                    .window_step(if order.asc { min_udaf() } else { max_udaf() }, on(vec![key]))?;
                Ok(last_in_key(extreme.expr, types).expr)
            }
            (args, [], _) => {
                let is_exact = matches!(func.name(), "count" | "min" | "max" | "sum")
                    && !args[0].get_type(&self.ids)?.is_floating();
                let subtracts = is_exact || window.window_frame.start_bound.is_unbounded();
                Ok(self
                    .window_step(if subtracts { func } else { recomputed(func) }, on(params.args))?
                    .expr)
            }
            _ => Err(Error::unsupported("an aggregate with an order of its own over a window")),
        }
    }
}
