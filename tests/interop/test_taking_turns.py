"""Random statements, taken in turn by Spark and limno, leave the rows that Spark alone leaves."""

import os
import random

import pytest
from tables import SharedTable

COLUMNS = "id INT NOT NULL, n BIGINT, s STRING, place STRUCT<x: INT, y: STRING>, p STRING"
KINDS = {
    "plain": "PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 3)",
    "vectors": "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)",
    "mapped": """PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'id',
        delta.enableChangeDataFeed = true, delta.enableInCommitTimestamps = true,
        delta.checkpointPolicy = 'v2', delta.checkpointInterval = 4)""",
    "clustered": """CLUSTER BY (id) TBLPROPERTIES (delta.enableRowTracking = true,
        delta.enableDeletionVectors = true, delta.checkpointInterval = 5)""",
}
PARTITIONS = ["'a'", "'b c'", "'d/=%'", "CAST(NULL AS STRING)"]
STEPS = 12


class Statements:
    def __init__(self, seed, is_partitioned):
        self.random, self.is_partitioned = random.Random(seed), is_partitioned

    def rows(self, partitions=PARTITIONS):
        """No two have one id, so that they can be the source of a MERGE."""
        pick = self.random.choice
        rows = [
            f"({key}, {pick([f'{self.random.randrange(100)}L', 'CAST(NULL AS BIGINT)'])}, '{pick('uvwé')}',"
            f" named_struct('x', {key % 3}, 'y', '{pick('kl')}'), {pick(partitions)})"
            for key in self.random.sample(range(40), self.random.randint(4, 14))
        ]
        return f"SELECT * FROM VALUES {', '.join(rows)} AS v(id, n, s, place, p)"

    def condition(self):
        number = self.random.randrange(40)
        return self.random.choice([
            f"id % 5 = {number % 5}",
            f"id BETWEEN {number} AND {number + 8}",
            f"p <=> {self.random.choice(PARTITIONS)}",
            f"n > {number + 40} OR n IS NULL",
            f"place.x = {number % 3} AND s <> 'u'",
        ])  # fmt: skip

    def insert(self):
        return f"INSERT INTO {{t}} {self.rows()}"

    def delete(self):
        return f"DELETE FROM {{t}} WHERE {self.condition()}"

    def update(self):
        change = self.random.choice(["n = n + id", "s = s || '!', place.y = s", "p = 'b c', n = NULL"])
        return f"UPDATE {{t}} SET {change} WHERE {self.condition()}"

    def merge(self):
        kinds = [
            [
                "WHEN MATCHED THEN UPDATE SET *",
                "WHEN MATCHED AND s.n > t.n THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n, place.x = 7",
                "WHEN MATCHED AND t.s = s.s THEN DELETE",
            ],
            [
                "WHEN NOT MATCHED THEN INSERT *",
                "WHEN NOT MATCHED AND s.id % 2 = 0 THEN INSERT (id, p) VALUES (s.id, s.p)",
                "",
            ],
            [
                "WHEN NOT MATCHED BY SOURCE AND t.id > 33 THEN DELETE",
                "WHEN NOT MATCHED BY SOURCE AND t.n < 30 THEN UPDATE SET s = 'old'",
                "",
            ],
        ]
        on = self.random.choice(["t.id = s.id", "t.id = s.id AND t.p <=> s.p"])
        clauses = " ".join(map(self.random.choice, kinds))
        return f"MERGE INTO {{t}} t USING ({self.rows()}) s ON {on} {clauses}"

    def overwrite(self):
        if self.is_partitioned and self.random.random() < 0.5:
            return f"INSERT OVERWRITE {{t}} PARTITION (p = 'b c') SELECT id, n, s, place FROM ({self.rows()})"
        return f"INSERT INTO {{t}} REPLACE WHERE id < 12 SELECT * FROM ({self.rows()}) WHERE id < 12"

    def optimize(self):
        return "OPTIMIZE {t}"

    def sequence(self):
        kinds = [self.insert, self.delete, self.update, self.merge, self.merge, self.overwrite, self.optimize]
        return [self.insert(), self.insert()] + [self.random.choice(kinds)() for _ in range(STEPS - 2)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "1"))))
@pytest.mark.parametrize("kind", KINDS)
def test_turns_leave_the_rows_that_spark_alone_leaves(spark, tmp_path, kind, seed):
    alone, shared = SharedTable(spark, tmp_path / "alone"), SharedTable(spark, tmp_path / "shared")
    create = f"CREATE TABLE {{t}} ({COLUMNS}) USING delta {KINDS[kind]}"
    statements = [create, *Statements(f"{kind} {seed}", "PARTITIONED" in create).sequence()]
    for turn, statement in enumerate(statements, seed + list(KINDS).index(kind)):
        print(statement)
        alone.by_spark(statement)
        (shared.limno if turn % 2 else shared.by_spark)(statement)

    order = "id, n, s, place.x, place.y, p"
    query = f"SELECT * FROM {{t}} ORDER BY {order}"
    assert shared.read_alike(query) == alone.read_alike(query) != []
    assert shared.spark_accepts_checksum()
    if "ChangeDataFeed" in create:
        changes = "SELECT id, n, s, place, p, _change_type{} FROM table_changes('{{t}}', 0) ORDER BY {}"
        shared.read_alike(changes.format(", _commit_version", f"_commit_version, _change_type, {order}"))
        query = changes.format("", f"_change_type, {order}")
        assert shared.by_spark(query) == alone.by_spark(query)
