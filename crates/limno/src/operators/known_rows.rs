use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::expressions::Column;
use datafusion::physical_plan::memory::MemoryStream;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
};

use crate::scan::leaf_properties;

const BATCH_ROWS: usize = 8192;

/// Rows that planning has already worked out.
#[derive(Debug)]
pub(crate) struct KnownRowsExec {
    origin: String,
    batches: Vec<RecordBatch>,
    properties: Arc<PlanProperties>,
}

impl KnownRowsExec {
    pub(crate) fn new(origin: String, schema: SchemaRef, batches: &[RecordBatch]) -> Self {
        let slices = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows)
                .step_by(BATCH_ROWS)
                .map(move |start| batch.slice(start, BATCH_ROWS.min(rows - start)))
        });
        Self { origin, batches: slices.collect(), properties: leaf_properties(schema, 1) }
    }

    pub(crate) fn of(origin: String, batch: RecordBatch) -> Arc<Self> {
        Arc::new(Self::new(origin, batch.schema(), &[batch]))
    }

    fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl DisplayAs for KnownRowsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "KnownRows: {}, rows={}", self.origin, self.rows())
    }
}

impl ExecutionPlan for KnownRowsExec {
    super::leaf_operator!("KnownRows");

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Ok(Box::pin(MemoryStream::try_new(self.batches.clone(), self.schema(), None)?))
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Exact(self.rows())),
        ))
    }
}

/// Puts a finished operator into a logical plan.
#[derive(Debug)]
pub(crate) struct Planned(pub(crate) Arc<dyn ExecutionPlan>);

#[async_trait]
impl TableProvider for Planned {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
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
        let Some(projection) = projection else { return Ok(self.0.clone()) };
        let schema = self.schema();
        let columns = projection.iter().map(|&position| {
            let name = schema.field(position).name();
            (Arc::new(Column::new(name, position)) as Arc<dyn PhysicalExpr>, name.clone())
        });
        Ok(Arc::new(ProjectionExec::try_new(columns, self.0.clone())?))
    }
}
