//! Catalogs beside the default one: their names, their folders, and what one may do to another's files.

use std::net::TcpListener;

use crate::stored_formats::version;
use crate::support::{Db, command, limno};

fn fails(db: &mut Db, sql: &str, words: &str) {
    let error = db.error(sql);
    assert!(error.contains(words), "{sql}: {error}");
}

#[test]
fn main_is_there_and_nothing_is_written_until_it_is_used() {
    let mut db = Db::new();
    let looks = "CREATE CATALOG IF NOT EXISTS main; CREATE SCHEMA IF NOT EXISTS main.default;
                 USE CATALOG main; SHOW TABLES; DROP TABLE IF EXISTS t; DROP FUNCTION IF EXISTS f;
                 DROP CATALOG IF EXISTS dev; DESCRIBE CATALOG main; USE CATALOG hive_metastore";
    db.answer(looks);
    assert!(!db.path("warehouse").exists());
    db.answer(&format!("CREATE VIEW v AS SELECT 1 AS n; {looks}"));
    assert_eq!(version(&db), 2);
    db.answer("USE main; CREATE VIEW spark_catalog.default.w AS SELECT 2 AS n");
    assert_eq!(version(&db), 6);
    db.answer("USE spark_catalog.default; DROP CATALOG main");
    db.check("SHOW CATALOGS", &["spark_catalog"]);
    db.answer("CREATE CATALOG main");
    fails(&mut db, "CREATE CATALOG MAIN", "already exists");
    fails(&mut db, "CREATE CATALOG hive_metastore", "already exists");
    fails(&mut db, "CREATE CATALOG `../out`", "not a valid name");
    fails(&mut db, "DROP CATALOG spark_catalog CASCADE", "cannot be dropped");
}

#[test]
fn one_name_in_two_catalogs_is_two_tables() {
    for format in ["delta", "parquet"] {
        let mut db = Db::new();
        db.answer(&format!(
            "CREATE CATALOG dev; CREATE SCHEMA dev.s; CREATE SCHEMA s;
             CREATE TABLE s.t USING {format} AS SELECT 1 AS n;
             CREATE TABLE dev.s.t USING {format} AS SELECT 2 AS n"
        ));
        assert!(db.path("warehouse/dev.catalog/s.db/t").is_dir());
        db.check("SELECT hive_metastore.s.t.n, dev.s.t.n FROM s.t, dev.s.t", &["1|2"]);
        fails(&mut db, "TABLE `dev.s`.t", "not found");
        fails(&mut db, "ALTER TABLE dev.s.t RENAME TO main.default.t", "another catalog");
        db.answer(
            "ALTER TABLE dev.s.t RENAME TO default.u; DROP SCHEMA s CASCADE; USE CATALOG dev",
        );
        db.check("SELECT current_catalog(), current_schema(), n FROM u", &["dev|default|2"]);
        fails(&mut db, "DROP CATALOG dev", "not empty");
        fails(&mut db, "USE SCHEMA main", "`dev.main` is not found");
    }
}

#[test]
fn views_and_functions_keep_the_catalog_that_they_were_made_in() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW main.default.v AS TABLE t;
         USE CATALOG main; CREATE TABLE t AS SELECT 2 AS n;
         CREATE VIEW spark_catalog.default.v AS SELECT v.n AS a, t.n AS b FROM v, default.t;
         CREATE FUNCTION spark_catalog.default.f() RETURN SELECT max(n) FROM t;
         CREATE TEMPORARY VIEW here AS TABLE t;
         MERGE INTO t USING spark_catalog.default.t s ON main.default.t.n = s.n + 1
           WHEN MATCHED THEN UPDATE SET n = 3;
         USE CATALOG spark_catalog",
    );
    db.check("SELECT a, b, f(), n FROM v, here", &["1|3|3|3"]);
}

#[test]
fn a_drop_or_a_vacuum_spares_the_tables_of_other_catalogs() {
    let drops = [
        "DROP TABLE dev.s.t",
        "DROP SCHEMA dev.s CASCADE",
        "DROP CATALOG dev CASCADE",
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
         VACUUM dev.s.t RETAIN 0 HOURS",
    ];
    for sql in drops {
        let mut db = Db::new();
        let (inner, outside) = (db.path("warehouse/dev.catalog/s.db/t/inner"), db.path("outside"));
        db.answer(&format!(
            "CREATE CATALOG dev; CREATE SCHEMA dev.s; CREATE TABLE dev.s.t AS SELECT 1 AS n;
             CREATE TABLE main.default.nested LOCATION '{}' AS SELECT 2 AS n;
             CREATE TABLE dev.s.e LOCATION '{}' AS SELECT 3 AS n; {sql}",
            inner.display(),
            outside.display()
        ));
        db.check("TABLE main.default.nested", &["2"]);
        db.check(&format!("TABLE delta.`{}`", outside.display()), &["3"]);
    }
}

