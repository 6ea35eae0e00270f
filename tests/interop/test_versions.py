"""Diffs, views and erasure on tables that limno, Spark and delta-rs all write."""

import json
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from engines import ask_duckdb
from tables import SharedTable

SECRET = "Qz7Xw@Jv9Kf"
VIEWS = {
    "totals": "SELECT p, count(*) c, sum(n) s, avg(n) a, min(id) lo, max(n) hi FROM {t} GROUP BY p",
    "newest": "SELECT * FROM {t} QUALIFY rank() OVER (PARTITION BY id ORDER BY n DESC) = 1",
    "joined": "SELECT a.id, b.n FROM {t} a JOIN {t} b ON a.n = b.id WHERE a.p = 'a'",
}


@pytest.fixture
def table(spark, tmp_path):
    return SharedTable(spark, tmp_path / "table")


def rows(table, query):
    return sorted((tuple(row.values()) for row in json.loads(table.limno(query))), key=repr)


def write_by_sql(run, rng, new_rows):
    values = ", ".join(f"({row['id']}, {row['n']}, '{row['p']}')" for row in new_rows)
    statements = [
        f"INSERT INTO {{t}} VALUES {values}",
        f"DELETE FROM {{t}} WHERE id = {rng.randrange(5)}",
        f"UPDATE {{t}} SET n = n + {rng.randrange(2)} WHERE id > {rng.randrange(4)}",
        f"MERGE INTO {{t}} t USING (SELECT * FROM range({rng.randrange(5)}, 7, 3)) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET p = 'b' WHEN NOT MATCHED THEN INSERT (id, n, p) VALUES (s.id, 0, 'a')",
        "OPTIMIZE {t}",
    ]
    run(rng.choice(statements))


def write_by_delta_rs(path, rng, new_rows):
    writes = [
        lambda: write_deltalake(path, pa.Table.from_pylist(new_rows), mode="append"),
        lambda: DeltaTable(path).delete(f"n = {rng.randrange(5)}"),
        lambda: DeltaTable(path).update({"n": "n + 1"}, predicate=f"id = {rng.randrange(5)}"),
        lambda: DeltaTable(path).optimize.compact(),
    ]
    rng.choice(writes)()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "2"))))
def test_diffs_and_views_follow_any_engines_writes(table, tmp_path, seed):
    # delta-rs writes no table that has deletion vectors.
    rng, has_vectors = random.Random(seed), seed % 2 == 1
    layout = "TBLPROPERTIES (delta.enableDeletionVectors = true)" if has_vectors else "PARTITIONED BY (p)"
    table.limno(f"CREATE TABLE {{t}} {layout} AS SELECT id % 5 id, id % 3 n, 'a' p FROM range(9)")
    views = {f"delta.`{tmp_path / name}`": query for name, query in VIEWS.items()}
    table.limno(*(f"CREATE MATERIALIZED VIEW {view} AS {query}" for view, query in views.items()))
    for _ in range(3):
        start = table.version()
        for engine in rng.sample(["limno", "Spark", "Spark" if has_vectors else "delta-rs"], 3):
            new_rows = [{"id": rng.randrange(6), "n": rng.randrange(5), "p": rng.choice("ab")} for _ in "123"]
            if engine == "delta-rs":
                write_by_delta_rs(table.path, rng, new_rows)
            else:
                write_by_sql(table.limno if engine == "limno" else table.by_spark, rng, new_rows)
        for version in {0, start}:
            before, after = f"SELECT * FROM {{t}} VERSION AS OF {version}", "SELECT * FROM {t}"
            both_ways = (
                f"SELECT *, 'insert' kind FROM ({after} EXCEPT ALL {before})"
                f" UNION ALL SELECT *, 'delete' FROM ({before} EXCEPT ALL {after})"
            )
            assert rows(table, f"FROM diff({{t}}, {version})") == rows(table, both_ways)
        for view, query in views.items():
            assert "recomputed" not in table.limno(f"REFRESH MATERIALIZED VIEW {view}")
            assert rows(table, f"TABLE {view}") == rows(table, query)
    assert rows(table, "VERIFY TABLE {t} FULL") == []
    totals = tmp_path / "totals"
    expected = SharedTable(table.spark, totals).read_alike("SELECT p, c, s FROM {t} ORDER BY p")
    assert ask_duckdb(f"SELECT p, c, s FROM delta_scan('{totals}') ORDER BY p") == expected
    assert DeltaTable(totals).to_pyarrow_table().num_rows == len(expected)


def test_a_view_that_spark_has_written_is_recomputed(table, tmp_path):
    view = SharedTable(table.spark, tmp_path / "view")
    table.limno("CREATE TABLE {t} AS SELECT 1 id")
    view.limno(f"CREATE MATERIALIZED VIEW {{t}} AS TABLE {table.text('{t}')}")
    view.by_spark("INSERT INTO {t} VALUES (2)")
    assert "another statement has changed" in view.limno("DESCRIBE {t}")
    view.limno("REFRESH MATERIALIZED VIEW {t}")
    assert view.read_alike() == [[1]]


def files_with_secret(folder):
    def content(file):
        if file.suffix == ".parquet":
            return str(pq.ParquetFile(file).read().to_pylist()).encode() + file.read_bytes()
        return file.read_bytes() if file.is_file() else b""

    return [file for file in folder.rglob("*") if "Qz7Xw" in file.name or b"Qz7Xw" in content(file)]


@pytest.mark.parametrize(
    "layout",
    [
        "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, {every})",
        "PARTITIONED BY (who) TBLPROPERTIES (delta.checkpointPolicy = 'v2', {every})",
    ],
)
def test_spark_goes_on_after_an_erasure_of_its_rows(table, layout):
    layout = layout.format(every="delta.checkpointInterval = 2")
    table.by_spark(f"CREATE TABLE {{t}} (id INT, who STRING) USING delta {layout}")
    table.by_spark(f"INSERT INTO {{t}} VALUES (1, 'ann'), (7, '{SECRET}'), (2, 'bob')")
    table.by_spark(f"UPDATE {{t}} SET id = 8 WHERE who = '{SECRET}'")
    assert len(files_with_secret(table.path)) > 4
    [report] = json.loads(table.limno(f"ERASE FROM {{t}} WHERE who = '{SECRET}'"))
    assert (report["num_erased_rows"], report["num_matches"]) == (1, 0)
    assert files_with_secret(table.path) == []
    assert table.spark_accepts_checksum()
    table.by_spark("UPDATE {t} SET id = 3 WHERE id = 2")
    assert table.read_alike() == [[1, "ann"], [3, "bob"]]
    assert table.by_spark("DESCRIBE HISTORY {t}")[0][4] == "UPDATE"
    assert ask_duckdb(f"SELECT sum(id) FROM delta_scan('{table.path}')") == [[4]]
    assert files_with_secret(table.path) == []


def test_the_others_take_mended_statistics(table):
    write_deltalake(table.path, pa.table({"id": [1, 5], "x": [0.5, float("nan")]}))
    commit = table.log / f"{0:020}.json"
    commit.write_text(commit.read_text().replace(r"id\":5", r"id\":2"))
    table.limno("ANALYZE TABLE {t} COMPUTE DELTA STATISTICS", "VERIFY TABLE {t} FULL")
    assert table.read_alike("SELECT id FROM {t} WHERE id > 2") == [[5]]
    assert DeltaTable(table.path).to_pyarrow_table(filters=[("id", ">", 2)]).num_rows == 1
