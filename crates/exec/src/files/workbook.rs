//! A workbook's sheet as comma-separated text, so that titles, headers and types are found in one way.
//!
//! A string cell is quoted, and no other is.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use limno_storage::{ErrorKind, catch_panic};
use limno_types::{Error, Result, quote_string};

use super::ReadOptions;
use super::content::TextFile;
use super::export::{NULL, cell_format};

/// The columns of a sheet end at XFD, and its rows at 1,048,576.
const LAST_CELL: (u32, u32) = ((1 << 20) - 1, (1 << 14) - 1);

/// What a cell takes in memory, besides its text.
const CELL_BYTES: usize = 32;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The cells of a sheet that hold something, each spelled as a field.
#[derive(Default)]
struct Sheet {
    cells: Vec<((u32, u32), Box<str>)>,
    has_marked_header: bool,
}

/// The memory that a workbook and its cells take. Reading stops once that is too much.
struct Held {
    bytes: usize,
    most: usize,
}

/// Gives the text, and whether the first row is known to be a header.
pub(super) fn as_text(
    file: &TextFile,
    bytes: &[u8],
    options: &ReadOptions,
) -> Result<(String, bool)> {
    let unreadable = |cause: String| {
        let message = format!(
            "{file} is a zip file, and cannot be read as an Excel workbook ({cause}). \
             Unpack it, or save it as .xlsx"
        );
        Error::new(ErrorKind::Unsupported, message)
    };
    let mut held = Held { bytes: bytes.len(), most: file.storage.most_held_bytes() };
    let read = catch_panic(|| sheets(bytes, options, &mut held).map_err(|cause| cause.to_string()));
    file.storage.check_held(file, held.bytes as u64)?;
    let (names, mut sheets) = read.flatten().map_err(unreadable)?;
    let names = Vec::from_iter(names.iter().map(|name| quote_string(name))).join(", ");
    if sheets.len() > 1 && sheets[0].is_table() && !sheets[1..].iter().any(Sheet::is_table) {
        sheets.truncate(1);
        options.warnings.add(format!(
            "{file} has the sheets {names}, and the first that is filled was read, as the others \
             seem to be notes. To choose one, give sheet => in read_files"
        ));
    }
    if sheets.len() > 1 || sheets.is_empty() && options.sheet.is_some() {
        return Err(Error::statement(format!(
            "{file} has the sheets {names}. Choose one, with sheet => in read_files"
        )));
    }
    let mut sheet = sheets.pop().unwrap_or_default();
    sheet.cells.sort_by_key(|(place, _)| *place);
    Ok((sheet.text(file, options)?, sheet.has_marked_header))
}

/// The names of all sheets, and the chosen sheet, or else those that are shown and not empty.
fn sheets(
    bytes: &[u8],
    options: &ReadOptions,
    held: &mut Held,
) -> Result<(Vec<String>, Vec<Sheet>), XlsxError> {
    let (mut book, mut sheets) = (Book::new(Cursor::new(bytes))?, Vec::new());
    let mut listed = book.sheets_metadata().to_vec();
    listed.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    for sheet in &listed {
        let is_wanted = match &options.sheet {
            Some(name) => name.to_lowercase() == sheet.name.to_lowercase(),
            None => sheet.visible == SheetVisible::Visible,
        };
        let read =
            is_wanted.then(|| Sheet::read(&mut book, &sheet.name, options, held)).transpose()?;
        sheets.extend(read.filter(|read| options.sheet.is_some() || !read.cells.is_empty()));
    }
    Ok((listed.into_iter().map(|sheet| sheet.name).collect(), sheets))
}

