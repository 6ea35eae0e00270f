//! APPLY CHANGES gives the same table however its changes are ordered, batched or repeated, and
//! after a crash or beside other writers.

mod clauses;
mod large;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use limno::Options;
use limno_storage::faults::{Call, Fault, intercept};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use limno_testing::{Db, Folder, race, seeds};

/// For each key and sequence, a value, or `None` for a delete.
type Model = BTreeMap<(u32, u32), Option<u32>>;
type Change = ((u32, u32), Option<u32>);

const RULE: &str = "KEYS (k) APPLY AS DELETE WHEN v IS NULL SEQUENCE BY";

/// A session in which next to nothing fits in memory.
fn cramped() -> Db {
    let mut options = Options::default();
    options.memory_limit = Some(1024);
    Db::with_options(options)
}

/// A session with room and one without, which must agree.
struct Pair([Db; 2]);

impl Pair {
    fn new() -> Self {
        Self([Db::new(), cramped()])
    }

    #[track_caller]
    fn lines(&mut self, script: &str) -> Vec<String> {
        let [roomy, tiny] = self.0.each_mut().map(|db| db.answer(script).sorted_lines());
        assert_eq!(tiny, roomy, "under a memory limit: {script}");
        roomy
    }
}

fn values(changes: &[Change]) -> String {
    let rows = changes.iter().map(|((key, at), value)| {
        format!(
            "('k{key}', {}, {}, {})",
            at / 4,
            at % 4,
            value.map_or("int(NULL)".to_owned(), |v| v.to_string())
        )
    });
    format!(
        "SELECT *, 4 * day + n AS at FROM VALUES {} AS c(k, day, n, v)",
        Vec::from_iter(rows).join(", ")
    )
}

