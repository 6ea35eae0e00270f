//! Runs scripts on worker threads, while the main thread waits for them or for a signal.

use std::sync::Arc;
use std::time::Duration;

use limno::console::Variables;
use limno::{Gate, Options, Session};
use limno_storage::{default_memory_limit, fit_threads_to, workers};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use crate::args::{Args, Script};
use crate::failure::Failure;
use crate::output::Printer;
use crate::query;
use crate::script::prepare;
use crate::state::State;
use crate::terminal::Progress;
use crate::termination::{Idleness, StagedFiles};
use crate::tokens::is_one_name;

/// With a limit of this much, memory that is freed need not go back to the system at once.
const AMPLE_BYTES: usize = 4 << 30;

/// How long cancelled work gets to end, and a write to remove its data files.
const CLEAN_UP: Duration = Duration::from_millis(500);
const WRITE_CLEAN_UP: Duration = Duration::from_secs(20);

pub struct Runner {
    workers: Runtime,
    /// Has a runtime of its own, so that busy workers cannot delay it.
    interrupts: (Runtime, Signal),
    termination: Signal,
    idleness: Idleness,
    staged_files: StagedFiles,
    /// That of `--database`.
    first_database: Option<String>,
    pub database: watch::Receiver<String>,
    state: Arc<Mutex<State>>,
    gate: Gate,
    progress: Progress,
    pub quiet: bool,
}

impl Runner {
    pub fn new(args: Args, is_shell: bool) -> Result<Self, Failure> {
        let memory_limit = args.memory_limit.unwrap_or_else(default_memory_limit);
        fit_threads_to(memory_limit);
        if memory_limit >= AMPLE_BYTES {
            limno_allocator::keep_freed_memory();
        }
        let cannot_start = |cause| Failure::Statement(format!("cannot start: {cause}"));
        let watcher = Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        let watch = |kind| watcher.block_on(async { signal(kind) }).map_err(cannot_start);
        let ctrl_c = watch(SignalKind::interrupt())?;
        let termination = watch(SignalKind::terminate())?;
        let mut workers = workers();
        if is_shell {
            workers.enable_time();
        }
        let workers = workers.build().map_err(cannot_start)?;
        let mut options = Options::default();
        options.memory_limit = args.memory_limit;
        options.warehouse = Some(args.warehouse.clone());
        options.metastore = args.metastore.clone();
        let mut session = Session::new(options)?;
        if let Some(url) = &args.cluster {
            use_cluster(&mut session, url)?;
        }
        // So that `SET name` shows a variable too. One that the session refuses is still a variable.
        for (name, value) in args.define.iter().filter(|(name, _)| !name.contains('.')) {
            _ = session.set(name, value);
        }
        for (key, value) in &args.set {
            session.set(key, value).map_err(|error| Failure::Usage(error.to_string()))?;
        }
        let variables =
            Variables::new(&args.define, &args.set, |name| format!("Pass -d {name}=VALUE"));
        let (database_sender, database) = watch::channel(session.database());
        let (gate, monitor) = (session.gate(), session.monitor());
        let progress = Progress::new(monitor.clone(), args.quiet);
        let printer = Printer::new(&args, progress.clone())?;
        let (idleness, staged_files) = (Idleness::default(), StagedFiles::default());
        staged_files.add(printer.staged_path());
        if is_shell {
            idleness.end_on_sigterm(staged_files.clone()).map_err(cannot_start)?;
        }
        let state = State {
            session,
            printer,
            usual_printer: None,
            staged_files: staged_files.clone(),
            monitor,
            progress: progress.clone(),
            has_footer: is_shell && !args.quiet,
            variables,
            database: database_sender,
            stats: args.stats,
            quiet: args.quiet,
        };
        Ok(Self {
            workers,
            interrupts: (watcher, ctrl_c),
            termination,
            idleness,
            staged_files,
            first_database: args.database,
            database,
            state: Arc::new(Mutex::new(state)),
            gate,
            progress,
            quiet: args.quiet,
        })
    }

