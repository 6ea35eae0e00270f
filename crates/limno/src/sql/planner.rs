//! Plans a query, opening the tables and views that it names.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr as PlanExpr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast::{
    DataType, Expr, Ident, Query, SelectItem, Spanned, Statement, TableVersion, TimezoneInfo,
};
use futures::FutureExt;
use futures::future::BoxFuture;
use limno_storage::ErrorKind;

use super::TableName;
use super::bind::{LATEST_PARTITION, Source, bind};
use super::build::{cast, select};
use super::fold_case::fold_case;
use super::names::{name_columns, shown_names};
use super::provider::Provider;
use super::rewrite::rewrite;
use super::shorthand::spell_out;
use crate::catalog::{AsOf, Table, View};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::relations;
use crate::scan::TableRows;

/// Spark's limit on views within views.
const DEEPEST_VIEW: usize = 100;

/// A plan, with its columns' names as the user should see them.
pub(crate) struct Relation {
    pub(crate) plan: LogicalPlan,
    pub(crate) names: Vec<String>,
}

impl Relation {
    /// Scans with the same `name` must have the same rows.
    pub(crate) fn scan(
        name: String,
        provider: impl TableProvider,
        names: Vec<String>,
    ) -> Result<Self> {
        let source = provider_as_source(Arc::new(provider));
        Ok(Self {
            plan: LogicalPlanBuilder::scan(TableReference::bare(name), source, None)?.build()?,
            names,
        })
    }
}

impl Context {
    pub(crate) async fn plan_query(&self, query: &Query) -> Result<Relation> {
        self.query(query.clone(), &[]).await
    }

    pub(crate) async fn plan_view(&self, view: &View) -> Result<Relation> {
        self.view(view, &[]).await
    }

