"""Runs a seed's queries on DuckDB, and on limno with its optional rules on and off."""

import json
import os
import random
import subprocess
import tempfile
from dataclasses import dataclass, field

import duckdb

from .queries import Generator
from .text import BOOLEAN, DOUBLE, INT, STRING, Column, either, listed, literal, some_value, spelled

QUERIES_PER_SEED = 100
COLUMNS = [Column("k", INT), Column("n", INT), Column("s", STRING), Column("x", DOUBLE), Column("b", BOOLEAN)]
TYPED = listed(f"CAST({c.sql} AS {'INT' if c.sql == 'n' else c.kind}) AS {c.sql}" for c in COLUMNS)
# A table of several files, a partitioned one, and one that only DELETE changes. The rest are views.
STORED = {"files": "", "parts": " PARTITIONED BY (k)", "target": ""}
TABLES = dict.fromkeys([*STORED, "listed", "few"], COLUMNS)
MODES = {"on": "", "off": "SET limno.optimizer = false; SET limno.shortcuts = false;"}


@dataclass
class Tables:
    # The queries that are inserted into each stored table, and the query of each view.
    inserts: dict
    views: dict

    def storing(self):
        schema = listed(f"{c.sql} {'INT' if c.sql == 'n' else c.kind}" for c in COLUMNS)
        script = []
        for name, layout in STORED.items():
            script.append(f"CREATE TABLE {name} ({schema}){either(layout, '')}")
            script += [f"INSERT INTO {name} {rows}" for rows in self.inserts[name]]
        return "; ".join(script)

    def viewing(self):
        """What each session must run."""
        return "; ".join(f"CREATE TEMPORARY VIEW {name} AS {rows}" for name, rows in self.views.items())

    def as_queries(self):
        united = {name: " UNION ALL ".join(rows) for name, rows in self.inserts.items()}
        return {name: f"SELECT {TYPED} FROM ({rows})" for name, rows in united.items()} | self.views


@dataclass
class Case:
    # What limno runs, and a query in every dialect that gives the same rows.
    sql: str
    query: str
    rows: list
    is_sorted: bool


@dataclass
class Difference:
    seed: int
    tables: Tables
    case: Case
    # The rows or the error, by the mode or the engine that gave them.
    answers: dict

    def is_disputed(self):
        """Whether limno gives the same rows in each mode, so that the fault may be DuckDB's."""
        return isinstance(self.answers["on"], list) and self.answers["on"] == self.answers["off"]

    def shown(self):
        setup = spelled(f"{self.tables.storing()}; {self.tables.viewing()}", "spark")
        return {"seed": self.seed, "query": self.case.sql, **self.answers, "setup": setup}


@dataclass
class Outcome:
    compared: int = 0
    with_rows: int = 0
    differences: list = field(default_factory=list)


def some_rows(rng, count):
    def row():
        return f"({listed(literal(some_value(rng, c.kind), c.kind) for c in COLUMNS)})"

    names = listed(column.sql for column in COLUMNS)
    return f"SELECT * FROM (VALUES {listed(row() for _ in range(count))}) v({names})"


def some_tables(rng):
    inserts = {name: [some_rows(rng, rng.randint(1, 4)) for _ in range(2)] for name in STORED}
    few = some_rows(rng, rng.randint(1, 2)) + rng.choice(["", " WHERE k > 1"])
    return Tables(inserts, {"listed": some_rows(rng, rng.randint(3, 6)), "few": few})


def start_duckdb(tables):
    db = duckdb.connect(config={"threads": 1})
    return db.execute(spelled(f"{tables.storing()}; {tables.viewing()}", "duckdb"))


def some_case(rng, oracle):
    """`None` if DuckDB cannot run it, and for most queries with no rows, which prove little."""
    generator = Generator(rng, TABLES)
    try:
        if rng.random() > 0.05:
            query = generator.statement()
            rows = oracle.execute(spelled(query.sql, "duckdb")).fetchall()
            if not rows and rng.random() < 0.75:
                return None
            return Case(spelled(query.sql, "spark"), query.sql, rows, query.is_sorted)
        condition = generator.delete_condition("target")
        kept = either(
            f"SELECT * FROM target EXCEPT ALL SELECT * FROM target WHERE {condition}",
            f"SELECT * FROM target WHERE ({condition}) IS NOT TRUE",
        )
        script = f"DELETE FROM target WHERE {spelled(condition, 'spark')}; SELECT * FROM target"
        return Case(script, kept, oracle.execute(spelled(kept, "duckdb")).fetchall(), False)
    except duckdb.Error:
        return None


def run_limno(flags, script):
    command = [os.environ["LIMNO"], *flags, "-q", "--format", "json", "-f", "-"]
    return subprocess.run(command, input=script, capture_output=True, text=True, timeout=600, check=False)


def answers(flags, setup, cases):
    """Each case's rows, or its error. A script ends at an error, and so starts again after one."""
    restore = "RESTORE TABLE target TO VERSION AS OF 2"
    found, decoder = [], json.JSONDecoder()
    while len(found) < len(cases):
        rest = cases[len(found) :]
        script = [f"{case.sql}; {restore}" if case.sql.startswith("DELETE") else case.sql for case in rest]
        done = run_limno(flags, f"{setup}; {'; '.join(script)}")
        printed = done.stdout
        while printed.rstrip().endswith("]") or "]\n" in printed:
            rows, end = decoder.raw_decode(printed)
            printed = printed[end:].lstrip()
            if not rows or {"c0", "k"} & rows[0].keys():
                found.append([tuple(row.values()) for row in rows])
        if done.returncode:
            found.append(done.stderr)
    return found


def comparable(rows, is_sorted):
    if isinstance(rows, str) or is_sorted:
        return rows
    return sorted(
        rows, key=lambda row: [(value is None, value or 0 if value is None else value) for value in row]
    )


def compare(seed, memory_limit=None, count=QUERIES_PER_SEED):
    rng, outcome = random.Random(seed), Outcome()
    tables = some_tables(rng)
    oracle, cases = start_duckdb(tables), []
    while len(cases) < count:
        cases += filter(None, [some_case(rng, oracle)])
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--warehouse", folder, *(["--memory-limit", memory_limit] if memory_limit else [])]
        stored = run_limno(flags, spelled(tables.storing(), "spark"))
        assert stored.returncode == 0, stored.stderr
        views = spelled(tables.viewing(), "spark")
        results = {mode: answers(flags, settings + views, cases) for mode, settings in MODES.items()}
    for number, case in enumerate(cases):
        expected = comparable(case.rows, case.is_sorted)
        given = {mode: comparable(found[number], case.is_sorted) for mode, found in results.items()}
        outcome.compared += 1
        outcome.with_rows += bool(expected)
        if any(rows != expected for rows in given.values()):
            outcome.differences.append(Difference(seed, tables, case, {"duckdb": expected, **given}))
    return outcome
