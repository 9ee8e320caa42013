"""Apache ORC's example files, against the printouts published with them and against pyarrow."""

import gzip
import json

import pyarrow as pa
import pyarrow.orc
import pytest

from .command import corpus, pilaster, read, refusal
from .known_differences import CPP_IS_WRONG, PYARROW_CANNOT_READ
from .readers import with_spark
from .values import assert_same, columns_of, from_json

FILES = [path for path in corpus("orc", "*.orc") if not path.name.startswith("encrypted")]
JUDGED_BY_PYARROW = [path for path in FILES if path.name not in PYARROW_CANNOT_READ]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def as_printed(table):
    """The printouts have 7 digits of a float and 14 of a double."""
    columns = columns_of(table)
    for field in table.schema:
        if digits := {pa.float32(): 7, pa.float64(): 14}.get(field.type):
            rounded = (cell and f"{float(cell):.{digits}g}" for cell in columns[field.name])
            columns[field.name] = [from_json(cell, field.type) for cell in rounded]
    return columns


def printed_values(printout, schema):
    with gzip.open(printout) as lines:
        rows = [json.loads(line, parse_float=str) for line in lines]
    # A file whose root is not a struct is one column.
    rows = [row if isinstance(row, dict) else {schema.names[0]: row} for row in rows]
    return {field.name: [from_json(row[field.name], field.type) for row in rows] for field in schema}


@each(corpus("orc/expected", "*.jsn.gz"))
def test_values_are_those_of_the_printout(path, tmp_path):
    [source] = corpus("orc", path.name.replace(".jsn.gz", ".orc"))
    pilaster("convert", source, tmp_path / "copy.orc")
    for table in (read(source), pyarrow.orc.read_table(tmp_path / "copy.orc")):
        table = table.drop_columns(CPP_IS_WRONG.get(source.name, []))
        assert_same(as_printed(table), printed_values(path, table.schema))


@each(JUDGED_BY_PYARROW)
def test_pyarrow_reads_the_same_from_the_file_and_from_its_rewrite(path, tmp_path):
    def judged(table):
        return columns_of(table.drop_columns(CPP_IS_WRONG.get(path.name, [])))

    expected = judged(pyarrow.orc.read_table(path))
    assert_same(judged(read(path)), expected)
    if expected:
        pilaster("convert", path, tmp_path / "copy.orc")
        assert_same(judged(pyarrow.orc.read_table(tmp_path / "copy.orc")), expected)


@pytest.mark.parametrize(("name", "columns"), CPP_IS_WRONG.items())
def test_java_sides_with_us_where_the_cpp_library_differs(spark, name, columns):
    [path] = corpus("orc", name)
    java = columns_of(with_spark(spark, path).select(columns))
    assert_same(columns_of(read(path).select(columns)), java)
    assert columns_of(pyarrow.orc.read_table(path, columns)) != java


@each(corpus("orc", "TestOrcFile.testWithoutCompressionBlockSize.orc"))
def test_a_postscript_without_a_block_size(path):
    assert read(path).column(0).to_pylist() == list(range(1, 101))


@each(corpus("orc", "zero.orc"))
def test_a_file_of_no_bytes_has_no_rows(path):
    assert read(path).shape == (0, 0)


@each(corpus("orc", "encrypted*.orc"))
def test_encrypted_columns_are_refused(path):
    assert "encrypt" in refusal("cat", path, "--format", "arrow")