    /// Goes into the database of `--database`.
    pub fn enter(&mut self) -> Result<(), Failure> {
        let Some(name) = self.first_database.take() else { return Ok(()) };
        let name = if is_one_name(&name) { name } else { limno_types::quote_always(&name) };
        self.interruptibly(|mut state| async move {
            query::rows(&mut state.session, &format!("USE {name}")).await?;
            state.database.send_replace(state.session.database());
            Ok(())
        })
    }

    pub fn check_scripts(&mut self, scripts: Vec<Script>) -> Result<(), Failure> {
        self.interruptibly(|state| async move {
            prepare(scripts, &state.variables)?.into_iter().try_for_each(|script| script.map(drop))
        })
    }

    pub fn run_scripts(&mut self, scripts: Vec<Script>) -> Result<(), Failure> {
        self.interruptibly(|mut state| async move {
            for script in prepare(scripts, &state.variables)? {
                state.run(&script?).await?;
            }
            if state.printer.has_lost_reader { Err(Failure::ClosedPipe) } else { Ok(()) }
        })
    }

    /// For work at the shell's prompt, where Ctrl-C is a key and not a signal.
    pub fn share(&self) -> (Handle, Arc<Mutex<State>>) {
        (self.workers.handle().clone(), self.state.clone())
    }

    pub fn finish(mut self, result: Result<(), Failure>) -> Result<(), Failure> {
        let result = result.and_then(|()| {
            self.interruptibly(|mut state| async move {
                state.redirect(None)?;
                state.printer.close()
            })
        });
        if result.is_ok() {
            // The workers end with the process. Shutting them down detaches threads as they exit,
            // which can crash in glibc.
            std::mem::forget(self.workers);
            return result;
        }
        self.staged_files.remove();
        let was_writing =
            matches!(result, Err(Failure::Interrupted(Some(_)) | Failure::Terminated(Some(_))));
        self.workers.shutdown_timeout(if was_writing { WRITE_CLEAN_UP } else { CLEAN_UP });
        result
    }

    pub fn interruptibly<T, F>(
        &mut self,
        job: impl FnOnce(OwnedMutexGuard<State>) -> F + Send + 'static,
    ) -> Result<T, Failure>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        // An interrupted statement holds the state until it has stopped, and must not commit.
        let (state, gate) = (self.state.clone(), self.gate.clone());
        let mut task = self.workers.spawn(async move {
            let state = state.lock_owned().await;
            gate.open();
            job(state).await
        });
        let (watcher, ctrl_c) = &mut self.interrupts;
        self.idleness.set(false);
        let running = task.abort_handle();
        let stop = || {
            let stage = self.gate.close();
            running.abort();
            stage.outcome()
        };
        let result = watcher.block_on(async {
            tokio::select! {
                result = &mut task => result.unwrap_or_else(|cause| {
                    Err(Failure::Statement(format!("internal error: {cause}. This is a bug in limno; please report it")))
                }),
                never = self.progress.animate() => match never {},
                _ = ctrl_c.recv() => Err(Failure::Interrupted(stop())),
                _ = self.termination.recv() => Err(Failure::Terminated(stop())),
            }
        });
        self.progress.stop();
        self.idleness.set(!matches!(result, Err(Failure::Terminated(_))));
        result
    }
}

#[cfg(feature = "cluster")]
fn use_cluster(session: &mut Session, url: &str) -> Result<(), Failure> {
    let address = url.parse().map_err(|form| Failure::Usage(format!("--cluster: {form}")))?;
    session.use_cluster(limno_cluster::connect(address));
    Ok(())
}

#[cfg(not(feature = "cluster"))]
fn use_cluster(_: &mut Session, _: &str) -> Result<(), Failure> {
    Err(Failure::Usage(
        "this limno was built without cluster support. In a checkout, get one that has it with `cargo install --locked --path crates/cli --features cluster`".into(),
    ))
}
