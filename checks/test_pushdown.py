"""We use other writers' statistics, indexes and Bloom filters: we get the right rows, and we do skip."""

import duckdb
import polars
import pyarrow.orc
import pyarrow.parquet
import pytest

from . import filters
from .command import messages, pilaster, read
from .filters import PART_ROWS, ROWS, STRIDE, TYPES, Filter, column_name

SCATTERED = [column_name(kind, "scattered") for kind in TYPES if kind != "boolean"]


def pyarrow_orc(source, path, _):
    table = pyarrow.parquet.read_table(source)
    blooms = [table.column_names.index(name) + 1 for name in SCATTERED]
    options = {"bloom_filter_columns": blooms, "bloom_filter_fpp": 0.00001}
    pyarrow.orc.write_table(table, path, row_index_stride=STRIDE, batch_size=STRIDE, **options)


def pyarrow_parquet(source, path, _):
    blooms = dict.fromkeys(SCATTERED, {"ndv": PART_ROWS, "fpp": 0.00001})
    options = {"write_page_index": True, "max_rows_per_page": STRIDE, "bloom_filter_options": blooms}
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(source), path, row_group_size=PART_ROWS, **options)


def duckdb_parquet(source, path, _):
    options = f"row_group_size 4096, dictionary_size_limit {ROWS}, bloom_filter_false_positive_ratio 0.00001"
    duckdb.sql(f"copy (from '{source}') to '{path}' ({options})")


def polars_parquet(source, path, _):
    polars.read_parquet(source).write_parquet(path, row_group_size=PART_ROWS)


def spark_file(source, path, request):
    table = request.getfixturevalue("spark").read.parquet(str(source))
    stamps = [name for name, kind in table.dtypes if kind == "timestamp_ntz"]
    table = table.withColumns({name: table[name].cast("timestamp") for name in stamps})
    options = {
        "orc.row.index.stride": STRIDE,
        "orc.bloom.filter.columns": ",".join(SCATTERED),
        "orc.bloom.filter.fpp": 0.00001,
        "parquet.page.row.count.limit": STRIDE,
        **{f"parquet.bloom.filter.enabled#{name}": "true" for name in SCATTERED},
    }
    table.coalesce(1).write.options(**options).save(str(path), format=path.suffix[1:])


WRITERS = {
    "pyarrow.orc": pyarrow_orc,
    "spark.orc": spark_file,
    "pyarrow.parquet": pyarrow_parquet,
    "duckdb.parquet": duckdb_parquet,
    "polars.parquet": polars_parquet,
    "spark.parquet": spark_file,
}

# Where there is a Bloom filter that can be believed, and a part of the file for it to rule out.
BLOOM_TYPES = {
    "pyarrow.orc": [kind for kind in TYPES if kind not in ("boolean", "tinyint", "float")],
    "spark.orc": [kind for kind in TYPES if kind not in ("boolean", "tinyint")],
    "pyarrow.parquet": [kind for kind in TYPES if kind not in ("boolean", "tinyint")],
}


@pytest.fixture(scope="module", params=WRITERS)
def file(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pushdown")
    pyarrow.parquet.write_table(filters.table(), folder / "source.parquet")
    WRITERS[request.param](folder / "source.parquet", folder / request.param, request)
    return folder / request.param


def skips(file, where):
    return messages("count", file, "--where", where.sql("'{text}'"), "--stats")


@pytest.mark.parametrize("kind", TYPES)
def test_the_rows_are_right(file, kind):
    for where in filters.by_bounds(kind) + filters.by_bloom_filter(kind):
        found = read(file, "--columns", "id", "--where", where.sql("'{text}'"))
        assert found["id"].to_pylist() == where.right_ids(), where


def test_bounds_rule_out_rows(file):
    # Spark's Parquet timestamps are INT96, which has no order.
    for kind in (kind for kind in TYPES if (file.name, kind) != ("spark.parquet", "timestamp")):
        report = skips(file, Filter(kind, "sorted", "=", (ROWS - 1,)))
        assert "by statistics" in report or "by index" in report, kind


@pytest.mark.parametrize("file", BLOOM_TYPES, indirect=True)
def test_bloom_filters_rule_out_rows(file):
    for kind in BLOOM_TYPES[file.name]:
        assert "by Bloom filter" in skips(file, Filter(kind, "scattered", "=", (4600,))), kind


def test_verify_finds_all_of_it_true(file):
    assert b"column statistics" in pilaster("verify", file)
