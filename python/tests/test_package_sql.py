import datetime as dt
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pilaster
import pyarrow as pa
import pytest


def test_files_are_tables(table, folder):
    pilaster.write(table, "t.orc")
    assert pilaster.sql("select * from 't.orc'").to_pyarrow().equals(table)
    assert pa.table(pilaster.sql("select * from 't.orc' order by id nulls last")).equals(table)
    assert pa.table(pilaster.sql("select * from 't.orc' where false")).equals(table.slice(0, 0))
    assert [path.name for path in folder.iterdir()] == ["t.orc"]


def test_warehouse_variables_and_settings():
    done = pilaster.sql("create database shop; create table shop.t (n int) stored as orc", warehouse=Path("w"))
    assert (len(done), done.schema) == (0, {})
    rows = pilaster.sql(
        "insert into t values (${n}); select n, date '${day}' as day, '${hiveconf:mine}' as mine from t",
        warehouse="w",
        database="shop",
        variables={"n": 7, "day": dt.date(2024, 1, 31)},
        settings={"mine": True},
        threads=1,
    )
    assert rows.to_polars().to_dicts() == [{"n": 7, "day": dt.date(2024, 1, 31), "mine": "true"}]


def test_a_session_keeps_its_state_and_serves_threads():
    with pilaster.Session() as session:
        session.sql("create temporary table t (n int)")
        with pytest.raises(ValueError, match="line 1, column 8: there is no column `m`"):
            session.sql("select m from t")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(session.sql, [f"insert into t values ({n})" for n in range(8)]))
        rows = session.sql("select sum(n) as total from t")
    assert rows.to_pandas()["total"].tolist() == [28]
    with pytest.raises(ValueError, match="closed"):
        session.sql("select 1")


def test_warnings():
    Path("in").mkdir()
    Path("in/a").write_text("x\n")
    with pytest.warns(pilaster.PilasterWarning, match="NULL"):
        rows = pilaster.sql("create temporary external table t (n int) location 'in'; select * from t")
    assert pa.table(rows).to_pylist() == [{"n": None}]
