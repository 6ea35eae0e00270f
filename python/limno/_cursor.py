"""PEP 249's cursor, type objects and constructors."""

import datetime
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import _native
from ._display import NUMBERS
from ._errors import InterfaceError
from ._parameters import Parameters
from ._result import Row, Tuples

Description = tuple[str, str, None, None, None, None, bool]


class Cursor:
    """Runs statements on its connection, and gives their rows a few at a time."""

    def __init__(self, run: Callable[[str, Iterable[Parameters | None]], _native.Rows]) -> None:
        self._run: Callable[[str, Iterable[Parameters | None]], _native.Rows] | None = run
        self._rows: Iterator[Row] | None = None
        self.arraysize = 1
        self.description: list[Description] | None = None
        self.rowcount = -1

    def execute(self, operation: str, parameters: Parameters | None = None) -> "Cursor":
        return self.executemany(operation, [parameters])

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters | None]) -> "Cursor":
        """A plain INSERT of one row adds all the rows in one commit. Any other runs once for each."""
        if self._run is None:
            raise InterfaceError("the cursor is closed. Make a new one")
        self._rows, self.description, self.rowcount = None, None, -1
        rows = self._run(operation, seq_of_parameters)
        if rows.columns is not None:
            self._rows = Tuples(rows)
            self.description = [(name, kind, None, None, None, None, True) for name, kind in rows.columns]
        if rows.changed is not None:
            self.rowcount = rows.changed
        return self

    def fetchone(self) -> Row | None:
        return next(iter(self), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(itertools.islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return list(self)

    def close(self) -> None:
        self._run = self._rows = None

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def __iter__(self) -> Iterator[Row]:
        if self._rows is None:
            raise InterfaceError("the cursor has no result. Execute a query on an open cursor first")
        return self._rows

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TypeGroup:
    """Equal to the type code of each of its types."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def __eq__(self, other: Any) -> bool:
        return other is self or (isinstance(other, str) and other.partition("(")[0] in self._names)

    def __hash__(self) -> int:
        return hash(self._names)


STRING = TypeGroup("string")
BINARY = TypeGroup("binary")
NUMBER = TypeGroup(*NUMBERS)
DATETIME = TypeGroup("date", "time", "timestamp", "timestamp_ntz")
ROWID = TypeGroup()

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
