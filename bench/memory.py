#!/usr/bin/env python3
"""Time limno within a memory limit, beside itself with ample memory and beside DuckDB.

Exits 1 if a statement fails or two answers differ. A missed target is only reported.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from timing import MB_IN_MIB, Failed, Run, print_header, print_row, short, spawn, warm

HERE = Path(__file__).resolve().parent
DIGEST = "count(*), sum(id), sum(amount), max(s), sum(length(note)), max(day), sum(version)"
CHANGES = "SELECT id * 3 AS id, other, k, s, note, amount, day, 1000 AS version FROM t WHERE id < {changes}"
MERGE = f"""MERGE INTO delta.`{{target}}` t USING ({CHANGES}) c ON t.id = c.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
APPLY = f"APPLY CHANGES INTO delta.`{{target}}` FROM ({CHANGES}) KEYS (id) SEQUENCE BY version"
LOAD = "CREATE TABLE delta.`{target}` AS SELECT * FROM t"


def windowed(call: str) -> str:
    return f"SELECT {DIGEST}, sum(w) FROM (SELECT *, {call} AS w FROM t)"


@dataclass
class Workload:
    """It reads `t`, a table of that kind. A write's `{target}` starts as a copy of it, if it is Delta."""

    sql: str
    kind: str = "delta"


WORKLOADS = {
    "self_join": Workload(
        "SELECT count(*), sum(a.amount - b.amount * 2), max(a.s || b.note), max(b.s || a.note)"
        " FROM t a JOIN t b ON a.id = b.other"
    ),
    "partition_sum": Workload(windowed("sum(amount) OVER (PARTITION BY k)")),
    "total_sum": Workload(windowed("sum(amount) OVER ()")),
    "running_sum": Workload(windowed("sum(amount) OVER (ORDER BY other)")),
    "distinct": Workload("SELECT count(DISTINCT s) FROM t"),
    "two_distinct": Workload(
        "SELECT day, count(DISTINCT s), count(DISTINCT other) FROM t GROUP BY 1 ORDER BY 1"
    ),
    "approximate": Workload("SELECT approx_count_distinct(s), percentile_approx(amount, 0.5) FROM t"),
    "merge": Workload(MERGE),
    "apply": Workload(APPLY),
    "load_csv": Workload(LOAD, "csv"),
    "load_gzip": Workload(LOAD, "csv.gz"),
    "load_json": Workload(LOAD, "jsonl"),
}


def shown(run: Run) -> str:
    return f"{short(run.seconds)} s, {run.mib * MB_IN_MIB:,.0f} MB"


def verdict(*bounds: bool) -> str:
    return "Met" if all(bounds) else "Missed"


def agreed(name: str, first: Run, second: Run) -> None:
    if first.output != second.output:
        raise Failed(f"{name} gives {first.output[:200]!r} and {second.output[:200]!r}")


