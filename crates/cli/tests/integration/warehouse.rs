//! The catalog's file, and writes from the command line.

use std::fs;

use crate::support::{Db, Folder, Run, command, limno};

fn run(db: &Db, options: &[&str], sql: &str) -> Run {
    limno(&[&["--warehouse", db.path("warehouse").to_str().unwrap(), "-c", sql], options].concat())
}

#[test]
fn only_a_write_makes_the_warehouse_and_it_can_be_moved() {
    let db = Db::new();
    run(&db, &[], "SHOW TABLES; DROP TABLE IF EXISTS t; DROP DATABASE IF EXISTS d").ok();
    assert!(!db.path("warehouse").exists());
    run(
        &db,
        &[],
        "CREATE DATABASE d; CREATE TABLE d.t AS SELECT 1 AS id; CREATE VIEW v AS TABLE d.t",
    )
    .ok();
    let other = Db::new();
    fs::rename(db.path("warehouse"), other.path("warehouse")).unwrap();
    assert_eq!(run(&other, &[], "TABLE v").ok(), "id\n1\n");
}

#[test]
fn counts_go_to_stderr_except_in_a_table() {
    let db = Db::new();
    let csv = run(&db, &[], "CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)");
    assert!(csv.stderr.ends_with(", num_affected_rows: 2, num_inserted_rows: 2\n"));
    assert_eq!(csv.ok(), "");
    assert_eq!(run(&db, &["-q"], "UPDATE t SET id = 3").stderr, "");
    assert!(run(&db, &["--format", "table"], "DELETE FROM t").ok().contains("num_affected_rows"));
}

#[test]
fn a_damaged_or_newer_catalog_is_refused() {
    let db = Db::new();
    run(&db, &[], "CREATE TABLE t (id INT)").ok();
    let file = db.path("warehouse/catalog.db");
    let mut bytes = fs::read(&file).unwrap();
    // The last byte of SQLite's user_version.
    bytes[63] = 99;
    fs::write(&file, &bytes).unwrap();
    run(&db, &[], "DROP TABLE t").fails(1, &["format version 99", "Upgrade"]);
    fs::write(&file, "not a database, but a text that is long enough to be taken for one").unwrap();
    run(&db, &[], "TABLE t").fails(1, &["catalog.db", "damaged"]);
}

#[test]
fn of_several_processes_that_create_one_name_one_wins() {
    let mut db = Db::new();
    let warehouse = db.path("warehouse").display().to_string();
    let start = |n| {
        let sql = format!("CREATE TABLE own{n} (id INT); CREATE TABLE shared AS SELECT {n} AS id");
        command(&["--warehouse", &warehouse, "-c", &sql]).spawn().unwrap()
    };
    let outputs = Vec::from_iter(
        Vec::from_iter((0..6).map(start))
            .into_iter()
            .map(|child| child.wait_with_output().unwrap()),
    );
    let winners =
        Vec::from_iter((0..6).filter(|&n| outputs[n].status.success()).map(|n| n.to_string()));
    assert_eq!(db.answer("TABLE shared").lines(), winners);
    let told = outputs
        .iter()
        .filter(|output| String::from_utf8_lossy(&output.stderr).contains("already exists"));
    assert_eq!((told.count(), db.answer("SHOW TABLES").rows.len()), (5, 7));
    assert_eq!(
        Folder(warehouse.into()).files().iter().filter(|file| file.ends_with(".json")).count(),
        7
    );
}

#[test]
fn a_catalog_of_format_version_1_opens_and_is_migrated_by_a_change() {
    let mut db = Db::new();
    db.answer(&format!(
        "CREATE TABLE delta.`{}` AS SELECT 7 id",
        db.path("warehouse/d.db/t").display()
    ));
    let file = rusqlite::Connection::open(db.path("warehouse/catalog.db")).unwrap();
    file.execute_batch(
        r#"CREATE TABLE databases (name TEXT NOT NULL PRIMARY KEY, definition TEXT NOT NULL);
        CREATE TABLE relations (database TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL,
            PRIMARY KEY (database, name));
        INSERT INTO databases VALUES ('d', '{"comment":"old","location":null,"properties":{}}');
        INSERT INTO relations VALUES ('d', 't', '{"kind":"delta","location":"d.db/t","managed":true}'),
            ('default', 'v', '{"kind":"view","sql":"TABLE t","database":"d","columns":[{"name":"id",
                "comment":null}],"query_columns":["id"],"comment":null,"properties":{}}');
        PRAGMA user_version = 1"#,
    )
    .unwrap();
    let version = || file.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!((db.answer("TABLE v").lines(), version()), (vec!["7".to_owned()], 1));
    db.answer("CREATE TABLE h USING parquet PARTITIONED BY (p) AS SELECT id, 1 p FROM v");
    assert_eq!((db.answer("SELECT * FROM h, v").lines(), version()), (vec!["7|1|7".to_owned()], 2));
    db.answer("CREATE VIEW main.default.w (a, b, c) AS SELECT * FROM h, v");
    assert_eq!(
        (db.answer("TABLE main.default.w").lines(), version()),
        (vec!["7|1|7".to_owned()], 6)
    );
    db.answer("DROP DATABASE d CASCADE");
    assert!(!db.path("warehouse/d.db").exists());
}

#[test]
fn load_data_moves_nothing_out_of_a_warehouse() {
    let (mut db, mut other) = (Db::new(), Db::new());
    for each in [&mut db, &mut other] {
        each.answer("CREATE TABLE t (a STRING) STORED AS TEXTFILE; INSERT INTO t VALUES ('kept')");
    }
    for path in [db.path("warehouse/catalog.db"), other.path("warehouse/t")] {
        let error = db.error(&format!("LOAD DATA INPATH '{}' INTO TABLE t", path.display()));
        assert!(error.contains("belong to a warehouse"), "{error}");
    }
    other.check("TABLE t", &["kept"]);
}
