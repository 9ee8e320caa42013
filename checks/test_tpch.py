"""The 22 TPC-H queries at scale 0.01, on each format, against DuckDB's answers on the same data."""

from decimal import Decimal

import pytest

from benches.race.sql.dataset import FORMATS, QUERIES, SCHEMAS, Dataset, query
from benches.race.sql.rows import difference, duckdb_rows, open_duckdb, printed_rows

from .command import pilaster, required_path

# Hive rounds means and quotients of decimals to six places or more, where DuckDB gives doubles.
TOLERANCE = Decimal("0.000001")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = Dataset(tmp_path_factory.mktemp("tpch"))
    data.prepare(required_path("PILASTER"), scale=0.01)
    return data


@pytest.fixture(scope="module")
def answers(data):
    with open_duckdb({table: data.file("parquet", table) for table in SCHEMAS}) as connection:
        return {number: duckdb_rows(connection, query(number)) for number in QUERIES}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("number", QUERIES)
def test_query_agrees_with_duckdb(data, answers, number, form):
    printed = pilaster("sql", "--warehouse", data.warehouse, "--database", form, "-f", data.script(number))
    assert difference(printed_rows(printed), answers[number], TOLERANCE) == ""
