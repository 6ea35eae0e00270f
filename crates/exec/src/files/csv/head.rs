//! Opens a file of CSV or a workbook, and reads as much of its start as shows its layout.

use limno_index::last_line_end;
use limno_types::Result;

use super::layout::{self, Head, Layout, Sheet};
use super::records::Cursor;
use super::rows::check_zero_bytes;
use crate::files::content::TextFile;
use crate::files::window::{Block, Window, longest_record, too_long};
use crate::files::{Destination, ReadOptions, workbook};

const LARGEST_FIRST_LOOK_BYTES: usize = 64 << 10;

/// A file's layout, and a window at its first row.
pub(super) struct Table {
    pub(super) layout: Layout,
    /// It fails if the lines that gave the layout are not text.
    pub(super) rows: Result<Window>,
}

/// Without the lines that the option skipFooter leaves out.
pub(super) async fn table_text(
    file: &TextFile,
    options: &ReadOptions,
) -> Result<(Window, Option<Sheet>)> {
    let content = file.open().await?;
    let (window, sheet) = match content.start.starts_with(b"PK\x03\x04") {
        true => {
            let bytes = file.whole(content.parts).await?;
            let (text, has_header) = workbook::as_text(file, &bytes, options)?;
            (Window::over(file, text), Some(Sheet { has_header }))
        }
        false => (Window::new(file, content, options), None),
    };
    Ok((window.without_footer(options.skip_footer.unwrap_or(0)), sheet))
}

/// `None` for a file with no records.
pub(super) async fn find_table(
    file: &TextFile,
    options: &ReadOptions,
    into: Option<&Destination>,
) -> Result<Option<Table>> {
    let (mut window, sheet) = table_text(file, options).await?;
    let (line, separator) = skip_preamble(&mut window, options).await?;
    let (mut bytes, longest) =
        (window.block_bytes().min(LARGEST_FIRST_LOOK_BYTES), longest_record(file));
    loop {
        let (text, has_more) = window.peek(bytes).await?;
        let end = if has_more { last_line_end(text.as_bytes()).unwrap_or(0) } else { text.len() };
        let (text, separator) = (&text[..end], separator.as_deref());
        let head = Head { text, start: Cursor { offset: 0, line }, has_more, separator, sheet };
        if has_more && bytes < longest && !layout::is_enough(&head, options) {
            bytes = longest.min(4 * bytes);
            continue;
        }
        let Some(layout) = layout::detect(&head, options, into) else {
            return if has_more { Err(too_long(file, Some(line))) } else { Ok(None) };
        };
        let checked = check_zero_bytes(file, text, head.start, &layout.dialect.before(has_more));
        window.advance(layout.start.offset);
        return Ok(Some(Table { layout, rows: checked.map(|()| window) }));
    }
}

/// Moves past Excel's `sep=` line and those of skipRows. Gives the next line's number, and the
/// separator if that or an option names it.
async fn skip_preamble(
    window: &mut Window,
    options: &ReadOptions,
) -> Result<(usize, Option<String>)> {
    const LONGER_THAN_SEP_LINE: usize = 64;
    let (start, _) = window.peek(LONGER_THAN_SEP_LINE).await?;
    let first_line = start.split(['\n', '\r']).next().unwrap_or_default().trim_matches('"');
    let named = first_line.strip_prefix("sep=").filter(|mark| mark.chars().count() == 1);
    let skipped = options.skip_rows.unwrap_or(0).max(usize::from(named.is_some()));
    let (separator, mut line) = (options.separator.clone().or(named.map(str::to_owned)), 1);
    while line <= skipped {
        let block = window.peek_block(|text| last_line_end(text.as_bytes())).await?;
        let Block { text, has_more } = block.ok_or_else(|| too_long(&window.file, Some(line)))?;
        let mut at = Cursor { offset: 0, line };
        while at.line <= skipped && at.offset < text.len() {
            at.skip_line(&text);
        }
        window.advance(at.offset);
        line = at.line;
        if !has_more {
            break;
        }
    }
    Ok((line, separator))
}
