//! A key that APPLY CHANGES has deleted leaves the disk with VACUUM, and stays deleted.

use std::fs;

use serde_json::json;

use super::UNGUARDED;
use limno_testing::{Db, Folder};

fn apply(rows: &str) -> String {
    format!(
        "APPLY CHANGES INTO t FROM (SELECT * FROM VALUES {rows} c(k, at, v)) KEYS (k)
         APPLY AS DELETE WHEN v = 0 SEQUENCE BY at"
    )
}

fn files_with(table: &Folder, text: &str) -> Vec<String> {
    let has_it = |file: &String| {
        fs::read(table.0.join(file)).unwrap().windows(text.len()).any(|it| it == text.as_bytes())
    };
    table.files().into_iter().filter(has_it).collect()
}

fn deletes_files(table: &Folder) -> usize {
    table.files().iter().filter(|file| file.starts_with("_limno_deletes/")).count()
}

#[test]
fn a_deleted_key_is_in_no_file_after_vacuum() {
    let mut db = Db::new();
    let t = Folder(db.path("warehouse/t"));
    db.answer(&apply("('a', 1, 1), ('mia@example.org', 1, 1), ('z', 1, 1)"));
    assert_eq!(files_with(&t, "mia@example").len(), 1);
    db.answer(&apply("('mia@example.org', 5, 0), ('never@example.org', 5, 0)"));
    db.answer(&format!("{UNGUARDED}; VACUUM t RETAIN 0 HOURS"));
    assert_eq!(files_with(&t, "@example"), [""; 0]);
    db.answer(&apply("('mia@example.org', 4, 1), ('never@example.org', 6, 1)"));
    db.check("SELECT k FROM t", &["a", "never@example.org", "z"]);
}

#[test]
fn nor_is_one_that_was_the_lowest_or_the_highest_of_its_file() {
    let mut db = Db::new();
    let t = Folder(db.path("warehouse/t"));
    db.answer(&apply(
        "('id-ann@example.org', 1, 1), ('id-kept', 1, 1), ('id-zoe@example.org', 1, 1)",
    ));
    db.answer(&apply("('only@example.org', 1, 1)"));
    assert_eq!(db.check("SELECT v FROM t WHERE k = 'id-zoe@example.org'", &["1"]), 1);
    db.check("SELECT min(k), max(k) FROM t", &["id-ann@example.org|only@example.org"]);
    db.answer("OPTIMIZE t");
    db.answer(&apply(
        "('id-ann@example.org', 2, 0), ('id-zoe@example.org', 2, 0), ('only@example.org', 2, 0)",
    ));
    db.answer(&format!("{UNGUARDED}; VACUUM t RETAIN 0 HOURS"));
    assert_eq!(files_with(&t, "@example"), [""; 0]);
    db.check("SELECT k FROM t WHERE k >= 'id-kept'", &["id-kept"]);
}

