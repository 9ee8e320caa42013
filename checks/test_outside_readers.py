"""Other readers get the same values from the ORC and Parquet files that Pilaster writes."""

from functools import partial

import pytest

from . import readers, samples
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
NOT_IN_FORMAT = {"orc": "beyond_hive", "parquet": "unions"}


@pytest.fixture
def read(request):
    if request.param == "spark":
        return partial(readers.with_spark, request.getfixturevalue("spark"))
    return READERS[request.param]


def value_cases():
    for (form, compat), names in PROMISED.items():
        for name in samples.NAMES:
            for reader in names:
                if name != NOT_IN_FORMAT[form]:
                    yield form, compat, name, reader


@pytest.mark.parametrize(("form", "compat", "name", "read"), list(value_cases()), indirect=["read"])
def test_values(form, compat, name, read, tmp_path):
    sample = samples.sample(name)
    path = sample.write(tmp_path / f"table.{form}", "--compat", compat)
    assert_same(columns_of(read(path)), sample.values)


def codec_cases():
    for form in ("orc", "parquet"):
        for codec in CODECS:
            for reader in PROMISED[form, "default"]:
                yield form, codec, reader


@pytest.mark.parametrize(("form", "codec", "read"), list(codec_cases()), indirect=["read"])
def test_codecs(form, codec, read, tmp_path):
    sample = samples.sample("patterns")
    path = sample.write(tmp_path / f"table.{form}", "--codec", codec)
    assert_same(columns_of(read(path)), sample.values)
