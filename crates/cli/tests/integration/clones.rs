//! Clones and the upkeep of a table's folder, when storage fails or the process is killed.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Instant;

use limno_storage::faults::{Fault, intercept};

use crate::support::{Db, Folder, command};

fn partitioned(db: &mut Db, properties: &str) -> Folder {
    let table = Folder(db.path("t"));
    db.answer(&format!(
        "CREATE TABLE {} PARTITIONED BY (p) TBLPROPERTIES ({properties})
         AS SELECT id, id % 2 p FROM range(4)",
        table.name()
    ));
    table
}

/// Fails the first storage call, then the second and so on, until the statement succeeds.
fn run_through_faults(db: &mut Db, table: &Folder, statement: &str) {
    for at in 0..200 {
        let seen = AtomicUsize::new(0);
        let _watch = intercept(&table.0, move |_, _| {
            (seen.fetch_add(1, Relaxed) == at).then_some(Fault::Refused)
        });
        match db.run(&statement.replace("{t}", &table.name())) {
            Ok(_) => return,
            Err(error) => assert!(error.to_string().contains("injected fault"), "{error}"),
        }
    }
    panic!("{statement} never succeeded");
}

fn manifest_lines(table: &Folder, partition: &str) -> usize {
    let file = table.0.join("_symlink_format_manifest").join(partition).join("manifest");
    fs::read_to_string(file).unwrap().lines().count()
}

#[test]
fn fsck_and_generate_take_no_failed_call_for_a_missing_file() {
    let mut db = Db::new();
    let t = partitioned(&mut db, "k = 'v'");
    fs::remove_dir_all(t.0.join("p=1")).unwrap();
    assert_eq!(db.answer(&format!("FSCK REPAIR TABLE {} DRY RUN", t.name())).rows.len(), 1);
    assert!(db.error(&format!("SELECT sum(id) FROM {}", t.name())).contains("is missing"));
    run_through_faults(&mut db, &t, "FSCK REPAIR TABLE {t}");
    assert_eq!(t.actions(1, "commitInfo")[0]["operation"], "FSCK");
    db.check(&format!("SELECT sum(id) FROM {}", t.name()), &["2"]);
    run_through_faults(&mut db, &t, "GENERATE symlink_format_manifest FOR TABLE {t}");
    assert_eq!(manifest_lines(&t, "p=0"), 1);
}

#[test]
fn the_next_write_mends_the_manifests_of_a_writer_that_died() {
    let mut db = Db::new();
    let t = partitioned(&mut db, "delta.compatibility.symlinkFormatManifest.enabled = true");
    fs::write(t.0.join("_symlink_format_manifest/p=1/manifest"), "").unwrap();
    fs::remove_file(t.log_file(0, "crc")).unwrap();
    db.answer(&format!("INSERT INTO {} VALUES (4, 0)", t.name()));
    assert_eq!((manifest_lines(&t, "p=0"), manifest_lines(&t, "p=1")), (2, 1));
}

#[test]
fn vacuum_lite_needs_a_full_one_after_commits_have_expired() {
    let mut db = Db::new();
    let t = partitioned(&mut db, "delta.checkpointInterval = 1");
    let vacuum = |kind: &str| format!("VACUUM {} {kind} RETAIN 0 HOURS", t.name());
    db.answer(&format!(
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
         DELETE FROM {} WHERE p = 0",
        t.name()
    ));
    fs::remove_file(t.log_file(0, "json")).unwrap();
    assert!(db.error(&vacuum("LITE")).contains("VACUUM FULL"));
    assert!(db.answer(&vacuum("FULL")).notes.concat().contains("removed 1 file"));
    db.answer(&format!("DELETE FROM {} WHERE p = 1", t.name()));
    assert!(db.answer(&vacuum("LITE")).notes.concat().contains("removed 1 file"));
}

#[test]
fn a_killed_clone_leaves_a_whole_version() {
    let mut db = Db::new();
    let source = partitioned(&mut db, "delta.enableDeletionVectors = true").name();
    let copy = Folder(db.path("copy")).name();
    let clone = format!("CREATE OR REPLACE TABLE {copy} DEEP CLONE {source}");
    let started = Instant::now();
    assert!(command(&["-c", &clone]).output().unwrap().status.success());
    let usual = started.elapsed();
    let sum = |table: &str| format!("SELECT sum(id) FROM {table}");
    for round in 1..=30_u32 {
        let old = db.answer(&sum(&copy)).lines();
        db.answer(&format!("UPDATE {source} SET id = id + 4 WHERE id % 4 = {}", round % 4));
        let mut child = command(&["-c", &clone]).spawn().unwrap();
        sleep(usual * round / 25);
        child.kill().unwrap();
        child.wait().unwrap();
        let found = db.answer(&sum(&copy)).lines();
        assert!(found == old || found == db.answer(&sum(&source)).lines(), "{found:?}");
    }
    db.answer(&clone);
    assert_eq!(db.answer(&sum(&copy)).lines(), ["126"]);
}
