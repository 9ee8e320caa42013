"""Apache ORC's example files, against Java's printout of them and against pyarrow."""

import gzip
import json

import pyarrow.orc
import pytest

from .command import corpus, pilaster, read, refusal
from .known_differences import PYARROW_CANNOT_READ, PYARROW_IS_WRONG
from .values import assert_same, columns_of, from_json

FILES = [path for path in corpus("orc", "*.orc") if not path.name.startswith("encrypted")]
JUDGED_BY_PYARROW = [path for path in FILES if path.name not in PYARROW_CANNOT_READ | PYARROW_IS_WRONG]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def java_values(printout, schema):
    with gzip.open(printout) as lines:
        rows = [json.loads(line, parse_float=str) for line in lines]
    # A file whose root is not a struct is one column.
    rows = [row if isinstance(row, dict) else {schema.names[0]: row} for row in rows]
    return {field.name: [from_json(row[field.name], field.type) for row in rows] for field in schema}


@each(corpus("orc/expected", "*.jsn.gz"))
def test_values_are_those_that_java_prints(path, tmp_path):
    [source] = corpus("orc", path.name.replace(".jsn.gz", ".orc"))
    table = read(source)
    expected = java_values(path, table.schema)
    assert_same(columns_of(table), expected)
    pilaster("convert", source, tmp_path / "copy.orc")
    assert_same(columns_of(pyarrow.orc.read_table(tmp_path / "copy.orc")), expected)


@each(JUDGED_BY_PYARROW)
def test_pyarrow_reads_the_same_from_the_file_and_from_its_rewrite(path, tmp_path):
    expected = columns_of(pyarrow.orc.read_table(path))
    assert_same(columns_of(read(path)), expected)
    if expected:
        pilaster("convert", path, tmp_path / "copy.orc")
        assert_same(columns_of(pyarrow.orc.read_table(tmp_path / "copy.orc")), expected)


@each(corpus("orc", "zero.orc"))
def test_a_file_of_no_bytes_has_no_rows(path):
    assert read(path).shape == (0, 0)


@each(corpus("orc", "encrypted*.orc"))
def test_encrypted_columns_are_refused(path):
    assert "encrypt" in refusal("cat", path, "--format", "arrow")
