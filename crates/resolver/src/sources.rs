//! The way in: opens the tables and the SQL functions that a query names, and then resolves it.

use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use foldhash::HashMap;
use limno_exec::files::{OFFERS_RESCUED_DATA, RESCUED_DATA};
use limno_exec::relation::Relation;
use limno_exec::rules::once::draws_randomly;
use limno_functions::{Dialect, FunctionKind, function_kind};
use limno_plan::build::string;
use limno_plan::{Call, Expr, ExprKind, Ident, Query, Source};
use limno_types::{Error, Result, Span};

use crate::expressions::{in_function, is_built_in, is_table_function, unknown_table_function};
use crate::objects::Routine;
use crate::queries::{names_origin, spells};
use crate::resolver::{
    Callee, Callees, Environment, Resolver, Reusable, Sources, address, with_stack,
};

/// Opens what a query names: tables, views, files and table functions.
#[async_trait]
pub trait Relations: Send + Sync {
    async fn open(&self, source: &Source) -> Result<Opened>;

    /// The SQL function that a call names, if there is one.
    async fn routine(&self, name: &str) -> Result<Option<Arc<Routine>>>;

    /// What opens the names in a function's body, and the settings there.
    fn inside(&self, routine: &Routine) -> Result<(Box<dyn Relations + '_>, Dialect)>;
}

pub struct Opened {
    pub relation: Relation,
    /// What may stand before the names of its columns, in lower case.
    pub qualifier: Vec<String>,
}

/// What a query names.
#[derive(Default)]
struct Wanted<'a> {
    sources: Vec<&'a Arc<Source>>,
    /// The functions that are not built in, each with whether it stands in a FROM clause.
    calls: Vec<(&'a str, Span, bool)>,
    origins: bool,
    rescued_data: bool,
}

/// What has been opened for a query and for the bodies of its functions.
#[derive(Default)]
struct Preparation<'a> {
    sources: Sources,
    /// By their whole names.
    callees: Callees<'a>,
    names_origins: bool,
}

pub(crate) async fn resolve<T>(
    query: &Query,
    environment: &Environment<'_>,
    relations: &dyn Relations,
    finish: fn(Resolver, &Query) -> Result<T>,
) -> Result<T> {
    let mut preparation = Preparation::default();
    let callees = preparation.open(query, environment, relations).await?;
    let Preparation { sources, names_origins, .. } = &preparation;
    tracing::debug_span!("resolve")
        .in_scope(|| finish(Resolver::new(environment, sources, &callees, *names_origins), query))
}

impl<'a> Preparation<'a> {
    async fn open(
        &mut self,
        query: &Query,
        environment: &Environment<'a>,
        relations: &dyn Relations,
    ) -> Result<Callees<'a>> {
        let mut wanted = Wanted::default();
        find_sources(query, &mut Vec::new(), &mut wanted)?;
        let mut by_name = HashMap::default();
        self.names_origins |= wanted.origins;
        let rescuing = match wanted.sources[..] {
            [only] if wanted.rescued_data => rescuing(only),
            _ => None,
        };
        for source in wanted.sources {
            let name = match &**source {
                Source::Table(table) if table.version.is_none() => Some(table.name.to_string()),
                _ => None,
            };
            let opened = match name.as_ref().and_then(|name| by_name.get(name)) {
                Some(earlier) => Arc::clone(earlier),
                None => {
                    Arc::new(reusable(relations.open(rescuing.as_ref().unwrap_or(source)).await?))
                }
            };
            by_name.extend(name.map(|name| (name, opened.clone())));
            self.sources.insert(address(source), opened);
        }
        let mut callees = Callees::default();
        for (name, span, is_in_from) in wanted.calls {
            if callees.contains_key(name) {
                continue;
            }
            match relations.routine(name).await.map_err(|error| error.or_at(span))? {
                Some(routine) => {
                    let callee = self.callee(routine, environment, relations).await;
                    callees.insert(
                        name.to_owned(),
                        callee.map_err(|error| in_function(error, name, span))?,
                    );
                }
                None if is_in_from => return Err(unknown_table_function(name).at(span)),
                // The resolver reports it, in its turn among the query's mistakes.
                None => {}
            }
        }
        Ok(callees)
    }

    fn callee<'s>(
        &'s mut self,
        routine: Arc<Routine>,
        around: &'s Environment<'a>,
        relations: &'s dyn Relations,
    ) -> Pin<Box<dyn Future<Output = Result<Arc<Callee<'a>>>> + Send + 's>> {
        Box::pin(async move {
            if let Some(earlier) = self.callees.get(&routine.name) {
                return Ok(earlier.clone());
            }
            let (inside, dialect) = relations.inside(&routine)?;
            let is_stored = routine.home.is_stored();
            let environment = Environment {
                dialect,
                is_stored,
                parameters: &[],
                bound: &[],
                target: &[],
                ..*around
            };
            let callees = self.open(&routine.as_query(), &environment, inside.as_ref()).await?;
            let has_subquery = routine.parts().into_iter().any(Expr::is_subquery)
                || callees.values().any(|inner| inner.has_subquery);
            let callee = Arc::new(Callee { routine, environment, callees, has_subquery });
            self.callees.insert(callee.routine.name.clone(), callee.clone());
            Ok(callee)
        })
    }
}

