//! Warehouses that earlier releases wrote open whole, and take more writes.

use std::path::Path;
use std::process::Command;

use crate::support::Db;

#[test]
fn a_warehouse_with_catalog_version_2_opens_and_takes_writes() {
    let mut db = Db::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/catalog-2");
    assert!(
        Command::new("cp")
            .arg("-r")
            .arg(stored)
            .arg(db.path("warehouse"))
            .status()
            .unwrap()
            .success()
    );
    db.check("SELECT * FROM sales.totals ORDER BY day", &["2024-06-01|2.50", "2024-06-02|3.50"]);
    db.check("SELECT count(*) FROM sales.orders VERSION AS OF 1", &["3"]);

    // The late row of key 2 meets the delete that the tables remember.
    let apply = |table: &str, kind: u8| {
        format!(
            "APPLY CHANGES INTO {table} FROM late KEYS (id) APPLY AS DELETE WHEN op = 'D'
             SEQUENCE BY seq COLUMNS * EXCEPT (op) STORED AS SCD TYPE {kind}"
        )
    };
    db.answer(&format!(
        "CREATE TEMPORARY VIEW late AS
         SELECT * FROM VALUES (1, 'between', 2, 'U'), (2, 'late', 4, 'I') t(id, name, seq, op);
         {}; {};
         INSERT INTO sales.orders VALUES (4, 1, '2024-06-02');
         INSERT INTO clicks VALUES (3, 'a/b'); INSERT INTO notes VALUES (2, 'y')",
        apply("newest", 1),
        apply("versions", 2)
    ));
    db.check("SELECT id, name FROM newest", &["1|new"]);
    db.check(
        "SELECT name, __START_AT, __END_AT FROM versions ORDER BY id, __START_AT",
        &["old|1|2", "between|2|3", "new|3|NULL", "late|4|5"],
    );
    db.check("SELECT sum(total) FROM sales.totals", &["7.00"]);
    db.check("SELECT * FROM clicks ORDER BY n", &["1|a/b", "2|NULL", "3|a/b"]);
    db.check("SELECT * FROM notes ORDER BY n", &["1|x", "2|y"]);
}
