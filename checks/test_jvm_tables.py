"""Tables that Hive and Spark wrote, against what they print for them."""

import pytest

from .command import corpus, pilaster, read, refusal
from .values import columns_of

KEYS = "id int, i int, b bigint, s string"
MANY = "id int, n bigint, visitor string, word string, x double"
NESTED = (
    "id int, xs array<int>, kv map<string,int>, st struct<a:int,b:string>, "
    "deep array<struct<k:string,vs:array<double>>>, mm map<int,array<string>>"
)
TYPES = (
    "id int, ok boolean, t tinyint, s smallint, i int, b bigint, f float, d double, m9 decimal(9,2), "
    "m18 decimal(18,4), m38 decimal(38,10), c char(5), v varchar(8), str string, dy date, ts timestamp, bin binary"
)
# What only Hive's catalog knows: which writes committed, the columns of text,
# and that a Parquet string is a char to be padded.
OPTIONS = {
    "acid_base_and_deltas": ["--assume-committed"],
    "acid_delete_deltas": ["--assume-committed"],
    "parquet_all_types": ["--schema", TYPES],
    "hive1_parquet_all_types": ["--schema", TYPES],
    "partitioned_odd_values": ["--schema", "id int", "--delimiter", "\t"],
    "text_nested_default_delimiters": ["--schema", NESTED],
    "text_snappy_many_blocks": ["--schema", MANY, "--delimiter", "\t"],
}
TABLES = [path for path in corpus("jvm", "*") if path.is_dir()]


def each(paths):
    return pytest.mark.parametrize("table", paths, ids=lambda path: path.name)


def options_of(table):
    return OPTIONS.get(table.name, ["--schema", KEYS, "--delimiter", "\t"] if "text_" in table.name else [])


def printed_by_id(table, *options):
    """The rows as Hive prints them, ordered by id, with the binary column that ends some tables in hexadecimal."""
    columns = columns_of(read(table, *options))
    *others, last = columns
    if not pilaster("schema", table, *options).rstrip().endswith(b"binary"):
        lines = pilaster("cat", table, "--format", "hive", *options).decode().splitlines()
    else:
        lines = pilaster("cat", table, "--format", "hive", "--columns", ",".join(others), *options).decode()
        cells = ("NULL" if value is None else value.hex().upper() for value in columns[last])
        lines = [f"{line}\t{cell}" for line, cell in zip(lines.splitlines(), cells, strict=True)]
    return sorted(lines, key=lambda line: int(line.split("\t")[0]))


def expected_lines(table, suffix="expected"):
    return table.with_name(f"{table.name}.{suffix}.tsv").read_text().splitlines()


@each(TABLES)
def test_rows_are_printed_as_the_writer_prints_them(table):
    assert printed_by_id(table, *options_of(table)) == expected_lines(table)


@each([path.with_name(path.name.split(".")[0]) for path in corpus("jvm", "*.writer-zone.tsv")])
def test_the_writers_zone_can_be_named(table):
    assert printed_by_id(table, "--writer-zone", "Asia/Shanghai") == expected_lines(table, "writer-zone")


@each([path for path in corpus("jvm", "acid_*") if path.is_dir()])
def test_transactional_tables_become_plain_ones(table, tmp_path):
    assert "--assume-committed" in refusal("cat", table)
    pilaster("convert", table, tmp_path / "plain", "--to", "orc", "--rows-per-file", "2", "--assume-committed")
    assert printed_by_id(tmp_path / "plain") == expected_lines(table)
