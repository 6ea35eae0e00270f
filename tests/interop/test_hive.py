"""limno and Spark share Hive tables through a real metastore."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from engines import Refused, ask_limno, ask_spark, assert_same
from interception import intercepted
from pyarrow import orc

COLUMNS = """id INT, Tiny TINYINT, big BIGINT, ratio DOUBLE, single FLOAT, price DECIMAL(9, 2),
    wide DECIMAL(30, 8), name STRING, code VARCHAR(5), flag BOOLEAN, born DATE, seen TIMESTAMP, raw BINARY,
    tags ARRAY<STRING>, attrs MAP<STRING, INT>, place STRUCT<x: INT, at: TIMESTAMP, near: ARRAY<DATE>>"""
KEYS = "Day DATE, city STRING"
ROWS = """SELECT * FROM VALUES
    (1, 1Y, 9007199254740993, 1.5D, 0.1F, 12.34, 1234567890123456789012.12345678, 'é|ü', 'ab', true,
        DATE '1500-03-01', TIMESTAMP '1969-12-31 23:59:58.123456', X'00FF', array('a', NULL), map('k', 1),
        named_struct('x', 1, 'at', TIMESTAMP '2300-01-01 00:00:00', 'near', array(DATE '2024-02-29')),
        DATE '2024-06-01', 'São Paulo/SP'),
    (2, -128Y, -1, double('NaN'), float('-Infinity'), -0.01, 0, '', 'abcde', false,
        DATE '2024-01-31', TIMESTAMP '2024-06-01 10:00:00', X'61', array(), map(), NULL,
        DATE '2024-06-01', 'a=b: 50%'),
    (3, 5Y, 7, -2D, 2F, 0, 1, repeat('z', 2000), 'c', true, DATE '1970-01-01',
        TIMESTAMP '1901-01-01 00:00:01', NULL, NULL, map('a', NULL),
        named_struct('x', NULL, 'at', NULL, 'near', NULL), DATE '2024-06-01', 'a=b: 50%'),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
        DATE '2024-06-02', NULL)"""
FORMATS = {
    "hive_parquet": "STORED AS PARQUET",
    "hive_text": "STORED AS TEXTFILE",
    "own_text": r"""ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\'
        COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':' NULL DEFINED AS 'nil'""",
    "source_parquet": "USING parquet",
}
ORC = {"hive_orc": "STORED AS ORC", "source_orc": "USING orc"}
EXTREMES = ", ".join(
    f"min({name}), max({name}), count({name})"
    for name in ["id", "tiny", "big", "ratio", "price", "wide", "name", "flag", "born", "seen", "day", "city"]
)


class Shared:
    """Both engines, in one database."""

    def __init__(self, spark, metastore):
        self.spark, self.metastore = spark, metastore

    def limno(self, script):
        """The rows that the script prints, and what its last statement read."""
        command = [os.environ["LIMNO"], "--metastore", self.metastore, "--format", "jsonl", "--stats", "-q"]
        done = subprocess.run(
            [*command, "-c", f"USE shared; {script}"], capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Refused(done.stderr)
        rows = [list(json.loads(line).values()) for line in done.stdout.splitlines()]
        return rows, json.loads(done.stderr.splitlines()[-1])

    def agree(self, table, *queries):
        self.spark.sql(f"REFRESH TABLE shared.{table}")
        name = in_spark = f"shared.{table}"
        if table.endswith("_text"):
            # In a text table, Spark shows the folder's name for the NULL partition of a string key.
            city = "nullif(city, '__HIVE_DEFAULT_PARTITION__') AS city"
            in_spark = f"(SELECT * EXCEPT (city), {city} FROM {name})"
        for query in queries or ["SELECT * FROM {} ORDER BY id"]:
            theirs = ask_spark(self.spark, query.format(in_spark))
            ours = ask_limno(query.format(name), flags=["--metastore", self.metastore])
            assert_same(ours, theirs)
            assert "*" not in query or ours.names == theirs.names
        return len(theirs.rows)

    def in_spark(self, *statements):
        self.spark.sql("USE shared")
        try:
            return [self.spark.sql(statement).collect() for statement in statements][-1]
        finally:
            self.spark.sql("USE default")

    def refuses(self, script, message):
        with pytest.raises(Refused, match=message):
            self.limno(script)


@pytest.fixture(scope="module")
def both(spark, metastore):
    spark.sql("CREATE DATABASE shared")
    return Shared(spark, metastore)


@pytest.mark.parametrize(("name", "clause"), (FORMATS | ORC).items(), ids=FORMATS | ORC)
def test_limno_reads_what_spark_wrote(both, name, clause):
    both.in_spark(
        f"CREATE TABLE {name} ({COLUMNS}) {clause} PARTITIONED BY ({KEYS})",
        f"INSERT INTO {name} {ROWS}",
        f"ALTER TABLE {name} ADD PARTITION (day = '2024-06-03', city = 'empty')",
    )
    assert both.agree(name) == 4
    both.agree(name, f"SELECT {EXTREMES} FROM {{}}", "SELECT id FROM {} WHERE big > 0 AND city LIKE 'a=%'")
    listed, read = both.limno(f"SHOW PARTITIONS {name}")
    assert (len(listed), read["directories_listed"], read["data_files_read"]) == (4, 0, 0)
    assert both.limno(f"SHOW LATEST PARTITION {name}")[0][0][:2] == ["2024-06-02", None]


@pytest.mark.parametrize(("name", "clause"), FORMATS.items(), ids=FORMATS)
def test_spark_reads_what_limno_wrote(both, name, clause):
    name = f"our_{name}"
    both.limno(f"""CREATE TABLE first ({COLUMNS}) {clause} PARTITIONED BY ({KEYS}); INSERT INTO first {ROWS};
        ALTER TABLE first RENAME TO {name}""")
    assert both.agree(name) == 4
    both.in_spark(f"INSERT INTO {name} (id, day, city) VALUES (5, DATE '2024-06-01', 'São Paulo/SP')")
    both.limno(f"""ALTER TABLE {name} ADD COLUMNS (later INT);
        ALTER TABLE {name} DROP PARTITION (day = '2024-06-02');
        INSERT OVERWRITE {name} PARTITION (day = '2024-06-01', city = 'a=b: 50%') (id, later) VALUES (6, 6);
        ALTER TABLE {name} PARTITION (day = '2024-06-01', city = 'São Paulo/SP')
        RENAME TO PARTITION (day = '2024-07-01', city = '../x')""")
    assert both.agree(name) == 3
    assert len(both.in_spark(f"SHOW PARTITIONS {name}")) == 2
    folder = Path(both.limno(f"DESCRIBE DETAIL {name}")[0][0][4].removeprefix("file:"))
    both.limno(f"DROP TABLE {name}")
    assert folder.name == name
    assert not folder.exists()


def test_orc_footers_and_spark_only_types(both, tmp_path):
    both.spark.sql(
        "SELECT id, TIMESTAMP_NTZ '2024-06-01 10:00:00' AS at, id % 2 AS p FROM range(50000)"
    ).write.orc(str(tmp_path / "t"), partitionBy="p", compression="zlib")
    query = f"SELECT count(*), min(id), max(id) FROM orc.`{tmp_path}/t`"
    assert both.limno(query)[0] == [[50000, 0, 49999]]
    assert "2 answered from their footers, 0 to be read" in both.limno(f"EXPLAIN {query}")[0][0][0]
    query = f"SELECT * FROM orc.`{tmp_path}/t` WHERE id > 49997 ORDER BY id"
    assert_same(ask_limno(query), ask_spark(both.spark, query))
    file = next((tmp_path / "t/p=1").glob("*.orc"))
    file.write_bytes(file.read_bytes()[:-9])
    both.refuses(query, "truncated or damaged")


def test_compressed_text(both, tmp_path):
    for number, codec in enumerate(["gzip", "bzip2", "deflate", "snappy"]):
        lines = both.spark.sql("SELECT concat(id, chr(1), 'row ', id) FROM range(30000)")
        lines.write.text(str(tmp_path / f"p={number}"), compression=codec)
    both.limno(f"""CREATE EXTERNAL TABLE packed (id INT, s STRING) PARTITIONED BY (p INT) STORED AS TEXTFILE
        LOCATION '{tmp_path}'; MSCK REPAIR TABLE packed""")
    assert both.agree("packed", "SELECT p, count(*), sum(id), max(s) FROM {} GROUP BY p ORDER BY p") == 4


def test_partitions_with_a_place_and_a_format_of_their_own(both, tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/000000_0").write_text("7\n")
    both.in_spark(
        "CREATE TABLE placed (id INT) PARTITIONED BY (p INT) STORED AS TEXTFILE",
        f"ALTER TABLE placed ADD PARTITION (p = 1) LOCATION '{tmp_path}/a b'",
        f"ALTER TABLE placed ADD PARTITION (p = 2) LOCATION '{tmp_path}/text'",
        "INSERT INTO placed PARTITION (p = 1) VALUES (1)",
        "ALTER TABLE placed PARTITION (p = 2) SET SERDEPROPERTIES ('serialization.null.format' = '7')",
    )
    both.limno("INSERT OVERWRITE placed PARTITION (p = 1) VALUES (2), (7)")
    assert both.agree("placed") == 3
    assert both.limno("SELECT id FROM placed WHERE p = 2")[0] == [[None]]
    both.refuses("INSERT INTO placed VALUES (1, 2)", "a format of its own")
    both.refuses("ALTER TABLE placed PARTITION (p = 1) RENAME TO PARTITION (p = 3)", "would move")


def test_views_and_delta_tables_go_both_ways(both, tmp_path):
    both.in_spark(
        "CREATE TABLE their_delta USING delta AS SELECT id FROM range(3)",
        "CREATE VIEW their_view (Twice) AS SELECT id * 2 AS n FROM their_delta",
    )
    both.limno(f"""DELETE FROM their_delta WHERE id = 0;
        CREATE TABLE made PARTITIONED BY (p) AS SELECT twice AS id, 1 AS p FROM their_view;
        ALTER TABLE made RENAME TO our_delta;
        CREATE VIEW our_view AS SELECT id AS Id, array(p) AS ps FROM our_delta;
        CREATE TABLE converted STORED AS PARQUET PARTITIONED BY (p) LOCATION '{tmp_path}' AS TABLE our_delta;
        CONVERT TO DELTA converted; UPDATE converted SET id = 9 WHERE id = 2""")
    assert [both.agree(name) for name in ["our_delta", "our_view", "converted"]] == [2, 2, 2]
    assert both.agree("their_view", "SELECT * FROM {} ORDER BY 1") == 2
    assert [row[1] for row in both.limno("SHOW VIEWS")[0]] == ["our_view", "their_view"]


def test_a_converted_table_keeps_its_plain_names(both, tmp_path):
    both.in_spark(
        f"""CREATE TABLE unmapped STORED AS PARQUET LOCATION '{tmp_path}'
        TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT 1 AS n"""
    )
    both.limno("CONVERT TO DELTA unmapped")
    assert both.agree("unmapped", "SELECT * FROM {} WHERE n = 1") == 1


def test_the_incremental_cycle(both):
    script = (Path(__file__).parents[2] / "examples/incremental_cycle.sql").read_text()
    for clause in ["USING delta", "STORED AS PARQUET"]:
        both.limno(script.replace("${format}", clause) * 2)
        assert both.agree("base_table") == both.agree("reconcile_view") == 2
        both.limno("DROP TABLE base_table; DROP TABLE incremental_table")


def test_a_write_leaves_no_stale_row_counts(both):
    both.in_spark(
        "CREATE TABLE counted STORED AS PARQUET PARTITIONED BY (p) AS SELECT 1 AS id, 1 AS p",
        "ANALYZE TABLE counted COMPUTE STATISTICS",
        "ANALYZE TABLE counted PARTITION (p) COMPUTE STATISTICS",
    )
    questions = ["DESCRIBE EXTENDED counted", "DESCRIBE EXTENDED counted PARTITION (p = 1)"]
    assert all("1 rows" in str(both.in_spark(question)) for question in questions)
    both.limno("INSERT INTO counted VALUES (2, 1)")
    assert not any(
        "1 rows" in str(both.in_spark("REFRESH TABLE counted", question)) for question in questions
    )


def test_what_limno_would_misread_is_refused_by_name(both):
    both.in_spark(
        "CREATE TABLE acid (id INT) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC"
        " TBLPROPERTIES ('transactional' = 'true')",
        "CREATE TABLE quoted (id STRING) STORED AS RCFILE",
        "CREATE TABLE bucketed USING parquet CLUSTERED BY (id) INTO 2 BUCKETS AS SELECT id FROM range(4)",
        "CREATE TABLE backfilled USING parquet AS SELECT 1 AS id",
        "ALTER TABLE backfilled ADD COLUMN n INT DEFAULT 5",
    )
    both.refuses("TABLE acid", "Hive ACID")
    both.refuses("TABLE quoted", "ColumnarSerDe")
    both.refuses("TABLE backfilled", "DEFAULT for older rows")
    both.limno("INSERT INTO bucketed VALUES (4)")
    assert both.agree("bucketed") == 5
    both.limno("DROP TABLE quoted")
    both.refuses("TABLE quoted", "not found")


def test_a_view_keeps_its_time_zone(both):
    both.in_spark(
        "SET TIME ZONE 'America/Sao_Paulo'",
        "CREATE VIEW zoned AS SELECT hour(timestamp_seconds(0)) AS h",
        "CREATE VIEW unzoned AS SELECT 1 AS n",
        "SET TIME ZONE 'UTC'",
    )
    script = "TABLE unzoned; TABLE zoned; DROP VIEW zoned; DROP VIEW unzoned"
    assert both.limno(script)[0] == [[1], [21]]


def test_a_drop_spares_folders_outside_the_table(both, tmp_path):
    both.limno(f"""CREATE TABLE lender USING parquet LOCATION '{tmp_path}' AS SELECT 1 AS id;
        CREATE TABLE borrower (id INT) PARTITIONED BY (p INT) STORED AS PARQUET;
        ALTER TABLE borrower ADD PARTITION (p = 1) LOCATION '{tmp_path}'
            PARTITION (p = 2) LOCATION '{tmp_path}';
        ALTER TABLE borrower DROP PARTITION (p = 1); DROP TABLE borrower""")
    assert both.agree("lender") == 1


def test_spark_plans_with_the_size_after_a_write(both):
    both.limno("""CREATE TABLE grown STORED AS TEXTFILE AS SELECT 1L AS id;
        INSERT INTO grown SELECT * FROM range(10000, 20000)""")
    assert "60002 bytes" in str(both.in_spark("DESCRIBE EXTENDED grown"))


def test_a_row_written_while_its_partition_is_dropped_stays(both):
    both.limno("CREATE TABLE raced USING parquet PARTITIONED BY (p) AS SELECT 1 AS id, 1 AS p")
    insert = "INSERT INTO raced VALUES (100, 1)"
    with intercepted(both.metastore, b"drop_partitions_req", before=lambda: both.limno(insert)) as slow:
        Shared(None, slow).limno("INSERT OVERWRITE raced VALUES (2, 2)")
    assert both.limno("SELECT id FROM raced ORDER BY id")[0] == [[2], [100]]


def test_a_table_whose_answer_is_lost_keeps_its_rows(both):
    with intercepted(both.metastore, b"create_table", loses_reply=True) as lossy:
        Shared(None, lossy).refuses(
            "CREATE TABLE lost USING parquet AS SELECT * FROM range(3)", "may or may not"
        )
    assert both.agree("lost") == 3


def test_orc_times_before_1970_from_the_cpp_writer(both, tmp_path):
    def read(*times):
        values = pa.array(times).cast(pa.timestamp("ns"))
        orc.write_table(pa.table({"at": values}), tmp_path / "t.orc")
        return both.limno(f"SELECT string(at) FROM orc.`{tmp_path}/t.orc`")[0]

    times = [
        "1965-03-04 05:06:07.5",
        "1969-12-31 23:59:59.999999",
        "1969-12-31 23:59:58.001",
        "2020-01-01 00:00:00.25",
    ]
    assert read(*times) == [[time] for time in times]
    with pytest.raises(Refused, match="nanoseconds"):
        read("1969-12-31 23:59:59.999999999")


def test_databases(both, tmp_path):
    both.limno(f"""CREATE DATABASE a_b COMMENT 'ours' LOCATION '{tmp_path}/d';
        CREATE TABLE a_b.t USING parquet AS SELECT 1 id""")
    assert (tmp_path / "d/t").is_dir()
    assert "ours" in str(both.in_spark("DESCRIBE DATABASE a_b"))
    assert both.limno("SHOW TABLES IN a_b")[0] == [["a_b", "t", False]]
    both.refuses("DROP DATABASE a_b", "not empty")
    (tmp_path / "d/notes.txt").write_text("not a table's")
    both.limno("DROP DATABASE a_b CASCADE")
    both.refuses("SHOW TABLES IN a_b", "is not found")
    assert os.listdir(tmp_path / "d") == ["notes.txt"]


def test_the_latest_of_20000_partitions(both, tmp_path):
    both.limno(f"CREATE TABLE one USING parquet LOCATION '{tmp_path}/one' AS SELECT 1 AS value")
    for number in range(20000):
        folder = (
            tmp_path
            / f"t/city=C{number // 200}/day=2024-06-{number // 10 % 20 + 1:02}/hour={number % 10 * 250}"
        )
        folder.mkdir(parents=True)
        os.link(next((tmp_path / "one").glob("*.parquet")), folder / "000000_0")
    both.limno(f"""CREATE EXTERNAL TABLE readings (value INT) PARTITIONED BY (city STRING, day DATE, hour INT)
        STORED AS PARQUET LOCATION '{tmp_path}/t'; MSCK REPAIR TABLE readings""")
    place = "city = 'C36' AND day = '2024-06-20'"
    for query, answer in [
        ("SHOW LATEST PARTITION readings WHERE city = 'C36'", ["C36", "2024-06-20", 2250]),
        (f"SELECT * FROM readings WHERE {place} AND hour = (SELECT max(hour) FROM readings WHERE {place})",
         [1, "C36", "2024-06-20"]),
    ]:  # fmt: skip
        rows, read = both.limno(query)
        assert [row[:3] for row in rows] == [answer]
        assert (read["metastore_calls"], read["directories_listed"], read["data_files_read"]) == (3, 1, 1)
    assert len(both.limno("SHOW PARTITIONS readings")[0]) == 20000


@pytest.mark.parametrize(
    ("name", "clauses"),
    [
        ("told_delta", "USING delta"),
        ("told_source", "USING parquet"),
        ("told_text", "STORED AS TEXTFILE"),
    ],
)
def test_tools_find_sparks_lines_in_a_description(both, name, clauses):
    both.in_spark(
        f"CREATE TABLE {name} (id BIGINT COMMENT 'key', tags MAP<STRING, ARRAY<INT>>) {clauses} "
        "PARTITIONED BY (day DATE) COMMENT 'told'"
    )

    def lines(query):
        return both.limno(query)[0], [list(row) for row in both.in_spark(query)]

    def comparable(rows):
        return [row for row in rows if row[0] != "Location" and "Properties" not in row[0]]

    ours, theirs = lines(f"DESCRIBE EXTENDED shared.{name}")
    assert comparable(row for row in theirs if row in ours) == comparable(ours)
    assert {"Type", "Provider", "Location", "Comment"} <= {label for label, *_ in ours}
    [ours], [theirs] = lines(f"SHOW TABLE EXTENDED IN shared LIKE '{name}'")
    assert ours[:3] == theirs[:3]
    shown = {line for line in ours[3].splitlines() if line.startswith(("Table:", "Type", "Provider"))}
    assert len(shown) == 3 and shown <= set(theirs[3].splitlines())
    # Spark leaves a Delta table's columns out.
    if clauses != "USING delta":
        assert ours[3].partition("Schema")[2] == theirs[3].partition("Schema")[2]
