"""What the jobs share: running a script, timing it and checking what it gives."""

import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..jobs import Command, output_of, run_quietly, seconds_of
from ..ours import reported_megabytes, with_memory_report
from .dataset import SCHEMAS, Dataset
from .rows import Rows, open_duckdb, printed_rows

TOO_SLOW_TO_REPEAT = 30
Work = Callable[[], object]
Check = Callable[[Rows], str]
"""Says what is wrong with a run's rows or files, or nothing."""


@dataclass(frozen=True)
class Outcome:
    """A run that failed or gave a wrong answer has no time."""

    seconds: float | None = None
    megabytes: float | None = None
    fault: str = ""

    @property
    def time(self) -> str:
        return self.fault or f"{self.seconds:#.3g}"

    @property
    def peak(self) -> str:
        return f"{self.megabytes:.0f}" if self.megabytes else ""

    def over(self, other: "Outcome") -> float | None:
        return self.seconds / other.seconds if self.seconds and other.seconds else None


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Course:
    program: Path
    data: Dataset
    scratch: Path
    runs: int
    timeout: int
    rows: int
    queries: list[int]
    formats: list[str]
    peers: list[str]
    our_faults: list[str] = field(default_factory=list)

    @property
    def parquet_files(self) -> dict[str, Path]:
        return {table: self.data.file("parquet", table) for table in SCHEMAS}

    @property
    def columnar_formats(self) -> list[str]:
        return [form for form in self.formats if form != "text"]

    def sql(self, script: str, *options: str, warehouse: Path | None = None) -> Command:
        folder = warehouse or self.scratch / "warehouse"
        return [self.program, "sql", "--silent", "--warehouse", folder, *options, "-e", script]

    def tpch_sql(self, form: str, script: str) -> Command:
        return self.sql(script, "--database", form, warehouse=self.data.warehouse)

    def generated(self, name: str, query: str) -> Path:
        """A Parquet file that DuckDB writes once, alone in its folder."""
        file = self.data.folder / "generated" / f"{name}-{self.rows}" / "data.parquet"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_name(".partial")
            with open_duckdb({}) as connection:
                connection.execute(f"copy ({query}) to '{partial}' (format parquet, compression snappy)")
            partial.rename(file)
        return file

    def declare(self, name: str, columns: str, file: Path) -> None:
        run_quietly(self.sql(f"create external table {name} ({columns}) stored as parquet location '{file.parent}'"))

    def time(self, label: str, first: Callable[[], Rows], check: Check, again: Work, reset: Work) -> Outcome:
        """The median after a warm-up, which is checked. With no further runs, the warm-up's own time."""

        def timed(work: Work) -> float:
            reset()
            os.sync()  # Nobody pays for what another left unwritten.
            return seconds_of(work)

        rows: Rows = []
        try:
            warm_up = timed(lambda: rows.extend(first()))
            if wrong := check(rows):
                print(f"{label}: wrong: {wrong}", file=sys.stderr)
                return Outcome(fault="wrong")
            times = [timed(again) for _ in range(self.runs if warm_up < TOO_SLOW_TO_REPEAT else 0)]
        except Exception as error:  # Each engine has its own kinds.
            message = str(error).strip()
            print(f"{label}: {message[:500]}", file=sys.stderr)
            return Outcome(fault="timeout" if message.startswith("timeout:") or "TIMEOUT" in message else "failed")
        outcome = Outcome(statistics.median(times or [warm_up]))
        print(f"{label}: {outcome.time} s", file=sys.stderr)
        return outcome

    def peer(self, label: str, work: Callable[[], Rows], check: Check, reset: Work = _nothing) -> Outcome:
        return self.time(label, work, check, work, reset)

    def ours(self, label: str, command: Command, check: Check, reset: Work = _nothing) -> Outcome:
        """Times a whole process. The warm-up is under the time limit, and reports the peak memory."""
        report = self.scratch / "memory"
        watched = with_memory_report(["timeout", "--verbose", "--foreground", str(self.timeout), *command], report)
        outcome = self.time(label, lambda: printed_rows(output_of(watched)), check, lambda: run_quietly(command), reset)
        if outcome.fault:
            self.our_faults.append(label)
            return outcome
        return replace(outcome, megabytes=reported_megabytes(report))
