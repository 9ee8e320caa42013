"""The types of the keyword arguments. Each is the command's option of that name, and `None` leaves it out."""

from collections.abc import Iterable
from typing import Literal, TypedDict

Names = str | Iterable[str]
"""One name, or several."""
Size = int | str
"""Bytes, or text such as `128M`."""
Format = Literal["orc", "parquet", "csv", "tsv", "hive", "jsonl"]
Unit = Literal["s", "ms", "us", "ns"]


class ResourceOptions(TypedDict, total=False):
    threads: int | None
    memory_limit: Size | None


class _Buckets(TypedDict, total=False):
    bucket_by: Names | None
    buckets: int | None
    bucketing_version: Literal[1, 2] | None


class _Dialect(TypedDict, total=False):
    delimiter: str | None
    collection_delimiter: str | None
    map_key_delimiter: str | None
    null: str | None
    escape: str | None
    quote: str | None
    header: bool | None
    encoding: str | None
    open_csv: bool | None
    decimal_comma: bool | None


class _Input(_Dialect, _Buckets, ResourceOptions, total=False):
    schema: str | None
    writer_zone: str | None
    calendar: Literal["hybrid", "proleptic"] | None
    assume_committed: bool | None
    valid_write_ids: str | None
    on_bad_cell: Literal["error", "null"] | None
    date_order: Literal["day-first", "month-first"] | None
    skip_header_lines: int | None
    skip_footer_lines: int | None
    last_column_takes_rest: bool | None
    infer_all: bool | None


class _Timestamps(TypedDict, total=False):
    timestamp_unit: Unit | None


class _Choice(_Timestamps, total=False):
    columns: Names | None
    where: str | Iterable[str] | None
    limit: int | None
    offset: int | None


class InputOptions(_Input, total=False):
    format: Format | None


class InspectOptions(InputOptions, total=False):
    stripes: bool | None
    streams: bool | None
    indexes: bool | None


class DiffOptions(ResourceOptions, total=False):
    unordered: bool | None
    strict: bool | None
    examples: int | None


class ReadOptions(InputOptions, _Choice, total=False):
    pass


class WriteOptions(_Dialect, _Buckets, _Timestamps, ResourceOptions, total=False):
    format: Format | Literal["arrow"] | None
    overwrite: bool | None
    overwrite_partitions: bool | None
    append: bool | None
    partition_by: Names | None
    rows_per_file: int | None
    bytes_per_file: Size | None
    codec: Literal["none", "zstd", "zlib", "gzip", "snappy", "lz4", "brotli", "bzip2"] | None
    level: int | None
    compat: Literal["legacy", "default", "latest"] | None
    bloom: Names | None
    bloom_fpp: float | None
    sort_by: Names | None
    stripe_size: Size | None
    row_group_rows: int | None
    stride: int | None
    metadata: dict[str, str] | dict[str, bytes] | dict[str, str | bytes] | None
    for_spreadsheet: bool | None


class ConvertOptions(WriteOptions, _Input, _Choice, total=False):
    source_format: Format | None
    out_delimiter: str | None
    out_collection_delimiter: str | None
    out_map_key_delimiter: str | None
    out_null: str | None
    out_escape: str | None
    out_quote: str | None
    out_header: bool | None
    out_encoding: str | None
    out_open_csv: bool | None
    out_decimal_comma: bool | None
