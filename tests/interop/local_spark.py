"""Starts a Spark on this machine, tuned for many queries on a few rows."""

import os
import sys
import time

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

SPARK_FAILED = (PySparkException, Py4JJavaError)
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    " -XX:ReservedCodeCacheSize=256m",
    # Compiling each plan takes longer than running it on a few rows.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def start_spark(settings=None):
    """Without `settings` it has neither Hive nor Delta."""
    # PySpark hands timestamps over in the local zone.
    os.environ |= {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    time.tzset()
    spark = SparkSession.builder.master("local[1]").config(map=SETTINGS | (settings or {})).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark
