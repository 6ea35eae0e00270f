//! The first step of an aggregate that gathers values. It hands its states on whenever memory is short.
//!
//! Holding rows pays only while it saves the next step work. Once it has failed to, rows pass through
//! small tables, with their duplicates, and the memory is left to the next step.

use datafusion::physical_plan::aggregates::AggregateExec;
use futures::{StreamExt, TryStreamExt, stream};
use limno_types::{Error, Result};

use super::handed_on;
use super::table::Table;
use crate::scan::Batches;
use crate::spill::Room;

const SMALL_TABLE_BYTES: usize = 8 << 20;
/// So many rows show whether nearly each has a group of its own.
const SAMPLE_ROWS: usize = 100_000;

struct Step {
    aggregate: AggregateExec,
    /// `None` once it has ended.
    input: Option<Batches>,
    room: Room,
    is_passing: bool,
}

pub(super) fn states(aggregate: AggregateExec, input: Batches, room: Room) -> Batches {
    let is_passing = aggregate.group_expr().is_true_no_grouping()
        && aggregate
            .aggr_expr()
            .iter()
            .all(|call| !call.is_distinct() && call.order_bys().is_empty());
    let step = Step { aggregate, input: Some(input), room, is_passing };
    let tables = stream::try_unfold(step, |mut step| async move {
        Ok::<_, Error>(step.next_table().await?.map(|states| (states, step)))
    });
    tables.try_flatten().boxed()
}

impl Step {
    async fn next_table(&mut self) -> Result<Option<Batches>> {
        let Some(mut input) = self.input.take() else { return Ok(None) };
        let (mut table, share, mut rows) = (Table::new(&self.aggregate)?, self.room.share(), 0);
        if self.is_passing {
            table.keep_duplicates();
        }
        while let Some(batch) = input.try_next().await? {
            table.add(&self.aggregate, self.aggregate.mode().input_mode(), &batch)?;
            rows += batch.num_rows() * self.aggregate.group_expr().groups().len().max(1);
            let is_passing = self.is_passing;
            let is_full = !table
                .fits(|bytes| (!is_passing || bytes <= SMALL_TABLE_BYTES) && share.allows(bytes));
            let is_futile = !is_passing && rows >= SAMPLE_ROWS && table.groups() > rows / 5 * 4;
            if is_full || is_futile {
                self.is_passing |= is_futile || table.most_values() > rows / 2;
                self.input = Some(input);
                break;
            }
        }
        Ok(Some(match table.groups() {
            0 => stream::empty().boxed(),
            _ => handed_on(table.into_states()?, share),
        }))
    }
}
