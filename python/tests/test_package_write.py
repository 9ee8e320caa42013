import datetime as dt
import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pilaster
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet
import pytest

PRODUCERS = {
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "reader": lambda table: table.to_reader(1),
    "dataset": pyarrow.dataset.dataset,
    "slices": lambda table: (table.slice(row, 1) for row in range(len(table))),
    "polars": pl.DataFrame,
    "polars slices": lambda table: pl.DataFrame(table).iter_slices(1),
    "lazy": lambda table: pl.DataFrame(table).lazy(),
    "duckdb": lambda table: duckdb.from_arrow(table),
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture(params=["orc", "parquet"])
def written(request):
    """Writes, and reads back with pyarrow."""

    def written(data, **options):
        path = Path(f"out.{request.param}")
        summary = pilaster.write(data, path, overwrite=True, **options)
        rows = getattr(pyarrow, request.param).read_table(path)
        assert summary == pilaster.Summary(len(rows), path.stat().st_size, 1)
        return rows

    return written


@pytest.mark.parametrize("producer", PRODUCERS)
def test_every_producer(producer, table, written):
    assert written(PRODUCERS[producer](table), timestamp_unit="us").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("producer", ["table", "reader", "polars", "lazy", "duckdb", "pandas"])
def test_no_rows_still_have_columns(producer, table, written):
    assert written(PRODUCERS[producer](table.slice(0, 0)), timestamp_unit="us").column_names == table.column_names


def test_pandas_indexes(written):
    frame = pd.DataFrame({"a": [1, 2, 3], "k": ["x", "y", "z"]})
    assert written(frame[frame.a != 2]).to_pydict() == {"a": [1, 3], "k": ["x", "z"]}
    assert written(frame.set_index("k")).to_pydict() == {"k": ["x", "y", "z"], "a": [1, 2, 3]}
    assert written(frame.set_index(["k", "a"])).column_names == ["k", "a"]
    assert written(frame.rename_axis("n"))["n"].to_pylist() == [0, 1, 2]
    by_day = frame.set_axis(pd.date_range("2024-01-01", periods=3))
    assert written(by_day)["index"][2].as_py() == dt.datetime(2024, 1, 3)


def test_pandas_types(written):
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["b", None, "a"]),
            "code": pd.Categorical([7, 8, None]),
            "n": pd.array([2**62 + 1, None, 0], "Int64"),
            "x": [0.5, np.nan, 1],
            "at": pd.date_range("2024-06-01", periods=3, tz="Asia/Tokyo"),
            "none": [None, None, None],
        }
    )
    assert written(frame).slice(0, 2).to_pydict() == {
        "kind": ["b", None],
        "code": [7, 8],
        "n": [2**62 + 1, None],
        "x": [0.5, None],
        "at": [dt.datetime(2024, 5, 31, 15, tzinfo=dt.UTC), dt.datetime(2024, 6, 1, 15, tzinfo=dt.UTC)],
        "none": [None, None],
    }


def test_polars_types(written):
    frame = pl.DataFrame(
        {
            "kind": pl.Series(["b", None, "a"], dtype=pl.Categorical),
            "size": pl.Series(["s", "l", None], dtype=pl.Enum(["s", "l"])),
            "pair": pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.UInt8, 2)),
            "kinds": pl.Series([["a"], None, ["b", "a"]], dtype=pl.List(pl.Categorical)),
            "none": [None, None, None],
            "nones": [[None], [], None],
            "inner": [{"none": None, "n": 1}, None, {"none": None, "n": 2}],
            "long": ["a string that is too long to lie in its view", None, ""],
        }
    )
    for rows in (frame, frame.slice(1), frame.lazy(), pl.concat([frame, frame], rechunk=False)):
        expected = rows.lazy().collect().to_dicts()
        assert written(rows).to_pylist() == expected
        assert pilaster.read(next(Path().glob("out.*"))).to_polars().to_dicts() == expected
    pilaster.write(frame, "again.parquet")
    assert pl.read_parquet("again.parquet").to_dicts() == frame.to_dicts()


def test_arrow_layouts(written):
    texts = ["a", None, "a string that is too long to lie in its view", "a"]
    rows = pa.table(
        {
            "large": pa.array(texts, pa.large_string()),
            "view": pa.array(texts, pa.string_view()),
            "dictionary": pa.array(texts).dictionary_encode(null_encoding="encode"),
            "runs": pa.RunEndEncodedArray.from_arrays([2, 4], [1, None]),
            "lists": pa.array([[1], [], None, [2, 3]], pa.large_list_view(pa.int8())),
            "map": pa.array([[("k", 1)], None, [], [("l", None)]], pa.map_(pa.string(), pa.int32())),
            "none": pa.nulls(4),
        }
    )
    for start in (0, 1, 3):
        assert written(rows.slice(start)).to_pylist() == rows.slice(start).to_pylist()


