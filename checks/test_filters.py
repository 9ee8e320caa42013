"""Other readers trust our statistics, indexes and Bloom filters: they get the right rows, and they do skip."""

import polars
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet
import pytest

from . import filters, readers
from .filters import PART_ROWS, ROWS, STRIDE, TYPES, Filter

# The types for which a reader consults Bloom filters. pyarrow and Polars never do.
BLOOM_TYPES = {
    "duckdb": [kind for kind in TYPES if kind not in ("boolean", "tinyint", "decimal(30,3)")],
    "clickhouse": ["smallint", "int", "bigint", "string"],
}

each_type = pytest.mark.parametrize("kind", TYPES)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    written = {}

    def file(form, compat):
        if (form, compat) not in written:
            written[form, compat] = filters.write_table(tmp_path_factory.mktemp("filters") / f"t.{form}", compat)
        return written[form, compat]

    return file


def spark_scan(spark, path, where):
    """The ids that pass, and how many rows the file's reader decoded for that."""
    spark.conf.set("spark.sql.orc.filterPushdown", "true")
    # Dictionaries would hide what Bloom filters do.
    table = spark.read.option("parquet.filter.dictionary.enabled", "false").load(str(path), format=path.suffix[1:])
    kinds = dict(table.dtypes)
    query = table.where(where.sql(f"cast('{{text}}' as {kinds[where.column]})")).select("id")
    ids = sorted(row.id for row in query.collect())
    scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
    return ids, scan.metrics().apply("numOutputRows").value()


def spark_pushes_down(form, kind):
    """Spark 3.5 gives its Parquet reader no filter on INT96 or on a timestamp without a zone."""
    return (form, kind) != ("parquet", "timestamp")


SPARK_FILES = [("orc", "default"), ("parquet", "default"), ("parquet", "legacy")]


@each_type
@pytest.mark.parametrize(("form", "compat"), SPARK_FILES)
def test_spark_skips_by_bounds(spark, files, form, compat, kind):
    for where in filters.by_bounds(kind):
        ids, decoded = spark_scan(spark, files(form, compat), where)
        assert ids == where.right_ids(), where
        if spark_pushes_down(form, kind):
            assert decoded == STRIDE * len({row // STRIDE for row in ids}), where


@each_type
@pytest.mark.parametrize(("form", "compat"), SPARK_FILES)
def test_spark_skips_by_bloom_filters(spark, files, form, compat, kind):
    for where in filters.by_bloom_filter(kind):
        assert spark_scan(spark, files(form, compat), where)[0] == where.right_ids(), where
    where = Filter(kind, "scattered", "=", (4500,))
    ids, decoded = spark_scan(spark, files(form, compat), where)
    assert ids == where.right_ids()
    covered = STRIDE if form == "orc" else PART_ROWS
    if spark_pushes_down(form, kind):
        assert decoded <= covered * len({row // covered for row in ids})


def pyarrow_ids(path, where):
    kind = pyarrow.parquet.read_schema(path).field(where.column).type
    test = where.applied_to(pyarrow.compute.field(where.column), lambda value: pa.scalar(value, kind))
    return pyarrow.parquet.read_table(path, columns=["id"], filters=test)["id"].to_pylist()


def polars_ids(path, where):
    table = polars.scan_parquet(path)
    kind = table.collect_schema()[where.column]
    test = where.applied_to(polars.col(where.column), lambda value: polars.lit(value, kind))
    return table.filter(test).select("id").collect()["id"].to_list()


IDS = {
    "pyarrow": pyarrow_ids,
    "polars": polars_ids,
    "duckdb": lambda path, where: readers.with_duckdb(path, "id", where.sql())["id"].to_pylist(),
    "clickhouse": lambda path, where: readers.with_clickhouse(path, "id", where.sql("'{text}'"))["id"].to_pylist(),
}


@each_type
@pytest.mark.parametrize("compat", ["default", "legacy"])
@pytest.mark.parametrize("reader", IDS)
def test_parquet_readers_get_the_right_rows(files, reader, compat, kind):
    for where in filters.by_bounds(kind) + filters.by_bloom_filter(kind):
        assert IDS[reader](files("parquet", compat), where) == where.right_ids(), where


def with_ruined_end(path, column, copy, last_bytes=None):
    """A copy in which the column's last chunk, or its end, is unreadable. A query that succeeds has skipped that."""
    footer = pyarrow.parquet.read_metadata(path)
    chunk = footer.row_group(footer.num_row_groups - 1).column(footer.schema.names.index(column))
    end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
    count = last_bytes or chunk.total_compressed_size
    content = bytearray(path.read_bytes())
    content[end - count : end] = b"\xff" * count
    copy.write_bytes(content)
    return copy


def assert_skips(reader, ruined, skipping, reaching):
    assert IDS[reader](ruined, skipping) == skipping.right_ids()
    with pytest.raises(Exception):  # noqa: B017, since every reader has its own exceptions
        IDS[reader](ruined, reaching)


@each_type
@pytest.mark.parametrize("reader", IDS)
def test_parquet_readers_skip_by_statistics(files, reader, kind, tmp_path):
    skipping, reaching = (Filter(kind, "sorted", "=", (row,)) for row in (100, ROWS - 100))
    ruined = with_ruined_end(files("parquet", "default"), skipping.column, tmp_path / "t.parquet")
    assert_skips(reader, ruined, skipping, reaching)


@pytest.mark.parametrize(("reader", "kind"), [(name, kind) for name, kinds in BLOOM_TYPES.items() for kind in kinds])
def test_parquet_readers_skip_by_bloom_filters(files, reader, kind, tmp_path):
    skipping, reaching = (Filter(kind, "scattered", "=", (row,)) for row in (500, ROWS - 500))
    ruined = with_ruined_end(files("parquet", "default"), skipping.column, tmp_path / "t.parquet")
    assert_skips(reader, ruined, skipping, reaching)


@pytest.mark.parametrize("kind", [kind for kind in TYPES if kind != "boolean"])
def test_clickhouse_skips_by_the_page_index(files, kind, tmp_path):
    skipping, reaching = (Filter(kind, "sorted", "=", (row,)) for row in (ROWS - PART_ROWS + 100, ROWS - 100))
    ruined = with_ruined_end(files("parquet", "default"), skipping.column, tmp_path / "t.parquet", last_bytes=4)
    assert_skips("clickhouse", ruined, skipping, reaching)
