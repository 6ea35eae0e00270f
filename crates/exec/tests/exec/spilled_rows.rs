//! Rows that a query needs again go to disk: those of a CTE, of a recursion, and the ties of a top-N.

use limno_testing::{pick, seeds};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::spilled_groups::ample_and_tight;

#[test]
fn a_cte_runs_once_though_it_does_not_fit() {
    let drawn =
        "WITH c AS (SELECT id, uuid() AS u FROM t) SELECT count(*) FROM c a JOIN c b USING (id, u)";
    let costly = "WITH c AS (SELECT k, max(s) AS s FROM t GROUP BY k)
                  SELECT count(*) FROM c a JOIN c b ON a.k <=> b.k + 1";
    let [mut ample, mut tight] = ample_and_tight(0, 10_000, 2000, 1 << 10);
    assert_eq!(tight.answer(drawn).lines(), ["10000"]);
    assert_eq!(tight.answer(costly).lines(), ample.answer(costly).lines());
    for query in [drawn, costly].map(|query| format!("ANALYZE {query}")) {
        assert!(tight.explain(&query).contains("SpooledRows"), "{query}");
        assert!(!ample.explain(&query).contains("SpooledRows"), "{query}");
    }
}

#[test]
fn a_recursion_gives_the_same_rows_from_disk() {
    for seed in 0..seeds(2) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (first_rows, step) = (pick(random, &[5000, 17_000]), pick(random, &[3000, 4001]));
        let union = if seed % 2 == 0 { "UNION" } else { "UNION ALL" };
        let query = format!(
            "WITH RECURSIVE r(n, tag) AS (
                SELECT id % 16000, array(nullif(id % 2, 0)) FROM range({first_rows})
                {union} SELECT n + {step}, tag FROM r WHERE n < 15000)
             SELECT count(*), sum(n), count(tag[0]) FROM r"
        );
        let [ample, tight] =
            ample_and_tight(0, 0, 1, 1 << 10).map(|mut db| db.answer(&query).lines());
        assert_eq!(tight, ample, "{query}");
    }
}

#[test]
fn a_huge_cap_is_left_to_a_sort() {
    let [mut db, _] = ample_and_tight(0, 10, 3, 1 << 10);
    for (cap, is_top_n) in [(1_000_000, true), (1_000_001, false)] {
        let plan =
            db.explain(&format!("SELECT id FROM t QUALIFY rank() OVER (ORDER BY x) <= {cap}"));
        assert_eq!(plan.contains("TopNPerKey"), is_top_n, "{plan}");
    }
}

#[test]
fn very_many_rows_may_tie_in_a_top_n() {
    for seed in 0..seeds(4) {
        let random = &mut StdRng::seed_from_u64(seed);
        let key = pick(random, &["IF(id % 8 = 0, k, NULL)", "IF(id % 8 = 0, s, 'common')"]);
        let order =
            pick(random, &["least(id, 3) DESC", "least(id, 2)", "string(nullif(id % 3, 0))"]);
        let (cut, cap) = (pick(random, &["r", "d"]), pick(random, &[1, 3]));
        let query = format!(
            "SELECT count(*), sum(id), sum(r * id), sum(d * id), sum(n) FROM
             (SELECT id, rank() OVER w AS r, dense_rank() OVER w AS d, row_number() OVER w AS n
              FROM t WINDOW w AS (PARTITION BY {key} ORDER BY {order})) WHERE {cut} <= {cap}"
        );
        let [mut ample, mut tight] = ample_and_tight(seed, 40_000, 300, 1 << 10);
        assert!(tight.explain(&query).contains("TopNPerKey"), "{query}");
        assert_eq!(tight.answer(&query).lines(), ample.answer(&query).lines(), "{query}");
    }
}
