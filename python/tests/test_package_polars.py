import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import pilaster
import polars as pl
import pytest
from pilaster._polars import conditions
from polars import col
from polars.testing import assert_frame_equal

ODD_TEXTS = ["it's", 'a"b', "a\\", "\\%", "5%", "a_b", "\n", "\0", "é", "a ", "${x}", "a;b", "--", "", "`"]
MOMENT = dt.datetime(2024, 1, 31, 12, 0, 0, 1)
VALUES = {
    "n": pl.Series([-3, 0, 1, 2, 127], dtype=pl.Int8),
    "N": pl.Series([-3, 0, 1, 2, 127], dtype=pl.Int8),
    "big": pl.Series([2**53, 2**53 + 1, -(2**63)]),
    "f": pl.Series([0.1, 0.0, -0.0, float("nan"), float("inf"), 2.5], dtype=pl.Float32),
    "x": pl.Series([0.1, 0.30000000000000004, -0.0, float("nan"), -float("inf"), 1e300]),
    "price": pl.Series([Decimal("1.20"), Decimal("-0.01"), Decimal("3.00")]),
    "s": pl.Series(["a", "ab", "axb", "5", *ODD_TEXTS]),
    "odd `name`.x": pl.Series([True, False]),
    "raw": pl.Series([b"", b"\xff", b"a"]),
    "day": pl.Series([dt.date(2024, 1, 31), dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "at": pl.Series([MOMENT, dt.datetime(1969, 1, 1)]),
    "zoned": pl.Series([MOMENT, dt.datetime(2024, 1, 31, 5)]).dt.replace_time_zone("Asia/Tokyo"),
    "place": pl.Series([{"zip": 1}, {"zip": None}, {"zip": 2}]),
}
PUSHED = [
    col("n") > 0,
    col("N") != 1,
    pl.lit(1, pl.Int8) < col("n"),
    col("n") == col("N"),
    col("n").ne_missing(1),
    col("n").eq_missing(col("N")),
    col("n").is_in([1, 2]),
    *(col("n").is_between(0, 2, closed) for closed in ("both", "left", "right", "none")),
    col("big") == 2**53 + 1,
    col("f") == 0.1,
    col("f") >= 0.0,
    col("x") > 0.3,
    col("x") == 0.0,
    col("price") > Decimal("1.199"),
    col("price") == 3,
    *(col("s") == text for text in ODD_TEXTS),
    col("s") < "ab",
    col("s").is_in(ODD_TEXTS),
    *(col("s").str.starts_with(text) for text in ("a", "a_", "5%", "it'")),
    col("odd `name`.x"),
    col("raw") > b"a",
    col("day") >= dt.date(2024, 1, 31),
    col("at") == MOMENT,
    col("place").struct.field("zip") == 1,
    col("place").is_null(),
    col("s").is_not_null(),
]
OTHERS = [
    col("n") > 0.5,
    col("n") < 1000,
    col("n") % 2 == 0,
    (col("n") & col("N")) == 1,
    col("n").is_in([1, None]),
    col("n").is_in([1, None], nulls_equal=True),
    col("n").is_in([]),
    col("n") > col("n").mean(),
    col("big").cast(pl.Float64) == float(2**53),
    col("f") == pl.lit(0.1, pl.Float64),
    col("f") == float("nan"),
    col("f").is_between(-float("inf"), float("inf")),
    col("f") == col("x"),
    col("x").is_in([0.0, 0.1]),
    col("s").str.starts_with("a\\"),
    col("s").str.contains("b"),
    col("s").map_elements(str.isalpha, pl.Boolean),
    col("day") > dt.datetime(2024, 1, 31, 1),
    col("at") > dt.date(2024, 1, 31),
    col("zoned").dt.convert_time_zone("UTC") > dt.datetime(2024, 1, 31, tzinfo=dt.UTC),
    pl.lit(False),
]


@pytest.fixture(params=["t.orc", "t.parquet"])
def scan(request):
    choose = random.Random(1).choices
    columns = {name: values.gather(choose([*range(len(values)), None], k=300)) for name, values in VALUES.items()}
    frame = pl.DataFrame(columns).with_row_index().cast({"index": pl.Int64})
    pilaster.write(frame, request.param, row_group_rows=20)
    return pilaster.scan_polars(request.param), pilaster.read(request.param).to_polars()


@pytest.fixture
def hints(monkeypatch):
    """The conditions that each scan has been given."""
    given = []
    monkeypatch.setattr("pilaster._polars.conditions", lambda *both: given.append(conditions(*both)) or given[-1])
    return given


def test_translated_conditions_keep_exactly_the_rows_of_polars(scan, hints):
    lazy, frame = scan
    (path,) = Path().iterdir()
    zoned = col("zoned") >= pl.lit(frame["zoned"].max(), frame["zoned"].dtype)
    for predicate in [*PUSHED, zoned, *(~own for own in PUSHED)]:
        expected = frame.filter(predicate)
        assert_frame_equal(lazy.filter(predicate).collect(), expected)
        assert hints[-1], predicate
        kept = pilaster.read(path, where=hints.pop(), columns="index").to_polars()
        assert kept["index"].to_list() == expected["index"].to_list(), predicate


def test_any_predicate_gives_the_rows_of_polars(scan):
    lazy, frame = scan
    chance = random.Random(2)
    pairs = [chance.sample(PUSHED + OTHERS, 2) for _ in range(40)]
    mixed = [own for a, b in pairs for own in (a & b, a | ~b, ~(a & b))]
    for predicate in [*OTHERS, *(~own for own in OTHERS), *mixed]:
        assert_frame_equal(lazy.filter(predicate).select("index").collect(), frame.filter(predicate).select("index"))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_limits_and_projections(scan, engine):
    lazy, frame = scan
    for query in (
        lambda rows: rows.head(30).filter(col("n") > 0),
        lambda rows: rows.filter(col("n") > 0).head(30).select("s", "index"),
        lambda rows: rows.filter(col("n") > 0).select(pl.len()),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.slice(25, 30),
        lambda rows: rows.head(0),
        lambda rows: rows.sort("index", descending=True).head(3),
        lambda rows: rows.join(rows.filter(col("n") == 1).select("index"), on="index").sort("index"),
    ):
        assert_frame_equal(query(lazy).collect(engine=engine), query(frame.lazy()).collect())


def test_options_of_read_come_first(scan):
    _, frame = scan
    (path,) = Path().iterdir()
    lazy = pilaster.scan_polars(path, columns=["n", "place.zip"], where="index >= 10", limit=50)
    assert_frame_equal(lazy.filter(col("n") > 0).collect(), frame[10:60, ["n", "place"]].filter(col("n") > 0))


def test_what_is_not_wanted_is_not_decoded():
    Path("t.csv").write_text("n,m\n" + "1,1\n" * 1_000_000 + "2,bad\n")
    lazy = pilaster.scan_polars("t.csv", schema="n int, m int")
    with pytest.raises(Exception, match="bad"):
        lazy.collect()
    assert lazy.select(pl.sum("n")).collect().item() == 1_000_002
    assert lazy.head(5).collect().height == 5
    assert lazy.filter(col("n") == 3, col("m") % 2 == 0).collect().height == 0


def test_padded_and_wide_columns_are_left_to_polars():
    Path("t.csv").write_text("c,t\nab,9999-12-31 00:00:00.000000001\n")
    pilaster.convert("t.csv", "t.orc", schema="c char(4), t timestamp")
    lazy, frame = pilaster.scan_polars("t.orc"), pilaster.read("t.orc").to_polars()
    for predicate in (col("c") != "ab ", col("c") == frame["c"][0], col("t") > 5):
        assert lazy.filter(predicate).collect().height == 1
