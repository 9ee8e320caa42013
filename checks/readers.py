"""Other programs' readers. Each returns a whole file as an Arrow table."""

import tempfile
from pathlib import Path

import chdb
import duckdb
import polars
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from pyspark.sql import SparkSession

from .command import read_with_crate


def with_pyarrow(path: Path) -> pa.Table:
    if path.suffix == ".orc":
        return pyarrow.orc.read_table(path)
    return pyarrow.parquet.read_table(path, page_checksum_verification=True)


def with_crate(path: Path) -> pa.Table:
    try:
        return read_with_crate(f"print-{path.suffix[1:]}", path)
    except AssertionError as failure:
        if "DecodeTimestamp" not in str(failure):
            raise
        return read_with_crate("print-orc-micros", path)  # orc-rust must be told that a value is beyond nanoseconds.


def with_polars(path: Path) -> pa.Table:
    return polars.read_parquet(path).to_arrow()


def with_duckdb(path: Path, columns: str = "*", where: str = "true") -> pa.Table:
    return duckdb.connect().sql(f"select {columns} from '{path}' where {where}").to_arrow_table()


def with_clickhouse(path: Path, columns: str = "*", where: str = "true") -> pa.Table:
    settings = "max_threads = 1, input_format_parquet_preserve_order = 1"
    result = chdb.query(f"select {columns} from file('{path}') where {where} settings {settings}", "ArrowStream")
    return pa.ipc.open_stream(result.bytes()).read_all()


def with_spark(spark: SparkSession, path: Path) -> pa.Table:
    """Spark hands the rows over in a Parquet file of its own, in microseconds and the proleptic calendar."""
    spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED")
    with tempfile.TemporaryDirectory() as folder:
        spark.read.load(str(path), format=path.suffix[1:]).coalesce(1).write.parquet(folder, mode="overwrite")
        return pyarrow.parquet.read_table(folder)
