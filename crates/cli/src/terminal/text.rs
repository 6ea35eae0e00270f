//! Makes text safe to show, and fits it to a number of cells.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Whether a character drives the terminal, or reorders the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with control characters spelled out.
pub fn printable(text: &str) -> String {
    let spell = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() };
    if text.contains(is_unsafe) { text.chars().map(spell).collect() } else { text.to_owned() }
}

/// For a format that is meant for programs. It keeps its lines and tabs, and JSON stays JSON.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    let is_spelled = |c: char| is_unsafe(c) && c != '\n' && c != '\t';
    let spell = |c: char| if is_spelled(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    if text.contains(is_spelled) { text.chars().map(spell).collect() } else { text.into() }
}

/// The longest start of `text` that fits.
fn fitting(text: &str, width: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|(_, c)| {
        // This selector makes the character before it an emoji, which is a cell wider.
        used += if *c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used > width
    });
    over.map_or(text, |(end, _)| &text[..end])
}

/// With an ellipsis for whatever does not fit.
pub fn cut(text: &str, width: usize) -> String {
    match text.width() <= width {
        true => text.to_owned(),
        false => format!("{}…", fitting(text, width.saturating_sub(1))),
    }
}

pub fn padded(text: &str, width: usize, to_right: bool) -> String {
    let padding = " ".repeat(width.saturating_sub(text.width()));
    if to_right { padding + text } else { text.to_owned() + &padding }
}

/// Breaks a line after a space or a comma where it can. There is always at least one line.
pub fn wrap(mut text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    loop {
        let start = fitting(text, width);
        let end = match start.rfind([' ', ',']) {
            _ if start.len() == text.len() => text.len(),
            _ if text[start.len()..].starts_with(' ') => start.len() + 1,
            Some(gap) if gap >= start.len() / 2 => gap + 1,
            _ => start.len().max(text.chars().next().map_or(0, char::len_utf8)),
        };
        let line;
        (line, text) = text.split_at(end);
        lines.push(line.trim_end_matches(' ').to_owned());
        if text.is_empty() {
            return lines;
        }
    }
}
