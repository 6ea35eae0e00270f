//! Warehouses that earlier releases wrote open whole, and take more writes.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::support::{Db, Folder};

/// A session on a copy of a warehouse in `tests/stored`.
fn stored(name: &str) -> Db {
    let db = Db::new();
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored");
    Folder(samples.join(name)).copy_to(&db.path("warehouse"));
    db
}

/// A session on a copy of a sample that holds addresses, which are changed to those of the copy.
fn stored_with_addresses(name: &str) -> Db {
    let db = Db::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored").join(name);
    let copy = Folder(sample).copy_to(&db.path(""));
    let root = format!("{}/", copy.0.display().to_string().trim_end_matches('/'));
    for file in copy.files() {
        if file.ends_with(".json") || file.ends_with(".loaded") {
            let text = fs::read_to_string(db.path(&file)).unwrap();
            fs::write(db.path(&file), text.replace("/tmp/limno-sample/", &root)).unwrap();
        }
    }
    db
}

/// The format version of the warehouse's catalog.
pub fn version(db: &Db) -> i64 {
    let file = rusqlite::Connection::open(db.path("warehouse/catalog.db")).unwrap();
    file.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

fn apply(table: &str, source: &str, kind: u8) -> String {
    format!(
        "APPLY CHANGES INTO {table} FROM {source} KEYS (id) APPLY AS DELETE WHEN op = 'D'
         SEQUENCE BY seq COLUMNS * EXCEPT (op) STORED AS SCD TYPE {kind}"
    )
}

/// It meets the delete of key 2, at 5, that the tables remember.
const LATE: &str = "(SELECT 2 id, 'late' name, 4 seq, 'I' op)";

#[test]
fn a_warehouse_with_catalog_version_2_opens_and_takes_writes() {
    let mut db = stored("catalog-2");
    db.check("SELECT * FROM sales.totals ORDER BY day", &["2024-06-01|2.50", "2024-06-02|3.50"]);
    db.check("SELECT count(*) FROM sales.orders VERSION AS OF 1", &["3"]);

    // The late row of key 2 meets the delete that the tables remember.
    db.answer(&format!(
        "CREATE TEMPORARY VIEW late AS
         SELECT * FROM VALUES (1, 'between', 2, 'U'), (2, 'late', 4, 'I') t(id, name, seq, op);
         {}; {};
         INSERT INTO sales.orders VALUES (4, 1, '2024-06-02');
         INSERT INTO clicks VALUES (3, 'a/b'); INSERT INTO notes VALUES (2, 'y')",
        apply("newest", "late", 1),
        apply("versions", "late", 2)
    ));
    db.check("SELECT id, name FROM newest", &["1|new"]);
    db.check(
        "SELECT name, __START_AT, __END_AT FROM versions ORDER BY id, __START_AT",
        &["old|1|2", "between|2|3", "new|3|NULL", "late|4|5"],
    );
    db.check("SELECT sum(total) FROM sales.totals", &["7.00"]);
    db.check("SELECT * FROM clicks ORDER BY n", &["1|a/b", "2|NULL", "3|a/b"]);
    db.check("SELECT * FROM notes ORDER BY n", &["1|x", "2|y"]);
}

#[test]
fn a_warehouse_with_catalog_version_3_keeps_its_functions_and_their_settings() {
    let mut db = stored("catalog-3");
    db.check(
        "SELECT tools.scaled(2), tools.scaled(factor => 3, n => 2), tools.total()",
        &["20|6|60"],
    );
    db.check("SELECT found FROM tools.above(2)", &["3"]);
    db.check("SELECT *, tools.hour_of('3600') FROM tools.lenient", &["NULL|9|10"]);
    db.answer("CREATE OR REPLACE FUNCTION tools.scaled(n INT) RETURN n; DROP FUNCTION tools.above");
    db.check("SELECT tools.total()", &["6"]);
}

#[test]
fn a_warehouse_with_csv_and_json_tables_keeps_their_rows_and_options() {
    let mut db = stored("text-tables-3");
    db.answer("INSERT INTO notes VALUES (3, 'z', 'b'); INSERT INTO events VALUES (2, array('y'))");
    db.check("SELECT * FROM notes ORDER BY n", &["1|x;y|a", "2|NULL|b", "3|z|b"]);
    db.check("SELECT Id, tags[0] FROM events ORDER BY 1", &["1|x", "2|y"]);
}

#[test]
fn a_warehouse_with_catalog_version_4_keeps_its_buckets_and_its_quoting() {
    let mut db = stored("catalog-4");
    db.answer("INSERT OVERWRITE shop.members SELECT id + 2, name FROM shop.members");
    db.check("SELECT left(path, 6) FROM files(shop.members) WHERE num_rows > 0", &["000000"]);
    db.check("SELECT * FROM shop.members", &["3|a"]);
    db.check("SELECT * FROM shop.quotes", &["1|x;y"]);
}

#[test]
fn a_warehouse_with_catalog_version_6_keeps_its_catalogs() {
    let mut db = stored("catalog-6");
    db.check("SHOW CATALOGS", &["dev", "main", "spark_catalog"]);
    db.answer("INSERT INTO dev.bronze.t VALUES (10); INSERT INTO main.default.t VALUES (3, 'b')");
    db.check("SELECT sum(n), main.default.total() FROM v", &["11|11"]);
    db.check("SELECT * FROM main.default.t ORDER BY n", &["2|a", "3|b"]);
    db.answer("DROP CATALOG dev CASCADE");
    assert!(!db.path("warehouse/dev.catalog").exists());
}

#[test]
fn the_migration_to_catalog_version_6_keeps_every_name() {
    let samples = [
        ("catalog-2", 2, "SELECT *, (SELECT sum(total) FROM sales.totals) FROM clicks"),
        ("catalog-3", 3, "SELECT *, tools.total() FROM tools.lenient"),
        ("text-tables-3", 3, "TABLE notes"),
        ("catalog-4", 4, "SELECT * FROM shop.members, shop.quotes"),
    ];
    for (sample, first_version, query) in samples {
        let mut db = stored(sample);
        let contents = |db: &mut Db| {
            let mut all = db.answer(query).sorted_lines();
            for database in db.answer("SHOW DATABASES").lines() {
                for question in ["DESCRIBE DATABASE", "SHOW TABLES IN", "SHOW USER FUNCTIONS IN"] {
                    all.extend(db.answer(&format!("{question} {database}")).lines());
                }
            }
            all
        };
        let before = contents(&mut db);
        db.check("SHOW DATABASES IN main", &["default"]);
        assert_eq!(version(&db), first_version);
        db.answer(
            "CREATE CATALOG dev; CREATE FUNCTION main.default.f() RETURN 1; DROP CATALOG dev",
        );
        assert_eq!((version(&db), contents(&mut db)), (6, before), "{sample}");
    }
}

#[test]
fn a_warehouse_with_serdes_and_sequence_files_keeps_their_rows() {
    let mut db = stored("serdes-5");
    db.answer("INSERT INTO records SELECT id + 4 FROM objects");
    let tables = [("hcatalog", "2"), ("openx", "3"), ("matched", "1"), ("contrib", "3")];
    for (table, id) in tables {
        db.check(&format!("TABLE {table}"), &[id]);
    }
    db.check("SELECT * FROM records ORDER BY id", &["4", "5"]);
}

#[test]
fn only_what_an_earlier_release_would_misread_leads_to_catalog_version_3() {
    let lenient = "SET spark.sql.ansi.enabled = false; CREATE VIEW lenient AS SELECT 1 AS n";
    for change in ["CREATE FUNCTION one() RETURN 1", lenient, "CREATE TABLE c (n INT) USING csv"] {
        let mut db = stored("catalog-2");
        db.answer(
            "CREATE VIEW plain AS SELECT 1 AS n; CREATE TEMPORARY FUNCTION two() RETURN 2;
             SHOW FUNCTIONS; DROP FUNCTION IF EXISTS one",
        );
        assert_eq!(version(&db), 2);
        db.answer(change);
        assert_eq!(version(&db), 3);
        db.check("SELECT sum(total) FROM sales.totals", &["6.00"]);
    }
}

#[test]
fn a_run_or_a_vacuum_replaces_the_deleted_keys_of_state_1_with_digests() {
    for (table, kind, rows) in [("newest", 1, &[][..]), ("versions", 2, &["late"])] {
        for first in [String::new(), apply(table, "(SELECT 9 id, '' name, 1 seq, 'D' op)", kind)] {
            let mut db = stored("catalog-2");
            db.answer(&format!(
                "{first}; SET spark.databricks.delta.retentionDurationCheck.enabled = false;
                 VACUUM {table} RETAIN 0 HOURS"
            ));
            let deletes = Folder(db.path("warehouse").join(table).join("_limno_deletes"));
            let [file] = &deletes.files()[..] else { panic!("{:?}", deletes.files()) };
            let all = db.answer(&format!("TABLE parquet.`{}`", deletes.0.join(file).display()));
            assert_eq!(all.names, [["seq", "__START_AT"][kind as usize - 1], "_limno_key_digest"]);
            db.answer(&apply(table, LATE, kind));
            db.check(&format!("SELECT name FROM {table} WHERE id = 2"), rows);
            if kind == 2 {
                db.check("SELECT __END_AT FROM versions WHERE id = 2", &["5"]);
            }
        }
    }
}

#[test]
fn a_deep_clone_with_tags_of_version_1_keeps_its_copies() {
    let mut db = stored("clones-1");
    db.answer("INSERT INTO original VALUES (2); REPLACE TABLE backup DEEP CLONE original");
    let copied = "SELECT operationMetrics.numCopiedFiles FROM history(backup) WHERE version = 1";
    db.check(copied, &["1"]);
    db.check("SELECT sum(id) FROM backup", &["3"]);
}

#[test]
fn a_version_with_state_1_can_be_restored_after_its_migration() {
    let mut db = stored("catalog-2");
    db.answer("VACUUM newest; RESTORE newest VERSION AS OF 0");
    assert_eq!(db.answer(&apply("newest", LATE, 1)).lines(), ["0|0|0|1"]);
}

#[test]
fn state_2_keeps_its_deletes_and_its_purges() {
    let mut db = stored("apply-changes-2");
    assert_eq!(db.answer(&apply("newest", LATE, 1)).lines(), ["0|0|0|1"]);
    let odd = "APPLY CHANGES INTO odd FROM (SELECT *, 4 AS seq FROM odd_key)
               KEYS (a, b, c, d, e, f, g, h, i, j) SEQUENCE BY seq";
    assert_eq!(db.answer(&format!("SET TIME ZONE 'Asia/Tokyo'; {odd}")).lines(), ["0|0|0|1"]);
    // The warehouse has moved since, and the purge is still known as that of `newest`.
    db.answer(&format!("RESTORE newest VERSION AS OF 0; {}", apply("newest", "inbox", 1)));
    db.check("SELECT name FROM newest", &["kept"]);
    db.answer(&apply("versions", "inbox", 2));
    db.check("SELECT name FROM versions", &["kept", "new"]);
}

#[test]
fn only_what_an_earlier_release_would_misread_leads_to_state_3() {
    let mut db = stored("apply-changes-2");
    for (op, version) in [("D", 2), ("T", 3)] {
        let source = format!("(SELECT 9 id, '' name, 9 seq, '{op}' op)");
        db.answer(&format!("{} APPLY AS TRUNCATE WHEN op = 'T'", apply("newest", &source, 1)));
        let properties = db.answer("SHOW TBLPROPERTIES newest").lines().concat();
        assert!(properties.contains(&format!(r#""formatVersion":{version}"#)), "{properties}");
    }
}

#[test]
fn state_3_keeps_its_sweeps_and_its_ledger() {
    let mut db = stored("apply-changes-3");
    let late = "(SELECT 1 id, 'b' name, 'Ica' city, 2 seq)
                KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2 TRACK HISTORY ON name";
    db.answer(&format!(
        "SET TIME ZONE 'Asia/Tokyo';
         APPLY CHANGES INTO partial FROM (SELECT *, named_struct('x', 7, 'y', 7) s
           FROM VALUES (1, 'b', 6), (2, 'truncated', 1) c(id, name, seq))
           KEYS (id) IGNORE NULL UPDATES SEQUENCE BY seq;
         APPLY CHANGES INTO tracked FROM {late}; APPLY CHANGES INTO history FROM SNAPSHOT {late};
         APPLY CHANGES INTO newest FROM SNAPSHOT (SELECT 2 id)
           WITH VERSION TIMESTAMP '2024-06-01 09:59:59Z' KEYS (id)"
    ));
    db.check("SELECT id, name, s.x, s.y, seq FROM partial", &["1|b|1|7|8"]);
    for table in ["tracked", "history"] {
        let query = format!("SELECT city, __END_AT FROM {table} ORDER BY __START_AT");
        db.check(&query, &["Lima|2", "Ica|3", "Quito|NULL"]);
    }
    db.check("TABLE newest", &["1"]);
}

#[test]
fn state_4_keeps_the_sequences_that_its_rows_lack() {
    let mut db = stored("apply-changes-4");
    db.answer(
        "SET TIME ZONE 'Asia/Tokyo';
         APPLY CHANGES INTO newest FROM (SELECT *, TIMESTAMP '2024-06-01 10:00:00Z' at
           FROM VALUES (1, 'late', 4), (2, 'late', 4), (3, 'new', 6), (4, 'truncated', 1) c(id, name, n))
         KEYS (id) SEQUENCE BY (at, n) COLUMNS id, name",
    );
    db.check("TABLE newest", &["1|a", "3|new"]);
}

#[test]
fn state_5_keeps_an_erased_key_away() {
    let mut db = stored("apply-changes-5");
    let apply = |seq| {
        let source = format!("(SELECT 2 id, 'back' name, {seq} seq)");
        format!("APPLY CHANGES INTO newest FROM {source} KEYS (id) SEQUENCE BY seq")
    };
    db.answer(&apply(5));
    db.check("SELECT name FROM newest", &["kept"]);
    db.answer(&apply(6));
    db.check("SELECT name FROM newest ORDER BY id", &["kept", "back"]);
}

#[test]
fn materialized_views_of_version_1_follow_their_sources() {
    let mut db = stored_with_addresses("views-1");
    db.answer("INSERT INTO sales VALUES (4, 'a', 0.25), (5, 'a', 0.25)");
    for view in ["by_shop", "newest"] {
        let refreshed = db.answer(&format!("REFRESH MATERIALIZED VIEW {view}")).lines();
        assert!(refreshed[0].starts_with("incremental"), "{refreshed:?}");
    }
    db.check("SELECT * FROM by_shop ORDER BY shop", &["a|4|4.00|3.0|1|5", "b|1|4.00|3.0|3|3"]);
    db.check("SELECT id FROM newest ORDER BY shop", &["5", "3"]);
}

#[test]
fn keys_of_version_1_are_still_understood() {
    let mut db = stored("keys-1");
    assert!(db.error("ALTER TABLE people ADD PRIMARY KEY (id)").contains("day TIMESERIES) RELY"));
    db.answer(
        "ALTER TABLE people DROP FOREIGN KEY (boss); ALTER TABLE people DROP PRIMARY KEY;
         ALTER TABLE people DROP CONSTRAINT people_mail_uk",
    );
}

#[test]
fn a_clone_note_of_version_1_keeps_the_files_of_its_source() {
    let mut db = stored_with_addresses("notes-1");
    assert!(db.error("DROP TABLE original").contains("the shallow clone at"));
    db.answer(
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
         TRUNCATE TABLE original; VACUUM original RETAIN 0 HOURS",
    );
    db.check("TABLE borrower", &["1"]);
    db.answer("DROP TABLE borrower; DROP TABLE original");
}

#[test]
fn a_receipt_of_version_1_keeps_its_file_from_being_loaded_again() {
    let mut db = stored_with_addresses("notes-1");
    let source = db.path("landing/rows.txt");
    fs::File::open(&source).unwrap().set_modified(UNIX_EPOCH).unwrap();
    db.answer(&format!("LOAD DATA INPATH '{}' INTO TABLE loaded", source.display()));
    db.check("TABLE loaded", &["2"]);
    assert!(!source.exists());
}

#[test]
fn an_unlisting_note_of_version_1_brings_back_a_partition_that_has_rows() {
    let mut db = stored_with_addresses("notes-1");
    db.check("TABLE refilled", &["7|1", "8|2"]);
}
