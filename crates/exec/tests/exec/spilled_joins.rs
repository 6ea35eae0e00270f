//! Joins of every type give the rows of two nested loops, however little memory they have.

use limno::Options;
use limno_testing::{Db, pick, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

const KINDS: [&str; 7] = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "marked"];
type Matches = fn(&Row, &Row) -> bool;
const CONDITIONS: [(&str, Matches); 4] = [
    ("l.k = r.k", |l, r| l.key.is_some() && l.key == r.key),
    ("l.k <=> r.k", |l, r| l.key == r.key),
    ("l.k = r.k AND l.id % 37 = r.id", |l, r| {
        l.key.is_some() && l.key == r.key && l.id % 37 == r.id
    }),
    ("l.id % 37 - r.id = 0 * l.k", |l, r| l.key.is_some() && l.id % 37 == r.id),
];

struct Row {
    id: usize,
    key: Option<u32>,
}

struct Tables {
    db: Db,
    left: Vec<Row>,
    right: Vec<Row>,
}

impl Tables {
    /// Each row also has a string of `width` bytes.
    fn new(left: Vec<Row>, right: Vec<Row>, width: usize, limit: usize) -> Self {
        let mut options = Options::default();
        options.memory_limit = Some(limit);
        let mut db = Db::with_options(options);
        for (name, rows) in [("l", &left), ("r", &right)] {
            let key = |row: &Row| row.key.map_or("NULL".into(), |key| key.to_string());
            let rows = Vec::from_iter(rows.iter().map(|row| format!("({}, {})", row.id, key(row))));
            db.answer(&format!(
                "CREATE TABLE {name} AS SELECT id, int(k) AS k, id || repeat('x', {width}) AS pad
                 FROM VALUES {} v(id, k)",
                rows.join(", ")
            ));
        }
        Self { db, left, right }
    }

    fn check(&mut self, kind: &str, (condition, matches): (&str, Matches)) {
        // The ids come out of the wide strings, so that those go through the join.
        let id = |side| format!("substring_index(left({side}.pad, 9), 'x', 1)");
        let (l, r) = (id("l"), id("r"));
        let query = match kind {
            "marked" => format!("SELECT {l}, EXISTS (SELECT 1 FROM r WHERE {condition}) FROM l"),
            "SEMI" | "ANTI" => format!("SELECT {l} FROM l {kind} JOIN r ON {condition}"),
            _ => format!("SELECT {l}, {r} FROM l {kind} JOIN r ON {condition}"),
        };
        assert_eq!(self.db.answer(&query).sorted_lines(), self.expected(kind, matches), "{query}");
    }

    fn expected(&self, kind: &str, matches: Matches) -> Vec<String> {
        let mut lines = Vec::new();
        for l in &self.left {
            let found = Vec::from_iter(self.right.iter().filter(|r| matches(l, r)));
            match (kind, found.is_empty()) {
                ("marked", is_alone) => lines.push(format!("{}|{}", l.id, !is_alone)),
                ("SEMI", false) | ("ANTI", true) => lines.push(l.id.to_string()),
                ("SEMI" | "ANTI", _) => {}
                ("LEFT" | "FULL", true) => lines.push(format!("{}|NULL", l.id)),
                _ => lines.extend(found.iter().map(|r| format!("{}|{}", l.id, r.id))),
            }
        }
        if matches!(kind, "RIGHT" | "FULL") {
            let alone = self.right.iter().filter(|r| !self.left.iter().any(|l| matches(l, r)));
            lines.extend(alone.map(|r| format!("NULL|{}", r.id)));
        }
        lines.sort();
        lines
    }
}

/// `skew` is the part of the rows that have one key.
fn some_rows(random: &mut StdRng, count: usize, skew: f64) -> Vec<Row> {
    let mut key = || match random.random_bool(skew) {
        true => Some(7),
        false => random.random_bool(0.9).then(|| random.random_range(0..40)),
    };
    (0..count).map(|id| Row { id, key: key() }).collect()
}

#[test]
fn either_side_or_both_may_be_too_large() {
    for seed in 0..seeds(6) {
        let random = &mut StdRng::seed_from_u64(seed);
        let [left, right] = [(); 2].map(|()| {
            let (count, skew) = (pick(random, &[1, 30, 150]), pick(random, &[0.0, 0.3]));
            some_rows(random, count, skew)
        });
        let mut tables = Tables::new(left, right, 1000, pick(random, &[1 << 10, 300 << 10]));
        for kind in KINDS {
            tables.check(kind, pick(random, &CONDITIONS));
        }
    }
}

#[test]
fn one_key_may_be_too_large_on_both_sides() {
    let random = &mut StdRng::seed_from_u64(0);
    let (left, right) = (some_rows(random, 60, 0.8), some_rows(random, 50, 0.8));
    let mut tables = Tables::new(left, right, 120_000, 1 << 20);
    for kind in KINDS {
        tables.check(kind, CONDITIONS[2]);
    }
    tables.check("FULL", CONDITIONS[3]);
}

#[test]
fn only_a_join_that_does_not_fit_spills() {
    for (limit, spills) in [(1 << 10, true), (1 << 40, false)] {
        let rows = || some_rows(&mut StdRng::seed_from_u64(0), 100, 0.0);
        let mut db = Tables::new(rows(), rows(), 1, limit).db;
        let plan = db.answer("EXPLAIN ANALYZE SELECT * FROM l JOIN r USING (id)").lines().concat();
        let join = plan.lines().find(|line| line.contains("HashJoin")).unwrap();
        assert_eq!(join.contains("spilled_bytes=0.0 B"), !spills, "{join}");
    }
}
