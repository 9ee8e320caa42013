"""Races the Python package against pyarrow and against the Rust library. Run it from the repository's root."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median
from typing import Literal

import pilaster
import pyarrow as pa
import pyarrow.orc

from .arguments import add_list
from .compare import same_rows
from .jobs import output_of, seconds_of
from .report import print_table, share_text, speed_text
from .tables import MAIN, OTHERS, Table, prepare

Timer = Callable[[], float]
Row = tuple[str, str, list[float]]
"""A job, a table, and the seconds of each contestant."""

# The library is timed in a new process, so the package is too. It has no NumPy, whose threads spin at first.
FRESH = """
import sys, time, pilaster
job, source, target, schema = sys.argv[1:]
rows = pilaster.read(source).collect() if job == "write" else None
start = time.perf_counter()
if job == "read":
    sum(map(len, pilaster.read(source).batches()))
elif job == "write":
    pilaster.write(rows, target)
else:
    pilaster.convert(source, target, schema=schema)
print(time.perf_counter() - start)
"""


def _medians(timers: list[Timer], runs: int, outputs: list[Path]) -> list[float]:
    """Contestants take turns, and the first turn is the warm-up."""
    turns = []
    for _ in range(runs + 1):
        for output in outputs:
            output.unlink(missing_ok=True)
        turns.append([timer() for timer in timers])
    return [median(seconds) for seconds in zip(*turns[1:], strict=True)]


def _check(got: pa.Table, expected: pa.Table) -> None:
    if not same_rows(got, expected, in_order=True):
        sys.exit("Pilaster gave a wrong answer")


def _read(table: Table, expected: pa.Table, runs: int) -> Row:
    path = table.file("orc")

    def on_all_cores() -> pa.Table:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            stripes = range(pyarrow.orc.ORCFile(path).nstripes)
            return pa.Table.from_batches(pool.map(lambda n: pyarrow.orc.ORCFile(path).read_stripe(n), stripes))

    _check(pa.table(pilaster.read(path)), expected)
    timers: list[Timer] = [
        lambda: min(seconds_of(on_all_cores), seconds_of(lambda: pyarrow.orc.read_table(path))),
        lambda: seconds_of(lambda: pa.table(pilaster.read(path))),
    ]
    return "read", table.name, _medians(timers, runs, [])


def _write(table: Table, rows: pa.Table, codec: Literal["zstd", "snappy"], runs: int, scratch: Path) -> Row:
    theirs, ours = scratch / "theirs.orc", scratch / "ours.orc"

    def with_pyarrow() -> None:
        pyarrow.orc.write_table(rows, theirs, compression=codec, dictionary_key_size_threshold=0.8)

    timers: list[Timer] = [
        lambda: seconds_of(with_pyarrow),
        lambda: seconds_of(lambda: pilaster.write(rows, ours, codec=codec)),
    ]
    seconds = _medians(timers, runs, [theirs, ours])
    _check(pyarrow.orc.read_table(ours), rows)
    return f"write, {codec}", table.name, [*seconds, ours.stat().st_size / theirs.stat().st_size]


def _beside_rust(job: str, table: Table, library: Path, runs: int, scratch: Path) -> Row:
    source = table.file("csv" if job == "convert" else "orc")
    rust, python = scratch / "rust.orc", scratch / "python.orc"
    arguments: dict[str, list[str | Path]] = {"read": [], "write": [rust], "convert": [rust, "--schema", table.schema]}
    timers: list[Timer] = [
        lambda: float(output_of([library, job, source, *arguments[job]])),
        lambda: float(output_of([sys.executable, "-c", FRESH, job, source, python, table.schema])),
    ]
    seconds = _medians(timers, runs, [rust, python])
    if job != "read" and rust.read_bytes() != python.read_bytes():
        sys.exit("the package and the library wrote different files")
    return job, table.name, seconds


def _print(title: str, header: list[str], rows: list[Row], ratio: Callable[[float], str]) -> None:
    lines = []
    for job in dict.fromkeys(job for job, _, _ in rows):
        own = [(name, figures) for its_job, name, figures in rows if its_job == job]
        for name, (peer, ours, *size) in own:
            lines.append([job, name, f"{peer:#.3g}", f"{ours:#.3g}", ratio(peer / ours), *map(share_text, size)])
        mean = geometric_mean(figures[0] / figures[1] for _, figures in own)
        lines.append([job, "Geometric mean", "", "", ratio(mean)])
    print_table(title, header, [line + [""] * (len(header) - len(line)) for line in lines])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.race.python", description=__doc__)
    add_list(parser, "--jobs", ["read", "zstd", "snappy", "rust"])
    add_list(parser, "--tables", MAIN, tuple(name for name in OTHERS if name != "nested"))
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    parser.add_argument("--data", type=Path, default=Path("target/tables"), help="where tables are made and kept")
    parser.add_argument("--programs", type=Path, default=Path("target/release"), help="has `library` and `generate`")
    given = parser.parse_args()

    with_pyarrow: list[Row] = []
    with_rust: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="race-") as scratch:
        for table in (Table(given.data, name) for name in given.tables):
            prepare(table, given.programs / "generate")
            rows = pyarrow.orc.read_table(table.file("orc"))
            if "read" in given.jobs:
                with_pyarrow.append(_read(table, rows, given.runs))
            for codec in ("zstd", "snappy"):
                if codec in given.jobs:
                    with_pyarrow.append(_write(table, rows, codec, given.runs, Path(scratch)))
            for job in ("read", "write", "convert") if "rust" in given.jobs else ():
                with_rust.append(_beside_rust(job, table, given.programs / "library", given.runs, Path(scratch)))
    _print(
        "ORC against pyarrow", ["Job", "Table", "pyarrow, s", "Pilaster, s", "Speed", "Size"], with_pyarrow, speed_text
    )
    header = ["Job", "Table", "Rust, s", "Python, s", "Share of the time"]
    _print("Against the Rust library", header, with_rust, lambda speed: share_text(1 / speed))


if __name__ == "__main__":
    main()
