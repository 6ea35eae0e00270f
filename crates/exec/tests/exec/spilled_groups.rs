//! GROUP BY, DISTINCT and ORDER BY give the same rows in any amount of memory.

use limno::Options;
use limno_testing::{Db, pick, seeds};
use rand::SeedableRng;
use rand::rngs::StdRng;

const KEYS: [&str; 7] = ["k", "s", "k, s", "s, x", "array(k, 1)", "struct(s, k % 3)", "x"];

/// Two with the same `rows` rows in `t`: one with ample memory, and one with `limit` bytes.
pub(crate) fn ample_and_tight(seed: u64, rows: usize, keys: usize, limit: usize) -> [Db; 2] {
    [None, Some(limit)].map(|limit| {
        let mut options = Options::default();
        options.memory_limit = limit;
        let mut db = Db::with_options(options);
        db.answer(&format!(
            "CREATE TEMPORARY VIEW t AS SELECT id, nullif(n, 3) AS k, double(n % 50) / 4 AS x,
                    IF(id % 11 = 0, NULL, 'a string too long to be inlined ' || n % 999) AS s
             FROM (SELECT id, (id * 7919 + {seed}) % {keys} AS n FROM range({rows}))"
        ));
        db
    })
}

#[test]
fn groups_are_merged_from_their_parts() {
    for seed in 0..seeds(4) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (keys, limit) = (pick(random, &[5, 3000]), pick(random, &[1 << 10, 200 << 10]));
        let [mut ample, mut tight] = ample_and_tight(seed, 20_000, keys, limit);
        let calls =
            "count(*), sum(id), avg(x), min(s), max_by(s, id), count(k) FILTER (WHERE x > 3)";
        let keys = pick(random, &KEYS);
        for query in [
            format!("SELECT {keys}, {calls} FROM t GROUP BY {keys}"),
            format!("SELECT DISTINCT {} FROM t", pick(random, &KEYS)),
            "SELECT k, x, count(*), grouping_id() FROM t GROUP BY ROLLUP (x, k)".into(),
        ] {
            let expected = ample.answer(&query).sorted_lines();
            assert!(tight.answer(&query).sorted_lines() == expected, "seed {seed}: {query}");
        }
    }
}

#[test]
fn sorted_runs_are_merged_in_several_rounds() {
    let [mut ample, mut tight] = ample_and_tight(0, 150_000, 70_001, 1 << 10);
    for query in [
        "SELECT id FROM t ORDER BY k DESC NULLS FIRST, id",
        "SELECT id, s FROM t WHERE id < 30000 ORDER BY s, x DESC, id LIMIT 100 OFFSET 9000",
    ] {
        assert!(tight.answer(query).rows == ample.answer(query).rows, "{query}");
    }
}