#[test]
fn a_dropped_catalog_leaves_the_folders_and_files_that_it_did_not_make() {
    let mut db = Db::new();
    let (given, own) = (db.path("given"), db.path("warehouse/dev.catalog"));
    db.answer(&format!(
        "CREATE CATALOG dev; CREATE CATALOG dev2; CREATE TABLE dev2.default.t AS SELECT 1 AS n;
         CREATE SCHEMA dev.s LOCATION '{}'; CREATE TABLE dev.s.t AS SELECT 2 AS n;
         CREATE TABLE dev.default.t AS SELECT 3 AS n; CREATE FUNCTION dev.s.f() RETURN 4",
        given.display()
    ));
    std::fs::write(own.join("default.db/notes.txt"), "mine").unwrap();
    db.answer("DROP CATALOG dev CASCADE; CREATE CATALOG dev; CREATE SCHEMA dev.s");
    assert!(given.is_dir() && own.join("default.db/notes.txt").exists());
    assert!(!given.join("t").exists() && !own.join("default.db/t").exists());
    db.check("TABLE dev2.default.t", &["1"]);
    db.check("SHOW TABLES IN dev.s", &[]);
    db.check("SHOW USER FUNCTIONS IN dev.s", &[]);
}

#[test]
fn a_metastore_has_no_catalog_beside_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!("thrift://{}", listener.local_addr().unwrap());
    let run = |sql| limno(&["--metastore", &uri, "-c", sql]);
    assert_eq!(run("USE CATALOG hive_metastore; SHOW CATALOGS").ok(), "catalog\nspark_catalog\n");
    run("CREATE CATALOG dev").fails(1, &["--metastore", "CREATE DATABASE"]);
    run("TABLE main.default.t").fails(1, &["CATALOG_NOT_FOUND", "--metastore"]);
}

#[test]
fn catalogs_with_one_managed_location_have_folders_of_their_own() {
    let mut db = Db::new();
    for name in ["a", "`b-1`"] {
        db.answer(&format!(
            "CREATE CATALOG {name} MANAGED LOCATION '{}'; CREATE TABLE {name}.default.t AS SELECT 1 AS n",
            db.path("lake").display()
        ));
    }
    let overwrite = format!(
        "INSERT OVERWRITE DIRECTORY '{}' USING csv SELECT 1 AS n",
        db.path("lake/a.catalog").display()
    );
    fails(&mut db, &overwrite, "holds the database `a.default`");
    db.answer("DROP CATALOG a CASCADE");
    assert!(!db.path("lake/a.catalog").exists());
    assert!(db.path("lake/b-1.catalog/default.db/t").is_dir());
    db.check("TABLE `b-1`.default.t", &["1"]);
}

#[test]
fn a_database_may_have_the_name_of_a_format() {
    let db = Db::new();
    let script = "CREATE TABLE delta.`t` AS SELECT 1 AS n;
        CREATE DATABASE delta; CREATE TABLE delta.t AS SELECT 2 AS n;
        CREATE DATABASE csv; CREATE TABLE `csv`.`t` AS SELECT 3 AS n;
        CREATE TEMPORARY VIEW folder USING delta OPTIONS (path 't');
        SELECT * FROM delta.`./t` a, folder b, delta.t c, delta.`t` d, csv.t e";
    let done = command(&["-c", script]).current_dir(db.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&done.stdout).ends_with("\n1,1,2,2,3\n"), "{done:?}");
}

#[test]
fn access_tags_and_volumes_are_refused_by_name() {
    let mut db = Db::new();
    for (sql, name) in [
        ("GRANT USE CATALOG ON CATALOG main TO ana", "GRANT"),
        ("REVOKE SELECT ON t FROM ana", "REVOKE"),
        ("SET ROLE admin", "SET ROLE"),
        ("ALTER TABLE t OWNER TO ana", "OWNER TO"),
        ("ALTER TABLE t ALTER COLUMN n SET MASK f", "SET MASK"),
        ("CREATE TABLE t (n INT MASK f)", "MASK"),
        ("CREATE TABLE t (n INT) WITH ROW FILTER f ON (n)", "WITH ROW FILTER"),
        ("ALTER VIEW v SET TAGS ('a' = 'b')", "SET TAGS"),
        ("SET TAG ON TABLE t a = b", "SET TAG"),
        ("CREATE EXTERNAL VOLUME v LOCATION 'files'", "CREATE EXTERNAL VOLUME"),
    ] {
        fails(&mut db, sql, &format!("{name} is not supported"));
    }
}

#[test]
fn a_catalog_is_not_dropped_under_a_shallow_clone_in_another() {
    let mut db = Db::new();
    db.answer(
        "CREATE CATALOG dev; CREATE SCHEMA dev.s; CREATE TABLE dev.s.t AS SELECT 1 AS n;
         CREATE TABLE dev.default.inside SHALLOW CLONE dev.s.t;
         CREATE TABLE main.default.outside SHALLOW CLONE dev.s.t",
    );
    fails(&mut db, "DROP CATALOG dev CASCADE", "main.catalog/default.db/outside needs");
    db.check("SELECT * FROM dev.s.t, dev.default.inside, main.default.outside", &["1|1|1"]);
    db.answer(
        "CREATE OR REPLACE TABLE main.default.outside DEEP CLONE main.default.outside;
         DROP CATALOG dev CASCADE",
    );
    assert!(!db.path("warehouse/dev.catalog").exists());
    db.check("TABLE main.default.outside", &["1"]);
}
