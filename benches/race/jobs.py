"""What is raced, and how a contestant takes part."""

import operator
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute

from .tables import Table

Command = Sequence[str | Path]


OPERATORS = {"=": operator.eq, "<": operator.lt}


@dataclass(frozen=True)
class Query:
    """The rows of lineitem that pass every term. With no `columns` named, it takes all."""

    name: str
    terms: tuple[tuple[str, str, int | Decimal | date], ...]
    columns: tuple[str, ...] = ()

    @property
    def condition(self) -> str:
        def literal(value: int | Decimal | date) -> str:
            return f"'{value}'" if isinstance(value, date) else str(value)

        return " and ".join(f"{name} {sign} {literal(value)}" for name, sign, value in self.terms)

    def expression(self, column: Callable[[str], Any]) -> Any:
        """The condition, built on a library's own columns."""
        return reduce(operator.and_, (OPERATORS[sign](column(name), value) for name, sign, value in self.terms))

    def apply(self, rows: pa.Table) -> pa.Table:
        return rows.filter(self.expression(pyarrow.compute.field)).select(list(self.columns) or rows.column_names)


SORTED = Query("sorted", (("l_orderkey", "=", 3_000_001),))
SCATTERED = Query("scattered", (("l_partkey", "=", 77_777),))
PERCENT = Query(
    "percent",
    (("l_quantity", "<", Decimal("6.00")), ("l_shipdate", "<", date(1992, 11, 1))),
    ("l_orderkey", "l_extendedprice", "l_comment"),
)


@dataclass(frozen=True)
class Job:
    """Decodes a file in the `source` format, and writes it in the `target` format if there is one."""

    source: str
    target: str | None
    codec: str | None
    wanted_speed: float
    wanted_size: float | None = None
    query: Query | None = None

    @property
    def name(self) -> str:
        if self.query:
            return f"{self.query.name}-{self.source}"
        return f"{self.source}-to-{self.target}" if self.target else f"read-{self.source}"

    def suits(self, table: Table) -> bool:
        if self.query:
            return table.name == "lineitem"
        return table.is_flat or "csv" not in (self.source, self.target)


JOBS = [
    Job("csv", "orc", "zstd", wanted_speed=3, wanted_size=0.95),
    Job("parquet", "orc", "snappy", wanted_speed=3),
    Job("orc", "parquet", "snappy", wanted_speed=2),
    Job("csv", "parquet", "zstd", wanted_speed=2, wanted_size=0.85),
    Job("parquet", "csv", None, wanted_speed=2),
    Job("orc", None, None, wanted_speed=2),
    Job("csv", None, None, wanted_speed=2),
    Job("parquet", None, None, wanted_speed=1.3),
    *(
        Job(source, None, None, wanted_speed=1 if query is SORTED else wanted, query=query)
        for source, wanted in (("orc", 3), ("parquet", 2))
        for query in (SORTED, SCATTERED, PERCENT)
    ),
]


@dataclass(frozen=True)
class Task:
    """One contestant's go at a job."""

    job: Job
    table: Table
    output: Path
    programs: Path

    @property
    def input(self) -> Path:
        return self.table.file(self.job.source)


@dataclass(frozen=True)
class Entry:
    """`run` does a task and returns its seconds. `decoded` gives the rows of a job that writes nothing."""

    run: Callable[[], float]
    decoded: Callable[[], pa.Table]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result  # Freeing a table is not part of reading it.
    return seconds


def output_of(command: Command) -> bytes:
    """What a command prints. Its messages are shown only if it fails."""
    return _run(command, subprocess.PIPE)


def run_quietly(command: Command) -> None:
    _run(command, subprocess.DEVNULL)


def _run(command: Command, stdout: int) -> bytes:
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    return done.stdout


def rows_printed_by(command: Command) -> pa.Table:
    return pa.ipc.open_stream(output_of(command)).read_all()
