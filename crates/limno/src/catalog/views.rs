use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Ident, ObjectName, Query};

use super::{DEFAULT_DATABASE, Frame, FullName, StoredView};
use crate::error::{Error, Result};
use crate::sql::{bound, parse_query, select_all};

/// It is planned anew at each use, so it shows its tables as they are then.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub(crate) name: String,
    pub(crate) query: Query,
    /// New names for the query's columns, or nothing.
    pub(crate) columns: Vec<String>,
    /// The query's own names for `columns`. With none, they go by position.
    pub(crate) query_columns: Vec<String>,
    pub(crate) home: Home,
    /// What the query selects from, if the view is a registered frame.
    pub(crate) frame: Option<Arc<Frame>>,
}

/// What names meant when a view was made, and so mean inside it.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub(crate) database: String,
    /// The temporary views that there were. A view of the catalog has `None`, and sees none.
    pub(crate) temporary: Option<Vec<String>>,
}

/// A session's temporary views, by their names in lower case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Views(pub(crate) BTreeMap<String, Arc<View>>);

impl View {
    pub(crate) fn stored(name: &FullName, view: &StoredView) -> Result<Self> {
        Ok(Self {
            name: name.to_string(),
            query: parse_query(&view.sql)?,
            columns: view.columns.iter().map(|column| column.name.clone()).collect(),
            query_columns: view.query_columns.clone(),
            home: Home { database: view.database.clone(), temporary: None },
            frame: None,
        })
    }

    pub(crate) fn of_frame(name: String, frame: Frame) -> Self {
        Self {
            query: select_all(bound(0, &Ident::new("frame")), None),
            name,
            columns: Vec::new(),
            query_columns: Vec::new(),
            home: Home { database: DEFAULT_DATABASE.to_owned(), temporary: Some(Vec::new()) },
            frame: Some(Arc::new(frame)),
        }
    }

    /// Where its columns are among those that its query gives now.
    pub(crate) fn positions(&self, found: &[String]) -> Result<Vec<usize>> {
        let (named, count) = (self.columns.len(), found.len());
        if self.query_columns.is_empty() || self.query_columns == found {
            let mismatch = format!("the view names {named} columns, and its query has {count}");
            return if named == count {
                Ok((0..count).collect())
            } else {
                Err(Error::statement(mismatch))
            };
        }
        let mut positions = Vec::new();
        for name in &self.query_columns {
            let is_it = |n: &usize| {
                found[*n].to_lowercase() == name.to_lowercase() && !positions.contains(n)
            };
            positions.push((0..count).find(is_it).ok_or_else(|| {
                Error::statement(format!("the column `{name}` is gone. Create the view again"))
            })?);
        }
        Ok(positions)
    }
}

impl Views {
    pub(crate) fn key(name: &ObjectName) -> Option<String> {
        let [only] = &name.0[..] else { return None };
        Some(only.as_ident()?.value.to_lowercase())
    }

    pub(crate) fn get(&self, name: &ObjectName) -> Option<&Arc<View>> {
        self.0.get(&Self::key(name)?)
    }
}
