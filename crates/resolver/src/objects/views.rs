//! Views, temporary and stored: a query, with what its names meant when the view was made.

use std::collections::BTreeMap;
use std::sync::Arc;

use limno_catalog::{DatabaseName, FullName};
use limno_exec::frame::Frame;
use limno_plan::{KeptSettings, ObjectName, Query, Source, StoredView};
use limno_sql::parse_query;
use limno_types::{Error, Result, class};

use super::Home;

/// The database that global temporary views seem to be in.
pub const GLOBAL_DATABASE: &str = "global_temp";

/// It is planned anew at each use, so it shows its tables as they are then.
#[derive(Clone, Debug)]
pub struct View {
    pub name: String,
    pub query: Query,
    /// The query's text, for the secrets in it.
    pub sql: Arc<str>,
    /// New names for the query's columns, or nothing.
    pub columns: Vec<String>,
    /// The query's own names for `columns`. With none, they go by position.
    pub query_columns: Vec<String>,
    pub home: Home,
    /// What the query selects from, if the view is a registered frame.
    pub frame: Option<Arc<Frame>>,
}

/// A session's temporary views, by their names in lower case. That of a global one has its database.
#[derive(Clone, Debug, Default)]
pub struct Views(pub BTreeMap<String, Arc<View>>);

impl View {
    pub fn stored(name: &FullName, view: &StoredView) -> Result<Self> {
        Ok(Self {
            name: name.to_string(),
            query: parse_query(&view.sql)?,
            sql: view.sql.as_str().into(),
            columns: view.columns.iter().map(|column| column.name.clone()).collect(),
            query_columns: view.query_columns.clone(),
            home: Home::stored(
                DatabaseName::stored(view.catalog.as_deref(), &view.database),
                &view.settings,
            ),
            frame: None,
        })
    }

    pub fn of_frame(name: String, frame: Frame) -> Self {
        Self {
            query: Query::Bound(0),
            sql: Arc::default(),
            name,
            columns: Vec::new(),
            query_columns: Vec::new(),
            home: Home {
                temporary: Some(Vec::new()),
                ..Home::stored(DatabaseName::default(), &KeptSettings::default())
            },
            frame: Some(Arc::new(frame)),
        }
    }

    /// The one relation that it shows, whole and under that relation's names, if it does no more.
    pub(crate) fn whole_source(&self) -> Option<&Source> {
        self.query.whole_source().filter(|_| self.columns.is_empty())
    }

    /// Where its columns are among those that its query gives now.
    pub fn positions(&self, found: &[String]) -> Result<Vec<usize>> {
        let (named, count) = (self.columns.len(), found.len());
        if self.query_columns.is_empty() || self.query_columns == found {
            let mismatch = format!("the view names {named} columns, and its query has {count}");
            return if named == count {
                Ok((0..count).collect())
            } else {
                Err(Error::of(class::CREATE_VIEW_COLUMN_ARITY_MISMATCH, mismatch))
            };
        }
        let mut positions = Vec::new();
        for name in &self.query_columns {
            let is_it = |n: &usize| {
                found[*n].to_lowercase() == name.to_lowercase() && !positions.contains(n)
            };
            // The name that an expression gets may differ between releases, and between engines.
            let is_made_up =
                count == named && (name.contains(['(', '[', '\'']) || !has_star(&self.query));
            let in_place = Some(positions.len()).filter(|_| is_made_up);
            positions.push((0..count).find(is_it).or(in_place).ok_or_else(|| {
                Error::statement(format!("the column `{name}` is gone. Create the view again"))
            })?);
        }
        Ok(positions)
    }
}

impl Views {
    pub fn key(name: &ObjectName) -> Option<String> {
        match &name.0[..] {
            [only] => Some(only.lower()),
            [database, view] if database.lower() == GLOBAL_DATABASE => {
                Some(Self::global_key(&view.lower()))
            }
            _ => None,
        }
    }

    pub fn global_key(name: &str) -> String {
        format!("{GLOBAL_DATABASE}.{name}")
    }

    /// The database of each, which is empty unless it is global, and its own name. The global are first.
    pub fn names(&self) -> Vec<(&'static str, &str)> {
        let prefix = Self::global_key("");
        let each = self.0.keys().map(|key| {
            key.strip_prefix(&prefix).map_or(("", key.as_str()), |name| (GLOBAL_DATABASE, name))
        });
        let mut names = Vec::from_iter(each);
        names.sort_by_key(|(database, _)| database.is_empty());
        names
    }

    pub fn get(&self, name: &ObjectName) -> Option<&Arc<View>> {
        self.0.get(&Self::key(name)?)
    }
}

/// Only through a `*` can a query come to give other columns.
fn has_star(query: &Query) -> bool {
    query.expressions().iter().any(|item| matches!(item.kind, limno_plan::ExprKind::Star(_)))
        || match query {
            Query::Select(_) => false,
            Query::Source(_) => true,
            other => other.inputs().into_iter().any(has_star),
        }
}
