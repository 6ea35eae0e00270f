//! Flags, scripts and exit statuses.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Db, command, limno, limno_with_stdin};

#[test]
fn scripts_run_in_the_order_given_and_share_a_session() {
    let db = Db::new();
    let file = db.path("script.sql");
    fs::write(&file, "-- a; comment\nSELECT n + 1 FROM v; /* ; */ SELECT ';'").unwrap();
    let view = "-- first\nCREATE TEMP VIEW v AS SELECT 1 AS n";
    let args = ["--no-header", "-c", view, "-f", file.to_str().unwrap(), "-e", "SELECT 3;;"];
    assert_eq!(limno(&args).ok(), "2\n;\n3\n");
}

#[test]
fn a_script_on_stdin_may_be_saved_by_windows_tools() {
    let script = "\u{feff}-- comment\r\nSELECT 'é' AS a;\r\n";
    let utf16: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [script.as_bytes(), &utf16] {
        assert_eq!(limno_with_stdin(&[], bytes).ok(), "a\né\n");
    }
    limno_with_stdin(&[], &utf16[2..]).fails(1, &["UTF-8"]);
}

#[test]
fn a_script_stops_at_its_first_failure() {
    let run = limno(&["--no-header", "-c", "SELECT 1; SELECT nope; SELECT 3", "-c", "SELECT 4"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, "1\n"));
}

#[test]
fn variables_are_substituted() {
    let sql = "SELECT '${day}' AS d -- ${unused}";
    assert_eq!(limno(&["-d", "day=a=b", "-c", sql]).ok(), "d\na=b\n");
    limno(&["-c", sql]).fails(1, &["${day}", "-d day="]);
}

#[test]
fn set_is_the_same_as_the_statement() {
    let zone = "spark.sql.session.timeZone=-03:00";
    let run = limno(&["--set", zone, "-c", "SELECT TIMESTAMP '2024-01-01 00:00:00Z' AS t"]);
    assert_eq!(run.ok(), "t\n2023-12-31T21:00:00-03:00\n");
}

#[test]
fn a_mistake_in_the_flags_is_status_2() {
    limno(&["--nope"]).fails(2, &["--nope"]);
    limno(&["--format", "xml"]).fails(2, &["csv"]);
    limno(&["--memory-limit", "lots"]).fails(2, &["512MB"]);
    limno(&["-d", "day"]).fails(2, &["NAME=VALUE"]);
    limno(&["--set", "limno.shortcuts=1"]).fails(2, &["true or false"]);
    limno(&["-c", "SELECT 1", "-f", "/nowhere.sql"]).fails(2, &["/nowhere.sql"]);
}

#[test]
fn a_mistyped_flag_does_not_show_its_secret() {
    for flags in [
        &["--set", "key:hunter2"][..],
        &["--conf", "fs.s3a.secret.key:hunter2=="],
        &["-d", "password hunter2"],
        &["--set", "fs.s3a.secret.key=", "hunter2"],
        &["inspect", "t", "--set", "fs.s3a.secret.key=", "hunter2"],
    ] {
        let run = limno(flags);
        run.fails(2, &["***"]);
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

#[test]
fn an_output_file_is_replaced_only_by_a_whole_result() {
    let db = Db::new();
    let path = db.path("out.csv");
    let write = |sql| limno(&["-o", path.to_str().unwrap(), "-c", sql]);
    assert_eq!(write("SELECT 1 AS a").ok(), "");
    write("SELECT 1 / id FROM range(2)").fails(1, &["division by zero"]);
    limno(&["-o", path.to_str().unwrap(), "-f", path.to_str().unwrap()]).fails(2, &["overwrite"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "a\n1\n");
}

#[test]
fn stats_are_a_json_line_for_each_statement() {
    let mut db = Db::new();
    let mut t = db.table("t", "id long", &[]);
    t.append(json!([[1]]));
    let sql = format!("SELECT count(*) FROM {0}; SELECT sum(id) FROM {0}", t.name());
    let run = limno(&["--stats", "-c", &sql]);
    let lines: Vec<Value> = run.stderr.lines().map(|line| line.parse().unwrap()).collect();
    let column = |key| Vec::from_iter(lines.iter().map(|line| line[key].as_u64().unwrap()));
    assert_eq!(column("data_files_read"), [0, 1]);
    assert_eq!(column("log_files_read"), [2, 2]);
    assert_eq!(column("directories_listed"), [1, 1]);
    assert_eq!(column("metastore_calls"), [0, 0]);
    assert!(matches!(column("data_bytes_read")[..], [0, (1..)]));
    assert_eq!(column("elapsed_ms").len(), 2);
}

#[test]
fn a_sort_spills_past_the_memory_limit() {
    let sql = "SELECT sum(n) FROM (SELECT row_number() OVER (ORDER BY -id) n FROM range(4000000))";
    let run = limno(&["--no-header", "--memory-limit", "40MB", "-c", sql]);
    assert_eq!(run.ok(), "8000002000000\n");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let mut child = command(&["-c", "SELECT repeat('x', 1000) FROM range(1e12)"]).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn a_script_runs_to_its_end_after_the_pipe_closes() {
    let mut db = Db::new();
    db.answer("CREATE TABLE t (n INT)");
    let warehouse = db.path("warehouse");
    let run = |last: &str| {
        let first = "SELECT repeat('x', 1000) FROM range(1e12); INSERT INTO t VALUES (1); TABLE t";
        let args = ["-q", "--warehouse", warehouse.to_str().unwrap(), "-c", first, "-c", last];
        let mut child = command(&args).spawn().unwrap();
        drop(child.stdout.take());
        child.wait().unwrap().code()
    };
    assert_eq!(run("INSERT INTO t VALUES (2)"), Some(0));
    assert_eq!(run("SELECT 1 / (n - 1) FROM t; INSERT INTO t VALUES (3)"), Some(1));
    db.check("TABLE t", &["1", "1", "2"]);
}

#[test]
fn ctrl_c_is_status_130() {
    let endless = "SELECT 1; SELECT sum(id % 2) FROM range(1e15)";
    let mut child = command(&["--no-header", "-c", endless]).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
