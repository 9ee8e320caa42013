"""A zipper merge: a day's changes close the current rows of a history table and are added to it."""

import shutil
import statistics
from pathlib import Path

from checks.jvm import hive_oracle

from ..compare import data_files
from ..jobs import run_quietly
from ..report import print_table, speed_text
from .course import Check, Course, Outcome
from .rows import Rows, difference, duckdb_rows, open_duckdb

# The balance is in cents: DuckDB stores decimals as Parquet integers, which Hive 2.3 cannot read.
ACCOUNT = "id bigint, name string, city string, status int, balance bigint"
MERGE = """select * from (
    select h.id, h.name, h.city, h.status, h.balance, h.start_date,
        case when c.id is not null and h.end_date = '9999-12-31' then '2024-06-30' else h.end_date end as end_date
    from history h left join changes c on h.id = c.id
    union all
    select id, name, city, status, balance, '2024-07-01' as start_date, '9999-12-31' as end_date from changes
) merged"""
OVERWRITE = f"insert overwrite table history {MERGE}"
CHECKSUM = "select count(*), sum(hash(id, name, city, status, balance, start_date, end_date)) from"


def _accounts(key: str, seed: str) -> str:
    return f"""{key} as id, 'user-' || hash({key}) % 100000000 as name, 'city-' || hash({seed}) % 800 as city,
        (hash({seed}, 1) % 5)::int as status, (hash({seed}, 2) % 10000000)::bigint as balance"""


def _inputs(course: Course) -> tuple[Path, Path]:
    """Four versions of each account. A fifth of the accounts change, and a tenth as many again are new."""
    accounts = course.rows // 4
    day = f"date '2020-01-01' + (hash(i % {accounts}) % 300 + i // {accounts} * 365)::int"
    history = f"""select {_accounts(f"i % {accounts}", "i")}, ({day})::varchar as start_date,
        if(i >= 3 * {accounts}, '9999-12-31', ({day} + 364)::varchar) as end_date from range({course.rows}) t(i)"""
    changes = f"select {_accounts('i', '-i')} from range({accounts * 11 // 10}) t(i) where hash(i, 3) % 5 = 0"
    return course.generated("history", history), course.generated("changes", changes)


def _with_hive(course: Course, declarations: str, table: Path, history: Path, check: Check) -> Outcome:
    """Timed inside the JVM, which starts anew for each run, so there is no warm-up."""
    clock = "select reflect('java.lang.System', 'nanoTime');"
    script = course.scratch / "zipper.hql"
    # The launcher's local mode cannot be relied on for map joins, or for merging small Parquet files.
    settings = "set hive.auto.convert.join=false; set hive.merge.mapfiles=false;"
    script.write_text(f"{settings}\n{declarations};\n{clock}\n{OVERWRITE};\n{clock}\n")
    times = []
    for _ in range(max(course.runs, 1)):
        _restore(table, history)
        start, end = map(int, hive_oracle(script).split())
        times.append((end - start) / 1e9)
    return Outcome(fault="wrong") if check([]) else Outcome(statistics.median(times))


def _restore(table: Path, history: Path) -> None:
    shutil.rmtree(table, ignore_errors=True)
    shutil.copytree(history.parent, table)


def run(course: Course) -> None:
    history, changes = _inputs(course)
    table = course.scratch / "history"
    declarations = f"""create external table history ({ACCOUNT}, start_date string, end_date string) stored as parquet
            location '{table}' tblproperties ('parquet.compression' = 'SNAPPY');
        create external table changes ({ACCOUNT}) stored as parquet location '{changes.parent}'"""
    run_quietly(course.sql(declarations))

    def reset() -> None:
        _restore(table, history)

    reset()
    connection = open_duckdb({"history": table / history.name, "changes": changes})
    connection.execute("set preserve_insertion_order = false")
    expected = duckdb_rows(connection, f"{CHECKSUM} ({MERGE})")

    def check(_: Rows) -> str:
        files = [str(file) for file in data_files(table)]
        return difference(duckdb_rows(connection, f"{CHECKSUM} read_parquet({files})"), expected)

    def with_duckdb() -> Rows:
        merged = course.scratch / "merged.parquet"
        rows = duckdb_rows(connection, f"copy ({MERGE}) to '{merged}' (compression snappy)")
        merged.replace(table / history.name)
        return rows

    ours = course.ours("zipper", course.sql(OVERWRITE), check, reset)
    peers = {}
    if "duckdb" in course.peers:
        peers["DuckDB"] = course.peer("zipper duckdb", with_duckdb, check, reset)
    if "hive" in course.peers:
        peers["Hive"] = _with_hive(course, declarations, table, history, check)
    rows = [["Pilaster", ours.time, ours.peak, ""]]
    rows += [[name, outcome.time, "", speed_text(outcome.over(ours))] for name, outcome in peers.items()]
    title = f"Zipper merge over {course.rows:,} rows of Parquet, Snappy"
    print_table(title, ["Engine", "Seconds", "Peak, MB", "Pilaster's speed"], rows)
