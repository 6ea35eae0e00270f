//! Top-N queries on tables whose files lie in time order, so that some rows are known to be in the
//! result before the last files are read.

use limno::Options;
use limno_fixtures::{Table, VectorStorage, add};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use limno_testing::{Db, pick, seeds};

const COLUMNS: &str = "row long, k long, ts long, s string, day integer";
const LATEST: &str = "SELECT row FROM t QUALIFY rank() OVER (PARTITION BY k ORDER BY ts DESC) = 1";

/// A wave has a few files for each thread.
fn days() -> i64 {
    10 * std::thread::available_parallelism().unwrap().get() as i64
}

fn waves(db: &mut Db, query: &str) -> usize {
    let plan = db.explain(&format!("ANALYZE {query}"));
    let (_, count) = plan.split_once("waves=").unwrap();
    count.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
}

/// A file a day, which changes three of ten keys.
fn daily(db: &mut Db, key: impl Fn(i64) -> i64, time: impl Fn(i64, i64) -> i64) -> Table {
    let mut table = db.table("t", COLUMNS, &[]);
    for day in 0..days() {
        let rows =
            (0..3).map(|n| json!([3 * day + n, key((3 * day + n) % 10), time(day, n), "", day]));
        table.append(rows.collect());
    }
    table
}

/// Writes rows with `id` as their number and time, and gives the statement that names them `t`.
fn numbered(db: &mut Db, rows_a_day: i64, key: &str) -> String {
    let (table, rows) = (format!("delta.`{}`", db.path("t").display()), rows_a_day * days());
    db.answer(&format!(
        "CREATE TABLE {table} PARTITIONED BY (day) AS
         SELECT id row, {key} k, id ts, id div {rows_a_day} day FROM range({rows})"
    ));
    format!("CREATE TEMP VIEW t AS SELECT * FROM {table}")
}

fn within(bytes: usize, view: &str) -> Db {
    let mut options = Options::default();
    options.memory_limit = Some(bytes);
    let mut db = Db::with_options(options);
    db.answer(view);
    db
}

fn last_ten_rows() -> Vec<String> {
    Vec::from_iter((3 * days() - 10..3 * days()).map(|row| row.to_string()))
}

#[track_caller]
fn check_latest(db: &mut Db, expected: &[String]) {
    db.check(LATEST, &Vec::from_iter(expected.iter().map(String::as_str)));
}

#[test]
fn winners_are_settled_where_that_saves_work() {
    type Case = (fn(i64) -> i64, fn(i64, i64) -> i64, bool);
    let cases: [Case; 4] = [
        (|key| key, |day, _| day, true),
        (|key| i64::MAX - key, |day, _| i64::MIN + day, true),
        (|key| (key - 5) << 60, |day, _| day, true),
        (|key| key, |day, n| if n == 0 { 1000 } else { day }, false),
    ];
    for (case, (key, time, settles)) in cases.into_iter().enumerate() {
        let mut db = Db::new();
        daily(&mut db, key, time);
        assert_eq!(db.answer(LATEST).sorted_lines(), db.without_shortcuts(LATEST).sorted_lines());
        assert_eq!(waves(&mut db, LATEST) > 1, settles, "case {case}");
    }
}

#[test]
fn waves_start_though_the_first_fills_the_memory_limit() {
    let mut db = Db::new();
    let mut db = within(256 << 10, &numbered(&mut db, 4000, "id % 16000"));
    let totals = db.answer(&format!("SELECT count(*), min(row) FROM ({LATEST})"));
    assert_eq!(totals.lines(), [format!("16000|{}", 4000 * days() - 16000)]);
    assert!(waves(&mut db, LATEST) > 1);
}

#[test]
fn ties_that_do_not_fit_rank_after_the_settled_winners() {
    // Key 0 has one row a day, and all the rows of the oldest four days.
    let mut db = Db::new();
    let view = numbered(&mut db, 3000, "IF(id < 12000, 0, id % 3000)");
    let mut db = within(256 << 10, &view);
    let query =
        "SELECT count(*), sum(r) FROM (SELECT k, rank() OVER (PARTITION BY k ORDER BY day DESC) r
                 FROM t WHERE day < 20) WHERE r <= 20 AND k * r = 0";
    let alone = days().min(20) - 4;
    let ranks = (1..=alone).sum::<i64>() + 3000 * (alone + 1);
    assert_eq!(db.answer(query).lines(), [format!("{}|{ranks}", alone + 3000)]);
}

/// The first wave has too few rows for a counter for each number, and the later ones have enough.
#[test]
fn places_stay_taken_when_keys_turn_out_to_lie_close_together() {
    let (mut db, rows, keys) = (Db::new(), 100 * days(), 40 * days());
    let view = numbered(&mut db, 100, &format!("id * 7919 % {keys} * 40"));
    db.answer(&view);
    for cap in [1, 2] {
        let query = format!(
            "SELECT count(*), min(row) FROM ({})",
            LATEST.replace("= 1", &format!("<= {cap}"))
        );
        assert_eq!(db.answer(&query).lines(), [format!("{}|{}", keys * cap, rows - keys * cap)]);
        assert!(waves(&mut db, &query) > 2);
    }
}

