#!/usr/bin/env python3
"""Write the benchmark tables into a folder: make_data.py DIR [TABLE...] [--seed N].

Every table is real: each statistic in a log is true of the file it describes, so any
engine can check an answer by scanning. The huge ones stay small on disk because their
data files are hard links into a pool. Needs numpy, pyarrow and deltalake.
"""

import argparse
import datetime as dt
import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake, write_deltalake

Columns = Callable[[np.ndarray], dict[str, pa.Array]]
DAY0 = dt.date(2024, 1, 1)
EPOCH_DAY0 = (DAY0 - dt.date(1970, 1, 1)).days
MS0 = EPOCH_DAY0 * 86_400_000
COUNTRIES = ["AR", "BR", "CL", "CO", "ES", "MX", "PE", "PT"]
EVENT_COLUMNS = {
    "id": "long", "user_id": "long", "amount": "integer", "quantity": "integer",
    "status": "string", "coupon": "string", "shipped": "date", "store": "integer",
    "day": "date", "country": "string",
}  # fmt: skip


@dataclass
class PoolFile:
    path: Path
    size: int
    stats: str


def pick(words: list[str | None], index: np.ndarray) -> pa.Array:
    return pa.array(words).take(pa.array(index))


def event_pool(folder: Path, files: int, rows: int, rng: np.random.Generator) -> list[PoolFile]:
    folder.mkdir(parents=True)
    pool = []
    for k in range(files):
        n = int(rows * rng.uniform(0.98, 1.04))
        run = np.arange(n) // 1000  # long runs keep the pool small on disk

        def runs(high: int, run: np.ndarray = run) -> np.ndarray:
            return rng.integers(0, high, run[-1] + 1)[run]

        table = pa.table({
            "id": np.arange(n) + k * 2 * rows,
            "user_id": runs(10**9),
            "amount": runs(10**6).astype("int32"),
            "quantity": runs(500).astype("int32"),
            "status": pick(["cancelled", "open", "paid", "shipped"], runs(4)),
            "coupon": pick([None, None, "SAVE10", "WELCOME"], runs(4)),
            "shipped": pa.array((EPOCH_DAY0 + runs(900)).astype("int32")).cast(pa.date32()),
            "store": runs(4000).astype("int32"),
        })  # fmt: skip
        path = folder / f"{k}.parquet"
        pq.write_table(table, path, compression="zstd", use_dictionary=table.column_names[1:],
                       column_encoding={"id": "DELTA_BINARY_PACKED"})  # fmt: skip
        bounds = {c: pc.min_max(table[c]).as_py() for c in table.column_names}
        stats = {
            "numRecords": n,
            "minValues": {c: b["min"] for c, b in bounds.items()},
            "maxValues": {c: b["max"] for c, b in bounds.items()},
            "nullCount": {c: table[c].null_count for c in table.column_names},
        }
        pool.append(PoolFile(path, path.stat().st_size, compact(stats)))
    return pool


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=str)