@dataclass
class Bench:
    folder: Path
    limno: str
    shrink: int
    only: list[str]

    def table(self, size: int, kind: str) -> Path:
        """It is made by another process, since a child's peak memory starts from its parent's."""
        size = max(size // self.shrink, 1)
        made = spawn([sys.executable, HERE / "memory_tables.py", self.folder, str(size), kind])
        path = Path(made.output.strip())
        warm(path)
        return path

    def run(self, sql: str, megabytes: int | None = None) -> Run:
        limit = ["--memory-limit", f"{megabytes}MB"] if megabytes else []
        return spawn([self.limno, *limit, "-q", "--format", "jsonl", "-c", sql])

    def measure(self, workload: Workload, rows: int, changes: int, megabytes: int | None) -> Run:
        source = self.table(rows, workload.kind)
        reader = {"delta": "delta", "jsonl": "json"}.get(workload.kind, "csv")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            target, writes = Path(folder, "target"), "{target}" in workload.sql
            if writes and reader == "delta":
                shutil.copytree(source, target, copy_function=os.link)
            sql = workload.sql.format(target=target, changes=changes // self.shrink)
            timed = self.run(f"CREATE TEMP VIEW t AS SELECT * FROM {reader}.`{source}`; {sql}", megabytes)
            if writes:
                return replace(timed, output=self.run(f"SELECT {DIGEST} FROM delta.`{target}`").output)
            return timed

    def limited(self) -> None:
        print_header("Workload", "Ample memory", "512 MB", "Time ratio", "Under 700 MB and 3 times")
        for name in [name for name in WORKLOADS if name in self.only] or WORKLOADS:
            ample, tight = (self.measure(WORKLOADS[name], 40_000_000, 40_000_000, mb) for mb in (None, 512))
            agreed(name, ample, tight)
            ratio = tight.seconds / ample.seconds
            met = verdict(tight.mib * MB_IN_MIB < 700, ratio <= 3)
            print_row(f"`{name}`", shown(ample), shown(tight), f"{ratio:.1f}", met)

    def changes(self) -> None:
        print_header("Changes", "MERGE", "APPLY CHANGES")
        runs = [self.measure(WORKLOADS[name], 100_000_000, 50_000_000, 1024) for name in ("merge", "apply")]
        agreed("the changed table", *runs)
        print_row("50 million into 100 million rows, with 1 GB", *map(shown, runs))

    def duckdb(self, *arguments: str | Path) -> Run:
        done = spawn([sys.executable, HERE / "memory_duckdb.py", *arguments])
        seconds, _, output = done.output.partition("\n")
        return replace(done, seconds=float(seconds), output=output)

    def csv(self) -> None:
        print_header("A CSV file of 4 GB, with no limit set", "limno", "DuckDB", "Under 400 MB, and as fast")
        path, rows = self.table(40_000_000, "csv"), 40_000_000
        ours = self.measure(WORKLOADS["load_csv"], rows, 0, None)
        theirs = self.duckdb("sql", f"COPY (FROM '{path}') TO 'copy.parquet'")
        met = verdict(ours.mib * MB_IN_MIB < 400, ours.seconds <= theirs.seconds)
        print_row("Load it", shown(ours), shown(theirs), met)
        ours = self.run(f"SELECT * FROM csv.`{path}` LIMIT 2")
        print_row("`LIMIT 2`", shown(ours), shown(self.duckdb("sql", f"FROM '{path}' LIMIT 2")), "–")

    def tpch(self) -> None:
        print_header("TPC-H at scale 10, with 1 GB", "limno", "DuckDB", "limno's time over DuckDB's")
        folder, pairs = self.table(10, "tpch"), []
        queries = self.duckdb("queries").output.split(";")[:22]
        for number, query in enumerate(queries, 1):
            used = [path for path in folder.iterdir() if path.name in query.replace(",", " ").split()]
            views = [f"CREATE TEMP VIEW {path.name} AS TABLE delta.`{path}`" for path in used]
            ours = self.run(";".join([*views, query]), 1024)
            with tempfile.NamedTemporaryFile("w") as answer:
                print(ours.output, end="", file=answer, flush=True)
                pairs.append((ours, self.duckdb("tpch", query, folder, answer.name)))
            report_pair(f"Query {number}", *pairs[-1])
        totals = [
            Run(sum(r.seconds for r in runs), max(r.mib for r in runs), "")
            for runs in zip(*pairs, strict=True)
        ]
        report_pair("All 22", *totals)


def report_pair(name: str, ours: Run, theirs: Run) -> None:
    print_row(name, shown(ours), shown(theirs), f"{ours.seconds / theirs.seconds:.2f}")


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (Bench.limited, Bench.changes, Bench.csv, Bench.tpch)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=[], help="of the part `limited`")
    parser.add_argument("--shrink", type=int, default=1, help="divides every size, but no limit")
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    status = 0
    for part in args.parts:
        try:
            PARTS[part](Bench(args.folder, args.limno, args.shrink, args.only))
        except Failed as why:
            print(f"{part}: {why}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
