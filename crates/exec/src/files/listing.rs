//! From a path to the files that are read, for the formats that have no index.

use arrow::array::BooleanArray;
use arrow::compute::filter_record_batch;
use limno_hive::partitioned_files;
use limno_storage::{FileStatus, Location, Storage, shares_by_size, threads};
use limno_types::Result;

use super::choice::choose;
use super::content::{TextFile, is_standard_input, standard_input};
use super::format::is_workbook;
use super::scan::{FEWEST_AHEAD, Keys};
use super::{Format, ReadOptions};
use crate::table::Origin;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: Vec<TextFile>,
    /// One for each file.
    pub(super) origins: Vec<Origin>,
    pub(super) keys: Option<Keys>,
}

impl Listing {
    pub(super) async fn of(storage: &Storage, path: &str, options: &ReadOptions) -> Result<Self> {
        let mut listing = Self::default();
        if is_standard_input(path) {
            let copy = standard_input(storage)?;
            let size = copy.size() as i64;
            listing.origins.push(Origin { location: None, size, modified_ms: 0 });
            listing.files.push(TextFile::copied(storage, "standard input".to_owned(), copy));
            return Ok(listing);
        }
        let (root, format) = (Location::parse(path)?, options.format.name());
        let hints = options.hints_at(storage, path).await?;
        let (found, keys) = match partitioned_files(storage, &root, format, &hints).await? {
            Some((columns, files, values)) => {
                let found = files.into_iter().map(|file| {
                    let (size, modified_ms) = (file.size, file.modified_ms);
                    (file.location, FileStatus { size, modified_ms, is_folder: false })
                });
                let names = Vec::from_iter(columns.into_iter().map(|column| column.name));
                (found.collect(), (!names.is_empty()).then_some(Keys { names, values }))
            }
            None if hints.chosen.is_some() => (Vec::new(), None),
            None => (limno_index::list_files(storage, &root, format).await?, None),
        };
        let is_read = are_read(&found, path, options);
        if let Some(Keys { names, values }) = keys {
            let values = filter_record_batch(&values, &BooleanArray::from(is_read.clone()))?;
            listing.keys = Some(Keys { names, values });
        }
        for ((file, status), _) in found.into_iter().zip(is_read).filter(|(_, is_read)| *is_read) {
            let mut origin = Origin::new(file.clone(), status);
            listing.files.push(match status.size {
                // It may be a pipe, which can be read only once.
                0 => {
                    let copy = storage.open_bytes(&file).await?;
                    origin.size = copy.size() as i64;
                    TextFile::copied(storage, file.to_string(), copy)
                }
                _ => TextFile::stored(storage, file),
            });
            listing.origins.push(origin);
        }
        // Many files are examined at once, so none can have as many blocks as it would alone.
        let sizes = Vec::from_iter(listing.origins.iter().map(|origin| origin.size as u64));
        for (file, share) in listing.files.iter_mut().zip(shares_by_size(2 * threads(), &sizes)) {
            file.blocks_ahead = share.max(FEWEST_AHEAD);
        }
        Ok(listing)
    }
}

fn are_read(found: &[(Location, FileStatus)], path: &str, options: &ReadOptions) -> Vec<bool> {
    let files = found.iter().map(|(file, _)| file);
    let is_book = |file: &Location| {
        let name = file.name();
        name.rsplit_once('.').is_some_and(|(_, end)| is_workbook(end)) && !name.starts_with("~$")
    };
    match options.format {
        _ if options.chosen.is_some() => vec![true; found.len()],
        Format::Csv if options.wants_workbooks() && files.clone().any(is_book) => {
            files.map(is_book).collect()
        }
        _ if options.filter.has_names() => vec![true; found.len()],
        _ => choose(files, path, options.format, &options.warnings),
    }
}
