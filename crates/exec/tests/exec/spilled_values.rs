//! Aggregates that need all the values of a group give the same answers in any amount of memory.

use limno_testing::{Db, pick, seeds};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::spilled_groups::ample_and_tight;

/// No keys, a few large groups, many small ones, and one large group among many small ones.
const GROUPINGS: [&str; 5] = [
    "",
    "GROUP BY id % 2",
    "GROUP BY k",
    "GROUP BY IF(id % 9 = 0, id, 0)",
    "GROUP BY ROLLUP (id % 2, x > 3)",
];

const CALLS: [&str; 20] = [
    "count(DISTINCT s), count(DISTINCT id div 2)",
    "count(DISTINCT k, x), approx_count_distinct(array(k))",
    "sum(DISTINCT k), sum(DISTINCT x), sum(DISTINCT decimal(k)) FILTER (WHERE id % 2 = 1)",
    "avg(DISTINCT x), bit_xor(DISTINCT id), round(covar_pop(DISTINCT k, x), 3)",
    "count(DISTINCT NULL), count(DISTINCT s) FILTER (WHERE id < 0), median(NULL), mode(NULL)",
    "median(x), median(DISTINCT k)",
    "percentile(id * 7919 % 10007 - 5000, array(0, 0.001, 0.5, 0.5, 1))",
    "percentile(x - 6, 0.3, id % 3), percentile(k, 0.5, 0)",
    "percentile(IF(id % 5 = 0, -double('NaN'), IF(id % 5 = 1, double('-inf'), 1 / (id + 1))), array(0.1, 0.5, 0.9))",
    "percentile_cont(0.25) WITHIN GROUP (ORDER BY k DESC), percentile_disc(0.25) WITHIN GROUP (ORDER BY x DESC)",
    "percentile_approx(id * 461168601842738 * IF(id % 2 = 0, 1, -1) div 4, array(0, 0.37, 1))",
    "percentile_approx(CAST(id - 9000 AS DECIMAL(38, 20)), 0.4), percentile_approx(float(x), 0.9)",
    "percentile_approx(date_add(DATE '1969-01-01', int(k)), 0.5), string(median(INTERVAL 1 SECOND * k))",
    "percentile(x, (SELECT 0.5))",
    "mode(s), mode(k)",
    "mode(id), mode() WITHIN GROUP (ORDER BY array(x) DESC)",
    "hash(sort_array(collect_list(s)))",
    "hash(sort_array(collect_set(k))), size(collect_set(struct(x, s)))",
    "count(*), sum(k), avg(x) FILTER (WHERE id % 2 = 1), min(s), max_by(s, id)",
    "sum(id) FILTER (WHERE id < 0), first(1), bool_and(x > 0), max(x), round(var_pop(x), 3)",
];

#[track_caller]
fn compare(dbs: &mut [Db; 2], query: &str) {
    let [ample, tight] = dbs.each_mut().map(|db| db.answer(query).sorted_lines());
    assert!(tight == ample, "{query}\n{:?}", tight.iter().zip(&ample).find(|(a, b)| a != b));
}

#[test]
fn values_are_gathered_in_any_groups() {
    for seed in 0..seeds(GROUPINGS.len() as u64) {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut dbs = ample_and_tight(seed, 20_000, pick(random, &[5, 1500]), 1 << 10);
        let calls = Vec::from_iter(CALLS.choose_multiple(random, 3).copied()).join(", ");
        let grouping = GROUPINGS[seed as usize % GROUPINGS.len()];
        compare(&mut dbs, &format!("SELECT {calls} FROM t {grouping}"));
    }
}

#[test]
fn every_function_works_on_values_that_are_on_disk() {
    let (mut dbs, calls) = (ample_and_tight(0, 9000, 700, 1 << 10), CALLS.join(", "));
    for rest in ["", "WHERE id < 0", "GROUP BY id % 2"] {
        compare(&mut dbs, &format!("SELECT {calls} FROM t {rest}"));
    }
}

#[test]
fn the_answers_are_those_of_plain_arithmetic() {
    // Each number below 150,000 occurs once, and 7 once more.
    let query = "SELECT count(DISTINCT n), sum(DISTINCT n), mode(n), median(n),
                        percentile_approx(n, array(0, 0.1, 1)), count(*)
                 FROM (SELECT IF(id = 150000, 7, id * 7919 % 150000) AS n FROM range(150001))";
    for mut db in ample_and_tight(0, 0, 1, 1 << 10) {
        assert_eq!(
            db.answer(query).lines(),
            ["150000|11249925000|7|74999.0|[0, 14999, 149999]|150001"]
        );
    }
}

#[test]
fn only_an_array_that_does_not_fit_is_an_error() {
    let [_, mut tight] = ample_and_tight(0, 0, 1, 1 << 10);
    let query = |groups: usize| {
        format!(
            "SELECT count(*), sum(size(all)) FROM
             (SELECT collect_list(id || repeat('x', 10000)) AS all FROM range(1200) GROUP BY id % {groups})"
        )
    };
    assert_eq!(tight.answer(&query(10)).lines(), ["10|1200"]);
    let error = tight.error(&query(1));
    assert!(error.contains("Raise --memory-limit") && error.contains("one group"), "{error}");
}

#[test]
fn structs_that_are_collected_in_order_count_for_their_own_size() {
    let [_, mut tight] = ample_and_tight(0, 0, 1, 1 << 10);
    for grouping in ["", "GROUP BY id DIV 5000"] {
        let query = format!(
            "SELECT size(items), items[0].id, items[2999].id FROM
             (SELECT collect_list(struct(id)) AS items
              FROM (SELECT id FROM range(3000) ORDER BY id DESC) {grouping})"
        );
        assert_eq!(tight.answer(&query).lines(), ["3000|2999|0"]);
    }
}
