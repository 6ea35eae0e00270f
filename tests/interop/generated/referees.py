"""Settles the queries on which limno's modes agree, and DuckDB gives other rows.

Spark decides. Only if it refuses the query is DuckDB asked again, with its optimizer off.
"""

import duckdb
from local_spark import SPARK_FAILED

from .compare import comparable, start_duckdb
from .text import spelled

SPARK, PLAIN_DUCKDB = "Spark", "DuckDB without its optimizer"


def ask_spark(spark, difference):
    spark = spark.newSession()
    for name, rows in difference.tables.as_queries().items():
        spark.sql(spelled(rows, "spark")).createTempView(name)
    try:
        return list(map(tuple, spark.sql(spelled(difference.case.query, "spark 4.1")).collect()))
    except SPARK_FAILED:
        return None


def ask_plain_duckdb(difference):
    db = start_duckdb(difference.tables)
    try:
        return db.execute(f"PRAGMA disable_optimizer; {spelled(difference.case.query, 'duckdb')}").fetchall()
    except duckdb.Error:
        return None


def settle(spark, difference):
    """The referee that gives limno's rows, or `None`. What it was told is added to the difference."""
    if not difference.is_disputed():
        return None
    referee, rows = SPARK, ask_spark(spark, difference)
    if rows is None:
        difference.answers[SPARK] = "refused"
        referee, rows = PLAIN_DUCKDB, ask_plain_duckdb(difference)
    answer = "refused" if rows is None else comparable(rows, difference.case.is_sorted)
    difference.answers[referee] = answer
    return referee if answer == difference.answers["on"] else None
