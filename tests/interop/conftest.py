import os

import pytest
from local_spark import start_spark

pytest_plugins = ["stores", "metastore", "proxy"]


@pytest.fixture(scope="session")
def spark(tmp_path_factory, starting_metastore):
    settings = {
        "spark.driver.extraClassPath": os.environ["DELTA_JARS"] + "/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        # VACUUM would run 10,000 tasks.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": f"thrift://127.0.0.1:{starting_metastore.port}",
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.hadoop.hive.exec.scratchdir": str(tmp_path_factory.mktemp("scratch") / "hive"),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = start_spark(settings)
    starting_metastore.wait()
    yield session
    session.stop()
