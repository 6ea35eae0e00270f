//! The interactive shell.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::args::Script;
use crate::failure::{Failure, report};
use crate::runner::Runner;
use crate::script::is_complete;

fn no_terminal(cause: ReadlineError) -> Failure {
    Failure::Usage(format!("cannot use the terminal: {cause}"))
}

/// Call it before making the runner: the editor takes over Ctrl-C from any earlier handler.
pub fn editor() -> Result<DefaultEditor, Failure> {
    DefaultEditor::new().map_err(no_terminal)
}

pub fn run(runner: &mut Runner, editor: &mut DefaultEditor) -> Result<(), Failure> {
    if !runner.quiet {
        report(concat!(
            "limno ",
            env!("CARGO_PKG_VERSION"),
            ". End a statement with a semicolon. Ctrl-D leaves."
        ));
    }
    let mut typed = String::new();
    loop {
        match editor.readline(if typed.is_empty() { "limno> " } else { "    -> " }) {
            Ok(line) => typed += &(line + "\n"),
            Err(ReadlineError::Interrupted) => typed.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(no_terminal(cause)),
        }
        if ["exit", "quit"].contains(&typed.trim().trim_end_matches(';').to_lowercase().as_str()) {
            return Ok(());
        }
        if is_complete(&typed) {
            let script = std::mem::take(&mut typed);
            _ = editor.add_history_entry(script.trim_end());
            match runner.run_scripts(vec![Script::Text(script)]) {
                Err(Failure::Statement(message)) => report(format_args!("error: {message}")),
                Err(Failure::Interrupted(None)) => report("cancelled"),
                Err(Failure::Interrupted(Some(outcome))) => {
                    report(format_args!("cancelled. {outcome}"))
                }
                other => other?,
            }
        }
    }
}
