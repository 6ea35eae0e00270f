"""Finds the frames that a script names as tables among the variables of the code that runs it."""

import re
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ._result import Result

TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z)
    | ( [rR]'[^']*'? | [rR]"[^"]*"? | '(?:[^'\\]|\\.)*'? | "(?:[^"\\]|\\.)*"?
      | (?:`[^`]*`)+ | \w+ | \S )""",
    re.VERBOSE | re.DOTALL,
)
# Each can be read again. A stream would have no rows for the second statement.
FRAMES = {
    "pandas": {"DataFrame"},
    "polars": {"DataFrame", "LazyFrame"},
    "pyarrow": {"Table", "RecordBatch"},
}
BEFORE_TABLES = {"FROM", "JOIN", "USING", "TABLE", "DESC", "DESCRIBE", "STREAM"}
# After these, the table is one that the statement changes.
BEFORE_TARGETS = {"DELETE", "INTO", "OVERWRITE", "ALTER", "DROP", "TRUNCATE", "RESTORE", "UNCACHE"}
DEFINING = {"CREATE", "REPLACE", "ALTER"}
AFTER_FROM = {"SELECT", "GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "WINDOW", "SET", "VALUES"}


@dataclass
class Names:
    """What a script does with names, as far as its words tell."""

    read: list[str] = field(default_factory=list)
    # In lower case, the names that it gives to tables and views for its later statements.
    made: set[str] = field(default_factory=set)
    # The same for a table that it ends by making, perhaps from a frame of that very name.
    made_last: set[str] = field(default_factory=set)
    databases: list[str] = field(default_factory=list)
    makes_view: bool = False


def callers_variables() -> Mapping[str, Any]:
    """Those of the nearest code outside this package."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    scopes = [frame.f_locals]
    # A comprehension or a lambda has a frame of its own, with only the variables that its code names.
    while frame.f_code.co_name.startswith("<") and frame.f_back and is_written_in(frame, frame.f_back):
        frame = frame.f_back
        scopes.append(frame.f_locals)
    return ChainMap(*scopes, frame.f_globals)


def is_written_in(inner: FrameType, outer: FrameType) -> bool:
    return any(constant is inner.f_code for constant in outer.f_code.co_consts)


def is_frame(value: object) -> bool:
    return issubclass(type(value), Result) or any(
        kind.__name__ in FRAMES.get(str(kind.__module__).partition(".")[0], ())
        for kind in type(value).__mro__
    )


def may_name_frame(script: str, variables: Mapping[str, Any]) -> bool:
    """A quick test, which spares nearly every script a closer look."""
    return any(is_frame(variables.get(word)) for word in set(re.findall(r"\w+", script)))


def names_in(script: str) -> Names:
    each = list(statements(script))
    names = Names()
    catalogs: list[str] = []
    databases: list[str] = []
    for position, tokens in enumerate(each):
        words = [token.upper() for token in tokens]
        is_catalog = words[:2] in (["USE", "CATALOG"], ["SET", "CATALOG"]) and "=" not in words
        if is_catalog or words[0] == "USE":
            name = tokens[-1].replace("'", "`") if is_catalog else tokens[-1]
            # Where the name is computed, there is no telling which tables it has.
            if not re.fullmatch(r"\w+|`[^$]+`", name):
                return Names()
            # After a plain USE, one name may be a catalog's or a database's.
            catalogs.append(tokens[-3] if tokens[-2:-1] == ["."] else name)
            if not is_catalog and "-" not in name:
                databases.append(name)
        is_view = "VIEW" in words[:6] or words[0] == "CACHE"
        names.makes_view |= is_view and words[0] != "DROP"
        # A frame must not hide the table or view that takes its name.
        if words[0] in DEFINING:
            made = names.made if is_view or position < len(each) - 1 else names.made_last
            made.update(name.lower() for name in defined(tokens, words))
        names.read += tables(tokens, words)
    within = [f"{catalog}.{database}" for catalog in catalogs for database in ["default", *databases]]
    names.databases = list(dict.fromkeys(databases + within))
    names.read = [name for name in dict.fromkeys(names.read) if name.lower() not in names.made]
    return names


def statements(script: str) -> Iterator[list[str]]:
    tokens: list[str] = []
    for token in [*TOKEN.findall(script), ";"]:
        if token == ";" and tokens:
            yield tokens
            tokens = []
        elif token not in ("", ";"):
            tokens.append(token)


def defined(tokens: list[str], words: list[str]) -> Iterator[str]:
    """The last part of each name after TABLE, VIEW or RENAME TO, before any query."""
    for at, word in enumerate(words[:-1]):
        if word in ("AS", "("):
            return
        if word in ("TABLE", "VIEW", "EXISTS", "TO", "."):
            yield tokens[at + 1].strip("`")


def tables(tokens: list[str], words: list[str]) -> Iterator[str]:
    """The names of one part that stand where a table is read."""
    # For each open bracket, whether a comma there comes before a table.
    is_in_from = [False]
    padded = ["", "", *words, ""]
    for at, token in enumerate(tokens):
        earlier, previous, word, following = padded[at : at + 4]
        is_place = previous in BEFORE_TABLES or (previous == "," and is_in_from[-1])
        is_target = earlier in BEFORE_TARGETS or (previous == "TABLE" and earlier in DEFINING)
        if is_place and not is_target and following != "." and token.strip("`").isidentifier():
            yield token.strip("`")
        if word == "(":
            is_in_from.append(False)
        elif word == ")" and len(is_in_from) > 1:
            is_in_from.pop()
        elif word == "FROM" or word in AFTER_FROM:
            is_in_from[-1] = word == "FROM"
