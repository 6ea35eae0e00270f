//! The CHAR and VARCHAR strings of a column, at any depth.
//!
//! A table stores them as plain strings. Beside each such column, Spark notes the whole type as it was
//! declared, such as `array<struct<code:char(2)>>`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StringViewArray, StructArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use limno_types::limits::DEEPEST_TYPE;
use limno_types::map_parts;

/// The `n` of a `CHAR(n)` or a `VARCHAR(n)`.
#[derive(Clone, Copy, Debug)]
pub struct Length {
    pub most: usize,
    pub is_padded: bool,
}

/// A declared type, of which only the lengths matter.
#[derive(Clone, Debug)]
pub enum Lengths {
    Free,
    Limited(Length),
    Array(Box<Lengths>),
    Map(Box<[Lengths; 2]>),
    Struct(Vec<(String, Lengths)>),
}

impl Lengths {
    /// `None` if the text is not a type.
    pub fn parse(mut declared: &str) -> Option<Self> {
        Self::read(&mut declared, 0).filter(|_| declared.is_empty())
    }

    fn read(rest: &mut &str, depth: usize) -> Option<Self> {
        let take = |rest: &mut &str, mark| rest.strip_prefix(mark).map(|after| *rest = after);
        let (word, after) = rest.split_at(rest.find(['<', '(', ',', '>']).unwrap_or(rest.len()));
        let word = word.trim().to_ascii_lowercase();
        *rest = after;
        if take(rest, '(').is_some() {
            let sizes;
            (sizes, *rest) = rest.split_once(')')?;
            return Some(match word.as_str() {
                "char" | "varchar" => Self::Limited(Length {
                    most: sizes.trim().parse().ok()?,
                    is_padded: word == "char",
                }),
                _ => Self::Free,
            });
        }
        if take(rest, '<').is_none() {
            return Some(Self::Free);
        }
        (depth < DEEPEST_TYPE).then_some(())?;
        let mut parts = Vec::new();
        while take(rest, '>').is_none() {
            let mut name = "";
            if word == "struct" {
                (name, *rest) = rest.split_once(':')?;
            }
            parts.push((name.trim().trim_matches('`').to_owned(), Self::read(rest, depth + 1)?));
            take(rest, ',').or(rest.starts_with('>').then_some(()))?;
        }
        match (word.as_str(), &parts[..]) {
            ("array", [(_, item)]) => Some(Self::Array(item.clone().into())),
            ("map", [(_, key), (_, value)]) => Some(Self::Map([key.clone(), value.clone()].into())),
            ("struct", _) => Some(Self::Struct(parts)),
            _ => None,
        }
    }

    /// Those of a struct's field.
    pub(crate) fn field(&self, name: &str) -> &Self {
        let Self::Struct(parts) = self else { return &Self::Free };
        parts.iter().find(|(own, _)| is_same(own, name)).map_or(&Self::Free, |(_, part)| part)
    }

    /// Whether it has the same arrays, maps and fields as a stored type.
    pub fn describes(&self, stored: &DataType) -> bool {
        match (self, stored) {
            (Self::Free, _) => true,
            (Self::Limited(_), _) => stored.is_string(),
            (Self::Array(item), DataType::List(items)) => item.describes(items.data_type()),
            (Self::Map(parts), _) => map_parts(stored)
                .is_some_and(|(key, value)| parts[0].describes(key) && parts[1].describes(value)),
            (Self::Struct(parts), DataType::Struct(fields)) => {
                parts.len() == fields.len()
                    && parts.iter().zip(fields).all(|((name, part), field)| {
                        is_same(name, field.name()) && part.describes(field.data_type())
                    })
            }
            _ => false,
        }
    }

    /// The values, with `change` made to each array of strings that has a length.
    pub fn apply<E: From<ArrowError>>(
        &self,
        values: &ArrayRef,
        change: &dyn Fn(&StringViewArray, Length) -> Result<StringViewArray, E>,
    ) -> Result<ArrayRef, E> {
        Ok(match (self, values.data_type()) {
            (Self::Limited(length), DataType::Utf8View) => {
                Arc::new(change(values.as_string_view(), *length)?)
            }
            // Only a table's top level has views.
            (Self::Limited(length), DataType::Utf8) => {
                let changed = change(&values.as_string::<i32>().into(), *length)?;
                cast(&changed, &DataType::Utf8)?
            }
            (Self::Array(item), DataType::List(_)) => {
                let (field, offsets, items, nulls) = values.as_list::<i32>().clone().into_parts();
                Arc::new(ListArray::try_new(field, offsets, item.apply(&items, change)?, nulls)?)
            }
            (Self::Map(parts), DataType::Map(..)) => {
                let (field, offsets, entries, nulls, is_sorted) =
                    values.as_map().clone().into_parts();
                let entries = changed_fields(&entries, parts.iter(), change)?;
                Arc::new(MapArray::try_new(field, offsets, entries, nulls, is_sorted)?)
            }
            (Self::Struct(_), DataType::Struct(fields)) => {
                let parts = fields.iter().map(|field| self.field(field.name()));
                Arc::new(changed_fields(values.as_struct(), parts, change)?)
            }
            _ => values.clone(),
        })
    }
}

fn is_same(name: &str, other: &str) -> bool {
    name == other || name.to_lowercase() == other.to_lowercase()
}

fn changed_fields<'a, E: From<ArrowError>>(
    structs: &StructArray,
    parts: impl Iterator<Item = &'a Lengths>,
    change: &dyn Fn(&StringViewArray, Length) -> Result<StringViewArray, E>,
) -> Result<StructArray, E> {
    let length = structs.len();
    let (fields, columns, nulls) = structs.clone().into_parts();
    let columns = parts.zip(&columns).map(|(part, column)| part.apply(column, change));
    Ok(StructArray::try_new_with_length(fields, columns.collect::<Result<_, E>>()?, nulls, length)?)
}
