//! A file with a row on each line. Opening it counts its lines, and cuts them into row groups.

mod boundaries;
mod compression;
mod content;
mod sequence;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use bytes::Bytes;
use limno_storage::{ByteSource, Error, FileKind, Location, Result, Storage};
use memchr::memchr2;

pub use self::boundaries::{last_line_end, lines_ending};
use self::boundaries::{lines, whole_records};
use self::compression::is_compressed;
pub use self::compression::{GZIP, ZSTANDARD};
use self::content::{plain_copy, with_line_feeds};
use self::sequence::Sequence;
use super::{Batches, Extent};
use crate::{Column, Delimited, Notation, RecordDecoder, RecordLines, Records, TableSchema};

/// It is the same under any memory limit, since all of a cluster must cut a file alike.
const GROUP_BYTES: u64 = 4 << 20;
/// A file up to this size is read once, and kept.
const KEPT_BYTES: u64 = 16 << 20;
const LONGEST_LINE: u64 = 1 << 30;
const BATCH_ROWS: usize = 8192;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// How some files start that would otherwise read as rows of nonsense.
const NOT_TEXT: [(&[u8], &str); 7] = [
    (b"PAR1\x15", "Parquet"),
    (b"ORC\0", "ORC"),
    (b"SEQ\x06", "a SequenceFile"),
    (b"Obj\x01\x04", "Avro"),
    (b"\x1f\x8b\x08", "gzip without the extension .gz"),
    (b"\xff\xfe", "UTF-16"),
    (b"\xfe\xff", "UTF-16"),
];

/// What a file's lines hold.
#[derive(Clone)]
pub(super) enum Lines {
    Delimited(Arc<Delimited>),
    Records(Arc<Records>, Option<RecordDecoder>),
}

pub(super) struct TextFile {
    storage: Storage,
    location: Location,
    pub(super) layout: Lines,
    columns: Arc<[Column]>,
    kept: Option<ByteSource>,
    /// Whether `\r\n` inside a value is read as `\n`, as Spark does if the file's first line ends so.
    has_returns: bool,
    /// Whether places in the text are places in the file.
    is_splittable: bool,
    sequence: Option<Sequence>,
    groups: Vec<Group>,
}

struct Group {
    bytes: Range<u64>,
    /// Its lines that are rows, and not of the header or the footer.
    rows: Range<usize>,
}

impl TextFile {
    pub(super) async fn open(
        storage: &Storage,
        location: &Location,
        table: &TableSchema,
        layout: Lines,
    ) -> Result<Self> {
        let mut size = storage.require(location, FileKind::Data).await?.size;
        let is_sequence = matches!(&layout, Lines::Delimited(lines) if lines.is_sequence);
        let is_packed = is_compressed(location) && !is_sequence;
        let is_splittable = !is_packed && !layout.records().is_some_and(Records::is_read_in_order);
        let encoding = layout.records().and_then(|records| records.encoding.as_deref());
        let kept = match is_packed || encoding.is_some() {
            true => Some(plain_copy(storage, location, encoding).await?),
            false if size > KEPT_BYTES => None,
            false => Some(storage.read(location, FileKind::Data).await?.into()),
        };
        size = kept.as_ref().map_or(size, ByteSource::size);
        let columns = table.columns.iter().enumerate().filter(|(n, _)| !table.is_partition(*n));
        let mut file = Self {
            storage: storage.clone(),
            location: location.clone(),
            layout,
            columns: columns.map(|(_, column)| column.clone()).collect(),
            kept,
            has_returns: false,
            is_splittable,
            sequence: None,
            groups: Vec::new(),
        };
        match is_sequence && size > 0 {
            true => file.cut_sequence(size).await?,
            false => file.cut(size).await?,
        }
        file.skip_margins();
        Ok(file)
    }

    async fn cut(&mut self, size: u64) -> Result<()> {
        let multi_line = self.layout.records().filter(|records| records.is_multi_line);
        let multi_line = multi_line.map(|records| records.notation);
        // If any of such JSON is malformed, all of it is one bad record.
        let is_whole = multi_line == Some(Notation::Json);
        let (mut start, mut length) = (0, if is_whole { size } else { GROUP_BYTES });
        let head = self.bytes(0..size.min(8)).await?;
        if head.starts_with(BYTE_ORDER_MARK) {
            start = 3;
        }
        if let Some((_, kind)) = NOT_TEXT.iter().find(|(mark, _)| head.starts_with(mark)) {
            return Err(Error::statement(format!(
                "{} is {kind}, where the table has UTF-8 text. Convert the file, or move it away",
                self.location
            )));
        }
        while start < size {
            let end = size.min(start + length);
            match is_whole {
                true => self.storage.check_held(&self.location, size)?,
                false => {
                    self.storage.check_held(format!("a line of {}", self.location), end - start)?
                }
            }
            let text = self.bytes(start..end).await?;
            let whole_lines = match end == size {
                true => Some(text.len()),
                false => whole_records(&text, self.layout.records()),
            };
            match whole_lines {
                Some(end) => {
                    if self.groups.is_empty() && multi_line == Some(Notation::Csv) {
                        self.has_returns = memchr2(b'\n', b'\r', &text)
                            .is_some_and(|at| text[at..].starts_with(b"\r\n"));
                    }
                    let bytes = start..start + end as u64;
                    let rows = 0..self.layout.lines(&text[..end]).count();
                    (start, length) = (bytes.end, GROUP_BYTES);
                    self.groups.push(Group { bytes, rows });
                }
                None if length < LONGEST_LINE => length *= 2,
                None => return Err(Error::unsupported_in(&self.location, "a line of over 1 GiB")),
            }
        }
        Ok(())
    }

