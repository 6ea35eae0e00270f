//! Finds what a name in a statement stands for.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast::{
    DataType, Expr, ObjectName, Spanned, TableFactor, TableVersion, TimezoneInfo,
};
use limno_storage::Location;

use super::build::{cast, select_all};
use super::{Relation, TableName};
use crate::catalog::{AsOf, Entry, FullName, Home, StoredHive, Table, View, Views, by_path};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::Destination;
use crate::limits::Vetting;
use crate::scan::scanned_table;

/// Spark's limit on views within views.
pub(super) const DEEPEST_VIEW: usize = 100;
/// Starts the names of bound relations. No name that a user can type does.
pub(super) const BOUND: &str = "\0bound ";

/// Where in a statement a query is.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// The views that are being expanded around it.
    pub(super) views: Vec<String>,
    /// That of the innermost of them.
    pub(super) home: Option<Home>,
    /// The table that it is loaded into, if it does no more than select all of one relation.
    pub(super) destination: Option<Arc<Destination>>,
    /// Relations that the statement has made, for [`super::bound`] to name.
    pub(super) bound: Vec<Relation>,
    pub(super) vetting: Vetting,
}

pub(crate) enum Named {
    View(Arc<View>),
    Path { format: String, path: String },
    Table(FullName, Location),
    Hive(FullName, StoredHive),
}

impl Scope {
    pub(crate) fn binding(bound: Vec<Relation>) -> Self {
        Self { bound, ..Self::default() }
    }

    /// For the source of a write. Text files in it are read as the table's types.
    pub(crate) fn loading(destination: impl Into<Arc<Destination>>) -> Self {
        Self { destination: Some(destination.into()), ..Self::default() }
    }

    fn is_stored(&self) -> bool {
        self.home.as_ref().is_some_and(|home| home.temporary.is_none())
    }

    pub(super) fn check_path(&self, path: &str) -> Result<()> {
        match self.is_stored() && !Path::new(path).is_absolute() && !path.contains(":/") {
            true => Err(refused("a relative path")),
            false => Ok(()),
        }
    }

    pub(super) fn bound_as(&self, name: &TableName) -> Option<&Relation> {
        self.bound.get(name.parts().first()?.value.strip_prefix(BOUND)?.parse::<usize>().ok()?)
    }
}

fn refused(what: &str) -> Error {
    Error::statement(format!("a view in the catalog cannot use {what}. Make a TEMPORARY view"))
}

/// Whether a view is `SELECT * FROM read_files(…)` and nothing more.
fn is_all_files(view: &View) -> bool {
    let from = view.query.body.as_select().and_then(|select| select.from.first());
    from.is_some_and(|from| {
        matches!(&from.relation, TableFactor::Table { name, args: Some(_), .. } if name.to_string().eq_ignore_ascii_case("read_files"))
            && view.columns.is_empty()
            && view.query == select_all(from.relation.clone(), None)
    })
}

/// Whether files of a format are read as text, and so have no index.
pub(crate) fn is_text(format: &str) -> bool {
    matches!(format, "csv" | "json")
}

impl Context {
    pub(crate) fn resolve(&self, name: &ObjectName, scope: &Scope) -> Result<Named> {
        if let Some((format, path)) = by_path(name) {
            return scope
                .check_path(&path)
                .map_err(|error| error.at(name.span()))
                .map(|()| Named::Path { format, path });
        }
        let (temporary, home) = (self.names.temporary.get(name), scope.home.as_ref());
        let knew_it = |home: &Home| {
            home.temporary.iter().flatten().any(|own| Some(own) == Views::key(name).as_ref())
        };
        if let Some(view) = temporary.filter(|_| home.is_none_or(knew_it)) {
            return Ok(Named::View(view.clone()));
        }
        let full = FullName::of(name, home.map_or(&self.names.database, |home| &home.database))?;
        match self.tables.entry(&self.names.catalog, &full)? {
            Some(Entry::View(view)) => {
                let is_ours = self.names.catalog.is_private();
                let vetting = if is_ours { Vetting::Done } else { Vetting::Due };
                Ok(Named::View(Arc::new(View::stored(&full, &view, vetting)?)))
            }
            Some(Entry::Table(table)) => Ok(Named::Table(full, table.root()?)),
            Some(Entry::Hive(table)) => Ok(Named::Hive(full, table)),
            None if temporary.is_some() && scope.is_stored() => {
                Err(refused("a temporary view").at(name.span()))
            }
            None => Err(crate::catalog::not_found_near(name, self.names.nearest_to(&full))),
        }
    }

