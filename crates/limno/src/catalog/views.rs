use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Ident, ObjectName, Query};
use limno_index::is_utc;

use super::{DEFAULT_DATABASE, Frame, FullName, StoredView};
use crate::error::{Error, Result};
use crate::limits::Vetting;
use crate::sql::{bound, parse_query, select_all, type_name};

/// Each way to come by an instant with no column of them has one of these in its name.
const CLOCK_WORDS: [&str; 7] =
    ["time", "now", "current_date", "curdate", "date_trunc", "dateadd", "interval"];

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
    /// The one that it must run in, if it was made by Spark.
    pub(crate) time_zone: Option<String>,
    /// What the query selects from, if the view is a registered frame.
    pub(crate) frame: Option<Arc<Frame>>,
    pub(crate) vetting: Vetting,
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
    pub(crate) fn stored(name: &FullName, view: &StoredView, vetting: Vetting) -> Result<Self> {
        Ok(Self {
            name: name.to_string(),
            query: parse_query(&view.sql, vetting)?,
            columns: view.columns.iter().map(|column| column.name.clone()).collect(),
            query_columns: view.query_columns.clone(),
            home: Home { database: view.database.clone(), temporary: None },
            time_zone: view.time_zone.clone(),
            frame: None,
            vetting,
        })
    }

    pub(crate) fn of_frame(name: String, frame: Frame) -> Self {
        Self {
            query: select_all(bound(0, &Ident::new("frame")), None),
            name,
            columns: Vec::new(),
            query_columns: Vec::new(),
            home: Home { database: DEFAULT_DATABASE.to_owned(), temporary: Some(Vec::new()) },
            time_zone: None,
            frame: Some(Arc::new(frame)),
            vetting: Vetting::Due,
        }
    }

    /// A statement has one time zone, so a view that may depend on another is refused.
    pub(crate) fn check_time_zone(&self, plan: &LogicalPlan, current: &str) -> Result<()> {
        let is_other = |own: &&String| *own != current && !(is_utc(own) && is_utc(current));
        let Some(zone) = self.time_zone.as_ref().filter(is_other) else { return Ok(()) };
        let text = self.query.to_string().to_lowercase();
        let mut depends = CLOCK_WORDS.iter().any(|word| text.contains(word));
        plan.apply_with_subqueries(|node| {
            let mut types = node.schema().fields().iter().map(|own| type_name(own.data_type()));
            depends |= types.any(|own| own.contains("timestamp"));
            Ok(TreeNodeRecursion::Continue)
        })?;
        match depends {
            true => Err(Error::statement(format!(
                "Spark keeps the time zone {zone} for it, and the session has {current}. Run SET \
                 TIME ZONE '{zone}' first"
            ))),
            false => Ok(()),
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