#[test]
fn waves_spill_nothing_without_a_memory_limit() {
    let mut db = Db::new();
    daily(&mut db, |key| key << 40, |day, _| day);
    for _ in 0..50 {
        let plan = db.explain(&format!("ANALYZE {LATEST}"));
        assert!(plan.contains("spilled_bytes=0.0 B, waves="), "{plan}");
    }
}

/// Long orders leave few records in memory, and most on disk.
#[test]
fn no_wave_is_settled_whose_far_apart_keys_would_outgrow_the_memory_limit() {
    let mut db = Db::new();
    let mut db = within(2 << 20, &numbered(&mut db, 18_000, "id * 1000003"));
    assert_eq!(waves(&mut db, &LATEST.replace("DESC", "DESC, hex(k)")), 1);
}

#[test]
fn wrong_statistics_do_not_change_the_winners() {
    let mut db = Db::new();
    let mut table = daily(&mut db, |key| key, |day, _| day);
    let mut expected = last_ten_rows();
    check_latest(&mut db, &expected);

    // It claims to be the oldest, and ties with the newest row.
    let mut file = table.write(json!([[-1, (3 * days() - 1) % 10, days() - 1, "", 0]]));
    let mut stats: Value = file["stats"].as_str().unwrap().parse().unwrap();
    (stats["minValues"]["ts"], stats["maxValues"]["ts"]) = (json!(-5), json!(-5));
    file["stats"] = stats.to_string().into();
    table.commit("WRITE", [add(&file)]);
    expected.push("-1".to_owned());
    check_latest(&mut db, &expected);
}

#[test]
fn waves_never_change_the_winners() {
    let (mut in_waves, mut queries) = (0, 0);
    for seed in 0..seeds(6) {
        let (mut random, mut db) = (StdRng::seed_from_u64(seed), Db::new());
        let table = random_history(&mut random, &mut db);
        let view = format!("CREATE TEMP VIEW t AS SELECT * FROM {}", table.name());
        let mut spilling = within(pick(&mut random, &[2 << 10, 8 << 10, 32 << 10]), &view);
        for _ in 0..15 {
            let query = random_query(&mut random);
            let expected = db.without_shortcuts(&query).sorted_lines();
            assert_eq!(db.answer(&query).sorted_lines(), expected, "seed {seed}: {query}");
            assert_eq!(spilling.answer(&query).sorted_lines(), expected, "seed {seed}: {query}");
            in_waves += u32::from(waves(&mut db, &query) > 1);
            queries += 1;
        }
    }
    assert!(2 * in_waves > queries, "only {in_waves} of {queries} queries ran in waves");
}

/// With ties across files, late rows, nulls, keys that drift, and some files without statistics.
fn random_history(random: &mut StdRng, db: &mut Db) -> Table {
    let mut table = db.table("t", COLUMNS, &["day"]);
    let (keys, drift) = (pick(random, &[3, 40, 200]), pick(random, &[0, 5]));
    let (late, null) = (pick(random, &[0.0, 0.1]), pick(random, &[0.0, 0.02]));
    let mut numbers = 0..;
    for day in 0..days() {
        let count = random.random_range(1..40);
        let rows = numbers.by_ref().take(count).map(|number: i64| {
            let event_day =
                if random.random_bool(late) { random.random_range(0..=day) } else { day };
            let values = [
                random.random_range(0..keys) + drift * day - 20,
                3 * event_day + random.random_range(0..=3),
            ];
            let [k, ts] = values.map(|value| (!random.random_bool(null)).then_some(value));
            json!([number, k, ts, pick(random, &["a", "b"]), day / 2])
        });
        let mut file = table.write(rows.collect());
        if random.random_bool(0.05) {
            file.as_object_mut().unwrap().remove("stats");
            table.commit("WRITE", [add(&file)]);
            continue;
        }
        table.commit("WRITE", [add(&file)]);
        if random.random_bool(0.2) {
            table.delete(&file, &[0], VectorStorage::Inline);
        }
    }
    table
}

fn random_query(random: &mut StdRng) -> String {
    let function = pick(random, &["rank", "dense_rank", "row_number"]);
    let other = pick(random, &["rank", "dense_rank"]);
    let first = pick(random, &["ts", "ts", "day"]);
    let direction = pick(random, &["DESC", "DESC", "", "NULLS LAST", "DESC NULLS FIRST"]);
    let rest = match function {
        "row_number" => pick(random, &[", row", ", s DESC, row"]),
        _ => pick(random, &["", "", ", s"]),
    };
    let source =
        pick(random, &["t", "t", "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE s = 'a')"]);
    format!(
        "SELECT {} FROM (SELECT *, {function}() OVER w r, {other}() OVER w other FROM {source} \
         WHERE {} WINDOW w AS (PARTITION BY {} ORDER BY {first} {direction}{rest})) WHERE r <= {}",
        pick(random, &["row", "row, r", "row, r, other"]),
        pick(random, &["true", "true", "ts < 40", "row % 3 > 0"]),
        pick(
            random,
            &["k", "k", "k % 7", "k * 40", "k * 1000003", "if(k = 2, -9223372036854775808, k)"]
        ),
        pick(random, &[1, 1, 2, 3, 20, 255]),
    )
}
