//! The source of a MERGE, computed once so that every step sees the same rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::sql::sqlparser::ast::{Ident, TableFactor};
use futures::TryStreamExt;

use crate::context::Context;
use crate::error::Result;
use crate::operators::KnownRowsExec;
use crate::sql::{Relation, select_all};
use crate::writes::Job;
use crate::writes::sink::compacted;

/// The last column, which no statement can name.
pub(super) const ROW_NUMBER: &str = "\u{200b}row number";

pub(super) struct Source {
    pub(super) alias: Ident,
    /// As they are spelled, and without the row's number.
    names: Vec<String>,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    _memory: MemoryReservation,
}

impl Source {
    pub(super) async fn read(job: &Job<'_>, factor: &TableFactor) -> Result<Self> {
        let alias = match factor {
            TableFactor::Table { alias: Some(own), .. }
            | TableFactor::Derived { alias: Some(own), .. }
            | TableFactor::NestedJoin { alias: Some(own), .. } => Some(&own.name),
            TableFactor::Table { name, .. } => name.0.last().and_then(|last| last.as_ident()),
            _ => None,
        };
        let alias = alias.cloned().unwrap_or_else(|| Ident::new("\u{200b}source"));
        let relation = job.plan(select_all(factor.clone(), None), Vec::new()).await?;
        let names = relation.names.clone();
        let (planned, mut stream) = job.context.stream(relation).await?;
        let fields = planned
            .fields()
            .iter()
            .map(|own| Field::new(own.name(), own.data_type().clone(), true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields.chain([Field::new(
            ROW_NUMBER,
            DataType::Int64,
            false,
        )]))));
        let memory = MemoryConsumer::new("the source of MERGE")
            .register(&job.context.state.runtime_env().memory_pool);
        let (mut batches, mut rows) = (Vec::new(), 0);
        while let Some(batch) = stream.try_next().await? {
            let (_, mut columns, count) = compacted(batch)?.into_parts();
            columns.push(Arc::new(Int64Array::from_iter_values(rows..rows + count as i64)) as ArrayRef);
            rows += count as i64;
            memory.try_grow(columns.iter().map(held_bytes).sum())?;
            batches.push(RecordBatch::try_new(schema.clone(), columns)?);
        }
        Ok(Self { alias, names, schema, batches, _memory: memory })
    }

    pub(super) fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Each column's name and type.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, &DataType)> {
        self.names
            .iter()
            .map(String::as_str)
            .zip(self.schema.fields().iter().map(|own| own.data_type()))
    }

    /// All rows, or those that are not `matched`.
    pub(super) fn relation(
        &self,
        context: &Context,
        matched: Option<&BooleanBuffer>,
    ) -> Result<Relation> {
        let (mut batches, mut start) = (self.batches.clone(), 0);
        for batch in &mut batches {
            let Some(matched) = matched else { break };
            let rest = !&matched.slice(start, batch.num_rows());
            start += batch.num_rows();
            *batch = filter_record_batch(batch, &BooleanArray::new(rest, None))?;
        }
        let rows = KnownRowsExec::new("the source".to_owned(), self.schema.clone(), &batches);
        let names = self.names.iter().cloned().chain([ROW_NUMBER.to_owned()]).collect();
        Ok(Relation { plan: context.leaf(Arc::new(rows))?, names })
    }
}

/// Batches may be slices of one array, whose whole size must not count for each.
fn held_bytes(column: &ArrayRef) -> usize {
    match column.as_string_view_opt() {
        Some(texts) => texts.total_buffer_bytes_used() + 16 * texts.len(),
        None => column.to_data().get_slice_memory_size().unwrap_or(column.get_array_memory_size()),
    }
}
