//! Files of JSON objects, with one schema inferred from all of them.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields};
use async_trait::async_trait;
use encoding_rs::Encoding;
use futures::{FutureExt, TryStreamExt};
use limno_storage::{ErrorKind, in_parallel};
use serde_json::value::RawValue;

use super::content::TextFile;
use super::csv::Reading;
use super::scan::{BATCH_ROWS, Reader, Runs};
use super::{Destination, MOST_COLUMNS, ReadOptions};
use crate::error::{Error, Result};
use crate::json::{self, Json, Shape};
use crate::sql::{quote_string, type_name};

#[derive(Debug)]
pub(super) struct JsonReader {
    fields: Fields,
    /// What the values are decoded as, before they are cast. That never turns one into NULL.
    decoded: Fields,
    options: ReadOptions,
}

pub(super) async fn infer(
    files: Vec<TextFile>,
    path: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<JsonReader> {
    let jobs = files.into_iter().map(|file| shape_of(file, options.encoding).map(Ok));
    let (mut shapes, mut shape) =
        (std::pin::pin!(in_parallel(Vec::from_iter(jobs))), Shape::Unknown);
    while let Some(of_file) = shapes.try_next().await? {
        shape.merge(of_file?);
        check_width(&shape, path)?;
    }
    let mut found = match shape.data_type() {
        Some(DataType::Struct(fields)) => fields.to_vec(),
        _ => Vec::new(),
    };
    // A key that no object has is NULL, like one that only some have.
    let declared = options.schema.iter().map(|field| field.name());
    for name in declared.chain(into.iter().flat_map(|into| &into.expected)) {
        if !found.iter().any(|own| own.name().to_lowercase() == name.to_lowercase()) {
            found.push(Arc::new(Field::new(name, DataType::Utf8, true)));
        }
    }
    if found.is_empty() {
        let message = format!("there is no JSON object with a field at {path}. Check the path");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let (names, mut seen) =
        (Vec::from_iter(found.iter().map(|field| field.name().as_str())), HashSet::new());
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::statement(format!(
            "{path} spells the key `{name}` in two cases, and names ignore case. Rename one"
        )));
    }
    let wanted = into.map_or(vec![None; names.len()], |into| into.types(&names, true));
    let (mut fields, mut decoded) = (Vec::new(), Vec::new());
    for (field, wanted) in found.iter().zip(wanted) {
        let declared = options.declared(field.name());
        if declared.as_ref().is_some_and(DataType::is_nested) {
            return Err(Error::unsupported("a nested type in the option schema (use CAST)"));
        }
        let (read_as, own) = match declared.or(wanted) {
            Some(own) if !shape.has_values_for(field.name()) => (own.clone(), own),
            // As text, a number keeps every digit that the file has.
            Some(own) if !own.is_nested() => (DataType::Utf8, own),
            _ => (field.data_type().clone(), field.data_type().clone()),
        };
        decoded.push(Field::new(field.name(), read_as, true));
        fields.push(Field::new(field.name(), own, true));
    }
    Ok(JsonReader { fields: fields.into(), decoded: decoded.into(), options: options.clone() })
}

async fn shape_of(file: TextFile, encoding: Option<&'static Encoding>) -> Result<Shape> {
    let (mut objects, mut shape) = (Objects::open(file.clone(), encoding).await?, Shape::Unknown);
    while objects
        .next_batch(|batch| batch.iter().flatten().for_each(|object| shape.include(object)))?
        .is_some()
    {
        check_width(&shape, &file)?;
        tokio::task::coop::consume_budget().await;
    }
    Ok(shape)
}

/// Keys that are data, such as ids, would each become a column with a value for every row.
fn check_width(shape: &Shape, path: impl Display) -> Result<()> {
    match shape.keys() > MOST_COLUMNS {
        true => Err(Error::statement(format!(
            "the objects in {path} have over 20,480 different keys, and each would be a column. \
             Store keys that vary as values"
        ))),
        false => Ok(()),
    }
}

#[async_trait]
impl Reader for JsonReader {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    async fn read(self: Arc<Self>, file: TextFile, columns: Vec<usize>) -> Result<Runs> {
        let (mut objects, mut count) =
            (Objects::open(file.clone(), self.options.encoding).await?, 0);
        let decoded = DataType::Struct(columns.iter().map(|&n| self.decoded[n].clone()).collect());
        let mut decode = move |batch: &[Option<&RawValue>]| {
            let rows = json::decode(batch, &decoded)?;
            let each = rows.as_struct().columns().iter().zip(&columns);
            let typed = each
                .map(|(values, &column)| self.typed(values, column, &file, count))
                .collect::<Result<_>>()?;
            count += batch.len();
            Ok((typed, batch.len()))
        };
        Ok(Box::new(std::iter::from_fn(move || {
            objects.next_batch(&mut decode).transpose().map(Result::flatten)
        })))
    }
}

impl JsonReader {
    /// `before` counts the file's earlier objects.
    fn typed(
        &self,
        values: &ArrayRef,
        column: usize,
        file: &TextFile,
        before: usize,
    ) -> Result<ArrayRef> {
        let field = &self.fields[column];
        if values.data_type() == field.data_type() {
            return Ok(values.clone());
        }
        let texts = cast(values, &DataType::Utf8View)?.as_string_view().clone();
        let reading = Reading::standard(field.data_type().clone());
        reading.values(texts.clone(), &self.options)?.map_err(|row| {
            Error::statement(format!(
                "object {} of {file}, key `{}`: {} does not fit {}. \
                 Correct it, or convert it in \
                 a query",
                before + row + 1,
                field.name(),
                quote_string(texts.value(row)),
                type_name(field.data_type()).to_uppercase()
            ))
        })
    }
}

/// A file's objects, which may stand one after another or in arrays.
struct Objects {
    file: TextFile,
    text: String,
    read: usize,
    is_strict: bool,
}

impl Objects {
    async fn open(file: TextFile, encoding: Option<&'static Encoding>) -> Result<Self> {
        Ok(Self { text: file.text(encoding).await?, file, read: 0, is_strict: false })
    }

    fn next_batch<T>(
        &mut self,
        consume: impl FnOnce(&[Option<&RawValue>]) -> T,
    ) -> Result<Option<T>> {
        let mut values =
            serde_json::Deserializer::from_str(&self.text[self.read..]).into_iter::<&RawValue>();
        let (mut batch, mut start) = (Vec::new(), 0);
        while batch.len() < BATCH_ROWS
            && let Some(value) = values.next()
        {
            let objects = value.map(|value| value.items().unwrap_or_else(|| vec![value]));
            match objects {
                Ok(objects) if objects.iter().all(|object| object.get().starts_with('{')) => {
                    batch.extend(objects.into_iter().map(Some))
                }
                Err(_) if !self.is_strict => {
                    self.text =
                        [&self.text[..self.read], &json::to_strict(&self.text[self.read..])]
                            .concat();
                    self.is_strict = true;
                    return self.next_batch(consume);
                }
                _ => return Err(self.invalid(self.read + start)),
            }
            start = values.byte_offset();
        }
        self.read += start;
        Ok((!batch.is_empty()).then(|| consume(&batch)))
    }

    fn invalid(&self, after: usize) -> Error {
        let start = self.text.len() - self.text[after..].trim_start().len();
        let (line, file) = (1 + self.text[..start].matches('\n').count(), &self.file);
        Error::new(
            ErrorKind::Corrupt,
            format!(
                "what starts on line {line} of {file} is not a whole JSON object. Correct or \
                 remove it"
            ),
        )
    }
}
