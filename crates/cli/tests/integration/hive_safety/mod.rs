//! No crash, rival or neighbour costs a Hive table a row, or gives it one twice.

mod conversion;
mod creation;
mod defaults;
mod loading;
mod nesting;
mod recreation;
mod stored;
mod unlisting;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use limno::Error;
use limno_storage::faults::{Call, Fault, intercept};

use crate::support::{Answer, Db, Run, limno};

/// `{dir}` stands for the test's folder.
fn placed(db: &Db, script: &str) -> String {
    script.replace("{dir}", db.path("").to_str().unwrap().trim_end_matches('/'))
}

/// A session that has run a script.
fn prepared(script: &str) -> Db {
    let mut db = Db::new();
    db.answer(&placed(&db, script));
    db
}

fn changes_files(call: Call) -> bool {
    !matches!(call, Call::Read | Call::Sync)
}

/// For each storage call of a statement that changes something, fails that call and all after it,
/// as if the process had died there. `check` then gets the session and the statement.
fn dying_at_each_call(setup: &str, statement: &str, check: impl Fn(&mut Db, &str, usize)) {
    for dies_at in 0.. {
        let (mut db, calls) = (prepared(setup), Arc::new(AtomicUsize::new(0)));
        let (made, statement) = (calls.clone(), placed(&db, statement));
        let watch = intercept(&db.path(""), move |call, _| {
            (changes_files(call) && made.fetch_add(1, Relaxed) >= dies_at).then_some(Fault::Refused)
        });
        _ = db.run(&statement);
        drop(watch);
        check(&mut db, &statement, dies_at);
        if calls.load(Relaxed) <= dies_at {
            return assert!(dies_at > 5);
        }
    }
}

/// For each of those calls, lets another process run a script just before it. `check` gets the
/// outcomes of the statement and of the script.
fn with_rival_at_each_call(
    setup: &str,
    statement: &str,
    rival: &str,
    check: impl Fn(&mut Db, Result<Answer, Error>, Run, usize),
) {
    for at in 0.. {
        let (mut db, calls) = (prepared(setup), AtomicUsize::new(0));
        let (script, warehouse) = (placed(&db, rival), db.path("warehouse"));
        let rival_run = Arc::new(Mutex::new(None));
        let slot = rival_run.clone();
        let watch = intercept(&db.path(""), move |call, _: &Path| {
            if changes_files(call) && calls.fetch_add(1, Relaxed) == at {
                let warehouse = warehouse.to_str().unwrap();
                *slot.lock().unwrap() =
                    Some(limno(&["-q", "--warehouse", warehouse, "-c", &script]));
            }
            None
        });
        let outcome = db.run(&placed(&db, statement));
        drop(watch);
        let Some(run) = rival_run.lock().unwrap().take() else { return assert!(at > 5) };
        check(&mut db, outcome, run, at);
    }
}
