"""Runs a seed's queries on Spark and on limno, half of them with ANSI mode off.

`LIMNO=path python -m generated.with_spark FIRST LAST` compares the queries of those seeds, fifty for each.
It prints a line of JSON for each difference, with the statements that show it.
"""

import json
import logging
import random
import struct
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field

from engines import Answer, Refused, ask_limno, run_limno, same
from local_spark import SPARK_FAILED, start_spark
from pyspark.errors import AnalysisException

from .compare import COLUMNS, TYPED, some_rows
from .spark_clauses import SparkGenerator
from .spark_edges import Edges, edge_rows
from .text import listed, spelled

QUERIES_PER_MODE = 25
TABLES = dict.fromkeys(["files", "parts", "listed", "few"], COLUMNS)
# limno stores these, so that its shortcuts apply. The rest are views, as all are in Spark.
STORED = {"files": "", "parts": " PARTITIONED BY (k)", "edges": ""}
# Spark trips on listagg beside a DISTINCT aggregate, and on the least INT as an index of element_at.
SPARK_BUGS = ("INTERNAL_ERROR", "ClassCastException", "out of bounds for length")


@dataclass
class Outcome:
    # Of the queries that were `skipped` and `compared`, and of those that `failed` or came `with_rows`.
    counts: Counter = field(default_factory=Counter)
    differences: list = field(default_factory=list)


def some_tables(rng):
    """The query that fills each table."""
    sizes = {name: rng.randint(1, 2) if name == "few" else rng.randint(3, 7) for name in TABLES}
    tables = {name: f"SELECT {TYPED} FROM ({some_rows(rng, size)})" for name, size in sizes.items()}
    return {name: spelled(rows, "spark") for name, rows in tables.items()} | {"edges": edge_rows(rng)}


def some_query(rng, is_ansi):
    generator = SparkGenerator(rng, TABLES, is_ansi)
    query = (Edges(generator) if rng.random() < 0.35 else generator).statement()
    return spelled(query.sql, "spark"), query.is_sorted


def spark_answer(spark, sql):
    """Its answer, or its error on a value. `None` if it refuses the query, or meets a bug of its own."""
    try:
        frame = spark.sql(sql)
    except SPARK_FAILED:
        return None
    try:
        rows = [list(row) for row in frame.collect()]
    except SPARK_FAILED as error:
        message = " ".join(str(error).strip().splitlines()[:2])
        is_refused = isinstance(error, AnalysisException) or any(bug in message for bug in SPARK_BUGS)
        return None if is_refused else message
    return Answer(frame.columns, [column.dataType.simpleString() for column in frame.schema], rows)


def widened(value, kind):
    """limno prints a FLOAT's shortest digits, and PySpark gives its exact value."""
    if value is None or kind not in ("float", "array<float>"):
        return value
    if kind == "float":
        return struct.unpack("f", struct.pack("f", float(value)))[0] if value != "NaN" else value
    return [widened(item, "float") for item in value]


def limno_answer(folder, setup, sql):
    """Its answer, or its error."""
    try:
        answer = ask_limno(sql, setup, ["--warehouse", folder])
    except Refused as error:
        return str(error)
    except AssertionError as crash:
        return f"internal error: {crash}"
    return Answer(answer.names, answer.types, [list(map(widened, row, answer.types)) for row in answer.rows])


def same_in_any_order(ours, theirs):
    unmatched = list(theirs)
    for row in ours:
        match = next((n for n, other in enumerate(unmatched) if same(row, other)), None)
        if match is None:
            return False
        del unmatched[match]
    return not unmatched


def agree(ours, theirs, is_sorted):
    if isinstance(theirs, str):
        return isinstance(ours, str) and not any(
            words in ours for words in ("internal error", "not supported", "syntax")
        )
    if isinstance(ours, str) or ours.types != theirs.types:
        return False
    return (same if is_sorted else same_in_any_order)(ours.rows, theirs.rows)


def shown(answer):
    return answer if isinstance(answer, str) else {"types": answer.types, "rows": answer.rows}


def compare(spark, seed):
    rng, outcome, spark = random.Random(seed), Outcome(), spark.newSession()
    tables = some_tables(rng)
    views = {name: f"CREATE TEMPORARY VIEW {name} AS {rows}" for name, rows in tables.items()}
    stored = "; ".join(f"CREATE TABLE {name}{layout} AS {tables[name]}" for name, layout in STORED.items())
    for name, rows in tables.items():
        # A view made from a frame is not parsed and analysed again for each query.
        spark.sql(rows).createTempView(name)
    with tempfile.TemporaryDirectory() as folder:
        run_limno(stored, ["--warehouse", folder])
        for is_ansi in (True, False):
            mode = f"SET spark.sql.ansi.enabled = {str(is_ansi).lower()}"
            spark.sql(mode)
            for _ in range(QUERIES_PER_MODE):
                sql, is_sorted = some_query(rng, is_ansi)
                theirs = spark_answer(spark, sql)
                if theirs is None:
                    outcome.counts["skipped"] += 1
                    continue
                setup = "; ".join([*(views[name] for name in TABLES if name not in STORED), mode])
                ours, failed = limno_answer(folder, setup, sql), isinstance(theirs, str)
                outcome.counts.update(compared=1, failed=failed, with_rows=not failed and bool(theirs.rows))
                if not agree(ours, theirs, is_sorted):
                    difference = {"seed": seed, "query": sql, "spark": shown(theirs), "limno": shown(ours)}
                    outcome.differences.append(difference | {"setup": f"{stored}; {setup}"})
    return outcome


def main(first, last):
    counts = Counter(differences=0)
    # PySpark logs each failed query as well as raising its error.
    logging.disable(logging.ERROR)
    with start_spark() as spark:
        for seed in range(first, last + 1):
            outcome = compare(spark, seed)
            counts.update(outcome.counts, differences=len(outcome.differences))
            for difference in outcome.differences:
                print(json.dumps(difference, default=str), flush=True)
    print(listed(f"{name}: {count}" for name, count in counts.items()), file=sys.stderr)
    return counts["differences"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
