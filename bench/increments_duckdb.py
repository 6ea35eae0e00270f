"""DuckDB's side of increments.py: EXCEPT ALL of two versions, one way only. It prints the seconds."""

import sys
import time

import duckdb
from duckdb_extensions import import_extension
from stock import agree
from workloads import DIGEST


def main(path: str, before: str, limnos_answer: str) -> None:
    import_extension("delta")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("LOAD delta; SET enable_progress_bar = false")
    start = time.perf_counter()
    db.execute(f"ATTACH '{path}' AS earlier (TYPE delta, VERSION {before})")
    rows = db.execute(f"{DIGEST}(FROM delta_scan('{path}') EXCEPT ALL FROM earlier)").fetchall()
    print(time.perf_counter() - start)
    if not agree(limnos_answer, rows):
        sys.exit(f"DuckDB gives {rows}, and limno {limnos_answer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
