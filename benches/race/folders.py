"""Races partitioned writes and compactions, and prints the results as Markdown."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chdb
import duckdb
import polars
import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet

from .compare import same_rows
from .jobs import Command, output_of, run_quietly, seconds_of
from .ours import reported_megabytes, with_memory_report
from .report import print_table, share_text, speed_text
from .tables import Table

PARTITIONINGS = {
    "shipmode": ("lineitem", "l_shipmode"),
    "shipdate": ("lineitem", "l_shipdate"),
    "dest": ("flights", "dest"),
    "rank": ("searchlog", "click_rank"),
}
SMALL_FILES = 5000
Work = Callable[[], object]


@dataclass(frozen=True)
class Course:
    program: Path
    data: Path
    scratch: Path
    runs: int
    peers: list[str]

    @property
    def output(self) -> Path:
        return self.scratch / "output"

    def command(self, *arguments: str | Path) -> Work:
        return lambda: run_quietly([self.program, *arguments])

    def race(self, contestants: dict[str, Work], reset: Work, check: Callable[[], bool]) -> dict[str, float]:
        """Medians after a warm-up, whose output is checked. A peer far behind the best gets no further runs."""
        times: dict[str, list[float]] = {name: [] for name in contestants}
        for turn in range(1 + self.runs):
            for name in list(times):
                peers = [min(taken) for other, taken in times.items() if taken and other != "pilaster"]
                if turn and name != "pilaster" and min(times[name]) > 2 * min(peers) + 1:
                    continue
                shutil.rmtree(self.output, ignore_errors=True)
                reset()
                os.sync()  # Nobody pays for what another left unwritten.
                times[name].append(seconds_of(contestants[name]))
                if turn == 0 and not check():
                    raise RuntimeError(f"{name} wrote other rows")
        return {name: statistics.median(taken[1:] or taken) for name, taken in times.items()}

    def row(self, job: str, times: dict[str, float]) -> list[str]:
        ours = times.pop("pilaster")
        fastest = min(times.values(), default=None)
        peers = ", ".join(f"{name} {seconds:#.3g}" for name, seconds in sorted(times.items(), key=lambda one: one[1]))
        return [job, f"{ours:#.3g}", peers, speed_text(fastest and fastest / ours)]

    def chosen(self, peers: dict[str, Work]) -> dict[str, Work]:
        return {name: work for name, work in peers.items() if name in self.peers}


def _holds(folder: Path, form: str, expected: pa.Table) -> bool:
    """Partition columns are compared through the others: some peers keep them in the files, and some do not."""
    files = [str(path) for path in folder.rglob("[!._]*") if path.is_file()]
    got = pyarrow.dataset.dataset(files, format=form).to_table(columns=expected.column_names)
    return same_rows(got, expected, in_order=False)


def _with_duckdb(statement: str) -> None:
    with duckdb.connect(config={"enable_external_file_cache": False}) as connection:
        connection.execute(f"set enable_progress_bar = false; {statement}")


def _partitioning_peers(source: Path, output: Path, key: str) -> dict[str, Work]:
    def with_pyarrow() -> None:
        options = pyarrow.dataset.ParquetFileFormat().make_write_options(compression="zstd")
        pyarrow.dataset.write_dataset(
            pyarrow.parquet.read_table(source).sort_by(key) if key == "l_shipdate" else pyarrow.dataset.dataset(source),
            output,
            format="parquet",
            file_options=options,
            partitioning=[key],
            partitioning_flavor="hive",
            max_partitions=10_000,
            min_rows_per_group=100_000,
        )

    def with_clickhouse() -> None:
        output.mkdir()
        chdb.query(f"""insert into function file('{output}/{{_partition_id}}.parquet', Parquet) partition by {key}
            select * from file('{source}') settings output_format_parquet_compression_method = 'zstd'""")

    copy = f"copy (from '{source}') to '{output}' (format parquet, compression zstd, partition_by ({key}))"
    target = polars.PartitionBy(output, key=key, include_key=False)
    return {
        "pyarrow": with_pyarrow,
        "polars": lambda: polars.scan_parquet(source).sink_parquet(target, compression="zstd", mkdir=True),
        "duckdb": lambda: _with_duckdb(f"set partitioned_write_max_open_files = 5000; {copy}"),
        "clickhouse": with_clickhouse,
    }


def partition(course: Course, names: list[str]) -> None:
    rows = []
    for table, key in (PARTITIONINGS[name] for name in names):
        source = Table(course.data, table).file("parquet")
        ours = course.command("convert", source, course.output, "--to", "parquet", "--partition-by", key)
        contestants = {"pilaster": ours, **course.chosen(_partitioning_peers(source, course.output, key))}
        whole = pyarrow.parquet.read_table(source)
        check = partial(_holds, course.output, "parquet", whole.drop_columns(key))
        rows.append(
            course.row(f"{table} by {key}, {len(whole[key].unique()):,}", course.race(contestants, list, check))
        )
    print_table(
        "Partitioned writes, Parquet to Parquet with zstd", ["Partitions", "Pilaster, s", "Peers, s", "Speed"], rows
    )


def _write_pieces(rows: pa.Table, folder: Path, form: str, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        piece = rows[number * len(rows) // count : (number + 1) * len(rows) // count]
        path = folder / f"part-{number:05}.{form}"
        if form == "orc":
            pyarrow.orc.write_table(piece, path, compression="snappy", dictionary_key_size_threshold=0.8)
        else:
            pyarrow.parquet.write_table(piece, path, compression="snappy", write_page_index=True)


def _merging_peers(table: Path, form: str) -> dict[str, Work]:
    """Each writes one file beside the table, removes the small ones and moves it in."""
    merged, small = table.with_name(f"merged.{form}"), f"{table}/*.{form}"

    def with_pyarrow() -> None:
        rows = pyarrow.dataset.dataset(table, format=form).to_table().combine_chunks()
        if form == "orc":
            pyarrow.orc.write_table(rows, merged, compression="snappy", dictionary_key_size_threshold=0.8)
        else:
            pyarrow.parquet.write_table(rows, merged, compression="snappy")

    def then_swap(merge: Work) -> None:
        merge()
        with ThreadPoolExecutor(16) as pool:  # As Pilaster does, since each removal may wait for the disk.
            list(pool.map(Path.unlink, table.iterdir()))
        merged.rename(table / merged.name)

    insert = f"insert into function file('{merged}') select * from file('{small}')"
    merges: dict[str, Work] = {
        "pyarrow": with_pyarrow,
        "clickhouse": lambda: chdb.query(f"{insert} settings output_format_{form}_compression_method = 'snappy'"),
    }
    if form == "parquet":
        merges["polars"] = lambda: polars.scan_parquet(small).sink_parquet(merged, compression="snappy")
        merges["duckdb"] = lambda: _with_duckdb(f"copy (from '{small}') to '{merged}' (compression snappy)")
    return {name: partial(then_swap, merge) for name, merge in merges.items()}


def small_files(course: Course, table: str, forms: list[str]) -> None:
    rows, whole = [], pyarrow.parquet.read_table(Table(course.data, table).file("parquet"))
    for form in forms:
        pieces = course.scratch / f"small-{form}"
        _write_pieces(whole, pieces, form, SMALL_FILES)
        contestants = {"pilaster": course.command("compact", course.output)}
        contestants |= course.chosen(_merging_peers(course.output, form))
        reset, check = partial(shutil.copytree, pieces, course.output), partial(_holds, course.output, form, whole)
        rows.append(course.row(f"{table}, {form}", course.race(contestants, reset, check)))
        shutil.rmtree(pieces)
    print_table(f"Compacting {SMALL_FILES:,} small files, Snappy", ["Table", "Pilaster, s", "Peers, s", "Speed"], rows)


def raw_copy(course: Course) -> None:
    rows, whole = [], pyarrow.parquet.read_table(Table(course.data, "lineitem").file("parquet"))
    copy = course.scratch / "copy"
    for form in ("parquet", "orc"):
        pieces = course.scratch / f"large-{form}"
        _write_pieces(whole, pieces, form, 12)

        def reset(pieces: Path = pieces) -> None:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(pieces, course.output)

        contestants: dict[str, Work] = {
            "pilaster": course.command("compact", course.output),
            "cp": partial(run_quietly, ["cp", "-r", course.output, copy]),
            "durable": partial(
                run_quietly,
                ["sh", "-c", 'cp -r "$0" "$1" && sync -f "$1" && rm -r "$0" && mv "$1" "$0"', course.output, copy],
            ),
        }
        ours, plain, durable = course.race(contestants, reset, partial(_holds, course.output, form, whole)).values()
        rows.append(
            [
                form,
                *(f"{one:#.3g}" for one in (ours, plain, durable)),
                share_text(ours / plain),
                share_text(ours / durable),
            ]
        )
    header = ["Format", "Pilaster, s", "`cp`, s", "`cp`, `sync` and `rm`, s", "Against `cp`", "Against all three"]
    print_table("Compacting lineitem in 12 files from pyarrow, by raw copy", header, rows)


def memory(course: Course) -> None:
    source, report, rows = course.scratch / "keyed.parquet", course.scratch / "memory", []
    lineitem = Table(course.data, "lineitem").file("parquet")
    # DuckDB writes one page for each column of a row group, which makes this a hard input.
    _with_duckdb(
        f"copy (select *, (l_partkey % 4000)::int as part from '{lineitem}') to '{source}' (row_group_size 1000000)"
    )
    table: Command = [course.output, "--partition-by", "part", "--to"]
    key = ["--key", "l_orderkey,l_linenumber"]
    merge: Command = ["history", "merge", course.output, lineitem, *key, "--snapshot", "--date"]
    jobs: dict[str, list[Command]] = {
        "4,000 partitions, Parquet": [["convert", source, *table, "parquet"]],
        "4,000 partitions, ORC": [["convert", source, *table, "orc"]],
        "Sort by l_partkey, Parquet": [
            ["convert", lineitem, course.output, "--to", "parquet", "--sort-by", "l_partkey"]
        ],
        "Sort by l_comment, ORC": [["convert", lineitem, course.output, "--to", "orc", "--sort-by", "l_comment"]],
        "History merge of a snapshot": [[*merge, "2024-01-01"], [*merge, "2024-01-02", "--where", "l_tax > 0"]],
    }
    for job, commands in jobs.items():
        run_quietly(["rm", "-rf", course.output])
        for command in commands:
            limited = with_memory_report([course.program, *command, "--memory-limit", "256M"], report)
            seconds = seconds_of(partial(run_quietly, limited))
        if output_of([course.program, "count", course.output]) != output_of([course.program, "count", lineitem]):
            raise RuntimeError(f"{job}: rows were lost")
        rows.append([job, f"{reported_megabytes(report):.0f}", f"{seconds:#.3g}"])
    print_table("lineitem under `--memory-limit 256M`", ["Job", "Peak, MB", "Seconds"], rows)


def main() -> int:
    def names(text: str) -> list[str]:
        return [name for name in text.split(",") if name]

    parser = argparse.ArgumentParser(prog="python -m benches.race.folders", description=__doc__)
    parser.add_argument("--jobs", type=names, default="partition,small-files,raw-copy,memory")
    parser.add_argument("--partitionings", type=names, default=",".join(PARTITIONINGS))
    parser.add_argument("--small-table", default="lineitem", help="the table that is cut into small files")
    parser.add_argument("--small-formats", type=names, default="parquet,orc")
    parser.add_argument("--peers", type=names, default="pyarrow,polars,duckdb,clickhouse")
    parser.add_argument("--runs", type=int, default=3, help="timed runs after the warm-up (default: 3)")
    parser.add_argument("--data", type=Path, default=Path("target/tables"), help="the tables that benches.race made")
    parser.add_argument("--programs", type=Path, default=Path("target/release"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="race-") as scratch:
        course = Course(
            given.programs.resolve() / "pilaster", given.data.resolve(), Path(scratch), given.runs, given.peers
        )
        jobs: dict[str, Work] = {
            "partition": lambda: partition(course, given.partitionings),
            "small-files": lambda: small_files(course, given.small_table, given.small_formats),
            "raw-copy": lambda: raw_copy(course),
            "memory": lambda: memory(course),
        }
        for job in given.jobs:
            jobs[job]()
    return 0


if __name__ == "__main__":
    sys.exit(main())
