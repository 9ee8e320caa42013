import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def table():
    """Types that ORC and Parquet both keep as they are."""
    return pa.table(
        {
            "id": pa.array([1, 2, 2**62 + 1, None], pa.int64()),
            "name": ["Oslo", "北京", "", None],
            "score": [1.5, -0.25, None, 1e300],
            "price": pa.array([Decimal("1.50"), None, Decimal("-9.99"), Decimal("0.00")], pa.decimal128(10, 2)),
            "day": [dt.date(2024, 1, 31), dt.date(1, 1, 1), None, dt.date(9999, 12, 31)],
            "seen": pa.array([1_700_000_000_123_456_000, None, 0, 5_000], pa.timestamp("ns")),
            "ok": [True, False, None, True],
            "raw": [b"\x00\xff", b"", None, b"a"],
            "tags": [["a", None], [], None, ["b"]],
            "place": [{"city": "Lima", "zip": 1}, None, {"city": None, "zip": 2}, {"city": "Rome", "zip": None}],
        }
    )


@pytest.fixture
def numbers():
    """Enough rows for many batches."""
    ids = pa.array(range(200_000), pa.int64())
    return pa.table({"id": ids, "text": ids.cast(pa.string())})
