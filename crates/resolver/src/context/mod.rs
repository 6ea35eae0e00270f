//! One statement's view of the world: what its names stand for, and the means to plan and run a query.

mod declared_files;
mod diff;
mod information_schema;
mod lookup;
mod routines;
mod table_functions;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use limno_catalog::{Catalogs, DatabaseName};
use limno_exec::execution::Execution;
use limno_exec::files::{AssumedHeader, Destination, ReadOptions};
use limno_exec::relation::Relation;
use limno_exec::scan::table_rows;
use limno_functions::Dialect;
use limno_plan::build::select_value;
use limno_plan::{Expr, Ident, KeptSettings, Label, ObjectName, Query, Source, TableName};
use limno_types::limits::DEEPEST_VIEW;
use limno_types::{Error, Result, class};

pub use self::lookup::{Named, is_text};
pub use self::table_functions::{LATEST_PARTITION, LISTED_PARTITIONS};
use crate::objects::{Home, Routine, Variables, View, Views, relation_in_zone};
use crate::resolver::{Environment, Resolver};
use crate::sources::{Opened, Relations, resolve};

pub struct Context {
    pub execution: Execution,
    pub names: Names,
}

/// What a session knows of names.
#[derive(Clone, Debug)]
pub struct Names {
    pub catalogs: Catalogs,
    /// The current one, with the current catalog.
    pub database: DatabaseName,
    pub temporary: Views,
    /// The temporary ones, by their names in lower case.
    pub functions: BTreeMap<String, Arc<Routine>>,
    pub variables: Variables,
    pub user: String,
    /// A function that is about to be stored, and takes the place of any of its name.
    pub draft: Option<Arc<Routine>>,
    /// Whether the statement's expressions go into a table's definition, where only columns and
    /// built-in functions can be named.
    pub is_defining_table: bool,
}

/// Where in a statement a query is.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The views and the functions that are being expanded around it.
    expanding: Vec<String>,
    /// That of the innermost of them.
    home: Option<Home>,
    /// If that is a function, its parameters in lower case.
    parameters: Vec<String>,
    /// The table that it is loaded into, if it does no more than select all of one relation.
    destination: Option<Arc<Destination>>,
    /// Relations that the statement has made.
    bound: Vec<Relation>,
    /// The name of the table that the statement writes.
    target: Option<ObjectName>,
    /// The rows of the files that COPY INTO loads.
    copied: Option<Relation>,
}

/// Opens the sources of one query.
struct Opener<'a> {
    context: &'a Context,
    surroundings: Surroundings,
}

impl Deref for Context {
    type Target = Execution;

    fn deref(&self) -> &Execution {
        &self.execution
    }
}

impl Names {
    pub fn new(catalogs: Catalogs, user: String) -> Self {
        let (database, temporary, functions, variables, draft, is_defining_table) =
            Default::default();
        Self { catalogs, database, temporary, functions, variables, user, draft, is_defining_table }
    }
}

impl Surroundings {
    /// For a query that a write makes of some relations.
    pub fn binding(target: &TableName, bound: Vec<Relation>) -> Self {
        Self { bound, target: Some(target.name.clone()), ..Self::default() }
    }

    /// For the query of COPY INTO.
    pub fn copying(files: Relation) -> Self {
        Self { copied: Some(files), ..Self::default() }
    }

    /// For the source of a write. Text files in it are read as the table's types.
    pub fn loading(destination: impl Into<Arc<Destination>>) -> Self {
        Self { destination: Some(destination.into()), ..Self::default() }
    }
}

#[async_trait]
impl Relations for Opener<'_> {
    async fn open(&self, source: &Source) -> Result<Opened> {
        let Self { context, surroundings } = self;
        let mut opened = match source {
            Source::Table(name) => context.named(name, surroundings).await?,
            Source::Function(call, span) => {
                let relation = context.table_function(call, surroundings).await;
                Opened {
                    relation: relation.map_err(|error| error.or_at(*span))?,
                    qualifier: vec![call.name.clone()],
                }
            }
        };
        // Every relation is opened in the session's zone.
        let zone = context.dialect_in(surroundings)?.zone;
        if *zone != context.settings.time_zone {
            opened.relation = relation_in_zone(opened.relation, &zone)?;
        }
        Ok(opened)
    }

    async fn routine(&self, name: &str) -> Result<Option<Arc<Routine>>> {
        self.context.routine(name, &self.surroundings).await
    }

    fn inside(&self, routine: &Routine) -> Result<(Box<dyn Relations + '_>, Dialect)> {
        let (context, surroundings) = (self.context, self.surroundings.inside(routine)?);
        let dialect = context.dialect_in(&surroundings)?;
        Ok((Box::new(Opener { context, surroundings }), dialect))
    }
}

impl Context {
    /// That of a view or a function that is made now.
    pub fn home(&self, is_temporary: bool) -> Home {
        let Names { database, temporary, functions, .. } = &self.names;
        let Dialect { is_ansi, zone, .. } = self.settings.dialect();
        let stored = Home::stored(
            database.clone(),
            &KeptSettings { is_ansi, time_zone: Some(zone.to_string()) },
        );
        match is_temporary {
            true => Home {
                temporary: Some(temporary.0.keys().cloned().collect()),
                functions: functions.keys().cloned().collect(),
                ..stored
            },
            false => stored,
        }
    }

    fn dialect_in(&self, surroundings: &Surroundings) -> Result<Dialect> {
        match &surroundings.home {
            Some(home) => home.dialect(self.settings.dialect()),
            None => Ok(self.settings.dialect()),
        }
    }

