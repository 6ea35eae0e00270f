//! Checks one live file against its entry in the log.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use limno_delta::FileEntry;
use limno_exec::scan::Piece;
use limno_exec::table::Table;
use limno_functions::to_text;
use limno_index::{
    ColumnPath, DataFile, DataReader, TableSchema, parse_partition_values, unescape,
};
use limno_types::{Error, ErrorKind, Result};

use super::measure::measure;
use super::{Finding, statistics};

/// What each file of a table is checked for.
pub(super) struct Checker {
    pub(super) table: Arc<Table>,
    pub(super) reads_rows: bool,
    /// The columns and fields that have statistics, or could.
    pub(super) paths: Vec<ColumnPath>,
    /// The positions of the columns that are NOT NULL.
    pub(super) required: Vec<usize>,
}

/// Why a file's rows cannot be read, or a failure that says nothing of the file.
enum Stop {
    Unreadable(&'static str, String),
    Failed(Error),
}

trait OrFinding<T> {
    fn or_finding(self, kind: &'static str) -> Result<T, Stop>;
}

impl<T, E: Into<Error>> OrFinding<T> for Result<T, E> {
    fn or_finding(self, kind: &'static str) -> Result<T, Stop> {
        self.map_err(Into::into).map_err(|error| match error.kind() {
            ErrorKind::System | ErrorKind::Internal => Stop::Failed(error),
            _ => Stop::Unreadable(kind, error.message().to_owned()),
        })
    }
}

impl Checker {
    /// Also says whether its rows can be read.
    pub(super) async fn check(&self, file: &FileEntry) -> Result<(Vec<Finding>, bool)> {
        let mut all = Vec::new();
        match self.add_findings(file, &mut all).await {
            Ok(()) => Ok((all, true)),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Unreadable(kind, detail)) => {
                all.push(Finding::new(file, kind, detail));
                Ok((all, false))
            }
        }
    }

    async fn add_findings(&self, file: &FileEntry, all: &mut Vec<Finding>) -> Result<(), Stop> {
        let (table, schema) = (&self.table, self.table.schema());
        let location = table.index.root().resolve(&file.path).or_finding("missing_file")?;
        let Some(status) = table.storage.file_status(&location).await.or_finding("missing_file")?
        else {
            return Err(Stop::Unreadable("missing_file", format!("there is no {location}")));
        };
        if status.size != file.bytes() {
            let detail =
                format!("the log says {} bytes, and the file has {}", file.bytes(), status.size);
            all.push(Finding::new(file, "file_size", detail));
        }
        let data = Piece::of(schema, file).or_finding("partition_value")?.file;
        // As if it had no partition columns, to see those that it stores itself.
        let plain = Arc::new(TableSchema { partition_columns: Vec::new(), ..schema.clone() });
        let whole = DataFile { deletion_vector: None, ..data.clone() };
        let mut reader =
            table.open_as(plain.clone(), &whole).await.or_finding("unreadable_file")?;
        all.extend(partition_findings(schema, file, &data, &reader).or_finding("partition_value")?);
        if file.deletion_vector.is_some() {
            reader = table.open_as(plain, &data).await.or_finding("deletion_vector")?;
        }
        let reader = Arc::new(reader);
        let measured = measure(&reader, schema, &self.paths, self.reads_rows).await;
        let measured = measured.or_finding("unreadable_file")?;
        let wrong = statistics::findings(schema, file, &reader, (&self.paths, &measured));
        all.extend(wrong.map_err(Stop::Failed)?);
        for &column in &self.required {
            let nulls = match self.paths.iter().position(|path| path[..] == [column]) {
                Some(place) => measured[place].null_count.iter().flatten().sum(),
                None => {
                    let key =
                        data.partition_values.column_by_name(schema.columns[column].field().name());
                    key.map_or(0, |key| key.logical_null_count() as i64 * reader.live_rows() as i64)
                }
            };
            if nulls > 0 {
                let detail = format!("the column is NOT NULL, and the file has {nulls} NULL");
                all.push(Finding::new(file, "constraint", detail).about(schema, &[column]));
            }
        }
        Ok(())
    }
}

/// The log's value counts. A folder's name or a stored column that says otherwise shows a mistake.
fn partition_findings(
    schema: &TableSchema,
    file: &FileEntry,
    data: &DataFile,
    reader: &DataReader,
) -> Result<Vec<Finding>> {
    let shown = |value: &ArrayRef| {
        to_text(value)
            .map(|text| if text.is_null(0) { "NULL".into() } else { text.value(0).to_owned() })
    };
    let (folders, mut all) = (unescape(&file.path), Vec::new());
    for (&position, logged) in schema.partition_columns.iter().zip(data.partition_values.columns())
    {
        let (key, mut others) = (&schema.columns[position], Vec::new());
        let mut pairs = folders.rsplit('/').skip(1).filter_map(|name| name.split_once('='));
        let named = pairs.find(|(name, _)| unescape(name).eq_ignore_ascii_case(&key.physical_name));
        // Writers spell a time in a folder's name in their own zone, and bytes in their own way.
        let is_comparable =
            !matches!(key.data_type(), DataType::Timestamp(_, Some(_)) | DataType::Binary);
        if let Some((_, text)) = named.filter(|_| is_comparable) {
            let value = parse_partition_values(key, [Some(&*unescape(text))].into_iter());
            others.extend(value.ok().map(|value| ("its folder's name", value)));
        }
        let stored = reader.file_stats(&[position])?;
        let bounds = [(stored.lower, stored.lower_exact), (stored.upper, stored.upper_exact)];
        others.extend(
            bounds.into_iter().filter(|(_, exact)| exact.value(0)).map(|(it, _)| ("the file", it)),
        );
        let said = shown(logged)?;
        for (place, value) in others {
            let found = shown(&value)?;
            if found != said && !found.is_empty() {
                let detail = format!("the log says {said}, and {place} has {found}");
                all.push(Finding::new(file, "partition_value", detail).about(schema, &[position]));
                break;
            }
        }
    }
    Ok(all)
}
