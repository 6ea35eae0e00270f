//! VERIFY finds each planted fault and no other, and ANALYZE mends those of statistics.

use std::fs;
use std::path::PathBuf;

use limno_testing::{Db, Folder, rewrite, seeds, table};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{create, write};

const SETUP: &str = "
    CREATE TABLE {t} (id INT, name STRING, x DOUBLE, at STRUCT<day: DATE>, p STRING) PARTITIONED BY (p)
    TBLPROPERTIES (delta.enableDeletionVectors = true);
    INSERT INTO {t} VALUES (10, 'bob', 1.5, struct(DATE '2024-05-05'), 'a'), (20, 'zoe', 2.5, NULL, 'a');
    INSERT INTO {t} SELECT id, NULL, 0, NULL, 'b' FROM range(3); DELETE FROM {t} WHERE id = 1";

/// The start of each finding, as the error quotes it.
fn findings(db: &mut Db, t: &Folder, depth: &str) -> Vec<String> {
    let Err(error) = db.run(&format!("VERIFY TABLE {} {depth}", t.name())) else {
        return Vec::new();
    };
    let quoted = error.message().lines().skip(1);
    quoted
        .map(|line| {
            line.trim().split([':', ';']).next().unwrap().split(" in ").next().unwrap().into()
        })
        .collect()
}

fn data_file(t: &Folder) -> PathBuf {
    t.0.join(t.actions(1, "add")[0]["path"].as_str().unwrap())
}

