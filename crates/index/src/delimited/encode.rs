//! Writes rows as lines, and refuses a value that would not read back as itself.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, TimeUnit, TimestampMicrosecondType};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use limno_storage::{Error, Result};

use super::{Delimited, Syntax, sequence};
use crate::{Column, Zone};

pub(super) const CLOCK: &str = "%Y-%m-%d %H:%M:%S%.f";

/// Appends one row's value.
type Encoder<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

impl Delimited {
    /// `rows` has the `columns`.
    pub fn encode(&self, rows: &RecordBatch, columns: &[Column]) -> Result<Vec<u8>> {
        if self.header_lines + self.footer_lines > 0 {
            return Err(Error::unsupported(
                "writing a text table that skips header or footer lines is not supported. Copy \
                 it with CREATE TABLE … AS SELECT",
            ));
        }
        if matches!(self.syntax, Syntax::Quoted(_)) {
            return self.encode_unchecked(rows, columns);
        }
        let (text, ranges) = self.lines(rows, columns)?;
        let lines = ranges.iter().map(|range| {
            let line = &text[range.clone()];
            let end = memchr::memchr2(b'\n', b'\r', line).filter(|_| !self.is_sequence);
            &line[..end.unwrap_or(line.len())]
        });
        let read =
            self.decode(&Vec::from_iter(lines), columns, &Vec::from_iter(0..columns.len()))?;
        match (0..columns.len()).find(|&n| read.column(n) != rows.column(n)) {
            None => self.stored(text, ranges),
            Some(changed) => Err(Error::statement(format!(
                "a value of `{}` would not read back from text as itself: it may hold a \
                 separator or a line break, or be the mark for NULL. Change the value, or store \
                 the table as Parquet",
                columns[changed].name
            ))),
        }
    }

    /// The same lines, whether or not they read back. JSON has no delimiters, so it always must.
    pub fn encode_unchecked(&self, rows: &RecordBatch, columns: &[Column]) -> Result<Vec<u8>> {
        if matches!(self.syntax, Syntax::Json(_)) {
            return self.encode(rows, columns);
        }
        let (text, ranges) = self.lines(rows, columns)?;
        self.stored(text, ranges)
    }

    fn stored(&self, text: Vec<u8>, lines: Vec<Range<usize>>) -> Result<Vec<u8>> {
        match self.is_sequence {
            true => sequence::records(lines.into_iter().map(|line| &text[line])),
            false => Ok(text),
        }
    }

    /// The text, and where each row is in it.
    fn lines(
        &self,
        rows: &RecordBatch,
        columns: &[Column],
    ) -> Result<(Vec<u8>, Vec<Range<usize>>)> {
        let text = match &self.syntax {
            Syntax::Quoted(quoting) => quoting.encode(rows)?,
            Syntax::Json(objects) => objects.encode(rows, columns)?,
            Syntax::Matched(_) => {
                return Err(Error::unsupported(
                    "writing rows with a RegexSerDe is not supported. Use LOAD DATA, or a table in \
                     another format",
                ));
            }
            Syntax::Separated => {
                let line = self.record(rows.columns(), 0)?;
                let (mut text, mut ranges) = (Vec::new(), Vec::new());
                for row in 0..rows.num_rows() {
                    let start = text.len();
                    line(row, &mut text);
                    ranges.push(start..text.len());
                    text.push(b'\n');
                }
                return Ok((text, ranges));
            }
        };
        let (mut start, ends) = (0, memchr::memchr_iter(b'\n', &text));
        let ranges = ends.map(|end| std::mem::replace(&mut start, end + 1)..end).collect();
        Ok((text, ranges))
    }

    fn record<'a>(&'a self, fields: &'a [ArrayRef], level: usize) -> Result<Encoder<'a>> {
        let separator = self.separator(level)?;
        let fields: Vec<Encoder> =
            fields.iter().map(|field| self.value(field, level + 1)).collect::<Result<_>>()?;
        Ok(Box::new(move |row, text| {
            for (n, field) in fields.iter().enumerate() {
                text.extend((n > 0).then_some(separator));
                field(row, text);
            }
        }))
    }

    fn items<'a>(
        &self,
        offsets: &'a [i32],
        item: Encoder<'a>,
        level: usize,
    ) -> Result<Encoder<'a>> {
        let separator = self.separator(level)?;
        Ok(Box::new(move |row, text| {
            for position in offsets[row]..offsets[row + 1] {
                text.extend((position > offsets[row]).then_some(separator));
                item(position as usize, text);
            }
        }))
    }

    fn value<'a>(&'a self, values: &'a ArrayRef, level: usize) -> Result<Encoder<'a>> {
        let present: Encoder = match values.data_type() {
            DataType::Struct(_) => self.record(values.as_struct().columns(), level)?,
            DataType::List(_) => {
                let list = values.as_list::<i32>();
                self.items(list.value_offsets(), self.value(list.values(), level + 1)?, level)?
            }
            DataType::Map(..) => {
                let map = values.as_map();
                self.items(
                    map.value_offsets(),
                    self.record(map.entries().columns(), level + 1)?,
                    level,
                )?
            }
            DataType::Binary => Box::new(|row, text| {
                text.extend(STANDARD.encode(values.as_binary::<i32>().value(row)).bytes());
            }),
            DataType::Timestamp(TimeUnit::Microsecond, Some(zone)) => {
                let zone: Zone = zone.parse()?;
                Box::new(move |row, text| {
                    let micros = values.as_primitive::<TimestampMicrosecondType>().value(row);
                    if let Some(time) = zone.time_at(micros) {
                        text.extend(time.format(CLOCK).to_string().bytes());
                    }
                })
            }
            data_type => {
                let options = FormatOptions::new().with_timestamp_format(Some(CLOCK));
                let formatter = ArrayFormatter::try_new(values, &options)?;
                Box::new(move |row, text| match formatter.value(row).to_string() {
                    shown if data_type.is_floating() => {
                        text.extend(shown.replace("inf", "Infinity").bytes())
                    }
                    shown if data_type.is_string() => self.escaped(&shown, text),
                    shown => text.extend(shown.bytes()),
                })
            }
        };
        Ok(Box::new(move |row, text| match values.is_null(row) {
            true => text.extend(&self.null),
            false => present(row, text),
        }))
    }

    fn escaped(&self, value: &str, text: &mut Vec<u8>) {
        let Some(escape) = self.escape else { return text.extend(value.bytes()) };
        for byte in value.bytes() {
            match byte {
                b'\n' if self.escapes_line_ends => text.extend([escape, b'n']),
                b'\r' if self.escapes_line_ends => text.extend([escape, b'r']),
                _ if byte == escape || self.separators.contains(&byte) => {
                    text.extend([escape, byte])
                }
                _ => text.push(byte),
            }
        }
    }
}
