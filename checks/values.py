"""Values in one form that is the same for every reader and Arrow layout, and loses nothing.

Dates are days, times and timestamps are nanoseconds, floats are their exact spelling (so that NaN equals NaN and the
two zeros differ), strings are bytes, structs and map entries are tuples, and a union value is its tag and its value.
"""

from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

Columns = dict[str, list[Any]]

NANOS_PER_TICK = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def columns_of(table: pa.Table) -> Columns:
    return {
        name: [value for chunk in column.chunks for value in values_of(chunk)]
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def values_of(array: pa.Array) -> list[Any]:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return values_of(array.storage)
    if pa.types.is_dictionary(kind):
        entries = values_of(array.dictionary)
        return [None if key is None else entries[key] for key in array.indices.to_pylist()]
    if pa.types.is_union(kind):
        return _union_values(array)
    if pa.types.is_nested(kind):
        rows = _nested_values(array)
        return [row if valid else None for row, valid in zip(rows, array.is_valid().to_pylist(), strict=True)]
    if pa.types.is_temporal(kind):
        scale = NANOS_PER_TICK[getattr(kind, "unit", "ns")]
        ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
        return [None if tick is None else tick * scale for tick in ticks]
    if pa.types.is_floating(kind):
        return [None if number is None else repr(number) for number in array.cast(pa.float64()).to_pylist()]
    return list((array.cast(pa.large_binary()) if kind in TEXT_TYPES else array).to_pylist())


def _nested_values(array: pa.Array) -> list[Any]:
    if pa.types.is_struct(array.type):
        fields = [values_of(array.field(n)) for n in range(array.type.num_fields)]
        return list(zip(*fields, strict=True)) if fields else [()] * len(array)
    items = values_of(array.values)
    return [items[start:end] for start, end in pairwise(array.offsets.to_pylist())]


def _union_values(array: pa.Array) -> list[Any]:
    """Only some readers tell a NULL union from a union that holds NULL, so both are None."""
    variants = {code: values_of(array.field(n)) for n, code in enumerate(array.type.type_codes)}
    places = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    tagged = ((tag, variants[tag][place]) for tag, place in zip(array.type_codes.to_pylist(), places, strict=True))
    return [None if value is None else (tag, value) for tag, value in tagged]


def from_json(value: Any, kind: pa.DataType) -> Any:
    """A value as ORC's tools or Hive print it, with numbers still as text."""
    if value is None:
        return None
    if pa.types.is_dictionary(kind):
        return from_json(value, kind.value_type)
    if pa.types.is_nested(kind):
        return _nested_from_json(value, kind)
    if pa.types.is_boolean(kind):
        return value in (True, "true")
    if pa.types.is_integer(kind):
        return int(value)
    if pa.types.is_floating(kind):
        return repr(float(np.float32(value)) if kind == pa.float32() else float(value))
    if pa.types.is_decimal(kind):
        return Decimal(value)
    if pa.types.is_date(kind):
        return int(np.datetime64(value, "D").astype(np.int64))
    if pa.types.is_timestamp(kind):
        seconds, _, fraction = value.partition(".")
        return int(np.datetime64(seconds, "s").astype(np.int64)) * 10**9 + int(fraction.ljust(9, "0"))
    return value.encode() if isinstance(value, str) else bytes(value)


def _nested_from_json(value: Any, kind: pa.DataType) -> Any:
    if pa.types.is_struct(kind):
        return tuple(from_json(value[field.name], field.type) for field in kind)
    if pa.types.is_union(kind):
        tag, held = (value["tag"], value["value"]) if "tag" in value else next(iter(value.items()))
        return None if held is None else (int(tag), from_json(held, kind.field(int(tag)).type))
    if pa.types.is_map(kind):
        entries = value.items() if isinstance(value, dict) else (entry.values() for entry in value)
        return [(from_json(key, kind.key_type), from_json(item, kind.item_type)) for key, item in entries]
    return [from_json(item, kind.value_type) for item in value]


def assert_same(got: Columns, expected: Columns) -> None:
    """Names the first difference in each column, where a plain `==` would print whole tables."""
    assert list(got) == list(expected), f"columns {list(got)}, not {list(expected)}"
    differences = []
    for name, wanted in expected.items():
        if len(got[name]) != len(wanted):
            differences.append(f"{name}: {len(got[name])} rows, not {len(wanted)}")
        elif got[name] != wanted:
            row = next(row for row, value in enumerate(wanted) if got[name][row] != value)
            differences.append(f"{name}, row {row}: {got[name][row]!r:.200}, not {wanted[row]!r:.200}")
    assert not differences, "\n".join(differences)
