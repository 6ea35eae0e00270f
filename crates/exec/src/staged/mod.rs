//! A relation's rows, computed once and kept for several queries of one statement to read.
//!
//! They stay in memory while there is room. The rest go to disk column by column, so that a query
//! which needs only the keys reads only those.

mod view;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::execute_stream_partitioned;
use futures::future::try_join_all;
use futures::stream::SelectAll;
use futures::{StreamExt, TryStreamExt};
use limno_index::batch_of;
use limno_storage::{SpillFile, spawned, threads};
use limno_types::{Error, Result};

pub use self::view::StagedView;
use crate::execution::Execution;
use crate::relation::Relation;
use crate::scan::Batches;
use crate::spill::{Room, Share, Spool, bytes_of, sliced, trimmed};

/// Rows are numbered from 0.
#[derive(Debug)]
pub struct Staged {
    schema: SchemaRef,
    chunks: Vec<Chunk>,
    /// They came as one stream, whose order a query may rely on.
    is_ordered: bool,
    _memory: Option<Arc<Memory>>,
}

#[derive(Debug)]
struct Chunk {
    rows: Range<usize>,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Held(RecordBatch),
    /// A spool for each column, and the number of a batch in them.
    Spooled(Arc<[Spool]>, usize),
}

/// What all threads together hold.
#[derive(Debug)]
struct Memory {
    share: Mutex<Share>,
    most_bytes: usize,
}

/// The same rows, which later changes to their tables do not reach.
pub async fn stage(execution: &Execution, relation: Relation) -> Result<Relation> {
    let view = StagedView::new(Staged::read(execution, relation.clone()).await?);
    let rows = StagedView { is_sent: execution.dispatcher.is_some(), ..view }.relation()?;
    let columns = rows.columns().into_iter().take(relation.names.len());
    Ok(Relation {
        plan: LogicalPlanBuilder::from(rows.plan).project(columns)?.build()?,
        ..relation
    })
}

impl Staged {
    pub async fn read(execution: &Execution, relation: Relation) -> Result<Self> {
        let plan = execution.physical_plan(execution.analyze(relation.plan)?).await?;
        let (plan, task) = (execution.start(plan).await?, execution.state.task_ctx());
        let room = Room::new("rows that are read again", task.memory_pool());
        let mut staged = Self::empty(&plan.schema());
        let streams = execute_stream_partitioned(plan, task)?;
        staged.is_ordered = streams.len() == 1;
        // One operator may feed all of the streams, so none can wait for another to end.
        let mut lanes = Vec::from_iter((0..threads().min(streams.len())).map(|_| SelectAll::new()));
        for (number, stream) in streams.into_iter().enumerate() {
            lanes[number % threads()].push(stream);
        }
        let memory =
            Arc::new(Memory { share: room.share().into(), most_bytes: room.most_kept_bytes() });
        let keeping = lanes.into_iter().map(|rows| {
            let (rows, schema) = (rows.err_into().boxed(), staged.schema.clone());
            spawned(keep(rows, schema, room.clone(), memory.clone()))
        });
        for (count, place) in try_join_all(Vec::from_iter(keeping)).await?.into_iter().flatten() {
            staged.chunks.push(Chunk { rows: staged.rows()..staged.rows() + count, place });
        }
        Ok(Self { _memory: Some(memory), ..staged })
    }

    /// No rows, with the types of some columns.
    pub fn empty(columns: &Schema) -> Self {
        let types = columns.fields().iter().map(|field| field.data_type().clone());
        let fields = types.enumerate().map(|(n, values)| Field::new(format!("c{n}"), values, true));
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        Self { schema, chunks: Vec::new(), is_ordered: true, _memory: None }
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn rows(&self) -> usize {
        self.chunks.last().map_or(0, |last| last.rows.end)
    }

    fn is_in_memory(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk.place, Place::Held(_)))
    }
}

impl Chunk {
    fn column(&self, position: usize) -> Result<ArrayRef> {
        let found = match &self.place {
            Place::Held(rows) => rows.columns().get(position).cloned(),
            Place::Spooled(spools, number) => {
                let alone = spools.get(position).map(|spool| spool.batch(*number)).transpose()?;
                alone.and_then(|alone| alone.columns().first().cloned())
            }
        };
        found.ok_or_else(|| Error::internal("staged rows lack a column"))
    }
}

impl Memory {
    fn allows_more(&self, bytes: usize) -> bool {
        let share = self.share.lock().unwrap_or_else(PoisonError::into_inner);
        let total = share.bytes() + bytes;
        total <= self.most_bytes && share.allows(total)
    }
}

/// One thread's part of the work. It gives each chunk's number of rows, and its place.
async fn keep(
    mut batches: Batches,
    schema: SchemaRef,
    room: Room,
    memory: Arc<Memory>,
) -> Result<Vec<(usize, Place)>> {
    let file = Arc::<SpillFile>::default();
    let spools = schema.fields().iter().map(|_| Spool::on_disk(&room, file.clone()));
    let (mut spools, mut held, mut spooled) = (Vec::from_iter(spools), Vec::new(), Vec::new());
    while let Some(batch) = batches.try_next().await? {
        let (_, columns, count) = batch.into_parts();
        for rows in sliced(batch_of(schema.clone(), columns, count)?) {
            if spooled.is_empty() && memory.allows_more(bytes_of(&rows)) {
                held.push((rows.num_rows(), Place::Held(trimmed(rows)?)));
            } else {
                for (position, spool) in spools.iter_mut().enumerate() {
                    spool.push(rows.project(&[position])?)?;
                }
                spooled.push(rows.num_rows());
            }
            // Ctrl-C is seen only where a task waits.
            tokio::task::coop::consume_budget().await;
        }
    }
    let spools = Arc::<[Spool]>::from(spools);
    let places = (0..).map(|number| Place::Spooled(spools.clone(), number));
    held.extend(spooled.into_iter().zip(places));
    Ok(held)
}
