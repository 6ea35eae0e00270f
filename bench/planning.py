#!/usr/bin/env python3
"""Time limno on large statements, and on ones a tenth as large. It needs no tables and no packages.

The statements read only a few rows, so nearly all of their time is planning. Exits 1 if one fails
or gives a wrong answer. A missed target is only reported, since the targets are for a release build.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from timing import MB_IN_MIB, Failed, Run, confirmed, print_header, print_row, rows_of, short, spawn

ROWS = 10
IDS = f"SELECT id FROM range({ROWS})"
ID_SUM = sum(range(ROWS))


@dataclass
class Case:
    """Only the statement is timed. Before it, the Delta table `t` is made from the `source` query."""

    statement: str
    answer: list[int]
    source: str = IDS
    # The query that gives the answer, if the statement does not.
    check: str | None = None


def insert_values(count: int) -> Case:
    rows = (
        f"({n}, 'name {n}', {n}.25, DATE '2024-06-{n % 28 + 1:02}', {'true' if n % 2 else 'NULL'})"
        for n in range(count)
    )
    return Case(
        f"INSERT INTO t VALUES {', '.join(rows)}",
        [sum(range(count)), count, 4 * sum(range(count)) + count, min(count, 28), count // 2],
        source="SELECT id, '' AS name, CAST(0 AS DECIMAL(12, 2)) AS amount, current_date() AS day,"
        " true AS paid FROM range(0)",
        check="SELECT sum(id), count(DISTINCT name), CAST(4 * sum(amount) AS BIGINT), count(DISTINCT day),"
        " count(paid) FROM t",
    )


def wide_aggregates(count: int) -> Case:
    columns = ", ".join(f"id + {n} AS c{n}" for n in range(count))
    calls = ", ".join(f"min(c{n}), max(c{n}), count(c{n})" for n in range(count))
    answer = [value for n in range(count) for value in (n, n + ROWS - 1, ROWS)]
    return Case(f"SELECT {calls} FROM t", answer, source=f"SELECT {columns} FROM range({ROWS})")


def unions(count: int) -> Case:
    union = " UNION ALL ".join(f"SELECT id + {n} AS total FROM t" for n in range(count))
    return Case(f"SELECT sum(total) FROM ({union})", [count * ID_SUM + ROWS * sum(range(count))])


def chained_ctes(count: int) -> Case:
    steps = ["s0 AS (SELECT id, id AS total FROM t)"]
    steps += [f"s{n} AS (SELECT id, total + id AS total FROM s{n - 1})" for n in range(1, count)]
    return Case(f"WITH {', '.join(steps)} SELECT sum(total) FROM s{count - 1}", [count * ID_SUM])


def joins(count: int) -> Case:
    chain = " ".join(f"JOIN t t{n + 1} ON t{n + 1}.id = t{n}.id" for n in range(count))
    return Case(f"SELECT count(*), sum(t{count}.id) FROM t t0 {chain}", [ROWS, ID_SUM])


def conditional_sums(count: int) -> Case:
    sums = ", ".join(f"sum(CASE WHEN id < {n} THEN id ELSE 0 END) AS s{n}" for n in range(count))
    return Case(f"SELECT {sums} FROM t", [sum(range(min(n, ROWS))) for n in range(count)])


@dataclass
class Target:
    """Bounds on the larger statement."""

    growth: int | None = None
    seconds: int | None = None
    mb: int | None = None

    def verdict(self, large: Run, growth: float) -> str:
        bounds = {}
        if self.growth:
            bounds[f"growth at most {self.growth}"] = growth <= self.growth
        if self.seconds:
            bounds[f"under {self.seconds} s"] = large.cpu_seconds < self.seconds
        if self.mb:
            bounds[f"under {self.mb} MB"] = large.mib * MB_IN_MIB < self.mb
        return f"{'Met' if all(bounds.values()) else 'Missed'}: {', '.join(bounds)}"


@dataclass
class Workload:
    case: Callable[[int], Case]
    smaller_size: int
    unit: str
    target: Target


CHAIN_TARGET = Target(growth=20, mb=500)
WORKLOADS = {
    "values": Workload(insert_values, 5000, "rows of INSERT … VALUES", Target(seconds=1, mb=200)),
    "columns": Workload(wide_aggregates, 100, "columns with min, max and count", Target(growth=15)),
    "unions": Workload(unions, 200, "queries in a UNION ALL", CHAIN_TARGET),
    "ctes": Workload(chained_ctes, 200, "chained CTEs", CHAIN_TARGET),
    "joins": Workload(joins, 20, "joins", CHAIN_TARGET),
    "sums": Workload(conditional_sums, 200, "of `sum(CASE …)`", CHAIN_TARGET),
}


def measure(case: Case, args: argparse.Namespace) -> Run:
    with tempfile.TemporaryDirectory() as folder:

        def run(sql: str) -> Run:
            # From a file, since an argument may have only 128 KiB.
            script = Path(folder, "script.sql")
            script.write_text(sql)
            command = [args.limno, "-q", "--warehouse", f"{folder}/warehouse", "--format", "jsonl"]
            return spawn([*command, "-f", script], args.limit)

        run(f"CREATE TABLE t AS {case.source}")
        time.sleep(args.pause)
        timed = run(case.statement)
        if case.check:
            timed = replace(timed, output=run(case.check).output)
    if rows_of(timed.output) != [case.answer]:
        raise Failed(f"wrong answer: {timed.output[:200].strip()}")
    return timed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=3, help="of each size")
    parser.add_argument("--shrink", type=int, default=1, help="divides every size, and leaves targets out")
    parser.add_argument("--pause", type=float, default=0, help="seconds before each run")
    parser.add_argument("--limit", type=float, default=300, help="seconds for one run")
    args = parser.parse_args()

    headings = ["Smaller", "Ten times larger", "Growth in CPU time", "Target"]
    print_header("Statement, and the smaller size", *headings)
    failed = False
    for name in args.only:
        workload = WORKLOADS[name]
        size = max(workload.smaller_size // args.shrink, 1)
        label, cases = f"`{name}`, {size:,} {workload.unit}", [workload.case(size), workload.case(10 * size)]
        try:
            # In turns, so that a slow spell of the machine falls on both.
            rounds = [[measure(case, args) for case in cases] for _ in range(args.runs)]
        except Failed as why:
            failed = True
            print(f"{name}: {why}", file=sys.stderr)
            print_row(label, "–", "–", "–", "Fails")
            continue
        small, large = (confirmed(runs) for runs in zip(*rounds, strict=True))
        growth = large.cpu_seconds / small.cpu_seconds
        cells = [f"{short(run.cpu_seconds)} s, {run.mib:,.0f} MiB" for run in (small, large)]
        verdict = workload.target.verdict(large, growth) if args.shrink == 1 else "–"
        print_row(label, *cells, f"{growth:.1f}", verdict)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
