//! Scripts as a scheduler runs them: variables, notebooks, `--check`, and what goes to stderr.

use std::fs;

use crate::support::{Db, Run, command};

const PASSWORD: &str = "hunter-Zebra9";

/// Runs `load.sql` in the folder that has the warehouse.
fn run(db: &Db, flags: &[&str], script: &str) -> Run {
    fs::write(db.path("load.sql"), script).unwrap();
    let mut limno = command(&[flags, &["--no-header", "-f", "load.sql"]].concat());
    limno.current_dir(db.path("")).env("REGION", "north").env("DB_PASSWORD", PASSWORD);
    let output = limno.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap();
    Run { status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn variables_follow_the_script() {
    let db = Db::new();
    let flags = ["--hivevar", "a=1", "--hiveconf", "b=2", "-d", "c=${a}+${b}", "-d", "at_1=x"];
    for (script, answer) in [
        ("SELECT ${hivevar:a}, ${hiveconf:b}, ${c}, '${env:REGION}'", "1,2,3,north"),
        ("SET hivevar:day='2024-06-01'; SELECT ${day}", "2024-06-01"),
        ("SET da.path=/mnt/${env:REGION}; SELECT '${da.path}/x'", "/mnt/north/x"),
        ("SET a=${a}0; SELECT ${a}; RESET a; SELECT ${a}", "10\n1"),
        ("SELECT '${at_${a}}', '$\\{a}', '$a' /* ${none} */", "x,${a},$a"),
        ("SET TIME ZONE 'Asia/Tokyo'; SELECT '${spark.sql.session.timeZone}'", "Asia/Tokyo"),
        ("SET spark.sql.variable.substitute=false; SELECT '${a}'", "${a}"),
    ] {
        assert_eq!(run(&db, &flags, script).ok().trim(), answer, "{script}");
    }
    run(&db, &["-d", "a=${a}"], "SELECT ${a}").fails(1, &["leads back to itself"]);
    run(&db, &flags, "EXECUTE IMMEDIATE 'SET a=' || 2; SELECT ${a}").fails(1, &["too late"]);
}

#[test]
fn nothing_runs_unless_everything_parses() {
    let db = Db::new();
    for (last, said) in [
        ("SET t=t; SELECT * FROM ${t} WHERE 1 +,", "line 2, column 38 of load.sql"),
        ("SELECT '${day}'; SET day=1", "${day} on line 2 of load.sql is not defined"),
        ("SET fs.secret=${env:UNSET_HERE}", "Put UNSET_HERE in the environment"),
    ] {
        run(&db, &["-c", "SELECT 1"], &format!("CREATE TABLE t (n INT);\n{last}"))
            .fails(1, &[said]);
    }
    assert_eq!(run(&db, &["--check", "-o", "out.csv"], "CREATE TABLE t (n INT); TABLE t").ok(), "");
    run(&db, &["--check"], "SELEC 1").fails(1, &["load.sql"]);
    assert!(!db.path("limno-warehouse").exists() && !db.path("out.csv").exists());
}

#[test]
fn any_failure_names_its_line() {
    let db = Db::new();
    for failing in ["SELECT 1 / id FROM range(9)", "USE nowhere"] {
        run(&db, &["-d", "x=1\n+\n1"], &format!("DECLARE n = ${{x}};\n{failing}"))
            .fails(1, &["at line 2,", "of load.sql", failing]);
    }
}

#[test]
fn errors_hide_the_values_of_secrets() {
    let db = Db::new();
    for script in [
        "SELECT int('${env:DB_PASSWORD}')",
        "SELECT int(concat('${env:DB_PASSWORD}', id)) FROM range(3)",
        "SELECT ${env:DB_PASSWORD}",
        "SET x=${env:DB_PASSWORD}; TABLE `${x}`",
    ] {
        let failed = run(&db, &[], script);
        failed.fails(1, &["****"]);
        assert!(
            !failed.stderr.contains("hunter") && !failed.stderr.contains("ebra9"),
            "{failed:?}"
        );
    }
}

#[test]
fn the_value_of_a_secret_reaches_no_plan_no_history_and_no_catalog() {
    let db = Db::new();
    let shown = run(
        &db,
        &[],
        "CREATE TABLE t AS SELECT '${env:DB_PASSWORD}' AS s;
         CREATE TEMPORARY VIEW v AS SELECT * FROM t WHERE s = '${env:DB_PASSWORD}'; EXPLAIN TABLE v;
         DELETE FROM t WHERE s = '${env:DB_PASSWORD}'; DESCRIBE HISTORY t",
    );
    let shown = shown.ok();
    assert!(!shown.contains(PASSWORD) && shown.matches("s = '****").count() == 1, "{shown}");
    for stored in
        ["VIEW v AS SELECT '${env:DB_PASSWORD}'", "FUNCTION f() RETURN '${env:DB_PASSWORD}'"]
    {
        run(&db, &[], &format!("CREATE {stored}")).fails(1, &["secret variable"]);
    }
    run(&db, &["-d", "account_key=length(s)"], "CREATE VIEW v AS SELECT ${account_key} FROM t")
        .ok();
}

const NOTEBOOK: &str = "-- Databricks notebook source
-- MAGIC %md # It's a title; ${not} SQL

-- COMMAND ----------

-- DBTITLE 1,Inputs
CREATE WIDGET TEXT day DEFAULT '2024-06-01'

-- COMMAND ----------

SET da.n=7

-- COMMAND ----------

SELECT ${da.n}, :day, '$day' -- no semicolon

-- COMMAND ----------

-- MAGIC %sql SELECT length('a
-- MAGIC b');
-- MAGIC
-- MAGIC SELECT 2
";

#[test]
fn a_notebook_runs_its_sql() {
    let db = Db::new();
    assert_eq!(run(&db, &[], NOTEBOOK).ok(), "7,2024-06-01,2024-06-01\n3\n2\n");
    let saved = NOTEBOOK.replace('\n', "\r\n");
    assert_eq!(run(&db, &["-d", "day=x"], &saved).ok(), "7,x,x\n3\n2\n");
    for (cell, said) in [
        ("-- MAGIC %python\n-- MAGIC print(1)", "%python cell"),
        ("-- MAGIC %sql\n-- MAGIC SELECT 'open", "line 25, column 17 of load.sql"),
        ("-- MAGIC %run ./setup", "-f setup.sql"),
    ] {
        let longer =
            format!("{NOTEBOOK}-- COMMAND ----------\n{cell}\n-- COMMAND ----------\nSELECT ''");
        run(&db, &[], &longer).fails(1, &[said]);
    }
}

#[test]
fn each_write_has_a_line() {
    let db = Db::new();
    run(&db, &["--conf", "spark.sql.warehouse.dir=lake"], "CREATE DATABASE d").ok();
    let script = "CREATE TABLE t (n INT); WITH s AS (SELECT 1) INSERT INTO t TABLE s; TABLE t;
        DELETE FROM t WHERE n = 2; CREATE TABLE h USING parquet AS SELECT 1 AS n";
    let done = run(&db, &["--warehouse", "lake", "--database", "d"], script);
    let starts =
        ["CREATE TABLE t, version 0, ", "INSERT t, version 1, ", "DELETE t, ", "CREATE TABLE h, "];
    assert_eq!(done.stderr.lines().count(), starts.len(), "{done:?}");
    for (line, start) in done.stderr.lines().zip(starts) {
        assert!(line.starts_with(&format!("done: {start}")), "{line}");
    }
    run(&db, &["--database", "d"], "SELECT 1").fails(1, &["`d` is not found"]);
}
