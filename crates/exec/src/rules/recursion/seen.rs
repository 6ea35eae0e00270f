//! The rows that a recursion has given, which a UNION without ALL must not give again.
//!
//! They are a set in memory while that fits. After that they are on disk, and each level is joined with them.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::common::NullEquality;
use datafusion::logical_expr::{Aggregate, EmitTo, Join, JoinConstraint, JoinType, LogicalPlan};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use limno_functions::row_key;
use limno_index::batch_of;
use limno_storage::SpillFile;
use limno_types::Result;

use crate::operators::{SpooledExec, leaf};
use crate::rules::plans::columns;
use crate::spill::{Room, Share, Spool, sliced};

pub(super) struct Seen {
    schema: SchemaRef,
    room: Room,
    in_memory: Option<(Box<dyn GroupValues>, Share)>,
    /// One for each level since the set was full.
    earlier: Vec<Arc<Spool>>,
    latest: Spool,
    file: Arc<SpillFile>,
}

impl Seen {
    pub(super) fn new(schema: SchemaRef, room: &Room) -> Result<Self> {
        let set = new_group_values(schema.clone(), &GroupOrdering::None)?;
        let file = Arc::<SpillFile>::default();
        let (in_memory, latest) = (Some((set, room.share())), Spool::on_disk(room, file.clone()));
        Ok(Self { schema, room: room.clone(), in_memory, earlier: Vec::new(), latest, file })
    }

    pub(super) fn is_on_disk(&self) -> bool {
        self.in_memory.is_none()
    }

    /// Gives those of the rows that are new. Once it is on disk, they must come from [`Self::new_among`].
    pub(super) fn add(&mut self, rows: RecordBatch) -> Result<RecordBatch> {
        let Some((set, share)) = &mut self.in_memory else {
            return self.latest.push(rows.clone()).map(|()| rows);
        };
        let (known, mut groups) = (set.len(), Vec::new());
        set.intern(rows.columns(), &mut groups)?;
        if set.len() > known && !share.allows_part(set.size()) {
            let (count, all) = (set.len(), set.emit(EmitTo::All)?);
            self.in_memory = None;
            sliced(batch_of(self.schema.clone(), all, count)?)
                .try_for_each(|some| self.latest.push(some))?;
        }
        let mut met = foldhash::HashSet::default();
        let is_new = groups.into_iter().map(|group| group >= known && met.insert(group));
        Ok(filter_record_batch(&rows, &BooleanArray::from(Vec::from_iter(is_new)))?)
    }

    /// A plan that gives once each of the `candidates` that is not on disk.
    pub(super) fn new_among(&mut self, candidates: Spool) -> Result<LogicalPlan> {
        let next = Spool::on_disk(&self.room, self.file.clone());
        self.earlier.push(std::mem::replace(&mut self.latest, next).into());
        let candidates = leaf(SpooledExec::of("a level", self.schema.clone(), candidates))?;
        let earlier =
            leaf(SpooledExec::of_all("earlier levels", self.schema.clone(), self.earlier.clone()))?;
        let (kept, keys) =
            (columns(&candidates), (row_key(columns(&candidates)), row_key(columns(&earlier))));
        let unseen = Join::try_new(
            candidates.into(),
            earlier.into(),
            vec![keys],
            None,
            JoinType::LeftAnti,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        Ok(LogicalPlan::Aggregate(Aggregate::try_new(
            LogicalPlan::Join(unseen).into(),
            kept,
            Vec::new(),
        )?))
    }
}
