//! [`Pieces`] as a relation in a plan.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt};

use super::{Pieces, can_evaluate, leaf_properties};
use crate::portable::Share;
use crate::relation::{Relation, unique_name};

/// It gives no estimate of its rows, so a join streams it and holds the other side.
#[derive(Debug)]
pub struct PiecesExec {
    pub pieces: Pieces,
    pub(super) columns: Vec<usize>,
    pub shares: Vec<Share>,
    properties: Arc<PlanProperties>,
}

impl PiecesExec {
    pub fn new(pieces: Pieces, columns: Vec<usize>, shares: Vec<Share>) -> Self {
        let properties = leaf_properties(pieces.arrow_schema(&columns), shares.len());
        Self { pieces, columns, shares, properties }
    }
}

impl Pieces {
    pub fn relation(self) -> limno_types::Result<Relation> {
        let schema = self.schema.clone();
        Relation::scan_table(unique_name("Pieces"), self, &schema)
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

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            let mut used = filter.column_refs().into_iter();
            let is_on_table = used.all(|column| self.table.column(column.name()).is_some());
            match self.entries.is_some() && self.table.prunes && is_on_table && can_evaluate(filter)
            {
                true => TableProviderFilterPushDown::Inexact,
                false => TableProviderFilterPushDown::Unsupported,
            }
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| self.all_columns());
        let pieces = self.matching(state, filters).await?;
        let shares = pieces.shares();
        Ok(Arc::new(PiecesExec::new(pieces, columns, shares)))
    }
}

impl DisplayAs for PiecesExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pieces: {}, files={}", self.pieces.table.name, self.pieces.pieces.len())
    }
}

impl ExecutionPlan for PiecesExec {
    crate::scan::leaf_operator!("Pieces");

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (pieces, columns) = (self.pieces.clone(), self.columns.clone());
        let batches =
            futures::stream::iter(self.shares.get(partition).cloned().unwrap_or_default())
                .flat_map(move |(piece, bytes)| pieces.read(piece, bytes, columns.clone()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
