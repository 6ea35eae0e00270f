#!/usr/bin/env python3
"""Time limno on tables of two sizes ten times apart, within 2 GB of memory and 1,024 open files."""

import argparse
import os
import resource
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from timing import Run, confirmed, print_header, print_row, rows_of, short, spawn, warm
from workloads import DIGEST, NEWEST, spark_sql

LOGS, FOLDERS = ("events_100k", "events_1m"), ("readings_10k", "readings")
LIMIT = ("--memory-limit", "2GB")
ROUNDS = 5
# Some virtual machines hand freed pages back to the host after 2 seconds, which makes them dearer to touch.
# With no pause, a small run would get all its memory cheaply from the run before, and a large one could not.
PAUSE = 3
HISTORIES = ("history", "history_10x")
QUERIES = [
    ("count_1m", "100,000 files", LOGS),
    ("grouped_1m", "100,000 files", LOGS),
    ("latest_day_1m", "100,000 files", LOGS),
    ("count", "1,000 commits with no checkpoint", ("commits_1k", "commits_10k")),
    ("latest_hour", "10,000 partitions", FOLDERS),
    ("partitions", "10,000 partitions", FOLDERS),
    ("scan", "20 million rows", HISTORIES),
    ("rank_1", "20 million rows", HISTORIES),
    ("last_5", "20 million rows", HISTORIES),
    ("sparse_keys", "20 million rows", HISTORIES),
]


def report(what: str, small: Run, large: Run) -> None:
    cells = [f"{short(own.seconds)} s, {own.mib:,.0f} MiB" for own in (small, large)]
    print_row(what, *cells, f"{large.seconds / small.seconds:.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda own: Path(own).resolve())
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    def run(sql: str) -> Run:
        done = spawn([args.limno, *LIMIT, "-q", "--format", "jsonl", "-c", sql])
        return Run(done.seconds, done.mib, "\n".join(sorted(done.output.splitlines())))

    def query(name: str, table: Path) -> Run:
        warm(table)
        time.sleep(PAUSE)
        return run(f"{DIGEST} delta.`{table}`" if name == "scan" else spark_sql(name, table))

    def both_sizes(name: str, tables: Sequence[str]) -> list[Run]:
        """In turns, so that a slow spell of the machine falls on both."""
        rounds = [[query(name, args.folder / own) for own in tables] for _ in range(ROUNDS)]
        return [confirmed(own) for own in zip(*rounds, strict=True)]

    def write(source: Path, definition: str, check: str) -> Run:
        """`{t}` in the definition stands for the source."""
        warm(source)
        time.sleep(PAUSE)
        definition = definition.format(t=f"delta.`{source}`")
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            written = run(f"CREATE TABLE delta.`{folder}/t` {definition}")
            return Run(written.seconds, written.mib, run(check + f"delta.`{folder}/t`").output)

    print_header("Workload, and the smaller size", "Smaller", "Ten times larger", "Growth in time")
    measured = {}
    for name, size, tables in QUERIES:
        measured[name] = both_sizes(name, tables)
        report(f"`{name}`, {size}", *measured[name])

    newest = f"AS SELECT * FROM {{t}} QUALIFY rank() OVER {NEWEST} = 1"
    latest = [write(args.folder / own, newest, DIGEST) for own in HISTORIES]
    report("Writing the latest rows as a table, 20 million rows", *latest)
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        tenth, whole = Path(folder), args.folder / "history"
        run(f"CREATE TABLE delta.`{tenth}` AS SELECT * FROM delta.`{whole}` WHERE id < 500000")
        sources = {1000: tenth, 10_000: whole}
        mixed = "PARTITIONED BY (p) AS SELECT *, id % {} AS p FROM {{t}}"
        spread = [write(own, mixed.format(count), DIGEST) for count, own in sources.items()]
        unspread = [run(f"{DIGEST} delta.`{own}`").output for own in sources.values()]
    report("Writing 2 million rows, mixed, into 1,000 partitions", *spread)

    (small,), (large,) = (rows_of(own.output) for own in latest)
    checks = {
        "the latest rows": [own.output for own in latest] == [own.output for own in measured["rank_1"]],
        "sparse keys": [own.output for own in latest] == [own.output for own in measured["sparse_keys"]],
        "the larger history": large == [10 * int(str(own)) for own in small[:4]] + small[4:],
        "the partitions": [own.output for own in spread] == unspread,
    }
    for what in [what for what, holds in checks.items() if not holds]:
        print(f"wrong answer: {what}", file=sys.stderr)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
