//! A window's aggregate that collects values, together with what is then made of them.
//!
//! `listagg` is a kernel on such an array. Outside the window, it would get a copy of the array
//! for each row of the partition, and work on each copy.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use limno_types::Error;

#[derive(Clone, Debug, Eq)]
pub struct Summarized {
    pub collector: Arc<AggregateUDF>,
    /// Of one column, which has the collector's results.
    pub summary: Arc<dyn PhysicalExpr>,
    pub result: DataType,
}

impl PartialEq for Summarized {
    fn eq(&self, other: &Self) -> bool {
        self.collector == other.collector && self.summary.eq(&other.summary)
    }
}

impl Hash for Summarized {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.collector, &self.summary).hash(state);
    }
}

impl Summarized {
    pub fn summaries(&self, collected: ArrayRef) -> Result<ArrayRef> {
        let rows = RecordBatch::try_from_iter_with_nullable([("", collected, true)])?;
        self.summary.evaluate(&rows)?.into_array(rows.num_rows())
    }
}

impl AggregateUDFImpl for Summarized {
    fn name(&self) -> &str {
        self.collector.name()
    }

    fn signature(&self) -> &Signature {
        self.collector.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.collector.coerce_types(types)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let collector = AggregateExprBuilder::new(self.collector.clone(), args.exprs.to_vec())
            .schema(Arc::new(args.schema.clone()))
            .alias(args.name)
            .with_distinct(args.is_distinct);
        Ok(Box::new(Summary(collector.build()?.create_accumulator()?, self.clone())))
    }
}

#[derive(Debug)]
struct Summary(Box<dyn Accumulator>, Summarized);

impl Accumulator for Summary {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.1.summaries(self.0.evaluate()?.to_array()?)?, 0)
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Err(Error::internal("a window's frame was split among threads").into())
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }
}
