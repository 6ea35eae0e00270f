"""Writes the tables of memory.py with DuckDB, each when it is first needed."""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
from deltalake import convert_to_deltalake

# About 100 bytes a row as CSV. Each `k` has 40 rows, each `s` two, and `other` is some row's `id`.
ROWS = """
    SELECT id, (id * 7919 + 13) % {rows} AS other, (hash(id) % ({rows} // 40))::INT AS k,
           printf('user-%016x', hash(id % ({rows} // 2))) AS s,
           'Order ' || hash(id, 1) % 100000 || ', sent by post' AS note,
           ((hash(id, 2) % 10000000) * 0.01)::DECIMAL(9, 2) AS amount,
           DATE '2024-01-01' + (hash(id, 3) % 365)::INT AS day, (id % 1000)::INT AS version
    FROM range({rows}) r(id)
"""


def copy(rows: int, path: Path, options: str) -> None:
    duckdb.execute(
        f"SET enable_progress_bar = false; COPY ({ROWS.format(rows=rows)}) TO '{path}' ({options})"
    )


def delta(rows: int, path: Path) -> None:
    copy(rows, path, "FORMAT parquet, FILE_SIZE_BYTES '128MB'")
    convert_to_deltalake(path)


def gzipped(rows: int, path: Path) -> None:
    with table(path.parent, rows, "csv").open("rb") as plain, gzip.open(path, "wb", 1) as packed:
        shutil.copyfileobj(plain, packed, 1 << 20)


def tpch(scale: int, path: Path) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", f"--scale-factor={scale}", "--parts=1", "-o", path], check=True)
    for folder in path.iterdir():
        convert_to_deltalake(folder)


MAKERS: dict[str, Callable[[int, Path], None]] = {
    "delta": delta,
    "csv": lambda rows, path: copy(rows, path, "FORMAT csv"),
    "csv.gz": gzipped,
    "jsonl": lambda rows, path: copy(rows, path, "FORMAT json"),
    "tpch": tpch,
}


def table(folder: Path, size: int, kind: str) -> Path:
    path, done = folder / f"memory_{size}.{kind}", folder / f"memory_{size}.{kind}.done"
    if not done.exists():
        shutil.rmtree(path, ignore_errors=True)
        MAKERS[kind](size, path)
        done.touch()
    return path


if __name__ == "__main__":
    print(table(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
