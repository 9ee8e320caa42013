"""The TPC-H queries, timed: Pilaster on Parquet and ORC, DuckDB on the same Parquet, ClickHouse on the same ORC."""

import re
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import chdb

from ..peers import CLICKHOUSE_TYPES
from ..report import print_table, speed_text
from .course import Course, Outcome
from .dataset import SCHEMAS, columns, query
from .rows import Rows, difference, duckdb_rows, open_duckdb, printed_rows

MATCHES = [("parquet", "duckdb"), ("orc", "duckdb"), ("orc", "clickhouse")]


def _clickhouse(course: Course) -> Callable[[str], Rows]:
    session = chdb.connect()
    session.query(f"set max_execution_time = {course.timeout}, join_use_nulls = 1, use_query_condition_cache = 0")
    for table in SCHEMAS:
        schema = ", ".join(f"{name} {CLICKHOUSE_TYPES[kind]}" for name, kind in columns(table).items())
        session.query(f"create table {table} ({schema}) engine = File(ORC, '{course.data.file('orc', table)}')")

    def rows(text: str) -> Rows:
        # ClickHouse takes query 6's bounds as floats, and then loses the rows on the upper one.
        text = re.sub(r"\b0\.0[16]\b", r"toDecimal64('\g<0>', 2)", text)
        return printed_rows(session.query(text, "TSVRaw").bytes())

    return rows


def _print(results: dict[int, dict[str, Outcome]]) -> None:
    names = list(next(iter(results.values())))
    matches = [match for match in MATCHES if set(match) <= set(names)]
    speeds = [{number: one[peer].over(one[form]) for number, one in results.items()} for form, peer in matches]
    titles = [f"{form} against {peer}" for form, peer in matches]
    rows = [
        [f"Q{number}", *(one[name].time for name in names), *(speed_text(speed[number]) for speed in speeds)]
        for number, one in results.items()
    ]
    means = []
    for name in names:
        times = [seconds for one in results.values() if (seconds := one[name].seconds)]
        of = f" (of {len(times)})" if len(times) < len(results) else ""
        means.append(f"{geometric_mean(times):#.3g}{of}" if times else "")
    worsts = [""] * len(names)
    for speed in speeds:
        known = {number: ratio for number, ratio in speed.items() if ratio}
        of = f" (of {len(known)})" if len(known) < len(results) else ""
        worst = min(known, key=known.__getitem__, default=None)
        means.append(f"{speed_text(geometric_mean(known.values()))}{of}" if known else "")
        worsts.append(f"{speed_text(known[worst])} (Q{worst})" if worst else "")
    header = ["Query", *(f"{name}, s" for name in names), *titles]
    print_table("TPC-H scale 1", header, [*rows, ["Geometric mean", *means], ["Worst", *worsts]])


def run(course: Course) -> None:
    connection = open_duckdb(course.parquet_files)
    peers: dict[str, Callable[[str], Rows]] = {}
    if "duckdb" in course.peers:
        peers["duckdb"] = partial(duckdb_rows, connection)
    if "clickhouse" in course.peers:
        peers["clickhouse"] = _clickhouse(course)
    results: dict[int, dict[str, Outcome]] = {}
    for number in course.queries:
        text = query(number)
        check = partial(difference, expected=duckdb_rows(connection, text))
        results[number] = {
            form: course.ours(f"Q{number} {form}", course.tpch_sql(form, text), check)
            for form in course.columnar_formats
        } | {name: course.peer(f"Q{number} {name}", partial(rows, text), check) for name, rows in peers.items()}
    _print(results)
