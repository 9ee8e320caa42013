"""Rows on their way to other libraries, through Arrow's PyCapsule interface."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _paths, _pilaster

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Unpack

    from ._options import ReadOptions


class _Rows:
    _native: _pilaster.Scan | _pilaster.Table

    @property
    def schema(self) -> dict[str, str]:
        """The Hive type of each column. `pyarrow.schema(rows)` gives the Arrow types."""
        return dict(self._native.types())

    def count(self) -> int:
        """The number of rows, from footers where they suffice."""
        return self._native.count()

    def __arrow_c_schema__(self) -> object:
        return self._native.arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream from the first row. A request for other types is left to the consumer, as Arrow allows."""
        return self._native.arrow_stream()

    def _columns_text(self) -> str:
        return ", ".join(f"{name} {kind}" for name, kind in self._native.types())


class Table(_Rows):
    """Rows in memory. Any library that takes an Arrow stream shares them without a copy."""

    _native: _pilaster.Table

    def __init__(self, native: _pilaster.Table) -> None:
        self._native = native

    def __len__(self) -> int:
        return self.count()

    def __repr__(self) -> str:
        return f"<pilaster.Table of {len(self):,} rows: {self._columns_text()}>"

    def to_pyarrow(self) -> pyarrow.Table:
        """The rows as a pyarrow table."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def to_polars(self) -> polars.DataFrame:
        """The rows as a Polars frame."""
        import polars

        for name, kind in self._native.types():
            if "uniontype<" in kind:  # Polars would panic.
                raise NotImplementedError(f"column `{name}`: Polars has no unions; leave it out with columns=")
        return polars.DataFrame(self)

    def to_pandas(self) -> pandas.DataFrame:
        """The rows as a pandas frame of Arrow columns, in which integers stay exact beside NULLs."""
        import pandas

        return self.to_pyarrow().to_pandas(types_mapper=pandas.ArrowDtype)


class Scan(_Rows):
    """Open files, and a choice of their columns and rows. Each use reads them again from the start."""

    _native: _pilaster.Scan

    def __init__(self, paths: list[str], options: dict[str, Any]) -> None:
        # An iterator would be spent by the time that the scan is pickled.
        options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
        self._arguments = (paths, options)
        self._native = _pilaster.read(paths, options)

    def __reduce__(self) -> tuple[type[Scan], tuple[list[str], dict[str, Any]]]:
        return Scan, self._arguments

    def __repr__(self) -> str:
        return f"<pilaster.Scan of {', '.join(self._arguments[0])}: {self._columns_text()}>"

    def batches(self) -> Iterator[Table]:
        """The rows in order, a few thousand at a time, decoded ahead on all cores."""
        return tables_of(self._native, 1)

    def collect(self) -> Table:
        """Reads all rows into memory."""
        return Table(self._native.batches().take(None))

    def to_pyarrow(self) -> pyarrow.Table:
        """Reads all rows into a pyarrow table."""
        return self.collect().to_pyarrow()

    def to_polars(self) -> polars.DataFrame:
        """Reads all rows into a Polars frame."""
        return Table(self._native.with_views().batches().take(None)).to_polars()

    def to_pandas(self) -> pandas.DataFrame:
        """Reads all rows into a pandas frame of Arrow columns, in which integers stay exact beside NULLs."""
        return self.collect().to_pandas()


def tables_of(scan: _pilaster.Scan, least_rows: int) -> Iterator[Table]:
    batches = scan.batches()
    while table := Table(batches.take(least_rows)):
        yield table


def read(path: _paths.Paths, **options: Unpack[ReadOptions]) -> Scan:
    """Opens ORC, Parquet or text: a file, a table folder, a glob, or a list of them. No rows are decoded yet.

    `columns` chooses columns, and `where` rows by a condition such as `"day >= '2024-01-01' and clicks > 9"`.
    pyarrow, Polars, DuckDB and pandas take the result as an Arrow stream.
    """
    return Scan(_paths.several(path), dict(options))


def scan_polars(path: _paths.Paths, **options: Unpack[ReadOptions]) -> polars.LazyFrame:
    """`read` as a Polars lazy frame. The query's columns, filters and limit decide what is decoded."""
    from ._polars import lazy_frame

    return lazy_frame(read(path, **options)._native)
