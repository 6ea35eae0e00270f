//! Aggregates with any number of groups, and any number of values in one.
//!
//! Groups are kept in a table. When it is full, their states go to disk, split by their keys, and the
//! states of each part are then merged by themselves. DataFusion would sort them, which takes far longer.
//! If a few groups fill the table with the values that they have `gathered`, those values go to disk instead.
//!
//! DataFusion's first, partial step hands its states on whenever memory is short. It stays as it is,
//! unless it would gather values.

mod accumulators;
mod gathered;
mod ordered;
mod pairs;
mod partial;
mod spilled;
mod table;

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::aggregates::{
    AggregateExec, AggregateInputMode, AggregateOutputMode,
};
use datafusion::physical_plan::{ExecutionPlanProperties, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};
use limno_functions::Gathering;
use limno_types::Result;

use self::table::{Table, unnamed};
use super::given::{deferred, holding, rows_of};
use super::{Plan, Way};
use crate::scan::Batches;
use crate::spill::{Room, Scatter, Share, Spool, bytes_of, sliced};

/// The work on values that are on disk takes some memory for each group.
const FEW_GROUPS: usize = 256;

struct AggregateWay(AggregateExec);

pub(super) fn way(operator: &Plan) -> Option<Arc<dyn Way>> {
    let aggregate = operator.downcast_ref::<AggregateExec>()?;
    // DataFusion takes rows for sorted by a constant key.
    let has_no_order = *aggregate.input_order_mode() == InputOrderMode::Linear
        || operator.equivalence_properties().oeq_class().is_empty();
    let is_mismeasured = aggregate.aggr_expr().iter().any(|call| ordered::is_mismeasured(call));
    let holds_all_groups = aggregate.mode().output_mode() == AggregateOutputMode::Final
        && (is_mismeasured || !aggregate.group_expr().is_true_no_grouping());
    let gathers = aggregate.aggr_expr().iter().any(|call| Gathering::of(call).is_some());
    (has_no_order && aggregate.limit_options().is_none() && (holds_all_groups || gathers))
        .then(|| Arc::new(AggregateWay(aggregate.clone())) as _)
}

impl Way for AggregateWay {
    fn name(&self) -> &'static str {
        "one group of an aggregate"
    }

    fn rows(
        self: Arc<Self>,
        partition: usize,
        task: Arc<TaskContext>,
        room: Room,
    ) -> Result<Batches> {
        let input = rows_of(self.0.input(), partition, &task)?;
        Ok(match self.0.mode().output_mode() {
            AggregateOutputMode::Partial => partial::states(self.0.clone(), input, room),
            AggregateOutputMode::Final if self.0.group_expr().is_true_no_grouping() => {
                deferred(self.only_group(input, room))
            }
            AggregateOutputMode::Final => deferred(self.all_groups(input, room)),
        })
    }
}

impl AggregateWay {
    async fn only_group(self: Arc<Self>, mut input: Batches, room: Room) -> Result<Batches> {
        let (mut table, share) = (Table::new(&self.0)?, room.share());
        while let Some(batch) = input.try_next().await? {
            table.add(&self.0, self.0.mode().input_mode(), &batch)?;
            if !table.spills_values_until(|bytes| share.allows(bytes), &room)? {
                share.require(table.bytes())?;
            }
        }
        results(table, share, room).await
    }

    async fn all_groups(self: Arc<Self>, mut input: Batches, room: Room) -> Result<Batches> {
        let (mut table, share, mode) =
            (Table::new(&self.0)?, room.share(), self.0.mode().input_mode());
        let mut spilled: Option<Scatter> = None;
        while let Some(batch) = input.try_next().await? {
            // A step below has merged what it could.
            if let (AggregateInputMode::Partial, Some(scatter)) = (mode, &mut spilled) {
                self.spill(unnamed(batch.columns().to_vec())?, scatter)?;
                continue;
            }
            table.add(&self.0, mode, &batch)?;
            if table.groups() > 0 && !table.fits(|bytes| share.allows(bytes)) {
                let start = || Scatter::new(&room, Scatter::PARTS, 0);
                let full = std::mem::replace(&mut table, Table::new(&self.0)?);
                self.spill(full.into_states()?, spilled.get_or_insert_with(start))?;
                share.hold(0);
            }
        }
        let Some(mut scatter) = spilled else { return results(table, share, room).await };
        if table.groups() > 0 {
            self.spill(table.into_states()?, &mut scatter)?;
        }
        self.each_part(scatter, 1, room)
    }

    fn each_part(self: Arc<Self>, scatter: Scatter, level: usize, room: Room) -> Result<Batches> {
        let parts = scatter.finish()?.into_iter().filter(|part| part.rows() > 0);
        let merge = move |part| deferred(self.clone().part(Arc::new(part), level, room.clone()));
        Ok(stream::iter(parts).flat_map(merge).boxed())
    }

    async fn part(self: Arc<Self>, part: Arc<Spool>, level: usize, room: Room) -> Result<Batches> {
        let (mut table, share) = (Table::new(&self.0)?, room.share());
        let (mut states, allows) = (part.clone().stream(), |bytes| share.allows_part(bytes));
        while let Some(batch) = states.try_next().await? {
            table.add(&self.0, AggregateInputMode::Partial, &batch)?;
            let fits = match table.groups() <= FEW_GROUPS {
                true => table.spills_values_until(allows, &room)?,
                false => !table.has_spilled_values() && table.fits(allows),
            };
            if fits {
                continue;
            }
            if table.groups() > 1 && level <= Scatter::LAST_LEVEL {
                drop((table, share));
                return self.split(part, level, room).await;
            }
            share.require(table.bytes())?;
        }
        results(table, share, room).await
    }

    async fn split(self: Arc<Self>, part: Arc<Spool>, level: usize, room: Room) -> Result<Batches> {
        let (mut states, mut scatter) = (part.stream(), Scatter::new(&room, Scatter::PARTS, level));
        while let Some(batch) = states.try_next().await? {
            self.spill(batch, &mut scatter)?;
        }
        self.each_part(scatter, level + 1, room)
    }

    fn spill(&self, states: RecordBatch, scatter: &mut Scatter) -> Result<()> {
        let key_count = self.0.group_expr().num_group_exprs();
        sliced(states).try_for_each(|rows| scatter.push(rows.clone(), &rows.columns()[..key_count]))
    }
}

async fn results(table: Table, share: Share, room: Room) -> Result<Batches> {
    if table.groups() == 0 {
        return Ok(stream::empty().boxed());
    }
    Ok(handed_on(table.into_results(&room).await?, share))
}

/// Rows that were made in the memory of a `share`, in batches.
fn handed_on(rows: RecordBatch, share: Share) -> Batches {
    share.hold(share.bytes().min(bytes_of(&rows)));
    holding(stream::iter(sliced(rows)).map(Ok).boxed(), share)
}
