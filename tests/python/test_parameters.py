import datetime as dt
import math
import random
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import limno

HOSTILE = "'; DROP TABLE t; -- \\' ? :name ${x} \0 `\n\\"


@pytest.mark.parametrize(
    "value",
    [None, True, 0, -1, -(2**31), -(2**63), 2**63 - 1, 0.1, -1e300, 5e-324, math.inf, -math.inf, "", HOSTILE]
    + [b"", b"\0'", Decimal("-0.050"), Decimal("7"), Decimal("0." + "1" * 38), Decimal("9" * 38), dt.date.min]
    + [dt.datetime(2024, 2, 29, 1, 2, 3, 4), dt.datetime(1890, 6, 1, tzinfo=ZoneInfo("Asia/Tokyo"))]
    + [
        dt.timedelta(days=-3, microseconds=1),
        dt.timedelta(days=40000),
        [1, None, -2],
        [["a"], ["b", "c"]],
        [],
    ],
    ids=repr,
)
def test_a_value_comes_back_as_it_went(db, value):
    [(first,)], [(second,)] = db.sql("SELECT ?", [value]), db.sql("SELECT :v", {"v": value})
    assert (first, second, type(first)) == (value, value, type(value))


def test_the_scalars_of_numpy_and_pandas_are_values(db):
    moment = "2024-06-01T10:00:00.000001"
    values = [np.int64(3), np.float32(0.5), np.True_, np.datetime64(moment, "ns"), pd.Timestamp(moment)]
    time = dt.datetime.fromisoformat(moment)
    found = db.sql(
        "SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?", [*values, pd.NaT, pd.NA, np.nan, np.arange(2)]
    ).fetchall()
    assert found == [(3, 0.5, True, time, time, None, None, None, [0, 1])]


def test_random_text_is_never_read_as_sql_even_where_it_is_stored(db):
    generator = random.Random(7)
    for _ in range(30):
        text = "".join(generator.choices([*HOSTILE, "é", "%", "_", "u0041", '"', "/*"], k=8))
        db.sql("CREATE OR REPLACE VIEW v AS SELECT :text AS a, 1 -:n AS b", {"text": text, "n": -1})
        assert db.sql("SELECT *, a = ? FROM v", [text]).fetchall() == [(text, 2, True)]


def test_markers_stand_wherever_a_value_does(db, tmp_path):
    (tmp_path / "a.csv").write_text("n\n5\n")
    db.sql("CREATE TABLE t (id INT, day DATE) PARTITIONED BY (day)")
    day = dt.date(2024, 6, 1)
    db.sql("INSERT INTO t PARTITION (day = ?) VALUES (?), (?); DELETE FROM t WHERE id = ?", [day, 1, 2, 2])
    query = "SELECT id, ?::STRING FROM t VERSION AS OF ? WHERE day IN (?) ORDER BY id DESC LIMIT ?"
    assert db.sql(query, [-7, 1, day, 1]).fetchall() == [(2, "-7")]
    assert db.sql("SELECT * FROM read_files(?)", [tmp_path / "a.csv"]).fetchall() == [(5,)]
    assert db.sql("SELECT count(*) FROM t WHERE day > ?", [day]).stats.data_files_read == 0


def test_a_list_gives_the_choices_of_in_and_prunes(db):
    db.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (-3)")
    result = db.sql("SELECT id FROM t WHERE id IN (?) ORDER BY id = ?, -id", [[-3, 2], 2])
    assert (result.fetchall(), result.stats.data_files_read) == ([(-3,), (2,)], 2)
    assert db.sql("SELECT id FROM t WHERE id IN (:none)", {"none": []}).fetchall() == []
    assert len(db.sql("SELECT id FROM t WHERE id NOT IN (:none)", {"none": []}).fetchall()) == 3


def test_an_interval_takes_its_amount(db):
    assert db.sql("SELECT DATE '2024-06-04' + INTERVAL ? DAY", [-3]).fetchall() == [(dt.date(2024, 6, 1),)]


def test_what_only_looks_like_a_marker_is_none(db):
    query = """SELECT '?:a' AS `:a?`, CAST(NULL AS STRUCT<a:ARRAY<INT>, b :INT>), :a::STRING
        WHERE 1 =:a AND:a > 0 -- :b ?"""
    assert db.sql(query, {"a": 1, "unused": 2}).fetchall() == [("?:a", None, "1")]


@pytest.mark.parametrize(
    ("query", "values", "message"),
    [
        ("SELECT ?, ?", [1], "has no value"),
        ("SELECT ?", None, "has no value"),
        ("SELECT ?", [1, 2], "2 values for 1"),
        ("SELECT :a", {"b": 1}, "`:a` has no value"),
        ("SELECT :a", [1], "by name"),
        ("SELECT ?", {"a": 1}, "Name the marker"),
        ("SELECT $1", [1], "Write a marker"),
        ("SELECT ?", "a", "even if there is only one"),
        ("SELECT id FROM range(2) ORDER BY id, ? DESC", [1], "cannot choose a column"),
        ("SELECT id FROM range(2) GROUP BY ?", [1], "cannot choose a column"),
        ("SELECT ?", pd.DataFrame({"a": [1]}), "as a list"),
        ("SELECT * FROM ?", ["t"], "syntax error"),
        ("DELETE FROM ?", ["/t"], "syntax error"),
        ("SET spark.sql.session.timeZone = ?", ["UTC"], "parameter"),
    ],
)
def test_a_mismatch_is_found_before_anything_runs(db, query, values, message):
    with pytest.raises(limno.ProgrammingError, match=message):
        db.sql(f"CREATE DATABASE d; {query}", values)
    assert db.sql("SHOW DATABASES").fetchall() == [("default",)]


@pytest.mark.parametrize(
    "value",
    [object(), {1: 2}, 10**38, Decimal("NaN"), Decimal("1e-39"), dt.timedelta.max]
    + [
        "\ud800",
        np.datetime64("20000-01-01"),
        np.timedelta64(1, "M"),
        [2.5, 2**60 + 1],
        [Decimal("1e30"), Decimal("1e-20")],
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_that_sql_lacks_is_refused(db, value):
    with pytest.raises(limno.DataError):
        db.sql("SELECT ?", [value])
