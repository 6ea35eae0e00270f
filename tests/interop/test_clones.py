"""Spark and limno take turns on clones, and on a table's manifests."""

import shutil
from pathlib import Path

import pytest
from engines import Refused
from pyspark.sql import SparkSession
from stores import Store
from tables import SharedTable

UNGUARDED = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
MANIFESTS = "delta.compatibility.symlinkFormatManifest.enabled = true"
ROWS = "SELECT id, if(id < 4, 'a b%:é', NULL) AS p FROM range(8)"


def contents(folder: Path) -> dict[Path, bytes]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if file.parent.name != ".limno_clones"}


def manifests(table: SharedTable) -> dict[Path, list[str]]:
    files = (table.path / "_symlink_format_manifest").rglob("manifest")
    return {file: sorted(file.read_text().splitlines()) for file in files}


def ids(table: SharedTable) -> list[int]:
    return [row[0] for row in table.read_alike()]


@pytest.fixture
def source(spark: SparkSession, tmp_path: Path) -> SharedTable:
    return SharedTable(spark, tmp_path / "the source")


@pytest.fixture
def clone(spark: SparkSession, tmp_path: Path) -> SharedTable:
    return SharedTable(spark, tmp_path / "clone")


def test_spark_goes_on_with_our_clones(source: SharedTable, clone: SharedTable) -> None:
    features = "delta.enableDeletionVectors = true, delta.enableRowTracking = true"
    source.limno(
        f"CREATE TABLE {{t}} PARTITIONED BY (p) TBLPROPERTIES ({features}) AS {ROWS}",
        "UPDATE {t} SET id = 11 WHERE id = 1",
    )
    before, name = contents(source.path), source.text("{t}")
    clone.limno(f"CREATE TABLE {{t}} SHALLOW CLONE {name}")
    clone.by_spark("DELETE FROM {t} WHERE id = 2")
    assert ids(clone) == [0, 3, 4, 5, 6, 7, 11]
    clone.limno(f"REPLACE TABLE {{t}} DEEP CLONE {name}")
    clone.by_spark("DELETE FROM {t} WHERE id = 5")
    clone.limno(f"REPLACE TABLE {{t}} DEEP CLONE {name}", UNGUARDED, "VACUUM {t} RETAIN 0 HOURS")
    assert clone.actions(4, "commitInfo")[0]["operationMetrics"]["numCopiedFiles"] == "0"
    assert clone.by_spark("SELECT sum(id), count(DISTINCT _metadata.row_id) FROM {t}") == [(38, 8)]
    assert clone.spark_accepts_checksum()
    assert contents(source.path) == before


def test_we_go_on_with_sparks_clone(source: SharedTable, clone: SharedTable) -> None:
    features = "delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name'"
    source.limno(
        f"CREATE TABLE {{t}} CLUSTER BY (id) TBLPROPERTIES ({features}) AS {ROWS}",
        "DELETE FROM {t} WHERE id = 1",
    )
    before, name = contents(source.path), source.text("{t}")
    clone.by_spark(f"CREATE TABLE {{t}} SHALLOW CLONE {name}")
    clone.limno("DELETE FROM {t} WHERE id = 2", f"REPLACE TABLE {{t}} SHALLOW CLONE {name}")
    clone.limno("UPDATE {t} SET id = 10 WHERE id = 0", "OPTIMIZE {t}")
    clone.limno(UNGUARDED, "VACUUM {t} LITE RETAIN 0 HOURS", "VACUUM {t} RETAIN 0 HOURS")
    assert ids(clone) == [2, 3, 4, 5, 6, 7, 10]
    assert contents(source.path) == before


def test_our_manifests_are_those_that_spark_writes(source: SharedTable) -> None:
    source.limno(
        f"CREATE TABLE {{t}} PARTITIONED BY (p) TBLPROPERTIES ({MANIFESTS}) AS {ROWS}",
        "INSERT INTO {t} VALUES (8, 'gone'), (9, NULL)",
        "DELETE FROM {t} WHERE id IN (0, 8)",
    )
    ours = manifests(source)
    shutil.rmtree(source.path / "_symlink_format_manifest")
    source.by_spark("GENERATE symlink_format_manifest FOR TABLE {t}")
    assert len(ours) == 2
    assert manifests(source) == ours
    source.limno("DELETE FROM {t} WHERE p IS NULL", "GENERATE symlink_format_manifest FOR TABLE {t}")
    assert len(manifests(source)) == 1


def test_spark_reads_what_fsck_leaves(source: SharedTable) -> None:
    source.limno(
        f"CREATE TABLE {{t}} PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true) AS {ROWS}",
        "DELETE FROM {t} WHERE id = 5",
    )
    next(source.path.glob("deletion_vector_*")).unlink()
    with pytest.raises(Refused, match="which rows"):
        source.limno("FSCK REPAIR TABLE {t}")
    shutil.rmtree(source.path / "p=__HIVE_DEFAULT_PARTITION__")
    source.limno("FSCK REPAIR TABLE {t}")
    assert ids(source) == [0, 1, 2, 3]


def test_clones_reach_from_one_store_into_another(s3: Store, tmp_path: Path) -> None:
    local, deep = f"delta.`{tmp_path}/local`", f"delta.`{s3.url}/deep`"
    shallow, back = f"delta.`{tmp_path}/shallow`", f"delta.`{s3.url}/shallow`"
    s3.run(f"""{UNGUARDED};
        CREATE TABLE {local} PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true) AS {ROWS};
        DELETE FROM {local} WHERE id = 1;
        CREATE TABLE {deep} DEEP CLONE {local};
        CREATE TABLE {shallow} SHALLOW CLONE {deep};
        CREATE TABLE {back} SHALLOW CLONE {shallow};
        DELETE FROM {back} WHERE id IN (2, 4); OPTIMIZE {back};
        VACUUM {back} LITE RETAIN 0 HOURS; VACUUM {back} RETAIN 0 HOURS; FSCK REPAIR TABLE {back};
        GENERATE symlink_format_manifest FOR TABLE {back}""")
    [[_, _, removed, copied, _, _]] = s3.rows(f"REPLACE TABLE {deep} DEEP CLONE {local}")
    assert (removed, copied) == (0, 0)
    sums = ", ".join(f"(SELECT sum(id) FROM {t}) AS s{n}" for n, t in enumerate([deep, shallow, back]))
    assert s3.rows(f"SELECT {sums}") == [[27, 27, 21]]
