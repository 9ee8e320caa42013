"""Spark and Hive, which race only when asked for because they are slow."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet
from pyspark.sql import DataFrame

from checks.jvm import hive_oracle, start_spark

from .jobs import Entry, Task, seconds_of


def spark_entry(task: Task) -> Entry:
    job = task.job
    spark = start_spark(task.output.parent)
    csv = {"header": "true", "escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}

    def read() -> DataFrame:
        reader = spark.read.schema(task.table.schema).options(multiLine=task.table.has_quoted_newlines, **csv)
        return reader.load(str(task.input), format=job.source)

    def work() -> None:
        writer = read().write.options(compression=job.codec or "none", timestampFormat="yyyy-MM-dd HH:mm:ss", **csv)
        writer.save(str(task.output), format=job.target or "noop", mode="overwrite")

    def decoded() -> pa.Table:
        read().write.parquet(str(task.output), mode="overwrite")
        return pyarrow.parquet.read_table(task.output)

    return Entry(lambda: seconds_of(work), decoded)


def hive_entry(task: Task) -> Entry | None:
    job = task.job
    if job.target not in ("orc", "parquet"):
        return None
    columns = ", ".join(f"`{name}` {kind}" for name, kind in task.table.columns.items())
    text = (
        "row format delimited fields terminated by ',' null defined as '' tblproperties ('skip.header.line.count'='1')"
    )
    codec_key = "orc.compress" if job.target == "orc" else "parquet.compression"
    clock = "select reflect('java.lang.System', 'nanoTime');"
    script = task.output.with_suffix(".hql")
    script.write_text(f"""
        create table source ({columns}) {text if job.source == "csv" else f"stored as {job.source}"};
        load data local inpath '{task.input}' into table source;
        create external table target ({columns}) stored as {job.target} location '{task.output}'
            tblproperties ('{codec_key}'='{str(job.codec).upper()}');
        {clock}
        insert overwrite table target select * from source;
        {clock}
    """)

    def run() -> float:
        start, end = map(int, hive_oracle(script).split())
        return (end - start) / 1e9

    return Entry(run, decoded=lambda: pa.table({}))


JVM_PEERS: dict[str, Callable[[Task], Entry | None]] = {"spark": spark_entry, "hive": hive_entry}
