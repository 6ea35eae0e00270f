//! Finds what a name in a statement stands for.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::ScalarValue;
use limno_catalog::{Catalog, DatabaseName, Entry, FullName, StoredHive, not_found_near};
use limno_exec::files::Format;
use limno_exec::scan::scanned_table;
use limno_exec::table::Table;
use limno_exec::tables::AsOf;
use limno_plan::build::cast;
use limno_plan::{Expr, Ident, ObjectName, Source, TableName, TableVersion};
use limno_storage::Location;
use limno_types::limits::DEEPEST_VIEW;
use limno_types::{Error, Logged, Result, SparkType, class, nearest};

use super::{Context, Names, Surroundings};
use crate::objects::{Home, View, Views};

pub enum Named {
    View(Arc<View>),
    Path { format: String, path: String },
    Delta(FullName, Location),
    Hive(FullName, Box<StoredHive>),
}

impl Surroundings {
    pub(super) fn is_stored(&self) -> bool {
        self.home.as_ref().is_some_and(Home::is_stored)
    }

    pub(super) fn check_path(&self, path: &str) -> Result<()> {
        match self.is_stored() && !Path::new(path).is_absolute() && !path.contains(":/") {
            true => Err(refused("a relative path")),
            false => Ok(()),
        }
    }
}

fn refused(what: &str) -> Error {
    let message =
        format!("a view or function in the catalog cannot use {what}. Make a TEMPORARY one");
    Error::of(class::INVALID_TEMP_OBJ_REFERENCE, message)
}

/// Whether a view is `SELECT * FROM read_files(…)` and nothing more.
fn is_all_files(view: &View) -> bool {
    matches!(view.whole_source(), Some(Source::Function(call, _)) if call.name == "read_files")
}

/// Whether files of a format are read as text, and so have no index.
pub fn is_text(format: &str) -> bool {
    Format::named(format).is_some_and(|format| !format.has_index())
}

impl Context {
    /// Where unqualified names are.
    pub(super) fn database_in<'a>(&'a self, surroundings: &'a Surroundings) -> &'a DatabaseName {
        surroundings.home.as_ref().map_or(&self.names.database, |home| &home.database)
    }

    pub async fn resolve(&self, name: &ObjectName, surroundings: &Surroundings) -> Result<Named> {
        let database = self.database_in(surroundings);
        if let Some((format, path)) = self.names.catalogs.path_of(name, database).await? {
            return surroundings
                .check_path(&path)
                .map_err(|error| error.at(name.span()))
                .map(|()| Named::Path { format, path });
        }
        let (temporary, home) = (self.names.temporary.get(name), surroundings.home.as_ref());
        let knew_it = |home: &Home| {
            home.temporary.iter().flatten().any(|known| Some(known) == Views::key(name).as_ref())
        };
        if let Some(view) = temporary.filter(|_| home.is_none_or(knew_it)) {
            return Ok(Named::View(view.clone()));
        }
        if let Some(view) = Box::pin(self.information_view(name, surroundings)).await? {
            return Ok(Named::View(view.into()));
        }
        let (catalog, full) = self.names.catalogs.locate(name, database)?;
        match self.tables.entry(catalog.as_ref(), &full).await? {
            Some(Entry::View(view)) => Ok(Named::View(Arc::new(View::stored(&full, &view)?))),
            Some(Entry::Delta(table)) => Ok(Named::Delta(full, table.root()?)),
            Some(Entry::Hive(table)) => Ok(Named::Hive(full, table.into())),
            None if temporary.is_some() && surroundings.is_stored() => {
                Err(refused("a temporary view").at(name.span()))
            }
            None => Err(not_found_near(name, self.names.nearest_to(catalog.as_ref(), &full).await)),
        }
    }

    /// For a name in FROM. `` text.`logs` `` is a table if there is one, and otherwise a folder.
    pub(super) async fn resolve_source(
        &self,
        name: &ObjectName,
        surroundings: &Surroundings,
    ) -> Result<Named> {
        let named = self.resolve(name, surroundings).await;
        if let (Err(error), [format, path]) = (&named, &name.0[..])
            && error.is(class::TABLE_OR_VIEW_NOT_FOUND)
            && (format.lower() == "delta" || Format::named(&format.value).is_some())
            && !surroundings.is_stored()
            && self.tables.storage.status(&Location::parse(&path.value)?).await?.is_some()
        {
            return Ok(Named::Path { format: format.lower(), path: path.value.clone() });
        }
        named
    }

    /// `None` unless the name stands for something in the catalog.
    pub(super) fn full_name(
        &self,
        name: &ObjectName,
        named: &Named,
        surroundings: &Surroundings,
    ) -> Option<FullName> {
        match named {
            Named::Delta(full, _) | Named::Hive(full, _) => Some(full.clone()),
            Named::View(view) if view.home.is_stored() => {
                let database = self.database_in(surroundings);
                self.names.catalogs.locate(name, database).ok().map(|(_, full)| full)
            }
            Named::View(_) | Named::Path { .. } => None,
        }
    }

