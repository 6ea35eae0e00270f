//! Writing results to a file with `-o FILE`.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Db, Folder, command, limno};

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

/// Exports a script's results, and gives the file's bytes.
fn exported(db: &Db, name: &str, flags: &[&str], sql: &str) -> Vec<u8> {
    let path = db.path(name);
    limno(&[flags, &["-o", path.to_str().unwrap(), "-c", sql]].concat()).ok();
    fs::read(path).unwrap()
}

#[test]
fn a_file_guards_formulas_unless_told_not_to_and_reads_back_either_way() {
    let runs = [
        "=1+1",
        " =A1",
        "\t=A1",
        "+SUM(A1:A2)",
        "-2+3+cmd|' /C calc'!A0",
        "@SUM(1+1)",
        "+HYPERLINK (A1)",
        "-NOW()",
    ];
    let harmless = [
        "+1 (555) 010-0199",
        "+44(0)20 7946 0000",
        "+15551234567",
        "@ann",
        "@ann (at work)",
        "- a note!",
        "-",
        "|a|b",
        "a=b",
        "'=quoted",
    ];
    let mut db = Db::new();
    let values = [&runs[..], &harmless].concat();
    let literals = Vec::from_iter(values.iter().map(|text| format!("(\"{text}\", -1)")));
    let sql = format!("SELECT * FROM VALUES {} t(`=name`, n)", literals.join(", "));
    for (name, separator, flags) in
        [("a.csv", ',', &[][..]), ("a.tsv", '\t', &[]), ("b.csv", ',', &["--no-escape-formulas"])]
    {
        let text = String::from_utf8(exported(&db, name, flags, &sql)).unwrap();
        let fields = text.lines().map(|line| line.rsplit_once(separator).unwrap().0);
        let guard = if flags.is_empty() { "'" } else { "" };
        let guarded = ["=name"].iter().chain(&runs).map(|text| format!("{guard}{text}"));
        assert_eq!(
            Vec::from_iter(fields.map(|field| field.trim_matches('"'))),
            Vec::from_iter(guarded.chain(harmless.map(str::to_owned)))
        );
        let read = format!("SELECT `=name` FROM read_files('{}')", db.path(name).display());
        assert_eq!(db.answer(&read).lines(), values);
    }
}

