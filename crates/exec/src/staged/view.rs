//! Some staged rows, as a relation in a plan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
};
use futures::{TryStreamExt, stream};
use limno_index::batch_of;
use limno_storage::threads;
use roaring::RoaringTreemap;

use super::{Chunk, Staged};
use crate::operators::KnownRowsExec;
use crate::relation::{Relation, unique_name};
use crate::scan::{Positions, leaf_properties};
use crate::spill::{bytes_of, trimmed};

/// Fewer rows are not worth a thread.
const THREAD_ROWS: usize = 1 << 17;

/// The rows that are chosen from several chunks make one batch, until it has either of these.
const FULL_ROWS: usize = 4096;
const FULL_BYTES: usize = 2 << 20;

/// It has the staged columns, and then each row's number.
#[derive(Clone, Debug)]
pub struct StagedView {
    pub staged: Arc<Staged>,
    /// By their numbers.
    pub chosen: Arc<Positions>,
    /// A value for each staged row, to stand in the place of its number.
    pub labels: Option<Int64Array>,
    /// Whether the rows go to a cluster's executors if they are all in memory.
    pub is_sent: bool,
}

#[derive(Clone, Debug)]
struct StagedExec {
    view: StagedView,
    columns: Vec<usize>,
    /// The chunks of each partition.
    shares: Vec<Range<usize>>,
    properties: Arc<PlanProperties>,
}

impl StagedView {
    pub fn new(staged: Staged) -> Self {
        Self { staged: staged.into(), chosen: Positions::All.into(), labels: None, is_sent: false }
    }

    pub fn relation(self) -> limno_types::Result<Relation> {
        let names = self.schema().fields().iter().map(|field| field.name().clone()).collect();
        Relation::scan(unique_name("staged"), self, names)
    }

    fn rows(&self) -> usize {
        match &*self.chosen {
            Positions::All => self.staged.rows(),
            Positions::Only(listed) => listed.len() as usize,
            Positions::Except(listed) => self.staged.rows().saturating_sub(listed.len() as usize),
        }
    }

    fn shares(&self) -> Vec<Range<usize>> {
        let (chunks, most) = (self.staged.chunks.len(), threads());
        let count =
            if self.staged.is_ordered { 1 } else { (self.rows() / THREAD_ROWS).clamp(1, most) };
        (0..count).map(|share| share * chunks / count..(share + 1) * chunks / count).collect()
    }
}

impl StagedExec {
    /// `None` if no row of the chunk is chosen.
    fn read(&self, chunk: &Chunk) -> limno_types::Result<Option<RecordBatch>> {
        let (Range { start, end }, count) = (chunk.rows.clone(), chunk.rows.len());
        let wanted = match &*self.view.chosen {
            Positions::All => BooleanBuffer::new_set(count),
            Positions::Only(listed) => marks(listed, &chunk.rows),
            Positions::Except(listed) => !&marks(listed, &chunk.rows),
        };
        if wanted.count_set_bits() == 0 {
            return Ok(None);
        }
        let column = |&position: &usize| match &self.view.labels {
            _ if position < self.view.staged.schema.fields().len() => chunk.column(position),
            Some(labels) => Ok(Arc::new(labels.slice(start, count)) as ArrayRef),
            None => Ok(Arc::new(Int64Array::from_iter_values(start as i64..end as i64)) as _),
        };
        let columns = self.columns.iter().map(column).collect::<Result<_, _>>()?;
        let rows = batch_of(self.schema(), columns, count)?;
        Ok(Some(filter_record_batch(&rows, &BooleanArray::new(wanted, None))?))
    }

    /// Takes from the front of `chunks`.
    async fn next_batch(
        &self,
        chunks: &mut Range<usize>,
    ) -> limno_types::Result<Option<RecordBatch>> {
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < FULL_ROWS
            && bytes < FULL_BYTES
            && let Some(chunk) = chunks.next().and_then(|n| self.view.staged.chunks.get(n))
        {
            // Ctrl-C is seen only where a task waits.
            tokio::task::coop::consume_budget().await;
            let Some(part) = self.read(chunk)? else { continue };
            (rows, bytes) = (rows + part.num_rows(), bytes + bytes_of(&part));
            parts.push(if part.num_rows() < chunk.rows.len() / 2 { trimmed(part)? } else { part });
        }
        Ok(if parts.len() > 1 {
            Some(concat_batches(&self.schema(), &parts)?)
        } else {
            parts.pop()
        })
    }
}

/// Which of some rows are listed.
fn marks(listed: &RoaringTreemap, rows: &Range<usize>) -> BooleanBuffer {
    let (mut marks, mut numbers) = (BooleanBufferBuilder::new(0), listed.iter());
    marks.resize(rows.len());
    numbers.advance_to(rows.start as u64);
    for number in numbers.map(|number| number as usize).take_while(|number| *number < rows.end) {
        marks.set_bit(number - rows.start, true);
    }
    marks.finish()
}

#[async_trait]
impl TableProvider for StagedView {
    fn schema(&self) -> SchemaRef {
        let number = Arc::new(Field::new("number", DataType::Int64, false));
        Arc::new(Schema::new([self.staged.schema.fields(), &[number][..]].concat()))
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (whole, shares) = (self.schema(), self.shares());
        let columns = projection.cloned().unwrap_or_else(|| (0..whole.fields().len()).collect());
        let schema = Arc::new(whole.project(&columns)?);
        let properties = leaf_properties(schema.clone(), shares.len());
        let reader = StagedExec { view: self.clone(), columns, shares, properties };
        if !self.is_sent || !self.staged.is_in_memory() {
            return Ok(Arc::new(reader));
        }
        let batches = self.staged.chunks.iter().filter_map(|chunk| reader.read(chunk).transpose());
        let batches = batches.collect::<Result<Vec<_>, _>>()?;
        Ok(Arc::new(KnownRowsExec::new("staged rows".to_owned(), schema, &batches)))
    }
}

impl DisplayAs for StagedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Staged: rows={}", self.view.rows())
    }
}

impl ExecutionPlan for StagedExec {
    crate::scan::leaf_operator!("Staged");

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let start = (self.clone(), self.shares.get(partition).cloned().unwrap_or_default());
        let batches = stream::try_unfold(start, |(this, mut chunks)| async move {
            let rows = this.next_batch(&mut chunks).await;
            rows.map(|rows| rows.map(|rows| (rows, (this, chunks))))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }

    /// A join gives a few rows one hash table, and shuffles nothing.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let mut statistics = Statistics::new_unknown(&self.schema());
        statistics.num_rows = match (args.partition(), self.shares.len()) {
            (None, _) | (_, 1) => Precision::Exact(self.view.rows()),
            (_, count) => Precision::Inexact(self.view.rows() / count),
        };
        statistics.calculate_total_byte_size(&self.schema());
        Ok(Arc::new(statistics))
    }
}