impl Sheet {
    fn read(
        book: &mut Book,
        name: &str,
        options: &ReadOptions,
        held: &mut Held,
    ) -> Result<Self, XlsxError> {
        let (mut reader, mut sheet) = (book.worksheet_cells_reader(name)?, Self::default());
        let null = options.null_value.as_deref().unwrap_or(NULL);
        while held.bytes <= held.most
            && let Some((cell, style)) = reader.next_cell_with_style_id()?
        {
            let (row, column) = cell.get_position();
            if row > LAST_CELL.0 || column > LAST_CELL.1 {
                return Err(XlsxError::Unexpected("a cell is outside the sheet"));
            }
            if !options.area.has((row, column)) {
                continue;
            }
            let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let format = format.map_or("", |format| &format.format_code);
            let text = |text: &str| {
                let is_bare = format == cell_format::SPELLED_VALUE
                    && !text.contains([',', '"', '\n'])
                    || text.is_empty()
                    || options.null_value.as_deref() == Some(text);
                if is_bare { text.to_owned() } else { format!("\"{}\"", text.replace('"', "\"\"")) }
            };
            let field = match cell.get_value() {
                DataRef::Empty if format == cell_format::EMPTY_STRING => "\"\"".to_owned(),
                DataRef::Empty if format == cell_format::ROW_OF_NULLS => null.to_owned(),
                DataRef::Empty => continue,
                DataRef::String(value) | DataRef::DurationIso(value) => text(value),
                DataRef::SharedString(value) => text(value),
                DataRef::DateTimeIso(value) => value.replace(',', "."),
                DataRef::Error(error) => text(&error.to_string()),
                DataRef::Int(value) => value.to_string(),
                DataRef::Bool(value) => value.to_string(),
                DataRef::Float(value) => number(*value),
                DataRef::DateTime(value) => moment(value, format.contains(['h', 'H'])),
            };
            held.bytes += CELL_BYTES + field.len();
            sheet.has_marked_header |= format == cell_format::COLUMN_NAME;
            sheet.cells.extend((!field.is_empty()).then(|| ((row, column), field.into())));
        }
        Ok(sheet)
    }

    /// Whether it has two rows with several cells. Each result of an export counts as one too.
    fn is_table(&self) -> bool {
        let rows = self.cells.chunk_by(|(a, _), (b, _)| a.0 == b.0);
        self.has_marked_header || rows.filter(|cells| cells.len() > 1).nth(1).is_some()
    }

    fn text(&self, file: &TextFile, options: &ReadOptions) -> Result<String> {
        let mut text = String::new();
        let columns = || self.cells.iter().map(|((_, column), _)| *column);
        // Without a header, a column's place is all that tells which it is.
        let first = columns().min().filter(|_| options.header != Some(false));
        let first = first.unwrap_or(options.area.first.1);
        let (last, mut next_row) = (columns().max().unwrap_or(0), 0);
        for cells in self.cells.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let row = cells[0].0.0;
            let (mut line, mut at) = ("\n".repeat((row - next_row) as usize), first);
            for ((_, column), field) in cells {
                line.extend((at..*column).map(|_| ','));
                line.push_str(field);
                at = *column;
            }
            line.extend((at..last).map(|_| ',').chain(['\n']));
            text.push_str(&line);
            file.storage.check_held(file, text.len() as u64)?;
            next_row = row + 1;
        }
        Ok(text)
    }
}

/// With an exponent only where digits would be misleading, or too many for a DECIMAL.
fn number(value: f64) -> String {
    match value.abs() {
        0.0 if value.is_sign_negative() => "-0.0".to_owned(),
        0.0 | 1e-20..1e15 => value.to_string(),
        1e15..1e16 => format!("{value:.1}"),
        _ if value > -1.0 && value < 1.0 => format!("{value:e}"),
        _ => format!("{value:e}").replace('e', "e+"),
    }
}

fn moment(value: &ExcelDateTime, shows_time: bool) -> String {
    let seconds = (value.as_f64() * 86_400.0).round() as i64;
    match value.as_datetime() {
        // A time of day, or a length of time.
        _ if value.is_duration() || value.as_f64() < 1.0 => {
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Some(moment) if shows_time || value.as_f64().fract() != 0.0 => moment.to_string(),
        Some(moment) => moment.date().to_string(),
        None => number(value.as_f64()),
    }
}
