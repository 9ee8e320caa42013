"""A join, a group and a sort under a memory limit. At 80 bytes a row, the default table is six times the limit."""

from functools import partial

from ..compare import data_files
from ..report import print_table
from .course import Check, Course
from .rows import Rows, difference, duckdb_rows, open_duckdb

LIMIT = "256M"
COLUMNS = "id bigint, other bigint, payload string"
# Both use the whole payload, so that no plan can leave it out.
QUERIES = {
    "join": """select count(*), sum(case when a.payload < b.payload then a.id else 0 end)
        from large a join large b on a.other = b.id""",
    "group": """select count(*), max(n), sum(case when payload < '8' then s else 0 end)
        from (select payload, count(*) n, sum(id) s from large group by payload) g""",
}
SORT = "insert overwrite table ordered select * from large order by payload"
CHECKSUM = "count(*), sum(hash(id, other, payload))"


def run(course: Course) -> None:
    query = f"""select i as id, (hash(i) % {course.rows})::bigint as other, repeat(md5(i::varchar), 2) as payload
        from range({course.rows}) t(i)"""
    large, ordered = course.generated("large", query), course.scratch / "ordered"
    course.declare("large", COLUMNS, large)
    course.declare("ordered", COLUMNS, ordered / "any")
    connection = open_duckdb({"large": large})

    def check_sorted(_: Rows) -> str:
        files = [str(file) for file in data_files(ordered)]
        written = f"""select {CHECKSUM}, count(*) filter (payload < before)
            from (select *, lag(payload) over () as before from read_parquet({files}))"""
        return difference(duckdb_rows(connection, written), duckdb_rows(connection, f"select {CHECKSUM}, 0 from large"))

    jobs: dict[str, tuple[str, Check]] = {
        job: (text, partial(difference, expected=duckdb_rows(connection, text))) for job, text in QUERIES.items()
    }
    rows = []
    for job, (text, check) in (jobs | {"sort": (SORT, check_sorted)}).items():
        outcome = course.ours(f"spilling {job}", course.sql(text, "--memory-limit", LIMIT), check)
        rows.append([job, outcome.fault or "right", "" if outcome.fault else outcome.time, outcome.peak])
    title = f"{course.rows * 80 / 1e6:,.0f} MB of rows under `--memory-limit {LIMIT}`"
    print_table(title, ["Job", "Answer", "Seconds", "Peak, MB"], rows)
