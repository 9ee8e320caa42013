"""Other libraries' rows on their way to files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from . import _paths, _pilaster
from ._reading import Scan

if TYPE_CHECKING:
    import polars
    from typing_extensions import Unpack

    from ._options import ConvertOptions, WriteOptions

_IN_MEMORY = [
    ("pandas", "DataFrame"),
    ("pilaster", "Table"),
    ("polars", "DataFrame"),
    ("pyarrow", "RecordBatch"),
    ("pyarrow", "Table"),
]


class ArrowStream(Protocol):
    """A table, frame, relation or reader of any library that has Arrow's PyCapsule interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@dataclass(frozen=True)
class Summary:
    """What a finished write did."""

    rows: int
    bytes_written: int
    files_written: int


def _is_a(data: object, module: str, name: str) -> bool:
    """A library that is not imported has made no objects."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _from_pandas(frame: Any) -> object:
    import pyarrow

    only_numbers_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    return pyarrow.Table.from_pandas(frame if only_numbers_rows else frame.reset_index(), preserve_index=False)


def _from_polars(frame: Any) -> tuple[object, object]:
    """The frame with booleans for `Null`, whose arrays Polars exports in a form that Arrow refuses; and its types."""
    import polars as pl

    def exportable(kind: Any) -> Any:
        match kind:
            case pl.Null():
                return pl.Boolean()
            case pl.List():
                return pl.List(exportable(kind.inner))
            case pl.Array():
                return pl.Array(exportable(kind.inner), kind.size)
            case pl.Struct():
                return pl.Struct({field.name: exportable(field.dtype) for field in kind.fields})
            case pl.Object():
                raise TypeError("a column of Python objects cannot be written")
        return type(kind)(kind.key, exportable(kind.value)) if _is_a(kind, "polars", "Map") else kind

    changed = [column.cast(own) for column in frame if (own := exportable(column.dtype)) != column.dtype]
    return (frame.with_columns(changed), frame.clear()) if changed else (frame, None)


def _streams(data: Any) -> Iterator[object]:
    """Producers that may run Python code are iterated from Python, so that their exceptions keep their types."""
    if _is_a(data, "pandas", "DataFrame"):
        yield _from_pandas(data)
    elif _is_a(data, "polars", "LazyFrame"):
        yield sys.modules["polars"].DataFrame(schema=data.collect_schema())
        yield from data.collect_batches()
    elif _is_a(data, "pyarrow", "RecordBatchReader"):
        yield data.schema.empty_table()
        yield from data
    elif _is_a(data, "pyarrow.dataset", "Dataset"):
        yield from _streams(data.scanner())
    elif _is_a(data, "pyarrow.dataset", "Scanner"):
        yield from _streams(data.to_reader())
    elif hasattr(data, "__arrow_c_stream__"):
        yield data
    elif isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping):
        for part in data:
            yield from _streams(part)
    else:
        raise TypeError(
            f"cannot write a {type(data).__name__}; the first argument is a table, frame, relation or reader,"
            " or an iterable of them"
        )


def write(
    data: ArrowStream | polars.LazyFrame | Iterable[ArrowStream],
    path: _paths.Path,
    **options: Unpack[WriteOptions],
) -> Summary:
    """Writes rows of pyarrow, Polars, DuckDB, pandas or `read` to a file or a table folder.

    The name gives the format. The output appears whole or not at all, and replaces nothing without `overwrite=True`.
    """
    if isinstance(data, str | os.PathLike):
        raise TypeError("the rows come first and then the path: write(data, path)")
    with closing(_pilaster.Writer(_paths.one(path), options)) as writer:
        if isinstance(data, Scan):
            return Summary(*writer.convert(data._native))
        is_in_memory = any(_is_a(data, *kind) for kind in _IN_MEMORY)
        for stream in _streams(data):
            take = writer.write_all if is_in_memory else writer.write
            take(*_from_polars(stream) if _is_a(stream, "polars", "DataFrame") else (stream, None))
        return Summary(*writer.finish())


def convert(source: _paths.Paths, target: _paths.Path, **options: Unpack[ConvertOptions]) -> Summary:
    """Converts files or tables of any format to a file or a table folder, as `pilaster convert` does."""
    return Summary(*_pilaster.convert(_paths.several(source), _paths.one(target), options))
