"""Reads outputs back with pyarrow and compares them with the table that went in."""

from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

from .jobs import Task


def data_files(output: Path) -> list[Path]:
    """Spark and Hive write a folder of files."""
    return sorted(output.glob("[!._]*")) if output.is_dir() else [output]


def read_back(task: Task) -> pa.Table:
    readers = {"csv": task.table.read_csv, "orc": pyarrow.orc.read_table, "parquet": pyarrow.parquet.read_table}
    return pa.concat_tables(map(readers[str(task.job.target)], data_files(task.output)))


def same_rows(got: pa.Table, expected: pa.Table, *, in_order: bool) -> bool:
    if got.shape != expected.shape:
        return False
    columns = [
        pa.chunked_array([_as_type(chunk, kind) for chunk in column.chunks], kind)
        for column, kind in zip(got.columns, expected.schema.types, strict=True)
    ]
    got = pa.table(columns, schema=expected.schema)
    return bool(got.equals(expected)) or (not in_order and _checksum(got) == _checksum(expected))


def _checksum(rows: pa.Table) -> object:
    """The same for any order of the same rows."""
    return polars.DataFrame(rows).hash_rows().sum()


def _as_type(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """A cast that also takes dictionaries of views, at any depth."""
    if array.type == kind:
        return array
    if pa.types.is_dictionary(array.type):
        return _as_type(array.dictionary, kind).take(array.indices)
    if pa.types.is_struct(kind):
        children = [_as_type(array.field(n), field.type) for n, field in enumerate(kind)]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    if pa.types.is_nested(kind):
        entries = _as_type(array.values, kind.field(0).type)
        lists = pa.ListArray.from_arrays(array.offsets.cast(pa.int32()), entries)
        validity = array.is_valid().buffers()[1]
        return pa.Array.from_buffers(kind, len(array), [validity, lists.buffers()[1]], children=[entries])
    return array.cast(kind)
