import io
import re
import subprocess
import sys
from pathlib import Path

import pilaster
import pyarrow as pa
import pytest
from pilaster import _options

ROWS = pa.table({"n": [1, 2]})


@pytest.fixture(autouse=True)
def files(folder):
    pilaster.write(ROWS, "t.orc")
    Path("cut.orc").write_bytes(Path("t.orc").read_bytes()[:-5])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: pilaster.read("none.orc"), FileNotFoundError, "none.orc"),
        (lambda: pilaster.read("cut.orc"), pilaster.CorruptFileError, "cut.orc"),
        (lambda: pilaster.read("t.orc", columns=["m"]), ValueError, "no column `m`"),
        (lambda: pilaster.read("t.orc", colums=["n"]), TypeError, "the nearest is `columns`"),
        (lambda: pilaster.read("t.orc", columns=[1]), TypeError, "columns: give a string"),
        (lambda: pilaster.read("t.orc", where="n >"), ValueError, "where: "),
        (lambda: pilaster.read("t.orc", limit=-1), ValueError, "limit: -1 is out of range"),
        (lambda: pilaster.read("t.orc", threads=0), ValueError, "threads: 0 is out of range"),
        (lambda: pilaster.read("t.orc", limit="1"), TypeError, "limit: "),
        (lambda: pilaster.read("t.orc", delimiter=","), ValueError, "text options"),
        (lambda: pilaster.read("t.orc", buckets=2), ValueError, "go together"),
        (lambda: pilaster.read(io.BytesIO(b"t.orc")), TypeError, "not an open file"),
        (lambda: pilaster.read([]), ValueError, "no input"),
        (lambda: pilaster.write(ROWS, "t.orc"), FileExistsError, "pass overwrite=True"),
        (lambda: pilaster.write(ROWS, "t.orc", overwrite="no"), TypeError, "overwrite: "),
        (lambda: pilaster.write(ROWS, "none/t.orc"), FileNotFoundError, "none/t.orc"),
        (lambda: pilaster.write(ROWS, "o.orc", codec="zip"), ValueError, "no codec `zip`"),
        (lambda: pilaster.write(ROWS, "o.orc", compression="zstd"), TypeError, "no option `compression`"),
        (lambda: pilaster.write(ROWS, "o.orc", header=False), ValueError, "text options"),
        (lambda: pilaster.write(ROWS, "o.csv", metadata={"a": "b"}), ValueError, "metadata= does not apply"),
        (lambda: pilaster.write(ROWS, "o.orc", append=True, overwrite=True), ValueError, "not both"),
        (lambda: pilaster.write(ROWS, "o.avro"), NotImplementedError, "avro"),
        (lambda: pilaster.write("o.orc", ROWS), TypeError, "rows come first"),
        (lambda: pilaster.write({"n": [1]}, "o.orc"), TypeError, "cannot write a dict"),
        (lambda: pilaster.write(ROWS["n"], "o.orc"), TypeError, "one column"),
        (lambda: pilaster.write(pa.chunked_array([[{"n": 1}, None]]), "o.orc"), ValueError, "a whole row is NULL"),
        (lambda: pilaster.write([], "o.orc"), ValueError, "no table or batch"),
        (lambda: pilaster.convert("t.orc", "o.orc", out_null=""), ValueError, "only to text output"),
        (lambda: pilaster.sql("select 1", thread=1), TypeError, "the nearest is `threads`"),
    ],
)
def test_exceptions(call, kind, message, folder):
    with pytest.raises(kind, match=re.escape(message)):
        call()
    assert sorted(path.name for path in folder.iterdir()) == ["cut.orc", "t.orc"]


def test_an_error_in_a_stream_reaches_the_consumer_and_stays():
    Path("t.csv").write_bytes(b"n\n1\nb\0d\n")
    reader = pa.RecordBatchReader.from_stream(pilaster.read("t.csv", schema="n int"))
    for _ in range(2):
        with pytest.raises(ValueError, match="t.csv, line 3"):
            reader.read_all()


@pytest.mark.parametrize(
    ("call", "declared"),
    [
        (lambda **options: pilaster.read("t.orc", **options), _options.ReadOptions),
        (lambda **options: pilaster.write(ROWS, "o.orc", **options), _options.WriteOptions),
        (lambda **options: pilaster.convert("t.orc", "o.orc", **options), _options.ConvertOptions),
        (lambda **options: pilaster.inspect("t.orc", **options), _options.InspectOptions),
        (lambda **options: pilaster.verify("t.orc", **options), _options.InputOptions),
        (lambda **options: pilaster.diff("t.orc", "t.orc", **options), _options.DiffOptions),
        (pilaster.Session, _options.ResourceOptions),
    ],
)
def test_the_declared_options_are_the_accepted_ones(call, declared):
    with pytest.raises(TypeError) as raised:
        call(zzz=1)
    assert set(str(raised.value).split("the options are ")[1].split(", ")) == declared.__optional_keys__


def test_the_stub_describes_the_native_module():
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "pilaster._pilaster"], check=True)
