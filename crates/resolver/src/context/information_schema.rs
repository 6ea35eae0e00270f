//! The views of `information_schema`, which are listed from the catalogs at each use.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch};
use limno_catalog::{Catalog, Entry, FullName};
use limno_exec::frame::Frame;
use limno_exec::rows::text_rows;
use limno_plan::build::table;
use limno_plan::{Ident, Kind, ObjectName, TableName};
use limno_types::{Error, Result, class, without_secrets};

use super::{Context, Surroundings};
use crate::objects::View;

const DATABASE: &str = "information_schema";
/// As in Databricks, its views cover every catalog.
const SYSTEM: &str = "system";

type Catalogs = [Arc<dyn Catalog>];

/// What a table declares beyond its columns' names and types.
#[derive(Default)]
struct Declared {
    comment: Option<String>,
    column_comments: Vec<Option<String>>,
    required: Vec<String>,
}

impl Context {
    /// `None` if the name is not in an `information_schema`, or a real database is called that.
    pub(super) async fn information_view(
        &self,
        name: &ObjectName,
        surroundings: &Surroundings,
    ) -> Result<Option<View>> {
        let full = FullName::of(name, self.database_in(surroundings))?;
        if full.database != DATABASE {
            return Ok(None);
        }
        let catalogs = match self.names.catalogs.find(&full.catalog)? {
            Some(only) if only.find_database(DATABASE).await?.is_none() => vec![only],
            None if full.catalog == SYSTEM => self.names.catalogs.all()?,
            _ => return Ok(None),
        };
        let rows = match full.name.as_str() {
            "catalogs" => {
                let names = catalogs.iter().map(|catalog| [Some(catalog.name().to_owned())]);
                text_rows(["catalog_name"], names.collect())?
            }
            "schemata" => schemata(&catalogs).await?,
            "tables" => self.listed_tables(&catalogs).await?,
            "views" => self.listed_views(&catalogs).await?,
            "columns" => self.listed_columns(&catalogs, surroundings).await?,
            other => {
                let message = format!(
                    "{DATABASE} has no view `{other}`. Use catalogs, schemata, tables, views or columns"
                );
                return Err(Error::of(class::TABLE_OR_VIEW_NOT_FOUND, message).at(name.span()));
            }
        };
        let fields = rows.schema().fields().clone();
        let frame = Frame::new(&fields, &[rows], &self.settings.time_zone)?;
        Ok(Some(View::of_frame(full.with_catalog(), frame)))
    }

    /// One table that cannot be read must not hide the others.
    fn or_warning<T>(&self, name: &FullName, facts: Result<T>) -> Option<T> {
        let warn = |error: &Error| {
            let message = format!("{DATABASE} lacks facts about {name}: {}", error.message());
            self.tables.storage.warnings().add(message);
        };
        facts.inspect_err(warn).ok()
    }

    async fn listed_entry(&self, name: &FullName) -> Result<Entry> {
        let entry = self.tables.entry(self.names.catalogs.of(name)?.as_ref(), name).await?;
        entry.ok_or_else(|| Error::statement("it has just been dropped"))
    }

    async fn declared(&self, name: &FullName) -> Result<Declared> {
        let opened = match self.listed_entry(name).await? {
            Entry::View(view) => {
                let column_comments = view.columns.into_iter().map(|it| it.comment).collect();
                return Ok(Declared {
                    comment: view.comment,
                    column_comments,
                    required: Vec::new(),
                });
            }
            Entry::Delta(files) => self.tables.delta(&files.root()?.to_string(), None).await?,
            Entry::Hive(stored) => {
                self.tables.hive(&self.names.catalogs.of(name)?, name.clone(), stored, None)?
            }
        };
        Ok(Declared {
            comment: opened.format.details().await?.description,
            column_comments: opened.schema().columns.iter().map(|it| it.comment.clone()).collect(),
            required: opened.required_columns()?,
        })
    }

