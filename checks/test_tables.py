"""Table folders between Pilaster and other programs: partitions, buckets and compacted files."""

import csv
import datetime
import shutil
from collections import defaultdict
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet
import pytest

from . import hive, readers
from .command import corpus, pilaster, read
from .test_jvm_tables import KEYS, options_of
from .values import assert_same, columns_of

TAGS = ["plain", "two words", "a/b", "k=v", "100%", "it's", "[x]{y}", "12:30:00", "a+b", "北京", "back\\slash", None]
ROWS = pa.table(
    {
        "id": pa.array(range(240), pa.int32()),
        "big": [None if n % 50 == 0 else (n - 99) * 7_000_000_019 for n in range(240)],
        "word": [f"größe{n % 37}" for n in range(240)],
        "price": pa.array([Decimal(n * 25 - 900) / 100 for n in range(240)], pa.decimal128(9, 2)),
        "day": [datetime.date(2024, 2, 28) + datetime.timedelta(n % 5 // 3) for n in range(240)],
        "tag": [TAGS[n % len(TAGS)] for n in range(240)],
    }
)


def written(folder, *options, rows=ROWS):
    folder.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(rows, folder / "source.parquet")
    pilaster("convert", folder / "source.parquet", folder / "t", *options)
    return folder / "t"


def jvm_table(name):
    return corpus("jvm", name)[0]


def data_files(table):
    return sorted(path for path in table.rglob("[!._]*") if path.is_file())


def ids_by_file(table, *options):
    files = (path for path in data_files(table) if path.stat().st_size)
    return {path.name: ids for path in files if (ids := read(path, *options)["id"].to_pylist())}


def hash_vectors():
    by_type = defaultdict(list)
    with jvm_table("bucket-hash-vectors.tsv").open(newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            for version in (version for version in "12" if row[f"hash_v{version}"]):
                by_type[row["type"], version].append((row["value"], int(row[f"hash_v{version}"])))
    return [pytest.param(*key, vectors, id="-v".join(key)) for key, vectors in by_type.items()]


@pytest.mark.parametrize(("types", "version", "vectors"), hash_vectors())
def test_rows_go_to_the_buckets_of_hives_hashes(types, version, vectors, tmp_path):
    buckets, keys = 1009, {f"k{number}": kind for number, kind in enumerate(types.split("|"))}
    schema = ", ".join(["id int", *(f"{name} {kind}" for name, kind in keys.items())])
    # Hive text would take a binary value for Base64, so that one is widened from a string.
    (tmp_path / "keys").write_text("".join(f"{n}|{value}\n" for n, (value, _) in enumerate(vectors)))
    as_text = schema.replace("binary", "string")
    pilaster("convert", tmp_path / "keys", tmp_path / "keys.orc", "--schema", as_text, "--delimiter", "|")
    layout = ("--bucket-by", ",".join(keys), "--buckets", str(buckets), "--bucketing-version", version)
    pilaster("convert", tmp_path / "keys.orc", tmp_path / "t", "--schema", schema, *layout)
    found = {n: int(name[:6]) for name, ids in ids_by_file(tmp_path / "t").items() for n in ids}
    assert found == {n: (value & 0x7FFFFFFF) % buckets for n, (_, value) in enumerate(vectors)}


HIVES_BUCKETS = {"int": ("i", "4"), "bigint": ("b", "5"), "string": ("s", "4"), "multi": ("s,i", "3")}


@pytest.mark.parametrize("form", ["orc", "text"])
@pytest.mark.parametrize("name", HIVES_BUCKETS)
def test_hives_buckets_are_pruned_and_written_alike(form, name, tmp_path):
    table, (key, count) = jvm_table(f"bucket_{form}_{name}"), HIVES_BUCKETS[name]
    declared = (*options_of(table), "--bucket-by", key, "--buckets", count)
    pilaster("convert", table, tmp_path / "t", "--to", "orc", "--compat", "legacy", "--sort-by", "id", *declared)
    theirs = ids_by_file(table, *options_of(table))
    assert ids_by_file(tmp_path / "t") == {name: sorted(ids) for name, ids in theirs.items()}
    for row in read(table, *options_of(table)).to_pylist():
        terms = (f"{name} is null" if row[name] is None else f"{name} = {row[name]!r}" for name in key.split(","))
        assert row in read(table, "--where", " and ".join(terms), *declared).to_pylist()


def test_compaction_keeps_hives_and_sparks_buckets(tmp_path):
    table = shutil.copytree(jvm_table("bucket_orc_two_inserts"), tmp_path / "hive")
    expected = defaultdict(list)
    for name, ids in ids_by_file(table).items():
        expected[name[:8]] += ids
    pilaster("compact", table)
    assert [path.name for path in data_files(table)] == [f"00000{bucket}_0" for bucket in range(4)]
    assert {name: sorted(ids) for name, ids in ids_by_file(table, "--schema", KEYS).items()} == {
        name: sorted(ids) for name, ids in expected.items()
    }

    table = shutil.copytree(jvm_table("spark_bucketed_parquet"), tmp_path / "spark")
    before = ids_by_file(table)
    for path in data_files(table):
        shutil.copy(path, path.with_name(path.name.replace("part-00000", "part-00001")))
    pilaster("compact", table)
    assert {name: sorted(ids) for name, ids in ids_by_file(table).items()} == {
        name: sorted(ids * 2) for name, ids in before.items()
    }


def by_id(rows):
    return columns_of(rows.select(ROWS.column_names).cast(ROWS.schema).sort_by("id"))


@pytest.mark.parametrize("reader", ["pyarrow", "polars", "duckdb", "spark", "spark-orc"])
def test_others_read_our_partitions(reader, request, tmp_path):
    form = "orc" if reader == "spark-orc" else "parquet"
    table = written(tmp_path, "--to", form, "--partition-by", "day,tag", "--sort-by", "word")
    if reader == "pyarrow":
        rows = pyarrow.dataset.dataset(table, partitioning="hive").to_table()
    elif reader == "polars":
        rows = polars.scan_parquet(table).collect().to_arrow()
    elif reader == "duckdb":
        rows = duckdb.sql(f"from '{table}/**/*.parquet'").to_arrow_table()
    else:
        found = request.getfixturevalue("spark").read.load(str(table), format=form).collect()
        rows = pa.Table.from_pylist([row.asDict() for row in found], ROWS.schema)
    assert_same(by_id(rows), by_id(ROWS))


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb"])
def test_the_partitions_of_others_are_pruned_and_replaced(writer, tmp_path):
    table = tmp_path / "t"
    if writer == "pyarrow":
        pyarrow.parquet.write_to_dataset(ROWS, table, partition_cols=["tag"])
    elif writer == "polars":
        polars.DataFrame(ROWS).write_parquet(table, partition_by="tag")
    else:
        duckdb.from_arrow(ROWS).write_parquet(str(table), partition_by=["tag"])
    assert_same(by_id(read(table)), by_id(ROWS))
    assert pilaster("count", table, "--where", "tag in ('北京', 'a/b') or tag is null") == b"60\n"
    folders = sorted(table.iterdir())
    written(tmp_path, "--overwrite-partitions", "--where", "id between 1 and 11")
    assert sorted(table.iterdir()) == folders
    assert sorted(read(table)["id"].to_pylist()) == [n for n in range(240) if n < 12 or n % 12 == 0]


def large_rows(first, count):
    ids = range(first, first + count)
    return pa.table(
        {
            "id": ids,
            "x": [None if n % 9 == 0 else n / 4 for n in ids],
            "word": [f"w{n // 1000}" for n in ids],
            "price": pa.array([Decimal(n % 5000 - 99) / 100 for n in ids], pa.decimal128(12, 2)),
            "day": pa.array([n // 100 for n in ids], pa.int32()).cast(pa.date32()),
            "at": pa.array([n * 1_000_001 for n in ids], pa.timestamp("us")),
            "pair": [[n % 3, None] for n in ids],
        }
    )


@pytest.fixture(scope="module")
def pieces():
    return [large_rows(0, 100_000), large_rows(100_000, 7), large_rows(100_007, 7), large_rows(100_014, 100_000)]


def compacted(pieces, writer, folder, spark=None):
    """The one file that `compact` makes of `pieces`, of which it must copy the large ones."""
    form, table = writer.split("-")[1], folder / "t"
    table.mkdir()
    for number, piece in enumerate(pieces):
        path = table / f"piece-{number}.{form}"
        if writer == "pyarrow-orc":
            pyarrow.orc.write_table(piece, path, compression="zlib")
        elif writer == "duckdb-parquet":
            duckdb.from_arrow(piece).write_parquet(str(path))
        elif writer == "polars-parquet":
            polars.DataFrame(piece).write_parquet(path)
        else:
            pyarrow.parquet.write_table(piece, path, write_page_index=True)
        if spark:
            staged = folder / f"spark-{number}"
            rows = spark.read.parquet(str(path.rename(folder / f"{number}.parquet")))
            rows = rows.withColumn("at", rows["at"].cast("timestamp"))
            rows.coalesce(1).write.save(str(staged), format=form)
            data_files(staged)[0].replace(path)
    largest = data_files(table)[0].read_bytes()
    pilaster("compact", table)
    (merged,) = data_files(table)
    assert largest[1000:9000] in merged.read_bytes()
    return merged


@pytest.mark.parametrize(
    "writer", ["pyarrow-parquet", "duckdb-parquet", "polars-parquet", "pyarrow-orc", "spark-parquet", "spark-orc"]
)
def test_others_read_and_filter_copied_parts(writer, pieces, spark, tmp_path):
    merged = compacted(pieces, writer, tmp_path, spark if writer.startswith("spark") else None)
    expected = pa.concat_tables(pieces)
    tables = [readers.with_pyarrow(merged), readers.with_crate(merged), read(merged)]
    tables += [readers.with_duckdb(merged), readers.with_polars(merged)] if merged.suffix == ".parquet" else []
    for rows in tables:
        assert rows.cast(expected.schema).equals(expected)
    for condition, ids in [
        ("id = 150000", [150_000]),
        ("x = 25002.25", [100_009]),
        ("word = 'w200'", range(200_000, 200_014)),
    ]:
        found = spark.read.load(str(merged), format=merged.suffix[1:]).where(condition).select("id", "price").collect()
        assert sorted(row.id for row in found) == list(ids)
        assert readers.with_clickhouse(merged, "id", condition)["id"].to_pylist() == list(ids)
        assert read(merged, "--where", condition)["id"].to_pylist() == list(ids)


LEGACY = ("--compat", "legacy")
FORMS = {"orc": ("--to", "orc", *LEGACY), "parquet": ("--to", "parquet", *LEGACY), "text": LEGACY}
# Hive 2 otherwise refuses to discover a folder with an escape in its name, even one of its own.
ESCAPES_ALLOWED = "set hive.msck.path.validation=ignore;"
BUCKET_KEYS = {"orc": "word,big", "parquet": "price", "text": "day,id"}


def create(table, name):
    return pilaster("schema", table, "--ddl").decode().replace("TABLE `t`", f"TABLE {name}")


@pytest.fixture(scope="module")
def hive_answers(tmp_path_factory, pieces):
    """Hive's rows for each case, and the table that they are about."""
    cases = {}

    def ask(name, table, script):
        (table.parent / "script.hql").write_text(script)
        cases[name] = table

    for form, options in FORMS.items():
        table = written(tmp_path_factory.mktemp("hive"), *options, "--partition-by", "day,tag", "--where", "id < 100")
        written(table.parent, "--append", "--where", "id >= 100")
        pilaster("compact", table / "day=2024-02-28")
        ask(
            f"partitions-{form}", table, f"{create(table, 'p')} {ESCAPES_ALLOWED} msck repair table p; select * from p;"
        )

        layout = ("--bucket-by", BUCKET_KEYS[form], "--buckets", "5", "--sort-by", "id desc")
        table = written(tmp_path_factory.mktemp("hive"), *options, *layout, "--where", "id < 100")
        written(table.parent, "--append", "--where", "id >= 100")
        pilaster("compact", table)
        # On a bucketed table Hive picks a file. On the same files declared plain, it hashes every row.
        plain = "".join(line for line in create(table, "plain").splitlines(True) if not line.startswith("CLUSTERED"))
        samples = (
            f"select '{name}', {n}, id from {name} tablesample (bucket {n + 1} out of 5 on {BUCKET_KEYS[form]});"
            for name in ("bucketed", "plain")
            for n in range(5)
        )
        ask(f"buckets-{form}", table, "\n".join([create(table, "bucketed"), plain, *samples]))

    merged = compacted(pieces, "pyarrow-orc", tmp_path_factory.mktemp("hive"))
    ask(
        "copied",
        merged.parent,
        f"{create(merged.parent, 'c')} select id, word, price from c where id in (5, 100008, 200013);",
    )
    hive.run_scripts([table.parent for table in cases.values()])
    return {name: (hive.printed_rows(table.parent), table) for name, table in cases.items()}


@pytest.mark.parametrize("form", FORMS)
def test_hive_reads_our_partitions(form, hive_answers):
    rows, table = hive_answers[f"partitions-{form}"]
    printed = [line.split("\t") for line in pilaster("cat", table, "--format", "hive").decode().splitlines()]
    assert sorted(row for row in rows if len(row) == ROWS.num_columns) == sorted(printed)
    assert_same(by_id(read(table)), by_id(ROWS))


@pytest.mark.parametrize("form", FORMS)
def test_hives_sampling_picks_the_rows_of_our_buckets(form, hive_answers):
    rows, table = hive_answers[f"buckets-{form}"]
    ours = sorted((int(name[:6]), n) for name, ids in ids_by_file(table).items() for n in ids)
    assert len(ours) == len(ROWS)
    for kind in ("bucketed", "plain"):
        assert sorted((int(bucket), int(n)) for name, bucket, n in rows if name == kind) == ours


def test_hive_reads_copied_stripes(hive_answers):
    assert hive_answers["copied"][0] == [["5", "w0", "-0.94"], ["100008", "w100", "-0.91"], ["200013", "w200", "-0.86"]]
