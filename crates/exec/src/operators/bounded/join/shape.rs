//! What a join means, apart from the operator that runs it.

use std::sync::Arc;

use datafusion::common::{JoinType, NullEquality};
use datafusion::physical_plan::joins::utils::{JoinFilter, JoinOn};
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, HashJoinExecBuilder, NestedLoopJoinExec, PartitionMode,
};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use limno_types::Result;

use crate::operators::bounded::Plan;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
}

#[derive(Clone)]
pub(super) struct Shape {
    pub(super) left: Plan,
    pub(super) right: Plan,
    pub(super) kind: JoinType,
    pub(super) keys: JoinOn,
    pub(super) nulls: NullEquality,
    pub(super) filter: Option<JoinFilter>,
    pub(super) projection: Option<Vec<usize>>,
    /// It may stop after so many rows, and need not.
    pub(super) fetch: Option<usize>,
}

impl Shape {
    pub(super) fn of(operator: &Plan) -> Option<Self> {
        let [left, right] = operator.children()[..] else { return None };
        let cross = Self {
            left: left.clone(),
            right: right.clone(),
            kind: JoinType::Inner,
            keys: Vec::new(),
            nulls: NullEquality::NullEqualsNothing,
            filter: None,
            projection: None,
            fetch: None,
        };
        if let Some(join) = operator.downcast_ref::<HashJoinExec>() {
            return Some(Self {
                kind: *join.join_type(),
                keys: join.on().to_vec(),
                nulls: join.null_equality(),
                filter: join.filter().cloned(),
                projection: join.projection.as_deref().map(Vec::from),
                fetch: join.fetch(),
                ..cross
            });
        }
        if let Some(join) = operator.downcast_ref::<NestedLoopJoinExec>() {
            return Some(Self {
                kind: *join.join_type(),
                filter: join.filter().cloned(),
                projection: join.projection().as_deref().map(Vec::from),
                ..cross
            });
        }
        operator.is::<CrossJoinExec>().then_some(cross)
    }

    pub(super) fn streams_right(&self) -> bool {
        streams_right(self.kind)
    }

    pub(super) fn keys_of(&self, side: Side) -> Vec<Arc<dyn PhysicalExpr>> {
        let of_side =
            |(left, right): &(_, _)| Arc::clone(if side == Side::Left { left } else { right });
        self.keys.iter().map(of_side).collect()
    }

    /// The join of those inputs, which reads the side that is `held` into memory.
    pub(super) fn operator(&self, left: Plan, right: Plan, held: Side) -> Result<Plan> {
        let Self { kind, keys, filter, projection, .. } = self.clone();
        let is_swapped = held == Side::Right;
        if !keys.is_empty() {
            let join = HashJoinExecBuilder::new(left, right, keys, kind)
                .with_filter(filter)
                .with_projection(projection)
                .with_null_equality(self.nulls)
                .with_partition_mode(PartitionMode::CollectLeft)
                .with_fetch(self.fetch)
                .build()?;
            let swapped = || join.swap_inputs(PartitionMode::CollectLeft);
            return Ok(if is_swapped { swapped()? } else { Arc::new(join) });
        }
        if kind == JoinType::Inner && filter.is_none() && projection.is_none() {
            let join = CrossJoinExec::new(left, right);
            return Ok(if is_swapped { join.swap_inputs()? } else { Arc::new(join) });
        }
        let join = NestedLoopJoinExec::try_new(left, right, filter, &kind, projection)?;
        Ok(if is_swapped { join.swap_inputs()? } else { Arc::new(join) })
    }
}

/// Whether each row of a join's result follows from one row on the right, and the whole left.
pub fn streams_right(join: JoinType) -> bool {
    use JoinType::*;
    matches!(join, Inner | Right | RightSemi | RightAnti | RightMark)
}
