//! The rows that a statement gives.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{Schema, SchemaRef};
use futures::StreamExt;
use futures::stream::BoxStream;
use limno_index::batch_of;
use limno_types::{Error, Result};

pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, Result<RecordBatch>>,
    /// Whether they only tell how many rows a statement such as INSERT changed.
    pub is_count: bool,
    /// What the statement fails with once they have all been given, if they tell of faults.
    pub failure: Option<Error>,
}

impl Rows {
    pub fn of(batch: RecordBatch) -> Self {
        let (schema, batches) = (batch.schema(), futures::stream::iter([Ok(batch)]).boxed());
        Self { schema, batches, is_count: false, failure: None }
    }

    /// One row of numbers.
    pub fn numbers(numbers: &[(&str, Option<u64>)], is_count: bool) -> Result<Self> {
        Ok(Self { is_count, ..Self::report(&[], numbers)? })
    }

    /// One row of texts, and then numbers.
    pub fn report(texts: &[(&str, &str)], numbers: &[(&str, Option<u64>)]) -> Result<Self> {
        let texts = texts
            .iter()
            .map(|(name, text)| (name, Arc::new(StringArray::from(vec![*text])) as ArrayRef, true));
        let numbers = numbers.iter().map(|(name, number)| {
            let number = Int64Array::from(vec![number.map(|number| number as i64)]);
            (name, Arc::new(number) as ArrayRef, true)
        });
        Ok(Self::of(RecordBatch::try_from_iter_with_nullable(texts.chain(numbers))?))
    }

    /// Gives the columns of `batches` the names that the user sees.
    pub fn named(
        names: &[String],
        planned: &Schema,
        batches: BoxStream<'static, Result<RecordBatch>>,
    ) -> Self {
        let fields = planned.fields().iter().zip(names);
        let fields =
            fields.map(|(field, name)| field.as_ref().clone().with_name(name).with_nullable(true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let renamed = schema.clone();
        let batches = batches.map(move |batch| {
            let (_, columns, rows) = batch?.into_parts();
            Ok(batch_of(renamed.clone(), columns, rows)?)
        });
        Self { schema, batches: batches.boxed(), is_count: false, failure: None }
    }
}

pub fn text_rows<const N: usize>(
    names: [&str; N],
    rows: Vec<[Option<String>; N]>,
) -> Result<RecordBatch> {
    let column = |n: usize| {
        Arc::new(rows.iter().map(|row| row[n].as_deref()).collect::<StringArray>()) as ArrayRef
    };
    Ok(RecordBatch::try_from_iter_with_nullable((0..N).map(|n| (names[n], column(n), true)))?)
}
