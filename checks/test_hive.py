"""Real Hive reads the ORC, Parquet and text that Pilaster writes, through the DDL that Pilaster prints."""

from dataclasses import dataclass

import pytest

from . import hive, samples
from .command import pilaster
from .values import assert_same


@dataclass(frozen=True)
class Case:
    sample: str
    file: str
    writing: tuple = ()
    # What a text file's reader must be told too.
    dialect: tuple = ()

    def __str__(self):
        return "-".join((self.sample, self.file, *self.writing, *self.dialect)).replace("--", "")


LEGACY = ("--compat", "legacy")
TIMES = ["far_dates", "far_timestamps", "before_1970", "nanoseconds", "far_nanoseconds"]
EVERYWHERE = ["scalars", "patterns", "limited_strings", *TIMES]
COLUMNAR = [*EVERYWHERE, "nested_nulls", "separators", "no_rows"]
CASES = [
    *(Case(name, "t.orc", LEGACY) for name in [*COLUMNAR, "unions"]),
    *(Case(name, "t.orc") for name in COLUMNAR),
    *(Case("patterns", "t.orc", ("--codec", codec)) for codec in ["none", "snappy", "lz4"]),
    *(Case(name, "t.parquet", LEGACY) for name in COLUMNAR),
    *(Case("patterns", "t.parquet", (*LEGACY, "--codec", codec)) for codec in ["none", "gzip"]),
    *(Case(name, "t.txt") for name in [*EVERYWHERE, "nested_for_text", "unions"]),
    *(Case("patterns", f"t.{suffix}") for suffix in ["gz", "deflate", "bz2", "snappy", "lz4"]),
    Case("nested_for_text", "t.gz"),
    Case("nested_for_text", "t.txt", dialect=("--delimiter", "\\t", "--collection-delimiter", ";", "--null", "nil")),
    Case("separators", "t.txt", dialect=("--escape", "\\")),
]


def prepare(case, folder):
    sample = samples.sample(case.sample)
    (folder / "table").mkdir()
    path = folder / "table" / case.file
    if case.file in ("t.orc", "t.parquet"):
        create_table = pilaster("schema", sample.write(path, *case.writing), "--ddl")
    else:
        # Through ORC, so that the dialect is that of the output alone.
        typed = sample.write(folder / "typed.orc")
        pilaster("convert", typed, path, *case.dialect)
        columns = ",".join(pilaster("schema", typed).decode().splitlines())
        create_table = pilaster("schema", path, "--ddl", "--schema", columns, *case.dialect)
    hive.write_script(folder, create_table.decode(), sample.schema)


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """For each selected case, the folder with Hive's answer, or the failure that came before Hive was asked."""
    found = {}
    for case in (item.callspec.params["case"] for item in request.session.items if item.module is request.module):
        found[case] = tmp_path_factory.mktemp("hive")
        try:
            prepare(case, found[case])
        except AssertionError as failure:
            found[case] = failure
    hive.run_scripts([folder for folder in found.values() if not isinstance(folder, AssertionError)])
    return found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values(case, outcomes):
    if isinstance(outcomes[case], AssertionError):
        raise outcomes[case]
    sample = samples.sample(case.sample)
    got = hive.selected_values(outcomes[case], sample.schema)
    assert_same(hive.with_sorted_maps(got, sample.schema), hive.with_sorted_maps(sample.values, sample.schema))
