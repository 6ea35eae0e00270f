//! LOAD DATA adds the rows of a file that it moves just once, and an export splits no row.

use std::fs;
use std::time::UNIX_EPOCH;

use super::{dying_at_each_call, placed, prepared, with_rival_at_each_call};

const SETUP: &str = "CREATE TABLE t (n INT) STORED AS TEXTFILE;
    INSERT OVERWRITE DIRECTORY '{dir}/in/a' VALUES (1); INSERT OVERWRITE DIRECTORY '{dir}/in/b' VALUES (2)";
const LOAD: &str = "LOAD DATA INPATH '{dir}/in/*' INTO TABLE t";

#[test]
fn one_that_dies_is_finished_by_the_next() {
    for statement in [LOAD.to_owned(), LOAD.replace("INTO", "OVERWRITE INTO")] {
        dying_at_each_call(SETUP, &statement, |db, statement, at| {
            let has_file = |folder: &str| {
                let mut entries = fs::read_dir(db.path(folder)).unwrap();
                entries
                    .any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with("part"))
            };
            if has_file("in/a") || has_file("in/b") {
                db.answer(statement);
            }
            assert_eq!(db.answer("TABLE t").sorted_lines(), ["1", "2"], "{statement} at call {at}");
        });
    }
}

#[test]
fn of_two_at_once_one_adds_the_rows() {
    with_rival_at_each_call(SETUP, LOAD, LOAD, |db, outcome, rival, at| {
        assert!(outcome.is_ok() || rival.status == 0, "at call {at}: {outcome:?} {rival:?}");
        assert_eq!(db.answer("TABLE t").sorted_lines(), ["1", "2"], "at call {at}");
    });
}

/// Also pins the stored form of a receipt.
#[test]
fn a_receipt_counts_only_if_its_swap_was_made() {
    for (arrival, rows) in [("made", ["1"]), ("never", ["2"])] {
        let mut db = prepared("CREATE TABLE t (n INT) STORED AS TEXTFILE");
        let (source, swaps) = (db.path("source"), db.path("warehouse/t/.limno_swap"));
        fs::write(&source, "2\n").unwrap();
        fs::File::open(&source).unwrap().set_modified(UNIX_EPOCH).unwrap();
        fs::create_dir_all(&swaps).unwrap();
        fs::write(db.path("warehouse/t/made"), "1\n").unwrap();
        let sources = format!(r#"[["file:{}",2,0]]"#, source.display());
        let receipt = format!(r#"{{"formatVersion":1,"arrival":"{arrival}","sources":{sources}}}"#);
        fs::write(swaps.join("1-a.loaded"), receipt).unwrap();
        db.answer(&placed(&db, "LOAD DATA INPATH '{dir}/source' OVERWRITE INTO TABLE t"));
        db.check("TABLE t", &rows);
        assert!(!source.exists());
    }
}

#[test]
fn an_export_takes_a_delimiter_in_a_value_only_if_that_is_the_whole_line() {
    let mut db = prepared("");
    let export =
        "INSERT OVERWRITE DIRECTORY '{dir}/out' ROW FORMAT DELIMITED FIELDS TERMINATED BY ','";
    let export = placed(&db, export);
    assert!(db.error(&format!("{export} SELECT 'a,b' AS text, 1")).contains("text"));
    db.answer(&format!("{export} SELECT concat_ws(',', 'a', 'b')"));
    db.check(&placed(&db, "TABLE text.`{dir}/out`"), &["a,b"]);
}
