"""Runs each job at a usual size and at ten times that, and prints how processor time and memory grow."""

import argparse
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .arguments import add_list
from .ours import reported_megabytes, with_memory_report
from .report import print_table

# A job's name, and the command's arguments. Those without a name prepare for the others.
Jobs = Iterator[tuple[str, list[str]]]


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def _visits(folder: Path, count: int, days: int) -> None:
    lines = (f"{n * 7919 % count},user{n * n % 50_021},{n % 997}.25,{n % days}" for n in range(count))
    _write(folder / "in.csv", ["id,name,price,day", *lines])


def _sql(folder: Path, script: str) -> list[str]:
    """In a file, since a long script does not fit an argument."""
    (folder / "script.hql").write_text(script)
    return ["sql", "-f", "script.hql"]


def _rows(folder: Path, count: int) -> Jobs:
    _visits(folder, count, 30)
    yield "CSV to ORC", ["convert", "in.csv", "t.orc"]
    yield "ORC to Parquet", ["convert", "t.orc", "t.parquet"]
    yield "`--sort-by`", ["convert", "t.orc", "sorted.orc", "--sort-by", "name"]
    yield "`history merge`", ["history", "merge", "history", "t.orc", "--key", "id", "--date", "2024-01-01"]
    join = "select a.name, sum(b.price) from 't.orc' a join 't.parquet' b on a.id = b.id group by a.name"
    yield "HiveQL join and group", _sql(folder, join)


def _columns(folder: Path, count: int) -> Jobs:
    names = [f"c{n}" for n in range(count)]
    rows = ([str(row * n % 1009) for n in range(count)] for row in range(100))
    _write(folder / "in.csv", map(",".join, [names, *rows]))
    yield "CSV to ORC", ["convert", "in.csv", "t.orc"]
    yield "ORC to Parquet", ["convert", "t.orc", "t.parquet"]
    yield "Parquet to JSON Lines", ["convert", "t.parquet", "t.jsonl"]
    yield "JSON Lines to ORC", ["convert", "t.jsonl", "again.orc"]
    yield "`--columns`, all reversed", ["convert", "t.orc", "reversed.orc", "--columns", ",".join(reversed(names))]
    yield "Two files in other orders", ["cat", "t.orc", "reversed.orc"]
    yield "", ["convert", "t.orc", "table/", "--to", "orc"]
    yield "`--append`", ["convert", "in.csv", "table", "--append"]
    yield "`compact`", ["compact", "table"]
    yield "`history merge`", ["history", "merge", "history", "t.orc", "--key", "c1", "--date", "2024-01-01"]
    yield "`CREATE TABLE AS SELECT *`", _sql(folder, "create table t stored as orc as select * from 't.orc'")
    yield "`SELECT` each by name", _sql(folder, f"select {', '.join(names)} from t where c1 > 50")
    yield "`SELECT` a sum of each", _sql(folder, f"select {', '.join(f'sum({name})' for name in names)} from t")


def _files(folder: Path, count: int) -> Jobs:
    _visits(folder, count * 20, 30)
    yield "Write", ["convert", "in.csv", "t", "--to", "orc", "--rows-per-file", "20"]
    yield "Read", ["cat", "t"]
    yield "`--append`", ["convert", "in.csv", "t", "--append", "--rows-per-file", "20"]
    yield "", _sql(folder, "create table t (id bigint, name string, price double, day bigint) stored as orc")
    yield "`LOAD DATA`", _sql(folder, "load data local inpath 't' into table t")
    yield "HiveQL group", _sql(folder, "select day, sum(price) from t group by day")
    yield "`compact`", ["compact", "t", "--not-bucketed"]


