import datetime as dt
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import limno

CHANGES = {"Id": [1, 2, 2], "city": ["Oslo", None, "Rome"], "seq": [1, 1, 2]}
MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "reader": lambda data: pa.table(data).to_reader(max_chunksize=1),
    "duckdb": lambda data: duckdb.from_arrow(pa.table(data)),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_frame_is_the_source_of_queries_and_writes(db, make):
    db.register("Changes", make(CHANGES))
    result = db.sql("SELECT * FROM changes WHERE id = 1")
    assert (result.columns, result.fetchall()) == (["Id", "city", "seq"], [(1, "Oslo", 1)])
    db.sql("APPLY CHANGES INTO applied FROM changes KEYS (id) SEQUENCE BY seq")
    db.sql("""
        CREATE TABLE merged AS SELECT * FROM changes WHERE seq = 1;
        MERGE INTO merged t USING (SELECT * FROM changes WHERE seq = 2) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET *
    """)
    for table in ["applied", "merged"]:
        assert db.sql(f"SELECT id, city FROM {table} ORDER BY id").fetchall() == [(1, "Oslo"), (2, "Rome")]


NOON = dt.datetime(2024, 6, 1, 12, tzinfo=dt.timezone.utc)


@pytest.mark.parametrize(
    ("layout", "value", "stored"),
    [
        (pa.uint64(), 2**64 - 1, "decimal(20,0)"),
        (pa.uint8(), 255, "smallint"),
        (pa.large_string(), "a", "string"),
        (pa.string_view(), "a", "string"),
        (pa.dictionary(pa.int8(), pa.string()), "a", "string"),
        (pa.large_binary(), b"a", "binary"),
        (pa.date64(), NOON.date(), "date"),
        (pa.timestamp("ns", "Asia/Tokyo"), NOON, "timestamp"),
        (pa.timestamp("s"), NOON.replace(tzinfo=None), "timestamp_ntz"),
        (pa.decimal256(9, 2), Decimal("1.50"), "decimal(9,2)"),
        (pa.large_list(pa.large_string()), ["a", None], "array<string>"),
        (pa.list_(pa.int8(), 2), [1, 2], "array<tinyint>"),
        (pa.map_(pa.large_string(), pa.uint8()), {"a": 1}, "map<string,smallint>"),
        (pa.struct({"At": pa.timestamp("ms", "UTC")}), {"At": NOON}, "struct<At:timestamp>"),
    ],
    ids=str,
)
def test_each_layout_keeps_its_values_in_a_table(db, layout, value, stored):
    db.register("f", pa.table({"n": [0, 1, 2], "v": pa.array([value, value, None], layout)}).slice(1))
    result = db.sql(
        "SET TIME ZONE 'Europe/Paris'; CREATE TABLE t AS SELECT * FROM f; SELECT v FROM t ORDER BY n"
    )
    assert (result.types, result.fetchall()) == ([stored], [(value,), (None,)])


def test_the_special_columns_of_frames(db):
    waits = [dt.timedelta(hours=1), None]
    db.register("p", pd.DataFrame({"c": pd.Categorical(["a", None]), "f": [1.5, None], "w": waits, 7: None}))
    db.register(
        "q",
        pl.DataFrame(
            {"c": pl.Series(["a", None], dtype=pl.Categorical), "f": [1.5, None], "w": waits, "7": None}
        ),
    )
    for name in "pq":
        assert db.sql(f"SELECT * FROM {name}").fetchall() == [("a", 1.5, waits[0], None), (None,) * 4]


def test_an_index_is_a_column_only_if_it_has_a_name(db):
    frame = pd.DataFrame(CHANGES)
    db.register("filtered", frame[frame.seq > 1].iloc[[0, 0]])
    db.register("grouped", frame.groupby("Id").seq.sum())
    assert db.sql("SELECT * FROM filtered").columns == list(CHANGES)
    assert db.sql("SELECT id, seq FROM grouped").fetchall() == [(1, 1), (2, 3)]


def test_a_name_can_be_replaced_and_dropped(db):
    db.register("f", pa.table({"a": [1]}))
    db.sql("CREATE TEMPORARY VIEW v AS SELECT * FROM f")
    db.register("f", db.sql("SELECT a + 1 AS a FROM f"))
    assert db.sql("SELECT v.a, f.a FROM v JOIN f USING (a)").fetchall() == [(2, 2)]
    assert db.sql("DESCRIBE f").fetchall()[0][:2] == ("a", "bigint")
    for refused in ["INSERT INTO f VALUES (1)", "CREATE VIEW stored AS SELECT * FROM f"]:
        with pytest.raises(limno.ProgrammingError):
            db.sql(refused)
    db.unregister("F")
    with pytest.raises(limno.NotFoundError):
        db.sql("SELECT * FROM f")


def test_a_bad_frame_is_refused(db):
    def failing():
        yield pa.record_batch({"a": [1]})
        raise OSError("the line went down")

    with pytest.raises(limno.DataError, match="the line went down"):
        db.register("f", pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), failing()))
    with pytest.raises(limno.ProgrammingError, match="two columns named"):
        db.register("f", pa.table({"a": [1], "A": [2]}))
    with pytest.raises(limno.ProgrammingError, match="cannot register a list"):
        db.register("f", [1])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": pd.period_range("2024-01", periods=2, freq="M")}),
        pd.DataFrame({"a": [NOON.date(), NOON.replace(tzinfo=None)]}, dtype=object),
        pd.DataFrame({"a": [NOON, NOON.replace(tzinfo=None)]}, dtype=object),
        pd.DataFrame({"a": [1, "x"]}),
        pl.DataFrame({"a": [object()]}),
        pa.table({"a": pa.array([1], pa.int8()).cast(pa.bool8())}),
        pa.chunked_array([[{"a": 1}, None]]),
    ],
)
def test_a_frame_whose_values_would_change_is_refused(db, frame):
    with pytest.raises(limno.Error):
        db.register("f", frame)


def test_a_slice_of_nested_structs(db):
    db.register("f", pa.table({"a": [{"y": {"z": n}} for n in range(6)]}).slice(1, 2))
    assert db.sql("SELECT a.y.z FROM f").fetchall() == [(1,), (2,)]


def test_a_later_change_to_a_frame_reaches_no_result(db):
    frame = pd.DataFrame({"a": [1]})
    db.register("f", frame)
    result = db.sql("SELECT * FROM f")
    frame.loc[0, "a"] = 2
    assert result.fetchall() == [(1,)]
