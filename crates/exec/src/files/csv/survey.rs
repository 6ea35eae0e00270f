//! The first pass over a file, which finds its layout and what each of its columns holds.

use std::sync::Arc;

use limno_types::{Error, Result};

use super::evidence::Evidence;
use super::head::{Table, find_table};
use super::layout::Layout;
use super::marks::Marks;
use super::records::{Cell, Cursor, trimmed};
use super::rows::{Grid, Rows, check_width};
use super::totals::{is_total_label, refuse_totals};
use super::typed::is_absent;
use crate::files::chunks::{Chunk, Examined, Examiner, Place, examine_all};
use crate::files::content::TextFile;
use crate::files::window::Window;
use crate::files::{Destination, ReadOptions};

pub(super) struct Survey {
    pub(super) file: TextFile,
    pub(super) layout: Layout,
    /// A bad row matters only if the file turns out to be one of the table's.
    pub(super) body: Result<Body>,
}

pub(super) struct Body {
    pub(super) columns: Vec<Found>,
    pub(super) chunks: Arc<[Chunk]>,
}

#[derive(Clone, Default)]
pub(super) struct Found {
    pub(super) evidence: Evidence,
    has_text: bool,
}

/// What some rows show.
struct Findings {
    columns: Vec<Found>,
    marks: Marks,
    /// With its line.
    last_row: Option<(usize, Vec<Cell<'static>>)>,
}

struct RowExaminer {
    file: TextFile,
    layout: Layout,
    options: ReadOptions,
}

/// `None` for a file with no records.
pub(super) async fn survey(
    file: TextFile,
    options: ReadOptions,
    into: Option<Arc<Destination>>,
) -> Result<Option<Survey>> {
    file.surveyed(|| survey_once(&file, &options, into.as_deref())).await
}

async fn survey_once(
    file: &TextFile,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<Option<Survey>> {
    let Some(Table { layout, rows }) = find_table(file, options, into).await? else {
        return Ok(None);
    };
    let body = async { examine_body(rows?, &layout, options).await }.await;
    Ok(Some(Survey { file: file.clone(), layout, body }))
}

async fn examine_body(window: Window, layout: &Layout, options: &ReadOptions) -> Result<Body> {
    let (file, name) = (window.file.clone(), window.file.to_string());
    check_width(layout.width, &file)?;
    if let Some((line, doubt)) = &layout.doubt {
        return Err(Error::statement(format!(
            "line {line} of {file} could be {doubt} in read_files"
        )));
    }
    let examiner =
        RowExaminer { file: file.clone(), layout: layout.clone(), options: options.clone() };
    let mut all = Findings::new(layout);
    let absorb = |later, more_lines| {
        all.merge(later, &name, more_lines);
        Ok(())
    };
    let chunks = examine_all(window, layout.start.line, Arc::new(examiner), absorb).await?;
    let Findings { mut columns, marks, last_row } = all;
    // An export quotes the word, to say that its line is a row.
    let is_exported = layout.sheet.map_or(!marks.are_habit(), |sheet| sheet.has_header);
    if options.skip_footer.is_none()
        && let Some((line, cells)) = last_row
        && cells.iter().any(|cell| is_total_label(&cell.text) && !(cell.is_quoted && is_exported))
    {
        refuse_totals(&file, layout, chunks.clone(), (line, &cells), options).await?;
    }
    columns.iter_mut().zip(marks.texts()).for_each(|(it, is_text)| it.evidence.is_text |= is_text);
    Ok(Body { columns, chunks })
}

impl Findings {
    fn new(layout: &Layout) -> Self {
        let columns = vec![Found::default(); layout.width];
        Self { columns, marks: Marks::new(layout), last_row: None }
    }

    fn merge(&mut self, later: Self, file: &str, more_lines: usize) {
        for (column, mut later) in self.columns.iter_mut().zip(later.columns) {
            later.evidence.locate(file, more_lines);
            column.evidence.merge(later.evidence);
            column.has_text |= later.has_text;
        }
        self.marks.merge(later.marks);
        if let Some((line, cells)) = later.last_row {
            self.last_row = Some((line + more_lines, cells));
        }
    }
}

impl Examiner for RowExaminer {
    type Found = Findings;

    fn likely_end(&self, text: &str) -> Option<usize> {
        self.layout.dialect.likely_end(text.as_bytes())
    }

    fn examine(&self, text: &str, start: Place, has_more: bool) -> Result<Examined<Findings>> {
        let Self { file, layout, options } = self;
        let rows = Rows::new(file, text, layout, options).before(has_more);
        let (mut at, mut count) = (Cursor { offset: 0, line: start.line }, 0);
        rows.check_zero_bytes(at)?;
        let (mut found, mut grid) = (Findings::new(layout), Grid::default());
        while rows.fill(&mut grid, &mut at, usize::MAX)? {
            count += grid.lines.len();
            for (position, column) in found.columns.iter_mut().enumerate() {
                column.has_text = column.has_text || !grid.column(position).all(Cell::is_blank);
                for (cell, &line) in grid.column(position).zip(&grid.lines) {
                    let Some(value) = rows.value(cell, options) else { continue };
                    found.marks.note(layout, position, cell);
                    let text = trimmed(&value);
                    if is_absent(text) {
                        continue;
                    }
                    let was_guarded = value.len() < cell.text.len();
                    column.evidence.is_text |=
                        cell.is_quoted && (was_guarded || layout.sheet.is_some());
                    column.evidence.note(text, options.date_order, line);
                }
            }
            let owned = |cell: &Cell| Cell { text: cell.text.to_string().into(), ..*cell };
            let last_cells = grid.last_row().iter().map(owned);
            found.last_row = grid.lines.last().map(|line| (*line, last_cells.collect()));
        }
        let end = Place { line: at.line, rows: start.rows + count, ..start };
        Ok(Examined { found, length: at.offset, end })
    }
}

/// `None` for a column with no name and no value, which a separator at the end of each line makes.
pub(super) fn column_names(
    layout: &Layout,
    found: &[Found],
    options: &ReadOptions,
) -> Vec<Option<String>> {
    let mut names: Vec<Option<String>> = Vec::new();
    for (position, Found { has_text, .. }) in found.iter().enumerate() {
        let given = match &layout.header {
            Some(header) if header.names[position].is_empty() && !has_text => {
                names.push(None);
                continue;
            }
            Some(header) => Some(header.names[position].clone()).filter(|title| !title.is_empty()),
            None => options.schema.get(position).map(|field| field.name().clone()),
        };
        let base = given.unwrap_or_else(|| format!("_c{position}"));
        let is_free = |name: &String| {
            !names.iter().flatten().any(|taken| taken.to_lowercase() == name.to_lowercase())
        };
        names.push(
            [base.clone()].into_iter().chain((2..).map(|n| format!("{base}_{n}"))).find(is_free),
        );
    }
    names
}
