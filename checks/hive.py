"""Has real Hive read tables. Starting it is slow, so one run answers for many."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from .jvm import hive_oracle
from .values import Columns, from_json

# Hive prints these raw, tabs and newlines included, so they are fetched in hexadecimal.
RAW_TYPES = (pa.string(), pa.binary())


def write_script(case: Path, create_table: str, schema: pa.Schema) -> None:
    """Makes `case` a folder whose script selects everything from the table that `create_table` makes."""
    table = create_table.split()[3]
    columns = (f"hex(`{field.name}`)" if field.type in RAW_TYPES else f"`{field.name}`" for field in schema)
    (case / "script.hql").write_text(f"{create_table}\nselect {', '.join(columns)} from {table};\n")


def run_scripts(cases: list[Path]) -> None:
    hive_oracle("--record", *cases)


def printed_rows(case: Path) -> list[list[str]]:
    error = case / "expected.error"
    assert not error.exists(), error.read_text()
    return [line.split("\t") for line in (case / "expected.tsv").read_text().splitlines()]


def selected_values(case: Path, schema: pa.Schema) -> Columns:
    rows = printed_rows(case)
    return {field.name: [_parse(row[n], field.type) for row in rows] for n, field in enumerate(schema)}


def _parse(cell: str, kind: pa.DataType) -> Any:
    if cell == "NULL":
        return None
    if kind in RAW_TYPES:
        return bytes.fromhex(cell)
    if pa.types.is_nested(kind):
        # It is JSON but for numbers as the keys of maps and the tags of unions.
        return from_json(json.loads(re.sub(r"(?<=[{,])(-?\d+):", r'"\1":', cell), parse_float=str), kind)
    return from_json(cell, kind)


def with_sorted_maps(columns: Columns, schema: pa.Schema) -> Columns:
    """Hive prints a map's entries in the order of their hashes."""
    return {field.name: [_sort_maps(value, field.type) for value in columns[field.name]] for field in schema}


def _sort_maps(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_map(kind):
        return sorted((key, _sort_maps(item, kind.item_type)) for key, item in value)
    if pa.types.is_list(kind):
        return [_sort_maps(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return tuple(_sort_maps(held, field.type) for held, field in zip(value, kind, strict=True))
    return value
