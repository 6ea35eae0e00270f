//! Learns which values a join's key can have, in bounded memory: each of them while they fit, and
//! otherwise their range.

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, new_empty_array};
use arrow::compute::kernels::cmp::neq;
use arrow::compute::{concat, filter, is_not_null, sort};
use arrow::datatypes::DataType;
use datafusion::common::{NullEquality, ScalarValue};
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::{Accumulator, LogicalPlan};
use futures::TryStreamExt;
use limno_types::Result;

use crate::rules::Planning;
use crate::spill::{Room, column_bytes, trimmed};

/// Sorting more values would cost more than they are likely to spare.
const MOST_BYTES: usize = 64 << 20;
/// The values are joined into one array and sorted, which takes this many times their size.
const COPIES: usize = 4;

/// None of them is null.
pub(super) enum KeyValues {
    Listed(ArrayRef),
    Between(ScalarValue, ScalarValue),
    Unknown,
}

/// The plan has one column.
pub(super) async fn key_values(
    context: &dyn Planning,
    plan: LogicalPlan,
    nulls: NullEquality,
) -> Result<KeyValues> {
    let share =
        Room::new("the keys of a write", &context.state().runtime_env().memory_pool).share();
    let fits = |bytes: usize| bytes <= MOST_BYTES && share.allows(COPIES * bytes);
    let (schema, mut batches) = context.batches(plan).await?;
    let data_type = schema.field(0).data_type();
    let (mut listed, mut bytes, mut range) = (vec![new_empty_array(data_type)], 0, None::<Range>);
    while let Some(batch) = batches.try_next().await? {
        let values = trimmed(batch)?.column(0).clone();
        if values.logical_null_count() > 0 && nulls == NullEquality::NullEqualsNull {
            return Ok(KeyValues::Unknown);
        }
        if let Some(range) = &mut range {
            range.add(values)?;
            continue;
        }
        bytes += column_bytes(&values);
        listed.push(filter(&values, &is_not_null(&values)?)?);
        if fits(bytes) {
            continue;
        }
        if !has_plain_order(data_type) {
            return Ok(KeyValues::Unknown);
        }
        // A partition column has few values, however many rows there are.
        let values = distinct(&joined(std::mem::take(&mut listed))?)?;
        bytes = column_bytes(&values);
        // With less room to spare, they would be sorted over and over.
        match fits(2 * bytes) {
            true => listed.push(values),
            false => range.insert(Range::new(data_type)?).add(values)?,
        }
    }
    match range {
        Some(range) => range.finish(),
        None => joined(listed).map(KeyValues::Listed),
    }
}

/// Whether Arrow, Spark and a file's statistics put the type's values in the same order.
pub(crate) fn has_plain_order(data_type: &DataType) -> bool {
    use DataType::*;
    data_type.is_integer()
        || data_type.is_string()
        || matches!(data_type, Boolean | Decimal128(..) | Date32 | Timestamp(..))
}

fn joined(parts: Vec<ArrayRef>) -> Result<ArrayRef> {
    Ok(concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?)
}

fn distinct(values: &ArrayRef) -> Result<ArrayRef> {
    let values = sort(values, None)?;
    let Some(pairs) = values.len().checked_sub(1) else { return Ok(values) };
    let changes = neq(&values.slice(0, pairs), &values.slice(1, pairs))?;
    let is_first = [true].into_iter().chain(changes.values());
    let firsts = filter(&values, &BooleanArray::new(is_first.collect(), None))?;
    let alone = RecordBatch::try_from_iter([("", firsts)])?;
    Ok(trimmed(alone)?.column(0).clone())
}

struct Range {
    least: MinAccumulator,
    greatest: MaxAccumulator,
}

impl Range {
    fn new(data_type: &DataType) -> Result<Self> {
        let least = MinAccumulator::try_new(data_type)?;
        Ok(Self { least, greatest: MaxAccumulator::try_new(data_type)? })
    }

    fn add(&mut self, values: ArrayRef) -> Result<()> {
        let values = [values];
        self.least.update_batch(&values)?;
        Ok(self.greatest.update_batch(&values)?)
    }

    fn finish(mut self) -> Result<KeyValues> {
        Ok(match (self.least.evaluate()?, self.greatest.evaluate()?) {
            (least, _) if least.is_null() => KeyValues::Listed(new_empty_array(&least.data_type())),
            (least, greatest) => KeyValues::Between(least, greatest),
        })
    }
}
