//! Runs the engine on threads of its own, while the caller waits without the GIL.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::errors::{OperationalError, bug};

/// How often a waiting thread lets Python handle its signals.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Other libraries wait at exit for their threads, which may be waiting for rows.
pub static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Work under way. Dropping it cancels the work.
pub struct Job<T> {
    task: JoinHandle<()>,
    result: Receiver<T>,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl Future<Output = T> + Send + 'static) -> PyResult<Self> {
        let (sender, result) = mpsc::channel();
        Ok(Self { task: runtime()?.spawn(async move { _ = sender.send(work.await) }), result })
    }

    /// Ends early if a signal's handler raises, as that of Ctrl-C does.
    pub fn wait(&mut self, py: Python<'_>) -> PyResult<T> {
        loop {
            let result = &mut self.result;
            match py.detach(move || result.recv_timeout(SIGNAL_CHECK)) {
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                done => return done.map_err(|_| bug("a task ended with no result")),
            }
        }
    }

    /// For a thread that Python did not start, which must not ask for the GIL.
    pub fn wait_outside(self) -> PyResult<T> {
        loop {
            match self.result.recv_timeout(SIGNAL_CHECK) {
                Err(RecvTimeoutError::Timeout) if !IS_EXITING.load(Relaxed) => {}
                done => return done.map_err(|_| bug("a task ended with no result")),
            }
        }
    }

    /// Gives the work some time to remove its files.
    pub fn cancel(mut self, py: Python<'_>, patience: Duration) {
        self.task.abort();
        let result = &mut self.result;
        _ = py.detach(move || result.recv_timeout(patience));
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A fork has none of its parent's threads, so each process starts its own.
fn runtime() -> PyResult<&'static Runtime> {
    static STARTED: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let (mut started, process) =
        (STARTED.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, runtime)) = started.filter(|(owner, _)| *owner == process) {
        return Ok(runtime);
    }
    let runtime = limno_storage::workers().build();
    let runtime = runtime
        .map_err(|cause| OperationalError::new_err(format!("cannot start threads: {cause}")))?;
    Ok(started.insert((process, Box::leak(Box::new(runtime)))).1)
}
