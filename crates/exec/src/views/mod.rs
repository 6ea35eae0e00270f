//! Works out what the changes of some tables do to a query's result, without running all of it.
//!
//! `linear` follows rows that came and went through filters, projections, unions and joins. On top of
//! that may stand aggregates, which `groups` keeps totals for, or the `latest` rows of each key. With
//! neither, `rows` matches the result with what is stored.

mod groups;
mod latest;
mod linear;
mod rows;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use limno_delta::Difference;
use limno_types::Result;
use roaring::RoaringTreemap;

pub use self::groups::Groups;
pub use self::latest::Latest;
pub use self::rows::Plain;
use crate::execution::Execution;
use crate::relation::Relation;
use crate::relations::is_last_step;
use crate::rules::plans::{has_node, has_part, over};
use crate::rules::{before_shortcuts, once};
use crate::scan::{can_evaluate, scanned_table};
use crate::table::Table;

/// How a query's result can be kept up to date.
pub enum Method {
    Plain(Plain),
    Groups(Groups),
    Latest(Latest),
    /// It cannot, for this reason.
    Recompute(&'static str),
}

/// A table that the query reads, and that has other rows than it had. Its columns are the same.
pub struct Change {
    pub now: Arc<Table>,
    pub before: Arc<Table>,
    pub files: Difference,
}

/// The stored result: the query's columns, and then each row's address.
pub struct Stored {
    pub rows: Relation,
    /// The positions of the columns that may not hold just what the query gave.
    pub altered: Vec<usize>,
}

/// What to do to the stored result.
#[derive(Default)]
pub struct Edits {
    /// By their addresses.
    pub removed: RoaringTreemap,
    pub added: Option<Relation>,
}

/// Why the result may be another though no table has a new version.
pub fn changes_by_itself(query: &LogicalPlan) -> Option<&'static str> {
    let varies = |part: &Expr| match part {
        Expr::ScalarFunction(call) => call.func.signature().volatility != Volatility::Immutable,
        _ => part.is_volatile_node(),
    };
    let has_no_version = |node: &LogicalPlan| match (node, scanned_table(node)) {
        (_, Some(table)) => table.as_delta().is_none(),
        (LogicalPlan::TableScan(scan), None) => {
            !scan.table_name.table().starts_with("range(") && !is_last_step(node)
        }
        _ => false,
    };
    match () {
        () if has_node(query, |node| has_part(node, varies)) => {
            Some("the query is volatile: it uses the time or a random value")
        }
        () if has_node(query, has_no_version) => {
            Some("the query reads more than Delta tables' rows")
        }
        () => None,
    }
}

impl Method {
    pub fn of(execution: &Execution, query: &LogicalPlan) -> Result<Self> {
        if let Some(reason) = changes_by_itself(query) {
            return Ok(Self::Recompute(reason));
        }
        let is_nested = |node: &LogicalPlan| {
            once::is_marked(node)
                || matches!(node, LogicalPlan::RecursiveQuery(_) | LogicalPlan::Subquery(_))
                || has_part(node, |part| !can_evaluate(part))
        };
        if has_node(query, is_nested) {
            return Ok(Self::Recompute(
                "the query has a subquery in an expression, or a recursion",
            ));
        }
        let plan = before_shortcuts(execution.analyze(query.clone())?, true, &execution.state)?;
        let mut chain = vec![&plan];
        while let Some([only]) = chain.last().map(|node| node.inputs()).as_deref() {
            chain.push(only);
        }
        let spans_rows = |node: &&LogicalPlan| {
            matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_))
        };
        match chain.iter().rposition(spans_rows).map(|depth| (depth, chain[depth])) {
            Some((depth, LogicalPlan::Aggregate(lowest))) => Groups::of(&plan, depth, lowest),
            Some(_) => Latest::of(&unsorted(plan)?),
            None => Ok(Self::Plain(Plain(unsorted(plan)?))),
        }
    }

    /// Why it cannot follow these changes.
    pub fn obstacle(&self, changes: &[Change]) -> Option<&'static str> {
        match self {
            Self::Recompute(reason) => Some(reason),
            Self::Plain(Plain(plan)) => linear::obstacle(plan, changes),
            Self::Groups(groups) => linear::obstacle(groups.input(), changes),
            Self::Latest(latest) => linear::obstacle(latest.input(), changes),
        }
    }
}

/// A table's rows have no order.
fn unsorted(plan: LogicalPlan) -> Result<LogicalPlan> {
    let strip = |node| match node {
        LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
            Ok(Transformed::yes(Arc::unwrap_or_clone(sort.input)))
        }
        other => Ok(Transformed::no(other)),
    };
    // A limit takes its rows in the order of what is below it.
    match has_node(&plan, |node| matches!(node, LogicalPlan::Limit(_))) {
        true => Ok(plan),
        false => Ok(plan.transform_up(strip)?.data),
    }
}

/// The plan with another node so many steps down its chain of only inputs.
fn replaced(plan: &LogicalPlan, depth: usize, new: LogicalPlan) -> Result<LogicalPlan> {
    match (depth, plan.inputs().first()) {
        (1.., Some(input)) => Ok(over(plan.clone(), [replaced(input, depth - 1, new)?])?),
        _ => Ok(new),
    }
}
