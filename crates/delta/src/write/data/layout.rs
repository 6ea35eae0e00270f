//! What a table's definition means for each file that is written to it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use limno_index::{Column, ColumnPath, ColumnType, TableSchema, batch_of};
use limno_storage::{Error, Result};

use super::stored::stored_column;
use crate::properties::{INDEXED_COLUMNS, ROW_ID_COLUMN, ROW_VERSION_COLUMN, STATS_COLUMNS};
use crate::{CHANGE_COLUMNS, FieldType, Metadata, Transaction};

const DEFAULT_INDEXED_COLUMNS: i64 = 32;

/// What a writer's rows are, which decides the columns that follow the table's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// With row tracking, an id and a commit version follow, which may be null.
    Rows,
    /// For the change data feed. The type of each change follows.
    Changes,
}

pub(super) struct Layout {
    pub(super) content: Content,
    pub(super) table: Arc<TableSchema>,
    pub(super) fields: FieldType,
    pub(super) file_bytes: u64,
    pub(super) has_vectors: bool,
    /// The physical paths of the columns that get statistics.
    pub(super) indexed: Vec<Vec<String>>,
    extra: Vec<Column>,
}

impl Transaction {
    /// The columns that Delta's writers may put in a data file, besides the table's.
    pub fn hidden_columns(&self) -> Vec<String> {
        let tracking = [ROW_ID_COLUMN, ROW_VERSION_COLUMN].map(|key| self.metadata.property(key));
        tracking.into_iter().flatten().chain([CHANGE_COLUMNS[0]]).map(str::to_owned).collect()
    }

    /// The stored columns that keep a row's id and commit version, if the table tracks rows.
    pub fn tracking_columns(&self) -> Result<Vec<Column>> {
        let keys = [ROW_ID_COLUMN, ROW_VERSION_COLUMN].into_iter().filter(|_| self.tracks_rows());
        let column = |key| {
            let name = self.metadata.property(key).ok_or_else(|| {
                Error::unsupported(format!(
                    "limno cannot uphold rowTracking without the property {key}"
                ))
            })?;
            Ok(Column::new(name, ColumnType::Primitive(DataType::Int64)))
        };
        keys.map(column).collect()
    }

    /// Fails if the table would have to make up values for new rows that limno cannot.
    pub fn check_new_rows(&self) -> Result<()> {
        let fields = self.metadata.fields()?;
        fields.fields().iter().try_for_each(|field| field.identity().map(drop))
    }
}

impl Layout {
    pub(super) fn new(transaction: &Transaction, content: Content) -> Result<Self> {
        let (table, metadata) = (transaction.schema.clone(), &transaction.metadata);
        let physical = |path: &ColumnPath| table.physical_path(path);
        let (indexed, extra) = match content {
            Content::Changes => (
                Vec::new(),
                vec![Column::new(CHANGE_COLUMNS[0], ColumnType::Primitive(DataType::Utf8))],
            ),
            Content::Rows => (
                statistics_columns(metadata, &table, &transaction.clustering),
                transaction.tracking_columns()?,
            ),
        };
        Ok(Self {
            content,
            indexed: indexed.iter().map(physical).collect(),
            fields: metadata.fields()?,
            // Whoever rearranges rows has chosen which of them share a file.
            file_bytes: if transaction.changes_data {
                metadata.target_file_bytes()
            } else {
                u64::MAX
            },
            has_vectors: transaction.protocol.has("deletionVectors"),
            extra,
            table,
        })
    }

    /// Rows as a file holds them: without partition columns, and under physical names.
    pub(super) fn stored(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.table.columns.iter().chain(&self.extra).zip(rows.columns()).enumerate();
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (position, (column, values)) in columns {
            let field = self.fields.fields().get(position);
            if !self.table.is_partition(position)
                && let Some((field, values)) = stored_column(column, field, values)?
            {
                fields.push(field);
                arrays.push(values);
            }
        }
        Ok(batch_of(Arc::new(Schema::new(fields)), arrays, rows.num_rows())?)
    }
}

/// The columns that the table's properties choose for statistics, and its clustering columns.
pub(crate) fn statistics_columns(
    metadata: &Metadata,
    table: &TableSchema,
    clustering: &[Vec<String>],
) -> Vec<ColumnPath> {
    let chosen = indexed_columns(metadata, table, false).unwrap_or_default();
    let mut columns = table.leaves();
    columns.retain(|path| chosen.contains(path) || clustering.contains(&table.physical_path(path)));
    columns.retain(|path| !table.is_partition(path[0]) && !table.data_type(path).is_null());
    columns
}

/// If `strict`, a listed column that the table lacks is an error.
pub(crate) fn indexed_columns(
    metadata: &Metadata,
    table: &TableSchema,
    strict: bool,
) -> Result<Vec<ColumnPath>> {
    let mut all = table.leaves();
    all.retain(|path| !table.is_partition(path[0]));
    let Some(list) = metadata.property(STATS_COLUMNS) else {
        let count = metadata.number(INDEXED_COLUMNS).unwrap_or(DEFAULT_INDEXED_COLUMNS);
        all.truncate(usize::try_from(count).unwrap_or(usize::MAX));
        return Ok(all);
    };
    let mut chosen = Vec::new();
    for names in column_paths(list) {
        let is_below = |path: &&ColumnPath| {
            let path_names = table.along(path).into_iter().map(|column| column.name.to_lowercase());
            path_names.take(names.len()).eq(names.iter().map(|name| name.to_lowercase()))
        };
        if strict && !all.iter().any(|path| is_below(&path)) {
            let message = format!("{STATS_COLUMNS} names `{}`", names.join("."));
            return Err(Error::statement(message + ", which is not a data column of the table"));
        }
        chosen.extend(all.iter().filter(is_below).cloned());
    }
    Ok(chosen)
}

/// Reads ``a, b.c, `d e` `` as the names at each level of each column.
pub fn column_paths(list: &str) -> Vec<Vec<String>> {
    let (mut paths, mut path, mut name) = (Vec::new(), Vec::new(), String::new());
    let (mut is_quoted, mut chars) = (false, list.chars().chain([',']).peekable());
    while let Some(c) = chars.next() {
        match c {
            '`' if is_quoted && chars.next_if_eq(&'`').is_some() => name.push('`'),
            '`' => is_quoted = !is_quoted,
            '.' | ',' if !is_quoted => {
                path.extend((!name.is_empty()).then(|| std::mem::take(&mut name)));
                paths.extend((c == ',' && !path.is_empty()).then(|| std::mem::take(&mut path)));
            }
            _ if is_quoted || !c.is_whitespace() => name.push(c),
            _ => {}
        }
    }
    paths
}
