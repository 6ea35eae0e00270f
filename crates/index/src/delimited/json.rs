//! Hive's JsonSerDe, and the like of it from OpenX: an object on each line.
//!
//! Keys are matched to columns whatever their case. As in Hive, a value that does not fit is an error.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use limno_storage::{Error, Result};
use limno_types::type_name;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::decode::map_of;
use super::encode::CLOCK;
use super::{Delimited, Syntax, named_columns};
use crate::schema::{entry_fields, item_field, struct_fields};
use crate::{Column, ColumnType};

/// A value as it is spelled, unless it is absent or `null`.
type Cell<'a> = Option<&'a str>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Objects {
    /// Whether a line that is no object is a row of NULLs.
    skips_malformed: bool,
    /// Whether a blank line is.
    skips_blank: bool,
    /// Whether the keys of maps are read in lower case.
    lowers_keys: bool,
    /// The key of each column or field that has another than its name.
    renamed: BTreeMap<String, String>,
}

impl Delimited {
    /// `properties` are the SerDe's and the table's.
    pub fn json(properties: &BTreeMap<String, String>, is_openx: bool) -> Result<Self> {
        let is = |key: &str, wanted: &str| {
            properties.get(key).is_some_and(|value| value.eq_ignore_ascii_case(wanted))
        };
        let mut objects =
            Objects { skips_blank: is("text.null.empty.line", "true"), ..Objects::default() };
        if is_openx {
            let refused = [("case.insensitive", "false"), ("dots.in.keys", "true")];
            if let Some((key, value)) = refused.into_iter().find(|(key, value)| is(key, value)) {
                let message = format!("the JSON property '{key}' = '{value}' is not supported");
                return Err(Error::unsupported(message));
            }
            let renamed = properties.iter().filter_map(|(key, value)| {
                Some((key.strip_prefix("mapping.")?.to_lowercase(), value.to_lowercase()))
            });
            objects = Objects {
                skips_malformed: is("ignore.malformed.json", "true"),
                skips_blank: false,
                lowers_keys: true,
                renamed: renamed.collect(),
            };
        }
        Ok(Self { syntax: Syntax::Json(objects), ..Self::new(properties)? })
    }
}

impl Objects {
    pub(super) fn decode(
        &self,
        layout: &Delimited,
        lines: &[&[u8]],
        columns: &[Column],
        wanted: &[usize],
    ) -> Result<RecordBatch> {
        let lines = Vec::from_iter(lines.iter().map(|line| String::from_utf8_lossy(line)));
        let rows = lines.iter().map(|line| match serde_json::from_str::<Entries>(line) {
            Ok(entries) => Ok(entries),
            Err(_) if self.skips_malformed || self.skips_blank && line.trim().is_empty() => {
                Ok(Entries::default())
            }
            Err(_) => Err(Error::statement(format!(
                "a line of a table with a JsonSerDe is not one JSON object: '{}'. Correct it, or \
                 read the file with read_files, which can set bad rows aside",
                start_of(line)
            ))),
        });
        let rows = rows.collect::<Result<Vec<_>>>()?;
        // A table's top level holds its strings as views.
        named_columns(columns, wanted, |_, column| {
            Ok(cast(&self.field(layout, &rows, column)?, &column.data_type())?)
        })
    }

    /// Of two keys for one field, the last counts.
    fn field(&self, layout: &Delimited, objects: &[Entries], field: &Column) -> Result<ArrayRef> {
        let name = field.name.to_lowercase();
        let name = self.renamed.get(&name).unwrap_or(&name);
        let is_meant = |key: &str| {
            key.eq_ignore_ascii_case(name) || !key.is_ascii() && key.to_lowercase() == *name
        };
        let cells = objects.iter().map(|object| object.0.iter().rfind(|(key, _)| is_meant(key))?.1);
        self.values(layout, &Vec::from_iter(cells), &field.column_type, &field.name)
    }

