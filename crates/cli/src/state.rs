//! The session, and what is printed for each of its statements.

use std::path::Path;

use limno::console::{Monitor, Script, Variables, counts, written};
use limno::{Session, Stats};
use tokio::sync::watch;

use crate::failure::{Failure, report};
use crate::output::{Printer, changed_rows};
use crate::shell::footer;
use crate::terminal::{Progress, duration, printable};
use crate::termination::StagedFiles;

pub struct State {
    pub session: Session,
    pub printer: Printer,
    /// The one to go back to, while `.output` sends results to a file.
    pub usual_printer: Option<Printer>,
    pub staged_files: StagedFiles,
    pub monitor: Monitor,
    pub progress: Progress,
    pub has_footer: bool,
    pub variables: Variables,
    /// For the prompt, which cannot wait for a cancelled statement to let go of the session.
    pub database: watch::Sender<String>,
    pub stats: bool,
    pub quiet: bool,
}

/// Lets go of a statement's tables and their temporary files, however it ends.
struct Following(Monitor);

impl Drop for Following {
    fn drop(&mut self) {
        self.0.forget();
    }
}

impl State {
    pub async fn run(&mut self, script: &Script) -> Result<(), Failure> {
        for statement in script.statements() {
            let statement = statement?;
            self.monitor.forget();
            let _following = Following(self.monitor.clone());
            self.progress.start();
            let mut output = self.session.execute(&statement).await?;
            self.variables.follow(&statement);
            self.database.send_replace(self.session.database());
            let failure = output.take_failure();
            let (rows, changed) = match self.printer.leaves_out(&output) {
                true => (None, changed_rows(&mut output).await?),
                false => (self.printer.print(&mut output).await?, Vec::new()),
            };
            self.progress.stop();
            for warning in output.warnings() {
                report(format_args!("warning: {warning}"));
            }
            for note in output.notes().iter().filter(|_| !self.quiet) {
                report(format_args!("note: {note}"));
            }
            let stats = output.stats();
            let written = written(&statement, &output).map(|words| printable(&words));
            if let Some(written) = written.as_ref().filter(|_| !self.quiet && !self.has_footer) {
                let parts = [&[written.clone(), duration(stats.elapsed)], &changed[..]].concat();
                report(format_args!("done: {}", parts.join(", ")));
            }
            if self.stats {
                report(stats_line(stats));
            }
            if self.has_footer {
                let rows = rows.filter(|_| !output.is_count());
                let written = written.map(|written| [vec![written], changed].concat().join(", "));
                report(footer(written, rows, stats, &self.monitor).await);
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Sends results to a file from now on, or with no path back to where they went at the start.
    pub fn redirect(&mut self, path: Option<&Path>) -> Result<(), Failure> {
        let usual = self.usual_printer.as_ref().unwrap_or(&self.printer);
        let next = path.map(|path| usual.for_file(path)).transpose()?;
        if let Some(usual) = self.usual_printer.take() {
            let mut ended = std::mem::replace(&mut self.printer, usual);
            match ended.has_printed() {
                true => ended.close()?,
                false => report("note: no statement gave a result, so the file was not written"),
            }
        }
        if let Some(next) = next {
            self.staged_files.add(next.staged_path());
            self.usual_printer = Some(std::mem::replace(&mut self.printer, next));
        }
        Ok(())
    }
}

fn stats_line(stats: Stats) -> String {
    let counts = counts(&stats).map(|(name, count)| format!("\"{name}\":{count}")).join(",");
    format!("{{{counts},\"elapsed_ms\":{}}}", stats.elapsed.as_millis())
}
