//! Whatever befalls a write to a Hive table, the table has all of its old rows or all of its new.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use limno_storage::faults::{Call, Fault, intercept};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::{Db, command, limno};

const CREATE: &str =
    "CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 0L n, id % 4 p FROM range(12)";
const BUMP: &str = "INSERT OVERWRITE t SELECT n + 1, p FROM t";

/// From some storage call on, all of them fail, as if the process had died there.
fn die_at_each_call(statement: &str) {
    let (mut states, mut dies_at) = (Vec::new(), 0);
    loop {
        let (mut db, calls) = (Db::new(), Arc::new(AtomicUsize::new(0)));
        db.answer(CREATE);
        let (old, made) = (db.answer("TABLE t").sorted_lines(), calls.clone());
        let watch = intercept(&db.path("warehouse/t"), move |call, _| {
            let is_change = !matches!(call, Call::Read | Call::Sync);
            (is_change && made.fetch_add(1, Relaxed) >= dies_at).then_some(Fault::Refused)
        });
        let outcome = db.run(statement).map(drop);
        drop(watch);
        let by_path = format!("SELECT n, p FROM parquet.`{}`", db.path("warehouse/t").display());
        // Either kind of reader finishes the swap.
        let found = db.answer(if dies_at % 2 == 0 { &by_path } else { "TABLE t" }).sorted_lines();
        assert_eq!(db.answer("TABLE t").sorted_lines(), found, "{statement} at call {dies_at}");
        assert!(outcome.is_err() || found != old);
        states.push(found);
        db.answer(BUMP);
        if calls.load(Relaxed) <= dies_at {
            states.dedup();
            assert_eq!((states.len(), &states[0]), (2, &old), "{statement} gave {states:?}");
            return;
        }
        dies_at += 1;
    }
}

#[test]
fn a_death_at_any_call_of_an_overwrite() {
    die_at_each_call("INSERT OVERWRITE t VALUES (1, 0), (1, 7)");
}

#[test]
fn a_death_at_any_call_of_other_writes() {
    die_at_each_call("INSERT INTO t VALUES (1, 0), (1, 7)");
    die_at_each_call("ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 8)");
}

/// Each is tried on a table that a statement has made, with `DIR` for a folder of files to load.
#[test]
fn a_death_at_any_call_of_a_load_or_an_export() {
    const TEXT: &str = "CREATE TABLE t STORED AS TEXTFILE PARTITIONED BY (p) AS SELECT 0 n, 0 p";
    const BUCKETS: &str =
        "CREATE TABLE t CLUSTERED BY (n) INTO 2 BUCKETS STORED AS ORC AS SELECT 0 n";
    const FILES: &str = "SELECT * FROM read_files('DIR', format => 'textfile', schema => 'n INT')";
    const OVERWRITE: &str = "INSERT OVERWRITE t VALUES (1), (2)";
    const TWO_WRITES: &str = "FROM VALUES (1), (2) v(n)
        INSERT OVERWRITE DIRECTORY 'DIR' SELECT n INSERT OVERWRITE t SELECT n";
    for (create, statement, query) in [
        (TEXT, "LOAD DATA INPATH 'DIR' OVERWRITE INTO TABLE t PARTITION (p = 0)", "TABLE t"),
        (TEXT, "INSERT OVERWRITE t PARTITION (p = 1) IF NOT EXISTS SELECT 1", "TABLE t"),
        (BUCKETS, OVERWRITE, "TABLE t"),
        ("CREATE TABLE t STORED AS JSONFILE AS SELECT 0 n", OVERWRITE, "TABLE t"),
        ("CREATE TABLE t STORED AS SEQUENCEFILE AS SELECT 0 n", OVERWRITE, "TABLE t"),
        ("CREATE TABLE t AS SELECT 0 n", TWO_WRITES, "TABLE t"),
        (TEXT, "INSERT OVERWRITE DIRECTORY 'DIR' VALUES (8), (9)", FILES),
    ] {
        let mut states = Vec::new();
        for dies_at in 0.. {
            let (mut db, calls) = (Db::new(), Arc::new(AtomicUsize::new(0)));
            let folder = db.path("files").display().to_string();
            let [statement, query] =
                [statement, query].map(|sql| sql.replace("DIR'", &format!("{folder}'")));
            db.answer(&format!("{create}; INSERT OVERWRITE DIRECTORY '{folder}' VALUES (5), (6)"));
            let made = calls.clone();
            let watch = intercept(&db.path(""), move |call, _| {
                let is_change = !matches!(call, Call::Read | Call::Sync);
                (is_change && made.fetch_add(1, Relaxed) >= dies_at).then_some(Fault::Refused)
            });
            _ = db.run(&statement);
            drop(watch);
            states.push(db.answer(&query).sorted_lines());
            if calls.load(Relaxed) <= dies_at {
                break;
            }
            // No failure has lost a file, or left what would stop the next run.
            db.answer(&statement);
            assert_ne!(
                db.answer(&query).sorted_lines(),
                states[0],
                "{statement} at call {dies_at}"
            );
        }
        states.dedup();
        assert_eq!(states.len(), 2, "{statement} gave {states:?}");
    }
}

