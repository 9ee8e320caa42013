"""A join and a group in which one key, or NULL, holds 80% of the rows, against even keys."""

from functools import partial

from ..report import print_table, share_text
from .course import Course
from .rows import difference, duckdb_rows, open_duckdb

HOT_KEYS = {"even": "k", "hot": "7", "null": "null"}
QUERIES = {
    "join": "select count(*), count(d.k), sum(f.v + d.w) from {facts} f left join dimension d on f.k = d.k",
    "group": "select count(*), max(n), max(s) from (select k, count(*) n, sum(v) s from {facts} group by k) g",
}


def run(course: Course) -> None:
    keys = course.rows // 10
    files = {"dimension": course.generated("dimension", f"select i as k, i % 1000 as w from range({keys}) t(i)")}
    course.declare("dimension", "k bigint, w bigint", files["dimension"])
    for kind, key in HOT_KEYS.items():
        query = f"""select if(hash(i, 1) % 5 = 0, k, {key}) as k, (hash(i, 2) % 1000)::bigint as v
            from (select i, (hash(i) % {keys})::bigint as k from range({course.rows}) t(i))"""
        name = f"facts_{kind}"
        files[name] = course.generated(name, query)
        course.declare(name, "k bigint, v bigint", files[name])
    connection, rows = open_duckdb(files), []
    for job, template in QUERIES.items():
        outcomes = []
        for kind in HOT_KEYS:
            text = template.format(facts=f"facts_{kind}")
            check = partial(difference, expected=duckdb_rows(connection, text))
            outcomes.append(course.ours(f"{job}, {kind} keys", course.sql(text), check))
        even, hot, null = outcomes
        rows.append([job, even.time, hot.time, share_text(hot.over(even)), null.time, share_text(null.over(even))])
    header = ["Job", "Even, s", "One key, s", "Against even", "NULL, s", "Against even"]
    print_table(f"Skew: {course.rows:,} rows, {keys:,} keys", header, rows)