    /// The stored table behind a name, if it is one or is a view of all of one.
    pub(crate) async fn find_table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        let mut name = name.clone();
        for _ in 0..DEEPEST_VIEW {
            match name.parts()[..] {
                [view] if let Some(view) = self.views.get(view) => {
                    let whole = TableName::selected_whole_by(&view.query);
                    let Some(inner) = whole.filter(|_| view.columns.is_empty()) else {
                        return Ok(None);
                    };
                    if inner.version.is_some() && name.version.is_some() {
                        let message = format!(
                            "the view `{}` already names a version. Use AS OF on its table",
                            view.name.value
                        );
                        return Err(Error::statement(message).at(name.name.span()));
                    }
                    name = TableName { version: inner.version.or(name.version), ..inner };
                }
                [format, _] if format.value.eq_ignore_ascii_case("json") => return Ok(None),
                [format, path] if is_format(format) => {
                    let as_of = self.as_of(name.version.as_ref()).await?;
                    return self
                        .tables
                        .by_path(&format.value.to_lowercase(), &path.value, as_of)
                        .await
                        .map(Some);
                }
                _ => return Err(not_found(&name)),
            }
        }
        Ok(None)
    }

    pub(crate) async fn require_table(
        &self,
        name: &TableName,
        needed_by: &str,
    ) -> Result<Arc<Table>> {
        self.find_table(name).await?.ok_or_else(|| {
            let message = format!(
                "{needed_by} needs a Delta table or a view of all of one, and {} is neither",
                name.name
            );
            Error::statement(message).at(name.name.span())
        })
    }

    /// `within` holds the views that are being expanded around this query.
    fn query<'a>(
        &'a self,
        mut query: Query,
        within: &'a [String],
    ) -> BoxFuture<'a, Result<Relation>> {
        async move {
            let (mut plans, mut columns) = (Vec::new(), Vec::new());
            spell_out(&mut query)?;
            for source in bind(&mut query)? {
                let relation = match source {
                    Source::Table(name) => self.named(&name, within).await?,
                    Source::Function(name, args) => self
                        .table_function(&name, args)
                        .await
                        .map_err(|error| error.or_at(name.span))?,
                };
                plans.push(relation.plan);
                columns.push(relation.names);
            }
            let spellings = name_columns(&mut query, &columns)?;
            rewrite(&mut query)?;
            fold_case(&mut query);
            let provider = Provider::new(&self.state, &self.settings.time_zone, plans);
            let plan = SqlToRel::new(&provider)
                .sql_statement_to_plan(Statement::Query(Box::new(query)))?;
            if matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Dml(_)) {
                return Err(Error::unsupported("a query that writes"));
            }
            Ok(Relation { names: shown_names(plan.schema(), spellings), plan })
        }
        .boxed()
    }

    async fn named(&self, name: &TableName, within: &[String]) -> Result<Relation> {
        if let [only] = name.parts()[..]
            && let Some(view) = self.views.get(only)
            && name.version.is_none()
        {
            let planned = self.view(view, within).await;
            return planned.map_err(|error| error.in_view(&view.name.value, only.span));
        }
        if let [format, path] = name.parts()[..]
            && format.value.eq_ignore_ascii_case("json")
            && name.version.is_none()
        {
            return self.tables.json(&path.value).await?.relation();
        }
        let table = self.require_table(name, "time travel").await?;
        let names = table.schema().columns.iter().map(|column| column.name.clone()).collect();
        Relation::scan(table.scan_name(), TableRows(table), names)
    }

    async fn view(&self, view: &View, within: &[String]) -> Result<Relation> {
        let name = view.name.value.to_lowercase();
        if within.contains(&name) || within.len() > DEEPEST_VIEW {
            return Err(Error::statement("the view refers to itself, or views nest over 100 deep"));
        }
        let relation = self.query(view.query.clone(), &[within, &[name]].concat()).await?;
        if view.columns.is_empty() {
            return Ok(relation);
        }
        let (named, found) = (view.columns.len(), relation.names.len());
        if named != found {
            return Err(Error::statement(format!(
                "the view names {named} columns, and its query has {found}"
            )));
        }
        let columns = relation.plan.schema().columns().into_iter().zip(&view.columns);
        let columns =
            columns.map(|(column, name)| PlanExpr::Column(column).alias(name.value.to_lowercase()));
        let plan = LogicalPlanBuilder::from(relation.plan.clone()).project(columns)?.build()?;
        Ok(Relation { plan, names: view.columns.iter().map(|name| name.value.clone()).collect() })
    }

    async fn table_function(&self, function: &Ident, args: Vec<Expr>) -> Result<Relation> {
        let name = function.value.to_lowercase();
        if name == "range" {
            let mut bounds = Vec::new();
            for arg in args {
                bounds.push(self.constant(cast(arg, DataType::BigInt(None))).await?);
            }
            return relations::range(&self.state, bounds);
        }
        let open: fn(Arc<Table>, &str) -> Result<Relation> = match name.as_str() {
            "files" => relations::files,
            "history" => relations::history,
            "partitions" => |table, zone| relations::partitions(table, zone, false),
            LATEST_PARTITION => |table, zone| relations::partitions(table, zone, true),
            _ => {
                return Err(Error::statement(format!(
                    "the table function `{name}` is unknown. There are files, history, partitions and range"
                )));
            }
        };
        let table = args.first().filter(|_| args.len() == 1).and_then(TableName::from_argument);
        let table = table.ok_or_else(|| {
            Error::statement(format!("{name} takes one table, as in {name}(delta.`path`)"))
        })?;
        open(self.require_table(&table, &name).await?, &self.settings.time_zone)
    }

    async fn as_of(&self, version: Option<&TableVersion>) -> Result<Option<AsOf>> {
        let invalid = |expr: &Expr, message: &str| Error::statement(message).at(expr.span());
        Ok(match version {
            None => None,
            Some(TableVersion::VersionAsOf(version)) => {
                let number = version.to_string().trim_end_matches('L').parse().ok();
                Some(AsOf::Version(
                    number
                        .ok_or_else(|| invalid(version, "a version is a whole number, from 0"))?,
                ))
            }
            Some(TableVersion::TimestampAsOf(time)) => {
                let typed = cast(time.clone(), DataType::Timestamp(None, TimezoneInfo::None));
                match self.constant(typed).await.map_err(|error| error.or_at(time.span()))? {
                    ScalarValue::TimestampMicrosecond(Some(micros), _) => {
                        Some(AsOf::Micros(micros))
                    }
                    _ => return Err(invalid(time, "the time to travel to is NULL")),
                }
            }
            Some(other) => return Err(Error::unsupported(other)),
        })
    }

    async fn constant(&self, expr: Expr) -> Result<ScalarValue> {
        let relation = self.query(select(SelectItem::UnnamedExpr(expr), None, None), &[]).await?;
        let row = self.collect(self.analyze(relation.plan)?).await?;
        Ok(ScalarValue::try_from_array(row.column(0), 0)?)
    }
}

fn is_format(name: &Ident) -> bool {
    ["delta", "parquet", "orc", "csv"].contains(&name.value.to_lowercase().as_str())
}

fn not_found(name: &TableName) -> Error {
    let message = format!(
        "the table or view {} is not found. Name a table by its path, as in delta.`/data/events`",
        super::quote_always(
            &name.parts().iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".")
        )
    );
    Error::new(ErrorKind::NotFound, message).at(name.name.span())
}
