from pathlib import Path

import pilaster
import pyarrow as pa
import pyarrow.parquet
import pytest

ROWS = pa.table({"n": [1, 2, 3], "day": ["a", "b", "a"]})


def test_inspect():
    pilaster.write(ROWS, "t.orc", codec="snappy")
    pilaster.write(ROWS, "t", format="parquet", partition_by="day")
    file = pilaster.inspect(Path("t.orc"))
    assert (file["rows"], file["codec"].lower()) == (3, "snappy")
    assert pilaster.inspect("t.orc", streams=True) != file
    assert (pilaster.inspect("t")["rows"], pilaster.inspect("t")["partitioned_by"]) == (3, ["day"])
    assert [own["rows"] for own in pilaster.inspect("t", files=True)] == [2, 1]
    with pytest.raises(ValueError, match="files=True"):
        pilaster.inspect("t", stripes=True)


def test_verify():
    path = Path("t.parquet")
    pyarrow.parquet.write_table(
        pa.table({"s": ["a", "middle", "z"]}), path, compression="none", write_page_checksum=True
    )
    assert (pilaster.verify(path)["rows"], pilaster.verify(path)["faults"]) == (3, [])
    path.write_bytes(path.read_bytes().replace(b"middle", b"muddle"))
    assert "t.parquet" in pilaster.verify(path)["faults"][0]


def test_diff():
    pilaster.write(ROWS, "t.orc")
    pilaster.write(ROWS, "t", format="csv", partition_by="day")
    assert pilaster.diff("t.orc", "t")["changed_rows"] == 2
    assert pilaster.diff("t.orc", "t", unordered=True)["same"]
    assert pilaster.diff(pilaster.read("t.orc", where="n > 1"), "t", unordered=True)["extra_rows"] == [0, 1]
