"""On Hive 2.3 and on Hive 4, no statement costs a table a row, or gives it another table's."""

import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
from engines import Refused, run_limno
from interception import intercepted

KEYED = "(id INT) PARTITIONED BY (p INT) STORED AS PARQUET"


class Database:
    def __init__(self, uri):
        self.uri, self.name = uri, f"d{uuid.uuid4().hex}"
        run_limno(f"CREATE DATABASE {self.name}", ["--metastore", uri])

    def run(self, script, uri=None):
        return run_limno(f"USE {self.name}; {script}", ["-q", "--metastore", uri or self.uri])

    def rows(self, query):
        return sorted(list(row.values()) for row in json.loads(self.run(query)))

    def folder(self, table):
        return Path(json.loads(self.run(f"DESCRIBE DETAIL {table}"))[0]["location"].removeprefix("file:"))

    def beside(self, script, call, rival):
        """Runs `rival` just before the script's first `call` to the metastore."""
        waiting = [rival]
        with intercepted(self.uri, call, before=lambda: waiting and self.run(waiting.pop())) as slow:
            try:
                self.run(script, slow)
            finally:
                assert not waiting

    def killed(self, script, call):
        """The process dies just as it makes a call, which never reaches the metastore."""

        def kill():
            process.kill()
            raise ConnectionAbortedError

        with intercepted(self.uri, call, before=kill) as doomed:
            command = [os.environ["LIMNO"], "--metastore", doomed, "-c", f"USE {self.name}; {script}"]
            process = subprocess.Popen(command)
            assert process.wait() == -signal.SIGKILL


@pytest.fixture(params=["metastore", "metastore4"])
def db(request):
    return Database(request.getfixturevalue(request.param))


def test_a_borrowed_folder_is_neither_moved_nor_deleted(db):
    db.run(f"CREATE TABLE lender {KEYED}; INSERT INTO lender VALUES (1, 1); CREATE TABLE borrower {KEYED}")
    lent = db.folder("lender") / "p=1"
    db.run(
        f"ALTER TABLE borrower ADD PARTITION (p = 1) LOCATION '{lent}' PARTITION (p = 2) LOCATION '{lent}'"
    )
    with pytest.raises(Refused, match="would move"):
        db.run("ALTER TABLE borrower PARTITION (p = 1) RENAME TO PARTITION (p = 3)")
    db.run("ALTER TABLE borrower DROP PARTITION (p = 2); DROP TABLE borrower")
    assert db.rows("TABLE lender") == [[1, 1]]


def test_a_renamed_table_keeps_a_partition_in_a_folder_of_a_like_name(db):
    db.run(f"CREATE TABLE sales_old {KEYED}; INSERT INTO sales_old VALUES (1, 1); CREATE TABLE sales {KEYED}")
    db.run(f"""ALTER TABLE sales ADD PARTITION (p = 1) LOCATION '{db.folder("sales_old")}/p=1';
        INSERT INTO sales VALUES (2, 2); ALTER TABLE sales RENAME TO sold""")
    assert db.rows("TABLE sold") == [[1, 1], [2, 2]]


@pytest.mark.parametrize("form", ["STORED AS PARQUET", "USING parquet"])
def test_a_managed_table_goes_through_every_change(db, form):
    db.run(f"""CREATE TABLE t {form} PARTITIONED BY (p) AS SELECT id, int(id) p FROM range(3);
        ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 5); ALTER TABLE t DROP PARTITION (p = 0);
        ALTER TABLE t RENAME TO u; INSERT OVERWRITE u PARTITION (p = 2) VALUES (7)""")
    assert db.rows("TABLE u") == [[1, 5], [7, 2]]
    db.run("CONVERT TO DELTA u; DELETE FROM u WHERE id = 7; ALTER TABLE u RENAME TO v")
    assert db.rows("TABLE v") == [[1, 5]]
    folder = db.folder("v")
    db.run("DROP TABLE v")
    assert not folder.exists()


def test_no_table_is_made_where_a_drop_would_delete_it(db):
    db.run(f"CREATE TABLE outer_table {KEYED}")
    for form in ["parquet", "delta"]:
        with pytest.raises(Refused, match="whose DROP would delete it"):
            db.run(f"CREATE TABLE t USING {form} LOCATION '{db.folder('outer_table')}/a/b' AS SELECT 1 id")


