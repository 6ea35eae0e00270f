//! Hive's RegexSerDe: a row on each line, whose columns are the groups of a regular expression.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::DataType;
use fancy_regex::Regex;
use limno_storage::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Delimited, Syntax, named_columns};
use crate::java_regex::{compile, gave_up};
use crate::{Column, ColumnType};

const REGEX: &str = "input.regex";

/// A regular expression for whole lines, in our engine's syntax.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pattern(String);

fn plain(error: limno_types::Error) -> Error {
    Error::new(error.kind(), error.message())
}

impl Delimited {
    /// `properties` are the SerDe's and the table's. The older SerDe, of Hive's `contrib`, has only
    /// strings, and need not have a group for each.
    pub fn matched(
        properties: &BTreeMap<String, String>,
        columns: &[Column],
        is_contrib: bool,
    ) -> Result<Self> {
        let given = properties.get(REGEX).ok_or_else(|| {
            Error::statement(format!("RegexSerDe needs '{REGEX}'. Add it in WITH SERDEPROPERTIES"))
        })?;
        let ignores_case = properties.get("input.regex.case.insensitive");
        let ignores_case = ignores_case.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        // By itself first, so that an error quotes it as it was given.
        let groups = compile(given).map_err(plain)?.captures_len().saturating_sub(1);
        if !is_contrib && groups != columns.len() {
            return Err(Error::statement(format!(
                "'{REGEX}' needs a group for each column, and has {groups} for {}. Write any other \
                 group as (?:…)",
                columns.len()
            )));
        }
        let is_read = |column: &&Column| match &column.column_type {
            ColumnType::Primitive(stored) if is_contrib => {
                stored.is_string() && column.declared_type.is_none()
            }
            ColumnType::Primitive(stored) => *stored != DataType::Binary,
            _ => false,
        };
        if let Some(column) = columns.iter().find(|column| !is_read(column)) {
            return Err(Error::statement(format!(
                "this RegexSerDe cannot read the type of `{}`. Declare it a STRING",
                column.name
            )));
        }
        let flags = if ignores_case { "(?si)" } else { "(?s)" };
        let regex = compile(&format!("{flags}{given}")).map_err(plain)?;
        let pattern = Pattern(format!(r"\A(?:{})\z", regex.as_str()));
        Ok(Self { syntax: Syntax::Matched(pattern), ..Self::new(properties)? })
    }
}

impl Pattern {
    /// A line that does not match is a row of NULLs.
    pub(super) fn decode(
        &self,
        layout: &Delimited,
        lines: &[&[u8]],
        columns: &[Column],
        wanted: &[usize],
    ) -> Result<RecordBatch> {
        // Each batch has its own, since threads that share one wait for its scratch space.
        let regex = Regex::new(&self.0).map_err(|cause| plain(gave_up(cause)))?;
        let lines = Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(line)));
        let rows = lines.iter().map(|line| regex.captures(line).map_err(|it| plain(gave_up(it))));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        named_columns(columns, wanted, |position, column| {
            let group = |row: usize| Some(rows.get(row)?.as_ref()?.get(position + 1)?.as_str());
            let target = column.data_type();
            if target == DataType::Boolean {
                // Java takes all else for false, even a group that is absent.
                let is_true = |row| group(row).is_some_and(|it| it.eq_ignore_ascii_case("true"));
                let each = rows.iter().enumerate().map(|(n, row)| row.as_ref().map(|_| is_true(n)));
                return Ok(Arc::new(BooleanArray::from_iter(each)) as ArrayRef);
            }
            // Unlike in delimited text, a whole number has no fraction.
            let is_whole = |text: &&str| !target.is_integer() || !text.contains('.');
            let cells = (0..rows.len()).map(|row| group(row).filter(is_whole));
            layout
                .primitives(cells.map(|cell| cell.map(|text| Cow::from(text.as_bytes()))), &target)
        })
    }
}
