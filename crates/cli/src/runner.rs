//! Runs scripts on worker threads, while the main thread waits for them or for Ctrl-C.

use std::sync::Arc;
use std::time::Duration;

use limno::{Gate, Interrupted, Options, Session, Statement, Stats};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Mutex;

use crate::args::{Args, Script};
use crate::failure::{Failure, report};
use crate::output::Printer;
use crate::script::{read, substitute};

/// Plans and expressions are walked by recursion. Only the pages that are used are ever mapped.
const STACK_BYTES: usize = 256 << 20;
/// How long cancelled work gets to remove its spill files, and a write its data files.
const CLEAN_UP: Duration = Duration::from_millis(500);

const WRITE_CLEAN_UP: Duration = Duration::from_secs(20);

pub struct Runner {
    workers: Runtime,
    /// Has a runtime of its own, so that busy workers cannot delay it.
    interrupts: (Runtime, Signal),
    state: Arc<Mutex<State>>,
    gate: Gate,
    pub quiet: bool,
}

struct State {
    session: Session,
    printer: Printer,
    variables: Vec<(String, String)>,
    stats: bool,
}

impl Runner {
    pub fn new(args: Args) -> Result<Self, Failure> {
        let cannot_start = |cause| Failure::Statement(format!("cannot start: {cause}"));
        let watcher = Builder::new_current_thread().enable_io().build().map_err(cannot_start)?;
        let ctrl_c =
            watcher.block_on(async { signal(SignalKind::interrupt()) }).map_err(cannot_start)?;
        let workers = Builder::new_multi_thread()
            .thread_stack_size(STACK_BYTES)
            .build()
            .map_err(cannot_start)?;
        let mut options = Options::default();
        options.memory_limit = args.memory_limit;
        options.warehouse = Some(args.warehouse.clone());
        options.metastore = args.metastore.clone();
        let mut session = Session::new(options)?;
        for (key, value) in &args.set {
            session.set(key, value.trim()).map_err(|error| Failure::Usage(error.to_string()))?;
        }
        let gate = session.gate();
        let state = State {
            session,
            printer: Printer::new(&args)?,
            variables: args.define,
            stats: args.stats,
        };
        Ok(Self {
            workers,
            interrupts: (watcher, ctrl_c),
            state: Arc::new(Mutex::new(state)),
            gate,
            quiet: args.quiet,
        })
    }

    /// Every script is read before the first runs, so that a wrong path costs nothing.
    pub fn run_scripts(&mut self, scripts: Vec<Script>) -> Result<(), Failure> {
        self.interruptibly(|state| async move {
            let texts = scripts.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
            let mut state = state.lock().await;
            for text in texts {
                state.run(&text).await?;
            }
            Ok(())
        })
    }

    pub fn finish(self, result: Result<(), Failure>) -> Result<(), Failure> {
        if result.is_err() {
            let was_writing = matches!(result, Err(Failure::Interrupted(Some(_))));
            self.workers.shutdown_timeout(if was_writing { WRITE_CLEAN_UP } else { CLEAN_UP });
            return result;
        }
        let closed = self.state.blocking_lock().printer.close();
        self.workers.shutdown_background();
        closed
    }

    fn interruptibly<F>(&mut self, job: impl FnOnce(Arc<Mutex<State>>) -> F) -> Result<(), Failure>
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        // An interrupted statement holds the state until it has stopped, and must not commit.
        let (state, gate, work) = (self.state.clone(), self.gate.clone(), job(self.state.clone()));
        let mut task = self.workers.spawn(async move {
            drop(state.lock().await);
            gate.open();
            work.await
        });
        let (watcher, ctrl_c) = &mut self.interrupts;
        watcher.block_on(async {
            tokio::select! {
                result = &mut task => result.unwrap_or_else(|cause| {
                    Err(Failure::Statement(format!("internal error: {cause}. This is a bug in limno; please report it")))
                }),
                _ = ctrl_c.recv() => {
                    let stage = self.gate.close();
                    task.abort();
                    Err(Failure::Interrupted(outcome(stage)))
                }
            }
        })
    }
}

impl State {
    async fn run(&mut self, script: &str) -> Result<(), Failure> {
        for statement in Statement::parse(&substitute(script, &self.variables)?) {
            let mut output = self.session.execute(&statement?).await?;
            self.printer.print(&mut output).await?;
            if self.stats {
                report(stats_line(output.stats()));
            }
        }
        Ok(())
    }
}

fn outcome(stage: Interrupted) -> Option<&'static str> {
    Some(match stage {
        Interrupted::NotWriting => return None,
        Interrupted::BeforeCommit => "The table is as it was before the statement",
        Interrupted::DuringCommit => "The commit had begun: see DESCRIBE HISTORY for its outcome",
    })
}

fn stats_line(stats: Stats) -> String {
    let counts = [
        ("data_files_read", stats.data_files_read),
        ("data_bytes_read", stats.data_bytes_read),
        ("log_files_read", stats.log_files_read),
        ("directories_listed", stats.directories_listed),
        ("metastore_calls", stats.metastore_calls),
        ("elapsed_ms", stats.elapsed.as_millis() as u64),
    ];
    format!("{{{}}}", counts.map(|(name, count)| format!("\"{name}\":{count}")).join(","))
}
