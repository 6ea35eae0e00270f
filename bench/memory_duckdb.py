"""DuckDB's side of memory.py. The first line that it prints is the seconds that the work took."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from duckdb_extensions import import_extension
from stock import agree

db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET enable_progress_bar = false")


def sql(statement: str) -> list[tuple]:
    start = time.perf_counter()
    rows = db.execute(statement).fetchall()
    print(time.perf_counter() - start)
    return rows


def queries() -> None:
    import_extension("tpch")
    db.execute("LOAD tpch")
    print(*(query for (query,) in sql("SELECT query FROM tpch_queries()")))


def tpch(query: str, folder: str, limnos_answer: str) -> None:
    db.execute("SET memory_limit = '1GiB'")
    for path in Path(folder).iterdir():
        db.execute(f"CREATE VIEW {path.name} AS FROM '{path}/*.parquet'")
    if not agree(Path(limnos_answer).read_text(), sql(query)):
        sys.exit(f"DuckDB gives another answer to {' '.join(query.split())}")


JOBS: dict[str, Callable[..., object]] = {"sql": sql, "queries": queries, "tpch": tpch}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
