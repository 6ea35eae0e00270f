//! Finds the first rows of each key, however the query spells it.
//!
//! `window` and `self_join` each recognise some spellings, and both give the one `node`.

mod node;
mod planner;
mod self_join;
mod standings;
mod window;

use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use limno_types::Result;

pub(super) use self::node::drop_unused_outputs;
pub use self::planner::TopNPlanner;
pub(super) use self::self_join::rewrite as rewrite_self_join;
pub(crate) use self::window::{cap, rankings};

pub(super) fn rewrite(plan: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    match plan {
        LogicalPlan::Filter(filter) => window::rewrite(filter),
        LogicalPlan::Join(join) => self_join::rewrite(join),
        _ => Ok(None),
    }
}

/// Filters `rows`, and gives `columns` of them under the names that `replaced` has.
fn in_place_of(
    replaced: &DFSchema,
    rows: LogicalPlan,
    filters: Vec<Expr>,
    columns: Vec<Expr>,
) -> Result<LogicalPlan> {
    let rows = filters.into_iter().try_fold(rows.into(), LogicalPlanBuilder::filter)?.build()?;
    let columns = columns.into_iter().zip(replaced.columns());
    let columns = columns.map(|(value, named)| value.alias_qualified(named.relation, named.name));
    Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), rows.into())?))
}
