//! The groups that are in memory, each with the states of its aggregates.
//!
//! As rows, states have the keys' columns first, and then those of each aggregate in turn.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::compute::{interleave, take_arrays};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::aggregates::{
    AggregateExec, AggregateInputMode, aggregate_expressions, evaluate_group_by, evaluate_many,
};
use limno_functions::Gathering;
use limno_types::Result;

use super::accumulators::Call;
use super::gathered::Gathered;
use super::pairs::Lists;
use crate::spill::Room;

pub(super) struct Table {
    /// `None` without GROUP BY.
    keys: Option<Box<dyn GroupValues>>,
    key_count: usize,
    /// With the columns of its states.
    aggregates: Vec<(Aggregate, Range<usize>)>,
    /// The group of each row in the last batch, if there are keys.
    places: Vec<usize>,
}

enum Aggregate {
    Accumulated(Call, Box<dyn GroupsAccumulator>),
    Gathered(Gathered),
}

/// Those of one aggregate.
enum States {
    Accumulated(Call, Vec<ArrayRef>),
    Gathered(Lists),
}

impl Table {
    pub(super) fn new(aggregate: &AggregateExec) -> Result<Self> {
        let key_schema = aggregate.group_expr().group_schema(&aggregate.input().schema())?;
        let key_count = key_schema.fields().len();
        let (mut aggregates, mut first, is_grouped) = (Vec::new(), key_count, key_count > 0);
        for function in aggregate.aggr_expr() {
            let call =
                Call { function: function.clone(), input: aggregate.input_schema(), is_grouped };
            let states = match Gathering::of(function) {
                Some(gathering) => Aggregate::Gathered(Gathered::new(call, gathering)?),
                None => Aggregate::Accumulated(call.clone(), call.accumulator()?),
            };
            let end = first + function.state_fields()?.len();
            aggregates.push((states, first..end));
            first = end;
        }
        let keys = is_grouped.then(|| new_group_values(key_schema, &GroupOrdering::None));
        Ok(Self { keys: keys.transpose()?, key_count, aggregates, places: Vec::new() })
    }

    pub(super) fn groups(&self) -> usize {
        self.keys.as_ref().map_or(1, |keys| keys.len())
    }

    pub(super) fn bytes(&self) -> usize {
        let each = self.aggregates.iter().map(|(aggregate, _)| match aggregate {
            Aggregate::Accumulated(_, accumulator) => accumulator.size(),
            Aggregate::Gathered(gathered) => gathered.bytes(),
        });
        self.keys.as_ref().map_or(0, |keys| keys.size()) + each.sum::<usize>()
    }

    /// Whether it may stay in memory, of which a share `allows` some number of bytes or not.
    pub(super) fn fits(&self, allows: impl Fn(usize) -> bool) -> bool {
        self.gathered().all(|gathered| gathered.pairs.fit_one_array()) && allows(self.bytes())
    }

    /// Moves gathered values to disk, the largest set first. Says whether it then fits.
    /// From then on the table can give only results, and no states.
    pub(super) fn spills_values_until(
        &mut self,
        allows: impl Fn(usize) -> bool,
        room: &Room,
    ) -> Result<bool> {
        while !self.fits(&allows) {
            let candidates = self.gathered_mut().filter(|gathered| gathered.can_spill());
            let Some(largest) = candidates.max_by_key(|gathered| gathered.bytes()) else {
                return Ok(false);
            };
            largest.pairs.spill(room)?;
        }
        Ok(true)
    }

    pub(super) fn has_spilled_values(&self) -> bool {
        self.gathered().any(|gathered| gathered.pairs.on_disk().is_some())
    }

    /// That any one aggregate has gathered.
    pub(super) fn most_values(&self) -> usize {
        self.gathered().map(|gathered| gathered.pairs.count()).max().unwrap_or(0)
    }

    /// Leaves DISTINCT to the table that gets this one's states. It must still be empty.
    pub(super) fn keep_duplicates(&mut self) {
        self.gathered_mut().for_each(|gathered| gathered.pairs.keep_duplicates());
    }

    fn gathered(&self) -> impl Iterator<Item = &Gathered> {
        self.aggregates.iter().filter_map(|(aggregate, _)| match aggregate {
            Aggregate::Gathered(gathered) => Some(gathered),
            Aggregate::Accumulated(..) => None,
        })
    }

    fn gathered_mut(&mut self) -> impl Iterator<Item = &mut Gathered> {
        self.aggregates.iter_mut().filter_map(|(aggregate, _)| match aggregate {
            Aggregate::Gathered(gathered) => Some(gathered),
            Aggregate::Accumulated(..) => None,
        })
    }

    pub(super) fn add(
        &mut self,
        aggregate: &AggregateExec,
        mode: AggregateInputMode,
        batch: &RecordBatch,
    ) -> Result<()> {
        match mode {
            _ if batch.num_rows() == 0 => Ok(()),
            AggregateInputMode::Raw => self.add_rows(aggregate, batch),
            AggregateInputMode::Partial => self.add_states(batch.columns()),
        }
    }

