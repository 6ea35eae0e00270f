//! After ERASE, no file under the table has the values, and the rest of the table is as it was.

use std::fs;

use limno_testing::{Db, Folder, pick, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{UNGUARDED, version};

/// Its letters repeat nowhere, so that Snappy leaves a first copy of it whole.
pub(super) const SECRET: &str = "Qz7Xw@Jv9Kf";

/// Those whose name or bytes have the secret, or which as Parquet give it.
pub(super) fn files_with_secret(db: &mut Db, table: &Folder) -> Vec<String> {
    let copy = db.path("copy.parquet");
    let mut has_it = |file: &String| {
        let bytes = fs::read(table.0.join(file)).unwrap();
        if file.contains("Qz7Xw") || bytes.windows(5).any(|it| it == b"Qz7Xw") {
            return true;
        }
        fs::write(&copy, bytes).unwrap();
        let query = format!("SELECT to_json(struct(*)) FROM parquet.`{}`", copy.display());
        file.ends_with(".parquet") && db.answer(&query).lines().concat().contains("Qz7Xw")
    };
    table.files().into_iter().filter(|file| has_it(file)).collect()
}

fn readable_versions(db: &mut Db, newest: u64) -> Vec<u64> {
    (0..=newest).filter(|at| db.run(&format!("TABLE t VERSION AS OF {at}")).is_ok()).collect()
}

fn listed(ranges: &str) -> Vec<u64> {
    let each = ranges.split(", ").filter(|range| *range != "none").flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse().unwrap()..=last.parse().unwrap()
    });
    each.collect()
}

#[test]
fn random_histories_keep_no_trace_and_lose_just_the_versions_foretold() {
    let layouts = [
        "",
        "PARTITIONED BY (who)",
        "PARTITIONED BY (n) TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.checkpointInterval = 2)",
        "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableRowTracking = true)",
        "PARTITIONED BY (who) TBLPROPERTIES (delta.checkpointPolicy = 'v2', delta.checkpointInterval = 1)",
        "TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.dataSkippingNumIndexedCols = 0)",
    ];
    for seed in 0..seeds(12) {
        let (mut db, random) = (Db::new(), &mut StdRng::seed_from_u64(seed));
        let (t, layout) = (Folder(db.path("warehouse/t")), layouts[seed as usize % layouts.len()]);
        db.answer(&format!(
            "{UNGUARDED}; CREATE TABLE t (id INT, who STRING, n INT) {layout};
             INSERT INTO t VALUES (1, 'ann', 0); INSERT INTO t VALUES (7, '{SECRET}', 0), (2, 'bob', 1)"
        ));
        for _ in 0..random.random_range(0..6) {
            let statements = [
                "INSERT INTO t VALUES (3, 'cy', 1)",
                "INSERT INTO t VALUES (7, '{}', 1)",
                "UPDATE t SET n = n + 1 WHERE who = '{}'",
                "UPDATE t SET n = 1 WHERE id < 3",
                "DELETE FROM t WHERE id = 7",
                "DELETE FROM t WHERE id = 3 AND who <> '{}'",
                "OPTIMIZE t",
                "VACUUM t RETAIN 0 HOURS",
            ];
            db.answer(&pick(random, &statements).replace("{}", SECRET));
        }
        let (newest, files) = (version(&mut db, "t"), t.files());
        let readable = readable_versions(&mut db, newest);
        let others = db.answer("SELECT * FROM t WHERE id <> 7").sorted_lines();
        let statement = format!("ERASE FROM t WHERE who = '{SECRET}'");
        let foretold = db.answer(&format!("{statement} DRY RUN")).rows.remove(0);
        assert_eq!(t.files(), files);

        let report = db.answer(&statement).rows.remove(0);
        assert_eq!((&report[..2], &*report[4]), (&foretold[..2], "0"), "seed {seed}");
        assert_eq!(files_with_secret(&mut db, &t), [""; 0], "seed {seed}");
        assert_eq!(db.answer("TABLE t").sorted_lines(), others, "seed {seed}");
        let kept =
            Vec::from_iter(readable.into_iter().filter(|at| !listed(&report[0]).contains(at)));
        assert_eq!(readable_versions(&mut db, newest), kept, "seed {seed}: {report:?}");
        assert_eq!(db.answer("VERIFY TABLE t FULL").lines(), [""; 0]);
        let after = version(&mut db, "t");
        assert_eq!(db.answer(&statement).rows[0][..3], ["none", "0", "0"], "seed {seed}");
        assert_eq!(version(&mut db, "t"), after);
    }
}

#[test]
fn the_versions_since_a_delete_stay() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t AS SELECT id FROM range(5); DELETE FROM t WHERE id = 2;
         INSERT INTO t VALUES (10); DELETE FROM t WHERE id = 10; INSERT INTO t VALUES (11)",
    );
    assert_eq!(db.answer("ERASE FROM t WHERE id = 2").rows[0][..3], ["0-1", "0", "1"]);
    db.check("SELECT sum(id) FROM t VERSION AS OF 2", &["18"]);
}

