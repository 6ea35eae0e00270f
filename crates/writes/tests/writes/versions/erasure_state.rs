//! ERASE reaches what APPLY CHANGES and views remember.

use limno_testing::{Db, Folder};

use super::erasure::{SECRET, files_with_secret};

#[test]
fn an_erased_key_does_not_return_with_old_changes() {
    let drops = [
        format!("('{SECRET}', 1, 'a', 'old {SECRET}'), ('ann', 1, 'a', 'x')"),
        format!("('{SECRET}', 2, 'a', 'new {SECRET}'), ('ann', 2, 'a', 'y')"),
        format!("('{SECRET}', 3, 'b', 'back'), ('ann', 3, 'a', 'y')"),
    ];
    for clauses in [
        "{} KEYS (k) SEQUENCE BY at",
        "{} KEYS (k) SEQUENCE BY at COLUMNS * EXCEPT (at)",
        "{} KEYS (k) IGNORE NULL UPDATES SEQUENCE BY at",
        "{} KEYS (k) SEQUENCE BY at STORED AS SCD TYPE 2",
        "{} KEYS (k) SEQUENCE BY at COLUMNS * EXCEPT (at) STORED AS SCD TYPE 2 TRACK HISTORY ON v",
        "SNAPSHOT (SELECT * EXCEPT (at) FROM {}) WITH VERSION {n} KEYS (k)",
        "SNAPSHOT (SELECT * EXCEPT (at) FROM {}) WITH VERSION {n} KEYS (k) STORED AS SCD TYPE 2 TRACK HISTORY ON v",
    ] {
        let mut db = Db::new();
        let apply = |db: &mut Db, n: usize| {
            let source = format!("(SELECT * FROM VALUES {} c(k, at, v, note))", drops[n]);
            let clauses = clauses.replace("{}", &source).replace("{n}", &(n + 1).to_string());
            db.answer(&format!("APPLY CHANGES INTO t FROM {clauses}"));
        };
        [0, 1].into_iter().for_each(|n| apply(&mut db, n));
        db.answer(&format!("ERASE FROM t WHERE k = '{SECRET}'"));
        let (t, rest) = (Folder(db.path("warehouse/t")), db.answer("TABLE t").sorted_lines());
        [1, 0].into_iter().for_each(|n| apply(&mut db, n));
        assert_eq!(db.answer("TABLE t").sorted_lines(), rest, "{clauses}");
        assert_eq!(files_with_secret(&mut db, &t), [""; 0], "{clauses}");
        apply(&mut db, 2);
        db.check("SELECT v, note FROM t WHERE k <> 'ann'", &["b|back"]);
    }
}

#[test]
fn a_view_loses_a_group_that_it_does_not_show() {
    let mut db = Db::new();
    db.answer(&format!(
        "CREATE TABLE t AS SELECT * FROM VALUES ('ann'), ('ann'), ('{SECRET}') v(who);
         CREATE MATERIALIZED VIEW v AS SELECT who FROM t GROUP BY who HAVING count(*) > 1"
    ));
    let v = Folder(db.path("warehouse/v"));
    assert_eq!(files_with_secret(&mut db, &v).len(), 1);
    db.answer(&format!(
        "ERASE FROM t WHERE who = '{SECRET}'; ERASE FROM v WHERE who = '{SECRET}'; REFRESH MATERIALIZED VIEW v"
    ));
    assert_eq!(files_with_secret(&mut db, &v), [""; 0]);
    db.check("TABLE v", &["ann"]);
}
