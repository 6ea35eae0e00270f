//! The aggregates that need all the values of a group, so that their state is a list of those.
//!
//! Two states are merged by joining their lists. An operator can therefore hold the values as it
//! likes, and on disk if they are many. The accumulator here serves windows and sorted input.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::compute::{concat, filter, is_not_null};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Expr, Signature, Volatility};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use limno_types::SparkType;
use serde::{Deserialize, Serialize};

use super::commonest::Commonest;
use super::distinct::{Deduplicating, deduplicating};
use super::ranks::Percentiles;
use crate::Typed;

/// What becomes of a group's values. All of these leave out NULLs.
#[derive(Clone, Debug)]
pub enum Gathering {
    /// They are the result.
    List,
    Summary(Summary),
    /// Each is given once to the same function without DISTINCT.
    Distinct,
}

/// A few bytes about any number of values, for a kernel to finish.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Summary {
    Percentiles(Percentiles),
    Commonest(Commonest),
}

impl Gathering {
    /// `None` for an aggregate that has another kind of state.
    pub fn of(call: &AggregateFunctionExpr) -> Option<Self> {
        let wrapped = call.fun().inner().downcast_ref::<Deduplicating>();
        let function = wrapped.map_or(call.fun(), |Deduplicating(inner)| &**inner);
        if let Some(Summarizing { summary, .. }) = function.inner().downcast_ref() {
            return Some(Self::Summary(summary.clone()));
        }
        match function.name() {
            _ if !call.order_bys().is_empty() => None,
            _ if call.is_distinct() && has_empty_struct(call) => None,
            "array_agg" => Some(Self::List),
            name => (call.is_distinct() && (wrapped.is_some() || ["count", "sum"].contains(&name)))
                .then_some(Self::Distinct),
        }
    }
}

/// DataFusion's table of groups cannot give one back, so such values stay with its own accumulator.
fn has_empty_struct(call: &AggregateFunctionExpr) -> bool {
    let is_empty =
        |part: &SparkType| matches!(part, SparkType::Struct(fields) if fields.is_empty());
    call.state_fields()
        .iter()
        .flatten()
        .any(|state| SparkType::of(state.data_type()).has(&is_empty))
}

impl Summary {
    pub(super) fn of(self, value: Expr) -> Typed {
        let data_type = self.data_type();
        Typed::new(
            deduplicating(Arc::new(Summarizing::new(self).into())).call(vec![value]),
            data_type,
        )
    }

    /// One for each group, whose `values` lie between two neighbours in `bounds`.
    pub fn of_groups(&self, values: ArrayRef, bounds: &[usize]) -> limno_types::Result<ArrayRef> {
        match self {
            Self::Percentiles(percentiles) => percentiles.of_groups(values, bounds),
            Self::Commonest(commonest) => commonest.of_groups(values.as_binary(), bounds),
        }
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Percentiles(_) => DataType::LargeBinary,
            Self::Commonest(_) => DataType::Binary,
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Summarizing {
    pub(crate) summary: Summary,
    signature: Signature,
}

impl Summarizing {
    pub(crate) fn new(summary: Summary) -> Self {
        Self { summary, signature: Signature::any(1, Volatility::Immutable) }
    }
}

impl AggregateUDFImpl for Summarizing {
    fn name(&self) -> &str {
        match self.summary {
            Summary::Percentiles(_) => "ranked_values",
            Summary::Commonest(_) => "commonest",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.summary.data_type())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = DataType::new_list(args.input_fields[0].data_type().clone(), true);
        Ok(vec![Field::new(format!("{}[values]", args.name), values, true).into()])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let values = vec![new_empty_array(args.expr_fields[0].data_type())];
        Ok(Box::new(Values { summary: self.summary.clone(), values, bytes: 0 }))
    }
}

#[derive(Debug)]
struct Values {
    summary: Summary,
    /// At least one array.
    values: Vec<ArrayRef>,
    bytes: usize,
}

impl Values {
    /// A running window asks after each row, so the arrays stay joined.
    fn joined(&mut self) -> Result<ArrayRef> {
        let all = concat(&Vec::from_iter(self.values.iter().map(|some| &**some)))?;
        (self.values, self.bytes) = (vec![all.clone()], all.get_array_memory_size());
        Ok(all)
    }
}

impl Accumulator for Values {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        let present = filter(&args[0], &is_not_null(&args[0])?)?;
        self.bytes += present.to_data().get_slice_memory_size()?;
        self.values.push(present);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let mut lists = states[0].as_list::<i32>().iter().flatten();
        lists.try_for_each(|values| self.update_batch(&[values]))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![SingleRowListArrayBuilder::new(self.joined()?).build_list_scalar()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let values = self.joined()?;
        let bounds = [0, values.len()];
        ScalarValue::try_from_array(&self.summary.of_groups(values, &bounds)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.values.capacity() * size_of::<ArrayRef>() + self.bytes
    }
}
