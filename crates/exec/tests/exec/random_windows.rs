//! Random window functions give what their definitions say, with ample memory and with none.

use std::cmp::Ordering;

use limno::Options;
use limno_testing::{Db, pick, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;

type Value = Option<i64>;

#[derive(Clone, Copy)]
struct Row {
    id: i64,
    k: Value,
    o: Value,
    /// It has two digits, so that as a string it is in the same order.
    v: Value,
}

/// What one row's functions see.
struct View<'a> {
    partition: &'a [Value],
    row: usize,
    /// The number of each row's group of peers.
    groups: &'a [i64],
    frame: Vec<Value>,
}

impl View<'_> {
    fn known(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.frame.iter().flatten().copied()
    }

    fn sorted(&self) -> Vec<i64> {
        let mut values = Vec::from_iter(self.known());
        values.sort_unstable();
        values
    }

    fn sum(&self) -> Value {
        self.known().reduce(|a, b| a + b)
    }

    fn rows_before(&self, group: i64) -> i64 {
        self.groups.partition_point(|other| *other < self.groups[self.row] + group) as i64
    }

    fn shifted(&self, by: isize) -> Option<Value> {
        self.partition.get(self.row.checked_add_signed(by)?).copied()
    }

    fn per_million(part: i64, all: usize) -> Value {
        Some((part as f64 / all.max(1) as f64 * 1e6) as i64)
    }
}

