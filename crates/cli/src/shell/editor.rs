//! The line editor, and how it treats SQL.

use std::borrow::Cow;
use std::io;

use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Helper};

use super::catalog::Catalog;
use super::complete::complete;
use super::input::is_ready;
use super::keywords::is_keyword;
use crate::failure::Failure;
use crate::terminal::{Ink, Screen};
use crate::tokens::{Kind, tokens};

const HISTORY_ENTRIES: usize = 5000;
/// Longer text is not drawn again at every key, which would make a paste crawl.
const REPAINTED_BYTES: usize = 2000;

pub type Editor = rustyline::Editor<SqlHelper, FileHistory>;

pub struct SqlHelper(pub Catalog);

/// Call it before making the runner: the editor takes over Ctrl-C from any earlier handler.
pub fn editor() -> Result<Editor, Failure> {
    let has_color = Screen::of(io::stdout()).has_color;
    let config = Config::builder()
        .color_mode(if has_color { ColorMode::Enabled } else { ColorMode::Disabled })
        .completion_type(CompletionType::List)
        .history_ignore_space(true)
        .max_history_size(HISTORY_ENTRIES);
    config.and_then(|config| Editor::with_config(config.build())).map_err(no_terminal)
}

pub fn no_terminal(cause: ReadlineError) -> Failure {
    Failure::Usage(format!("cannot use the terminal: {cause}"))
}

impl Helper for SqlHelper {}

impl Hinter for SqlHelper {
    type Hint = String;
}

impl Validator for SqlHelper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match is_ready(context.input()) {
            true => ValidationResult::Valid(None),
            false => ValidationResult::Incomplete,
        })
    }
}

impl Completer for SqlHelper {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(complete(line, cursor, &self.0))
    }
}

impl Highlighter for SqlHelper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let screen = Screen::of(io::stdout());
        let painted = tokens(line).into_iter().map(|token| {
            let is_field = line[..token.start].ends_with('.');
            let ink = match token.kind {
                Kind::Word if !is_field && is_keyword(token.text) => Ink::Cyan,
                Kind::Text => Ink::Green,
                Kind::QuotedName => Ink::Yellow,
                Kind::Number => Ink::Magenta,
                Kind::Comment => Ink::Faint,
                _ => Ink::Plain,
            };
            screen.paint(ink, token.text)
        });
        painted.collect()
    }

    fn highlight_prompt<'b, 's: 'b, 'p: 'b>(&'s self, prompt: &'p str, _: bool) -> Cow<'b, str> {
        Screen::of(io::stdout()).paint(Ink::Bold, prompt).into()
    }

    /// Any edit can change the colour of what is around it.
    fn highlight_char(&self, line: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor && line.len() <= REPAINTED_BYTES
    }
}
