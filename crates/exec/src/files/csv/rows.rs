//! The rows of one chunk, once its file's layout is known.

use std::borrow::Cow;

use limno_storage::ErrorKind;
use limno_types::{Error, Result, counted};

use super::layout::Layout;
use super::records::{Cell, Cursor, Dialect, Malformed};
use super::regular::Splitter;
use crate::files::content::{TextFile, zero_byte};
use crate::files::export::{NULL, is_guarded, unguarded};
use crate::files::{MOST_COLUMNS, ReadOptions};

/// So many stay in a core's cache.
const GRID_CELLS: usize = 2048;

pub(super) struct Rows<'a> {
    pub(super) file: &'a TextFile,
    text: &'a str,
    layout: &'a Layout,
    dialect: Dialect,
    /// Whether a malformed line is no error.
    passes_malformed: bool,
    /// Whether a line may have more fields than the table.
    rescues: bool,
}

/// Some rows that are split, so that each column can be worked on in a loop of its own.
#[derive(Default)]
pub(super) struct Grid<'a> {
    /// Row after row, each with `width` cells.
    cells: Vec<Cell<'a>>,
    width: usize,
    pub(super) lines: Vec<usize>,
}

impl<'a> Grid<'a> {
    #[inline]
    pub(super) fn column(&self, position: usize) -> impl Iterator<Item = &Cell<'a>> {
        self.cells.chunks_exact(self.width).map(move |row| &row[position])
    }

    pub(super) fn last_row(&self) -> &[Cell<'a>] {
        &self.cells[self.cells.len().saturating_sub(self.width)..]
    }
}

/// Where a row is in the text.
pub(super) struct Line {
    pub(super) number: usize,
    /// Blank lines may lie between this and the row.
    before: Cursor,
    end: usize,
    /// Why it is malformed, if it is.
    pub(super) fault: Option<String>,
}

/// A zero byte is text only inside quotes. Elsewhere it shows damage, or another kind of file.
pub(super) fn check_zero_bytes(
    file: &TextFile,
    text: &str,
    mut at: Cursor,
    dialect: &Dialect,
) -> Result<()> {
    let (Some(last), mut cells) = (memchr::memrchr(0, text.as_bytes()), Vec::new()) else {
        return Ok(());
    };
    let is_stray = |cell: &Cell| !cell.is_quoted && cell.text.contains('\0');
    while at.offset <= last {
        let before = at;
        match dialect.next(text, &mut at, &mut cells) {
            Ok(Some(line)) if cells.iter().any(is_stray) => return Err(zero_byte(file, line)),
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(Malformed { line, .. }) => {
                at = before.on_line(line, text);
                let start = at.offset;
                at.skip_line(text);
                if text[start..at.offset].contains('\0') {
                    return Err(zero_byte(file, line));
                }
            }
        }
    }
    Ok(())
}

