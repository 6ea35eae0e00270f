"""Spark and Hive take the ORC files, the buckets and the changes to a metastore that limno writes."""

import json
import re
from pathlib import Path

import pytest
from engines import Refused, ask_limno, ask_spark, assert_same, run_limno
from pyarrow import orc
from pyspark.sql import SparkSession
from test_hive import COLUMNS, ROWS

OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
KEYED = """SELECT int(id * 7919 - 90000) AS i, xxhash64(id) AS big, concat('é', id) AS name, id / 3 AS ratio,
    if(id % 4 = 0, NULL, id % 2 = 0) AS flag, date_add(DATE '1969-12-01', int(id)) AS born FROM range(40)"""
BY_ALL = "CLUSTERED BY (i, big, name, ratio, flag, born) SORTED BY (big) INTO 5 BUCKETS"


class Engines:
    def __init__(self, spark: SparkSession, metastore: str) -> None:
        self.spark, self.flags = spark, ["--metastore", metastore]

    def limno(self, script: str) -> str:
        return str(run_limno(f"USE written; {script}", self.flags))

    def agree(self, table: str, query: str = "SELECT * FROM {} ORDER BY 1") -> int:
        self.spark.sql(f"REFRESH TABLE written.{table}")
        query = query.format(f"written.{table}")
        theirs = ask_spark(self.spark, query)
        assert_same(ask_limno(query, flags=self.flags), theirs)
        return len(theirs.rows)


@pytest.fixture(scope="module")
def both(spark: SparkSession, metastore: str) -> Engines:
    spark.sql("CREATE DATABASE written")
    return Engines(spark, metastore)


def buckets(folder: Path) -> dict[int, list[int]]:
    """The column `big` of each bucket that has rows, in the order of its file."""
    found = {}
    for file in folder.glob("[!.]*.orc"):
        number = re.findall(r"_(\d+)\.", file.name)[0]
        if values := orc.read_table(file)["big"].to_pylist():
            found[int(number)] = values
    return found


def test_spark_and_hive_read_our_orc(both: Engines) -> None:
    both.limno(f"CREATE TABLE wide ({COLUMNS}, day DATE, city STRING) STORED AS ORC; INSERT INTO wide {ROWS}")
    assert both.agree("wide") == 4
    # Spark skips stripes by their statistics.
    bounded = """id >= 3 AND tiny = 5 AND price = 0 AND wide = 1 AND name > 'y' AND flag AND ratio = -2
        AND born = DATE '1970-01-01' AND seen = TIMESTAMP '1901-01-01 00:00:01'"""
    assert both.agree("wide", f"SELECT id FROM {{}} WHERE {bounded}") == 1
    both.spark.conf.set("spark.sql.hive.convertMetastoreOrc", "false")
    try:
        assert both.agree("wide", "SELECT * EXCEPT (born) FROM {} ORDER BY id") == 4
    finally:
        both.spark.conf.unset("spark.sql.hive.convertMetastoreOrc")


@pytest.mark.parametrize("clause", ["USING orc", "STORED AS ORC"])
def test_both_put_each_row_in_the_same_bucket(both: Engines, tmp_path: Path, clause: str) -> None:
    columns = "(i INT, big BIGINT, name STRING, ratio DOUBLE, flag BOOLEAN, born DATE)"
    name = clause.split()[0].lower() + "_buckets"
    both.limno(f"CREATE TABLE {name} {columns} {clause} {BY_ALL} LOCATION '{tmp_path}'")
    both.spark.sql(f"INSERT INTO written.{name} {KEYED}")
    theirs = buckets(tmp_path)
    both.limno(f"INSERT OVERWRITE {name} {KEYED}")
    assert len(theirs) == 5
    assert buckets(tmp_path) == theirs
    assert both.agree(name, "SELECT i, name FROM {} ORDER BY i") == 40


def test_spark_reads_our_bucketed_parquet(both: Engines) -> None:
    both.limno(f"""CREATE TABLE dealt ({COLUMNS}, day DATE, city STRING) USING parquet PARTITIONED BY (day)
        CLUSTERED BY (wide) INTO 3 BUCKETS; INSERT INTO dealt BY NAME
        SELECT * FROM ({ROWS}) t(id, tiny, big, ratio, single, price, wide, name, code, flag, born, seen, raw,
            tags, attrs, place, day, city)""")
    assert both.agree("dealt") == 4
    assert both.agree("dealt", "SELECT id FROM {} WHERE wide = 1") == 1


def test_text_tables_in_a_metastore(both: Engines, tmp_path: Path) -> None:
    lines = [
        '1,"a,""b""",c',
        '2, "x" ,ab"c"d',
        '3,"open',
        "4,a\\b,\\\\",
        '5,"q\\"r",""',
        "6",
        "",
        '7"a,b",""z',
    ]
    (tmp_path / "odd.csv").write_text("\n".join(lines))
    both.limno(f"""CREATE TABLE quoted (id INT, a STRING, b STRING) {OPEN_CSV};
        LOAD DATA LOCAL INPATH '{tmp_path}' INTO TABLE quoted; INSERT INTO quoted VALUES (8, '"\\\\,', NULL);
        CREATE TABLE listed USING csv OPTIONS (header true, sep ';') PARTITIONED BY (p) AS SELECT 1 id, 'a' p;
        CREATE TABLE objects USING json AS SELECT 1 id, array('a') tags""")
    both.spark.sql("INSERT INTO written.listed VALUES (2, 'b')")
    assert [both.agree(name) for name in ["quoted", "listed", "objects"]] == [9, 2, 1]


