//! Files whose content is not parsed: `text` has a row for each line, and `binaryFile` for each file.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int64Array, StringViewArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use async_trait::async_trait;
use futures::{StreamExt, stream};
use limno_index::{last_line_end, lines_ending};
use limno_types::{Error, Result, class};

use super::ReadOptions;
use super::content::TextFile;
use super::listing::Listing;
use super::runs::{BATCH_ROWS, Run, Runs, decoded};
use super::scan::Reader;
use super::window::{Window, too_long};
use crate::table::{Origin, modification_times};

/// The most bytes that a BINARY value holds.
const LARGEST_FILE: u64 = i32::MAX as u64;

#[derive(Debug)]
pub(super) struct LineReader {
    fields: Fields,
    options: ReadOptions,
}

#[derive(Debug)]
pub(super) struct BinaryReader {
    fields: Fields,
    /// By the files' names.
    origins: HashMap<String, Origin>,
    zone: Arc<str>,
}

impl LineReader {
    pub(super) fn new(options: ReadOptions) -> Result<Self> {
        let name = match &options.schema[..] {
            [] => "value",
            [only] if only.data_type().is_string() => only.name(),
            _ => {
                let message = "text files have one column, which is a STRING. Declare just that, \
                               or read them as CSV";
                return Err(Error::of(class::UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE, message));
            }
        };
        Ok(Self { fields: vec![Field::new(name, DataType::Utf8View, true)].into(), options })
    }

    /// Where the last whole row ends, in text that goes on.
    fn last_end(&self, text: &str) -> Option<usize> {
        match self.options.line_separator.as_deref() {
            _ if self.options.is_whole_text => None,
            None => last_line_end(text.as_bytes()),
            given => Some(lines_ending(text.as_bytes(), given).last()?.start).filter(|at| *at > 0),
        }
    }

    fn runs(self: Arc<Self>, text: String, width: usize) -> impl Iterator<Item = Result<Run>> {
        let mut read = 0;
        std::iter::from_fn(move || {
            let rest = text.get(read..).filter(|rest| !rest.is_empty())?;
            let separator = self.options.line_separator.as_deref();
            let mut lines = match self.options.is_whole_text {
                true => Box::new(std::iter::once(0..rest.len())),
                false => lines_ending(rest.as_bytes(), separator),
            };
            let values = lines.by_ref().take(BATCH_ROWS).map(|line| rest.get(line));
            let values: ArrayRef = Arc::new(StringViewArray::from_iter(values));
            read += lines.next().map_or(rest.len(), |next| next.start);
            Some(Ok((vec![values.clone(); width], values.len())))
        })
    }
}

#[async_trait]
impl Reader for LineReader {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    async fn read(
        self: Arc<Self>,
        file: TextFile,
        columns: Vec<usize>,
        ahead: usize,
    ) -> Result<Runs> {
        let (window, cutter) = (Window::open(&file, &self.options).await?, self.clone());
        let blocks = window.for_only_pass().blocks(move |text| cutter.last_end(text));
        let texts = blocks.map(move |block| Ok(block?.ok_or_else(|| too_long(&file, None))?.text));
        Ok(decoded(texts.boxed(), ahead, move |text| self.clone().runs(text, columns.len())))
    }
}

impl BinaryReader {
    pub(super) fn new(listing: &Listing, options: &ReadOptions) -> Result<Self> {
        let zone = options.zone.clone();
        let fields = [
            ("path", DataType::Utf8View),
            ("modificationTime", DataType::Timestamp(TimeUnit::Microsecond, Some(zone.clone()))),
            ("length", DataType::Int64),
            ("content", DataType::Binary),
        ];
        let is_ours = |declared: &Field| {
            fields.iter().any(|(name, data_type)| {
                name.eq_ignore_ascii_case(declared.name())
                    && (data_type == declared.data_type()
                        || data_type.is_string() && declared.data_type().is_string())
            })
        };
        if let Some(other) = options.schema.iter().find(|declared| !is_ours(declared)) {
            return Err(Error::statement(format!(
                "binaryFile has the columns path STRING, modificationTime TIMESTAMP, length BIGINT \
                 and content BINARY. Take `{}` out of the schema",
                other.name()
            )));
        }
        let names = listing.files.iter().map(TextFile::to_string);
        Ok(Self {
            fields: fields
                .into_iter()
                .map(|(name, values)| Field::new(name, values, true))
                .collect(),
            origins: names.zip(listing.origins.iter().cloned()).collect(),
            zone,
        })
    }
}

#[async_trait]
impl Reader for BinaryReader {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    /// It opens the file only for its content. As in Spark, an empty one has no row.
    async fn read(self: Arc<Self>, file: TextFile, columns: Vec<usize>, _: usize) -> Result<Runs> {
        let Some(origin) = self.origins.get(&file.to_string()).filter(|origin| origin.size > 0)
        else {
            return Ok(stream::empty().boxed());
        };
        let mut values: Vec<ArrayRef> = Vec::new();
        for column in columns {
            values.push(match column {
                0 => {
                    let uri = origin.location.as_ref().map(|location| location.to_uri());
                    Arc::new(StringViewArray::from(vec![uri.unwrap_or_default()]))
                }
                1 => modification_times(std::slice::from_ref(origin), &self.zone),
                2 => Arc::new(Int64Array::from(vec![origin.size])),
                _ => content(&file).await?,
            });
        }
        Ok(stream::iter([Ok((values, 1))]).boxed())
    }
}

async fn content(file: &TextFile) -> Result<ArrayRef> {
    let source = file.source().await?;
    if source.size() > LARGEST_FILE {
        return Err(Error::statement(format!(
            "{file} has over 2 GiB, which no value can hold. Leave out the column content, or the \
             file"
        )));
    }
    file.storage.check_held(file, source.size())?;
    let bytes = source.read(0..source.size()).await?;
    let offsets = OffsetBuffer::from_lengths([bytes.len()]);
    Ok(Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?))
}
