//! Keeps totals for each group, from which the result of a query with aggregates follows.
//!
//! Counts and exact sums are corrected by the rows that came and went. A group is read again from its
//! sources if it loses its least or greatest value, or an addend of a float, which cannot be taken out
//! exactly.

use arrow::datatypes::DataType::{self, Decimal128, Decimal256, Float64};
use datafusion::functions_aggregate::count::count;
use datafusion::functions_aggregate::min_max::{max, min};
use datafusion::functions_aggregate::sum::sum;
use datafusion::logical_expr::utils::disjunction;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, cast, lit, when};
use limno_delta::FieldType;
use limno_index::{Column, ColumnType};
use limno_types::Result;

use super::linear::follow;
use super::{Change, Method, replaced};
use crate::changes::{Bag, Signed};
use crate::execution::Execution;
use crate::relation::Relation;
use crate::rules::plans::{named_as, project};

pub struct Groups {
    query: LogicalPlan,
    /// How far down the query the aggregate is.
    depth: usize,
    aggregate: Aggregate,
    /// Each with its value in a row of the input. The last counts the rows.
    totals: Vec<(Total, Expr)>,
    /// For each of the aggregate's functions.
    results: Vec<Derived>,
    /// The keys, and then the totals.
    pub columns: Vec<Column>,
    types: Vec<DataType>,
}

#[derive(Clone, Copy, PartialEq)]
enum Total {
    Count,
    ExactSum,
    FloatSum,
    Least,
    Greatest,
}

/// By the positions of totals.
enum Derived {
    Itself(usize),
    Sum { sum: usize, count: usize },
    Mean { sum: usize, count: usize },
}

impl Total {
    fn of(self, values: Expr) -> Expr {
        match self {
            Self::Count => count(values),
            _ => self.of_totals(values),
        }
    }

    fn of_totals(self, totals: Expr) -> Expr {
        match self {
            Self::Count | Self::ExactSum | Self::FloatSum => sum(totals),
            Self::Least => min(totals),
            Self::Greatest => max(totals),
        }
    }

    /// For one that rows cannot be taken out of: what is kept of the values that went.
    fn loss(self) -> Option<Self> {
        match self {
            Self::Count | Self::ExactSum => None,
            Self::FloatSum | Self::Least => Some(Self::Least),
            Self::Greatest => Some(Self::Greatest),
        }
    }
}

