//! Prints results in the chosen format.

mod grid;
mod lines;
mod value;

use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::PathBuf;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, Schema};
use limno::Output;

use self::grid::{Grid, Style};
use self::lines::{Delimited, Json};
use crate::args::Args;
use crate::failure::{Failure, report};

/// A result is held back up to this size, so that a statement that fails prints nothing.
const HELD_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
}

/// Turns one result into text, a batch at a time.
trait Encoder: Send {
    fn batch(&mut self, batch: &RecordBatch, text: &mut String) -> Result<(), Failure>;

    fn finish(&mut self, text: &mut String);
}

pub struct Printer {
    format: Format,
    header: bool,
    quiet: bool,
    path: Option<PathBuf>,
    /// Opened at the first write, so that a failed run leaves an old file as it was.
    file: Option<File>,
    has_printed: bool,
}

impl Printer {
    pub fn new(args: &Args) -> Self {
        let on_terminal = args.output.is_none() && io::stdout().is_terminal();
        Self {
            format: args.format.unwrap_or(if on_terminal { Format::Table } else { Format::Csv }),
            header: !args.no_header,
            quiet: args.quiet,
            path: args.output.clone(),
            file: None,
            has_printed: false,
        }
    }

    pub async fn print(&mut self, output: &mut Output) -> Result<(), Failure> {
        if output.is_count() && self.format != Format::Table {
            return self.report_counts(output).await;
        }
        let start = self.file.as_mut().and_then(|file| file.stream_position().ok()).unwrap_or(0);
        let printed = self.stream(output).await;
        if let (Err(_), Some(file)) = (&printed, &mut self.file) {
            // A file, unlike a pipe, can give back the rows of a result that turned out incomplete.
            _ = file.set_len(start).and_then(|()| file.seek(io::SeekFrom::Start(start)));
        }
        printed
    }

    /// After a run that succeeded, `-o` must not leave an earlier run's results in place.
    pub fn close(&mut self) -> Result<(), Failure> {
        self.write("")
    }

    /// They would spoil a stream of results, so they go to stderr.
    async fn report_counts(&self, output: &mut Output) -> Result<(), Failure> {
        while let Some(batch) = output.next_batch().await?.filter(|_| !self.quiet) {
            let counts =
                batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, column)| {
                    let count = column.as_primitive::<Int64Type>().iter().next().flatten();
                    format!(
                        "{}: {}",
                        field.name(),
                        count.map_or("unknown".to_owned(), |count| count.to_string())
                    )
                });
            report(Vec::from_iter(counts).join(", "));
        }
        Ok(())
    }

    async fn stream(&mut self, output: &mut Output) -> Result<(), Failure> {
        let mut text = String::new();
        let Some(mut encoder) = output.schema().map(|schema| self.encoder(schema, &mut text))
        else {
            return Ok(());
        };
        let mut threshold = HELD_BYTES;
        while let Some(batch) = output.next_batch().await? {
            encoder.batch(&batch, &mut text)?;
            if text.len() > threshold {
                self.write(&text)?;
                text.clear();
                threshold = 0;
            }
        }
        encoder.finish(&mut text);
        self.has_printed = true;
        self.write(&text)
    }

    fn encoder(&self, schema: &Schema, text: &mut String) -> Box<dyn Encoder> {
        if self.has_printed && matches!(self.format, Format::Table | Format::Markdown) {
            text.push('\n');
        }
        match self.format {
            Format::Csv => Box::new(Delimited::new(',', schema, self.header, text)),
            Format::Tsv => Box::new(Delimited::new('\t', schema, self.header, text)),
            Format::Json => Box::new(Json::new(schema, true)),
            Format::Jsonl => Box::new(Json::new(schema, false)),
            Format::Table => Box::new(Grid::new(Style::Boxed, schema, self.header)),
            Format::Markdown => Box::new(Grid::new(Style::Markdown, schema, self.header)),
        }
    }

    fn write(&mut self, text: &str) -> Result<(), Failure> {
        if let (Some(path), None) = (&self.path, &self.file) {
            let cannot_write =
                |cause| Failure::Statement(format!("cannot write {}: {cause}", path.display()));
            self.file = Some(File::create(path).map_err(cannot_write)?);
        }
        let mut stdout = io::stdout();
        let sink: &mut dyn Write = if let Some(file) = &mut self.file { file } else { &mut stdout };
        sink.write_all(text.as_bytes())?;
        Ok(sink.flush()?)
    }
}
