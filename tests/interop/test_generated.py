"""Random whole queries give DuckDB's answers, with the optional rules on and off, and Spark's,
with ANSI mode on and off."""

import random

import pytest
from generated import with_spark
from generated.compare import Case, Difference, compare, some_tables
from generated.referees import PLAIN_DUCKDB, SPARK, settle
from generated.text import either


@pytest.mark.parametrize(
    ("seed", "memory_limit", "count"), [(0, None, 100), (1, None, 100), (2, "4MB", 80), (3, "1KB", 80)]
)
def test_generated_queries(seed, memory_limit, count):
    outcome = compare(seed, memory_limit, count)
    assert [difference.shown() for difference in outcome.differences] == []
    assert outcome.with_rows > outcome.compared / 2


@pytest.mark.parametrize(
    ("query", "on", "off", "referee"),
    [
        ("SELECT 1", 1, 1, SPARK),
        ("SELECT 1", 1, 2, None),
        (either("SELECT 2", "SELECT 1"), 1, 1, None),
        (either("SELECT unknown", "SELECT 1"), 1, 1, PLAIN_DUCKDB),
        (either("SELECT unknown", "SELECT 2"), 1, 1, None),
        ("SELECT unknown", 1, 1, None),
    ],
)
def test_only_limnos_own_rows_settle_a_difference(spark, query, on, off, referee):
    case, answers = Case(query, query, [], False), {"duckdb": [], "on": [(on,)], "off": [(off,)]}
    assert settle(spark, Difference(0, some_tables(random.Random(0)), case, answers)) == referee


@pytest.mark.parametrize("seed", range(3))
def test_generated_queries_on_spark(spark, seed):
    outcome = with_spark.compare(spark, seed)
    assert outcome.differences == []
    assert outcome.counts["skipped"] < outcome.counts["compared"] / 4
    assert outcome.counts["with_rows"] > outcome.counts["compared"] / 2
