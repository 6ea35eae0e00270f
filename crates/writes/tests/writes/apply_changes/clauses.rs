//! The same holds for the clauses that fold several changes into one row, and for snapshots. The
//! model applies everything in order, which is all that it has to get right.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use limno_storage::faults::{Call, Fault, intercept};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use limno_testing::{Db, Folder, seeds};

use super::Pair;

const KEYS: u32 = 8;
const SEQUENCES: u32 = 9;
/// The changes before it have no value for `b`, so that a batch of them can lack the column.
const FIRST_WITH_B: u32 = 3;

/// The columns `a` and `b`.
type Values = [Option<u32>; 2];
/// A key and a sequence, with the values, or `None` for a delete.
type Change = ((u32, u32), Option<Values>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Feed {
    Changes,
    ChangesAndTruncations,
    /// One in each run, WITH VERSION.
    WholeSnapshots,
    /// Any of their rows in each run, with SEQUENCE BY.
    SnapshotRows,
}

#[derive(Clone, Copy, Debug)]
struct Rule {
    feed: Feed,
    scd: u8,
    /// Whether it has TRACK HISTORY ON a.
    tracks_a: bool,
    ignores_nulls: bool,
    /// Whether COLUMNS leaves the sequence out.
    hides_sequence: bool,
}

#[derive(Clone, Default)]
struct Batch {
    changes: Vec<Change>,
    /// The sequences of truncations or of whole snapshots.
    sweeps: Vec<u32>,
}

#[derive(Clone, Default)]
struct Model {
    changes: BTreeMap<(u32, u32), Option<Values>>,
    /// Each deletes the keys that have no change at it.
    sweeps: BTreeSet<u32>,
}

const RULES: [(Feed, u8, bool, bool); 12] = [
    (Feed::Changes, 2, true, false),
    (Feed::Changes, 2, true, true),
    (Feed::Changes, 2, false, true),
    (Feed::Changes, 1, false, true),
    (Feed::ChangesAndTruncations, 1, false, false),
    (Feed::ChangesAndTruncations, 1, false, true),
    (Feed::WholeSnapshots, 1, false, false),
    (Feed::WholeSnapshots, 2, false, false),
    (Feed::WholeSnapshots, 2, true, false),
    (Feed::SnapshotRows, 1, false, false),
    (Feed::SnapshotRows, 2, false, false),
    (Feed::SnapshotRows, 2, true, false),
];

/// These are tried again without the sequence's column.
const HIDING: [(Feed, u8, bool, bool); 3] = [
    (Feed::Changes, 1, false, false),
    (Feed::ChangesAndTruncations, 1, false, false),
    (Feed::ChangesAndTruncations, 1, false, true),
];

fn text(value: Option<u32>) -> String {
    value.map_or("NULL".to_owned(), |value| value.to_string())
}

impl Rule {
    fn of((feed, scd, tracks_a, ignores_nulls): (Feed, u8, bool, bool), hides: bool) -> Self {
        let rule = Self { feed, scd, tracks_a, ignores_nulls, hides_sequence: hides };
        Self { hides_sequence: hides || rule.has_snapshots(), ..rule }
    }

    fn has_snapshots(self) -> bool {
        matches!(self.feed, Feed::WholeSnapshots | Feed::SnapshotRows)
    }

    fn is_one_version(self, old: Values, new: Values) -> bool {
        if self.tracks_a { old[0] == new[0] } else { self.has_snapshots() && old == new }
    }

    /// All the changes, some of them twice, in any order.
    fn batches(self, random: &mut StdRng) -> Vec<Batch> {
        let truncations =
            if self.feed == Feed::ChangesAndTruncations { vec![1, 4] } else { vec![] };
        let mut changes: Vec<Change> = Vec::new();
        for (key, at) in (0..KEYS).flat_map(|key| (0..SEQUENCES).map(move |at| (key, at))) {
            let mut value = || random.random_bool(0.6).then(|| random.random_range(0..2_u32));
            let values = [value(), value().filter(|_| at >= FIRST_WITH_B)];
            let is_delete = !self.has_snapshots() && random.random_bool(0.15);
            if random.random_bool(0.8) && !truncations.contains(&at) {
                changes.push(((key, at), (!is_delete).then_some(values)));
            }
        }
        let mut batches = Vec::new();
        if self.feed == Feed::WholeSnapshots {
            for version in (0..SEQUENCES).chain([2, SEQUENCES - 1]) {
                let rows = changes.iter().copied().filter(|((_, at), _)| *at == version);
                batches.push(Batch { changes: rows.collect(), sweeps: vec![version] });
            }
        } else {
            batches.resize(7, Batch::default());
            for change in changes.iter().chain(changes.iter().step_by(4)) {
                // Two of the batches have only changes from before `b`.
                let first = if change.0.1 < FIRST_WITH_B { 0 } else { 2 };
                batches[random.random_range(first..7_usize)].changes.push(*change);
            }
            for at in truncations.repeat(2) {
                batches[random.random_range(0..7_usize)].sweeps.push(at);
            }
        }
        batches.shuffle(random);
        batches
    }

    fn statement(self, table: &str, batch: &Batch) -> String {
        let mut rows = vec!["(0, 0, 'skip', 0, 0)".to_owned()];
        for ((key, at), values) in &batch.changes {
            let (op, [a, b]) = (values.map_or("delete", |_| "set"), values.unwrap_or_default());
            rows.push(format!("({key}, {at}, '{op}', {}, {})", text(a), text(b)));
        }
        let mut clauses = String::new();
        if self.feed == Feed::ChangesAndTruncations {
            rows.extend(batch.sweeps.iter().map(|at| format!("(NULL, {at}, 'clear', NULL, NULL)")));
            clauses += " APPLY AS TRUNCATE WHEN op = 'clear'";
        }
        let has_b = batch.changes.iter().any(|((_, at), _)| *at >= FIRST_WITH_B);
        let source = format!(
            "(SELECT k, at, op, a{} FROM VALUES {} c(k, at, op, a, b))",
            if has_b { ", b" } else { "" },
            rows.join(", ")
        );
        let source = match self.feed {
            Feed::WholeSnapshots => {
                format!("SNAPSHOT {source} WITH VERSION {} KEYS (k)", batch.sweeps[0])
            }
            Feed::SnapshotRows => format!("SNAPSHOT {source} KEYS (k) SEQUENCE BY at"),
            _ => format!("{source} KEYS (k) APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY at"),
        };
        clauses += if self.ignores_nulls { " IGNORE NULL UPDATES" } else { "" };
        clauses += if self.tracks_a { " TRACK HISTORY ON a" } else { "" };
        format!(
            "APPLY CHANGES WITH SCHEMA EVOLUTION INTO {table} FROM {source} WHERE op <> 'skip' {clauses}
             COLUMNS * EXCEPT (op{}) STORED AS SCD TYPE {}",
            if self.hides_sequence { ", at" } else { "" },
            self.scd
        )
    }
}

impl Model {
    fn add(&mut self, batch: &Batch, rule: Rule) {
        self.changes.extend(batch.changes.iter().copied());
        self.sweeps.extend(batch.sweeps.iter().copied());
        if rule.has_snapshots() {
            self.sweeps.extend(batch.changes.iter().map(|((_, at), _)| *at));
        }
    }

    /// Each with its start and its end.
    fn versions(&self, key: u32, rule: Rule) -> Vec<(Values, u32, Option<u32>)> {
        let mut versions: Vec<(Values, u32, Option<u32>)> = Vec::new();
        for at in 0..SEQUENCES {
            let swept = self.sweeps.contains(&at).then_some(None);
            let Some(mut change) = self.changes.get(&(key, at)).copied().or(swept) else {
                continue;
            };
            if let Some((old, _, end)) = versions.last_mut().filter(|last| last.2.is_none()) {
                if rule.ignores_nulls {
                    change = change.map(|[a, b]| [a.or(old[0]), b.or(old[1])]);
                }
                if let Some(new) = change.filter(|new| rule.is_one_version(*old, *new)) {
                    *old = new;
                    continue;
                }
                *end = Some(at);
            }
            versions.extend(change.map(|values| (values, at, None)));
        }
        versions
    }

    fn query(&self, table: &str, rule: Rule) -> String {
        let has_b = self.changes.keys().any(|(_, at)| *at >= FIRST_WITH_B);
        format!(
            "SELECT k, a, {}{} FROM {table}",
            if has_b { "b" } else { "int(NULL)" },
            if rule.scd == 2 { ", __START_AT, __END_AT" } else { "" }
        )
    }

    fn rows(&self, rule: Rule) -> Vec<String> {
        let mut rows = Vec::new();
        for key in 0..KEYS {
            for ([a, b], start, end) in self.versions(key, rule) {
                let row = format!("{key}|{}|{}", text(a), text(b));
                match rule.scd {
                    1 => rows.extend(end.is_none().then_some(row)),
                    _ => rows.push(format!("{row}|{start}|{}", text(end))),
                }
            }
        }
        rows.sort();
        rows
    }
}

#[test]
fn any_order_batches_and_repeats_give_the_same_table_under_each_clause() {
    let rules = RULES.map(|it| Rule::of(it, false)).into_iter();
    let rules = Vec::from_iter(rules.chain(HIDING.map(|it| Rule::of(it, true))));
    for seed in 0..seeds(rules.len() as u64) {
        let (mut db, mut random) = (Pair::new(), StdRng::seed_from_u64(seed));
        let rule = rules[seed as usize % rules.len()];
        if random.random_bool(0.5) {
            db.lines(&format!(
                "CREATE TABLE t (a INT, k BIGINT) PARTITIONED BY (a) TBLPROPERTIES ({})",
                "delta.columnMapping.mode = 'id', delta.enableDeletionVectors = true"
            ));
        }
        let (mut model, batches) = (Model::default(), rule.batches(&mut random));
        for batch in &batches {
            db.lines(&rule.statement("t", batch));
            model.add(batch, rule);
            let rows = db.0[0].answer(&model.query("t", rule)).sorted_lines();
            assert_eq!(rows, model.rows(rule), "seed {seed}, {rule:?}");
        }
        assert_eq!(db.lines(&model.query("t", rule)), model.rows(rule), "seed {seed}, {rule:?}");
        let db = &mut db.0[seed as usize % 2];
        let versions = "SELECT count(*) FROM history(t)";
        let before = db.answer(versions).lines();
        for batch in batches.iter().take(3) {
            db.answer(&rule.statement("t", batch));
        }
        assert_eq!(db.answer(versions).lines(), before, "seed {seed}, {rule:?}");
    }
}

/// After a crash, nothing more reaches the disk, not even a clean-up. The late batch that follows
/// shows whether what the target remembers goes with its rows.
#[test]
fn a_crash_at_any_step_of_a_truncation_or_a_snapshot_leaves_rows_and_state_together() {
    let rows_at =
        |at: u32| Vec::from_iter((at - 3..at).map(|key| ((key, at), Some([Some(0), Some(at)]))));
    let batch = |at: u32, sweeps: &[u32]| Batch { changes: rows_at(at), sweeps: sweeps.to_vec() };
    let truncations = [batch(3, &[]), batch(6, &[5]), batch(4, &[])];
    let snapshots = [batch(3, &[3]), batch(5, &[5]), batch(4, &[4])];
    for (rule, [first, crashing, late]) in [
        (Rule::of((Feed::ChangesAndTruncations, 1, false, false), true), truncations),
        (Rule::of((Feed::WholeSnapshots, 2, true, false), true), snapshots),
    ] {
        let (mut db, mut old) = (Db::new(), Model::default());
        let original = Folder(db.path("original"));
        db.answer(&rule.statement(&original.name(), &first));
        old.add(&first, rule);
        for step in 0.. {
            let copy = original.copy_to(&db.path(&format!("copy {step}")));
            let (table, steps) = (copy.name(), Arc::new(AtomicUsize::new(0)));
            let taken = steps.clone();
            let crash = intercept(&copy.0, move |call, _| {
                (taken.fetch_add(usize::from(call != Call::Read), Relaxed) >= step)
                    .then_some(Fault::Refused)
            });
            let outcome = db.run(&rule.statement(&table, &crashing));
            drop(crash);
            let (mut model, query) = (old.clone(), old.query(&table, rule));
            let found = db.answer(&query).sorted_lines();
            if outcome.is_ok() || found != old.rows(rule) {
                model.add(&crashing, rule);
            }
            assert_eq!(found, model.rows(rule), "step {step}, {rule:?}");
            db.answer(&rule.statement(&table, &late));
            model.add(&late, rule);
            assert_eq!(db.answer(&query).sorted_lines(), model.rows(rule), "step {step}, {rule:?}");
            if steps.load(Relaxed) < step {
                assert!(outcome.is_ok() && step > 8);
                break;
            }
        }
    }
}