    fn add_rows(&mut self, aggregate: &AggregateExec, rows: &RecordBatch) -> Result<()> {
        let arguments =
            aggregate_expressions(aggregate.aggr_expr(), aggregate.mode(), self.key_count)?;
        let mut inputs = Vec::new();
        for (values, filter) in
            evaluate_many(&arguments, rows)?.into_iter().zip(aggregate.filter_expr())
        {
            let kept = filter.as_ref().map(|kept| kept.evaluate(rows)?.into_array(rows.num_rows()));
            inputs.push((values, kept.transpose()?));
        }
        let grouping_sets = match self.keys {
            Some(_) => evaluate_group_by(aggregate.group_expr(), rows)?,
            None => vec![Vec::new()],
        };
        for keys in grouping_sets {
            let groups = self.find_groups(&keys)?;
            for ((aggregate, _), (values, kept)) in self.aggregates.iter_mut().zip(&inputs) {
                let kept = kept.as_ref().map(AsArray::as_boolean);
                match aggregate {
                    Aggregate::Accumulated(_, accumulator) => {
                        accumulator.update_batch(values, &self.places, kept, groups)?;
                    }
                    Aggregate::Gathered(gathered) => {
                        gathered.add_rows(values, &self.places, kept)?
                    }
                }
            }
        }
        Ok(())
    }

    fn add_states(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let groups = self.find_groups(&columns[..self.key_count])?;
        for (aggregate, range) in &mut self.aggregates {
            let states = &columns[range.clone()];
            match aggregate {
                Aggregate::Accumulated(_, accumulator) => {
                    accumulator.merge_batch(states, &self.places, groups)?;
                }
                Aggregate::Gathered(gathered) => gathered.add_lists(&states[0], &self.places)?,
            }
        }
        Ok(())
    }

    /// Fills `places`, and gives the number of groups.
    fn find_groups(&mut self, keys: &[ArrayRef]) -> Result<usize> {
        if let Some(known) = &mut self.keys {
            known.intern(keys, &mut self.places)?;
        }
        Ok(self.groups())
    }

    fn take_keys(&mut self) -> Result<Vec<ArrayRef>> {
        Ok(self.keys.take().map_or(Ok(Vec::new()), |mut keys| keys.emit(EmitTo::All))?)
    }

    /// A group that has gathered many values takes several rows, since DataFusion holds rows back
    /// until it has thousands, whatever their size. Its other states are in the first of them.
    pub(super) fn into_states(mut self) -> Result<RecordBatch> {
        let (groups, keys) = (self.groups(), self.take_keys()?);
        let (mut all, mut rows) = (Vec::new(), vec![1; groups]);
        for (aggregate, _) in self.aggregates {
            all.push(match aggregate {
                Aggregate::Accumulated(call, mut accumulator) => {
                    States::Accumulated(call, accumulator.state(EmitTo::All)?)
                }
                Aggregate::Gathered(gathered) => {
                    let lists = gathered.pairs.into_lists(groups)?;
                    lists.make_room_in(&mut rows);
                    States::Gathered(lists)
                }
            });
        }
        let has_more_rows = rows.iter().any(|count| *count > 1);
        let each_row = || {
            rows.iter()
                .enumerate()
                .flat_map(|(group, count)| (0..*count).map(move |row| (group, row)))
        };
        let mut columns = keys;
        if has_more_rows {
            let owners = UInt64Array::from_iter_values(each_row().map(|(group, _)| group as u64));
            columns = take_arrays(&columns, &owners, None)?;
        }
        for states in all {
            match states {
                States::Gathered(lists) => columns.push(lists.in_rows(&rows)?),
                States::Accumulated(_, states) if !has_more_rows => columns.extend(states),
                States::Accumulated(call, states) => {
                    let place = |(group, row)| if row == 0 { (0, group) } else { (1, 0) };
                    let places = Vec::from_iter(each_row().map(place));
                    for (real, blank) in
                        states.iter().zip(call.blank_accumulator(1)?.state(EmitTo::All)?)
                    {
                        columns.push(interleave(&[real, &blank], &places)?);
                    }
                }
            }
        }
        unnamed(columns)
    }

    pub(super) async fn into_results(mut self, room: &Room) -> Result<RecordBatch> {
        let (groups, mut columns) = (self.groups(), self.take_keys()?);
        for (aggregate, _) in self.aggregates {
            columns.push(match aggregate {
                Aggregate::Accumulated(_, mut accumulator) => accumulator.evaluate(EmitTo::All)?,
                Aggregate::Gathered(gathered) => gathered.into_results(groups, room).await?,
            });
        }
        unnamed(columns)
    }
}

pub(super) fn unnamed(columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|column| ("", column, true)),
    )?)
}
