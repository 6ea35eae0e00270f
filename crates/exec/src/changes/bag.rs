//! Builds a plan whose columns go by position, a step at a time.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DFSchema, JoinConstraint, NullEquality, ScalarValue};
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Union, lit,
};
use limno_functions::Typed;
use limno_types::{Error, Result};

use crate::execution::Execution;
use crate::relation::Relation;
use crate::rules::has_plain_order;
use crate::rules::plans::{columns, filter, project};
use crate::staged::{Staged, StagedView};

/// So few keys are also spelled out in a filter, by which a scan can skip files.
const MOST_LISTED: usize = 1000;

/// Rows in no order, which may repeat.
#[derive(Clone)]
pub(crate) struct Bag<'a> {
    pub(crate) execution: &'a Execution,
    pub(crate) plan: LogicalPlan,
}

/// A bag that has been computed, for several queries to read.
#[derive(Clone)]
pub(crate) struct Held<'a> {
    pub(crate) rows: Bag<'a>,
    /// The same with a last column that numbers them from 0.
    pub(crate) numbered: Bag<'a>,
    pub(crate) count: usize,
}

impl<'a> Bag<'a> {
    pub(crate) fn new(execution: &'a Execution, plan: LogicalPlan) -> Self {
        Self { execution, plan }
    }

    pub(crate) fn columns(&self) -> Vec<Expr> {
        columns(&self.plan)
    }

    /// The last column, and those before it.
    pub(crate) fn split_last(&self) -> (Expr, Vec<Expr>) {
        let mut others = self.columns();
        (others.pop().unwrap_or_default(), others)
    }

    pub(crate) fn type_of(&self, value: &Expr) -> Result<DataType> {
        Ok(value.get_type(self.plan.schema())?)
    }

    pub(crate) fn null_like(&self, value: &Expr) -> Result<Expr> {
        Ok(lit(ScalarValue::try_new_null(&self.type_of(value)?)?))
    }

    /// Calls a function of the function table.
    pub(crate) fn call<const N: usize>(&self, name: &str, args: [Expr; N]) -> Result<Expr> {
        let args = args.into_iter().map(|value| Typed::of(value, self.plan.schema()));
        let dialect = self.execution.settings.dialect();
        Ok(limno_functions::apply(name, args.collect::<Result<_>>()?, &dialect)?.expr)
    }

    fn renamed(&self, values: impl IntoIterator<Item = Expr>) -> Vec<Expr> {
        let fresh = |value: Expr| value.unalias().alias(self.execution.namer.fresh("bag"));
        values.into_iter().map(fresh).collect()
    }

    pub(crate) fn select(&self, values: impl IntoIterator<Item = Expr>) -> Result<Self> {
        Ok(Self::new(self.execution, project(self.plan.clone(), self.renamed(values))?))
    }

    pub(crate) fn with(&self, more: impl IntoIterator<Item = Expr>) -> Result<Self> {
        self.select(self.columns().into_iter().chain(more))
    }

    /// Its first columns, as these types.
    pub(crate) fn cast(&self, types: &[DataType]) -> Result<Self> {
        let each = self.columns().into_iter().zip(types);
        let each = each.map(|(column, to)| column.cast_to(to, self.plan.schema()));
        self.select(each.collect::<Result<Vec<_>, _>>()?)
    }

    pub(crate) fn types(&self) -> Vec<DataType> {
        self.plan.schema().fields().iter().map(|field| field.data_type().clone()).collect()
    }

    pub(crate) fn filter(&self, condition: Expr) -> Result<Self> {
        Ok(Self::new(self.execution, filter(self.plan.clone(), [condition])?))
    }

    /// By its first columns. It gives those, and then the aggregates.
    pub(crate) fn group(&self, keys: usize, aggregates: Vec<Expr>) -> Result<Self> {
        let (input, keys) = (Arc::new(self.plan.clone()), self.columns()[..keys].to_vec());
        let groups = Aggregate::try_new(input, keys, self.renamed(aggregates))?;
        Ok(Self::new(self.execution, LogicalPlan::Aggregate(groups)))
    }

