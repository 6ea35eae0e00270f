//! An operator for rows that are in memory.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::memory::MemoryStream;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
};
use limno_index::packed::{Packed, read_batches, write_batches};
use limno_types::wire::{compress, expand};

use crate::portable::{Dealer, Exprs, Portable, Unpacking};
use crate::relation::Relation;
use crate::scan::leaf_properties;
use crate::spill::Spool;
use crate::table::Table;

const BATCH_ROWS: usize = 8192;

/// Fewer are not worth a task of their own.
const SHARE_ROWS: usize = 16 * BATCH_ROWS;

/// Rows that planning has already worked out.
#[derive(Debug)]
pub struct KnownRowsExec {
    origin: String,
    partitions: Vec<Vec<RecordBatch>>,
    properties: Arc<PlanProperties>,
    _counted_by: Option<Spool>,
}

impl KnownRowsExec {
    pub fn new(origin: String, schema: SchemaRef, batches: &[RecordBatch]) -> Self {
        let slices = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows)
                .step_by(BATCH_ROWS)
                .map(move |start| batch.slice(start, BATCH_ROWS.min(rows - start)))
        });
        Self::in_partitions(origin, schema, vec![slices.collect()])
    }

    fn in_partitions(origin: String, schema: SchemaRef, partitions: Vec<Vec<RecordBatch>>) -> Self {
        let properties = leaf_properties(schema, partitions.len());
        Self { origin, properties, partitions, _counted_by: None }
    }

    /// Keeps the spool that the rows are from, and so its share of memory.
    pub(super) fn counted_by(self, spool: Spool) -> Self {
        Self { _counted_by: Some(spool), ..self }
    }

    pub fn of(origin: String, batch: RecordBatch) -> Arc<Self> {
        Arc::new(Self::new(origin, batch.schema(), &[batch]))
    }

    /// Rows under the names that they have, as a relation.
    pub fn relation(origin: &str, rows: RecordBatch) -> limno_types::Result<Relation> {
        let names = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Relation::new(super::leaf(Self::of(origin.to_owned(), rows))?, names))
    }

    /// Those of one partition, or of all.
    fn rows(&self, partition: Option<usize>) -> usize {
        let chosen = (0..)
            .zip(&self.partitions)
            .filter(|(n, _)| partition.is_none_or(|wanted| wanted == *n));
        chosen.flat_map(|(_, batches)| batches).map(RecordBatch::num_rows).sum()
    }
}

impl DisplayAs for KnownRowsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "KnownRows: {}, rows={}", self.origin, self.rows(None))
    }
}

impl ExecutionPlan for KnownRowsExec {
    crate::scan::leaf_operator!("KnownRows");

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.partitions.get(partition).cloned().unwrap_or_default();
        Ok(Box::pin(MemoryStream::try_new(batches, self.schema(), None)?))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema())
                .with_num_rows(Precision::Exact(self.rows(args.partition()))),
        ))
    }
}

impl Portable for KnownRowsExec {
    type Task = (String, Packed<SchemaRef>);
    type Share = Packed<Vec<u8>>;

    fn files(&self) -> Option<(&Arc<Table>, Vec<&str>)> {
        None
    }

    fn dealt(&self, dealer: Dealer) -> limno_types::Result<Self> {
        let (batches, count) = (self.partitions.concat(), self.rows(None) / SHARE_ROWS);
        let partitions = match count.min(dealer.most) {
            0 | 1 => vec![batches],
            count => batches.chunks(batches.len().div_ceil(count)).map(<[_]>::to_vec).collect(),
        };
        Ok(Self::in_partitions(self.origin.clone(), self.schema(), partitions))
    }

    fn pack(&self, _: &dyn Exprs) -> limno_types::Result<(Self::Task, Vec<Self::Share>)> {
        let share =
            |batches: &Vec<_>| compress(&write_batches(&self.schema(), batches)?).map(Packed);
        let shares = self.partitions.iter().map(share).collect::<Result<_, _>>()?;
        Ok(((self.origin.clone(), Packed(self.schema())), shares))
    }

    fn unpack(
        (origin, schema): Self::Task,
        shares: Vec<Self::Share>,
        _: Unpacking,
    ) -> limno_types::Result<Self> {
        let partitions = shares.iter().map(|share| Ok(read_batches(&expand(&share.0)?)?));
        Ok(Self::in_partitions(origin, schema.0, partitions.collect::<limno_types::Result<_>>()?))
    }
}
