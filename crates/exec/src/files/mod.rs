//! Files that have no index, as tables: CSV, workbooks and JSON as people save them, lines of text, and
//! whole files.
//!
//! A file of CSV or JSON is read once for the columns and their types, and again for the rows. Both
//! passes move a `window` over it, and give its `chunks` to several threads.

mod area;
mod assumed;
mod choice;
mod chosen;
mod chunks;
mod content;
mod csv;
pub mod export;
mod filter;
mod format;
mod json;
mod listing;
mod options;
mod raw;
mod runs;
mod scan;
mod shown;
mod window;
mod workbook;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::datatypes::DataType;
use limno_hive::first_data_file;
use limno_index::TableSchema;
use limno_storage::{ErrorKind, FileKind, Location, Storage};
use limno_types::{Error, Result, class};

pub use self::assumed::AssumedHeader;
use self::choice::{Kind, unpacked_name};
pub use self::format::Format;
use self::listing::Listing;
pub use self::options::{OFFERS_RESCUED_DATA, RESCUED_DATA, ReadOptions};
use self::raw::{BinaryReader, LineReader};
use self::scan::{Files, Reader};
pub(crate) use self::scan::{is_scan_of_files, traced_files};
use crate::relation::Relation;

/// As Spark's option maxColumns has by default.
const MOST_COLUMNS: usize = 20_480;

/// The table that a file is being loaded into.
#[derive(Debug)]
pub struct Destination {
    schema: Arc<TableSchema>,
    /// Where a file's columns go if it has no header, or if the statement lists them.
    pub positions: Vec<usize>,
    pub is_listed: bool,
    /// Whether the statement leaves all of the table's rows in place.
    pub only_adds: bool,
    /// Columns that JSON files are to have, though no object of theirs may.
    pub expected: Vec<String>,
    /// Whether the table loses the rows that the files lack.
    pub is_snapshot: bool,
    /// Set when the file's own names are to be matched with the table's.
    goes_by_name: AtomicBool,
}

impl Destination {
    pub fn new(schema: Arc<TableSchema>) -> Self {
        let positions = (0..schema.columns.len()).collect();
        Self {
            schema,
            positions,
            is_listed: false,
            only_adds: false,
            expected: Vec::new(),
            is_snapshot: false,
            goes_by_name: AtomicBool::new(false),
        }
    }

    pub fn goes_by_name(&self) -> bool {
        self.goes_by_name.load(Relaxed)
    }

    /// INSERT would take a first row for names, or leave it out.
    pub fn refuse_assumed_header(&self, source: &Relation) -> Result<()> {
        let names = Vec::from_iter(self.schema.columns.iter().map(|column| column.name.clone()));
        AssumedHeader::refuse_renaming(source, &names)
    }

    fn has(&self, name: &str) -> bool {
        self.schema.columns.iter().any(|column| column.name.to_lowercase() == name.to_lowercase())
    }

    /// Whether the statement gives values for a column.
    fn is_filled(&self, name: &str) -> bool {
        let mut filled = self.positions.iter().map(|&column| &self.schema.columns[column]);
        filled.any(|column| column.name.to_lowercase() == name.to_lowercase())
    }

    /// The type of the column that each of a file's goes to. `names` are those that the file gives.
    fn types(&self, names: &[&str], are_given: bool) -> Vec<Option<DataType>> {
        let columns = &self.schema.columns;
        let find = |name: &str| {
            columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase())
        };
        let is_listed =
            |name: &&str| find(name).is_some_and(|column| self.positions.contains(&column));
        // A list of columns can rename the file's, and then only their order can be meant.
        let by_name = are_given
            && (!self.is_listed
                || names.len() == self.positions.len() && names.iter().all(is_listed));
        self.goes_by_name.store(by_name, Relaxed);
        let each = names
            .iter()
            .enumerate()
            .map(|(n, name)| if by_name { find(name) } else { self.positions.get(n).copied() });
        each.map(|column| Some(columns[column?].data_type())).collect()
    }
}

/// `path` is a file, a folder, a glob, or `-` for standard input. Scans called `name` share their
/// rows.
pub async fn open(
    storage: &Storage,
    name: String,
    path: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<Relation> {
    let mut options = ReadOptions { warnings: storage.warnings().clone(), ..options.clone() };
    let listing = Listing::of(storage, path, &options).await?;
    // A folder with no file has no lines, while a path that is not there is likely a slip.
    if listing.files.is_empty()
        && matches!(options.format, Format::Text | Format::Binary)
        && storage.status(&Location::parse(path)?).await?.is_none()
    {
        let message = format!("there is no file at {path}. Check the path");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if let Some(keys) = &listing.keys {
        let is_stored = |name: &str| keys.values.column_by_name(&name.to_lowercase()).is_none();
        options.schema = options.schema.iter().filter(|it| is_stored(it.name())).cloned().collect();
    }
    // INSERT would match the files' columns with the table's, and know nothing of the keys.
    let into = into.filter(|_| listing.keys.is_none() || options.chosen.is_some());
    let reader = match reader(&listing, path, options.clone(), into).await {
        Err(error) if options.offers_rescued_data && error.is(class::COLUMN_ALREADY_EXISTS) => {
            options.offers_rescued_data = false;
            reader(&listing, path, options, into).await?
        }
        reader => reader?,
    };
    Files::new(listing, reader).relation(name)
}

async fn reader(
    listing: &Listing,
    path: &str,
    mut options: ReadOptions,
    into: Option<&Destination>,
) -> Result<Arc<dyn Reader>> {
    let files = listing.files.clone();
    if matches!(options.format, Format::Csv | Format::Json) {
        options.settle_bad_rows()?;
    }
    Ok(match options.format {
        Format::Text => Arc::new(LineReader::new(options)?),
        Format::Binary => Arc::new(BinaryReader::new(listing, &options)?),
        Format::Json => Arc::new(json::infer(files, path, &options, into).await?),
        _ => Arc::new(csv::infer(files, path, &options, into).await?),
    })
}

/// The format that the names or the first bytes of the files in a folder show. Anything else is
/// taken for CSV.
pub async fn format_within(storage: &Storage, path: &str) -> Result<Format> {
    if content::is_standard_input(path) {
        return Ok(Format::Csv);
    }
    if unpacked_name(path).ends_with(".md") {
        return Err(Error::unsupported("reading Markdown (export the rows as CSV)"));
    }
    let root = Location::parse(path)?;
    let flat = limno_index::list_files(storage, &root, "csv").await.unwrap_or_default();
    let named = flat.iter().filter_map(|(file, _)| {
        let format = Format::of_file(file.name())?;
        Some((Kind::of(file.name(), format), format))
    });
    let named = named.filter(|(kind, _)| *kind != Kind::Litter);
    if let Some((_, format)) = named.min_by_key(|(kind, _)| *kind) {
        return Ok(format);
    }
    let Some(first) = first_data_file(storage, &root).await? else { return Ok(Format::Csv) };
    let start = storage.read_range(&first.location, 0..first.size.min(4), FileKind::Data).await?;
    Ok(Format::of_file(first.location.name()).unwrap_or(match &start[..] {
        b"PAR1" => Format::Parquet,
        [b'O', b'R', b'C', next] if !next.is_ascii_alphanumeric() && *next != b',' => Format::Orc,
        _ => Format::Csv,
    }))
}
