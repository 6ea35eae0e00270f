//! [`Pieces`] as a relation in a plan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt};

use super::{Pieces, leaf_properties};
use crate::context::Context;
use crate::sql::Relation;

/// It gives no estimate of its rows, so a join streams it and holds the other side.
#[derive(Debug)]
struct PiecesExec {
    pieces: Pieces,
    columns: Vec<usize>,
    shares: Vec<Vec<(usize, Range<u64>)>>,
    properties: Arc<PlanProperties>,
}

impl Pieces {
    pub(crate) fn relation(self, context: &Context) -> crate::error::Result<Relation> {
        let names = self.schema.columns.iter().map(|column| column.name.clone()).collect();
        Relation::scan(context.leaf_name("Pieces"), self, names)
    }
}

#[async_trait]
impl TableProvider for Pieces {
    fn schema(&self) -> SchemaRef {
        self.arrow_schema(&self.all_columns())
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
        let (columns, shares) =
            (projection.cloned().unwrap_or_else(|| self.all_columns()), self.shares());
        let properties = leaf_properties(self.arrow_schema(&columns), shares.len());
        Ok(Arc::new(PiecesExec { pieces: self.clone(), columns, shares, properties }))
    }
}

impl DisplayAs for PiecesExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pieces: {}, files={}", self.pieces.table.name, self.pieces.pieces.len())
    }
}

impl ExecutionPlan for PiecesExec {
    crate::operators::leaf_operator!("Pieces");

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (pieces, columns) = (self.pieces.clone(), self.columns.clone());
        let batches =
            futures::stream::iter(self.shares.get(partition).cloned().unwrap_or_default())
                .flat_map(move |(piece, bytes)| pieces.read(piece, bytes, columns.clone()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
