//! The values that one aggregate gathers for a table's groups: for DISTINCT, a percentile, a mode or an array.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute::{
    SortColumn, and, cast, filter_record_batch, is_not_null, lexsort_to_indices, take,
    take_record_batch,
};
use arrow::datatypes::DataType;
use datafusion::logical_expr::EmitTo;
use futures::{StreamExt, TryStreamExt, stream};
use limno_functions::{Gathering, Summary, as_arguments, as_one_value};
use limno_types::{Error, Result};

use super::accumulators::Call;
use super::pairs::{Pairs, groups_of};
use super::spilled;
use crate::scan::Batches;
use crate::spill::{Room, Spool, sliced};

pub(super) struct Gathered {
    call: Call,
    gathering: Gathering,
    pub(super) pairs: Pairs,
}

impl Gathered {
    pub(super) fn new(call: Call, gathering: Gathering) -> Result<Self> {
        let states = call.function.state_fields()?;
        let Some(DataType::List(item)) = states.first().map(|state| state.data_type()) else {
            return Err(Error::internal("an aggregate that gathers values has no list of them"));
        };
        let pairs = Pairs::new(item.clone(), call.is_grouped, call.function.is_distinct())?;
        Ok(Self { call, gathering, pairs })
    }

    /// With what it takes to finish.
    pub(super) fn bytes(&self) -> usize {
        self.pairs.bytes(if matches!(self.gathering, Gathering::Summary(_)) { 3 } else { 2 })
    }

    /// Whether the values are in memory, and their result can be found without that.
    pub(super) fn can_spill(&self) -> bool {
        let has_small_results = match &self.gathering {
            Gathering::List => false,
            Gathering::Summary(Summary::Percentiles(asked)) => asked.needs_few_ranks(),
            Gathering::Summary(Summary::Commonest(_)) | Gathering::Distinct => true,
        };
        has_small_results && self.pairs.on_disk().is_none()
    }

    pub(super) fn add_rows(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        kept: Option<&BooleanArray>,
    ) -> Result<()> {
        self.add(as_one_value(arguments), groups.iter().map(|group| *group as u32).collect(), kept)
    }

    /// Adds a list of values for each of some `groups`.
    pub(super) fn add_lists(&mut self, lists: &ArrayRef, groups: &[usize]) -> Result<()> {
        let mut lists = lists.clone();
        if lists.null_count() > 0 {
            // A null list may hide values, which a copy leaves out.
            lists = take(&lists, &UInt32Array::from_iter_values(0..lists.len() as u32), None)?;
        }
        let (lists, mut owners) = (lists.as_list::<i32>(), Vec::new());
        let (first, last) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
        for (group, end) in groups.iter().zip(&lists.offsets()[1..]) {
            owners.resize(*end as usize - first, *group as u32);
        }
        self.add(lists.values().slice(first, last - first), owners, None)
    }

    fn add(
        &mut self,
        values: ArrayRef,
        groups: Vec<u32>,
        kept: Option<&BooleanArray>,
    ) -> Result<()> {
        let schema = self.pairs.schema.clone();
        // A sum's state has the type of its result.
        let values = cast(&values, schema.field(0).data_type())?;
        let present =
            (values.logical_null_count() > 0).then(|| is_not_null(&values)).transpose()?;
        let groups = self.call.is_grouped.then(|| Arc::new(UInt32Array::from(groups)) as ArrayRef);
        let pairs = RecordBatch::try_new(schema, [values].into_iter().chain(groups).collect())?;
        self.pairs.push(match (kept, &present) {
            (Some(kept), Some(present)) => filter_record_batch(&pairs, &and(kept, present)?)?,
            (Some(only), None) | (None, Some(only)) => filter_record_batch(&pairs, only)?,
            (None, None) => pairs,
        })
    }

    /// One for each of so many `groups`.
    pub(super) async fn into_results(mut self, groups: usize, room: &Room) -> Result<ArrayRef> {
        let Some(spool) = self.pairs.take_spilled() else { return self.in_memory(groups).await };
        let tallies = |spool| spilled::tallies(spool, 0, room.clone());
        match self.gathering {
            Gathering::Distinct => accumulated(self.call, tallies(spool), groups).await,
            Gathering::Summary(Summary::Commonest(asked)) => {
                spilled::commonest(asked, tallies(spool), groups).await
            }
            Gathering::Summary(Summary::Percentiles(asked)) => {
                let spool = match self.call.function.is_distinct() {
                    true => Spool::on_disk(room, Arc::default()).filled(tallies(spool)).await?,
                    false => spool,
                };
                let values = self.pairs.schema.field(0).data_type().clone();
                spilled::percentiles(asked, spool, values, groups).await
            }
            Gathering::List => Err(Error::internal("the items of an array are on disk")),
        }
    }

    async fn in_memory(mut self, groups: usize) -> Result<ArrayRef> {
        match self.gathering {
            Gathering::List => self.pairs.into_lists(groups)?.into_results(),
            Gathering::Summary(summary) => {
                let lists = self.pairs.into_lists(groups)?;
                summary.of_groups(lists.values, &lists.bounds)
            }
            Gathering::Distinct => {
                let held = self.pairs.take_held()?.into_iter();
                let held = held.map(|pairs| in_fixed_order(&self.call, pairs));
                let batches = held.collect::<Result<Vec<_>>>()?.into_iter().flat_map(sliced);
                accumulated(self.call, stream::iter(batches).map(Ok).boxed(), groups).await
            }
        }
    }
}

/// Sorts floats, so that they are added the same way each time.
fn in_fixed_order(call: &Call, pairs: RecordBatch) -> Result<RecordBatch> {
    let arguments = as_arguments(pairs.column(0), call.function.expressions().len());
    if !arguments[0].data_type().is_floating()
        || ["count", "sum"].contains(&call.function.fun().name())
    {
        return Ok(pairs);
    }
    let order = arguments.iter().map(|values| SortColumn { values: values.clone(), options: None });
    Ok(take_record_batch(&pairs, &lexsort_to_indices(&Vec::from_iter(order), None)?)?)
}

/// Gives distinct pairs to the function as it is without DISTINCT.
async fn accumulated(call: Call, mut distinct: Batches, groups: usize) -> Result<ArrayRef> {
    let mut accumulator = call.without_distinct()?.blank_accumulator(groups)?;
    let argument_count = call.function.expressions().len();
    while let Some(pairs) = distinct.try_next().await? {
        let arguments = as_arguments(pairs.column(0), argument_count);
        accumulator.update_batch(arguments, &groups_of(&pairs), None, groups)?;
    }
    Ok(accumulator.evaluate(EmitTo::All)?)
}
