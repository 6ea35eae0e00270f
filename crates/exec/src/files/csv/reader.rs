//! The second pass, which reads the chunks of a file as the columns that were found for them.

use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::datatypes::{DataType, Fields};
use async_trait::async_trait;
use futures::{StreamExt, stream};
use limno_types::{Error, Result, quote_string, type_name};

use super::builder::{Builder, Built};
use super::evidence::Reading;
use super::head::table_text;
use super::layout::Layout;
use super::records::Cursor;
use super::rows::{Grid, Rows};
use crate::files::ReadOptions;
use crate::files::assumed::AssumedHeader;
use crate::files::chunks::{Chunk, read_again};
use crate::files::content::TextFile;
use crate::files::runs::{Run, Runs, batch_rows, counted_rows, decoded};
use crate::files::scan::Reader;
use crate::files::shown::Shown;

#[derive(Debug)]
pub(in crate::files) struct CsvReader {
    /// The files' own.
    pub(super) fields: Fields,
    pub(super) shown: Shown,
    pub(super) readings: Vec<Reading>,
    /// The files that have records, in the order of their names.
    pub(super) parts: Vec<Arc<Part>>,
    pub(super) assumed_header: Option<Arc<AssumedHeader>>,
    pub(super) options: ReadOptions,
}

#[derive(Debug)]
pub(super) struct Part {
    pub(super) name: String,
    pub(super) layout: Layout,
    /// Which of the table's columns each of its own is.
    pub(super) places: Vec<Option<usize>>,
    pub(super) chunks: Arc<[Chunk]>,
}

#[async_trait]
impl Reader for CsvReader {
    fn fields(&self) -> &Fields {
        &self.shown.fields
    }

    fn assumed_header(&self) -> Option<Arc<AssumedHeader>> {
        self.assumed_header.clone()
    }

    async fn read(
        self: Arc<Self>,
        file: TextFile,
        columns: Vec<usize>,
        ahead: usize,
    ) -> Result<Runs> {
        for column in self.shown.stored(&columns) {
            if let Some(doubt) = &self.readings[column].doubt {
                return Err(Error::statement(format!(
                    "in the column `{}`, {doubt} in read_files",
                    self.fields[column].name()
                )));
            }
        }
        let name = file.to_string();
        let Ok(place) = self.parts.binary_search_by(|part| part.name.cmp(&name)) else {
            return Ok(stream::empty().boxed());
        };
        let (part, is_judged) = (self.parts[place].clone(), self.options.bad_rows.needs_verdicts());
        if columns.is_empty() && !is_judged {
            return Ok(counted_rows(&part.chunks));
        }
        let texts = read_again(table_text(&file, &self.options).await?.0, part.chunks.clone());
        let place_of = |column| part.places.iter().position(|place| *place == Some(column));
        let wanted = Vec::from_iter(columns.iter().map(|&column| (column, place_of(column))));
        let shared = Arc::new((self, file, part, columns, wanted));
        Ok(decoded(texts, ahead, move |(chunk, text): (Chunk, String)| {
            let (shared, mut left) = (shared.clone(), chunk.rows);
            let mut at = Cursor { offset: 0, line: chunk.start.line };
            std::iter::from_fn(move || {
                let (reader, file, part, columns, wanted) = &*shared;
                let rows = Rows::new(file, &text, &part.layout, &reader.options);
                if is_judged {
                    let run = reader.judged_batch((&chunk, &rows), &mut at, &part.places, columns);
                    return run.transpose();
                }
                let count = left.min(batch_rows(wanted.len()));
                left -= count;
                (count > 0).then(|| reader.batch(&rows, &mut at, count, wanted))
            })
        }))
    }
}

impl CsvReader {
    /// Reads `count` rows. `wanted` has some columns, each with its position in this file.
    fn batch(
        &self,
        rows: &Rows,
        at: &mut Cursor,
        count: usize,
        wanted: &[(usize, Option<usize>)],
    ) -> Result<Run> {
        let builder =
            |(column, _): &(usize, _)| Builder::new(&self.readings[*column], count, &self.options);
        let mut builders = Vec::from_iter(wanted.iter().map(builder));
        let (mut lines, mut grid) = (Vec::<usize>::with_capacity(count), Grid::default());
        while rows.fill(&mut grid, at, count - lines.len())? {
            lines.extend(&grid.lines);
            for (builder, (_, position)) in builders.iter_mut().zip(wanted) {
                let Some(position) = *position else { continue };
                for cell in grid.column(position) {
                    builder.push(rows.value(cell, &self.options).as_deref());
                }
            }
        }
        let columns = builders.into_iter().zip(wanted).map(|(builder, &(column, position))| {
            let reading = &self.readings[column];
            let Some(position) = position else {
                return Ok(new_null_array(&reading.data_type, lines.len()));
            };
            let Built { values, misfits } = builder.finish(&self.options)?;
            let Some((row, text)) = misfits.first() else { return Ok(values) };
            let remedy = match &reading.data_type {
                DataType::Binary => "Give it in base64, or convert it in a query",
                nested if nested.is_nested() => "Give it as JSON, or convert it in a query",
                time if time.is_temporal() => {
                    "Correct it, or use read_files with dateFormat or nullValue"
                }
                _ => "Correct it, or use read_files with decimal or nullValue",
            };
            Err(Error::statement(format!(
                "line {} of {}, column {} (`{}`): {} does not fit {}. {remedy}",
                lines[*row],
                rows.file,
                position + 1,
                self.fields[column].name(),
                quote_string(text),
                type_name(&reading.data_type).to_uppercase()
            )))
        });
        Ok((columns.collect::<Result<_>>()?, lines.len()))
    }
}
