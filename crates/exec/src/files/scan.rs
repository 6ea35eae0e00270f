//! Some text files as a relation, with a share of them for each thread.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::source_as_provider;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{StreamExt, TryStreamExt, stream};
use limno_index::batch_of;
use limno_storage::threads;
use limno_types::{Error, Result};

use super::assumed::AssumedHeader;
use super::content::TextFile;
use super::listing::Listing;
use super::runs::{Run, Runs};
use crate::relation::Relation;
use crate::table::{Origin, OriginColumn, Origins, repeated};

/// The fewest chunks that a share has under way, however many shares there are.
pub(super) const FEWEST_AHEAD: usize = 2;

/// What was learnt from all the files, and how to read one by it.
#[async_trait]
pub(super) trait Reader: Debug + Send + Sync + 'static {
    /// As the files spell them.
    fn fields(&self) -> &Fields;

    fn assumed_header(&self) -> Option<Arc<AssumedHeader>> {
        None
    }

    /// It may work on `ahead` chunks before their rows are asked for.
    async fn read(
        self: Arc<Self>,
        file: TextFile,
        columns: Vec<usize>,
        ahead: usize,
    ) -> Result<Runs>;
}

/// The partition columns of some files, with a row of values for each file.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    pub(super) names: Vec<String>,
    pub(super) values: RecordBatch,
}

/// Where a column's values come from.
#[derive(Clone, Debug)]
enum Source {
    Field(usize),
    /// A value for each file.
    Key(ArrayRef),
}

#[derive(Clone, Debug)]
pub(super) struct Files {
    /// Each with its number.
    files: Vec<(usize, TextFile)>,
    /// By those numbers.
    origins: Arc<[Origin]>,
    reader: Arc<dyn Reader>,
    columns: Vec<Source>,
    schema: SchemaRef,
    /// For [`Reader::read`].
    ahead: usize,
}

pub(crate) fn is_scan_of_files(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::TableScan(scan)
        if source_as_provider(&scan.source).is_ok_and(|provider| provider.is::<Files>()))
}

/// The same rows with each [`OriginColumn`], if they are those of such files.
pub(crate) fn traced_files(
    provider: &Arc<dyn TableProvider>,
    time_zone: &Arc<str>,
) -> Result<Option<Arc<dyn TableProvider>>> {
    let Some(mut files) = provider.downcast_ref::<Files>().cloned() else { return Ok(None) };
    let (origins, mut fields) = (Origins::plain(time_zone), files.schema.fields().to_vec());
    for column in OriginColumn::ALL {
        if files.schema.column_with_name(column.name()).is_none() {
            fields.push(origins.field(column).into());
            files.columns.push(Source::Key(origins.values(column, &files.origins)?));
        }
    }
    Ok(Some(Arc::new(Files { schema: Arc::new(Schema::new(fields)), ..files })))
}

impl Files {
    /// A key takes the place of a field with its name.
    pub(super) fn new(Listing { files, origins, keys }: Listing, reader: Arc<dyn Reader>) -> Self {
        let is_key = |name: &str| {
            keys.as_ref()
                .is_some_and(|keys| keys.values.column_by_name(&name.to_lowercase()).is_some())
        };
        let stored = reader.fields().iter().enumerate().filter(|(_, field)| !is_key(field.name()));
        let stored = stored.map(|(n, field)| (field.as_ref().clone(), Source::Field(n)));
        let keyed = keys.iter().flat_map(|keys| keys.names.iter().zip(keys.values.columns()));
        let keyed = keyed.map(|(name, values)| {
            (Field::new(name, values.data_type().clone(), true), Source::Key(values.clone()))
        });
        let (fields, columns): (Vec<_>, _) = stored.chain(keyed).unzip();
        let (files, schema) =
            (files.into_iter().enumerate().collect(), Arc::new(Schema::new(fields)));
        Self { files, origins: origins.into(), columns, reader, schema, ahead: FEWEST_AHEAD }
    }

    pub(super) fn relation(self, name: String) -> Result<Relation> {
        let names = self.schema.fields().iter().map(|field| field.name().clone()).collect();
        let folded = self
            .schema
            .fields()
            .iter()
            .map(|field| field.as_ref().clone().with_name(field.name().to_lowercase()));
        let schema = Arc::new(Schema::new(Vec::from_iter(folded)));
        Relation::scan(name, Self { schema, ..self }, names)
    }

    pub(super) fn assumed_header(&self) -> Option<Arc<AssumedHeader>> {
        self.reader.assumed_header()
    }

    fn batch(&self, file: usize, (fields, rows): Run) -> Result<RecordBatch> {
        let mut fields = fields.into_iter();
        let columns = self.columns.iter().filter_map(|source| match source {
            Source::Field(_) => fields.next().map(Ok),
            Source::Key(values) => Some(repeated(values, file, rows)),
        });
        Ok(batch_of(self.schema.clone(), columns.collect::<Result<_>>()?, rows)?)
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
        let chosen = projection.cloned().unwrap_or_else(|| (0..self.columns.len()).collect());
        let schema = Arc::new(self.schema.project(&chosen)?);
        if self.files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(schema)));
        }
        let columns = Vec::from_iter(chosen.iter().map(|&n| self.columns[n].clone()));
        let shares = self.files.chunks(self.files.len().div_ceil(threads()).max(1));
        let ahead = (2 * threads() / shares.len()).max(FEWEST_AHEAD);
        let shares = shares.map(|files| {
            let (files, origins, reader) =
                (files.to_vec(), self.origins.clone(), self.reader.clone());
            Arc::new(Self {
                files,
                origins,
                reader,
                columns: columns.clone(),
                schema: schema.clone(),
                ahead,
            }) as Arc<dyn PartitionStream>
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
        let fields = Vec::from_iter(self.columns.iter().filter_map(|source| match source {
            Source::Field(field) => Some(*field),
            Source::Key(_) => None,
        }));
        let scan = Arc::new(self.clone());
        let read = move |(number, file)| {
            let runs = scan.reader.clone().read(file, fields.clone(), scan.ahead);
            let scan = scan.clone();
            async move { Ok::<_, Error>(runs.await?.map(move |run| scan.batch(number, run?))) }
        };
        let batches = stream::iter(self.files.clone()).then(read).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches.err_into()))
    }
}
