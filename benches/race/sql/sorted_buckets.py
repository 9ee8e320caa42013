"""A join of lineitem and orders, both bucketed and sorted by the order key, beside the same join on plain tables."""

from functools import partial
from pathlib import Path

from ..jobs import run_quietly
from ..report import print_table
from .course import Course
from .dataset import SCHEMAS
from .rows import difference, duckdb_rows, open_duckdb

BUCKETS = 8
JOIN = """select o_orderpriority, count(*), sum(l_extendedprice), sum(o_totalprice), max(l_shipdate), max(o_comment)
    from lineitem join orders on l_orderkey = o_orderkey group by o_orderpriority order by o_orderpriority"""


def _bucketed(course: Course, form: str) -> Path:
    """A warehouse of the two tables, which is filled once."""
    warehouse = course.data.folder / "generated" / f"bucketed-{form}"
    finished = warehouse.with_suffix(".finished")
    if not finished.exists():
        for table, key in (("lineitem", "l_orderkey"), ("orders", "o_orderkey")):
            script = f"""{course.data.declaration(form, table, f"plain_{table}")}
                create table if not exists {table} ({SCHEMAS[table]})
                    clustered by ({key}) sorted by ({key}) into {BUCKETS} buckets
                    stored as {form} tblproperties ('pilaster.compat' = 'default');
                insert overwrite table {table} select * from plain_{table}"""
            run_quietly(course.sql(script, warehouse=warehouse))
        finished.touch()
    return warehouse


def run(course: Course) -> None:
    check = partial(difference, expected=duckdb_rows(open_duckdb(course.parquet_files), JOIN))
    rows = []
    for form in course.columnar_formats:
        bucketed = course.ours(f"sorted buckets, {form}", course.sql(JOIN, warehouse=_bucketed(course, form)), check)
        plain = course.ours(f"plain tables, {form}", course.tpch_sql(form, JOIN), check)
        rows.append([form, bucketed.time, bucketed.peak, plain.time, plain.peak])
    header = ["Format", "Sorted buckets, s", "Peak, MB", "Plain tables, s", "Peak, MB"]
    print_table(f"lineitem joined to orders, in {BUCKETS} sorted buckets", header, rows)
