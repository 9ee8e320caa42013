"""The peers. Each gives its entry for a task, or None if it cannot do that job."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import chdb
import duckdb
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet

from .jobs import Entry, Job, Task, output_of, rows_printed_by, seconds_of
from .tables import ARROW_TYPES

CLICKHOUSE_FORMATS = {"csv": "CSVWithNames", "orc": "ORC", "parquet": "Parquet"}
CLICKHOUSE_TYPES = {
    "boolean": "Bool",
    "int": "Int32",
    "bigint": "Int64",
    "float": "Float32",
    "double": "Float64",
    "decimal(15,2)": "Decimal(15,2)",
    "string": "String",
    "date": "Date32",
    "timestamp": "DateTime64(9, 'UTC')",
}


def _select(job: Job, source: str) -> str:
    if not job.query:
        return f"select * from {source}"
    return f"select {', '.join(job.query.columns) or '*'} from {source} where {job.query.condition}"


def pyarrow_entry(task: Task) -> Entry:
    job = task.job

    def read() -> pa.Table:
        if job.query:
            columns, condition = list(job.query.columns) or None, job.query.expression(pyarrow.dataset.field)
            return pyarrow.dataset.dataset(task.input, format=job.source).to_table(columns, condition)
        if job.source == "csv":
            return task.table.read_csv(task.input)
        if job.source == "parquet":
            return pyarrow.parquet.read_table(task.input)
        # The ORC reader has no threads of its own.
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            stripes = range(pyarrow.orc.ORCFile(task.input).nstripes)
            return pa.Table.from_batches(pool.map(lambda n: pyarrow.orc.ORCFile(task.input).read_stripe(n), stripes))

    def work() -> pa.Table:
        rows = read()
        if job.target == "csv":
            pyarrow.csv.write_csv(rows, task.output)
        elif job.target == "parquet":
            pyarrow.parquet.write_table(rows, task.output, compression=job.codec)
        elif job.target == "orc":
            pyarrow.orc.write_table(rows, task.output, compression=job.codec, dictionary_key_size_threshold=0.8)
        return rows

    return Entry(lambda: seconds_of(work), read)


def polars_entry(task: Task) -> Entry | None:
    job = task.job
    if "orc" in (job.source, job.target):
        return None
    columns = task.table.columns if job.source == "csv" else {}
    # Polars parses timestamps several times faster from a string column than in its CSV reader.
    stamps = [name for name, kind in columns.items() if kind == "timestamp"]
    types = {name: pa.string() if name in stamps else ARROW_TYPES[kind] for name, kind in columns.items()}
    schema = polars.Schema(pa.schema(types))
    codec: Any = job.codec

    def scan() -> polars.LazyFrame:
        if job.query:
            rows = polars.scan_parquet(task.input).filter(job.query.expression(polars.col))
            return rows.select(job.query.columns or "*")
        if job.source == "parquet":
            return polars.scan_parquet(task.input)
        parsed = (polars.col(name).str.to_datetime("%Y-%m-%d %H:%M:%S") for name in stamps)
        return polars.scan_csv(task.input, schema=schema).with_columns(parsed)

    def work() -> object:
        if job.target == "csv":
            return scan().sink_csv(task.output)
        if job.target == "parquet":
            return scan().sink_parquet(task.output, compression=codec)
        return scan().collect()

    return Entry(lambda: seconds_of(work), lambda: scan().collect().to_arrow())


def duckdb_entry(task: Task) -> Entry | None:
    job = task.job
    if "orc" in (job.source, job.target):
        return None
    query = _select(job, f"'{task.input}'")
    if job.source == "csv":
        query = f"""from read_csv('{task.input}', columns = {task.table.columns}, header = true, auto_detect = false,
            quote = '"', escape = '"')"""
    options = f"format {job.target}" + (f", compression {job.codec}" if job.codec else "")
    # Later runs would otherwise answer from DuckDB's own copy of the file.
    settings: dict[str, Any] = {"enable_external_file_cache": False}
    connection = duckdb.connect(config=settings)
    connection.execute("set enable_progress_bar = false")

    def read() -> pa.Table:
        return connection.sql(query).to_arrow_table()

    def write() -> object:
        return connection.execute(f"copy ({query}) to '{task.output}' ({options})")

    return Entry(lambda: seconds_of(write if job.target else read), read)


def clickhouse_entry(task: Task) -> Entry:
    job = task.job
    arguments = f"'{task.input}', {CLICKHOUSE_FORMATS[job.source]}"
    if job.source == "csv":
        columns = (f"{name} Nullable({CLICKHOUSE_TYPES[kind]})" for name, kind in task.table.columns.items())
        arguments += f", $${', '.join(columns)}$$"
    settings = "format_csv_null_representation = '', date_time_input_format = 'basic'"
    if job.query:
        # Later runs would otherwise know from the first which row groups match.
        settings += ", use_query_condition_cache = 0"
    if job.codec:
        settings += f", output_format_{job.target}_compression_method = '{job.codec}'"
    query = _select(job, f"file({arguments})")
    statement = query
    if job.target:
        statement = f"insert into function file('{task.output}', {CLICKHOUSE_FORMATS[job.target]}) {query}"
    session = chdb.connect()
    session.query(f"set {settings}")
    return Entry(
        lambda: seconds_of(lambda: session.query(statement, "Null")),
        lambda: pa.ipc.open_stream(session.query(query, "ArrowStream").bytes()).read_all(),
    )


def _crate_entry(source: str) -> Callable[[Task], Entry | None]:
    def entry(task: Task) -> Entry | None:
        if task.job.name != f"read-{source}":
            return None
        return Entry(
            lambda: float(output_of([task.programs / "peer", task.job.name, task.input])),
            lambda: rows_printed_by([task.programs / "peer", f"print-{source}", task.input]),
        )

    return entry


PEERS: dict[str, Callable[[Task], Entry | None]] = {
    "clickhouse": clickhouse_entry,
    "polars": polars_entry,
    "duckdb": duckdb_entry,
    "pyarrow": pyarrow_entry,
    "parquet": _crate_entry("parquet"),
    "orc-rust": _crate_entry("orc"),
}
