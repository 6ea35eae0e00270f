#!/usr/bin/env python3
"""Time limno beside stock DataFusion: start-up, and TPC-H at scale 1, whose answers DuckDB checks."""

import argparse
import json
import math
import os
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
from duckdb_extensions import import_extension
from timing import Run, in_turns, print_header, print_row, short, warm


def is_same(ours: object, theirs: object) -> bool:
    # DuckDB divides decimals as doubles, and Spark to at least six places.
    if isinstance(theirs, float):
        return math.isclose(float(str(ours)), theirs, rel_tol=1e-12, abs_tol=1e-6)
    return Decimal(str(ours)) == theirs if isinstance(theirs, Decimal) else str(ours) == str(theirs)


def agree(json_lines: str, theirs: list[tuple]) -> bool:
    ours = [list(json.loads(line, parse_float=Decimal).values()) for line in json_lines.splitlines()]
    return len(ours) == len(theirs) and all(
        len(a) == len(b) and all(map(is_same, a, b)) for a, b in zip(ours, theirs, strict=True)
    )


def report(name: str, ours: float, theirs: float) -> None:
    print_row(name, f"{short(ours)} s", f"{short(theirs)} s", f"{ours / theirs:.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    parser.add_argument("--stock", type=os.path.abspath, required=True, help="limno-stock, of the same build")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    def both(ours: list[str], theirs: list[str], runs: int) -> list[Run]:
        script = [args.limno, "-q", "--format", "jsonl", "-c", ";".join(ours)]
        return in_turns([script, [args.stock, *theirs]], runs)

    print_header("Query", "limno", "DataFusion", "limno's time over DataFusion's")
    report("`SELECT 1`", *(own.seconds for own in both(["SELECT 1"], ["SELECT 1"], 201)))

    import_extension("tpch")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("LOAD tpch; SET enable_progress_bar = false")
    tables = {path.name: path for path in (args.folder.resolve() / "tpch").iterdir()}
    for name, path in tables.items():
        db.execute(f"CREATE VIEW {name} AS FROM '{path}/*.parquet'")
    warm(args.folder / "tpch")
    times, failed = [], False
    for number, query in db.execute("SELECT query_nr, query FROM tpch_queries()").fetchall():
        used = [(name, tables[name]) for name in tables.keys() & query.replace(",", " ").split()]
        ours = [f"CREATE TEMP VIEW {name} AS TABLE delta.`{path}`" for name, path in used]
        theirs = [f"CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{path}/'" for name, path in used]
        runs = both([*ours, query], [*theirs, query], args.runs)
        if not agree(runs[0].output, db.execute(query).fetchall()):
            failed = True
            print(f"TPC-H {number}: DuckDB gives another answer", file=sys.stderr)
        times.append([own.seconds for own in runs])
        report(f"TPC-H {number}", *times[-1])
    report("TPC-H, all 22", *map(sum, zip(*times, strict=True)))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
