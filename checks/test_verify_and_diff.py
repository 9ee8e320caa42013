"""`verify` finds no fault in what sound writers make, and `diff` agrees with DuckDB on what differs."""

import json
import random
import subprocess

import duckdb
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from . import samples
from .command import corpus, pilaster, required_path
from .test_jvm_tables import TABLES, options_of
from .test_parquet_corpus import HUGE

FILES = [path for path in corpus("orc", "*.orc") + corpus("parquet", "*.parquet") if path.name != HUGE]
FAULTY = {"corrupt": "CRC", "encrypted": "encrypted"}


def report(*arguments):
    done = subprocess.run([required_path("PILASTER"), *arguments, "--json"], capture_output=True, check=False)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_only_the_broken_examples_have_faults(path):
    status, found = report("verify", path)
    causes = [cause for word, cause in FAULTY.items() if word in path.name]
    assert (status, bool(found["faults"])) == (len(causes), bool(causes)), found["faults"]
    assert all(causes[0] in fault.replace(str(path), "") for fault in found["faults"])


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.name)
def test_a_table_of_hive_or_spark_is_sound_and_the_same_as_its_copy(table, tmp_path):
    pilaster("verify", table, *options_of(table))
    pilaster("convert", table, tmp_path / "copy.orc", *options_of(table))
    pilaster("diff", table, tmp_path / "copy.orc", *options_of(table))


@pytest.mark.parametrize("name", samples.NAMES)
def test_our_files_are_sound_and_the_same_in_both_formats(name, tmp_path):
    formats = {"unions": ["orc"], "beyond_hive": ["parquet"], "times_of_day": ["parquet"]}.get(name, ["orc", "parquet"])
    files = [
        samples.sample(name).write(tmp_path / f"{compat}.{form}", "--compat", compat)
        for form in formats
        for compat in (["default"] if name in ("instants", "beyond_hive", "times_of_day") else ["legacy", "default"])
    ]
    pilaster("verify", *files)
    for file in files:
        pilaster("diff", files[0], file)
        pilaster("diff", files[0], file, "--unordered")


@pytest.mark.parametrize("seed", range(3))
def test_rows_without_a_twin_are_those_that_duckdb_counts(seed, tmp_path):
    pick = random.Random(seed).choice

    def rows(count):
        choices = {"n": [None, *range(40)], "s": [None, "", "a", "词"], "xs": [None, [], [None], [1.5], [1.5, 2.0]]}
        return pa.table({name: [pick(values) for _ in range(count)] for name, values in choices.items()})

    left, right = rows(5000), rows(5100)
    pyarrow.orc.write_table(left, tmp_path / "left.orc")
    pyarrow.parquet.write_table(right, tmp_path / "right.parquet")
    status, found = report("diff", tmp_path / "left.orc", tmp_path / "right.parquet", "--unordered")
    views = duckdb.connect().register("a", left).register("b", right)
    expected = [len(views.sql(f"from {one} except all from {other}").fetchall()) for one, other in ("ab", "ba")]
    assert (status, found["extra_rows"]) == (1, expected)
