"""Races `pilaster sql` and prints the results as Markdown. Run it from the repository's root."""

import argparse
import sys
import tempfile
from pathlib import Path

from ..arguments import add_list
from . import answers, insert, skew, sorted_buckets, spill, start, tpch, zipper
from .course import Course
from .dataset import FORMATS, QUERIES, Dataset

JOBS = {
    "answers": answers.run,
    "tpch": tpch.run,
    "start": start.run,
    "insert": insert.run,
    "zipper": zipper.run,
    "sorted-buckets": sorted_buckets.run,
    "skew": skew.run,
    "spill": spill.run,
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches.race.sql", description=__doc__)
    add_list(parser, "--jobs", list(JOBS))
    add_list(parser, "--queries", [str(number) for number in QUERIES])
    add_list(parser, "--formats", FORMATS)
    add_list(parser, "--peers", ["duckdb", "clickhouse"], ("hive",))
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the warm-up; 0 times that (default: 3)")
    parser.add_argument("--timeout", type=int, default=120, help="seconds for Pilaster and ClickHouse (default: 120)")
    parser.add_argument("--rows", type=int, default=20_000_000, help="for zipper, skew and spill (default: 20 million)")
    parser.add_argument("--data", type=Path, default=Path("target/tpch"), help="where tables are made and kept")
    parser.add_argument("--programs", type=Path, default=Path("target/release"), help="the folder of `pilaster`")
    return parser.parse_args()


def main() -> int:
    given = _arguments()
    program, data = given.programs.resolve() / "pilaster", Dataset(given.data.resolve())
    data.prepare(program)
    queries, faults = list(map(int, given.queries)), []
    for job in given.jobs:
        with tempfile.TemporaryDirectory(prefix="race-") as scratch:
            course = Course(
                program, data, Path(scratch), given.runs, given.timeout, given.rows, queries, given.formats, given.peers
            )
            JOBS[job](course)
            faults += course.our_faults
    if faults:
        print(f"Pilaster gave no right answer to: {'; '.join(faults)}", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
