//! The `limno` command. It parses the arguments, runs scripts, the interactive shell or a tool such
//! as `inspect`, and prints or exports the results.
//!
//! It is a library so that the Python package can carry the command too. None of it is API.

#![doc(hidden)]

mod args;
mod failure;
mod inspect;
mod logging;
mod output;
mod query;
mod runner;
mod script;
mod shell;
mod spark_flags;
mod state;
mod terminal;
mod termination;
mod tokens;

use std::ffi::OsString;
use std::io::IsTerminal;

use args::{Args, Script, Tool};
use failure::{Failure, report};
use runner::Runner;

pub use args::size;
pub use inspect::table_name;
pub use output::{Column, unique_names};

/// The engine turns a library's panic into an error, so it must not be printed twice.
pub fn silence_panics() {
    if std::env::var_os("LIMNO_PANICS").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
}

/// Runs a command line, and gives its exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    silence_panics();
    let (args, scripts) = match args::parse(arguments) {
        Ok(parsed) => parsed,
        Err(usage) if usage.use_stderr() => {
            report(usage.to_string().trim_end());
            return 2;
        }
        Err(help) => {
            _ = help.print();
            return 0;
        }
    };
    let (status, message) = match run(args, scripts) {
        Ok(()) | Err(Failure::ClosedPipe) => (0, None),
        Err(Failure::Statement(message)) => (1, Some(message)),
        Err(Failure::Usage(message)) => (2, Some(message)),
        Err(Failure::Interrupted(outcome)) => {
            (130, outcome.map(|text| format!("interrupted. {text}")))
        }
        Err(Failure::Terminated(outcome)) => {
            (termination::STATUS, outcome.map(|text| format!("terminated. {text}")))
        }
    };
    message.inspect(|message| report(format_args!("error: {message}")));
    status
}

fn run(mut args: Args, scripts: Vec<Script>) -> Result<(), Failure> {
    logging::start()?;
    match args.tool.take() {
        None => run_sql(args, scripts),
        Some(Tool::Completions { shell }) => terminal::show(args::completions(shell)),
        Some(Tool::Inspect { table, format }) => {
            let mut runner = Runner::new(args, false)?;
            let result = runner.enter().and_then(|()| inspect::run(&mut runner, &table, format));
            runner.finish(result)
        }
    }
}

fn run_sql(mut args: Args, mut scripts: Vec<Script>) -> Result<(), Failure> {
    let is_shell = scripts.is_empty() && !args.check && std::io::stdin().is_terminal();
    if scripts.is_empty() && !is_shell {
        scripts.push(Script::File("-".into()));
    }
    let output = args.output.as_ref().and_then(|path| path.canonicalize().ok());
    if output.is_some()
        && scripts.iter().any(
            |script| matches!(script, Script::File(path) if path.canonicalize().ok() == output),
        )
    {
        return Err(Failure::Usage("-o would overwrite a script. Choose another file".into()));
    }
    if args.check {
        // A scheduler may add the flag to a whole command line, and nothing must be written.
        (args.output, args.format, args.escape_formulas) = (None, None, false);
        let mut runner = Runner::new(args, false)?;
        let result = runner.check_scripts(scripts);
        return runner.finish(result);
    }
    let mut editor = is_shell.then(shell::editor).transpose()?;
    let mut runner = Runner::new(args, is_shell)?;
    let result = runner.enter().and_then(|()| match &mut editor {
        Some(editor) => shell::run(&mut runner, editor),
        None => runner.run_scripts(scripts),
    });
    runner.finish(result)
}
