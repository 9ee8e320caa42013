"""What is raced, and how a contestant takes part."""

import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from .tables import Table

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Job:
    """Decodes a file in the `source` format, and writes it in the `target` format if there is one."""

    source: str
    target: str | None
    codec: str | None
    wanted_speed: float
    wanted_size: float | None = None

    @property
    def name(self) -> str:
        return f"{self.source}-to-{self.target}" if self.target else f"read-{self.source}"

    def suits(self, table: Table) -> bool:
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
