"""Runs one workload on one peer: peers.py ENGINE WORKLOAD TABLE.

Each peer does its imports and start-up, then returns the job to be timed.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from workloads import DIGEST, MEASURES, WORKLOADS, spark_sql

Rows = Sequence[Sequence[object]]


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
        "sparse_keys": lambda t: newest(t, c("id") * 1000003),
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
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[*]").config(map={
        "spark.driver.memory": "12g", "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": "8",
        "spark.databricks.delta.snapshotPartitions": "2", "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "8",
        "spark.sql.session.timeZone": "UTC", "spark.driver.extraClassPath": os.environ["DELTA_JARS"] + "/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    })  # fmt: skip
    session = builder.getOrCreate()
    session.sql("SELECT 1").collect()
    return lambda: session.sql(spark_sql(name, path)).collect()


PEERS = {f.__name__: f for f in (duckdb, delta_rs, polars, sail, spark)}


def children_mib() -> float:
    """Spark's JVM is still running, so the system does not count it for this process."""
    lists = [own.read_text() for own in Path("/proc/self/task").glob("*/children")]
    states = [Path(f"/proc/{pid}/status").read_text() for pid in " ".join(lists).split()]
    return sum(int(own.split("VmHWM:")[1].split()[0]) for own in states if "VmHWM:" in own) / 1024


def run_peer(engine: str, name: str, path: str) -> None:
    try:
        job = PEERS[engine](name, Path(path))
    except NotImplementedError:
        sys.exit("no such operation")
    start = time.perf_counter()
    rows = [list(row) for row in job()]
    seconds, others = time.perf_counter() - start, children_mib() if engine == "spark" else 0
    print(json.dumps([seconds, others, rows], default=str), flush=True)
    os._exit(0)


if __name__ == "__main__":
    WORKLOADS["digest"] = ("customers", DIGEST + "{t}")
    run_peer(*sys.argv[1:])
