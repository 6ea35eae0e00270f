"""A real Hive Metastore, from the jars that come with PySpark."""

import os
from pathlib import Path

import pyspark
import pytest
from servers import HOST, Server, free_port


def start(folder):
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "DBCP",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": (folder / "warehouse").as_uri(),
    }
    properties = "".join(
        f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items()
    )
    (folder / "hive-site.xml").write_text(f"<configuration>{properties}</configuration>")
    (folder / "log4j2.properties").write_text(
        "appender.out.type = Console\nappender.out.name = out\n"
        "rootLogger.level = warn\nrootLogger.appenderRef.out.ref = out\n"
    )
    port = free_port()
    command = [
        "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC",
        f"-Dlog4j.configurationFile={folder}/log4j2.properties",
        "-cp", f"{folder}:{Path(pyspark.__file__).parent}/jars/*:{os.environ['DELTA_JARS']}/*",
        Path(__file__).with_name("LoopbackMetastore.java"), port,
    ]  # fmt: skip
    return Server(command, port, folder / "log")


@pytest.fixture(scope="session")
def starting_metastore(tmp_path_factory):
    """It may not answer yet, so that Spark can start meanwhile."""
    with start(tmp_path_factory.mktemp("metastore")) as server:
        yield server


@pytest.fixture(scope="session")
def metastore(starting_metastore):
    return f"thrift://{HOST}:{starting_metastore.wait().port}"
