"""Tables for Pilaster to write and others to read. They reach Pilaster in files that it did not write."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from .command import pilaster
from .values import Columns, columns_of, from_json

PATTERN_ROWS = 6000
FAR_DAYS = ["0001-01-01", "0622-07-16", "1500-03-01", "1582-10-04", "1582-10-15", "1677-01-01", "9999-12-31"]


@dataclass(frozen=True)
class Sample:
    """`rows` go to Pilaster in a file of the `source` format, with `options` for reading and writing it."""

    rows: pa.Table
    source: str = "parquet"
    options: tuple[str, ...] = ()
    # For values that no Arrow type holds: `rows` has their text, and this their types.
    text_of: pa.Schema | None = None

    @property
    def schema(self) -> pa.Schema:
        return self.text_of or self.rows.schema

    @cached_property
    def values(self) -> Columns:
        if self.text_of is None:
            return columns_of(self.rows)
        return {f.name: [from_json(cell, f.type) for cell in self.rows[f.name].to_pylist()] for f in self.text_of}

    def write(self, output: Path, *options: str) -> Path:
        """Has Pilaster write the rows, and returns `output`, whose folder holds nothing else that Hive would read."""
        source = output.with_name(f"_source.{self.source}")
        if self.source == "parquet":
            pyarrow.parquet.write_table(self.rows, source)
        elif self.source == "orc":
            pyarrow.orc.write_table(self.rows, source)
        else:
            cells = ([cell or "\\N" for cell in row.values()] for row in self.rows.to_pylist())
            source.write_text("".join("\x01".join(row) + "\n" for row in cells))
        pilaster("convert", source, output, *self.options, *options)
        return output


def _table(**columns: tuple[pa.DataType, list[Any]]) -> pa.Table:
    """Short columns are filled up with NULL, and so is a last row."""
    rows = 1 + max(len(values) for _, values in columns.values())
    return pa.table({name: pa.array(v + [None] * (rows - len(v)), kind) for name, (kind, v) in columns.items()})


def _integers(bits: int) -> list[int]:
    return [0, 1, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1)), 2 ** (bits - 2), 100, -100]


def _decimals(precision: int, scale: int) -> tuple[pa.DataType, list[Decimal]]:
    largest = 10**precision - 1
    digits = [0, 1, -1, largest, -largest, 10**scale, 128, -129, 10 ** (precision - 1)]
    return pa.decimal128(precision, scale), [Decimal(f"{n}E-{scale}") for n in digits]


def _floats(kind: Any) -> list[float]:
    limits = np.finfo(kind)
    extremes = [float(limits.max), float(limits.min), float(limits.smallest_subnormal)]
    return [0.0, -0.0, 1.5, -0.1, math.nan, math.inf, -math.inf, 1e7, 1e-4, *extremes]


def _times(unit: str, *texts: str) -> list[int]:
    return [int(np.datetime64(text).astype(f"datetime64[{unit}]").astype(np.int64)) for text in texts]


def _scalars() -> Sample:
    strings = ["", " padded ", "NULL", "a,b\"c'", "héllo", "北京", "🙂", "x" * 70_000, "\U0010ffff" * 300]
    stamps = ["1970-01-01", "2015-01-01", "2014-12-31T23:59:59.999999", "2021-03-14T02:30:00.5", "1900-01-01"]
    return Sample(
        _table(
            ok=(pa.bool_(), [True, False]),
            i8=(pa.int8(), _integers(8)),
            i16=(pa.int16(), _integers(16)),
            i32=(pa.int32(), _integers(32)),
            i64=(pa.int64(), _integers(64)),
            f32=(pa.float32(), _floats(np.float32)),
            f64=(pa.float64(), _floats(np.float64)),
            m4=_decimals(4, 0),
            m9=_decimals(9, 2),
            m18=_decimals(18, 4),
            m19=_decimals(19, 1),
            m38=_decimals(38, 10),
            s=(pa.string(), strings),
            bin=(pa.binary(), [b"", b"\0", b"\xff\xfe", b"text", bytes(range(256))]),
            day=(pa.date32(), _times("D", "1970-01-01", "1969-12-31", "2000-02-29", "1900-01-01", "2299-12-31")),
            ts=(pa.timestamp("us"), _times("us", *stamps, "1969-12-31T23:59:58.123456", "2200-01-01")),
        )
    )


def _separators() -> Sample:
    """Strings that text formats must escape."""
    return Sample(_table(s=(pa.string(), ["a\tb", "a\nb", "a\r\nb", "\\N", "\\", "a\\", "\x01\x02\x03", "a\0b"])))


def _patterns() -> Sample:
    """Enough rows, in small stripes and pages, for each encoding to be chosen and each pattern of NULLs to be met."""
    draw = random.Random(1)
    makers: dict[str, tuple[pa.DataType, Callable[[int], Any]]] = {
        "constant": (pa.int32(), lambda row: -7),
        "short_runs": (pa.int32(), lambda row: row // 5 * 7919 % 1000),
        "steps": (pa.int64(), lambda row: 10**15 - row * 3),
        "rising": (pa.int64(), lambda row: 10**12 + row * 100 + draw.randrange(100)),
        "outliers": (pa.int64(), lambda row: draw.randrange(-900, -800) + (row % 97 == 0) * 2 ** (20 + row // 200)),
        "widths": (pa.int64(), lambda row: draw.getrandbits(1 + row // 96) * (-1) ** (row // 700)),
        "overflowing": (pa.int64(), lambda row: (2**63 - 1 - row, row - 2**63)[row % 2]),
        "wrapping": (pa.int32(), lambda row: (row * 2**27 + row) % 2**32 - 2**31),
        "bytes": (pa.int8(), lambda row: draw.randrange(-128, 128) if row // 300 % 2 else 5),
        "flags": (pa.bool_(), lambda row: draw.random() < 0.3 if row % 13 else None),
        "few_floats": (pa.float32(), lambda row: row % 9 / 4),
        "noise": (pa.float64(), lambda row: draw.gauss(100, 1)),
        "prices": (pa.decimal128(12, 2), lambda row: Decimal(draw.randrange(-(10**6), 10**6)) / 100),
        "ledger": (pa.decimal128(30, 3), lambda row: Decimal(10**24 + row)),
        "labels": (pa.string(), lambda row: draw.choice(["", "oak", "größe", "a rather longer label"])),
        "paths": (pa.string(), lambda row: f"/warehouse/events/part-{row:07}"),
        "hashes": (pa.string(), lambda row: f"{draw.getrandbits(8 + row % 90):x}"),
        "turning_distinct": (pa.string(), lambda row: f"key-{row if row > 3000 else row % 4}"),
        "days": (pa.date32(), lambda row: row // 7 - 300),
        "clock": (pa.timestamp("us"), lambda row: 16 * 10**14 + row * 250_000),
        "all_null": (pa.int32(), lambda row: None),
        "no_strings": (pa.string(), lambda row: None),
        "alternating": (pa.int64(), lambda row: row if row % 2 else None),
        "sparse": (pa.string(), lambda row: f"v{row}" if row % 501 == 500 else None),
        "null_runs": (pa.float64(), lambda row: row / 8 if row // 1100 % 2 else None),
        "one_null": (pa.int16(), lambda row: None if row == 4321 else row),
    }
    rows = _table(**{name: (kind, list(map(make, range(PATTERN_ROWS)))) for name, (kind, make) in makers.items()})
    return Sample(rows, options=("--row-group-rows", "2500", "--stride", "1000"))


def _nested(*, null_containers: bool, fewest_items: int = 0) -> Sample:
    draw = random.Random(2)
    leaves: dict[pa.DataType, Callable[[], Any]] = {
        pa.int32(): lambda: draw.randrange(-50, 50),
        pa.float64(): lambda: draw.randrange(1000) / 8,
        pa.string(): lambda: draw.choice(["x", "中", "two words"]),
        pa.bool_(): lambda: draw.random() < 0.5,
        pa.date32(): lambda: draw.randrange(20_000),
        pa.decimal128(20, 2): lambda: Decimal(draw.randrange(10**19)) / 100,
    }

    def value(kind: pa.DataType) -> Any:
        if draw.random() < 0.15 and (null_containers or kind in leaves):
            return None
        if pa.types.is_struct(kind):
            return {field.name: value(field.type) for field in kind}
        if pa.types.is_map(kind):
            keys = dict.fromkeys(leaves[kind.key_type]() for _ in range(draw.randrange(fewest_items, 4)))
            return [(key, value(kind.item_type)) for key in keys]
        return (
            [value(kind.value_type) for _ in range(draw.randrange(fewest_items, 4))]
            if pa.types.is_list(kind)
            else leaves[kind]()
        )

    kinds = {
        "xs": pa.list_(pa.int32()),
        "grid": pa.list_(pa.list_(pa.float64())),
        "kv": pa.map_(pa.string(), pa.int32()),
        "mm": pa.map_(pa.int32(), pa.list_(pa.string())),
        "st": pa.struct({"a": pa.bool_(), "b": pa.struct({"c": pa.date32(), "d": pa.decimal128(20, 2)})}),
        "deep": pa.list_(pa.struct({"k": pa.string(), "vs": pa.map_(pa.string(), pa.list_(pa.float64()))})),
    }
    rows = pa.table({name: pa.array([value(kind) for _ in range(2500)], kind) for name, kind in kinds.items()})
    return Sample(rows, options=("--row-group-rows", "1500", "--stride", "1000"))


def _far_dates() -> Sample:
    return Sample(_table(day=(pa.date32(), _times("D", *FAR_DAYS))))


def _far_timestamps() -> Sample:
    stamps = [f"{day}T12:34:56.789012" for day in FAR_DAYS] + ["0001-01-01", "9999-12-31T23:59:59.999999"]
    return Sample(_table(ts=(pa.timestamp("us"), _times("us", *stamps))))


def _before_1970() -> Sample:
    """Other ORC writers store a fraction in the last second of 1969 so that it comes back a second late."""
    stamps = ["1969-12-31T23:59:59.5", "1969-12-31T23:59:59.000001", "1969-12-31T22:59:59.5", "1970-01-01T00:00:00.5"]
    return Sample(_table(ts=(pa.timestamp("us"), _times("us", *stamps, "1950-07-01T00:00:00.999", "2021-06-15"))))


def _nanoseconds() -> Sample:
    fractions = [f"2020-02-29T12:34:56.{10**n:09}" for n in range(9)]
    ends = ["1969-12-31T23:59:58.999999999", "1960-03-04T05:06:07.000000001", "1901-01-01T00:00:00.001000001"]
    return Sample(_table(ts=(pa.timestamp("ns"), _times("ns", *fractions, *ends, "2262-01-01T00:00:00.999999999"))))


def _far_nanoseconds() -> Sample:
    stamps = ["1600-01-01 00:00:00.000000001", "9999-12-31 23:59:59.999999999", "2020-01-01 00:00:00.123456789"]
    schema = pa.schema({"ts": pa.timestamp("ns")})
    return Sample(_table(ts=(pa.string(), stamps)), "txt", ("--schema", "ts timestamp"), schema)


def _limited_strings() -> Sample:
    rows = _table(c=(pa.string(), ["abcde", "中文字符五"]), v=(pa.string(), ["é ", "中文字符中文字符"]))
    return Sample(rows, "txt", ("--schema", "c char(5), v varchar(8)"))


def _instants() -> Sample:
    return Sample(_table(ts=(pa.timestamp("us", "UTC"), _times("us", "2021-11-07T08:30:00.25", "1950-07-01"))))


def _unions() -> Sample:
    tags = pa.array([row % 3 % 2 for row in range(30)], pa.int8())
    variants = [pa.array(range(30), pa.int32()), pa.array([f"s{row}" for row in range(30)])]
    return Sample(pa.table({"u": pa.UnionArray.from_sparse(tags, variants)}), "orc")


def _beyond_hive() -> Sample:
    """Parquet's types that Hive and ORC lack."""
    unsigned = {
        f"u{bits}": (pa.type_for_alias(f"uint{bits}"), [0, 2**bits - 1, 2 ** (bits - 1)]) for bits in (8, 16, 32, 64)
    }
    return Sample(
        _table(
            **unsigned,
            half=(pa.float16(), [np.float16(number) for number in (1.5, -0.0, 65504, math.inf)]),
            fixed=(pa.binary(3), [b"\0\0\0", b"\xff\x80a"]),
            millis=(pa.timestamp("ms"), _times("ms", "1969-12-31T23:59:59.999", "2038-01-19T03:14:08")),
        )
    )


_MAKERS: dict[str, Callable[[], Sample]] = {
    "scalars": _scalars,
    "separators": _separators,
    "patterns": _patterns,
    "nested": lambda: _nested(null_containers=False),
    "nested_nulls": lambda: _nested(null_containers=True),
    # In Hive text, an array of one NULL is spelled as NULL is, and an array of one empty array as an empty one.
    "nested_for_text": lambda: _nested(null_containers=True, fewest_items=2),
    "far_dates": _far_dates,
    "far_timestamps": _far_timestamps,
    "before_1970": _before_1970,
    "nanoseconds": _nanoseconds,
    "far_nanoseconds": _far_nanoseconds,
    "limited_strings": _limited_strings,
    "instants": _instants,
    "unions": _unions,
    "beyond_hive": _beyond_hive,
    "times_of_day": lambda: Sample(_table(at=(pa.time64("us"), [0, 86_399_999_999]))),
    "no_rows": lambda: Sample(_scalars().rows.slice(0, 0)),
}
NAMES = list(_MAKERS)


@cache
def sample(name: str) -> Sample:
    return _MAKERS[name]()
