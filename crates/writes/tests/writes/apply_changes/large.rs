//! Keys with long histories, and sources of many batches, give the same under a memory limit.

use limno_testing::seeds;

use super::{Pair, cramped};

/// Two keys have most of the changes, and values change seldom, so that versions span many slices.
fn changes(seed: u64, share: &str) -> String {
    format!(
        "(SELECT if(id % 8 < 7, id % 2, id % 29) k, id at,
            if(pmod(hash(id, {seed}), 3) = 0, NULL, id div 40 % 2) a,
            if(pmod(hash(id, {seed}, 1), 4) > 0, NULL, named_struct('x', nullif(id % 3, 0), 'y', id)) s,
            pmod(hash(id, {seed}, 2), 25) = 0 gone
          FROM range(150) WHERE pmod(hash(id, {seed}, 3), 3) {share})"
    )
}

#[test]
fn a_key_with_a_long_history_is_decided_in_slices() {
    let rules = [
        "",
        "IGNORE NULL UPDATES",
        "STORED AS SCD TYPE 2",
        "STORED AS SCD TYPE 2 TRACK HISTORY ON a",
        "STORED AS SCD TYPE 2 TRACK HISTORY ON a IGNORE NULL UPDATES",
    ];
    for seed in 0..seeds(rules.len() as u64) {
        let (mut db, rule) = (Pair::new(), rules[seed as usize % rules.len()]);
        let apply = |table: &str, share: &str| {
            format!(
                "APPLY CHANGES INTO {table} FROM {} KEYS (k) APPLY AS DELETE WHEN gone
                 SEQUENCE BY at COLUMNS k, a, s {rule}",
                changes(seed, share)
            )
        };
        for share in ["= 0", "< 2", "> 0"] {
            db.lines(&apply("t", share));
        }
        let at_once = db.0[0].answer(&format!("{}; TABLE whole", apply("whole", "< 3")));
        assert_eq!(db.lines("TABLE t"), at_once.sorted_lines(), "seed {seed}");
    }
}

#[test]
fn contradictions_are_found_however_far_apart_they_come() {
    let mut db = cramped();
    for kind in [1, 2] {
        let apply = |at: &str, value: &str| {
            format!(
                "APPLY CHANGES INTO t{kind} FROM (SELECT 1 k, {at} at, {value} v FROM range(9000))
                 KEYS (k) APPLY AS DELETE WHEN v IS NULL SEQUENCE BY at STORED AS SCD TYPE {kind}"
            )
        };
        let stale = "if(id IN (0, 8999), 0, 1 + id % 3)";
        assert!(db.error(&apply(stale, "int(id = 8999)")).contains("two changes differ in `v`"));
        assert!(db.error(&apply(stale, "if(id > 0, 0, NULL)")).contains("one change deletes"));
        assert_eq!(db.answer(&apply("0L", "0")).lines(), ["1|0|0|8999"]);
        assert!(db.error(&apply("id % 3", "1")).contains("a stored row and a change differ"));
    }
}