    /// For the text of a view or a function, which anyone who can read where it is stored would see.
    pub fn refuse_secrets(&self, sql: &str) -> Result<()> {
        match self.secrets.are_in(sql) {
            true => Err(Error::statement(
                "the catalog would store the value of a secret variable as plain text. Use \
                 TEMPORARY, or rename the variable if it is no secret",
            )),
            false => Ok(()),
        }
    }

    pub async fn plan_query(&self, query: &Query) -> Result<Relation> {
        self.plan_in(query, &Surroundings::default()).await
    }

    pub async fn plan_in(&self, query: &Query, surroundings: &Surroundings) -> Result<Relation> {
        self.plan_with(query, surroundings, |resolver, query| resolver.statement(query)).await
    }

    /// The columns of a FROM clause, and the labels that give a copy of them the same names.
    pub async fn plan_from(&self, from: &Query) -> Result<(Relation, Vec<Label>)> {
        self.plan_with(from, &Surroundings::default(), |it, from| it.with_labels(from)).await
    }

    async fn plan_with<T>(
        &self,
        query: &Query,
        surroundings: &Surroundings,
        finish: fn(Resolver, &Query) -> Result<T>,
    ) -> Result<T> {
        let mut opener = Opener { context: self, surroundings: surroundings.clone() };
        opener.surroundings.destination.take_if(|_| !query.keeps_columns_of_one());
        let target = surroundings.target.as_ref().map(|name| self.names.qualifier_of_target(name));
        let target = target.unwrap_or_default();
        let environment = Environment {
            state: &self.state,
            namer: &self.namer,
            dialect: self.dialect_in(surroundings)?,
            database: &self.names.database,
            time_zone: &self.settings.time_zone,
            user: &self.names.user,
            variables: &self.names.variables,
            is_stored: surroundings.is_stored() || self.names.is_defining_table,
            is_defining_table: self.names.is_defining_table,
            parameters: &surroundings.parameters,
            bound: &surroundings.bound,
            target: &target,
        };
        resolve(query, &environment, &opener, finish).await
    }

    async fn named(&self, name: &TableName, surroundings: &Surroundings) -> Result<Opened> {
        let named = self.resolve_source(&name.name, surroundings).await?;
        let qualifier = match self.full_name(&name.name, &named, surroundings) {
            Some(full) => full.parts().into(),
            None => name.name.0.iter().map(Ident::lower).collect(),
        };
        let relation = match named {
            Named::View(view) if name.version.is_none() => {
                let planned = self.plan_view(&view, surroundings).await;
                planned.map_err(|error| error.in_view(&view.name, name.name.span()))?
            }
            Named::Path { format, path } if is_text(&format) && name.version.is_none() => {
                let options = ReadOptions::named(&format, &self.settings)?;
                self.tables.files(&path, &options, surroundings.destination.as_deref()).await?
            }
            Named::Path { format, path } if name.version.is_none() => {
                let table = self.tables.by_path(&format, &path, None).await?;
                table_rows(table.scan_name(), table)?
            }
            _ => {
                let table = self.require_table_in(name, surroundings, "time travel").await?;
                table_rows(table.scan_name(), table)?
            }
        };
        Ok(Opened { relation, qualifier })
    }

    pub async fn plan_view(&self, view: &View, outer: &Surroundings) -> Result<Relation> {
        self.secrets.add_sql(view.sql.clone());
        self.tables.note_definition(format!("{} {:?} {:?}", view.sql, view.columns, view.home));
        let name = view.name.to_lowercase();
        if outer.expanding.contains(&name) || outer.expanding.len() > DEEPEST_VIEW {
            let message = format!(
                "the view refers to itself, or views nest over {DEEPEST_VIEW} deep. Store one as a table"
            );
            return Err(Error::of(class::RECURSIVE_VIEW, message));
        }
        let surroundings = Surroundings {
            expanding: [&outer.expanding[..], &[name]].concat(),
            home: Some(view.home.clone()),
            parameters: Vec::new(),
            destination: outer.destination.clone().filter(|_| view.columns.is_empty()),
            bound: view
                .frame
                .iter()
                .map(|frame| frame.relation(&self.settings.time_zone))
                .collect::<Result<_>>()?,
            target: None,
            copied: None,
        };
        let mut relation = self.plan_in(&view.query, &surroundings).await?;
        let session_zone = self.settings.dialect().zone;
        if self.dialect_in(&surroundings)?.zone != session_zone {
            relation = relation_in_zone(relation, &session_zone)?;
        }
        if view.columns.is_empty() {
            return Ok(relation);
        }
        // A stored view lists the names that its query gave, which confirms none of them.
        if view.columns != relation.names {
            AssumedHeader::refuse_renaming(&relation, &view.columns)?;
        }
        let (all, positions) = (relation.values(), view.positions(&relation.names)?);
        if positions.iter().copied().eq(0..all.len()) {
            return Ok(Relation { names: view.columns.clone(), ..relation });
        }
        relation.project(
            positions.into_iter().map(|position| all[position].clone()).collect(),
            view.columns.clone(),
        )
    }

    /// The value of an expression that reads no row of the statement. It may have subqueries.
    pub async fn constant(&self, value: Expr) -> Result<ScalarValue> {
        self.constant_in(value, &Surroundings::default()).await
    }

    async fn constant_in(&self, value: Expr, surroundings: &Surroundings) -> Result<ScalarValue> {
        let relation = self.plan_in(&select_value(value), surroundings).await?;
        if let LogicalPlan::Projection(projection) = &relation.plan
            && let [only] = &projection.expr[..]
            && let Some(literal) = only.clone().unalias().as_literal()
        {
            return Ok(literal.clone());
        }
        Ok(ScalarValue::try_from_array(self.rows_of(relation).await?.column(0), 0)?)
    }
}
