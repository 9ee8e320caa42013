"""Races Pilaster against its peers and prints the results as Markdown. Run it from the repository's root."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet

from . import probes
from .arguments import add_list
from .heat import OURS, Heat, Track
from .jobs import JOBS
from .peers import PEERS
from .report import print_heats, seconds_text
from .tables import MAIN, OTHERS, Table, prepare

PROBES = ["inference", "codec", "keep-all", "footer", "memory"]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches.race", description=__doc__)
    add_list(parser, "--jobs", [job.name for job in JOBS] + PROBES)
    add_list(parser, "--tables", MAIN + OTHERS)
    add_list(parser, "--peers", list(PEERS), ("spark", "hive"))
    add_list(parser, "--ours", OURS)
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    parser.add_argument("--data", type=Path, default=Path("target/tables"), help="where tables are made and kept")
    parser.add_argument("--programs", type=Path, help="a folder of built programs, instead of a new release build")
    return parser.parse_args()


def _build() -> Path:
    for package in ("pilaster-cli", "pilaster-benches"):  # Apart, so that the peers' features stay out of the command.
        subprocess.run(["cargo", "build", "--release", "--package", package], check=True)
    return Path("target/release")


def _run_heats(track: Track, table: Table, arguments: argparse.Namespace) -> list[Heat]:
    jobs = [job for job in JOBS if job.name in arguments.jobs and job.suits(table)]
    expected = pyarrow.parquet.read_table(table.file("parquet")) if jobs else None
    heats = []
    for job in jobs:
        start = time.perf_counter()
        wanted = job.query.apply(expected) if job.query else expected
        heats.append(track.run_heat(job, table, arguments.ours + arguments.peers, wanted))
        times = ", ".join(f"{name} {seconds_text(result)}" for name, result in heats[-1].results.items())
        print(f"[{time.perf_counter() - start:3.0f} s] {job.name} {table.name}: {times}", file=sys.stderr)
    return heats


def main() -> int:
    arguments = _arguments()
    programs = (arguments.programs or _build()).resolve()

    def prepared(name: str) -> Table:
        table = Table(arguments.data.resolve(), name)
        prepare(table, programs / "generate")
        return table

    tables = [prepared(name) for name in arguments.tables]
    with tempfile.TemporaryDirectory(prefix="race-") as scratch:
        track = Track(programs, Path(scratch), arguments.runs)
        heats = [heat for table in tables for heat in _run_heats(track, table, arguments)]
        print_heats(heats)
        measurements: dict[str, Callable[[], None]] = {
            "inference": lambda: probes.inference(track, tables),
            "codec": lambda: probes.codec(track, tables),
            "keep-all": lambda: probes.keep_all(track, tables),
            "footer": lambda: probes.footer(track, prepared("footer")),
            "memory": lambda: probes.memory(track, prepared("lineitem")),
        }
        for name in (name for name in PROBES if name in arguments.jobs and arguments.ours):
            measurements[name]()
    return int(any(result.fault for heat in heats for result in heat.results.values() if result.name in OURS))


if __name__ == "__main__":
    sys.exit(main())
