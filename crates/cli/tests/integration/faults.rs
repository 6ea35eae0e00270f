//! Whatever fails, and whenever, a table is wholly its old version or wholly its new one.

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use limno_storage::faults::{Call, Fault, intercept};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::{Db, Folder, command};

const UPSERT: &str =
    "MERGE INTO {t} t USING (SELECT id, 1 n, 0 p FROM range(2, 6, 3)) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";
const CREATE: &str = "CREATE TABLE {t} PARTITIONED BY (p) AS SELECT 1L id, 1 n, 1 p";

/// A table's columns and rows, or nothing if there is no table.
fn state(db: &mut Db, table: &str) -> Vec<String> {
    match db.run(&format!("TABLE {table}")) {
        Ok(answer) => [vec![answer.names.join("|")], answer.sorted_lines()].concat(),
        Err(error) if error.to_string().contains("is missing") => panic!("{error}"),
        Err(error) if error.kind() == limno::ErrorKind::NotFound => Vec::new(),
        Err(error) => panic!("{error}"),
    }
}

/// VACUUM's own commits change no file, and it makes two.
fn commits(table: &Folder) -> usize {
    let versions = (0..9).filter(|&version| table.log_file(version, "json").exists());
    let is_vacuum = |version: &u64| {
        table.actions(*version, "commitInfo")[0]["operation"].to_string().contains("VACUUM")
    };
    versions.filter(|version| !is_vacuum(version)).max().map_or(0, |newest| newest as usize + 1)
}

/// Runs a statement on a new copy of a table for each of its storage calls and each way to fail it.
fn fail_each_call(properties: &str, statement: &str) {
    let mut db = Db::new();
    let original = Folder(db.path("original"));
    let source = Folder(db.path("source"));
    let tables =
        [(&original, !statement.starts_with("CREATE TABLE")), (&source, statement.contains("{s}"))];
    let statement = &statement.replace("{s}", &source.name());
    for (table, _) in tables.into_iter().filter(|(_, is_needed)| *is_needed) {
        let layout =
            if statement.ends_with("FULL") { "CLUSTER BY (id, n)" } else { "PARTITIONED BY (p)" };
        let setup = format!(
            "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
             CREATE TABLE {{t}} {layout} TBLPROPERTIES ({properties}) AS SELECT id, 0 n, 0 p FROM range(4);
             INSERT INTO {{t}} VALUES (9, 0, 0); DELETE FROM {{t}} WHERE id = 1"
        );
        db.answer(&setup.replace("{t}", &table.name()));
    }
    let old = (state(&mut db, &original.name()), commits(&original));
    let mut new = old.clone();
    let mut calls = Vec::new();
    let mut faults = vec![None];
    while let Some(fault) = faults.pop() {
        let copy = original.copy_to(&db.path(&format!("copy {fault:?}")));
        let (seen, log) = (AtomicUsize::new(0), Arc::new(std::sync::Mutex::new(Vec::new())));
        let made = log.clone();
        let watch = intercept(&copy.0, move |call, _| {
            made.lock().unwrap().push(call);
            let number = seen.fetch_add(1, Relaxed);
            fault
                .filter(|(at, _, lasts)| {
                    number == *at || *lasts && number > *at && call == Call::Write
                })
                .map(|(_, how, _)| how)
        });
        let outcome = db.run(&statement.replace("{t}", &copy.name())).map(drop);
        drop(watch);
        let found = (state(&mut db, &copy.name()), commits(&copy));
        let context = format!("{statement}\nwith {fault:?} gave {outcome:?} and {found:?}");
        if fault.is_none() {
            (new, calls) = (found.clone(), log.lock().unwrap().clone());
            for (at, call) in calls.iter().enumerate() {
                faults.push(Some((at, Fault::Refused, false)));
                // A reply can be lost, and a disk that is full stays so.
                faults.extend(matches!(call, Call::Publish | Call::Delete).then_some(Some((
                    at,
                    Fault::ReplyLost,
                    false,
                ))));
                faults.extend((*call == Call::Write).then_some(Some((at, Fault::Refused, true))));
            }
        }
        match &outcome {
            Ok(()) => assert_eq!(found, new, "{context}"),
            Err(error) => {
                assert!(
                    fault.is_some() && error.to_string().contains("injected fault"),
                    "{context}"
                );
                assert_eq!(found, old, "{context}");
            }
        }
        let next =
            if found.0.is_empty() { CREATE } else { "INSERT INTO {t} (id, p) VALUES (100, 0)" };
        db.answer(&next.replace("{t}", &copy.name()));
        assert_eq!(state(&mut db, &copy.name()).len(), found.0.len().max(1) + 1, "{context}");
    }
    assert!(
        calls.contains(&Call::Publish)
            && new.1 == old.1 + usize::from(!statement.starts_with("VACUUM"))
    );
}

