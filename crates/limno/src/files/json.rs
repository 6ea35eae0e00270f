//! Files of JSON objects, with one schema inferred from all of them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Fields};
use async_trait::async_trait;
use encoding_rs::Encoding;
use futures::{FutureExt, TryStreamExt};
use limno_storage::{ErrorKind, in_parallel};
use serde_json::value::RawValue;

use super::content::TextFile;
use super::scan::{BATCH_ROWS, Reader, Runs};
use super::{Destination, ReadOptions};
use crate::error::{Error, Result};
use crate::functions::convert;
use crate::json::{self, Json, Shape};
use crate::sql::is_string;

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
    }
    let Some(DataType::Struct(found)) = shape.data_type() else {
        let message = format!("there is no JSON object with a field at {path}. Check the path");
        return Err(Error::new(ErrorKind::NotFound, message));
    };
    let (names, mut seen) =
        (Vec::from_iter(found.iter().map(|field| field.name().as_str())), HashSet::new());
    if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
        return Err(Error::statement(format!(
            "{path} spells the key `{name}` in two cases, and names ignore case. Rename one"
        )));
    }
    options.check_declared(&names, path)?;
    let wanted = into.map_or(vec![None; names.len()], |into| into.types(&names, true));
    let (mut fields, mut decoded) = (Vec::new(), Vec::new());
    for (field, wanted) in found.iter().zip(wanted) {
        let with = |own: DataType| field.as_ref().clone().with_data_type(own);
        let declared = options.declared(field.name());
        if declared.as_ref().is_some_and(DataType::is_nested) {
            return Err(Error::unsupported("a nested type in the option schema (use CAST)"));
        }
        match declared.or(wanted).filter(|own| !own.is_nested()) {
            // As text, a number keeps every digit that the file has.
            Some(own)
                if is_string(&own)
                    || own.is_decimal()
                    || own.is_integer()
                    || !field.data_type().is_nested() && !field.data_type().is_numeric() =>
            {
                decoded.push(with(DataType::Utf8));
                fields.push(with(own));
            }
            other => {
                decoded.push(with(field.data_type().clone()));
                fields.push(with(
                    other
                        .filter(|_| !field.data_type().is_nested())
                        .unwrap_or(field.data_type().clone()),
                ));
            }
        }
    }
    Ok(JsonReader { fields: fields.into(), decoded: decoded.into(), options: options.clone() })
}

async fn shape_of(file: TextFile, encoding: Option<&'static Encoding>) -> Result<Shape> {
    let (mut objects, mut shape) = (Objects::open(file, encoding).await?, Shape::Unknown);
    while objects
        .next_batch(|batch| batch.iter().flatten().for_each(|object| shape.include(object)))?
        .is_some()
    {
        tokio::task::coop::consume_budget().await;
    }
    Ok(shape)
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
        let (field, zone) = (&self.fields[column], self.options.zone.parse()?);
        let cast = |values: &ArrayRef| convert(values, field.data_type(), zone, false);
        cast(values).map_err(|cause| {
            let row =
                (0..values.len()).find(|&row| cast(&values.slice(row, 1)).is_err()).unwrap_or(0);
            Error::statement(format!(
                "object {} of {file}, key `{}`: {cause}",
                before + row + 1,
                field.name()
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
                "what starts on line {line} of {file} is not a whole JSON object. Correct or remove it"
            ),
        )
    }
}