#[test]
fn later_rewrites_of_the_other_rows_cost_no_version() {
    let mut db = Db::new();
    db.answer("CREATE TABLE t AS SELECT id, 0 n FROM range(5); DELETE FROM t WHERE id = 2");
    (0..10).for_each(|_| _ = db.answer("UPDATE t SET n = n + 1 WHERE id = 4"));
    for lost in ["0-1", "none"] {
        assert_eq!(db.answer("ERASE FROM t WHERE id = 2").rows[0][0], lost);
    }
    db.check("SELECT sum(id) FROM t VERSION AS OF 2", &["8"]);
}

#[test]
fn the_value_is_found_wherever_it_has_got_to() {
    let (mapped, by_id) =
        ("ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name')", "id = 7");
    let gone =
        "DELETE FROM t WHERE id = 7; INSERT INTO t (id) VALUES (2); INSERT INTO t (id) VALUES (3)";
    for (number, (history, condition)) in [
        (format!("{gone}; ERASE FROM t WHERE id = 1"), by_id),
        (format!("{gone}; DELETE FROM t WHERE id = 3 OR who = '{SECRET}\\'s'"), by_id),
        (format!("{gone}; DELETE FROM t WHERE id = 3 OR s.mail = '{SECRET}2'"), by_id),
        (format!("{gone}; ALTER TABLE t ADD CONSTRAINT c CHECK (id < 7 OR s.mail <> '{SECRET}2'); ALTER TABLE t DROP CONSTRAINT c"), by_id),
        ("GENERATE symlink_format_manifest FOR TABLE t".to_owned(), by_id),
        (format!("{gone}; {mapped}; ALTER TABLE t RENAME COLUMN id TO key; ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD COLUMN s INT"), "key = 7"),
        ("REPLACE TABLE t AS SELECT 'one' id, 'e' mail".to_owned(), "id IN ('7', 'seven') OR mail = 'q'"),
    ].into_iter().enumerate() {
        let mut db = Db::new();
        db.answer(&format!(
            "CREATE TABLE t PARTITIONED BY (who) AS SELECT 1 id, named_struct('mail', 'a') s, 'ann' who;
             INSERT INTO t VALUES (7, struct('{SECRET}2'), '{SECRET}\\'s'); {history};
             ERASE FROM t WHERE {condition}"
        ));
        let t = Folder(db.path("warehouse/t"));
        assert_eq!(files_with_secret(&mut db, &t), [""; 0], "case {number}");
    }
}

#[test]
fn a_log_that_shows_nothing_stays_whole() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t TBLPROPERTIES (delta.dataSkippingNumIndexedCols = 0) AS SELECT 1 id;
         INSERT INTO t VALUES (2), (3); INSERT INTO t VALUES (4)",
    );
    assert_eq!(db.answer("ERASE FROM t WHERE id = 2").rows[0][..3], ["1-2", "1", "1"]);
    db.check("TABLE t VERSION AS OF 0", &["1"]);
}

#[test]
fn files_of_an_earlier_definition_and_of_failed_writes_go_too() {
    let mut db = Db::new();
    let (t, mapped) =
        (Folder(db.path("warehouse/t")), "TBLPROPERTIES (delta.columnMapping.mode = 'name')");
    db.answer(&format!(
        "CREATE TABLE t {mapped} AS SELECT 'no such column' other;
         REPLACE TABLE t {mapped} AS SELECT '{SECRET}' who; REPLACE TABLE t {mapped} AS SELECT 'ann' who"
    ));
    fs::write(t.0.join("part-cut-short.snappy.parquet"), format!("PAR1{SECRET}")).unwrap();
    fs::create_dir(t.0.join("notes")).unwrap();
    fs::write(t.0.join("notes/of another program.txt"), "stays").unwrap();
    fs::write(t.0.join("README.md"), "stays").unwrap();
    let warnings = db.answer(&format!("ERASE FROM t WHERE who = '{SECRET}'")).warnings.concat();
    assert!(warnings.contains("README"), "{warnings}");
    assert_eq!(files_with_secret(&mut db, &t), [""; 0]);
    assert!(t.0.join("notes/of another program.txt").exists() && t.0.join("README.md").exists());
    db.check("TABLE t", &["ann"]);
}

#[test]
fn it_refuses_what_it_could_not_finish() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t AS SELECT id FROM range(3); CREATE TABLE c SHALLOW CLONE t;
         CREATE TABLE log TBLPROPERTIES (delta.appendOnly = true) AS SELECT 1 id",
    );
    for (statement, cause) in [
        ("ERASE FROM log WHERE id = 1", "append-only"),
        ("ERASE FROM t WHERE id = 1", "shallow clone"),
        ("ERASE FROM t WHERE id = (SELECT max(id) FROM t)", "cannot read the table itself"),
        ("ERASE FROM t WHERE rand() < 0.5", "cannot use"),
        ("ERASE FROM t", "WHERE"),
    ] {
        let error = db.error(statement);
        assert!(error.contains(cause), "{statement}: {error}");
    }
    let in_clone = db.answer("ERASE FROM c WHERE id IN (TABLE log)");
    assert!(in_clone.warnings[0].contains("Run ERASE there too"), "{:?}", in_clone.warnings);
    db.check("TABLE t", &["0", "1", "2"]);
    db.answer("ERASE FROM t WHERE id = 1");
    db.check("TABLE c UNION ALL TABLE t", &["0", "2", "0", "2"]);
}