#[inline]
pub(super) fn check_width(fields: usize, file: &TextFile) -> Result<()> {
    match fields > MOST_COLUMNS {
        true => Err(Error::statement(format!(
            "a line of {file} has over 20,480 fields. Check that the file has line ends"
        ))),
        false => Ok(()),
    }
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        file: &'a TextFile,
        text: &'a str,
        layout: &'a Layout,
        options: &ReadOptions,
    ) -> Self {
        let (passes_malformed, rescues) =
            (options.passes_malformed_rows(), options.bad_rows.rescued_column.is_some());
        Self { file, text, layout, dialect: layout.dialect.clone(), passes_malformed, rescues }
    }

    /// For text that may end inside a row.
    pub(super) fn before(mut self, has_more: bool) -> Self {
        self.dialect.has_more = has_more;
        self
    }

    pub(super) fn check_zero_bytes(&self, start: Cursor) -> Result<()> {
        check_zero_bytes(self.file, self.text, start, &self.dialect)
    }

    /// `None` is NULL. In quotes, any text stands for itself, but for an export's guard.
    #[inline]
    pub(super) fn value<'b>(
        &self,
        cell: &'b Cell,
        options: &'b ReadOptions,
    ) -> Option<Cow<'b, str>> {
        let is_null =
            |text: &str| text.is_empty() || options.null_value.as_deref().unwrap_or(NULL) == text;
        match cell.is_quoted {
            true if is_guarded(&cell.text) && self.layout.sheet.is_none() => {
                Some(unguarded(&cell.text).into())
            }
            true if cell.text.is_empty() => Some(Cow::Borrowed(&options.empty_value)),
            true => Some(Cow::Borrowed(&cell.text)),
            false => {
                let text =
                    if options.trims_start { cell.text.trim_ascii_start() } else { &cell.text };
                let text = if options.trims_end { text.trim_ascii_end() } else { text };
                (!is_null(text)).then_some(text.into())
            }
        }
    }

    /// Fills `grid` with up to `most` rows that are not malformed. False if there are none.
    pub(super) fn fill(&self, grid: &mut Grid<'a>, at: &mut Cursor, most: usize) -> Result<bool> {
        grid.width = self.layout.width.max(1);
        let Grid { cells, lines, width } = grid;
        let (most, mut irregular) = (most.min(GRID_CELLS.div_ceil(*width)), Vec::new());
        let mut splitter = Splitter::new(&self.dialect, self.text, at.offset);
        cells.clear();
        lines.clear();
        while lines.len() < most {
            if let Some(end) = splitter.as_mut().and_then(|it| it.split(at.offset, *width, cells)) {
                lines.push(at.line);
                *at = Cursor { offset: end, line: at.line + 1 };
                continue;
            }
            let Some(line) = self.next(at, &mut irregular)? else { break };
            lines.push(line);
            cells.extend(irregular.drain(..).take(*width));
            splitter.iter_mut().for_each(|splitter| splitter.move_to(at.offset));
        }
        Ok(!lines.is_empty())
    }

    /// Fills `cells` with the next row that is not malformed, and gives its line.
    pub(super) fn next(&self, at: &mut Cursor, cells: &mut Vec<Cell<'a>>) -> Result<Option<usize>> {
        while let Some(line) = self.next_good_or_bad(at, cells)? {
            if line.fault.is_none() {
                return Ok(Some(line.number));
            }
        }
        Ok(None)
    }

    /// A malformed row is an error, unless the options say otherwise.
    pub(super) fn next_good_or_bad(
        &self,
        at: &mut Cursor,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<Option<Line>> {
        let before = *at;
        let mut read = self.dialect.next(self.text, at, cells);
        if let Err(wrong) = &read
            && self.passes_malformed
        {
            *at = before.on_line(wrong.line, self.text);
            read = self.second_try(at, cells);
        }
        check_width(cells.len(), self.file)?;
        let width = self.layout.width;
        let is_ragged = || {
            let extra = cells.get(width..);
            extra.is_none_or(|extra| !self.rescues && !extra.iter().all(Cell::is_blank))
        };
        let (number, fault) = match read {
            Ok(None) => return Ok(None),
            Ok(Some(line)) if is_ragged() => {
                let fields = counted(cells.len(), "field");
                let cause = format!("the line has {fields}, and the table has {width}");
                let remedy = "Correct it, or use read_files with sep, skipRows, skipFooter or mode";
                (line, Some((cells.len().min(width) + 1, cause, remedy)))
            }
            Ok(Some(line)) => (line, None),
            Err(Malformed { line, column, cause }) => {
                let remedy = "Double the quotes inside a value, or use read_files \
                              with escape => '\\\\' or quote => ''";
                (line, Some((column, cause.to_owned(), remedy)))
            }
        };
        match fault {
            Some((column, cause, remedy)) if !self.passes_malformed => Err(Error::new(
                ErrorKind::Corrupt,
                format!("line {number} of {}, column {column}: {cause}. {remedy}", self.file),
            )),
            _ => {
                let fault = fault.map(|(_, cause, _)| cause);
                Ok(Some(Line { number, before, end: at.offset, fault }))
            }
        }
    }

    /// For a line whose quotes are out of place. Spark writes `\"` for a quote, so that may be why.
    /// The line is read alone, so that it takes no good one with it.
    fn second_try(
        &self,
        at: &mut Cursor,
        cells: &mut Vec<Cell<'a>>,
    ) -> Result<Option<usize>, Malformed> {
        let (mut start, dialect) = (*at, &self.layout.dialect);
        at.skip_line(self.text);
        let escaping = Dialect { escape: dialect.escape.or(Some(b'\\')), ..dialect.clone() };
        escaping.next(&self.text[..at.offset], &mut start, cells)
    }

    pub(super) fn text_of(&self, line: &Line) -> &str {
        let start = line.before.on_line(line.number, self.text).offset;
        self.text.get(start..line.end).unwrap_or_default().trim_end_matches(['\n', '\r'])
    }
}
