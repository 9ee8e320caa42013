"""Read, write, inspect, convert and query ORC, Parquet and Hive text, with no JVM.

Rows pass to and from pyarrow, Polars, DuckDB and pandas as Arrow streams, and none of them is required.
"""

from ._pilaster import VERSION, CorruptFileError, PilasterWarning
from ._reading import Scan, Table, read, scan_polars
from ._reports import diff, inspect, verify
from ._sql import Session, sql
from ._writing import Summary, convert, write

__version__ = VERSION
__all__ = [
    "CorruptFileError",
    "PilasterWarning",
    "Scan",
    "Session",
    "Summary",
    "Table",
    "convert",
    "diff",
    "inspect",
    "read",
    "scan_polars",
    "sql",
    "verify",
    "write",
]
