"""Results as rows of text, from Pilaster and from DuckDB, and their comparison."""

import re
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

import duckdb

Rows = list[list[str]]
CENT = Decimal("0.01")
NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


def printed_rows(output: bytes) -> Rows:
    return [line.split("\t") for line in output.decode().splitlines()]


def open_duckdb(views: dict[str, Path]) -> duckdb.DuckDBPyConnection:
    """A view for each Parquet file. Later runs would answer from DuckDB's own copy of them, if its cache were on."""
    connection = duckdb.connect(config={"enable_external_file_cache": False})
    connection.execute("set enable_progress_bar = false")
    for name, file in views.items():
        connection.execute(f"create view {name} as from '{file}'")
    return connection


def duckdb_rows(connection: duckdb.DuckDBPyConnection, query: str) -> Rows:
    return [["NULL" if cell is None else str(cell) for cell in row] for row in connection.execute(query).fetchall()]


def difference(got: Rows, expected: Rows, tolerance: Decimal = CENT) -> str:
    """Describes the first row that differs, if one does. Integers, dates and text must be equal."""

    def same(cell: str, wanted: str) -> bool:
        if "." in wanted and NUMBER.fullmatch(cell) and NUMBER.fullmatch(wanted):
            return abs(Decimal(cell) - Decimal(wanted)) <= tolerance
        return cell.strip() == wanted.strip()

    for number, (row, wanted) in enumerate(zip_longest(got, expected), 1):
        if row is None or wanted is None or len(row) != len(wanted) or not all(map(same, row, wanted)):
            return f"row {number} is {row}, not {wanted}"
    return ""
