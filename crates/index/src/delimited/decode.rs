//! Splits lines into fields, and fields into the parts of arrays, maps and structs.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use foldhash::HashSet;
use limno_storage::{Error, Result};

use super::{Delimited, Syntax, named_columns};
use crate::schema::{entries_field, entry_fields, item_field, struct_fields};
use crate::{Column, ColumnType};

/// A value's text, unless it is NULL.
type Cell<'a> = Option<&'a [u8]>;

impl Delimited {
    /// Gives the `wanted` of `columns`, which are in order and not none. What a line lacks is NULL.
    pub(crate) fn decode(
        &self,
        lines: &[&[u8]],
        columns: &[Column],
        wanted: &[usize],
    ) -> Result<RecordBatch> {
        match &self.syntax {
            Syntax::Separated => {}
            Syntax::Quoted(quoting) => return quoting.decode(lines, columns, wanted),
            Syntax::Matched(pattern) => return pattern.decode(self, lines, columns, wanted),
            Syntax::Json(objects) => return objects.decode(self, lines, columns, wanted),
        }
        let lines = Vec::from_iter(lines.iter().copied().map(Some));
        let most = if self.last_takes_rest { columns.len() } else { usize::MAX };
        let mut fields = self.fields(&lines, 0, most, wanted)?.into_iter();
        named_columns(columns, wanted, |_, column| {
            let cells = fields.next().unwrap_or_default();
            self.values(&cells, &column.column_type, &column.data_type(), 1)
        })
    }

    /// The cells of each wanted field of some records.
    fn fields<'a>(
        &self,
        records: &[Cell<'a>],
        level: usize,
        most: usize,
        wanted: &[usize],
    ) -> Result<Vec<Vec<Cell<'a>>>> {
        let separator = self.separator(level)?;
        let mut fields = vec![Vec::with_capacity(records.len()); wanted.len()];
        for record in records {
            let (mut parts, mut next) = (self.split(*record, separator, most), 0);
            for (cells, &field) in fields.iter_mut().zip(wanted) {
                cells.push(parts.nth(field - next).flatten());
                next = field + 1;
            }
        }
        Ok(fields)
    }

    /// The last of `most` parts takes all that is left.
    fn split<'a>(
        &self,
        mut rest: Cell<'a>,
        separator: u8,
        mut most: usize,
    ) -> impl Iterator<Item = Cell<'a>> {
        std::iter::from_fn(move || {
            let text = rest?;
            most = most.saturating_sub(1);
            let end = self.find(text, separator).filter(|_| most > 0);
            rest = end.map(|end| &text[end + 1..]);
            Some(Some(&text[..end.unwrap_or(text.len())]).filter(|part| *part != self.null))
        })
    }

    fn find(&self, text: &[u8], separator: u8) -> Option<usize> {
        let mut start = 0;
        loop {
            let found = start
                + memchr::memchr2(separator, self.escape.unwrap_or(separator), text.get(start..)?)?;
            if text[found] == separator {
                return Some(found);
            }
            start = found + 2;
        }
    }

    fn values(
        &self,
        cells: &[Cell],
        declared: &ColumnType,
        target: &DataType,
        level: usize,
    ) -> Result<ArrayRef> {
        let inner = |cells: &[Cell], declared: &ColumnType, level| {
            self.values(cells, declared, &declared.data_type(), level)
        };
        let nulls = || Some(NullBuffer::from_iter(cells.iter().map(Option::is_some)));
        let items = |cell, separator| {
            self.split(
                Option::filter(cell, |bytes: &&[u8]| !bytes.is_empty()),
                separator,
                usize::MAX,
            )
        };
        Ok(match declared {
            // Hive takes escapes out of strings alone.
            ColumnType::Primitive(DataType::Utf8) => self.primitives(
                cells.iter().map(|cell| cell.map(|text| self.unescape(text))),
                target,
            )?,
            ColumnType::Primitive(_) => {
                self.primitives(cells.iter().map(|cell| cell.map(Cow::from)), target)?
            }
            ColumnType::Struct(children) => {
                let fields =
                    self.fields(cells, level, usize::MAX, &Vec::from_iter(0..children.len()))?;
                let arrays = fields
                    .iter()
                    .zip(children)
                    .map(|(cells, child)| inner(cells, &child.column_type, level + 1));
                let arrays = arrays.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(
                    struct_fields(children),
                    arrays,
                    nulls(),
                    cells.len(),
                )?)
            }
            ColumnType::Array(item) => {
                let (separator, mut all, mut ends) = (self.separator(level)?, Vec::new(), vec![0]);
                for cell in cells {
                    all.extend(items(*cell, separator));
                    ends.push(all.len() as i32);
                }
                let offsets = OffsetBuffer::new(ends.into());
                Arc::new(ListArray::try_new(
                    item_field(item),
                    offsets,
                    inner(&all, item, level + 1)?,
                    nulls(),
                )?)
            }
            ColumnType::Map(key, value) => {
                let (separator, mut entries, mut rows) =
                    (self.separator(level)?, Vec::new(), Vec::new());
                for (row, cell) in cells.iter().enumerate() {
                    entries.extend(items(*cell, separator));
                    rows.resize(entries.len(), row);
                }
                let parts = self.fields(&entries, level + 1, 2, &[0, 1])?;
                let arrays =
                    vec![inner(&parts[0], key, level + 2)?, inner(&parts[1], value, level + 2)?];
                map_of(entry_fields(key, value), &arrays, &rows, nulls(), cells.len())?
            }
            ColumnType::Variant => {
                return Err(Error::unsupported("VARIANT in a text file is not supported"));
            }
        })
    }

    fn unescape<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(escape) = self.escape.filter(|escape| text.contains(escape)) else {
            return text.into();
        };
        let (mut plain, mut bytes) = (Vec::new(), text.iter().copied());
        while let Some(byte) = bytes.next() {
            plain.push(match (byte == escape).then(|| bytes.next()).flatten() {
                Some(b'n') if self.escapes_line_ends => b'\n',
                Some(b'r') if self.escapes_line_ends => b'\r',
                escaped => escaped.unwrap_or(byte),
            });
        }
        plain.into()
    }
}

/// Keeps the first entry of each key in a row, and none whose key is NULL.
pub(super) fn map_of(
    fields: arrow::datatypes::Fields,
    keys_and_values: &[ArrayRef],
    rows: &[usize],
    nulls: Option<NullBuffer>,
    len: usize,
) -> Result<ArrayRef> {
    let keys = &keys_and_values[0];
    let ids = crate::Groups::of(std::slice::from_ref(keys), keys.len())?.ids;
    let (mut seen, mut lengths) = (HashSet::default(), vec![0; len]);
    let kept = (0..keys.len()).filter(|&n| keys.is_valid(n) && seen.insert((rows[n], ids[n])));
    let kept = arrow::array::UInt32Array::from_iter_values(
        kept.inspect(|&n| lengths[rows[n]] += 1).map(|n| n as u32),
    );
    let arrays = arrow::compute::take_arrays(keys_and_values, &kept, None)?;
    let entries = StructArray::try_new(fields.clone(), arrays, None)?;
    let offsets = OffsetBuffer::from_lengths(lengths);
    Ok(Arc::new(MapArray::try_new(entries_field(fields), offsets, entries, nulls, false)?))
}
