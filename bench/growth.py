#!/usr/bin/env python3
"""Time limno on tables of two sizes ten times apart, within 2 GB of memory and 1,024 open files."""

import argparse
import functools
import os
import resource
import sys
import tempfile
from pathlib import Path

from timing import Run, print_header, print_row, repeated, rows_of, short, spawn, warm
from workloads import DIGEST, NEWEST, spark_sql

LOGS, FOLDERS = ("events_100k", "events_1m"), ("readings_10k", "readings")
HISTORIES = ("history", "history_200m")
QUERIES = [
    ("count_1m", "100,000 files", LOGS),
    ("grouped_1m", "100,000 files", LOGS),
    ("latest_day_1m", "100,000 files", LOGS),
    ("count", "1,000 commits with no checkpoint", ("commits_1k", "commits_10k")),
    ("latest_hour", "10,000 partitions", FOLDERS),
    ("partitions", "10,000 partitions", FOLDERS),
    ("rank_1", "20 million rows", HISTORIES),
]


def tenfold(limno: str, small: Path, large: Path) -> None:
    """Each key becomes ten, which have its changes on the same days."""
    done = large.with_suffix(".done")
    rows = f"SELECT id + 5000000 * copy AS id, h.* EXCEPT (id) FROM delta.`{small}` h, range(10) r (copy)"
    script = [f"CREATE OR REPLACE TABLE delta.`{large}` AS {rows} WHERE false"]
    for day in range(1, 32):
        start = f"TIMESTAMP '2024-01-{day:02} 00:00:00Z'"
        during = f"updated_at >= {start} AND updated_at < {start} + INTERVAL 1 DAY"
        script.append(f"INSERT INTO delta.`{large}` {rows} WHERE {during}")
    if not done.exists():
        spawn([limno, "-c", ";".join(script)])
        done.touch()


def report(what: str, small: Run, large: Run) -> None:
    cells = [f"{short(own.seconds)} s, {own.mib:,.0f} MiB" for own in (small, large)]
    print_row(what, *cells, f"{large.seconds / small.seconds:.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda own: Path(own).resolve())
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    args = parser.parse_args()
    tenfold(args.limno, *(args.folder / own for own in HISTORIES))
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    def run(sql: str) -> Run:
        done = spawn([args.limno, "--memory-limit", "2GB", "-q", "--format", "jsonl", "-c", sql])
        return Run(done.seconds, done.mib, "\n".join(sorted(done.output.splitlines())))

    def query(name: str, table: Path) -> Run:
        warm(table)
        return repeated(functools.partial(run, spark_sql(name, table)), 7)

    def write(source: Path, definition: str, check: str) -> Run:
        """`{t}` in the definition stands for the source."""
        warm(source)
        definition = definition.format(t=f"delta.`{source}`")
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            written = run(f"CREATE TABLE delta.`{folder}/t` {definition}")
            return Run(written.seconds, written.mib, run(check + f"delta.`{folder}/t`").output)

    print_header("Workload, and the smaller size", "Smaller", "Ten times larger", "Growth in time")
    measured = {}
    for name, size, tables in QUERIES:
        measured[name] = [query(name, args.folder / own) for own in tables]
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
        "the larger history": large == [10 * int(str(own)) for own in small[:4]] + small[4:],
        "the partitions": [own.output for own in spread] == unspread,
    }
    for what in [what for what, holds in checks.items() if not holds]:
        print(f"wrong answer: {what}", file=sys.stderr)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
