//! The `limno` command.

mod args;
mod failure;
mod output;
mod runner;
mod script;
mod shell;

use std::io::IsTerminal;
use std::process::ExitCode;

use args::{Args, Script};
use failure::{Failure, report};
use runner::Runner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // The engine turns a library's panic into an error, so it must not be printed twice.
    if std::env::var_os("LIMNO_PANICS").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let (args, scripts) = match args::parse() {
        Ok(parsed) => parsed,
        Err(usage) => {
            _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    let (status, message) = match run(args, scripts) {
        Ok(()) | Err(Failure::ClosedPipe) => (0, None),
        Err(Failure::Statement(message)) => (1, Some(message)),
        Err(Failure::Usage(message)) => (2, Some(message)),
        Err(Failure::Interrupted) => (130, None),
    };
    message.inspect(|message| report(format_args!("error: {message}")));
    ExitCode::from(status)
}

fn run(args: Args, mut scripts: Vec<Script>) -> Result<(), Failure> {
    let is_shell = scripts.is_empty() && std::io::stdin().is_terminal();
    if scripts.is_empty() && !is_shell {
        scripts.push(Script::File("-".into()));
    }
    let mut runner = Runner::new(args)?;
    let result = if is_shell { shell::run(&mut runner) } else { runner.run_scripts(scripts) };
    runner.finish(result)
}
