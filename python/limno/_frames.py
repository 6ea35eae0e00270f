"""Brings a data frame to an Arrow stream, or refuses it where that would change its values."""

import datetime
from typing import Any

from ._errors import DataError, ProgrammingError
from ._result import library


def as_stream(frame: Any) -> object:
    home = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if home & {"pandas", "polars"} and hasattr(type(frame), "to_frame"):
        frame = frame.to_frame()
    if "polars" in home:
        return from_polars(frame.collect() if hasattr(frame, "collect") else frame)
    if "pandas" in home:
        return from_pyarrow(from_pandas(frame))
    # A ChunkedArray of structs is a stream too, but can have NULL for a whole row.
    if not hasattr(frame, "__arrow_c_stream__") or ("pyarrow" in home and not hasattr(frame, "schema")):
        raise ProgrammingError(
            f"cannot register a {type(frame).__name__}. "
            "Give a pandas or Polars frame, or an Arrow table or stream"
        )
    return from_pyarrow(frame) if "pyarrow" in home else frame


def from_polars(frame: Any) -> object:
    for name, kind in frame.schema.items():
        if any(lacking in repr(kind) for lacking in ["Object", "Int128"]):
            raise DataError(f"SQL has no type for the column `{name}`, of {kind}. Cast it first")
    # Polars exports a column of only NULLs in a form that Rust's Arrow refuses, and pyarrow mends.
    return library("pyarrow").table(frame) if "Null" in repr(frame.dtypes) else frame


def from_pandas(frame: Any) -> Any:
    arrow = library("pyarrow")
    try:
        # An index is data only if it has a name. Arrow would share NumPy's arrays, which can change.
        is_named = any(name is not None for name in frame.index.names)
        frame = (frame.reset_index() if is_named else frame).copy(deep=True)
        table = arrow.Table.from_pandas(frame, preserve_index=False)
    except (arrow.ArrowException, OverflowError, TypeError, ValueError) as cause:
        raise DataError(f"cannot take the frame: {cause}. Convert that column first") from cause
    for (name, values), field in zip(frame.items(), table.schema, strict=True):
        is_mixable = values.dtype == object and arrow.types.is_temporal(field.type)
        if is_mixable and len({time_kind(value) for value in values.dropna()}) > 1:
            raise DataError(
                f"the column `{name}` mixes dates, times and times with a zone. Convert it to one"
            )
    return table


def time_kind(value: object) -> bool | None:
    return value.tzinfo is None if isinstance(value, datetime.datetime) else None


def from_pyarrow(frame: Any) -> object:
    """Rust's Arrow cannot import a slice of a struct within a struct, so those are copied."""
    if not any(str(field.type).count("struct<") > 1 for field in frame.schema):
        return frame
    arrow = library("pyarrow")
    batches = (arrow.concat_batches([batch]) for batch in arrow.RecordBatchReader.from_stream(frame))
    return arrow.RecordBatchReader.from_batches(frame.schema, batches)