    /// The stored table behind a name, if it is one or is a temporary view of all of one.
    pub(crate) async fn find_table(
        &self,
        name: &TableName,
        scope: &Scope,
    ) -> Result<Option<Arc<Table>>> {
        let (mut name, mut scope) = (name.clone(), scope.clone());
        for _ in 0..DEEPEST_VIEW {
            let (format, path) = match self.resolve(&name.name, &scope)? {
                Named::View(view) if name.version.is_none() && is_all_files(&view) => {
                    let mut plan = &self.plan_view(&view, &scope).await?.plan;
                    while let [only] = plan.inputs()[..] {
                        plan = only;
                    }
                    return Ok(scanned_table(plan));
                }
                Named::View(view) if view.frame.is_some() => break,
                Named::View(view) => {
                    let whole = TableName::selected_whole_by(&view.query);
                    let Some(inner) = whole.filter(|_| view.columns.is_empty()) else { break };
                    if inner.version.is_some() && name.version.is_some() {
                        let message = format!(
                            "the view `{}` already names a version. Use AS OF on its table",
                            view.name
                        );
                        return Err(Error::statement(message).at(name.name.span()));
                    }
                    name = TableName { version: inner.version.or(name.version), ..inner };
                    scope.home = Some(view.home.clone());
                    continue;
                }
                Named::Path { format, .. } if is_text(&format) => break,
                Named::Path { format, path } => (format, path),
                Named::Table(_, location) => ("delta".to_owned(), location.to_string()),
                Named::Hive(full, stored) => {
                    let as_of = self.as_of(name.version.as_ref()).await?;
                    return self.tables.hive(&self.names.catalog, full, stored, as_of).map(Some);
                }
            };
            let as_of = self.as_of(name.version.as_ref()).await?;
            return self.tables.by_path(&format, &path, as_of).await.map(Some);
        }
        Ok(None)
    }

    pub(crate) async fn require_table(&self, name: &TableName, by: &str) -> Result<Arc<Table>> {
        self.require_table_in(name, &Scope::default(), by).await
    }

    pub(super) async fn require_table_in(
        &self,
        name: &TableName,
        scope: &Scope,
        needed_by: &str,
    ) -> Result<Arc<Table>> {
        self.find_table(name, scope).await?.ok_or_else(|| {
            let message = format!(
                "{needed_by} needs a Delta table, a Hive table or a temporary view of all of \
                 one, and {} is none of these",
                name.name
            );
            Error::statement(message).at(name.name.span())
        })
    }

    async fn as_of(&self, version: Option<&TableVersion>) -> Result<Option<AsOf>> {
        Ok(match version {
            None => None,
            Some(TableVersion::VersionAsOf(version)) => {
                let number = version.to_string().trim_end_matches('L').parse().map_err(|_| {
                    Error::statement("a version is a whole number, from 0").at(version.span())
                });
                Some(AsOf::Version(number?))
            }
            Some(TableVersion::TimestampAsOf(time)) => Some(AsOf::Micros(self.micros(time).await?)),
            Some(other) => return Err(Error::unsupported(other)),
        })
    }

    pub(super) async fn micros(&self, time: &Expr) -> Result<i64> {
        let typed = cast(time.clone(), DataType::Timestamp(None, TimezoneInfo::None));
        match self.constant(typed).await.map_err(|error| error.or_at(time.span()))? {
            ScalarValue::TimestampMicrosecond(Some(micros), _) => Ok(micros),
            _ => Err(Error::statement("the time to travel to is NULL").at(time.span())),
        }
    }
}
