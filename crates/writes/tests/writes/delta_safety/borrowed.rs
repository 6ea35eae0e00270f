//! No statement takes away a file that a shallow clone reads.

use std::fs;

use limno_storage::faults::{Call, Fault, intercept};
use limno_testing::{Db, Folder};

const SOURCE: &str = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;
    CREATE TABLE s TBLPROPERTIES (delta.enableDeletionVectors = true) AS VALUES (1), (2), (4);
    DELETE FROM s WHERE col1 = 4";

fn refuses(db: &mut Db, statement: &str) {
    let error = db.error(statement);
    assert!(error.contains("the shallow clone at"), "{statement}: {error}");
}

fn data_files(db: &Db, table: &str) -> usize {
    let files = Folder(db.path("warehouse").join(table)).files();
    files.iter().filter(|file| !file.starts_with(['.', '_'])).count()
}

#[test]
fn vacuum_keeps_them_until_no_clone_needs_them() {
    for kind in ["FULL", "LITE"] {
        let (mut db, vacuum) = (Db::new(), format!("VACUUM s {kind} RETAIN 0 HOURS"));
        db.answer(&format!(
            "{SOURCE}; CREATE TABLE near SHALLOW CLONE s; CREATE TABLE far SHALLOW CLONE near;
             DROP TABLE near; TRUNCATE TABLE s"
        ));
        assert!(db.answer(&vacuum).notes.concat().contains("keeps 2 files for the shallow clone"));
        db.answer(&format!("TRUNCATE TABLE far; {vacuum}"));
        db.check("TABLE far VERSION AS OF 0", &["1", "2"]);
        db.answer(&format!("DROP TABLE far; {vacuum}"));
        assert_eq!(data_files(&db, "s"), 0);
    }
}

#[test]
fn a_source_is_dropped_only_with_its_clone_or_once_that_has_copies() {
    let mut db = Db::new();
    db.answer(&format!(
        "CREATE DATABASE d; USE d; {SOURCE}; CREATE TABLE inside SHALLOW CLONE s;
         USE default; CREATE TABLE outside SHALLOW CLONE d.s"
    ));
    refuses(&mut db, "DROP DATABASE d CASCADE");
    db.answer("CREATE OR REPLACE TABLE outside DEEP CLONE outside");
    refuses(&mut db, "DROP TABLE d.s");
    db.answer("DROP DATABASE d CASCADE");
    db.check("TABLE outside", &["1", "2"]);
}

#[test]
fn a_hive_table_keeps_them() {
    let mut db = Db::new();
    let by_path = format!("parquet.`{}`", db.path("warehouse/h/p=1").display());
    db.answer("CREATE TABLE h STORED AS PARQUET PARTITIONED BY (p) AS SELECT 7 n, 1 p");
    for source in ["h", &by_path] {
        db.answer(&format!("CREATE TABLE c SHALLOW CLONE {source}"));
        for statement in [
            "INSERT OVERWRITE h VALUES (8, 1)",
            "TRUNCATE TABLE h",
            "ALTER TABLE h DROP PARTITION (p = 1)",
            "ALTER TABLE h PARTITION (p = 1) RENAME TO PARTITION (p = 3)",
            "DROP TABLE h",
        ] {
            refuses(&mut db, statement);
        }
        db.answer("INSERT INTO h VALUES (9, 2); INSERT OVERWRITE h VALUES (9, 2)");
        db.answer("ALTER TABLE h DROP PARTITION (p = 2)");
        db.check("SELECT n FROM c", &["7"]);
        db.answer("DROP TABLE c");
    }
    db.answer("TRUNCATE TABLE h");
}

#[test]
fn a_plain_folder_keeps_them() {
    let mut db = Db::new();
    let folder = db.path("files").display().to_string();
    let export = format!("INSERT OVERWRITE DIRECTORY '{folder}' STORED AS PARQUET SELECT 7 n");
    db.answer(&format!(
        "{export}; CREATE TABLE c SHALLOW CLONE parquet.`{folder}`;
         CREATE TABLE h (n INT) STORED AS PARQUET"
    ));
    refuses(&mut db, &export);
    refuses(&mut db, &format!("LOAD DATA INPATH '{folder}' INTO TABLE h"));
    db.check("TABLE c", &["7"]);
}

/// Also pins the stored form of a note.
#[test]
fn a_source_that_takes_no_note_is_cloned_with_a_warning() {
    let mut db = Db::new();
    db.answer(SOURCE);
    let read_only = intercept(&db.path("warehouse/s"), |call, _| {
        (call != Call::Read).then_some(Fault::Refused)
    });
    let warnings = db.answer("CREATE TABLE c SHALLOW CLONE s").warnings.concat();
    assert!(warnings.contains("nothing keeps the files"), "{warnings}");
    drop(read_only);
    let (notes, clone) = (db.path("warehouse/s/.limno_clones"), db.path("warehouse/c"));
    fs::create_dir(&notes).unwrap();
    for (version, cause) in [(1, "the shallow clone at"), (2, "Upgrade limno")] {
        let note = format!(r#"{{"formatVersion":{version},"clone":"file:{}"}}"#, clone.display());
        fs::write(notes.join("a.json"), note).unwrap();
        assert!(db.error("DROP TABLE s").contains(cause));
    }
}
