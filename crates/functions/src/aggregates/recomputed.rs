//! An aggregate over a sliding frame that is computed afresh for each row, as Spark computes it.
//!
//! DataFusion subtracts the rows that leave a frame. With floats that is inexact, and a NaN never
//! leaves; and many aggregates cannot subtract at all.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use limno_types::Error;

pub fn recomputed(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(Recomputed(function).into())
}

/// What [`recomputed`] was given, if it made this function.
pub fn inside_recomputed(function: &AggregateUDF) -> Option<&Arc<AggregateUDF>> {
    function.inner().downcast_ref().map(|Recomputed(inner)| inner)
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recomputed(pub(crate) Arc<AggregateUDF>);

impl AggregateUDFImpl for Recomputed {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        // `first` and `last` tell their type only by fields.
        let fields = types.iter().map(|values| Arc::new(Field::new("", values.clone(), true)));
        Ok(self.0.return_field(&Vec::from_iter(fields))?.data_type().clone())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let aggregate = AggregateExprBuilder::new(self.0.clone(), args.exprs.to_vec())
            .schema(Arc::new(args.schema.clone()))
            .alias(args.name)
            .with_distinct(args.is_distinct);
        Ok(Box::new(Frame { aggregate: aggregate.build()?, columns: Vec::new() }))
    }
}

#[derive(Debug)]
struct Frame {
    aggregate: AggregateFunctionExpr,
    columns: Vec<ArrayRef>,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, entering: &[ArrayRef]) -> Result<()> {
        let longer = self.columns.iter().zip(entering).map(|(held, more)| concat(&[held, more]));
        self.columns = if self.columns.is_empty() {
            entering.to_vec()
        } else {
            longer.collect::<Result<_, _>>()?
        };
        Ok(())
    }

    fn retract_batch(&mut self, leaving: &[ArrayRef]) -> Result<()> {
        for (held, gone) in self.columns.iter_mut().zip(leaving) {
            *held = held.slice(gone.len(), held.len() - gone.len());
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut fresh = self.aggregate.create_accumulator()?;
        if !self.columns.is_empty() {
            fresh.update_batch(&self.columns)?;
        }
        fresh.evaluate()
    }

    fn size(&self) -> usize {
        self.columns.iter().map(|column| column.get_array_memory_size()).sum()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Err(Error::internal("a window's frame was split among threads").into())
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }
}