/// Leaves out CTEs and generators. `common_tables` are those that can be named.
fn find_sources<'a>(
    query: &'a Query,
    common_tables: &mut Vec<String>,
    found: &mut Wanted<'a>,
) -> Result<()> {
    let known = common_tables.len();
    match query {
        Query::With(with, body) => {
            for table in &with.tables {
                common_tables.extend(with.is_recursive.then(|| table.name.lower()));
                with_stack(|| find_sources(&table.query, common_tables, found))?;
                common_tables.extend((!with.is_recursive).then(|| table.name.lower()));
            }
            with_stack(|| find_sources(body, common_tables, found))?;
            common_tables.truncate(known);
            return Ok(());
        }
        Query::Source(source) => match &**source {
            Source::Table(table)
                if let [name] = &table.name.0[..]
                    && common_tables.iter().rev().any(|known| *known == name.lower()) =>
            {
                if table.version.is_some() {
                    let message = "AS OF must follow the name of a Delta table, and this is a CTE";
                    return Err(Error::statement(message).at(name.span));
                }
            }
            Source::Function(call, _)
                if function_kind(&call.name) == Some(FunctionKind::Generator) => {}
            Source::Function(call, span) if !is_table_function(&call.name) => {
                found.calls.push((&call.name, *span, true))
            }
            // Its arguments are constants, which whoever opens it works out.
            _ => {
                found.sources.push(source);
                return Ok(());
            }
        },
        _ => {}
    }
    let mut subqueries = Vec::new();
    for part in query.expressions().into_iter().flat_map(|value| value.parts()) {
        found.origins |= names_origin(part);
        found.rescued_data |= spells(part, RESCUED_DATA);
        match &part.kind {
            ExprKind::Subquery(subquery) => subqueries.push(&subquery.query),
            ExprKind::Call(call) if !is_built_in(&call.name) => {
                found.calls.push((&call.name, part.span, false))
            }
            _ => {}
        }
    }
    let mut below = query.inputs().into_iter().chain(subqueries);
    below.try_for_each(|input| with_stack(|| find_sources(input, common_tables, found)))
}

/// Databricks's `read_files` always has `_rescued_data`. Here it has it for a query that names it.
fn rescuing(source: &Source) -> Option<Source> {
    let Source::Function(call, span) = source else { return None };
    let option = ExprKind::NamedArgument(Ident::new(OFFERS_RESCUED_DATA), string("true").into());
    let args = call.args.iter().cloned().chain([option.into()]).collect();
    (call.name == "read_files").then(|| Source::Function(Call { args, ..call.clone() }, *span))
}

fn reusable(Opened { relation, qualifier }: Opened) -> Reusable {
    let mut size = 0;
    // The visit cannot fail.
    _ = relation.plan.apply_with_subqueries(|node| {
        size +=
            usize::from(matches!(node, LogicalPlan::TableScan(_) | LogicalPlan::EmptyRelation(_)));
        Ok(TreeNodeRecursion::Continue)
    });
    Reusable {
        size,
        is_random: draws_randomly(&relation.plan),
        ..Reusable::of(&relation, qualifier.into())
    }
}
