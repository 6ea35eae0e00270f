//! How much memory this process may take, and how many threads that is enough for.

use std::sync::{LazyLock, OnceLock};

use rlimit::Resource;
use sysinfo::{
    MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System, get_current_pid,
};
use tokio::runtime::Builder;

/// What a thread's readers, writers and batches take, whatever the operators spill.
const THREAD_BYTES: usize = 128 << 20;
/// Plans and expressions are walked by recursion. Only the pages that are used are ever mapped.
const STACK_BYTES: usize = 256 << 20;
const SMALLEST_STACK_BYTES: usize = 32 << 20;
/// Under `ulimit -v`, each thread that waits for a disk would take a stack's worth of addresses.
const FEW_WAITING_THREADS: usize = 2;

static THREADS: OnceLock<usize> = OnceLock::new();

/// Three quarters of the container's memory, or else of the machine's.
pub fn default_memory_limit() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        let memory = memory_bytes().and_then(|bytes| usize::try_from(bytes).ok());
        // The program, stacks and gaps in the heap take addresses too.
        let addressable = address_limit().map(|bytes| bytes / 2);
        memory.into_iter().chain(addressable).min().unwrap_or(usize::MAX) / 4 * 3
    });
    *LIMIT
}

fn memory_bytes() -> Option<u64> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let (mut system, this) = (System::new_with_specifics(wanted).ok()?, get_current_pid().ok()?);
    let nothing_more = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[this]), false, nothing_more);
    let container = system.process(this).and_then(|process| process.cgroup_limits());
    Some(container.map_or(system.total_memory(), |limits| limits.total_memory))
}

/// That of `ulimit -v`.
fn address_limit() -> Option<usize> {
    let bytes = Resource::AS.get_soft().ok().filter(|bytes| *bytes != rlimit::INFINITY)?;
    usize::try_from(bytes).ok()
}

/// How many threads work at once: one for each core, if there is memory for that.
pub fn threads() -> usize {
    *THREADS.get_or_init(|| threads_within(default_memory_limit()))
}

/// For a process that has another limit than the default. It must come before any other work.
pub fn fit_threads_to(memory_limit: usize) {
    THREADS.get_or_init(|| threads_within(memory_limit));
}

fn threads_within(memory_limit: usize) -> usize {
    cores().min((memory_limit / THREAD_BYTES).max(2))
}

fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Sets up the threads that run statements.
pub fn workers() -> Builder {
    let mut workers = Builder::new_multi_thread();
    if threads() < cores() {
        workers.worker_threads(threads());
    }
    match address_limit() {
        Some(addresses) => {
            let stack = addresses / 8 / (threads() + FEW_WAITING_THREADS);
            workers.max_blocking_threads(FEW_WAITING_THREADS);
            workers.thread_stack_size(stack.clamp(SMALLEST_STACK_BYTES, STACK_BYTES))
        }
        None => workers.thread_stack_size(STACK_BYTES),
    };
    workers
}