    fn values(
        &self,
        layout: &Delimited,
        cells: &[Cell],
        declared: &ColumnType,
        name: &str,
    ) -> Result<ArrayRef> {
        let target = declared.data_type();
        let nulls = || Some(NullBuffer::from_iter(cells.iter().map(Option::is_some)));
        Ok(match declared {
            ColumnType::Primitive(DataType::Binary) | ColumnType::Variant => {
                let shown = type_name(&target).to_uppercase();
                return Err(Error::unsupported(format!("{shown} in a JsonSerDe is not supported")));
            }
            ColumnType::Primitive(_) => {
                let texts = cells.iter().map(|cell| {
                    cell.map(|it| scalar(it).ok_or_else(|| misfit(it, name, &target))).transpose()
                });
                primitives(layout, &texts.collect::<Result<Vec<_>>>()?, name, &target)?
            }
            ColumnType::Struct(fields) => {
                let objects: Vec<Entries> = parsed(cells, name, &target)?;
                let columns = fields.iter().map(|field| self.field(layout, &objects, field));
                let (columns, fields) = (columns.collect::<Result<_>>()?, struct_fields(fields));
                Arc::new(StructArray::try_new_with_length(fields, columns, nulls(), cells.len())?)
            }
            ColumnType::Array(item) => {
                let lists: Vec<Vec<Option<&RawValue>>> = parsed(cells, name, &target)?;
                let items = Vec::from_iter(lists.iter().flatten().map(|it| it.map(RawValue::get)));
                let offsets = OffsetBuffer::from_lengths(lists.iter().map(Vec::len));
                let items = self.values(layout, &items, item, name)?;
                Arc::new(ListArray::try_new(item_field(item), offsets, items, nulls())?)
            }
            ColumnType::Map(key, value) => {
                let (mut keys, mut values, mut rows) = (Vec::new(), Vec::new(), Vec::new());
                for (row, object) in
                    parsed::<Entries>(cells, name, &target)?.into_iter().enumerate()
                {
                    for (key, value) in object.without_repeats(self.lowers_keys) {
                        keys.push(Some(key));
                        values.push(value);
                        rows.push(row);
                    }
                }
                let keys = primitives(layout, &keys, name, &key.data_type())?;
                let parts = [keys, self.values(layout, &values, value, name)?];
                map_of(entry_fields(key, value), &parts, &rows, nulls(), cells.len())?
            }
        })
    }

    pub(super) fn encode(&self, rows: &RecordBatch, columns: &[Column]) -> Result<Vec<u8>> {
        let named = columns.iter().zip(rows.columns()).map(|(column, values)| {
            let name = column.name.to_lowercase();
            (self.renamed.get(&name).cloned().unwrap_or(name), values.clone())
        });
        let builder = WriterBuilder::new()
            .with_explicit_nulls(true)
            .with_timestamp_format(CLOCK.to_owned())
            .with_timestamp_tz_format(CLOCK.to_owned());
        let mut writer = builder.build::<_, LineDelimited>(Vec::new());
        writer.write(&RecordBatch::try_from_iter(named)?).map_err(|_| {
            Error::unsupported(
                "a JsonSerDe cannot write a map whose keys are not strings. Use Parquet",
            )
        })?;
        Ok(writer.into_inner())
    }
}

fn primitives(
    layout: &Delimited,
    texts: &[Option<Cow<str>>],
    name: &str,
    target: &DataType,
) -> Result<ArrayRef> {
    let cells = texts.iter().map(|text| text.as_ref().map(|text| Cow::from(text.as_bytes())));
    let values = layout.primitives(cells, target)?;
    let mut each = texts.iter().enumerate();
    match each.find_map(|(row, text)| text.as_ref().filter(|_| values.is_null(row))) {
        Some(text) => Err(misfit(text, name, target)),
        None => Ok(values),
    }
}

/// The text of a string, a number or a boolean.
fn scalar(spelled: &str) -> Option<Cow<'_, str>> {
    match spelled.as_bytes().first()? {
        b'"' => serde_json::from_str(spelled).ok().map(|Text(text)| text),
        b'{' | b'[' => None,
        _ => Some(spelled.into()),
    }
}

/// What is absent is empty.
fn parsed<'a, T: Deserialize<'a> + Default>(
    cells: &[Cell<'a>],
    name: &str,
    target: &DataType,
) -> Result<Vec<T>> {
    let parse = |text| serde_json::from_str(text).map_err(|_| misfit(text, name, target));
    cells.iter().map(|cell| cell.map_or_else(|| Ok(T::default()), parse)).collect()
}

fn misfit(text: &str, name: &str, target: &DataType) -> Error {
    Error::statement(format!(
        "`{name}` has the JSON value {}, which does not fit {}. Declare another type",
        start_of(text),
        type_name(target).to_uppercase()
    ))
}

fn start_of(text: &str) -> String {
    text.chars().take(60).chain(text.chars().nth(60).map(|_| '…')).collect()
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's keys and values, in their order.
#[derive(Default)]
struct Entries<'a>(Vec<(Cow<'a, str>, Cell<'a>)>);

impl<'a> Entries<'a> {
    /// Each key stays in its first place, with its last value.
    fn without_repeats(self, lowers_keys: bool) -> Vec<(Cow<'a, str>, Cell<'a>)> {
        let (mut places, mut kept) = (foldhash::HashMap::default(), Vec::new());
        for (key, value) in self.0 {
            let key = if lowers_keys { key.to_lowercase().into() } else { key };
            let place = *places.entry(key.clone()).or_insert(kept.len());
            match kept.get_mut(place) {
                Some(entry) => *entry = (key, value),
                None => kept.push((key, value)),
            }
        }
        kept
    }
}

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut source: M) -> Result<Self, M::Error> {
        while let Some((Text(key), value)) = source.next_entry::<_, Option<&RawValue>>()? {
            self.0.push((key, value.map(RawValue::get)));
        }
        Ok(self)
    }
}
