"""The time from starting the process to the end of `select 1`."""

from dataclasses import replace
from functools import partial

from ..report import print_table
from .course import Course
from .rows import difference


def run(course: Course) -> None:
    often = replace(course, runs=10 * course.runs)
    command = course.sql("select 1", warehouse=course.data.warehouse)
    outcome = often.ours("select 1", command, partial(difference, expected=[["1"]]))
    milliseconds = f"{outcome.seconds * 1000:.1f}" if outcome.seconds else outcome.fault
    print_table("Start", ["Statement", "Milliseconds", "Peak, MB"], [["`select 1`", milliseconds, outcome.peak]])
