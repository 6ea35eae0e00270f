//! `limno inspect`: the state of a table, from its metadata.

mod advice;
mod census;
mod days;
mod partitions;
mod report;
mod screen;

use std::io;

use self::report::Report;
use crate::failure::Failure;
use crate::runner::Runner;
use crate::terminal::{Screen, printable, show, without_controls};
use crate::tokens::is_one_name;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum ReportFormat {
    Table,
    Json,
}

pub fn run(runner: &mut Runner, table: &str, format: ReportFormat) -> Result<(), Failure> {
    let table = table_name(table).map_err(Failure::Usage)?;
    let report = runner.interruptibly(|mut state| async move {
        state.progress.start();
        Report::of(&mut state, table).await
    })?;
    match format {
        ReportFormat::Table => show(screen::draw(&report, Screen::of(io::stdout()))),
        ReportFormat::Json => {
            let json = serde_json::to_string(&report).map_err(io::Error::other)?;
            show(format!("{}\n", without_controls(&json)))
        }
    }
}

/// How SQL names the table that an argument stands for. A bare path is a Delta table.
pub fn table_name(given: &str) -> Result<String, String> {
    if is_one_name(given) {
        return Ok(given.to_owned());
    }
    if given.starts_with(['.', '/']) || (given.contains('/') && !given.contains('`')) {
        return Ok(format!("delta.`{}`", given.replace('`', "``")));
    }
    Err(format!(
        "'{}' does not name a table. Give a name, a path such as ./events, or format.`path`",
        printable(given)
    ))
}