#[test]
fn kill_9_during_insert_overwrite() {
    let (mut db, mut random) = (Db::new(), StdRng::seed_from_u64(5));
    db.answer(CREATE);
    let warehouse = db.path("warehouse").display().to_string();
    let (mut bumps, mut usual, mut outcomes) = (0, Duration::ZERO, [0, 0]);
    for round in 0..60 {
        let script = format!("SELECT 1; {BUMP}");
        let mut child = command(&["--warehouse", &warehouse, "-q", "--no-header", "-c", &script])
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let started = Instant::now();
        if round == 0 {
            assert!(child.wait().unwrap().success());
            usual = started.elapsed();
        } else {
            sleep(usual.mul_f64(random.random_range(0.6..1.1)));
            child.kill().and_then(|()| child.wait()).unwrap();
        }
        let found = db.answer("SELECT n, count(*) FROM t GROUP BY n").lines();
        let is_new = found == [format!("{}|12", bumps + 1)];
        assert!(is_new || found == [format!("{bumps}|12")], "{found:?} after {bumps} writes");
        bumps += u64::from(is_new);
        outcomes[usize::from(is_new)] += 1;
        // The kills follow the moment of the commit, however fast the machine is.
        usual = usual.mul_f64(if is_new { 0.9 } else { 1.1 });
    }
    assert!(outcomes.iter().all(|count| *count > 5), "{outcomes:?}");
}

#[test]
fn rival_writers_lose_nothing_and_readers_see_whole_tables() {
    let mut db = Db::new();
    db.answer(CREATE);
    let (warehouse, script) = (db.path("warehouse").display().to_string(), [BUMP; 4].join(";"));
    let start = |_| command(&["--warehouse", &warehouse, "-q", "-c", &script]).spawn().unwrap();
    let mut writers = Vec::from_iter((0..3).map(start));
    while writers.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
        match db.run("SELECT count(*), max(n) - min(n) FROM t") {
            Ok(answer) => assert_eq!(answer.lines(), ["12|0"]),
            Err(error) => assert_eq!(error.kind(), limno::ErrorKind::Conflict, "{error}"),
        }
    }
    for child in writers {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    db.check("SELECT n, count(*) FROM t GROUP BY n", &["12|12"]);
}

/// Also pins the stored form of a journal.
#[test]
fn a_journal_is_carried_out_only_within_its_table() {
    let mut db = Db::new();
    db.answer("CREATE TABLE t USING parquet AS SELECT 1 id; CREATE TABLE other USING parquet AS SELECT 2 id");
    let name = db.answer("SELECT path FROM files(other)").lines().concat();
    let journal = |step: String| {
        let text = format!(
            r#"{{"formatVersion": 1, "staging": "s", "steps": [{{"partition": [], "remove": {{}}, {step}}}]}}"#
        );
        fs::write(db.path("warehouse/t/.limno_swap/00000000000000000002.json"), text).unwrap();
        limno(&[
            "--warehouse",
            db.path("warehouse").to_str().unwrap(),
            "-c",
            "SELECT sum(id) s FROM t",
        ])
    };
    let other = db.path("warehouse/other");
    for step in [
        r#""folder": "../other", "outside": false, "add": []"#.to_owned(),
        format!(r#""folder": "{}", "outside": true, "add": []"#, other.display()),
        format!(r#""folder": "", "outside": false, "add": [["../other/{name}", "x"]]"#),
    ] {
        journal(step).fails(1, &["outside that folder"]);
    }
    let staged = r#""folder": "", "outside": false, "add": [[".limno_swap/s/new", "new"]]"#;
    journal(staged.to_owned()).fails(1, &["new is missing"]);
    fs::create_dir(db.path("warehouse/t/.limno_swap/s")).unwrap();
    fs::copy(other.join(name), db.path("warehouse/t/.limno_swap/s/new")).unwrap();
    assert_eq!(journal(staged.to_owned()).ok(), "s\n3\n");
}

#[test]
fn the_incremental_cycle_runs_on_every_format() {
    let script = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/incremental_cycle.sql"),
    )
    .unwrap();
    for format in ["USING delta", "USING parquet", "STORED AS PARQUET", "STORED AS TEXTFILE"] {
        let mut db = Db::new();
        (0..3).for_each(|_| _ = db.answer(&script.replace("${format}", format)));
        let rows = ["1|City 2|2024-06-03", "2|City 1|2024-06-02", "3|City 2|2024-06-03"];
        db.check("TABLE base_table", &rows);
        db.check("TABLE reconcile_view", &rows);
        db.check("TABLE incremental_table", &[]);
    }
}
