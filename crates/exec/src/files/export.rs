//! What the command's exports and the readers here agree on, so that rows and values read back.
//!
//! In CSV, quotes carry what the format has no other place for. See `csv/marks.rs` for the reader's
//! side of that.

pub use super::csv::{Likeness, is_total_label, is_typed};

pub const NULL: &str = "\\N";
/// Where a spreadsheet that takes semicolons for the separator starts a cell. Quotes do not stop it,
/// since to that reader they stand in the middle of another cell.
const CELL_BREAKS: [char; 3] = [';', '\n', '\r'];

/// Number formats that change nothing on the screen, and tell what a workbook's cell stands for.
pub mod cell_format {
    pub const COLUMN_NAME: &str = "@\"\"";
    pub const EMPTY_STRING: &str = "\"\"@";
    pub const ROW_OF_NULLS: &str = "General\"\"";
    /// A number, a date or a time that only text can hold exactly.
    pub const SPELLED_VALUE: &str = "\"\"@\"\"";
}

/// Whether text would be misread without quotes. A file of one column has no `separator`, and
/// there any of the usual ones could pass for it.
pub fn needs_quotes(text: &str, separator: Option<u8>) -> bool {
    let is_special = |byte| match byte {
        b'"' | b'\n' | b'\r' | 0 => true,
        b',' | b';' | b'|' | b'\t' => separator.is_none_or(|separator| separator == byte),
        _ => false,
    };
    text.bytes().any(is_special)
        || text.trim_start().is_empty()
        || text == NULL
        // LibreOffice splits at tabs and commas alike, but not inside quotes.
        || text.contains('=') && (text.contains(",=") || text.contains("\t="))
        || text.starts_with('\u{feff}')
}

/// The same for a column's name, which must also not pass for a value or a remark.
pub fn name_needs_quotes(name: &str) -> bool {
    needs_quotes(name, None) || is_typed(name) || name.starts_with([' ', '#'])
}

/// Whether text starts as a spreadsheet's formulas do.
pub fn starts_like_formula(text: &str) -> bool {
    text.trim_start_matches(' ').starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// Whether a quoted field starts with the `'` that keeps a formula from running. The reader takes
/// that off, so text that only looks guarded is written with one more.
#[inline]
pub fn is_guarded(text: &str) -> bool {
    let has_inner_guards = || inner_formulas(text).next().is_some() && !has_inner_formula(text);
    text.starts_with('\'')
        && (starts_like_formula(text.trim_start_matches('\'')) || has_inner_guards())
}

/// With a `'` at the start, and before each formula that follows a semicolon or a line end.
pub fn guarded(text: &str) -> String {
    let pieces = text.split_inclusive(CELL_BREAKS).enumerate();
    let guard = |number, piece| if number == 0 || is_inner_formula(piece) { "'" } else { "" };
    pieces.flat_map(|(number, piece)| [guard(number, piece), piece]).collect()
}

/// The inverse of [`guarded`].
pub(super) fn unguarded(text: &str) -> String {
    let pieces = text.split_inclusive(CELL_BREAKS).enumerate();
    let bare = pieces.map(|(number, piece)| match piece.strip_prefix('\'') {
        Some(rest) if number == 0 || is_inner_formula(rest) => rest,
        _ => piece,
    });
    bare.collect()
}

/// Formulas, but not `+1 (555) 010-0199`, `@ann` or `- a note`.
pub fn is_formula(text: &str) -> bool {
    starts_like_formula(text)
        && (text.trim_start().starts_with(['=', '＝']) || has_call(text) || has_link(text))
}

/// Whether one with no guard follows a semicolon or a line end, as in `x;=1+1`.
pub fn has_inner_formula(text: &str) -> bool {
    inner_formulas(text).any(|piece| !piece.starts_with('\''))
}

fn inner_formulas(text: &str) -> impl Iterator<Item = &str> {
    // Most text has no break, and bytes are searched faster than characters.
    let has_break = text.bytes().any(|byte| CELL_BREAKS.contains(&char::from(byte)));
    let searched = if has_break { text } else { "" };
    searched.split_inclusive(CELL_BREAKS).skip(1).filter(|piece| is_inner_formula(piece))
}

/// With or without a guard.
fn is_inner_formula(piece: &str) -> bool {
    is_formula(piece.trim_start_matches(['\'', '"']).trim_start())
}

/// A name and a bracket. With a space between them, words in the bracket are only an aside.
fn has_call(text: &str) -> bool {
    let pieces = || text.split(['(', '（']);
    pieces().zip(pieces().skip(1)).any(|(before, after)| {
        let is_in_name = |c: &char| c.is_alphanumeric() || matches!(c, '.' | '_');
        let has_name =
            before.trim_end().chars().rev().take_while(is_in_name).any(char::is_alphabetic);
        let is_words =
            |words: &str| !words.is_empty() && words.chars().all(|c| c.is_alphabetic() || c == ' ');
        let is_aside = before.ends_with(' ')
            && after.split_once(')').is_some_and(|(inside, _)| is_words(inside));
        has_name && !is_aside
    })
}

/// To a program, as in `cmd|'/c calc'!A0`, or to another file.
fn has_link(text: &str) -> bool {
    let Some((target, _)) = text.rsplit_once('!').filter(|(_, item)| !item.trim().is_empty())
    else {
        return false;
    };
    target.contains(['|', ']']) || target.ends_with('\'')
}
