//! A refreshed view has its query's rows, and gets them without running the query.

use limno_testing::{Db, Folder, pick, race, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{LAYOUTS, UNGUARDED, create, version, write};

/// Each stays incremental, whatever is written.
const QUERIES: [&str; 20] = [
    "SELECT k, n * 2 AS twice, s, p FROM t WHERE n > 0 OR s = 'a' ORDER BY k",
    "SELECT p, x FROM t",
    "SELECT k, map('s', s) m, array(x) a, p FROM t UNION ALL SELECT k, map(), array(), p FROM u",
    "SELECT t.k, u.s, t.n + u.n AS n, t.p FROM t JOIN u ON t.k = u.k",
    "SELECT a.k, b.n, c.s, c.p FROM t a, t b, u c WHERE a.k = b.k AND b.p = c.p AND a.n < c.n",
    "SELECT explode(array(k, 1)) AS e, p FROM t",
    "SELECT p, count(*) c, count(s) cs, sum(n) n, sum(d) d, avg(n) a, avg(d) ad FROM t GROUP BY p",
    "SELECT k, p, min(n) lo, max(s) hi, min(x) lx, sum(x) sx, avg(x) ax FROM t GROUP BY k, p",
    "SELECT count(*) c, sum(n) FILTER (WHERE s = 'a') n, max(d) d, min(p) p FROM t",
    "SELECT p, sum(n) / count(*) r FROM t GROUP BY p HAVING count(*) > 1 AND max(k) > 1",
    "SELECT u.p, struct(t.s) ts, count(*) c, max(t.n) m FROM t JOIN u USING (k) GROUP BY ALL",
    "SELECT DISTINCT s, x, p FROM t",
    "SELECT p, sum(CAST(d AS DECIMAL(38, 10))) d, rank() OVER (ORDER BY count(*)) r FROM t GROUP BY p",
    "SELECT * FROM t QUALIFY rank() OVER (PARTITION BY k ORDER BY n DESC) = 1",
    "SELECT k, n, p FROM t QUALIFY row_number() OVER (PARTITION BY k, p ORDER BY n DESC) <= 2",
    "SELECT * FROM (SELECT *, dense_rank() OVER (PARTITION BY k ORDER BY n) r FROM t) WHERE r < 3",
    "SELECT k, n, s, p FROM t QUALIFY rank() OVER (PARTITION BY k ORDER BY n DESC) = 1 AND s <> 'b'",
    "SELECT k, upper(s) AS s, p FROM t QUALIFY rank() OVER (PARTITION BY k ORDER BY x, d) <= 2",
    "SELECT t.k, t.n, u.p FROM t JOIN u USING (s) QUALIFY rank() OVER (PARTITION BY t.k ORDER BY t.n) = 1",
    "SELECT n, p FROM t QUALIFY rank() OVER (ORDER BY n DESC) <= 3",
];

#[track_caller]
fn refresh(db: &mut Db, view: &str, query: &str) -> Vec<String> {
    let outcome = db.answer(&format!("REFRESH MATERIALIZED VIEW {view}")).rows.remove(0);
    let (stored, expected) = (db.answer(&format!("TABLE {view}")), db.answer(query));
    assert_eq!(stored.sorted_lines(), expected.sorted_lines(), "{query}\n{outcome:?}");
    assert_eq!(stored.names, expected.names);
    outcome
}

#[track_caller]
fn recomputes(db: &mut Db, query: &str, reason: &str) {
    let plan = db.explain("REFRESH MATERIALIZED VIEW v");
    assert!(plan.contains("recomputed") && plan.contains(reason), "{plan}");
    let outcome = refresh(db, "v", query);
    assert!(outcome[0] == "recomputed" && outcome[1].contains(reason), "{outcome:?}");
}

#[test]
fn random_writes_leave_each_view_equal_to_its_query() {
    for seed in 0..seeds(5) {
        let (mut db, random) = (Db::new(), &mut StdRng::seed_from_u64(seed));
        ["t", "u"].into_iter().for_each(|table| create(&mut db, random, table));
        let queries = Vec::from_iter(QUERIES.into_iter().skip(seed as usize % 5).step_by(5));
        for (n, query) in queries.iter().enumerate() {
            let layout = pick(random, &LAYOUTS);
            db.answer(&format!("CREATE MATERIALIZED VIEW v{n} {layout} AS {query}"));
        }
        let above = "SELECT p, count(*) AS c FROM v0 GROUP BY p";
        db.answer(&format!("CREATE MATERIALIZED VIEW above AS {above}"));
        for _ in 0..5 {
            for _ in 0..random.random_range(1..4) {
                let table = pick(random, &["t", "t", "u", "t"]);
                write(&mut db, random, table);
            }
            let views = queries.iter().enumerate().map(|(n, query)| (format!("v{n}"), *query));
            for (view, query) in views.chain([("above".to_owned(), above)]) {
                let outcome = refresh(&mut db, &view, query);
                assert_ne!(outcome[0], "recomputed", "seed {seed}: {query}\n{outcome:?}");
            }
        }
    }
}

#[test]
fn after_an_append_no_old_file_of_the_source_is_read() {
    let mut db = Db::new();
    db.answer("CREATE TABLE t AS SELECT id % 10 k, id n FROM range(100)");
    let queries = [
        "SELECT k, sum(n) s, avg(n) a, min(n) m FROM t GROUP BY k",
        "SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC) <= 2",
        "SELECT k FROM t WHERE n > 50",
    ];
    for (n, query) in queries.iter().enumerate() {
        db.answer(&format!("CREATE MATERIALIZED VIEW v{n} AS {query}"));
    }
    db.answer("INSERT INTO t VALUES (3, 1000), (11, 5); OPTIMIZE t");
    let t = Folder(db.path("warehouse/t"));
    std::fs::remove_file(t.0.join(t.actions(0, "add")[0]["path"].as_str().unwrap())).unwrap();
    let optimized = t.0.join(t.actions(2, "add")[0]["path"].as_str().unwrap());
    std::fs::rename(&optimized, db.path("aside")).unwrap();
    for n in 0..queries.len() {
        assert_eq!(db.answer(&format!("REFRESH MATERIALIZED VIEW v{n}")).rows[0][0], "incremental");
    }
    std::fs::rename(db.path("aside"), optimized).unwrap();
    for (n, query) in queries.iter().enumerate() {
        assert_eq!(refresh(&mut db, &format!("v{n}"), query)[0], "up to date");
        assert_eq!(version(&mut db, &format!("v{n}")), 1);
    }
}

#[test]
fn whatever_else_has_changed_makes_it_start_afresh() {
    let (mut db, query) = (Db::new(), "SELECT *, f(k) AS g FROM w");
    db.answer(&format!(
        "CREATE TABLE t AS SELECT 1 k; CREATE VIEW w AS SELECT * FROM t; CREATE FUNCTION f(n INT) RETURN n;
         CREATE MATERIALIZED VIEW v AS {query}; CREATE OR REPLACE FUNCTION f(n INT) RETURN -n"
    ));
    recomputes(&mut db, query, "a function");
    db.answer("CREATE OR REPLACE VIEW w AS SELECT k FROM t WHERE k IS NULL");
    recomputes(&mut db, query, "a view");
    db.answer("ALTER TABLE t ADD COLUMN more INT; INSERT INTO t VALUES (NULL, 2)");
    recomputes(&mut db, query, "other columns than it had");
    db.answer("CREATE OR REPLACE VIEW w AS SELECT * FROM t");
    recomputes(&mut db, query, "gives other columns");
    db.answer("DROP TABLE t; CREATE TABLE t AS SELECT 5 k, 6 more");
    recomputes(&mut db, query, "replaced");
    db.answer(&format!("INSERT OVERWRITE t VALUES (7, 8); {UNGUARDED}; VACUUM t RETAIN 0 HOURS"));
    recomputes(&mut db, query, "lost files");
    db.answer("ERASE FROM v WHERE k = 7");
    recomputes(&mut db, query, "another statement");
}

#[test]
fn a_key_may_be_a_partition_column_or_an_expression() {
    let mut db = Db::new();
    let query = "SELECT region, s.id, at FROM t
                 QUALIFY row_number() OVER (PARTITION BY region, s.id ORDER BY at DESC) = 1";
    db.answer(&format!(
        "CREATE TABLE t AS SELECT 'eu' region, named_struct('id', 1) s, 1 at;
         CREATE MATERIALIZED VIEW v PARTITIONED BY (region) AS {query}"
    ));
    for (region, method) in
        [("'eu'", "incremental"), ("NULL", "recomputed"), ("'us'", "incremental")]
    {
        db.answer(&format!("INSERT INTO t VALUES ({region}, struct(1), 2)"));
        assert_eq!(refresh(&mut db, "v", query)[0], method);
    }
}

#[test]
fn a_view_is_stale_when_its_columns_or_its_query_have_changed() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE t AS SELECT 1 a, 2 b; CREATE VIEW s AS TABLE t; CREATE MATERIALIZED VIEW v CLUSTER BY (a)
         TBLPROPERTIES (delta.columnMapping.mode = 'name') AS TABLE s",
    );
    for change in [
        "ALTER TABLE v DROP COLUMN b; ALTER TABLE v ADD COLUMN b INT",
        "CREATE OR REPLACE VIEW s AS SELECT a + 1 a, b FROM t",
        "CREATE OR REPLACE VIEW s AS SELECT b, a FROM t",
    ] {
        let described = db.answer(&format!("{change}; DESCRIBE v")).lines().concat();
        assert!(described.contains("Status|stale: "), "{described}");
        assert_eq!(refresh(&mut db, "v", "TABLE s")[0], "recomputed");
    }
    db.answer("OPTIMIZE v; CREATE OR REPLACE VIEW s AS SELECT b FROM t");
    assert!(db.error("REFRESH MATERIALIZED VIEW v").contains("`a`"));
}

