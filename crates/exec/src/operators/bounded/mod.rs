//! Runs DataFusion's joins, aggregates, sorts and windows within the memory limit.
//!
//! A finished plan keeps its shape. Each such operator is put inside a [`Bounded`], which runs it in
//! a way of ours: as it is while the rows fit, and otherwise on one part of them at a time.

mod aggregate;
mod exec;
mod given;
mod join;
mod sort;
mod window;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::physical_plan::ExecutionPlan;

use self::exec::{Bounded, Way};
pub use self::join::streams_right;

type Plan = Arc<dyn ExecutionPlan>;

/// The last step in planning. What it gives is only run and shown, never rewritten or sent to a cluster.
pub fn bounded(plan: Plan) -> Result<Plan> {
    let wrapped = plan.transform_up(|node| {
        Ok(match way_for(&node) {
            Some(way) => Transformed::yes(Arc::new(Bounded::new(node, way)) as Plan),
            None => Transformed::no(node),
        })
    });
    wrapped.data()
}

fn way_for(operator: &Plan) -> Option<Arc<dyn Way>> {
    [aggregate::way, join::way, sort::way, window::way].into_iter().find_map(|way| way(operator))
}
