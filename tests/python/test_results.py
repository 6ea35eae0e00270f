import datetime as dt
from decimal import Decimal
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import limno

VALUES = [
    ("true", True),
    ("CAST(-1 AS TINYINT)", -1),
    ("9223372036854775807", 2**63 - 1),
    ("CAST(0.5 AS FLOAT)", 0.5),
    ("12345678901234567890123456789012345.678", Decimal("12345678901234567890123456789012345.678")),
    ("'ünï'", "ünï"),
    ("X'00ff'", b"\0\xff"),
    ("DATE '0001-01-01'", dt.date.min),
    (
        "TIMESTAMP '1969-12-31 23:59:59.999999'",
        dt.datetime(1969, 12, 31, 23, 59, 59, 999999, dt.timezone.utc),
    ),
    ("CAST('2024-06-01 10:00:00' AS TIMESTAMP_NTZ)", dt.datetime(2024, 6, 1, 10)),
    ("TIMESTAMP '2024-06-02 01:00:00' - TIMESTAMP '2024-06-01'", dt.timedelta(days=1, hours=1)),
    ("array(array(1, NULL), NULL)", [[1, None], None]),
    ("map('a', array(1))", {"a": [1]}),
    ("named_struct('Id', 1, 'tags', array('x'))", {"Id": 1, "tags": ["x"]}),
    ("DATE '2024-06-03' - DATE '2024-06-01'", dt.timedelta(days=2)),
    ("NULL", None),
]
LARGE = "SELECT id FROM range(100000)"


@pytest.mark.parametrize(("expression", "expected"), VALUES)
def test_a_value_has_its_python_type(db, expression, expected):
    [(found,), (null,)] = db.sql(f"SELECT if(id = 0, {expression}, NULL) FROM range(2) ORDER BY id")
    assert (found, type(found), null) == (expected, type(expected), None)


def test_every_type_reaches_every_library(db):
    result = db.sql("SELECT " + ", ".join(f"{text} AS c{n}" for n, (text, _) in enumerate(VALUES)))
    assert result.to_arrow().shape == result.to_pandas().shape == result.to_polars().shape == (1, len(VALUES))
    assert result.to_polars().row(0)[:11] == result.fetchall()[0][:11]


def test_a_timestamp_is_in_the_time_zone_of_the_session(db):
    for zone, expected in [
        ("Asia/Tokyo", ZoneInfo("Asia/Tokyo")),
        ("-03:00", dt.timezone(-dt.timedelta(hours=3))),
    ]:
        [(found,)] = db.sql(f"SET TIME ZONE '{zone}'; SELECT TIMESTAMP '2024-06-01 10:00:00'")
        assert (found.hour, found.tzinfo) == (10, expected)


def test_a_date_that_python_lacks_is_an_error(db):
    with pytest.raises(limno.DataError, match="STRING"):
        db.sql("SELECT date_add(DATE '9999-12-31', 1)").fetchall()


def test_pandas_gets_whole_numbers_beside_nulls(db):
    frame = db.sql(
        "SELECT n, array(n, NULL) AS list, 1 AS one FROM VALUES (9007199254740993), (NULL) t(n)"
    ).to_pandas()
    assert frame["n"].tolist() == [2**53 + 1, pd.NA]
    assert frame["list"][0] == [2**53 + 1, None]
    frame.loc[0, "one"] = 2
    assert frame["one"].tolist() == [2, 1]


def test_an_empty_result_keeps_its_columns(db):
    result = db.sql("SELECT 1 AS a, 'x' AS a WHERE false")
    assert (result.columns, result.types, result.fetchall()) == (["a", "a"], ["int", "string"], [])
    assert result.to_arrow().schema == pa.schema({"a": pa.int32(), "a_2": pa.string()})
    assert list(result.to_pandas()) == result.to_polars().columns == ["a", "a_2"]


def test_a_statement_with_no_result_has_no_rows(db):
    result = db.sql("CREATE DATABASE d")
    assert (result.columns, result.fetchall(), result.to_arrow().shape) == ([], [], (0, 0))
    assert result.to_pandas().shape == result.to_polars().shape == (0, 0)


def test_kept_rows_can_be_had_again(db):
    result = db.sql(LARGE)
    assert len(result.fetchall()) == len(result.to_pandas()) == len(pa.table(result)) == 100000


def test_a_stream_computes_only_what_is_read_and_keeps_nothing(db):
    result = db.sql("SELECT id FROM range(1000000000000)")
    reader = pa.RecordBatchReader.from_stream(result)
    assert sum(len(reader.read_next_batch()) for _ in range(20)) > 100000
    with pytest.raises(limno.InterfaceError, match="streamed"):
        result.fetchall()
    with pytest.raises(pa.ArrowInvalid, match="streamed"):
        pa.table(result)


def test_other_engines_read_the_stream(db):
    numbers = db.sql(LARGE)  # noqa: F841
    assert duckdb.sql("SELECT sum(id) FROM numbers").fetchall() == [(4999950000,)]
    assert pl.DataFrame(db.sql(LARGE))["id"].sum() == 4999950000


def test_a_late_error_is_raised_every_time(db):
    query = "SELECT 1 / (id - 900000) FROM range(1000000)"
    result, cursor = db.sql(query), db.cursor().execute(query)
    for fetch in [result.to_arrow, result.fetchall, cursor.fetchall, cursor.fetchall]:
        with pytest.raises(limno.ProgrammingError, match="zero"):
            fetch()
    with pytest.raises(limno.ProgrammingError, match="zero"):
        db.sql(f"{query}; SELECT 1")


def test_stats_show_an_answer_from_metadata(db):
    db.sql("CREATE TABLE t AS SELECT id FROM range(10)")
    counted, summed = db.sql("SELECT count(*) FROM t").stats, db.sql("SELECT sum(id) FROM t").stats
    assert (counted.data_files_read, counted.log_files_read, summed.data_files_read) == (0, 1, 1)


def test_html_escapes_names_types_and_values(db):
    class Page(HTMLParser):
        tags, texts = set(), []

        def handle_starttag(self, tag, _):
            self.tags.add(tag)

        def handle_data(self, text):
            self.texts.append(text)

    Page().feed(db.sql("SELECT '<script>&' AS `<img>`, named_struct('b', 1) AS s")._repr_html_())
    assert Page.tags == {"div", "table", "thead", "tbody", "tr", "th", "td", "br", "small"}
    assert Page.texts == ["<img>", "string", "s", "struct<b:int>", "<script>&", '{"b":1}', "1 row"]


def test_text_shows_the_first_rows(db):
    assert repr(db.sql("SELECT id * 10 AS n, 'a\\nb' AS s FROM range(2)")).splitlines() == [
        "     n  s",
        "bigint  string",
        "------  ------",
        "     0  a\\nb",
        "    10  a\\nb",
        "2 rows",
    ]
    assert repr(db.sql("SELECT * FROM range(5000)")).endswith("20 of 5,000 rows")
    assert repr(db.sql("SELECT * FROM range(1000000000000)")).endswith("the first 20 rows")


def test_fetchone_goes_through_the_rows(db):
    result = db.sql("SELECT * FROM range(2)")
    assert [result.fetchone() for _ in range(3)] == [(0,), (1,), None]


def test_frames_get_maps_and_months(db):
    result = db.sql("SELECT map('a', 1) AS m, map(array(1), 2) AS n, INTERVAL 1 MONTH AS i")
    assert [tuple(result.to_pandas().iloc[0])] == result.fetchall()
