"""One text for several dialects. Where they differ it holds each spelling."""

import re
from dataclasses import dataclass

INT, DOUBLE, STRING, BOOLEAN = TYPES = ("BIGINT", "DOUBLE", "STRING", "BOOLEAN")

INNERMOST = re.compile("«([^«»¦]*)¦([^«»¦]*)(?:¦([^«»¦]*))?»")
SPELLINGS = {
    "spark": lambda choice: choice[1],
    "duckdb": lambda choice: choice[2],
    "spark 4.1": lambda choice: choice[1] if choice[3] is None else choice[3],
}


def either(spark, duckdb):
    return f"«{spark}¦{duckdb}»"


def newer(text, instead):
    """For what limno and DuckDB have, and Spark 4.1 has not."""
    return f"«{text}¦{text}¦{instead}»"


def spelled(text, dialect):
    count = 1
    while count:
        text, count = INNERMOST.subn(SPELLINGS[dialect], text)
    return text


def literal(value, kind):
    if value is None:
        return f"CAST(NULL AS {kind})"
    if kind == DOUBLE:
        return either(f"({value}D)", f"CAST({value} AS DOUBLE)")
    if kind == INT:
        return f"({value})" if value < 0 else str(value)
    return f"'{value}'" if kind == STRING else str(value).lower()


def some_value(rng, kind):
    if rng.random() < 0.2:
        return None
    choices = {
        INT: [0, 1, 1, 2, 2, 3, -1],
        DOUBLE: [0.0, 0.5, 1.0, -1.5, 2.0],
        STRING: ["a", "a", "b", "ab", ""],
        BOOLEAN: [True, False],
    }
    return rng.choice(choices[kind])


def listed(items):
    return ", ".join(items)


@dataclass(frozen=True)
class Column:
    sql: str
    kind: str


@dataclass
class Query:
    """Its columns are called c0, c1 and so on."""

    sql: str
    kinds: list
    is_sorted: bool = False
