//! Some text files as a relation, with a share of them for each thread.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{StreamExt, TryStreamExt, stream};
use limno_storage::threads;

use super::content::TextFile;
use crate::error::{Error, Result};
use crate::sql::Relation;

pub(super) const BATCH_ROWS: usize = 8192;

/// Runs of rows: some columns, and their length.
pub(super) type Runs = Box<dyn Iterator<Item = Result<(Vec<ArrayRef>, usize)>> + Send>;

/// What was learnt from all the files, and how to read one by it.
#[async_trait]
pub(super) trait Reader: Debug + Send + Sync + 'static {
    /// As the files spell them.
    fn fields(&self) -> &Fields;

    async fn read(self: Arc<Self>, file: TextFile, columns: Vec<usize>) -> Result<Runs>;
}

#[derive(Clone, Debug)]
pub(super) struct Files {
    files: Vec<TextFile>,
    reader: Arc<dyn Reader>,
    columns: Vec<usize>,
    schema: SchemaRef,
}

impl Files {
    pub(super) fn new(files: Vec<TextFile>, reader: impl Reader) -> Self {
        let folded = reader
            .fields()
            .iter()
            .map(|field| field.as_ref().clone().with_name(field.name().to_lowercase()));
        let schema = Arc::new(Schema::new(Vec::from_iter(folded)));
        Self {
            files,
            columns: (0..schema.fields().len()).collect(),
            reader: Arc::new(reader),
            schema,
        }
    }

    pub(super) fn relation(self, name: String) -> Result<Relation> {
        let names = self.reader.fields().iter().map(|field| field.name().clone()).collect();
        Relation::scan(name, self, names)
    }
}

#[async_trait]
impl TableProvider for Files {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.unwrap_or(&self.columns);
        let schema = Arc::new(self.schema.project(columns)?);
        let shares = self.files.chunks(self.files.len().div_ceil(threads()).max(1)).map(|files| {
            let (files, reader) = (files.to_vec(), self.reader.clone());
            Arc::new(Self { files, reader, columns: columns.clone(), schema: schema.clone() })
                as Arc<dyn PartitionStream>
        });
        Ok(Arc::new(StreamingTableExec::try_new(
            schema.clone(),
            shares.collect(),
            None,
            [],
            false,
            limit,
        )?))
    }
}

impl PartitionStream for Files {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let Self { files, reader, columns, schema } = self.clone();
        let runs = stream::iter(files).then(move |file| reader.clone().read(file, columns.clone()));
        let batches = runs.map_ok(stream::iter).try_flatten().map(move |run| {
            let (columns, rows) = run?;
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok::<_, Error>(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
        });
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches.err_into()))
    }
}
