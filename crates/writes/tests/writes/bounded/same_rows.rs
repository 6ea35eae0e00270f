//! A write that spills counts, leaves and reports the same rows as one that does not.

use limno_testing::{Db, pick, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::spilling;

const DELTA_TABLES: [&str; 4] = [
    "TBLPROPERTIES (delta.targetFileSize = '4kb'",
    "PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true",
    "TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableRowTracking = true",
    "CLUSTER BY (n, id) TBLPROPERTIES (delta.targetFileSize = '4kb'",
];

const CONDITIONS: [&str; 4] = [
    "t.id = x.id",
    "t.s = x.s AND t.p = x.p",
    "t.p <=> x.p AND t.id = x.id",
    // One row of the source matches two of the target.
    "t.id - t.id % 2 = x.id",
];

const CLAUSES: [&str; 4] = [
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    "WHEN MATCHED AND x.n = 1 THEN DELETE WHEN MATCHED AND t.n > 3 THEN UPDATE SET *
     WHEN MATCHED THEN UPDATE SET n = t.n + x.n WHEN NOT MATCHED AND x.n > 1 THEN INSERT *",
    "WHEN MATCHED THEN UPDATE SET items = t.items || x.items
     WHEN NOT MATCHED BY SOURCE AND t.n = 2 THEN DELETE WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = 2",
    "WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND x.n > 2 THEN INSERT (id, p) VALUES (x.id, 0)
     WHEN NOT MATCHED THEN INSERT *",
];

/// Rows with distinct ids, in several streams.
fn rows(random: &mut StdRng) -> String {
    let salt = random.random_range(0..100);
    let ranges = [0, 200, 400].map(|start| {
        let (end, step) = (start + pick(random, &[0, 30, 200, 200]), random.random_range(1..4));
        format!("SELECT id FROM range({start}, {end}, {step})")
    });
    format!(
        "SELECT id, nullif((id + {salt}) % 7, 0) n, repeat('é', 20) || id s,
         array(named_struct('salt', {salt}, 'text', repeat('x', int(id % 20)))) items, nullif(int(id % 12), 2) p
         FROM ({})",
        ranges.join(" UNION ALL ")
    )
}

/// Runs a statement with and without a limit, and compares its rows.
fn compare(both: &mut [Db; 2], statement: &str) {
    let [usual, spilled] = both.each_mut().map(|db| db.answer(statement).sorted_lines());
    assert_eq!(spilled, usual, "{statement}");
}

#[test]
fn delta_tables_get_the_same_rows_and_changes() {
    for seed in 0..seeds(4) {
        let (random, both) = (&mut StdRng::seed_from_u64(seed), &mut [Db::new(), spilling()]);
        let turn = seed as usize;
        let create = format!(
            "CREATE TABLE t {}, delta.enableChangeDataFeed = true) AS {}",
            DELTA_TABLES[turn % DELTA_TABLES.len()],
            rows(random)
        );
        compare(both, &create);
        for clauses in [CLAUSES[(turn + turn / 4) % CLAUSES.len()], pick(random, &CLAUSES)] {
            let (source, on) = (rows(random), pick(random, &CONDITIONS));
            let merge = format!("MERGE INTO t USING ({source}) x ON {on} {clauses}");
            // An earlier MERGE may have left keys that now match twice.
            let [usual, spilled] = both.each_mut().map(|db| {
                db.run(&merge).map(|answer| answer.lines()).map_err(|error| error.class())
            });
            assert_eq!(spilled, usual, "seed {seed}: {merge}");
        }
        compare(both, "UPDATE t SET s = s || n WHERE n > 4; DELETE FROM t WHERE n = 3");
        compare(both, "OPTIMIZE t; TABLE t");
        compare(both, "SELECT * EXCEPT (_commit_timestamp) FROM table_changes('t', 0)");
    }
}

#[test]
fn hive_tables_get_the_same_rows() {
    let (random, both) = (&mut StdRng::seed_from_u64(0), &mut [Db::new(), spilling()]);
    let columns = "id BIGINT, n BIGINT, s STRING, items ARRAY<STRUCT<salt: INT, text: STRING>>";
    for (name, layout) in [
        ("in_orc", "STORED AS ORC"),
        ("in_text", "STORED AS TEXTFILE"),
        ("in_buckets", "CLUSTERED BY (id) SORTED BY (s) INTO 2 BUCKETS STORED AS PARQUET"),
    ] {
        let script = format!(
            "CREATE TABLE {name} ({columns}) PARTITIONED BY (p INT) {layout};
             INSERT INTO {name} {}; TABLE {name}",
            rows(random)
        );
        compare(both, &script);
    }
}

#[test]
fn a_source_on_disk_is_computed_once() {
    let mut db = spilling();
    let answer = db.answer(
        "CREATE TABLE t AS SELECT id, 'old' mark FROM range(0, 600, 2);
         MERGE INTO t USING (SELECT id, uuid() mark FROM range(600) WHERE rand() < 0.5) x ON t.id = x.id
         WHEN MATCHED THEN UPDATE SET mark = t.mark || x.mark WHEN NOT MATCHED THEN INSERT *",
    );
    let found = db.answer(
        "SELECT count_if(mark <> 'old'), count_if(length(mark) = 39 AND id % 2 = 0), count(*) - count(DISTINCT id),
         count_if(length(mark) = 36 AND id % 2 = 1) FROM t",
    );
    assert_eq!(found.lines(), answer.lines());
}

#[test]
fn a_row_that_matches_twice_is_found_in_a_source_on_disk() {
    let error = spilling().error(
        "CREATE TABLE t AS SELECT id, 0 n FROM range(500);
         MERGE INTO t USING (SELECT id, 1 n FROM range(500) UNION ALL SELECT 321, 2) x ON t.id = x.id
         WHEN MATCHED THEN UPDATE SET *",
    );
    assert!(error.contains("several rows of the source") && error.contains("321"), "{error}");
}

#[test]
fn keys_that_do_not_fit_still_skip_files_by_their_range() {
    let mut db = spilling();
    db.answer("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, int(id / 100) p FROM range(600)");
    let merge =
        "MERGE INTO t USING range(210, 390) x ON t.id = x.id WHEN MATCHED AND t.p < 0 THEN DELETE";
    assert_eq!(db.answer(merge).stats.data_files_read, 2);
}
