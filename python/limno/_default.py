"""The functions that need no connection. They share one, which each process makes at first use."""

import os
from typing import Any

from ._connection import Connection, connect
from ._parameters import Parameters
from ._partition import Partition
from ._result import Result

_by_process: dict[int, Connection] = {}


def shared() -> Connection:
    return _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), connect())


def sql(query: str, params: Parameters | None = None) -> Result:
    """Runs one or more statements, and gives the result of the last."""
    return shared().sql(query, params)


def register(name: str, frame: object) -> None:
    """Makes a pandas or Polars frame, or any Arrow stream, a temporary view for `sql`."""
    shared().register(name, frame)


def unregister(name: str) -> None:
    shared().unregister(name)


def latest_partition(table: str | os.PathLike[str], /, **filters: Any) -> Partition | None:
    """The highest partition that has a row and fits the filters, or None."""
    return shared().latest_partition(table, **filters)
