//! Chooses joins that executors can share.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};

use crate::operators::streams_right;

/// A join that gives its small side's unmatched rows must see all of the other side. So it cannot
/// send the small side to every executor, and both sides are split by their keys instead.
#[derive(Debug)]
pub(super) struct SplitOuterJoins;

impl PhysicalOptimizerRule for SplitOuterJoins {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let split = plan.transform_up(|node| match node.downcast_ref::<HashJoinExec>() {
            Some(join) if !streams_right(*join.join_type()) => {
                let join = join.builder().with_partition_mode(PartitionMode::Partitioned);
                join.build_exec().map(Transformed::yes)
            }
            _ => Ok(Transformed::no(node)),
        });
        split.data()
    }

    fn name(&self) -> &str {
        "SplitOuterJoins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