impl Groups {
    pub(super) fn of(query: &LogicalPlan, depth: usize, aggregate: &Aggregate) -> Result<Method> {
        if aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
            return Ok(Method::Recompute("the query has ROLLUP, CUBE or GROUPING SETS"));
        }
        let (query, aggregate) = (query.clone(), aggregate.clone());
        let (totals, results, columns, types) = Default::default();
        let mut groups = Self { query, depth, aggregate, totals, results, columns, types };
        for call in groups.aggregate.aggr_expr.clone() {
            let Some(result) = groups.derive(call.unalias())? else {
                return Ok(Method::Recompute(
                    "the query has an aggregate other than count, sum, avg, min and max, or one with DISTINCT",
                ));
            };
            groups.results.push(result);
        }
        groups.totals.push((Total::Count, lit(1)));
        let totals = groups.totals.iter().map(|(total, value)| total.of(value.clone()));
        let all = groups.aggregate.group_expr.iter().cloned().chain(totals);
        let schema = groups.aggregate.input.schema();
        groups.types = all.map(|value| value.get_type(schema)).collect::<Result<_, _>>()?;
        let columns = groups.types.iter().enumerate().map(|(n, of)| column(&format!("c{n}"), of));
        Ok(match columns.collect() {
            Some(columns) => Method::Groups(Self { columns, ..groups }),
            None => Method::Recompute("a key or an aggregate has a type that cannot be stored"),
        })
    }

    fn derive(&mut self, call: Expr) -> Result<Option<Derived>> {
        let Expr::AggregateFunction(call) = call else { return Ok(None) };
        let (params, schema) = (call.params, self.aggregate.input.schema().clone());
        let ([value], false, []) = (&params.args[..], params.distinct, &params.order_by[..]) else {
            return Ok(None);
        };
        // A mean of whole numbers is kept exact, so that rows can be taken out of it.
        let (is_whole, value) = match value.clone().unalias() {
            Expr::Cast(to)
                if call.func.name() == "avg" && to.expr.get_type(&schema)?.is_integer() =>
            {
                (true, cast(*to.expr, Decimal128(38, 0)))
            }
            value => (false, value),
        };
        let is_exact =
            is_whole || matches!(value.get_type(&schema)?, Decimal128(..) | Decimal256(..));
        let value = match params.filter {
            Some(condition) => when(*condition, value).end()?,
            None => value,
        };
        let mut keep = |total| {
            self.totals.push((total, value.clone()));
            self.totals.len() - 1
        };
        let adding = if is_exact { Total::ExactSum } else { Total::FloatSum };
        Ok(Some(match call.func.name() {
            "count" => Derived::Itself(keep(Total::Count)),
            "min" => Derived::Itself(keep(Total::Least)),
            "max" => Derived::Itself(keep(Total::Greatest)),
            "sum" => Derived::Sum { sum: keep(adding), count: keep(Total::Count) },
            "avg" => Derived::Mean { sum: keep(adding), count: keep(Total::Count) },
            _ => return Ok(None),
        }))
    }

    pub(super) fn input(&self) -> &LogicalPlan {
        &self.aggregate.input
    }

    /// Tells its totals from those that another release may keep for the same query.
    pub fn layout(&self) -> String {
        let kinds = Vec::from_iter(self.totals.iter().map(|(total, _)| *total as u8));
        let types = Vec::from_iter(self.types.iter().map(limno_types::type_name));
        format!("{kinds:?} {}", types.join(" "))
    }

    fn keys(&self) -> usize {
        self.aggregate.group_expr.len()
    }

    /// The keys, and then the value for each total.
    fn values<'a>(&self, input: Bag<'a>) -> Result<Bag<'a>> {
        let values = self.totals.iter().map(|(_, value)| value);
        input.select(self.aggregate.group_expr.iter().chain(values).cloned())
    }

    fn totals_of<'a>(&self, input: Bag<'a>) -> Result<Bag<'a>> {
        let values = self.values(input)?;
        let each = self.totals.iter().zip(values.columns().split_off(self.keys()));
        let each = each.map(|((total, given), column)| match given {
            Expr::Literal(..) => total.of(given.clone()),
            _ => total.of(column),
        });
        values.group(self.keys(), each.collect())
    }

    /// The totals, from all of the sources' rows.
    pub async fn computed(&self, execution: &Execution) -> Result<Relation> {
        let totals = self.totals_of(Bag::new(execution, self.input().clone()))?;
        Ok(totals.held().await?.rows.relation())
    }

    /// The new totals, and the number of groups that were read again. The `old` have the `columns`.
    pub async fn updated(
        &self,
        execution: &Execution,
        changes: &[Change],
        old: Relation,
    ) -> Result<(Relation, usize)> {
        let (old, keys) = (Bag::new(execution, old.plan).cast(&self.types)?, self.keys());
        let change = follow(execution, self.input(), changes)?;
        let mut kinds = Vec::from_iter(self.totals.iter().map(|(total, _)| *total));
        let all = match change {
            Signed { came: Some(came), gone: None } => old.and(self.totals_of(came)?)?,
            change => match change.map(|rows| self.values(rows))?.net()? {
                None => old,
                Some(net) => {
                    let differences = self.differences(net)?;
                    kinds.extend(kinds.clone().into_iter().filter_map(Total::loss));
                    let losses = differences.columns().split_off(self.types.len());
                    let none = losses.iter().map(|loss| differences.null_like(loss));
                    old.with(none.collect::<Result<Vec<_>>>()?)?.and(differences)?
                }
            },
        };
        let each = kinds.iter().zip(all.columns().split_off(keys));
        let mut merged = all.group(keys, each.map(|(total, it)| total.of_totals(it)).collect())?;
        if keys > 0 {
            merged =
                merged.filter(merged.columns()[self.types.len() - 1].clone().gt(lit(0_i64)))?;
        }
        let merged = merged.held().await?.rows;
        let Some(is_doubtful) = self.doubt(&merged) else {
            return Ok((merged.cast(&self.types)?.relation(), 0));
        };
        let sure = merged.filter(is_doubtful.clone().is_not_true())?.cast(&self.types)?;
        let doubtful = merged.filter(is_doubtful)?.cast(&self.types)?.held().await?;
        if doubtful.count == 0 {
            return Ok((sure.relation(), 0));
        }
        let keys = Vec::from_iter(self.aggregate.group_expr.iter().cloned().map(Expr::unalias));
        let rows = Bag::new(execution, self.input().clone()).among(&keys, &doubtful).await?;
        Ok((sure.and(self.totals_of(rows)?)?.held().await?.rows.relation(), doubtful.count))
    }

    /// From weighted values: the keys, what to add to each total, and then the losses.
    fn differences<'a>(&self, net: Bag<'a>) -> Result<Bag<'a>> {
        let ((weight, values), zero) = (net.split_last(), || lit(0_i64));
        let (mut gains, mut losses) = (Vec::new(), Vec::new());
        for ((total, _), value) in self.totals.iter().zip(&values[self.keys()..]) {
            let (value, weight) = (value.clone(), weight.clone());
            let (came, went) = (weight.clone().gt(zero()), weight.clone().lt(zero()));
            losses.extend(total.loss().map(|loss| Ok(loss.of(when(went, value.clone()).end()?))));
            gains.push(total.of_totals(match total {
                Total::Count => when(value.is_not_null(), weight).otherwise(zero())?,
                Total::ExactSum => match net.type_of(&value)? {
                    Decimal256(..) => value * cast(weight, Decimal256(20, 0)),
                    _ => value * cast(weight, Decimal128(20, 0)),
                },
                Total::FloatSum => when(came, value * cast(weight, Float64)).end()?,
                Total::Least | Total::Greatest => when(came, value).end()?,
            }));
        }
        net.group(self.keys(), gains.into_iter().map(Ok).chain(losses).collect::<Result<_>>()?)
    }

    /// Whether a group's losses leave one of its totals unknown. `None` if there are no losses.
    fn doubt(&self, merged: &Bag) -> Option<Expr> {
        let (mut totals, kinds) = (merged.columns(), self.totals.iter().map(|(total, _)| *total));
        let losses = totals.split_off(self.types.len());
        let at_risk =
            kinds.zip(totals.split_off(self.keys())).filter(|(it, _)| it.loss().is_some());
        disjunction(at_risk.zip(losses).map(|((total, kept), lost)| match total {
            Total::Least => lost.lt_eq(kept),
            Total::Greatest => lost.gt_eq(kept),
            _ => lost.is_not_null(),
        }))
    }

    /// The query's rows, from the totals.
    pub fn result(&self, execution: &Execution, totals: &Relation) -> Result<LogicalPlan> {
        let totals = Bag::new(execution, totals.plan.clone());
        let mut values = totals.columns();
        let kept = values.split_off(self.keys());
        let unless_empty =
            |count: usize, value| when(kept[count].clone().gt(lit(0_i64)), value).end();
        let as_double = |position: usize| cast(kept[position].clone(), Float64);
        for result in &self.results {
            values.push(match *result {
                Derived::Itself(total) => kept[total].clone(),
                Derived::Sum { sum, count } => unless_empty(count, kept[sum].clone())?,
                Derived::Mean { sum, count } => {
                    unless_empty(count, as_double(sum) / as_double(count))?
                }
            });
        }
        let schema = &self.aggregate.schema;
        let types = Vec::from_iter(schema.fields().iter().map(|field| field.data_type().clone()));
        let groups = totals.select(values)?.cast(&types)?;
        let named = named_as(schema, groups.columns());
        replaced(&self.query, self.depth, project(groups.plan, named)?)
    }
}

/// `None` for a type that a Parquet file would not give back.
fn column(name: &str, data_type: &DataType) -> Option<Column> {
    let column_type = match data_type {
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| column(field.name(), field.data_type()));
            ColumnType::Struct(fields.collect::<Option<_>>()?)
        }
        DataType::List(item) => {
            ColumnType::Array(column(name, item.data_type())?.column_type.into())
        }
        DataType::Utf8View => ColumnType::Primitive(DataType::Utf8),
        DataType::Null | DataType::Interval(_) | DataType::Duration(_) | DataType::Map(..) => {
            return None;
        }
        Decimal256(..) => ColumnType::Primitive(data_type.clone()),
        plain => FieldType::from_arrow(plain).map(|_| ColumnType::Primitive(plain.clone()))?,
    };
    Some(Column::new(name, column_type))
}