macro_rules! fail_each_call {
    ($($name:ident: $properties:expr, $statement:expr;)*) => {
        $(#[test] fn $name() { fail_each_call($properties, $statement) })*
    };
}

const PLAIN: &str = "delta.appendOnly = false";
fail_each_call! {
    create: PLAIN, CREATE;
    replace: PLAIN, "CREATE OR REPLACE TABLE {t} AS SELECT 7L id, 0 p";
    insert_with_checkpoint: "delta.checkpointInterval = 3, delta.logRetentionDuration = '0 days'", "INSERT INTO {t} VALUES (5, 5, 5)";
    overwrite_with_v2_checkpoint: "delta.checkpointInterval = 3, delta.checkpointPolicy = 'v2'", "INSERT OVERWRITE {t} VALUES (5, 5, 5)";
    delete_by_vector: "delta.enableDeletionVectors = true", "DELETE FROM {t} WHERE id = 2";
    truncate: PLAIN, "TRUNCATE TABLE {t}";
    update_with_changes: "delta.enableChangeDataFeed = true", "UPDATE {t} SET n = 1 WHERE id = 2";
    merge_with_row_ids: "delta.enableRowTracking = true, delta.enableInCommitTimestamps = true", UPSERT;
    apply_snapshot: PLAIN, "APPLY CHANGES WITH SCHEMA EVOLUTION INTO {t} FROM SNAPSHOT (SELECT 2L id, 1 n, 0 p, 1 more) WITH VERSION 1 KEYS (id)";
    apply_with_ledger: PLAIN, "APPLY CHANGES INTO {t} FROM (SELECT * FROM VALUES (NULL, 1, 0), (2, 2, 5), (2, 3, NULL) c(id, n, p)) KEYS (id) IGNORE NULL UPDATES APPLY AS TRUNCATE WHEN id IS NULL SEQUENCE BY n";
    apply_truncation: "delta.enableDeletionVectors = true", "APPLY CHANGES INTO {t} FROM (SELECT * FROM VALUES (NULL, 1, 0), (2, 2, 5) c(id, n, p)) KEYS (id) APPLY AS TRUNCATE WHEN id IS NULL SEQUENCE BY n";
    alter: PLAIN, "ALTER TABLE {t} ADD COLUMN more INT";
    widen: "delta.enableTypeWidening = true", "ALTER TABLE {t} ALTER COLUMN n TYPE DOUBLE";
    insert_with_evolution: PLAIN, "INSERT WITH SCHEMA EVOLUTION INTO {t} SELECT 5, 5, 5, 5 AS more";
    drop_feature: "delta.enableInCommitTimestamps = true", "ALTER TABLE {t} DROP FEATURE inCommitTimestamp";
    create_with_identity: PLAIN, "CREATE OR REPLACE TABLE {t} (k BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id BIGINT, p INT)";
    optimize: PLAIN, "OPTIMIZE {t}";
    deep_clone: "delta.enableDeletionVectors = true", "CREATE TABLE {t} DEEP CLONE {s}";
    replace_by_deep_clone: PLAIN, "REPLACE TABLE {t} DEEP CLONE {s} VERSION AS OF 0";
    replace_by_shallow_clone: PLAIN, "REPLACE TABLE {t} SHALLOW CLONE {s} VERSION AS OF 0";
    like: PLAIN, "CREATE TABLE {t} LIKE {s}";
    insert_with_manifests: "delta.compatibility.symlinkFormatManifest.enabled = true", "INSERT INTO {t} VALUES (5, 5, 5)";
    vacuum_lite: PLAIN, "VACUUM {t} LITE RETAIN 0 HOURS";
    z_order: "delta.enableRowTracking = true", "OPTIMIZE {t} ZORDER BY id, n";
    cluster: "delta.targetFileSize = '1kb'", "OPTIMIZE {t} FULL";
    reorg: "delta.enableDeletionVectors = true", "REORG TABLE {t} APPLY (PURGE)";
    restore: PLAIN, "RESTORE {t} TO VERSION AS OF 0";
    vacuum: PLAIN, "VACUUM {t} RETAIN 0 HOURS";
}

/// Every statement adds one to four rows, in both partitions.
#[test]
fn two_hundred_kills_leave_whole_versions() {
    const ROWS: u64 = 12;
    let (mut db, mut random) = (Db::new(), StdRng::seed_from_u64(9));
    let tables = ["delta.enableDeletionVectors = true", "delta.enableChangeDataFeed = true"].map(|feature| {
        let table = Folder(db.path(feature));
        db.answer(&format!(
            "CREATE TABLE {} PARTITIONED BY (p) TBLPROPERTIES ({feature}, delta.checkpointInterval = 3)
             AS SELECT id, 0L n, id % 2 p FROM range({ROWS})",
            table.name()
        ));
        table.name()
    });
    let writes = [
        "UPDATE {t} SET n = n + 1 WHERE id % 3 = 0",
        "MERGE INTO {t} t USING range(4) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = n + 1",
        "INSERT OVERWRITE {t} SELECT id, n + int(id > 7), p FROM {t}",
    ];
    let (mut commits, mut usual, mut outcomes) = ([0, 0], [Duration::ZERO; 6], [0, 0]);
    for round in 0..206 {
        let (table, write) = (&tables[round % 2], writes[round % 3]);
        let script = format!("SELECT 1; {}", write.replace("{t}", table));
        let mut child = command(&["-q", "--no-header", "-c", &script]).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let (started, time) = (Instant::now(), &mut usual[round % 6]);
        if round < 6 {
            assert!(child.wait().unwrap().success());
            *time = started.elapsed();
        } else {
            sleep(time.mul_f64(random.random_range(0.3..1.1)));
            child.kill().unwrap();
            let status = child.wait().unwrap();
            assert!(status.success() || status.code().is_none());
        }
        let query = format!(
            "SELECT count(*), sum(n), (SELECT max(version) FROM history({table}) LIMIT 1) FROM {table}"
        );
        let (found, before) = (db.answer(&query).lines(), commits[round % 2]);
        let whole = |version: u64| [format!("{ROWS}|{}|{version}", 4 * version)];
        let is_new = found == whole(before + 1);
        assert!(is_new || found == whole(before), "{script} left {found:?} after {before} commits");
        commits[round % 2] += u64::from(is_new);
        outcomes[usize::from(is_new)] += 1;
        // The kills follow the moment of the commit, however fast the machine is.
        *time = time.mul_f64(if is_new { 0.9 } else { 1.05 });
    }
    assert!(outcomes.iter().all(|count| *count > 10), "{outcomes:?}");
    tables.iter().for_each(|table| _ = db.answer(&writes[0].replace("{t}", table)));
}

#[test]
fn a_kill_while_rows_are_put_in_order_loses_none() {
    let mut db = Db::new();
    for (layout, verb, clause) in [
        ("", "OPTIMIZE", "ZORDER BY id, n"),
        ("CLUSTER BY (id, n)", "OPTIMIZE", ""),
        ("", "REORG", "APPLY (PURGE)"),
    ] {
        let t = Folder(db.path(&format!("{verb}{}", clause.len())));
        let name = t.name();
        db.answer(&format!(
            "CREATE TABLE {name} {layout} TBLPROPERTIES (delta.targetFileSize = '8kb',
             delta.enableDeletionVectors = true) AS SELECT id, id % 97 n FROM range(20000);
             DELETE FROM {name} WHERE id % 100 = 0"
        ));
        let (statement, files) = (format!("{verb} {name} {clause}"), t.files().len());
        let mut child = command(&["-q", "-c", &statement]).spawn().unwrap();
        while t.files().len() == files && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        let totals = format!("SELECT count(*), sum(id) FROM {name}");
        db.check(&totals, &["19800|198000000"]);
        db.answer(&statement);
        db.check(&totals, &["19800|198000000"]);
    }
}

