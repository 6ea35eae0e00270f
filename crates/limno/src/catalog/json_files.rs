//! Files of JSON objects, with one schema inferred from all of them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use limno_storage::{ErrorKind, FileKind, Location, Storage, decode_text, in_parallel, threads};
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::json::{self, Json, Shape};
use crate::sql::{Relation, quote_always};

const BATCH_ROWS: usize = 8192;

#[derive(Clone, Debug)]
pub(crate) struct JsonFiles {
    storage: Storage,
    pattern: Location,
    files: Vec<Location>,
    /// As the files spell them.
    fields: Fields,
}

impl JsonFiles {
    pub(super) async fn open(storage: Storage, pattern: Location) -> Result<Self> {
        let files = Vec::from_iter(
            limno_index::list_files(&storage, &pattern, "json")
                .await?
                .into_iter()
                .map(|(file, _)| file),
        );
        let jobs = files.iter().map(|file| infer(storage.clone(), file.clone()).map(Ok));
        let shapes = in_parallel(Vec::from_iter(jobs));
        let (mut shapes, mut shape) = (std::pin::pin!(shapes), Shape::Unknown);
        while let Some(of_file) = shapes.try_next().await? {
            shape.merge(of_file?);
        }
        let Some(DataType::Struct(fields)) = shape.data_type() else {
            let message =
                format!("there is no JSON object with a field at {pattern}. Check the path");
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let mut names = HashSet::new();
        if let Some(twin) = fields.iter().find(|field| !names.insert(field.name().to_lowercase())) {
            let name = twin.name();
            return Err(Error::statement(format!(
                "{pattern} spells the key `{name}` in two cases, and names ignore case. Rename one"
            )));
        }
        Ok(Self { storage, pattern, files, fields })
    }

    pub(crate) fn relation(&self) -> Result<Relation> {
        let names = self.fields.iter().map(|field| field.name().clone()).collect();
        Relation::scan(
            format!("json.{}", quote_always(&self.pattern.to_string())),
            self.clone(),
            names,
        )
    }
}

async fn infer(storage: Storage, file: Location) -> Result<Shape> {
    let (mut objects, mut shape) = (Objects::open(&storage, file).await?, Shape::Unknown);
    while objects
        .next_batch(|batch| batch.iter().flatten().for_each(|object| shape.include(object)))?
        .is_some()
    {
        tokio::task::coop::consume_budget().await;
    }
    Ok(shape)
}

fn plan_schema(fields: &Fields) -> SchemaRef {
    let folded =
        fields.iter().map(|field| field.as_ref().clone().with_name(field.name().to_lowercase()));
    Arc::new(Schema::new(Vec::from_iter(folded)))
}

#[async_trait]
impl TableProvider for JsonFiles {
    fn schema(&self) -> SchemaRef {
        plan_schema(&self.fields)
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
        let fields = projection.map_or_else(
            || self.fields.clone(),
            |columns| columns.iter().map(|&n| self.fields[n].clone()).collect(),
        );
        let schema = plan_schema(&fields);
        let shares = self.files.chunks(self.files.len().div_ceil(threads())).map(|files| {
            let source = Self {
                files: files.to_vec(),
                fields: fields.clone(),
                storage: self.storage.clone(),
                pattern: self.pattern.clone(),
            };
            Arc::new(Share { source, schema: schema.clone() }) as Arc<dyn PartitionStream>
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

/// The files of one thread.
#[derive(Clone, Debug)]
struct Share {
    source: JsonFiles,
    schema: SchemaRef,
}

impl Share {
    fn decode(&self, objects: &[Option<&RawValue>]) -> Result<RecordBatch> {
        let rows = json::decode(objects, &DataType::Struct(self.source.fields.clone()))?;
        let options = RecordBatchOptions::new().with_row_count(Some(objects.len()));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            rows.as_struct().columns().to_vec(),
            &options,
        )?)
    }
}

impl PartitionStream for Share {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let share = Arc::new(self.clone());
        let files = stream::iter(self.source.files.clone()).then(move |file| {
            let share = share.clone();
            async move {
                let mut objects = Objects::open(&share.source.storage, file).await?;
                let next = move || {
                    objects.next_batch(|batch| share.decode(batch)).transpose().map(Result::flatten)
                };
                Ok::<_, Error>(stream::iter(std::iter::from_fn(next)))
            }
        });
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), files.try_flatten().err_into()))
    }
}

/// A file's objects, which may stand one after another or in arrays.
struct Objects {
    file: Location,
    text: String,
    read: usize,
    is_strict: bool,
}

impl Objects {
    async fn open(storage: &Storage, file: Location) -> Result<Self> {
        let text = decode_text(&storage.read(&file, FileKind::Data).await?).map_err(|line| {
            Error::new(
                ErrorKind::Corrupt,
                format!(
                    "line {line} of {file} is not UTF-8 text. Decompress it, or save it as UTF-8"
                ),
            )
        })?;
        Ok(Self { file, text, read: 0, is_strict: false })
    }

    fn next_batch<T>(
        &mut self,
        consume: impl FnOnce(&[Option<&RawValue>]) -> T,
    ) -> Result<Option<T>> {
        let mut values =
            serde_json::Deserializer::from_str(&self.text[self.read..]).into_iter::<&RawValue>();
        let (mut batch, mut start) = (Vec::new(), 0);
        while batch.len() < BATCH_ROWS
            && let Some(value) = values.next()
        {
            let objects = value.map(|value| value.items().unwrap_or_else(|| vec![value]));
            match objects {
                Ok(objects) if objects.iter().all(|object| object.get().starts_with('{')) => {
                    batch.extend(objects.into_iter().map(Some))
                }
                Err(_) if !self.is_strict => {
                    self.text =
                        [&self.text[..self.read], &json::to_strict(&self.text[self.read..])]
                            .concat();
                    self.is_strict = true;
                    return self.next_batch(consume);
                }
                _ => return Err(self.invalid(self.read + start)),
            }
            start = values.byte_offset();
        }
        self.read += start;
        Ok((!batch.is_empty()).then(|| consume(&batch)))
    }

    fn invalid(&self, after: usize) -> Error {
        let start = self.text.len() - self.text[after..].trim_start().len();
        let (line, file) = (1 + self.text[..start].matches('\n').count(), &self.file);
        Error::new(
            ErrorKind::Corrupt,
            format!(
                "what starts on line {line} of {file} is not a whole JSON object. Correct or remove it"
            ),
        )
    }
}
