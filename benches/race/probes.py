"""Measurements of Pilaster against itself or a floor, each printed as one table."""

import shutil
import statistics
import subprocess
from collections.abc import Callable

from .heat import Track
from .jobs import JOBS, Command, output_of, run_quietly, seconds_of
from .ours import command_line, reported_megabytes, with_memory_report
from .report import print_table, share_text, speed_text
from .tables import Table

# These runs are short, so more of them cost little and steady the median.
SHORT_RUNS = 9


def _medians(runs: int, *contestants: Callable[[], float]) -> list[float]:
    _warm_up, *rounds = ([run() for run in contestants] for _ in range(1 + runs))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _whole_process(command: Command) -> Callable[[], float]:
    return lambda: seconds_of(lambda: run_quietly(command))


def _self_timed(command: Command) -> Callable[[], float]:
    return lambda: float(output_of(command))


def inference(track: Track, tables: list[Table]) -> None:
    rows = []
    for table in (table for table in tables if table.is_flat and table.name != "tiny"):
        read: Command = [track.programs / "pilaster", "cat", table.file("csv"), "--format", "arrow"]
        given, inferred = _medians(track.runs, _whole_process([*read, "--schema", table.schema]), _whole_process(read))
        rows.append([table.name, f"{given:#.3g}", f"{inferred:#.3g}", share_text(inferred / given)])
    print_table("Reading CSV with inferred types", ["Table", "Schema given, s", "Inferred, s", "Ratio"], rows)


def codec(track: Track, tables: list[Table]) -> None:
    rows = []
    for table in (table for table in tables if table.name != "tiny"):
        read = _whole_process([track.programs / "pilaster", "cat", table.file("parquet"), "--format", "arrow"])
        ours, floor = _medians(
            track.runs, read, _self_timed([track.programs / "peer", "undo-snappy", table.file("parquet")])
        )
        rows.append([table.name, f"{floor:#.3g}", f"{ours:#.3g}", share_text(ours / floor)])
    print_table("Reading Parquet against the codec alone", ["Table", "Snappy, s", "Command, s", "Ratio"], rows)


def keep_all(track: Track, tables: list[Table]) -> None:
    """A filter on the first column that every row passes. Statistics are never taken for proof of that."""
    rows = []
    for table in (table for table in tables if table.is_flat and table.name != "tiny"):
        name, kind = next(iter(table.columns.items()))
        condition = f"{name} >= " + ("'!'" if kind == "string" else "-1")
        row = [table.name]
        for source in ("orc", "parquet", "csv"):
            read: Command = [track.programs / "pilaster", "cat", table.file(source), "--format", "arrow"]
            plain, filtered = _medians(SHORT_RUNS, _whole_process(read), _whole_process([*read, "--where", condition]))
            row.append(share_text(filtered / plain))
        rows.append(row)
    print_table("A filter that keeps every row, against none", ["Table", "ORC", "Parquet", "CSV"], rows)


def footer(track: Track, table: Table) -> None:
    ours, peer = _medians(
        SHORT_RUNS,
        _self_timed([track.programs / "library", "open", table.file("parquet")]),
        _self_timed([track.programs / "peer", "open-parquet", table.file("parquet")]),
    )
    row = [f"{peer * 1e3:#.3g}", f"{ours * 1e3:#.3g}", speed_text(peer / ours)]
    print_table("Opening a Parquet footer of 5,000 columns", ["`parquet` crate, ms", "Library, ms", "Speed"], [row])


def memory(track: Track, table: Table) -> None:
    rows = []
    for job in (job for job in JOBS if job.source == "csv" and job.target):
        task = track.task(job, table, "streamed")
        command = ["-" if argument == task.input else argument for argument in command_line(task)] + ["--from", "csv"]
        peaks, counts = [], []
        for copies in (1, 10):
            _feed(with_memory_report(command, track.memory_report), table, copies)
            peaks.append(f"{reported_megabytes(track.memory_report):.0f}")
            counts.append(int(output_of([track.programs / "pilaster", "count", task.output])))
            task.output.unlink()
        if counts[1] != 10 * counts[0]:
            raise RuntimeError(f"{job.name} wrote {counts[1]} rows from ten copies of {counts[0]}")
        rows.append([job.name, *peaks])
    print_table(f"Peak memory with {table.name} on standard input", ["Job", "Once, MB", "Ten times, MB"], rows)


def _feed(command: Command, table: Table, copies: int) -> None:
    """Pipes the header and then the rows over and over, so that a large input needs no disk."""
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
        table.file("csv").open("rb") as text,
    ):
        assert process.stdin
        header = text.readline()
        process.stdin.write(header)
        for _ in range(copies):
            text.seek(len(header))
            shutil.copyfileobj(text, process.stdin, 1 << 20)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