#[test]
fn no_formula_runs_where_a_spreadsheet_splits_at_semicolons() {
    let mut db = Db::new();
    for (value, written) in [
        ("x;=1+1", r#""'x;'=1+1""#),
        ("=1;+SUM(A1;A2)", r#""'=1;'+SUM(A1;A2)""#),
        ("x;\"=1+1", r#""'x;'""=1+1""#),
        ("x\n=1+1", "\"'x\n'=1+1\""),
        ("'x;'=1;=2", r#""''x;''=1;'=2""#),
        ("'x;'=1", "'x;'=1"),
        ("'x;'=1,", r#""''x;''=1,""#),
        ("x\t=1+1", "\"x\t=1+1\""),
        ("a;-1;+1 555;@ann", "a;-1;+1 555;@ann"),
        ("x;'=1,", r#""x;'=1,""#),
        ("at\n\tmain(A)", "\"at\n\tmain(A)\""),
    ] {
        let sql = format!("SELECT 1 AS n, {} AS text", limno_types::quote_string(value));
        let text = String::from_utf8(exported(&db, "a.csv", &[], &sql)).unwrap();
        assert_eq!(text, format!("n,text\n1,{written}\n"));
        db.check(&format!("SELECT text FROM csv.`{}`", db.path("a.csv").display()), &[value]);
    }
}

#[test]
fn a_name_that_says_compressed_gets_a_compressed_file() {
    let (db, sql) = (Db::new(), "SELECT 1 AS a");
    for (name, expected) in [("a.csv", "a\n1\n"), ("a.jsonl", "{\"a\":1}\n"), ("a", "a\n1\n")] {
        let (gzip, mut text) = (exported(&db, &format!("{name}.gz"), &[], sql), String::new());
        flate2::read::GzDecoder::new(&gzip[..]).read_to_string(&mut text).unwrap();
        assert_eq!(text, expected);
        let zstd = exported(&db, &format!("{name}.zst"), &[], sql);
        assert_eq!(zstd::decode_all(&zstd[..]).unwrap(), expected.as_bytes());
    }
}

#[test]
fn a_name_that_says_another_format_is_refused() {
    let db = Db::new();
    let write = |name: &str, flags: &[&str]| {
        limno(&[flags, &["-o", db.path(name).to_str().unwrap(), "-c", "SELECT 1"]].concat())
    };
    for name in ["a.xls", "a.orc", "a.csv.bz2", "a.csv.zip", "a.html", "a.avro.gz"] {
        write(name, &[]).fails(2, &["does not write"]);
    }
    write("a.parquet.gz", &[]).fails(2, &["compressed already"]);
    write("a.xlsx", &["--format", "csv"]).fails(2, &["--format", ".xlsx"]);
    assert_eq!(Folder(db.path("")).files(), [""; 0]);
    write("a.txt", &["--format", "tsv"]).ok();
    write("a.json", &["--format", "jsonl"]).ok();
}

#[test]
fn a_second_result_joins_the_first_or_fails_and_no_result_keeps_the_old_file() {
    let mut db = Db::new();
    let (alike, unlike) = ("SELECT 1 AS a; SELECT 2 AS a", "SELECT 1 AS a; SELECT 2 AS b");
    for name in ["a.csv", "a.tsv.gz", "a.jsonl.zst"] {
        exported(&db, name, &[], alike);
        db.check(&format!("SELECT a FROM read_files('{}')", db.path(name).display()), &["1", "2"]);
    }
    exported(&db, "a.xlsx", &[], unlike);
    let book = db.path("a.xlsx").display().to_string();
    db.check(&format!("SELECT b FROM read_files('{book}', sheet => 'Sheet2')"), &["2"]);
    assert!(
        db.error(&format!("SELECT * FROM read_files('{book}')")).contains("'Sheet1', 'Sheet2'")
    );
    let nothing = "SET limno.shortcuts = false";
    for (name, sql, cause) in [
        ("b.json", alike, "one result"),
        ("b.csv", unlike, "one header"),
        ("b.csv", nothing, "none gave a result"),
        ("b.xlsx", nothing, "none gave a result"),
    ] {
        fs::write(db.path(name), "old").unwrap();
        limno(&["-o", db.path(name).to_str().unwrap(), "-c", sql]).fails(1, &[cause]);
        assert_eq!(fs::read_to_string(db.path(name)).unwrap(), "old");
    }
}

#[test]
fn an_old_file_keeps_its_mode_and_a_new_one_follows_the_umask() {
    let db = Db::new();
    let path = db.path("a.csv");
    let mode_under = |umask: &str| {
        let script = format!("umask {umask}; exec \"$0\" -o \"$1\" -c 'SELECT 1'");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_limno")]).arg(&path);
        assert!(shell.status().unwrap().success());
        fs::metadata(&path).unwrap().permissions().mode() & 0o777
    };
    assert_eq!(mode_under("027"), 0o640);
    for (mode, umask) in [(0o664, "077"), (0o600, "000")] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        assert_eq!(mode_under(umask), mode);
    }
}

#[test]
fn sigterm_leaves_the_old_file_and_no_other() {
    let db = Db::new();
    let path = db.path("a.csv");
    fs::write(&path, "old").unwrap();
    let endless = "SELECT 1 AS n; SELECT sum(id % 2) AS n FROM range(1e15)";
    let mut child =
        command(&["--stats", "-o", path.to_str().unwrap(), "-c", endless]).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(Folder(db.path("")).files(), ["a.csv"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
}
