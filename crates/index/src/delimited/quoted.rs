//! Hive's OpenCSVSerde: a row on each line, of strings that may be in quotes.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewBuilder};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use limno_storage::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Delimited, Syntax};
use crate::Column;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Quoting {
    separator: char,
    quote: char,
    escape: char,
    /// Whether a quote is written as two, and not after the escape.
    doubles_quotes: bool,
}

impl Delimited {
    /// `properties` are the SerDe's and the table's.
    pub fn quoted(properties: &BTreeMap<String, String>) -> Result<Self> {
        let mark = |key: &str, usual| match properties.get(key).map(|text| text.chars().next()) {
            None => Ok(usual),
            Some(Some(first)) if first.len_utf16() == 1 && !"\r\n".contains(first) => Ok(first),
            Some(_) => Err(Error::statement(format!("'{key}' must be one character. Change it"))),
        };
        let (separator, quote) = (mark("separatorChar", ',')?, mark("quoteChar", '"')?);
        // With the usual escape for writing, the SerDe reads with another.
        let doubles_quotes = mark("escapeChar", '"')? == '"';
        let escape = if doubles_quotes { '\\' } else { mark("escapeChar", '"')? };
        if separator == quote || separator == escape || quote == escape {
            return Err(Error::statement(
                "'separatorChar', 'quoteChar' and 'escapeChar' must differ. Change one",
            ));
        }
        let syntax = Syntax::Quoted(Quoting { separator, quote, escape, doubles_quotes });
        Ok(Self { syntax, ..Self::new(properties)? })
    }
}

impl Quoting {
    /// What a line lacks is NULL, and nothing else is.
    pub(super) fn decode(
        self,
        lines: &[&[u8]],
        columns: &[Column],
        wanted: &[usize],
    ) -> Result<RecordBatch> {
        let mut values = Vec::from_iter(wanted.iter().map(|_| StringViewBuilder::new()));
        for line in lines {
            let fields = self.fields(&String::from_utf8_lossy(line));
            for (column, &position) in values.iter_mut().zip(wanted) {
                column.append_option(fields.get(position));
            }
        }
        let columns = wanted.iter().filter_map(|&position| columns.get(position));
        let named = columns.zip(values).map(|(column, mut values)| {
            (column.field().name().clone(), Arc::new(values.finish()) as ArrayRef, true)
        });
        Ok(RecordBatch::try_from_iter_with_nullable(named)?)
    }

    /// Splits a line as opencsv 2.3 does, which is lenient in ways of its own.
    fn fields(self, line: &str) -> Vec<String> {
        let Self { separator, quote, escape, .. } = self;
        let (mut fields, mut field) = (Vec::new(), String::new());
        let (mut is_quoted, mut has_begun) = (false, false);
        let mut rest = line.char_indices().peekable();
        while let Some((place, mark)) = rest.next() {
            let is_inside = is_quoted || has_begun;
            if mark == escape {
                let escaped = rest.next_if(|(_, next)| is_inside && [quote, escape].contains(next));
                field.extend(escaped.map(|(_, next)| next));
            } else if mark == quote {
                has_begun = !has_begun;
                if rest.next_if(|(_, next)| is_inside && *next == quote).is_some() {
                    field.push(quote);
                    continue;
                }
                is_quoted = !is_quoted;
                // A quote in the midst of a field stays, unless it is near the line's start.
                let before = line.get(..place).unwrap_or_default();
                let is_amid = before.encode_utf16().nth(2).is_some()
                    && !before.ends_with(separator)
                    && rest.peek().is_some_and(|(_, next)| *next != separator);
                if is_amid && !field.is_empty() && field.chars().all(is_space_in_java) {
                    field.clear();
                } else if is_amid {
                    field.push(quote);
                }
            } else if mark == separator && !is_quoted {
                fields.push(std::mem::take(&mut field));
                has_begun = false;
            } else {
                field.push(mark);
                has_begun = true;
            }
        }
        // A field whose quote is never closed is lost.
        fields.extend((!is_quoted && !line.is_empty()).then_some(field));
        fields
    }

    /// As in Hive, NULL is an empty field, which reads back as the empty string.
    pub(super) fn encode(self, rows: &RecordBatch) -> Result<Vec<u8>> {
        let columns = rows.columns().iter().map(|values| cast(values, &DataType::Utf8View));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let mut columns = Vec::from_iter(columns.iter().map(|all| all.as_string_view().iter()));
        let mut text = String::new();
        for _ in 0..rows.num_rows() {
            for (n, column) in columns.iter_mut().enumerate() {
                text.extend((n > 0).then_some(self.separator));
                column.next().flatten().map(|value| self.put(value, &mut text)).transpose()?;
            }
            text.push('\n');
        }
        Ok(text.into_bytes())
    }

    fn put(self, value: &str, text: &mut String) -> Result<()> {
        text.push(self.quote);
        for mark in value.chars() {
            match mark {
                '\r' | '\n' => {
                    return Err(Error::statement(
                        "a value has a line break, and would read back from CSV as two rows. \
                         Replace it, or use Parquet",
                    ));
                }
                _ if mark == self.quote && self.doubles_quotes => text.push(mark),
                _ if mark == self.quote || mark == self.escape => text.push(self.escape),
                _ => {}
            }
            text.push(mark);
        }
        text.push(self.quote);
        Ok(())
    }
}

fn is_space_in_java(mark: char) -> bool {
    matches!(mark, '\x1c'..='\x1f')
        || mark.is_whitespace() && !matches!(mark, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}
