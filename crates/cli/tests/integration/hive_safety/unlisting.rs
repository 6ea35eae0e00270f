//! A partition that is refilled just as a static overwrite drops it keeps its rows.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use limno_storage::faults::{Call, Fault, intercept};

use super::prepared;
use crate::support::limno;

const CREATE: &str =
    "CREATE TABLE t USING parquet PARTITIONED BY (p) LOCATION '{dir}/t' AS SELECT 0 n, 1 p";

#[test]
fn even_if_the_overwrite_then_dies() {
    let mut db = prepared(CREATE);
    let (warehouse, is_dead) = (db.path("warehouse"), AtomicBool::new(false));
    let watch = intercept(&db.path("t"), move |call, path| {
        if call == Call::Publish && path.extension().is_some_and(|end| end == "unlisting") {
            let rival = "INSERT INTO t VALUES (7, 1)";
            limno(&["-q", "--warehouse", warehouse.to_str().unwrap(), "-c", rival]).ok();
            is_dead.store(true, Relaxed);
            return None;
        }
        // It gets as far as the catalog.
        (call != Call::Sync && is_dead.load(Relaxed)).then_some(Fault::Refused)
    });
    db.error("INSERT OVERWRITE t VALUES (8, 2)");
    drop(watch);
    db.check("TABLE t", &["7|1", "8|2"]);
}

/// Also pins the stored form of a note.
#[test]
fn a_note_brings_back_no_partition_that_was_dropped_on_purpose() {
    let mut db = prepared(CREATE);
    let catalog = rusqlite::Connection::open(db.path("warehouse/catalog.db")).unwrap();
    let definition: String =
        catalog.query_row("SELECT definition FROM relations", [], |row| row.get(0)).unwrap();
    let id = definition.split(r#""id":""#).nth(1).unwrap().split('"').next().unwrap();
    let step = r#"{"partition":["1"],"folder":"p=1","outside":false,"remove":{},"add":[]}"#;
    let note = format!(r#"{{"formatVersion":1,"staging":"{id}","steps":[{step}]}}"#);
    let file = db.path("t/.limno_swap/9000000000000-a.unlisting");
    fs::write(&file, &note).unwrap();
    db.check("ALTER TABLE t DROP IF EXISTS PARTITION (p = 1); TABLE t", &[]);
    fs::write(&file, &note).unwrap();
    db.check("TABLE t", &["0|1"]);
    assert!(!file.exists());
}
