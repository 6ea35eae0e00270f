"""A Delta table that both engines write and read."""

import json
from dataclasses import dataclass
from pathlib import Path

from engines import ask_limno, ask_spark, assert_same, run_limno
from pyspark.sql import SparkSession


@dataclass
class SharedTable:
    """In statements, `{t}` stands for it."""

    spark: SparkSession
    path: Path

    @property
    def log(self):
        return self.path / "_delta_log"

    def text(self, sql):
        return sql.replace("{t}", f"delta.`{self.path}`")

    def limno(self, *statements):
        return run_limno(self.text(";".join(statements)))

    def by_spark(self, sql):
        return [tuple(row) for row in self.spark.sql(self.text(sql)).collect()]

    def read_alike(self, query="SELECT * FROM {t} ORDER BY id"):
        """Spark's rows, once it is checked that limno gives the same."""
        theirs = ask_spark(self.spark, self.text(query))
        assert_same(ask_limno(self.text(query)), theirs)
        return theirs.rows

    def version(self):
        return max(int(file.stem) for file in self.log.glob("?" * 20 + ".json"))

    def actions(self, version, kind):
        lines = (self.log / f"{version:020}.json").read_text().splitlines()
        return [action[kind] for action in map(json.loads, lines) if kind in action]

    def spark_accepts_checksum(self):
        """Spark compares the newest .crc with its own replay of the log, and raises if they differ."""
        jvm = self.spark._jvm
        delta_log = jvm.org.apache.spark.sql.delta.DeltaLog
        delta_log.clearCache()
        snapshot = delta_log.forTable(self.spark._jsparkSession, str(self.path)).unsafeVolatileSnapshot()
        assert snapshot.version() == self.version()
        assert snapshot.checksumOpt().isDefined()
        return snapshot.validateChecksum(jvm.PythonUtils.toScalaMap({}))

    def forget_log_before(self, version):
        for file in self.log.iterdir():
            number = file.name.lstrip(".")[:20]
            if number.isdigit() and int(number) < version:
                file.unlink()
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
