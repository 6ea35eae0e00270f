//! Delimited text. Each file has its own `layout`; the `evidence` of all of them gives the types.

mod evidence;
mod header;
mod layout;
mod records;
mod spelling;
mod typed;

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewBuilder, new_null_array};
use arrow::datatypes::{Field, Fields};
use async_trait::async_trait;
use futures::{FutureExt, TryStreamExt};
use limno_storage::{ErrorKind, in_parallel};

pub(super) use self::evidence::Reading;
use self::evidence::{Evidence, Habits};
use self::layout::Layout;
use self::records::{Cell, Cursor};
use self::typed::is_absent;
use super::content::TextFile;
use super::scan::{BATCH_ROWS, Reader, Runs};
use super::{Destination, ReadOptions};
use crate::commands::counted;
use crate::error::{Error, Result};
use crate::sql::{quote_string, type_name};

#[derive(Debug)]
pub(super) struct CsvReader {
    fields: Fields,
    readings: Vec<Reading>,
    /// Of each file that has records: its name, its layout, and which of `fields` each of its own
    /// is.
    layouts: Vec<(String, Layout, Vec<Option<usize>>)>,
    options: ReadOptions,
}

/// A file, while its rows are read.
struct Rows {
    file: TextFile,
    text: String,
    layout: Layout,
}

pub(super) async fn infer(
    files: Vec<TextFile>,
    path: &str,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<CsvReader> {
    let known = into.map(|into| Arc::new(Destination::new(into.schema.clone())));
    let jobs = files.into_iter().map(|file| survey(file, options.clone(), known.clone()).map(Ok));
    let surveys: Vec<_> = in_parallel(Vec::from_iter(jobs)).try_collect().await?;
    let (mut names, mut evidence, mut layouts) =
        (Vec::<String>::new(), Vec::<Evidence>::new(), Vec::new());
    for (file, layout, found) in
        surveys.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?
    {
        let mut places = Vec::new();
        for (name, seen) in column_names(&layout, &found, options).into_iter().zip(found) {
            places.push(name.map(|name| {
                let place = names
                    .iter()
                    .position(|own| own.to_lowercase() == name.to_lowercase())
                    .unwrap_or(names.len());
                names.extend((place == names.len()).then_some(name));
                evidence.resize_with(names.len(), Evidence::default);
                evidence[place].merge(seen.0);
                place
            }));
        }
        layouts.push((file, layout, places));
    }
    let Some((first, layout, _)) = layouts.first() else {
        return Err(Error::new(
            ErrorKind::NotFound,
            format!("there is no text at {path}. Check the path"),
        ));
    };
    let has_header = layout.header.is_some();
    if let Some((other, ..)) = layouts.iter().find(|(_, own, _)| own.header.is_some() != has_header)
    {
        return Err(Error::statement(format!(
            "only one of {first} and {other} seems to have a header. Say with header => true or \
             false in read_files"
        )));
    }
    let names = Vec::from_iter(names.iter().map(String::as_str));
    options.check_declared(&names, path)?;
    let are_named = has_header || !options.schema.is_empty();
    let wanted = into.map_or(vec![None; names.len()], |into| into.types(&names, are_named));
    let separators =
        Vec::from_iter(layouts.iter().map(|(_, own, _)| own.dialect.separator.as_deref()));
    let habits = Habits::of(&evidence, &separators);
    let each = names.iter().zip(&evidence).zip(wanted);
    let readings = Vec::from_iter(each.map(|((name, seen), wanted)| {
        seen.reading(options.declared(name).or(wanted), habits, options)
    }));
    let fields = names
        .iter()
        .zip(&readings)
        .map(|(name, own)| Field::new(*name, own.data_type.clone(), true));
    Ok(CsvReader { fields: fields.collect(), readings, layouts, options: options.clone() })
}

/// With each column's evidence goes whether it has any text.
type Survey = (String, Layout, Vec<(Evidence, bool)>);

async fn survey(
    file: TextFile,
    options: ReadOptions,
    into: Option<Arc<Destination>>,
) -> Result<Option<Survey>> {
    let text = table_text(&file, &options).await?;
    let Some(layout) = layout::detect(&text, &options, into.as_deref()) else { return Ok(None) };
    check_width(layout.width, &file)?;
    if layout.is_in_doubt {
        return Err(Error::statement(format!(
            "line 1 of {file} could be a title or the name of its only column. \
             Say which, with skipRows => 1 or sep => '' in read_files"
        )));
    }
    let (mut at, mut columns) = (layout.start, vec![(Evidence::default(), false); layout.width]);
    let (rows, mut cells) = (Rows { file, text, layout }, Vec::new());
    while let Some(line) = rows.next(&mut at, &mut cells)? {
        for ((evidence, has_text), cell) in columns.iter_mut().zip(&cells) {
            *has_text |= !cell.is_blank();
            if let Some(text) = value(cell, &options).map(str::trim).filter(|text| !is_absent(text))
            {
                evidence.note(text, &options, || format!("line {line} of {}", rows.file));
            }
        }
        if line.is_multiple_of(BATCH_ROWS) {
            tokio::task::yield_now().await;
        }
    }
    Ok(Some((rows.file.to_string(), rows.layout.clone(), columns)))
}

/// Without the lines that the option skipFooter leaves out.
async fn table_text(file: &TextFile, options: &ReadOptions) -> Result<String> {
    let mut text = file.text(options.encoding).await?;
    for _ in 0..options.skip_footer.min(text.len()) {
        text.truncate(text.trim_end().rfind(['\n', '\r']).unwrap_or(0));
    }
    Ok(text)
}

/// `None` for a column with no name and no value, which a separator at the end of each line makes.
fn column_names(
    layout: &Layout,
    found: &[(Evidence, bool)],
    options: &ReadOptions,
) -> Vec<Option<String>> {
    let mut names: Vec<Option<String>> = Vec::new();
    for (position, (_, has_text)) in found.iter().enumerate() {
        let given = match &layout.header {
            Some(header) if header[position].is_empty() && !has_text => {
                names.push(None);
                continue;
            }
            Some(header) => Some(header[position].clone()).filter(|own| !own.is_empty()),
            None => options.schema.get(position).map(|field| field.name().clone()),
        };
        let base = given.unwrap_or_else(|| format!("_c{position}"));
        let is_free = |name: &String| {
            !names.iter().flatten().any(|own| own.to_lowercase() == name.to_lowercase())
        };
        names.push(
            [base.clone()].into_iter().chain((2..).map(|n| format!("{base}_{n}"))).find(is_free),
        );
    }
    names
}

fn check_width(fields: usize, file: &TextFile) -> Result<()> {
    match fields > super::MOST_COLUMNS {
        true => Err(Error::statement(format!(
            "a line of {file} has over 20,480 fields. Check that the file has line ends"
        ))),
        false => Ok(()),
    }
}

/// `None` is NULL. In quotes, any text stands for itself.
fn value<'a>(cell: &'a Cell, options: &ReadOptions) -> Option<&'a str> {
    let is_null =
        |text: &str| text.is_empty() || options.null_value.as_deref().unwrap_or("\\N") == text;
    Some(&*cell.text).filter(|text| cell.is_quoted || !is_null(text))
}

