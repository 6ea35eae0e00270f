//! The command on a machine that is short of addresses, or of room for spill files.

use std::fs;
use std::process::Command;

use crate::support::{Db, Run};

/// Runs a script after some shell commands that set limits.
fn limited(db: &Db, limits: &str, flags: &str, sql: &str) -> Run {
    fs::create_dir_all(db.path("spill")).unwrap();
    let output = Command::new("bash")
        .args(["-c", &format!(r#"{limits}; exec "$0" --no-header {flags} -c "$1""#)])
        .args([env!("CARGO_BIN_EXE_limno"), sql])
        .current_dir(db.path(""))
        .env("TMPDIR", db.path("spill"))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap_or(-1);
    Run { status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn it_writes_and_joins_within_2_gb_of_addresses() {
    let sql = "CREATE TABLE t PARTITIONED BY (k) AS SELECT id, id % 4 AS k FROM range(1000);
               SELECT count(DISTINCT a.id) FROM t a JOIN t b USING (k)";
    let counts = limited(&Db::new(), "ulimit -v 2000000", "", sql).ok();
    assert_eq!(counts.lines().last(), Some("1000"));
}

#[test]
fn a_full_spill_disk_is_an_error_that_names_the_remedy() {
    let db = Db::new();
    // To the process, a limit on a file's size is much like a full disk.
    let full = "trap '' XFSZ; ulimit -f 64";
    for sql in [
        "SELECT count(*) FROM range(300000) a JOIN range(300000) b USING (id)",
        "SELECT max(n) FROM (SELECT count(*) AS n FROM range(300000) GROUP BY id)",
        "SELECT id FROM range(300000) ORDER BY -id",
    ] {
        limited(&db, full, "--memory-limit 100KB", sql).fails(1, &["cannot spill to", "TMPDIR"]);
    }
    assert_eq!(fs::read_dir(db.path("spill")).unwrap().count(), 0);
}
