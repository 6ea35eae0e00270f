#!/usr/bin/env python3
"""Time diff and the refresh of views, after a day's 1% is appended to the history table.

Exits 1 if a statement fails or two answers differ. A missed target is only reported.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import Failed, Run, print_header, print_row, rows_of, short, spawn, summary, warm
from workloads import DIGEST, NEWEST

HERE = Path(__file__).resolve().parent
# Changes to 200,000 of the keys, on the day after the last.
DAY = """INSERT INTO {t} SELECT pmod(xxhash64(id), 5000000), 'Customer ' || pmod(xxhash64(id, 1), 1000000000),
    'user' || pmod(xxhash64(id, 2), 1000000000000) || '@example.com', 'City ' || pmod(xxhash64(id, 3), 5000),
    date_add('1950-01-01', int(id % 20000)), pmod(xxhash64(id, 4), 10000000),
    timestamp_micros(unix_micros(TIMESTAMP '2024-02-01 00:00:00Z') + id * 400000) FROM range(200000)"""
GROUPED = """SELECT city, count(*) AS changes, sum(balance) AS total, avg(balance) AS mean,
    min(born) AS oldest, max(updated_at) AS last_change FROM {t} GROUP BY city"""
LATEST = f"SELECT * FROM {{t}} QUALIFY row_number() OVER {NEWEST} = 1"
VECTORS = "TBLPROPERTIES (delta.enableDeletionVectors = true)"
# Each view's clauses and query, and a query that digests its rows.
VIEWS = {
    "Totals by city": ("", GROUPED, "SELECT count(*), bit_xor(xxhash64(*)) FROM "),
    "Each key's latest row, with deletion vectors": (VECTORS, LATEST, DIGEST),
    "Each key's latest row, without": ("", LATEST, DIGEST),
}


def shown(run: Run) -> str:
    return f"{short(run.seconds)} s, {run.mib:,.0f} MiB"


def linked(table: Path, copy: Path) -> str:
    shutil.copytree(table, copy, copy_function=os.link)
    return f"delta.`{copy}`"


def measure(limno: str, history: Path, scratch: Path, runs: int) -> None:
    def run(sql: str) -> Run:
        return spawn([limno, "-q", "--format", "jsonl", "-c", sql])

    source = scratch / "history"
    t = linked(history, source)
    warm(source)
    [[before]] = rows_of(run(f"SELECT max(version) FROM history({t})").output)
    for number, (clauses, query, _) in enumerate(VIEWS.values()):
        run(f"CREATE MATERIALIZED VIEW delta.`{scratch / str(number)}` {clauses} AS {query.format(t=t)}")
    run(DAY.format(t=t))

    print_header("Work", "limno", "Beside", "Its time", "Ratio")
    ours = summary([run(f"{DIGEST}diff({t}, {before})") for _ in range(runs)])
    theirs = spawn([sys.executable, HERE / "increments_duckdb.py", source, str(before), ours.output])
    theirs.seconds = float(theirs.output)
    ratio = f"**{short(theirs.seconds / ours.seconds)}×**"
    print_row("`diff`", shown(ours), "DuckDB's EXCEPT ALL", shown(theirs), ratio)

    for number, (name, (_, _, digest)) in enumerate(VIEWS.items()):
        times: dict[str, list[Run]] = {"": [], "FULL": []}
        answers = set()
        for _ in range(runs):
            for how, own in times.items():
                view = linked(scratch / str(number), scratch / "view")
                own.append(run(f"REFRESH MATERIALIZED VIEW {view} {how}"))
                answers.add(run(digest + view).output)
                shutil.rmtree(scratch / "view")
        refresh, rebuild = map(summary, times.values())
        if len(answers) > 1 or "incremental" not in refresh.output:
            raise Failed(f"{name} gives {answers}, by {refresh.output}")
        ratio = f"**{short(rebuild.seconds / refresh.seconds)}×**"
        print_row(name, shown(refresh), "REFRESH … FULL", shown(rebuild), ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="with make_data.py's history")
    parser.add_argument("--limno", type=os.path.abspath, required=True)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        try:
            measure(args.limno, args.folder / "history", Path(scratch), args.runs)
        except Failed as why:
            sys.exit(str(why))


if __name__ == "__main__":
    main()
