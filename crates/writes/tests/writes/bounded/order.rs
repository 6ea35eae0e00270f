//! One stream of rows keeps its order in the files, whichever threads encode it.

use limno_testing::Db;

use super::spilling;

#[test]
fn columns_that_are_encoded_side_by_side_stay_together() {
    let rows =
        "SELECT id, named_struct('a', -id, 'b', array(id, NULL)) parts, map(id, 'v' || id) pairs,
                if(id % 3 = 0, NULL, 'text ' || id) s FROM range(20000) ORDER BY id DESC";
    let expected = Db::new().answer(rows).lines();
    for (mut db, format) in [(Db::new(), "DELTA"), (spilling(), "DELTA"), (Db::new(), "PARQUET")] {
        let found = db.answer(&format!("CREATE TABLE t USING {format} AS {rows}; TABLE t"));
        assert!(found.lines() == expected, "{format}");
    }
}

#[test]
fn later_rows_do_not_overtake_those_that_wait_on_disk() {
    let mut db = spilling();
    // The first rows are of many partitions, and the last of one.
    let found = db.answer(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, if(id < 8192, id % 20, 0) p FROM range(17000) ORDER BY id;
         SELECT id FROM t WHERE p = 0",
    );
    let expected = (0..17000).filter(|id| *id >= 8192 || id % 20 == 0);
    assert!(found.lines() == Vec::from_iter(expected.map(|id| id.to_string())));
}
