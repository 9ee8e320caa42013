"""Runs one job on one table for every contestant."""

import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from .compare import data_files, read_back, same_rows
from .jobs import Entry, Job, Task, run_quietly
from .ours import command_entry, library_entry, reported_megabytes
from .peers import PEERS
from .tables import Table

OURS = ["command", "library"]
# What a run may lose to loading code and touching new memory. A peer further behind gets no more runs.
DOUBT_SHARE = 0.6
DOUBT_SECONDS = 0.8


@dataclass
class Result:
    name: str
    task: Task
    entry: Entry
    times: list[float] = field(default_factory=list)
    output_bytes: int = 0
    fault: str | None = None

    @property
    def seconds(self) -> float:
        """The median after the warm-up, or the warm-up of a peer that had no other run."""
        return statistics.median(self.times[1:] or self.times)

    def run(self) -> None:
        _remove(self.task.output)
        try:
            self.times.append(self.entry.run())
        except Exception as error:  # Every peer has its own exceptions.
            self.fail("failed", error)
            return
        if self.task.job.target:
            self.output_bytes = sum(file.stat().st_size for file in data_files(self.task.output))

    def check(self, expected: pa.Table) -> None:
        """Peers may write rows in another order; Pilaster may not."""
        try:
            got = read_back(self.task) if self.task.job.target else self.entry.decoded()
            if not same_rows(got, expected, in_order=self.name in OURS):
                self.fail("wrong", "the rows differ")
        except Exception as error:
            self.fail("unreadable", error)

    def fail(self, fault: str, cause: object) -> None:
        self.fault = fault
        print(f"{self.task.job.name} {self.task.table.name}, {self.name}: {str(cause)[:300]}", file=sys.stderr)


@dataclass(frozen=True)
class Heat:
    job: Job
    table: Table
    results: dict[str, Result]
    peak_megabytes: float | None

    def finished(self, name: str) -> Result | None:
        result = self.results.get(name)
        return result if result and not result.fault else None

    @property
    def fastest_peer(self) -> Result | None:
        return min(_peers(self.results), key=lambda peer: peer.seconds, default=None)

    @property
    def smallest_peer(self) -> Result | None:
        return min(_peers(self.results), key=lambda peer: peer.output_bytes, default=None)


@dataclass(frozen=True)
class Track:
    """Where the programs are, where outputs go, and how many runs follow the warm-up."""

    programs: Path
    scratch: Path
    runs: int

    @property
    def memory_report(self) -> Path:
        return self.scratch / "memory"

    def task(self, job: Job, table: Table, name: str) -> Task:
        return Task(job, table, self.scratch / f"{name}.{job.target}", self.programs)

    def run_heat(self, job: Job, table: Table, names: list[str], expected: pa.Table) -> Heat:
        run_quietly(["cat", table.file(job.source)])  # Fills the page cache.
        results = {}
        for name in names:
            task = self.task(job, table, name)
            if entry := self._entrant(name)(task):
                results[name] = Result(name, task, entry)
        # Contestants take turns, so that a slow spell of the machine hits them all.
        for _ in range(1 + self.runs):
            for result in [result for result in results.values() if _is_running(result, results)]:
                result.run()
        measured = "command" in results and not results["command"].fault
        heat = Heat(job, table, results, reported_megabytes(self.memory_report) if measured else None)
        self._check_winners(heat, expected)
        for result in results.values():
            _remove(result.task.output)
        return heat

    def _entrant(self, name: str) -> Callable[[Task], Entry | None]:
        if name == "command":
            return lambda task: command_entry(task, self.memory_report)
        if name == "library":
            return library_entry
        if name in PEERS:
            return PEERS[name]
        from .jvm_peers import JVM_PEERS  # pyspark is needed only here.

        return JVM_PEERS[name]

    def _check_winners(self, heat: Heat, expected: pa.Table) -> None:
        """Checks each result that a ratio rests on. If a peer is wrong, the next takes its place."""
        checked: set[str] = set()
        while True:
            winners = [*map(heat.finished, OURS), heat.fastest_peer, heat.job.codec and heat.smallest_peer]
            result = next((one for one in winners if isinstance(one, Result) and one.name not in checked), None)
            if result is None:
                return
            while result is heat.fastest_peer and len(result.times) <= self.runs:
                result.run()
            result.check(expected)
            checked.add(result.name)


def _peers(results: dict[str, Result]) -> list[Result]:
    return [result for result in results.values() if result.name not in OURS and not result.fault]


def _is_running(result: Result, results: dict[str, Result]) -> bool:
    if result.fault or not result.times or result.name in OURS:
        return not result.fault
    best = min(result.times)
    return best - min(best * DOUBT_SHARE, DOUBT_SECONDS) < min(peer.seconds for peer in _peers(results) if peer.times)


def _remove(output: Path) -> None:
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