#[test]
fn wrong_statistics_are_found_and_mended() {
    let mut db = Db::new();
    let original = table(&mut db, "t", SETUP);
    assert_eq!(findings(&mut db, &original, "FULL"), [""; 0]);
    // A float has no bounds in its footer.
    for (number, (from, to, finding, is_in_footer)) in [
        (r#"numRecords\":2"#, r#"numRecords\":3"#, "row_count", true),
        (r#"id\":10"#, r#"id\":11"#, "minimum of id", true),
        (r#"id\":10"#, r#"id\":9"#, "minimum of id", true),
        (r#"id\":20"#, r#"id\":19"#, "maximum of id", true),
        (r#"id\":20"#, r#"id\":21"#, "maximum of id", true),
        (r#"id\":10"#, r#"id\":\"abc\""#, "statistics", true),
        ("bob", "cy", "minimum of name", true),
        ("zoe", "max", "maximum of name", true),
        (r#"x\":2.5"#, r#"x\":2.25"#, "maximum of x", false),
        (r#"day\":1"#, r#"day\":0"#, "null_count of at.day", true),
        (r#"name\":0"#, r#"name\":5"#, "null_count of name", true),
    ]
    .into_iter()
    .enumerate()
    {
        let t = original.copy_to(&db.path(&number.to_string()));
        rewrite(t.log_file(1, "json"), from, to);
        assert_eq!(findings(&mut db, &t, "FULL"), [finding]);
        assert_eq!(findings(&mut db, &t, ""), Vec::from_iter(is_in_footer.then_some(finding)));
        let analyze = format!("ANALYZE TABLE {} COMPUTE DELTA STATISTICS", t.name());
        assert_eq!(db.answer(&analyze).lines(), ["2|1"], "{finding}");
        assert_eq!(findings(&mut db, &t, "FULL"), [""; 0]);
        assert_eq!(db.answer(&analyze).lines(), ["2|0"]);
    }
}

#[test]
fn a_required_field_must_have_a_value_wherever_its_struct_has() {
    for (value, found) in [("NULL", 0), ("struct(int(NULL))", 1)] {
        let mut db = Db::new();
        let setup =
            format!("CREATE TABLE {{t}} (s STRUCT<a: INT>); INSERT INTO {{t}} VALUES ({value})");
        let t = table(&mut db, "t", &setup);
        rewrite(
            t.log_file(0, "json"),
            r#"integer\",\"nullable\":true"#,
            r#"integer\",\"nullable\":false"#,
        );
        (0..2).for_each(|version| fs::remove_file(t.log_file(version, "crc")).unwrap());
        assert_eq!(findings(&mut db, &t, "FULL"), ["constraint"][..found]);
    }
}

#[test]
fn other_faults_are_found() {
    fn vector(t: &Folder) -> PathBuf {
        t.0.join(t.files().into_iter().find(|file| file.ends_with(".bin")).unwrap())
    }
    fn spoil(file: PathBuf, offset: usize) {
        let mut bytes = fs::read(&file).unwrap();
        bytes[offset..offset + 4].iter_mut().for_each(|byte| *byte = !*byte);
        fs::write(file, bytes).unwrap();
    }
    let mut db = Db::new();
    let original = table(&mut db, "t", SETUP);
    let constraint = r#""delta.constraints.small":"id < 15","delta.enableDeletionVectors""#;
    type Planting<'a> = &'a dyn Fn(&Folder);
    let faults: [(Planting, &[&str], &[&str]); 10] = [
        (&|t| fs::remove_file(data_file(t)).unwrap(), &["missing_file"], &[]),
        (&|t| fs::write(data_file(t), "PAR1").unwrap(), &["file_size", "unreadable_file"], &[]),
        (&|t| spoil(data_file(t), 4), &[], &["unreadable_file"]),
        (
            &|t| rewrite(t.log_file(1, "json"), r#""p":"a""#, r#""p":"c""#),
            &["partition_value of p"],
            &[],
        ),
        (&|t| fs::remove_file(vector(t)).unwrap(), &["deletion_vector"], &[]),
        (&|t| spoil(vector(t), 12), &["deletion_vector"], &[]),
        (
            &|t| rewrite(t.log_file(3, "crc"), r#""numFiles":2"#, r#""numFiles":4"#),
            &["checksum"],
            &[],
        ),
        (
            &|t| rewrite(t.log_file(0, "json"), r#""delta.enableDeletionVectors""#, constraint),
            &[],
            &["constraint"],
        ),
        (
            &|t| {
                rewrite(
                    t.log_file(0, "json"),
                    r#"name\",\"type\":\"string\",\"nullable\":true"#,
                    r#"name\",\"type\":\"string\",\"nullable\":false"#,
                )
            },
            &["constraint of name"],
            &[],
        ),
        (
            &|t| {
                rewrite(t.log_file(3, "json"), r#"{"remove""#, r#"{"unknown""#);
                fs::remove_file(t.log_file(3, "crc")).unwrap();
            },
            &["repeated_file"],
            &[],
        ),
    ];
    for (number, (plant, in_footers, in_rows)) in faults.into_iter().enumerate() {
        let t = original.copy_to(&db.path(&number.to_string()));
        plant(&t);
        assert_eq!(findings(&mut db, &t, ""), in_footers, "{number}");
        assert_eq!(findings(&mut db, &t, "FULL"), [in_footers, in_rows].concat(), "{number}");
    }
}

#[test]
fn a_table_written_without_statistics_gets_the_shortcuts() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t USING parquet AS SELECT id, string(id) s FROM range(100);
         CONVERT TO DELTA t NO STATISTICS",
    );
    let query = "SELECT count(*), max(id) FROM t";
    assert!(db.check(query, &["100|99"]) > 0);
    db.answer("ANALYZE TABLE t COMPUTE DELTA STATISTICS");
    assert_eq!(db.check(query, &["100|99"]), 0);
    assert_eq!(db.check("FROM diff(t, 0)", &[]), 0);
}

#[test]
fn our_own_logs_are_true() {
    for seed in 0..seeds(5) {
        let (mut db, random) = (Db::new(), &mut StdRng::seed_from_u64(seed));
        create(&mut db, random, "t");
        (0..8).for_each(|_| write(&mut db, random, "t"));
        db.answer("VERIFY TABLE t; VERIFY TABLE t FULL");
        assert_eq!(
            db.answer("ANALYZE TABLE t COMPUTE DELTA STATISTICS").rows[0][1],
            "0",
            "seed {seed}"
        );
    }
}