    pub(crate) fn distinct(&self) -> Result<Self> {
        match self.columns().len() {
            0 => Ok(Self::new(
                self.execution,
                LogicalPlanBuilder::from(self.with([lit(true)])?.plan)
                    .limit(0, Some(1))?
                    .build()?,
            )),
            all => self.group(all, Vec::new()),
        }
    }

    /// UNION ALL, with the first one's types. `None` if there is none.
    pub(crate) fn union(all: impl IntoIterator<Item = Self>) -> Result<Option<Self>> {
        let mut all = Vec::from_iter(all);
        let [first, _, ..] = &all[..] else { return Ok(all.pop()) };
        let (execution, types) = (first.execution, first.types());
        let field =
            |values: &DataType| Field::new(execution.namer.fresh("bag"), values.clone(), true);
        let schema =
            DFSchema::from_unqualified_fields(types.iter().map(field).collect(), [].into())?;
        let mut inputs = Vec::new();
        for bag in &all {
            let bag = bag.cast(&types)?;
            let named = bag.columns().into_iter().zip(schema.fields());
            inputs.push(project(bag.plan, named.map(|(it, field)| it.alias(field.name())))?.into());
        }
        Ok(Some(Self::new(execution, LogicalPlan::Union(Union { inputs, schema: schema.into() }))))
    }

    pub(crate) fn and(&self, other: Self) -> Result<Self> {
        Self::union([self.clone(), other])?.ok_or_else(|| Error::internal("a union is empty"))
    }

    /// Joins some values of its rows to the first columns of a smaller bag, whose columns come
    /// first. NULL matches NULL.
    pub(crate) fn join(&self, values: &[Expr], kind: JoinType, smaller: &Self) -> Result<Self> {
        let smaller = smaller.select(smaller.columns())?;
        let on = smaller.columns().into_iter().zip(values.iter().cloned()).collect();
        let (left, right) = (Arc::new(smaller.plan), Arc::new(self.plan.clone()));
        let (constraint, nulls) = (JoinConstraint::On, NullEquality::NullEqualsNull);
        let join = Join::try_new(left, right, on, None, kind, constraint, nulls, false)?;
        Ok(Self::new(self.execution, LogicalPlan::Join(join)))
    }

    /// Those in which some values are the first columns of one of the `keys`.
    pub(crate) async fn among(&self, values: &[Expr], keys: &Held<'a>) -> Result<Self> {
        match values {
            [] => Ok(self.clone()),
            _ => self.listing(values, keys).await?.join(values, JoinType::RightSemi, &keys.rows),
        }
    }

    /// At least those, by filters that can reach a scan.
    pub(crate) async fn listing(&self, values: &[Expr], keys: &Held<'_>) -> Result<Self> {
        let mut rows = self.clone();
        if (1..=MOST_LISTED).contains(&keys.count) {
            let listed = keys.rows.select(keys.rows.columns().into_iter().take(values.len()))?;
            let listed = self.execution.rows_of(listed.relation()).await?;
            for (value, known) in values.iter().zip(listed.columns()) {
                if has_plain_order(known.data_type()) && known.logical_null_count() == 0 {
                    let each =
                        (0..known.len()).map(|n| ScalarValue::try_from_array(known, n).map(lit));
                    rows =
                        rows.filter(value.clone().in_list(each.collect::<Result<_, _>>()?, false))?;
                }
            }
        }
        Ok(rows)
    }

    pub(crate) async fn held(&self) -> Result<Held<'a>> {
        let staged = Staged::read(self.execution, self.relation()).await?;
        let (count, is_sent) = (staged.rows(), self.execution.dispatcher.is_some());
        let view = StagedView { is_sent, ..StagedView::new(staged) };
        let numbered = Self::new(self.execution, view.relation()?.plan);
        Ok(Held { rows: numbered.select(numbered.split_last().1)?, numbered, count })
    }

    pub(crate) fn relation(&self) -> Relation {
        let names = self.plan.schema().fields().iter().map(|field| field.name().clone());
        Relation::new(self.plan.clone(), names.collect())
    }
}