#[test]
fn a_restored_view_goes_on_from_the_versions_that_it_had() {
    let (mut db, query) = (Db::new(), "SELECT sum(k) AS s FROM t");
    db.answer(&format!(
        "CREATE TABLE t AS SELECT 1 k; CREATE MATERIALIZED VIEW v AS {query};
         INSERT INTO t VALUES (2); REFRESH MATERIALIZED VIEW v; RESTORE v TO VERSION AS OF 0"
    ));
    refresh(&mut db, "v", query);
    db.answer(&format!("{UNGUARDED}; VACUUM v RETAIN 0 HOURS; INSERT INTO t VALUES (4)"));
    let totals = Folder(db.path("warehouse/v/_limno_totals"));
    let before = totals.files().len();
    assert_eq!(refresh(&mut db, "v", query)[0], "incremental");
    assert_eq!(totals.files().len(), before);
}

#[test]
fn two_refreshes_at_once_apply_a_change_once() {
    let mut db = Db::new();
    db.answer("CREATE TABLE t AS SELECT 1 k; CREATE MATERIALIZED VIEW v AS TABLE t; INSERT INTO t VALUES (2)");
    let statement = "REFRESH MATERIALIZED VIEW v";
    assert_eq!(race(&mut db, statement, statement).unwrap().rows[0][0], "up to date");
    db.check("TABLE v", &["1", "2"]);
}

#[test]
fn a_row_that_came_and_went_fails_no_refresh() {
    let (mut db, query) = (Db::new(), "SELECT 10 DIV (t.k - u.k) AS q FROM t, u");
    db.answer(&format!(
        "CREATE TABLE t AS SELECT 1 k; CREATE TABLE u AS SELECT 2 k; CREATE MATERIALIZED VIEW v AS {query};
         INSERT OVERWRITE t VALUES (3); INSERT OVERWRITE u VALUES (1)"
    ));
    refresh(&mut db, "v", query);
}