impl Rows {
    /// Fills `cells` with the next row, and gives its line.
    fn next<'a>(&'a self, at: &mut Cursor, cells: &mut Vec<Cell<'a>>) -> Result<Option<usize>> {
        let bad = |line, column, what: String| {
            Error::new(
                ErrorKind::Corrupt,
                format!("line {line} of {}, column {column}: {what}", self.file),
            )
        };
        let line = self.layout.dialect.next(&self.text, at, cells).map_err(|wrong| {
            let remedy = "Double the quotes inside a value, or use read_files \
                          with escape => '\\\\' or quote => ''";
            bad(wrong.line, wrong.column, format!("{}. {remedy}", wrong.cause))
        })?;
        check_width(cells.len(), &self.file)?;
        let width = self.layout.width;
        match line {
            Some(line) if cells.len() < width || !cells[width..].iter().all(Cell::is_blank) => {
                let what = format!(
                    "the line has {}, and the table has {width}. Correct it, or use read_files \
                     with sep, skipRows or skipFooter",
                    counted(cells.len(), "field")
                );
                Err(bad(line, cells.len().min(width) + 1, what))
            }
            line => Ok(line),
        }
    }
}

#[async_trait]
impl Reader for CsvReader {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    async fn read(self: Arc<Self>, file: TextFile, columns: Vec<usize>) -> Result<Runs> {
        for &column in &columns {
            if let Some(doubt) = &self.readings[column].doubt {
                return Err(Error::statement(format!(
                    "in the column `{}`, {doubt} in read_files",
                    self.fields[column].name()
                )));
            }
        }
        let name = file.to_string();
        let Some((_, layout, places)) = self.layouts.iter().find(|(own, ..)| *own == name) else {
            return Ok(Box::new(std::iter::empty()));
        };
        let wanted = Vec::from_iter(
            columns
                .into_iter()
                .map(|column| (column, places.iter().position(|own| *own == Some(column)))),
        );
        let rows =
            Rows { text: table_text(&file, &self.options).await?, file, layout: layout.clone() };
        let mut at = layout.start;
        if !rows.text.is_char_boundary(at.offset) {
            return Err(Error::statement(format!(
                "{name} changed while it was read. Run the statement again"
            )));
        }
        Ok(Box::new(std::iter::from_fn(move || self.batch(&rows, &mut at, &wanted).transpose())))
    }
}

impl CsvReader {
    /// `wanted` has some columns, each with its position in this file.
    fn batch(
        &self,
        rows: &Rows,
        at: &mut Cursor,
        wanted: &[(usize, Option<usize>)],
    ) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let mut texts = Vec::from_iter(wanted.iter().map(|_| StringViewBuilder::new()));
        let (mut lines, mut cells) = (Vec::new(), Vec::new());
        while lines.len() < BATCH_ROWS
            && let Some(line) = rows.next(at, &mut cells)?
        {
            lines.push(line);
            for (texts, (_, position)) in texts.iter_mut().zip(wanted) {
                texts.extend(position.map(|position| value(&cells[position], &self.options)));
            }
        }
        let columns = texts.iter_mut().zip(wanted).map(|(texts, &(column, position))| {
            let (reading, texts) = (&self.readings[column], texts.finish());
            let Some(position) = position else {
                return Ok(new_null_array(&reading.data_type, lines.len()));
            };
            reading.values(texts.clone(), &self.options)?.map_err(|row| {
                let option = if reading.data_type.is_temporal() { "dateFormat" } else { "decimal" };
                Error::statement(format!(
                    "line {} of {}, column {} (`{}`): {} does not fit {}. Correct it, or use \
                     read_files with {option} or nullValue",
                    lines[row],
                    rows.file,
                    position + 1,
                    self.fields[column].name(),
                    quote_string(texts.value(row)),
                    type_name(&reading.data_type).to_uppercase()
                ))
            })
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok((!lines.is_empty()).then_some((columns, lines.len())))
    }
}
