//! Runs a script that spills everything, onto a disk that fills up.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use limno::{Error, Options, Session};
use limno_storage::faults::{Fault, SPILL_FILES, intercept};

use crate::db::{Answer, Db, run, workers};

/// Other tests spill meanwhile, on threads with other names.
const THREAD_NAME: &str = "full disk";

/// Only one judge at a time is asked about spill files.
static TURN: Mutex<()> = Mutex::new(());

/// The disk takes `room` writes, and refuses the rest. Also gives the number that were tried.
pub fn with_full_disk(db: &Db, script: &str, room: usize) -> (Result<Answer, Error>, usize) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let writes = Arc::new(AtomicUsize::new(0));
    let tried = writes.clone();
    let _watch = intercept(SPILL_FILES.as_ref(), move |_, _| {
        let is_ours = std::thread::current().name() == Some(THREAD_NAME);
        (is_ours && tried.fetch_add(1, Relaxed) >= room).then_some(Fault::Refused)
    });
    let (mut options, script) = (Options::default(), script.to_owned());
    (options.warehouse, options.memory_limit) = (Some(db.path("warehouse")), Some(1 << 10));
    let work = async move { run(&mut Session::new(options).unwrap(), &script).await };
    let runtime = workers().thread_name(THREAD_NAME).build().unwrap();
    (runtime.block_on(runtime.spawn(work)).unwrap(), writes.load(Relaxed))
}
