//! A table as a statement sees it: a file index at one version, with a record of how it is used.
//!
//! All that differs between formats is behind [`TableFormat`].

mod access;
mod delta;
mod format;
mod hive;
mod judged_records;
mod origin;
mod records;
mod sent;
mod verdicts;

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::datatypes::{Schema, SchemaRef};
use limno_delta::Snapshot;
use limno_hive::HiveTable;
use limno_index::{DataFile, DataReader, FileFormat, FileIndex, TableSchema};
use limno_storage::Storage;
use limno_types::{Error, Result, class};

pub use self::access::{Access, Reason};
pub(crate) use self::delta::Delta;
pub use self::format::{Concrete, Details, HiveEntry, TableFormat};
pub(crate) use self::hive::Hive;
pub use self::origin::{Origin, OriginColumn, Origins};
pub(crate) use self::origin::{ROW_INDEX, modification_times, repeated};
pub use self::records::RecordWriter;
pub(crate) use self::sent::Sent;
pub(crate) use self::verdicts::{Judged, Verdicts, json_string};

/// A table at the one version that a statement sees.
#[derive(Debug)]
pub struct Table {
    /// As SQL would name it.
    pub name: String,
    pub format: Arc<dyn TableFormat>,
    /// The format's.
    pub index: Arc<dyn FileIndex>,
    /// Counts the reads of this table alone.
    pub storage: Storage,
    pub prunes: bool,
    /// Whether the statement named a version.
    pub is_pinned: bool,
    /// How often the statement has asked for it.
    pub uses: AtomicUsize,
    /// Of its columns, by their names in lower case.
    pub(crate) positions: OnceLock<HashMap<String, usize>>,
    pub(crate) accesses: Mutex<Vec<Access>>,
}

impl Table {
    pub fn new(name: String, format: Arc<dyn TableFormat>, storage: Storage) -> Self {
        Self {
            name,
            index: format.index(),
            format,
            storage,
            prunes: true,
            is_pinned: false,
            uses: AtomicUsize::new(1),
            positions: OnceLock::new(),
            accesses: Mutex::default(),
        }
    }

    pub fn schema(&self) -> &TableSchema {
        self.index.schema()
    }

    /// The names of its columns that are NOT NULL, which only Delta upholds.
    pub fn required_columns(&self) -> Result<Vec<String>> {
        let Concrete::Delta(snapshot) = self.format.concrete() else { return Ok(Vec::new()) };
        let all = snapshot.metadata().fields()?;
        Ok(all.fields().iter().filter(|it| !it.nullable).map(|it| it.name.clone()).collect())
    }

    pub fn arrow_schema(&self, columns: &[usize]) -> SchemaRef {
        Arc::new(Schema::new(self.schema().fields(columns)))
    }

    pub fn all_columns(&self) -> Vec<usize> {
        (0..self.schema().columns.len()).collect()
    }

    /// The position of a column, by its name in a plan.
    pub fn column(&self, name: &str) -> Option<usize> {
        let names = self.schema().columns.iter().map(|column| column.name.to_lowercase());
        // In reverse, so that the first of two with one name is kept.
        self.positions
            .get_or_init(|| names.enumerate().rev().map(|(n, name)| (name, n)).collect())
            .get(name)
            .copied()
    }

    /// DataFusion takes scans with equal names for the same data, so the version is part of it.
    pub fn scan_name(&self) -> String {
        match self.format.version() {
            Some(version) => format!("{} at version {version}", self.name),
            None => self.name.clone(),
        }
    }

    /// That of its files, unless a partition has its own.
    pub fn file_format(&self) -> FileFormat {
        self.index.format_of(self.index.root())
    }

    /// Whether its options say what becomes of bad rows. The index then cannot count its rows.
    pub fn judges_rows(&self) -> bool {
        matches!(self.file_format(), FileFormat::Records(layout) if layout.judges_rows())
    }

    /// For code that is by nature Delta's.
    pub fn delta(&self, needed_by: &str) -> Result<&Arc<Snapshot>> {
        self.as_delta().ok_or_else(|| self.not_delta(needed_by))
    }

    /// The same, where other formats are passed over.
    pub fn as_delta(&self) -> Option<&Arc<Snapshot>> {
        match self.format.concrete() {
            Concrete::Delta(snapshot) => Some(snapshot),
            Concrete::Hive(..) | Concrete::Folders(_) | Concrete::Sent => None,
        }
    }

    /// For code that is by nature about folders of files, in a catalog or not.
    pub fn hive(&self, needed_by: &str) -> Result<&HiveTable> {
        match self.format.concrete() {
            Concrete::Hive(files, _) | Concrete::Folders(files) => Ok(files),
            Concrete::Delta(_) | Concrete::Sent => Err(Error::statement(format!(
                "{needed_by} needs a Hive table, and {} is not one",
                self.name
            ))),
        }
    }

    /// The error for something that this table's format lacks, and Delta has.
    pub fn not_delta(&self, needed_by: &str) -> Error {
        let name = &self.name;
        let remedy = match self.format.concrete() {
            Concrete::Hive(files, _) | Concrete::Folders(files)
                if *files.format() == FileFormat::Parquet =>
            {
                format!("Make it one with CONVERT TO DELTA {name}")
            }
            _ => "CONVERT TO DELTA takes only Parquet, so copy it with CREATE TABLE … AS SELECT"
                .to_owned(),
        };
        let message = format!("{needed_by} needs a Delta table, and {name} is not one. {remedy}");
        Error::of(class::DELTA_ONLY_OPERATION, message)
    }

    pub async fn open_file(&self, file: &DataFile) -> limno_storage::Result<DataReader> {
        self.open_as(self.index.schema().clone(), file).await
    }

    pub async fn open_as(
        &self,
        schema: Arc<TableSchema>,
        file: &DataFile,
    ) -> limno_storage::Result<DataReader> {
        let root = self.index.root();
        let format = self.index.format_of(&root.resolve(&file.path)?);
        let opened = DataReader::open(&self.storage, root, schema, file, &format).await;
        if opened.is_err() {
            self.format.check_unchanged().await?;
        }
        opened.map(|reader| reader.with_decoder(records::decode))
    }

    pub fn record(&self, access: Access) {
        self.accesses.lock().unwrap_or_else(PoisonError::into_inner).push(access);
    }

    pub fn accesses(&self) -> Vec<Access> {
        self.accesses.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