    async fn listed_tables(&self, catalogs: &Catalogs) -> Result<RecordBatch> {
        let mut rows = Vec::new();
        for (name, _) in names(catalogs).await? {
            let entry = self.or_warning(&name, self.listed_entry(&name).await);
            let comment =
                self.or_warning(&name, self.declared(&name).await).and_then(|it| it.comment);
            let kind = entry.as_ref().map(|entry| match entry.files() {
                Some(files) if files.managed => "MANAGED",
                Some(_) => "EXTERNAL",
                None => "VIEW",
            });
            let format = entry.as_ref().and_then(|entry| match entry {
                Entry::Delta(_) => Some("delta"),
                Entry::Hive(stored) if stored.is_data_source => Some(stored.layout.format.word()),
                Entry::Hive(_) => Some("hive"),
                Entry::View(_) => None,
            });
            let root = entry.as_ref().and_then(|entry| entry.files()?.root().ok());
            let [catalog, database, name] = name.parts().map(Some);
            let (kind, format) = (kind.map(str::to_owned), format.map(str::to_uppercase));
            let (comment, root) = (shown(comment), shown(root.map(|root| root.to_uri())));
            rows.push([catalog, database, name, kind, None, comment, format, root]);
        }
        let names = [
            "table_catalog",
            "table_schema",
            "table_name",
            "table_type",
            "table_owner",
            "comment",
            "data_source_format",
            "storage_path",
        ];
        text_rows(names, rows)
    }

    async fn listed_views(&self, catalogs: &Catalogs) -> Result<RecordBatch> {
        let (mut rows, mut all) = (Vec::new(), names(catalogs).await?);
        all.retain(|(_, kind)| *kind == Kind::View);
        for (name, _) in all {
            let sql = match self.or_warning(&name, self.listed_entry(&name).await) {
                Some(Entry::View(view)) => Some(view.sql),
                _ => None,
            };
            let [catalog, database, name] = name.parts().map(Some);
            rows.push([catalog, database, name, shown(sql)]);
        }
        text_rows(["table_catalog", "table_schema", "table_name", "view_definition"], rows)
    }

    async fn listed_columns(
        &self,
        catalogs: &Catalogs,
        surroundings: &Surroundings,
    ) -> Result<RecordBatch> {
        // A view that reads this one is found to refer to itself.
        let expanding = surroundings.expanding.clone();
        let (around, mut rows, mut positions) =
            (Surroundings { expanding, ..Surroundings::default() }, Vec::new(), Vec::new());
        for (name, _) in names(catalogs).await? {
            let all = table(TableName::newest(ObjectName(name.parts().map(Ident::new).into())));
            let planned = self.or_warning(&name, self.plan_in(&all, &around).await);
            let Some(planned) = planned else { continue };
            let declared = self.or_warning(&name, self.declared(&name).await).unwrap_or_default();
            for (n, (column, whole)) in planned.names.into_iter().zip(planned.types).enumerate() {
                let [catalog, database, name] = name.parts().map(Some);
                let is_nullable = whole.is_nullable && !declared.required.contains(&column);
                let spelled = whole.values.to_string();
                let kind = spelled.split(['<', '(', ' ']).next().map(str::to_uppercase);
                let nullable = Some(if is_nullable { "YES" } else { "NO" }.to_owned());
                let comment = shown(declared.column_comments.get(n).cloned().flatten());
                let (column, spelled) = (Some(column), Some(spelled));
                rows.push([catalog, database, name, column, nullable, spelled, kind, comment]);
                positions.push(n as i32 + 1);
            }
        }
        let names = [
            "table_catalog",
            "table_schema",
            "table_name",
            "column_name",
            "is_nullable",
            "full_data_type",
            "data_type",
            "comment",
        ];
        let texts = text_rows(names, rows)?;
        let mut columns = Vec::from_iter(names.into_iter().zip(texts.columns().iter().cloned()));
        columns.insert(4, ("ordinal_position", Arc::new(Int32Array::from(positions)) as ArrayRef));
        Ok(RecordBatch::try_from_iter(columns)?)
    }
}

fn shown(text: Option<String>) -> Option<String> {
    text.as_deref().map(without_secrets)
}

async fn schemata(catalogs: &Catalogs) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for catalog in catalogs {
        for name in catalog.databases().await? {
            let Some(database) = catalog.find_database(&name).await? else { continue };
            let catalog = Some(catalog.name().to_owned());
            rows.push([catalog, Some(name), database.owner, shown(database.comment)]);
        }
    }
    text_rows(["catalog_name", "schema_name", "schema_owner", "comment"], rows)
}

async fn names(catalogs: &Catalogs) -> Result<Vec<(FullName, Kind)>> {
    let mut all = Vec::new();
    for catalog in catalogs {
        for database in catalog.databases().await? {
            all.extend(catalog.names(&database).await?.into_iter().map(|(name, kind)| {
                let (catalog, database) = (catalog.name().to_owned(), database.clone());
                (FullName { catalog, database, name }, kind)
            }));
        }
    }
    Ok(all)
}
