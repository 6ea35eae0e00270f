"""Runs a query on limno or on Spark, and gives its answer in one comparable form."""

import base64
import datetime as dt
import json
import math
import os
import subprocess
from dataclasses import dataclass
from decimal import Decimal

import duckdb
from duckdb_extensions import import_extension
from pyspark.sql import Row


@dataclass
class Answer:
    names: list
    types: list
    rows: list


class Refused(Exception):
    pass


def run_limno(script, flags=()):
    command = [os.environ["LIMNO"], *flags, "--format", "json", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode in (0, 1) and "internal error" not in done.stderr, done.stderr
    if done.returncode:
        raise Refused(done.stderr)
    return done.stdout


def ask_limno(query, setup="", flags=()):
    printed = run_limno(f"{setup}; DESCRIBE QUERY {query}; {query}", flags)
    decoder = json.JSONDecoder(parse_float=Decimal)
    columns, end = decoder.raw_decode(printed)
    rows = [list(row.values()) for row in decoder.decode(printed[end:])]
    return Answer([c["col_name"] for c in columns], [c["data_type"] for c in columns], rows)


def ask_spark(spark, query):
    frame = spark.sql(query)
    types = [field.dataType.simpleString() for field in frame.schema]
    return Answer(frame.columns, types, [list(row) for row in frame.collect()])


def ask_duckdb(query):
    import_extension("delta")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    return [list(row) for row in db.execute(f"LOAD delta; {query}").fetchall()]


def same(ours, theirs):
    """Whether a value from limno's JSON is the value that Spark gave."""
    if ours is None or theirs is None:
        return ours is theirs
    match theirs:
        case Row():
            return same(list(ours.values()), list(theirs))
        case list():
            return len(ours) == len(theirs) and all(map(same, ours, theirs))
        case dict():
            keyed = {str(key): value for key, value in theirs.items()}
            return ours.keys() == keyed.keys() and all(same(ours[key], keyed[key]) for key in keyed)
        case float():
            both_nan = math.isnan(theirs) and ours == "NaN"
            is_float = math.isclose(float(ours), theirs, rel_tol=1e-7) and len(str(ours)) < 13
            return both_nan or is_float or math.isclose(float(ours), theirs, rel_tol=1e-14)
        case dt.datetime():
            time = dt.datetime.fromisoformat(ours)
            return (time.astimezone(dt.UTC) if time.tzinfo else time).replace(tzinfo=None) == theirs
        case dt.date():
            return ours == theirs.isoformat()
        case bytes() | bytearray():
            return base64.b64decode(ours) == theirs
    return ours == theirs


def assert_same(ours, theirs):
    assert ours.types == theirs.types, f"limno gave {ours.types}, Spark {theirs.types}"
    assert same(ours.rows, theirs.rows), f"limno gave {ours.rows}, Spark {theirs.rows}"
