#!/usr/bin/env python3
"""Time limno beside its peers on the tables from make_data.py, and compare their answers.

Each run is a new process. A peer is timed from opening the table to its last row, after
its imports and start-up; limno is timed as a whole process. Exits 1 if limno fails, or if no peer
confirms its answer, or as many give another. The engines `no_top_n` and `in_256mb` are limno with
other flags, and `apply` is limno doing a merge workload with APPLY CHANGES.
"""

import argparse
import functools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import chart
from timing import Failed, Run, confirmed, print_header, print_row, repeated, rows_of, short, spawn, warm
from workloads import WORKLOADS, spark_sql

PEERS_SCRIPT = Path(__file__).resolve().with_name("peers.py")
PEERS = {"duckdb": "DuckDB", "delta_rs": "delta-rs", "polars": "Polars", "sail": "Sail", "spark": "Spark"}
PATIENCE = 5
# limno with other flags. Its ratio to each shows what a rule gains, or what a limit costs.
VARIANTS = {
    "apply": [],
    "limno": [],
    "no_top_n": ["--set", "limno.shortcuts.top_n=false"],
    "in_256mb": ["--memory-limit", "256MB"],
}


def scratch_copy(name: str, path: Path, folder: Path) -> Path:
    copy = shutil.copytree(path, folder / path.name)
    shutil.copy(path.parent / "increment.parquet", folder)
    if name == "merge_dv":
        log = copy / "_delta_log"
        first = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
        metadata = next(a["metaData"] for a in first if "metaData" in a)
        metadata["configuration"] = {"delta.enableDeletionVectors": "true"}
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7,
                    "readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}  # fmt: skip
        commit = log / f"{len(list(log.glob('*.json'))):020}.json"
        commit.write_text(f'{json.dumps({"protocol": protocol})}\n{json.dumps({"metaData": metadata})}\n')
    os.sync()  # or an engine that syncs its own files would wait for the copy
    return copy


def ask_peer(engine: str, name: str, path: Path, args: argparse.Namespace) -> tuple[Run, list]:
    python = args.spark_python if engine == "spark" else sys.executable
    run = spawn([python, PEERS_SCRIPT, engine, name, path], args.limit)
    seconds, children_mib, rows = json.loads(run.output.splitlines()[-1])
    return Run(seconds, run.mib + children_mib, ""), rows


def measure(engine: str, name: str, args: argparse.Namespace) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = args.folder.resolve() / WORKLOADS[name][0]
        if name.startswith("merge"):
            path = scratch_copy(name, path, Path(folder))
        if engine in VARIANTS:
            sql = spark_sql(name, path, engine)
            run = spawn([args.limno, *VARIANTS[engine], "--format", "jsonl", "-c", sql], args.limit)
            rows = rows_of(run.output)
        else:
            run, rows = ask_peer(engine, name, path, args)
        if name.startswith("merge"):  # the answer is the table, as another reader sees it
            rows = ask_peer("duckdb", "digest", path, args)[1]
        return Run(run.seconds, run.mib, str(sorted([str(value) for value in row] for row in rows)))


def cell(theirs: Run | str, ours: Run) -> str:
    if isinstance(theirs, str):
        return theirs
    ratio = f"**{short(theirs.seconds / ours.seconds)}×**" if theirs.output == ours.output else "other answer"
    return f"{ratio} {short(theirs.seconds)} s, {theirs.mib:,.0f} MiB"


def attempt(engine: str, name: str, args: argparse.Namespace) -> Run | str:
    try:
        return confirmed(repeated(functools.partial(measure, engine, name, args), args.runs, PATIENCE))
    except Failed as why:
        if str(why) == "no such operation":
            return "–"
        print(f"{name} on {engine}: {why}", file=sys.stderr)
        return str(why) if str(why).startswith("over ") else "fails"


def compare(name: str, engines: list[str], args: argparse.Namespace) -> tuple[Run, dict[str, Run | str]]:
    """limno has a turn before each engine. All at once, its quick runs could fall in one slow spell."""
    ours, others = [], {}
    for engine in engines:
        warm(args.folder / WORKLOADS[name][0])
        ours += repeated(functools.partial(measure, "limno", name, args), args.runs, PATIENCE / len(engines))
        others[PEERS.get(engine, engine)] = attempt(engine, name, args)
    return confirmed(ours), others


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limno", type=os.path.abspath, required=True, help="a release build")
    parser.add_argument("--spark-python", type=os.path.abspath, help="one with pyspark; also set DELTA_JARS")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--engines", help=f"default: {','.join(PEERS)}")
    parser.add_argument("--runs", type=int, default=21, help="in one turn, at most")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one run")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    args = parser.parse_args()
    usual = [own for own in PEERS if own != "spark" or args.spark_python]
    engines = args.engines.split(",") if args.engines else usual
    print_header("Workload", "limno", *(PEERS.get(own, own) for own in engines))
    ratios: dict[str, dict[str, float]] = {}
    failed = False
    for name in args.only.split(","):
        try:
            ours, others = compare(name, engines, args)
        except Failed as why:
            sys.exit(f"{name} on limno: {why}")
        cells = [cell(own, ours) for own in others.values()]
        print_row(f"`{name}`", f"{short(ours.seconds)} s, {ours.mib:,.0f} MiB", *cells)
        answered = {engine: run for engine, run in others.items() if isinstance(run, Run)}
        agreed = {engine: run for engine, run in answered.items() if run.output == ours.output}
        ratios[name] = {engine: run.seconds / ours.seconds for engine, run in agreed.items()}
        if len(agreed) < len(answered):
            print(f"{name}: limno gave {ours.output}, and the others {answered}", file=sys.stderr)
        failed |= 2 * len(agreed) <= len(answered)
    if args.chart:
        args.chart.write_text(chart.draw(ratios))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