    async fn cut_sequence(&mut self, size: u64) -> Result<()> {
        let head = self.bytes(0..size.min(GROUP_BYTES)).await?;
        let (sequence, header) = Sequence::open(&self.location, &head)?;
        let (mut start, mut length) = (header as u64, GROUP_BYTES);
        while start < size {
            let end = size.min(start + length);
            let record = format!("a long or damaged record of {}", self.location);
            self.storage.check_held(record, end - start)?;
            let stored = self.bytes(start..end).await?;
            match sequence.measure(&stored, start + length >= size)? {
                Some((end, rows)) => {
                    let bytes = start..start + end as u64;
                    (start, length) = (bytes.end, GROUP_BYTES);
                    self.groups.push(Group { bytes, rows: 0..rows });
                }
                None if length < LONGEST_LINE => length *= 2,
                None => return Err(Error::corrupt(&self.location, "a record has over 1 GiB")),
            }
        }
        self.sequence = Some(sequence);
        Ok(())
    }

    fn skip_margins(&mut self) {
        let (mut header, mut footer) = match &self.layout {
            Lines::Delimited(layout) => (layout.header_lines, layout.footer_lines),
            Lines::Records(layout, _) => (usize::from(layout.has_header), 0),
        };
        for Group { rows, .. } in &mut self.groups {
            rows.start = header.min(rows.end);
            header -= rows.start;
        }
        for Group { rows, .. } in self.groups.iter_mut().rev() {
            let skipped = footer.min(rows.end - rows.start);
            (rows.end, footer) = (rows.end - skipped, footer - skipped);
        }
    }

    async fn bytes(&self, range: Range<u64>) -> Result<Bytes> {
        match &self.kept {
            Some(text) => text.read(range).await,
            None => self.storage.read_range(&self.location, range, FileKind::Data).await,
        }
    }

    pub(super) fn fields(&self) -> Fields {
        self.columns.iter().map(Column::field).collect()
    }

    pub(super) fn extents(&self) -> Vec<Extent> {
        let extent = |group: &Group| Extent {
            rows: group.rows.len() as u64,
            offset: if self.is_splittable { group.bytes.start } else { 0 },
        };
        self.groups.iter().map(extent).collect()
    }

    pub(super) async fn read(&self, group: usize, fields: &[usize]) -> Result<Batches> {
        let Group { bytes, rows } = &self.groups[group];
        let text = self.bytes(bytes.clone()).await?;
        let text = if self.has_returns { with_line_feeds(&text) } else { text };
        let (text, lines) = match &self.sequence {
            Some(sequence) => sequence.lines(&text)?,
            None => (text.clone(), self.layout.lines(&text).collect()),
        };
        let rows = Vec::from_iter(lines.into_iter().skip(rows.start).take(rows.len()));
        let earlier: usize = self.groups.iter().take(group).map(|group| group.rows.len()).sum();
        let (layout, columns, wanted) =
            (self.layout.clone(), self.columns.clone(), fields.to_vec());
        let (file, warnings) = (self.location.clone(), self.storage.warnings().clone());
        Ok(Box::new((0..rows.len()).step_by(BATCH_ROWS).map(move |first| {
            let lines = rows[first..].iter().take(BATCH_ROWS).map(|line| &text[line.clone()]);
            layout.decode(&RecordLines {
                lines: &Vec::from_iter(lines),
                columns: &columns,
                wanted: &wanted,
                file: &file,
                before: earlier + first,
                warnings: &warnings,
            })
        })))
    }
}

impl Lines {
    pub(super) fn records(&self) -> Option<&Records> {
        match self {
            Self::Delimited(_) => None,
            Self::Records(layout, _) => Some(layout),
        }
    }

    /// Those that are not passed over.
    fn lines<'a>(&'a self, text: &'a [u8]) -> Box<dyn Iterator<Item = Range<usize>> + 'a> {
        match self {
            Self::Delimited(_) => Box::new(lines(text)),
            Self::Records(layout, _) => boundaries::records(text, layout),
        }
    }

    fn decode(&self, input: &RecordLines) -> Result<RecordBatch> {
        match self {
            Self::Delimited(layout) => layout.decode(input.lines, input.columns, input.wanted),
            Self::Records(layout, Some(decode)) => decode(layout, input),
            Self::Records(_, None) => Err(Error::internal("records were read with no decoder")),
        }
    }
}
