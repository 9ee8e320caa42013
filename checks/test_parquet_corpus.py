"""The files of Apache's parquet-testing, against their expected values and against pyarrow."""

import csv

import pyarrow.parquet
import pytest

from .command import corpus, pilaster, read, refusal
from .known_differences import PYARROW_CANNOT_READ, PYARROW_WRAPS
from .readers import with_duckdb, with_spark
from .values import assert_same, columns_of, from_json

HUGE = "large_string_map.brotli.parquet"
FILES = [path for path in corpus("parquet", "*.parquet") if "corrupt" not in path.name and path.name != HUGE]
JUDGED_BY_PYARROW = [path for path in FILES if path.name not in PYARROW_CANNOT_READ | PYARROW_WRAPS]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def pyarrow_values(path):
    return columns_of(pyarrow.parquet.ParquetFile(path, page_checksum_verification=True).read())


@each(JUDGED_BY_PYARROW)
def test_pyarrow_reads_the_same_from_the_file_and_from_its_rewrites(path, tmp_path):
    expected = pyarrow_values(path)
    assert_same(columns_of(read(path)), expected)
    for compat in ("default", "latest"):
        pilaster("convert", path, tmp_path / f"{compat}.parquet", "--compat", compat)
        assert_same(pyarrow_values(tmp_path / f"{compat}.parquet"), expected)


@each(corpus("parquet", "*_expect.csv"))
def test_values_are_those_published_with_the_file(path):
    table = read(path.with_name(path.name.replace("_expect.csv", ".parquet")))
    _header, *rows = csv.reader(path.read_text().splitlines())
    columns = zip(table.schema, zip(*rows, strict=True), strict=True)
    expected = {field.name: [from_json(cell or None, field.type) for cell in cells] for field, cells in columns}
    assert_same(columns_of(table), expected)


@each([path for path in FILES if path.name in PYARROW_WRAPS])
def test_spark_reads_the_same_where_pyarrow_wraps(spark, path, tmp_path):
    expected = columns_of(with_spark(spark, path))
    assert_same(columns_of(read(path)), expected)
    pilaster("convert", path, tmp_path / "copy.parquet")
    assert_same(pyarrow_values(tmp_path / "copy.parquet"), expected)


@each(corpus("parquet", "incorrect_map_schema.parquet"))
def test_duckdb_reads_the_same_from_a_map_with_optional_keys(path):
    assert_same(columns_of(read(path)), columns_of(with_duckdb(path)))


@each(corpus("parquet", HUGE))
def test_a_column_chunk_of_over_two_gigabytes(path):
    assert_same(columns_of(read(path)), {"arr": [[(b"a" * 2**30, 1)]] * 2})


@each(corpus("parquet", "*.encrypted"))
def test_encrypted_files_are_refused(path):
    assert "encrypt" in refusal("cat", path, "--format", "arrow")


@each(corpus("parquet", "*corrupt-checksum.parquet"))
def test_wrong_checksums_are_refused(path):
    assert "checksum" in refusal("cat", path, "--format", "arrow")
