"""Other readers get the same values from the ORC and Parquet files that Pilaster writes."""

import pytest

from . import readers, samples
from .known_differences import BEYOND_READER, JULIAN_SAMPLES, MICROSECOND_READERS, UNKNOWN_CODECS
from .values import assert_same, columns_of

READERS = {
    "pyarrow": readers.with_pyarrow,
    "crate": readers.with_crate,
    "clickhouse": readers.with_clickhouse,
    "duckdb": readers.with_duckdb,
    "polars": readers.with_polars,
}
PARQUET_READERS = [*READERS, "spark"]
PROMISED = {
    ("orc", "legacy"): ["pyarrow", "crate", "clickhouse", "spark"],
    ("orc", "default"): ["pyarrow", "crate", "clickhouse", "spark"],
    ("parquet", "legacy"): PARQUET_READERS,
    ("parquet", "default"): PARQUET_READERS,
    ("parquet", "latest"): ["pyarrow", "crate"],
}
CODECS = ["none", "zlib", "snappy", "lz4", "zstd", "brotli"]


def is_storable(name, form, compat):
    return {
        "unions": form == "orc",
        "beyond_hive": form == "parquet",
        "times_of_day": compat == "latest",
        "nested_for_text": False,
    }.get(name, True)


def read_with(reader, path, request):
    table = readers.with_spark(request.getfixturevalue("spark"), path) if reader == "spark" else READERS[reader](path)
    return columns_of(table)


def value_cases():
    for (form, compat), names in PROMISED.items():
        for name in samples.NAMES:
            for reader in ["spark"] if compat == "legacy" and name in JULIAN_SAMPLES else names:
                if is_storable(name, form, compat) and name not in BEYOND_READER.get((form, reader), ()):
                    yield form, compat, name, reader


@pytest.mark.parametrize(("form", "compat", "name", "reader"), list(value_cases()))
def test_values(form, compat, name, reader, request, tmp_path):
    sample = samples.sample(name)
    path = sample.write(tmp_path / f"table.{form}", "--compat", compat)
    expected = sample.values
    if reader in MICROSECOND_READERS and name.endswith("nanoseconds"):
        expected = {"ts": [nanos and nanos // 1000 * 1000 for nanos in expected["ts"]]}
    assert_same(read_with(reader, path, request), expected)


def codec_cases():
    for form in ("orc", "parquet"):
        for codec in CODECS:
            for reader in PROMISED[form, "default"]:
                if reader not in UNKNOWN_CODECS[form].get(codec, ()):
                    yield form, codec, reader


@pytest.mark.parametrize(("form", "codec", "reader"), list(codec_cases()))
def test_codecs(form, codec, reader, request, tmp_path):
    sample = samples.sample("patterns")
    path = sample.write(tmp_path / f"table.{form}", "--codec", codec)
    assert_same(read_with(reader, path, request), sample.values)