def _partitions(folder: Path, count: int) -> Jobs:
    _visits(folder, count * 20, count)
    yield "Write", ["convert", "in.csv", "t", "--to", "orc", "--partition-by", "day"]
    yield "Read", ["cat", "t"]
    yield "`--overwrite-partitions`", ["convert", "in.csv", "t", "--overwrite-partitions"]
    declare = "create table t (id bigint, name string, price double) partitioned by (day int) stored as orc"
    yield "Dynamic `INSERT`", _sql(folder, f"{declare}; insert into t select * from 'in.csv'")
    yield "`INSERT OVERWRITE` from itself", _sql(folder, "insert overwrite table t select * from t")
    yield (
        "`MSCK REPAIR`",
        _sql(folder, f"{declare.replace('table t', 'external table e')} location 't'; msck repair table e"),
    )
    yield "`TRUNCATE`", _sql(folder, "truncate table t")
    yield "`DROP PARTITION`, all", _sql(folder, "alter table t drop partition (day >= 0)")


def _in_list(folder: Path, count: int) -> Jobs:
    _visits(folder, 100_000, 30)
    numbers, texts = ",".join(str(n * 7) for n in range(count)), ",".join(f"'user{n}'" for n in range(count))
    yield "", ["convert", "in.csv", "t.orc", "--bloom", "id,name"]
    yield "`--where`, integers", ["count", "t.orc", "--where", f"id in ({numbers})"]
    yield "`--where`, strings", ["count", "t.orc", "--where", f"name in ({texts})"]
    yield "HiveQL, integers", _sql(folder, f"select count(*) from 't.orc' where id in ({numbers})")
    yield "HiveQL, strings", _sql(folder, f"select count(*) from 't.orc' where name in ({texts})")
    yield "HiveQL, of an expression", _sql(folder, f"select count(*) from 't.orc' where id + 1 not in ({numbers})")
    pairs = ",".join(f"({n * 7},{n % 30})" for n in range(count))
    yield "HiveQL, pairs", _sql(folder, f"select count(*) from 't.orc' where (id, day) in ({pairs})")


# The usual size of each.
DIMENSIONS: dict[str, tuple[int, Callable[[Path, int], Jobs]]] = {
    "rows": (500_000, _rows),
    "columns": (1000, _columns),
    "files": (1000, _files),
    "partitions": (1000, _partitions),
    "in-list": (1000, _in_list),
}


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _measure(program: Path, jobs: Callable[[Path, int], Jobs], size: int) -> dict[str, tuple[float, float]]:
    """The processor seconds and peak megabytes of each job."""
    folder, results = Path(tempfile.mkdtemp(prefix="scaling-")), {}
    try:
        for name, arguments in jobs(folder, size):
            before, report = _children_seconds(), folder / "memory"
            command = with_memory_report([program, *arguments], report)
            done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
            if done.returncode:
                raise RuntimeError(f"{name} at {size}: {done.stderr.decode()}")
            results[name] = (_children_seconds() - before, reported_megabytes(report))
    finally:
        shutil.rmtree(folder)
    return {name: result for name, result in results.items() if name}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.race.scaling", description=__doc__)
    add_list(parser, "--dimensions", list(DIMENSIONS))
    parser.add_argument("--program", type=Path, default=Path("target/release/pilaster"))
    arguments = parser.parse_args()
    for dimension in arguments.dimensions:
        size, jobs = DIMENSIONS[dimension]
        usual, tenfold = (_measure(arguments.program.resolve(), jobs, size * factor) for factor in (1, 10))
        rows = []
        for name, (seconds, megabytes) in usual.items():
            more_seconds, more_megabytes = tenfold[name]
            growth = f"{more_seconds / seconds:.1f}"
            rows.append(
                [name, f"{seconds:.3f}", f"{more_seconds:.3f}", growth, f"{megabytes:.0f}", f"{more_megabytes:.0f}"]
            )
        header = ["Job", "Seconds", "Tenfold", "Ratio", "MB", "Tenfold"]
        print_table(f"{dimension}: {size:,} and {size * 10:,}", header, rows)


if __name__ == "__main__":
    main()