/// An older run that follows has an effect only if the killed one had none.
#[test]
fn a_kill_during_a_truncation_or_a_snapshot_leaves_rows_and_state_together() {
    let mut db = Db::new();
    let rows = "SELECT id, {n} n FROM range({n}, {n} + 100)";
    let feeds = [
        format!("SNAPSHOT ({rows}) WITH VERSION {{n}} KEYS (id)"),
        format!(
            "({rows} UNION ALL SELECT NULL, {{n}} - 1) KEYS (id) APPLY AS TRUNCATE WHEN id IS NULL
             SEQUENCE BY n"
        ),
    ];
    for (number, feed) in feeds.iter().enumerate() {
        let t = Folder(db.path(&number.to_string()));
        let apply = |n: usize| {
            format!("APPLY CHANGES INTO {} FROM {}", t.name(), feed.replace("{n}", &n.to_string()))
        };
        let totals = format!("SELECT count(*), min(id), min(n), max(n) FROM {}", t.name());
        let whole = |n: usize| [format!("100|{n}|{n}|{n}")];
        let mut newest = 0;
        db.answer(&apply(newest));
        for new_files in 1..=4 {
            let (killed, files) = (10 * new_files, t.files().len());
            let mut child = command(&["-q", "-c", &apply(killed)]).spawn().unwrap();
            while t.files().len() < files + new_files && child.try_wait().unwrap().is_none() {
                sleep(Duration::from_millis(1));
            }
            child.kill().unwrap();
            child.wait().unwrap();
            let found = db.answer(&totals).lines();
            assert!(found == whole(newest) || found == whole(killed), "{feed} left {found:?}");
            newest = if found == whole(killed) { killed } else { killed - 5 };
            db.answer(&apply(killed - 5));
            assert_eq!(db.answer(&totals).lines(), whole(newest), "{feed}");
        }
    }
}

#[test]
fn ctrl_c_leaves_the_table_and_its_folder_as_they_were() {
    let mut db = Db::new();
    let t = Folder(db.path("t"));
    db.answer(&format!(
        "CREATE TABLE {} TBLPROPERTIES (delta.targetFileSize = '1mb') AS SELECT 1L id",
        t.name()
    ));
    let before = t.files();
    let child = command(&["-c", &format!("INSERT INTO {} SELECT * FROM range(1e15)", t.name())])
        .spawn()
        .unwrap();
    while t.files().len() < before.len() + 3 {
        sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("as it was before"));
    assert_eq!(t.files(), before);
}
