#!/usr/bin/env python3
"""Time limno beside its peers on the tables from make_data.py, and compare their answers.

compare.py DIR [--limno PATH] [--only WORKLOAD,...] [--engines ENGINE,...] [--runs N]

Each run is a new process. A peer is timed from opening the table to its last row, after
its imports and start-up; limno is timed as a whole process. Exits 1 if answers differ,
or if no peer confirmed limno's. The engines `no_top_n` and `in_256mb` are limno with other flags,
and `apply` is limno doing a merge workload with APPLY CHANGES.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

Rows = Sequence[Sequence[object]]
DIGEST = (
    "SELECT count(*) AS n, sum(balance) AS b, sum(length(name)) AS l, sum(length(email)) AS e,"
    " max(city) AS c, max(born) AS d FROM "
)
PLACE = "country = 'BR' AND state = 'S07' AND city = 'C036' AND day = DATE '2024-06-01'"
NEWEST = "(PARTITION BY id ORDER BY updated_at DESC)"
MEASURES = [f"m{n}" for n in range(93)]
# limno with other flags. Its ratio to each shows what a rule gains, or what a limit costs.
VARIANTS = {
    "apply": [],
    "limno": [],
    "no_top_n": ["--set", "limno.shortcuts.top_n=false"],
    "in_256mb": ["--memory-limit", "256MB"],
}


def ranked(function: str, keep: str, where: str = "", key: str = "id") -> str:
    window = NEWEST.replace("BY id", f"BY {key}")
    return f"{DIGEST}(SELECT *, {function}() OVER {window} AS r FROM {{t}} {where}) x WHERE r {keep}"


WORKLOADS: dict[str, tuple[str, str]] = {
    "count": ("events", "SELECT count(*) AS n FROM {t}"),
    "count_1m": ("events_1m", "SELECT count(*) AS n FROM {t}"),
    "grouped_1m": ("events_1m", "SELECT country, count(*) AS n, count(coupon) AS c, max(amount) AS m"
                   " FROM {t} WHERE day >= DATE '2026-09-17' GROUP BY country"),
    "latest_day_1m": ("events_1m", "SELECT count(*) AS n, sum(amount) AS s FROM {t} WHERE country = 'BR'"
                      " AND day = (SELECT max(day) FROM {t} WHERE country = 'BR')"),
    "range_count": ("history", "SELECT count(*) AS n FROM {t} WHERE updated_at >="
                    " CAST('2024-01-03 12:00:00+00:00' AS {ts})"),
    "latest_hour": ("readings", f"SELECT count(*) AS n, sum(value) AS s FROM {{t}} WHERE {PLACE}"
                    f" AND hour = (SELECT max(hour) FROM {{t}} WHERE {PLACE})"),
    "partitions": ("readings", "SELECT count(*) AS n FROM"
                   " (SELECT DISTINCT country, state, city, day, hour FROM {t}) x"),
    "rank_1": ("history", ranked("rank", "= 1")),
    "row_number_1": ("history", ranked("row_number", "= 1")),
    "last_5": ("history", ranked("row_number", "<= 5")),
    "as_of": ("history", ranked("rank", "= 1",
                                "WHERE updated_at < CAST('2024-01-16 00:00:00+00:00' AS {ts})")),
    "join_max": ("history", DIGEST + "(SELECT a.* FROM {t} a JOIN (SELECT id, max(updated_at) AS m"
                 " FROM {t} GROUP BY id) s ON a.id = s.id AND a.updated_at = s.m) x"),
    "uuid_key": ("history_keys", ranked("rank", "= 1", key="uuid")),
    "two_keys": ("history_keys", ranked("rank", "= 1", key="region, number")),
    "wide": ("history_wide", ranked("rank", "= 1").replace(
        " FROM ", "".join(f", sum({m}) AS {m}" for m in MEASURES) + " FROM ", 1)),
    "few_keys": ("history", ranked("rank", "= 1", key="id % 10")),
    "distinct_keys": ("history", ranked("rank", "= 1", key="email")),
    "merge": ("customers", "MERGE INTO {t} AS t USING (SELECT id, name, email, city, born, balance,"
              f" updated_at FROM (SELECT *, row_number() OVER {NEWEST} AS r FROM {{s}}) x WHERE r = 1)"
              " AS s ON t.id = s.id WHEN MATCHED AND s.updated_at > t.updated_at THEN UPDATE SET *"
              " WHEN NOT MATCHED THEN INSERT *"),
}  # fmt: skip
WORKLOADS["merge_dv"] = WORKLOADS["merge"]  # the same, on a table with deletion vectors enabled


APPLY = "APPLY CHANGES INTO {t} FROM {s} KEYS (id) SEQUENCE BY updated_at"


def spark_sql(name: str, path: Path, engine: str = "") -> str:
    kind = "parquet" if path.name == "readings" else "delta"
    source = f"parquet.`{path.parent / 'increment.parquet'}`"
    text = APPLY if engine == "apply" and name.startswith("merge") else WORKLOADS[name][1]
    return text.format(t=f"{kind}.`{path}`", s=source, ts="TIMESTAMP")


# Each peer does its imports and start-up, then returns the job to be timed.


def duckdb(name: str, path: Path) -> Callable[[], Rows]:
    import duckdb
    from duckdb_extensions import import_extension

    if name.startswith("merge"):
        raise NotImplementedError
    import_extension("delta")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("LOAD delta; SET enable_progress_bar = false")
    if path.name == "readings":
        table = f"read_parquet('{path}/*/*/*/*/*/*.parquet', hive_partitioning = true)"
    else:
        table = f"delta_scan('{path}')"
    return lambda: db.execute(WORKLOADS[name][1].format(t=table, ts="TIMESTAMPTZ")).fetchall()


def delta_rs(name: str, path: Path) -> Callable[[], Rows]:
    import polars as pl
    import pyarrow as pa
    from deltalake import DeltaTable, QueryBuilder

    if path.name == "readings":
        raise NotImplementedError

    def query(sql: str) -> Rows:
        result = QueryBuilder().register("t", DeltaTable(path)).execute(sql)
        return [list(row.values()) for row in pa.table(result.read_all()).to_pylist()]

    def merge() -> Rows:
        source = pl.read_parquet(path.parent / "increment.parquet")
        newest = source.sort("updated_at").unique("id", keep="last").to_arrow()
        job = DeltaTable(path).merge(newest, "t.id = s.id", source_alias="s", target_alias="t")
        job = job.when_matched_update_all("s.updated_at > t.updated_at")
        job.when_not_matched_insert_all().execute()
        return []

    if name.startswith("merge"):
        return merge
    return lambda: query(WORKLOADS[name][1].format(t="t", ts="TIMESTAMP"))


def polars(name: str, path: Path) -> Callable[[], Rows]:
    import datetime as dt

    import deltalake  # noqa: F401
    import polars as pl

    if name.startswith("merge"):
        raise NotImplementedError
    c, at = pl.col, pl.col("updated_at")

    def digest(frame: pl.LazyFrame) -> pl.LazyFrame:
        more = [c(MEASURES).sum()] if name == "wide" else []
        lengths = [c(n).str.len_chars().cast(pl.Int64).sum() for n in ("name", "email")]
        return frame.select(pl.len(), c("balance").sum(), *lengths, c("city", "born").max(), *more)

    def newest(frame: pl.LazyFrame, *key: str | pl.Expr) -> pl.LazyFrame:
        return digest(frame.filter(at == at.max().over(key or "id")))

    def latest(frame: pl.LazyFrame, key: str, value: str) -> pl.LazyFrame:
        top = frame.select(c(key).max()).collect().item()
        return frame.filter(c(key) == top).select(pl.len(), c(value).cast(pl.Int64).sum())

    place = {"country": "BR", "state": "S07", "city": "C036", "day": dt.date(2024, 6, 1)}
    plans: dict[str, Callable[[pl.LazyFrame], pl.LazyFrame]] = {
        "count": lambda t: t.select(pl.len()),
        "count_1m": lambda t: t.select(pl.len()),
        "grouped_1m": lambda t: t.filter(c("day") >= dt.date(2026, 9, 17)).group_by("country")
        .agg(pl.len(), c("coupon").count(), c("amount").max()),
        "latest_day_1m": lambda t: latest(t.filter(country="BR"), "day", "amount"),
        "range_count": lambda t: t.filter(at >= dt.datetime(2024, 1, 3, 12, tzinfo=dt.UTC))
        .select(pl.len()),
        "latest_hour": lambda t: latest(t.filter(**place), "hour", "value"),
        "partitions": lambda t: t.select(*place, "hour").unique().select(pl.len()),
        "rank_1": newest,
        "row_number_1": newest,
        "uuid_key": lambda t: newest(t, "uuid"),
        "two_keys": lambda t: newest(t, "region", "number"),
        "wide": newest,
        "few_keys": lambda t: newest(t, c("id") % 10),
        "distinct_keys": lambda t: newest(t, "email"),
        "last_5": lambda t: digest(t.filter(at.rank("ordinal", descending=True).over("id") <= 5)),
        "as_of": lambda t: newest(t.filter(at < dt.datetime(2024, 1, 16, tzinfo=dt.UTC))),
        "join_max": lambda t: digest(t.join(t.group_by("id").agg(at.max()), on=["id", "updated_at"])),
    }  # fmt: skip
    scan = pl.scan_parquet if path.name == "readings" else pl.scan_delta
    return lambda: plans[name](scan(str(path))).collect().rows()


def sail(name: str, path: Path) -> Callable[[], Rows]:
    from pysail.spark import SparkConnectServer
    from pyspark.sql import SparkSession

    server = SparkConnectServer(ip="127.0.0.1")
    server.start()
    spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
    spark.sql("SELECT 1").collect()

    def run(_alive: object = server) -> Rows:
        return spark.sql(spark_sql(name, path)).collect()

    return run


def spark(name: str, path: Path) -> Callable[[], Rows]:
    """Delta tables need DELTA_JARS, a comma-separated list of the delta-spark jars."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[*]").config(map={
        "spark.driver.memory": "12g", "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": "8",
        "spark.databricks.delta.snapshotPartitions": "2",
    })  # fmt: skip
    if jars := os.environ.get("DELTA_JARS"):
        builder = builder.config(map={
            "spark.jars": jars, "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        })  # fmt: skip
    elif path.name != "readings":
        raise NotImplementedError
    session = builder.getOrCreate()
    session.sql("SELECT 1").collect()
    return lambda: session.sql(spark_sql(name, path)).collect()


PEERS = {f.__name__: f for f in (duckdb, delta_rs, polars, sail, spark)}


def run_peer(engine: str, name: str, path: str) -> None:
    try:
        job = PEERS[engine](name, Path(path))
    except NotImplementedError:
        sys.exit("no such operation")
    start = time.perf_counter()
    rows = [list(row) for row in job()]
    print(json.dumps([time.perf_counter() - start, rows], default=str), flush=True)
    os._exit(0)


def spawn(command: list[str], folder: str, limit: float) -> tuple[str, float, float]:
    """Return a command's output, seconds and peak MiB; raise RuntimeError if it fails."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=err, cwd=folder, start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (child.pid, 9))
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        out.seek(0), err.seek(0)
        if status:
            last = (err.read().strip().splitlines() or [f"wait status {status}"])[-1][:70]
            raise RuntimeError(f"over {limit:.0f} s" if seconds >= limit else last)
        return out.read(), seconds, usage.ru_maxrss / 1024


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
    return copy


def measure(engine: str, name: str, args: argparse.Namespace) -> tuple[float, float, list]:
    with tempfile.TemporaryDirectory() as folder:
        path = args.folder.resolve() / WORKLOADS[name][0]
        if name.startswith("merge"):
            path = scratch_copy(name, path, Path(folder))
        if engine in VARIANTS:
            sql = spark_sql(name, path, engine)
            command = [args.limno, *VARIANTS[engine], "--format", "jsonl", "-c", sql]
            out, seconds, memory = spawn(command, folder, args.limit)
            rows = [list(json.loads(line).values()) for line in out.splitlines()]
        else:
            command = [sys.executable, __file__, "--peer", engine, name, str(path)]
            out, _, memory = spawn(command, folder, args.limit)
            seconds, rows = json.loads(out.splitlines()[-1])
        if name.startswith("merge"):  # the answer is the table, as another reader sees it
            command = [sys.executable, __file__, "--peer", "duckdb", "digest", str(path)]
            rows = json.loads(spawn(command, folder, args.limit)[0].splitlines()[-1])[1]
        return seconds, memory, sorted([str(value) for value in row] for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limno", type=os.path.abspath, help="a release build")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--engines", default="duckdb,delta_rs,polars,sail")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=float, default=90, help="seconds for one run")
    args = parser.parse_args()
    engines = [e for e in args.engines.split(",") if e] + ["limno"] * bool(args.limno)
    failed = False
    for name in args.only.split(","):
        times: dict[str, float] = {}
        answers: dict[str, list] = {}
        for engine in engines:
            try:
                runs = [measure(engine, name, args) for _ in range(args.runs)]
            except RuntimeError as why:
                print(f"{name:14} {engine:9} {why}", flush=True)
                failed |= engine in VARIANTS
                continue
            times[engine] = statistics.median(r[0] for r in runs)
            answers |= {f"{engine} {i}": r[2] for i, r in enumerate(runs)}
            print(f"{name:14} {engine:9} {times[engine]:8.3f} s {max(r[1] for r in runs):7.0f} MiB",
                  flush=True)  # fmt: skip
        if len(set(map(str, answers.values()))) > 1:
            failed = True
            print(f"{name:14} ANSWERS DIFFER {answers}")
        ours = times.pop("limno", None)
        if ours and not times:
            failed = True
            print(f"{name:14} UNCHECKED: no peer gave an answer")
        elif ours:
            best = min(times, key=times.__getitem__)
            print(f"{name:14} ratio     {times[best] / ours:8.2f} x {best}")
    return int(failed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        WORKLOADS["digest"] = ("customers", DIGEST + "{t}")
        run_peer(*sys.argv[2:])
    sys.exit(main())