    /// The stored table behind a name, if it is one or is a temporary view of all of one.
    pub async fn find_table(
        &self,
        name: &TableName,
        surroundings: &Surroundings,
    ) -> Result<Option<Arc<Table>>> {
        let (mut name, mut surroundings) = (name.clone(), surroundings.clone());
        let mut around_version = surroundings.clone();
        for _ in 0..DEEPEST_VIEW {
            let table = match self.resolve(&name.name, &surroundings).await? {
                Named::View(view) if name.version.is_none() && is_all_files(&view) => {
                    let mut plan = &self.plan_view(&view, &surroundings).await?.plan;
                    while let [only] = plan.inputs()[..] {
                        plan = only;
                    }
                    return Ok(scanned_table(plan));
                }
                Named::View(view) if view.frame.is_some() => break,
                Named::View(view) => {
                    let Some(Source::Table(inner)) = view.whole_source() else { break };
                    let inner = inner.clone();
                    if inner.version.is_some() && name.version.is_some() {
                        let message = format!(
                            "the view `{}` already names a version. Use AS OF on its table",
                            view.name
                        );
                        return Err(Error::statement(message).at(name.name.span()));
                    }
                    surroundings.home = Some(view.home.clone());
                    if inner.version.is_some() {
                        around_version = surroundings.clone();
                    }
                    name = TableName { version: inner.version.or(name.version), ..inner };
                    continue;
                }
                Named::Path { format, .. } if is_text(&format) => break,
                Named::Path { format, path } => {
                    let as_of = self.as_of(name.version.as_ref(), &around_version).await?;
                    self.tables.by_path(&format, &path, as_of).await
                }
                Named::Delta(_, location) => {
                    let as_of = self.as_of(name.version.as_ref(), &around_version).await?;
                    self.tables.delta(&location.to_string(), as_of).await
                }
                Named::Hive(full, stored) => {
                    let as_of = self.as_of(name.version.as_ref(), &around_version).await?;
                    self.tables.hive(&self.names.catalogs.of(&full)?, full, *stored, as_of)
                }
            };
            return table.map(Some);
        }
        Ok(None)
    }

    pub async fn require_table(&self, name: &TableName, by: &str) -> Result<Arc<Table>> {
        self.require_table_in(name, &Surroundings::default(), by).await
    }

    pub(super) async fn require_table_in(
        &self,
        name: &TableName,
        surroundings: &Surroundings,
        needed_by: &str,
    ) -> Result<Arc<Table>> {
        self.find_table(name, surroundings).await?.ok_or_else(|| {
            let message = format!(
                "{needed_by} needs a Delta table, a Hive table or a temporary view of all of \
                 one, and {} is none of these",
                name.name
            );
            Error::of(limno_types::class::EXPECT_TABLE_NOT_VIEW, message).at(name.name.span())
        })
    }

    async fn as_of(
        &self,
        version: Option<&TableVersion>,
        surroundings: &Surroundings,
    ) -> Result<Option<AsOf>> {
        Ok(match version {
            None => None,
            Some(TableVersion::Number(version)) => {
                let number = match version.as_literal() {
                    Some(literal) => literal.to_string().parse().ok(),
                    None => {
                        let value = self.constant_in(version.clone(), surroundings).await?;
                        value.to_string().parse().ok().filter(|_| !value.data_type().is_floating())
                    }
                };
                let wrong =
                    || Error::statement("a version is a whole number, from 0").at(version.span);
                Some(AsOf::Version(number.ok_or_else(wrong)?))
            }
            Some(TableVersion::Time(time)) => {
                Some(AsOf::Micros(self.micros(time, surroundings).await?))
            }
        })
    }

    pub(super) async fn micros(&self, time: &Expr, surroundings: &Surroundings) -> Result<i64> {
        let typed = cast(time.clone(), SparkType::Timestamp);
        match self.constant_in(typed, surroundings).await.map_err(|error| error.or_at(time.span))? {
            ScalarValue::TimestampMicrosecond(Some(micros), _) => Ok(micros),
            _ => Err(Error::statement("the time to travel to is NULL").at(time.span)),
        }
    }
}

impl Names {
    /// The format and the path that a statement's own name stands for, if it is a path.
    pub async fn path_of(&self, name: &ObjectName) -> Result<Option<(String, String)>> {
        self.catalogs.path_of(name, &self.database).await
    }

    /// What may stand before the names of the columns of a table that is written.
    pub(super) fn qualifier_of_target(&self, name: &ObjectName) -> Vec<String> {
        match FullName::of(name, &self.database) {
            Ok(full) if self.temporary.get(name).is_none() => full.parts().into(),
            _ => name.0.iter().map(Ident::lower).collect(),
        }
    }

    /// The table or view that an unknown name may have been meant for. A catalog that cannot be listed
    /// gives no suggestion.
    async fn nearest_to(&self, catalog: &dyn Catalog, unknown: &FullName) -> Option<String> {
        let is_near = unknown.catalog == self.database.catalog;
        let start = if is_near { String::new() } else { format!("{}.", unknown.catalog) };
        let Ok(stored) = catalog.names(&unknown.database).await else {
            let databases = catalog.databases().await.ok_or_debug("no name is suggested")?;
            let databases = databases.iter().map(String::as_str);
            return Some(format!(
                "{start}{}.{}",
                nearest(&unknown.database, databases)?,
                unknown.name
            ));
        };
        let stored = stored.iter().map(|(name, _)| name.as_str());
        if unknown.database_name() != self.database {
            return Some(format!(
                "{start}{}.{}",
                unknown.database,
                nearest(&unknown.name, stored)?
            ));
        }
        let temporary = self.temporary.0.keys().map(String::as_str);
        nearest(&unknown.name, stored.chain(temporary)).map(str::to_owned)
    }
}
