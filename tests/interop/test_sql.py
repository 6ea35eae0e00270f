"""Each line of queries/*.sql gives Spark's types and rows, or fails if it starts with `!`.

A line is a query, or the items of a SELECT list. The lines of names.sql must also give Spark's
column names, and those of zoned.sql run in a zone with daylight saving time.
"""

from pathlib import Path

import pytest
from engines import Refused, ask_limno, ask_spark, assert_same
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

QUERIES = Path(__file__).with_name("queries")
PEOPLE = "CREATE OR REPLACE TEMPORARY VIEW p AS " + (QUERIES / "p.rows").read_text()

CASES = [
    pytest.param(file.stem, line, id=f"{file.stem}:{number}")
    for file in sorted(QUERIES.glob("*.sql"))
    for number, line in enumerate(file.read_text().splitlines(), 1)
    if line and not line.startswith("--")
]


@pytest.fixture(scope="module")
def people(spark):
    spark.sql(PEOPLE)
    yield spark
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize(("topic", "line"), CASES)
def test_query(people, topic, line):
    query = line.removeprefix("! ")
    if not query.startswith(("SELECT", "WITH", "VALUES")):
        query = f"SELECT {query}"
    zone = "America/New_York" if topic == "zoned" else "UTC"
    people.conf.set("spark.sql.session.timeZone", zone)
    setup = f"SET TIME ZONE '{zone}'; {PEOPLE}"
    if line.startswith("! "):
        with pytest.raises((PySparkException, Py4JJavaError)):
            ask_spark(people, query)
        with pytest.raises(Refused):
            ask_limno(query, setup)
        return
    theirs, ours = ask_spark(people, query), ask_limno(query, setup)
    assert_same(ours, theirs)
    assert topic != "names" or ours.names == theirs.names
