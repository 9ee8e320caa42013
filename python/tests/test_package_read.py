import datetime as dt
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pilaster
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest


@pytest.fixture
def orc(table):
    pyarrow.orc.write_table(table, "t.orc")
    return pilaster.read(Path("t.orc"))


def test_every_library_takes_a_scan_again_and_again(orc, table):
    rows = table.to_pylist()
    for _ in range(2):
        assert pa.table(orc).equals(table)
        assert orc.to_pyarrow().equals(table)
        assert pl.DataFrame(orc).to_dicts() == rows
        assert orc.to_polars().equals(pl.DataFrame(table))
        assert duckdb.sql("select * from orc").to_arrow_table().to_pylist() == rows
        assert pa.Table.from_pandas(orc.to_pandas()).to_pylist() == rows
        assert pd.DataFrame.from_arrow(orc)["name"].tolist()[:3] == ["Oslo", "北京", ""]
    assert duckdb.sql("select count(*) from orc a join orc b using (id)").fetchall() == [(3,)]
    assert pa.schema(orc) == table.schema
    assert orc.schema["place"] == "struct<city:string,zip:bigint>"


def test_consumers_share_the_buffers(orc):
    rows = orc.collect()
    frames = [pa.table(rows), rows.to_pyarrow(), rows.to_polars().to_arrow(), pa.Table.from_pandas(rows.to_pandas())]
    assert len({frame["score"].chunk(0).buffers()[1].address for frame in frames}) == 1


def test_columns_and_rows_are_chosen(numbers):
    pyarrow.parquet.write_table(numbers, "n.parquet")
    scan = pilaster.read("n.parquet", columns="text", where=["id >= 10", "id < 20"], offset=2, limit=3)
    assert pa.table(scan).to_pydict() == {"text": ["12", "13", "14"]}
    assert scan.count() == 3
    assert pilaster.read("n.parquet", columns=[]).collect().count() == 200_000
    assert pa.table(pilaster.read("n.parquet", where="id < 0")).equals(numbers.slice(0, 0))
    batches = list(pilaster.read("n.parquet").batches())
    assert len(batches) > 1
    assert pa.concat_tables(map(pa.table, batches)).equals(numbers)


def test_nested_columns(orc):
    scan = pilaster.read("t.orc", columns=["place.zip"], where="place.city = 'Lima'")
    assert pa.table(scan).to_pylist() == [{"place": {"zip": 1}}]


def test_folders_globs_and_lists(monkeypatch, folder):
    Path("t/day=1").mkdir(parents=True)
    Path("t/day=2").mkdir()
    pyarrow.orc.write_table(pa.table({"a": [1]}), "t/day=1/f.orc")
    pyarrow.orc.write_table(pa.table({"a": [2], "b": [3]}), "t/day=2/f.orc")
    monkeypatch.setenv("HOME", str(folder))
    for path in ("t", "~/t", "t/*/*.orc", [Path("t/day=1/f.orc"), "t/day=2/f.orc"]):
        assert pa.table(pilaster.read(path))["a"].to_pylist() == [1, 2]
    assert pa.table(pilaster.read("t", columns=["a", "b"], where="day = 1")).to_pylist() == [{"a": 1, "b": None}]


def test_inferred_types_hold_a_late_value():
    Path("late.csv").write_text("n\n" + "1\n" * 1_000_000 + "2.5\n")
    assert pa.table(pilaster.read("late.csv"))["n"][-1].as_py() == 2.5
    with pytest.raises(ValueError, match="line 1000002"):
        pilaster.read("late.csv", infer_all=False).collect()


def test_text_options_and_warnings():
    Path("t.txt").write_text("1|x\nbad|y\n")
    scan = pilaster.read("t.txt", schema="n int, s string", delimiter="|", on_bad_cell="null")
    for consume in (pa.table, pilaster.Scan.to_pyarrow):
        with pytest.warns(pilaster.PilasterWarning, match="NULL"):
            assert consume(scan).to_pydict() == {"n": [1, None], "s": ["x", "y"]}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["2024-01-31 00:00:00.000000001"], pa.timestamp("ns")),
        (["9999-12-31 00:00:00"], pa.timestamp("us")),
        (["9999-12-31 00:00:00.000000001"], pa.decimal128(28, 9)),
    ],
)
def test_timestamps_get_a_type_that_holds_them(values, kind):
    Path("t.csv").write_text("\n".join(["t", "2000-01-01 00:00:00", *values]))
    pilaster.convert("t.csv", "t.orc", schema="t timestamp")
    first = Decimal(946684800) if pa.types.is_decimal(kind) else dt.datetime(2000, 1, 1)
    for rows in (pilaster.read("t.orc"), pilaster.sql("select t from 't.orc'")):
        column = pa.table(rows)["t"]
        assert (column.type, column[0].as_py()) == (kind, first)


def test_a_scan_can_be_pickled(orc):
    scan = pilaster.read("t.orc", columns=iter(["id"]), limit=1)
    assert pa.table(pickle.loads(pickle.dumps(scan))).to_pylist() == [{"id": 1}]


def test_no_other_library_is_needed(orc):
    script = """
import sys, pilaster
pilaster.write(pilaster.read("t.orc").batches(), "copy.orc")
assert len(pilaster.sql("select * from 'copy.orc'")) == 4
assert not {"pyarrow", "polars", "pandas", "duckdb", "numpy", "typing_extensions"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