@pytest.mark.parametrize("call", [b"get_partition_names", b"add_partitions_req"])
@pytest.mark.parametrize("is_external", [False, True])
def test_an_insert_conflicts_with_a_drop_and_create(db, tmp_path, call, is_external):
    place = f"LOCATION '{tmp_path}'" if is_external else ""
    db.run(f"CREATE TABLE t {KEYED} {place}")
    again = f"DROP TABLE t; CREATE TABLE t (name STRING) PARTITIONED BY (p INT) STORED AS TEXTFILE {place}"
    with pytest.raises(Refused, match="conflicts with another writer"):
        db.beside("SET limno.writeAttempts = 1; INSERT INTO t VALUES (1, 1)", call, again)
    assert db.rows("SHOW PARTITIONS t") == []
    db.run("INSERT INTO t VALUES ('new', 1)")
    assert db.rows("TABLE t") == [["new", 1]]


@pytest.mark.parametrize("is_external", [False, True])
def test_a_table_whose_creation_is_killed_has_each_row_once(db, tmp_path, is_external):
    place = f"LOCATION '{tmp_path}'" if is_external else ""
    create = f"CREATE TABLE t USING parquet PARTITIONED BY (p) {place} AS SELECT id, id p FROM range(2)"
    db.killed(create, b"create_table")
    db.killed(create, b"add_partitions_req")
    assert db.rows("TABLE t") == [[0, 0], [1, 1]]


def test_a_killed_conversion_is_finished_by_the_next(db):
    db.run(f"CREATE TABLE t {KEYED}; INSERT INTO t VALUES (1, 1)")
    db.killed("CONVERT TO DELTA t", b"alter_table")
    db.killed("CONVERT TO DELTA t", b"drop_partitions_req")
    db.beside("CONVERT TO DELTA t", b"drop_partitions_req", "INSERT INTO t VALUES (2, 2)")
    assert db.rows("TABLE t") == [[1, 1], [2, 2]]


def test_vacuum_spares_a_partition_that_another_engine_put_in_its_way(db, tmp_path):
    db.run(f"""CREATE TABLE t {KEYED}; ALTER TABLE t ADD PARTITION (p = 1) LOCATION '{tmp_path}/d/p=1';
        INSERT INTO t VALUES (1, 1);
        CREATE TABLE delta.`{tmp_path}/new` (id INT, p INT) PARTITIONED BY (p)""")
    (tmp_path / "new/_delta_log").rename(tmp_path / "d/_delta_log")
    (tmp_path / "d/stray.parquet").write_text("left by a writer that died")
    db.run(f"""CREATE TABLE d LOCATION '{tmp_path}/d';
        SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM d RETAIN 0 HOURS""")
    assert db.rows("TABLE t") == [[1, 1]]
    assert not (tmp_path / "d/stray.parquet").exists()


def test_no_rename_parts_a_shallow_clone_from_its_files(db):
    db.run("CREATE TABLE s AS SELECT 1 id; CREATE TABLE c SHALLOW CLONE s; ALTER TABLE c RENAME TO moved")
    for statement in ["ALTER TABLE s RENAME TO u", "DROP TABLE s"]:
        with pytest.raises(Refused, match="the shallow clone at"):
            db.run(statement)
    assert db.rows("TABLE moved") == [[1]]


def test_no_change_undoes_one_that_came_meanwhile(db):
    db.run("CREATE TABLE t STORED AS PARQUET AS SELECT 1 id; INSERT INTO t VALUES (2)")
    db.beside("ALTER TABLE t SET TBLPROPERTIES (a = 1)", b"alter_table", "ALTER TABLE t ADD COLUMNS (b INT)")
    db.beside("INSERT INTO t VALUES (3, 3)", b"alter_table", "ALTER TABLE t SET TBLPROPERTIES (c = 2)")
    properties = dict(db.rows("SHOW TBLPROPERTIES t"))
    assert (properties["a"], properties["c"]) == ("1", "2")
    assert db.rows("TABLE t") == [[1, None], [2, None], [3, 3]]
