//! Runs window functions in one pass over sorted rows, whatever the size of a partition or a frame.
//!
//! The input goes on a [`Tape`]. Each function reads it at its own places, which only move on: where
//! its frames start, where they end, and the values between. The tape keeps what someone still
//! needs, on disk if there is no room. So the same code runs with any limit, and gives the same answer.
//!
//! A position is a row's number in the whole input. A *run* is a partition, or a group of peers.

mod calls;
mod framed;
mod frames;
mod measured;
mod picks;
mod ranks;
mod runs;
mod sliding;
mod sources;
mod tape;
mod totals;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::InputOrderMode;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use futures::{StreamExt, stream};
use limno_index::batch_of;
use limno_types::Result;

use self::calls::{Call, Evaluator};
use self::sources::Source;
use self::tape::{Cursor, Tape};
use super::given::rows_of;
use super::{Plan, Way};
use crate::scan::Batches;
use crate::spill::Room;

/// A function gives fewer rows than it is asked for once their values take this much.
const BATCH_BYTES: usize = 4 << 20;

pub(super) fn way(operator: &Plan) -> Option<Arc<dyn Way>> {
    let (functions, input) = match operator.downcast_ref::<BoundedWindowAggExec>() {
        // The other modes are planned only for endless inputs.
        Some(window) if window.input_order_mode != InputOrderMode::Sorted => return None,
        Some(window) => (window.window_expr(), window.input()),
        None => {
            let window = operator.downcast_ref::<WindowAggExec>()?;
            (window.window_expr(), window.input())
        }
    };
    let calls = functions.iter().map(|function| Call::of(function, &input.schema()));
    let calls = calls.collect::<Option<_>>()?;
    Some(Arc::new(Window { input: input.clone(), schema: operator.schema(), calls }))
}

struct Window {
    input: Plan,
    schema: SchemaRef,
    calls: Vec<Call>,
}

impl Way for Window {
    fn name(&self) -> &'static str {
        "a window's frame"
    }

    fn rows(
        self: Arc<Self>,
        partition: usize,
        task: Arc<TaskContext>,
        room: Room,
    ) -> Result<Batches> {
        let mut tape = Tape::new(rows_of(&self.input, partition, &task)?, &room);
        let evaluators = self.calls.iter().map(|call| {
            let evaluator = call.evaluator(&mut tape, &room, &self.input.schema())?;
            Ok((evaluator, new_empty_array(&DataType::Null)))
        });
        let columns = evaluators.collect::<Result<_>>()?;
        let input = tape.cursor(Source::Rows);
        let output = Output { tape, input, columns, schema: self.schema.clone(), given: 0 };
        let batches = stream::try_unfold(Box::new(output), |mut output| async move {
            Ok(output.next_batch().await?.map(|batch| (batch, output)))
        });
        Ok(batches.boxed())
    }
}

struct Output {
    tape: Tape,
    input: Cursor,
    /// Each function, and the values that it has ready for the next rows.
    columns: Vec<(Evaluator, ArrayRef)>,
    schema: SchemaRef,
    given: usize,
}

impl Output {
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(page) = self.input.find(&mut self.tape, self.given).await? else {
            return Ok(None);
        };
        let wanted = self.given..page.rows.end;
        let mut count = wanted.len();
        for (evaluator, ready) in &mut self.columns {
            if ready.is_empty() {
                *ready = evaluator.values(&mut self.tape, wanted.clone()).await?;
            }
            count = count.min(ready.len());
        }
        let mut columns = page.columns(wanted.start..wanted.start + count);
        for (_, ready) in &mut self.columns {
            columns.push(ready.slice(0, count));
            *ready = ready.slice(count, ready.len() - count);
        }
        self.given += count;
        self.input.release(&mut self.tape, self.given);
        Ok(Some(batch_of(self.schema.clone(), columns, count)?))
    }
}
