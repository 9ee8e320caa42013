"""Measures `advise`, `verify`, `diff` and the start of every file command. Run it from the repository's root."""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb

from .arguments import add_list
from .jobs import Command, output_of, run_quietly, seconds_of
from .ours import reported_megabytes, with_memory_report
from .report import print_table, speed_text
from .tables import MAIN, OTHERS, Table, prepare


def _median_seconds(work: Callable[[], object], runs: int, before: Callable[[], object] = lambda: None) -> float:
    def once() -> float:
        before()
        return seconds_of(work)

    return median([once() for _ in range(runs + 1)][1:])


def advise(pilaster: Path, tables: list[Table], scratch: Path) -> None:
    """Each trial's estimate against the file that `convert` then writes."""
    rows = []
    for table in tables:
        source: Command = [table.file("csv"), "--schema", table.schema] if table.is_flat else [table.file("parquet")]

        def error(trial: dict[str, Any], source: Command = source) -> float:
            output = scratch / f"advised.{trial['format']}"
            options = ["--overwrite", "--codec", trial["codec"]]
            options += ["--level", str(trial["level"])] if trial["level"] else []
            options += ["--sort-by", ",".join(trial["sort_by"])] if trial["sort_by"] else []
            run_quietly([pilaster, "convert", source[0], output, *source[1:], *options])
            return float(trial["bytes"] / output.stat().st_size - 1)

        advice = json.loads(output_of([pilaster, "advise", *source, "--json"]))
        errors = [error(trial) for trial in advice["trials"]]
        by_sorting = [
            [own for own, trial in zip(errors, advice["trials"], strict=True) if bool(trial["sort_by"]) == is_sorted]
            for is_sorted in (False, True)
        ]
        worst = [f"{max(own, key=abs):+.1%}" if own else "" for own in by_sorting]
        rows.append([table.name, str(len(errors)), f"{errors[advice['choice']]:+.1%}", *worst])
    print_table("advise", ["Table", "Trials", "Error of the choice", "Worst unsorted", "Worst sorted"], rows)


def start(pilaster: Path, tiny: Table, scratch: Path, runs: int) -> None:
    """Every file command on ten rows."""
    orc, csv, folder = tiny.file("orc"), tiny.file("csv"), scratch / "table"
    history: Command = [scratch / "history", orc, "--key", "flight", "--date", "2024-01-31"]

    def clear() -> None:
        shutil.rmtree(scratch / "history", ignore_errors=True)
        run_quietly([pilaster, "convert", orc, folder, "--to", "orc", "--rows-per-file", "5", "--overwrite"])

    def merge_once() -> None:
        run_quietly([pilaster, "history", "merge", *history])

    commands: dict[str, tuple[Command, Callable[[], None]]] = {
        "convert": ([csv, scratch / "out.orc", "--overwrite"], lambda: None),
        **{name: ([orc], lambda: None) for name in ("cat", "count", "schema", "inspect", "verify", "advise")},
        "diff": ([csv, orc], lambda: None),
        "diff --unordered": ([csv, orc], lambda: None),
        "compact": ([folder], clear),
        "history merge": (history, clear),
        "history as-of": ([scratch / "history", "2024-01-31"], merge_once),
    }
    rows = []
    for name, (arguments, before) in commands.items():
        command: Command = [pilaster, *name.split(), *arguments]
        seconds = _median_seconds(partial(run_quietly, command), 10 * runs, before)
        rows.append([f"`{name}`", f"{seconds * 1000:.1f}"])
    print_table("Ten rows", ["Command", "Milliseconds"], rows)


def check(pilaster: Path, tables: list[Table], scratch: Path, runs: int) -> None:
    """`verify` against reading, and `diff` of two Parquet files against DuckDB's `EXCEPT ALL`, one way only."""
    rows = []
    for table in tables:
        orc, parquet, copy = table.file("orc"), table.file("parquet"), scratch / "copy.parquet"
        run_quietly([pilaster, "convert", orc, copy, "--codec", "snappy", "--overwrite"])
        commands: list[Command] = [
            [pilaster, "cat", orc, "--format", "arrow"],
            [pilaster, "verify", orc],
            [pilaster, "diff", parquet, copy],
            [pilaster, "diff", parquet, copy, "--unordered"],
        ]
        times = [_median_seconds(partial(run_quietly, own), runs) for own in commands]
        run_quietly(with_memory_report(commands[-1], scratch / "memory"))
        query = f"select count(*) from (from '{parquet}' except all from '{copy}')"
        peer = _median_seconds(partial(duckdb.execute, query), 1)
        figures = [f"{seconds:#.3g}" for seconds in (*times, peer)]
        peak = f"{reported_megabytes(scratch / 'memory'):.0f}"
        rows.append([table.name, *figures, speed_text(peer / times[-1]), peak])
    header = ["Table", "Read ORC, s", "`verify`, s", "`diff`, s", "`--unordered`, s", "DuckDB, s", "Speed", "Peak MB"]
    print_table("verify and diff", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.race.toolkit", description=__doc__)
    add_list(parser, "--jobs", ["advise", "start", "check"])
    add_list(parser, "--tables", MAIN, tuple(OTHERS))
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    parser.add_argument("--data", type=Path, default=Path("target/tables"), help="where tables are made and kept")
    parser.add_argument("--programs", type=Path, default=Path("target/release"), help="the folder of built programs")
    arguments = parser.parse_args()
    tiny, *tables = (Table(arguments.data.resolve(), name) for name in ["tiny", *arguments.tables])
    for table in (tiny, *tables):
        prepare(table, arguments.programs / "generate")
    pilaster = arguments.programs / "pilaster"
    with tempfile.TemporaryDirectory(prefix="race-") as scratch:
        jobs: dict[str, Callable[[], None]] = {
            "advise": lambda: advise(pilaster, tables, Path(scratch)),
            "start": lambda: start(pilaster, tiny, Path(scratch), arguments.runs),
            "check": lambda: check(pilaster, tables, Path(scratch), arguments.runs),
        }
        for name in arguments.jobs:
            jobs[name]()


if __name__ == "__main__":
    main()
