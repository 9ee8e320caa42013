"""Spark 3.5 and Hive 2.3, both from the jars in pyspark."""

import os
import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession

from .command import required_path


def start_spark(scratch: Path) -> SparkSession:
    """A local session in UTC that listens only on the loopback address."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -Dfile.encoding=UTF-8",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


def hive_oracle(*arguments: str | Path) -> str:
    """Runs the `hive-oracle` launcher, which is in the folder that PILASTER_TOOLS names, and returns what it prints."""
    command = [sys.executable, required_path("PILASTER_TOOLS") / "hive-oracle", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"Hive failed:\n{done.stdout}{done.stderr}")
    return done.stdout