/// In the SQL, `@` is the window and `#` is the same without its frame.
type Function = (&'static str, fn(&View) -> Value);

const FOR_ANY_ORDER: [Function; 15] = [
    ("count(*) @", |it| Some(it.frame.len() as i64)),
    ("count(v) @", |it| Some(it.known().count() as i64)),
    ("sum(v) @", |it| it.sum()),
    ("sum(double(v)) @", |it| it.sum()),
    ("sum(CAST(v AS DECIMAL(38, 2))) @", |it| it.sum()),
    ("sum(v) FILTER (WHERE v > 80) @", |it| it.known().filter(|v| *v > 80).reduce(|a, b| a + b)),
    ("avg(v) @ * 1e6", |it| View::per_million(it.sum()?, it.known().count())),
    ("min(v) @", |it| it.known().min()),
    ("left(max(v || ' is too long to be inlined') @, 2)", |it| it.known().max()),
    ("bit_xor(v) @", |it| it.known().reduce(|a, b| a ^ b)),
    ("bool_and(v > 12) @", |it| it.known().min().map(|least| (least > 12).into())),
    ("bool_or(v > 97) @", |it| it.known().max().map(|most| (most > 97).into())),
    ("count(DISTINCT v) @", |it| Some(it.sorted().chunk_by(|a, b| a == b).count() as i64)),
    ("size(collect_list(v) @)", |it| Some(it.known().count() as i64)),
    ("percentile_approx(v, 0.5) @", |it| {
        it.sorted().get(it.known().count().checked_sub(1)? / 2).copied()
    }),
];

const FOR_PEERS: [Function; 4] = [
    ("rank() #", |it| Some(it.rows_before(0) + 1)),
    ("dense_rank() #", |it| Some(it.groups[it.row] + 1)),
    ("percent_rank() # * 1e6", |it| View::per_million(it.rows_before(0), it.groups.len() - 1)),
    ("cume_dist() # * 1e6", |it| View::per_million(it.rows_before(1), it.groups.len())),
];

const FOR_NO_TIES: [Function; 17] = [
    ("row_number() #", |it| Some(it.row as i64 + 1)),
    ("ntile(7) #", |it| {
        let mut tiles = Vec::from_iter((0..it.partition.len() as i64).map(|row| row % 7 + 1));
        tiles.sort_unstable();
        Some(tiles[it.row])
    }),
    ("lag(v) #", |it| it.shifted(-1)?),
    ("lag(string(v), 150) #", |it| it.shifted(-150)?),
    ("lag(v, -2, id - id) #", |it| it.shifted(2).unwrap_or(Some(0))),
    ("lead(v, 150, 5) #", |it| it.shifted(150).unwrap_or(Some(5))),
    ("lag(v, 2) IGNORE NULLS #", |it| it.partition[..it.row].iter().flatten().nth_back(1).copied()),
    ("lead(v) IGNORE NULLS #", |it| it.partition[it.row + 1..].iter().flatten().next().copied()),
    ("first(v) @", |it| *it.frame.first()?),
    ("(last(array(v)) @)[0]", |it| *it.frame.last()?),
    ("first(v) IGNORE NULLS @", |it| it.known().next()),
    ("last(v) IGNORE NULLS @", |it| it.known().next_back()),
    ("last(v, true) FILTER (WHERE id >= 0) @", |it| it.known().next_back()),
    ("first(v) FILTER (WHERE v > 80) @", |it| it.known().find(|v| *v > 80)),
    ("nth_value(v, 60) @", |it| *it.frame.get(59)?),
    ("nth_value(v, 3) IGNORE NULLS @", |it| it.known().nth(2)),
    ("get(collect_list(v) @, 1)", |it| it.known().nth(1)),
];

#[derive(Clone, Copy, PartialEq)]
enum Order {
    None,
    Tied,
    Untied,
    ById,
}

struct Window {
    is_partitioned: bool,
    order: Order,
    descends: bool,
    has_nulls_first: bool,
    units: &'static str,
    /// `None` is UNBOUNDED.
    bounds: [Option<i64>; 2],
}

impl Window {
    fn new(random: &mut StdRng) -> Self {
        let order =
            pick(random, &[Order::None, Order::Tied, Order::Tied, Order::Untied, Order::ById]);
        let units = match order {
            Order::None | Order::Tied => pick(random, &["RANGE", "RANGE", "GROUPS"]),
            Order::Untied => "ROWS",
            Order::ById => pick(random, &["ROWS", "RANGE"]),
        };
        let mut offsets = [(); 2].map(|()| pick(random, &[-140, -9, -1, 0, 0, 0, 2, 40, 170]));
        offsets.sort_unstable();
        let bounds = offsets
            .map(|offset| (order != Order::None && random.random_bool(0.65)).then_some(offset));
        let (is_partitioned, descends, has_nulls_first) = random.random();
        Self { is_partitioned, order, descends, has_nulls_first, units, bounds }
    }

    fn call(&self, function: &str, key_type: &str) -> String {
        let partition = if self.is_partitioned { "PARTITION BY k" } else { "" };
        let direction = if self.descends { "DESC" } else { "ASC" };
        let nulls = if self.has_nulls_first { "FIRST" } else { "LAST" };
        let by = |key| format!("ORDER BY {} {direction} NULLS {nulls}", key_type.replace('?', key));
        let order = match self.order {
            Order::None => return function.replace('@', &format!("OVER ({partition})")),
            Order::Tied => by("o"),
            Order::Untied => by("o") + ", id",
            Order::ById => by("id"),
        };
        let bound = |side: usize| match self.bounds[side] {
            None => ["UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING"][side].to_owned(),
            Some(0) => "CURRENT ROW".to_owned(),
            Some(offset @ ..0) => format!("{} PRECEDING", -offset),
            Some(offset) => format!("{offset} FOLLOWING"),
        };
        let frame = format!("{} BETWEEN {} AND {}", self.units, bound(0), bound(1));
        function
            .replace('@', &format!("OVER ({partition} {order} {frame})"))
            .replace('#', &format!("OVER ({partition} {order})"))
    }

    /// It rises from row to row.
    fn key(&self, row: &Row) -> Value {
        let key = match self.order {
            Order::None => 0,
            Order::Tied | Order::Untied => row.o?,
            Order::ById => row.id,
        };
        Some(if self.descends { -key } else { key })
    }

    fn place(&self, row: &Row) -> (Value, i64, i64) {
        let null = if self.has_nulls_first { i64::MIN } else { i64::MAX };
        let tiebreak = if self.order == Order::Untied { row.id } else { 0 };
        (row.k.filter(|_| self.is_partitioned), self.key(row).unwrap_or(null), tiebreak)
    }

    /// Tests every row of the partition for each frame.
    fn expected(&self, rows: &[Row], functions: &[Function]) -> Vec<String> {
        let (mut rows, mut lines) = (rows.to_vec(), Vec::new());
        rows.sort_by_key(|row| self.place(row));
        for rows in rows.chunk_by(|a, b| self.place(a).0 == self.place(b).0) {
            let peers = rows.chunk_by(|a, b| self.place(a) == self.place(b)).zip(0..);
            let groups = &Vec::from_iter(peers.flat_map(|(all, group)| vec![group; all.len()]));
            let partition = &Vec::from_iter(rows.iter().map(|row| row.v));
            let keys = Vec::from_iter(rows.iter().map(|row| self.key(row)));
            let is_range = self.units == "RANGE";
            for row in 0..rows.len() {
                // Frames of ROWS have no ties, and so count groups too.
                let side = |other: usize, offset: i64| match (keys[other], keys[row]) {
                    _ if !is_range => (groups[other] - groups[row]).cmp(&offset),
                    (Some(theirs), Some(own)) => (theirs - own).cmp(&offset),
                    _ => groups[other].cmp(&groups[row]),
                };
                let is_within = |other: &usize| {
                    self.bounds[0].is_none_or(|start| side(*other, start) != Ordering::Less)
                        && self.bounds[1].is_none_or(|end| side(*other, end) != Ordering::Greater)
                };
                let frame = (0..rows.len()).filter(is_within).map(|row| partition[row]).collect();
                let view = View { partition, row, groups, frame };
                let shown =
                    |value: Value| value.map_or("|NULL".into(), |value| format!("|{value}"));
                let values = functions.iter().map(|(_, function)| shown(function(&view)));
                lines.push(format!("{}{}", rows[row].id, String::from_iter(values)));
            }
        }
        lines.sort();
        lines
    }
}

/// One partition and one group of peers may have most of the rows, and NULLs come in long stretches.
fn rows(random: &mut StdRng) -> Vec<Row> {
    let (skew, ties) = (pick(random, &[0.0, 0.8]), pick(random, &[0.0, 0.6]));
    let row = |id| {
        let k = if random.random_bool(skew) { 0 } else { random.random_range(0..40) };
        let o = if random.random_bool(ties) { 3 } else { random.random_range(-90..90) };
        let v = random.random_range(10..100);
        let [k, o, v] = [k, o, v].map(|value| random.random_bool(0.9).then_some(value));
        Row { id, k, o, v: v.filter(|_| !(100..190).contains(&id)) }
    };
    (0..300).map(row).collect()
}

fn with_limit(bytes: usize) -> Db {
    let mut options = Options::default();
    options.memory_limit = Some(bytes);
    Db::with_options(options)
}

#[test]
fn any_limit_gives_the_defined_values() {
    for seed in 0..seeds(4) {
        let (random, mut ample) = (&mut StdRng::seed_from_u64(seed), Db::new());
        let (rows, mut spilling) = (rows(random), with_limit(1 << 10));
        let mut table = ample.table("t", "id long, k long, o long, v long", &[]);
        table.append(rows.iter().map(|row| json!([row.id, row.k, row.o, row.v])).collect());
        spilling.answer(&format!("CREATE TEMP VIEW t AS SELECT * FROM {}", table.name()));
        for _ in 0..10 {
            let window = Window::new(random);
            let choices = match window.order {
                Order::None => FOR_ANY_ORDER.to_vec(),
                Order::Tied => [&FOR_ANY_ORDER[..], &FOR_PEERS].concat(),
                _ => [&FOR_ANY_ORDER[..], &FOR_PEERS, &FOR_NO_TIES].concat(),
            };
            let functions = [(); 6].map(|()| pick(random, &choices));
            let key_types =
                ["?", "double(?)", "CAST(? AS DECIMAL(9, 2))", "DATE'2024-03-01' + int(?)"];
            let key_type = pick(random, &key_types);
            let calls =
                functions.map(|(call, _)| format!("bigint({})", window.call(call, key_type)));
            let query = format!("SELECT id, {} FROM t", calls.join(", "));
            let expected = window.expected(&rows, &functions);
            for (db, memory) in [(&mut ample, "ample"), (&mut spilling, "no")] {
                let lines = db.answer(&query).sorted_lines();
                let wrong = lines.iter().zip(&expected).find(|(given, right)| given != right);
                let found = (lines.len(), wrong);
                assert_eq!(found, (rows.len(), None), "seed {seed}, {memory} memory: {query}");
            }
        }
    }
}

#[test]
fn only_a_window_that_looks_far_ahead_spills() {
    let mut db = with_limit(1 << 10);
    let mut spills = |frame: &str| {
        let query = format!("EXPLAIN ANALYZE SELECT id, sum(id) OVER ({frame}) FROM range(400)");
        let plan = db.answer(&query).lines().join("\n");
        let window = plan.lines().find(|line| line.contains("WindowAggExec")).unwrap();
        !window.contains("spilled_bytes=0")
    };
    assert!(spills(""));
    assert!(!spills("ORDER BY id"));
    assert!(!spills("ORDER BY id ROWS BETWEEN 3 PRECEDING AND 3 FOLLOWING"));
}

#[test]
fn windows_that_become_equal_are_computed_once() {
    let mut db = Db::new();
    let query = "SELECT max(id + 1) OVER (), max(id + coalesce(1, 2)) OVER (), min(id) OVER () FROM range(2)";
    db.check(query, &["2|2|0", "2|2|0"]);
    let plan = db.answer(&format!("EXPLAIN {query}")).lines().join("\n");
    let window = plan.lines().find(|line| line.contains("WindowAggExec")).unwrap();
    assert_eq!(window.matches("frame: ").count(), 2, "{window}");
}

#[test]
fn a_range_of_days_reaches_times_that_clocks_skip_or_repeat() {
    let mut db = Db::new();
    db.answer("SET TIME ZONE 'America/Los_Angeles'");
    let mut check = |first: &str, expected: &[&str]| {
        let query = format!(
            "SELECT id,
               count(*) OVER (ORDER BY t RANGE BETWEEN CURRENT ROW AND INTERVAL 1 DAY FOLLOWING),
               count(*) OVER (ORDER BY t DESC RANGE BETWEEN CURRENT ROW AND INTERVAL 1 DAY FOLLOWING)
             FROM (SELECT id, TIMESTAMP'{first}' + make_dt_interval(int(id)) AS t FROM range(5))"
        );
        db.check(&query, expected);
    };
    // The third time is 03:30, which is more than a day after the second by the clock.
    check("2024-03-08 02:30:00", &["0|2|1", "1|2|2", "2|2|1", "3|2|2", "4|1|2"]);
    // A day before the fourth time is the later 01:30, and the third is the earlier one.
    check("2024-11-01 01:30:00", &["0|2|1", "1|2|2", "2|2|2", "3|2|1", "4|1|2"]);
}

#[test]
fn arrays_in_a_frame_count_for_their_own_size() {
    let mut db = with_limit(30 << 20);
    let mut largest = |call: &str| {
        let rows = "SELECT id, sequence(id, id + 40) AS a FROM range(2000)";
        db.answer(&format!("SELECT max(n) FROM (SELECT {call} AS n FROM ({rows}))")).sorted_lines()
    };
    assert_eq!(largest("count(DISTINCT a) OVER ()"), ["2000"]);
    assert_eq!(largest("count(DISTINCT a) OVER (ORDER BY id ROWS 100 PRECEDING)"), ["101"]);
}

#[test]
fn a_filtered_first_takes_a_frame_that_slides() {
    let frame = "ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING";
    let query = format!("SELECT id, first(id) FILTER (WHERE id = 1) OVER ({frame}) FROM range(3)");
    Db::new().check(&query, &["0|1", "1|1", "2|NULL"]);
}
