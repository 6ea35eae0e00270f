//! Reads the objects of a file as the columns that were found for them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Fields};
use async_trait::async_trait;
use limno_functions::json::{self, Json};
use limno_types::{Error, Result, quote_string, type_name};

use super::objects::{Batch, Objects};
use super::survey::Cut;
use crate::files::ReadOptions;
use crate::files::chunks::{Chunk, read_again};
use crate::files::content::TextFile;
use crate::files::csv::{Built, Reading};
use crate::files::runs::{Run, Runs, batch_rows, counted_rows, decoded};
use crate::files::scan::Reader;
use crate::files::shown::Shown;
use crate::files::window::Window;
use crate::table::{Judged, Verdicts};

#[derive(Debug)]
pub(in crate::files) struct JsonReader {
    /// The files' own.
    pub(super) fields: Fields,
    /// What the values are decoded as, before they are cast. That never turns one into NULL.
    pub(super) decoded: Fields,
    pub(super) shown: Shown,
    /// By the files' names.
    pub(super) cuts: HashMap<String, Cut>,
    pub(super) options: ReadOptions,
}

#[async_trait]
impl Reader for JsonReader {
    fn fields(&self) -> &Fields {
        &self.shown.fields
    }

    async fn read(
        self: Arc<Self>,
        file: TextFile,
        columns: Vec<usize>,
        ahead: usize,
    ) -> Result<Runs> {
        let Some(Cut { framing, chunks }) = self.cuts.get(&file.to_string()) else {
            return Err(Error::internal("a file of JSON was read with no first pass"));
        };
        let (framing, is_judged) = (*framing, self.options.bad_rows.needs_verdicts());
        if columns.is_empty() && !is_judged {
            return Ok(counted_rows(chunks));
        }
        let texts = read_again(Window::open(&file, &self.options).await?, chunks.clone());
        let most = batch_rows(if is_judged { self.fields.len() } else { columns.len() });
        Ok(decoded(texts, ahead, move |(chunk, text): (Chunk, String)| {
            let (reader, file, columns) = (self.clone(), file.clone(), columns.clone());
            let mut objects = Objects::new(framing, chunk.start);
            std::iter::from_fn(move || {
                let decode = |batch: Batch| match is_judged {
                    true => reader.judged(&file, batch, &columns),
                    false => reader.strictly(&file, batch, &columns),
                };
                objects.next_batch((&file, &text), most, decode).transpose().map(Result::flatten)
            })
        }))
    }
}

impl JsonReader {
    fn strictly(&self, file: &TextFile, batch: Batch, columns: &[usize]) -> Result<Run> {
        let each = self.typed(batch, columns)?.into_iter().zip(columns).map(|(typed, &column)| {
            let Some((row, text)) = typed.misfits.first() else { return Ok(typed.values) };
            let field = &self.fields[column];
            Err(Error::statement(format!(
                "object {} of {file}, key `{}`: {} does not fit {}. Correct it, or convert it in \
                 a query",
                batch.before + row + 1,
                field.name(),
                quote_string(text),
                type_name(field.data_type()).to_uppercase()
            )))
        });
        Ok((each.collect::<Result<_>>()?, batch.objects.len()))
    }

    /// Every column is read, so that a row's fate does not depend on which of them a query needs.
    fn judged(&self, file: &TextFile, batch: Batch, columns: &[usize]) -> Result<Run> {
        let Batch { objects, records, before } = batch;
        let (mut verdicts, mut stored) = (Verdicts::new(&self.options.bad_rows), Vec::new());
        let members =
            |row: usize| objects[row].and_then(|object| object.members()).unwrap_or_default();
        let all = self.typed(batch, &Vec::from_iter(0..self.fields.len()))?;
        for (Built { values, misfits }, field) in all.into_iter().zip(&self.fields) {
            let (name, declared) = (field.name(), type_name(field.data_type()).to_uppercase());
            for (row, text) in misfits {
                let written = members(row).into_iter().rfind(|(key, _)| key == name);
                let written = written.map(|(_, value)| value.compact()).unwrap_or_default();
                let reason =
                    || format!("{} does not fit the {declared} of `{name}`", quote_string(&text));
                verdicts.misfit(row, name, written, reason);
            }
            stored.push(values);
        }
        for (row, object) in objects.iter().enumerate() {
            if object.is_none() {
                verdicts.malformed(row, || "it is not a whole JSON object".to_owned());
            } else if self.options.rescues_undeclared() {
                for (key, value) in members(row) {
                    if self.fields.find(&key).is_none() && !value.is_null() {
                        verdicts.misfit(row, &key, value.compact(), String::new);
                    }
                }
            }
        }
        let record = |row: usize| records.get(row);
        let judged = Judged {
            rows: objects.len(),
            text: &|row| {
                let whole = record(row).map_or("", |(_, text)| text);
                objects[row].map_or(whole, |object| object.get()).to_owned()
            },
            place: &|row| match record(row).filter(|_| !self.options.is_multi_line) {
                Some((line, _)) => format!("line {line}"),
                None => format!("object {}", before + row + 1),
            },
            file: &file.to_string(),
            stretch: before,
            warnings: &self.options.warnings,
        };
        self.shown.settle(columns, &stored, verdicts, judged)
    }

    fn typed(&self, batch: Batch, columns: &[usize]) -> Result<Vec<Built>> {
        let decoded = DataType::Struct(columns.iter().map(|&n| self.decoded[n].clone()).collect());
        let rows = json::decode(batch.objects, &decoded)?;
        let each = rows.as_struct().columns().iter().zip(columns).map(|(values, &column)| {
            let wanted = self.fields[column].data_type();
            if values.data_type() == wanted {
                return Ok(Built { values: values.clone(), misfits: Vec::new() });
            }
            let texts = cast(values, &DataType::Utf8View)?;
            let reading = Reading::standard(wanted.clone(), &self.options);
            reading.values(texts.as_string_view(), &self.options)
        });
        each.collect()
    }
}
