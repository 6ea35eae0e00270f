//! Prints results in the chosen format.

mod file;
mod fitted;
mod grid;
mod lines;
mod parquet;
mod value;

use std::io::{self, IsTerminal, Seek, Write};
use std::path::Path;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, Schema};
use limno::Output;

use self::file::OutputFile;
use self::fitted::{Fitted, Limits};
use self::grid::{Grid, Style};
use self::lines::{Delimited, Json};
pub use self::value::{Column, json_keys, unique_names, write_object};
use crate::args::Args;
use crate::failure::{Failure, report};
use crate::terminal::{Progress, Screen, without_controls};

/// A result is held back up to this size, so that a statement that fails prints nothing.
const HELD_BYTES: usize = 16 << 20;
const ROWS_ON_A_TERMINAL: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
    Parquet,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "tsv" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "md" => Self::Markdown,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }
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
    escapes_formulas: bool,
    file: Option<OutputFile>,
    has_printed: bool,
    on_terminal: bool,
    pub limits: Limits,
    progress: Progress,
}

impl Printer {
    pub fn new(args: &Args, progress: Progress) -> Result<Self, Failure> {
        let on_terminal = args.output.is_none() && io::stdout().is_terminal();
        let format = args.format.or(args.output.as_deref().and_then(Format::of_file));
        let format = format.unwrap_or(if on_terminal { Format::Table } else { Format::Csv });
        if format == Format::Parquet && args.output.is_none() {
            return Err(Failure::Usage("Parquet needs a file. Add -o FILE".into()));
        }
        if args.escape_formulas && !matches!(format, Format::Csv | Format::Tsv) {
            return Err(Failure::Usage(
                "--escape-formulas is for CSV and TSV. Add --format csv".into(),
            ));
        }
        Ok(Self {
            format,
            header: !args.no_header,
            quiet: args.quiet,
            escapes_formulas: args.escape_formulas,
            file: args.output.as_deref().map(OutputFile::create).transpose()?,
            has_printed: false,
            on_terminal,
            limits: Limits { rows: ROWS_ON_A_TERMINAL, remedy: "--format markdown shows all" },
            progress,
        })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn set_format(&mut self, format: Format) -> Result<(), Failure> {
        if format != self.format && [format, self.format].contains(&Format::Parquet) {
            return Err(Failure::Statement(
                "a Parquet file holds one result, so it is chosen at the start. Run limno -o FILE"
                    .into(),
            ));
        }
        self.format = format;
        Ok(())
    }

    /// Gives the number of rows, if there was a result and it was printed as text.
    pub async fn print(&mut self, output: &mut Output) -> Result<Option<u64>, Failure> {
        if output.is_count() && self.format != Format::Table {
            return self.report_counts(output).await.map(|()| None);
        }
        let start = self.file.as_mut().and_then(|own| own.file.stream_position().ok()).unwrap_or(0);
        let printed = self.stream(output).await;
        if let (Err(_), Some(OutputFile { file, .. })) = (&printed, &mut self.file) {
            // The shell goes on after a failure, and its file must not keep half a result.
            _ = file.set_len(start).and_then(|()| file.seek(io::SeekFrom::Start(start)));
        }
        printed
    }

    /// Ends a run that succeeded.
    pub fn close(&mut self) -> Result<(), Failure> {
        if self.format == Format::Parquet && !self.has_printed {
            return Err(Failure::Statement(
                "no statement gave a result, so there is no Parquet file to write".into(),
            ));
        }
        Ok(self.file.take().map_or(Ok(()), OutputFile::publish)?)
    }

    /// They would spoil a stream of results, so they go to stderr.
    async fn report_counts(&self, output: &mut Output) -> Result<(), Failure> {
        self.progress.stop();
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

    async fn stream(&mut self, output: &mut Output) -> Result<Option<u64>, Failure> {
        let (Some(schema), mut text) = (output.schema().cloned(), String::new()) else {
            return Ok(None);
        };
        let Some(mut encoder) = self.encoder(&schema, &mut text) else {
            let Some(OutputFile { file, .. }) = self.file.as_mut().filter(|_| !self.has_printed)
            else {
                return Err(Failure::Statement(
                    "a Parquet file holds one result. Export one query at a time".into(),
                ));
            };
            parquet::write(output, &schema, file).await?;
            self.has_printed = true;
            return Ok(None);
        };
        let (mut threshold, mut rows) = (HELD_BYTES, 0);
        while let Some(batch) = output.next_batch().await? {
            rows += batch.num_rows() as u64;
            encoder.batch(&batch, &mut text)?;
            if text.len() > threshold {
                self.write(&text)?;
                text.clear();
                threshold = 0;
            }
        }
        encoder.finish(&mut text);
        self.has_printed = true;
        self.write(&text).map(|()| Some(rows))
    }

    /// `None` for a format that is not text.
    fn encoder(&self, schema: &Schema, text: &mut String) -> Option<Box<dyn Encoder>> {
        if self.is_fitted() {
            let screen = Screen::of(io::stdout());
            return Some(Box::new(Fitted::new(screen, self.limits, schema, self.header)));
        }
        if self.has_printed && matches!(self.format, Format::Table | Format::Markdown) {
            text.push('\n');
        }
        Some(match self.format {
            Format::Parquet => return None,
            Format::Csv => {
                Box::new(Delimited::new(',', schema, self.header, self.escapes_formulas, text))
            }
            Format::Tsv => {
                Box::new(Delimited::new('\t', schema, self.header, self.escapes_formulas, text))
            }
            Format::Json => Box::new(Json::new(schema, true)),
            Format::Jsonl => Box::new(Json::new(schema, false)),
            Format::Table => Box::new(Grid::new(Style::Boxed, schema, self.header)),
            Format::Markdown => Box::new(Grid::new(Style::Markdown, schema, self.header)),
        })
    }

    fn is_fitted(&self) -> bool {
        self.on_terminal && self.format == Format::Table
    }

    fn write(&mut self, text: &str) -> Result<(), Failure> {
        // Even a pipe may end at the terminal that the bar is on.
        if !self.file.as_ref().is_some_and(OutputFile::is_staged) {
            self.progress.stop();
        }
        let is_seen = self.file.as_ref().map_or(self.on_terminal, |own| own.file.is_terminal());
        // A fitted table has spelled out its values, and its colours must stay.
        let text = if is_seen && !self.is_fitted() { without_controls(text) } else { text.into() };
        let mut stdout = io::stdout();
        let sink: &mut dyn Write =
            if let Some(own) = &mut self.file { &mut own.file } else { &mut stdout };
        sink.write_all(text.as_bytes())?;
        Ok(sink.flush()?)
    }
}
