use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Ident, Query};
use limno_storage::ErrorKind;

use crate::error::{Error, Result};

/// A temporary view. It is planned anew at each use, so it shows its tables as they are then.
#[derive(Debug)]
pub(crate) struct View {
    pub(crate) name: Ident,
    /// New names for the query's columns, or nothing.
    pub(crate) columns: Vec<Ident>,
    pub(crate) query: Query,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Views(BTreeMap<String, Arc<View>>);

impl Views {
    pub(crate) fn get(&self, name: &Ident) -> Option<&Arc<View>> {
        self.0.get(&name.value.to_lowercase())
    }

    pub(crate) fn with(&self, view: Arc<View>, replace: bool) -> Result<Self> {
        let (name, mut views) = (view.name.clone(), self.clone());
        if views.0.insert(name.value.to_lowercase(), view).is_some() && !replace {
            let message =
                format!("the view `{}` already exists. Use CREATE OR REPLACE", name.value);
            return Err(Error::statement(message).at(name.span));
        }
        Ok(views)
    }

    pub(crate) fn remove(&mut self, name: &Ident, if_exists: bool) -> Result<()> {
        if self.0.remove(&name.value.to_lowercase()).is_none() && !if_exists {
            let message =
                format!("the view `{}` is not found. Use DROP VIEW IF EXISTS", name.value);
            return Err(Error::new(ErrorKind::NotFound, message).at(name.span));
        }
        Ok(())
    }
}
