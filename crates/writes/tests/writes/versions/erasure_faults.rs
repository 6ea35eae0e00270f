//! ERASE beside other writers, and cut off at each of its steps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use limno_storage::faults::{Call, Fault, intercept};
use limno_testing::{Db, Folder, race, table};

use super::erasure::{SECRET, files_with_secret};

/// From some change of a file on, every call fails, as if the process had died there.
fn cut_off_at_each_call(layout: &str) {
    let mut db = Db::new();
    let setup = format!(
        "CREATE TABLE {{t}} {layout} AS SELECT 1 id, 'ann' who;
         INSERT INTO {{t}} VALUES (7, '{SECRET}'), (2, 'bob'); UPDATE {{t}} SET id = 8 WHERE id = 7"
    );
    let original = table(&mut db, "original", &setup);
    for last in 0.. {
        let (copy, calls) =
            (original.copy_to(&db.path(&last.to_string())), Arc::new(AtomicUsize::new(0)));
        let statement = format!("ERASE FROM {} WHERE who = '{SECRET}'", copy.name());
        let seen = calls.clone();
        let watch = intercept(&copy.0, move |call, _| {
            let is_step = matches!(call, Call::Publish | Call::Delete);
            (seen.fetch_add(is_step.into(), Relaxed) + usize::from(is_step) > last)
                .then_some(Fault::Refused)
        });
        let outcome = db.run(&statement);
        drop(watch);
        let others = format!("SELECT * FROM {} WHERE id < 7", copy.name());
        assert_eq!(db.answer(&others).sorted_lines(), ["1|ann", "2|bob"], "{last}");
        if outcome.is_err() {
            db.answer(&statement);
        }
        assert_eq!(files_with_secret(&mut db, &copy), [""; 0], "{last}: {outcome:?}");
        assert_eq!(db.answer(&format!("TABLE {}", copy.name())).sorted_lines(), ["1|ann", "2|bob"]);
        if calls.load(Relaxed) <= last {
            return assert!(last > 10 && outcome.is_ok());
        }
    }
}

#[test]
fn a_rerun_finishes_it() {
    cut_off_at_each_call(
        "TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.checkpointInterval = 2)",
    );
}

#[test]
fn a_rerun_finishes_it_where_folders_and_sidecars_have_the_value() {
    cut_off_at_each_call(
        "PARTITIONED BY (who) TBLPROPERTIES (delta.checkpointPolicy = 'v2', delta.checkpointInterval = 2)",
    );
}

#[test]
fn a_rival_loses_no_row_and_brings_none_back() {
    let erase = format!("ERASE FROM t WHERE who = '{SECRET}'");
    let again = format!("INSERT INTO t VALUES (9, '{SECRET}')");
    for (slow, quick, expected) in [
        (&*erase, "OPTIMIZE t", &["1|ann", "2|bob"][..]),
        (&erase, "UPDATE t SET id = id + 1", &["2|ann", "3|bob"]),
        (&erase, &again, &["1|ann", "2|bob"]),
        ("INSERT INTO t VALUES (3, 'cy')", &erase, &["1|ann", "2|bob", "3|cy"]),
        ("UPDATE t SET id = id + 1", &erase, &["2|ann", "3|bob"]),
        ("OPTIMIZE t", &erase, &["1|ann", "2|bob"]),
    ] {
        let mut db = Db::new();
        db.answer(&format!("CREATE TABLE t AS SELECT 1 id, 'ann' who; INSERT INTO t VALUES (7, '{SECRET}'), (2, 'bob')"));
        race(&mut db, slow, quick).unwrap_or_else(|error| panic!("{slow} beside {quick}: {error}"));
        db.check("TABLE t", expected);
        let t = Folder(db.path("warehouse/t"));
        assert_eq!(files_with_secret(&mut db, &t), [""; 0], "{slow} beside {quick}");
    }
}
