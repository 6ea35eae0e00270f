//! Makes DataFusion's accumulators for a table, which may have keys or just one group.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_null_array};
use arrow::compute::filter;
use arrow::datatypes::SchemaRef;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use datafusion::physical_expr::GroupsAccumulatorAdapter;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};

use super::ordered::accumulator_of;

/// One of an operator's aggregates.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) function: Arc<AggregateFunctionExpr>,
    /// That of the rows which its arguments are computed from.
    pub(super) input: SchemaRef,
    pub(super) is_grouped: bool,
}

impl Call {
    pub(super) fn accumulator(&self) -> Result<Box<dyn GroupsAccumulator>> {
        let function = self.function.clone();
        if !self.is_grouped {
            Ok(Box::new(OneGroup(accumulator_of(&function)?)))
        } else if function.groups_accumulator_supported() {
            function.create_groups_accumulator()
        } else {
            Ok(Box::new(GroupsAccumulatorAdapter::new(move || accumulator_of(&function))))
        }
    }

    /// One with so many `groups`, which may stay without a row. An accumulator takes it that each
    /// group has a value, until it meets a filter.
    pub(super) fn blank_accumulator(&self, groups: usize) -> Result<Box<dyn GroupsAccumulator>> {
        let orders = self.function.order_bys().iter().map(|order| order.expr.clone());
        let arguments = self.function.expressions().into_iter().chain(orders);
        let nulls =
            arguments.map(|argument| Ok(new_null_array(&argument.data_type(&self.input)?, 1)));
        let (nulls, mut blank) = (nulls.collect::<Result<Vec<_>>>()?, self.accumulator()?);
        blank.update_batch(&nulls, &[0], Some(&BooleanArray::from(vec![false])), groups)?;
        Ok(blank)
    }

    pub(super) fn without_distinct(&self) -> Result<Self> {
        let (function, arguments) = (self.function.fun().clone(), self.function.expressions());
        let plain = AggregateExprBuilder::new(function.into(), arguments)
            .schema(self.input.clone())
            .alias(self.function.name());
        Ok(Self { function: plain.build()?.into(), ..self.clone() })
    }
}

/// It takes a whole array at once, which is faster than looking up each row's group.
struct OneGroup(Box<dyn Accumulator>);

impl GroupsAccumulator for OneGroup {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        _: &[usize],
        kept: Option<&BooleanArray>,
        _: usize,
    ) -> Result<()> {
        let Some(kept) = kept else { return self.0.update_batch(arguments) };
        let arguments = arguments.iter().map(|values| filter(values, kept));
        self.0.update_batch(&arguments.collect::<Result<Vec<_>, _>>()?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], _: &[usize], _: usize) -> Result<()> {
        self.0.merge_batch(states)
    }

    fn evaluate(&mut self, _: EmitTo) -> Result<ArrayRef> {
        self.0.evaluate()?.to_array()
    }

    fn state(&mut self, _: EmitTo) -> Result<Vec<ArrayRef>> {
        self.0.state()?.iter().map(ScalarValue::to_array).collect()
    }

    fn convert_to_state(&self, _: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        internal_err!("the rows of one group were each taken for a state")
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
