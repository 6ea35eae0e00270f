//! The state of the one pass. `queries` and `expressions` have its steps.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use foldhash::{HashMap, HashSet};
use limno_exec::files::AssumedHeader;
use limno_exec::relation::Relation;
use limno_exec::rules::Namer;
use limno_functions::{Dialect, Typed};
use limno_plan::Source;
use limno_types::limits::MOST_RELATIONS;
use limno_types::{Error, Result, class, grouped};

use crate::objects::{Routine, Variables};
use crate::scope::{Attribute, Clause, Ids, Level, Work};

/// What a query is resolved in.
pub struct Environment<'a> {
    pub state: &'a SessionState,
    /// The statement's, so that the ids in a view differ from those around it.
    pub namer: &'a Namer,
    pub dialect: Dialect,
    /// These three are the session's, even inside a view.
    pub database: &'a limno_catalog::DatabaseName,
    pub time_zone: &'a str,
    pub user: &'a str,
    pub variables: &'a Variables,
    /// Whether the query outlives the session, and so can name no variable.
    pub is_stored: bool,
    /// Whether it is a constraint, a default or a generated column.
    pub is_defining_table: bool,
    /// The parameters of a function that it is a constant in. They hide variables, and have no value yet.
    pub parameters: &'a [String],
    /// What each [`limno_plan::Query::Bound`] stands for.
    pub bound: &'a [Relation],
    /// The whole name of a write's table, in lower case, by which its bound rows can be named too.
    pub target: &'a [String],
}

/// A relation that was resolved apart, and may be used many times.
#[derive(Clone)]
pub(crate) struct Reusable {
    pub(crate) plan: Arc<LogicalPlan>,
    /// One for each column of the plan.
    pub(crate) attributes: Vec<Attribute>,
    /// Its SELECTs and tables.
    pub(crate) size: usize,
    pub(crate) is_random: bool,
}

pub(crate) struct CommonTable {
    /// In lower case.
    pub(crate) name: String,
    pub(crate) rows: Reusable,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// With a number that tells it from the statement's other CTEs.
    Defined(usize),
    /// The rows of a recursion's last step.
    LastStep { is_used: bool },
}

/// By the address of a [`Source`], which its copies share.
pub(crate) type Sources = HashMap<usize, Arc<Reusable>>;

/// A SQL function, with what its body is resolved in.
pub(crate) struct Callee<'a> {
    pub(crate) routine: Arc<Routine>,
    pub(crate) environment: Environment<'a>,
    pub(crate) callees: Callees<'a>,
    /// Whether its body has one, or calls a function that has.
    pub(crate) has_subquery: bool,
}

/// By their names as some query calls them.
pub(crate) type Callees<'a> = HashMap<String, Arc<Callee<'a>>>;

/// A call whose body has a subquery. Each subquery has ids of its own, so a call that is written both
/// as an item and as a key must be resolved once for the two to match.
pub(crate) struct SubqueryCall {
    pub(crate) routine: String,
    pub(crate) arguments: Vec<Expr>,
    /// Those that compute its arguments.
    pub(crate) steps: Vec<Column>,
    pub(crate) value: Typed,
}

pub(crate) fn address(source: &Arc<Source>) -> usize {
    Arc::as_ptr(source).addr()
}

pub(crate) struct Resolver<'a> {
    pub(crate) environment: &'a Environment<'a>,
    pub(crate) sources: &'a Sources,
    pub(crate) callees: &'a Callees<'a>,
    pub(crate) subquery_calls: Vec<SubqueryCall>,
    pub(crate) ids: Ids<'a>,
    /// The query block that is being resolved.
    pub(crate) level: Level,
    /// Those that it is a subquery of, innermost last.
    pub(crate) outer: Vec<Level>,
    /// Those that can be named, innermost last.
    pub(crate) common_tables: Vec<CommonTable>,
    /// The SELECTs and tables so far.
    pub(crate) size: usize,
    /// Grows with each random value that is met.
    pub(crate) draws: usize,
    /// The names, in lower case, that show a file's first line to be a header.
    pub(crate) known_names: HashSet<String>,
    pub(crate) headers: Vec<Arc<AssumedHeader>>,
    /// Those that had a column taken by its position.
    pub(crate) misused_headers: Vec<Arc<AssumedHeader>>,
    /// Whether the statement names `_metadata` or `input_file_name()` anywhere.
    pub(crate) names_origins: bool,
    /// Whether the tables that are met now get `_metadata`.
    pub(crate) shows_metadata: bool,
}

/// Runs a step that recurses, on more stack if little is left.
pub(crate) fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, step)
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(
        environment: &'a Environment<'a>,
        sources: &'a Sources,
        callees: &'a Callees<'a>,
        names_origins: bool,
    ) -> Self {
        let (level, outer, common_tables, size, draws, known_names, headers, misused_headers) =
            Default::default();
        let ids = Ids::new(environment.namer);
        Self {
            environment,
            sources,
            callees,
            subquery_calls: Vec::new(),
            ids,
            level,
            outer,
            common_tables,
            size,
            draws,
            known_names,
            headers,
            misused_headers,
            names_origins,
            shows_metadata: false,
        }
    }

    pub(crate) fn dialect(&self) -> &'a Dialect {
        &self.environment.dialect
    }

    /// Resolves something in a new query block, and gives that block back with the result.
    pub(crate) fn within<T>(
        &mut self,
        level: Level,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Level)> {
        self.outer.push(std::mem::replace(&mut self.level, level));
        let result = work(self);
        let level = std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
        Ok((result?, level))
    }

    pub(crate) fn in_clause<T>(
        &mut self,
        clause: Clause,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let around = std::mem::replace(&mut self.level.clause, clause);
        let result = work(self);
        self.level.clause = around;
        result
    }

    /// Has the current block compute a value as a step, and gives the column for that.
    pub(crate) fn step(&mut self, name: &str, work: Work, value: Typed) -> Typed {
        if work == Work::Value && matches!(value.expr, Expr::Column(_)) {
            return value;
        }
        let id = self.ids.fresh(name, &value.data_type);
        let column = value.with_expr(Expr::Column(id.clone()));
        self.level.steps.add(id, work, value.expr);
        column
    }

    /// Counts relations. A short query can stand for a huge one, since a view or a CTE is copied to
    /// each place that names it.
    pub(crate) fn grow(&mut self, relations: usize) -> Result<()> {
        self.size += relations;
        if self.size <= MOST_RELATIONS {
            return Ok(());
        }
        let message = format!(
            "the query has over {} SELECTs and tables once its views and CTEs are written out. Store \
             a part of it as a table",
            grouped(MOST_RELATIONS)
        );
        Err(Error::of(class::FAILED_TO_PARSE_TOO_COMPLEX, message))
    }

    /// Notes that the statement spells a name.
    pub(crate) fn mention(&mut self, name: &str) {
        if !self.headers.is_empty() {
            self.known_names.insert(name.to_lowercase());
        }
    }

    /// Notes that the statement takes some columns by their position, and so does not see their names.
    pub(crate) fn take_by_position(&mut self, attributes: &[Attribute]) {
        self.misused_headers
            .extend(attributes.iter().filter_map(|attribute| attribute.header.clone()));
    }
}
