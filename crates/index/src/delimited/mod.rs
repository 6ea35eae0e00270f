//! Hive's delimited text, as its LazySimpleSerDe reads and writes it, and the other SerDes of lines.

mod decode;
mod encode;
mod json;
mod pattern;
mod quoted;
pub(crate) mod sequence;
mod values;

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, RecordBatch};
use limno_storage::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Column;

/// Hive's marks for each level of nesting. They leave out tab, the line ends and escape.
const SEPARATORS: [u8; 24] =
    [1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delimited {
    /// Between fields, then between items, then between a key and its value, and so on down.
    separators: [u8; 24],
    null: Vec<u8>,
    escape: Option<u8>,
    /// Whether an escaped `n` or `r` stands for a line's end.
    escapes_line_ends: bool,
    last_takes_rest: bool,
    /// Whether `t`, `f`, `1` and `0` are booleans too.
    has_short_booleans: bool,
    syntax: Syntax,
    /// Whether the lines are the values of a SequenceFile, which may hold line breaks.
    pub(crate) is_sequence: bool,
    pub(crate) header_lines: usize,
    pub(crate) footer_lines: usize,
}

/// How a line holds a row. Only the first has separators, escapes and a mark for NULL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Syntax {
    Separated,
    Quoted(quoted::Quoting),
    Matched(pattern::Pattern),
    Json(json::Objects),
}

/// A batch of the `wanted` of `columns`. `read` gives the values of one, by its position.
fn named_columns(
    columns: &[Column],
    wanted: &[usize],
    mut read: impl FnMut(usize, &Column) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let each = wanted.iter().filter_map(|&position| Some((position, columns.get(position)?)));
    let named = each.map(|(position, column)| {
        Ok((column.field().name().clone(), values::fit(read(position, column)?, column)?, true))
    });
    Ok(RecordBatch::try_from_iter_with_nullable(named.collect::<Result<Vec<_>>>()?)?)
}

impl Delimited {
    /// `properties` are the SerDe's and the table's.
    pub fn new(properties: &BTreeMap<String, String>) -> Result<Self> {
        let text = |key: &str| properties.get(key).map(String::as_str);
        let refused = |key: &str| {
            let value = text(key).unwrap_or_default().escape_debug();
            Error::unsupported(format!("the text property '{key}' = '{value}' is not supported"))
        };
        let only = [
            ("line.delim", &["\n", "10"][..]),
            ("serialization.encoding", &["utf-8", "utf8"]),
            ("textinputformat.record.delimiter", &["\n"]),
            ("timestamp.formats", &[""]),
        ];
        for (key, known) in only {
            if text(key).is_some_and(|value| !known.contains(&value.to_lowercase().as_str())) {
                return Err(refused(key));
            }
        }
        // A number is a byte's code, and other text stands for its first character.
        let byte = |keys: &[&str]| {
            let given = keys.iter().find_map(|key| Some((key, text(key)?.chars().next()?)));
            let Some((key, first)) = given else { return Ok(None) };
            let code =
                text(key).and_then(|number| number.parse::<i8>().ok()).map(i8::cast_unsigned);
            code.or(u8::try_from(first).ok()).map(Some).ok_or_else(|| refused(key))
        };
        let mut separators = SEPARATORS;
        // Hive 2 misspells one.
        let keys = [
            &["field.delim", "serialization.format"][..],
            &["collection.delim", "colelction.delim"],
            &["mapkey.delim"],
        ];
        for (separator, keys) in separators.iter_mut().zip(keys) {
            *separator = byte(keys)?.unwrap_or(*separator);
        }
        let flag = |key| text(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let lines = |key| text(key).map_or(Ok(0), |count| count.parse().map_err(|_| refused(key)));
        Ok(Self {
            separators,
            null: text("serialization.null.format").unwrap_or("\\N").into(),
            escape: byte(&["escape.delim"])?.or(text("escape.delim").map(|_| b'\\')),
            escapes_line_ends: flag("serialization.escape.crlf"),
            last_takes_rest: flag("serialization.last.column.takes.rest"),
            has_short_booleans: flag("hive.lazysimple.extended_boolean_literal"),
            syntax: Syntax::Separated,
            is_sequence: false,
            header_lines: lines("skip.header.line.count")?,
            footer_lines: lines("skip.footer.line.count")?,
        })
    }

    fn separator(&self, level: usize) -> Result<u8> {
        let too_deep = || Error::unsupported("a type is nested too deeply for text. Use Parquet");
        self.separators.get(level).copied().ok_or_else(too_deep)
    }
}
