//! What follows from the files that versions differ in: diffs, views, erasure, and the check of a log.

mod diffs;
mod erasure;
mod erasure_faults;
mod erasure_state;
mod refreshes;
mod true_logs;

use limno_testing::{Db, pick};
use rand::Rng;
use rand::rngs::StdRng;

const UNGUARDED: &str = "SET spark.databricks.delta.retentionDurationCheck.enabled = false";
const LAYOUTS: [&str; 5] = [
    "",
    "PARTITIONED BY (p)",
    "TBLPROPERTIES (delta.enableDeletionVectors = true)",
    "PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointInterval = 3)",
    "TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableChangeDataFeed = true)",
];

fn create(db: &mut Db, random: &mut StdRng, table: &str) {
    let (layout, rows) = (pick(random, &LAYOUTS), some_rows(random));
    db.answer(&format!(
        "CREATE TABLE {table} (k INT, n BIGINT, s STRING, x DOUBLE, d DECIMAL(9, 2), p INT) {layout};
         INSERT INTO {table} {rows}"
    ));
}

/// Few values, so that rows repeat and cancel. The doubles add up exactly.
fn some_rows(random: &mut StdRng) -> String {
    let choices: [&[&str]; 6] = [
        &["1", "2", "3", "4", "NULL"],
        &["0", "1", "5", "-7", "NULL"],
        &["'a'", "'b'", "''", "NULL"],
        &["0.5D", "-2D", "8D", "NULL"],
        &["1.25", "-3.50", "NULL"],
        &["0", "1", "NULL"],
    ];
    let rows = (0..random.random_range(1..7))
        .map(|_| format!("({})", choices.map(|values| pick(random, values)).join(", ")));
    format!("VALUES {}", Vec::from_iter(rows).join(", "))
}

fn version(db: &mut Db, table: &str) -> u64 {
    db.answer(&format!("SELECT max(version) FROM history({table})")).rows[0][0].parse().unwrap()
}

fn write(db: &mut Db, random: &mut StdRng, table: &str) {
    let condition =
        pick(random, &["k = 1", "k > 2", "n = 5", "s = 'a'", "p = 0", "x < 0", "n IS NULL"]);
    let change =
        pick(random, &["n = n + 1", "s = 'b'", "k = 2", "x = -x, d = d * 2", "n = n", "p = 1"]);
    let rows = some_rows(random);
    let statement = match random.random_range(0..12) {
        0..4 => format!("INSERT INTO {table} {rows}"),
        4..6 => format!("DELETE FROM {table} WHERE {condition}"),
        6..8 => format!("UPDATE {table} SET {change} WHERE {condition}"),
        8 => format!("OPTIMIZE {table}"),
        9 => format!("INSERT OVERWRITE {table} (SELECT * FROM {table} WHERE {condition}) UNION ALL {rows}"),
        10 => {
            let earlier = random.random_range(0..=version(db, table));
            format!("RESTORE {table} TO VERSION AS OF {earlier}")
        }
        _ => format!(
            "MERGE INTO {table} t USING range(2, 6, 3) s ON t.k = s.id
             WHEN MATCHED THEN UPDATE SET n = 9 WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.id, 3)"
        ),
    };
    db.answer(&statement);
}
