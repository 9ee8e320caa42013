"""A table with a sorted and a scattered column of each type, and filters whose right rows are known."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

from .samples import Sample

ROWS = 12_000
PART_ROWS = 4000
STRIDE = 1000
EPOCH = datetime(1970, 1, 1)

# Each function rises with n, which runs from -ROWS / 2, so values cross zero and 1970.
TYPES: dict[str, tuple[pa.DataType, Callable[[int], Any]]] = {
    "boolean": (pa.bool_(), lambda n: n >= 0),
    "tinyint": (pa.int8(), lambda n: n // 50),
    "smallint": (pa.int16(), lambda n: n * 5),
    "int": (pa.int32(), lambda n: n * 300_007),
    "bigint": (pa.int64(), lambda n: n * (10**15 + 1)),
    "float": (pa.float32(), lambda n: n / 4),
    "double": (pa.float64(), lambda n: n / 7),
    "decimal(9,2)": (pa.decimal128(9, 2), lambda n: Decimal(n * 25).scaleb(-2)),
    "decimal(18,4)": (pa.decimal128(18, 4), lambda n: Decimal(n * 10**13 + 500).scaleb(-4)),
    "decimal(30,3)": (pa.decimal128(30, 3), lambda n: Decimal(n * 10**22 + 10).scaleb(-3)),
    # These pass from ASCII to longer UTF-8, where signed and unsigned bytes order differently.
    "string": (pa.string(), lambda n: f"{'aé北'[(n + ROWS // 2) // 4100]}{n + ROWS:05}{'ü' * (n % 9)}"),
    "date": (pa.date32(), lambda n: date(1970, 1, 1) + timedelta(days=n * 3)),
    "timestamp": (pa.timestamp("us"), lambda n: EPOCH + timedelta(hours=n, microseconds=n % 3 * 250_001)),
}


def column_name(kind: str, order: str) -> str:
    return f"{order}_{kind}".translate(str.maketrans("(,", "__", ")"))


@cache
def _values(kind: str, order: str) -> list[Any]:
    """Scattered values span the whole range in every group of rows, so that only a Bloom filter can rule one out."""
    groups = ROWS // STRIDE
    ranks = range(ROWS) if order == "sorted" else (row % STRIDE * groups + row // STRIDE for row in range(ROWS))
    # One group is all NULL, and another has a few.
    absent = {*range(2 * STRIDE, 3 * STRIDE), 5500, 5501}
    return [None if row in absent else TYPES[kind][1](rank - ROWS // 2) for row, rank in enumerate(ranks)]


def table() -> pa.Table:
    columns = {
        column_name(kind, order): pa.array(_values(kind, order), arrow_type)
        for kind, (arrow_type, _) in TYPES.items()
        for order in ("sorted", "scattered")
    }
    return pa.table({"id": range(ROWS), **columns})


def write_table(output: Path, compat: str) -> Path:
    blooms = ",".join(column_name(kind, "scattered") for kind in TYPES if kind != "boolean")
    sizes = ("--row-group-rows", str(PART_ROWS), "--stride", str(STRIDE))
    sample = Sample(table(), options=sizes)
    return sample.write(output, "--compat", compat, "--bloom", blooms, "--bloom-fpp", "0.00001")


@dataclass(frozen=True)
class Filter:
    """Compares a column with the values that it has in some rows. Several make an OR, and none asks for NULL."""

    kind: str
    order: str
    comparison: str
    rows: tuple[int, ...]

    @property
    def column(self) -> str:
        return column_name(self.kind, self.order)

    @property
    def _operands(self) -> list[Any]:
        return [_values(self.kind, self.order)[row] for row in self.rows]

    def applied_to(self, column: Any, literal: Callable[[Any], Any]) -> Any:
        """The filter as an expression of Polars or pyarrow, or its truth for a plain value."""
        if not self.rows:
            return column.is_null()
        compare = {"=": operator.eq, "<=": operator.le, ">=": operator.ge}[self.comparison]
        return reduce(operator.or_, (compare(column, literal(operand)) for operand in self._operands))

    def sql(self, literal: str = "cast('{text}' as {kind})") -> str:
        literals = (literal.format(text=str(operand), kind=self.kind) for operand in self._operands)
        return " or ".join(f"{self.column} {self.comparison} {text}" for text in literals) or f"{self.column} is null"

    def right_ids(self) -> list[int]:
        def passes(value: Any) -> bool:
            return not self.rows if value is None else bool(self.rows and self.applied_to(value, lambda same: same))

        return [row for row, value in enumerate(_values(self.kind, self.order)) if passes(value)]


def by_bounds(kind: str) -> list[Filter]:
    """Filters on the first and last values of groups, where a bound that is too tight loses a row."""
    if kind == "boolean":
        return [Filter(kind, "sorted", "=", (0,)), Filter(kind, "sorted", "=", (ROWS - 1,))]
    return [
        Filter(kind, "sorted", "=", (0, 1999, 4000, 4999, 7000, ROWS - 1)),
        Filter(kind, "sorted", "<=", (4000,)),
        Filter(kind, "sorted", ">=", (7999,)),
        Filter(kind, "sorted", "is null", ()),
    ]


def by_bloom_filter(kind: str) -> list[Filter]:
    """Each value is alone in its group, so that each is lost if its hash is wrong."""
    return [Filter(kind, "scattered", "=", tuple(first + shift for first in (100, 4500, 8900))) for shift in range(3)]