def test_duckdb_types(written):
    relation = duckdb.sql("select 'b'::enum('a', 'b') e, null n, [1, 2]::int[2] a, map {'k': 1} m, 7::ubigint u")
    assert written(relation).to_pylist() == [{"e": "b", "n": None, "a": [1, 2], "m": [("k", 1)], "u": 7}]


def test_producers_that_need_the_gil(numbers, written):
    """Arrays over numpy's memory take the GIL when a worker frees them, and DuckDB's threads call the function."""
    frames = (pd.DataFrame({"n": np.arange(start, start + 500)}) for start in range(0, 50_000, 500))
    assert written(frames, row_group_rows=700)["n"].to_pylist() == list(range(50_000))

    pilaster.write(numbers, "numbers.orc")
    connection = duckdb.connect()
    connection.register("scan", pilaster.read("numbers.orc", limit=20_000))
    connection.create_function("twice", lambda n: 2 * n, ["bigint"], "bigint")
    assert written(connection.sql("select twice(id) n from scan"))["n"].to_pylist() == list(range(0, 40_000, 2))
    lazy = pilaster.scan_polars("numbers.orc").select(pl.col("id").map_batches(lambda ids: ids + 1, pl.Int64))
    assert written(lazy)["id"].to_pylist() == list(range(1, 200_001))


def test_a_producer_runs_on_the_calling_thread(written):
    connection = sqlite3.connect(":memory:")
    batches = (pa.record_batch({"n": connection.execute("select ?", [n]).fetchone()}) for n in range(3))
    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches)
    assert written(reader)["n"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("options", [{}, {"partition_by": "ok", "format": "orc"}])
def test_a_failing_producer_leaves_nothing(table, folder, options):
    def batches():
        yield from table.to_batches()
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        pilaster.write(pa.RecordBatchReader.from_batches(table.schema, batches()), "out.orc", **options)
    with pytest.raises(ValueError, match="the batch has the columns"):
        pilaster.write([table, table.drop_columns("id")], "out.orc", **options)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (pa.array([[{"x": 1}]]), pa.array([[{"x": 1, "y": 2}]])),
        (pa.array([1], pa.timestamp("s")), pa.array([1], pa.timestamp("s", "UTC"))),
    ],
)
def test_later_rows_lose_nothing_to_the_types_of_the_first(first, later):
    with pytest.raises(ValueError, match="the batch has .*, but the writer has"):
        pilaster.write([pa.table({"a": first}), pa.table({"a": later})], "out.orc")


def test_parquet_gets_nanoseconds_only_where_a_value_has_some():
    kind = pa.timestamp("ns", "Asia/Tokyo")
    with pytest.warns(pilaster.PilasterWarning, match="`fine` has nanoseconds"):
        pilaster.write(pa.table({"coarse": pa.array([1000], kind), "fine": pa.array([1], kind)}), "out.parquet")
    assert pa.schema(pilaster.read("out.parquet")).types == [pa.timestamp("us", "Asia/Tokyo"), kind]


def test_options_reach_the_file(numbers):
    options = {"codec": "gzip", "level": 1, "row_group_rows": 50_000, "sort_by": "id desc", "metadata": {"k": "v"}}
    pilaster.write(numbers.replace_schema_metadata({"k": "old", "own": "kept"}), "out.parquet", **options)
    file = pyarrow.parquet.ParquetFile("out.parquet")
    assert (file.num_row_groups, file.metadata.row_group(0).column(0).compression) == (4, "GZIP")
    assert (file.metadata.metadata[b"k"], file.metadata.metadata[b"own"]) == (b"v", b"kept")
    assert file.read()["id"][0].as_py() == 199_999


def test_tables():
    rows = pa.table({"n": [1, 2, 3], "day": ["a", "b", "a"]})
    assert pilaster.write(rows, "t", format="parquet", partition_by=["day"]).files_written == 2
    pilaster.write(rows.slice(1, 1), "t", append=True)
    pilaster.write(pa.table({"n": [9], "day": ["a"]}), "t", overwrite_partitions=True)
    assert pyarrow.parquet.read_table("t")["n"].to_pylist() == [9, 2, 2]
    assert pilaster.write(rows, "b", format="orc", bucket_by="n", buckets=4).files_written == 4
    pilaster.write(rows, "folder/", format="csv")
    assert Path("folder").is_dir()


def test_convert_and_text_options():
    Path("in.dat").write_text("a;b\n1;x\n2;\n")
    summary = pilaster.convert("in.dat", "out.csv", source_format="csv", out_delimiter="|", out_null="-", where="a > 1")
    assert (summary.rows, Path("out.csv").read_text()) == (1, "a|b\n2|-\n")
    pilaster.convert(["out.csv"], "out.orc", null="-")
    pilaster.convert("out.orc", "back.tsv", header=False, null="none")
    pilaster.write(pilaster.read("out.orc"), "back.csv", delimiter=";")
    assert (Path("back.tsv").read_text(), Path("back.csv").read_text()) == ("2\tnone\n", "a;b\n2;\n")
