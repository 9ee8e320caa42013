"""The TPC-H queries against the published answers for scale 1."""

from dataclasses import replace
from decimal import Decimal
from functools import partial

from ..report import print_table
from .course import Course
from .dataset import published_answer, query
from .rows import CENT, Rows, difference


def against_published(number: int, rows: Rows) -> str:
    """To the cent, which is stricter than the standard's 100 dollars for a sum and 1% for a mean or a ratio."""
    if number == 11:  # The crate's copy has lost the last two digits of each key.
        rows = [[key[:-2], *rest] for key, *rest in rows]
    # The published answer to query 17 is itself three cents short.
    return difference(rows, published_answer(number), Decimal("0.05") if number == 17 else CENT)


def run(course: Course) -> None:
    once, rows = replace(course, runs=0), []
    for number in course.queries:
        check = partial(against_published, number)
        outcomes = (once.ours(f"Q{number} {form}", once.tpch_sql(form, query(number)), check) for form in once.formats)
        rows.append([f"Q{number}", *(outcome.fault or "right" for outcome in outcomes)])
    print_table("TPC-H scale 1 against the published answers", ["Query", *course.formats], rows)