def test_spark_sees_our_changes_to_the_catalog(both: Engines, tmp_path: Path) -> None:
    both.spark.sql("CREATE VIEW written.shown TBLPROPERTIES ('a' = '1') AS SELECT 1 AS n")
    both.limno(f"""INSERT OVERWRITE DIRECTORY '{tmp_path}/a' USING parquet SELECT 7 id;
        INSERT OVERWRITE DIRECTORY '{tmp_path}/b' USING parquet SELECT 8 id;
        CREATE TABLE moved USING parquet AS SELECT 1 id; ALTER TABLE moved SET LOCATION '{tmp_path}/a';
        CREATE TABLE parted STORED AS PARQUET PARTITIONED BY (p) AS SELECT 1 id, 1 p;
        ALTER TABLE parted PARTITION (p = 1) SET LOCATION '{tmp_path}/b';
        ALTER VIEW shown SET TBLPROPERTIES ('b' = '2'); ALTER VIEW shown UNSET TBLPROPERTIES ('a');
        ALTER DATABASE written SET DBPROPERTIES ('k' = 'v'); ALTER DATABASE written SET OWNER USER ana""")
    assert ask_spark(both.spark, "TABLE written.moved").rows == [[7]]
    assert ask_spark(both.spark, "TABLE written.parted").rows == [[8, 1]]
    properties = dict(ask_spark(both.spark, "SHOW TBLPROPERTIES written.shown").rows)
    assert (properties.get("a"), properties["b"]) == (None, "2")
    database = dict(ask_spark(both.spark, "DESCRIBE DATABASE EXTENDED written").rows)
    assert (database["Owner"], database["Properties"]) == ("ana", "((k,v))")
    with pytest.raises(Refused, match="would change"):
        both.limno(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/b' SELECT 1")
    both.limno("DROP TABLE moved")
    assert list(tmp_path.glob("a/*.parquet"))


def test_a_hive_4_metastore_keeps_buckets_and_locations(metastore4: str, tmp_path: Path) -> None:
    script = f"""CREATE DATABASE placed; USE placed; ALTER DATABASE placed SET LOCATION '{tmp_path}/home';
        ALTER DATABASE placed SET DBPROPERTIES ('comment' = 'kept');
        CREATE TABLE dealt (id INT) PARTITIONED BY (p INT) CLUSTERED BY (id) INTO 3 BUCKETS STORED AS ORC;
        INSERT INTO dealt VALUES (1, 1); INSERT OVERWRITE dealt VALUES (2, 1);
        ALTER TABLE dealt SET LOCATION '{tmp_path}/far'; INSERT INTO dealt VALUES (3, 2);
        CREATE TABLE listed USING csv PARTITIONED BY (p) AS SELECT 4 id, 1 p"""
    flags = ["--metastore", metastore4]
    run_limno(script, flags)
    total = "SELECT sum(id) FROM (TABLE placed.dealt UNION ALL TABLE placed.listed)"
    assert ask_limno(total, flags=flags).rows == [[9]]
    run_limno("DROP DATABASE placed CASCADE", flags)
    for folder in ["home/dealt/p=1", "far/p=2"]:
        names = sorted(file.name[:8] for file in (tmp_path / folder).glob("*.orc"))
        assert names == ["000000_0", "000001_0", "000002_0"]


def test_both_write_sequence_files_with_each_kind_of_compression(both: Engines) -> None:
    both.limno("CREATE TABLE records (id BIGINT, body STRING) STORED AS SEQUENCEFILE")
    insert = "INSERT INTO written.records SELECT id, repeat('é\\n', int(id)) FROM range(0, 300, 1, 1)"
    both.limno(insert)
    both.spark.sql(insert)
    prefix = "mapreduce.output.fileoutputformat.compress"
    try:
        both.spark.conf.set("hive.exec.compress.output", "true")
        for kind, codec in [("RECORD", "Default"), ("BLOCK", "Gzip"), ("BLOCK", "Snappy")]:
            both.spark.conf.set(f"{prefix}.type", kind)
            both.spark.conf.set(f"{prefix}.codec", f"org.apache.hadoop.io.compress.{codec}Codec")
            both.spark.sql(insert)
    finally:
        for key in ["hive.exec.compress.output", f"{prefix}.type", f"{prefix}.codec"]:
            both.spark.conf.unset(key)
    assert both.agree("records") == 1500


def test_both_read_the_groups_of_a_regex_alike(both: Engines, tmp_path: Path) -> None:
    (tmp_path / "log").write_text("a 1 TRUE\nb 2.5 no\nc 3\nd 4 true more\n")
    both.limno(
        "CREATE EXTERNAL TABLE log (host STRING, n INT, ok BOOLEAN) ROW FORMAT SERDE"
        " 'org.apache.hadoop.hive.serde2.RegexSerDe'"
        f" WITH SERDEPROPERTIES ('input.regex' = '([a-z]+) ([^ ]+)(?: ([^ ]+))?') LOCATION '{tmp_path}'"
    )
    assert both.agree("log") == 4


def test_describe_as_json_has_the_values_of_spark(both: Engines) -> None:
    both.spark.sql(
        "CREATE TABLE written.described (id INT COMMENT 'Key', price DECIMAL(5, 2), seen TIMESTAMP,"
        " code VARCHAR(2), tags MAP<STRING, ARRAY<STRUCT<a: INT>>>) PARTITIONED BY (day DATE)"
        " STORED AS ORC COMMENT 'All'"
    )
    question = "DESCRIBE EXTENDED written.described AS JSON"
    ours = json.loads(json.loads(both.limno(question))[0]["json_metadata"])
    theirs = json.loads(both.spark.sql(question).collect()[0][0])
    assert "columns" in ours
    assert ours == {key: theirs.get(key) for key in ours}
