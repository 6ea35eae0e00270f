//! Reads CSV whose bad rows are set aside. Every column is read, so that a row's fate does not depend
//! on which of them a query needs.

use arrow::array::{StringViewBuilder, new_null_array};
use limno_types::{Result, quote_string, type_name};

use super::builder::Built;
use super::reader::CsvReader;
use super::records::Cursor;
use super::rows::Rows;
use crate::files::chunks::Chunk;
use crate::files::runs::{Run, batch_rows};
use crate::table::{Judged, Verdicts, json_string};

impl CsvReader {
    /// `places` says which of the table's columns each field of this file is.
    pub(super) fn judged_batch(
        &self,
        (chunk, rows): (&Chunk, &Rows),
        at: &mut Cursor,
        places: &[Option<usize>],
        columns: &[usize],
    ) -> Result<Option<Run>> {
        let (options, stretch) = (&self.options, chunk.offset as usize + at.offset);
        let mut texts = Vec::from_iter(places.iter().map(|_| StringViewBuilder::new()));
        let (mut lines, mut cells, mut verdicts) =
            (Vec::new(), Vec::new(), Verdicts::new(&options.bad_rows));
        while lines.len() < batch_rows(self.fields.len())
            && let Some(mut line) = rows.next_good_or_bad(at, &mut cells)?
        {
            if let Some(fault) = line.fault.take() {
                verdicts.malformed(lines.len(), || fault);
            }
            for (position, texts) in texts.iter_mut().enumerate() {
                texts.append_option(cells.get(position).and_then(|cell| rows.value(cell, options)));
            }
            let is_extra = |position: usize| places.get(position).is_none_or(Option::is_none);
            for (position, cell) in cells.iter().enumerate() {
                if verdicts.rescues() && is_extra(position) && !cell.is_blank() {
                    let name = format!("_c{position}");
                    verdicts.misfit(lines.len(), &name, json_string(&cell.text), String::new);
                }
            }
            lines.push(line);
        }
        if lines.is_empty() {
            return Ok(None);
        }
        let absent = self.readings.iter().map(|it| new_null_array(&it.data_type, lines.len()));
        let mut stored = Vec::from_iter(absent);
        for (texts, column) in texts.iter_mut().zip(places).filter_map(|(a, b)| Some((a, (*b)?))) {
            let (texts, name, reading) =
                (texts.finish(), self.fields[column].name(), &self.readings[column]);
            let Built { values, misfits } = reading.values(&texts, options)?;
            let misfits = Vec::from_iter(misfits.into_iter().map(|(row, _)| row));
            stored[column] = values;
            let is_left_out = options.rescues_undeclared() && options.declared(name).is_none();
            let present = texts.iter().enumerate().filter_map(|(row, text)| text.map(|_| row));
            for row in if is_left_out { present.collect() } else { misfits } {
                verdicts.misfit(row, name, json_string(texts.value(row)), || {
                    let declared = type_name(&reading.data_type).to_uppercase();
                    format!(
                        "{} does not fit the {declared} of `{name}`",
                        quote_string(texts.value(row))
                    )
                });
            }
        }
        let judged = Judged {
            rows: lines.len(),
            text: &|row| rows.text_of(&lines[row]).to_owned(),
            place: &|row| format!("line {}", lines[row].number),
            file: &rows.file.to_string(),
            stretch,
            warnings: &options.warnings,
        };
        self.shown.settle(columns, &stored, verdicts, judged).map(Some)
    }
}