#[test]
fn vacuum_keeps_just_the_deletes_of_the_versions_that_it_keeps() {
    let mut db = Db::new();
    let t = Folder(db.path("warehouse/t"));
    db.answer(&format!("{}; {}", apply("(1, 5, 0), (9, 1, 1)"), apply("(2, 5, 0)")));
    t.age(8);
    // Each run has merged the file before it, and version 1 was the newest until now.
    db.answer(&apply("(3, 5, 0)"));
    assert_eq!((deletes_files(&t), db.answer("VACUUM t DRY RUN").rows.len()), (3, 1));
    db.answer("VACUUM t");
    assert_eq!(deletes_files(&t), 2);
    assert!(db.error("RESTORE t VERSION AS OF 0").contains("_limno_deletes"));
    db.answer(&format!("RESTORE t VERSION AS OF 1; {}", apply("(1, 1, 1), (2, 1, 1), (3, 1, 1)")));
    db.check("SELECT k FROM t", &["3", "9"]);

    // What a later release wrote is not ours to judge.
    db.answer(r#"ALTER TABLE t SET TBLPROPERTIES (limno.applyChanges = '{"formatVersion": 99}')"#);
    db.answer(&format!("{UNGUARDED}; VACUUM t RETAIN 0 HOURS"));
    assert_eq!(deletes_files(&t), 2);
    db.answer("ALTER TABLE t UNSET TBLPROPERTIES (limno.applyChanges); VACUUM t RETAIN 0 HOURS");
    assert_eq!(deletes_files(&t), 0);
}

#[test]
fn deletes_hold_after_their_columns_are_moved_renamed_or_given_a_field() {
    let mut db = Db::new();
    let change = |columns: &str, keys: &str, at: u8| {
        format!(
            "APPLY CHANGES INTO t FROM (SELECT {columns}, {at} at) KEYS ({keys}) APPLY AS DELETE WHEN at = 5 SEQUENCE BY at"
        )
    };
    db.answer(&format!(
        "CREATE TABLE t (a STRING, b STRING, s STRUCT<x: INT>, at INT) TBLPROPERTIES (delta.columnMapping.mode = 'name');
         {}; ALTER TABLE t ALTER COLUMN b FIRST; ALTER TABLE t RENAME COLUMN a TO z;
         ALTER TABLE t ADD COLUMN s.w INT FIRST",
        change("'x' a, 'yz' b, named_struct('x', 1) s", "a, b, s", 5)
    ));
    for (z, b, w) in
        [("x", "yz", "NULL"), ("xy", "z", "NULL"), ("yz", "x", "NULL"), ("x", "yz", "1")]
    {
        let columns = format!("'{z}' z, '{b}' b, named_struct('w', int({w}), 'x', 1) s");
        db.answer(&change(&columns, "s, z, b", 4));
    }
    db.check("SELECT z, b, s.w FROM t", &["xy|z|NULL", "yz|x|NULL", "x|yz|1"]);
}

#[test]
fn deletes_hold_after_another_engine_widens_the_key() {
    for (from, to, deleted, other) in [
        ("integer", "long", "7", "8"),
        ("integer", "double", "7", "7.5"),
        ("long", "decimal(22,2)", "70", "0.7"),
        ("float", "double", "0.5", "0.25"),
        ("date", "timestamp_ntz", "DATE '2024-06-01'", "TIMESTAMP_NTZ '2024-06-01 00:00:01'"),
    ] {
        let mut db = Db::new();
        let t = Folder(db.path("warehouse/t"));
        let rows = |key: &str, at: u8, v: u8| format!("(CAST({key} AS {from}), {at}, {v})");
        db.answer(&apply(&rows(deleted, 5, 0)));
        let mut metadata = t.actions(0, "metaData").remove(0);
        metadata["schemaString"] =
            metadata["schemaString"].as_str().unwrap().replacen(from, to, 1).into();
        let features = json!(["typeWidening", "timestampNtz"]);
        let protocol = json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features});
        let commit =
            format!("{}\n{}\n", json!({"protocol": protocol}), json!({"metaData": metadata}));
        fs::write(t.log_file(1, "json"), commit).unwrap();
        let late = format!("(CAST({deleted} AS {to}), 4, 1), (CAST({other} AS {to}), 4, 2)");
        db.answer(&apply(&late));
        db.check("SELECT v FROM t", &["2"]);
    }
}

#[test]
fn overwritten_values_go_with_their_version_and_no_others_do() {
    for kind in ["", "SNAPSHOT"] {
        let mut db = Db::new();
        let t = Folder(db.path("warehouse/t"));
        let change = |rows: &str| {
            format!(
                "APPLY CHANGES INTO t FROM {kind} (SELECT * FROM VALUES {rows} c(k, city, mail, at))
                 KEYS (k) SEQUENCE BY at COLUMNS * EXCEPT (at)
                 STORED AS SCD TYPE 2 TRACK HISTORY ON city"
            )
        };
        db.answer(&change(
            "(1, 'a', 'QWERTY', 1), (1, 'a', 'x', 2), (1, 'b', 'kept', 4), (1, 'b', 'y', 6),
             (2, 'a', 'ZXCVBN', 1), (2, 'a', 'z', 2)",
        ));
        let traces = || files_with(&t, "QWERTY").len() + files_with(&t, "ZXCVBN").len();
        let vacuum = format!("{UNGUARDED}; VACUUM t RETAIN 0 HOURS");
        db.answer(&vacuum);
        assert_eq!(traces(), 2, "{kind}");
        db.answer(&format!("DELETE FROM t WHERE city = 'a'; {vacuum}"));
        assert_eq!(traces(), 0, "{kind}");
        db.answer(&format!("{vacuum}; {}", change("(1, 'c', 'late', 5)")));
        db.check("SELECT mail, __START_AT, __END_AT FROM t", &["kept|4|5", "late|5|6", "y|6|NULL"]);
        db.check("SELECT count(*) FROM history(t) WHERE operation LIKE 'CLEAN%'", &["1"]);
    }
}
