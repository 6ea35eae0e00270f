//! A view's query as it stands now: its plan, its sources, and a digest of its meaning.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use limno_catalog::DatabaseName;
use limno_delta::Field;
use limno_delta::fields::key;
use limno_exec::relation::Relation;
use limno_exec::table::Table;
use limno_exec::views::{Method, changes_by_itself};
use limno_plan::StoredView;
use limno_resolver::{Context, Home, Surroundings, View};
use limno_sql::parse_query;
use limno_types::{Error, Result, class};
use sha2::{Digest, Sha256};

use super::record::{Refresh, Source};
use crate::definition::columns::storable;

pub(super) struct Definition {
    pub(super) rows: Relation,
    pub(super) columns: Vec<Field>,
    pub(super) method: Method,
    /// In the order of the `refresh`'s sources.
    pub(super) tables: Vec<Arc<Table>>,
    /// What to record once the view has these rows, but for its own version and its totals.
    pub(super) refresh: Refresh,
}

impl Definition {
    /// `own` is the view's table, if it has one. The statement has opened no other.
    pub(super) async fn plan(
        context: &Context,
        name: String,
        stored: &StoredView,
        own: Option<&Arc<Table>>,
    ) -> Result<Self> {
        let database = DatabaseName::stored(stored.catalog.as_deref(), &stored.database);
        let view = View {
            name,
            query: parse_query(&stored.sql)?,
            sql: stored.sql.as_str().into(),
            columns: stored.columns.iter().map(|column| column.name.clone()).collect(),
            query_columns: Vec::new(),
            home: Home::stored(database, &stored.settings),
            frame: None,
        };
        let rows = context.plan_view(&view, &Surroundings::default()).await?;
        if own.is_some_and(|table| table.uses.load(Relaxed) > 1) {
            let message = format!("{} cannot read itself. Name its sources instead", view.name);
            return Err(Error::of(class::RECURSIVE_VIEW, message));
        }
        let mut columns = Vec::new();
        for (name, field) in rows.names.iter().zip(rows.plan.schema().fields()) {
            columns.push(Field::new(name, storable(name, field.data_type())?));
        }
        for (column, stated) in columns.iter_mut().zip(&stored.columns) {
            stated.comment.iter().for_each(|text| column.set_text(key::COMMENT, text));
        }
        let (mut tables, mut sources) = (Vec::new(), Vec::new());
        for table in context.tables.opened() {
            if let Some(snapshot) =
                table.as_delta().filter(|_| own.is_none_or(|own| !Arc::ptr_eq(own, &table)))
            {
                sources.push(Source {
                    location: table.index.root().to_string(),
                    id: snapshot.metadata().id.clone(),
                    mark: snapshot.bookmark().await?,
                    is_pinned: table.is_pinned,
                });
                tables.push(table);
            }
        }
        let method = Method::of(context, &rows.plan)?;
        let refresh = Refresh {
            at_ms: chrono::Utc::now().timestamp_millis(),
            meaning: meaning(context, &rows.plan, &method)?,
            varies: changes_by_itself(&rows.plan).map(str::to_owned),
            sources,
            ..Refresh::default()
        };
        Ok(Self { rows, columns, method, tables, refresh })
    }
}

/// The constants are in it since some come from the session, as `current_user()` does.
fn meaning(context: &Context, query: &LogicalPlan, method: &Method) -> Result<String> {
    let mut digest = Sha256::new();
    context.tables.definitions().iter().for_each(|text| digest.update(text));
    if let Method::Groups(groups) = method {
        digest.update(groups.layout());
    }
    let mut note = |part: &Expr| {
        part.as_literal().iter().for_each(|value| digest.update(format!("{value}\0")));
        Ok(TreeNodeRecursion::Continue)
    };
    query.apply_with_subqueries(|node| node.apply_expressions(|value| value.apply(&mut note)))?;
    Ok(digest.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
}
