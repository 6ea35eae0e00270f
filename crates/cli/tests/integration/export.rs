//! `-o FILE`.

use std::fs;

use crate::support::{Db, Folder, limno};

const QUERY: &str =
    "SELECT id, nullif('a,\"\n' || id, 'a,\"\n1') AS text, DATE '2024-01-31' AS day FROM range(2)";

#[test]
fn the_extension_picks_the_format_and_the_rows_read_back() {
    let mut db = Db::new();
    let expected = db.answer(QUERY).lines();
    for (name, start) in
        [("a.parquet", "PAR1"), ("a.CSV", "id,text"), ("a.json", "[{"), ("a.jsonl", "{")]
    {
        let path = db.path(name).display().to_string();
        assert_eq!(limno(&["-o", &path, "-c", QUERY]).ok(), "");
        assert!(fs::read(&path).unwrap().starts_with(start.as_bytes()), "{name}");
        assert_eq!(
            db.answer(&format!("SELECT id, text, day FROM read_files('{path}')")).lines(),
            expected
        );
    }
}

#[test]
fn a_failure_anywhere_in_the_run_leaves_the_old_file_and_no_other() {
    let db = Db::new();
    for name in ["a.csv", "a.parquet"] {
        let path = db.path(name).display().to_string();
        fs::write(&path, "old").unwrap();
        limno(&["-o", &path, "-c", "SELECT 1; SELECT 1 / (id - 9000) FROM range(10000)"])
            .fails(1, &[]);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    }
    assert_eq!(Folder(db.path("")).files(), ["a.csv", "a.parquet"]);
    limno(&["--format", "parquet", "-c", "SELECT 1"]).fails(2, &["-o FILE"]);
}

#[test]
fn text_can_be_kept_from_running_as_a_formula() {
    let sql = "SELECT '=1+1' AS `@a`, '-x,y' b, '+1' c, ' =1' d, 'a=b' e, -1 f";
    assert_eq!(
        limno(&["--escape-formulas", "-c", sql]).ok(),
        "'@a,b,c,d,e,f\n'=1+1,\"'-x,y\",'+1,' =1,a=b,-1\n"
    );
    assert_eq!(limno(&["--no-header", "-c", sql]).ok(), "=1+1,\"-x,y\",+1, =1,a=b,-1\n");
}