def write_checkpoint(path: Path, protocol: dict, metadata: dict, adds: pa.Array) -> None:
    text_map = pa.map_(pa.string(), pa.string())
    protocol_type = pa.struct({"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()})
    metadata_type = pa.struct({
        "id": pa.string(), "format": pa.struct({"provider": pa.string(), "options": text_map}),
        "schemaString": pa.string(), "partitionColumns": pa.list_(pa.string()),
        "configuration": text_map, "createdTime": pa.int64(),
    })  # fmt: skip
    remove_type = pa.struct({"path": pa.string(), "deletionTimestamp": pa.int64(),
                             "dataChange": pa.bool_()})  # fmt: skip

    def column(head: list, kind: pa.DataType) -> pa.ChunkedArray:
        return pa.chunked_array([pa.array(head, kind), pa.nulls(len(adds), kind)])

    table = pa.table({
        "add": pa.chunked_array([pa.nulls(2, adds.type), adds]),
        "remove": column([None, None], remove_type),
        "metaData": column([None, metadata], metadata_type),
        "protocol": column([protocol, None], protocol_type),
    })  # fmt: skip
    pq.write_table(table, path, compression="snappy", row_group_size=250_000,
                   use_dictionary=["add.partitionValues.key_value.key",
                                   "add.partitionValues.key_value.value"])  # fmt: skip


ADD_TYPE = pa.struct({
    "path": pa.string(), "partitionValues": pa.map_(pa.string(), pa.string()),
    "size": pa.int64(), "modificationTime": pa.int64(), "dataChange": pa.bool_(),
    "stats": pa.string(),
})  # fmt: skip


def event_log(root: Path, pool: list[PoolFile], commits: int, per_commit: int,
              checkpoints: range, rng: np.random.Generator) -> None:  # fmt: skip
    """A table partitioned by day and country. Every 7th commit rewrites one older file."""
    log = root / "_delta_log"
    log.mkdir(parents=True)
    fields = [{"name": c, "type": t, "nullable": True, "metadata": {}}
              for c, t in EVENT_COLUMNS.items()]  # fmt: skip
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    metadata = {
        "id": str(uuid.UUID(bytes=rng.bytes(16))), "format": {"provider": "parquet", "options": {}},
        "schemaString": compact({"type": "struct", "fields": fields}),
        "partitionColumns": ["day", "country"], "configuration": {}, "createdTime": MS0,
    }  # fmt: skip
    adds: list[dict] = []
    live: list[bool] = []
    frozen = pa.array([], ADD_TYPE)
    size = 0
    for version in range(commits):
        now = MS0 + version * 3_600_000
        actions: list[dict] = [{"commitInfo": {"timestamp": now, "operation": "WRITE"}}]
        if version == 0:
            actions += [{"protocol": protocol}, {"metaData": metadata}]
        elif version % 7 == 0 and live[old := int(rng.integers(len(live)))]:
            live[old] = False
            size -= adds[old]["size"]
            gone = {"path": adds[old]["path"], "deletionTimestamp": now, "dataChange": True}
            actions.append({"remove": gone})
        day = str(DAY0 + dt.timedelta(days=version * 1000 // commits))
        for k, choice in enumerate(rng.integers(len(pool), size=per_commit)):
            source, country = pool[choice], COUNTRIES[k % len(COUNTRIES)]
            folder = f"day={day}/country={country}"
            if k < len(COUNTRIES):
                (root / folder).mkdir(parents=True, exist_ok=True)
            path = f"{folder}/part-{k:05}-{uuid.UUID(bytes=rng.bytes(16))}.c000.zstd.parquet"
            os.link(source.path, root / path)
            add = {"path": path, "partitionValues": {"day": day, "country": country},
                   "size": source.size, "modificationTime": now, "dataChange": True,
                   "stats": source.stats}  # fmt: skip
            adds.append(add)
            live.append(True)
            size += source.size
            actions.append({"add": add})
        (log / f"{version:020}.json").write_text("".join(compact(a) + "\n" for a in actions))
        files = live.count(True)
        checksum = {"tableSizeBytes": size, "numFiles": files, "numMetadata": 1,
                    "numProtocol": 1, "metadata": metadata, "protocol": protocol}  # fmt: skip
        (log / f"{version:020}.crc").write_text(compact(checksum) + "\n")
        if version in checkpoints:
            frozen = pa.concat_arrays([frozen, pa.array(adds[len(frozen) :], ADD_TYPE)])
            write_checkpoint(log / f"{version:020}.checkpoint.parquet", protocol, metadata,
                             frozen.filter(pa.array(live)))  # fmt: skip
            (log / "_last_checkpoint").write_text(compact({"version": version, "size": files + 2}))


def events(root: Path, rng: np.random.Generator) -> None:
    """100 billion rows in 25,000 files; version 3221; a checkpoint every 10 commits."""
    pool = event_pool(root.with_suffix(".pool"), 16, 4_000_000, rng)
    event_log(root, pool, 3222, 8, range(10, 3222, 10), rng)


def events_1m(root: Path, rng: np.random.Generator) -> None:
    """100 billion rows in a million files; nine commits after the checkpoint."""
    pool = event_pool(root.with_suffix(".pool"), 250, 100_000, rng)
    event_log(root, pool, 1000, 1000, range(990, 991), rng)


def events_100k(root: Path, rng: np.random.Generator) -> None:
    """A tenth of events_1m, with as many commits."""
    pool = event_pool(root.with_suffix(".pool"), 25, 100_000, rng)
    event_log(root, pool, 1000, 100, range(990, 991), rng)


def commits_10k(root: Path, rng: np.random.Generator, commits: int = 10_000) -> None:
    """A log with no checkpoint, and 8 files to a commit."""
    event_log(root, event_pool(root.with_suffix(".pool"), 4, 1000, rng), commits, 8, range(0), rng)


def commits_1k(root: Path, rng: np.random.Generator) -> None:
    commits_10k(root, rng, 1000)


def readings_10k(root: Path, rng: np.random.Generator) -> None:
    readings(root, rng, range(150, 175))


def readings(root: Path, rng: np.random.Generator, days: range = range(250)) -> None:
    """A Hive-style Parquet folder: five partition columns, 100,000 partitions."""
    pool = root.with_suffix(".pool")
    pool.mkdir(parents=True)
    for k in range(8):
        rows = {"sensor": np.arange(1000), "value": rng.integers(0, 1000, 1000)}
        pq.write_table(pa.table(rows), pool / f"{k}.parquet")
    for city in range(100):
        place = f"country={COUNTRIES[city // 25]}/state=S{city // 5:02}/city=C{city:03}"
        for day in days:
            for hour in sorted(rng.choice(np.arange(0, 2400, 50), 4, replace=False)):
                folder = root / place / f"day={DAY0 + dt.timedelta(days=day)}" / f"hour={hour}"
                folder.mkdir(parents=True)
                os.link(pool / f"{rng.integers(8)}.parquet", folder / "part-0.parquet")


def customer_rows(ids: np.ndarray, day: int, rng: np.random.Generator) -> pa.Table:
    n = len(ids)

    def text(prefix: str, numbers: np.ndarray, suffix: str = "") -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), suffix, "")

    micros = (MS0 + day * 86_400_000) * 1000 + rng.permutation(n) * (86_400_000_000 // n)
    return pa.table({
        "id": ids,
        "name": text("Customer ", rng.integers(0, 10**9, n)),
        "email": text("user", rng.integers(0, 10**12, n), "@example.com"),
        "city": text("City ", rng.integers(0, 5000, n)),
        "born": pa.array(rng.integers(-15000, 12000, n).astype("int32")).cast(pa.date32()),
        "balance": rng.integers(0, 10**7, n),
        "updated_at": pa.array(micros).cast(pa.timestamp("us", "UTC")),
    })  # fmt: skip


def history(root: Path, rng: np.random.Generator, copies: int = 1) -> None:
    """An append-only history: a full load of 5 million keys, then 30 days of 500,000 changes."""
    keys = 5_000_000

    def append(ids: np.ndarray, day: int) -> None:
        rows = customer_rows(ids, day, rng)
        for copy in range(copies):
            write_deltalake(root, rows.set_column(0, "id", pa.array(ids + copy * keys)), mode="append")

    for ids in np.array_split(np.arange(keys), 5):
        append(ids, 0)
    for day in range(1, 31):
        append(rng.integers(0, keys, keys // 10), day)


def history_10x(root: Path, rng: np.random.Generator) -> None:
    """Each file of the history ten times, under other keys, so that it compresses no better."""
    history(root, rng, 10)


def write_history(root: Path, keys: int, rng: np.random.Generator, more: Columns) -> None:
    """A full load, then 30 days that each change a tenth of the keys, with more columns."""
    loads = [(ids, 0) for ids in np.array_split(np.arange(keys), 5)]
    for ids, day in loads + [(rng.integers(0, keys, keys // 10), day) for day in range(1, 31)]:
        rows = customer_rows(ids, day, rng)
        for name, column in more(ids).items():
            rows = rows.append_column(name, column)
        write_deltalake(root, rows, mode="append")


def history_keys(root: Path, rng: np.random.Generator) -> None:
    """10 million rows, whose key is also a UUID, and a region with a number."""
    uuids = pa.array([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(2_500_000)])
    write_history(root, len(uuids), rng, lambda ids: {
        "uuid": uuids.take(ids), "region": pick(list(COUNTRIES), ids % 8), "number": pa.array(ids // 8),
    })  # fmt: skip


def history_wide(root: Path, rng: np.random.Generator) -> None:
    """2 million rows of 100 columns."""
    write_history(root, 500_000, rng, lambda ids: {
        f"m{n}": pa.array(rng.integers(0, 10**6, len(ids))) for n in range(93)
    })  # fmt: skip


def customers(root: Path, rng: np.random.Generator) -> None:
    """10 million current rows, and a 100,000-row increment with new, repeated and late keys."""
    for ids in np.array_split(np.arange(10_000_000), 10):
        write_deltalake(root, customer_rows(ids, 10, rng), mode="append")
    fresh = customer_rows(rng.integers(0, 11_000_000, 95_000), 11, rng)
    late = customer_rows(rng.integers(0, 10_000_000, 5_000), 9, rng)
    pq.write_table(pa.concat_tables([fresh, late]), root.parent / "increment.parquet")


def tpch(root: Path, _: np.random.Generator) -> None:
    """TPC-H at scale 1: Parquet files, to which delta-rs adds a log."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "--scale-factor=1", "--parts=1", "-o", root], check=True)
    for table in root.iterdir():
        convert_to_deltalake(table)


MAKERS: list[Callable[[Path, np.random.Generator], None]] = [
    events, events_1m, readings, history, history_keys, history_wide, customers,
    events_100k, commits_1k, commits_10k, readings_10k, history_10x, tpch,
]  # fmt: skip
TABLES = {f.__name__: f for f in MAKERS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=f"default: {', '.join(TABLES)}")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in args.tables or TABLES:
        root = args.folder / name
        done = root.with_suffix(".done")
        if not done.exists():
            for stale in (root, root.with_suffix(".pool")):
                shutil.rmtree(stale, ignore_errors=True)
            TABLES[name](root, np.random.default_rng(args.seed))
            done.touch()
        print(name, "ready", flush=True)
