//! `diff` is EXCEPT ALL both ways, and reads only what differs.

use limno_testing::{Db, seeds, table};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{UNGUARDED, create, version, write};

fn both_ways(db: &mut Db, from: u64, to: u64) -> Vec<String> {
    let [before, after] =
        [from, to].map(|version| format!("SELECT * FROM t VERSION AS OF {version}"));
    let query = format!(
        "SELECT *, 'insert' FROM ({after} EXCEPT ALL {before})
         UNION ALL SELECT *, 'delete' FROM ({before} EXCEPT ALL {after})"
    );
    db.answer(&query).sorted_lines()
}

#[test]
fn random_writes_differ_as_their_versions_do() {
    for seed in 0..seeds(6) {
        let (mut db, random) = (Db::new(), &mut StdRng::seed_from_u64(seed));
        create(&mut db, random, "t");
        (0..9).for_each(|_| write(&mut db, random, "t"));
        let newest = version(&mut db, "t");
        for _ in 0..4 {
            let to = random.random_range(1..=newest);
            let from = random.random_range(0..to);
            let expected = both_ways(&mut db, from, to);
            let diff = format!("diff(t, {from}, {to})");
            assert_eq!(
                db.answer(&format!("FROM {diff}")).sorted_lines(),
                expected,
                "seed {seed}: {diff}"
            );
            let keyed = format!(
                "SELECT * EXCEPT (_change_type, _changed_columns),
                   if(_change_type IN ('insert', 'update_postimage'), 'insert', 'delete')
                 FROM diff(t, {from}, {to}, keys => 'k') WHERE k = 2"
            );
            let of_key = Vec::from_iter(expected.into_iter().filter(|line| line.starts_with("2|")));
            assert_eq!(db.answer(&keyed).sorted_lines(), of_key, "seed {seed}: {diff}");
        }
        db.answer("ALTER TABLE t SET TBLPROPERTIES (delta.enableChangeDataFeed = false)");
        (0..3).for_each(|_| write(&mut db, random, "t"));
        for commit in newest + 1..=version(&mut db, "t") {
            let query = format!(
                "SELECT * EXCEPT (_commit_version, _commit_timestamp) FROM table_changes(t, {newest})
                 WHERE _commit_version = {commit}"
            );
            let expected = both_ways(&mut db, commit - 1, commit);
            assert_eq!(db.answer(&query).sorted_lines(), expected, "seed {seed}: {commit}");
        }
    }
}

#[test]
fn only_the_files_that_differ_are_read() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id FROM range(100);
         INSERT INTO t SELECT id FROM range(100, 200); INSERT INTO t VALUES (300); OPTIMIZE t;
         INSERT INTO t VALUES (400); DELETE FROM t WHERE id = 7",
    );
    assert_eq!(db.check("FROM diff(t, 2, 3)", &[]), 0);
    assert_eq!(db.check("FROM diff(t, 1, 4)", &["300|insert", "400|insert"]), 2);
    assert_eq!(db.check("FROM diff(t, 4)", &["7|delete"]), 1);
    assert_eq!(db.check("SELECT * FROM diff(t, 0, 4) WHERE id = 300", &["300|insert"]), 1);
    let of_key = "SELECT _commit_version FROM table_changes(t, 0) WHERE id = 400";
    assert_eq!(db.check(of_key, &["4"]), 1);
}

#[test]
fn a_vacuumed_file_is_an_error_only_if_the_ends_need_it() {
    let mut db = Db::new();
    let t = table(
        &mut db,
        "t",
        "CREATE TABLE {t} AS SELECT 1 id; INSERT INTO {t} VALUES (2); INSERT INTO {t} VALUES (3); OPTIMIZE {t}",
    );
    let name = t.name();
    std::fs::remove_file(t.0.join(t.actions(2, "add")[0]["path"].as_str().unwrap())).unwrap();
    db.check(&format!("FROM diff({name}, 1)"), &["3|insert"]);
    db.answer(&format!("{UNGUARDED}; VACUUM {name} RETAIN 0 HOURS"));
    for query in [format!("FROM diff({name}, 0)"), format!("FROM table_changes({name}, 1)")] {
        let error = db.error(&query);
        assert!(error.contains("is missing") && error.contains("VACUUM"), "{error}");
    }
}