/// `k|at|v`, and for type 2 the end too.
fn expected(model: &Model, scd: u64) -> Vec<String> {
    let rows = model.iter().filter_map(|(&(key, at), value)| {
        let end =
            model.range((key, at + 1)..(key + 1, 0)).next().map(|((_, end), _)| end.to_string());
        match scd {
            1 => end.is_none().then_some(format!("k{key}|{at}|{}", (*value)?)),
            _ => Some(format!("k{key}|{at}|{}|{}", (*value)?, end.unwrap_or("NULL".into()))),
        }
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

fn random_changes(random: &mut StdRng) -> Model {
    let mut change = |_| {
        (
            (random.random_range(0..5), random.random_range(0..16)),
            random.random_bool(0.7).then(|| random.random_range(0..3)),
        )
    };
    (0..24).map(&mut change).collect()
}

#[test]
fn any_order_batches_and_repeats_give_the_same_table() {
    let definitions = [
        None,
        Some(
            "PARTITIONED BY (v) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointInterval = 2)",
        ),
        Some(
            "PARTITIONED BY (k) TBLPROPERTIES (delta.columnMapping.mode = 'id', delta.enableRowTracking = true)",
        ),
    ];
    for seed in 0..seeds(12) {
        let (mut db, mut random) = (Pair::new(), StdRng::seed_from_u64(seed));
        let (scd, is_pair) = (1 + seed % 2, seed % 4 > 1);
        if let Some(definition) = definitions[seed as usize % 3] {
            db.lines(&format!(
                "CREATE TABLE t (v INT, AT BIGINT, k STRING, day INT, n INT) {definition}"
            ));
        }
        let mut changes = Vec::from_iter(random_changes(&mut random));
        changes.extend(Vec::from_iter(
            (0..12).map(|_| changes[random.random_range(0..changes.len())]),
        ));
        changes.shuffle(&mut random);
        let (sequence, end) = if is_pair {
            ("(day, n)", "4 * __END_AT.day + __END_AT.n")
        } else {
            ("at", "__END_AT")
        };
        let query = format!(
            "SELECT k, at, v{} FROM t",
            if scd == 2 { format!(", {end}") } else { String::new() }
        );
        let mut model = Model::new();
        while !changes.is_empty() {
            let batch = changes.split_off(changes.len().saturating_sub(random.random_range(1..12)));
            db.lines(&format!(
                "APPLY CHANGES INTO t FROM ({}) {RULE} {sequence} STORED AS SCD TYPE {scd}",
                values(&batch)
            ));
            model.extend(batch);
            assert_eq!(db.0[0].answer(&query).sorted_lines(), expected(&model, scd), "seed {seed}");
        }
        assert_eq!(db.lines(&query), expected(&model, scd), "seed {seed}");
    }
}

/// After a crash, nothing more reaches the disk, not even a clean-up.
#[test]
fn a_crash_at_any_step_is_made_good_by_running_again() {
    for seed in 0..seeds(2) {
        let (mut db, mut random, scd) = (Db::new(), StdRng::seed_from_u64(seed), 1 + seed % 2);
        let model = random_changes(&mut random);
        let mut changes = Vec::from_iter(model.clone());
        changes.shuffle(&mut random);
        let (early, late) = changes.split_at(changes.len() / 2);
        let names =
            |both: &Folder| ["source", "target"].map(|name| Folder(both.0.join(name)).name());
        let apply = |[source, target]: &[String; 2]| {
            format!(
                "APPLY CHANGES INTO {target} FROM {source} {RULE} at STORED AS SCD TYPE {scd} PURGE SOURCE"
            )
        };
        let original = Folder(db.path("original"));
        let tables = names(&original);
        db.answer(&format!(
            "CREATE TABLE {0} AS {1}; {2}; INSERT INTO {0} {3}",
            tables[0],
            values(early),
            apply(&tables),
            values(late)
        ));
        let (old, new) = (expected(&early.iter().copied().collect(), scd), expected(&model, scd));
        for step in 0.. {
            let copy = original.copy_to(&db.path(&format!("copy {step}")));
            let (tables, steps) = (names(&copy), Arc::new(AtomicUsize::new(0)));
            let taken = steps.clone();
            let crash = intercept(&copy.0, move |call, _| {
                (taken.fetch_add(usize::from(call != Call::Read), Relaxed) >= step)
                    .then_some(Fault::Refused)
            });
            let outcome = db.run(&apply(&tables));
            drop(crash);
            let query = format!(
                "SELECT k, at, v{} FROM {}",
                if scd == 2 { ", __END_AT" } else { "" },
                tables[1]
            );
            let waiting = format!("SELECT count(*) FROM {}", tables[0]);
            let (found, is_purged) =
                (db.answer(&query).sorted_lines(), db.answer(&waiting).lines() == ["0"]);
            assert!(
                found == new || found == old && !is_purged && outcome.is_err(),
                "seed {seed}, step {step}"
            );
            db.answer(&apply(&tables));
            assert_eq!(
                (db.answer(&query).sorted_lines(), db.answer(&waiting).lines()),
                (new.clone(), vec!["0".into()])
            );
            // The deletes were not forgotten, or the early changes would revive rows.
            db.answer(&format!("INSERT INTO {} {}; {}", tables[0], values(early), apply(&tables)));
            assert_eq!(db.answer(&query).sorted_lines(), new, "seed {seed}, step {step}");
            if steps.load(Relaxed) < step {
                assert!(outcome.is_ok() && step > 15 && old != new);
                break;
            }
        }
    }
}

#[test]
fn a_purge_leaves_the_rows_that_arrive_meanwhile() {
    const APPLY: &str = "APPLY CHANGES INTO t FROM s KEYS (k) SEQUENCE BY at PURGE SOURCE";
    let mut db = Db::new();
    db.answer("CREATE TABLE s AS SELECT 1 k, 1 at");
    assert_eq!(race(&mut db, APPLY, "INSERT INTO s VALUES (2, 1)").unwrap().lines(), ["1|0|0|0"]);
    db.check("SELECT (SELECT sum(k) FROM s), sum(k) FROM t", &["2|1"]);
    // Once old and new rows share a file, the new ones have to be applied before it can go.
    let counts = race(&mut db, APPLY, "INSERT INTO s VALUES (4, 1); OPTIMIZE s").unwrap();
    assert_eq!(counts.lines(), ["2|0|0|0"]);
    db.check("SELECT (SELECT count(*) FROM s), sum(k) FROM t", &["0|7"]);
}

#[test]
fn two_runs_at_once_do_not_miss_each_others_changes() {
    let apply = |row: &str| {
        format!("APPLY CHANGES INTO t FROM (SELECT * FROM VALUES ({row}) c(k, at, v)) {RULE} at")
    };
    let cases = [
        ("1, 5, 5", "1, 6, 6", vec!["6"]),
        ("1, 5, 5", "1, 6, int(NULL)", vec![]),
        ("1, 6, int(NULL)", "1, 5, 5", vec![]),
    ];
    for (is_new, (slow, quick, rows)) in
        [false, true].into_iter().flat_map(|is_new| cases.clone().map(|case| (is_new, case)))
    {
        let mut db = Db::new();
        if !is_new {
            db.answer(&apply("2, 1, 1"));
        }
        race(&mut db, &apply(slow), &apply(quick)).unwrap();
        db.check("SELECT v FROM t WHERE k = 1", &rows);
    }
}

#[test]
fn what_a_days_file_happens_to_hold_does_not_matter() {
    let mut db = Db::new();
    let days = [
        ("csv", "k,at,n,gone\n"),
        (
            "json",
            r#"{"k": 1, "at": 9, "n": {"a": 1, "b": 2}, "gone": false} {"k": 2, "at": 9, "n": null}"#,
        ),
        ("json", "[]"),
        ("json", r#"{"k": 1, "at": 10, "n": {"a": 3}}"#),
        ("json", r#"{"k": 2, "at": 10, "gone": true}"#),
        ("json", r#"{"k": 3, "at": 1, "n": null}"#),
    ];
    for (format, text) in days {
        std::fs::write(db.path("day"), text).unwrap();
        db.answer(&format!(
            "APPLY CHANGES INTO t FROM {format}.`{}` KEYS (k) APPLY AS DELETE WHEN gone SEQUENCE BY at COLUMNS * EXCEPT (gone)",
            db.path("day").display()
        ));
    }
    db.check("SELECT k, at, n.a, n.b FROM t", &["1|10|3|NULL", "3|1|NULL|NULL"]);
}
