//! When the disk for spills fills up, a write succeeds without it, or says so and leaves no trace.

use limno_testing::{Db, Folder, table, with_full_disk};

const ROWS: &str =
    "SELECT id, id % 7 n, repeat('x', 30) || id s, int(id % 10) p FROM range(0, 400, 2)";

/// Gives the table as it was before the write, and a name to use for it.
type Setup<'a> = &'a dyn Fn(&mut Db, &str) -> (Folder, String);

/// Fills the disk at several points of a statement on `{t}`. Gives the number of failures.
fn fill_disk_during(setup: Setup, statement: &str) -> usize {
    let mut db = Db::new();
    let (_, name) = setup(&mut db, "roomy");
    let old = db.answer(&format!("TABLE {name}")).sorted_lines();
    let (outcome, writes) = with_full_disk(&db, &statement.replace("{t}", &name), usize::MAX);
    assert!(outcome.is_ok() && writes > 0, "{outcome:?} after {writes} spills");
    let (new, mut failures) = (db.answer(&format!("TABLE {name}")).sorted_lines(), 0);
    for sixths in [0, 2, 4, 5] {
        let (folder, name) = setup(&mut db, &format!("full_{sixths}"));
        let (files, room) = (folder.files(), writes * sixths / 6);
        let (outcome, _) = with_full_disk(&db, &statement.replace("{t}", &name), room);
        let rows = db.answer(&format!("TABLE {name}")).sorted_lines();
        let Err(error) = outcome.map_err(|error| error.to_string()) else {
            assert!(rows == new, "with room for {room} of {writes}");
            continue;
        };
        assert!(error.contains("cannot spill to") && error.contains("TMPDIR"), "{error}");
        assert!(rows == old, "with room for {room} of {writes}");
        assert_eq!(folder.files(), files);
        failures += 1;
    }
    failures
}

fn delta(clauses: &str) -> impl Fn(&mut Db, &str) -> (Folder, String) {
    move |db, name| {
        let folder = table(db, name, &format!("CREATE TABLE {{t}} {clauses} AS {ROWS}"));
        (folder.clone(), folder.name())
    }
}

#[test]
fn merge() {
    // The second update spills after the change feed and the first update have written files.
    let merge = "MERGE INTO {t} t USING range(100, 500) x ON t.id = x.id
        WHEN MATCHED AND t.n < 3 THEN UPDATE SET n = x.id WHEN MATCHED THEN UPDATE SET s = t.s || x.id
        WHEN NOT MATCHED THEN INSERT (id, p) VALUES (x.id, 0)";
    assert!(
        fill_disk_during(&delta("TBLPROPERTIES (delta.enableChangeDataFeed = true)"), merge) > 2
    );
}

#[test]
fn insert_into_many_partitions() {
    let insert = format!("INSERT INTO {{t}} SELECT id, n, s, id / 2 % 10 FROM ({ROWS})");
    assert_eq!(fill_disk_during(&delta("PARTITIONED BY (p)"), &insert), 0);
}

#[test]
fn ordering() {
    let wide = |db: &mut Db, name: &str| {
        let rows = "SELECT id, id % 7 n, repeat('x', 9000) || id s FROM range(200)";
        let folder = table(db, name, &format!("CREATE TABLE {{t}} AS {rows}"));
        (folder.clone(), folder.name())
    };
    assert!(fill_disk_during(&wide, "OPTIMIZE {t} ZORDER BY n, id") > 2);
}

#[test]
fn overwrite_of_buckets() {
    let buckets = |db: &mut Db, name: &str| {
        let folder = Folder(db.path(name));
        db.answer(&format!(
            "CREATE TABLE {name} (id BIGINT, s STRING) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC
             LOCATION '{}'; INSERT INTO {name} VALUES (1, 'old')",
            folder.0.display()
        ));
        (folder, name.to_owned())
    };
    let overwrite = "INSERT OVERWRITE {t} SELECT id, 'new' FROM range(10000)";
    assert!(fill_disk_during(&buckets, overwrite) > 0);
}
