"""Brings a statement's values to the plain forms that the engine takes."""

import datetime
import decimal
import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import DataError, ProgrammingError

Parameters = Sequence[Any] | Mapping[str, Any]
Plain = tuple[str, Any]

MOST_DIGITS = 38
MICROSECOND = datetime.timedelta(microseconds=1)


def plain_set(values: Parameters | None) -> list[Plain] | dict[str, Plain]:
    if values is None:
        return []
    if isinstance(values, Mapping):
        return {str(name): plain(value) for name, value in values.items()}
    is_array = hasattr(values, "__array__")
    if isinstance(values, str | bytes) or not (is_array or isinstance(values, Sequence)):
        raise ProgrammingError("give the parameters as a list, a tuple or a dict, even if there is only one")
    return [plain(value) for value in values]


def plain(value: Any) -> Plain:
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return "null", None
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        return plain(from_numpy(value))
    match value:
        case bool():
            return "boolean", value
        case numbers.Integral():
            return "integer", within_digits(int(value))
        case float():
            return "double", value
        case decimal.Decimal():
            return "decimal", unscaled(value)
        case str():
            return "string", value
        case os.PathLike():
            return "string", os.fsdecode(value)
        case bytes() | bytearray() | memoryview():
            return "binary", bytes(value)
        case datetime.datetime() if value.utcoffset() is None:
            return "timestamp_ntz", value.isoformat(" ", "microseconds")
        case datetime.datetime():
            return "timestamp", value.astimezone(datetime.timezone.utc).isoformat(" ", "microseconds")
        case datetime.date():
            return "date", value.isoformat()
        case datetime.timedelta() if abs(value // MICROSECOND) < 2**63:
            return "interval", value // MICROSECOND
        case list() | tuple():
            return "array", [plain(item) for item in value]
    raise DataError(
        f"this {type(value).__name__} cannot be a parameter. Give None, a bool, a number, a str, bytes, "
        "a date, a datetime, a timedelta or a list of them"
    )


def from_numpy(value: Any) -> Any:
    # In nanoseconds, NumPy would give a time as an int.
    if value.dtype.kind in "mM" and str(value.dtype) != "datetime64[D]":
        return value.astype(f"{value.dtype.kind}8[us]").tolist()
    return value.astype(float).tolist() if value.dtype.kind == "f" else value.tolist()


def unscaled(value: decimal.Decimal) -> tuple[int, int]:
    sign, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int) or max(abs(exponent), len(digits)) > MOST_DIGITS:
        raise DataError(f"{value} does not fit a DECIMAL of {MOST_DIGITS} digits. Round it, or give a float")
    whole = int("".join(map(str, digits))) * 10 ** max(exponent, 0)
    return within_digits(-whole if sign else whole), max(-exponent, 0)


def within_digits(value: int) -> int:
    if abs(value) >= 10**MOST_DIGITS:
        raise DataError(f"a number has over {MOST_DIGITS} digits. Give it as a float or a str")
    return value
