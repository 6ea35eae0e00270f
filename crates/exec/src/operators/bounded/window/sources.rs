//! The columns that window functions read, and how each is made from a batch of the input.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, concat, filter_record_batch, partition};
use arrow::datatypes::DataType;
use datafusion::physical_plan::PhysicalExpr;
use limno_types::Result;

pub(super) type Expression = Arc<dyn PhysicalExpr>;

#[derive(PartialEq)]
pub(super) enum Source {
    /// The input as it is.
    Rows,
    /// Whether each row starts a run of equal keys.
    Starts(Vec<Expression>),
    /// Whether a function sees each row.
    Seen(Operands),
    /// The values in the rows that it sees. Positions here count only those rows.
    Values(Operands),
}

#[derive(Clone, PartialEq)]
pub(super) struct Operands {
    pub(super) values: Vec<Expression>,
    pub(super) filter: Option<Expression>,
    pub(super) skips_nulls: bool,
}

impl Operands {
    pub(super) fn sees_every_row(&self) -> bool {
        self.filter.is_none() && !self.skips_nulls
    }
}

/// Computes an expression once for each batch, however many sources have it.
#[derive(Default)]
pub(super) struct Inflow {
    values: HashMap<Expression, ArrayRef>,
    /// Those of the batch before.
    earlier: Option<HashMap<Expression, ArrayRef>>,
}

impl Inflow {
    /// What a source has for a batch, which is not empty.
    pub(super) fn part(&mut self, input: &RecordBatch, source: &Source) -> Result<RecordBatch> {
        let flags = |flags| unnamed(vec![Arc::new(BooleanArray::new(flags, None))]);
        match source {
            Source::Rows => Ok(input.clone()),
            Source::Starts(keys) => flags(self.starts(input, keys)?),
            Source::Seen(operands) => flags(self.seen(input, operands)?),
            Source::Values(operands) => {
                let values = operands.values.iter().map(|value| self.value(input, value));
                let values = unnamed(values.collect::<Result<_>>()?)?;
                let seen = BooleanArray::new(self.seen(input, operands)?, None);
                Ok(filter_record_batch(&values, &seen)?)
            }
        }
    }

    pub(super) fn end_batch(&mut self) {
        self.earlier = Some(std::mem::take(&mut self.values));
    }

    fn value(&mut self, input: &RecordBatch, expression: &Expression) -> Result<ArrayRef> {
        if let Some(known) = self.values.get(expression) {
            return Ok(known.clone());
        }
        let values = expression.evaluate(input)?.into_array(input.num_rows())?;
        self.values.insert(expression.clone(), values.clone());
        Ok(values)
    }

    fn starts(&mut self, input: &RecordBatch, keys: &[Expression]) -> Result<BooleanBuffer> {
        let mut starts = BooleanBufferBuilder::new(input.num_rows());
        starts.append(self.earlier.is_none());
        starts.append_n(input.num_rows() - 1, false);
        for key in keys {
            let values = self.value(input, key)?;
            if let Some(earlier) = self.earlier.as_ref().and_then(|earlier| earlier.get(key)) {
                let seam = concat(&[&earlier.slice(earlier.len() - 1, 1), &values.slice(0, 1)])?;
                if partition(&[seam])?.len() > 1 {
                    starts.set_bit(0, true);
                }
            }
            for run in partition(&[values])?.ranges().iter().skip(1) {
                starts.set_bit(run.start, true);
            }
        }
        Ok(starts.finish())
    }

    fn seen(&mut self, input: &RecordBatch, operands: &Operands) -> Result<BooleanBuffer> {
        let mut seen = match &operands.filter {
            Some(filter) => {
                cast(&self.value(input, filter)?, &DataType::Boolean)?.as_boolean().values().clone()
            }
            None => BooleanBuffer::new_set(input.num_rows()),
        };
        let values = operands.values.iter().filter(|_| operands.skips_nulls);
        for value in values.chain(&operands.filter) {
            if let Some(nulls) = self.value(input, value)?.logical_nulls() {
                seen = &seen & nulls.inner();
            }
        }
        Ok(seen)
    }
}

fn unnamed(columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let columns = columns.into_iter().map(|column| ("", column, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// The column of a `Starts` or of a `Seen`.
pub(super) fn flags_of(batch: &RecordBatch) -> &BooleanBuffer {
    batch.column(0).as_boolean().values()
}
