//! An operator for rows that were computed before, and are in memory or on disk.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::KnownRowsExec;
use crate::scan::leaf_properties;
use crate::spill::Spool;

/// It stays on this machine, where the files are.
#[derive(Debug)]
pub struct SpooledExec {
    origin: String,
    spools: Vec<Arc<Spool>>,
    properties: Arc<PlanProperties>,
}

impl SpooledExec {
    /// The rows of each spool in turn. Their batches must have the `schema`.
    pub fn of_all(
        origin: &str,
        schema: SchemaRef,
        spools: Vec<Arc<Spool>>,
    ) -> Arc<dyn ExecutionPlan> {
        Arc::new(Self { origin: origin.to_owned(), spools, properties: leaf_properties(schema, 1) })
    }

    /// Rows that are all in memory can also go to a cluster.
    pub fn of(origin: &str, schema: SchemaRef, spool: Spool) -> Arc<dyn ExecutionPlan> {
        match spool.in_memory() {
            Some(rows) => {
                Arc::new(KnownRowsExec::new(origin.to_owned(), schema, rows).counted_by(spool))
            }
            None => Self::of_all(origin, schema, vec![spool.into()]),
        }
    }

    fn total(&self, measure: fn(&Spool) -> usize) -> usize {
        self.spools.iter().map(|spool| measure(spool)).sum()
    }
}

impl DisplayAs for SpooledExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SpooledRows: {}, rows={}", self.origin, self.total(Spool::rows))
    }
}

impl ExecutionPlan for SpooledExec {
    crate::scan::leaf_operator!("SpooledRows");

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = stream::iter(self.spools.clone()).flat_map(Spool::stream);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let rows = Precision::Exact(self.total(Spool::rows));
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}
