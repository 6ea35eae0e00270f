//! Requests run on threads of their own. A busy query then cannot starve one into a time-out, the
//! caller's runtime needs no sockets or timers, and a destructor can wait for one.

use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::parallel::AbortOnDrop;
use crate::{Error, ErrorKind, Result, threads};

pub(super) const TIMEOUT_VARIABLE: &str = "LIMNO_STORAGE_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u32 = 60;
/// Each holds a socket, and callers that nest their parallel work multiply their calls.
const MOST_CALLS: usize = 64;
/// Files that nothing refers to are not worth a longer wait.
const CLEAN_UP: Duration = Duration::from_secs(10);

static TIMEOUT_SECONDS: LazyLock<Option<u32>> = LazyLock::new(|| {
    let given = super::config::variable(TIMEOUT_VARIABLE);
    given.map_or(Some(DEFAULT_TIMEOUT_SECONDS), |text| text.parse().ok().filter(|&n| n > 0))
});

/// How long one request may take.
pub(super) fn timeout() -> Duration {
    Duration::from_secs(TIMEOUT_SECONDS.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into())
}

/// Starts a call at once. Dropping the future cancels it.
pub(super) fn start<T: Send + 'static>(
    call: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send + 'static {
    static TURNS: Semaphore = Semaphore::const_new(MOST_CALLS);
    let task = runtime().map(|runtime| {
        AbortOnDrop(runtime.spawn(async {
            let _turn = TURNS.acquire().await;
            call.await
        }))
    });
    async { (&mut task?.0).await.map_err(Error::internal)? }
}

/// Blocks the thread while some cleaning up runs, but not for long.
pub(crate) fn clean_up(work: impl Future<Output = Result<()>> + Send + 'static) {
    let (done, finished) = mpsc::channel();
    in_background(async move { _ = done.send(work.await) });
    _ = finished.recv_timeout(CLEAN_UP.min(timeout()));
}

pub(super) fn in_background(work: impl Future<Output = ()> + Send + 'static) {
    _ = runtime().map(|runtime| runtime.spawn(work));
}

fn runtime() -> Result<&'static Runtime> {
    // A fork copies the runtime without its threads, so a call would wait for ever.
    static OWNER: LazyLock<u32> = LazyLock::new(std::process::id);
    if *OWNER != std::process::id() {
        let message = "this process is a fork of one that has used remote storage, and cannot use \
                       it. Start the process with spawn or forkserver";
        return Err(Error::new(ErrorKind::System, message));
    }
    static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
        if TIMEOUT_SECONDS.is_none() {
            let message =
                format!("{TIMEOUT_VARIABLE} must be a whole number of seconds, such as 60");
            return Err(Error::new(ErrorKind::System, message));
        }
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(threads().min(8)).thread_name("network").enable_all();
        builder.build().map_err(|cause| {
            Error::new(ErrorKind::System, format!("cannot start the network threads: {cause}"))
        })
    });
    RUNTIME.as_ref().map_err(Error::clone)
}
